"""The op `cond`. Its backward pass is a cond on the same predicate.

Inputs are `(predicate, *operands)`. The programs `if_true` and `if_false` take the operands.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import ops
from ...tensors.variable import is_tracked
from ...tracing.program import Program
from ...tracing.trace import example_of
from ..carries import converted
from .base import Control, Marks, Settings, Weights, follow, marked, taken_apart, union, zeros_like
from .bodies import inputs_like, program_of, pulled_back, pushed_forward, used_inputs


class Cond(Control):
    def run(self, *inputs: Any, **settings: Any) -> tuple[Any, ...]:
        return tuple(settings["if_true" if inputs[0] else "if_false"].run(*inputs[1:]))

    def outputs_like(self, settings: Settings) -> list[Any]:
        return list(map(zeros_like, settings["if_true"].outputs))

    def reach(self, marks: Marks, settings: Settings, smooth: bool) -> tuple[Marks, Marks]:
        a, b = (follow(branch, marks[1:], smooth) for branch in settings.values())
        return marks, [marks[0] | x | y for x, y in zip(a, b, strict=True)]

    def tracked(self, inputs: Sequence[Any], settings: Settings) -> Sequence[Any]:
        # What only the other branch uses gets a gradient of 0, which must not become 0 × inf on
        # its way further back. `keep` sees to that: ops/selection.py.
        predicate, *operands = inputs
        uses = zip(used_inputs(settings["if_true"]), used_inputs(settings["if_false"]), strict=True)
        for i, (if_true, if_false) in enumerate(uses):
            x = operands[i]
            if if_true != if_false and is_tracked(x) and x.op is not None:
                operands[i] = ops.keep(x, predicate if if_true else ops.logical_not(predicate))
        return super().tracked([predicate, *operands], settings)

    def pull_back(
        self, weights: Weights, hub: Any, inputs: Sequence[Any], moving: Marks, settings: Settings
    ) -> dict[int, Any]:
        sources = self.reach([0, *(1 << i for i in range(len(inputs) - 1))], settings, True)[1]
        needed = union([sources[weight.position] for weight in weights])
        active = [i for i in marked(moving[1:]) if needed >> i & 1]
        gradients, as_weights = taken_apart(weights)

        def backward(branch: Program) -> Program:
            like = inputs_like(branch)

            def run(*given: Any) -> list[Any]:
                seeds = as_weights(given[len(like) :])
                _, shares = pulled_back(branch, given[: len(like)], active, seeds)
                return [converted(g, like[i]) for i, g in zip(active, shares, strict=True)]

            return program_of(run, [*like, *map(example_of, gradients)])

        branches = {name: backward(branch) for name, branch in settings.items()}
        shares = self(*inputs, *gradients, **branches)
        return {i + 1: share for i, share in zip(active, shares, strict=True)}

    def with_tangents(self, ins: Marks, outs: Marks, settings: Settings) -> Settings:
        return {name: pushed_forward(branch, ins[1:], outs) for name, branch in settings.items()}


COND = Cond("cond")
