"""The passes in their order: from a program of ops to native code."""

from __future__ import annotations

from ..tracing.program import Program
from .llvm.symbols import native_functions
from .passes.builder import Builder
from .passes.lower import lower_program
from .passes.plan import plan
from .runtime.native import Native


def compile_program(program: Program, flush_subnormals: bool = False) -> Native:
    """Native code that takes the program's inputs, then an array to fill for each result.

    It overwrites in place the arrays of the tensors that the program writes.
    """
    builder = Builder(native_functions())
    inputs = [builder.new("input", x.name or "state", (), x.shape, x.dtype) for x in program.inputs]
    outputs = lower_program(builder, program, inputs)
    count = len(program.results)
    state = dict(zip(map(id, program.reads), inputs[len(program.arguments) :], strict=True))
    updates = {state[id(x)]: new for x, new in zip(program.writes, outputs[count:], strict=True)}
    is_float = [x.form == "number" and x.dtype.kind == "f" for x in program.inputs]
    return Native(plan(builder, inputs, outputs[:count], updates, flush_subnormals), is_float)
