"""Batching for loops and branches, where examples may take different steps or branches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import shape_of
from ...tracing.program import Program, Var
from ..control.base import Marks, Settings, follow, parts, zeros_like
from ..control.bodies import inputs_like, program_of, used_inputs
from ..control.cond_op import COND
from ..control.scan_op import SCAN
from ..control.while_op import NO_STEPS, WHILE, check_steps
from .rules import Call, aligned, batches, repeated, run_batched

Results = tuple[Sequence[Any], Marks]


def batched_program(program: Program, ins: Marks, outs: Marks, size: int) -> Program:
    """The program that takes a batch of each marked input, and gives one of each marked output."""

    def run(*inputs: Any) -> list[Any]:
        return _widened(*run_batched(program, inputs, ins, size), outs, size)

    return program_of(run, _widened(inputs_like(program), [False] * len(ins), ins, size))


def _widened(values: Sequence[Any], have: Marks, wanted: Marks, size: int) -> list[Any]:
    triples = zip(values, have, wanted, strict=True)
    return [repeated(x, size) if wants and not has else x for x, has, wants in triples]


@batches("scan")
def _scan(call: Call) -> Results:
    inputs, batched, size, settings = call.inputs, call.batched, call.size, call.equation.settings
    carries = settings["carries"]
    if settings["counted"] and batched[0]:
        inputs, batched, settings = _to_the_largest_count(inputs, batched, settings)
    ins, outs = SCAN.reach(batched, settings, False)
    fixed, carry, xs = parts(_widened(inputs, batched, ins, size), settings)
    pairs = zip(xs, parts(ins, settings)[2], strict=True)
    xs = [ops.swapaxes(x, 0, 1) if mark else x for x, mark in pairs]

    length = settings["length"]
    if settings["counted"] and len(outs) > settings["carries"]:  # the limit is for the whole batch
        length = max(length // size, 1)
        check_steps(fixed[0], length)
    length = min([length, *map(len, xs)])
    xs = [x if len(x) == length else x[:length] for x in xs]

    body = batched_program(settings["body"], ins, outs, size)
    outputs = SCAN(*fixed, *carry, *xs, **settings | {"body": body, "length": length})
    results = [
        ops.swapaxes(y, 0, 1) if outs[i] and i >= len(carry) else y for i, y in enumerate(outputs)
    ]
    return results[len(carry) - carries :], outs[len(carry) - carries :]


def _to_the_largest_count(
    inputs: list[Any], batched: list[bool], settings: Settings
) -> tuple[list[Any], list[bool], Settings]:
    """The same scan with one count for all, in which an example skips the rows past its own."""
    body, first, carries = settings["body"], settings["fixed"], settings["carries"]
    like, rest = inputs_like(body), list(map(zeros_like, body.outputs[carries:]))
    idle = program_of(lambda *given: [*parts(given, settings)[1], *rest], like)

    def step(largest: Any, *given: Any) -> list[Any]:
        row, own = given[first], [*given[:first], *given[first + 1 :]]
        outputs = COND(row < own[0], *own, if_true=body, if_false=idle)
        return [row - 1 if settings["reverse"] else row + 1, *outputs]

    largest = ops.max(inputs[0])
    row = largest - 1 if settings["reverse"] else NO_STEPS
    step_by_step = program_of(step, [NO_STEPS, *like[:first], NO_STEPS, *like[first:]])
    return (
        [largest, *inputs[:first], row, *inputs[first:]],
        [False, *batched[:first], False, *batched[first:]],
        settings | {"body": step_by_step, "fixed": first + 1, "carries": carries + 1},
    )


@batches("while")
def _while(call: Call) -> Results:
    settings, size = call.equation.settings, call.size
    condition, body, fixed = settings["condition"], settings["body"], settings["fixed"]
    ins, outs = WHILE.reach(call.batched, settings, False)
    differs = follow(condition, ins, False)
    test = batched_program(condition, ins, differs, size)
    if differs[0]:  # go on while any example does, and let the others wait
        each, step, like = test, body, inputs_like(body)
        wait = Program(body.inputs, (), body.inputs[fixed:])
        test = program_of(lambda *given: [ops.any(each.run(*given)[0])], inputs_like(each))
        body = program_of(
            lambda *given: COND(*condition.run(*given), *given, if_true=step, if_false=wait), like
        )
    inputs, body = (
        _widened(call.inputs, call.batched, ins, size),
        batched_program(body, ins, outs, size),
    )
    return WHILE(*inputs, condition=test, body=body, fixed=fixed), outs


@batches("cond")
def _cond(call: Call) -> Results:
    (predicate, *operands), batched, size = call.inputs, call.batched[1:], call.size
    settings = call.equation.settings
    outs = COND.reach(call.batched, settings, False)[1]
    branches = {name: batched_program(x, batched, outs, size) for name, x in settings.items()}
    if not call.batched[0]:
        return COND(predicate, *operands, **branches), outs
    yes = _for_those_who_take(predicate, branches["if_true"], operands, batched)
    no = _for_those_who_take(ops.logical_not(predicate), branches["if_false"], operands, batched)
    return [_chosen(predicate, a, b) for a, b in zip(yes, no, strict=True)], outs


def _for_those_who_take(
    takes: Any, branch: Program, operands: Sequence[Any], batched: Marks
) -> Sequence[Any]:
    """A branch's outputs, which are right for the examples that take it.

    The other examples get the values of one that takes it. So their own values cannot make the
    branch raise, loop for ever or give NaN. If no example takes the branch, it is not run.
    """
    if not any(op.name not in ("broadcast_to", "identity") for op, *_ in branch.equations):
        return branch.run(*operands)
    first = ops.argmax(ops.astype(takes, np.int32))
    safe = [
        _chosen(takes, x, ops.stop_gradient(ops.take(x, first, 0))) if mark and used else x
        for x, mark, used in zip(operands, batched, used_inputs(branch), strict=True)
    ]
    zeros = program_of(lambda *_: list(map(zeros_like, branch.outputs)), inputs_like(branch))
    return COND(ops.any(takes), *safe, if_true=branch, if_false=zeros)


def _chosen(takes: Any, a: Any, b: Any) -> Any:
    return ops.where(aligned(takes, len(shape_of(a)) - 1), a, b)


@batches("one by one")
def _one_by_one(call: Call) -> Any:
    """A user's primitive has no batching rule, so a scan applies it to each example."""
    _, sources, _, outputs = call.equation
    own = [Var(zeros_like(x)) for x in sources]
    order = sorted(range(len(own)), key=call.batched.__getitem__)  # what is shared comes first
    inputs = [call.inputs[i] for i in order]
    equation = call.equation._replace(inputs=tuple(own))
    body = Program(tuple(own[i] for i in order), (equation,), outputs)
    fixed = call.batched.count(False)
    return SCAN(
        *inputs, body=body, fixed=fixed, carries=0, length=call.size, reverse=False, counted=False
    )[0]
