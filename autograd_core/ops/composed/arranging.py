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
from ..signatures import Data, typed
from ..views import Cut, separate, view
from ..windowing import windows


def _blank(x: Any) -> np.ndarray[Any, Any]:
    """An array of x's shape that takes no memory, to ask NumPy for a result's shape."""
    return np.broadcast_to(False, shape_of(x))


@typed
def ravel(x: Data, order: str = "C") -> Any:
    """All entries as one vector.

    Examples
    --------
    >>> ag.ravel([[1, 2], [3, 4]])
    array([1, 2, 3, 4])
    """
    # Unlike `reshape`, NumPy's `ravel` copies any array whose entries are not next to each other.
    in_one_row = partial(reshape, shape=math.prod(shape_of(x)), order=order)
    as_numpy = partial(np.ravel, order=order)
    return view(x, Cut(lambda y: separate(in_one_row(y), []), may_copy=True, for_layout=as_numpy))


@typed
def squeeze(x: Data, axis: Axis = None) -> Any:
    """Remove axes of length 1.

    Parameters
    ----------
    axis : int, tuple of int or None
        The axes to remove. None means all axes of length 1.

    Examples
    --------
    >>> ag.squeeze(np.ones((1, 3, 1))).shape
    (3,)
    """
    return reshape(x, _blank(x).squeeze(axis).shape)


@typed
def expand_dims(x: Data, axis: int | tuple[int, ...]) -> Any:
    """Add axes of length 1.

    Parameters
    ----------
    axis : int or tuple of int
        The positions of the new axes in the result.

    Examples
    --------
    >>> ag.expand_dims(np.ones(3), 1).shape
    (3, 1)
    """
    return reshape(x, np.expand_dims(_blank(x), axis).shape)


@typed
def atleast_1d(x: Data) -> Any:
    """x with at least one axis: a number becomes a vector of length 1.

    Examples
    --------
    >>> ag.atleast_1d(2.0)
    array([2.])
    """
    return reshape(x, np.atleast_1d(_blank(x)).shape)


@typed
def atleast_2d(x: Data) -> Any:
    """x with at least two axes: a vector becomes a row.

    Examples
    --------
    >>> ag.atleast_2d([1, 2])
    array([[1, 2]])
    """
    return reshape(x, np.atleast_2d(_blank(x)).shape)


@typed
def swapaxes(x: Data, axis1: int, axis2: int) -> Any:
    """Exchange two axes.

    Parameters
    ----------
    axis1, axis2 : int
        The two axes.

    Examples
    --------
    >>> ag.swapaxes(np.ones((2, 3, 4)), 0, 2).shape
    (4, 3, 2)
    """
    order = list(range(len(shape_of(x))))
    i, j = normalize_axis_tuple((axis1, axis2), len(order), allow_duplicate=True)
    order[i], order[j] = j, i
    return transpose(x, order)


