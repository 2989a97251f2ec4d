"""Runs a function once on tracers, and writes down the ops that it applies."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from itertools import chain, repeat
from typing import Any

import numpy as np

from ..engine.errors import TraceError
from ..engine.graph import Node, next_number
from ..engine.mode import (
    current_mode,
    leave_finished_trace,
    raising_refusals,
    remembered,
    switch_mode,
)
from ..engine.op import Op
from ..engine.operand import NUMBERS, as_array
from ..ops import stop_gradient
from ..tensors.labels import with_value
from ..tensors.variable import Variable, untracked, wrap
from ..trees import flatten
from .arguments import Arguments
from .calls import is_watched, unwatched
from .examples import example_of, harmless, on_floats, without_computing
from .known import is_our_op
from .program import Equation, Program, Var
from .refusals import outside_edit, refusal, users_line
from .tracer import Traced, value_of

MAX_OPS = 20_000  # on arrays, each of which takes LLVM a moment
MAX_SCALAR_OPS = 8_000_000  # enough for 2,000,000 and their derivatives

# `hook(op, inputs, compute)` gives each op's example, in inner traces too: see export/sizes.py.
example_hook: ContextVar[Callable[..., Any] | None] = ContextVar("example_hook", default=None)


def too_long() -> TraceError:
    return TraceError(
        f"a program holds at most {MAX_OPS:,} ops on arrays or integers and {MAX_SCALAR_OPS:,} on "
        "single floats, derivatives included, and Python loops are unrolled into it. Write the "
        "loop with ag.scan or ag.while_loop, or work on whole arrays."
    )


def make_program(f: Callable[..., Any]) -> Callable[..., Program]:
    """Show the list of ops that a function applies.

    Parameters
    ----------
    f : callable
        The function. The program reads its Tensors at each call. All else is a constant.

    Returns
    -------
    callable
        Takes arguments like those of `f`, and returns a `Program`. Print it, compare it with `==`,
        or call it to run the ops again.

    Examples
    --------
    >>> make_program(lambda x: 2 * x + 1)(np.ones(3))
    program(x: float64[3]):
        v1: float64[3] = multiply(2, x)
        v2: float64[3] = add(v1, 1)
        return v2
    """

    @functools.wraps(f, updated=())
    def program_of(*args: Any, **keywords: Any) -> Program:
        given = Arguments(args, keywords, ())
        program = Trace().run(given.bind(f), given.dynamic, given.names(f))
        return dataclasses.replace(program, layout=given.layout)

    return program_of


class Trace:
    """One run of a function on tracers. It may lie inside another, as a loop's body does.

    While the examples are `exact`, they are the values that eager code would have, and an op that
    fails on them raises. Otherwise only their shapes and types count, and it raises when it runs.

    The trace of a call that `is_real` can `end` at any point, and the call then goes on eagerly.
    If it `falls_back`, it does so in place of raising a refusal.
    """

    def __init__(self, exact: bool = True, is_real: bool = False, falls_back: bool = False) -> None:
        self.exact, self._is_body = exact, not (exact or is_real)
        self.is_real, self.falls_back = is_real, falls_back
        self.equations: list[Equation] = []
        self.finished = False
        self.problem: str | None = None  # why the program is not right for other calls
        self.result: Any = None  # what the function returned
        self.results_were_nodes: list[bool] = []
        # What comes from outside, with the input that stands for it here: Tensors and Values, and
        # the variables of an enclosing trace.
        self._captured: dict[Variable | Var, tuple[Any, Traced]] = {}
        self._nodes: dict[Variable, Node] = {}  # of the captured and the written Tensors
        self._written: dict[Variable, Traced] = {}
        self._constants: dict[Any, Traced] = {}
        self._stopped: dict[Var, Traced] = {}
        self._padded: set[Var] = set()
        self._array_ops = 0
        self._examples: dict[Var, Any] = {}  # of the inputs
        self._trials: set[int] = set()  # positions of equations: see `trial`
        self._edited: set[Variable] = set()  # among the function's own Tensors, in a trial
        self._first_node = next_number()

    def run(
        self, function: Callable[..., Any], leaves: Sequence[Any], names: Sequence[str] = ()
    ) -> Program:
        """The program of `function(*leaves)`. A leaf that is a Tensor arrives as a Tensor."""
        inputs = list(map(self._input, leaves, chain(names, repeat(None))))
        pairs = zip(leaves, inputs, strict=True)
        args = [wrap(new) if isinstance(x, Variable) else new._alias() for x, new in pairs]
        try:
            with raising_refusals(), switch_mode(recording=True, tracer=self, watcher=None):
                self.result = function(*args)
                if self.finished:
                    return Program((), (), ())
                results, structure = flatten(self.result)
                outputs = [self.lift(untracked(y)) for y in results]
        finally:
            self.finished = True
        self.results_were_nodes = [isinstance(y, Variable) for y in results]
        written = {x: new for x, new in self._written.items() if x in self._captured}
        reads = [source for source, _ in self._captured.values()]
        if any(x._view.base in written for x in reads if x._view):
            raise outside_edit()  # the view would keep the entries from before the loop
        variables = tuple(y.variable for y in (*outputs, *written.values()))
        return Program(
            tuple(x.variable for x in (*inputs, *(new for _, new in self._captured.values()))),
            self._without_trials(variables),
            variables,
            tuple(reads),
            tuple(written),
            structure,
        )

    def give_up(self, error: TraceError) -> None:
        """Raise this refusal; or if the call falls back, end the trace and return."""
        if not self.falls_back:
            raise remembered(error)
        self.end(str(error))

    def end(self, problem: str | None = None) -> None:
        """Stop tracing, and make the assignments to Tensors that have been waiting."""
        self.finished, self.problem = True, self.problem or problem
        leave_finished_trace()
        for x, new in [(x, value_of(new)) for x, new in self._written.items()]:
            x._set_data(np.array(new, order="C"))  # type: ignore[attr-defined]
        self._written = {}

    @property
    def has_values(self) -> bool:
        """Whether this trace's tracers behave as their values."""
        return self.finished and not self._is_body

    def value_of(self, x: Traced) -> Any:
        """The value of a tracer of this trace, which has ended. An array is read-only."""
        if self._is_body:
            raise TraceError(
                "a traced value was used after its loop, branch or vmap had ended. Return it from "
                "the function that made it, instead of storing it outside."
            )
        value = x.example if self.exact else self._values[x.variable]
        return np.broadcast_to(value, value.shape) if type(value) is np.ndarray else value

    @functools.cached_property
    def _values(self) -> dict[Var, Any]:
        """Every variable's value. After a loop the examples are not those, so we run the ops."""
        made = tuple(y for equation in self.equations for y in equation.outputs)
        program = Program(tuple(self._examples), tuple(self.equations), made)
        with switch_mode(tracer=None), np.errstate(all="ignore"):
            values = program.run(*self._examples.values())
        return self._examples | dict(zip(made, values, strict=True))

    def trial(self, given: Sequence[Any]) -> Callable[[], bool]:
        """A function that takes back the ops from now on, and returns whether it could.

        It cannot after an edit of a Tensor that exists now, unless that is one of `given`.
        """
        start, number = len(self.equations), next_number()
        handed = {x for x in given if isinstance(x, Variable)}
        before = self.exact, self._array_ops, dict(self._written), dict(self._nodes)

        def take_back() -> bool:
            if self.finished or any(x._born < number for x in self._edited - handed):
                return False
            for x in self._written:
                x._writes += 1  # type: ignore[attr-defined]
            self.exact, self._array_ops, self._written, self._nodes = before
            self._trials.update(range(start, len(self.equations)))
            return True

        self._edited.clear()
        return take_back

    def _without_trials(self, outputs: Sequence[Var]) -> tuple[Equation, ...]:
        """The equations. One that was taken back stays if its result was kept, as by a view."""
        if not self._trials:
            return tuple(self.equations)
        needed, kept = set(outputs), []
        for i, equation in reversed(list(enumerate(self.equations))):
            if i not in self._trials or not needed.isdisjoint(equation.outputs):
                needed.update(equation.inputs)
                kept.append(equation)
        return tuple(reversed(kept))

    def _input(self, like: Any, name: str | None) -> Traced:
        example = example_of(like)
        self._examples[var := Var(example, name)] = example
        return Traced(self, var, example)

    def lift(self, x: Any) -> Traced:
        """x as part of this trace: as it is, as an input from an enclosing trace, or a constant."""
        if type(x) is not Traced:
            return self._constant(x)
        x._refresh()
        if x.owner is self:
            return x
        if x.owner.finished:
            return self._constant(value_of(x))
        if x.variable not in self._captured:
            self._captured[x.variable] = x._alias(), self._input(x, x.variable.name)
        return self._captured[x.variable][1]

    def _constant(self, x: Any) -> Traced:
        if type(x) in NUMBERS or isinstance(x, np.generic):
            key: Any = (type(x), x or repr(x))  # 0.0 and -0.0 are equal, and not the same
        else:
            x = as_array(x)
            key = (x.shape, x.dtype, x.tobytes())  # a copy, since its owner may edit it later
        if key not in self._constants:
            if type(x) is np.ndarray:
                x = np.frombuffer(key[2], x.dtype).reshape(x.shape)
            self._constants[key] = Traced(self, Var(x, value=x), x)
        return self._constants[key]

    def record(self, op: Op, inputs: Sequence[Any], settings: dict[str, Any]) -> Traced:
        """Add `op(*inputs, **settings)`, and return a tracer for its result."""
        args = self._operands(op, inputs)
        result = on_floats(op, [x.example for x in args], settings)
        if result is not None and len(self.equations) < MAX_SCALAR_OPS and current_mode().recording:
            y, sources = Traced(self, Var(result), result), tuple([x.variable for x in args])
            self.equations.append(Equation(op, sources, settings, (y.variable,)))
            return y
        with np.errstate(all="ignore"):
            if (hook := example_hook.get()) is None:
                result = self.example(op, args, settings)
            else:
                result = hook(op, args, lambda: self.example(op, args, settings))
        if type(result) not in NUMBERS and not isinstance(result, np.generic):
            result = np.asarray(result)
        if np.asarray(result).dtype.hasobject:
            problem = "compiled code holds only floats and integers of up to 64 bits. Use floats."
            self.give_up(TraceError(f"{op.name} gave {result!r}, but {problem}"))
            return op(*map(value_of, args), **settings)
        if all(x.variable.value is not None for x in args) and is_our_op(op):
            return self._constant(result)._alias()
        return self._add(op, args, settings, [result])[0]

    def record_several(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], like: Sequence[Any]
    ) -> tuple[Traced, ...]:
        """Add a loop or a branch without running it. Its results have the types of `like`."""
        self.exact = False
        return self._add(op, self._operands(op, inputs), settings, list(map(example_of, like)))

    def _operands(self, op: Op, inputs: Sequence[Any]) -> list[Traced]:
        args = list(map(self.lift, inputs))
        return args if current_mode().recording or op is stop_gradient else [*map(self._stop, args)]

    def _stop(self, x: Traced) -> Traced:
        """Write `no_grad` into the program, for whoever differentiates that later."""
        if x.variable.value is not None or x.dtype.kind != "f":
            return x
        if x.variable not in self._stopped:
            self._stopped[x.variable] = self._add(stop_gradient, [x], {}, [x.example])[0]
        return self._stopped[x.variable]

    def example(self, op: Op, args: list[Traced], settings: dict[str, Any]) -> Any:
        """The op's result on the examples."""
        if not self.exact and (result := without_computing(op, args, settings)) is not None:
            return result
        try:
            return op(*[x.example for x in args], **settings)
        except (ValueError, IndexError) as error:
            if not self.exact:
                return op(*[harmless(x.variable) for x in args], **settings)
            self.problem = (  # it counts only if the function catches the error
                f"the function catches an error of {op.name}, which other values may not cause: "
                f"{error}\n{users_line()}\nTest for that case with ag.cond or ag.where."
            )
            raise

    def _add(
        self, op: Op, args: list[Traced], settings: dict[str, Any], examples: Sequence[Any]
    ) -> tuple[Traced, ...]:
        results = tuple(Traced(self, Var(example), example) for example in examples)
        inputs, outputs = tuple(x.variable for x in args), tuple(y.variable for y in results)
        self.equations.append(Equation(op, inputs, settings, outputs))
        self._count(op, inputs, outputs)
        if not current_mode().recording:
            self._stopped.update({y.variable: y._alias() for y in results})
        return results

    def _count(self, op: Op, inputs: tuple[Var, ...], outputs: tuple[Var, ...]) -> None:
        """Refuse a program that would take minutes to compile, as soon as that is clear."""
        if op.name != "getitem" and any(y.shape for y in outputs):
            # The gradient of `w[i]` is padded into an array and added, at the cost of a scalar.
            are_entries = [
                x in self._padded or (op.name == "scatter" and not x.shape) for x in inputs
            ]
            if op.name in ("scatter", "add") and all(are_entries):
                self._padded.update(outputs)
            else:
                self._array_ops += 1
        if self._array_ops > MAX_OPS or len(self.equations) > MAX_SCALAR_OPS:
            self.give_up(too_long())

    # What Tensors and Values ask of a trace.

    unwatched = staticmethod(unwatched)

    @staticmethod
    def watches_needlessly(ops: Iterable[Op]) -> bool:
        """Whether a snapshot is being taken, and these ops would add nothing to it."""
        return all(map(is_our_op, ops)) and is_watched()

    def node_of(self, x: Variable) -> Node:
        """The node for an op's input. If x is older than this trace, it becomes an input."""
        if x in self._nodes and x._view is None:
            return self._nodes[x]
        node = x._current_node()
        if self._is_own(x):
            return node
        if x not in self._captured:
            self._captured[x] = x, self._input(x, x.name or "state")
        return self._nodes.setdefault(x, with_value(node, self._captured[x][1]))

    def _is_own(self, x: Variable) -> bool:
        return x._born > self._first_node or getattr(x._data, "owner", None) is self

    def write(self, x: Any, value: Any) -> None:
        """Note that each run of the program replaces a Tensor's entries."""
        if x.op is not None:
            self.refuse("Replacing the data of a result")
            x._set_data(np.array(value))
            return
        node, new = self.node_of(x), self.lift(value)._alias()
        if x._label is None and self._is_own(x):
            self._edited.add(x)
            x._set_data(new)
            return
        self._written[x], self._nodes[x] = new, with_value(node, new)
        x._writes += 1

    def intercepts(self, x: Variable, new: Node) -> bool:
        """Whether an edit of x is a write of the program. If not, x is the function's own."""
        if self._is_own(x):
            self._edited.add(x)
            self._written.pop(x, None)
            self._nodes.pop(x, None)
            return False
        if self._is_body and current_mode().recording:
            self.give_up(outside_edit())  # the caller may want gradients, and a write carries none
        if new.requires_grad:
            self.refuse("Putting a tracked value into a Tensor from outside the function")
            return False
        self.write(x, new.value)
        return True

    def refuse(self, action: str, x: Variable | None = None) -> None:
        """Give up on an action that a program could not repeat."""
        # A constant that the function has just made is the same in every call.
        if x is None or not self._is_own(x) or type(x._data) is Traced or x in self._written:
            self.give_up(refusal(action))
