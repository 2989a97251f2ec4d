"""What the current thread is doing: recording a graph, tracing a program, watching."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

from .op import Op

if TYPE_CHECKING:
    from contextlib import _GeneratorContextManager


class Watcher(Protocol):
    """Sees every op on Tensors and Values, and every gradient contribution."""

    def forward(self, op: Op, inputs: list[Any], output: Any, node: Any) -> None:
        """`op` made `output` from `inputs`, and `node` holds it."""

    def backward(
        self, node: Any, position: int, upstream: Any, contribution: Any, total: Any
    ) -> None:
        """`node` passed this to its input at `position`, whose gradient is now `total`."""


@dataclass(frozen=True, slots=True)
class Mode:
    recording: bool = True
    transforming: bool = False  # inside a function that grad, jvp or their like is running
    tracer: Any = None  # the Trace that is running: see tracing/trace.py
    watcher: Watcher | None = None
    refusals: list[Exception] | None = None  # see `remembered`


PLAIN = Mode()
_mode = ContextVar("mode", default=PLAIN)  # each thread and each asyncio task has its own
current_mode = _mode.get


@contextmanager
def switch_mode(**changes: Any) -> Iterator[None]:
    token = _mode.set(replace(current_mode(), **changes))
    try:
        yield
    finally:
        _mode.reset(token)
        leave_finished_trace()


def leave_finished_trace() -> None:
    """A trace may end in the middle of its function. The rest of the function runs eagerly."""
    mode = current_mode()
    if mode.tracer is not None and mode.tracer.finished:
        _mode.set(replace(mode, tracer=None))


def no_grad() -> _GeneratorContextManager[None]:
    """Record no graph in this thread, inside `with no_grad():` or a function under `@no_grad()`."""
    return switch_mode(recording=False)


def remembered(refusal: Exception) -> Exception:
    """Note an error that is about to be raised, so that the user's `except` cannot hide it."""
    if (refusals := current_mode().refusals) is not None:
        refusals.append(refusal)
    return refusal


@contextmanager
def raising_refusals() -> Iterator[None]:
    """Raise the first `remembered` error of this block at its end, even if it was caught.

    Code that catches it takes a path that it would not take on plain arrays.
    """
    refusals: list[Exception] = []
    try:
        with switch_mode(refusals=refusals):
            yield
    except Exception as error:
        if not refusals or error in refusals:
            raise
    if refusals:
        raise refusals[0]
