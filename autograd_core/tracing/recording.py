"""Traces a function under a snapshot, to learn whether its program does all that it does."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import is_
from typing import Any

from ..engine.errors import TraceError
from ..engine.mode import current_mode, remembered
from ..engine.operand import Operand
from ..tensors.arguments import noting_edits
from ..trees import flatten, map_leaves
from .arguments import Arguments
from .program import Program
from .refusals import outside_edit, shown, users_line
from .snapshot import Problem, Snapshot
from .trace import Trace


class EffectError(TraceError):
    """A function that was only being traced has changed something, which cannot be undone."""


class Recording:
    """One real call of a function, and the program of the ops that it applied.

    If `problem` is None, the program does what the function would for as long as the snapshot
    holds. Assignments to Tensors are still waiting: run the program, or call `trace.end()`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Arguments,
        falls_back: bool = False,
        constants: Iterable[Any] = (),
        ignored: Iterable[tuple[Any, str]] = (),
        exact: bool = True,
    ) -> None:
        def of_leaves(*leaves: Any) -> Any:
            given = args, keywords = arguments.rebuild(leaves)
            before, structure = flatten(given)
            result = function(*args, **keywords)
            after, new_structure = flatten(given)
            if not falls_back and not (structure == new_structure and all(map(is_, before, after))):
                raise TraceError(
                    "the function changes a list or a dict that it was given, and compiled code "
                    f"would leave the caller's as it is.\n{users_line()}\nBuild a new one and "
                    "return it, as in `return {**p, 'w': new}`."
                )
            return result

        def noting(*leaves: Any) -> Any:
            return noting_edits(of_leaves, leaves)

        self.trace = Trace(exact, is_real=True, falls_back=falls_back)
        self.snapshot = Snapshot([function, *arguments.fixed], constants, ignored)
        with self.snapshot.watching():
            self.program = self.trace.run(noting, arguments.dynamic, arguments.names(function))
        change = self.snapshot.changed()
        problem = next(iter(self.snapshot.problems()), change)
        self.problem = self.trace.problem or (problem and _described("the function", problem))
        self.has_changed = change is not None
        self.checks = self.snapshot.checks(self.program.reads)


def _described(what: str, problem: Problem) -> str:
    return f"{what} {problem.cause}.\n{shown(problem.place)}\n{problem.fix}"


def _effect(snapshot: Snapshot) -> Problem | None:
    """Why the code that ran might do something else if it ran again now."""
    return next((x for x in snapshot.problems() if not x.is_repeatable), None) or snapshot.changed()


def trace_body(
    function: Callable[..., Any], leaves: Sequence[Any], roots: Sequence[Any], what: str
) -> tuple[Trace, Program]:
    """Trace a function whose one run stands for many, such as a loop's body. It may have no effect.

    `roots` are the objects that it starts from, and `what` is its name in a message.
    """

    def run() -> tuple[Trace, Any, Snapshot]:
        trace, snapshot = Trace(exact=False), Snapshot(roots)
        try:
            with snapshot.watching():
                return trace, trace.run(function, leaves), snapshot
        except TraceError:
            if _effect(snapshot) is None:
                raise
        return trace, None, snapshot

    trace, program, snapshot = run()
    if (effect := _effect(snapshot)) is None:
        return trace, program
    if program is not None and effect == snapshot.changed():  # perhaps it only filled a cache
        with suppress(TraceError):
            trace, second, snapshot = run()
            if _effect(snapshot) is None and second == program:
                return trace, second
    raise EffectError(
        f"{_described(what, effect)}\nIt is traced once for all its runs, so that would happen "
        "only once. If it only sets something up, such as a lazy weight, call it once before."
    )


def trace_for_export(function: Callable[..., Any], leaves: Any, names: Sequence[str]) -> Program:
    """The program of a model as it is now. The model may not draw from a generator."""
    snapshot = Snapshot([function])
    with snapshot.watching():
        program = Trace().run(function, leaves, names)
    if problem := next((x for x in snapshot.problems() if not x.is_repeatable), None):
        raise TraceError(_described("the model", problem))
    return program


def try_first_step(step: Callable[..., Any], carry: list[Any], x: list[Any], steps: int) -> Any:
    """Take a loop's first step in the real call that is being recorded, to see if it has an effect.

    If it has, the recording ends, and the loop must go on in Python from the result that this
    returns, as it does after its only step. If not, the step leaves nothing behind, and this
    returns None.
    """
    trace: Any = current_mode().tracer
    take_back, snapshot = trace.trial([*carry, *x]), Snapshot([step])
    given = map_leaves(
        lambda y: y if isinstance(y, Operand) else trace.lift(y)._alias(), (carry, x)
    )
    with snapshot.watching():
        result = step(*given)
    effect = _effect(snapshot)
    if effect is None and steps == 1:
        return result
    if effect is None and take_back():
        return None
    trace.end(_described("the loop's body", effect) if effect else str(outside_edit()))
    return result


@contextmanager
def refusals_passed_on() -> Iterator[None]:
    """Hand a refusal to the running trace. If that can go on eagerly, leave the `with` block."""
    trace: Any = current_mode().tracer
    try:
        yield
    except TraceError as error:
        if trace is None:
            raise
        if type(error) is EffectError:
            raise remembered(error) from None
        trace.give_up(error)
