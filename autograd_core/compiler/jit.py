"""`jit`: finds the executable for a call's arguments, compiling one if there is none."""

from __future__ import annotations

import functools
import math
import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from threading import RLock
from types import MethodType
from typing import Any

import numpy as np

from ..engine.errors import TraceError
from ..engine.mode import PLAIN, Mode, current_mode
from ..tensors.tensor import Tensor
from ..tensors.value import Value
from ..tensors.variable import is_tracked
from ..tracing.arguments import Arguments
from ..tracing.calls import collector_paused
from ..tracing.program import Program
from ..tracing.recording import Recording
from ..tracing.refusals import shown, users_line, users_place
from ..tracing.tracer import value_of
from ..trees import flatten, map_leaves
from .cache import MAX_EXECUTABLES, Cache
from .executable import FAILED, Executable
from .passes.listing import listing
from .runtime.support import obstacle
from .shortcuts import Guard

MAX_WAITING = 10_000  # signatures whose eager calls are counted
PATIENCE = 10  # calls in a row that may each find the snapshot changed
# Costs are counted as the bytes that could be compared in the same time.
BYTES_AN_EAGER_OP, BYTES_TO_COMPILE_AN_OP, BYTES_TO_SPARE = 10_000, 3_000_000, 1 << 18

NOT_RECORDING = Mode(recording=False)


@functools.cache
def can_compile() -> bool:
    """Whether native code can run here. If it cannot, says why, once."""
    if problem := obstacle():
        message = f"nothing is compiled, so code runs eagerly, and slower: {problem}"
        warnings.warn_explicit(message, RuntimeWarning, *users_place())
    return not problem


def _warn(reason: str) -> None:
    message = f"jit: this function runs eagerly, which is right but slower: {reason}"
    warnings.warn_explicit(message, RuntimeWarning, *users_place())


