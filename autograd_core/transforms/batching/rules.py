"""Runs a program for one example on a whole batch. What is batched has the batch on axis 0.

Most ops need no rule of their own. One that is elementwise, or takes stacks, broadcasts the batch
like any other axis; one with an `axis` shifts it. The rest rearrange, multiply or hold programs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import ops
from ...engine.operand import dtype_of, shape_of
from ...ops.products import matmul_t
from ...tracing.program import Equation, Program
from ..tape import is_built_in


class Call(NamedTuple):
    """One equation, with its inputs for a batch of `size` examples."""

    equation: Equation
    inputs: list[Any]
    batched: list[bool]
    size: int

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the result for one example."""
        return self.equation.outputs[0].shape

    def apply(self, *inputs: Any, **changes: Any) -> Any:
        return self.equation.op(*inputs, **self.equation.settings | changes)

    def all_batched(self) -> list[Any]:
        pairs = zip(self.inputs, self.batched, strict=True)
        return [x if batched else repeated(x, self.size) for x, batched in pairs]


# By the op's name. A rule returns the batched result; for several, (results, which are batched).
RULES: dict[str, Callable[[Call], Any]] = {}


def batches(*names: str) -> Callable[[Callable[[Call], Any]], Callable[[Call], Any]]:
    def register(rule: Callable[[Call], Any]) -> Callable[[Call], Any]:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def run_batched(
    program: Program, inputs: Sequence[Any], batched: Sequence[Any], size: int
) -> tuple[list[Any], list[bool]]:
    """The program's outputs, and which of them are batched."""
    known = dict(zip(program.inputs, inputs, strict=True))
    mapped = {x for x, mark in zip(program.inputs, batched, strict=True) if mark}
    for equation in program.equations:
        sources = equation.inputs
        call = Call(
            equation, [known.get(x, x.value) for x in sources], [x in mapped for x in sources], size
        )
        # A counted scan shares its memory with the rest of the batch, even if it is not batched.
        if any(call.batched) or equation.settings.get("counted"):
            made = rule_for(equation)(call)
            results, marks = made if type(made) is tuple else ([made], [True])
        else:
            made = call.apply(*call.inputs)
            results, marks = (
                made if type(made) is tuple else [made],
                [False] * len(equation.outputs),
            )
        for var, y, mark in zip(equation.outputs, results, marks, strict=True):
            known[var] = y if dtype_of(y) == var.dtype else ops.astype(y, var.dtype)
            if mark:
                mapped.add(var)
    return [known.get(y, y.value) for y in program.outputs], [y in mapped for y in program.outputs]


def rule_for(equation: Equation) -> Callable[[Call], Any]:
    op, _, settings, _ = equation
    if op.kind == "elementwise" or getattr(op, "stacks", False):
        return _broadcasting
    if is_built_in(op) and (op.name in RULES or "axis" in settings):
        return RULES.get(op.name, _shifting)
    return RULES["one by one"]


def repeated(x: Any, size: int) -> Any:
    """The same x for every example."""
    return ops.broadcast_to(x, (size, *shape_of(x)))


def reshaped(x: Any, shape: tuple[int, ...]) -> Any:
    return x if shape_of(x) == shape else ops.reshape(x, shape)


def aligned(x: Any, ndim: int) -> Any:
    """A batch whose examples have `ndim` axes, the new ones first, as in broadcasting."""
    size, *shape = shape_of(x)
    return reshaped(x, (size, *(1,) * (ndim - len(shape)), *shape))


@batches("cast", "truncate")
def _broadcasting(call: Call) -> Any:
    sources, inputs = call.equation.inputs, []
    ndim = max(len(var.shape) for var in sources)
    for x, var, batched in zip(call.inputs, sources, call.batched, strict=True):
        if batched and var.form == "number":
            x = _as_numbers_would_be(x, call.equation)
        inputs.append(aligned(x, ndim) if batched else x)
    return call.apply(*inputs)


def _as_numbers_would_be(x: Any, equation: Equation) -> Any:
    """Cast a batch of Python numbers, so that it does not widen float32 or add booleans by `or`."""
    common = np.result_type(*(var.blank() for var in equation.inputs))
    return ops.astype(x, equation.outputs[0].dtype if common.kind == "b" else common)


def _shifting(call: Call) -> Any:
    axis = call.equation.settings["axis"]
    shifted = tuple(i + (i >= 0) for i in axis) if type(axis) is tuple else axis + (axis >= 0)
    return call.apply(*call.all_batched(), axis=shifted)


@batches("pick", "place", "uniform")
def _row_by_row(call: Call) -> Any:
    return call.apply(*call.all_batched())


@batches("item")
def _item(call: Call) -> Any:
    return reshaped(call.inputs[0], (call.size,))


@batches("require")
def _require(call: Call) -> Any:
    holds, values = call.all_batched()
    return repeated(call.apply(holds, aligned(values, len(shape_of(holds)) - 1)), call.size)


@batches("reshape")
def _reshape(call: Call) -> Any:
    return reshaped(call.inputs[0], (call.size, *call.shape))


@batches("broadcast_to")
def _broadcast_to(call: Call) -> Any:
    return call.apply(aligned(call.inputs[0], len(call.shape)), shape=(call.size, *call.shape))


@batches("transpose")
def _transpose(call: Call) -> Any:
    return call.apply(*call.inputs, axes=(0, *(i + 1 for i in call.equation.settings["axes"])))


@batches("matmul", "matmul_t")
def _matmul(call: Call) -> Any:
    (a, b), (left, right) = call.inputs, call.equation.inputs
    depth, shape = left.shape[-1], (call.size, *call.shape)
    # Where the examples share a matrix, they are just more rows of one plain product.
    if not call.batched[1] and len(right.shape) <= 2 and depth:
        return reshaped(call.apply(reshaped(a, (a.size // depth, depth)), b), shape)
    if not call.batched[0] and len(right.shape) == 1 and len(left.shape) <= 2:
        return matmul_t(b, a) if len(left.shape) == 2 else b @ a
    if len(left.shape) == len(right.shape) == 1:
        return ops.sum(a * b, -1)

    if call.equation.op is matmul_t:
        b = ops.matrix_transpose(b)
    if len(left.shape) == 1:
        a = ops.expand_dims(a, -2)
    if len(right.shape) == 1:
        b = ops.expand_dims(b, -1)
    ndim = max(len(left.shape), len(right.shape), 2)
    a, b = (aligned(x, ndim) if mark else x for x, mark in zip((a, b), call.batched, strict=True))
    return reshaped(a * b if depth == 1 else a @ b, shape)
