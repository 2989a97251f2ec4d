"""More statistics: weighted, of order, of several variables, and of data with NaNs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import Operand, dtype_of, is_number, pack, shape_of
from ..indexing import ARRAY, scatter
from ..reductions import Axis, axes_of, count_of, in_dtype, restore_axes
from ..sequences import _argpartition, rows_over
from ..shapes import flat_if_none
from ..signatures import typed

__all__ = [
    "average", "bincount", "corrcoef", "cov", "median", "nancumsum", "nanmax", "nanmean",
    "nanmin", "nanprod", "nanstd", "nansum", "nanvar", "partition", "percentile", "ptp",
    "quantile",
]  # fmt: skip


def average(
    a: Any,
    axis: Axis = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, and if `returned` the sum of the weights too."""
    a, axes = pack(a), axes_of(a, axis)
    if weights is None:
        mean = ops.mean(a, axis, keepdims=keepdims)
        total = ops.astype(count_of(a, axes), dtype_of(mean))
    else:
        dtype = np.result_type(dtype_of(a), dtype_of(weights))
        dtype = dtype if dtype_of(a).kind == "f" else np.result_type(dtype, float)
        weights = ops.astype(weights, dtype)
        if weights.shape != shape_of(a):
            given = np.ravel(0 if axis is None else axis) % len(shape_of(a))
            if axis is None or weights.shape != tuple(shape_of(a)[i] for i in given):
                raise ValueError(
                    f"average: weights of shape {weights.shape} fit neither shape {shape_of(a)} "
                    f"nor its axis={axis}. Name the axis that they lie along."
                )
            weights = ops.transpose(weights, np.argsort(given).tolist())
            weights = weights.reshape([n if i in axes else 1 for i, n in enumerate(a.shape)])
        total = ops.sum(weights, axes, keepdims=keepdims)
        ops.require(total != 0, total, message="average: the weights add up to {}.")
        mean = ops.sum(a * weights, axes, keepdims=keepdims) / total
    return (mean, ops.broadcast_to(total, shape_of(mean))) if returned else mean


@typed
def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    """For each whole number, the sum of the weights where x is that number."""
    x = np.asarray(x)  # its values decide the result's length
    counts = np.bincount(x, minlength=minlength)
    if weights is None:
        return counts
    if shape_of(weights) != x.shape:
        raise ValueError(f"bincount: {len(x)} entries got weights of shape {shape_of(weights)}.")
    return scatter(ops.astype(weights, float), x.astype(int), pattern=(ARRAY,), shape=counts.shape)


@typed
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    """The covariance matrix of the rows, or with `rowvar=False` of the columns."""
    tables = [ops.astype(pack(x), dtype or float) for x in (m, y) if x is not None]
    if any(x.ndim > 2 for x in tables):
        raise ValueError(f"cov: expected vectors or matrices, got {[x.shape for x in tables]}.")
    if not rowvar:  # as in NumPy, a y of one row is one variable either way
        tables = [x if i and len(ops.atleast_2d(x)) == 1 else x.T for i, x in enumerate(tables)]
    x, ddof = ops.vstack(tables), int(not bias) if ddof is None else ddof
    count = x.shape[1]
    frequency, importance = (_weights(w, count, x.dtype) for w in (fweights, aweights))
    ops.require(frequency % 1 == 0, frequency, message="cov: fweights are counts, got {}.")
    weights = frequency * importance
    total = weights.sum()
    freedom = total - ddof * (weights * importance).sum() / total
    ops.require(freedom > 0, freedom, message="cov: there are {} degrees of freedom. Lower ddof.")
    x = x - ops.sum(x * weights, 1, keepdims=True) / total
    return ops.squeeze(ops.matmul(x * weights, x.T) / freedom)


def _weights(weights: Any, count: int, dtype: Any) -> Any:
    weights = ops.astype(np.ones(count) if weights is None else pack(weights), dtype)
    if weights.shape != (count,):
        raise ValueError(f"cov: {count} observations got weights of shape {weights.shape}.")
    ops.require(weights >= 0, weights, message="cov: a weight cannot be negative, got {}.")
    return weights


@typed
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    """The correlation matrix of the rows, or with `rowvar=False` of the columns."""
    c = cov(x, y, rowvar, dtype=dtype)
    if not shape_of(c):
        return c / c
    spreads = ops.sqrt(ops.diagonal(c))
    c = c / spreads[:, None] / spreads
    return c + ops.stop_gradient(ops.clip(c, -1, 1) - c)  # only rounding goes past ±1


def _in_order(a: Any, axis: Axis) -> Any:
    """Sorted rows, in which a NaN stands for every entry."""
    rows = ops.sort(rows_over(a, axes_of(a, axis)))
    if not rows.shape[-1]:
        raise ValueError(f"shape {shape_of(a)} has no entries along axis {axis}.")
    return ops.where(ops.isnan(rows[..., -1:]), rows[..., -1:], rows)


