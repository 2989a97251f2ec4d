"""The NumPy functions that load on first use, each beside NumPy itself."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy import linalg
from scipy import special

import autograd_core as ag
from tests.autograd_core.helpers import assert_does_everything, assert_same, numbers

X = numbers(3, 4)
GRID, HOLES = np.array([-1.0, -0.2, 0.5, 0.9]), numbers(3, 4, seed=2) > 0.4
METHODS = ("lower", "higher", "nearest", "midpoint", "hazen", "inverted_cdf", "median_unbiased")


def cube(x):
    return x.reshape(2, 3, 2)


def holed(x):
    return np.where(HOLES, np.nan, x)


FUNCTIONS = [
    lambda x: (
        np.polyadd(x[0], x[1, :2]),
        np.polysub(1.0, x[0]),
        np.polyder(x[0], 2),
        np.polyint(x[0]),
    ),
    lambda x: (np.polyfit(GRID, x.T, 2, w=GRID + 2), np.polyfit(GRID + x[0] / 9, X[1], 1)),
    lambda x: (np.reshape(x, (2, -1), order="F"), x.flatten("F"), np.unwrap(x * 4), x.conj()),
    lambda x: (
        np.compress([1, 0, 1], x, 0),
        special.rgamma(x - x[0, 0] - 1),
        special.rel_entr(x + 2, 2 - x[0]),
    ),
    lambda x: (np.array_split(x, 3, 1), np.hsplit(x, 2), np.vsplit(x, [1]), np.dsplit(cube(x), 2)),
    lambda x: (
        np.dstack([x, x]),
        np.atleast_3d(x[0], x),
        np.atleast_1d(x[0, 0], x),
        np.hsplit(x[0], 2),
    ),
    lambda x: (
        np.block([[x, x[:, :1]], [x[0], x[0, 0]]]),
        np.block([x[0], x[1, 1]]),
        np.block([[[x]]]),
    ),
    lambda x: (np.meshgrid(x[0], x[:, 0]), np.meshgrid(x[0], x[1], x, indexing="ij", sparse=True)),
    lambda x: (
        np.flipud(x),
        np.fliplr(x),
        np.rot90(x),
        np.rot90(cube(x), -1, (2, 0)),
        np.rot90(x, 2),
    ),
    lambda x: (np.rollaxis(cube(x), 2), np.diagflat(x[:2, :2], 1), np.resize(x, (5, 3))),
    lambda x: (np.delete(x, [0, 2], 1), np.insert(x, 1, x[:, 0], 1), np.insert(x, [1, 5], 2.0)),
    lambda x: (np.broadcast_arrays(x[0], x[:, :1]), np.apply_along_axis(np.diag, 0, x)),
    lambda x: (
        np.fmax(holed(x), x[0] / 2),
        np.fmin(0.1, holed(x)),
        np.sinc(x),
        np.sinc(x - x[0, 0]),
    ),
    lambda x: (np.nan_to_num(holed(x), nan=2), np.nan_to_num(np.where(HOLES, np.inf, x), posinf=3)),
    lambda x: (np.select([x > 1, x > 0], [x, x**2], -x), np.choose(HOLES * 1, [x, x[0] ** 2])),
    lambda x: (np.logaddexp2(x, x[0]), np.float_power(x, 2), np.copysign(x[0], x), np.trunc(x * 3)),
    lambda x: (
        np.fmod(x * 3, x[0] + 0.1),
        np.heaviside(x, 0.5),
        x * np.signbit(x),
        np.i0(x),
        np.imag(x),
    ),
    lambda x: (
        np.kron(x, x[:2, :2]),
        np.kron(x[0], x),
        np.vdot(x, x),
        np.vecdot(x, x[:, :1], axis=0),
    ),
    lambda x: (
        np.cross(x[:, :3], x[0, 1:]),
        np.cross(x, x**2, axis=0),
        np.cross(x, x[0, :3], 0, -1, 0),
    ),
    lambda x: [
        np.convolve(x[0], v, m)
        for v in (x[1], x[1, :2], x.ravel())
        for m in ("full", "same", "valid")
    ],
    lambda x: [
        np.correlate(x[0], v, m)
        for v in (x[1], x[1, :3], x.ravel())
        for m in ("full", "same", "valid")
    ],
    lambda x: (
        np.polyval(x[0], x),
        np.polyval(GRID, x),
        np.polyval(x, x[0]),
        np.vander(x[0], 3, True),
    ),
    lambda x: (
        np.linspace(x[0, 0], 2, 4),
        np.linspace(x[0], x[1], 3, False, True, axis=-1),
        np.linspace(x, 0, 1),
    ),
    lambda x: (np.logspace(x[0] / 2, 0.5, 3, base=2.0, axis=1), np.geomspace(x[0] - 2, -1, 4)),
    lambda x: (np.interp(x, GRID, x[0]), np.interp(X, GRID + x[0] / 20, x[1], x[2, 0], 5)),
    lambda x: (np.interp(x * 3, GRID, x[0], period=2.5), np.interp(x[0, 0], [0.0], [2.0])),
    lambda x: (
        np.trapezoid(x),
        np.trapezoid(x, x[:, 0], axis=0),
        np.trapezoid(x, x**2),
        np.trapezoid(X, dx=x[0, 0]),
    ),
    lambda x: (
        np.gradient(x),
        np.gradient(x, 0.5, GRID, edge_order=2),
        np.gradient(x, x[0] / 20 + GRID, axis=1),
    ),
    lambda x: (np.gradient(x[0], x[1, 1] + 2), np.ediff1d(x, x[0], 1.0)),
    lambda x: (
        np.average(x, 0, returned=True),
        np.average(x, 1, x[0] ** 2, True, keepdims=True),
        np.average(X, weights=x + 2),
    ),
    lambda x: (np.average(cube(x), (2, 1), x[:2, :3] + 2), np.bincount([0, 2, 2, 1], x[0], 5)),
    lambda x: (
        np.cov(x),
        np.cov(x[0], x[1], bias=True),
        np.cov(x, rowvar=False, ddof=0),
        np.cov(x[0]),
    ),
    lambda x: (
        np.cov(x, fweights=[1, 2, 1, 3], aweights=x[0] + 2),
        np.corrcoef(x),
        np.corrcoef(x[0], x[1], False),
    ),
    lambda x: (
        np.median(x),
        np.median(x, 0),
        np.median(cube(x), (0, 2), keepdims=True),
        np.ptp(x, 1),
    ),
    lambda x: (
        np.quantile(x, 0.3),
        np.quantile(x, [0, 0.4, 1], 1, keepdims=True),
        np.percentile(x, 85, 0),
    ),
    lambda x: (
        [np.quantile(x, [0.1, 0.77], method=m) for m in METHODS],
        np.quantile(x, x[0] / 4 + 0.5),
    ),
    lambda x: (
        np.nansum(holed(x), 0),
        np.nanmean(holed(x)),
        np.nanmean(holed(x), 1, keepdims=True),
        np.nanprod(holed(x)),
    ),
    lambda x: (
        np.nanvar(holed(x), ddof=1),
        np.nanstd(holed(x)),
        np.nanmax(holed(x), 1),
        np.nanmin(holed(x)),
        np.nancumsum(holed(x)),
    ),
    lambda x: (
        np.partition(x, 1),
        np.maximum.accumulate(x, axis=1),
        np.add.accumulate(x),
        np.logaddexp.accumulate(x),
    ),
    lambda x: (
        np.einsum(x, [0, 1], x, [30, 1]),
        np.einsum(cube(x), [..., 1], x[0, :2], [1], [1, ...]),
        np.einsum(x, [1, 0], []),
    ),
    lambda x: (
        special.beta(x + 2, 1.5),
        special.entr(x + 2),
        special.y1(x + 2),
        special.k0(x + 2),
        special.i0e(x),
    ),
    lambda x: (
        linalg.eigh(x[:, :3]),
        linalg.eigh(x[:, 1:], "U"),
        linalg.eigvalsh(x.reshape(3, 2, 2)),
    ),
    lambda x: (
        linalg.svd(x),
        linalg.svd(x.T, full_matrices=False),
        linalg.svd(x, compute_uv=False),
    ),
    lambda x: (
        linalg.svd(cube(x)),
        linalg.svd(x[:, :3]),
        linalg.svd(x[:2]).S,
        linalg.svd(x[:2], False),
    ),
    lambda x: (linalg.qr(x), linalg.qr(x.T), linalg.qr(x.T, "complete"), linalg.qr(cube(x), "r")),
    lambda x: (
        linalg.pinv(x),
        linalg.pinv(cube(x)),
        linalg.pinv(x, 0.6),
        linalg.pinv(x[:, 1:], hermitian=True),
        linalg.pinv(x.T, rtol=1e-9),
    ),
    lambda x: (
        linalg.lstsq(x.T, x[0] ** 2),
        linalg.lstsq(x, x[:, :2] ** 2),
        linalg.lstsq(x.T, X.T**2, -1),
    ),
    lambda x: [
        linalg.matrix_power(x[:, :3] / 2 + np.eye(3, dtype=x.dtype), n) for n in (-2, 0, 1, 5)
    ],
    lambda x: (
        linalg.multi_dot([x, x.T, x, x[0]]),
        linalg.multi_dot([x[0], x.T, x[:, 0]]),
        linalg.matrix_rank(x),
    ),
    lambda x: (
        [linalg.norm(x, p) for p in (2, -2, "nuc")],
        linalg.norm(cube(x), 2, (2, 0), True),
        linalg.cond(x),
    ),
    lambda x: (
        linalg.matrix_norm(cube(x), ord=1),
        linalg.vector_norm(x, ord=3, keepdims=True),
        linalg.trace(cube(x)),
    ),
]
each_function = pytest.mark.parametrize(
    "f", FUNCTIONS, ids=[inspect.getsource(f).strip()[10:50] for f in FUNCTIONS]
)


@each_function
def test_values_derivatives_batches_and_compiled_code(f):
    assert_does_everything(f, f, X)


@each_function
def test_float32_gives_numpys_types(f):
    single = X.astype(np.float32)
    assert_same(f(ag.Tensor(single, requires_grad=True)), f(single), tolerance=1e-3)


@pytest.mark.parametrize(
    "f",
    [
        lambda i: (np.median(i), np.quantile(i, 0.3), np.quantile(i, 0.3, method="lower")),
        lambda i: (np.average(i, weights=i + 5), np.cov(i), np.gradient(i), np.trapezoid(i)),
        lambda i: (np.convolve(i, i), np.kron(i, i), np.polyval(i, i), np.nanmean(i), np.nanmax(i)),
        lambda i: (np.linspace(i[0], 7, 4, dtype=int), np.sinc(i), np.fmod(i, 3), np.vander(i)),
        lambda i: (linalg.matrix_power(np.outer(i, i), 2), linalg.eigvalsh(np.diag(i))),
    ],
)
def test_integers_give_numpys_types(f):
    whole = np.array([-4, 1, 2, 8])
    assert_same(f(ag.Tensor(whole)), f(whole))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: (np.median(holed(x), 1), np.quantile(holed(x), [0.1], 0), np.gradient(holed(x))),
        lambda x: np.interp([0, 1, 1.5, 2, 3, np.nan], [0, 1, 1, 2, 2], np.append(x[0], 1)),
        lambda x: np.interp([0, 0.5, 1, 2], [0, 1, 2], np.append(x[0, :2], np.inf)),
        lambda x: linalg.lstsq(np.outer(x[0], x[1, :2]), x[2]),
        lambda x: np.nan_to_num(x / 0),
    ],
)
def test_odd_values_are_numpys(f):
    with np.errstate(all="ignore"):
        assert_same(f(ag.Tensor(X, requires_grad=True)), f(X))


def test_a_series_counts_by_position_as_in_numpy():
    knots = pd.Series(GRID, index=[3, 2, 1, 0])

    def f(x):
        return np.interp(x, knots, knots**2), np.polyval(knots, x), np.average(x, 1, knots + 2)

    assert_same(f(ag.Tensor(X, requires_grad=True)), f(X))


def test_a_graph_with_a_rare_op_opens_in_a_fresh_process():
    stored = pickle.dumps(linalg.svdvals(ag.Tensor(X, requires_grad=True)).sum())
    program = "import pickle, sys; pickle.loads(sys.stdin.buffer.read()).backward()"
    subprocess.run([sys.executable, "-c", program], input=stored, check=True)


def test_missing_data_add_nothing_to_the_gradient():
    data = np.array([1.0, np.nan, 3.0])
    assert ag.grad(lambda m: np.nanmean((data - m) ** 2))(0.0) == -4
    assert ag.grad(lambda m: np.nansum(data * m))(1.0) == 4


def test_sinc_has_every_derivative_at_zero():
    second = ag.grad(ag.grad(np.sinc))
    assert second(0.0) == pytest.approx(-(np.pi**2) / 3)
    assert ag.grad(ag.grad(second))(1e-9) == pytest.approx(np.pi**4 / 5)


def test_array_builds_from_nested_lists():
    def f(a, b):
        return linalg.det(ag.array([[a, b], (b * 2, 1.0)]))

    assert (
        ag.jit(ag.grad(f, (0, 1)))(2.0, 3.0)
        == ag.grad(f, (0, 1))(2.0, 3.0)
        == pytest.approx((1, -12))
    )
    single = ag.Tensor([1, 2], dtype="float32")
    assert_same(ag.array([single, [3, 4.0]]), np.array([[1, 2], [3, 4]], np.float32))
    assert_same(ag.array([[1, 2]], float), np.array([[1.0, 2]]))
    assert_same(ag.kron([ag.Value(2.0), 1], [1, 3]), np.array([2.0, 6, 1, 3]))


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda t: np.median(t, overwrite_input=True), TypeError, "'overwrite_input'"),
        (lambda t: np.quantile(t, 0.5, weights=X), TypeError, "'weights'"),
        (lambda t: np.quantile(t, 1.5), ValueError, "got 1.5"),
        (lambda t: np.nan_to_num(t, copy=False), TypeError, "in place"),
        (lambda t: np.interp(t, GRID[::-1], GRID), ValueError, "must increase"),
        (lambda t: np.average(t, weights=GRID), ValueError, "Pass the axis"),
        (lambda t: np.convolve(t, t), ValueError, "two vectors"),
        (lambda t: np.block([t, [t]]), ValueError, "equally deep"),
        (lambda t: linalg.eigh(t), linalg.LinAlgError, r"square.*\(3, 4\)"),
        (lambda t: linalg.qr(t, "raw"), ValueError, "'raw'"),
        (lambda t: special.gammainc(t + 2, 1.0).sum().backward(), TypeError, "not in a"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(f, error, message):
    with pytest.raises(error, match=message):
        f(ag.Tensor(X, requires_grad=True))
