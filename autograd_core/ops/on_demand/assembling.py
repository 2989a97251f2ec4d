"""More ways to split, rotate and join arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ... import ops
from ...engine.operand import dtype_of, pack, shape_of
from ..composed.joining import cut
from ..indexing import along
from ..shapes import flat_if_none
from ..signatures import Data, typed
from ..views import separate

__all__ = [
    "apply_along_axis", "array_split", "atleast_3d", "block", "broadcast_arrays", "delete",
    "diagflat", "dsplit", "dstack", "fliplr", "flipud", "hsplit", "insert", "meshgrid", "resize",
    "rollaxis", "rot90", "unstack", "vsplit",
]  # fmt: skip

Sections = int | Sequence[int]


def array_split(ary: Data, indices_or_sections: Sections, axis: int = 0) -> list[Any]:
    """Like `split`, but the pieces may have different lengths.

    Parameters
    ----------
    indices_or_sections : int or sequence of int
        The number of pieces, or the positions to cut at.

    Returns
    -------
    list of arrays

    Examples
    --------
    >>> ag.array_split(np.arange(3), 2)
    [array([0, 1]), array([2])]
    """
    return cut(np.array_split, ary, indices_or_sections, axis)


def hsplit(ary: Data, indices_or_sections: Sections) -> list[Any]:
    """`split` along the second axis, or along a vector's only axis.

    Returns
    -------
    list of arrays

    Examples
    --------
    >>> ag.hsplit(np.ones((2, 4)), 2)[0].shape
    (2, 2)
    """
    return ops.split(ary, indices_or_sections, int(len(shape_of(ary)) > 1))


def vsplit(ary: Data, indices_or_sections: Sections) -> list[Any]:
    """`split` along the first axis, for an array with at least two axes.

    Returns
    -------
    list of arrays

    Examples
    --------
    >>> ag.vsplit(np.ones((2, 4)), 2)[0].shape
    (1, 4)
    """
    return ops.split(_with_axes("vsplit", ary, 2), indices_or_sections, 0)


def dsplit(ary: Data, indices_or_sections: Sections) -> list[Any]:
    """`split` along the third axis.

    Returns
    -------
    list of arrays

    Examples
    --------
    >>> ag.dsplit(np.ones((2, 3, 4)), 2)[0].shape
    (2, 3, 2)
    """
    return ops.split(ary, indices_or_sections, 2)


def unstack(x: Data, *, axis: int = 0) -> tuple[Any, ...]:
    """The slices along an axis. This undoes `stack`.

    Returns
    -------
    tuple of arrays
        Each has the shape of x without `axis`.

    Examples
    --------
    >>> ag.unstack([[1, 2], [3, 4]])
    (array([1, 2]), array([3, 4]))
    """
    return tuple(ops.moveaxis(x, axis, 0))


def _with_axes(name: str, x: Any, least: int) -> Any:
    if len(shape_of(x)) < least:
        raise ValueError(f"{name}: expected at least {least} axes, got shape {shape_of(x)}.")
    return pack(x)


def atleast_3d(x: Data, *others: Data) -> Any:
    """x with at least three axes: (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1).

    Parameters
    ----------
    *others : arrays
        More inputs. With them, the result is a tuple.

    Examples
    --------
    >>> ag.atleast_3d([1, 2]).shape
    (1, 2, 1)
    """
    if others:
        return tuple(map(atleast_3d, (x, *others)))
    return ops.reshape(x, np.atleast_3d(np.broadcast_to(False, shape_of(x))).shape)


@typed
def dstack(tup: Sequence[Data]) -> Any:
    """Join arrays along the third axis.

    Parameters
    ----------
    tup : sequence of arrays
        After `atleast_3d`, their shapes must be equal except along that axis.

    Examples
    --------
    >>> ag.dstack([[1, 2], [3, 4]]).shape
    (1, 2, 2)
    """
    return ops.concatenate([atleast_3d(x) for x in tup], 2)


def block(arrays: Data) -> Any:
    """Build one array from nested lists of blocks.

    Parameters
    ----------
    arrays : nested lists of arrays
        The innermost lists are joined along the last axis, the next along the axis before it.

    Examples
    --------
    >>> ag.block([[np.eye(2), np.ones((2, 1))]])
    array([[1., 0., 1.],
           [0., 1., 1.]])
    """

    def depth(x: Any) -> int:
        if isinstance(x, tuple):
            raise TypeError("block: arrange the blocks in lists, not in tuples.")
        depths = {1 + depth(item) for item in x} if isinstance(x, list) else {0}
        if len(depths) != 1:
            raise ValueError("block: nest all blocks equally deep, and use no empty list.")
        return depths.pop()

    def most_axes(x: Any) -> int:
        return max(map(most_axes, x)) if isinstance(x, list) else len(shape_of(x))

    def join(x: Any, level: int) -> Any:
        if level:
            return ops.concatenate([join(item, level - 1) for item in x], -level)
        return ops.reshape(x, (1,) * (ndim - len(shape_of(x))) + shape_of(x))

    ndim = max(depth(arrays), most_axes(arrays))
    return separate(join(arrays, depth(arrays)), [])


def broadcast_arrays(*args: Any) -> tuple[Any, ...]:
    """Broadcast several arrays to their common shape.

    Parameters
    ----------
    *args : arrays
        Their shapes must broadcast together.

    Returns
    -------
    tuple of read-only arrays

    Examples
    --------
    >>> ag.broadcast_arrays([1, 2], 0)
    (array([1, 2]), array([0, 0]))
    """
    shape = np.broadcast_shapes(*map(shape_of, args))
    return tuple(ops.broadcast_to(x, shape) for x in args)


def meshgrid(
    *xi: Data, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Any, ...]:
    """The coordinates of every point of a grid.

    Parameters
    ----------
    *xi : vectors
        The coordinates along each axis.
    copy : bool
        If false, the results are views of the inputs.
    sparse : bool
        If true, each result has length 1 along the other axes.
    indexing : "xy" or "ij"
        For vectors of length m and n, "ij" gives the shape (m, n), and "xy" gives (n, m).

    Returns
    -------
    tuple of arrays
        One for each input.

    Examples
    --------
    >>> ag.meshgrid([1, 2, 3], [4, 5])[0]
    array([[1, 2, 3],
           [1, 2, 3]])
    """
    blanks = [np.broadcast_to(False, shape_of(x)) for x in xi]
    layout = np.meshgrid(*blanks, sparse=True, indexing=indexing)  # type: ignore[call-overload]
    lines = tuple(ops.reshape(x, line.shape) for x, line in zip(xi, layout, strict=True))
    grids = lines if sparse else broadcast_arrays(*lines)
    return tuple(x.copy() for x in grids) if copy else grids


@typed
def flipud(m: Data) -> Any:
    """Reverse the order of the rows (the first axis).

    Examples
    --------
    >>> ag.flipud([[1, 2], [3, 4]])[0]
    array([3, 4])
    """
    return ops.flip(m, 0)


@typed
def fliplr(m: Data) -> Any:
    """Reverse the order of the columns (the second axis).

    Examples
    --------
    >>> ag.fliplr([[1, 2], [3, 4]])[0]
    array([2, 1])
    """
    return ops.flip(m, 1)


@typed
def rot90(m: Data, k: int = 1, axes: Sequence[int] = (0, 1)) -> Any:
    """Rotate an array by a multiple of 90 degrees.

    Parameters
    ----------
    k : int
        The number of quarter turns.
    axes : pair of int
        The rotation goes from the first of these axes towards the second.

    Examples
    --------
    >>> ag.rot90([[1, 2], [3, 4]])
    array([[2, 4],
           [1, 3]])
    """
    first, second = normalize_axis_tuple(axes, len(shape_of(m)))
    for _ in range(k % 4):
        m = ops.swapaxes(ops.flip(m, second), first, second)
    return pack(m)


@typed
def rollaxis(a: Data, axis: int, start: int = 0) -> Any:
    """Move one axis so that it comes before another. `moveaxis` is easier to use.

    Parameters
    ----------
    axis, start : int
        The axis to move, and the axis that it is put before.

    Examples
    --------
    >>> ag.rollaxis(np.ones((2, 3, 4)), 2).shape
    (4, 2, 3)
    """
    return ops.transpose(a, np.rollaxis(np.empty(range(len(shape_of(a)))), axis, start).shape)


@typed
def diagflat(v: Data, k: int = 0) -> Any:
    """A square matrix with all the entries of v on one diagonal.

    Examples
    --------
    >>> ag.diagflat([[1], [2]])
    array([[1, 0],
           [0, 2]])
    """
    return ops.diag(ops.ravel(v), k)


@typed
def delete(arr: Data, obj: Any, axis: int | None = None) -> Any:
    """A new array without some positions along an axis.

    Parameters
    ----------
    obj : int, slice or array of int or bool
        The positions to leave out.

    Examples
    --------
    >>> ag.delete([10, 20, 30], 1)
    array([10, 30])
    """
    arr, axis = flat_if_none(arr, axis)
    return along(arr, axis, np.delete(np.arange(shape_of(arr)[axis]), obj))


@typed
def insert(arr: Data, obj: Any, values: Data, axis: int | None = None) -> Any:
    """A new array with `values` put in along an axis.

    Parameters
    ----------
    obj : int, slice or array of int
        The values go before these positions.
    values : array
        The new entries. They broadcast to the space that is made for them.

    Examples
    --------
    >>> ag.insert([10, 30], 1, 20)
    array([10, 20, 30])
    """
    old, new = ops.ravel(arr), ops.astype(ops.ravel(values), dtype_of(arr))
    # NumPy inserts the entries' numbers, and so tells us where each comes from.
    numbers = np.arange(old.size + new.size)
    mine, theirs = numbers[: old.size].reshape(shape_of(arr)), numbers[old.size :]
    sources = np.insert(mine, obj, theirs.reshape(shape_of(values)), axis)
    return ops.concatenate([old, new])[sources]


@typed
def resize(a: Data, new_shape: int | Sequence[int]) -> Any:
    """An array of a new shape, filled with the entries of a, repeated as often as needed.

    Parameters
    ----------
    new_shape : int or tuple of int
        The shape of the result.

    Examples
    --------
    >>> ag.resize([1, 2], 5)
    array([1, 2, 1, 2, 1])
    """
    a = ops.ravel(a)
    return a[np.resize(np.arange(a.size), new_shape)]


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Data, *args: Any, **keywords: Any
) -> Any:
    """Call a function on each row along an axis, in a Python loop. `vmap` is faster.

    Parameters
    ----------
    func1d : callable
        It takes a vector. The shape of its result takes the place of `axis`.
    *args, **keywords
        More arguments for `func1d`.

    Examples
    --------
    >>> ag.apply_along_axis(ag.sum, 1, [[1, 2], [3, 4]])
    array([3, 7])
    """
    axis = normalize_axis_index(axis, len(shape_of(arr)))
    rows = ops.moveaxis(arr, axis, -1)
    others = rows.shape[:-1]
    results = ops.stack([func1d(rows[i], *args, **keywords) for i in np.ndindex(others)])
    results, added = ops.reshape(results, others + results.shape[1:]), results.ndim - 1
    return ops.moveaxis(results, range(-added, 0), range(axis, axis + added))
