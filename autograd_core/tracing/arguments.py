"""A call's arguments: which are a program's inputs, and which are part of the program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine.operand import NUMBERS, Operand, as_array
from ..tensors.advice import check_argument
from ..tensors.arguments import noting_edits, write_back
from ..tensors.variable import Variable
from ..trees import flatten, unflatten


class Arguments:
    """A call's arguments, split into run-time inputs and what is fixed when compiling."""

    def __init__(
        self, args: Sequence[Any], keywords: dict[str, Any], static: Sequence[int]
    ) -> None:
        fixed = {i % len(args) for i in static if -len(args) <= i < len(args)}
        boxed = [Fixed(x) if i in fixed else x for i, x in enumerate(args)]
        leaves, self._structure = flatten((boxed, keywords))
        self._leaves = [_classify(x) for x in leaves]
        self.dynamic = [x for x in self._leaves if not isinstance(x, Fixed)]
        self.fixed = [x.value for x in self._leaves if isinstance(x, Fixed)]
        self.signature = (self._structure, *map(_signature, self._leaves))

    @property
    def layout(self) -> Any:
        """How the arguments nest, and the fixed ones among them."""
        return self._structure, [isinstance(x, Fixed) and _signature(x) for x in self._leaves]

    def names(self, function: Callable[..., Any]) -> list[str]:
        """A name for each run-time input: the function's own, where they match one to one."""
        code = getattr(function, "__code__", None)
        names = list(code.co_varnames[: code.co_argcount]) if code else []
        if len(names) < len(self.dynamic) or self.fixed:
            return [f"arg{i}" for i in range(len(self.dynamic))]
        return names[: len(self.dynamic)]

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function` as one of the run-time inputs alone. Hand its result to `write_back`."""

        def of_leaves(*leaves: Any) -> Any:
            args, keywords = self.rebuild(leaves)
            return function(*args, **keywords)

        return lambda *leaves: noting_edits(of_leaves, leaves)

    def write_back(self, result: Any) -> Any:
        """The function's own result. If it edited arguments, the caller's arrays change too."""
        return write_back(result, self.dynamic)

    def rebuild(self, dynamic: Sequence[Any]) -> Any:
        """(args, keywords), with these in place of the run-time inputs."""
        remaining = iter(dynamic)
        leaves = [x.value if isinstance(x, Fixed) else next(remaining) for x in self._leaves]
        return unflatten(self._structure, leaves)


class Fixed:
    """An argument that is part of the program: a new value compiles a new one."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _classify(x: Any) -> Any:
    if type(x) is int and x.bit_length() > 63:
        return Fixed(x)
    if type(x) in NUMBERS or isinstance(x, Operand | Fixed):
        return x
    if isinstance(x, np.number | np.bool):
        return as_array(x)[()]
    check_argument("jit", x)
    return as_array(x) if hasattr(x, "__array__") and not isinstance(x, str | type) else Fixed(x)


def _signature(x: Any) -> Any:
    if isinstance(x, Fixed):
        leaves, structure = flatten(x.value)
        # 1, 1.0 and True differ, as do 0.0 and -0.0; NaN is NaN.
        key = structure, *((type(y), repr(y) if isinstance(y, float) else y) for y in leaves)
        try:
            hash(key)
        except TypeError:
            raise TypeError(
                f"jit: an argument of type {type(x.value).__name__} is neither numbers nor "
                "hashable. Pass arrays as ordinary arguments, and settings as hashable values."
            ) from None
        return key
    if isinstance(x, Variable):
        return Variable, _signature(x._data)
    return type(x) if type(x) in NUMBERS else (type(x), x.shape, x.dtype)
