"""Ops that rearrange entries. Each rule puts the gradient's entries back where they came from."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..engine.op import Op, Rule
from ..engine.operand import dtype_of, pack, shape_of
from .defining import define
from .signatures import Data, TypedOp, typed
from .views import Cut, view


def as_shape(shape: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if np.iterable(shape) else [shape]))


_reshape: TypedOp = define(
    "reshape",
    "linear",
    lambda x, shape: np.asarray(x).reshape(shape),
    lambda g, y, x, shape: _reshape(g, shape=shape_of(x)),
)


@typed
def reshape(x: Data, shape: int | Sequence[int], order: str = "C") -> Any:
    """The same entries in another shape.

    Parameters
    ----------
    shape : int or tuple of int
        The new shape. One length may be -1, which is computed from the others.

    Examples
    --------
    >>> ag.reshape(np.arange(6), (2, -1))
    array([[0, 1, 2],
           [3, 4, 5]])
    """
    if order == "C":
        return view(x, Cut(partial(_reshape, shape=as_shape(shape)), may_copy=True))
    if order != "F":
        raise TypeError(f"order={order!r} would depend on the layout in memory. Use 'C' or 'F'.")
    return transpose(reshape(transpose(x), as_shape(shape)[::-1]))


def flat_if_none(x: Any, axis: int | None) -> tuple[Any, int]:
    """x and a non-negative axis, by NumPy's convention that `axis=None` means to flatten x."""
    if axis is None:
        return reshape(x, math.prod(shape_of(x))), 0
    return pack(x), normalize_axis_index(axis, len(shape_of(x)))


_transpose: TypedOp = define(
    "transpose",
    "linear",
    lambda x, axes: np.asarray(x).transpose(axes),
    lambda g, y, x, axes: _transpose(g, axes=tuple(map(axes.index, range(len(axes))))),
)


@typed
def transpose(x: Data, axes: Sequence[int] | None = None) -> Any:
    """Put the axes in another order.

    Parameters
    ----------
    axes : sequence of int or None
        For each axis of the result, the axis of x that goes there. None reverses the axes.

    Examples
    --------
    >>> ag.transpose(np.ones((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    ndim = len(shape_of(x))
    order = tuple(range(ndim))[::-1] if axes is None else normalize_axis_tuple(axes, ndim)
    return view(x, Cut(partial(_transpose, axes=order)))


def _spread(x: Any, shape: tuple[int, ...]) -> Any:
    if not shape_of(x) and math.prod(shape) <= 4096:  # filling is faster than a view here
        filled = np.empty(shape, dtype_of(x))
        filled[...] = x
        return filled
    return np.broadcast_to(x, shape)


# As with any broadcast, the engine adds up the copies' gradients.
_broadcast_to = define("broadcast_to", "linear", _spread, lambda g, y, x, shape: g)


@typed
def broadcast_to(x: Data, shape: int | Sequence[int]) -> Any:
    """Repeat x along new first axes and along axes of length 1. The result is read-only.

    Parameters
    ----------
    shape : int or tuple of int
        The shape of the result.

    Examples
    --------
    >>> ag.broadcast_to([1, 2], (2, 2))
    array([[1, 2],
           [1, 2]])
    """
    return view(x, Cut(partial(_broadcast_to, shape=as_shape(shape)), writeable=False))


def _concatenate_rule(position: int) -> Rule:
    def rule(g: Any, y: Any, *pieces: Any, axis: int) -> Any:
        start = sum(shape_of(piece)[axis] for piece in pieces[:position])
        span = slice(start, start + shape_of(pieces[position])[axis])
        return g[(slice(None),) * axis + (span,)]

    return rule


_concatenate = define(
    "concatenate",
    "linear",
    lambda *pieces, axis: np.concatenate(pieces, axis),
    each=_concatenate_rule,
)


# Each input's rule receives all the inputs, so one op on n pieces would cost n². More pieces
# than this are joined in groups.
WIDEST_JOIN = 64


def _join(op: Op, arrays: Sequence[Any], axis: int) -> Any:
    pieces = list(arrays)
    if not pieces:
        raise ValueError(f"{op.name}: expected at least one array, got none.")
    axis = normalize_axis_index(axis, len(shape_of(pieces[0])) + (op is _stack))
    if len(pieces) <= WIDEST_JOIN:
        return op(*pieces, axis=axis)
    starts = range(0, len(pieces), WIDEST_JOIN)
    return _join(_concatenate, [op(*pieces[i : i + WIDEST_JOIN], axis=axis) for i in starts], axis)


@typed
def concatenate(arrays: Sequence[Data], axis: int | None = 0) -> Any:
    """Join arrays along an axis that they already have.

    Parameters
    ----------
    arrays : sequence of arrays
        Their shapes must be equal, except along `axis`.

    Examples
    --------
    >>> ag.concatenate([[1, 2], [3]])
    array([1, 2, 3])
    """
    if axis is None:
        arrays, axis = [reshape(x, -1) for x in arrays], 0
    return _join(_concatenate, arrays, axis)


def _stack_rule(position: int) -> Rule:
    return lambda g, y, *pieces, axis: g[(slice(None),) * axis + (position,)]


_stack = define("stack", "linear", lambda *pieces, axis: np.stack(pieces, axis), each=_stack_rule)


@typed
def stack(arrays: Sequence[Data], axis: int = 0) -> Any:
    """Join arrays along a new axis.

    Parameters
    ----------
    arrays : sequence of arrays
        They must all have the same shape.
    axis : int
        The position of the new axis in the result.

    Examples
    --------
    >>> ag.stack([[1, 2], [3, 4]], axis=1)
    array([[1, 3],
           [2, 4]])
    """
    return _join(_stack, arrays, axis)
