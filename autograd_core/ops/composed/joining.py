"""Joining, splitting and padding, made of `concatenate` and indexing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ...engine.operand import Operand, dtype_of, is_weak, pack, shape_of
from ..casting import astype
from ..indexing import along
from ..shapes import broadcast_to, concatenate
from ..signatures import Data, DType, typed
from ..views import separate
from .arranging import atleast_1d, atleast_2d, expand_dims, ravel


def array(object: Data, dtype: DType = None) -> Any:
    """Like `np.array`, but the nested lists may hold Tensors and Values.

    Parameters
    ----------
    object : nested lists of numbers, arrays, Values or Tensors
        The entries.
    dtype : dtype or None
        The type of the result. By default, Python numbers do not turn float32 into float64.

    Examples
    --------
    >>> ag.array([ag.Value(1.0), 2.0]).shape
    (2,)
    """
    result = pack(object)
    if not isinstance(result, Operand):
        return np.array(object, dtype)
    if dtype is None and _widths(object) == {4}:
        dtype = np.float32
    return separate(result, [object]) if dtype is None else astype(result, dtype)


def _widths(x: Any) -> set[int]:
    """The sizes of the floating-point types in nested lists. A number or a Value has none."""
    if isinstance(x, list | tuple):
        return set().union(*map(_widths, x))
    weak = is_weak(x) or dtype_of(x).kind != "f"
    return set() if weak else {dtype_of(x).itemsize}


@typed
def hstack(arrays: Sequence[Data]) -> Any:
    """Join arrays side by side: vectors end to end, and others along their second axis.

    Examples
    --------
    >>> ag.hstack([[1, 2], [3]])
    array([1, 2, 3])
    """
    pieces = [atleast_1d(x) for x in arrays]
    return concatenate(pieces, 1 if pieces and pieces[0].ndim > 1 else 0)


@typed
def vstack(arrays: Sequence[Data]) -> Any:
    """Join arrays along their first axis. A vector counts as a row.

    Examples
    --------
    >>> ag.vstack([[1, 2], [3, 4]])
    array([[1, 2],
           [3, 4]])
    """
    return concatenate([atleast_2d(x) for x in arrays])


@typed
def column_stack(arrays: Sequence[Data]) -> Any:
    """Join arrays along their second axis. A vector counts as a column.

    Examples
    --------
    >>> ag.column_stack([[1, 2], [3, 4]])
    array([[1, 3],
           [2, 4]])
    """
    return hstack([x if len(shape_of(x)) > 1 else expand_dims(ravel(x), 1) for x in arrays])


@typed
def append(x: Data, values: Data, axis: int | None = None) -> Any:
    """A new array with `values` after the entries of x.

    Parameters
    ----------
    values : array
        With an `axis`, it has the shape of x except along that axis.

    Examples
    --------
    >>> ag.append([1, 2], 3)
    array([1, 2, 3])
    """
    return concatenate([x, values], axis)


def split(x: Data, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Any]:
    """Cut an array into pieces along an axis.

    Returns
    -------
    list of arrays
        The pieces, which are views of x.

    Examples
    --------
    >>> ag.split(np.arange(4), 2)
    [array([0, 1]), array([2, 3])]
    """
    return cut(np.split, x, indices_or_sections, axis)


def cut(splitter: Callable[..., Any], x: Any, indices_or_sections: Any, axis: int) -> list[Any]:
    """The pieces of x that one of NumPy's functions would make."""
    x = pack(x)
    positions = np.arange(shape_of(x)[normalize_axis_index(axis, len(shape_of(x)))])
    return [
        along(x, axis, slice(run[0], run[-1] + 1) if len(run) else slice(0))
        for run in splitter(positions, indices_or_sections)
    ]


@typed
def pad(x: Data, pad_width: Any, mode: Any = "constant", *, constant_values: Data = 0) -> Any:
    """Add a border around an array.

    Parameters
    ----------
    pad_width : int, (before, after), or one such pair for each axis
        The width of the border.
    mode : "constant", "edge", "reflect", "symmetric" or "wrap"
        How the border is filled, as in `np.pad`.
    constant_values : number, (before, after), or one such pair for each axis
        The border's value in the mode "constant".

    Examples
    --------
    >>> ag.pad([1, 2], (1, 2))
    array([0, 1, 2, 0, 0])
    """
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise ValueError(
            f"pad: mode {mode!r} has no differentiable version here. Use 'constant', 'edge', "
            "'reflect', 'symmetric' or 'wrap'."
        )
    x = pack(x)
    ndim = len(shape_of(x))
    widths = np.broadcast_to(pad_width, (ndim, 2))
    if widths.dtype.kind not in "iu" or (widths < 0).any():
        raise ValueError(f"pad: the widths must be integers from 0 up, got {pad_width!r}.")
    fills = broadcast_to(astype(constant_values, dtype_of(x)), (ndim, 2))
    for axis, width in enumerate(widths):
        shape = shape_of(x)
        if mode == "constant":
            before, after = (
                broadcast_to(fills[axis, side], (*shape[:axis], width[side], *shape[axis + 1 :]))
                for side in (0, 1)
            )
            x = concatenate([before, x, after], axis)
        else:
            x = along(x, axis, np.pad(np.arange(shape[axis]), width, mode))
    return x
