"""Reports which functions a thread calls. It uses the hook that Python has for profilers."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from .known import ORIGINALS, UNWATCHED_MODULES, is_in


@contextmanager
def collector_paused() -> Iterator[None]:
    """No garbage collection. It would run other people's code, and double a long trace's time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Calls:
    """A subclass is told of the calls inside `with calls.watching():`."""

    def __init__(self) -> None:
        self._ran: dict[int, CodeType] = {}  # by id, since hashing a code object is slow
        self._paused_in: FrameType | None = None
        self._resumes_on: tuple[str, ...] = ()
        self._outer: Calls | None = None

    def on_python_call(self, code: CodeType, names: dict[str, Any]) -> None:
        """This code, with these globals, is about to run for the first time."""

    def on_native_call(self, function: Any, caller: CodeType) -> None:
        """A built-in function or method is about to run."""

    def on_import(self) -> None:
        """A module may have been imported."""

    def has_run(self, code: CodeType) -> bool:
        """Whether this code has been called."""
        return id(code) in self._ran

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Watch this thread. A profiler that was running goes on afterwards."""
        previous: Any = sys.getprofile()
        outer = getattr(previous, "__self__", None)
        self._outer = outer if isinstance(outer, Calls) else None
        with collector_paused():
            sys.setprofile(self._on_event)
            try:
                yield
            finally:
                sys.setprofile(previous if callable(previous) else None)
                if previous is not None and not callable(previous):
                    previous.enable()  # cProfile, whose hook is native

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if self._outer is not None:
            self._outer._on_event(frame, event, argument)
        if self._paused_in is not None:
            if frame is self._paused_in and event in self._resumes_on:
                self._paused_in = None
                self.on_import()
        elif event == "call" and id(code := frame.f_code) not in self._ran:
            if is_in(frame.f_globals.get("__name__"), UNWATCHED_MODULES):
                self._paused_in, self._resumes_on = frame, ("return",)
            else:
                self._ran[id(code)] = code
                self.on_python_call(code, frame.f_globals)
                if original := ORIGINALS.get(id(code)):
                    self._ran[id(original)] = original
                    self.on_python_call(original, frame.f_globals)
        elif event == "c_call":
            if argument is print:
                self._paused_in, self._resumes_on = frame, ("c_return", "c_exception")
            else:
                self.on_native_call(argument, frame.f_code)


def is_watched() -> bool:
    """Whether this thread's calls are being reported."""
    return isinstance(getattr(sys.getprofile(), "__self__", None), Calls)


def unwatched(function: Callable[..., Any], *args: Any) -> Any:
    """`function(*args)`, with no call in it reported. Watching makes code five times slower."""
    hook: Any = sys.getprofile()
    calls, modules = getattr(hook, "__self__", None), len(sys.modules)
    if not isinstance(calls, Calls):
        return function(*args)
    sys.setprofile(None)
    try:
        return function(*args)
    finally:
        while calls is not None and len(sys.modules) != modules:
            calls.on_import()
            calls = calls._outer
        sys.setprofile(hook)
