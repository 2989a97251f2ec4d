"""The op `scan`. Its backward pass is a scan in the other direction.

Inputs are `(*fixed, *carry, *xs)` and outputs `(*carry, *ys)`; `body` does the same for one row.
If it is `counted`, the first input says how many rows to run, and the others are never touched.
That is how a `while_loop` keeps its steps, whose number nobody knows in advance.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...engine.operand import Operand
from ...ops.selection import Masked
from ...tensors.variable import Variable
from ...tracing.program import Program, Var
from ...tracing.trace import example_of
from ..carries import converted
from ..stepping import rows_of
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
    indexed_inputs,
    inputs_like,
    mask_like,
    program_of,
    pulled_back,
    pushed_forward,
    size_of,
    used_inputs,
)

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
        self, weights: Weights, hub: Any, inputs: Sequence[Any], moving: Marks, settings: Settings
    ) -> dict[int, Masked]:
        # Only what lies between a moving input and an output with a gradient takes part.
        sources = self.reach([1 << i for i in range(len(inputs))], settings, True)[1]
        needed = union([sources[weight.position] for weight in weights])
        active = [i for i in marked(self.reach(moving, settings, True)[0]) if needed >> i & 1]
        return _Backward(weights, active, settings).run(hub, inputs) if active else {}

    def with_tangents(self, ins: Marks, outs: Marks, settings: Settings) -> Settings:
        fixed, carries, _ = (len(part) + len(marked(part)) for part in parts(ins, settings))
        body = pushed_forward(settings["body"], ins, outs)
        return settings | {"body": body, "fixed": fixed, "carries": carries}


def _output_again(node: Node) -> Any:
    return output_of(node.inputs[0], **node.settings)


SCAN = Scan("scan")


class _Backward:
    """The backward pass of one scan, for its inputs at the positions `active`.

    Its carry is the gradient of the old carry and the sums so far for the fixed inputs, and then a
    mask for each of those (ops/selection.py). Its rows are each step's old carry and x, and the
    gradient of its y.
    """

    def __init__(self, weights: Weights, active: list[int], settings: Settings) -> None:
        self.settings, self.active, self.body = settings, active, settings["body"]
        self.like, self.first, count = (
            inputs_like(self.body),
            settings["fixed"],
            settings["carries"],
        )
        positions = parts(range(len(self.like)), settings)
        self.fixed, self.carry, self.xs = ([i for i in part if i in active] for part in positions)
        self.of_carry = {
            i: [w for w in weights if w.position == i - self.first] for i in self.carry
        }
        self.of_ys = [_by_row(w) for w in weights if w.position >= count]
        self.partly_used: set[int] = set()

        # A mask for each entry of the carry would slow every op. Only a `where` makes it worth
        # that. Otherwise the mask is one boolean, which says whether a later step is needed.
        by_entry = any(isinstance(w.mask, Operand) for w in weights)
        by_entry |= any(equation.op is ops.where for equation in self.body.equations)
        indexed = indexed_inputs(self.body)
        self.by_entry = [i for i in active if self.body.inputs[i] not in indexed]
        self.by_entry = [i for i in self.by_entry if by_entry or i not in self.carry]
        is_plain = all(self.of_carry.values()) and all(w.mask is None for w in weights)
        self.is_masked = by_entry or not is_plain

    def run(self, hub: Any, inputs: Sequence[Any]) -> dict[int, Masked]:
        first, count, like = self.first, self.settings["carries"], self.like
        summed = self.carry + self.fixed
        totals, masks = [], []
        for i in summed:
            ends = self.of_carry.get(i, [])
            totals.append(reduce(ops.add, [w.gradient for w in ends]) if ends else like[i])
            given = [self._mask(i, w.mask) for w in ends] or [self._mask(i, False)]
            masks.append(reduce(ops.logical_or, given))

        # A carry that was not kept is not used: see `keeping_steps`.
        ys = self.body.outputs[count:]
        kept = [
            output_of(hub, count + ys.index(x)) if x in ys else None
            for x in parts(self.body.inputs, self.settings)[1]
        ]
        of_ys, self.as_weights = taken_apart(self.of_ys)
        like_carry = [*(like[i] for i in summed), *map(example_of, masks)]
        like_ys = [np.broadcast_to(x.dtype.type(0), x.shape[1:]) for x in of_ys]
        backward = program_of(self._step, [*like[:first], *like_carry, *like[first:], *like_ys])
        backward, recalled = _recalling(backward, 2 * len(self.active))
        rows = [*kept, *inputs[first + count :], *of_ys]
        rows += [output_of(hub, count + i) for i in recalled]
        changes = {
            "body": backward,
            "carries": len(like_carry),
            "reverse": not self.settings["reverse"],
        }
        given, settings = _without_unused(
            [*inputs[:first], *totals, *masks, *rows], self.settings | changes
        )
        carry, stacked = parts(SCAN(*given, **settings), {"fixed": 0, "carries": len(like_carry)})[
            1:
        ]

        found = {}
        for positions, results in ((summed, carry), (self.xs, stacked)):
            for i, g, mask in zip(positions, results, results[len(positions) :], strict=False):
                found[i] = Masked(g, mask if i in self.partly_used else None)
        return found

    def _mask(self, i: int, mask: Any) -> Any:
        return mask_like(mask, self.body.inputs[i].shape if i in self.by_entry + self.xs else ())

    def _step(self, *given: Any) -> list[Any]:
        summed = self.carry + self.fixed
        shared, running, row = parts(given, {"fixed": self.first, "carries": 2 * len(summed)})
        totals, masks = (dict(zip(summed, running[k:], strict=False)) for k in (0, len(summed)))
        cut = len(self.like) - self.first
        seeds = [Weight(i - self.first, totals[i], masks[i]) for i in self.carry]
        for k, (i, seed) in enumerate(zip(self.carry, seeds, strict=True)):
            needed = ops.any(masks[i]) if self.is_masked else None
            seeds[k] = seed._replace(
                mask=masks[i] if self.is_masked and i in self.by_entry else None, needed=needed
            )
        for w in self.as_weights(row[cut:]):
            seeds.append(w if w.mask is None else w._replace(needed=ops.any(w.mask)))

        outputs, found = pulled_back(self.body, [*shared, *row[:cut]], self.active, seeds)
        for w in found:
            i = w.position
            mask = w.full_mask if i in self.by_entry else w.needed
            if mask is not None:
                self.partly_used.add(i)
            gradient, mask = w.gradient, self._mask(i, mask)
            if i in self.fixed:
                gradient, mask = totals[i] + gradient, ops.logical_or(masks[i], mask)
            totals[i], masks[i] = converted(gradient, self.like[i]), mask
        results = [each[i] for part in (summed, self.xs) for each in (totals, masks) for i in part]
        return results + outputs[self.settings["carries"] :]


def _by_row(weight: Weight) -> Weight:
    """The weight of some ys, with one boolean for each row if its mask is known to be like that."""
    if type(weight.mask) is np.ndarray:
        rows = weight.mask.reshape(len(weight.mask), -1)
        if (rows == rows[:, :1]).all():
            return weight._replace(mask=None, needed=rows.any(1))
    return weight


def parts(inputs: Any, settings: Settings) -> tuple[Any, Any, Any]:
    """One item for each input, as (fixed, carry, xs)."""
    first, last = settings["fixed"], settings["fixed"] + settings["carries"]
    return inputs[:first], inputs[first:last], inputs[last:]


def keeping_steps(settings: Settings) -> Settings:
    """The same scan, whose ys also have what the backward pass may need of each step.

    That is `step_state`, from which the rest can be computed again, and the costliest of the rest
    if they take little room. The compiler drops what is not used.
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


def _recalling(program: Program, count: int) -> tuple[Program, list[int]]:
    """The program of the first `count` outputs, which takes the later ones instead of computing
    them; and which of the later ones it takes."""
    computed = {equation.outputs[0] for equation in program.equations if len(equation.outputs) == 1}
    known = {y: i for i, y in enumerate(program.outputs[count:]) if y in computed}
    equations = tuple(x for x in program.equations if known.keys().isdisjoint(x.outputs))
    shorter = Program((*program.inputs, *known), equations, program.outputs[:count])
    # The forward pass has checked the indices already.
    return shorter.pruned(lambda op: op.kind == "linear"), list(known.values())


def _without_unused(inputs: Sequence[Any], settings: Settings) -> tuple[list[Any], Settings]:
    body = settings["body"]
    fixed, carry, _ = parts(range(len(inputs)), settings)
    used = used_inputs(body)
    used[0] |= settings["counted"]
    stay = [i for i in range(len(inputs)) if used[i] or i in carry]
    body = Program(tuple(body.inputs[i] for i in stay), body.equations, body.outputs)
    changes = {"body": body, "fixed": sum(used[i] for i in fixed)}
    return [inputs[i] for i in stay], settings | changes
