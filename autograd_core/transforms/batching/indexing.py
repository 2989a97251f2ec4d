"""Batching for the ops that take an index.

Any index is taken apart into three plain steps: slice, gather along the leading axes, and move the
gathered axes to where NumPy puts them. The batch is then one more leading axis to gather along.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import dtype_of, shape_of
from ...ops.indexing import ARRAY, getitem, join_index, scatter
from .rules import Call, aligned, batches, repeated, reshaped

ALL = slice(None)


class Steps:
    """The steps of indexing an array of `shape` with the call's inputs from `first` on."""

    def __init__(self, call: Call, shape: tuple[int, ...], first: int) -> None:
        pattern = call.equation.settings["pattern"]
        parts = join_index(pattern, tuple(zip(call.inputs, call.batched, strict=True))[first:])
        slices: list[Any] = []
        indices: list[tuple[Any, bool]] = []
        axes: list[int] = []  # that `indices` gather along, once the array is sliced
        advanced: dict[int, int] = {}  # by position in the index, the axis at which it stands
        for position, part in enumerate(parts):
            axis = sum(type(each) is not int for each in slices)
            if isinstance(part, int | tuple):  # beside an array, an integer counts as one
                advanced[position] = axis
            if part is Ellipsis:
                slices += [ALL] * (len(shape) - sum(map(_axes_taken, parts)))
            elif type(part) is bool or type(part) is tuple:
                found = _integer_arrays(part)
                slices += [ALL if _axes_taken(part) else None] * len(found)
                indices += found
                axes += range(axis, axis + len(found))
            else:
                slices.append(part)

        self.slices = None if all(part == ALL for part in slices) else tuple(slices)
        self.sliced = np.broadcast_to(False, shape)[(*slices, ...)].shape
        self.order = [*axes, *(i for i in range(len(self.sliced)) if i not in axes)]
        self.gathered = np.broadcast_shapes(*(shape_of(x)[batched:] for x, batched in indices))
        ndim = len(self.gathered)
        self.indices = [aligned(x, ndim) if batched else x for x, batched in indices]
        self.examples = aligned(np.arange(call.size), ndim)
        self.lengths = tuple(self.sliced[i] for i in axes)
        self.rest = tuple(self.sliced[i] for i in self.order[len(axes) :])

        # The gathered axes stand where the arrays stood if those were neighbours, or else first.
        start = advanced[min(advanced)] if max(advanced) - min(advanced) < len(advanced) else 0
        others = range(ndim, ndim + len(self.rest))
        self.final = [*others[:start], *range(ndim), *others[start:]]


def _axes_taken(part: Any) -> int:
    if type(part) is tuple:
        return len(shape_of(part[0])) if dtype_of(part[0]).kind == "b" else 1
    return int(type(part) in (int, slice))


def _integer_arrays(part: Any) -> list[tuple[Any, bool]]:
    x, batched = part if type(part) is tuple else (part, False)
    if dtype_of(x).kind != "b":
        return [(x, batched)]
    return [(positions, False) for positions in np.nonzero(np.atleast_1d(x))]


def _permuted(x: Any, order: Any, batched: bool = True) -> Any:
    axes = [0, *(int(i) + 1 for i in order)] if batched else list(order)
    return x if axes == sorted(axes) else ops.transpose(x, axes)


def _is_basic(pattern: tuple[Any, ...]) -> bool:
    return not any(type(part) in (str, bool) for part in pattern)


@batches("getitem")
def _getitem(call: Call) -> Any:
    x, batched, pattern = call.inputs[0], call.batched[0], call.equation.settings["pattern"]
    if _is_basic(pattern):
        return getitem(x, pattern=(ALL, *pattern))
    steps = Steps(call, call.equation.inputs[0].shape, 1)
    if steps.slices:
        x = getitem(x, pattern=(ALL,) * batched + steps.slices)
    indices = [steps.examples] * batched + steps.indices
    x = getitem(_permuted(x, steps.order, batched), *indices, pattern=(ARRAY,) * len(indices))
    return _permuted(x, steps.final)


@batches("scatter")
def _scatter(call: Call) -> Any:
    x = call.inputs[0] if call.batched[0] else repeated(call.inputs[0], call.size)
    pattern, shape = call.equation.settings["pattern"], (call.size, *call.shape)
    if _is_basic(pattern):
        ndim = np.ndim(np.broadcast_to(False, call.shape)[pattern])
        return scatter(aligned(x, ndim), pattern=(ALL, *pattern), shape=shape)
    steps = Steps(call, call.shape, 1)
    x = _permuted(aligned(x, len(steps.final)), np.argsort(steps.final))
    indices = [steps.examples, *steps.indices]
    places = {"pattern": (ARRAY,) * len(indices), "shape": (call.size, *steps.lengths, *steps.rest)}
    x = _permuted(scatter(x, *indices, **places), np.argsort(steps.order))
    return scatter(x, pattern=(ALL, *steps.slices), shape=shape) if steps.slices else x


@batches("put")
def _put(call: Call) -> Any:
    # Indexing the entries' numbers tells where each value goes, whatever the kind of index.
    numbers = np.arange(math.prod(call.shape)).reshape(call.shape)
    lookup = call.equation._replace(inputs=(call.equation.inputs[0], *call.equation.inputs[2:]))
    x, values = call._replace(inputs=call.inputs[:2], batched=call.batched[:2]).all_batched()
    arrays, batched = call.inputs[2:], call.batched[2:]
    if any(batched):
        places = _getitem(Call(lookup, [numbers, *arrays], [False, *batched], call.size))
    else:
        places = getitem(numbers, *arrays, pattern=call.equation.settings["pattern"])
    examples = aligned(np.arange(call.size), len(shape_of(values)) - 1)
    rows = reshaped(x, (call.size, numbers.size))
    return reshaped(call.apply(rows, values, examples, places, pattern=(ARRAY, ARRAY)), shape_of(x))


@batches("last_write")
def _last_write(call: Call) -> Any:
    steps = Steps(call, call.equation.settings["shape"], 0)
    indices, gathered = [steps.examples, *steps.indices], (call.size, *steps.gathered)
    last = call.apply(*indices, pattern=(ARRAY,) * len(indices), shape=(call.size, *steps.lengths))
    last = reshaped(last, gathered + (1,) * len(steps.rest))
    return _permuted(ops.broadcast_to(last, gathered + steps.rest), steps.final)
