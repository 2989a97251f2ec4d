"""Plain NumPy code gives the same values on Tensors, with right derivatives, compiled or not."""

import inspect

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

import autograd_core as ag
from tests.autograd_core.helpers import assert_same, numbers, scalarized

X = numbers(3, 4)
C, WIDE = numbers(4, 2, seed=1), numbers(7, 7) / 2 + np.eye(7)
ROWS = np.array([True, False, True])


def cube(x):
    return x.reshape(2, 3, 2)


def spd(x):
    return x @ x.T + np.eye(3)


def assigned(x, key, values, add=False):
    """`x.at[key].set(values)`, which on a plain array is NumPy's own assignment."""
    if isinstance(x, np.ndarray):
        x = x.copy()
        np.add.at(x, key, values) if add else x.__setitem__(key, values)
        return x
    return x.at[key].add(values) if add else x.at[key].set(values)


# Each gives several results, so that one compilation serves many.
FUNCTIONS = [
    lambda x: (x % 0.7, 2.3 % x, x // 0.3, 2 // x, divmod(x, 0.4), +x, -x, abs(x), 2**x, x**3),
    lambda x: (np.reciprocal(x), np.fabs(x), np.remainder(x, 0.6), np.deg2rad(x), np.degrees(x)),
    lambda x: (np.round(x, 1), np.around(x * 90, -1), x.round(), np.copy(x), x.copy(), np.real(x)),
    lambda x: (np.clip(x, -0.5, 0.5), np.clip(x, None, x[0] / 2), x.clip(min=0), x.clip(max=0.2)),
    lambda x: (np.clip(x, a_min=0, a_max=1), np.where((x > 0) & (x < 1) | ~(x > -1), x, 2.0)),
    lambda x: (x * ((x > 0) ^ (X > 1)), x * ((X > 0) & (x < 1)), x * np.logical_xor(x, X > 0)),
    lambda x: (x * np.any(x > 1, axis=0), x * (x > -1).all(1, keepdims=True), x * np.isfinite(x)),
    lambda x: (special.erf(x), special.expit(x), special.log_expit(x), special.digamma(x + 2)),
    lambda x: (np.sum(x), np.sum(x, -1), x.sum((0, 1), keepdims=True), cube(x).sum(axis=(-1, 0))),
    lambda x: (
        np.mean(x, 0, dtype=float, out=None),
        np.amax(x, 1),
        x.min(),
        np.max(cube(x), (0, 2)),
    ),
    lambda x: (np.var(x), x.var(0, ddof=1), np.std(cube(x), (0, -1), ddof=2, keepdims=True)),
    lambda x: (np.prod(x), x.prod(0), np.prod(cube(x), (2, 0), keepdims=True), np.prod(x[0, 0])),
    lambda x: (np.cumsum(x), x.cumsum(-2), np.cumprod(x), x.cumprod(1), np.prod(x[:0], 0)),
    lambda x: (np.add.reduce(x), np.maximum.reduce(x, axis=1), np.subtract.outer(x[0], x[:2])),
    lambda x: (x.ravel()[np.argmax(x)], x * x.argmin(0), x * np.argmax(x, keepdims=True)),
    lambda x: (np.sort(x), np.sort(x, 0), np.sort(x, axis=None), x[0][np.argsort(x[1])]),
    lambda x: (np.reshape(x, (-1, 6)), x.reshape(12), np.ravel(x.T, order="C"), x.flatten()),
    lambda x: (np.transpose(cube(x), (1, -1, 0)), cube(x).transpose(2, 0, 1), x[0].transpose(0)),
    lambda x: (np.swapaxes(cube(x), 0, -2), np.moveaxis(cube(x), [0, 1], [-1, 0]), cube(x).mT),
    lambda x: (np.squeeze(x[:1, None]), x[:1, None].squeeze(1), np.expand_dims(x, (0, -1))),
    lambda x: (np.broadcast_to(x[0], (2, 4)), np.atleast_1d(x[0, 0]), np.atleast_2d(x[0])),
    lambda x: (np.concatenate([x, C.T]), np.concatenate((x, x), axis=None), np.stack([x, X], -1)),
    lambda x: (np.hstack([x[0], 1.0, x[1, 1]]), np.hstack([x, x]), np.vstack([x, x[0]])),
    lambda x: (np.column_stack([x, x[:, 0]]), np.append(x, 2.0), np.append(x, x[:1], axis=0)),
    lambda x: (np.split(x, 2, axis=-1), np.split(x, [1, 1, 7]), np.concatenate(x)),
    lambda x: (np.stack([x[0]] * 70, 1), np.concatenate([x[:, :1]] * 70, 1)),
    lambda x: (np.tile(x, 2), np.tile(x[0], (2, 1, 2)), np.repeat(x, 2), x.repeat([2, 0, 1], 0)),
    lambda x: (np.flip(x), np.flip(x, -1), np.roll(x, 5), np.roll(x, (1, -6), (0, 1))),
    lambda x: (np.pad(x, 1), np.pad(x, ((0, 1), (2, 0)), constant_values=((1, 2), (3, 4)))),
    lambda x: [np.pad(x, (1, 5), mode) for mode in ("edge", "reflect", "symmetric", "wrap")],
    lambda x: (sliding_window_view(x, (2, 3)), sliding_window_view(x, 2, axis=0)),
    lambda x: (sliding_window_view(x, (2, 2), (1, 1)), sliding_window_view(x, (3, 1), (1, 0))),
    lambda x: (np.diff(x), np.diff(x, 2, axis=0), np.diff(x, prepend=0, append=x[:, :1])),
    lambda x: (np.diag(x), np.diag(x, -1), np.diag(x[0], 1), np.diagonal(cube(x), 1, 2, 1)),
    lambda x: (np.tril(x), np.triu(x, 1), np.tril(cube(x), -1), np.triu(x[0]), x.trace(1)),
    lambda x: (np.take(x, [5, 5, -1]), x.take([[0], [2]], axis=1), np.take(x, 1, 0)),
    lambda x: np.take_along_axis(x, np.array([[0, 0], [3, 1], [2, -1]]), axis=1),
    lambda x: (x[1], x[-1, ::-2], x[..., None, 1], x[[0, 0, 2]], x[[0, 2], [1, 1]], x[()], x[True]),
    lambda x: (x[ROWS], x[X > 0], x[ROWS, 1:], cube(x)[[0, 1], :, [1, 1]], x[[]], x[np.int8(1)]),
    lambda x: (x[np.ix_([0, 2], [1, 3])], x[range(2)], [row * 2 for row in x]),
    lambda x: (
        assigned(x, 0, 5),
        assigned(x, np.s_[:, 1:3], x[:, :1]),
        assigned(x, x > 0, x[0, 0]),
    ),
    lambda x: (assigned(x, [0, 2, 0], x**2), assigned(x, ROWS, x[1]), assigned(x, (1, 1), x[0, 0])),
    lambda x: (assigned(x, [0, 2, 0], x**2, add=True), assigned(x, x < 0, 1.0, add=True)),
    lambda x: (x @ C, x[0] @ C, x @ x[0], x[0] @ x[1], X @ x.T, cube(x) @ x[0, :2]),
    lambda x: (x[:, 0] @ cube(x), cube(x)[:, None] @ cube(x).mT, x[:1, :3] @ cube(x)),
    lambda x: (np.dot(x, C), x[0].dot(x[1]), np.dot(2.0, x), np.dot(x.T, cube(x))),
    lambda x: (np.dot(cube(x), x[0, :2]), np.inner(x, x), np.outer(x, x[0]), np.trace(cube(x))),
    lambda x: (np.tensordot(x, X), np.tensordot(x, C, 1), np.tensordot(x[0], x[1], 0)),
    lambda x: np.tensordot(cube(x), x[:, :2], axes=([2, 1], [-1, 0])),
    lambda x: (np.einsum("ij,jk", x, C), np.einsum("ba", x), np.einsum("ij->", x)),
    lambda x: (np.einsum("iji->ij", cube(x)), np.einsum("ii", spd(x)), np.einsum(",ij", 2.0, x)),
    lambda x: np.einsum("ij, kj, kl -> li", x, X, x, optimize=True),
    lambda x: (np.einsum("...j,...j", cube(x), x[:, :2]), np.einsum("ij,ij->j", x[:1], x)),
    lambda x: (np.einsum("i...,j->j...i", cube(x), x[0]), np.einsum("aB,Bc", x[:, :1], C)),
    lambda x: [np.linalg.norm(x[0], p) for p in (None, 0, 1, 2, 3, -1, 0.5, np.inf, -np.inf)],
    lambda x: [np.linalg.norm(x, p) for p in (None, "fro", 1, -1, np.inf, -np.inf)],
    lambda x: (np.linalg.norm(x, axis=-1, keepdims=True), np.linalg.norm(cube(x), 1, (2, 1))),
    lambda x: (np.linalg.solve(spd(x), x), np.linalg.solve(np.stack([spd(x), spd(X)]), x[:, 0])),
    lambda x: (np.linalg.inv(spd(x)), np.linalg.det(x[:, :3]), np.linalg.det(x[:1, :1])),
    lambda x: (np.linalg.slogdet(x[:, 1:]), np.linalg.det(WIDE + np.pad(x, ((0, 4), (0, 3))))),
    lambda x: (np.linalg.cholesky(spd(x)), np.linalg.cholesky(spd(x) + x[:, 1:] / 9, upper=True)),
    lambda x: (x + np.zeros_like(x), x * np.ones_like(x[0]), x * np.full_like(x, 2.5)),
    lambda x: (x * np.shape(x)[0] / np.size(x) + np.ndim(x) + len(x), np.full_like(x, x[0, 0])),
]
each_function = pytest.mark.parametrize(
    "f", FUNCTIONS, ids=[inspect.getsource(f).strip()[10:50] for f in FUNCTIONS]
)


@each_function
def test_values_are_numpys(f):
    assert_same(f(ag.Tensor(X, requires_grad=True)), f(X))


@each_function
def test_gradient_matches_differences_of_numpy_itself(f):
    total = scalarized(f)
    steps = 1e-6 * np.eye(X.size).reshape(-1, *X.shape)
    expected = np.reshape([(total(X + h) - total(X - h)) / 2e-6 for h in steps], X.shape)
    assert_same(ag.grad(total)(X), expected, tolerance=1e-6)
    assert ag.jvp(total, (X,), (X,))[1] == pytest.approx(np.sum(expected * X), rel=1e-5, abs=1e-5)


@each_function
def test_compiled_matches_eager(f):
    def both(x):
        return ag.vjp(f, x)[0], ag.grad(scalarized(f))(x)

    compiled = ag.jit(both)
    for x in (X, numbers(3, 4, seed=9)):
        assert_same(compiled(x), both(x))


def test_functions_that_look_at_the_data_work_eagerly():
    def f(x):
        assert np.allclose(x, X) and np.count_nonzero(x > 9) == 0
        return x[np.where(x > 0)], x[x < 0], x[0][np.searchsorted([0.0], x[1])]

    assert_same(f(ag.Tensor(X, requires_grad=True)), f(X))
    assert ag.gradcheck(lambda x: x[x > 0] ** 2, X)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (lambda a, b: ag.sum([a, b, 1.0]), (1, 1)),
        (lambda a, b: ag.exp([a, b])[1], (0, np.exp(3))),
        (lambda a, b: ag.linalg.det([[a, 1], [b, b]]), (3, 1)),
        (lambda a, b: ag.var((a, b)), (-0.5, 0.5)),
        (lambda a, b: ag.linalg.norm([a, b, 6]), (2 / 7, 3 / 7)),
        (lambda a, b: np.dot(ag.stack([a, 1.0]), [b, b]), (3, 3)),
    ],
)
def test_lists_of_values_count_as_arrays(f, expected):
    assert ag.grad(f, (0, 1))(2.0, 3.0) == pytest.approx(expected)


