"""Spellings from torch and micrograd, each answered with ours."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from ..engine.operand import Operand
from .advice import other_arithmetic

ATTRIBUTES = {
    "view": "t.reshape(shape)",
    "unsqueeze": "ag.expand_dims(t, axis), or t[:, None]",
    "permute": "t.transpose(axes)",
    "expand": "ag.broadcast_to(t, shape)",
    "contiguous": "t itself",
    "clone": "t.copy()",
    "numel": "t.size",
    "dim": "t.ndim",
    "t": "t.T",
    "mm": "a @ b",
    "bmm": "a @ b",
    "matmul": "a @ b",
    "clamp": "t.clip(low, high)",
    "gather": "ag.take_along_axis(t, indices, axis)",
    "masked_fill": "ag.where(mask, value, t)",
    "norm": "ag.linalg.norm(t)",
    "to": "t.astype(dtype); there are no devices",
    "cpu": "t itself; there are no devices",
    "float": "t.astype('float32')",
    "double": "t.astype('float64')",
    "long": "t.astype(int)",
    "requires_grad_": "ag.Tensor(data, requires_grad=True)",
    "retain_grad": "t.grad after backward(): every result in the graph keeps its gradient",
    "zero_grad": "t.grad = None",
    "grad_fn": "t.op",
    "label": "t.name, or t.named('a')",
    "_op": "t.op",
    "_prev": "t.parents",
}
FUNCTIONS = {
    "tensor": "ag.Tensor(data, requires_grad=True)",
    "from_numpy": "ag.Tensor(array)",
    "cat": "ag.concatenate(arrays, axis)",
    "clamp": "ag.clip(x, low, high)",
    "unsqueeze": "ag.expand_dims(x, axis)",
    "manual_seed": "nn.manual_seed(seed), or make a key with ag.random.key(seed)",
    "randn": "ag.Tensor(np.random.default_rng().normal(size=shape))",
    "arange": "ag.Tensor(np.arange(...))",
}


def function_advice(name: str) -> str:
    """What follows the error for a name that the package lacks."""
    return f". Write {FUNCTIONS[name]}." if name in FUNCTIONS else ""


class _Missing:
    """An attribute that is not there. `__getattr__` would do, but it slows every other one."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, node: Any, cls: Any = None) -> Any:
        if node is None:
            raise self._error(cls)
        if sys._getframe(1).f_globals.get("__name__", "").startswith("numpy.matrixlib"):
            raise other_arithmetic("matrix")  # `matrix * tracer` asks for `.view`
        if self.name not in getattr(node, "__dict__", ()):
            raise self._error(type(node))
        return vars(node)[self.name]

    def __set__(self, node: Any, value: Any) -> None:
        if not hasattr(node, "__dict__"):  # a subclass is free to use the name
            raise self._error(type(node))
        vars(node)[self.name] = value

    def _error(self, cls: type) -> AttributeError:
        kind, ours = cls.__name__, ATTRIBUTES[self.name]
        return AttributeError(f"a {kind} has no .{self.name}. Write {ours}.", name=None)


class Habits(Operand):
    __slots__ = ()

    def __dir__(self) -> list[str]:
        return _working(self, super().__dir__())


class HidesHabits(type):
    """Keeps the names that only raise out of `dir(Tensor)` and `help(Tensor)`.

    `Variable` does without it, because a metaclass slows the `isinstance` that every op calls.
    """

    def __dir__(cls) -> list[str]:
        return _working(cls, super().__dir__())


def _working(owner: object, names: Iterable[str]) -> list[str]:
    return [name for name in names if name not in ATTRIBUTES or hasattr(owner, name)]


for _name in ATTRIBUTES:
    setattr(Habits, _name, _Missing(_name))
