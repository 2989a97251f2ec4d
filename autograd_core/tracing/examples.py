"""The examples that tracers carry, from which NumPy finds each result's shape and type."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..engine.op import Op
from ..engine.operand import NUMBERS, as_array
from ..ops import matmul
from ..tensors.variable import Variable
from .known import is_our_op
from .program import Var
from .tracer import Traced, value_of

LARGE = 1 << 14  # entries of an array


def example_of(x: Any) -> Any:
    """The numbers behind a Tensor, a Value or a tracer."""
    if isinstance(x, Variable):
        x = x._current_node().value
    if type(x) is Traced:
        return value_of(x) if x.owner.has_values else x.example
    return x if type(x) in NUMBERS or isinstance(x, np.generic) else as_array(x)


def without_computing(op: Op, args: list[Traced], settings: dict[str, Any]) -> Any:
    """An array with the shape and the type of a large op's result, or None if the op must run."""
    if not any(x.variable.value is None and math.prod(x.shape) > LARGE for x in args):
        return None
    if op.kind == "elementwise" and not op.may_raise and is_our_op(op):
        corners = [x.example[(slice(1),) * x.ndim] if x.shape else x.example for x in args]
        shape = np.broadcast_shapes(*(x.shape for x in args))
        return np.broadcast_to(op(*corners, **settings), shape)
    if op is matmul and args[1].ndim > 1 and args[0].shape[-1:] == args[1].shape[-2:-1]:
        return args[0].example[..., :0] @ args[1].example[..., :0, :]  # a sum of no terms
    return None


def on_floats(op: Op, examples: list[Any], settings: dict[str, Any]) -> Any:
    """The result of an op on single floats, or else None. Long programs are made of these."""
    kinds = set(map(type, examples)) - {int, bool}
    if op.scalar is not None and kinds == {float}:
        return op.compute(examples, settings)
    if op.scalar and kinds - {float} == {np.float64} and type(op.forward) is np.ufunc:
        return np.array(op.compute(list(map(float, examples)), settings))[()]
    return None


def harmless(var: Var) -> Any:
    """A value that passes every op's checks: true, a valid index, or a positive definite matrix."""
    if var.value is not None or var.dtype.kind in "iu":
        return var.blank()
    if var.dtype.kind == "f" and len(var.shape) > 1:
        return var.blank() + np.eye(*var.shape[-2:], dtype=var.dtype)
    return True if var.form == "number" and var.dtype == bool else var.blank() + True
