"""Lowers the ops that move entries about: views where possible, otherwise copies."""

from __future__ import annotations

import itertools
import math
import operator
from typing import Any, NamedTuple

import numpy as np

from ....ops.indexing import ARRAY, join_index, scatter_dtype
from ..builder import Builder
from ..ir import BOOL, INT64, Expr, Shape, dense_strides
from ..layout import inverse, memory_order, sliced
from .calls import Call, as_result_type, lowers

MAX_PIECES = 256  # of one concatenation: each is a loop of its own to compile


@lowers("transpose")
def _transpose(b: Builder, call: Call) -> Expr:
    x, axes = call.args[0], call.params["axes"]
    if x.kind == "matmul" and axes == (1, 0):  # (ab)ᵀ = bᵀaᵀ comes out in the order we want
        return b.make("matmul", "", [*map(b.swap, x.args[::-1])], call.shape, x.dtype)
    return b.transpose(x, axes)


@lowers("broadcast_to")
def _broadcast(b: Builder, call: Call) -> Expr:
    return b.broadcast(call.args[0], call.shape)


@lowers("concatenate", "stack")
def _join(b: Builder, call: Call) -> Expr | None:
    if len(call.args) > MAX_PIECES:
        return None
    axis, order = call.params["axis"], _order_like(call.args[0], call.shape)
    pieces, places, start, strides = [], [], 0, _strides_in(order, call.shape)
    for piece in as_result_type(b, call):
        if call.op.name == "stack":
            piece = b.reshape(piece, (*piece.shape[:axis], 1, *piece.shape[axis:]))
        pieces.append(piece)
        places.append((start * strides[axis], strides))
        start += piece.shape[axis]
    return _paste(b, pieces, places, call.shape, order)


def _order_like(x: Expr, shape: Shape) -> Shape:
    """An order for the axes of an array that x is to be copied into, so both are walked in step."""
    return (len(x.shape) == len(shape) and memory_order([x])) or tuple(range(len(shape)))


def _strides_in(order: Shape, shape: Shape) -> Shape:
    strides = dense_strides(tuple(shape[axis] for axis in order))
    return tuple(strides[place] for place in inverse(order))


def _paste(
    b: Builder,
    pieces: list[Expr],
    places: list[tuple[int, Shape]],
    shape: Shape,
    order: Shape,
    overlaps: bool = False,
) -> Expr:
    """Zeros with their axes in this order, plus each piece at its offset and strides."""
    for i, (piece, (offset, strides)) in enumerate(zip(pieces, places, strict=True)):
        if walk := memory_order([piece]):
            pieces[i] = b.transpose(piece, walk)
            places[i] = offset, tuple(strides[axis] for axis in walk)
    shape, first = tuple(shape[axis] for axis in order), pieces[0]
    if first.size == math.prod(shape) and places[0][1] == dense_strides(first.shape):
        result = b.reshape(first, shape)  # such as a pool's windows, which lie side by side
    else:
        result = b.make("paste", "sum" * overlaps, pieces, shape, first.dtype, tuple(places))
    return b.transpose(result, inverse(order))


def _check_range(b: Builder, index: Expr, length: int) -> None:
    b.check(b.map("logical_and", b.map("greater_equal", index, 0), b.map("less", index, length)))


class _Lookup(NamedTuple):
    """An index with arrays in it, as rows to take from a matrix."""

    basic: tuple[Any, ...]  # the index with a whole slice for each array
    order: Shape  # of the axes that `basic` leaves, with the arrays' first
    matrix: Shape
    rows: Expr
    taken: Shape  # the shape of those rows, with the arrays' axes first
    axes: Shape  # the order in which NumPy gives them


def _lookup(b: Builder, call: Call, shape: Shape) -> _Lookup | None:
    pattern, indices = call.params["pattern"], call.args[1:]
    if any(x.dtype == BOOL for x in indices) or any(type(part) is bool for part in pattern):
        if any(x.value is None for x in call.inputs[1:]):
            return None
        size = math.prod(shape)
        picked = np.arange(size).reshape(shape)[join_index(pattern, call.blanks[1:])]
        flat, order = b.constant(picked.ravel(), INT64), tuple(range(len(shape)))
        return _Lookup((), order, (size, 1), flat, picked.shape, tuple(range(picked.ndim)))

    basic = tuple(slice(None) if part == ARRAY else part for part in pattern)
    lengths = np.broadcast_to(0, shape)[basic].shape
    # How many of those axes come before each part of the index.
    skipped = len(lengths) - sum(part is None or type(part) is slice for part in basic)
    counts = [skipped if part is ... else type(part) is not int for part in basic]
    before = [0, *itertools.accumulate(counts)]
    indexed = [before[i] for i, part in enumerate(pattern) if part == ARRAY]
    others = [axis for axis in range(len(lengths)) if axis not in indexed]

    rows: Any = None
    for index, axis in zip(indices, indexed, strict=True):
        index, length = b.cast(index, INT64), lengths[axis]
        index = b.map("where", b.map("less", index, 0), b.map("add", index, length), index)
        _check_range(b, index, length)
        rows = index if rows is None else b.map("add", b.map("multiply", rows, length), index)

    # The arrays' axes stay in their place if they stand together, and otherwise come first.
    advanced = [i for i, part in enumerate(pattern) if part == ARRAY or type(part) is int]
    place = before[advanced[0]] if advanced[-1] - advanced[0] < len(advanced) else 0
    rank, rest = len(rows.shape), tuple(lengths[axis] for axis in others)
    axes = [rank + i for i in range(len(rest))]
    axes[place:place] = range(rank)
    matrix = math.prod(lengths) // math.prod(rest), math.prod(rest)
    flat = b.reshape(rows, (rows.size,))
    return _Lookup(basic, (*indexed, *others), matrix, flat, rows.shape + rest, tuple(axes))


