"""The types in which an op on Tensors takes its inputs, so that float32 stays float32."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.op import Op
from ..engine.operand import FLOAT32, FLOAT64, Operand, as_array, is_number
from .casting import astype, item

SPARSE_ADVICE = (
    "Multiply a sparse matrix with ag.matmul(sparse, t). For anything else, use its .toarray()."
)


def plain_constant(x: Any) -> Any:
    """An input that is no Tensor or Value, as an array or a Python number."""
    if type(x) is np.ndarray and x.dtype.kind in "fiub":
        return x
    if type(x) is np.float64:
        return float(x)  # so that `t / np.sqrt(2)` keeps t's precision
    if isinstance(x, Operand):
        return item(x) if getattr(x, "is_numpy_float", False) else x
    if isinstance(x, np.integer | np.bool):
        return x.item()  # so that `labels[i] * value` is still a Value
    if hasattr(type(x), "tocoo"):
        raise TypeError(SPARSE_ADVICE)
    return as_array(x)


def unlabelled(x: Any) -> Any:
    """x as an array if it is some other library's, whose labels would change what `x[i]` means."""
    is_foreign = hasattr(type(x), "__array__") and not isinstance(x, Operand | np.generic)
    return as_array(x) if is_foreign else x


def narrowed(op: Op, values: list[Any]) -> bool:
    """NumPy widens float32 on meeting an integer array. If that happened, convert the integers."""
    arrays = {
        position: x
        for position, x in enumerate(values)
        if not is_number(x) and op.rules[position] is not None
    }
    dtypes = [x.dtype for x in arrays.values()]
    if FLOAT64 in dtypes or FLOAT32 not in dtypes:
        return False
    for position, x in arrays.items():
        values[position] = astype(x, FLOAT32)
    return True
