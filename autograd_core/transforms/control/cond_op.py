"""The op `cond`. Its backward pass is a cond on the same predicate.

Inputs are `(predicate, *operands)`. The programs `if_true` and `if_false` take the operands.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...engine.operand import shape_of
from ...ops.selection import Masked
from ...tracing.examples import example_of
from ...tracing.program import Program
from ..carries import converted
from .base import Control, Marks, Settings, Weights, follow, marked, taken_apart, union, zeros_like
from .bodies import inputs_like, mask_like, program_of, pulled_back, pushed_forward


class Cond(Control):
    def run(self, *inputs: Any, **settings: Any) -> tuple[Any, ...]:
        return tuple(settings["if_true" if inputs[0] else "if_false"].run(*inputs[1:]))

    def outputs_like(self, settings: Settings) -> list[Any]:
        return list(map(zeros_like, settings["if_true"].outputs))

    def reach(self, marks: Marks, settings: Settings, smooth: bool) -> tuple[Marks, Marks]:
        a, b = (follow(branch, marks[1:], smooth) for branch in settings.values())
        return marks, [marks[0] | x | y for x, y in zip(a, b, strict=True)]

    def pull_back(
        self, weights: Weights, node: Any, inputs: Sequence[Any], moving: Marks, settings: Settings
    ) -> dict[int, Masked]:
        sources = self.reach([0, *(1 << i for i in range(len(inputs) - 1))], settings, True)[1]
        needed = union([sources[weight.position] for weight in weights])
        active = [i for i in marked(moving[1:]) if needed >> i & 1]
        gradients, as_weights = taken_apart(weights)

        partly_used: set[int] = set()

        def backward(branch: Program) -> Program:
            like = inputs_like(branch)

            def run(*given: Any) -> list[Any]:
                _, found = pulled_back(
                    branch, given[: len(like)], active, as_weights(given[len(like) :])
                )
                partly_used.update(w.position for w in found if w.full_mask is not None)
                masks = [mask_like(w.full_mask, shape_of(w.gradient)) for w in found]
                return [*(converted(w.gradient, like[w.position]) for w in found), *masks]

            return program_of(run, [*like, *map(example_of, gradients)])

        branches = {name: backward(branch) for name, branch in settings.items()}
        results = self(*inputs, *gradients, **branches)
        # What only the other branch uses gets a gradient of 0, which must not become 0 × inf later.
        triples = zip(active, results, results[len(active) :], strict=False)
        return {i + 1: Masked(g, mask if i in partly_used else None) for i, g, mask in triples}

    def with_tangents(self, ins: Marks, outs: Marks, settings: Settings) -> Settings:
        return {name: pushed_forward(branch, ins[1:], outs) for name, branch in settings.items()}


COND = Cond("cond")
