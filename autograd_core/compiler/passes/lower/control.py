"""Lowers `scan`, `while_loop` and `cond`, each to loops of the one kind that the IR has.

A body uses the expressions around it as they are, so only carries and rows are handed in.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ....tracing.program import Equation, Program, Var
from ..builder import Builder
from ..ir import BOOL, INT64, NEEDS_ROOM, Carry, Expr, Loop, Row, Scope, dense_strides, needed_in
from .calls import copy, own_buffer
from .stacking import Stacker

# Here a value that nothing needs is None.
Lower = Callable[[Program, Sequence[Any]], list[Any]]
Iteration = Callable[[list[Any], list[Any]], tuple[list[Any], list[Any]]]


def lower_control(
    b: Builder, equation: Equation, args: list[Any], lower: Lower, live: set[Var]
) -> list[Any]:
    """The outputs of a loop or a branch. `lower` gives those of a program from its inputs."""
    settings, wanted = equation.settings, [y in live for y in equation.outputs]
    if equation.op.name == "cond":
        branches = settings["if_true"], settings["if_false"]
        return _cond(b, args[0], args[1:], branches, wanted, lower)

    body, start = settings["body"], settings["fixed"]
    end = start + settings.get("carries", len(wanted))
    fixed, count = args[:start], end - start
    args = [x if var in live else None for x, var in zip(args, body.inputs, strict=True)]
    if equation.op.name == "while":
        return _while(b, fixed, args[start:], settings["condition"], body, lower)

    def iteration(carry: list[Any], rows: list[Any]) -> tuple[list[Any], list[Any]]:
        outputs = lower(body, [*fixed, *carry, *rows])
        ys = [y if keep else None for y, keep in zip(outputs[count:], wanted[count:], strict=True)]
        return outputs[:count], ys

    length = settings["length"]
    limit, room = b.constant(length, INT64), None
    if settings["counted"]:
        limit, room = b.cast(fixed[0], INT64), b.new("input", "room", (), (), INT64, scope=b.top)
        b.check(b.map("less_equal", limit, length))
        if any(wanted[count:]):
            fits = b.new("map", "less_equal", [limit, room], (), BOOL)  # new, so it stays here
            b.new("check", "", [fits], (), BOOL, NEEDS_ROOM)
    carries, stacks = args[start:end], args[end:]
    return _loop(b, iteration, carries, stacks, limit, length, settings["reverse"], room=room)


def _while(
    b: Builder, fixed: list[Any], start: list[Any], condition: Program, body: Program, lower: Lower
) -> list[Any]:
    def with_test(carry: list[Any]) -> list[Any]:
        (goes_on,) = lower(condition, [*fixed, *carry])
        return [b.reshape(b.cast(goes_on, BOOL), ()), *carry]

    def iteration(carry: list[Any], rows: list[Any]) -> tuple[list[Any], list[Any]]:
        return with_test(lower(body, [*fixed, *carry[1:]])), []

    return _loop(b, iteration, with_test(start), [], None, 0)[1:]


def _cond(
    b: Builder,
    predicate: Expr,
    operands: list[Any],
    branches: tuple[Program, Program],
    wanted: list[bool],
    lower: Lower,
) -> list[Any]:
    """Each branch is a loop of one iteration or none. The other's results are never looked at."""
    holds = b.reshape(b.cast(predicate, BOOL), ())

    def run(branch: Program, taken: Expr) -> list[Any]:
        def iteration(carry: list[Any], rows: list[Any]) -> tuple[list[Any], list[Any]]:
            outputs = lower(branch, operands)
            return [], [y if keep else None for y, keep in zip(outputs, wanted, strict=True)]

        stacks = _loop(b, iteration, [], [], b.cast(taken, INT64), 1, lifts=False)
        return [y and b.reshape(y, y.shape[1:]) for y in stacks]

    pairs = zip(run(branches[0], holds), run(branches[1], b.map("logical_not", holds)), strict=True)
    return [x and (b.map("where", holds, x, y) if x.size else x) for x, y in pairs]


def _loop(
    b: Builder,
    iteration: Iteration,
    starts: list[Any],
    stacks: list[Any],
    limit: Expr | None,
    length: int,
    reverse: bool = False,
    lifts: bool = True,
    room: Expr | None = None,
) -> list[Any]:
    """The last carries, then the stacked rows. With no limit, the first carry says when to stop."""
    scope = Scope(b.scope, lifts)
    reads: list[Row] = []
    with b.inside(scope):
        currents = [x and b.new("input", "carry", (), x.shape, x.dtype) for x in starts]
        rows = [x and _row_of(b, x, reads) for x in stacks]
        # A carry that is also saved as a row is copied first, so that it can be updated in place.
        saved: dict[Any, Any] = {x: copy(b, x) for x in currents if x}
        nexts, ys = iteration(currents, rows)

    stacker = Stacker(b, scope, length * (room is None), reads)
    outputs = stacker.to_save([y for y in ys if y], [x for x in nexts if x])
    stacker.hoist([x for x in (*nexts, *outputs) if x])
    with b.inside(scope):
        taken: set[Expr] = set()
        parts = {y: own_buffer(b, saved.get(y) or y, taken) for y in dict.fromkeys(outputs)}
        pairs = zip(currents, nexts, strict=True)
        nexts = [x and (x if new is x else own_buffer(b, new, taken)) for x, new in pairs]

    finals = [x and b.new("result", "carry", (), x.shape, x.dtype) for x in starts]
    stacked = {y: b.new("result", "rows", (), (length, *y.shape), y.dtype) for y in parts}
    together = zip(starts, currents, nexts, finals, strict=True)
    carries = [Carry(copy(b, start), *others) for start, *others in together if start]
    writes = [Row(part, stacked[y]) for y, part in parts.items()]
    counter = copy(b, b.constant(0, INT64))
    loop = Loop(scope, counter, limit or carries[0].current, reverse, carries, reads, writes, room)

    around = [x for expr in needed_in(scope, taken) for x in expr.args if x.scope is not scope]
    around += [counter, *(carry.start for carry in carries), *(row.whole for row in reads)]
    b.new("loop", "", list(dict.fromkeys([*around, *filter(None, [limit])])), (), BOOL, loop)
    return [*finals, *stacker.ys_from(stacked, ys)]


def _row_of(b: Builder, x: Expr, reads: list[Row]) -> Expr:
    """One row of x, read without a copy."""
    shape, strides = x.shape[1:], x.strides[1:]
    if not x.strides[0] and x.shape[0]:  # every row is the same
        return b.view(x, shape, x.offset, strides)
    # The loop moves this buffer's address. A row with gaps is a view of a longer one.
    buffer = shape if strides == dense_strides(shape) else (x.source.size + 1,)
    reads.append(Row(b.new("input", "row", (), buffer, x.dtype), x))
    return b.view(reads[-1].part, shape, 0, strides)
