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
from ..signatures import typed
from ..views import separate
from .arranging import atleast_1d, atleast_2d, expand_dims, ravel


def array(object: Any, dtype: Any = None) -> Any:
    """`np.array` for nested lists that hold tracked values. Numbers do not widen float32."""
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
def hstack(arrays: Sequence[Any]) -> Any:
    """The arrays side by side: vectors end to end, others along their second axis."""
    pieces = [atleast_1d(x) for x in arrays]
    return concatenate(pieces, 1 if pieces and pieces[0].ndim > 1 else 0)


@typed
def vstack(arrays: Sequence[Any]) -> Any:
    """The arrays one below the other; a vector counts as a row."""
    return concatenate([atleast_2d(x) for x in arrays])


@typed
def column_stack(arrays: Sequence[Any]) -> Any:
    """The arrays side by side; a vector counts as a column."""
    return hstack([x if len(shape_of(x)) > 1 else expand_dims(ravel(x), 1) for x in arrays])


@typed
def append(x: Any, values: Any, axis: int | None = None) -> Any:
    """x followed by `values`."""
    return concatenate([x, values], axis)


def split(x: Any, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Any]:
    """x cut into so many equal pieces, or cut at the given positions."""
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
def pad(x: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Any:
    """x with a border. `mode` is "constant", "edge", "reflect", "symmetric" or "wrap"."""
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
