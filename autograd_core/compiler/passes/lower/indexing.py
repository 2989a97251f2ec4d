"""Lowers the ops that take an index.

A loop that reads or writes a few entries of a large array at a time must not pay for the whole
array. Such an index is "sparse". It becomes a `take` or a `scatter` on the array as it lies in
memory, and the planner then lets the scatter overwrite that array.
"""

from __future__ import annotations

import itertools
import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ....ops.indexing import ARRAY, join_index, picked_shape, scatter_dtype
from ..builder import Builder
from ..ir import BOOL, INT64, Expr, Shape, dense_strides
from ..layout import inverse, sliced
from .calls import Call, copy, lowers
from .moves import order_like, paste, strides_in

SPARSE = 32  # entries of the array for each that is picked; with fewer, whole vectors are quicker
DEEPEST_MASK = 24  # expressions that `_mask_rows` looks through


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
    """The call's index, on an array of this shape. None if only NumPy can follow it."""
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


def _is_sparse(b: Builder, picked: int, size: int) -> bool:
    return b.scope is not b.top and picked * SPARSE <= size


def _as_matrix(b: Builder, x: Expr, found: _Lookup) -> Expr:
    return b.reshape(b.transpose(_slice(b, x, found.basic), found.order), found.matrix)


def _take(b: Builder, matrix: Expr, rows: Expr) -> Expr:
    shape = (rows.size, matrix.shape[1])
    known = _is_sparse(b, rows.size, matrix.shape[0]) and _mask_rows(b, matrix, rows)
    return known or b.make("take", "", [matrix, rows], shape, matrix.dtype)


def _mask_rows(b: Builder, matrix: Expr, rows: Expr) -> Expr | None:
    """Rows of a matrix that is made of constants by maps and scatters, without making the matrix.

    The masks of a backward pass are of that kind: see ops/selection.py.
    """
    shape = (rows.size, matrix.shape[1])

    @cache
    def read(x: Expr, depth: int) -> Any:
        source = x.source
        if x.value is not None:
            return b.broadcast(b.constant(x.value, x.dtype), shape)
        if not depth or not x.is_dense or x.size != source.size:
            return None
        if source.kind == "map":
            args = []
            for arg in source.args:
                args.append(read(arg, depth - 1))
                if args[-1] is None:
                    return None
            return b.map(source.name, *args, dtype=source.dtype)
        if source.kind != "scatter" or source.shape != matrix.shape:
            return None
        values, place, base = source.args
        old = place.size == 1 and read(base, depth - 1)
        if not old:
            return None
        new = values if source.name == "set" else b.map("add", old, values)
        return b.map("where", b.map("equal", b.reshape(rows, (rows.size, 1)), place), new, old)

    return read(matrix, DEEPEST_MASK)


def _in_place_lookup(b: Builder, call: Call, shape: Shape) -> _Lookup | None:
    """A lookup whose matrix is the whole array in C order, so that making it needs no copy."""
    size, axes = math.prod(shape), tuple(range(len(shape)))
    if _is_basic(call):
        places = b.constant(np.arange(size).reshape(shape)[call.params["pattern"]], INT64)
    elif (found := _lookup(b, call, shape)) is None:
        return None
    elif all(part in (slice(None), ...) for part in found.basic) and found.order == axes:
        return found
    else:  # indexing the entries' numbers tells where they lie
        places = _picked(b, b.constant(np.arange(size).reshape(shape), INT64), found)
    rows = b.reshape(places, (places.size,))
    return _Lookup((), axes, (size, 1), rows, places.shape, tuple(range(len(places.shape))))


def _picked(b: Builder, x: Expr, found: _Lookup) -> Expr:
    taken = _take(b, _as_matrix(b, x, found), found.rows)
    return b.transpose(b.reshape(taken, found.taken), found.axes)


def _written(b: Builder, name: str, matrix: Expr, values: Expr, found: _Lookup) -> Expr:
    rows = b.reshape(b.transpose(values, inverse(found.axes)), (found.rows.size, found.matrix[1]))
    rows = copy(b, rows) if rows.source is matrix.source and rows.value is None else rows
    return b.make("scatter", name, [rows, found.rows, matrix], found.matrix, matrix.dtype)


@lowers("getitem")
def _getitem(b: Builder, call: Call) -> Expr | None:
    x = call.args[0]
    if _is_basic(call):
        return _slice(b, x, call.params["pattern"])
    changes = x.scope is b.scope and x.is_dense and _is_sparse(b, math.prod(call.shape), x.size)
    found = (_in_place_lookup if changes else _lookup)(b, call, x.shape)
    return found and _picked(b, x, found)


