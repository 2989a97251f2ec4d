"""The steps of one epoch or of many, as loops in compiled code.

The loops repeat the program that was recorded for one step, so none of the user's Python runs here.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import autograd_core as ag
from autograd_core import Tensor, TraceError, ops
from autograd_core.extend import assign, is_plain, read

from ..checks import Array
from .examples import Examples
from .step import TrainStep

if TYPE_CHECKING:
    from autograd_core.extend import Program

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
        self._can_loop = True
        # For each shape of batch: the step's program, and a function that says if it still holds.
        self._recorded: dict[Any, tuple[Program, Callable[[], bool]]] = {}
        self._programs: list[Program | None] = []  # of a full and of a short batch, in `_loops`
        self._loops: Any = None

    @property
    def is_native(self) -> bool:
        return self._can_loop and self.step._compiled is not None and is_plain()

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
        # Each batch's loss counts in the epoch's mean by its number of rows.
        weights = np.minimum(rows - padding - np.arange(0, rows, size), size) / (rows - padding)
        is_in_place = all(map(is_readable, data.arrays))
        is_one_call = len(orders) > 1 or self._pace(data, size) >= len(weights)
        if is_one_call and is_in_place and self.is_native and self._is_ready(data, rows, size):
            means = self._natively(data, orders, size, seeds, weights, 0, len(weights))
            if means is not None:
                if progress is not None:
                    progress(len(orders) * len(weights))
                return means
        for key, seed in zip(self.keys, seeds[0], strict=True):
            assign(key, seed)
        if is_in_place:
            return [self._epoch(data, orders[0], size, weights, progress)]

        width = sum(math.prod(array.shape[1:]) * array.dtype.itemsize for array in data.arrays)
        batches, mean = max(1, BLOCK_BYTES // (size * width)), 0.0
        for start in range(0, len(weights), batches):
            part = orders[0, start * size : (start + batches) * size]
            block = data._replace(arrays=tuple(dense(array[part]) for array in data.arrays))
            own = weights[start : start + batches]
            mean += self._epoch(block, np.arange(len(part)), size, own, progress)
        return [mean]

    def _epoch(
        self, data: Examples, order: Array, size: int, weights: Array, progress: Progress
    ) -> float:
        """One epoch's mean loss, from calls that each take about CALL_SECONDS."""
        mean, done = 0.0, 0
        while done < len(weights) and math.isfinite(mean):
            rows, loss, part = order[done * size : (done + 1) * size], None, None
            end = min(len(weights), done + self._pace(data, size))
            if self.is_native and not self._is_ready(data, len(order), size):
                loss = self._record(data, order, size, rows)
            if self.is_native and loss is None:
                seeds = np.array([[key.item() for key in self.keys]], np.int64)  # they go on
                part = self._natively(data, order[None], size, seeds, weights, done, end)
            if part is None:
                loss = self.step(*data.batch(rows)) if loss is None else loss
                end, part = done + 1, [weights.item(done) * loss]
            if progress is not None:
                progress(end - done)
            mean, done = mean + part[0], end
        return mean

    def _is_ready(self, data: Examples, rows: int, size: int) -> bool:
        """Whether the programs for these batches still hold. If so, `_loops` runs them."""
        programs: list[Program | None] = []
        for length in _lengths(rows, size):
            program, holds = self._recorded.get(_shapes(data, length), (None, bool))
            if length and not holds():
                return False
            programs.append(program)
        if programs != self._programs:
            loops = _loops(programs[0], programs[1], self.keys)
            self._loops = ag.extend.Jitted(loops, flush_subnormals=True, explains=False)
        self._programs = programs
        return True

    def _record(self, data: Examples, order: Array, size: int, rows: Array) -> float | None:
        """Record the step on `rows`. Returns its loss if that step had to be taken eagerly."""
        optimizer, compiled = self.step._optimizer, self.step._compiled
        steps = optimizer.steps
        numbers = float(optimizer.lr), optimizer.schedule_factor(steps), float(steps)
        program, found = compiled.record(*numbers, *data.batch(rows))
        if program is None:
            optimizer.steps += 1
            return found
        self._recorded[_shapes(data, len(rows))] = program, found
        # The step has no effects, so the other length of batch may be recorded ahead of time.
        for length in set(_lengths(len(order), size)) - {0, len(rows)}:
            try:
                ahead = compiled.record(*numbers, *data.batch(order[-length:]), ahead=True)
            except TraceError:
                self._can_loop = False
                return None
            self._recorded[_shapes(data, length)] = ahead
        self._can_loop = self._is_ready(data, len(order), size)
        return None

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
        weights: Array,
        first: int,
        end: int,
    ) -> list[float] | None:
        """Batches `first` to `end` of each epoch; or None, and then no step was taken."""
        optimizer, (epochs, rows), count = self.step._optimizer, orders.shape, end - first
        # The tables have one shape however much of them is used, so that one program serves.
        room, whole, start = _capacity(rows), rows // size, time.perf_counter()
        full, short = np.empty((room, whole, size), int), np.empty((room, rows % size), int)
        factors, keys = np.empty((room, len(weights))), np.empty((room, len(self.keys)), np.int64)
        used = orders[:, first * size : min(end, whole) * size]
        full[:epochs, first:end] = used.reshape(epochs, -1, size)
        short[:epochs], keys[:epochs] = orders[:, whole * size :], seeds
        factors[:epochs, first:end] = optimizer.schedule_factors(epochs * count).reshape(epochs, -1)
        numbers = epochs, first, end, float(optimizer.lr), float(optimizer.steps - first)
        try:
            means = self._loops(*numbers, factors, weights, keys, full, short, *data.arrays)
        except TraceError:  # a check has failed, and single steps will raise the error for it
            self._can_loop = False
            return None
        optimizer.steps += epochs * count
        seconds = max(time.perf_counter() - start, 1e-6)
        self._steps_a_call = math.ceil(CALL_SECONDS * epochs * count / seconds)
        return means[:epochs].tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        return Epochs, (self.step, self.structure, self.keys)


