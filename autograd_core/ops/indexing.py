"""Indexing, and its transpose: adding entries into an array of zeros."""

from __future__ import annotations

import math
import operator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..engine.operand import FLOAT32, FLOAT64, Operand, dtype_of, pack, shape_of
from .defining import define
from .logic import keep
from .reductions import LONGEST_SUM
from .signatures import TypedOp
from .views import Cut, view

# Index arrays are inputs of the op, so that compiled code can follow them. The rest of an index
# is a fixed pattern, with this mark where each array goes.
ARRAY = "array"


def split_index(key: Any) -> tuple[tuple[Any, ...], list[Any]]:
    """An index as its pattern and its integer arrays."""
    pattern: list[Any] = []
    arrays: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            bounds = (part.start, part.stop, part.step)
            pattern.append(slice(*(None if n is None else operator.index(n) for n in bounds)))
        elif part is None or part is Ellipsis or issubclass(type(part), int):
            pattern.append(part)
        elif issubclass(type(part), np.integer):
            pattern.append(int(part))
        else:
            if not isinstance(part, Operand | np.ndarray):
                part = pack([part])[0] if 0 not in shape_of(part) else np.asarray(part, np.intp)
            # How many entries a mask selects is known only by looking at it.
            arrays.append(np.asarray(part) if dtype_of(part).kind == "b" else part)
            pattern.append(ARRAY)
    return tuple(pattern), arrays


