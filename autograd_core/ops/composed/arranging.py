"""NumPy's ways to rearrange an array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...engine.operand import dtype_of, shape_of
from ..casting import astype
from ..indexing import along, index, scatter, split_index
from ..logic import keep, not_equal
from ..reductions import Axis, axes_of
from ..shapes import as_shape, broadcast_to, concatenate, flat_if_none, reshape, transpose
from ..signatures import typed
from ..views import Cut, view
from ..windowing import windows


def _blank(x: Any) -> np.ndarray[Any, Any]:
    """An array of x's shape that takes no memory, for asking NumPy what becomes of the shape."""
    return np.broadcast_to(False, shape_of(x))


@typed
def ravel(x: Any, order: str = "C") -> Any:
    """The entries in one row."""
    return reshape(x, math.prod(shape_of(x)), order)


@typed
def squeeze(x: Any, axis: Axis = None) -> Any:
    """x without the given axes of length 1, or without all of them."""
    return reshape(x, _blank(x).squeeze(axis).shape)


@typed
def expand_dims(x: Any, axis: int | tuple[int, ...]) -> Any:
    """x with new axes of length 1."""
    return reshape(x, np.expand_dims(_blank(x), axis).shape)


@typed
def atleast_1d(x: Any) -> Any:
    """x with at least one axis."""
    return reshape(x, np.atleast_1d(_blank(x)).shape)


@typed
def atleast_2d(x: Any) -> Any:
    """x with at least two axes; a vector becomes a row."""
    return reshape(x, np.atleast_2d(_blank(x)).shape)


@typed
def swapaxes(x: Any, axis1: int, axis2: int) -> Any:
    """x with two axes exchanged."""
    order = list(range(len(shape_of(x))))
    i, j = normalize_axis_tuple((axis1, axis2), len(order), allow_duplicate=True)
    order[i], order[j] = j, i
    return transpose(x, order)


@typed
def moveaxis(x: Any, source: int | Sequence[int], destination: int | Sequence[int]) -> Any:
    """x with some axes in new places, and the others in their old order."""
    numbered = np.empty(range(len(shape_of(x))))  # each axis has its own number for a length
    return transpose(x, np.moveaxis(numbered, source, destination).shape)


@typed
def flip(x: Any, axis: Axis = None) -> Any:
    """The entries in reverse order along the given axes, or along all."""
    axes = axes_of(x, axis)
    steps = (-1 if i in axes else None for i in range(len(shape_of(x))))
    return index(x, tuple(slice(None, None, step) for step in steps))


@typed
def roll(x: Any, shift: int | Sequence[int], axis: Axis = None) -> Any:
    """The entries shifted along an axis; those that leave at one end come in at the other."""
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), shape_of(x))
    for steps, each in np.broadcast(shift, axis):
        each = normalize_axis_index(each, len(shape_of(x)))
        cut = -int(steps) % max(shape_of(x)[each], 1)
        x = concatenate([along(x, each, slice(cut, None)), along(x, each, slice(cut))], each)
    return x


@typed
def tile(x: Any, reps: int | Sequence[int]) -> Any:
    """The whole of x, repeated so many times along each axis."""
    shape, counts = shape_of(x), as_shape(reps)
    shape, counts = (
        (1,) * (len(counts) - len(shape)) + shape,
        (1,) * (len(shape) - len(counts)) + counts,
    )
    pairs = list(zip(counts, shape, strict=True))
    x = reshape(x, [length for n in shape for length in (1, n)])
    x = broadcast_to(x, [length for pair in pairs for length in pair])
    return reshape(x, [count * n for count, n in pairs])


@typed
def repeat(x: Any, repeats: int | Sequence[int], axis: int | None = None) -> Any:
    """Each entry repeated so many times."""
    x, axis = flat_if_none(x, axis)
    return along(x, axis, np.arange(shape_of(x)[axis]).repeat(repeats))


