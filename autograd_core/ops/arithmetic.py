"""Arithmetic. In every rule g is the upstream gradient and y is the op's output."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ..engine.op import Op
from ..engine.operand import NUMBERS, dtype_of, pack
from .defining import define, elementwise
from .logic import keep, logical_and, sidestep
from .rounding import sign

identity = elementwise("identity", lambda x: x, lambda x: x, lambda g, y, x: g, doc="x itself.")
stop_gradient = elementwise(
    "stop_gradient", lambda x: x, lambda x: x, None, doc="x itself, with no derivative."
)
negative = elementwise("negative", np.negative, operator.neg, lambda g, y, x: -g)
add = elementwise("add", np.add, operator.add, lambda g, y, a, b: g, lambda g, y, a, b: g)
subtract = elementwise(
    "subtract", np.subtract, operator.sub, lambda g, y, a, b: g, lambda g, y, a, b: -g
)
multiply = elementwise(
    "multiply", np.multiply, operator.mul, lambda g, y, a, b: g * b, lambda g, y, a, b: g * a
)
divide = elementwise(
    "divide", np.divide, operator.truediv, lambda g, y, a, b: g / b, lambda g, y, a, b: -g * y / b
)

square = elementwise("square", np.square, lambda x: x * x, lambda g, y, x: g * (2 * x))
sqrt = elementwise("sqrt", np.sqrt, math.sqrt, lambda g, y, x: g / (2 * y))
exp = elementwise("exp", np.exp, math.exp, lambda g, y, x: g * y)
expm1 = elementwise("expm1", np.expm1, math.expm1, lambda g, y, x: g * exp(x))
log = elementwise("log", np.log, math.log, lambda g, y, x: g / x)
log1p = elementwise("log1p", np.log1p, math.log1p, lambda g, y, x: g / (1 + x))
exp2 = elementwise("exp2", np.exp2, math.exp2, lambda g, y, x: g * (y * log(2)))
log2 = elementwise("log2", np.log2, math.log2, lambda g, y, x: g / (x * log(2)))
log10 = elementwise("log10", np.log10, math.log10, lambda g, y, x: g / (x * log(10)))
cbrt = elementwise("cbrt", np.cbrt, math.cbrt, lambda g, y, x: g / (3 * y * y))


def reciprocal(x: Any) -> Any:
    """1 / x."""
    return divide(1, x)


def _quotient(a: Any, b: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(b == 0, 0, np.divide(a, b))


# A length has a kink at 0. These two give it the gradient 0 there, as abs has. Their own rules
# still divide by 0, so a second derivative at the kink is NaN, and never a plausible number.
quotient: Op = elementwise(
    "quotient",
    _quotient,
    lambda a, b: a / b if b else 0.0,
    lambda g, y, a, b: g / b,
    lambda g, y, a, b: -g * y / b,
    doc="a / b, but 0 where b is 0.",
)
root = elementwise(
    "root",
    np.sqrt,
    math.sqrt,
    lambda g, y, x: g * quotient(1, 2 * y),
    doc="The square root of a sum of squares. Its derivative at 0 is 0.",
)


def _power_base(g: Any, y: Any, a: Any, b: Any) -> Any:
    # a**0 is constant, even at a = 0, where b · a**(b − 1) would be 0 × inf.
    if type(b) not in NUMBERS:
        return g * (b * power(sidestep(a, logical_and(a == 0, b == 0)), b - 1))
    if b == 0:
        return keep(g, False)
    return g * (b * (a if b == 2 else power(a, b - 1)))


def _power_exponent(g: Any, y: Any, a: Any, b: Any) -> Any:
    # 0**b is constant for b > 0, where y · log(a) would be 0 × −inf.
    if type(a) in NUMBERS and a != 0:
        return g * (y * log(a))
    return g * (y * log(sidestep(a, logical_and(a == 0, b > 0))))


def _power_of_numbers(a: float, b: float) -> float:
    return a**b if type(a) is type(b) is int else math.pow(a, b)  # `**` can turn complex


power = elementwise("power", np.power, _power_of_numbers, _power_base, _power_exponent)

abs = elementwise("abs", np.abs, operator.abs, lambda g, y, x: g * sign(x))


def _if_larger(g: Any, a: Any, b: Any) -> Any:
    return keep(g, a > b) + keep(g / 2, a == b)  # a tie is split evenly


maximum = elementwise(
    "maximum",
    np.maximum,
    None,
    lambda g, y, a, b: _if_larger(g, a, b),
    lambda g, y, a, b: _if_larger(g, b, a),
)
minimum = elementwise(
    "minimum",
    np.minimum,
    None,
    lambda g, y, a, b: _if_larger(g, b, a),
    lambda g, y, a, b: _if_larger(g, a, b),
)


def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    """x limited to a range. Exactly on a bound, x and the bound share the gradient."""
    for limit, bound in ((maximum, a_min), (maximum, min), (minimum, a_max), (minimum, max)):
        if bound is not None:
            x = limit(x, bound)
    return pack(x)


# The engine gives every gradient the type of its node, so these two rules have nothing to do.
cast = define(
    "cast",
    "linear",
    lambda x, dtype: np.asarray(x, dtype),
    lambda g, y, x, dtype: g,
    doc="x as an array of another floating-point type.",
)
item = define(
    "item", "linear", float, lambda g, y, x: g, scalar=float, doc="A 0-d array as a Python float."
)
truncate = define(
    "truncate",
    "general",
    lambda x, dtype: np.asarray(x).astype(dtype),
    None,
    doc="x as an array of integers or booleans, which has no derivative.",
)


def astype(x: Any, dtype: Any) -> Any:
    """x with entries of another type. Integers and booleans carry no gradient."""
    dtype = np.dtype(dtype)
    if hasattr(x, "dtype") and dtype_of(x) == dtype:
        return x
    if dtype.kind not in "iub" and dtype not in (np.float32, np.float64):
        raise TypeError(f"astype: expected float32, float64, an integer type or bool, got {dtype}.")
    return (cast if dtype.kind == "f" else truncate)(x, dtype=dtype)
