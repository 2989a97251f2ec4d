"""Simpler forms of the ops that only move the entries of arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import ops
from ...engine.op import REGISTRY
from ...engine.operand import shape_of
from .symbols import Symbol


def one_hot(labels: Symbol, classes: int) -> Symbol:
    algebra = labels.algebra
    if labels.head == "argmax" and labels.args[0] in algebra.probabilities:
        return labels.args[0]
    rows = ops.place(np.ones(labels.shape, np.float32), labels.value, classes=classes)
    made = algebra.call("one_hot", (labels,), {"classes": classes}, rows)
    algebra.probabilities.add(made)
    return made


def same_entries(name: str, x: Symbol, value: Any) -> Symbol | None:
    """x, if this op only adds or drops leading axes of length 1, as broadcasting does anyway."""
    inside, shape = x.args[0] if x.head == "broadcast_to" else x, shape_of(value)
    extra = len(shape) - inside.ndim
    is_moved = name == "sum" or (name in ("getitem", "scatter") and len(shape) != x.ndim)
    is_whole = np.size(value) == x.size and shape == (1,) * extra + inside.shape
    return (
        inside
        if is_moved and is_whole and np.array_equal(np.ravel(value), np.ravel(x.value))
        else None
    )


def side_by_side(a: Symbol, b: Symbol) -> Any:
    """a + b as one array, if they are neighbouring columns of it and zeros elsewhere."""
    first, second = _columns(a), _columns(b)
    if not first or not second or a.shape != b.shape:
        return None
    if second.stop == first.start:
        a, b, first, second = b, a, second, first
    if first.stop != second.start:
        return None
    last = a.ndim - 1
    pieces = [
        piece
        for x in (a.args[0], b.args[0])
        for piece in (x.args if x.head == "concatenate" and x.settings["axis"] == last else [x])
    ]
    joined = ops.concatenate(pieces, last)
    if joined.shape == a.shape:
        return joined
    return REGISTRY["scatter"](
        joined, pattern=(..., slice(first.start, second.stop)), shape=a.shape
    )


def _columns(x: Symbol) -> range | None:
    """The columns that x fills, if it scatters into whole columns that are next to each other."""
    if x.head != "scatter" or len(x.args) > 1 or not x.settings["pattern"]:
        return None
    *rows, columns = x.settings["pattern"]
    is_last_axis = rows in ([...], [slice(None)] * (x.ndim - 1))
    if not is_last_axis or not isinstance(columns, slice) or columns.step not in (None, 1):
        return None
    return range(*columns.indices(x.shape[-1]))