def _is_basic(call: Call) -> bool:
    return len(call.args) == 1 and not any(type(part) is bool for part in call.params["pattern"])


def _slice(b: Builder, x: Expr, pattern: tuple[Any, ...]) -> Expr:
    shape, offset, strides = sliced(x.shape, x.strides, pattern)
    return b.view(x, shape, x.offset + offset, strides)


@lowers("getitem")
def _getitem(b: Builder, call: Call) -> Expr | None:
    x = call.args[0]
    if _is_basic(call):
        return _slice(b, x, call.params["pattern"])
    if (found := _lookup(b, call, x.shape)) is None:
        return None
    matrix = b.reshape(b.transpose(_slice(b, x, found.basic), found.order), found.matrix)
    taken = b.make("take", "", [matrix, found.rows], (found.rows.size, found.matrix[1]), x.dtype)
    return b.transpose(b.reshape(taken, found.taken), found.axes)


@lowers("scatter")
def _scatter(b: Builder, call: Call) -> Expr | None:
    x, shape, pattern = call.args[0], call.shape, call.params["pattern"]
    # NumPy would broadcast x to the entries that the index picks.
    picked = np.broadcast_to(0, shape)[join_index(pattern, call.blanks[1:])].shape
    if x.shape != picked or x.dtype == BOOL:
        return None
    if not _is_basic(call):
        if (found := _lookup(b, call, shape)) is None:
            return None
        rows = b.reshape(b.transpose(x, inverse(found.axes)), (found.rows.size, found.matrix[1]))
        wide = scatter_dtype(x.dtype, max([1, *(index.size for index in call.args[1:])]), shape)
        x = b.make("scatter", "", [b.cast(rows, wide), found.rows], found.matrix, wide)
        x = b.cast(x, call.dtype)
        pattern, lengths = found.basic, sliced(shape, dense_strides(shape), found.basic)[0]
        x = b.reshape(x, tuple(lengths[axis] for axis in found.order))
        x = b.transpose(x, inverse(found.order))
    order = _order_like(x, shape)
    _, offset, strides = sliced(shape, _strides_in(order, shape), pattern)
    if x.size == math.prod(shape) and min(strides, default=0) >= 0:
        return x  # it fills the whole array
    return _paste(b, [x], [(offset, strides)], shape, order)


@lowers("last_write")
def _last_write(b: Builder, call: Call) -> Expr | None:
    return (
        b.broadcast(b.constant(True), call.shape) if all(x.size == 1 for x in call.args) else None
    )


@lowers("pick", "place")
def _by_label(b: Builder, call: Call) -> Expr:
    # Comparing the labels with every class is vector work, and fuses with its neighbours.
    x, labels = call.args[0], b.cast(call.args[1], INT64)
    classes = x.shape[-1] if call.op.name == "pick" else call.shape[-1]
    _check_range(b, labels, classes)
    shape = (*labels.shape, classes)
    if call.op.name == "pick":  # its gradient, a `place`, will lie in memory as x does
        b.orders[labels, shape] = _order_like(x, shape)
    order = b.orders.get((labels, shape), tuple(range(len(shape))))

    def in_order(y: Expr) -> Expr:
        return b.transpose(b.broadcast(y, shape), order)

    def column(y: Expr) -> Expr:
        return in_order(b.reshape(b.broadcast(y, labels.shape), (*labels.shape, 1)))

    chosen = b.map("equal", column(labels), in_order(b.constant(np.arange(classes), INT64)))
    entries = in_order(x) if call.op.name == "pick" else column(x)
    result = b.transpose(b.map("where", chosen, entries, 0), inverse(order))
    return b.reduce("add", result, [len(labels.shape)]) if call.op.name == "pick" else result


def _window_strides(strides: Shape, params: dict[str, Any]) -> Shape:
    """The strides of the windows over an array that has these."""
    count = len(params["stride"])
    slid = strides[-count:]
    between, within = (map(operator.mul, slid, params[step]) for step in ("stride", "dilation"))
    return (*strides[:-count], *between, *within)


@lowers("windows")
def _windows(b: Builder, call: Call) -> Expr:
    x = call.args[0]
    return b.view(x, call.shape, x.offset, _window_strides(x.strides, call.params))


@lowers("overlap_add")
def _overlap_add(b: Builder, call: Call) -> Expr | None:
    if call.dtype == BOOL:
        return None
    x, shape, rank = call.args[0], call.shape, len(call.shape)
    order = tuple(axis for axis in memory_order([x]) or range(rank) if axis < rank)
    place = 0, _window_strides(_strides_in(order, shape), call.params)
    windows = zip(x.shape[rank:], call.params["dilation"], call.params["stride"], strict=True)
    overlaps = any((size - 1) * dilation >= stride for size, dilation, stride in windows)
    return _paste(b, [x], [place], shape, order, overlaps)
