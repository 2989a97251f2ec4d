"""What the current thread is doing: recording a graph, tracing a program, watching."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from .op import Op

if TYPE_CHECKING:
    from contextlib import _GeneratorContextManager


class Tracer(Protocol):
    """What the engine needs from a trace, while one is running."""

    def read(self, node: Any) -> Any:
        """The traced stand-in for a node's data."""

    def write(self, node: Any, value: Any) -> None:
        """Note that each run of the program replaces a node's data."""

    def refuse(self, action: str, node: Any = None) -> None:
        """Raise for an action that a program could not repeat."""


class Watcher(Protocol):
    """Sees every op on nodes, and every share of a gradient."""

    def forward(self, op: Op, inputs: list[Any], output: Any, node: Any) -> None:
        """`op` made `output` from `inputs`, and `node` holds it."""

    def backward(self, node: Any, position: int, upstream: Any, share: Any, total: Any) -> None:
        """`node` passed `share` to its parent at `position`, whose gradient is now `total`."""


class Mode(NamedTuple):
    recording: bool = True
    transforming: bool = False  # inside a function that grad, jvp or their like is running
    tracer: Tracer | None = None
    watcher: Watcher | None = None


PLAIN = Mode()
_mode = ContextVar("mode", default=PLAIN)  # each thread and each asyncio task has its own
current_mode = _mode.get


@contextmanager
def switch_mode(**changes: Any) -> Iterator[None]:
    token = _mode.set(current_mode()._replace(**changes))
    try:
        yield
    finally:
        _mode.reset(token)


def no_grad() -> _GeneratorContextManager[None]:
    """Record no graph in this thread, inside `with no_grad():` or a function under `@no_grad()`."""
    return switch_mode(recording=False)