@lowers("scatter")
def _scatter(b: Builder, call: Call) -> Expr | None:
    x, shape, pattern = call.args[0], call.shape, call.params["pattern"]
    # NumPy would broadcast x to the entries that the index picks.
    if x.shape != picked_shape(shape, pattern, call.blanks[1:]) or x.dtype == BOOL:
        return None
    is_sparse = _is_sparse(b, x.size, math.prod(shape))
    if is_sparse or not _is_basic(call):
        if (found := (_in_place_lookup if is_sparse else _lookup)(b, call, shape)) is None:
            return None
        wide = scatter_dtype(x.dtype, max([1, *(index.size for index in call.args[1:])]), shape)
        zeros = b.broadcast(b.constant(0, wide), found.matrix)
        x = b.cast(_written(b, "add", zeros, b.cast(x, wide), found), call.dtype)
        pattern, lengths = found.basic, sliced(shape, dense_strides(shape), found.basic)[0]
        x = b.reshape(x, tuple(lengths[axis] for axis in found.order))
        x = b.transpose(x, inverse(found.order))
    order = order_like(x, shape)
    _, offset, strides = sliced(shape, strides_in(order, shape), pattern)
    if x.size == math.prod(shape) and min(strides, default=0) >= 0:
        return x  # it fills the whole array
    return paste(b, [x], [(offset, strides)], shape, order)


@lowers("put")
def _put(b: Builder, call: Call) -> Expr | None:
    x, values = (b.cast(each, call.dtype) for each in call.args[:2])
    call = call._replace(args=[values, *call.args[2:]], inputs=call.inputs[1:])  # as a scatter
    if call.params["adds"]:
        terms = _scatter(b, call)
        terms = terms and b.reshape(terms, x.shape)
        return terms and (sparse_sum(b, x, terms) or b.map("add", x, terms))
    if _is_basic(call) and x.dtype != BOOL and not _is_sparse(b, values.size, x.size):
        is_written, terms = np.zeros(x.shape, bool), _scatter(b, call)
        is_written[call.params["pattern"]] = True
        return terms and b.map("where", b.constant(is_written), b.reshape(terms, x.shape), x)
    found = _in_place_lookup(b, call, x.shape)
    return found and _written(b, "set", b.reshape(x, found.matrix), values, found)


def sparse_sum(b: Builder, *terms: Expr) -> Expr | None:
    """The sum of two arrays as scatters onto one of them, if the other is sparse."""
    for x, y in (terms, terms[::-1]):
        if x.shape != y.shape or x.source.kind == "map":  # a map would rather fuse with the sum
            continue
        scatters = []
        while (last := y.source).kind == "scatter" and last.name == "add" and y.is_dense:
            if y.size != last.size or not _is_sparse(b, last.args[0].size, last.size):
                break
            scatters.append(last)
            y = last.args[2]
        if scatters and y.value == 0:
            for each in reversed(scatters):
                args = [*each.args[:2], b.reshape(x, each.shape)]
                x = b.make("scatter", "add", args, each.shape, each.dtype)
            return b.reshape(x, terms[0].shape)
    return None


@lowers("pick", "place")
def _by_label(b: Builder, call: Call) -> Expr:
    # Comparing the labels with every class is vector work, and fuses with its neighbours.
    x, labels = call.args[0], b.cast(call.args[1], INT64)
    classes = x.shape[-1] if call.op.name == "pick" else call.shape[-1]
    _check_range(b, labels, classes)
    shape = (*labels.shape, classes)
    if call.op.name == "pick":  # its gradient, a `place`, will lie in memory as x does
        b.orders[labels, shape] = order_like(x, shape)
    order = b.orders.get((labels, shape), tuple(range(len(shape))))

    def in_order(y: Expr) -> Expr:
        return b.transpose(b.broadcast(y, shape), order)

    def column(y: Expr) -> Expr:
        return in_order(b.reshape(b.broadcast(y, labels.shape), (*labels.shape, 1)))

    chosen = b.map("equal", column(labels), in_order(b.constant(np.arange(classes), INT64)))
    entries = in_order(x) if call.op.name == "pick" else column(x)
    result = b.transpose(b.map("where", chosen, entries, 0), inverse(order))
    return b.reduce("add", result, [len(labels.shape)]) if call.op.name == "pick" else result
