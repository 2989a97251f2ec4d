"""NumPy's ways to rearrange an array. Each is made of ops, so none needs a rule of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..engine.operand import dtype_of, pack, shape_of
from .arithmetic import astype
from .indexing import index, scatter, split_index
from .logic import keep, not_equal
from .reductions import Axis, axes_of
from .shapes import as_shape, broadcast_to, concatenate, reshape, transpose


def _blank(x: Any) -> np.ndarray[Any, Any]:
    """An array of x's shape that takes no memory, for asking NumPy what becomes of the shape."""
    return np.broadcast_to(False, shape_of(x))


def along(x: Any, axis: int, key: Any) -> Any:
    """x indexed by `key` on one axis."""
    return index(x, (slice(None),) * normalize_axis_index(axis, len(shape_of(x))) + (key,))


def ravel(x: Any) -> Any:
    """The entries in one row."""
    return reshape(x, math.prod(shape_of(x)))


def flat_if_none(x: Any, axis: int | None) -> tuple[Any, int]:
    """x and a non-negative axis, by NumPy's convention that `axis=None` means x in one row."""
    if axis is None:
        return ravel(x), 0
    return pack(x), normalize_axis_index(axis, len(shape_of(x)))


def squeeze(x: Any, axis: Axis = None) -> Any:
    """x without the given axes of length 1, or without all of them."""
    return reshape(x, _blank(x).squeeze(axis).shape)


def expand_dims(x: Any, axis: int | tuple[int, ...]) -> Any:
    """x with new axes of length 1."""
    return reshape(x, np.expand_dims(_blank(x), axis).shape)


def atleast_1d(x: Any) -> Any:
    """x with at least one axis."""
    return reshape(x, np.atleast_1d(_blank(x)).shape)


def atleast_2d(x: Any) -> Any:
    """x with at least two axes; a vector becomes a row."""
    return reshape(x, np.atleast_2d(_blank(x)).shape)


def swapaxes(x: Any, axis1: int, axis2: int) -> Any:
    """x with two axes exchanged."""
    order = list(range(len(shape_of(x))))
    i, j = normalize_axis_tuple((axis1, axis2), len(order), allow_duplicate=True)
    order[i], order[j] = j, i
    return transpose(x, order)


def moveaxis(x: Any, source: int | Sequence[int], destination: int | Sequence[int]) -> Any:
    """x with some axes in new places, and the others in their old order."""
    numbered = np.empty(range(len(shape_of(x))))  # each axis has its own number for a length
    return transpose(x, np.moveaxis(numbered, source, destination).shape)


def flip(x: Any, axis: Axis = None) -> Any:
    """The entries in reverse order along the given axes, or along all."""
    axes = axes_of(x, axis)
    steps = (-1 if i in axes else None for i in range(len(shape_of(x))))
    return index(x, tuple(slice(None, None, step) for step in steps))


def roll(x: Any, shift: int | Sequence[int], axis: Axis = None) -> Any:
    """The entries shifted along an axis; those that leave at one end come in at the other."""
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), shape_of(x))
    for steps, each in np.broadcast(shift, axis):
        each = normalize_axis_index(each, len(shape_of(x)))
        cut = -int(steps) % max(shape_of(x)[each], 1)
        x = concatenate([along(x, each, slice(cut, None)), along(x, each, slice(cut))], each)
    return x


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


def repeat(x: Any, repeats: int | Sequence[int], axis: int | None = None) -> Any:
    """Each entry repeated so many times."""
    x, axis = flat_if_none(x, axis)
    return along(x, axis, np.arange(shape_of(x)[axis]).repeat(repeats))


def take(x: Any, indices: Any, axis: int | None = None) -> Any:
    """The entries at integer `indices` along an axis."""
    x, axis = flat_if_none(x, axis)
    return along(x, axis, astype(indices, np.intp) if dtype_of(indices).kind == "b" else indices)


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


def diagonal(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """The entries [i, i + offset] of two axes, as a new last axis."""
    steps = np.arange(_blank(x).diagonal(offset, axis1, axis2).shape[-1])
    x = moveaxis(x, (axis1, axis2), (-2, -1))
    return index(x, (..., steps + max(-offset, 0), steps + max(offset, 0)))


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


def tril(x: Any, k: int = 0) -> Any:
    """x with zeros above its kth diagonal."""
    return _triangle(x, k, lower=True)


def triu(x: Any, k: int = 0) -> Any:
    """x with zeros below its kth diagonal."""
    return _triangle(x, k - 1, lower=False)
