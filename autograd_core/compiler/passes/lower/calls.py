"""How one op becomes expressions: by its entry in a table, or else as a call of NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....engine.op import REGISTRY, Op
from ....ops import identity
from ....tracing.program import Var
from ....transforms.tape import Structural
from ..builder import Builder
from ..ir import NATIVE_DTYPES, Expr, Shape


class Call(NamedTuple):
    """One equation, with the expressions of its inputs."""

    op: Op
    args: list[Expr]
    params: dict[str, Any]
    inputs: tuple[Var, ...]
    shape: Shape
    dtype: np.dtype[Any]

    @property
    def blanks(self) -> tuple[Any, ...]:
        return tuple(x.blank() for x in self.inputs)


Lowering = Callable[[Builder, Call], Expr | None]  # None: leave this case to NumPy
LOWERINGS: dict[str, Lowering] = {}


def lowers(*names: str) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(names, lowering))
        return lowering

    return register


def lower(b: Builder, call: Call) -> Expr:
    op = call.op
    if op.name == "root" and isinstance(op, Structural):  # it only gives the solution a derivative
        return call.args[0]
    native = (
        REGISTRY.get(op.name) is op  # a user's op may borrow a name of ours
        and call.dtype in NATIVE_DTYPES
        and 0 not in call.shape
        and all(x.dtype in NATIVE_DTYPES and x.size for x in call.args)
    )
    lowering = LOWERINGS.get(op.name, LOWERINGS["any other map"])
    result = lowering(b, call) if native else None
    if result is None:
        run = NumpyCall(op, call.params, [x.form == "number" for x in call.inputs])
        return b.new("numpy", op.name, call.args, call.shape, call.dtype, run)
    return b.reshape(result, call.shape)  # drops the axes that a reduction kept


class NumpyCall(NamedTuple):
    """An op that runs between native kernels."""

    op: Op
    params: dict[str, Any]
    is_number: list[bool]

    @property
    def is_ours(self) -> bool:
        return REGISTRY.get(self.op.name) is self.op

    def __call__(self, *arrays: Any) -> Any:
        pairs = zip(arrays, self.is_number, strict=True)
        return self.op(*(x.item() if number else x for x, number in pairs), **self.params)


def as_result_type(b: Builder, call: Call) -> list[Expr]:
    return [b.cast(x, call.dtype) for x in call.args]


def copy(b: Builder, x: Expr) -> Expr:
    """x in a buffer of its own, filled in the present scope."""
    if x.dtype in NATIVE_DTYPES and x.size:
        return b.new("map", "copy", [x], x.shape, x.dtype)
    return b.new("numpy", "copy", [x], x.shape, x.dtype, NumpyCall(identity, {}, [False]))


def own_buffer(b: Builder, x: Expr, taken: set[Expr]) -> Expr:
    """An expression with x's bytes that the present scope writes, for this one result alone."""
    if x.is_dense and x.size == x.source.size:
        x = x.source
    if x.kind in ("input", "constant", "view") or x.scope is not b.scope or x in taken:
        x = copy(b, x)
    taken.add(x)
    return x
