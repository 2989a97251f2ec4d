"""The op `scan`.

Inputs are `(*fixed, *carry, *xs)` and outputs `(*carry, *ys)`; `body` does the same for one row.
If it is `counted`, the first input says how many rows to run, and the others are never touched.
A `while_loop` keeps its steps in such a scan, since their number is not known in advance.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...ops.selection import Masked
from ...tensors.variable import Variable
from ...tracing.program import Program, Var
from ..stepping import rows_of
from .base import (
    OUTPUT,
    Control,
    Marks,
    Settings,
    Weights,
    follow_round,
    marked,
    output_of,
    parts,
    union,
    zeros_like,
)
from .bodies import (
    indexed_inputs,
    pushed_forward,
    size_of,
)
from .scan_backward import Backward

KEPT_PER_CARRY, KEPT_BYTES = 16, 2**25


class Scan(Control):
    def run(self, *inputs: Any, **settings: Any) -> tuple[Any, ...]:
        body, length, reverse = settings["body"], settings["length"], settings["reverse"]
        fixed, carry, xs = parts(inputs, settings)
        steps = int(fixed[0]) if settings["counted"] else length
        xs, rows = [x[:steps] if steps < length else x for x in xs], []
        for _, *x in zip(range(steps), *(rows_of(x, reverse) for x in xs), strict=True):
            outputs = body.run(*fixed, *carry, *x)
            carry = outputs[: len(carry)]
            rows.append(outputs[len(carry) :])

        ys = []
        for i, like in enumerate(self.outputs_like(settings)[len(carry) :]):
            column = [row[i] for row in (rows[::-1] if reverse else rows)]
            if any(isinstance(y, Variable) for y in column):
                ys.append(ops.stack(column))
            else:
                ys.append(np.array(column, like.dtype).reshape(steps, *like.shape[1:]))
        return (*carry, *ys)

    def outputs_like(self, settings: Settings) -> list[Any]:
        outputs, carries = settings["body"].outputs, settings["carries"]
        ys = [
            np.broadcast_to(y.dtype.type(0), (settings["length"], *y.shape))
            for y in outputs[carries:]
        ]
        return [*map(zeros_like, outputs[:carries]), *ys]

    def reach(self, marks: Marks, settings: Settings, smooth: bool) -> tuple[Marks, Marks]:
        carry, marks = parts(range(len(marks)), settings)[1], list(marks)
        count = marks[0] if settings["counted"] else 0
        for i in carry:
            marks[i] |= count
        ins, outs = follow_round(settings["body"], marks, carry, smooth)
        return ins, [mark | count for mark in outs]

    def tracked(self, inputs: Sequence[Any], settings: Settings) -> Sequence[Any]:
        if settings["counted"]:
            # With a node for each use, gradients add up row by row, and unused rows stay untouched.
            inputs = [
                _output_again(x._current_node()) if getattr(x, "op", None) is OUTPUT else x
                for x in inputs
            ]
        outputs = super().tracked(inputs, keeping_steps(settings))
        return outputs[: len(settings["body"].outputs)]

    def pull_back(
        self, weights: Weights, node: Any, inputs: Sequence[Any], moving: Marks, settings: Settings
    ) -> dict[int, Masked]:
        # Only what lies between a moving input and an output with a gradient takes part.
        sources = self.reach([1 << i for i in range(len(inputs))], settings, True)[1]
        needed = union([sources[weight.position] for weight in weights])
        active = [i for i in marked(self.reach(moving, settings, True)[0]) if needed >> i & 1]
        return Backward(weights, active, settings).run(self, node, inputs) if active else {}

    def with_tangents(self, ins: Marks, outs: Marks, settings: Settings) -> Settings:
        fixed, carries, _ = (len(part) + len(marked(part)) for part in parts(ins, settings))
        body = pushed_forward(settings["body"], ins, outs)
        return settings | {"body": body, "fixed": fixed, "carries": carries}


def _output_again(node: Node) -> Any:
    return output_of(node.inputs[0], **node.settings)


SCAN = Scan("scan")


def keeping_steps(settings: Settings) -> Settings:
    """The same scan, whose ys also have what the backward pass may need of each step.

    That is `step_state`, from which the rest can be computed again, and the results of expensive
    ops if they are small. The compiler drops what is not used.
    """
    body = settings["body"]
    state = step_state(body, parts(body.inputs, settings)[1])
    costly = [outputs[0] for op, _, _, outputs in body.equations if op.costly]
    room = min(KEPT_PER_CARRY * size_of(state), KEPT_BYTES // settings["length"])
    wanted = [*state, *(costly if size_of(costly) <= room and not settings["counted"] else [])]
    missing = [x for x in wanted if x not in body.outputs[settings["carries"] :]]
    return settings | {"body": Program(body.inputs, body.equations, (*body.outputs, *missing))}


def step_state(body: Program, carry: Sequence[Var]) -> list[Var]:
    """The carry with which a step begins. Of an array that it only indexes, the entries read."""
    indexed = indexed_inputs(body)
    return list(dict.fromkeys(y for x in carry for y in indexed.get(x, [x])))