def add_in_place(t):
    total = np.zeros(t.shape)
    total += t


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (np.fft.fft, TypeError, "numpy.fft.fft has no differentiable.*complex"),
        (np.linalg.eig, TypeError, "numpy.linalg.eig has no.*complex"),
        (np.linalg.tensorinv, TypeError, "numpy.linalg.tensorinv has no"),
        (np.emath.sqrt, TypeError, "sqrt has no"),
        (np.spacing, TypeError, "numpy.spacing has no"),
        (special.airy, TypeError, "airy has no"),
        (np.hypot.accumulate, TypeError, "numpy.hypot.accumulate has no"),
        (add_in_place, TypeError, r"a = a \+ t"),
        (lambda t: np.exp(t, out=X.copy()), TypeError, "numpy.exp.*ag.zeros"),
        (lambda t: ag.exp(t, out=X.copy()), TypeError, "exp.*out="),
        (lambda t: np.sum(t, out=np.zeros(())), TypeError, "numpy.sum.*ag.zeros"),
        (lambda t: np.exp(t, where=X > 0), TypeError, "numpy.exp.*'where'"),
        (lambda t: np.sum(t, where=X > 0), TypeError, "numpy.sum.*'where'"),
        (lambda t: np.reshape(t, 12, order="A"), TypeError, "order='A'"),
        (lambda t: np.std(t, 0, None, None, 1), TypeError, "numpy.std.*by keyword"),
        (lambda t: t.astype(int) & 1, TypeError, "`&` works on booleans"),
        (lambda t: np.array([1]) | t.astype(int), TypeError, r"`\|` works on booleans"),
        (lambda t: ~t.astype(int), TypeError, "`~` works on booleans"),
        (lambda t: t.astype(complex), TypeError, "complex128"),
        (lambda t: t * 1j, TypeError, "real numbers"),
        (lambda t: t * np.ma.masked_less(X, 0), TypeError, "masked"),
        (lambda t: ag.at(np.arange(3))[0].set(t[0, 0]), TypeError, "rounding"),
        (lambda t: np.linalg.norm(t, 3), ValueError, "ord=3 over 2 axes"),
        (lambda t: np.pad(t, 1, "median"), ValueError, "'median'"),
        (lambda t: np.pad(t, -1), ValueError, "widths"),
        (lambda t: np.var(t[0], ddof=4), ValueError, "more than 4 entries"),
        (lambda t: t[:0].mean(), ValueError, "no entries"),
        (lambda t: np.einsum("ij,jk", t, t), ValueError, "lengths 4 and 3"),
        (lambda t: np.einsum(t, [0, 99]), ValueError, "subscripts"),
        (lambda t: np.tensordot(t, t, 1), ValueError, "same lengths"),
        (lambda t: np.take_along_axis(t, np.array([0]), 1), ValueError, "2 axes"),
        (lambda t: ag.stack([]), ValueError, "at least one"),
        (lambda t: t.sum(2), np.exceptions.AxisError, "out of bounds"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(f, error, message):
    with pytest.raises(error, match=message):
        f(ag.Tensor(X, requires_grad=True))
