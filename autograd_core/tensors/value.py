"""`Value`: one Python float that can be differentiated."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, SupportsFloat, overload

import numpy as np

from .. import ops
from ..engine.mode import current_mode
from ..engine.operand import Operand, as_array, dtype_of, is_number, shape_of
from ..ops.signatures import Data
from .habits import HidesHabits
from .tensor import Tensor
from .variable import Variable


def _in_place(symbol: str, compute: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """As with a float, `v += x` gives the name a new Value, and changes no other name."""

    def method(self: Value, other: Any) -> Any:
        if self._label is not None and self._tracked and not current_mode().recording:
            raise TypeError(
                f"`v {symbol}= x` on a leaf Value under no_grad() would not update it. To update "
                f"it, write `v.data {symbol}= x`. For a new Value, write `v = v {symbol} x`."
            )
        return compute(self, other)

    return method


class Value(Variable, metaclass=HidesHabits):
    """One number that can be differentiated. `.data` and `.grad` are floats that you can assign.

    Parameters
    ----------
    data : float
        The number.
    name : str, optional
        The name in pictures and formulas.
    **unknown
        Any other keyword is refused, with the spelling to use.

    Examples
    --------
    >>> x = ag.Value(3.0)
    >>> (x * x).backward()
    >>> x.grad
    6.0
    """

    __slots__ = ()
    shape = ()

    def __init__(self, data: SupportsFloat, name: str | None = None, **unknown: None) -> None:
        if unknown:
            raise TypeError(f"Value takes (data, name=...), got {[*unknown]}. A label is `name=`.")
        self._start_leaf(_as_float(data), True, name)

    @property
    def data(self) -> float:
        """The number itself."""
        return self._look(".data")

    @data.setter
    def data(self, number: float) -> None:
        self._look("Assigning to .data")
        self._point_to(self._successor(self._node, _as_float(number)))

    @property
    def grad(self) -> float:
        """The derivative that `backward` left here. It is 0 before that."""
        gradient = self._gradient()
        return 0.0 if gradient is None else gradient

    @grad.setter
    def grad(self, number: float | None) -> None:
        self._gradient_holder().grad = None if number is None else float(number)

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64, or bool for the result of a comparison."""
        return dtype_of(self._data)

    if TYPE_CHECKING:  # with an array, the result is a Tensor

        @overload  # type: ignore[override]
        def __add__(self, other: Value | float, /) -> Value: ...  # type: ignore[overload-overlap]
        @overload
        def __add__(self, other: Data, /) -> Tensor: ...
        def __add__(self, other: Any, /) -> Any: ...

        __sub__ = __mul__ = __truediv__ = __pow__ = __mod__ = __floordiv__ = __add__  # type: ignore[assignment]
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __add__  # type: ignore[assignment]
        __rmod__ = __rfloordiv__ = __lt__ = __le__ = __gt__ = __ge__ = __add__  # type: ignore[assignment]
    else:

        @property
        def __class__(self) -> type:
            """`isinstance` asks for this too. Inside a transform, a Value stands for a float."""
            return float if type(self) is Value and current_mode().transforming else type(self)

        __iadd__ = _in_place("+", Variable.__add__)
        __isub__ = _in_place("-", Variable.__sub__)
        __imul__ = _in_place("*", Variable.__mul__)
        __itruediv__ = _in_place("/", Variable.__truediv__)
        __ifloordiv__ = _in_place("//", Variable.__floordiv__)
        __imod__ = _in_place("%", Variable.__mod__)
        __ipow__ = _in_place("**", Variable.__pow__)

    def __repr__(self) -> str:
        return self._describe(f"data={self._data}", f"grad={self._gradient_holder().grad or 0.0}")


def _as_float(data: Any) -> Any:
    if type(data) is float:
        return data
    if shape_of(data):
        raise TypeError(f"a Value holds one number, got shape {shape_of(data)}. Use a Tensor.")
    if isinstance(data, Operand) and not isinstance(data, Variable):
        return ops.item(data)  # a tracer
    return float(data if is_number(data) else as_array(data))


numbers.Real.register(Value)  # so that `np.isscalar` answers as it would for a float
Variable._for_numbers = Value
