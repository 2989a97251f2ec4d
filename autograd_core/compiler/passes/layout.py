"""Arithmetic on shapes and strides: when a buffer can be read another way without a copy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .ir import Expr, Shape, merge_axes


def reshaped_strides(x: Expr, shape: Shape) -> Shape | None:
    """The strides that read x's buffer in another shape, if there are any."""
    lengths, (steps,) = merge_axes(x.shape, [x.strides])
    runs = list(zip(lengths, steps, strict=True))
    strides, length, stride = [], 1, 0
    for n in reversed(shape):
        if length == 1 and n > 1:
            length, stride = runs.pop()
        if not n or length % n:
            return None
        strides.append(stride)
        length, stride = length // n, stride * n
    return tuple(reversed(strides))


def sliced(shape: Shape, strides: Shape, pattern: tuple[Any, ...]) -> tuple[Shape, int, Shape]:
    """The shape, offset and strides that basic indexing gives. NumPy works them out on a dummy."""
    dummy = as_strided(np.empty(1, np.uint8), shape, strides)
    part = dummy[pattern if Ellipsis in pattern else (*pattern, ...)]
    return part.shape, part.ctypes.data - dummy.ctypes.data, part.strides


def memory_order(operands: Sequence[Expr]) -> Shape | None:
    """The order of the axes in which these arrays are stored, or None for C order.

    Broadcast operands are ignored. If the others disagree, C order is used.
    """
    orders = [_order(x) for x in operands if all(map(_varies, x.shape, x.strides))]
    return orders[0] if orders and None not in orders else None


def _varies(length: int, stride: int) -> bool:
    return length == 1 or stride != 0


def _order(x: Expr) -> Shape | None:
    if x.kind != "view":
        return None
    strides = x.strides
    axes = [axis for axis, stride in enumerate(strides) if stride]
    ranked = dict(zip(axes, sorted(axes, key=lambda axis: -abs(strides[axis])), strict=True))
    is_c_order = all(place == axis for place, axis in ranked.items())
    return None if is_c_order else tuple(ranked.get(axis, axis) for axis in range(len(strides)))


def inverse(order: Shape) -> Shape:
    return tuple(map(order.index, range(len(order))))
