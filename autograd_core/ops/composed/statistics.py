"""Statistics, made of sums."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine.operand import Operand, dtype_of, pack
from ..casting import stop_gradient
from ..elementary import root, square
from ..logic import equal, not_equal, where
from ..reductions import Axis, axes_of, count_of, in_dtype, max, mean, min, sum
from ..signatures import Data, DType, typed


def rescaled(norm: Callable[[Any], Any], x: Any, axis: Axis, p: float = 2) -> Any:
    """`norm(x)`, with x scaled so that its pth powers neither overflow nor underflow.

    A norm is proportional to its argument, so derivatives can treat the scale as a constant.
    """
    if not count_of(x, axes_of(x, axis)):
        return norm(x)
    data = stop_gradient(x._read() if hasattr(x, "_read") else x)
    size = (max if p > 0 else min)(abs(data), axis, keepdims=True)
    limit = float(np.finfo(dtype_of(x)).max) ** (0.5 / builtins.max(p, -p, 1))
    extreme = ((size > limit) & (size < math.inf)) | ((size < 1 / limit) & (size > 0))
    if not isinstance(extreme, Operand) and not np.count_nonzero(extreme):
        return norm(x)
    unit = where(extreme, size, 1)
    return unit * norm(x / unit)


def _deviations(x: Any, axis: Axis, dtype: Any, ddof: float) -> tuple[Any, float]:
    """x minus its mean, and the degrees of freedom."""
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise TypeError(f"a variance needs dtype float32 or float64, got {np.dtype(dtype)}.")
    x = in_dtype(pack(x), dtype)
    count = count_of(x, axes_of(x, axis))
    if count <= ddof:
        raise ValueError(
            f"a variance with ddof={ddof} needs more than {ddof} entries, got {count}. "
            "Lower ddof, or check the axis."
        )
    return x - mean(x, axis, keepdims=True), float(count - ddof)


@typed
def var(
    x: Data, axis: Axis = None, dtype: DType = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    """The variance: the sum of squared distances from the mean, divided by `count - ddof`.

    Examples
    --------
    >>> ag.var([[1.0, 5.0]], axis=1)
    array([4.])
    """
    deviations, freedom = _deviations(x, axis, dtype, ddof)
    return sum(square(deviations), axis, keepdims=keepdims) / freedom


@typed
def std(
    x: Data, axis: Axis = None, dtype: DType = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    """The standard deviation, `sqrt(var(x))`. If all entries are equal, its gradient is 0.

    Examples
    --------
    >>> ag.std([[1.0, 5.0]], axis=1)
    array([2.])
    """
    if count_of(x, axes_of(x, axis)) == 1:  # always 0, so it has no kink
        return var(x, axis, dtype, ddof=ddof, keepdims=keepdims)
    deviations, freedom = _deviations(x, axis, dtype, ddof)
    spread = rescaled(
        lambda d: root(sum(square(d), axis, keepdims=True) / freedom), deviations, axis
    )
    return spread if keepdims else sum(spread, axis)  # unlike squeeze, this gives a scalar


@typed
def any(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """Whether at least one entry is true, over the given axes.

    Examples
    --------
    >>> ag.any([[0, 1], [0, 0]], axis=1)
    array([ True, False])
    """
    return sum(not_equal(x, 0), axis, keepdims=keepdims) > 0


@typed
def all(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """Whether every entry is true, over the given axes.

    Examples
    --------
    >>> ag.all([[1, 1], [0, 1]], axis=1)
    array([ True, False])
    """
    return sum(equal(x, 0), axis, keepdims=keepdims) == 0
