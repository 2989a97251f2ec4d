import signal
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem()
both_ways = pytest.mark.parametrize("compile", [False, True])


def trained(x=X, y=Y, **options):
    model = network(dropout=0.2)
    train(model, x, y, **options)
    return model


@both_ways
def test_one_seed_gives_one_result(compile):
    assert_same_weights(trained(compile=compile), trained(compile=compile))
    for change in ({"seed": 1}, {"seed": None}, {"shuffle": False}):
        other = trained(compile=compile, **change)
        assert not np.array_equal(other[0].weight.data, trained(compile=compile)[0].weight.data)


def test_each_epoch_sees_every_row_once_in_a_new_order():
    seen = []

    def loss(output, target):
        seen.extend(target.tolist())
        return output.mean()

    train(network(), X, np.arange(40), loss=loss, epochs=2)
    assert sorted(seen[:40]) == sorted(seen[40:]) == list(range(40))
    assert seen[:40] != seen[40:]


@both_ways
def test_full_batch_descent_reaches_least_squares(compile):
    model, y = nn.Linear(4, 1, seed=0, dtype="float64"), Y[:, None]
    optimizer = nn.SGD(model.parameters(), 0.2)
    train(model, X, y, optimizer, nn.mse, epochs=150, batch_size=None, compile=compile)
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(40)]), Y)[0]
    np.testing.assert_allclose([*model.weight.data[0], *model.bias.data], expected, atol=1e-8)
    assert optimizer.steps == 150


@both_ways
@pytest.mark.parametrize("weights", [None, np.arange(200) % 4])
@pytest.mark.parametrize("batch_size", [1, 16, 1000])
def test_the_history_holds_means_over_rows(compile, weights, batch_size):
    model, (x, y) = network(), problem(200)
    each = nn.cross_entropy(nn.predict(model, x), y, "none")
    history = train(
        model,
        x,
        y,
        nn.SGD(model.parameters(), lr=0),
        epochs=1,
        batch_size=batch_size,
        sample_weight=weights,
        validation=(x, y, weights),
        compile=compile,
    )
    expected = np.average(each, weights=weights)
    assert history.loss + history.val_loss == pytest.approx([expected] * 2, rel=1e-5)


def test_weight_two_trains_as_the_row_twice():
    a, b, weights = network(), network(), np.arange(40) % 3
    train(a, X, Y, sample_weight=weights, batch_size=None)
    train(b, X.repeat(weights, 0), Y.repeat(weights), batch_size=None)
    assert_same_weights(a, b, 1e-6)


@both_ways
def test_lists_pandas_and_memory_maps_train_alike(tmp_path, compile):
    np.save(tmp_path / "x.npy", X)
    expected = trained(compile=compile)
    for x, y in [
        (X.tolist(), Y.tolist()),
        (pd.DataFrame(X, index=range(40, 0, -1)), pd.Series(Y, dtype="category")),
        (pd.DataFrame(X).astype({0: "Float64"}), pd.Series(Y, dtype="Int64")),
        (np.load(tmp_path / "x.npy", mmap_mode="r"), Y.astype("uint8")),
        (np.asfortranarray(X).astype(">f8"), Y.astype(float)),
        (ag.Tensor(X), ag.Tensor(Y)),
    ]:
        assert_same_weights(trained(x, y, compile=compile), expected, 1e-6)


