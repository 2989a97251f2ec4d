import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import autograd_core as ag
import nn

REGRESSION = Path(__file__).parents[4] / "shared" / "data" / "regression"
Y = np.random.default_rng(0).normal(3, 0.2, 50)


def published(name):
    if not REGRESSION.is_dir():
        pytest.skip("the shared regression data is not beside this checkout")
    reference = json.loads((REGRESSION / "reference.json").read_text())[name]
    frame = pd.read_csv(REGRESSION / reference["file"]).assign(const=1.0)
    return frame[reference["x"]].to_numpy(float), frame[reference["y"]].to_numpy(), reference


def test_rand_poisson_matches_stata():
    x, y, stata = published("randhie_poisson")
    found = nn.maximum_likelihood(lambda b: nn.Poisson(log_rate=x @ b).log_prob(y), np.zeros(10))
    assert found.converged
    np.testing.assert_allclose(found.params, stata["params"], rtol=1e-6)
    np.testing.assert_allclose(found.stderr, stata["se"], rtol=1e-6)
    assert found.log_likelihood == pytest.approx(stata["loglik"], rel=1e-9)


@pytest.mark.parametrize(
    ("std", "start"),
    [(lambda s: 1, []), (lambda s: ag.exp(s[0]), [0]), (lambda s: s[0], [1])],
    ids=["fixed", "log", "plain"],
)
def test_longley_matches_nist(std, start):
    x, y, nist = published("longley_ols")
    found = nn.maximum_likelihood(
        lambda p: nn.Gaussian(x @ p[:7], std(p[7:])).log_prob(y), [0] * 7 + start
    )
    assert found.converged
    np.testing.assert_allclose(found.params[:7], nist["params"], rtol=1e-7)
    # NIST divides the squared residuals by n − p, and maximum likelihood by n.
    factor = np.sqrt(16 / 9) if start else nist["residual_sd"]
    np.testing.assert_allclose(found.stderr[:7] * factor, nist["se"], rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("start", [{"mean": 0, "std": 1}, {"mean": 3, "std": 100}])
def test_a_gaussian_has_its_closed_form_in_any_units(unit, start):
    y, start = unit * Y, {name: unit * value for name, value in start.items()}
    found = nn.maximum_likelihood(lambda p: nn.Gaussian(**p).log_prob(y), start)
    assert found.params == pytest.approx({"mean": y.mean(), "std": y.std()}, rel=1e-9, abs=0)
    errors = {"mean": y.std() / np.sqrt(50), "std": y.std() / np.sqrt(100)}
    assert found.stderr == pytest.approx(errors, rel=1e-9, abs=0)


@pytest.mark.parametrize("start", [0, 30])
def test_the_table_of_a_coin(start):
    tosses = [1] * 30 + [0] * 10
    found = nn.maximum_likelihood(
        lambda z: nn.Bernoulli(logits=z).log_prob(tosses), start, names=["logit"]
    )
    # log 3 ± sqrt(1/30 + 1/10)
    row = ["logit", "1.098612", "0.3651484", "3.01", "0.003", "0.382935", "1.81429"]
    assert str(found).splitlines()[1].split() == row


def test_a_tuple_of_arrays_keeps_its_structure():
    found = nn.maximum_likelihood(
        lambda p: -ag.sum((p[0] - np.eye(2)) ** 2) - (p[1] - 5) ** 2, (np.zeros((2, 2)), 0.0)
    )
    np.testing.assert_allclose(found.params[0], np.eye(2))
    assert found.params[1] == pytest.approx(5)
    assert found.names[1::3] == ["θ[0][0, 1]", "θ[1]"]


def logistic(columns, y):
    x = np.column_stack([np.ones(len(y)), *columns])
    return lambda b: nn.Bernoulli(logits=x @ b).log_prob(y), np.zeros(x.shape[1])


RNG = np.random.default_rng(1)
A, COINS = RNG.normal(size=50), RNG.integers(0, 2, 50)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (logistic([Y], Y > 3), "no finite maximum"),
        (logistic([Y, A], Y + A > 3), "no finite maximum"),
        (logistic([[1, 2, 3, 3, 4, 5]], [0, 0, 0, 1, 1, 1]), "no finite maximum"),
        (logistic([Y, COINS * (A > 1)], COINS), r"no finite maximum.*θ\[2\]"),
        ((lambda z: nn.Poisson(log_rate=z).log_prob([0, 0]), 0), "no finite maximum"),
        ((lambda p: nn.Gaussian(p[0], ag.exp(p[1])).log_prob([2, 2]), [0, 0]), "no finite maximum"),
        ((lambda p: p, 0), "no finite maximum"),
        (logistic([Y, A, 2 * A], COINS), r"singular.*determine θ\[2\], θ\[3\]\."),
        (logistic([A > 0, A <= 0], COINS), "singular"),
        (logistic([Y, 0 * A], COINS), r"singular.*determine θ\[2\]\."),
        ((lambda p: nn.Gaussian(p[0] * p[1]).log_prob(Y), [1, 2]), "singular"),
        ((lambda p: nn.Gaussian(p[0] * p[1]).log_prob(Y), [0, 0]), "saddle"),
        ((lambda p: nn.Laplace(p).log_prob(Y[:49]), 0), "kink"),
    ],
)
def test_it_says_when_there_is_no_proper_maximum(problem, message):
    with pytest.warns(RuntimeWarning, match=message):
        found = nn.maximum_likelihood(*problem)
    assert not found.converged
    assert np.isnan(found.stderr).all()
    assert found.message in found.table()


