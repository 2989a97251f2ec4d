"""Linear algebra, under the names of `numpy.linalg`. Matrices may come in stacks."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from . import ops
from .engine.operand import Operand, dtype_of, pack, shape_of
from .ops import factors, matrices, matrix_functions
from .ops.composed.statistics import rescaled
from .ops.matrices import det, inv
from .ops.products import matrix_transpose as _t
from .ops.promotion import unlabelled
from .ops.reductions import Axis, axes_of, restore_axes
from .ops.sequences import rows_over
from .ops.signatures import typed

__all__ = [
    "cholesky", "cond", "det", "eigh", "eigvalsh", "inv", "lstsq", "matrix_norm", "matrix_power",
    "matrix_rank", "multi_dot", "norm", "pinv", "qr", "slogdet", "solve", "svd", "svdvals",
    "vector_norm",
]  # fmt: skip


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


def _floats(x: Any) -> Any:
    return pack(unlabelled(x)) if dtype_of(x).kind == "f" else ops.astype(x, float)


def _matrices(name: str, a: Any, square: bool = False) -> Any:
    shape = shape_of(a)
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        kind = "square matrix" if square else "matrix"
        raise np.linalg.LinAlgError(f"{name}: expected a {kind} or a stack, got shape {shape}.")
    return _floats(a)


@typed
def solve(a: Any, b: Any) -> Any:
    """The x for which `a @ x` is b. As in NumPy, b is a vector only if it has one axis."""
    if len(shape_of(b)) == 1:
        return matrices.solve(a, ops.expand_dims(b, 1))[..., 0]
    return matrices.solve(a, b)


def slogdet(a: Any) -> SlogdetResult:
    """The sign of the determinant and the logarithm of its size, which does not overflow."""
    return SlogdetResult(matrices.det_sign(a), matrices.logabsdet(a))


@typed
def cholesky(a: Any, *, upper: bool = False) -> Any:
    """The lower triangular L for which `L @ L.T` is a. Only a's lower triangle is read."""
    return _t(matrices.cholesky(_t(a))) if upper else matrices.cholesky(a)


def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """A symmetric matrix's eigenvalues, ascending, and eigenvectors. One triangle is read."""
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f"eigh: UPLO must be 'L' or 'U', got {UPLO!r}.")
    a = _matrices("eigh", a, square=True)
    w, v = factors.eigh_factors(factors.eigh(a, upper=UPLO.upper() == "U"), a.shape[-1])
    return EighResult(w[..., 0, :], v)


@typed
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    """The eigenvalues of `eigh`."""
    return eigh(a, UPLO).eigenvalues


def _completed(columns: Any, rest: Any, free: Any = False) -> Any:
    """Columns that complete a basis are arbitrary, unless there is only one."""
    if not rest.shape[-1]:
        return columns
    return ops.concatenate([columns, ops.kink(rest, free | (rest.shape[-1] > 1))], -1)


def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """U, the singular values S, descending, and Vh, for which `U * S @ Vh` is a."""
    a, full = _matrices("svd", a), bool(full_matrices and compute_uv)
    u, s, v, u_rest, v_rest = factors.svd_factors(factors.svd(a, full=full), a.shape, full)
    if not compute_uv:
        return s[..., 0, :]
    free = s[..., -1:] <= factors.noise(s)
    return SVDResult(_completed(u, u_rest, free), s[..., 0, :], _t(_completed(v, v_rest, free)))


@typed
def svdvals(x: Any) -> Any:
    """The singular values, descending."""
    return svd(x, compute_uv=False)