class Jitted:
    """A compiled function. `jit` makes one; the keywords here are for libraries.

    Parameters
    ----------
    function, static_argnums, check, assume_constant
        As for `jit`.
    ignored : sequence of (object, str)
        Attributes that are not compared, because the function does not depend on them.
    flush_subnormals : bool
        Whether a subnormal number that is assigned to a Tensor becomes 0.
    falls_back : bool
        Whether a call that needs the value of a tracer goes on eagerly. Otherwise it raises.
    on_eager : callable
        Gets the reason, once, if the function has to run eagerly. By default it warns.
    explains : bool
        Whether a check that fails in compiled code is repeated eagerly, to raise the usual error.
        Otherwise the call raises TraceError at once.
    waits : bool
        Whether further shapes of arguments run eagerly at first. Each is compiled once its eager
        calls have cost about as much as compiling does, counted in ops.
    exact : bool
        Whether a recorded call computes every value. Without that it is faster on large arrays,
        but an op's error comes at the end of the call, where the function cannot catch it.

    Examples
    --------
    >>> ag.extend.Jitted(lambda x: 2 * x, falls_back=True)(4.0)
    8.0
    """

    def __init__(
        self,
        function: Callable[..., Any],
        static_argnums: Sequence[int] = (),
        check: bool = False,
        assume_constant: Iterable[object] = (),
        *,
        ignored: Sequence[tuple[Any, str]] = (),
        flush_subnormals: bool = False,
        falls_back: bool = False,
        on_eager: Callable[[str], None] = _warn,
        explains: bool = True,
        waits: bool = False,
        exact: bool = True,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._static, self._check = function, static_argnums, check
        self._constants, self._ignored = tuple(assume_constant), ignored
        self._flush_subnormals, self._falls_back = flush_subnormals, falls_back
        self._on_eager, self._explains, self._exact = on_eager, explains, exact
        self._cache = Cache()
        self._waits, self._calls_to_wait = waits, 0
        self._eager_calls: Counter[Any] = Counter()  # by signature
        self._is_eager = False
        self._misses = 0  # calls in a row that were recorded
        self._changed: set[Any] = set()  # the signatures whose last recording changed its snapshot
        self._locks: dict[int, Any] = {}  # by process: a fork may copy a lock that is held

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        mode = current_mode()
        if mode is not PLAIN and mode != NOT_RECORDING:
            return self._function(*args, **keywords)
        for executable in self._cache.recent:
            if executable.shortcut and (objects := executable.shortcut(args, keywords)) is not None:
                if not executable.native.run(objects):
                    break
                self._misses = 0
                return executable.finish(objects)
        return self._call(args, keywords)

    def _call(self, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if current_mode().recording and any(map(is_tracked, flatten((args, keywords))[0])):
            return self._function(*args, **keywords)  # the caller wants the graph
        if self._is_eager or not can_compile():
            return _plain(self._function(*args, **keywords))

        arguments, recording = Arguments(args, keywords, self._static), None
        if self._calls_to_wait and self._must_wait(arguments.signature):
            return _plain(self._function(*args, **keywords))
        with self._lock():
            executable = self._find(arguments)
            if executable is None or self._check:
                recording = self._record(arguments, self._falls_back)
                if not self._accepts(recording, arguments) or not self._pays(recording, arguments):
                    return _finished(recording, arguments)
                if executable is not None:
                    self._compare(executable, recording)
                try:
                    executable = executable or self._compile(recording, arguments)
                except TraceError as error:  # the program is too long
                    if not self._falls_back:
                        raise
                    self._go_eager(str(error))
                    return _finished(recording, arguments)
        # The first call too takes its numbers from the native code, so all calls agree to the bit.
        result = executable.run(arguments.dynamic)
        if result is not FAILED:
            return arguments.write_back(result)
        if not self._explains:
            raise TraceError("a check failed in compiled code.")
        # A recording computes with the real values, so it raises the error that eager code would.
        return _finished(recording or self._record(arguments, self._falls_back), arguments)

    def _must_wait(self, signature: Any) -> bool:
        """Count a call with a shape that is not compiled, and say whether to run it eagerly."""
        counts = self._eager_calls
        # One shape again and again, and then another, is an epoch with a short last batch.
        is_second = len(self._cache.recent) == 1 and not self._misses and not counts
        if is_second or self._cache.find(signature):
            return False
        if len(counts) > MAX_WAITING:
            counts.clear()
        counts[signature] += 1
        return counts[signature] <= self._calls_to_wait

    def _lock(self) -> Any:
        """Held while recording, so that threads that call together compile only once."""
        return self._locks.get(os.getpid()) or self._locks.setdefault(os.getpid(), RLock())

    def _find(self, arguments: Arguments) -> Executable | None:
        known = self._cache.find(arguments.signature)
        executable = next((x for x in known if x.holds(arguments)), None)
        self._misses = self._misses + 1 if executable is None else 0
        if executable is not None:
            self._cache.use(executable)
            if self._check:
                executable.shortcut = None
        return executable

    @collector_paused()
    def _record(self, arguments: Arguments, falls_back: bool = False) -> Recording:
        settings = falls_back, self._constants, self._ignored, self._exact
        return Recording(self._function, arguments, *settings)

    @collector_paused()
    def _compile(self, recording: Recording, arguments: Arguments) -> Executable:
        others = self._cache.find(arguments.signature)
        executable = Executable(recording, self._flush_subnormals, others)
        if self._waits:
            costs = list(_eager_costs(recording.program))
            self._calls_to_wait = BYTES_TO_COMPILE_AN_OP * len(costs) // max(sum(costs), 1)
        if not self._check:
            executable.lighten()
        self._cache.add(arguments.signature, executable)
        return executable

    def _accepts(self, recording: Recording, arguments: Arguments) -> bool:
        """Whether the recorded program is right for later calls."""
        signature = arguments.signature
        if recording.problem is None:
            self._changed.discard(signature)
        elif recording.has_changed and signature not in self._changed:
            self._changed.add(signature)  # perhaps only this once, as when it made a lazy weight
        else:
            self._go_eager(recording.problem)
        return recording.problem is None

    def _pays(self, recording: Recording, arguments: Arguments) -> bool:
        """Whether compiled calls would be faster than eager ones."""
        stale = self._cache.find(arguments.signature)
        if self._misses > (PATIENCE if stale else MAX_EXECUTABLES):
            self._go_eager(f"each of the last {self._misses} calls {_why_recorded(stale)}")
        elif not _is_worth_comparing(recording):
            self._go_eager(_too_much_to_compare(recording))
        return not self._is_eager

    def _go_eager(self, reason: str) -> None:
        self._is_eager, self._cache = True, Cache()
        self._on_eager(reason)

    def _compare(self, executable: Executable, recording: Recording) -> None:
        if recording.program != executable.program:
            self._cache.drop(executable)
            raise TraceError(
                "jit(check=True): the function now traces to a different program, so something "
                "in assume_constant, or something else that jit does not compare, has changed. "
                "Pass it as an argument, or keep it in a Tensor."
            )

    def record(self, /, *args: Any, ahead: bool = False) -> tuple[Program | None, Any]:
        """Record a call and compile nothing, for a caller that will put the ops in its own loop.

        Parameters
        ----------
        *args
            The function's arguments.
        ahead : bool
            Whether the call is recorded before it is due. It then raises TraceError where it would
            otherwise be finished eagerly.

        Returns
        -------
        tuple
            `(program, holds)`, and the call has had no effect yet. `holds()` says whether the
            program is still right. Or `(None, result)`, and the call was finished eagerly.
        """
        arguments = Arguments(args, {}, self._static)
        recording = self._record(arguments, self._falls_back and not ahead)
        if ahead and recording.problem:
            raise TraceError(recording.problem)
        if self._accepts(recording, arguments):
            return recording.program, Guard(recording.checks).holds
        return None, _finished(recording, arguments)

    def program(self, /, *args: Any, **keywords: Any) -> str:
        """Return the compiled program for these arguments, as text. The program is not run.

        Parameters
        ----------
        *args, **keywords
            The function's arguments.
        """
        if problem := obstacle():
            raise RuntimeError(f"jit: there is no compiled program to show: {problem}")
        arguments = Arguments(args, keywords, self._static)
        with self._lock():
            if (executable := self._find(arguments)) is None:
                recording = self._record(arguments)
                if recording.problem:
                    raise TraceError(f"there is no program to show: {recording.problem}")
                executable = self._compile(recording, arguments)
        return listing(executable.native.plan)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name  # made by `@jit`, so the module has it under the function's name
        # Machine code does not travel.
        return Jitted, (self._function, self._static, self._check, self._constants)


def _finished(recording: Recording, arguments: Arguments) -> Any:
    """Finish a recorded call eagerly, and return its result."""
    recording.trace.end()
    return arguments.write_back(_plain(recording.trace.result))


def _plain(result: Any) -> Any:
    """An eager result in the form of a compiled one: new arrays, and plain numbers."""

    def plain(x: Any) -> Any:
        x = x.detach().data if isinstance(x, Tensor | Value) else value_of(x)
        return x.copy() if type(x) is np.ndarray else x

    return map_leaves(plain, result)


def _eager_costs(program: Program) -> Iterator[int]:
    """About what each op of the program costs in eager code."""
    for _, inputs, _, outputs in program.equations:
        sizes = (math.prod(x.shape) * x.dtype.itemsize for x in (*inputs, *outputs))
        yield BYTES_AN_EAGER_OP + 2 * sum(sizes)


def _is_worth_comparing(recording: Recording) -> bool:
    """Whether comparing the snapshot costs less than running the ops eagerly."""
    cost = Guard(recording.checks).nbytes
    totals = accumulate(_eager_costs(recording.program), initial=BYTES_TO_SPARE)
    return any(total > cost for total in totals)


def _too_much_to_compare(recording: Recording) -> str:
    name = max(recording.checks, key=lambda check: Guard([check]).nbytes).name.lstrip(".")
    return (
        f"comparing `{name}` at each call would take longer than compiling saves.\n"
        f"{shown(recording.snapshot.line_of(name))}\nPass it as an argument, or make it a Tensor. "
        "If it never changes, list it in assume_constant of ag.jit."
    )


def _why_recorded(stale: list[Executable]) -> str:
    changed = [x for x in stale[0].guard.checks if not x.holds()] if stale else []
    if changed:
        cause = f"`{changed[0].changed_name().lstrip('.')}` keeps changing"
        fix = "Pass it as an argument, or keep it in a Tensor or an nn.Buffer."
    else:
        cause = "the shapes or the fixed arguments keep changing"
        fix = "Pad the arrays to a few sizes, and pass the same fixed objects each time."
    return f"had to be recorded again, because {cause}.\n{users_line()}\n{fix}"


def jit(
    f: Callable[..., Any],
    static_argnums: int | Sequence[int] = (),
    check: bool = False,
    *,
    assume_constant: tuple[object, ...] | list[object] = (),
) -> Jitted:
    """Compile `f` to native code, on its first call with each combination of shapes and types.

    Arrays, numbers and captured Tensors are inputs of the program. Each call compares all else
    that `f` can read, and records `f` again if something has changed. If `f` does something that a
    program cannot repeat, it runs eagerly after one warning.

    Parameters
    ----------
    f : callable
        The function. Its arguments and results may be lists, tuples and dicts of arrays.
    static_argnums : int or sequence of int
        The positions of arguments that are part of the program, so that `f` may branch on them.
    check : bool
        Whether to record every call, and raise if the program differs. This is for debugging.
    assume_constant : tuple
        Objects that you promise never to change, such as a large table. They are not compared.

    Returns
    -------
    Jitted
        A function like `f`, whose results are plain arrays and numbers. Given a tracked argument,
        or under `grad` and its like, it simply calls `f`. Its `.program(*args)` is the compiled
        program as text.

    Examples
    --------
    >>> ag.jit(lambda x, k: k * x)(np.arange(3.0), 2)
    array([0., 2., 4.])
    """
    if not callable(f):
        raise TypeError(f"jit: expected a function, got {type(f).__name__}. Write jit(f)(x).")
    if not isinstance(assume_constant, tuple | list):
        raise TypeError(
            f"jit: assume_constant must be a tuple of objects, got a "
            f"{type(assume_constant).__name__}. Write assume_constant=(table,)."
        )
    static = (static_argnums,) if isinstance(static_argnums, int) else tuple(static_argnums)
    return Jitted(f, static, check, assume_constant)
