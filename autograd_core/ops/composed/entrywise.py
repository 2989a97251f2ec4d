"""Compositions that act entry by entry."""

from __future__ import annotations

from typing import Any

from ...engine.operand import dtype_of, pack
from ..arithmetic import divide
from ..casting import astype
from ..logic import logical_not, not_equal
from ..piecewise import maximum, minimum, rint
from ..signatures import typed


@typed
def reciprocal(x: Any) -> Any:
    """1 / x."""
    return divide(1, x)


@typed
def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    """x limited to a range. Exactly on a bound, x and the bound share the gradient."""
    for limit, bound in ((maximum, a_min), (maximum, min), (minimum, a_max), (minimum, max)):
        if bound is not None:
            x = limit(x, bound)
    return pack(x)


@typed
def round(x: Any, decimals: int = 0) -> Any:
    """x rounded to so many decimals, halves to even."""
    x, whole, scale = pack(x), dtype_of(x).kind != "f", 10.0 ** abs(decimals)
    if decimals >= 0:
        return x if whole else rint(x * scale) / scale
    rounded = rint(x / scale) * scale
    return astype(rounded, dtype_of(x)) if whole else rounded


@typed
def logical_xor(a: Any, b: Any) -> Any:
    """Whether exactly one of a and b is true."""
    return not_equal(logical_not(a), logical_not(b))
