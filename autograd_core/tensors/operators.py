"""Python's operators, for every kind of operand: `a * b` is the op `multiply`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..engine.below import ArrayMethods, numpy_protocols, ops
from ..engine.op import Op

NO_SETTINGS: dict[str, Any] = {}


def _both_ways(op: Op) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The methods for `self ∘ other` and `other ∘ self`. Only unlike operands need ranking."""

    def method(self: Any, other: Any) -> Any:
        if type(other) is type(self) or type(other) is float:
            return self._apply(op, (self, other), NO_SETTINGS)
        return op(self, other)

    return method, lambda self, other: op(other, self)


def _unary(op: Op) -> Callable[..., Any]:
    return lambda self: self._apply(op, (self,), NO_SETTINGS)


def _equality(op: Op) -> Callable[..., Any]:
    def method(self: Any, other: Any) -> Any:
        return NotImplemented if other is None or isinstance(other, str) else op(self, other)

    return method


class Operators(ArrayMethods):
    """A subclass supplies `shape`, `dtype` and `_apply`."""

    __slots__ = ()

    if not TYPE_CHECKING:  # ArrayMethods declares their types
        __add__, __radd__ = _both_ways(ops.add)
        __sub__, __rsub__ = _both_ways(ops.subtract)
        __mul__, __rmul__ = _both_ways(ops.multiply)
        __truediv__, __rtruediv__ = _both_ways(ops.divide)
        __pow__, __rpow__ = _both_ways(ops.power)
        __mod__, __rmod__ = _both_ways(ops.mod)
        __floordiv__, __rfloordiv__ = _both_ways(ops.floor_divide)
        __neg__, __abs__ = _unary(ops.negative), _unary(ops.abs)
        __lt__, __gt__ = _both_ways(ops.less)[0], _both_ways(ops.greater)[0]
        __le__, __ge__ = _both_ways(ops.less_equal)[0], _both_ways(ops.greater_equal)[0]
        __eq__, __ne__ = _equality(ops.equal), _equality(ops.not_equal)
    __hash__ = object.__hash__  # tables of nodes go by identity

    _stack = staticmethod(ops.stack)
    __array_ufunc__ = numpy_protocols.call_ufunc
    __array_function__ = numpy_protocols.call_function
