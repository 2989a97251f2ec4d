"""The ops behind + - * / **. In every rule g is the upstream gradient and y is the output."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ..engine.operand import NUMBERS
from .defining import elementwise
from .elementary import log
from .logic import keep, logical_and, sidestep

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
