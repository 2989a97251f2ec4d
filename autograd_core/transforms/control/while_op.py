"""The op `while`. Its backward pass is that of a scan over the steps that it has counted.

Inputs are `(*fixed, *carry)`, for the op as for `condition` and `body`. Outputs are the carry.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...engine.mode import current_mode
from ...ops.logic import require
from ...ops.selection import Masked
from ...tracing.program import Program, Var
from .. import stepping
from .base import (
    Control,
    Marks,
    Settings,
    Weights,
    follow,
    follow_round,
    marked,
    output_of,
    zeros_like,
)
from .bodies import inputs_like, program_of, pushed_forward, size_of
from .scan_op import SCAN, keeping_steps, step_state

NO_STEPS = np.int64(0)


class While(Control):
    def run(self, *inputs: Any, **settings: Any) -> tuple[Any, ...]:
        fixed, carry = inputs[: settings["fixed"]], list(inputs[settings["fixed"] :])
        return tuple(
            stepping.repeat_while(
                lambda *carry: settings["condition"].run(*fixed, *carry)[0],
                lambda *carry: settings["body"].run(*fixed, *carry),
                carry,
            )
        )

    def outputs_like(self, settings: Settings) -> list[Any]:
        return list(map(zeros_like, settings["body"].outputs))

    def reach(self, marks: Marks, settings: Settings, smooth: bool) -> tuple[Marks, Marks]:
        fixed = settings["fixed"]
        ins, outs = follow_round(settings["body"], marks, range(fixed, len(marks)), smooth)
        (count,) = follow(settings["condition"], ins, smooth)
        outs = [mark | count for mark in outs]
        return [*ins[:fixed], *outs], outs

    def tracked(self, inputs: Sequence[Any], settings: Settings) -> Sequence[Any]:
        condition, body = settings["condition"], settings["body"]
        # A model that only predicts has tracked weights too, and its loops need no limit.
        limited = current_mode().transforming

        def counting(*given: Any) -> list[Any]:
            steps = given[-1] + 1
            if limited:
                check_steps(steps, _capacity(body, settings["fixed"]))
            return [*body.run(*given[:-1]), steps]

        changes = {
            "condition": _ignoring(condition, after=(Var(NO_STEPS),)),
            "body": program_of(counting, [*inputs_like(body), NO_STEPS]),
        }
        return super().tracked([*inputs, NO_STEPS], settings | changes)[:-1]

    def pull_back(
        self, weights: Weights, node: Any, inputs: Sequence[Any], moving: Marks, settings: Settings
    ) -> dict[int, Masked]:
        body = settings["body"]
        steps, capacity = (
            output_of(node, len(body.outputs) - 1),
            _capacity(body, settings["fixed"], -1),
        )
        check_steps(steps, capacity)
        as_scan = keeping_steps(
            {
                "body": _ignoring(body, before=(Var(NO_STEPS),)),
                "fixed": settings["fixed"] + 1,
                "carries": len(body.outputs),
                "length": capacity,
                "reverse": False,
                "counted": True,
            }
        )
        inputs = [steps, *inputs]
        found = SCAN.pull_back(weights, SCAN(*inputs, **as_scan), inputs, [0, *moving], as_scan)
        return {i - 1: contribution for i, contribution in found.items()}

    def with_tangents(self, ins: Marks, outs: Marks, settings: Settings) -> Settings:
        return {
            "condition": pushed_forward(settings["condition"], ins, [False]),
            "body": pushed_forward(settings["body"], ins, outs),
            "fixed": settings["fixed"] + len(marked(ins[: settings["fixed"]])),
        }


WHILE = While("while")


def check_steps(steps: Any, capacity: int) -> None:
    require(steps <= capacity, steps, message=stepping.too_long(capacity))


def _capacity(body: Program, start: int, stop: int | None = None) -> int:
    """How many steps fit in the limit, for a carry at these positions among the inputs."""
    return max(
        stepping.WHILE_LOOP_BYTES // max(size_of(step_state(body, body.inputs[start:stop])), 8), 1
    )


def _ignoring(
    program: Program, before: tuple[Var, ...] = (), after: tuple[Var, ...] = ()
) -> Program:
    return Program((*before, *program.inputs, *after), program.equations, program.outputs)
