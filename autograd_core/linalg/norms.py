"""Norms of vectors and matrices, and the condition number."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import ops
from ..ops import matrices
from ..ops.composed.statistics import rescaled
from ..ops.matrices import inv
from ..ops.reductions import Axis, axes_of, restore_axes
from ..ops.sequences import rows_over
from ..ops.signatures import Data, typed
from .decompositions import as_floats, as_matrices, svdvals


@typed
def norm(x: Data, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Any:
    """The norm of a vector or of a matrix.

    Parameters
    ----------
    ord : number, "fro", "nuc" or None
        For a vector, any p. For a matrix, "fro", "nuc", ±1, ±2 or ±inf. None means the square root
        of the sum of squares.
    axis : int, pair of int, or None
        The axis of the vectors, or the two axes of the matrices. None means all axes.

    Examples
    --------
    >>> print(ag.linalg.norm(np.array([3.0, 4.0])))
    5.0
    """
    x, axes = as_floats(x), axes_of(x, axis)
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

    def plain_norm(x: Any) -> Any:
        if p == 2:
            return ops.root(ops.sum(ops.square(x), axes, keepdims=True))
        total = ops.sum(ops.abs(x) ** p, axes, keepdims=True)
        return ops.keep(total, total != 0) ** (1 / p)

    return rescaled(plain_norm, x, axes, p)


@typed
def vector_norm(x: Data, *, axis: Axis = None, keepdims: bool = False, ord: float = 2) -> Any:
    """The p-norm of the entries over the given axes.

    Parameters
    ----------
    ord : number
        The p of the norm. It may be ±inf.

    Examples
    --------
    >>> print(ag.linalg.vector_norm(np.array([3.0, -4.0]), ord=1))
    7.0
    """
    size = norm(rows_over(x, axes_of(x, axis)), ord, -1)
    return restore_axes(size, x, axes_of(x, axis)) if keepdims else size


@typed
def matrix_norm(x: Data, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """The norm of each matrix.

    Parameters
    ----------
    x : array of shape (..., m, n)
        The matrices.
    ord : "fro", "nuc", ±1, ±2 or ±inf
        The kind of norm, as in `np.linalg.matrix_norm`.

    Returns
    -------
    array of shape (...)

    Examples
    --------
    >>> print(ag.linalg.matrix_norm(np.ones((2, 2))))
    2.0
    """
    return norm(x, ord, (-2, -1), keepdims)


@typed
def cond(x: Data, p: Any = None) -> Any:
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
    >>> print(ag.linalg.cond(np.diag([4.0, 1.0])), ag.linalg.cond(np.ones((2, 2)), 1))
    4.0 inf
    """
    x = as_matrices("cond", x, square=p not in (None, 2, -2))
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