@typed
def median(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The middle entry, or the mean of the middle two."""
    rows = _in_order(a, axis)
    middle = ops.mean(rows[..., (rows.shape[-1] - 1) // 2 : rows.shape[-1] // 2 + 1], -1)
    return restore_axes(middle, a, axes_of(a, axis)) if keepdims else middle


_ROUNDED = {"lower": ops.floor, "higher": ops.ceil, "nearest": ops.rint}


@typed
def quantile(
    a: Any, q: Any, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    """The value below which a share q of the entries lie, by any of NumPy's methods."""
    q, rows = pack(q), ops.moveaxis(_in_order(a, axis), -1, 0)
    last = len(rows) - 1
    ops.require((q >= 0) & (q <= 1), q, message="a quantile's share must be in [0, 1], got {}.")
    place = ops.astype(q, float) * last
    if method in _ROUNDED:
        place = _ROUNDED[method](place)
    elif method == "midpoint":
        place = (ops.floor(place) + ops.ceil(place)) / 2
    elif method != "linear":  # the quantile of the positions says where to look
        place = np.quantile(np.arange(last + 1.0), np.asarray(q), method=method)  # type: ignore[call-overload]
    below = ops.astype(ops.minimum(ops.floor(place), max(last - 1, 0)), int)
    low, high = ops.index(rows, below), ops.index(rows, ops.minimum(below + 1, last))
    share = ops.reshape(place - below, shape_of(q) + (1,) * (rows.ndim - 1))
    result = ops.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))
    if method in _ROUNDED:
        result = ops.where(share == 0, low, high)
    example = 0.5 if _is_number(q) else np.ones(shape_of(q), dtype_of(q)) / 2
    like = np.quantile(np.zeros(2, dtype_of(a)), example, method=method)  # type: ignore[call-overload]
    kept = [1 if i in axes_of(a, axis) else n for i, n in enumerate(shape_of(a))]
    result = ops.astype(result, like.dtype)
    return ops.reshape(result, (*shape_of(q), *kept)) if keepdims else result


def _is_number(x: Any) -> bool:
    return is_number(getattr(x, "_data", x) if isinstance(x, Operand) else x)


@typed
def percentile(
    a: Any, q: Any, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    """`quantile`, with q in hundredths."""
    return quantile(a, pack(q) / 100, axis, method=method, keepdims=keepdims)


@typed
def partition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    """The entries with the kth smallest in its place, smaller ones before it and larger after."""
    a, axis = flat_if_none(a, axis)
    order = _argpartition(a, kth=tuple(np.ravel(kth).tolist()), axis=axis)
    return ops.take_along_axis(a, order, axis)


@typed
def ptp(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The largest entry less the smallest."""
    return ops.max(a, axis, keepdims=keepdims) - ops.min(a, axis, keepdims=keepdims)


def _filled(a: Any, value: float) -> Any:
    return ops.where(ops.isnan(a), value, a) if dtype_of(a).kind == "f" else pack(a)


def _per_entry(total: Any, a: Any, axis: Axis, keepdims: bool, ddof: float = 0) -> Any:
    """A total over the number of entries that are not NaN, less ddof; NaN if that leaves none."""
    count = ops.sum(~ops.isnan(a), axis, keepdims=keepdims) - ddof
    count = ops.astype(count, np.result_type(dtype_of(total), 1.0))
    return ops.where(count > 0, total / ops.sidestep(count, count <= 0), math.nan)


@typed
def nansum(a: Any, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """`sum` without the NaNs, which pass on no gradient. So it is with all that follow."""
    return ops.sum(_filled(a, 0), axis, dtype, keepdims=keepdims)


@typed
def nanprod(a: Any, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """`prod` without the NaNs."""
    return ops.prod(_filled(a, 1), axis, dtype, keepdims=keepdims)


@typed
def nancumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    """`cumsum` without the NaNs."""
    return ops.cumsum(_filled(a, 0), axis, dtype)


@typed
def nanmean(a: Any, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    """`mean` without the NaNs."""
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise TypeError(f"nanmean: dtype must be float32 or float64, got {np.dtype(dtype)}.")
    return _per_entry(nansum(a, axis, dtype, keepdims=keepdims), a, axis, keepdims)


@typed
def nanvar(
    a: Any, axis: Axis = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    """`var` without the NaNs."""
    deviations = in_dtype(pack(a), dtype) - nanmean(a, axis, dtype, keepdims=True)
    total = ops.sum(ops.square(ops.keep(deviations, ~ops.isnan(a))), axis, keepdims=keepdims)
    return _per_entry(total, a, axis, keepdims, ddof)


@typed
def nanstd(
    a: Any, axis: Axis = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    """`std` without the NaNs."""
    return ops.root(nanvar(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def _unless_all_nan(result: Any, a: Any, axis: Axis, keepdims: bool) -> Any:
    empty = ops.all(ops.isnan(a), axis, keepdims=keepdims)
    return ops.where(empty, math.nan, result) if dtype_of(a).kind == "f" else result


@typed
def nanmax(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """`max` without the NaNs."""
    largest = ops.max(_filled(a, -math.inf), axis, keepdims=keepdims)
    return _unless_all_nan(largest, a, axis, keepdims)


@typed
def nanmin(a: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """`min` without the NaNs."""
    smallest = ops.min(_filled(a, math.inf), axis, keepdims=keepdims)
    return _unless_all_nan(smallest, a, axis, keepdims)
