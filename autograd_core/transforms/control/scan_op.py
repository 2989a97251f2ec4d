"""The op `scan`. Its backward pass is a scan in the other direction.

Inputs are `(*fixed, *carry, *xs)` and outputs `(*carry, *ys)`; `body` does the same for one row.
If it is `counted`, the first input says how many rows to run, and the others are never touched.
That is how a `while_loop` keeps its steps, whose number nobody knows in advance.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...tensors.variable import Variable
from ...tracing.program import Program
from ..carries import converted
from ..loops import rows_of
from .base import (
    OUTPUT,
    Control,
    Marks,
    Settings,
    Weight,
    Weights,
    follow_round,
    marked,
    output_of,
    taken_apart,
    union,
    zeros_like,
)
from .bodies import (
    inputs_like,
    program_of,
    pulled_back,
    pushed_forward,
    size_of,
    used_inputs,
)

COSTLY = {
    "exp",
    "tanh",
    "sigmoid",
    "softmax",
    "log_softmax",
    "solve",
    "solve_triangular",
    "cholesky",
}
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
                ys.append(np.zeros(like.shape, like.dtype))
                if column:
                    ys[-1][:steps] = column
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
        self, weights: Weights, hub: Any, inputs: Sequence[Any], moving: Marks, settings: Settings
    ) -> dict[int, Any]:
        body, carries = settings["body"], settings["carries"]
        like, positions = inputs_like(body), range(len(inputs))

        # Only what lies between a moving input and an output with a gradient takes part.
        sources = self.reach([1 << i for i in positions], settings, True)[1]
        needed = union([sources[weight.position] for weight in weights])
        active = [i for i in marked(self.reach(moving, settings, True)[0]) if needed >> i & 1]
        fixed, carry, xs = ([i for i in part if i in active] for part in parts(positions, settings))
        if not active:
            return {}

        # The new carry: the old one's gradient, and the sums so far for what all steps share.
        first = settings["fixed"]
        start: dict[int, Any] = {}
        for i, g, _ in weights:
            if i < carries:
                start[first + i] = start[first + i] + g if first + i in start else g
        totals = [start.get(i, like[i]) for i in carry + fixed]
        # The new rows: each step's carry and x, and the gradient of its y.
        kept = [body.outputs.index(x, carries) for x in parts(body.inputs, settings)[1]]
        of_ys, as_weights = taken_apart([w for w in weights if w.position >= carries])
        rows = [*(output_of(hub, i) for i in kept), *inputs[first + carries :], *of_ys]

        def step(*given: Any) -> list[Any]:
            shared, running, row = parts(given, {"fixed": first, "carries": len(totals)})
            cut = len(row) - len(of_ys)
            seeds = [Weight(i - first, g) for i, g in zip(carry, running, strict=False)]
            seeds += as_weights(row[cut:])
            outputs, found = pulled_back(body, [*shared, *row[:cut]], active, seeds)
            shares = dict(zip(active, found, strict=True))
            for i, total in zip(fixed, running[len(carry) :], strict=True):
                shares[i] = total + shares[i]
            return [converted(shares[i], like[i]) for i in carry + fixed + xs] + outputs[carries:]

        like_ys = [np.broadcast_to(x.dtype.type(0), x.shape[1:]) for x in of_ys]
        backward = program_of(
            step, [*like[:first], *(like[i] for i in carry + fixed), *like[first:], *like_ys]
        )
        backward, recalled = _recalling(backward, len(active))
        rows += [output_of(hub, carries + i) for i in recalled]
        changes = {"body": backward, "carries": len(totals), "reverse": not settings["reverse"]}
        given, settings = _without_unused([*inputs[:first], *totals, *rows], settings | changes)
        return dict(zip(carry + fixed + xs, self(*given, **settings), strict=True))

    def with_tangents(self, ins: Marks, outs: Marks, settings: Settings) -> Settings:
        fixed, carries, _ = (len(part) + len(marked(part)) for part in parts(ins, settings))
        body = pushed_forward(settings["body"], ins, outs)
        return settings | {"body": body, "fixed": fixed, "carries": carries}


def _output_again(node: Node) -> Any:
    return output_of(node.inputs[0], **node.settings)


SCAN = Scan("scan")


def parts(inputs: Any, settings: Settings) -> tuple[Any, Any, Any]:
    """One item for each input, as (fixed, carry, xs)."""
    first, last = settings["fixed"], settings["fixed"] + settings["carries"]
    return inputs[:first], inputs[first:last], inputs[last:]


def keeping_steps(settings: Settings) -> Settings:
    """The same scan, whose ys also have what the backward pass may need of each step.

    That is the carry with which it began, from which the rest can be computed again, and the
    costliest of the rest if they take little room. The compiler drops what is not used.
    """
    body = settings["body"]
    carry = parts(body.inputs, settings)[1]
    costly = [
        outputs[0]
        for op, _, _, outputs in body.equations
        if op.kind == "bilinear" or op.name in COSTLY
    ]
    room = min(KEPT_PER_CARRY * size_of(carry), KEPT_BYTES // settings["length"])
    wanted = [*carry, *(costly if size_of(costly) <= room and not settings["counted"] else [])]
    missing = [x for x in wanted if x not in body.outputs[settings["carries"] :]]
    return settings | {"body": Program(body.inputs, body.equations, (*body.outputs, *missing))}


def _recalling(program: Program, count: int) -> tuple[Program, list[int]]:
    """The program of the first `count` outputs, which takes the later ones instead of computing
    them; and which of the later ones it takes."""
    computed = {equation.outputs[0] for equation in program.equations if len(equation.outputs) == 1}
    known = {y: i for i, y in enumerate(program.outputs[count:]) if y in computed}
    equations = tuple(x for x in program.equations if known.keys().isdisjoint(x.outputs))
    shorter = Program((*program.inputs, *known), equations, program.outputs[:count])
    return shorter.pruned(), list(known.values())


def _without_unused(inputs: Sequence[Any], settings: Settings) -> tuple[list[Any], Settings]:
    body = settings["body"]
    fixed, carry, _ = parts(range(len(inputs)), settings)
    used = used_inputs(body)
    used[0] |= settings["counted"]
    stay = [i for i in range(len(inputs)) if used[i] or i in carry]
    body = Program(tuple(body.inputs[i] for i in stay), body.equations, body.outputs)
    changes = {"body": body, "fixed": sum(used[i] for i in fixed)}
    return [inputs[i] for i in stay], settings | changes
