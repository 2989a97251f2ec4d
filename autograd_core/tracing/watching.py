"""Runs a function again, unheard and line by line, to find which of the user's lines did what."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import CodeType, FrameType
from typing import Any

from .origins import Origin, origin
from .refusals import Place, users_place


class Watch:
    """Reads `gauge()` after each line of the user's, while it is entered."""

    def __init__(self, gauge: Callable[[], int]) -> None:
        self._gauge, self._place = gauge, users_place()
        self._readings: list[tuple[int, Place]] = []
        self.drew: Place | None = None  # where the system was first asked for a seed
        self.ran: set[CodeType] | None = set()  # None if other threads may have run more

    def reached(self, level: int) -> Place:
        """The line that first took the gauge to this level, or else the last line."""
        return next((place for found, place in self._readings if found >= level), self._place)

    @contextmanager
    def entered(self) -> Iterator[None]:
        out, err, debugger = _Muted(sys.stdout), _Muted(sys.stderr), sys.gettrace()
        with redirect_stdout(out), redirect_stderr(err):
            sys.settrace(self._on_call)
            try:
                yield
            finally:
                sys.settrace(debugger)
                out.thread = err.thread = None

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        module = frame.f_globals.get("__name__")
        if frame.f_code.co_qualname in ("Thread.start", "Condition.wait", "Future.result"):
            self.ran = None
        elif self.ran is not None:
            self.ran.add(frame.f_code)
        if module == "random" and self.drew is None and _takes_entropy(frame):
            self.drew = self._place
        return self._on_line if origin(module) is Origin.USER else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        level = self._gauge()
        if not self._readings or level != self._readings[-1][0]:
            self._readings.append((level, self._place))
        caller = frame.f_back
        if event == "line":
            self._place = frame.f_code.co_filename, frame.f_lineno
        elif event == "return" and caller and caller.f_trace == self._on_line:
            self._place = caller.f_code.co_filename, caller.f_lineno
        return self._on_line


def _takes_entropy(frame: FrameType) -> bool:
    """Whether this call in `random` asks the system for a seed, as `default_rng()` does too."""
    name = frame.f_code.co_qualname
    return name.startswith("SystemRandom.") or (
        name == "Random.seed" and frame.f_locals["a"] is None
    )


class _Muted:
    """A stream that drops what this thread writes."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.thread: int | None = threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self.thread else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
