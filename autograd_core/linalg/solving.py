"""Linear systems, inverses, determinants and products of matrices."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..engine.operand import Operand, pack, shape_of
from ..ops import matrices, matrix_functions
from ..ops.matrices import inv
from ..ops.products import matrix_transpose as _t
from ..ops.signatures import Data, typed
from .decompositions import as_floats, as_matrices, svd, svdvals


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


@typed
def solve(a: Data, b: Data) -> Any:
    """Solve the linear system `a @ x = b` for x.

    Parameters
    ----------
    a : array of shape (..., n, n)
        The matrices. A singular one raises `LinAlgError`.
    b : array of shape (n,) or (..., n, k)
        The right-hand side. As in NumPy, it is a vector only if it has one axis.

    Returns
    -------
    array of shape (..., n) or (..., n, k)

    Examples
    --------
    >>> ag.linalg.solve(np.diag([2.0, 4.0]), np.array([2.0, 2.0]))
    array([1. , 0.5])
    """
    if len(shape_of(b)) == 1:
        return matrices.solve(a, ops.expand_dims(b, 1))[..., 0]
    return matrices.solve(a, b)


def slogdet(a: Data) -> SlogdetResult:
    """The determinant as a sign and a logarithm, which does not overflow.

    Parameters
    ----------
    a : array of shape (..., n, n)
        The matrices.

    Returns
    -------
    sign, logabsdet : arrays of shape (...)
        The determinant is `sign * exp(logabsdet)`.

    Examples
    --------
    >>> print(*ag.linalg.slogdet(np.diag([-1.0, 1.0])))
    -1.0 0.0
    """
    return SlogdetResult(matrices.det_sign(a), matrices.logabsdet(a))


def _rounding(a: Any) -> float:
    return max(a.shape[-2:]) * float(np.finfo(a.dtype).eps)


@typed
def pinv(a: Data, rcond: Any = None, hermitian: bool = False, *, rtol: Any = False) -> Any:
    """The Moore-Penrose pseudo-inverse.

    Parameters
    ----------
    a : array of shape (..., m, n)
        The matrices.
    rcond : number, array of shape (...), or None
        Singular values up to `rcond` times the largest count as 0. None means 1e-15.
    hermitian : bool
        If true, a is symmetric, and only its lower triangle is read.
    rtol : number, array of shape (...), or None
        Another name for `rcond`. Here None means `max(m, n)` times the machine epsilon.

    Returns
    -------
    array of shape (..., n, m)

    Examples
    --------
    >>> ag.linalg.pinv(np.array([[1.0], [1.0]]))
    array([[0.5, 0.5]])
    """
    a = as_matrices("pinv", a, square=hermitian)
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
    # A larger cutoff needs the singular vectors, which have no derivative at repeated values.
    # So use the op, which needs no vectors, for each matrix where it gives the same result.
    s = svdvals(ops.stop_gradient(a))[..., None, :]
    dropped = s <= ops.expand_dims(rcond, (-2, -1)) * s[..., :1]
    by_vectors = ops.any(dropped != (s <= rounding * s[..., :1]), -1, keepdims=True)
    u, s, vh = svd(ops.where(by_vectors, a, ops.stop_gradient(a)), full_matrices=False)
    inverses = ops.keep(1 / ops.sidestep(s[..., None, :], dropped), ~dropped)
    return ops.where(
        by_vectors, _t(vh) * inverses @ _t(u), matrix_functions.pinv(a, cutoff=rounding)
    )


def lstsq(a: Data, b: Data, rcond: Any = None) -> tuple[Any, Any, Any, Any]:
    """The least-squares solution of `a @ x = b`. If there are many, the one of smallest norm.

    Parameters
    ----------
    a, b : arrays of shape (m, n), and (m,) or (m, k)
        The matrix and the right-hand side.
    rcond : number or None
        Singular values up to `rcond` times the largest count as 0. None means `max(m, n)` times the
        machine epsilon.

    Returns
    -------
    x : array of shape (n,) or (n, k)
        The solution.
    residuals : array of shape (1,) or (k,)
        The sums of squared errors. Empty if m ≤ n or rank < n; under `jit`, NaN if only rank < n.
    rank, s : int, and array of shape (min(m, n),)
        The rank and the singular values of a.

    Examples
    --------
    >>> ag.linalg.lstsq(np.ones((2, 1)), np.array([1.0, 3.0]))[0]
    array([2.])
    """
    a, b = as_floats(a), as_floats(b)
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
    # NumPy gives no residuals if rank < n. A program's shapes are fixed, so there they are NaN.
    known = getattr(rank, "_data", rank)
    if m <= n or (not isinstance(known, Operand) and known < n):
        residuals = residuals[:0]
    residuals = ops.where(rank < n, math.nan, residuals)
    return ops.astype(x, dtype), ops.astype(residuals, dtype), rank, ops.astype(s, dtype)


@typed
def matrix_rank(A: Data, tol: Any = None) -> Any:
    """The number of singular values that are not 0. It has no derivative.

    Parameters
    ----------
    A : array of shape (..., m, n)
        The matrices.
    tol : number, array of shape (...), or None
        Singular values up to this count as 0. None means the size of rounding errors.

    Returns
    -------
    array of int, of shape (...)

    Examples
    --------
    >>> print(ag.linalg.matrix_rank(np.ones((2, 2))))
    1
    """
    a = as_matrices("matrix_rank", ops.atleast_2d(ops.stop_gradient(A)))
    s = svdvals(a)
    return ops.sum(s > (_rounding(a) * s[..., :1] if tol is None else ops.expand_dims(tol, -1)), -1)


@typed
def matrix_power(a: Data, n: int) -> Any:
    """A square matrix raised to a whole power.

    Parameters
    ----------
    a : array of shape (..., m, m)
        The matrices. The result has the same shape.
    n : int
        The power. If it is negative, the inverse is used.

    Examples
    --------
    >>> ag.linalg.matrix_power(np.array([[1, 1], [0, 1]]), 3)
    array([[1, 3],
           [0, 1]])
    """
    a, n = pack(a), operator.index(n)
    as_matrices("matrix_power", a, square=True)
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else ops.keep(a, False) + np.eye(a.shape[-1], dtype=a.dtype)
    half = matrix_power(a, n // 2)
    return half @ half @ a if n % 2 else half @ half


@typed
def multi_dot(arrays: Sequence[Data]) -> Any:
    """The product of several matrices, multiplied in the order that needs the least work.

    Parameters
    ----------
    arrays : sequence of at least two matrices
        The first and the last may be vectors.

    Examples
    --------
    >>> ag.linalg.multi_dot([np.ones((2, 3)), np.ones((3, 4)), np.ones(4)])
    array([12., 12.])
    """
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
