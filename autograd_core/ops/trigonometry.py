"""Trigonometric and hyperbolic functions. `tanh` is with the activations."""

from __future__ import annotations

import math

import numpy as np

from .defining import elementwise
from .elementary import quotient, sqrt
from .signatures import TypedOp

sin: TypedOp = elementwise("sin", np.sin, math.sin, lambda g, y, x: g * cos(x))
cos: TypedOp = elementwise("cos", np.cos, math.cos, lambda g, y, x: -g * sin(x))
tan = elementwise("tan", np.tan, math.tan, lambda g, y, x: g * (1 + y * y))

# (1 − x)(1 + x) is 1 − x², without the rounding near x = ±1.
arcsin = elementwise("arcsin", np.arcsin, math.asin, lambda g, y, x: g / sqrt((1 - x) * (1 + x)))
arccos = elementwise("arccos", np.arccos, math.acos, lambda g, y, x: -g / sqrt((1 - x) * (1 + x)))
arctan = elementwise("arctan", np.arctan, math.atan, lambda g, y, x: g / (1 + x * x))
arctan2 = elementwise(
    "arctan2",
    np.arctan2,
    math.atan2,
    lambda g, y, a, b: g * (b / hypot(a, b) / hypot(a, b)),  # a² + b² could overflow
    lambda g, y, a, b: -g * (a / hypot(a, b) / hypot(a, b)),
)
hypot: TypedOp = elementwise(
    "hypot",
    np.hypot,
    math.hypot,
    lambda g, y, a, b: g * quotient(a, y),
    lambda g, y, a, b: g * quotient(b, y),
)

sinh: TypedOp = elementwise("sinh", np.sinh, math.sinh, lambda g, y, x: g * cosh(x))
cosh: TypedOp = elementwise("cosh", np.cosh, math.cosh, lambda g, y, x: g * sinh(x))
arcsinh = elementwise("arcsinh", np.arcsinh, math.asinh, lambda g, y, x: g / hypot(x, 1))
arccosh = elementwise(
    "arccosh", np.arccosh, math.acosh, lambda g, y, x: g / (sqrt(x - 1) * sqrt(x + 1))
)
arctanh = elementwise("arctanh", np.arctanh, math.atanh, lambda g, y, x: g / ((1 - x) * (1 + x)))
