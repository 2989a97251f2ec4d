"""Steps and remainders. A step's derivative is 0, at the jump too."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..engine.operand import dtype_of, pack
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


def round(x: Any, decimals: int = 0) -> Any:
    """x rounded to so many decimals, halves to even."""
    if decimals >= 0 and dtype_of(x).kind != "f":
        return pack(x)
    scale = 10.0 ** abs(decimals)
    return rint(pack(x) * scale) / scale if decimals >= 0 else rint(pack(x) / scale) * scale
