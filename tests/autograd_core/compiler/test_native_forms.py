"""Native products of stacks, factorizations, running sums and lookups, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_triangular

import autograd_core as ag

RANDOM = np.random.default_rng(0)


def natively(f, *args):
    compiled = ag.jit(f)
    assert "NumPy" not in compiled.program(*args)
    return compiled(*args)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 7, 3), (5, 3, 18)),
        ((2, 1, 4, 9), (3, 9, 2)),
        ((6, 4), (3, 4, 5)),
        ((4,), (3, 4, 5)),
        ((9, 1, 4), (9, 4, 3)),
        ((40, 50, 33), (40, 33, 70)),
        ((5, 10_001), (10_001, 3)),
    ],
)
def test_products_of_stacks_and_deep_ones(left, right):
    a, b = RANDOM.normal(size=left), RANDOM.normal(size=right)
    assert_allclose(natively(lambda a, b: ag.tanh(a @ b) + 1, a, b), np.tanh(a @ b) + 1, atol=1e-11)


@pytest.mark.parametrize("n", [1, 4, 13])
def test_factorizations(n):
    def everything(a, b, triangular):
        spd = a @ a.mT + np.eye(n)
        return [
            np.linalg.solve(a, b),
            np.linalg.inv(a.mT),
            *np.linalg.slogdet(a),
            np.linalg.det(a),
            np.linalg.cholesky(spd + np.triu(a, 1)),  # only the lower half counts
            *(triangular(x, b, lower=low) for low in (True, False) for x in (a[0], a[1].T)),
        ]

    a, b = RANDOM.normal(size=(2, n, n)), RANDOM.normal(size=(n, 3))
    found = natively(lambda a, b: everything(a, b, ag.extend.REGISTRY["solve_triangular"]), a, b)
    for ours, theirs in zip(found, everything(a, b, solve_triangular), strict=True):
        assert_allclose(ours, theirs, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("n", [3, 13])
def test_a_singular_matrix_raises_as_in_numpy(n):
    for f in (np.linalg.inv, np.linalg.cholesky):
        compiled = ag.jit(f)
        assert_array_equal(compiled(np.eye(n)), np.eye(n))
        with pytest.raises(np.linalg.LinAlgError):
            compiled(np.ones((n, n)))
    assert natively(lambda a: tuple(np.linalg.slogdet(a)), np.ones((n, n))) == (0, -np.inf)


def test_running_sums_products_and_positions():
    def f(x):
        along = [np.cumsum, np.prod, np.argmax, np.argmin]
        return [each(x, axis) for each in along for axis in (0, 1)] + [
            (x > 0).argmax(),
            x.T.cumsum(),
        ]

    x = RANDOM.integers(-2, 3, (5, 19)).astype("float32")
    x[2, 3] = x[4, 3] = np.nan
    for ours, theirs in zip(natively(f, x), f(x), strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "f8"])
def test_division_with_a_remainder(dtype):
    edges = [0, 1, -1, 3, -7, 100, -128] + [0.1, -0.0, np.inf, -np.inf, np.nan] * (dtype == "f8")
    a, b = np.meshgrid(*[np.array(edges).astype(dtype)] * 2)
    with np.errstate(all="ignore"):
        expected = a // b, a % b, abs(a), np.sign(a)
    assert_array_equal(natively(lambda a, b: (a // b, a % b, abs(a), np.sign(a)), a, b), expected)


@pytest.mark.parametrize(
    ("size", "stride", "dilation"), [(3, 1, 1), (2, 2, 1), (2, 3, 2), (3, 2, 2)]
)
def test_windows_and_their_gradient_in_any_layout(size, stride, dilation):
    def f(x):
        pictures = ag.sin(x).transpose(2, 0, 1)
        windows = ag.sliding_window_view(
            pictures, (size, 2), (1, 2), stride=stride, dilation=dilation
        )
        return (ag.cos(windows).max((-2, -1)) ** 2).sum()

    x = RANDOM.normal(size=(8, 6, 19))
    assert_allclose(natively(ag.grad(f), x), ag.grad(f)(x), atol=1e-12)


@pytest.mark.parametrize(
    "index",
    [
        lambda i, j: (slice(None), i),
        lambda i, j: (..., j[0]),
        lambda i, j: (i, slice(1, None, 2), j),
        lambda i, j: (None, slice(None, None, -1), i, j),
        lambda i, j: (1, ..., i),
        lambda i, j: (slice(2), -1, i, None),
        lambda i, j: (slice(None), i, ..., j),
    ],
)
def test_indices_that_are_known_only_at_run_time(index):
    def f(x, i, j):
        return x[index(i, j)], ag.grad(lambda x: ag.sin(x[index(i, j)]).sum())(x)

    args = RANDOM.normal(size=(3, 4, 5)), np.array([[2], [-3], [2]]), np.array([4, 0])
    for ours, theirs in zip(natively(f, *args), f(*args), strict=True):
        assert_allclose(ours, theirs, atol=1e-14, strict=True)


def test_draws_are_those_of_eager_code():
    def f(keys):
        bits = ag.vmap(lambda key: ag.random.randint(key, (19,), -5, 5))(keys)
        return bits, ag.random.uniform(keys[0], (3, 7)), ag.ops.uniform(keys, shape=(2, 9))

    keys = ag.random.split(ag.random.key(7), 3)
    for ours, theirs in zip(natively(f, keys), f(keys), strict=True):
        assert_array_equal(ours, theirs, strict=True)
