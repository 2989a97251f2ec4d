"""Compositions that depend on the order of entries."""

from __future__ import annotations

from typing import Any

from ...engine.operand import dtype_of, shape_of
from ..arithmetic import multiply
from ..indexing import along
from ..logic import not_equal
from ..reductions import _sum, in_dtype
from ..sequences import _argsort, running
from ..shapes import broadcast_to, concatenate, flat_if_none
from ..signatures import Data, DType, typed
from .arranging import take_along_axis


@typed
def cumprod(x: Data, axis: int | None = None, dtype: DType = None) -> Any:
    """The running product along an axis.

    Examples
    --------
    >>> ag.cumprod([1, 2, 3])
    array([1, 2, 6])
    """
    x, axis = flat_if_none(in_dtype(x, dtype), axis)
    if dtype_of(x).kind != "f":
        x = _sum(x, axis=(), keepdims=False)  # widens small integers, as NumPy's product does
    return in_dtype(running(multiply, x, axis), dtype)


@typed
def diff(
    x: Data, n: int = 1, axis: int = -1, prepend: Data | None = None, append: Data | None = None
) -> Any:
    """The differences between neighbouring entries along an axis.

    Parameters
    ----------
    n : int
        How many times to take differences. Each time the axis gets shorter by 1.
    prepend, append : number, array or None
        Entries to put before and after x first. An array has x's shape, except along `axis`.

    Examples
    --------
    >>> ag.diff([1, 4, 9])
    array([3, 5])
    """
    if n < 0:
        raise ValueError(f"diff: n counts differences, so it must be 0 or more; got {n}.")
    x, axis = flat_if_none(x, axis)
    if n and (prepend is not None or append is not None):
        edge = tuple(1 if i == axis else length for i, length in enumerate(shape_of(x)))
        pieces = [piece for piece in (prepend, x, append) if piece is not None]
        x = concatenate([p if shape_of(p) else broadcast_to(p, edge) for p in pieces], axis)
    for _ in range(n):
        later, earlier = along(x, axis, slice(1, None)), along(x, axis, slice(-1))
        x = not_equal(later, earlier) if dtype_of(x).kind == "b" else later - earlier
    return x


@typed
def sort(x: Data, axis: int | None = -1, kind: str | None = None) -> Any:
    """The entries in ascending order.

    Examples
    --------
    >>> ag.sort([3, 1, 2])
    array([1, 2, 3])
    """
    x, axis = flat_if_none(x, axis)
    return take_along_axis(x, _argsort(x, axis=axis), axis)
