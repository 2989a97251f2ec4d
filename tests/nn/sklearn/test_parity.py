"""With one random_state, a fit follows scikit-learn's, whose gradients are written by hand."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import neural_network
from sklearn.model_selection import cross_val_score

import nn
import nn.sklearn as ours
from nn.sklearn import solvers

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(50, 4))
TARGETS = {
    "classes": np.array(["b", "a", "c"])[X[:, :3].argmax(1)],
    "binary": np.where(X[:, 0] > X[:, 1], 7, -1),
    "multilabel": (X[:, :3] > 0).astype(int),
    "real": X[:, 0] * X[:, 1],
    "reals": X[:, :3] ** 2,
    "counts": np.random.default_rng(1).poisson(np.exp(X[:, 0])),
}
# scikit-learn 1.6's own classifier cannot stop early on labels that are strings.
NUMBERED = np.unique(TARGETS["classes"], return_inverse=True)[1]


def pair(target, **options):
    name = "MLPRegressor" if target in ("real", "reals", "counts") else "MLPClassifier"
    defaults = {"hidden_layer_sizes": 5, "batch_size": 20, "max_iter": 15, "alpha": 0.1}
    options = defaults | {"learning_rate_init": 0.02, "random_state": 0} | options
    if not options.keys() <= getattr(neural_network, name)().get_params().keys():
        pytest.skip("this scikit-learn lacks the parameter")
    mine = getattr(ours, name)(**options)
    return mine, getattr(neural_network, name)(**options)


def assert_same_fit(mine, theirs, tolerance=1e-8):
    def close(a, b):
        assert np.shape(a) == np.shape(b)
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)

    weights = (m.coefs_ + m.intercepts_ for m in (mine, theirs))
    for a, b in zip(*weights, strict=True):
        close(a, b)
    for name in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_"):
        assert getattr(mine, name) == getattr(theirs, name), name
    for name in ("loss_", "loss_curve_", "best_loss_", "validation_scores_"):
        if getattr(theirs, name, None) is not None:
            close(getattr(mine, name), getattr(theirs, name))
    if hasattr(theirs, "classes_"):
        close(mine.predict_proba(X), theirs.predict_proba(X))
        np.testing.assert_array_equal(mine.predict(X), theirs.predict(X), strict=True)
    else:
        close(mine.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        *((target, {}) for target in TARGETS),
        ("counts", {"loss": "poisson"}),
        ("classes", {"batch_size": 12}),  # the last batch is padded
        ("reals", {"batch_size": 12}),
        ("classes", {"activation": "logistic", "hidden_layer_sizes": (5, 5)}),
        ("classes", {"activation": "tanh", "shuffle": False}),
        ("classes", {"activation": "identity", "beta_1": 0.5, "beta_2": 0.9, "epsilon": 0.01}),
        ("real", {"hidden_layer_sizes": ()}),
        ("classes", {"solver": "sgd"}),
        ("classes", {"solver": "sgd", "nesterovs_momentum": False, "momentum": 1}),
        ("classes", {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.3}),
        ("classes", {"solver": "lbfgs"}),
        ("real", {"solver": "lbfgs", "activation": "tanh"}),
    ],
)
def test_fit(target, options):
    assert_same_fit(*(m.fit(X, TARGETS[target]) for m in pair(target, **options)))


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("classes", {}),
        ("reals", {}),
        ("classes", {"solver": "sgd", "learning_rate": "adaptive"}),
        *((target, {"early_stopping": True}) for target in TARGETS),
    ],
)
def test_it_stops_at_the_same_epoch(target, options):
    stopping = {"max_iter": 500, "tol": 0.01, "n_iter_no_change": 3, "validation_fraction": 0.2}
    y = NUMBERED if target == "classes" else TARGETS[target]
    mine, theirs = (m.fit(X, y) for m in pair(target, **stopping, **options))
    assert 3 < mine.n_iter_ < 500
    assert_same_fit(mine, theirs)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_warm_start(early_stopping):
    y = NUMBERED
    models = pair(
        "classes",
        warm_start=True,
        max_iter=3,
        early_stopping=early_stopping,
        validation_fraction=0.2,
    )
    mine, theirs = (m.fit(X, y).fit(X, y) for m in models)
    assert len(mine.loss_curve_) == 6
    theirs.n_iter_ = 3  # older versions count on from the last call
    assert_same_fit(mine, theirs)


def test_warm_start_with_early_stopping_moves_on_to_another_target():
    options = {"warm_start": True, "early_stopping": True, "validation_fraction": 0.2}
    mine, theirs = (m.fit(X, X[:, 0]) for m in pair("real", **options))
    before = mine.score(X, -X[:, 0])
    for _ in range(10):
        mine.fit(X, -X[:, 0]), theirs.fit(X, -X[:, 0])
    assert mine.score(X, -X[:, 0]) > before + 1
    theirs.n_iter_ = mine.n_iter_  # older versions count on from the last call
    assert_same_fit(mine, theirs, tolerance=1e-6)


@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_partial_fit(solver):
    mine, theirs = pair("classes", solver=solver, learning_rate="invscaling")
    for model in (mine, theirs):
        for rows in (slice(0, 20), slice(20, 40), slice(10, 50)):
            model.partial_fit(X[rows], TARGETS["classes"][rows], classes=["a", "b", "c"])
    theirs.n_iter_ = 1
    assert_same_fit(mine, theirs)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_sparse_rows_in_several_blocks(solver, monkeypatch):
    monkeypatch.setattr(solvers, "DENSE_ENTRIES", 80)
    x = sparse.csc_array(np.where(X > -0.5, X, 0))
    assert_same_fit(*(m.fit(x, TARGETS["classes"]) for m in pair("classes", solver=solver)))


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_a_weight_repeats_a_row(solver):
    counts, y = np.arange(50) % 4, TARGETS["classes"]
    mine, theirs = pair("classes", solver=solver, batch_size="auto")
    mine.fit(X, y, sample_weight=counts)
    theirs.fit(X.repeat(counts, 0), y.repeat(counts))
    theirs.t_ = mine.t_
    assert_same_fit(mine, theirs)


def test_float64_features_near_1e12():  # their squared gradients overflow in float32
    x = 1e12 * np.random.default_rng(0).normal(size=(400, 3))
    y = x @ [1.0, -2.0, 0.5]
    options = {"batch_size": "auto", "hidden_layer_sizes": 20, "max_iter": 100}
    mine, theirs = (m.fit(x, y).score(x, y) for m in pair("real", **options))
    assert mine == pytest.approx(theirs, abs=1e-6) and mine > 0.99


def test_float32_stays_float32():
    mine, theirs = (m.fit(X.astype("float32"), TARGETS["real"]) for m in pair("real"))
    assert mine.coefs_[0].dtype == mine.predict(X.astype("float32")).dtype == np.float32
    assert_same_fit(mine, theirs, tolerance=1e-4)


def test_training_in_float32_on_request_keeps_the_datas_dtype():
    mine, theirs = pair("classes")
    mine.set_params(precision="float32")
    assert_same_fit(*(m.fit(X, TARGETS["classes"]) for m in (mine, theirs)), tolerance=1e-4)
    assert mine.coefs_[0].dtype == mine.predict_proba(X).dtype == np.float64
    np.testing.assert_array_equal(mine.coefs_[0], mine.coefs_[0].astype("float32"))


def test_cross_validation_on_digits():
    x, y = nn.datasets.digits()
    mine, theirs = (
        cross_val_score(module.MLPClassifier((64,), random_state=0), x.astype(float), y).mean()
        for module in (ours, neural_network)
    )
    assert mine > max(theirs - 0.01, 0.9)
