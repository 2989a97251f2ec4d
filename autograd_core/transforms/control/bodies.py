"""New sub-programs from old ones. To transform a program is to trace it under the transform."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...ops.logic import keep
from ...tensors.variable import wrap
from ...tracing.program import Program, Var
from ...tracing.trace import Trace
from ..carries import converted
from ..forward import push_forward
from ..tape import Tape
from .base import Marks, Weights, marked, zeros_like


def program_of(f: Callable[..., Sequence[Any]], like: Sequence[Any]) -> Program:
    """The program of a function of ours, which reaches nothing but its arguments."""
    program = Trace(exact=False).run(f, like)
    assert not program.reads
    return Program(program.inputs, program.equations, program.outputs).pruned()


def inputs_like(program: Program) -> list[Any]:
    return list(map(zeros_like, program.inputs))


def used_inputs(program: Program) -> list[bool]:
    used = {*program.outputs, *(x for equation in program.equations for x in equation.inputs)}
    return [x in used for x in program.inputs]


def size_of(variables: Sequence[Var]) -> int:
    """In bytes."""
    return sum(math.prod(x.shape) * x.dtype.itemsize for x in variables)


def _tape(run: Callable[..., list[Any]], inputs: Sequence[Any], moving: Sequence[int]) -> Tape:
    def of_moving(*variables: Any) -> list[Any]:
        # All floats are nodes, since a NumPy scalar that meets a node gives up its precision.
        given = [wrap(x) if x.dtype.kind == "f" else x for x in inputs]
        for i, x in zip(moving, variables, strict=True):
            given[i] = x
        return run(*given)

    return Tape("grad", of_moving, [inputs[i] for i in moving], lambda x: wrap(x, True))


def pulled_back(
    program: Program, inputs: Sequence[Any], moving: Sequence[int], weights: Weights
) -> tuple[list[Any], list[Any]]:
    """The program's outputs, and the gradients of its inputs at the positions `moving`."""

    def run(*given: Any) -> list[Any]:
        ys = program.run(*given)
        return ys + [ys[i] if mask is None else keep(ys[i], mask) for i, _, mask in weights]

    tape, count = _tape(run, inputs, moving), len(program.outputs)
    return tape.outputs[:count], tape.pull_back([None] * count + [w.gradient for w in weights])


def pushed_forward(program: Program, ins: Marks, outs: Marks) -> Program:
    """The program in which each marked input and output is followed by its tangent."""

    def run(*paired: Any) -> list[Any]:
        given = iter(paired)
        pairs = [(next(given), next(given) if mark else None) for mark in ins]
        tape = _tape(program.run, [x for x, _ in pairs], marked(ins))
        tangents = push_forward(tape, [pairs[i][1] for i in marked(ins)])
        results = zip(tape.outputs, tangents, program.outputs, outs, strict=True)
        return [
            converted(value, zeros_like(var))
            for y, tangent, var, mark in results
            for value in ([y, tangent] if mark else [y])
        ]

    pairs = zip(inputs_like(program), ins, strict=True)
    return program_of(run, [each for x, mark in pairs for each in ([x, x] if mark else [x])])