def _lengths(rows: int, size: int) -> tuple[int, int]:
    """The length of a full batch and of the short last one, or 0 where there is none."""
    return size * (rows >= size), rows % size


def _shapes(data: Examples, length: int) -> tuple[Any, ...]:
    """What a program fixes about a batch."""
    return length, *[(array.shape[1:], array.dtype) for array in data.arrays]


def _loops(on_full: Any, on_short: Any, keys: list[Tensor]) -> Callable[..., Any]:
    """The loops over epochs and batches. Their counts are inputs, which a scan's length is not."""

    def run(epochs: Any, first: Any, end: Any, lr: Any, steps: Any, *arrays: Any) -> Any:
        factors, weights, seeds, full, short, *data = arrays

        whole, rest = full.shape[1], short.shape[1]

        def epoch(e: Any, means: Any) -> Any:
            def batch(step: Program, rows: Any, b: Any, mean: Any) -> Any:
                numbers = lr, ops.item(factors[e, b]), steps + e * len(weights) + b
                loss = _replay(step, *numbers, *(array[rows] for array in data))
                return mean + ops.item(weights[b]) * loss

            for k, key in enumerate(keys):
                assign(key, seeds[e, k])
            mean = 0.0
            if whole:
                last = ops.item(ops.minimum(end, whole))
                mean = _count(first, last, lambda b, m: batch(on_full, full[e, b], b, m), mean)
            if rest:
                mean = _count(whole, end, lambda b, m: batch(on_short, short[e], b, m), mean)
            return ops.at(means)[e].set(mean)

        return _count(0, epochs, epoch, np.zeros(len(factors)))

    return run


def _replay(program: Program, *arguments: Any) -> Any:
    """Apply the ops of a recorded step. None of the user's Python runs."""
    loss, *written = program.run(*arguments, *map(read, program.reads))
    for tensor, new in zip(program.writes, written, strict=True):
        assign(tensor, new)
    return loss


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
