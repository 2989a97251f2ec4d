"""Activations and softmax, in forms that neither overflow nor lose small values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..engine.operand import dtype_of, shape_of
from .casting import astype
from .defining import define, elementwise
from .elementary import exp
from .logic import isinf, keep, logical_and, sidestep
from .reductions import Axis, _sum, add_up, axes_of, restore_axes
from .signatures import Data, TypedOp, typed


def _decay(x: Any) -> Any:
    return np.exp(-np.abs(1.0 * x))  # on integers, abs and minus can wrap round


tanh = elementwise("tanh", np.tanh, math.tanh, lambda g, y, x: g * (1 - y * y), costly=True)

relu = elementwise(
    "relu",
    lambda x: np.maximum(x, 0),
    lambda x: type(x)(0) if x < 0 else x,
    lambda g, y, x: keep(g, x > 0),
)

sigmoid: TypedOp = elementwise(
    "sigmoid",
    lambda x: np.exp(np.minimum(x, 0.0)) / (1 + _decay(x)),
    lambda x: math.exp(min(x, 0)) / (1 + math.exp(-abs(x))),
    lambda g, y, x: g * (y * sigmoid(-x)),  # σ(−x) is 1 − y, without the rounding near y = 1
    costly=True,
)

softplus = elementwise(
    "softplus",
    lambda x: np.maximum(x, 0) + np.log1p(_decay(x)),
    lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))),
    lambda g, y, x: g * sigmoid(x),
)

log_sigmoid = elementwise(
    "log_sigmoid",
    lambda x: np.minimum(x, 0) - np.log1p(_decay(x)),
    lambda x: min(x, 0) - math.log1p(math.exp(-abs(x))),
    lambda g, y, x: g * sigmoid(-x),
)


def _lead(a: Any, b: Any) -> Any:
    """a − b, but 0 instead of NaN if both are the same infinity."""
    tie = logical_and(a == b, isinf(a))
    return sidestep(a, tie) - sidestep(b, tie)


logaddexp = elementwise(
    "logaddexp",
    np.logaddexp,
    None,
    lambda g, y, a, b: g * sigmoid(_lead(a, b)),
    lambda g, y, a, b: g * sigmoid(_lead(b, a)),
)


def _by_columns(x: Any) -> Any:
    """NumPy is slow along short rows, unless the matrix is stored column by column."""
    shape = shape_of(x)
    return np.asfortranarray(x) if len(shape) == 2 and shape[1] < min(shape[0], 32) else x


def _log_softmax_forward(x: Any, axis: tuple[int, ...]) -> Any:
    x = _by_columns(x)
    shifted = x - np.maximum.reduce(x, axis, keepdims=True)
    return shifted - np.log(add_up(np.exp(shifted), axis, keepdims=True))


def _log_softmax_rule(g: Any, y: Any, x: Any, axis: tuple[int, ...]) -> Any:
    return g - exp(y) * _sum(g, axis=axis, keepdims=True)


def _softmax_forward(x: Any, axis: tuple[int, ...]) -> Any:
    powers = np.exp(x - np.maximum.reduce(x, axis, keepdims=True))
    return powers / add_up(powers, axis, keepdims=True)


def _logsumexp_forward(x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    top = np.maximum.reduce(x, axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)  # shifting by an infinity would give NaN
    with np.errstate(divide="ignore", over="ignore"):
        result = top + np.log(add_up(np.exp(x - top), axis, keepdims=True))
    return result if keepdims else result.squeeze(axis)


def _logsumexp_rule(g: Any, y: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    impossible = restore_axes(y, x, axis) == -math.inf  # all entries are −inf: treat them as equal
    return restore_axes(g, x, axis) * _softmax(sidestep(x, impossible), axis=axis)


_log_softmax = define(
    "log_softmax",
    "general",
    _log_softmax_forward,
    _log_softmax_rule,
    by_rows=True,
    costly=True,
    doc="log(softmax(x)).",
)
_softmax = define(
    "softmax",
    "general",
    _softmax_forward,
    lambda g, y, x, axis: y * (g - _sum(g * y, axis=axis, keepdims=True)),
    by_rows=True,
    costly=True,
    doc="exp(x), scaled to sum to 1.",
)
_logsumexp = define(
    "logsumexp",
    "general",
    _logsumexp_forward,
    _logsumexp_rule,
    by_rows=True,
    doc="log(sum(exp(x))).",
)


def _floats(x: Any) -> Any:
    return x if dtype_of(x).kind == "f" else astype(x, float)


@typed
def softmax(x: Data, axis: Axis = -1) -> Any:
    """`exp(x)`, scaled so that it sums to 1 along `axis`. The shape stays the same.

    Examples
    --------
    >>> ag.softmax(np.log([1.0, 3.0]))
    array([0.25, 0.75])
    """
    return _softmax(_floats(x), axis=axes_of(x, axis if shape_of(x) else None))


@typed
def log_softmax(x: Data, axis: Axis = -1) -> Any:
    """`log(softmax(x))`. It is finite even where the softmax underflows to 0.

    Examples
    --------
    >>> ag.log_softmax([0.0, 1000.0])
    array([-1000.,     0.])
    """
    return _log_softmax(_floats(x), axis=axes_of(x, axis if shape_of(x) else None))


@typed
def logsumexp(x: Data, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """`log(sum(exp(x)))` over the given axes, computed without overflow.

    Examples
    --------
    >>> ag.logsumexp([[1000.0, 1000.0]], axis=1)
    array([1000.69314718])
    """
    return _logsumexp(_floats(x), axis=axes_of(x, axis), keepdims=keepdims)
