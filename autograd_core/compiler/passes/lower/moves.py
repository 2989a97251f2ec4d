"""Lowers the ops that only move entries: views where possible, otherwise copies."""

from __future__ import annotations

import math
import operator
from typing import Any

from ..builder import Builder
from ..ir import BOOL, Expr, Shape, dense_strides
from ..layout import inverse, memory_order
from .calls import Call, as_result_type, lowers

MAX_PIECES = 256  # of one concatenation: each is a loop of its own to compile


@lowers("transpose")
def _transpose(b: Builder, call: Call) -> Expr:
    x, axes = call.args[0], call.params["axes"]
    if x.kind == "matmul" and axes == (*range(len(axes) - 2), len(axes) - 1, len(axes) - 2):
        # (ab)ᵀ = bᵀaᵀ comes out in the order that we want.
        return b.make("matmul", "", [*map(b.swap, x.args[::-1])], call.shape, x.dtype)
    return b.transpose(x, axes)


@lowers("broadcast_to")
def _broadcast(b: Builder, call: Call) -> Expr:
    return b.broadcast(call.args[0], call.shape)


@lowers("concatenate", "stack")
def _join(b: Builder, call: Call) -> Expr | None:
    if len(call.args) > MAX_PIECES:
        return None
    axis, order = call.params["axis"], order_like(call.args[0], call.shape)
    pieces, places, start, strides = [], [], 0, strides_in(order, call.shape)
    for piece in as_result_type(b, call):
        if call.op.name == "stack":
            piece = b.reshape(piece, (*piece.shape[:axis], 1, *piece.shape[axis:]))
        pieces.append(piece)
        places.append((start * strides[axis], strides))
        start += piece.shape[axis]
    return paste(b, pieces, places, call.shape, order)


def order_like(x: Expr, shape: Shape) -> Shape:
    """An order for the axes of an array that x is to be copied into, to match x's order."""
    return (len(x.shape) == len(shape) and memory_order([x])) or tuple(range(len(shape)))


def strides_in(order: Shape, shape: Shape) -> Shape:
    strides = dense_strides(tuple(shape[axis] for axis in order))
    return tuple(strides[place] for place in inverse(order))


def paste(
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
    place = 0, _window_strides(strides_in(order, shape), call.params)
    windows = zip(x.shape[rank:], call.params["dilation"], call.params["stride"], strict=True)
    overlaps = any((size - 1) * dilation >= stride for size, dilation, stride in windows)
    return paste(b, [x], [place], shape, order, overlaps)