def qr(a: Any, mode: str = "reduced") -> Any:
    """Orthonormal Q and upper triangular R with `Q @ R` a. `mode` may be "complete" or "r"."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete' or 'r', got {mode!r}.")
    a, full = _matrices("qr", a), mode == "complete"
    m, n = a.shape[-2:]
    tall = a[..., :m] if n > m else a
    q, r, rest = factors.qr_factors(factors.qr(tall, full=full), tall.shape, full)
    if n > m:
        r = ops.concatenate([r, _t(q) @ a[..., m:]], -1)
    elif full:
        r = ops.concatenate([r, np.zeros((*a.shape[:-2], m - n, n), a.dtype)], -2)
    return r if mode == "r" else QRResult(_completed(q, rest), r)


def _rounding(a: Any) -> float:
    return max(a.shape[-2:]) * float(np.finfo(a.dtype).eps)


@typed
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = False) -> Any:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as 0."""
    a = _matrices("pinv", a, square=hermitian)
    if hermitian:  # only the lower triangle is read
        a = ops.where(np.tri(a.shape[-1], dtype=bool), a, _t(a))
    if rtol is not False:
        if rcond is not None:
            raise ValueError("pinv: rcond and rtol are the same thing. Give one of them.")
        rcond = _rounding(a) if rtol is None else rtol
    rcond = 1e-15 if rcond is None else pack(rcond)
    rounding = max(_rounding(a), 1e-15)
    if not isinstance(rcond, Operand | np.ndarray) and rcond <= rounding:
        return matrix_functions.pinv(a, cutoff=float(rcond))
    # Dropping more than rounding errors takes the singular vectors. The op needs none, and so it
    # serves wherever it can: it has a derivative at repeated singular values too.
    s = svdvals(ops.stop_gradient(a))[..., None, :]
    dropped = s <= ops.expand_dims(rcond, (-2, -1)) * s[..., :1]
    by_vectors = ops.any(dropped != (s <= rounding * s[..., :1]), -1, keepdims=True)
    u, s, vh = svd(ops.where(by_vectors, a, ops.stop_gradient(a)), full_matrices=False)
    inverses = ops.keep(1 / ops.sidestep(s[..., None, :], dropped), ~dropped)
    return ops.where(
        by_vectors, _t(vh) * inverses @ _t(u), matrix_functions.pinv(a, cutoff=rounding)
    )


