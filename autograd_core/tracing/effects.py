"""Traces a function, and makes sure that its program does all that the function would.

A function's Python runs only while it is traced. To learn what else it did, we compare the state
that it can reach before and after. If that changed, or if it can reach code that we do not read, we
trace it again: state that was made once now stays, while a draw or a counter moves on.
"""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from ..engine.errors import TraceError
from ..tensors.variable import Variable
from ..trees import flatten
from .escapes import blank_out, holds_stand_in, iterators_barred
from .facts import WHOLE, Draws, Entries, Items
from .guards import Change, Guard
from .mentions import TALLIED, USED
from .program import Program
from .refusals import Place, shown
from .trace import Trace, Traced
from .watching import Watch

# A coin that is tossed with a fresh seed may fall the same way for a while.
MAX_TOSSES, MAX_TOSSING_SECONDS = 200, 0.5
RUNS_TO_BLAME = 6  # in a row that move a generator and give the same program

DRAW = (
    "draws from a random generator, and compiled code would repeat those numbers every time.",
    "Draw them outside and pass them in, or draw with ag.random from a key. nn.Dropout and a "
    "distribution's rsample() compile.",
)
UNSTEADY = (
    "computes something else each time that it runs, as with a random draw, a clock or a counter, "
    "and compiled code would repeat the first.",
    "Pass that value in as an argument, or draw with ag.random from a key.",
)
BUFFER = "keep it in an nn.Buffer and change that with .assign(...)."


def trace_checked(
    function: Callable[..., Any],
    leaves: Sequence[Any],
    names: Sequence[str] = (),
    *,
    roots: Sequence[Any],
    exact: bool = True,
    what: str = "the function",
) -> tuple[Trace, Program]:
    """`Trace(exact).run(function, leaves, names)`, or a TraceError with nothing changed.

    `roots` are the user's objects behind `function`, and `what` is its name in a message.
    """
    return Effects(roots, what).trace(function, leaves, names, exact)


class _Run(NamedTuple):
    trace: Trace
    program: Program


