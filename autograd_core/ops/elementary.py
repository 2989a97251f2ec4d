"""Roots, exponentials and logarithms."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .defining import elementwise
from .signatures import TypedOp

square = elementwise("square", np.square, lambda x: x * x, lambda g, y, x: g * (2 * x))
sqrt = elementwise("sqrt", np.sqrt, math.sqrt, lambda g, y, x: g / (2 * y))
exp = elementwise("exp", np.exp, math.exp, lambda g, y, x: g * y, costly=True)
expm1 = elementwise("expm1", np.expm1, math.expm1, lambda g, y, x: g * exp(x))
log = elementwise("log", np.log, math.log, lambda g, y, x: g / x)
log1p = elementwise("log1p", np.log1p, math.log1p, lambda g, y, x: g / (1 + x))
exp2 = elementwise("exp2", np.exp2, math.exp2, lambda g, y, x: g * (y * log(2)))
log2 = elementwise("log2", np.log2, math.log2, lambda g, y, x: g / (x * log(2)))
log10 = elementwise("log10", np.log10, math.log10, lambda g, y, x: g / (x * log(10)))
cbrt = elementwise("cbrt", np.cbrt, math.cbrt, lambda g, y, x: g / (3 * y * y))


def _quotient(a: Any, b: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(b == 0, 0, np.divide(a, b))


# A norm has a kink at 0. These two ops give it the gradient 0 there, like abs. Their own rules
# still divide by 0, so a second derivative at the kink is NaN, and not a wrong number.
quotient: TypedOp = elementwise(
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
