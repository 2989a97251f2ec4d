"""Reductions. Inside the ops, `axis` is always a sorted tuple of non-negative axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..engine.operand import FLOAT32, FLOAT64, dtype_of, shape_of
from .casting import astype
from .defining import define
from .shapes import _broadcast_to, _reshape
from .signatures import Data, DType, typed

Axis = int | tuple[int, ...] | None


def axes_of(x: Any, axis: Axis) -> tuple[int, ...]:
    ndim = len(shape_of(x))
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    return tuple(sorted(normalize_axis_tuple(axis, ndim)))


def restore_axes(reduced: Any, x: Any, axis: tuple[int, ...]) -> Any:
    """A reduction of x, with the axes that it lost put back at length 1."""
    shape = tuple(1 if i in axis else n for i, n in enumerate(shape_of(x)))
    return reduced if shape_of(reduced) == shape else _reshape(reduced, shape=shape)


def count_of(x: Any, axis: tuple[int, ...]) -> int:
    shape = shape_of(x)
    return math.prod([shape[i] for i in axis])


# Adding more float32 numbers than this one after another loses more than 1 part in 10⁵.
LONGEST_SUM = 1024


def add_up(x: Any, axis: tuple[int, ...], keepdims: Any) -> Any:
    """NumPy's sum. It is accurate (pairwise) only along rows, so other long sums use float64."""
    if type(x) is np.ndarray and x.size > LONGEST_SUM and x.dtype == FLOAT32:
        terms = x.shape[axis[0]] if len(axis) == 1 else count_of(x, axis)
        if terms > LONGEST_SUM and not _along_rows(x, axis):
            return np.add.reduce(x, axis, FLOAT64, keepdims=keepdims).astype(FLOAT32)
    return np.add.reduce(x, axis, keepdims=keepdims)


def _along_rows(x: Any, axis: tuple[int, ...]) -> bool:
    return x.flags.c_contiguous and axis == tuple(range(x.ndim - len(axis), x.ndim))


def _sum_rule(g: Any, y: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return _broadcast_to(restore_axes(g, x, axis) if shape_of(g) else g, shape=shape_of(x))


def _mean_rule(g: Any, y: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return _sum_rule(g / count_of(x, axis), y, x, axis, keepdims)


def _mean_forward(x: Any, axis: tuple[int, ...], keepdims: Any) -> Any:
    count = count_of(x, axis)
    if count == 0:
        raise ValueError(
            f"mean: shape {shape_of(x)} has no entries along axis {axis}, so the mean would be "
            "0/0. Check that the batch or the selection is not empty."
        )
    return add_up(x if dtype_of(x).kind == "f" else np.asarray(x, float), axis, keepdims) / count


def _extreme_rule(g: Any, y: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    winners = astype(x == restore_axes(y, x, axis), dtype_of(y))  # a tie is split evenly
    return restore_axes(g, x, axis) * (winners / _sum(winners, axis=axis, keepdims=True))


_sum = define("sum", "linear", add_up, _sum_rule)
_mean = define("mean", "linear", _mean_forward, _mean_rule)
_max = define("max", "general", np.maximum.reduce, _extreme_rule, by_rows=True)
_min = define("min", "general", np.minimum.reduce, _extreme_rule, by_rows=True)


def in_dtype(x: Any, dtype: Any) -> Any:
    """NumPy's `dtype=` is the type both of the entries that are combined and of the result."""
    return x if dtype is None else astype(x, dtype)


@typed
def sum(x: Data, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Any:
    """The sum of the entries over the given axes.

    Examples
    --------
    >>> ag.sum([[1, 2], [3, 4]], axis=0)
    array([4, 6])
    """
    return in_dtype(_sum(in_dtype(x, dtype), axis=axes_of(x, axis), keepdims=keepdims), dtype)


@typed
def mean(x: Data, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Any:
    """The mean over the given axes. The mean of no entries raises `ValueError`.

    Examples
    --------
    >>> ag.mean([[1, 2], [3, 4]], axis=0)
    array([2., 3.])
    """
    if dtype is not None and np.dtype(dtype).kind != "f":  # the sum may wrap round, as NumPy's does
        return astype(sum(x, axis, dtype, keepdims=keepdims) / count_of(x, axes_of(x, axis)), dtype)
    return _mean(in_dtype(x, dtype), axis=axes_of(x, axis), keepdims=keepdims)


@typed
def max(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The largest entry. If several are equal, the gradient is split evenly between them.

    Examples
    --------
    >>> ag.grad(ag.max)(np.array([1.0, 3.0, 3.0]))
    array([0. , 0.5, 0.5])
    """
    return _max(x, axis=axes_of(x, axis), keepdims=keepdims)


@typed
def min(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The smallest entry. If several are equal, the gradient is split evenly between them.

    Examples
    --------
    >>> ag.min([[1, 4], [3, 2]], axis=0)
    array([1, 2])
    """
    return _min(x, axis=axes_of(x, axis), keepdims=keepdims)


def unbroadcast(g: Any, shape: tuple[int, ...]) -> Any:
    """Undo broadcasting: an entry that was used many times gets the sum of their gradients."""
    have = shape_of(g)
    if have[1:] == shape and have:  # a bias, the most common case
        return (add_up if type(g) is np.ndarray else _sum)(g, axis=(0,), keepdims=False)
    extra = len(have) - len(shape)
    if extra > 0:
        g, have = _sum(g, axis=tuple(range(extra)), keepdims=False), have[extra:]
    if have == shape:
        return g
    stretched = tuple(
        i for i, n in enumerate(have) if n != 1 and shape[i + len(shape) - len(have)] == 1
    )
    if stretched:
        g = _sum(g, axis=stretched, keepdims=True)
    return g if shape_of(g) == shape else _broadcast_to(g, shape=shape)
