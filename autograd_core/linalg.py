"""Linear algebra, under the names of `numpy.linalg`."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from . import ops
from .engine.operand import dtype_of, pack, shape_of
from .ops import matrices
from .ops.matrices import det, inv
from .ops.reductions import Axis, axes_of
from .ops.signatures import typed

__all__ = ["cholesky", "det", "inv", "norm", "slogdet", "solve"]


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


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
    if upper:
        return ops.matrix_transpose(matrices.cholesky(ops.matrix_transpose(a)))
    return matrices.cholesky(a)


@typed
def norm(x: Any, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Any:
    """A vector's p-norm, or a matrix's Frobenius, 1 or inf norm. Its gradient at 0 is 0."""
    x = pack(x)
    if dtype_of(x).kind != "f":
        x = ops.astype(x, float)
    axes = axes_of(x, axis)
    if ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        return ops.root(ops.sum(ops.square(x), axes, keepdims=keepdims))
    if len(axes) == 1 and not isinstance(ord, str):
        return _vector_norm(ops.abs(x), float(ord), axes, keepdims)
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        rows, columns = axis if isinstance(axis, tuple) else axes
        sums = ops.sum(ops.abs(x), rows if abs(ord) == 1 else columns, keepdims=True)
        return (ops.max if ord > 0 else ops.min)(sums, axes, keepdims=keepdims)
    raise ValueError(
        f"norm: ord={ord!r} over {len(axes)} axes has no differentiable version here. A vector "
        "takes any number; a matrix takes 'fro', ±1 or ±inf."
    )


def _vector_norm(sizes: Any, p: float, axes: tuple[int, ...], keepdims: bool) -> Any:
    if math.isinf(p):
        return (ops.max if p > 0 else ops.min)(sizes, axes, keepdims=keepdims)
    total = ops.sum(ops.sign(sizes) if p == 0 else sizes**p, axes, keepdims=keepdims)
    return total if p in (0, 1) else ops.keep(total, total != 0) ** (1 / p)
