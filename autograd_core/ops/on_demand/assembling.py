"""More ways to cut arrays up, turn them and put them together."""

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
from ..signatures import typed
from ..views import separate

__all__ = [
    "apply_along_axis", "array_split", "atleast_3d", "block", "broadcast_arrays", "delete",
    "diagflat", "dsplit", "dstack", "fliplr", "flipud", "hsplit", "insert", "meshgrid", "resize",
    "rollaxis", "rot90", "unstack", "vsplit",
]  # fmt: skip

Sections = int | Sequence[int]


def array_split(ary: Any, indices_or_sections: Sections, axis: int = 0) -> list[Any]:
    """`split`, where the pieces need not be equal."""
    return cut(np.array_split, ary, indices_or_sections, axis)


def hsplit(ary: Any, indices_or_sections: Sections) -> list[Any]:
    """`split` between columns, or along a vector."""
    return ops.split(ary, indices_or_sections, int(len(shape_of(ary)) > 1))


def vsplit(ary: Any, indices_or_sections: Sections) -> list[Any]:
    """`split` between rows."""
    return ops.split(_with_axes("vsplit", ary, 2), indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Sections) -> list[Any]:
    """`split` along the third axis."""
    return ops.split(ary, indices_or_sections, 2)


def unstack(x: Any, *, axis: int = 0) -> tuple[Any, ...]:
    """The slices along an axis."""
    return tuple(ops.moveaxis(x, axis, 0))


def _with_axes(name: str, x: Any, least: int) -> Any:
    if len(shape_of(x)) < least:
        raise ValueError(f"{name}: expected at least {least} axes, got shape {shape_of(x)}.")
    return pack(x)


def atleast_3d(x: Any, *others: Any) -> Any:
    """x with at least three axes; a vector lies along the second."""
    if others:
        return tuple(map(atleast_3d, (x, *others)))
    return ops.reshape(x, np.atleast_3d(np.broadcast_to(False, shape_of(x))).shape)


@typed
def dstack(tup: Sequence[Any]) -> Any:
    """The arrays one behind the other, along the third axis."""
    return ops.concatenate([atleast_3d(x) for x in tup], 2)


def block(arrays: Any) -> Any:
    """One array from nested lists of blocks. The innermost lists join along the last axis."""

    def depth(x: Any) -> int:
        if isinstance(x, tuple):
            raise TypeError("block: arrange the blocks in lists, not in tuples.")
        depths = {1 + depth(item) for item in x} if isinstance(x, list) else {0}
        if len(depths) != 1:
            raise ValueError("block: every block must lie equally deep, and no list be empty.")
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
    """The arrays, each broadcast to the shape of them all."""
    shape = np.broadcast_shapes(*map(shape_of, args))
    return tuple(ops.broadcast_to(x, shape) for x in args)


def meshgrid(
    *xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Any, ...]:
    """The coordinates of each point of a grid. Without `copy` they are read-only views."""
    blanks = [np.broadcast_to(False, shape_of(x)) for x in xi]
    layout = np.meshgrid(*blanks, sparse=True, indexing=indexing)  # type: ignore[call-overload]
    lines = tuple(ops.reshape(x, line.shape) for x, line in zip(xi, layout, strict=True))
    grids = lines if sparse else broadcast_arrays(*lines)
    return tuple(x.copy() for x in grids) if copy else grids


@typed
def flipud(m: Any) -> Any:
    """The rows in reverse order."""
    return ops.flip(m, 0)


@typed
def fliplr(m: Any) -> Any:
    """The columns in reverse order."""
    return ops.flip(m, 1)


@typed
def rot90(m: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> Any:
    """m turned by k quarter turns, from the first of the axes towards the second."""
    first, second = normalize_axis_tuple(axes, len(shape_of(m)))
    for _ in range(k % 4):
        m = ops.swapaxes(ops.flip(m, second), first, second)
    return pack(m)


@typed
def rollaxis(a: Any, axis: int, start: int = 0) -> Any:
    """a with one axis moved to lie before another."""
    return ops.transpose(a, np.rollaxis(np.empty(range(len(shape_of(a)))), axis, start).shape)


@typed
def diagflat(v: Any, k: int = 0) -> Any:
    """The matrix with all of v's entries on its kth diagonal."""
    return ops.diag(ops.ravel(v), k)


@typed
def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    """The array without the slices that `obj` names."""
    arr, axis = flat_if_none(arr, axis)
    return along(arr, axis, np.delete(np.arange(shape_of(arr)[axis]), obj))


@typed
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """The array with `values` put in before the positions that `obj` names."""
    old, new = ops.ravel(arr), ops.astype(ops.ravel(values), dtype_of(arr))
    # NumPy inserts the entries' numbers, and so tells us where each comes from.
    numbers = np.arange(old.size + new.size)
    mine, theirs = numbers[: old.size].reshape(shape_of(arr)), numbers[old.size :]
    sources = np.insert(mine, obj, theirs.reshape(shape_of(values)), axis)
    return ops.concatenate([old, new])[sources]


@typed
def resize(a: Any, new_shape: Any) -> Any:
    """An array of the new shape, filled with a's entries over and over."""
    a = ops.ravel(a)
    return a[np.resize(np.arange(a.size), new_shape)]


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **keywords: Any
) -> Any:
    """A function of each row along an axis, in a Python loop. `vmap` is quicker."""
    axis = normalize_axis_index(axis, len(shape_of(arr)))
    rows = ops.moveaxis(arr, axis, -1)
    others = rows.shape[:-1]
    results = ops.stack([func1d(rows[i], *args, **keywords) for i in np.ndindex(others)])
    results, added = ops.reshape(results, others + results.shape[1:]), results.ndim - 1
    return ops.moveaxis(results, range(-added, 0), range(axis, axis + added))
