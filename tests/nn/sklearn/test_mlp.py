"""What the MLPs do beyond scikit-learn's."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import autograd_core as ag
import nn
from autograd_core.compiler.llvm import machine_code
from nn.sklearn import MLPClassifier, MLPRegressor, solvers
from tests.nn.common import problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = problem(50, "float64")
ZEROS = np.zeros((40, 1))  # with no information, a network learns the targets' distribution


def classifier(**options):
    defaults = {"batch_size": 20, "max_iter": 5, "learning_rate_init": 0.02, "random_state": 0}
    return MLPClassifier(**{"hidden_layer_sizes": 5} | defaults | options)


def constant(kind, **options):
    return kind((), **{"solver": "lbfgs", "tol": 1e-9, "random_state": 0} | options)


def test_partial_fit_goes_on_when_a_batch_lacks_a_class():
    model = classifier(warm_start=True, batch_size="auto")
    model.partial_fit(X[Y > 0], Y[Y > 0], classes=[0, 1, 2])
    before = model.predict_proba(X)[:, 0].mean()
    for _ in range(10):
        model.partial_fit(X[Y == 0], Y[Y == 0])
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.predict_proba(X)[:, 0].mean() > before + 0.05


@pytest.mark.parametrize("first", [{"early_stopping": True}, {"solver": "lbfgs", "max_iter": 1}])
def test_partial_fit_goes_on_after_another_kind_of_fit(first):
    model = classifier(**{"max_iter": 200, "n_iter_no_change": 1} | first).fit(X, Y)
    epochs = len(model.loss_curve_)
    assert epochs < 200
    model.set_params(solver="adam")
    for _ in range(20):
        model.partial_fit(X, Y)
    assert len(model.loss_curve_) == epochs + 20
    assert model.loss_ < 0.7 * model.loss_curve_[epochs]


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_a_refit_compiles_nothing(solver, monkeypatch):
    modules, load = [], machine_code.load
    monkeypatch.setattr(solvers, "_cache", {})
    monkeypatch.setattr(machine_code, "_remembered", {})
    monkeypatch.setattr(machine_code, "load", lambda *a: modules.append(a) or load(*a))
    first = classifier(solver=solver).fit(X, Y)
    assert modules
    modules.clear()
    second = classifier(solver=solver, alpha=0.3, learning_rate_init=0.005).fit(X, Y)
    assert not modules
    assert first.loss_ != second.loss_


def test_folds_of_uneven_size_share_their_code(monkeypatch):
    classifier(batch_size=8).fit(X, Y)
    monkeypatch.setattr(machine_code, "load", lambda *_: pytest.fail("it compiled again"))
    assert classifier(batch_size=8).fit(X[:45], Y[:45]).t_ == 5 * 45


def test_padding_keeps_the_sample_weights(monkeypatch):
    model, weights = classifier(batch_size=8, precision="float64"), np.arange(1.0, 51)
    padded = clone(model).fit(X, Y, sample_weight=weights)
    monkeypatch.setattr(solvers, "PADDED_WORK", 0)
    assert model.fit(X, Y, weights).loss_curve_ == pytest.approx(padded.loss_curve_, rel=1e-12)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@pytest.mark.parametrize(
    "model", [classifier(), MLPRegressor(5, likelihood=nn.Laplace, max_iter=5)]
)
def test_a_copy_trains_on_alike_and_alone(model, duplicate):
    model = clone(model).set_params(random_state=0).fit(X, Y)
    twin = duplicate(model)
    twin.partial_fit(X, Y)
    assert not np.array_equal(twin.coefs_[0], model.coefs_[0])
    np.testing.assert_array_equal(twin.coefs_[0], model.partial_fit(X, Y).coefs_[0])


def test_a_new_precision_keeps_the_optimizer_state():
    model, twin = (classifier(precision="float32").fit(X, Y) for _ in range(2))
    model.set_params(precision="auto").partial_fit(X, Y)
    np.testing.assert_allclose(model.coefs_[0], twin.partial_fit(X, Y).coefs_[0], atol=1e-5)
    assert not np.array_equal(model.coefs_[0], model.coefs_[0].astype("float32"))


def test_edited_weights_are_used():
    model = classifier().fit(X, Y)
    model.coefs_[1][:] = 0
    model.intercepts_[1] = np.zeros(3)
    np.testing.assert_allclose(model.predict_proba(X), 1 / 3)
    model.set_params(learning_rate_init=1e-9, alpha=0).partial_fit(X, Y)
    assert model.loss_ == pytest.approx(np.log(3))


def test_a_dataframe_with_string_labels():
    frame, names = pd.DataFrame(X, columns=list("abcd")), pd.Series(Y).map("xyz".__getitem__)
    model = classifier(max_iter=50).fit(frame, names)
    assert model.feature_names_in_.tolist() == list("abcd")
    assert model.score(frame, names) > 0.9
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacd")])


@pytest.mark.parametrize(
    ("class_weight", "rare_rows", "share"),
    [(None, 1, 1 / 4), ("balanced", 1, 1 / 2), ({"rare": 9}, 1, 3 / 4), ({"rare": 3}, 2, 2 / 3)],
)
def test_class_weight(class_weight, rare_rows, share):
    y = np.array(["common"] * 30 + ["rare"] * 10)
    model = constant(MLPClassifier, class_weight=class_weight)
    model.fit(ZEROS, y, sample_weight=np.where(y == "rare", rare_rows, 1))
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(share, abs=1e-4)


def test_weights_count_in_batches_of_one_row():
    y, weights = np.arange(40) % 2, 1 + 8 * (np.arange(40) % 2)
    options = {"solver": "sgd", "batch_size": 1, "momentum": 0, "learning_rate_init": 0.01}
    whole = constant(MLPRegressor, **options).fit(ZEROS, y, sample_weight=weights)
    stream = constant(MLPRegressor, **options)
    for i in np.arange(500) % 40:
        stream.partial_fit([[0.0]], [y[i]], sample_weight=[weights[i]])
    assert [whole.predict([[0]])[0], stream.predict([[0]])[0]] == pytest.approx([0.9] * 2, abs=0.04)


class Exponential(nn.Distribution):
    def __init__(self, log_rate):
        self.log_rate, self.mean = log_rate, ag.exp(-log_rate)

    def log_prob(self, y):
        return self.log_rate - ag.exp(self.log_rate) * y


@pytest.mark.parametrize(
    ("likelihood", "centre"),
    [(nn.Gaussian, 5.75), (nn.Poisson, 5.75), (Exponential, 5.75), (nn.Laplace, 1.0)],
)
def test_a_likelihood_gives_its_own_centre(likelihood, centre):
    y = np.tile([1, 1, 1, 20], 10)
    model = constant(MLPRegressor, likelihood=likelihood).fit(ZEROS, y)
    assert model.predict([[0]]) == pytest.approx([centre], abs=1e-3)


def test_a_learned_deviation():
    y = np.random.default_rng(0).normal([1, -2], [0.5, 2], size=(40, 2))
    model = clone(constant(MLPRegressor, likelihood=nn.nll(nn.Gaussian, std="learned")))
    model.fit(ZEROS, y)
    np.testing.assert_allclose(model.predict([[0]]), [y.mean(0)], atol=1e-3)
    np.testing.assert_allclose(model.predict_distribution([[0]]).std, [y.std(0)], atol=1e-3)


def test_a_likelihood_with_no_mean_does_not_predict(monkeypatch):
    model = constant(MLPRegressor, likelihood=Exponential).fit(ZEROS, np.ones(40))
    monkeypatch.setattr(Exponential, "__init__", lambda self, log_rate: None)
    with pytest.raises(TypeError, match="attribute `mean`"):
        model.predict(ZEROS)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (classifier(solver="newton"), "solver must be one of"),
        (classifier(batch_size=0), "batch_size must be"),
        (classifier(momentum=1.5), "momentum must be"),
        (classifier(alpha=-1), "alpha must be"),
        (classifier(shuffle="no"), "shuffle must be"),
        (classifier(class_weight="even"), "class_weight must be"),
        (classifier(hidden_layer_sizes=(4, 0)), "hidden_layer_sizes"),
        (classifier(class_weight={5: 1}), r"labels among \[0, 1, 2\]"),
        (classifier(class_weight={0: -1}), "0 or more"),
        (classifier(class_weight=dict.fromkeys(range(3), 0)), "weight is zero"),
        (MLPRegressor(likelihood="laplace"), "likelihood must be"),
        (MLPRegressor(likelihood=nn.Laplace, loss="poisson"), "one of them"),
        (MLPRegressor(5, early_stopping=True, validation_fraction=0.01), "too small"),
        (MLPRegressor(5, solver="sgd", learning_rate_init=1e6), "lower learning_rate_init"),
    ],
)
def test_a_refused_fit_leaves_it_unfitted(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_refused_targets():
    with pytest.raises(ValueError, match="classes must be passed"):
        classifier().partial_fit(X, Y)
    with pytest.raises(ValueError, match="Pass a dict"):
        classifier(class_weight="balanced").partial_fit(X, Y, classes=[0, 1, 2])
    with pytest.raises(ValueError, match="targets of 0 or more, got -1"):
        MLPRegressor(5, loss="poisson").fit(X, Y - 1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: m.partial_fit(X, Y + 1), "y has"),
        (lambda m: m.partial_fit(X, Y, classes=[0, 1]), "not the same"),
        (lambda m: m.partial_fit(np.sign(X) * 1.7e308, Y), "non-finite"),
        (lambda m: m.fit(X, Y, sample_weight=Y - 1), "none negative"),
        (lambda m: m.fit(pd.DataFrame(X).assign(town="Oslo"), Y), "column 'town'"),
        (lambda m: m.fit(X[:, :2], X[:, 0]), "Unknown label type"),
        (lambda m: m.set_params(warm_start=True).fit(X, Y % 2), "warm_start needs them all"),
        (lambda m: m.set_params(hidden_layer_sizes=6).partial_fit(X, Y), "start again"),
    ],
)
def test_a_refused_call_loses_nothing(mistake, message):
    model, untouched = classifier().fit(X, Y), classifier().fit(X, Y)
    with pytest.raises(ValueError, match=message):
        mistake(model)
    model.set_params(**untouched.get_params())
    assert model.partial_fit(X, Y).loss_curve_ == untouched.partial_fit(X, Y).loss_curve_
    np.testing.assert_array_equal(model.coefs_[0], untouched.coefs_[0])


def test_warnings_and_progress(capsys):
    with pytest.warns(ConvergenceWarning, match=r"Maximum iterations \(5\)") as caught:
        classifier(verbose=True).fit(X, Y)
    assert caught[0].filename == __file__
    assert "Iteration 5, loss = " in capsys.readouterr().out
    with pytest.warns(ConvergenceWarning, match="lbfgs"):
        classifier(solver="lbfgs").fit(X, Y)
    with pytest.warns(UserWarning, match="clipped to the 50"):
        classifier(batch_size=64).partial_fit(X, Y, classes=[0, 1, 2])
    assert not hasattr(classifier(solver="lbfgs"), "partial_fit")


def test_ctrl_c_keeps_what_was_learned(monkeypatch):
    expected, epoch = classifier(max_iter=2).fit(X, Y), solvers.Descent.epoch

    def interrupted(self, *args):
        if self.optimizer.steps == 6:
            raise KeyboardInterrupt
        return epoch(self, *args)

    monkeypatch.setattr(solvers.Descent, "epoch", interrupted)
    with pytest.warns(UserWarning, match="interrupted"):
        model = classifier().fit(X, Y)
    np.testing.assert_array_equal(model.coefs_[0], expected.coefs_[0])


def test_fits_that_share_a_program_share_nothing_else():
    first = classifier().fit(X, Y)
    weights = [w.copy() for w in first.coefs_]
    classifier(alpha=3, learning_rate_init=0.1).fit(X, Y)
    again = classifier().fit(X, Y)
    np.testing.assert_equal([first.coefs_, again.coefs_], [weights, weights])
    assert first.partial_fit(X, Y).loss_curve_ == again.partial_fit(X, Y).loss_curve_
