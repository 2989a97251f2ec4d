"""Traces the user's functions into programs, and applies the loop or branch op that holds them.

Each value that a function uses from outside becomes an input of the op. A Tensor that it assigns to
is carried from step to step, and assigned once when the op has run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from ...engine.errors import TraceError
from ...engine.graph import Node
from ...engine.mode import current_mode, switch_mode
from ...engine.op import Op
from ...engine.operand import Operand, dtype_of, is_weak
from ...ops import identity
from ...tensors.variable import Variable, untracked, variable_for, wrap
from ...tracing import state
from ...tracing.examples import example_of
from ...tracing.program import Program, Var
from ...tracing.recording import trace_body
from ...tracing.refusals import users_line
from ...trees import flatten, map_leaves, unflatten
from ..carries import converted, leaves_matching, numeric_leaves
from .base import zeros_like
from .bodies import inputs_like, program_of
from .cond_op import COND
from .scan_op import SCAN
from .while_op import WHILE


class Body:
    """A user's function, traced on `leaves`. `given` are its other arguments."""

    def __init__(
        self, what: str, f: Callable[..., Any], leaves: Sequence[Any], given: Sequence[Any] = ()
    ) -> None:
        run = switch_mode(recording=current_mode().recording)(f)
        trace, self.program = trace_body(run, leaves, [f, *given], what)
        self.were_nodes = trace.results_were_nodes
        self.like = list(map(zeros_like, self.program.results))

    def hand_out(self, results: Sequence[Any]) -> list[Any]:
        """These results, as nodes where the function returned nodes."""
        pairs = zip(results, self.were_nodes, strict=True)
        return [wrap(y) if was and not isinstance(y, Variable) else y for y, was in pairs]


class Surroundings:
    """What bodies use from outside: `fixed` values are only read, and `written` ones assigned."""

    def __init__(self, *bodies: Body) -> None:
        written = dict.fromkeys(x for body in bodies for x in body.program.writes)
        reads = dict.fromkeys(x for body in bodies for x in body.program.reads)
        self.fixed, self.written = [x for x in reads if x not in written], list(written)
        self._gives_nodes = any(any(body.were_nodes) for body in bodies)

    def inputs(self) -> list[Any]:
        return [
            *self.fixed,
            *map(_without_gradient if self._gives_nodes else untracked, self.written),
        ]

    def close(self, body: Body) -> Program:
        """The program `(*fixed, *written, *arguments) -> (*written, *results)`."""
        program = body.program
        old = dict(zip(program.reads, program.inputs[len(program.arguments) :], strict=True))
        old = {x: old.get(x) or Var(example_of(x)) for x in (*self.fixed, *self.written)}
        new = old | dict(zip(program.writes, program.outputs[len(program.results) :], strict=True))
        outputs = (*(new[x] for x in self.written), *program.results)
        return Program((*old.values(), *program.arguments), program.equations, outputs).pruned()

    def update(self, outputs: Sequence[Any]) -> Sequence[Any]:
        """Assign the first outputs to the written tensors, and return the rest."""
        for tensor, new in zip(self.written, outputs, strict=False):
            state.assign(tensor, untracked(new))
        return outputs[len(self.written) :]


def _without_gradient(tensor: Variable) -> Any:
    """The data of a tensor that a body assigns to, as a node that refuses a gradient.

    Eagerly, each value that the tensor has had adds to its gradient. In a carry only the first can.
    """
    if not tensor.requires_grad:
        return untracked(tensor)
    line = users_line()

    def refuse(*values: Any) -> NoReturn:
        raise TraceError(
            "a loop or a branch assigns to a tensor that is also differentiated, which cannot be "
            f"compiled.\n{line}\nAssign to it before or after, or put its value in the carry."
        )

    op = Op("assigned", "general", identity, [refuse])
    return variable_for(Node(untracked(tensor), True, op, [tensor._input_node()]))


