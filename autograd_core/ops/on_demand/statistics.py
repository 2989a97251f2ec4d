"""More statistics: weighted means, quantiles, and covariances."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import dtype_of, is_weak, pack, shape_of
from ..indexing import ARRAY, scatter
from ..reductions import Axis, axes_of, count_of, restore_axes
from ..sequences import _argpartition, rows_over
from ..shapes import flat_if_none
from ..signatures import Data, DType, typed

__all__ = [
    "average", "bincount", "corrcoef", "cov", "median", "partition", "percentile", "ptp",
    "quantile",
]  # fmt: skip


def average(
    a: Data,
    axis: Axis = None,
    weights: Data | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean over the given axes.

    Parameters
    ----------
    weights : array or None
        It has the shape of a, or the shape of the given axes. None means equal weights.
    returned : bool
        If true, return the pair (mean, sum of the weights).

    Examples
    --------
    >>> print(ag.average([0.0, 4.0], weights=[1, 3]))
    3.0
    """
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
                    f"nor its axis={axis}. Pass the axis that the weights belong to."
                )
            weights = ops.transpose(weights, np.argsort(given).tolist())
            weights = weights.reshape([n if i in axes else 1 for i, n in enumerate(a.shape)])
        total = ops.sum(weights, axes, keepdims=keepdims)
        ops.require(total != 0, total, message="average: the weights add up to {}.")
        mean = ops.sum(a * weights, axes, keepdims=keepdims) / total
    return (mean, ops.broadcast_to(total, shape_of(mean))) if returned else mean


@typed
def bincount(x: Data, weights: Data | None = None, minlength: int = 0) -> Any:
    """Count how often each whole number occurs, or add up its weights.

    Parameters
    ----------
    x : array of int, of shape (n,)
        Numbers from 0 up.
    weights : array of shape (n,), or None
        What each entry adds to its number's total. None means 1.
    minlength : int
        The smallest length of the result.

    Returns
    -------
    array of shape (max(x) + 1,), or longer

    Examples
    --------
    >>> ag.bincount([0, 2, 2], weights=[1.0, 2.0, 3.0])
    array([1., 0., 5.])
    """
    x = np.asarray(x)  # its values decide the result's length
    counts = np.bincount(x, minlength=minlength)
    if weights is None:
        return counts
    if shape_of(weights) != x.shape:
        raise ValueError(f"bincount: {len(x)} entries got weights of shape {shape_of(weights)}.")
    return scatter(ops.astype(weights, float), x.astype(int), pattern=(ARRAY,), shape=counts.shape)


