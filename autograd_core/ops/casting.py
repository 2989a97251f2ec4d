"""Ops that keep their input's value, and change at most its type."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..engine.operand import Operand, dtype_of
from .defining import define, elementwise
from .signatures import Data, typed

identity = elementwise("identity", lambda x: x, lambda x: x, lambda g, y, x: g, doc="x itself.")
stop_gradient = elementwise(
    "stop_gradient", lambda x: x, lambda x: x, None, doc="x itself, with no derivative."
)

# These two rules do nothing, because the engine converts each gradient to its value's type.
cast = define(
    "cast",
    "linear",
    lambda x, dtype: np.asarray(x, dtype),
    lambda g, y, x, dtype: g,
    doc="x as an array of another floating-point type.",
)
item = define(
    "item", "linear", float, lambda g, y, x: g, scalar=float, doc="A 0-d array as a Python float."
)
truncate = define(
    "truncate",
    "general",
    lambda x, dtype: np.asarray(x).astype(dtype),
    None,
    doc="x as an array of integers or booleans, which has no derivative.",
)


@typed
def astype(x: Data, dtype: DTypeLike) -> Any:
    """Convert the entries to another type. Integers and booleans have no gradient.

    Parameters
    ----------
    dtype : float32, float64, an integer type or bool
        The new type.

    Examples
    --------
    >>> ag.astype([1.5, 2.5], int)
    array([1, 2])
    """
    dtype = np.dtype(np.dtype(dtype).type)  # in this machine's byte order
    if isinstance(x, Operand | np.ndarray | np.generic) and dtype_of(x) == dtype:
        return x
    if dtype.kind not in "iub" and dtype not in (np.float32, np.float64):
        raise TypeError(
            f"astype: expected float32, float64, an integer type or bool, got {dtype}."
            + " Complex numbers, and so FFTs, are not supported." * (dtype.kind == "c")
        )
    return (cast if dtype.kind == "f" else truncate)(x, dtype=dtype)
