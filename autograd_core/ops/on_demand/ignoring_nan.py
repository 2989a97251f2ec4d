"""Statistics that leave out NaN entries."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import dtype_of, pack
from ..reductions import Axis, in_dtype
from ..signatures import Data, DType, typed

__all__ = ["nancumsum", "nanmax", "nanmean", "nanmin", "nanprod", "nanstd", "nansum", "nanvar"]


def _filled(a: Any, value: float) -> Any:
    return ops.where(ops.isnan(a), value, a) if dtype_of(a).kind == "f" else pack(a)


def _per_entry(total: Any, a: Any, axis: Axis, keepdims: bool, ddof: float = 0) -> Any:
    """`total / (count - ddof)`, counting the entries that are not NaN. NaN if there are too few."""
    count = ops.sum(~ops.isnan(a), axis, keepdims=keepdims) - ddof
    count = ops.astype(count, np.result_type(dtype_of(total), 1.0))
    return ops.where(count > 0, total / ops.sidestep(count, count <= 0), math.nan)


@typed
def nansum(a: Data, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Any:
    """Like `sum`, but NaN entries are left out, and get no gradient.

    Examples
    --------
    >>> print(ag.nansum([1.0, np.nan, 3.0]))
    4.0
    """
    return ops.sum(_filled(a, 0), axis, dtype, keepdims=keepdims)


@typed
def nanprod(a: Data, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Any:
    """Like `prod`, but NaN entries are left out, and get no gradient.

    Examples
    --------
    >>> print(ag.nanprod([2.0, np.nan, 3.0]))
    6.0
    """
    return ops.prod(_filled(a, 1), axis, dtype, keepdims=keepdims)


@typed
def nancumsum(a: Data, axis: int | None = None, dtype: DType = None) -> Any:
    """Like `cumsum`, but NaN entries count as 0, and get no gradient.

    Examples
    --------
    >>> ag.nancumsum([1.0, np.nan, 3.0])
    array([1., 1., 4.])
    """
    return ops.cumsum(_filled(a, 0), axis, dtype)


@typed
def nanmean(a: Data, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Any:
    """Like `mean`, but NaN entries are left out, and get no gradient.

    Examples
    --------
    >>> print(ag.nanmean([1.0, np.nan, 3.0]))
    2.0
    """
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise TypeError(f"nanmean: dtype must be float32 or float64, got {np.dtype(dtype)}.")
    return _per_entry(nansum(a, axis, dtype, keepdims=keepdims), a, axis, keepdims)


@typed
def nanvar(
    a: Data, axis: Axis = None, dtype: DType = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    """Like `var`, but NaN entries are left out, and get no gradient.

    Examples
    --------
    >>> print(ag.nanvar([1.0, np.nan, 5.0]))
    4.0
    """
    deviations = in_dtype(pack(a), dtype) - nanmean(a, axis, dtype, keepdims=True)
    total = ops.sum(ops.square(ops.keep(deviations, ~ops.isnan(a))), axis, keepdims=keepdims)
    return _per_entry(total, a, axis, keepdims, ddof)


@typed
def nanstd(
    a: Data, axis: Axis = None, dtype: DType = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    """Like `std`, but NaN entries are left out, and get no gradient.

    Examples
    --------
    >>> print(ag.nanstd([1.0, np.nan, 5.0]))
    2.0
    """
    return ops.root(nanvar(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def _unless_all_nan(result: Any, a: Any, axis: Axis, keepdims: bool) -> Any:
    empty = ops.all(ops.isnan(a), axis, keepdims=keepdims)
    return ops.where(empty, math.nan, result) if dtype_of(a).kind == "f" else result


@typed
def nanmax(a: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """Like `max`, but NaN entries are left out, and get no gradient.

    Examples
    --------
    >>> print(ag.nanmax([1.0, np.nan, 3.0]))
    3.0
    """
    largest = ops.max(_filled(a, -math.inf), axis, keepdims=keepdims)
    return _unless_all_nan(largest, a, axis, keepdims)


@typed
def nanmin(a: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """Like `min`, but NaN entries are left out, and get no gradient.

    Examples
    --------
    >>> print(ag.nanmin([1.0, np.nan, 3.0]))
    1.0
    """
    smallest = ops.min(_filled(a, math.inf), axis, keepdims=keepdims)
    return _unless_all_nan(smallest, a, axis, keepdims)