def test_nearly_separable_classes_have_a_maximum():
    x = [-3, -2, -1, 0.001, -0.001, 1, 2, 3]
    found = nn.maximum_likelihood(*logistic([x], [0, 0, 0, 0, 1, 1, 1, 1]))
    assert found.converged
    assert found.params[1] == pytest.approx(np.log(2000), rel=0.01)


def test_a_bad_start_is_named():
    with pytest.raises(ValueError, match="term 1 of the log-likelihood is nan"):
        nn.maximum_likelihood(lambda m: nn.Gaussian(m).log_prob([1, np.nan]), 0)
    with pytest.raises(TypeError, match="not tracked"):
        nn.maximum_likelihood(lambda m: -(m.item() ** 2), 1)


COUNTS = np.array([1, 2, 3] * 10)


def written_out(mean, size):
    ways = ag.gammaln(COUNTS + size) - ag.gammaln(size) - ag.gammaln(COUNTS + 1.0)
    return ways + size * ag.log(size / (size + mean)) + COUNTS * ag.log(mean / (size + mean))


@pytest.mark.parametrize(
    "family",
    [
        lambda m, s: written_out(ag.exp(m), ag.exp(s)),
        lambda m, s: written_out(m, s),
        lambda m, s: nn.NegativeBinomial(ag.exp(m), ag.exp(s)).log_prob(COUNTS),
        lambda m, s: nn.NegativeBinomial(m, s).log_prob(COUNTS),
        lambda m, s: nn.StudentT(ag.exp(s), m).log_prob(COUNTS),
    ],
)
def test_a_parameter_that_runs_away_is_named(family):
    with pytest.warns(RuntimeWarning, match="no finite maximum.*(in|moved) shape[. ]"):
        found = nn.maximum_likelihood(
            lambda p: family(p["mean"], p["shape"]), {"mean": 1, "shape": 0.5}
        )
    assert not found.converged


def test_a_prior_gives_ridge_regression_and_tames_separable_classes():
    x = np.column_stack([A, Y])
    found = nn.maximum_likelihood(
        lambda b: nn.Gaussian(x @ b).log_prob(COINS),
        np.zeros(2),
        log_prior=nn.Gaussian(0, 0.5).log_prob,
    )
    covariance = np.linalg.inv(x.T @ x + 4 * np.eye(2))
    np.testing.assert_allclose(found.params, covariance @ x.T @ COINS)
    np.testing.assert_allclose(found.covariance, covariance)
    assert found.log_likelihood == pytest.approx(stats.norm(x @ found.params).logpdf(COINS).sum())
    assert found.log_prior == pytest.approx(stats.norm(0, 0.5).logpdf(found.params).sum())
    assert nn.maximum_likelihood(*logistic([Y], Y > 3), log_prior=lambda b: -(b**2)).converged


