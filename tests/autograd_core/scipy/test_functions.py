"""`autograd_core.scipy` beside SciPy itself, and its tails beside mpmath."""

import inspect

import mpmath as mp
import numpy as np
import pytest
import scipy

import autograd_core as ag
from autograd_core.scipy import linalg, special, stats
from tests.autograd_core.helpers import assert_does_everything, assert_same, numbers

X = numbers(3, 3, low=0.2, high=0.9)
COUNTS = np.array([0, 2, 5])
TAILS = ("cdf", "sf", "logcdf", "logsf")


def spd(x):
    return x @ x.T + np.eye(3, dtype=x.dtype) + x / 9


FUNCTIONS = [
    lambda s, x: [
        s.linalg.solve_triangular(spd(x), x[0], t, low) for t in (0, "T") for low in (True, False)
    ],
    lambda s, x: (
        s.linalg.solve_triangular(x, x, unit_diagonal=True),
        s.linalg.cho_factor(spd(x))[0],
    ),
    lambda s, x: (
        s.linalg.cho_solve(s.linalg.cho_factor(spd(x)), x[0]),
        s.linalg.cho_solve(s.linalg.cho_factor(spd(x), True), x),
    ),
    lambda s, x: (
        s.linalg.expm(x),
        s.linalg.cholesky(spd(x)),
        s.linalg.inv(spd(x)),
        s.linalg.block_diag(x, x[0]),
    ),
    lambda s, x: (
        [s.linalg.solve(spd(x), x, assume_a=a) for a in ("gen", "sym", "pos")],
        s.linalg.eigh(x, eigvals_only=True),
    ),
    lambda s, x: (
        s.special.logsumexp(x),
        s.special.logsumexp(x, 1, x[0], True),
        s.special.logsumexp(x, 0, x - 0.7, return_sign=True),
    ),
    lambda s, x: (
        s.special.softmax(x),
        s.special.softmax(x, 0),
        s.special.log_softmax(x, axis=1),
        s.special.gammaln(x),
    ),
    lambda s, x: (
        s.special.polygamma(1, x + 1),
        s.special.multigammaln(x + 2, 3),
        s.stats.norm.ppf(x, x[0], 2),
    ),
    lambda s, x: (
        s.stats.dirichlet.logpdf(x / x.sum(0), x[0] * 3),
        s.stats.dirichlet(x[1] + 1).pdf(x[0, :2] / 2),
    ),
    lambda s, x: (
        s.stats.multivariate_normal.logpdf(x, x[0], spd(x)),
        s.stats.multivariate_normal(x[0], x[1]).pdf(x[2]),
    ),
    lambda s, x: (
        s.stats.multivariate_normal.logpdf(x[0], x[1, 0], x[1, 1]),
        s.stats.multivariate_normal.pdf(x[None], cov=spd(x)),
    ),
]


@pytest.mark.parametrize("f", FUNCTIONS, ids=[inspect.getsource(f)[18:60] for f in FUNCTIONS])
def test_functions(f):
    assert_does_everything(lambda x: f(ag.scipy, x), lambda x: f(scipy, x), X)
    assert_same(f(ag.scipy, X), f(scipy, X))


SHAPES = {"t": [3.5], "gamma": [2.5], "beta": [1.5, 3], "chi2": [3], "lognorm": [0.7]}
SHAPES |= {name: [] for name in ("norm", "expon", "cauchy", "laplace", "logistic", "uniform")}
DISCRETE = {"poisson": [], "bernoulli": [], "binom": [6], "nbinom": [2.5]}


@pytest.mark.parametrize("name", SHAPES)
def test_continuous_distributions(name):
    def f(stats, x):
        family, placing = getattr(stats, name), {"loc": x[1] / 9, "scale": x[2] + 1}
        moving = family(*(shape + x[0, 0] for shape in SHAPES[name]), **placing)
        tails = [getattr(family, method)(x[0], *SHAPES[name], **placing) for method in TAILS]
        return moving.pdf(x[0]), moving.logpdf(x[0]), tails

    assert_does_everything(lambda x: f(stats, x), lambda x: f(scipy.stats, x), X)


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_distributions(name):
    def f(stats, p):
        frozen = getattr(stats, name)(*DISCRETE[name], p, loc=1)
        counts = 1 + COUNTS * (name != "bernoulli")
        return [getattr(frozen, method)(counts) for method in ("pmf", "logpmf", *TAILS)]

    assert_does_everything(lambda p: f(stats, p), lambda p: f(scipy.stats, p), X[0])


@pytest.mark.parametrize("name", SHAPES | DISCRETE)
def test_the_edges_of_the_support_and_of_the_parameters(name):
    x = np.array([-1, 0, 0.5, 1, 6, 7, np.nan, np.inf, -np.inf], np.float32)[:, None]
    last = np.array([-1, 0, 0.25, 1])  # the scale, or a discrete distribution's parameter
    args = [*SHAPES[name], 0, last] if name in SHAPES else [*DISCRETE[name], last]
    for method in (*(("pdf", "logpdf") if name in SHAPES else ("pmf", "logpmf")), *TAILS):
        ours, theirs = (getattr(getattr(s, name), method) for s in (stats, scipy.stats))
        points = x if method in TAILS else x[:-2]  # SciPy's densities at infinity vary
        if name in DISCRETE and method in TAILS:  # past the last count it accepts any parameter
            args[-1] = last[2:]
        with np.errstate(all="ignore"):
            assert_same(ours(ag.Tensor(points), *args), theirs(points, *args))
            assert type(ours(1, *args[:-1], 0.5)) is np.float64


