"""Helpers of the eager loops and of the loop ops: taking rows, and the limit on a `while_loop`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..engine.graph import ancestors, next_number
from ..ops.views import separate
from ..tensors.variable import is_tracked
from ..tracing.groups import begin_group, end_group

# A derivative needs every step's values, and an endless loop would fill the memory with them.
WHILE_LOOP_BYTES = 2**29
NODE_BYTES = 500  # for a node and its entry in the backward pass, not counting its array


def repeat_while(
    goes_on: Callable[..., Any], step: Callable[..., list[Any]], carry: list[Any]
) -> list[Any]:
    """The eager `while_loop`. It raises if the graph that it builds becomes too large."""
    first, kept, steps = begin_group(), 0, 0
    while goes_on(*map(own, carry)):
        start = next_number()
        carry = end_group(start, step(*map(own, carry)), "step")
        tracked = [x._current_node() for x in carry if is_tracked(x)]
        made = [node for node in ancestors(tracked, since=start) if node.number > start]
        kept += sum(NODE_BYTES + getattr(node.value, "nbytes", 0) for node in made)
        steps += 1
        if kept > WHILE_LOOP_BYTES:
            raise ValueError(too_long(steps))
    return end_group(first, carry, "while_loop", steps)


def too_long(steps: int) -> str:
    return (
        f"while_loop: still running after {steps:,} steps. A loop that is differentiated keeps "
        f"every step's values, and these have reached the limit of {WHILE_LOOP_BYTES >> 20} MiB. "
        "Check that the condition can become false. If the loop needs no derivative, run it "
        "under ag.no_grad()."
    )


def rows_of(x: Any, reverse: bool = False) -> Iterator[Any]:
    """The rows of x in turn."""
    # The gradient of `x[i]` is as large as x. So a long Tensor is first cut into 64 pieces.
    length = len(x)
    size = -(-length // 64) if is_tracked(x) and length > 256 else 1
    starts = range(0, length, size)
    for start in reversed(starts) if reverse else starts:
        if size == 1:
            yield x[start]
        else:
            yield from rows_of(x[start : start + size], reverse)


def own(x: Any) -> Any:
    """A copy for a step, so that an edit changes neither the caller's arrays nor the ys."""
    return x.copy() if type(x) is np.ndarray else separate(x, [x])