@typed
def cov(
    m: Data,
    y: Data | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Data | None = None,
    aweights: Data | None = None,
    *,
    dtype: DType = None,
) -> Any:
    """The covariance matrix of several variables.

    Parameters
    ----------
    m, y : arrays of shape (variables, n) or (n,)
        The n observations of each variable. `y` is optional, and adds more variables.
    rowvar : bool
        If false, the variables are the columns.
    bias : bool
        If true, divide by n instead of n − 1.
    ddof : int or None
        If given, divide by n − ddof.
    fweights, aweights : arrays of shape (n,), or None
        How often each observation occurred, and how important it is.
    dtype : dtype or None
        The type to compute in. None means float64.

    Returns
    -------
    array of shape (variables, variables)
        For one variable, a single number.

    Examples
    --------
    >>> ag.cov([[0, 1, 2], [4, 2, 0]])
    array([[ 1., -2.],
           [-2.,  4.]])
    """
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
def corrcoef(x: Data, y: Data | None = None, rowvar: bool = True, *, dtype: DType = None) -> Any:
    """The matrix of the correlation coefficients of several variables.

    Parameters
    ----------
    x, y : arrays of shape (variables, n) or (n,)
        The n observations of each variable. `y` is optional, and adds more variables.
    rowvar : bool
        If false, the variables are the columns.
    dtype : dtype or None
        The type to compute in. None means float64.

    Returns
    -------
    array of shape (variables, variables)
        For one variable, a single number.

    Examples
    --------
    >>> ag.corrcoef([0, 1, 2], [4, 2, 0])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    c = cov(x, y, rowvar, dtype=dtype)
    if not shape_of(c):
        return c / c
    spreads = ops.sqrt(ops.diagonal(c))
    c = c / spreads[:, None] / spreads
    return c + ops.stop_gradient(ops.clip(c, -1, 1) - c)  # only rounding goes past ±1


def _in_order(a: Any, axis: Axis) -> Any:
    """Sorted rows. A row that has a NaN becomes all NaN."""
    rows = ops.sort(rows_over(a, axes_of(a, axis)))
    if not rows.shape[-1]:
        raise ValueError(f"shape {shape_of(a)} has no entries along axis {axis}.")
    return ops.where(ops.isnan(rows[..., -1:]), rows[..., -1:], rows)


@typed
def median(a: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The middle entry in sorted order, or the mean of the middle two.

    Examples
    --------
    >>> print(ag.median([1.0, 9.0, 2.0]))
    2.0
    """
    rows = _in_order(a, axis)
    middle = ops.mean(rows[..., (rows.shape[-1] - 1) // 2 : rows.shape[-1] // 2 + 1], -1)
    return restore_axes(middle, a, axes_of(a, axis)) if keepdims else middle


_ROUNDED = {"lower": ops.floor, "higher": ops.ceil, "nearest": ops.rint}


@typed
def quantile(
    a: Data, q: Data, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    """The value below which a fraction q of the entries lie.

    Parameters
    ----------
    q : number or array
        Fractions from 0 to 1. The axes of q come first in the result.
    method : str
        How to choose between two entries: any method of `np.quantile`.

    Examples
    --------
    >>> ag.quantile([0.0, 10.0, 20.0], [0.25, 0.5])
    array([ 5., 10.])
    """
    q, rows = pack(q), ops.moveaxis(_in_order(a, axis), -1, 0)
    last = len(rows) - 1
    ops.require((q >= 0) & (q <= 1), q, message="quantile: q must be from 0 to 1, got {}.")
    place = ops.astype(q, float) * last
    if method in _ROUNDED:
        place = _ROUNDED[method](place)
    elif method == "midpoint":
        place = (ops.floor(place) + ops.ceil(place)) / 2
    elif method != "linear":  # the quantile of the positions says where to look
        place = np.quantile(np.arange(last + 1.0), np.asarray(q), method=method)  # type: ignore[call-overload]
    below = ops.astype(ops.minimum(ops.floor(place), max(last - 1, 0)), int)
    low, high = ops.index(rows, below), ops.index(rows, ops.minimum(below + 1, last))
    part = ops.reshape(place - below, shape_of(q) + (1,) * (rows.ndim - 1))
    result = ops.where(part < 0.5, low + (high - low) * part, high - (high - low) * (1 - part))
    if method in _ROUNDED:
        result = ops.where(part == 0, low, high)
    example = 0.5 if is_weak(q) else np.ones(shape_of(q), dtype_of(q)) / 2
    like = np.quantile(np.zeros(2, dtype_of(a)), example, method=method)  # type: ignore[call-overload]
    kept = [1 if i in axes_of(a, axis) else n for i, n in enumerate(shape_of(a))]
    result = ops.astype(result, like.dtype)
    return ops.reshape(result, (*shape_of(q), *kept)) if keepdims else result


@typed
def percentile(
    a: Data, q: Data, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    """The value below which q percent of the entries lie.

    Parameters
    ----------
    q : number or array
        Percentages from 0 to 100. The axes of q come first in the result.
    method : str
        How to choose between two entries: any method of `np.quantile`.

    Examples
    --------
    >>> ag.percentile([0.0, 10.0, 20.0], [25, 50])
    array([ 5., 10.])
    """
    return quantile(a, pack(q) / 100, axis, method=method, keepdims=keepdims)


@typed
def partition(a: Data, kth: int | Sequence[int], axis: int | None = -1) -> Any:
    """Put one entry where sorting would, with the smaller entries before it and the larger after.

    Parameters
    ----------
    kth : int or sequence of int
        The position of that entry in sorted order.

    Examples
    --------
    >>> ag.partition([30, 10, 20], 1)
    array([10, 20, 30])
    """
    a, axis = flat_if_none(a, axis)
    order = _argpartition(a, kth=tuple(np.ravel(kth).tolist()), axis=axis)
    return ops.take_along_axis(a, order, axis)


@typed
def ptp(a: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The range ("peak to peak"): the largest entry minus the smallest.

    Examples
    --------
    >>> print(ag.ptp([3, 1, 7]))
    6
    """
    return ops.max(a, axis, keepdims=keepdims) - ops.min(a, axis, keepdims=keepdims)