@typed
def moveaxis(x: Data, source: int | Sequence[int], destination: int | Sequence[int]) -> Any:
    """Move some axes to new positions. The other axes keep their order.

    Parameters
    ----------
    source, destination : int or sequence of int
        The old positions, and the new ones.

    Examples
    --------
    >>> ag.moveaxis(np.ones((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    numbered = np.empty(range(len(shape_of(x))))  # axis i has the length i
    return transpose(x, np.moveaxis(numbered, source, destination).shape)


@typed
def flip(x: Data, axis: Axis = None) -> Any:
    """Reverse the order of the entries along the given axes.

    Examples
    --------
    >>> ag.flip([1, 2, 3])
    array([3, 2, 1])
    """
    axes = axes_of(x, axis)
    steps = (-1 if i in axes else None for i in range(len(shape_of(x))))
    return index(x, tuple(slice(None, None, step) for step in steps))


@typed
def roll(x: Data, shift: int | Sequence[int], axis: Axis = None) -> Any:
    """Shift the entries along an axis. Those that leave at one end come in at the other.

    Parameters
    ----------
    shift : int or sequence of int
        The number of positions, for each axis.
    axis : int, tuple of int or None
        None shifts the flattened array, and then restores the shape.

    Examples
    --------
    >>> ag.roll([1, 2, 3], 1)
    array([3, 1, 2])
    """
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), shape_of(x))
    for steps, each in np.broadcast(shift, axis):
        each = normalize_axis_index(each, len(shape_of(x)))
        cut = -int(steps) % max(shape_of(x)[each], 1)
        x = concatenate([along(x, each, slice(cut, None)), along(x, each, slice(cut))], each)
    return x


@typed
def tile(x: Data, reps: int | Sequence[int]) -> Any:
    """Repeat the whole array.

    Parameters
    ----------
    reps : int or sequence of int
        The number of copies along each of the last axes.

    Examples
    --------
    >>> ag.tile([1, 2], 2)
    array([1, 2, 1, 2])
    """
    shape, counts = shape_of(x), as_shape(reps)
    shape = (1,) * (len(counts) - len(shape)) + shape
    counts = (1,) * (len(shape) - len(counts)) + counts
    pairs = list(zip(counts, shape, strict=True))
    x = reshape(x, [length for n in shape for length in (1, n)])
    x = broadcast_to(x, [length for pair in pairs for length in pair])
    return reshape(x, [count * n for count, n in pairs])


@typed
def repeat(x: Data, repeats: int | Sequence[int], axis: int | None = None) -> Any:
    """Repeat each entry.

    Parameters
    ----------
    repeats : int or sequence of int
        The number of copies: one for all entries, or one for each position along `axis`.

    Examples
    --------
    >>> ag.repeat([1, 2], 2)
    array([1, 1, 2, 2])
    """
    x, axis = flat_if_none(x, axis)
    return along(x, axis, np.arange(shape_of(x)[axis]).repeat(repeats))


@typed
def take(x: Data, indices: Data, axis: int | None = None) -> Any:
    """The entries at the given indices along an axis.

    Parameters
    ----------
    indices : int or array of int
        In the result, its shape takes the place of `axis`.

    Examples
    --------
    >>> ag.take([10, 20, 30], [2, 0])
    array([30, 10])
    """
    x, axis = flat_if_none(x, axis)
    taken = along(x, axis, astype(indices, np.intp) if dtype_of(indices).kind == "b" else indices)
    return taken if shape_of(indices) or not shape_of(taken) else taken.copy()  # not a slice of x


@typed
def take_along_axis(x: Data, indices: Data, axis: int | None = -1) -> Any:
    """From each row along `axis`, the entries that the same row of `indices` names.

    Parameters
    ----------
    indices : array of int
        It has as many axes as x, and broadcasts with x except along `axis`.

    Examples
    --------
    >>> ag.take_along_axis([[10, 20], [30, 40]], np.array([[1], [0]]))
    array([[20],
           [30]])
    """
    x, axis = flat_if_none(x, axis)
    if len(shape_of(indices)) != len(shape_of(x)) or dtype_of(indices).kind not in "iu":
        raise ValueError(
            f"take_along_axis: expected integer indices with {len(shape_of(x))} axes, got "
            f"{dtype_of(indices)} of shape {shape_of(indices)}. Add axes with expand_dims."
        )
    key: list[Any] = list(np.indices(shape_of(x), sparse=True))
    key[axis] = indices
    return index(x, tuple(key))


@typed
def sliding_window_view(
    x: Data,
    window_shape: int | Sequence[int],
    axis: int | Sequence[int] | None = None,
    *,
    stride: int | Sequence[int] = 1,
    dilation: int | Sequence[int] = 1,
) -> Any:
    """All windows of a given shape, as a read-only view.

    Parameters
    ----------
    window_shape : int or sequence of int
        The window's length along each of the axes.
    axis : int, sequence of int or None
        The axes that the window slides along. None means all axes.
    stride : int or sequence of int
        The distance from one window to the next.
    dilation : int or sequence of int
        The distance between the entries of one window.

    Returns
    -------
    array of shape `(..., *window_shape)`
        The first axes choose a window, and the new last axes hold its entries.

    Examples
    --------
    >>> ag.sliding_window_view(np.arange(5), 3, stride=2)
    array([[0, 1, 2],
           [2, 3, 4]])
    """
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
def diagonal(x: Data, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """The entries `[i, i + offset]` of two axes, as a new last axis. The result is read-only.

    Parameters
    ----------
    x : array with at least two axes
        The input.

    Examples
    --------
    >>> ag.diagonal([[1, 2], [3, 4]])
    array([1, 4])
    """
    steps = np.arange(_blank(x).diagonal(offset, axis1, axis2).shape[-1])
    x = moveaxis(x, (axis1, axis2), (-2, -1))
    key = (..., steps + max(-offset, 0), steps + max(offset, 0))
    as_numpy = partial(np.diagonal, offset=offset, axis1=-2, axis2=-1)
    return view(x, Cut(partial(index, key=key), writeable=False, for_layout=as_numpy))


@typed
def diag(x: Data, k: int = 0) -> Any:
    """A diagonal of a matrix, or a matrix with a given vector on its diagonal.

    Parameters
    ----------
    x : array of shape (m, n) or (n,)
        The matrix, or the vector.

    Examples
    --------
    >>> ag.diag([1, 2])
    array([[1, 0],
           [0, 2]])
    """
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
def tril(x: Data, k: int = 0) -> Any:
    """The lower triangle: x with zeros above a diagonal.

    Parameters
    ----------
    x : array of shape (..., m, n)
        The matrices.

    Examples
    --------
    >>> ag.tril([[1, 2], [3, 4]])
    array([[1, 0],
           [3, 4]])
    """
    return _triangle(x, k, lower=True)


@typed
def triu(x: Data, k: int = 0) -> Any:
    """The upper triangle: x with zeros below a diagonal.

    Parameters
    ----------
    x : array of shape (..., m, n)
        The matrices.

    Examples
    --------
    >>> ag.triu([[1, 2], [3, 4]])
    array([[1, 2],
           [0, 4]])
    """
    return _triangle(x, k - 1, lower=False)
