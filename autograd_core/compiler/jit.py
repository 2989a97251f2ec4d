"""`jit`: finds the executable for a call's arguments, compiling one if there is none."""

from __future__ import annotations

import functools
import gc
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock
from types import MethodType
from typing import Any

from ..engine.errors import TraceError
from ..engine.mode import PLAIN, Mode, current_mode
from ..tensors.tensor import Tensor
from ..tensors.value import Value
from ..tensors.variable import is_tracked
from ..tracing.arguments import Arguments
from ..tracing.effects import Effects
from ..tracing.refusals import users_line, users_place
from ..trees import map_leaves
from .cache import MAX_EXECUTABLES, Cache
from .executable import FAILED, Executable
from .passes.listing import listing
from .runtime.support import obstacle

NOT_RECORDING = Mode(recording=False)


@functools.cache
def can_compile() -> bool:
    """Whether native code can run here. If it cannot, says why, once."""
    if problem := obstacle():
        message = f"nothing is compiled, so code runs eagerly, and slower: {problem}"
        warnings.warn_explicit(message, RuntimeWarning, *users_place())
    return not problem


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A long trace makes millions of objects and no cycles. Looking for those doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Jitted:
    """A compiled function. See `jit`.

    The keywords are for libraries. `ignored` lists (object, attribute) pairs that are not guarded.
    With `strict`, any effect of the function's Python raises TraceError, even a counter. After
    `patience` calls in a row that needed a new trace it warns, or with `strict` raises. Unless
    it `explains`, a failed check raises at once, with no slow eager run to find out which it was.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        static_argnums: Sequence[int] = (),
        check: bool = False,
        *,
        ignored: Sequence[tuple[Any, str]] = (),
        flush_subnormals: bool = False,
        strict: bool = False,
        patience: int | None = 10,
        explains: bool = True,
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._static, self._check = function, static_argnums, check
        self._ignored, self._flush_subnormals = ignored, flush_subnormals
        self._strict, self._patience, self._explains = strict, patience, explains
        self._cache = Cache()
        self._misses = 0  # calls in a row that were traced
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
        arguments = Arguments(args, keywords, self._static)
        if current_mode().recording and any(map(is_tracked, arguments.dynamic)):
            return self._function(*args, **keywords)  # the caller wants the graph
        if not can_compile():
            result = self._function(*args, **keywords)
            return map_leaves(
                lambda x: x.detach().data if isinstance(x, Tensor | Value) else x, result
            )

        executable = self._executable(arguments)
        result = executable.run(arguments.dynamic)
        if result is FAILED and not self._explains:
            raise ValueError("a check failed in compiled code.")
        if result is FAILED:
            # Tracing computes with these very values, so it raises the error that eager code would.
            with self._lock():
                executable = self._compile(arguments, whole=True)
            result = executable.run(arguments.dynamic)
            if result is FAILED:
                executable.run_eagerly(arguments.dynamic)
                raise ValueError(
                    "a check failed in compiled code but passes eagerly. Either a Python integer "
                    "outgrew 64 bits, or a value is within rounding of its limit. Use floats, give "
                    "the check some room, or run without jit."
                )
        return arguments.write_back(result)

    def _lock(self) -> Any:
        """Held while tracing, so that no thread takes another's trace for an effect."""
        return self._locks.get(os.getpid()) or self._locks.setdefault(os.getpid(), RLock())

    def _executable(self, arguments: Arguments) -> Executable:
        with self._lock():
            known = self._cache.find(arguments.signature)
            executable = next((x for x in known if x.holds(arguments)), None)
            if executable is None:
                self._count_miss(known)
                return self._compile(arguments)
            self._misses = 0
            self._cache.use(executable)
            if self._check:
                executable.shortcut = None
                if self._build(arguments).program != executable.program:
                    self._cache.drop(executable)
                    raise TraceError(
                        "jit(check=True): the function now traces to a different program, so it "
                        "reads state that jit cannot see. Pass that state as an argument, or keep "
                        "it in a Tensor."
                    )
            return executable

    @_collector_paused()
    def _build(self, arguments: Arguments, whole: bool = False) -> Executable:
        roots = [self._function, *arguments.fixed]
        what = "the model" if self._strict else "the function"
        others = self._cache.find(arguments.signature)
        # What keeps changing may be named only by code that never runs.
        closely = bool(others) and self._misses > 2
        effects = Effects(roots, what, self._ignored, self._strict, replays=True, closely=closely)
        of_leaves, names = arguments.bind(self._function), arguments.names(self._function)
        trace, program = effects.trace(of_leaves, arguments.dynamic, names)
        executable = Executable(trace, program, effects, self._flush_subnormals, others)
        if not (whole or self._check):
            executable.lighten()
        return executable

    def _compile(self, arguments: Arguments, whole: bool = False) -> Executable:
        executable = self._build(arguments, whole)
        self._cache.add(arguments.signature, executable)
        return executable

    def _count_miss(self, stale: list[Executable]) -> None:
        """Say so, once, if every call is being traced."""
        self._misses += 1
        if self._patience is None or self._misses <= (self._patience if stale else MAX_EXECUTABLES):
            return
        if changes := stale and stale[0].guard.changes():
            cause = f"{stale[0].guard.name(changes[0])} keeps changing"
            fix = "Pass it as an argument, or keep it in a Tensor or an nn.Buffer."
        else:
            cause = "the shapes or the fixed arguments keep changing"
            fix = "Pad the arrays to a few sizes, and pass the same fixed objects each time."
        message = (
            f"each of the last {self._misses} calls needed a new trace, which is slower than not "
            f"compiling, because {cause}.\n{users_line()}\n{fix}"
        )
        if self._strict:
            self._misses = 0
            raise TraceError(message)
        self._patience = None
        warnings.warn_explicit(f"jit: {message}", RuntimeWarning, *users_place())

    def program(self, /, *args: Any, **keywords: Any) -> str:
        """The fused program for these arguments, as text. It is not run."""
        if problem := obstacle():
            raise RuntimeError(f"jit: there is no compiled program to show: {problem}")
        return listing(self._executable(Arguments(args, keywords, self._static)).native.plan)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name  # made by `@jit`, so the module has it under the function's name
        return Jitted, (self._function, self._static, self._check)  # machine code does not travel


def jit(
    f: Callable[..., Any], static_argnums: int | Sequence[int] = (), check: bool = False
) -> Jitted:
    """Compile `f` to native code on its first call with each combination of shapes and types.

    Arrays, numbers and captured Tensors are run-time inputs; the arguments at `static_argnums` are
    fixed, so `f` may branch on them. Results are plain arrays and numbers. Given a tracked
    argument, or under `grad` and its like, it simply runs `f`. With `check=True` every call is
    traced again and compared, which finds state that `jit` cannot see. `.program(*args)` is the
    fused program as text.

    >>> import numpy as np
    >>> jit(lambda x, k: k * x)(np.arange(3.0), 2)
    array([0., 2., 4.])
    """
    if not callable(f):
        raise TypeError(f"jit: expected a function, got {type(f).__name__}. Write jit(f)(x).")
    static = (static_argnums,) if isinstance(static_argnums, int) else tuple(static_argnums)
    return Jitted(f, static, check)
