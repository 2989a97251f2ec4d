"""Statistics, made of sums."""

from __future__ import annotations

from typing import Any

from ...engine.operand import pack
from ..elementary import root, square
from ..logic import equal, not_equal
from ..reductions import Axis, axes_of, count_of, in_dtype, mean, sum
from ..signatures import typed


@typed
def var(
    x: Any, axis: Axis = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    """The sum of squared deviations from the mean, divided by their number less `ddof`."""
    x = in_dtype(pack(x), dtype)
    count = count_of(x, axes_of(x, axis))
    if count <= ddof:
        raise ValueError(
            f"a variance with ddof={ddof} needs more than {ddof} entries, got {count}. "
            "Lower ddof, or check the axis."
        )
    deviations = x - mean(x, axis, keepdims=True)
    return sum(square(deviations), axis, keepdims=keepdims) / float(count - ddof)


@typed
def std(
    x: Any, axis: Axis = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False
) -> Any:
    """The square root of `var`. Where all entries are equal its gradient is 0."""
    return root(var(x, axis, dtype, ddof=ddof, keepdims=keepdims))


@typed
def any(x: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """Whether some entry is true."""
    return sum(not_equal(x, 0), axis, keepdims=keepdims) > 0


@typed
def all(x: Any, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """Whether every entry is true."""
    return sum(equal(x, 0), axis, keepdims=keepdims) == 0
