"""More functions that act entry by entry."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import dtype_of, pack
from ..bessel import i0
from ..signatures import typed

__all__ = [
    "choose", "copysign", "fix", "float_power", "fmax", "fmin", "fmod", "heaviside", "i0",
    "isneginf", "isposinf", "logaddexp2", "nan_to_num", "select", "signbit", "sinc", "trunc",
]  # fmt: skip


@typed
def fmax(a: Any, b: Any) -> Any:
    """The larger of a and b, or the one that is not NaN."""
    return ops.where(ops.isnan(b), a, ops.where(ops.isnan(a), b, ops.maximum(a, b)))


@typed
def fmin(a: Any, b: Any) -> Any:
    """The smaller of a and b, or the one that is not NaN."""
    return ops.where(ops.isnan(b), a, ops.where(ops.isnan(a), b, ops.minimum(a, b)))


@typed
def sinc(x: Any) -> Any:
    """sin(πx) / (πx), and 1 at 0."""
    angle = math.pi * pack(x)
    near = abs(angle) < 1  # there the quotient's derivatives cancel, and the series is exact
    small, large = ops.keep(angle, near), ops.sidestep(angle, near)
    series = 1.0
    for n in range(22, 0, -2):
        series = 1 - small * small / (n * (n + 1)) * series
    return ops.where(near, series, ops.sin(large) / large)


@typed
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    """x with numbers in place of NaNs and infinities. Those entries pass on no gradient."""
    if not copy:
        raise TypeError("nan_to_num: copy=False would edit x in place. Assign the result instead.")
    x, dtype = pack(x), dtype_of(x)
    if dtype.kind != "f":
        return x
    largest = float(np.finfo(dtype).max)
    result = ops.where(x == math.inf, largest if posinf is None else posinf, x)
    result = ops.where(x == -math.inf, -largest if neginf is None else neginf, result)
    return ops.astype(ops.where(ops.isnan(x), nan, result), dtype)


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    """The choice of the first condition that holds. The others add nothing to the gradient."""
    if len(condlist) != len(choicelist) or any(dtype_of(c).kind != "b" for c in condlist):
        raise ValueError("select: give a list of boolean arrays, and one choice for each.")
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = ops.where(condition, choice, default)
    return default


def choose(a: Any, choices: Sequence[Any]) -> Any:
    """For each entry of a, the matching entry of the choice that it names."""
    a, count = pack(a), len(choices)
    ops.require((a >= 0) & (a < count), a, message=f"choose: {{}} is not one of {count} choices.")
    return select([a == i for i in range(count)], choices, choices[0])


@typed
def logaddexp2(a: Any, b: Any) -> Any:
    """log₂(2ᵃ + 2ᵇ), without overflow."""
    return ops.logaddexp(pack(a) * math.log(2), pack(b) * math.log(2)) / math.log(2)


@typed
def float_power(a: Any, b: Any) -> Any:
    """`a ** b` in float64."""
    return ops.power(ops.astype(a, float), b)


@typed
def signbit(x: Any) -> Any:
    """Whether x is negative or −0.0."""
    return ops.arctan2(x, -1.0) < 0  # −0.0 lies at −π


@typed
def copysign(a: Any, b: Any) -> Any:
    """The size of a with the sign of b."""
    one = ops.keep(b, False) + 1.0  # in b's shape and type
    return ops.abs(a) * ops.where(signbit(b), -one, one)


@typed
def trunc(x: Any) -> Any:
    """x rounded towards 0."""
    return ops.where(ops.less(x, 0), ops.ceil(x), ops.floor(x))


fix = trunc


@typed
def fmod(a: Any, b: Any) -> Any:
    """The remainder of a / b, with the sign of a."""
    return ops.where(ops.less(a, 0), ops.mod(a, -ops.abs(b)), ops.mod(a, ops.abs(b)))


@typed
def heaviside(x: Any, at_zero: Any) -> Any:
    """0 below 0, `at_zero` at 0, and 1 above."""
    return ops.where(ops.equal(x, 0), at_zero, (ops.sign(x) + 1) / 2)


@typed
def isposinf(x: Any) -> Any:
    """Whether x is inf."""
    return ops.equal(x, math.inf)


@typed
def isneginf(x: Any) -> Any:
    """Whether x is −inf."""
    return ops.equal(x, -math.inf)
