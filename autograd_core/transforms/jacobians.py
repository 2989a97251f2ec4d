"""Every derivative of a tape: one pass for each entry of its inputs, or of its outputs.

Many passes run as one batch, as under `vmap`. The function itself has already run and is not
batched, so it may branch on values.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import ops
from ..engine.errors import TraceError
from ..engine.mode import current_mode
from ..engine.operand import dtype_of, shape_of
from ..tensors.backward import fitted
from .forward import push_forward
from .tape import Tape, is_built_in

FEW_PASSES = 12  # up to this many eager passes cost less than tracing one to batch it
BATCH_BYTES = 2**25  # for the values of the passes that run together

Pass = Callable[[Any], list[Any]]


def forward_is_better(tape: Tape) -> bool:
    inputs = sum(_size(x.value) for x in tape.inputs)
    return inputs < sum(map(_size, tape.outputs)) and _is_all_ours(tape)


def _is_all_ours(tape: Tape) -> bool:
    # A watcher sees only plain backward passes, and a user's rule may work only on plain arrays.
    ours = all(node.op is None or is_built_in(node.op) for node in tape.order)
    return ours and current_mode().watcher is None


def jacobian_blocks(tape: Tape, forward: bool) -> list[list[Any]]:
    """For each output, its Jacobian in each input."""
    xs, ys = [x.value for x in tape.inputs], tape.outputs
    seeded = xs if forward else ys
    run = partial(push_forward, tape) if forward else tape.pull_back

    def from_leaf(chosen: int, unit: Any) -> list[Any]:
        return run([unit if i == chosen else None for i in range(len(seeded))])

    stacks = [_every_pass(tape, partial(from_leaf, i), leaf) for i, leaf in enumerate(seeded)]

    def block(i: int, j: int) -> Any:
        shape = shape_of(ys[i]) + shape_of(xs[j])
        if 0 in shape:
            return np.zeros(shape, dtype_of(xs[j]))
        lines = stacks[j][i] if forward else stacks[i][j]
        if not shape:
            return fitted(lines, xs[j])
        if forward and shape_of(xs[j]) and shape_of(ys[i]):
            lines = ops.transpose(lines, (*range(1, lines.ndim), 0))
        return ops.astype(
            lines if lines.shape == shape else ops.reshape(lines, shape), dtype_of(xs[j])
        )

    return [[block(i, j) for j in range(len(xs))] for i in range(len(ys))]


def _every_pass(tape: Tape, one_pass: Pass, leaf: Any) -> Sequence[Any]:
    """The results of a pass for each entry of a leaf, stacked; for a single number, as they are."""
    shape, count = shape_of(leaf), _size(leaf)
    if not shape:
        return one_pass(np.ones(()))

    def units(start: int, size: int) -> Any:
        return np.eye(size, count, start, dtype_of(leaf)).reshape(size, *shape)

    if count > (1 if current_mode().tracer else FEW_PASSES) and _is_all_ours(tape):
        size = BATCH_BYTES // _bytes_of_a_pass(tape)
        if size > 1 and (batched := _batched(tape, one_pass, units(0, 1)[0])):
            runs = [batched(units(i, min(size, count - i))) for i in range(0, count, size)]
            return (
                runs[0] if len(runs) == 1 else list(map(ops.concatenate, zip(*runs, strict=True)))
            )
    passes = [one_pass(units(i, 1)[0]) for i in range(count)]
    return list(map(ops.stack, zip(*passes, strict=True)))


def _bytes_of_a_pass(tape: Tape) -> int:
    """About the memory that one pass needs. Compiled code stores few of the values it computes."""
    sizes = [8 * getattr(node.value, "size", 1) for node in tape.order]
    return max(*sizes, sum(sizes) // 32) if current_mode().tracer else 2 * sum(sizes)


def _batched(tape: Tape, one_pass: Pass, example: Any) -> Pass | None:
    """The pass for a stack of units, unless it is too long for a program."""
    from ..tracing.trace import MAX_OPS, Trace
    from .batching import repeated, run_batched

    if len(tape.order) > MAX_OPS // 4:
        return None
    try:
        program = Trace(exact=False).run(one_pass, [example]).pruned()
    except TraceError:
        return None

    def run(units: Any) -> list[Any]:
        marks = [True] + [False] * len(program.reads)
        with np.errstate(all="ignore"):
            results = run_batched(program, [units, *program.reads], marks, len(units))
            return [
                y if mark else repeated(y, len(units)) for y, mark in zip(*results, strict=True)
            ]

    return run


def _size(x: Any) -> int:
    return math.prod(shape_of(x))