@both_ways
def test_there_is_no_second_copy_of_the_data(compile):
    x, y = np.ones((10_000, 500), "float32"), np.zeros(10_000, int)
    model = nn.MLP([500, 2], seed=0)
    options = {"epochs": 1, "batch_size": 100, "validation": 0.2, "metrics": [nn.accuracy]}
    train(model, x[:500], y[:500], compile=compile, **options)  # imports and compiles
    tracemalloc.start()
    try:
        train(model, x, y, compile=compile, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < x.nbytes / 4


def spoiled(array, index, value):
    array = np.array(array, float)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": spoiled(X, (7, 2), np.nan)}, "x has NaN at row 7, column 2"),
        ({"x": spoiled(np.ones((3000, 4)), (2500, 1), np.inf)}, "inf at row 2500, column 1"),
        ({"y": spoiled(Y, 39, np.nan)}, "y has NaN at row 39"),
        ({"x": pd.DataFrame({"a": [1, 2], "b": pd.array([1, None])})}, r"row 1, column 1 \('b'\)"),
        ({"x": [[1, None]]}, "NaN at row 0, column 1"),
        ({"validation": (spoiled(X, (0, 3), np.nan), Y)}, "validation x has NaN at row 0, col"),
        ({"validation": (X[:, :3], Y)}, "4 features"),
        ({"validation": X}, r"validation must be \(x, y\)"),
        ({"y": Y[1:]}, "x has 40 rows and y has 39"),
        ({"y": spoiled(Y, 39, 3), "shuffle": False}, "label 3 is out of range"),
        ({"y": spoiled(Y, 39, 3), "shuffle": False, "compile": True}, "label 3 is out of range"),
        ({"y": ["cat"] * 40}, "np.unique"),
        ({"y": pd.Series(["cat"] * 40)}, "np.unique"),
        ({"x": np.ma.masked_less(X, 0)}, "masked"),
        ({"x": X[:0], "y": Y[:0]}, "no rows"),
        ({"sample_weight": -np.ones(40)}, "none negative"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"epochs": 2.5}, "epochs must be"),
        ({"metrics": ["accuracy"]}, "list of functions"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(changes, message):
    model = network()
    optimizer = nn.Adam(model.parameters())
    with pytest.raises((ValueError, TypeError), match=message):
        train(model, optimizer=optimizer, **{"x": X, "y": Y} | changes)
    assert_same_weights(model, network())
    assert optimizer.steps == 0


@both_ways
def test_an_optimizer_of_another_model_is_refused(compile):
    with pytest.raises(ValueError, match="parameter"):
        train(network(), X, Y, nn.SGD(network().parameters()), compile=compile)


def test_validation_and_metrics_are_taken_without_dropout():
    model = network(dropout=0.5)
    history = train(model, X[:30], Y[:30], validation=(X[30:], Y[30:]), metrics=[nn.accuracy])
    assert model.training
    output = model.eval()(X).numpy()
    assert history.val_loss[-1] == pytest.approx(nn.cross_entropy(output[30:], Y[30:]))
    assert history.metrics["accuracy"][-1] == np.mean(output[:30].argmax(1) == Y[:30])
    assert history.metrics["val_accuracy"][-1] == np.mean(output[30:].argmax(1) == Y[30:])
    assert len(history.loss) == len(history.val_loss) == 3


def test_a_fraction_is_held_out_of_training():
    seen = {True: set(), False: set()}
    model = network()

    def loss(output, target):
        seen[model.training].update(target.tolist())
        return output.mean()

    train(model, X, np.arange(40), loss=loss, validation=0.25)
    assert (len(seen[True]), len(seen[False]), len(seen[True] | seen[False])) == (30, 10, 40)


@both_ways
def test_early_stopping_restores_the_best_epoch(compile):
    model, weights = network(), []
    optimizer = nn.Adam(model.parameters(), 0.05)
    noisy = np.where(np.arange(40) % 4, Y, (Y + 1) % 3)
    history = train(
        model,
        X,
        Y,
        optimizer,
        epochs=100,
        validation=(X, noisy),
        patience=3,
        callbacks=[lambda history: weights.append(model.state_dict())],
        compile=compile,
    )
    assert history.stopped == "patience"
    assert 0 < history.best_epoch == np.argmin(history.val_loss) == len(history.loss) - 4
    assert_same_weights(model, weights[history.best_epoch])
    train(model, X, Y, optimizer, epochs=1, compile=compile)
    assert_same_weights(model, weights[history.best_epoch + 1])


def test_small_gains_do_not_renew_patience():
    history = train(network(), X, Y, epochs=50, patience=2, min_delta=10)
    assert (len(history.loss), history.best_epoch) == (3, 2)


@both_ways
def test_callbacks_steer_and_stop(compile):
    model = network()
    optimizer = nn.SGD(model.parameters(), 0.1)

    def halt(history):
        optimizer.lr = 0.0
        return len(history.loss) == 3

    history = train(model, X, Y, optimizer, epochs=9, callbacks=[halt], compile=compile)
    assert (len(history.loss), history.stopped) == (3, "callback")
    assert history.loss[1] == pytest.approx(history.loss[2])


@both_ways
def test_divergence_stops_with_finite_weights(compile):
    model, weights = nn.Linear(4, 4, seed=0), []
    optimizer = nn.SGD(model.parameters(), 10, momentum=0.5)
    keep = [lambda history: weights.append(model.state_dict())]
    with pytest.raises(nn.DivergenceError, match=r"diverged in epoch \d+.*Lower lr") as error:
        train(model, X, X, optimizer, nn.mse, epochs=100, callbacks=keep, compile=compile)
    assert np.isfinite(error.value.history.loss).all()
    assert_same_weights(model, weights[-1])


def test_a_last_step_that_overflows_is_divergence_too():
    model = nn.Linear(4, 4, seed=0)
    with pytest.raises(nn.DivergenceError, match="a weight"):
        train(model, 100 * X, X, nn.SGD(model.parameters(), 1e38), nn.mse, batch_size=None)
    assert_same_weights(model, nn.Linear(4, 4, seed=0))


def test_ctrl_c_leaves_a_run_that_can_go_on():
    model = network(dropout=0.2)
    optimizer = nn.Adam(model.parameters(), 0.01)

    def interrupting(output, target):
        if optimizer.steps == 4:
            signal.default_int_handler(signal.SIGINT, None)
        return nn.cross_entropy(output, target)

    with pytest.raises(KeyboardInterrupt):
        train(model, X, Y, optimizer, interrupting)
    train(model, X, Y, optimizer, epochs=2)
    assert_same_weights(model, trained())


def test_the_progress_bar_counts_steps(capsys):
    history = train(network(), X, Y, progress=True)
    shown = capsys.readouterr()
    assert not shown.out
    assert "9/9" in shown.err and f"loss={history.loss[-1]:.4g}" in shown.err
    train(network(), X, Y, progress=False)
    assert not capsys.readouterr().err


@both_ways
def test_a_python_whose_default_integer_has_32_bits(monkeypatch, compile):
    def tensor(data, *args, dtype=None, **options):
        return ag.Tensor(data, *args, dtype=dtype or "int32", **options)

    expected = trained(compile=compile)
    monkeypatch.setattr(nn.training.fitting, "Tensor", tensor)
    assert_same_weights(trained(compile=compile), expected)


@pytest.mark.parametrize(
    ("loss", "last", "threshold"),
    [(nn.binary_cross_entropy_with_logits, [], 0), (nn.binary_cross_entropy, [nn.Sigmoid()], 0.5)],
)
def test_the_loss_gives_accuracy_its_threshold(loss, last, threshold):
    model, y = nn.Sequential(nn.Linear(4, 1, seed=0), *last), (X[:, :1] > 0).astype("float32")
    history = train(model, X, y, loss=loss, metrics=[nn.accuracy])
    assert history.metrics["accuracy"][-1] == np.mean((nn.predict(model, X) > threshold) == y)
    with pytest.raises(ValueError, match="needs a threshold"):
        train(model, X, y, loss=nn.mse, metrics=[nn.accuracy])