def join_index(pattern: tuple[Any, ...], arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    remaining = iter(arrays)
    return tuple(next(remaining) if isinstance(part, str) else part for part in pattern)


def picked_shape(shape: tuple[int, ...], pattern: tuple[Any, ...], arrays: Any) -> tuple[int, ...]:
    """The shape that an index gives. Only the values of boolean arrays matter for that."""
    blanks = [x if dtype_of(x).kind == "b" else np.zeros(shape_of(x), dtype_of(x)) for x in arrays]
    return np.broadcast_to(False, shape)[join_index(pattern, tuple(blanks))].shape


def scatter_dtype(dtype: Any, indices: int, shape: tuple[int, ...]) -> Any:
    """The type to add up in. More indices than places must repeat, and may make a long sum."""
    return FLOAT64 if dtype == FLOAT32 and indices > max((LONGEST_SUM, *shape[:1])) else dtype


def _scatter(g: Any, *arrays: Any, pattern: tuple[Any, ...], shape: tuple[int, ...]) -> Any:
    dtype = dtype_of(g)
    if not arrays:
        result = np.zeros(shape, dtype)
        result[pattern] = g
        return result
    result = np.zeros(shape, scatter_dtype(dtype, max(map(np.size, arrays)), shape))
    np.add.at(result, join_index(pattern, arrays), np.asarray(g, result.dtype))  # repeats add up
    return result.astype(dtype, copy=False)


def _getitem_rule(g: Any, y: Any, x: Any, *arrays: Any, pattern: tuple[Any, ...]) -> Any:
    return scatter(g, *arrays, pattern=pattern, shape=shape_of(x))


def _scatter_rule(g: Any, y: Any, x: Any, *arrays: Any, pattern: Any, shape: Any) -> Any:
    return getitem(g, *arrays, pattern=pattern)


getitem = define(
    "getitem",
    "linear",
    lambda x, *arrays, pattern: np.asarray(x)[join_index(pattern, arrays)],
    each=lambda position: None if position else _getitem_rule,
    selects=True,
    may_raise=True,
    doc="`x[index]`, with any of NumPy's indices.",
)
scatter = define(
    "scatter",
    "linear",
    _scatter,
    each=lambda position: None if position else _scatter_rule,
    may_raise=True,
    doc="Zeros of a given shape, with x added in at an index.",
)


def index(x: Any, key: Any) -> Any:
    """`x[key]`."""
    pattern, arrays = split_index(key)
    # NumPy gives a view for slices and single integers, and a copy for arrays and booleans.
    if all(getattr(i, "_is_scalar", False) for i in arrays) and bool not in map(type, pattern):
        cut = Cut(
            lambda y: getitem(y, *arrays, pattern=pattern),
            for_layout=lambda y: y[join_index(pattern, (0,) * len(arrays))],
        )
        return view(x, cut)
    return getitem(x, *arrays, pattern=pattern)


def along(x: Any, axis: int, key: Any) -> Any:
    """x indexed by `key` on one axis."""
    return index(x, (slice(None),) * normalize_axis_index(axis, len(shape_of(x))) + (key,))


def _last_write(*arrays: Any, pattern: tuple[Any, ...], shape: tuple[int, ...]) -> Any:
    key, writers = join_index(pattern, arrays), np.zeros(shape, np.intp)
    order = np.arange(writers[key].size).reshape(writers[key].shape)
    writers[key] = order
    return writers[key] == order


last_write = define(
    "last_write",
    "general",
    _last_write,
    each=lambda position: None,
    doc="For each entry that an index selects, whether no later one selects the same place.",
)


def _put(x: Any, values: Any, *arrays: Any, pattern: tuple[Any, ...], adds: bool) -> Any:
    if adds:
        return x + _scatter(values, *arrays, pattern=pattern, shape=shape_of(x))
    result = np.array(x, np.result_type(x, values))
    result[join_index(pattern, arrays)] = values
    return result


def _put_rule_for_x(g: Any, y: Any, x: Any, values: Any, *arrays: Any, **settings: Any) -> Any:
    if settings["adds"]:
        return g
    return put(g, np.zeros(shape_of(values), dtype_of(g)), *arrays, **settings)


def _put_rule_for_values(
    g: Any, y: Any, x: Any, values: Any, *arrays: Any, pattern: tuple[Any, ...], adds: bool
) -> Any:
    taken = getitem(g, *arrays, pattern=pattern)
    if adds or all(math.prod(shape_of(array)) == 1 for array in arrays):  # no index repeats
        return taken
    return keep(taken, last_write(*arrays, pattern=pattern, shape=shape_of(x)))


put: TypedOp = define(
    "put",
    "linear",
    _put,
    each={0: _put_rule_for_x, 1: _put_rule_for_values}.get,
    selects=True,
    may_raise=True,
    doc="A copy of x with values written at an index, or with `adds` added there.",
)


@lru_cache(maxsize=8)
def _row_starts(shape: tuple[int, ...], classes: int) -> Any:
    return (np.arange(np.prod(shape, dtype=int)) * classes).reshape(shape)


def _flat_positions(labels: Any, classes: int) -> Any:
    labels = np.asarray(labels).astype(np.intp, casting="same_kind", copy=False)
    # Read as unsigned, a negative label is huge, so one comparison checks both ends.
    unsigned = labels.view(np.uintp)
    if labels.size and unsigned.item(unsigned.argmax()) >= classes:
        culprit = labels[(labels < 0) | (labels >= classes)][0]
        raise ValueError(
            f"label {culprit} is out of range for {classes} classes. Number the classes from 0 "
            f"to {classes - 1}, or give the model one output for each class."
        )
    return _row_starts(labels.shape, classes) + labels


def _pick(x: Any, labels: Any) -> Any:
    if shape_of(labels) != x.shape[:-1]:
        raise ValueError(
            f"pick: shape {x.shape} needs labels of shape {x.shape[:-1]}, got {shape_of(labels)}."
        )
    return x.take(_flat_positions(labels, x.shape[-1]))


def _place(x: Any, labels: Any, classes: int) -> Any:
    result = np.zeros((*shape_of(labels), classes), dtype_of(x))
    result.put(_flat_positions(labels, classes), x)
    return result


pick = define(
    "pick",
    "linear",
    _pick,
    lambda g, y, x, labels: place(g, labels, classes=x.shape[-1]),
    None,
    may_raise=True,
)
place: TypedOp = define(
    "place",
    "linear",
    _place,
    lambda g, y, x, labels, classes: pick(g, labels),
    None,
    may_raise=True,
)
