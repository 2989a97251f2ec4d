"""Where a distribution's draws come from when it is given no seed.

A count in a Tensor names the next key. Each draw reads it and assigns the next, so compiled code
draws afresh at every step, just as eager code does.
"""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import assign, read


def _entropy() -> np.int64:
    return np.int64(int.from_bytes(os.urandom(8)) >> 2)


def _restart() -> None:
    for count in _COUNTS:
        assign(count, _entropy())


class _Thread(threading.local):
    def __init__(self) -> None:
        self.count = next(_turns)


# Compiled steps that shared a count could set it back for each other, so threads take their own.
# These exist from the start, because a Tensor that is made during a trace is a constant.
_COUNTS = [Tensor(_entropy(), name="draws") for _ in range(32)]
_turns = itertools.cycle(_COUNTS)
_thread = _Thread()
_seeded: ContextVar[Tensor | None] = ContextVar("seeded", default=None)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart)


@contextmanager
def seeded(seed: Any = None) -> Iterator[Tensor]:
    """Inside, this thread's draws follow from `seed`. Those outside go on as if there were none.

    It gives the count, an int64 Tensor, which may be assigned as Dropout's key is. Pass
    that as the seed to go on with it.
    """
    if not isinstance(count := seed, Tensor):
        count = Tensor(np.random.default_rng(seed).integers(2**62), name="draws")
    token = _seeded.set(count)
    try:
        yield count
    finally:
        _seeded.reset(token)


def next_count() -> Any:
    """A number that no earlier draw had."""
    count = _seeded.get()
    count = _thread.count if count is None else count
    now = read(count)
    assign(count, now + 1)
    return now
