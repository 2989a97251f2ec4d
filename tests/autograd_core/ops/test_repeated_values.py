"""At repeated eigenvalues and singular values a derivative is right or NaN."""

import numpy as np
import pytest
from numpy.linalg import eigh, eigvalsh, lstsq, norm, pinv, qr, svd, svdvals

import autograd_core as ag
from autograd_core.scipy.linalg import expm, sqrtm
from tests.autograd_core.helpers import assert_same, numbers

EYE, TURN, B = np.eye(3), qr(numbers(3, 3)).Q, numbers(3, 3, seed=1)
PAIR = TURN * [2, 2, 5] @ TURN.T  # the two are equal only up to rounding
LOW_RANK = np.outer(numbers(4), numbers(3))
both_ways = pytest.mark.parametrize("wrap", [lambda f: f, ag.jit], ids=["eager", "jit"])


def symmetric(f):
    return lambda a: f((a + a.T) / 2)


def square_root(a):
    w, v = eigh(a)
    return v * np.sqrt(w) @ v.T


def logarithm(a):
    w, v = eigh(a)
    return v * np.log(w) @ v.T


@both_ways
@pytest.mark.parametrize(
    ("f", "a"),
    [
        (lambda a: eigvalsh(a).sum(), EYE),
        (lambda a: np.log(eigh(a).eigenvalues).sum(), PAIR),
        (lambda a: ((eigvalsh(a) - 1) ** 2).sum(), TURN @ TURN.T),
        (lambda a: eigvalsh(a)[-1], PAIR),
        (lambda a: (eigh(a).eigenvectors[:, -1] @ B[0]) ** 2, PAIR),
        (lambda a: norm(a, "nuc"), TURN),
        (lambda a: norm(a, 2), LOW_RANK),
        (lambda a: (svdvals(a) ** 2).sum(), LOW_RANK),
        (lambda a: (svdvals(a) ** 2).sum(), np.zeros((2, 3))),
        (lambda a: (svd(a).Vh[0] @ B[0]) ** 2, LOW_RANK),
        (lambda a: (svd(a).Vh[-1] @ B[0]) ** 2, numbers(4, 2) @ numbers(2, 3)),
        (lambda a: (pinv(a) * B).sum() + (pinv(a, 1e-6) * B).sum(), EYE),
        (lambda a: lstsq(a, B[0])[0].sum(), TURN),
        (lambda a: (sqrtm(a) * B).sum(), EYE),
        (lambda a: (expm(a) * B).sum(), 0 * EYE),
    ],
)
def test_what_is_differentiable_has_its_gradient(f, a, wrap):
    steps = 1e-6 * np.eye(a.size).reshape(-1, *a.shape)
    expected = np.reshape([(f(a + h) - f(a - h)) / 2e-6 for h in steps], a.shape)
    assert_same(wrap(ag.grad(f))(a), expected, tolerance=1e-6)


@both_ways
@pytest.mark.parametrize(
    ("f", "a"),
    [
        (lambda a: eigvalsh(a)[0], EYE),
        (lambda a: eigvalsh(a)[0], PAIR),
        (lambda a: eigh(a).eigenvectors[0, 0] ** 2, PAIR),
        (lambda a: norm(a, 2), TURN),
        (lambda a: norm(a, "nuc"), LOW_RANK),
        (lambda a: svd(a).U[0, 1] ** 2, LOW_RANK),
        (lambda a: svd(a).U[0, -1] ** 2, numbers(4, 2)),
        (lambda a: qr(a, "complete").Q[0, -1] ** 2, numbers(4, 2)),
        # These two are differentiable, but not by way of the eigenvectors.
        (lambda a: square_root(a)[1, 0], EYE),
        (lambda a: logarithm(a)[1, 0], EYE),
    ],
)
def test_what_goes_through_an_arbitrary_choice_is_nan(f, a, wrap):
    assert np.isnan(wrap(ag.grad(f))(a)).any()


def test_forward_mode_gives_the_slope_in_its_direction():
    f = symmetric(eigvalsh)
    assert_same(ag.jvp(f, (PAIR,), (B,))[1], (f(PAIR + 1e-7 * B) - f(PAIR)) / 1e-7, 1e-5)
    assert_same(ag.jvp(svdvals, (TURN,), (B,))[1], (svdvals(TURN + 1e-7 * B) - 1) / 1e-7, 1e-5)


def test_a_second_derivative_is_not_made_up():
    hessian = ag.hessian(symmetric(lambda a: (eigvalsh(a) ** 2).sum()))(EYE)
    assert np.isnan(hessian).any()
    assert_same(
        hessian[~np.isnan(hessian)],
        ag.hessian(symmetric(lambda a: (a * a).sum()))(EYE)[~np.isnan(hessian)],
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_repeats_are_found_in_a_large_matrix(dtype):
    turn = qr(numbers(80, 80)).Q
    a = (turn @ turn.T).astype(dtype)
    assert_same(ag.grad(lambda a: np.log(eigvalsh(a)).sum())(a), np.eye(80, dtype=dtype))
    assert np.isnan(ag.grad(lambda a: eigvalsh(a)[0])(a)).any()


def test_the_pseudo_inverse_follows_a_path_of_constant_rank():
    assert ag.gradcheck(lambda u: pinv(np.outer(u, B[0]), 1e-10), numbers(4), order=2)
