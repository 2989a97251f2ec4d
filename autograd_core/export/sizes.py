"""Traces a model at huge batch sizes, by shapes alone, to see if it treats those differently."""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..engine.op import Op
from ..ops.indexing import getitem
from ..tracing.trace import example_hook
from .batches import refuse

FACTOR = 8  # from one size to the next
SIZES = [FACTOR**k + (k in (3, 5)) for k in range(2, 11)]  # even and odd, up to a billion
MOST_BYTES = 2**27  # for the arrays that the model makes with NumPy, as in np.zeros(len(x))


class Shapes:
    """The shape that each op gave at the sizes that were run, and so at any other size."""

    def __init__(self) -> None:
        self._runs: dict[int, list[tuple[Op, tuple[int, ...], Any]]] = {}

    @contextmanager
    def noted(self, size: int) -> Iterator[None]:
        """Note the shapes of a real trace."""
        run = self._runs[size] = []

        def note(op: Op, inputs: Sequence[Any], compute: Callable[[], Any]) -> Any:
            result = compute()
            if _is_costly(op, inputs):
                shape = np.shape(result)
                run.append((op, shape, result.dtype.type(0) if shape else result))
            return result

        with _hooked(note):
            yield

    @contextmanager
    def predicted(self, size: int) -> Iterator[None]:
        """Compute no op: each gives zeros that take no memory, in the shape that it would have."""
        small, large = sorted(self._runs)[-2:]
        steps = zip(self._runs[small], self._runs[large], strict=False)

        def predict(op: Op, inputs: Sequence[Any], compute: Callable[[], Any]) -> Any:
            if not _is_costly(op, inputs):
                return compute()
            (_, before, _), (expected, after, entry) = next(steps, [(None, (), 0)] * 2)
            if op is not expected:
                refuse("the list of ops")
            pairs = zip(before, after, strict=True)
            shape = [n + (n - m) // (large - small) * (size - large) for m, n in pairs]
            return np.broadcast_to(entry, shape) if shape else entry

        with _hooked(predict):
            yield


def _is_costly(op: Op, inputs: Sequence[Any]) -> bool:
    """A slice copies nothing, and may stop growing. Constants must have their real values."""
    is_slice = op is getitem and len(inputs) == 1
    return not is_slice and any(x.variable.value is None for x in inputs)


@contextmanager
def _hooked(hook: Callable[..., Any]) -> Iterator[None]:
    token = example_hook.set(hook)
    try:
        yield
    finally:
        example_hook.reset(token)


def try_large_sizes(attempt: Callable[[int], object]) -> None:
    """Call `attempt` with ever larger sizes, until the next would take too much memory."""
    was_tracing, first = tracemalloc.is_tracing(), None
    tracemalloc.start()
    try:
        for size in SIZES:
            tracemalloc.reset_peak()
            before = tracemalloc.get_traced_memory()[0]
            attempt(size)
            peak = tracemalloc.get_traced_memory()[1] - before
            first = min(peak, first or peak)  # what does not depend on the size
            if (peak - first) * FACTOR > MOST_BYTES:
                break
    finally:
        if not was_tracing:
            tracemalloc.stop()