def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[Any, Any, Any, Any]:
    """The shortest x that brings `a @ x` nearest to b; the residuals, rank and singular values."""
    a, b = _floats(a), _floats(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise np.linalg.LinAlgError(
            f"lstsq: expected shapes (m, n) and (m,) or (m, k), got {a.shape} and {b.shape}."
        )
    dtype, (m, n) = np.result_type(a.dtype, b.dtype), a.shape
    a, b = ops.astype(a, float), ops.astype(b, float)  # as NumPy does
    if rcond is None or (not isinstance(rcond, Operand) and rcond < 0):
        rcond = _rounding(a) if rcond is None else 2.0**-53
    x, s = ops.matmul(pinv(a, rcond), b), svdvals(a)
    rank = ops.sum(s > rcond * s[0], dtype=np.int32)
    residuals = ops.atleast_1d(ops.sum(ops.square(b - ops.matmul(a, x)), 0))
    # NumPy gives none if the rank is short. A program's shapes are fixed, so there they are NaN.
    known = getattr(rank, "_data", rank)
    if m <= n or (not isinstance(known, Operand) and known < n):
        residuals = residuals[:0]
    residuals = ops.where(rank < n, math.nan, residuals)
    return ops.astype(x, dtype), ops.astype(residuals, dtype), rank, ops.astype(s, dtype)


@typed
def matrix_rank(A: Any, tol: Any = None) -> Any:
    """The number of singular values above `tol`, or above rounding. It has no derivative."""
    a = _matrices("matrix_rank", ops.atleast_2d(ops.stop_gradient(A)))
    s = svdvals(a)
    return ops.sum(s > (_rounding(a) * s[..., :1] if tol is None else ops.expand_dims(tol, -1)), -1)


@typed
def matrix_power(a: Any, n: int) -> Any:
    """a multiplied by itself n times; for negative n, its inverse."""
    a, n = pack(a), operator.index(n)
    _matrices("matrix_power", a, square=True)
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else ops.keep(a, False) + np.eye(a.shape[-1], dtype=a.dtype)
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


@typed
def multi_dot(arrays: Sequence[Any]) -> Any:
    """The product of several matrices, bracketed in the cheapest way."""
    arrays = [pack(x) for x in arrays]
    if len(arrays) < 3:
        if len(arrays) < 2:
            raise ValueError(f"multi_dot: expected at least two arrays, got {len(arrays)}.")
        return ops.dot(*arrays)
    if any(x.ndim != 2 for x in arrays[1:-1]) or not {arrays[0].ndim, arrays[-1].ndim} <= {1, 2}:
        raise np.linalg.LinAlgError("multi_dot: expected matrices, and vectors only at the ends.")
    sizes = [math.prod(arrays[0].shape[:-1]), *map(len, arrays[1:])]
    sizes.append(math.prod(arrays[-1].shape[1:]))

    @cache
    def best(i: int, j: int) -> tuple[int, int]:
        """The cost of the product of arrays[i:j], and where to split it."""
        last = sizes[i] * sizes[j]
        splits = [(best(i, k)[0] + best(k, j)[0] + last * sizes[k], k) for k in range(i + 1, j)]
        return min(splits, default=(0, i))

    def product(i: int, j: int) -> Any:
        k = best(i, j)[1]
        return arrays[i] if k == i else ops.matmul(product(i, k), product(k, j))

    return product(0, len(arrays))


@typed
def norm(x: Any, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Any:
    """A vector's p-norm, or a matrix's norm: "fro", "nuc", ±1, ±2 or ±inf."""
    x, axes = _floats(x), axes_of(x, axis)
    if ord is None or (ord in ("fro", "f") and len(axes) == 2):
        size = _p_norm(x, 2, axes)
    elif len(axes) == 1 and not isinstance(ord, str):
        size = _p_norm(x, float(ord), axes)
    elif len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        rows, columns = axis if isinstance(axis, tuple) else axes
        sums = ops.sum(ops.abs(x), rows if abs(ord) == 1 else columns, keepdims=True)
        size = (ops.max if ord > 0 else ops.min)(sums, axes, keepdims=True)
    elif len(axes) == 2 and ord in (2, -2, "nuc"):
        s = svdvals(ops.moveaxis(x, axes, (-2, -1)))
        size = restore_axes(s.sum(-1) if ord == "nuc" else s[..., 0 if ord > 0 else -1], x, axes)
    else:
        raise ValueError(
            f"norm: there is no ord={ord!r} over {len(axes)} axes. A vector takes any number; a "
            "matrix takes 'fro', 'nuc', ±1, ±2 or ±inf."
        )
    return size if keepdims else ops.sum(size, axes)  # unlike squeeze, this gives a scalar


def _p_norm(x: Any, p: float, axes: tuple[int, ...]) -> Any:
    """Its gradient at 0 is 0."""
    if math.isinf(p):
        return (ops.max if p > 0 else ops.min)(ops.abs(x), axes, keepdims=True)
    if p in (0, 1):
        return ops.sum(ops.abs(x if p else ops.sign(x)), axes, keepdims=True)

    def length(x: Any) -> Any:
        if p == 2:
            return ops.root(ops.sum(ops.square(x), axes, keepdims=True))
        total = ops.sum(ops.abs(x) ** p, axes, keepdims=True)
        return ops.keep(total, total != 0) ** (1 / p)

    return rescaled(length, x, axes, p)


@typed
def vector_norm(x: Any, *, axis: Axis = None, keepdims: bool = False, ord: float = 2) -> Any:
    """The p-norm of the entries over the given axes, or over all."""
    size = norm(rows_over(x, axes_of(x, axis)), ord, -1)
    return restore_axes(size, x, axes_of(x, axis)) if keepdims else size


@typed
def matrix_norm(x: Any, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """`norm` over the last two axes."""
    return norm(x, ord, (-2, -1), keepdims)


@typed
def cond(x: Any, p: Any = None) -> Any:
    """The condition number: the norm of x times that of its inverse. It is inf if x is singular.

    Parameters
    ----------
    x : array of shape (..., m, n)
        The matrices. They must be square, unless p is None or ±2.
    p : None, ±1, ±2, ±inf, "fro" or "nuc"
        The norm, as in `matrix_norm`. None means 2.

    Returns
    -------
    array of shape (...)

    Examples
    --------
    >>> print(cond(np.diag([4.0, 1.0])), cond(np.ones((2, 2)), 1))
    4.0 inf
    """
    x = _matrices("cond", x, square=p not in (None, 2, -2))
    with np.errstate(all="ignore"):
        if p in (None, 2, -2):
            s = svdvals(x)
            ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
        else:
            singular = matrices.det_sign(x) == 0
            safe = ops.where(
                ops.expand_dims(singular, (-2, -1)), np.eye(x.shape[-1], dtype=x.dtype), x
            )
            ratio = matrix_norm(x, ord=p) * matrix_norm(inv(safe), ord=p)
            ratio = ops.where(singular, math.nan, ratio)
    # As in NumPy, the result is NaN only for a matrix that holds a NaN.
    return ops.where(ops.isnan(ratio) & ~ops.any(ops.isnan(x), (-2, -1)), math.inf, ratio)[()]
