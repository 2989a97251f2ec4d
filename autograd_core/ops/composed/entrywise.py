"""Compositions that act entry by entry."""

from __future__ import annotations

from typing import Any

from ...engine.operand import dtype_of, pack
from ..arithmetic import divide
from ..casting import astype
from ..logic import logical_not, not_equal
from ..piecewise import maximum, minimum, rint
from ..signatures import Data, typed


@typed
def reciprocal(x: Data) -> Any:
    """`1 / x`, for each entry.

    Examples
    --------
    >>> ag.reciprocal([2.0, 4.0])
    array([0.5 , 0.25])
    """
    return divide(1, x)


@typed
def clip(
    x: Data,
    a_min: Data | None = None,
    a_max: Data | None = None,
    *,
    min: Data | None = None,
    max: Data | None = None,
) -> Any:
    """Limit the entries to a range. Exactly on a bound, x and the bound each get half the gradient.

    Parameters
    ----------
    a_min, a_max : arrays that broadcast with x, or None
        The lower and the upper bound. None means no bound.
    min, max : arrays that broadcast with x, or None
        Other names for `a_min` and `a_max`.

    Examples
    --------
    >>> ag.clip([-2, 0, 5], -1, 1)
    array([-1,  0,  1])
    """
    for limit, bound in ((maximum, a_min), (maximum, min), (minimum, a_max), (minimum, max)):
        if bound is not None:
            x = limit(x, bound)
    return pack(x)


@typed
def round(x: Data, decimals: int = 0) -> Any:
    """Round each entry. A half goes to the even neighbour. The derivative is 0.

    Parameters
    ----------
    decimals : int
        The number of digits to keep after the point. It may be negative.

    Examples
    --------
    >>> ag.round([0.5, 1.5, 2.6])
    array([0., 2., 3.])
    """
    x, whole, scale = pack(x), dtype_of(x).kind != "f", 10.0 ** abs(decimals)
    if decimals >= 0:
        return x if whole else rint(x * scale) / scale
    rounded = rint(x / scale) * scale
    return astype(rounded, dtype_of(x)) if whole else rounded


@typed
def logical_xor(a: Data, b: Data) -> Any:
    """Whether exactly one of a and b is true, for each entry.

    Examples
    --------
    >>> ag.logical_xor([True, True], [True, False])
    array([False,  True])
    """
    return not_equal(logical_not(a), logical_not(b))
