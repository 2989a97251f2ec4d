"""Where a distribution's draws come from: a seed, a key, or else a counter.

The counter is a Tensor whose value gives the next key. Each draw reads it and adds 1, so compiled
code makes new draws at every step, as eager code does.
"""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import Data, Op, Operand, Variable, assign, read

from .. import seeds
from ..checks import whole
from ..seeds import Seed as Seed


def _entropy() -> np.int64:
    return np.int64(int.from_bytes(os.urandom(8)) >> 2)


def _restart() -> None:
    for count in _COUNTS:
        assign(count, _entropy())


class _Thread(threading.local):
    def __init__(self) -> None:
        self.count = next(_turns)


# Each thread has its own counter, since compiled steps that shared one could undo an increment.
# These exist from the start, because a Tensor that is made during a trace is a constant.
_COUNTS = [Tensor(_entropy(), name="draws") for _ in range(32)]
_turns = itertools.cycle(_COUNTS)
_thread = _Thread()
_seeded: ContextVar[Tensor | None] = ContextVar("seeded", default=None)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart)


def manual_seed(seed: int | None) -> None:
    """Fix the random numbers of everything in `nn` that is given no seed of its own.

    That covers starting weights, dropout, the order of the rows in `fit`, the distributions'
    samples, the generated data sets, the perceptron rules and the estimators. Call it before you
    build the model. It does not change NumPy's generators, or the effect of a `seed=`.

    Parameters
    ----------
    seed : int or None
        A whole number from 0 up. None makes the numbers differ from run to run again.

    Examples
    --------
    >>> def weight():
    ...     nn.manual_seed(0)
    ...     return nn.Linear(1, 1).weight.item()
    >>> weight() == weight()
    True
    >>> nn.manual_seed(None)
    """
    seeds.restart(None if seed is None else whole("seed", seed, least=0))
    for count in [*_COUNTS, _thread.count]:  # this thread's start must not depend on its position
        assign(count, seeds.generator(None).integers(2**62))


@contextmanager
def seeded(seed: Seed | Tensor = None) -> Iterator[Tensor]:
    """Make this thread's draws inside the block follow from `seed`. Later draws are not affected.

    It yields the counter, an int64 Tensor. Pass that as `seed` to continue the same sequence.
    """
    if not isinstance(seed, Tensor):
        seed = Tensor(seeds.generator(seed).integers(2**62), name="draws")
    token = _seeded.set(seed)
    try:
        yield seed
    finally:
        _seeded.reset(token)


def next_count() -> Any:
    """A number that no earlier draw had."""
    count = _seeded.get()
    count = _thread.count if count is None else count
    now = read(count)
    assign(count, now + 1)
    return now


def values(x: Any) -> Any:
    """x's entries outside the graph, or their tracer in a trace."""
    return read(x) if isinstance(x, Variable) else x  # type: ignore[arg-type]


def _by_numpy(key: Any, *parameters: Any, method: str, size: tuple[int, ...]) -> Any:
    return getattr(np.random.default_rng(int(key) % 2**64), method)(*parameters, size)


# These draws reject and try again, an unknown number of times. Compiled code calls NumPy for them.
_rejecting = Op("draw", "general", _by_numpy, (None, None, None))


class Keyed:
    """The methods of NumPy's generators that distributions use, as functions of a key."""

    def __init__(self, key: Any) -> None:
        self._key, self._used = key, itertools.count()

    def _next(self) -> Any:
        return ag.random.fold_in(self._key, next(self._used))

    def random(self, size: tuple[int, ...]) -> Any:
        return ag.random.uniform(self._next(), size)

    def standard_normal(self, size: tuple[int, ...]) -> Any:
        return ag.random.normal(self._next(), size)

    def gumbel(self, size: tuple[int, ...]) -> Any:
        return ag.random.gumbel(self._next(), size)

    def gamma(self, shape: Any, scale: Any, size: tuple[int, ...]) -> Any:
        return _rejecting(self._next(), shape, scale, method="gamma", size=size)

    def poisson(self, rate: Any, size: tuple[int, ...]) -> Any:
        return _rejecting(self._next(), rate, method="poisson", size=size)


Source: TypeAlias = "np.random.Generator | Keyed"


def source(seed: Seed, key: Data | None) -> Source:
    """The generator for one call of `sample`."""
    if seed is None:
        return Keyed(ag.random.key(next_count()) if key is None else key)
    if key is not None or isinstance(seed, Operand) or (isinstance(seed, np.int64) and seed < 0):
        raise TypeError(
            "seed= takes a fixed integer from 0 up, or a generator of NumPy's. Pass a key of "
            "ag.random, or a seed that a compiled function is given, as key= alone."
        )
    return np.random.default_rng(seed)
