"""The steps of one epoch or of many, as loops in compiled code."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core import Tensor, ops
from autograd_core.extend import assign, is_plain, read, unflatten

from ..checks import Array
from .examples import Examples
from .step import TrainStep

CALL_SECONDS = 0.2  # of steps in one call: the progress bar waits for it, and Ctrl-C undoes it
BLOCK_BYTES = 1 << 22  # of rows that are copied at a time, from data that native code cannot read
MOST_EPOCHS, MOST_ROWS = 256, 1 << 16  # that the orders of one call list

Progress = Callable[[int], Any] | None


class Epochs:
    """Takes `step` on batches of data that nest as `structure` says.

    Each epoch begins by giving the random `keys` new values.
    """

    def __init__(self, step: TrainStep, structure: Any, keys: Sequence[Tensor] = ()) -> None:
        self.step, self.structure, self.keys = step, structure, list(keys)
        self._steps_a_call = 1
        self._timed_on: tuple[Any, ...] = ()
        self._compiled: Any = None
        if step._compiled is not None:
            # A callback may change the model after every epoch, and a new trace for each is fine.
            loops = _loops(step._traceable, structure, self.keys)
            self._compiled = step._jit(loops, patience=None, explains=False)

    @property
    def is_native(self) -> bool:
        return self._compiled is not None and is_plain()

    def at_once(self, data: Examples, size: int) -> int:
        """How many epochs `run` can take in one call."""
        if not self.is_native or not all(map(is_readable, data.arrays)):
            return 1
        batches = -(-len(data.rows) // size)
        return max(1, min(_capacity(len(data.rows)), self._pace(data, size) // batches))

    def run(
        self,
        data: Examples,
        orders: Array,
        size: int,
        seeds: Array,
        progress: Progress = None,
        padding: int = 0,
    ) -> list[float]:
        """A step on each `size` rows of each order. Returns each epoch's mean loss over its rows.

        `seeds` has each epoch's values for the keys. The last `padding` rows of an order do not
        count. If several epochs cannot be run at once after all, only the first is.
        """
        rows = orders.shape[1]
        shares = np.minimum(rows - padding - np.arange(0, rows, size), size) / (rows - padding)
        if len(orders) > 1:
            means = self._natively(data, orders, size, seeds, shares, 0, len(shares))
            if means is not None:
                if progress is not None:
                    progress(len(orders) * len(shares))
                return means
        for key, seed in zip(self.keys, seeds[0], strict=True):
            assign(key, seed)
        if all(map(is_readable, data.arrays)):
            return [self._epoch(data, orders[0], size, shares, progress)]

        width = sum(math.prod(array.shape[1:]) * array.dtype.itemsize for array in data.arrays)
        batches, mean = max(1, BLOCK_BYTES // (size * width)), 0.0
        for start in range(0, len(shares), batches):
            part = orders[0, start * size : (start + batches) * size]
            block = data._replace(arrays=tuple(dense(array[part]) for array in data.arrays))
            own = shares[start : start + batches]
            mean += self._epoch(block, np.arange(len(part)), size, own, progress)
        return [mean]

    def _epoch(
        self, data: Examples, order: Array, size: int, shares: Array, progress: Progress
    ) -> float:
        mean, done = 0.0, 0
        while done < len(shares) and math.isfinite(mean):
            end, part = min(len(shares), done + self._pace(data, size)), None
            if self.is_native:
                seeds = np.array([[key.item() for key in self.keys]], np.int64)  # they go on
                part = self._natively(data, order[None], size, seeds, shares, done, end)
            if part is None:
                end, batch = done + 1, data.batch(order[done * size : (done + 1) * size])
                part = [shares.item(done) * self.step(*batch)]
            if progress is not None:
                progress(end - done)
            mean, done = mean + part[0], end
        return mean

    def _pace(self, data: Examples, size: int) -> int:
        """How many steps fill a call."""
        shapes = (size, *(array.shape[1:] for array in data.arrays))
        if shapes != self._timed_on:
            self._steps_a_call, self._timed_on = 1, shapes
        return self._steps_a_call

    def _natively(
        self,
        data: Examples,
        orders: Array,
        size: int,
        seeds: Array,
        shares: Array,
        first: int,
        end: int,
    ) -> list[float] | None:
        """Batches `first` to `end` of each epoch; or None, and then no step was taken."""
        optimizer, (epochs, rows), count = self.step._optimizer, orders.shape, end - first
        # The tables have one shape however much of them is used, so that one program serves.
        room, whole, start = _capacity(rows), rows // size, time.perf_counter()
        full, short = np.empty((room, whole, size), int), np.empty((room, rows % size), int)
        rates, keys = np.empty((room, len(shares))), np.empty((room, len(self.keys)), np.int64)
        used = orders[:, first * size : min(end, whole) * size]
        full[:epochs, first:end] = used.reshape(epochs, -1, size)
        full[0, :1] = orders[0, : min(whole, 1) * size].reshape(-1, size)  # the example to trace on
        short[:epochs], keys[:epochs] = orders[:, whole * size :], seeds
        rates[:epochs, first:end] = optimizer.schedule_factors(epochs * count).reshape(epochs, -1)
        numbers = epochs, first, end, float(optimizer.lr), float(optimizer.steps - first)
        try:
            means = self._compiled(*numbers, rates, shares, keys, full, short, *data.arrays)
        except Warning:  # one that the user has made an error
            raise
        except Exception:  # single steps will raise it where it belongs, or go on eagerly
            self._compiled = None
            return None
        optimizer.steps += epochs * count
        seconds = max(time.perf_counter() - start, 1e-6)
        self._steps_a_call = math.ceil(CALL_SECONDS * epochs * count / seconds)
        return means[:epochs].tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        return Epochs, (self.step, self.structure, self.keys)


def _loops(step: Callable[..., Any], structure: Any, keys: list[Tensor]) -> Callable[..., Any]:
    """The loops over epochs and batches. Their counts are inputs, which a scan's length is not."""

    def run(epochs: Any, first: Any, end: Any, lr: Any, steps: Any, *arrays: Any) -> Any:
        rates, shares, seeds, full, short, *data = arrays

        def step_on(rows: Any, rate: Any, steps: Any, lr: Any, *data: Any) -> Any:
            return step(lr, rate, steps, *unflatten(structure, [array[rows] for array in data]))

        # The user's code is traced here, once for each length of batch. The loops get its ops.
        whole, rest = full.shape[1], short.shape[1]
        on_full = _replay(step_on, full[0, 0], lr, steps, lr, *data) if whole else None
        on_short = _replay(step_on, short[0], lr, steps, lr, *data) if rest else None

        def epoch(e: Any, means: Any) -> Any:
            def batch(take: Any, rows: Any, b: Any, mean: Any) -> Any:
                loss = take(rows, ops.item(rates[e, b]), steps + e * len(shares) + b, lr, *data)
                return mean + ops.item(shares[b]) * loss

            for k, key in enumerate(keys):
                assign(key, seeds[e, k])
            mean = 0.0
            if whole:
                last = ops.item(ops.minimum(end, whole))
                mean = _count(first, last, lambda b, m: batch(on_full, full[e, b], b, m), mean)
            if rest:
                mean = _count(whole, end, lambda b, m: batch(on_short, short[e], b, m), mean)
            return ops.at(means)[e].set(mean)

        return _count(0, epochs, epoch, np.zeros(len(rates)))

    return run


def _replay(f: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
    """A function that applies the ops that `f` applied to these examples."""
    program = ag.make_program(f)(*examples)

    def replay(*arguments: Any) -> Any:
        result, *written = program.run(*arguments, *map(read, program.reads))
        for pair in zip(program.writes, written, strict=True):
            assign(*pair)
        return result

    return replay


def _count(start: Any, end: Any, body: Callable[[Any, Any], Any], carry: Any) -> Any:
    """`for i in range(start, end): carry = body(i, carry)`"""
    return ag.while_loop(lambda c: c[0] < end, lambda c: (c[0] + 1, body(*c)), (start, carry))[1]


def _capacity(rows: int) -> int:
    return max(1, min(MOST_EPOCHS, MOST_ROWS // rows))


def is_readable(array: Any) -> bool:
    """Whether native code can read the array where it lies."""
    is_dense = isinstance(array, np.ndarray)
    return is_dense and array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


def dense(array: Any) -> Array:
    """The array in a form that native code can read."""
    array = array if isinstance(array, np.ndarray) else array.toarray()
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
