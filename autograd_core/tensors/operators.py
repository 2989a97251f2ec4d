"""Python's operators, for every kind of operand: `a * b` is the op `multiply`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from .. import ops
from ..engine.graph import NO_SETTINGS
from ..engine.op import Op
from ..ops.composed.sparse import matmul
from ..ops.signatures import Data
from . import numpy_protocols
from .advice import is_followed, other_arithmetic, refuse_other_arithmetic
from .methods import ArrayMethods
from .numpy_protocols import UFUNCS

Operator = Callable[[Any, Any], Any]


def _both_ways(op: Op) -> tuple[Operator, Operator]:
    """The methods for `self ∘ other` and for `other ∘ self`."""
    ranked, reflected = _calling(op)

    def method(self: Any, other: Any) -> Any:
        if type(other) is type(self) or type(other) is float or isinstance(other, type(self)):
            return self._apply(op, (self, other), NO_SETTINGS)
        return ranked(self, other)  # the op finds out which of the two applies it

    return method, reflected


def _calling(function: Callable[..., Any]) -> tuple[Operator, Operator]:
    """The same two methods, for any function."""

    def method(a: Any, b: Any) -> Any:
        refuse_other_arithmetic(a, b)
        return function(a, b)

    return method, lambda self, other: method(other, self)


def _unary(op: Op) -> Callable[..., Any]:
    return lambda self: self._apply(op, (self,), NO_SETTINGS)


def _equality(op: Op) -> Operator:
    compare = _both_ways(op)[0]

    def method(self: Any, other: Any) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else compare(self, other)

    return method


class Operators(ArrayMethods):
    """A subclass supplies `shape`, `dtype` and `_apply`."""

    __slots__ = ()

    if TYPE_CHECKING:  # ArrayMethods declares the types of the arithmetic

        def __matmul__(self, other: Data, /) -> Self: ...
        def __divmod__(self, other: Data, /) -> tuple[Self, Self]: ...
        def __pos__(self) -> Self: ...

        __rmatmul__ = __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = __matmul__
        __rdivmod__ = __divmod__
    else:
        __add__, __radd__ = _both_ways(ops.add)
        __sub__, __rsub__ = _both_ways(ops.subtract)
        __mul__, __rmul__ = _both_ways(ops.multiply)
        __truediv__, __rtruediv__ = _both_ways(ops.divide)
        __pow__, __rpow__ = _both_ways(ops.power)
        __mod__, __rmod__ = _both_ways(ops.mod)
        __floordiv__, __rfloordiv__ = _both_ways(ops.floor_divide)
        __divmod__, __rdivmod__ = _calling(UFUNCS["divmod"])
        __matmul__, __rmatmul__ = _calling(matmul)
        __and__, __rand__ = _calling(UFUNCS["bitwise_and"])
        __or__, __ror__ = _calling(UFUNCS["bitwise_or"])
        __xor__, __rxor__ = _calling(UFUNCS["bitwise_xor"])
        __neg__, __pos__, __abs__ = _unary(ops.negative), _unary(ops.identity), _unary(ops.abs)
        __lt__, __gt__ = _both_ways(ops.less)[0], _both_ways(ops.greater)[0]
        __le__, __ge__ = _both_ways(ops.less_equal)[0], _both_ways(ops.greater_equal)[0]
        __eq__, __ne__ = _equality(ops.equal), _equality(ops.not_equal)
    __hash__ = object.__hash__  # tables of Tensors go by identity

    _stack = staticmethod(ops.stack)
    __array_ufunc__ = numpy_protocols.call_ufunc
    __array_function__ = numpy_protocols.call_function

    @property
    def __pandas_priority__(self) -> int:
        """pandas reads this in `series * t`, and gives way to a priority above a DataFrame's."""
        if is_followed(self):
            raise other_arithmetic("pandas object")
        return 5000
