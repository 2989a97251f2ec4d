"""Comparisons, logic and selection."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ..engine.operand import dtype_of
from .defining import define, elementwise
from .signatures import TypedOp

less = elementwise("less", np.less, operator.lt, None, None)
less_equal = elementwise("less_equal", np.less_equal, operator.le, None, None)
greater = elementwise("greater", np.greater, operator.gt, None, None)
greater_equal = elementwise("greater_equal", np.greater_equal, operator.ge, None, None)
equal = elementwise("equal", np.equal, operator.eq, None, None)
not_equal = elementwise("not_equal", np.not_equal, operator.ne, None, None)

logical_and = elementwise("logical_and", np.logical_and, lambda a, b: bool(a and b), None, None)
logical_or = elementwise("logical_or", np.logical_or, lambda a, b: bool(a or b), None, None)
logical_not = elementwise("logical_not", np.logical_not, operator.not_, None)

isfinite = elementwise("isfinite", np.isfinite, math.isfinite, None)
isnan = elementwise("isnan", np.isnan, math.isnan, None)
isinf = elementwise("isinf", np.isinf, math.isinf, None)


_SAME_SIZE = {size: np.dtype(f"i{size}") for size in (2, 4, 8)}


def _keep(x: Any, mask: Any) -> Any:
    if type(x) is np.ndarray and x.ndim and x.dtype.kind == "f" and dtype_of(mask).kind == "b":
        # Multiplying the bits by 0 or 1 clears NaNs too, and unlike np.where it does not branch.
        return (x.view(_SAME_SIZE[x.itemsize]) * mask).view(x.dtype)
    return np.where(mask, x, 0)


keep: TypedOp = elementwise(
    "keep",
    _keep,
    lambda x, mask: x if mask else type(x)(0),
    lambda g, y, x, mask: keep(g, mask),
    None,
    selects=True,
)

where = elementwise(
    "where",
    lambda condition, a, b: np.where(condition, a, b),
    lambda condition, a, b: (type(a) if type(a) is type(b) else type(a + b))(a if condition else b),
    None,
    lambda g, y, condition, a, b: keep(g, condition),
    lambda g, y, condition, a, b: keep(g, logical_not(condition)),
    selects=True,
)

sidestep = elementwise(
    "sidestep",
    lambda x, singular: np.where(singular, 1, x),
    lambda x, singular: type(x)(1) if singular else x,
    lambda g, y, x, singular: keep(g, logical_not(singular)),
    None,
)

kink = elementwise(
    "kink",
    lambda x, here: np.broadcast_arrays(x, here)[0],
    lambda x, here: x,
    lambda g, y, x, here: where(here, g * math.nan, g),
    None,
    doc="x itself, but with the derivative NaN at the marked entries, if they are used.",
)


def _require(holds: Any, values: Any, message: str) -> bool:
    if not np.logical_and.reduce(holds, axis=None):
        culprit = np.broadcast_to(values, np.shape(holds)).flat[np.argmin(holds)]
        raise ValueError(message.replace("{}", str(culprit)))
    return True


require = define("require", "general", _require, None, None, may_raise=True)
