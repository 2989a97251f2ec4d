"""Functions with jumps or kinks. A step's derivative is 0, at the jump too."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .defining import elementwise
from .logic import keep


def _flat(g: Any, y: Any, *inputs: Any) -> Any:
    return keep(g, False)


sign = elementwise("sign", np.sign, None, _flat)
floor = elementwise("floor", np.floor, None, _flat)
ceil = elementwise("ceil", np.ceil, None, _flat)
rint = elementwise("rint", np.rint, None, _flat)
floor_divide = elementwise("floor_divide", np.floor_divide, operator.floordiv, _flat, _flat)
mod = elementwise(
    "mod", np.mod, operator.mod, lambda g, y, a, b: g, lambda g, y, a, b: -g * floor_divide(a, b)
)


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