def log_t(x, df):
    return -mp.log(mp.beta(df / 2, 0.5) * mp.sqrt(df)) - (df + 1) / 2 * mp.log1p(x * x / df)


def log_of(function, *args):
    return mp.log(function(*args, regularized=True))


@pytest.mark.parametrize(
    ("ours", "theirs", "x"),
    [
        (stats.norm.logcdf, lambda x: mp.log(mp.ncdf(x)), -40.0),
        (stats.norm.logsf, lambda x: mp.log(mp.ncdf(-x)), -9.0),
        (stats.t(3).logpdf, lambda x: log_t(x, mp.mpf(3)), 1e150),
        (stats.t(3).logpdf, lambda x: log_t(x, mp.mpf(3)), 1e200),
        (lambda df: stats.t.logpdf(1e150, df), lambda df: log_t(mp.mpf(1e150), df), 3.0),
        (
            stats.t(3).logsf,
            lambda x: log_of(mp.betainc, 1.5, 0.5, 0, 3 / (3 + x * x)) - mp.log(2),
            1e150,
        ),
        (
            stats.t(3).logsf,
            lambda x: log_of(mp.betainc, 1.5, 0.5, 0, 3 / (3 + x * x)) - mp.log(2),
            1e200,
        ),
        (
            stats.t(1e3).logsf,
            lambda x: log_of(mp.betainc, 500, 0.5, 0, 1e3 / (1e3 + x * x)) - mp.log(2),
            70.0,
        ),
        (stats.gamma(2.5).logsf, lambda x: log_of(mp.gammainc, 2.5, x, mp.inf), 1000.0),
        (
            stats.gamma(2.5).logsf,
            lambda x: mp.log1p(-mp.gammainc(2.5, 0, x, regularized=True)),
            1e-9,
        ),
        (stats.gamma(5000).logcdf, lambda x: log_of(mp.gammainc, 5000, 0, x), 2500.0),
        (stats.beta(300, 2).logcdf, lambda x: log_of(mp.betainc, 300, 2, 0, x), 0.01),
        (lambda mu: stats.poisson.logsf(400, mu), lambda mu: log_of(mp.gammainc, 401, 0, mu), 2.0),
        (stats.expon.logcdf, lambda x: mp.log1p(-mp.exp(-x)), 50.0),
        (stats.lognorm(1).logcdf, lambda x: mp.log(mp.ncdf(mp.log(x))), 1e-30),
    ],
)
def test_tails(ours, theirs, x):
    with mp.workdps(60):
        point = mp.mpf(x)
        expected = theirs(point), mp.diff(theirs, point, h=abs(point) * mp.mpf(10) ** -20)
    assert ag.value_and_grad(ours)(x) == pytest.approx([*map(float, expected)], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (stats.gamma(1).logpdf, (0, -1, 0)),
        (stats.gamma(1).pdf, (1, -1, 1)),
        (stats.gamma(2).pdf, (0, 1, -2)),
        (stats.gamma(3).pdf, (0, 0, 1)),
        (stats.gamma(1).cdf, (0, 1, -1)),
        (lambda s: stats.gamma.cdf(0, 0.5, scale=1 + s), (0, 0, 0)),
        (lambda s: stats.chi2.pdf(0, 3, scale=1 + s), (0, 0, 0)),
        (stats.t(np.inf).cdf, (0.5, (2 * np.pi) ** -0.5, 0)),
        (stats.beta(2, 2).pdf, (0, 6, -12)),
        (stats.lognorm(1).pdf, (0, 0, 0)),
        (stats.t(1).logcdf, (-np.log(2), 2 / np.pi, -4 / np.pi**2)),
        (lambda mu: stats.poisson.pmf(1, mu), (0, 1, -2)),
        (lambda p: stats.binom.logpmf(0, 3, p), (0, -3, -3)),
    ],
)
def test_value_slope_and_curvature_at_zero(f, expected):
    assert (f(0.0), ag.grad(f)(0.0), ag.grad(ag.grad(f))(0.0)) == pytest.approx(expected)


def test_other_names_are_scipys():
    assert stats.norm.rvs(size=2, random_state=0).shape == (2,)
    assert stats.gamma(2, scale=3).mean() == 6
    assert special.erf is scipy.special.erf and ag.scipy.optimize is scipy.optimize


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda x: stats.t.cdf(1.0, x).sum(), TypeError, "not in df"),
        (lambda x: stats.norm.logpdf(x, sigma=1), TypeError, "loc.*scale.*sigma"),
        (lambda x: stats.multivariate_normal.pdf(x, allow_singular=True), TypeError, "singular"),
        (lambda x: stats.dirichlet.pdf(x[0], [1, 1, 1]), ValueError, "add up to 1"),
        (lambda x: linalg.cho_factor(x * np.nan), ValueError, "NaN"),
        (lambda x: linalg.solve_triangular(x * 0, x), np.linalg.LinAlgError, "ingular"),
        (lambda x: linalg.solve_triangular(x, x[:2]), ValueError, r"\(3, 3\) and \(2, 3\)"),
    ],
)
def test_refusals(f, error, message):
    with pytest.raises(error, match=message):
        ag.grad(f)(X)
