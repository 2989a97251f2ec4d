"""Elementwise ops that ONNX lacks, or that onnxruntime computes roughly, written with other ops.

Each formula is accurate over the whole range of floats, and keeps NaN and the infinities.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .. import ops
from ..ops.special import special

LOG_2 = math.log(2)


def _log1p(x: Any) -> Any:
    u = 1 + x  # dividing by what was really added undoes the rounding
    return ops.where(u == 1, x, ops.log(u) * ops.where(u == math.inf, 1, x / (u - 1)))


def _expm1(x: Any) -> Any:
    u = ops.exp(x)  # likewise, log(u) is the x that was really used
    return ops.where(u == 1, x, (u - 1) * ops.where(abs(x) < 1, x / ops.log(u), 1))


def _softplus(x: Any) -> Any:
    return ops.relu(x) + ops.log1p(ops.exp(-abs(x)))


def _hypot(a: Any, b: Any) -> Any:
    large, small = ops.maximum(abs(a), abs(b)), ops.minimum(abs(a), abs(b))
    length = large * ops.sqrt(1 + ops.square(ops.where(large == 0, 0, small / large)))
    return ops.where(ops.isinf(a) | ops.isinf(b), math.inf, length)


def _half_exp(x: Any) -> Any:
    root = ops.exp(x / 2)  # exp(x) overflows a little earlier than its half
    return root / 2 * root


def _sinh(x: Any) -> Any:
    near = (ops.expm1(x) - ops.expm1(-x)) / 2
    return ops.where(abs(x) < 40, near, ops.sign(x) * _half_exp(abs(x)))


def _arcsinh(x: Any) -> Any:
    near = ops.log1p(abs(x) + x * x / (1 + ops.sqrt(1 + x * x)))
    return ops.sign(x) * ops.where(abs(x) < 1e9, near, ops.log(abs(x)) + LOG_2)


def _arccosh(x: Any) -> Any:
    near = ops.log1p(x - 1 + ops.sqrt(x - 1) * ops.sqrt(x + 1))
    return ops.where(x < 1e9, near, ops.log(x) + LOG_2)


def _arctan(x: Any) -> Any:
    """Take float32's angle, and add the tangent of what it misses."""
    x = ops.minimum(ops.maximum(x, -1e30), 1e30)
    angle = ops.astype(ops.arctan(ops.astype(x, np.float32)), x.dtype)
    sine, cosine = ops.sin(angle), ops.cos(angle)
    return angle + (x * cosine - sine) / (cosine + x * sine)


def _is_negative(x: Any) -> Any:
    return (x < 0) | (1 / x < 0)  # true for -0.0 too


def _arctan2(y: Any, x: Any) -> Any:
    slope = ops.where(abs(y) == abs(x), ops.sign(abs(y)), abs(y / x))
    angle = ops.where(_is_negative(x), math.pi - ops.arctan(slope), ops.arctan(slope))
    return ops.where(_is_negative(y), -angle, angle)


def _scaled_erfc(t: Any) -> Any:
    x = 3 * (1 + t) / (1 - t)
    return (1 + x) * special().erfcx(x)


def _erf_over_x(t: Any) -> Any:
    x = np.sqrt(1 + t) / 2
    return special().erf(x) / x


@cache
def _coefficients(function: Callable[[Any], Any], degree: int) -> list[Any]:
    return Chebyshev.interpolate(function, degree).convert(kind=Polynomial).coef.tolist()


def _interpolated(function: Callable[[Any], Any], t: Any) -> Any:
    """A smooth function on [−1, 1] as a polynomial, to the precision of t's type."""
    *others, total = _coefficients(function, 24 if t.dtype == np.float64 else 11)
    for coefficient in reversed(others):
        total = total * t + coefficient
    return total


def _erfc(x: Any) -> Any:
    size = ops.minimum(abs(x), 30)
    tail = ops.exp(-size * size) * _interpolated(_scaled_erfc, (size - 3) / (size + 3)) / (1 + size)
    return ops.where(x < 0, 2 - tail, tail)


def _erf(x: Any) -> Any:
    near = x * _interpolated(_erf_over_x, 4 * x * x - 1)
    return ops.where(abs(x) < 0.7, near, ops.sign(x) * (1 - _erfc(abs(x))))


def _logit(p: Any) -> Any:
    near = ops.log1p((2 * p - 1) / (1 - p))
    return ops.where(abs(p - 0.5) < 0.25, near, ops.log(p / (1 - p)))


def _times(a: Any, b: Any, logarithm: Any) -> Any:
    return ops.where((a == 0) & (b == b), 0, a * logarithm)


COMPOSED: dict[str, Callable[..., Any]] = {
    "square": lambda x: x * x,
    "log1p": _log1p,
    "expm1": _expm1,
    "exp2": lambda x: 2.0**x,
    "log2": lambda x: ops.log(x) / LOG_2,
    "log10": lambda x: ops.log(x) / math.log(10),
    "cbrt": lambda x: ops.sign(x) * abs(x) ** (1 / 3),
    "hypot": _hypot,
    "quotient": lambda a, b: ops.where(b == 0, 0, a / b),
    "arctan2": _arctan2,
    "kink": lambda x, here: ops.where(here, x, x),
    "logit": _logit,
    "erfc": _erfc,
    "ndtr": lambda x: ops.erfc(x * -math.sqrt(0.5)) / 2,
    "sigmoid": lambda x: ops.exp(ops.minimum(x, 0)) / (1 + ops.exp(-abs(x))),
    "softplus": _softplus,
    "log_sigmoid": lambda x: -_softplus(-x),
    "logaddexp": lambda a, b: ops.maximum(a, b) + _softplus(ops.where(a == b, 0, -abs(a - b))),
    "xlogy": lambda a, b: _times(a, b, ops.log(b)),
    "xlog1py": lambda a, b: _times(a, b, ops.log1p(b)),
    "keep": lambda x, mask: ops.where(mask, x, 0),
    "sidestep": lambda x, singular: ops.where(singular, 1, x),
    "not_equal": lambda a, b: ops.logical_not(a == b),
    "isnan": lambda x: ops.logical_not(x == x),
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
}
# onnxruntime has these for float32 alone. For each: its name there, and the formula for float64.
ONLY_FLOAT32: dict[str, tuple[str, Callable[..., Any]]] = {
    "tan": ("Tan", lambda x: ops.sin(x) / ops.cos(x)),
    "arcsin": ("Asin", lambda x: ops.arctan2(x, ops.sqrt((1 - x) * (1 + x)))),
    "arccos": ("Acos", lambda x: ops.arctan2(ops.sqrt((1 - x) * (1 + x)), x)),
    "arctan": ("Atan", _arctan),
    "sinh": ("Sinh", _sinh),
    "cosh": ("Cosh", lambda x: _half_exp(x) + _half_exp(-x)),
    "arcsinh": ("Asinh", _arcsinh),
    "arccosh": ("Acosh", _arccosh),
    "arctanh": ("Atanh", lambda x: (ops.log1p(x) - ops.log1p(-x)) / 2),
    "erf": ("Erf", _erf),
}
