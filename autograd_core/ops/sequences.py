"""Ops that depend on the order of entries: running sums and products, differences, sorting."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.op import Op
from ..engine.operand import dtype_of, shape_of
from .arranging import along, flat_if_none, flip, moveaxis, take_along_axis
from .defining import define
from .logic import not_equal
from .reductions import Axis, _sum, axes_of, count_of, in_dtype, restore_axes
from .shapes import broadcast_to, concatenate, reshape

_cumsum: Op = define(
    "cumsum",
    "linear",
    np.cumsum,
    lambda g, y, x, axis: flip(_cumsum(flip(g, axis), axis=axis), axis),
)


def cumsum(x: Any, axis: int | None = None, dtype: Any = None) -> Any:
    """The running sum along an axis, or over all entries."""
    x, axis = flat_if_none(in_dtype(x, dtype), axis)
    return _cumsum(x, axis=axis)


def cumprod(x: Any, axis: int | None = None, dtype: Any = None) -> Any:
    """The running product along an axis, or over all entries."""
    x, axis = flat_if_none(in_dtype(x, dtype), axis)
    if dtype_of(x).kind != "f":
        x = _sum(x, axis=(), keepdims=False)  # widens small integers, as NumPy's product does
    # Each round doubles the stretch that an entry covers. Nothing is divided, so zeros are safe.
    reach = 1
    while reach < shape_of(x)[axis]:
        longer = along(x, axis, slice(reach, None)) * along(x, axis, slice(-reach))
        x = concatenate([along(x, axis, slice(reach)), longer], axis)
        reach *= 2
    return x


def rows_over(x: Any, axis: tuple[int, ...]) -> Any:
    """x with the given axes merged into one, which comes last."""
    others = [n for i, n in enumerate(shape_of(x)) if i not in axis]
    return reshape(moveaxis(x, axis, range(-len(axis), 0)), (*others, count_of(x, axis)))


def _product_before(rows: Any) -> Any:
    ones = np.ones((*rows.shape[:-1], 1), rows.dtype)
    return cumprod(concatenate([ones, rows], -1)[..., :-1], -1)


def _prod_rule(g: Any, y: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    # The product of the other entries. y / x would be simpler, and wrong at a zero.
    rows = rows_over(x, axis)
    others = _product_before(rows) * flip(_product_before(flip(rows, -1)), -1)
    others = reshape(others, (*rows.shape[:-1], *(shape_of(x)[i] for i in axis)))
    return restore_axes(g, x, axis) * moveaxis(others, range(-len(axis), 0), axis)


_prod = define("prod", "general", np.multiply.reduce, _prod_rule)


def prod(x: Any, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """The product over the given axes, or over all. Its derivatives are exact at zeros too."""
    return _prod(in_dtype(x, dtype), axis=axes_of(x, axis), keepdims=keepdims)


def diff(x: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """The differences of neighbours along an axis, taken n times."""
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


_argmax = define("argmax", "general", np.argmax, None)
_argmin = define("argmin", "general", np.argmin, None)
_argsort = define("argsort", "general", lambda x, axis: np.argsort(x, axis, kind="stable"), None)


def _position(op: Op, x: Any, axis: int | None, keepdims: bool) -> Any:
    rows, along_axis = flat_if_none(x, axis)
    found = op(rows, axis=along_axis)
    return restore_axes(found, x, axes_of(x, axis)) if keepdims else found


def argmax(x: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    """The position of the first largest entry. It has no derivative."""
    return _position(_argmax, x, axis, keepdims)


def argmin(x: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    """The position of the first smallest entry. It has no derivative."""
    return _position(_argmin, x, axis, keepdims)


def argsort(x: Any, axis: int | None = -1, kind: str | None = None) -> Any:
    """The positions that would sort x. Equal entries keep their order, whatever the `kind`."""
    x, axis = flat_if_none(x, axis)
    return _argsort(x, axis=axis)


def sort(x: Any, axis: int | None = -1, kind: str | None = None) -> Any:
    """The entries in ascending order. Equal entries keep their order, whatever the `kind`."""
    x, axis = flat_if_none(x, axis)
    return take_along_axis(x, _argsort(x, axis=axis), axis)
