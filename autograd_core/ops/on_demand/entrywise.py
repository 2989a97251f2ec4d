"""More functions that act entry by entry."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import dtype_of, pack
from ..bessel import i0
from ..signatures import Data, typed

__all__ = [
    "choose", "copysign", "fix", "float_power", "fmax", "fmin", "fmod", "heaviside", "i0",
    "isneginf", "isposinf", "logaddexp2", "nan_to_num", "select", "signbit", "sinc", "trunc",
]  # fmt: skip


@typed
def fmax(a: Data, b: Data) -> Any:
    """The larger of a and b, for each entry. If one of them is NaN, the other.

    Examples
    --------
    >>> ag.fmax([1.0, np.nan], 0.0)
    array([1., 0.])
    """
    return ops.where(ops.isnan(b), a, ops.where(ops.isnan(a), b, ops.maximum(a, b)))


@typed
def fmin(a: Data, b: Data) -> Any:
    """The smaller of a and b, for each entry. If one of them is NaN, the other.

    Examples
    --------
    >>> ag.fmin([-1.0, np.nan], 0.0)
    array([-1.,  0.])
    """
    return ops.where(ops.isnan(b), a, ops.where(ops.isnan(a), b, ops.minimum(a, b)))


@typed
def sinc(x: Data) -> Any:
    """`sin(πx) / (πx)` for each entry, and 1 at 0.

    Examples
    --------
    >>> ag.sinc([0.0, 0.5])
    array([1.        , 0.63661977])
    """
    angle = math.pi * pack(x)
    near = abs(angle) < 1  # there the quotient's derivatives cancel, and the series is exact
    small, large = ops.keep(angle, near), ops.sidestep(angle, near)
    series = 1.0
    for n in range(22, 0, -2):
        series = 1 - small * small / (n * (n + 1)) * series
    return ops.where(near, series, ops.sin(large) / large)


@typed
def nan_to_num(
    x: Data,
    copy: bool = True,
    nan: Data = 0.0,
    posinf: Data | None = None,
    neginf: Data | None = None,
) -> Any:
    """Replace NaN and infinity by numbers. The replaced entries get no gradient.

    Parameters
    ----------
    copy : bool
        It must be true: x is never edited.
    nan : number
        What replaces NaN.
    posinf, neginf : number or None
        What replaces inf and −inf. None means the largest finite number, with that sign.

    Examples
    --------
    >>> ag.nan_to_num([1.0, np.nan, np.inf], posinf=9.0)
    array([1., 0., 9.])
    """
    if not copy:
        raise TypeError("nan_to_num: copy=False would edit x in place. Assign the result instead.")
    x, dtype = pack(x), dtype_of(x)
    if dtype.kind != "f":
        return x
    largest = float(np.finfo(dtype).max)
    result = ops.where(x == math.inf, largest if posinf is None else posinf, x)
    result = ops.where(x == -math.inf, -largest if neginf is None else neginf, result)
    return ops.astype(ops.where(ops.isnan(x), nan, result), dtype)


def select(condlist: Sequence[Data], choicelist: Sequence[Data], default: Data = 0) -> Any:
    """For each entry, the choice of the first condition that is true. Only it gets a gradient.

    Parameters
    ----------
    condlist : sequence of arrays of bool
        The conditions. They broadcast with the choices.
    choicelist : sequence of arrays
        One choice for each condition.
    default : array
        The result where no condition is true.

    Examples
    --------
    >>> x = np.array([-3, 0, 3])
    >>> ag.select([x < 0, x > 0], [-x, 10 * x])
    array([ 3,  0, 30])
    """
    if len(condlist) != len(choicelist) or any(dtype_of(c).kind != "b" for c in condlist):
        raise ValueError("select: give a list of boolean arrays, and one choice for each.")
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = ops.where(condition, choice, default)
    return default


def choose(a: Data, choices: Sequence[Data]) -> Any:
    """For each entry, take the value from the choice that `a` names.

    Parameters
    ----------
    a : array of int
        Numbers from 0 to `len(choices) - 1`.
    choices : sequence of arrays
        They broadcast with a.

    Examples
    --------
    >>> ag.choose([1, 0], [[1, 2], [10, 20]])
    array([10,  2])
    """
    a, count = pack(a), len(choices)
    ops.require((a >= 0) & (a < count), a, message=f"choose: {{}} is not one of {count} choices.")
    return select([a == i for i in range(count)], choices, choices[0])


@typed
def logaddexp2(a: Data, b: Data) -> Any:
    """`log2(2**a + 2**b)` for each entry, computed without overflow.

    Examples
    --------
    >>> ag.logaddexp2([3.0], [3.0])
    array([4.])
    """
    return ops.logaddexp(pack(a) * math.log(2), pack(b) * math.log(2)) / math.log(2)


@typed
def float_power(a: Data, b: Data) -> Any:
    """`a ** b` for each entry, computed in float64.

    Examples
    --------
    >>> ag.float_power([2, 4], -1)
    array([0.5 , 0.25])
    """
    return ops.power(ops.astype(a, float), b)


@typed
def signbit(x: Data) -> Any:
    """Whether each entry is negative or −0.0.

    Examples
    --------
    >>> ag.signbit([-1.0, -0.0, 0.0])
    array([ True,  True, False])
    """
    return ops.arctan2(x, -1.0) < 0  # −0.0 lies at −π


@typed
def copysign(a: Data, b: Data) -> Any:
    """The absolute value of a with the sign of b, for each entry.

    Examples
    --------
    >>> ag.copysign([1.0, -2.0], [-1.0, 1.0])
    array([-1.,  2.])
    """
    one = ops.keep(b, False) + 1.0  # in b's shape and type
    return ops.abs(a) * ops.where(signbit(b), -one, one)


@typed
def trunc(x: Data) -> Any:
    """Round each entry towards 0. `fix` is another name for it.

    Examples
    --------
    >>> ag.trunc([-1.7, 1.7])
    array([-1.,  1.])
    """
    return ops.where(ops.less(x, 0), ops.ceil(x), ops.floor(x))


fix = trunc


@typed
def fmod(a: Data, b: Data) -> Any:
    """The remainder of `a / b` for each entry, with the sign of a.

    Examples
    --------
    >>> ag.fmod([-5, 5], 3)
    array([-2,  2])
    """
    return ops.where(ops.less(a, 0), ops.mod(a, -ops.abs(b)), ops.mod(a, ops.abs(b)))


@typed
def heaviside(x: Data, at_zero: Data) -> Any:
    """The step function: 0 where x is negative, and 1 where it is positive.

    Parameters
    ----------
    at_zero : array that broadcasts with x
        The result where x is 0.

    Examples
    --------
    >>> ag.heaviside([-2.0, 0.0, 2.0], 0.5)
    array([0. , 0.5, 1. ])
    """
    return ops.where(ops.equal(x, 0), at_zero, (ops.sign(x) + 1) / 2)


@typed
def isposinf(x: Data) -> Any:
    """Whether each entry is inf.

    Examples
    --------
    >>> ag.isposinf([np.inf, -np.inf])
    array([ True, False])
    """
    return ops.equal(x, math.inf)


@typed
def isneginf(x: Data) -> Any:
    """Whether each entry is −inf.

    Examples
    --------
    >>> ag.isneginf([np.inf, -np.inf])
    array([False,  True])
    """
    return ops.equal(x, -math.inf)
