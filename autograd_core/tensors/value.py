"""`Value`: a node that holds one Python float."""

from __future__ import annotations

from typing import Any, SupportsFloat

import numpy as np

from ..engine.below import ops
from ..engine.graph import Node
from ..engine.operand import Operand, as_array, dtype_of, is_number, shape_of
from .variable import Variable


class Value(Variable):
    """One differentiable number. `.data` and `.grad` are floats, and both can be assigned.

    >>> x = Value(3.0)
    >>> (x * x).backward()
    >>> x.grad
    6.0
    """

    __slots__ = ()
    shape = ()

    def __init__(self, data: SupportsFloat, name: str | None = None, **unknown: None) -> None:
        if unknown:
            raise TypeError(f"Value takes (data, name=...), got {[*unknown]}. A label is `name=`.")
        self._start(_as_float(data), True, name)

    @property
    def data(self) -> float:
        """The number itself."""
        return self._look(".data")

    @data.setter
    def data(self, number: float) -> None:
        self._look("Assigning to .data")
        self._data = _as_float(number)

    @property
    def grad(self) -> float:
        """The derivative that `backward` left here; 0 before any."""
        return 0.0 if self._gradient() is None else self._grad

    @grad.setter
    def grad(self, number: float | None) -> None:
        self._grad = None if number is None else float(number)

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64, or bool for the result of a comparison."""
        return dtype_of(self._data)

    def _fit(self, share: Any) -> Any:
        if type(share) in (float, Value) or (is_number(share) and dtype_of(share).kind == "f"):
            return share
        return ops.item(ops.sum(share) if shape_of(share) else share)

    def __repr__(self) -> str:
        return self._describe(f"data={self._data}", f"grad={self._grad or 0.0}")


def _as_float(data: Any) -> Any:
    if type(data) is float:
        return data
    if shape_of(data):
        raise TypeError(f"a Value holds one number, got shape {shape_of(data)}. Use a Tensor.")
    if isinstance(data, Operand) and not isinstance(data, Variable):
        return ops.item(data)  # a traced number
    return float(data if is_number(data) else as_array(data))


Node._for_numbers = Value
