"""Symbols. A derivative rule that is called with symbols returns its own formula."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...engine.op import Op
from ...engine.operand import dtype_of, shape_of
from ...tensors.operators import Operators


class Symbol(Operators):
    """A name, a constant, or an op applied to other symbols. It knows its value too."""

    __slots__ = ("algebra", "args", "head", "length", "name", "settings", "value")
    _priority = 2

    def __init__(
        self,
        algebra: Any,  # the Algebra that made it
        value: Any,
        name: str | None = None,
        head: str | None = None,
        args: tuple[Symbol, ...] = (),
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.algebra, self.value, self.name = algebra, value, name
        self.head, self.args, self.settings = head, args, settings or {}
        self.length = 1  # how many names, numbers and ops it is written with
        if args and not name:
            self.length = (head != "broadcast_to") + sum([arg.length for arg in args])

    @property
    def shape(self) -> tuple[int, ...]:
        return () if type(self.value) is float else shape_of(self.value)

    @property
    def dtype(self) -> Any:
        return dtype_of(self.value)

    @property
    def constant(self) -> Any:
        """The Python number that this is, or None."""
        is_constant = self.head is None and self.name is None and not self.shape
        return self.value if is_constant else None

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot follow an `if` on a value")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError("a symbol is not an array")

    @staticmethod
    def _apply(op: Op, inputs: tuple[Any, ...], settings: dict[str, Any]) -> Symbol:
        algebra = next(x.algebra for x in inputs if isinstance(x, Symbol))
        with np.errstate(all="ignore"):
            return algebra.simplified(op, tuple(map(algebra.lift, inputs)), settings)
