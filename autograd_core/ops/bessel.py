"""Bessel functions. The derivative of each is a weighted sum of the two neighbouring orders."""

from __future__ import annotations

from typing import Any

from .piecewise import sign
from .special import UFUNCS, fixed, ufunc


def _bessel(name: str, below: float, above: float) -> Any:
    def rule(g: Any, y: Any, v: Any, x: Any) -> Any:
        return g * (below * UFUNCS[name](v - 1, x) + above * UFUNCS[name](v + 1, x))

    return ufunc(name, fixed(name, "its order"), rule)


jv, yv = _bessel("jv", 0.5, -0.5), _bessel("yv", 0.5, -0.5)
iv, kv = _bessel("iv", 0.5, 0.5), _bessel("kv", -0.5, -0.5)
j0: Any = ufunc("j0", lambda g, y, x: -g * j1(x))
j1: Any = ufunc("j1", lambda g, y, x: g * (j0(x) - jv(2.0, x)) / 2)
i0: Any = ufunc("i0", lambda g, y, x: g * i1(x))
i1: Any = ufunc("i1", lambda g, y, x: g * (i0(x) + iv(2.0, x)) / 2)
ive: Any = ufunc(
    "ive",
    fixed("ive", "its order"),
    lambda g, y, v, x: g * ((ive(v - 1, x) + ive(v + 1, x)) / 2 - y * sign(x)),
)