def test_a_series_as_start_keeps_its_labels():
    x = np.column_stack([np.ones_like(A), A])
    start = pd.Series(0, ["intercept", "slope"])
    found = nn.maximum_likelihood(lambda b: nn.Gaussian(x @ b).log_prob(pd.Series(COINS)), start)
    slope, intercept = np.polyfit(A, COINS, 1)
    assert found.params.to_dict() == pytest.approx({"intercept": intercept, "slope": slope})
    assert found.stderr["slope"] == pytest.approx(np.sqrt(np.linalg.inv(x.T @ x)[1, 1]))
    assert found.names == ["intercept", "slope"]

    start = {"z": 1.0, "b": start}
    found = nn.maximum_likelihood(lambda p: nn.Gaussian(x @ p["b"], p["z"]).log_prob(COINS), start)
    assert found.names == ["z", "b.intercept", "b.slope"]
    assert found.params["b"]["slope"] == pytest.approx(slope)


@pytest.fixture
def compiled(monkeypatch):
    """The programs that get compiled."""
    programs, original = [], ag.extend.Jitted._compile

    def noting(self, recording, arguments):
        programs.append(recording.program)
        return original(self, recording, arguments)

    monkeypatch.setattr(ag.extend.Jitted, "_compile", noting)
    return programs


def test_a_small_fit_and_an_unrolled_loop_compile_nothing(compiled):
    assert nn.maximum_likelihood(*logistic([A], COINS)).converged
    assert nn.maximum_likelihood(lambda m: sum(-((m - y) ** 2) for y in np.tile(Y, 6)), 0).converged
    assert not compiled


SERIES = np.random.default_rng(2).normal(size=2000).cumsum() / 10
SLOPE = SERIES[1:] @ SERIES[:-1] / (SERIES[:-1] @ SERIES[:-1])


def test_a_long_loop_is_compiled_and_may_step_outside_its_domain(compiled):
    scale = ag.Tensor(2.0, requires_grad=True)

    def log_likelihood(p):
        def step(before, y):
            return y, nn.Gaussian(p[0] * before, scale * p[1]).log_prob(y)

        return ag.scan(step, SERIES[0], SERIES[1:])[1]

    found = nn.maximum_likelihood(log_likelihood, [0.9, 0.1])
    std = np.sqrt(np.mean((SERIES[1:] - SLOPE * SERIES[:-1]) ** 2))
    np.testing.assert_allclose(found.params, [SLOPE, std / 2])
    errors = std / np.linalg.norm(SERIES[:-1]), std / 2 / np.sqrt(2 * 1999)
    np.testing.assert_allclose(found.stderr, errors)
    assert len(compiled) == 2 and scale.grad is None


def test_many_rows_give_the_same_estimate_compiled_and_eagerly(compiled):
    rng = np.random.default_rng(3)
    problem = logistic(rng.normal(size=(9, 50_001)), rng.integers(0, 2, 50_001))
    eager = nn.maximum_likelihood(*problem, compile=False)
    assert not compiled
    found = nn.maximum_likelihood(*problem)
    assert len(compiled) == 2
    np.testing.assert_allclose(found.params, eager.params)
    np.testing.assert_allclose(found.covariance, eager.covariance, atol=1e-15)


@pytest.mark.slow
def test_a_large_fit_that_cannot_be_compiled_warns_once():
    y, calls = np.tile(Y, 60_000), []

    def log_likelihood(mean):
        calls.append(1)
        return nn.Gaussian(mean).log_prob(y)

    with pytest.warns(RuntimeWarning, match="(?s)runs eagerly.*calls.*compile=False") as caught:
        found = nn.maximum_likelihood(log_likelihood, 0.0)
    assert len(caught) == 1 and found.params == pytest.approx(Y.mean())


@pytest.mark.slow
def test_a_rate_of_a_differential_equation():
    from autograd_core.scipy.integrate import odeint

    t = np.linspace(0, 4, 50)
    seen = np.exp(-0.7 * t) + A / 50

    def fit(curve):
        return nn.maximum_likelihood(lambda k: nn.Gaussian(curve(k), 0.02).log_prob(seen), 0.3)

    found = fit(lambda k: odeint(lambda y, t: -k * y, 1.0, t)[:, 0])
    expected = fit(lambda k: np.exp(-k * t))
    assert (found.params, found.stderr) == pytest.approx((expected.params, expected.stderr), 1e-5)