def _typed_body(
    f: Callable[..., Any], carry: list[Any], x: Sequence[Any]
) -> tuple[Body, list[Any]]:
    """The body of a loop, and its first carry, with Python numbers in the types that they take."""
    while True:
        body = Body("the loop's body", f, [*carry, *x])
        pairs = list(zip(carry, body.like, strict=False))
        if all((is_weak(a), dtype_of(a)) == (is_weak(b), dtype_of(b)) for a, b in pairs):
            return body, carry
        carry = [converted(a, b) for a, b in pairs]


def first_row(x: Any, axis: int = 0) -> Any:
    """An example of x's slices along an axis: a node, if x is one."""
    rows = np.moveaxis(example_of(x), axis, 0)
    row = rows[0] if len(rows) else np.zeros(rows.shape[1:], rows.dtype)[()]
    return wrap(row) if isinstance(x, Variable) else row


def staged_scan(
    step: Callable[..., Any], carry: list[Any], xs: list[Any], length: int, reverse: bool
) -> tuple[list[Any], Any]:
    def of_leaves(*leaves: Any) -> Any:
        new, y = step(leaves[: len(carry)], leaves[len(carry) :])
        leaves_of_y, structure = numeric_leaves("scan", "y", y)
        return new, unflatten(structure, leaves_of_y)

    body, carry = _typed_body(of_leaves, carry, list(map(first_row, xs)))
    return unflatten(
        body.program.structure, body.hand_out(run_scan(body, carry, xs, length, reverse))
    )


def run_scan(
    body: Body, carry: Sequence[Any], xs: Sequence[Any], length: int, reverse: bool
) -> Sequence[Any]:
    if length == 0:
        return [
            *carry,
            *(np.zeros((0, *np.shape(y)), dtype_of(y)) for y in body.like[len(carry) :]),
        ]
    around = Surroundings(body)
    outputs = SCAN(
        *around.inputs(),
        *carry,
        *xs,
        body=around.close(body),
        fixed=len(around.fixed),
        carries=len(around.written) + len(carry),
        length=length,
        reverse=reverse,
        counted=False,
    )
    return around.update(outputs)


def staged_while(
    goes_on: Callable[..., Any], step: Callable[..., Any], carry: list[Any]
) -> list[Any]:
    body, carry = _typed_body(step, carry, [])
    condition = Body("the loop's condition", goes_on, carry)
    if condition.program.writes:
        raise TraceError(
            f"while_loop: the condition changes a tensor, which cannot be compiled.\n{users_line()}"
            "\nMake the change in the body, and carry what the condition needs."
        )
    around = Surroundings(condition, body)
    test = around.close(condition)
    outputs = WHILE(
        *around.inputs(),
        *carry,
        condition=Program(test.inputs, test.equations, test.outputs[-1:]),
        body=around.close(body),
        fixed=len(around.fixed),
    )
    return body.hand_out(around.update(outputs))


def _is_plain_data(x: Any) -> bool:
    return issubclass(type(x), np.ndarray | np.floating | float)


def staged_cond(
    predicate: Any, if_true: Callable[..., Any], if_false: Callable[..., Any], operands: Any
) -> Any:
    # Constant operands become tracers too, so that only the branch that is taken computes on them.
    tracer: Any = current_mode().tracer
    operands = map_leaves(lambda x: tracer.lift(x)._alias() if _is_plain_data(x) else x, operands)

    others = [x for x in flatten(operands)[0] if not isinstance(x, Operand)]

    def first_branch() -> Any:
        leaves, structure = numeric_leaves("cond", "the result", if_true(*operands))
        return unflatten(structure, leaves)

    first = Body("the branch", first_branch, [], others)
    structure = first.program.structure

    def second_branch() -> Any:
        return leaves_matching("cond", "the result", first.like, structure, if_false(*operands))

    second = Body("the branch", second_branch, [], others)
    around = Surroundings(first, second)
    closed, other = around.close(first), around.close(second)
    like = list(map(zeros_like, other.outputs))  # these types already suit both branches
    retyped = program_of(
        lambda *xs: list(map(converted, closed.run(*xs), like)), inputs_like(closed)
    )
    outputs = around.update(COND(predicate, *around.inputs(), if_true=retyped, if_false=other))
    return unflatten(structure, second.hand_out(first.hand_out(outputs)))