@typed
def take(x: Any, indices: Any, axis: int | None = None) -> Any:
    """The entries at integer `indices` along an axis."""
    x, axis = flat_if_none(x, axis)
    return along(x, axis, astype(indices, np.intp) if dtype_of(indices).kind == "b" else indices)


@typed
def take_along_axis(x: Any, indices: Any, axis: int | None = -1) -> Any:
    """From each row along `axis`, the entries that the same row of `indices` names."""
    x, axis = flat_if_none(x, axis)
    if len(shape_of(indices)) != len(shape_of(x)) or dtype_of(indices).kind not in "iu":
        raise ValueError(
            f"take_along_axis: expected integer indices with {len(shape_of(x))} axes, got "
            f"{dtype_of(indices)} of shape {shape_of(indices)}. Add axes with expand_dims."
        )
    key = list(np.indices(shape_of(x), sparse=True))
    key[axis] = indices
    return index(x, tuple(key))


@typed
def sliding_window_view(
    x: Any,
    window_shape: int | Sequence[int],
    axis: int | Sequence[int] | None = None,
    *,
    stride: int | Sequence[int] = 1,
    dilation: int | Sequence[int] = 1,
) -> Any:
    """Every window of a shape, as new last axes: `stride` apart, their entries `dilation` apart."""
    size, ndim = as_shape(window_shape), len(shape_of(x))
    axes = normalize_axis_tuple(range(ndim) if axis is None else axis, ndim, allow_duplicate=True)
    if len(size) != len(axes):
        raise ValueError(
            f"sliding_window_view: a window of shape {size} needs {len(size)} axes, and got "
            f"{len(axes)} of shape {shape_of(x)}. Name them with `axis`."
        )
    strides, dilations = (as_shape(np.broadcast_to(n, len(size))) for n in (stride, dilation))

    def read_only(x: Any, **settings: Any) -> Any:
        return view(x, Cut(partial(windows, **settings), writeable=False))

    if axes == tuple(range(ndim - len(size), ndim)):
        return read_only(x, size=size, stride=strides, dilation=dilations)
    for each, n, step, gap in zip(axes, size, strides, dilations, strict=True):
        x = read_only(moveaxis(x, each, -1), size=(n,), stride=(step,), dilation=(gap,))
        x = moveaxis(x, -2, each)
    return x


@typed
def diagonal(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """The entries [i, i + offset] of two axes, as a new last axis."""
    steps = np.arange(_blank(x).diagonal(offset, axis1, axis2).shape[-1])
    x = moveaxis(x, (axis1, axis2), (-2, -1))
    key = (..., steps + max(-offset, 0), steps + max(offset, 0))
    as_numpy = partial(np.diagonal, offset=offset, axis1=-2, axis2=-1)
    return view(x, Cut(partial(index, key=key), writeable=False, for_layout=as_numpy))


@typed
def diag(x: Any, k: int = 0) -> Any:
    """A matrix's kth diagonal, or the matrix with a given vector on that diagonal."""
    shape = shape_of(x)
    if len(shape) == 2:
        return diagonal(x, k)
    if len(shape) != 1:
        raise ValueError(f"diag: expected a vector or a matrix, got shape {shape}. Use diagonal.")
    steps = np.arange(shape[0])
    pattern, arrays = split_index((steps + max(-k, 0), steps + max(k, 0)))
    return scatter(x, *arrays, pattern=pattern, shape=(shape[0] + abs(k),) * 2)


def _triangle(x: Any, k: int, lower: bool) -> Any:
    below = np.tril(np.ones(shape_of(x)[-2:], bool), k)
    kept = keep(x, below if lower else ~below)
    return not_equal(kept, 0) if dtype_of(x).kind == "b" else kept


@typed
def tril(x: Any, k: int = 0) -> Any:
    """x with zeros above its kth diagonal."""
    return _triangle(x, k, lower=True)


@typed
def triu(x: Any, k: int = 0) -> Any:
    """x with zeros below its kth diagonal."""
    return _triangle(x, k - 1, lower=False)
