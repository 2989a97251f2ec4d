"""Checks of settings, and conversions of what users hand to layers and losses."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

from autograd_core import ops
from autograd_core.extend import NUMBERS, Operand, as_array

T = TypeVar("T")


def whole(name: str, value: Any, least: int = 1) -> int:
    """A setting that counts something."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    return int(value)


def real(name: str, value: Any, *, below: float = math.inf, zero: bool = True) -> float:
    """A setting between 0 and `below`, as a Python float, which never widens float32."""
    if not isinstance(value, Real) or not 0 <= float(value) < below or not (zero or value):
        interval = f"{'[' if zero else '('}0, {below:g})"
        raise ValueError(f"{name} must be a number in {interval}, got {value!r}.")
    return float(value)


def choice(name: str, value: Any, options: Mapping[str, T]) -> T:
    """The option that a setting names."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return options[value]


def operand(x: Any) -> Any:
    """x in a form that ops take: lists and pandas objects become arrays."""
    return x if isinstance(x, Operand) or type(x) in NUMBERS else as_array(x)


def floats(x: Any) -> Any:
    """`operand(x)`, with integers and booleans turned into floats."""
    x = operand(x)
    if type(x) in NUMBERS:
        return float(x)
    return x if x.dtype.kind == "f" else ops.astype(x, "float64")


def like(x: Any, model: Any) -> Any:
    """`operand(x)` in the precision of `model`, so that it does not widen a float32 result."""
    x = operand(x)
    if type(x) in NUMBERS or type(model) in NUMBERS:
        return floats(x)
    return x if x.dtype == model.dtype else ops.astype(x, model.dtype)
