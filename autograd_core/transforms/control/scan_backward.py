"""The backward pass of a scan, which is a scan in the other direction.

Its carry is the gradient of the old carry, and the sums so far for the fixed inputs. Each of those
also has a mask, which keeps out the NaNs of values that were not used (ops/selection.py). Its rows
are each step's old carry and x, and the gradient of its y.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import Operand, shape_of
from ...ops.selection import Masked
from ...tracing.examples import example_of
from ...tracing.program import Program
from ..carries import converted
from .base import Control, Settings, Weight, Weights, follow, output_of, parts, taken_apart, union
from .bodies import (
    LARGE,
    indexed_inputs,
    inputs_like,
    mask_like,
    program_of,
    pulled_back,
    used_inputs,
)


class Backward:
    """Finds the gradients of a scan's inputs at the positions `active`."""

    def __init__(self, weights: Weights, active: list[int], settings: Settings) -> None:
        self.settings, self.active, self.body = settings, active, settings["body"]
        self.first, self.count = settings["fixed"], settings["carries"]
        self.like = inputs_like(self.body)
        positions = parts(range(len(self.like)), settings)
        self.fixed, self.carry, self.xs = ([i for i in part if i in active] for part in positions)
        self.summed = self.carry + self.fixed
        self.of_carry = [w for w in weights if w.position < self.count]
        self.of_ys = [self._by_row(w) for w in weights if w.position >= self.count]
        self.partly_used: set[int] = set()  # the inputs whose masks may hold a False

        # A mask for each entry of the carry, or of a large array, would slow every step. Only a
        # `where` is worth that. Otherwise their mask is one boolean.
        self.has_where = any(equation.op is ops.where for equation in self.body.equations)
        # Masks of whole rows come from a backward scan, and so from no `where`.
        if not any(isinstance(w.needed, Operand) and w.gradient.ndim > 1 for w in self.of_ys):
            self.has_where |= any(isinstance(w.mask, Operand) for w in self.of_carry + self.of_ys)
        indexed = indexed_inputs(self.body)
        self.by_entry = {
            i
            for i, x in enumerate(self.body.inputs)
            if (self.has_where and x not in indexed)
            or (i not in self.carry and math.prod(x.shape) <= LARGE)
        }

    def run(self, scan: Control, node: Any, inputs: Sequence[Any]) -> dict[int, Masked]:
        """The gradient and the mask of each active input, by position."""
        first, count, like = self.first, self.count, self.like
        totals, masks = [], []
        for i in self.summed:
            ends = [w for w in self.of_carry if w.position == i - first]
            totals.append(reduce(ops.add, [w.gradient for w in ends]) if ends else like[i])
            given = [self._mask(i, w.mask) for w in ends] or [self._mask(i, False)]
            masks.append(reduce(ops.logical_or, given))
            if ends and any(w.mask is not None for w in ends):
                self.partly_used.add(i)

        of_ys, self.as_weights = taken_apart(self.of_ys)
        like_carry = [*(like[i] for i in self.summed), *map(example_of, masks)]
        like_ys = [np.broadcast_to(x.dtype.type(0), x.shape[1:]) for x in of_ys]
        backward = program_of(self._step, [*like[:first], *like_carry, *like[first:], *like_ys])
        backward, recalled = _recalling(backward, 2 * len(self.active))

        # A carry that was not kept is not used: see `step_state`.
        ys, carry = self.body.outputs[count:], parts(self.body.inputs, self.settings)[1]
        kept = [output_of(node, count + ys.index(x)) if x in ys else None for x in carry]
        rows = [*kept, *inputs[first + count :], *of_ys]
        rows += [output_of(node, count + i) for i in recalled]
        reverse = not self.settings["reverse"]
        changes = {"body": backward, "carries": len(like_carry), "reverse": reverse}
        given = [*inputs[:first], *totals, *masks, *rows]
        given, settings = _without_unused(given, self.settings | changes)
        results = iter(scan(*given, **settings))

        found = {}
        for positions in (self.summed, self.xs):
            gradients = [next(results) for _ in positions]
            for i, gradient, mask in zip(positions, gradients, results, strict=False):
                found[i] = Masked(gradient, mask if i in self.partly_used else None)
        return found

    def _step(self, *given: Any) -> list[Any]:
        count, cut = len(self.summed), len(self.like) - self.first
        fixed, running, row = parts(given, {"fixed": self.first, "carries": 2 * count})
        totals, masks = (dict(zip(self.summed, running[k:], strict=False)) for k in (0, count))
        seeds = [
            Weight(
                i - self.first,
                totals[i],
                masks[i] if i in self.by_entry else None,
                mask_like(masks[i], ()),
            )
            for i in self.carry
        ]
        for w in self.as_weights(row[cut:]):
            seeds.append(w if w.mask is None else w._replace(needed=mask_like(w.mask, ())))
        inputs = [*fixed, *row[:cut]]
        outputs, found = pulled_back(self.body, inputs, self.active, seeds, self._surely_needed())

        for w in found:
            i, gradient = w.position, w.gradient
            mask = w.full_mask if i in self.by_entry else w.needed
            if mask is not None:
                self.partly_used.add(i)
            if i in self.xs and w.mask is None:  # one boolean for the row
                masks[i] = mask_like(mask, (1,) * len(shape_of(gradient)))
            elif i in self.fixed:
                gradient = totals[i] + gradient
                masks[i] = ops.logical_or(masks[i], self._mask(i, mask))
            else:
                masks[i] = (
                    self._mask(i, mask) if i in self.carry else mask_like(mask, shape_of(gradient))
                )
            totals[i] = converted(gradient, self.like[i])
        results = [
            each[i] for part in (self.summed, self.xs) for each in (totals, masks) for i in part
        ]
        return results + outputs[self.count :]

    def _mask(self, i: int, mask: Any) -> Any:
        return mask_like(mask, self.body.inputs[i].shape if i in self.by_entry else ())

    def _surely_needed(self) -> list[set[int]]:
        """The seeds that are surely needed in the first step, in the second, and so on."""
        positions = [i - self.first for i in self.carry] + [w.position for w in self.of_ys]
        sources = follow(self.body, [1 << i for i in range(len(self.like))], True)
        always, first = set(), set()
        for k, w in enumerate(self.of_ys, len(self.carry)):
            if w.mask is None and w.needed is None:
                always.add(k)
            elif type(w.needed) is np.ndarray and w.needed[0 if self.settings["reverse"] else -1]:
                first.add(k)
        if self.has_where:  # it may drop the carry in any step
            return [always]
        ends = [w.position for w in self.of_carry if not isinstance(w.mask, Operand)]
        cases = [always | first | {k for k, position in enumerate(positions) if position in ends}]
        while cases[-1] not in cases[:-1]:
            reached = union([sources[positions[k]] for k in cases[-1]])
            cases.append(always | {k for k, i in enumerate(self.carry) if reached >> i & 1})
        return cases

    def _by_row(self, weight: Weight) -> Weight:
        """The weight of some ys, with one boolean for each row if its mask is like that."""
        mask = weight.mask
        if type(mask) is np.ndarray and mask.ndim > 1:
            rows = mask.reshape(len(mask), -1)
            mask = rows[:, 0] if (rows == rows[:, :1]).all() else mask
        if mask is None or math.prod(shape_of(mask)[1:]) != 1:
            return weight
        if shape_of(mask)[:1] != (len(weight.gradient),):
            mask = ops.broadcast_to(mask_like(mask, ()), (len(weight.gradient),))
        return weight._replace(mask=None, needed=mask[:, *[0] * (mask.ndim - 1)])


def _recalling(program: Program, count: int) -> tuple[Program, list[int]]:
    """The program of the first `count` outputs, and the positions of the later ones that it reads.

    The forward pass has kept those later outputs, so they become inputs and are not computed again.
    """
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
