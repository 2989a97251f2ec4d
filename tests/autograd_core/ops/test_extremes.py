"""Derivatives at singular points and at huge arguments, and the memory that they take."""

import math

import mpmath
import numpy as np
import pytest
import scipy.stats

import autograd_core as ag
import nn
from autograd_core.compiler.passes import lapack
from autograd_core.scipy import stats
from tests.autograd_core.helpers import assert_same, numbers
from tests.autograd_core.memory import run_within


def exact_slope(f, x, order=1):
    with mpmath.workdps(60):
        return float(mpmath.diff(f, mpmath.mpf(x), order))


@pytest.mark.parametrize("df", [3.0, 199.0, 201.0, 1e4, 1e8])
@pytest.mark.parametrize("order", [1, 2])
def test_students_slope_in_the_degrees_of_freedom(df, order):
    def exact(df):
        constant = mpmath.loggamma((df + 1) / 2) - mpmath.loggamma(df / 2) - mpmath.log(df) / 2
        return constant - (df + 1) / 2 * mpmath.log1p(4 / df)

    slope = ag.grad(lambda df: stats.t.logpdf(2, df))
    found = (slope if order == 1 else ag.grad(slope))(df)
    assert found == pytest.approx(exact_slope(exact, df, order), rel=1e-6, abs=0)


@pytest.mark.parametrize("a", [0.3, 99.0, 101.0, 1e6, 1e15])
@pytest.mark.parametrize("b", [0.5, 7.0, 1e9])
def test_the_slope_of_betaln_where_one_argument_is_far_larger(a, b):
    expected = exact_slope(lambda a: mpmath.loggamma(a) - mpmath.loggamma(a + b), a)
    assert ag.grad(ag.ops.special.betaln)(a, b) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("transform", [lambda f: f, ag.jit])
def test_a_mixture_has_derivatives_at_a_weight_of_zero(transform):
    def log_density(w):
        weights = nn.Categorical(probs=w / w.sum())
        return nn.Mixture(weights, nn.Gaussian(means)).log_prob(0.5)

    w, means = np.array([0, 0.25, 0.75]), np.array([-1.0, 1, 3])
    densities = scipy.stats.norm.pdf(0.5, means)
    ratios = densities / (w @ densities)
    assert_same(transform(ag.value_and_grad(log_density))(w), (np.log(w @ densities), ratios - 1))
    assert_same(transform(ag.hessian(log_density))(w), 1 - np.outer(ratios, ratios))


@pytest.mark.parametrize("zeros", [0, 1, 2, 3, 7])
def test_three_derivatives_of_a_large_singular_determinant(zeros):
    values = np.array([0.0] * zeros + [1.0] * (7 - zeros))
    turn = np.linalg.qr(numbers(7, 7))[0]
    coefficients = np.poly(-values)[::-1]  # of the product of all (t + value)
    for a in (np.diag(values), turn * values @ turn.T):
        f = lambda t, a=a: ag.linalg.det(a + t * np.eye(7))  # noqa: E731
        for order in (1, 2, 3):
            f = ag.grad(f)
            assert f(0.0) == pytest.approx(coefficients[order] * math.factorial(order), abs=1e-9)


def test_a_large_singular_determinant_in_directions_that_are_not_symmetric():
    a, b, c = numbers(2, 7, 5) @ numbers(5, 7) / 3, numbers(7, 7), numbers(7, 7, seed=1)
    f = lambda t: ag.linalg.det(a + t[0] * b + t[1] * c)  # noqa: E731
    assert ag.gradcheck(f, np.zeros(2), order=3)


@pytest.mark.parametrize("p", [None, 1, -1, 2, -2, np.inf, -np.inf, "fro"])
def test_cond_of_singular_matrices(p):
    stack = np.array([np.zeros((2, 2)), np.diag([1.0, 0]), [[2, 1], [0, 3]]])
    for cond in (ag.linalg.cond, ag.jit(ag.linalg.cond, static_argnums=1)):
        assert_same(cond(stack, p), np.linalg.cond(stack, p))
    slope = ag.grad(lambda x: ag.linalg.cond(x, p)[2])(stack)
    assert_same(slope[2], ag.grad(lambda x: ag.linalg.cond(x, p))(stack[2]))


@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.poisson(2).logpmf(k=1),
        lambda s: s.poisson(2).cdf(x=1),
        lambda s: s.poisson.logsf(k=1, mu=2),
        lambda s: s.norm(0, 1).ppf(q=0.3),
        lambda s: s.norm(loc=1).logpdf(x=0.3),
        lambda s: s.multivariate_normal([0, 1], np.eye(2), seed=0).logpdf(x=[1, 1]),
        lambda s: s.dirichlet([2, 3], 0).pdf(x=[0.25, 0.75]),
        lambda s: [d.rvs() for d in [s.multivariate_normal([0, 1], np.eye(2), False, 0)] * 2],
    ],
)
def test_distributions_take_scipys_keywords(call):
    assert_same(call(stats), call(scipy.stats))


@pytest.mark.slow
def test_the_gradient_of_a_long_convolution_takes_little_memory():
    script = """
        a, v = np.random.default_rng(0).normal(size=(2, 30_000))
        slopes = ag.grad(lambda a, v: np.convolve(a, v).sum(), (0, 1))
        for da, dv in (slopes(a, v), ag.jit(slopes)(a, v)):
            assert np.allclose(da, v.sum()) and np.allclose(dv, a.sum())
    """
    run_within(100, script, warm_up="ag.jit(ag.sin)(1.0)")


@pytest.mark.parametrize("integer", [b"int", b"int64_t", b"__pyx_t_5scipy_6linalg_blas_int"])
def test_lapack_is_called_natively_only_with_32_bit_integers(integer, monkeypatch):
    real, asked = lapack._signature, []

    def signature(capsule):
        return real(capsule).replace(b"int *", integer + b" *")

    monkeypatch.setattr(lapack, "_signature", signature)
    monkeypatch.setattr(ag.ops.matrices.solve, "forward", lambda *xs: asked.append(1) or solve(*xs))
    solve, a, b = np.linalg.solve, numbers(14, 14), numbers(14, 2)
    compiled = ag.jit(lambda a, b: ag.linalg.solve(a, b))
    compiled(a, b), compiled(a, b), asked.clear()
    assert_same(compiled(a, b), solve(a, b))
    assert len(asked) == (integer != b"int")
