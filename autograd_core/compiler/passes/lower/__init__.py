"""Rewrites a program's ops as expressions of the IR. An op with no lowering runs through NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any

from ....tracing.program import Program, Var
from ....tracing.trace import MAX_OPS, too_long
from ..builder import Builder
from ..ir import Expr
from ..liveness import inner_programs, is_live, live_variables
from . import entries, indexing, matrices, moves  # noqa: F401  (they fill the table of lowerings)
from .calls import Call, lower
from .control import lower_control
from .scalars import Scalars


def lower_program(b: Builder, program: Program, inputs: Sequence[Expr]) -> list[Expr]:
    """The program's outputs as expressions of these inputs."""
    live, lowered = live_variables(program), count()

    def outputs_of(program: Program, inputs: Sequence[Any]) -> list[Any]:
        known: dict[Var, Any] = dict(zip(program.inputs, inputs, strict=True))

        def expr(x: Var) -> Any:
            if x not in known and x.value is not None:
                is_huge = type(x.value) is int and x.value.bit_length() > 63
                known[x] = b.constant(x.value, float if is_huge else None)
            elif x not in known and x in live:
                known[x] = scalars.fetch(x)
            return known.get(x)

        scalars = Scalars(b, program, expr)
        for equation in program.equations:
            if not is_live(equation, live) or scalars.takes(equation):
                continue
            op, sources, settings, outputs = equation
            if op.name != "getitem" and next(lowered) == MAX_OPS:
                raise too_long()
            args = list(map(expr, sources))
            if inner_programs(equation):
                results = lower_control(b, equation, args, outputs_of, live)
            else:
                (y,) = outputs
                results = [lower(b, Call(op, args, settings, sources, y.shape, y.dtype))]
            known.update(zip(outputs, results, strict=True))
        return list(map(expr, program.outputs))

    return outputs_of(program, inputs)
