"""What a user can do with any node: name it, and take its value out of the graph."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..engine.below import advice, ops, pickling
from ..engine.errors import LostGradientError
from ..engine.graph import Node, ancestors, node_for
from ..engine.mode import current_mode
from ..engine.operand import NOTES, Operand


class Variable(Node):
    """The part that `Value` and `Tensor` share."""

    __slots__ = ()

    def named(self, name: str) -> Self:
        """Give this node a name for pictures and formulas, and return it."""
        self.name = name
        return self

    def detach(self) -> Self:
        """The same numbers as a constant, through which no gradient flows."""
        return node_for(ops.stop_gradient(self._read()))

    def item(self) -> float:
        """The single entry as a Python number, outside the graph."""
        if self.size != 1:
            raise ValueError(f"item: expected one entry, got shape {self.shape}. Use .numpy().")
        return np.asarray(self._look(".item()")).item()

    def numpy(self) -> NDArray[Any]:
        """A copy of the entries as an array, outside the graph."""
        return np.array(self._look(".numpy()"))

    def tolist(self) -> Any:
        """The entries as nested lists of Python numbers, outside the graph."""
        return np.asarray(self._look(".tolist()")).tolist()

    def _look(self, action: str) -> Any:
        """The data, for Python to look at, which a compiled program could not repeat."""
        tracer = current_mode().tracer
        if tracer is not None:
            tracer.refuse(action, self)
        elif (notes := NOTES.get()) is not None:
            notes.looked_at(self)
        return self._data

    def _leave_graph(self, action: str, instead: Callable[[], str]) -> Any:
        data = self._look(action)
        if self.requires_grad:
            raise LostGradientError(
                f"{action} of a tracked {type(self).__name__} would lose its gradient. {instead()}"
            )
        return data

    def __float__(self) -> float:
        return float(np.asarray(self._leave_graph("float()", advice.float_advice)).item())

    def __int__(self) -> int:
        return int(np.asarray(self._look("int()")).item())

    def __index__(self) -> int:
        return operator.index(self._look("An index or a count"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._leave_graph("np.array()", advice.array_advice), dtype)

    def __bool__(self) -> bool:
        return bool(self._look("`if` or bool()"))

    def __format__(self, spec: str) -> str:
        return format(self._look("Formatting"), spec) if spec else str(self)

    def _gradient(self) -> Any:
        if (tracer := current_mode().tracer) is not None:
            tracer.refuse(".grad", self)
        return self._grad

    def _describe(self, data: str, *details: str) -> str:
        if isinstance(self._data, Operand):
            data = repr(self._data)
        name = [] if self.name is None else [f"name={self.name!r}"]
        op = [] if self.op is None else [f"op={self.op.name}"]
        return f"{type(self).__name__}({', '.join([data, *details, *name, *op])})"

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.reduce_graph(ancestors([self], tracked_only=False))

    def _start(self, data: Any, requires_grad: bool = False, name: str | None = None) -> Self:
        node_for(data, requires_grad, self).name = name
        return self