@dataclass
class Effects:
    """One checked trace. Afterwards `guard` is the state in which its program is right.

    A tally, which nothing reads, counts one run. With `strict` it is refused like any effect.
    With `replays`, stand-ins that are stored and never read back are listed in `stores`, for the
    caller to store after each run. A second trace also shows which functions really run, so
    that only those are guarded; `closely` asks for one.
    """

    roots: Sequence[Any]
    what: str = "the function"
    ignored: Iterable[tuple[Any, str]] = ()
    strict: bool = False
    replays: bool = False
    closely: bool = False
    _function: Any = None
    _trace: Any = None
    stores: list[tuple[Entries, Any, Any]] = field(default_factory=list)  # where, and what

    def trace(
        self,
        function: Callable[..., Any],
        leaves: Sequence[Any],
        names: Sequence[str] = (),
        exact: bool = True,
    ) -> tuple[Trace, Program]:
        def run() -> _Run:
            self._trace = Trace(exact)
            return _Run(self._trace, self._trace.run(function, leaves, names))

        self._function = run
        self.guard = self._start = Guard(self.roots, self.ignored)
        try:
            return self._settle()
        except BaseException:
            self.guard.restore()
            self._start.restore()
            raise
        finally:
            self._function = self._trace = None  # a cycle, which would keep a long trace alive

    def _run(self) -> _Run:
        with iterators_barred(self.guard, self.what, self.strict):
            return self._function()

    def _settle(self) -> _Run:
        last = self._run()
        changes = self.guard.changes()
        stored = [x for x in changes if holds_stand_in(x.fact.now(x.key))]
        for change in stored:
            if not self._may_store(change):
                self._refuse_store(change)
            if isinstance(change.fact, Items):
                blank_out(change.fact)
        stored = [x for x in stored if isinstance(x.fact, Entries)]
        for change in changes:  # other programs are guarded on the old one
            if change not in stored and not last.trace.wrote_own_tensor and _is_remade(change):
                change.fact.restore(change.key)
        is_plain = self.guard.sealed and not (stored or last.trace.wrote_own_tensor or self.closely)
        tallies = changes
        if changes or not is_plain:
            is_tally = not self.strict and all(self.guard.use(x) == TALLIED for x in changes)
            self.guard = Guard(self.roots, self.ignored)
            if not (is_plain and is_tally):
                last, tallies = self._repeat(last, stored)
        for fact, key in stored:
            fact.restore(key)
        self.guard.leave_out([*tallies, *stored])
        return last

    def _repeat(self, last: _Run, stored: list[Change]) -> tuple[_Run, list[Change]]:
        """Run again, and undo that. Returns the run that holds, and what changes harmlessly."""
        deadline, always_drew = time.thread_time() + MAX_TOSSING_SECONDS, True
        for turn in range(MAX_TOSSES):
            watch = Watch(lambda: len(self._trace.equations))
            try:
                with watch.entered():
                    new = self._run()
            except TraceError:
                if stored:  # it read its last trace's stand-in
                    self._refuse_store(stored[0])
                raise
            self.stores = [(x.fact, x.key, x.fact.now(x.key)) for x in stored]  # type: ignore[misc]
            places = [x.place for x in stored]
            changes = [x for x in self.guard.changes() if x.place not in places]
            moving = [x for x in changes if new.trace.wrote_own_tensor or not _is_remade(x)]
            self.guard.restore()
            # Another thread may share a generator, but only our own draws come in every run.
            draws = [x for x in moving if isinstance(x.fact, Draws)]
            always_drew &= bool(draws)
            is_certain = always_drew and turn + 1 >= RUNS_TO_BLAME
            for change in moving:
                is_effect = self.strict or self.guard.use(change) == USED
                if is_certain if change in draws else is_effect:
                    self._refuse_change(change)

            if new.program != last.program:
                if turn == 0 and _only_adopts(last, new):
                    last = new
                    continue
                if moving:
                    self._refuse_change(max(moving, key=self.guard.use))
                if stored:
                    self._refuse_store(stored[0])
                if watch.drew:
                    self._refuse(DRAW, watch.drew)
                self._refuse(UNSTEADY, watch.reached(_first_difference(last.program, new.program)))
            if not always_drew and (not watch.drew or time.thread_time() > deadline):
                break
        self.guard = Guard(self.roots, self.ignored, watch.ran)
        return new, moving

    def _may_store(self, change: Change) -> bool:
        if isinstance(change.fact, Items):
            return not self.strict and self.guard.use(change) != USED
        if self.strict or not self.replays or not isinstance(change.fact, Entries):
            return False
        leaves = [
            x._data if isinstance(x, Variable) else x
            for x in flatten(change.fact.now(change.key))[0]
        ]
        return not holds_stand_in([x for x in leaves if type(x) is not Traced])

    def _refuse_store(self, change: Change) -> NoReturn:
        name = self._start.name(change)
        self.guard.restore()
        self.guard = self._start
        self.guard.restore()
        problem = f"stores a computed value in {name}, which compiled code would not do."
        self._refuse((problem, f"Return the value, or {BUFFER}"), self._find(change))

    def _refuse_change(self, change: Change) -> NoReturn:
        if isinstance(change.fact, Draws):
            self._refuse(DRAW, self._find(change))
        name = self.guard.name(change)
        problem = f"changes {name} each time that it runs, which compiled code would not do."
        self._refuse((problem, f"Change it outside, or {BUFFER}"), self._find(change))

    def _find(self, change: Change) -> Place:
        """The line that makes this change, found by making it once more."""
        watch = Watch(lambda: change.key in change.fact.changed())
        with suppress(TraceError), watch.entered():
            self._run()
        return watch.reached(True)

    def _refuse(self, message: tuple[str, str], place: Place) -> NoReturn:
        raise TraceError(f"{self.what} {message[0]}\n{shown(place)}\n{message[1]}") from None


def _is_remade(change: Change) -> bool:
    """Whether the change only put an equal object in another's place, as `self.eye = np.eye(3)`."""
    fact, key = change
    with suppress(Exception):  # whatever has no pickle counts as different
        if isinstance(fact, Entries) and key is not WHOLE:
            return pickle.dumps(fact.old[key]) == pickle.dumps(fact.now(key))
    return False


def _only_adopts(first: _Run, second: _Run) -> bool:
    """Whether the first run made tensors, such as lazy weights, that the second reads as state."""
    return not set(first.trace.own_tensors).isdisjoint(second.program.reads)


def _first_difference(a: Program, b: Program) -> int:
    """How many equations there are up to the first that differs."""
    pairs = enumerate(zip(a.summary(), b.summary(), strict=False))
    return next((i for i, (x, y) in pairs if i and x != y), len(b.equations) + 1)
