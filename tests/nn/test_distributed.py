"""Dask: the risk over uneven chunks, training with it, and searches through joblib."""

import os

import dask
import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV

import autograd_core as ag
import nn
from nn import distributed
from nn.sklearn import MLPClassifier
from tests.nn.common import assert_same_weights, finite_differences, network, problem, train

X, Y = problem(60, "float64")
ROWS = (1, 17, 0, 2, 3, 4, 5, 6, 7, 8, 7)  # more chunks than one task adds, and an empty one
LAZY_X, LAZY_Y = da.from_array(X, (ROWS, (3, 1))), da.from_array(Y, 25)
WEIGHTS = np.arange(60) % 4  # the first chunk weighs nothing


@pytest.fixture(scope="module")
def cluster():
    # With dashboard_address=None the scheduler still serves HTTP on port 8787, and warns if
    # another cluster has that port. Port 0 asks the system for a free one.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False}
    with (
        LocalCluster(n_workers=2, processes=True, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(cluster):
    with dask.config.set(scheduler=cluster), cluster.as_current():
        yield cluster


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_gradient_is_the_single_process_one(on_cluster, weights):
    model = network(dtype="float64")
    data = model, nn.cross_entropy, LAZY_X, LAZY_Y
    risk, gradient = distributed.risk_and_gradient(*data, sample_weight=weights)
    assert all(p.grad is None for p in model.parameters())

    expected = nn.cross_entropy(model(X), Y, sample_weight=weights)
    expected.backward()
    assert risk == pytest.approx(expected.item(), rel=1e-14)
    assert distributed.risk(*data, sample_weight=weights) == pytest.approx(risk, rel=1e-14)
    assert_same_weights(gradient, {k: p.grad for k, p in model.named_parameters()}, 1e-14)


def test_chunks_are_worked_on_in_the_workers(on_cluster):
    here = os.getpid()
    share = distributed.risk(network(), lambda *_: float(os.getpid() != here), LAZY_X, LAZY_Y)
    assert share == 1


def test_training_follows_full_batch_descent(on_cluster):
    model, twin = network(dtype="float64"), network(dtype="float64")
    optimizer = nn.Adam(model.parameters(), 0.01)
    history = distributed.fit(model, nn.cross_entropy, optimizer, LAZY_X, LAZY_Y, epochs=3)
    assert history.loss == pytest.approx(train(twin, X, Y, batch_size=None).loss, rel=1e-12)
    assert_same_weights(model, twin, 1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_search_runs_on_the_cluster(on_cluster):
    model = MLPClassifier(5, max_iter=20, random_state=0)
    scoring = {"score": "neg_log_loss", "process": lambda *_: os.getpid()}
    search = GridSearchCV(model, {"alpha": [0, 10]}, cv=2, scoring=scoring, refit=False)
    local = search.fit(X, Y).cv_results_
    with joblib.parallel_config(backend="dask", client=on_cluster):
        remote = search.set_params(n_jobs=2).fit(X, Y).cv_results_
    np.testing.assert_allclose(remote["mean_test_score"], local["mean_test_score"], rtol=1e-12)
    assert set(remote["split0_test_process"]) <= set(on_cluster.run(os.getpid).values())


def test_a_penalty_in_the_loss_and_a_frozen_layer():
    model = network(dtype="float64")
    model[0].freeze()

    def loss(output, y):
        return nn.cross_entropy(output, y) + 0.3 * ag.sum(model[2].weight ** 2)

    def risk(weight):
        model[2].weight.data = weight
        return loss(model(X), Y).item()

    _, gradient = distributed.risk_and_gradient(model, loss, LAZY_X, LAZY_Y)
    assert list(gradient) == ["2.weight", "2.bias"]
    expected = finite_differences(risk, model[2].weight.numpy())
    np.testing.assert_allclose(gradient["2.weight"], expected, atol=1e-8)


def test_steps_on_a_few_chunks_with_dropout():
    def run(seed, dropout=0.2):
        model = network(dropout=dropout)
        optimizer = nn.Adam(model.parameters(), 0.05)
        data = model, nn.cross_entropy, optimizer, LAZY_X, LAZY_Y
        losses = distributed.fit(*data, epochs=4, chunks_per_step=4, seed=seed).loss
        assert optimizer.steps == 4 * 3 and model.training
        return model, losses

    model, losses = run(0)
    assert losses[-1] < 0.7 * losses[0]
    assert losses == run(0)[1]
    assert losses != run(1)[1] and losses != run(0, dropout=0)[1]
    expected = nn.cross_entropy(nn.predict(model, X), Y)
    assert distributed.risk(model, nn.cross_entropy, LAZY_X, LAZY_Y) == pytest.approx(expected)


OUTSIDE = ag.Tensor(1.0, requires_grad=True)
HOLED = np.where(np.arange(60)[:, None] == 19, np.nan, X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": Y[:-1]}, r"\(60, 4\) and y \(59,\)"),
        ({"x": LAZY_X[LAZY_X[:, 0] > 0]}, "compute_chunk_sizes"),
        ({"x": da.from_array(HOLED, (ROWS, 4))}, "starts at row 18 has NaN at row 1"),
        ({"y": np.append(Y[:-1], 3)}, "3"),
        ({"sample_weight": np.zeros(60)}, "all 0"),
        ({"sample_weight": -WEIGHTS}, "0 or more"),
        ({"loss": lambda output, y: output}, "one entry"),
        ({"loss": lambda output, y: OUTSIDE * output.mean()}, "not among the parameters"),
        ({"chunks_per_step": 0}, "chunks_per_step"),
        ({"running_means": ["0.bias"]}, "keys of the model's buffers"),
    ],
)
def test_bad_input_loses_nothing(change, message):
    model = network()
    optimizer = nn.Adam(model.parameters())
    options = {"loss": nn.cross_entropy, "x": LAZY_X, "y": LAZY_Y, "chunks_per_step": 1} | change
    with pytest.raises(ValueError, match=message):
        distributed.fit(model, optimizer=optimizer, seed=0, **options)
    assert_same_weights(model, network())
    assert optimizer.steps == 0


def test_divergence_goes_back_to_the_last_epoch():
    model, twin = nn.Linear(4, 4, seed=0), nn.Linear(4, 4, seed=0)
    x = da.from_array(X, 40)
    with pytest.raises(nn.DivergenceError, match="Lower lr") as caught:
        distributed.fit(model, nn.mse, nn.SGD(model.parameters(), 1e6), x, x, epochs=50)
    epochs = len(caught.value.history.loss)
    distributed.fit(twin, nn.mse, nn.SGD(twin.parameters(), 1e6), x, x, epochs=epochs)
    assert epochs > 0
    assert_same_weights(model, twin)


class Watching(nn.Module):
    def __init__(self, change):
        self.net, self.change = network(dtype="float64"), change
        self.peak, self.box, self.calls = nn.Buffer(0.0), {"total": np.zeros(4)}, 0

    def forward(self, x):
        self.change(self, x)
        return self.net(x)


CHANGES = {
    "peak": lambda model, x: model.peak.assign(ag.maximum(model.peak, x.max())),
    "box.total": lambda model, x: np.add(
        model.box["total"], np.asarray(x).sum(0), out=model.box["total"]
    ),
    "calls": lambda model, x: setattr(model, "calls", model.calls + len(x)),
}


def one_epoch(model, **options):
    optimizer = nn.SGD(model.parameters())
    return distributed.fit(model, nn.cross_entropy, optimizer, LAZY_X, LAZY_Y, 1, **options)


@pytest.mark.parametrize("key", CHANGES)
def test_state_that_several_chunks_change_is_refused(key):
    with pytest.raises(ValueError, match=f"changes '{key}'.*chunks_per_step=1"):
        one_epoch(model := Watching(CHANGES[key]))
    assert_same_weights(model, Watching(None))


def test_with_one_chunk_a_step_the_state_is_one_machines():
    model = Watching(lambda model, x: [change(model, x) for change in CHANGES.values()])
    one_epoch(model, chunks_per_step=1)
    assert (model.peak.item(), model.calls) == (X.max(), 60)
    np.testing.assert_allclose(model.box["total"], X.sum(0))


def test_what_is_not_saved_may_change():
    model = Watching(CHANGES["calls"])
    model.not_saved = ("calls",)
    assert len(one_epoch(model).loss) == 1 and model.calls == 0


def test_batch_norm_averages_over_the_chunks_unless_it_is_in_evaluation_mode():
    model = nn.Sequential(nn.BatchNorm(4), nn.BatchNorm(4).eval(), network())
    optimizer = nn.SGD(model.parameters())
    distributed.fit(model, nn.cross_entropy, optimizer, da.from_array(X, (25, 4)), Y, 1)
    np.testing.assert_allclose(model[0].running_mean.numpy(), 0.1 * X.mean(0), rtol=1e-5)
    assert [layer.num_batches_tracked.item() for layer in model[:2]] == [1, 0]
