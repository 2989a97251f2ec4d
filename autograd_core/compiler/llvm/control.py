"""Emits a loop's head, and the one loop that runs a table of scalar instructions."""

from __future__ import annotations

import numpy as np

from ..passes.control import Head, TableKernel
from ..passes.ir import BOOL, FLOAT32, FLOAT64, INT64, Expr, Loop
from ..passes.table import FUSED
from .assembly import INT8, INT32, LEAVE, Function, Index, Pointer, Vector
from .maps import MAPS, OF_TWO


def goes_on(loop: Loop, iteration: Vector, limit: Vector) -> Vector:
    return limit if loop.limit.dtype == BOOL else iteration < limit


def row_of(loop: Loop, iteration: Vector, limit: Vector) -> Vector:
    return limit - 1 - iteration if loop.reverse else iteration


def emit_head(f: Function, head: Head, buffers: dict[Expr, Pointer]) -> None:
    loop, positions = head.loop, {expr: i for i, expr in enumerate(buffers)}
    iteration, limit = (
        buffers[loop.iteration].read(),
        (buffers[loop.limit.source] + loop.limit.offset).read(),
    )
    with f.when(~goes_on(loop, iteration, limit)):
        f.exit(LEAVE)
    buffers[loop.iteration].write(iteration + 1)
    row = row_of(loop, iteration, limit)
    for part, whole in (*loop.reads, *loop.writes):
        entry = row * whole.strides[0] + whole.offset
        start = buffers[whole.source].to(INT8) + entry * whole.dtype.itemsize
        f.move_buffer(positions[part], start)


def emit_table(f: Function, kernel: TableKernel) -> None:
    """See TableKernel.arguments for what this reads."""
    registers = f.buffer(0, FLOAT64)
    count, runs = (f.arguments + 1).read(), f.arguments + 2
    operands = (runs + count * 2).to(INT32)
    with f.loop(0, count) as run:
        code, end = (runs + run * 2).read(), (runs + (run * 2 + 1)).read()
        start = run.equals(0).choose(0, (runs + (run * 2 - 1)).read())
        for number, name in enumerate(kernel.table.names):
            if name:
                with f.when(code.equals(number)), f.loop(start, end) as i:
                    _instruction(f, name, registers, operands + i * 3, i)


def _instruction(f: Function, name: str, registers: Pointer, operands: Pointer, i: Index) -> None:
    def operand(position: int) -> Vector:
        return (operands + position).read().cast(INT64)

    def value(position: int) -> Vector:
        return (registers + operand(position)).read()

    verb, _, dtype = name.partition(" ")
    if dtype:
        place = f.buffer_in_slot(operand(1), np.dtype(dtype)) + operand(2)
        if verb == "store":
            place.write(value(0).cast(place.dtype))
            return
        result = place.read()
    elif name == FUSED:
        result = value(0) * value(1) + value(2)
    elif name == "single":
        result = value(0).cast(FLOAT32)
    elif name == "where":
        result = value(0).cast(BOOL).choose(value(1), value(2))
    else:
        kind = BOOL if name.startswith("logical") else FLOAT64
        result = MAPS[name](*(value(k).cast(kind) for k in range(1 + (name in OF_TWO))))
    (registers + i).write(result.cast(FLOAT64))
