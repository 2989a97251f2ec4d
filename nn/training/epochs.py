"""The steps of one epoch or of many, in as few native calls as Ctrl-C allows."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import assign, is_plain, unflatten

from ..checks import Array
from .examples import Examples
from .step import TrainStep

CALL_SECONDS = 0.1  # of steps in one native call: Ctrl-C is heard only between calls
BLOCK_BYTES = 1 << 22  # of rows that are copied at a time, from data that native code cannot read
ROWS_A_CALL = 1 << 17  # epochs share a call until their orders list this many rows

Progress = Callable[[int], Any] | None


class Epochs:
    """Takes `step` on batches of data that nest as `structure` says.

    Each epoch may begin by giving the random `keys` new values.
    """

    def __init__(self, step: TrainStep, structure: Any, keys: Sequence[Tensor] = ()) -> None:
        self.step, self.structure, self.keys = step, structure, list(keys)
        self._seconds_a_row = math.inf
        self._compiled: Any = None
        if step._compiled is not None:
            one_step = step._traceable

            def on_rows(rate: Any, steps: Any, rows: Any, lr: Any, *arrays: Any) -> Any:
                batch = unflatten(structure, [array[rows] for array in arrays])
                return one_step(lr, rate, steps, *batch)

            self._compiled = step._jit(on_rows)

    @property
    def is_native(self) -> bool:
        return self._compiled is not None and is_plain()

    def at_once(self, data: Examples) -> int:
        """How many epochs on these data `run` should be given at most."""
        return 1

    def run(
        self, data: Examples, orders: Array, size: int, seeds: Array, progress: Progress = None
    ) -> Array:
        """A step on each `size` rows of each order; for each epoch, the loss of each batch.

        `seeds` has each epoch's values for the keys. Fewer epochs may be done than are given, and
        after a loss that is not finite the rest is NaN.
        """
        for key, seed in zip(self.keys, seeds[0], strict=True):
            assign(key, seed)
        order = orders[0]
        if all(map(is_readable, data.arrays)):
            return self._epoch(data, order, size, progress)[None]
        width = sum(math.prod(array.shape[1:]) * array.dtype.itemsize for array in data.arrays)
        length = size * max(1, BLOCK_BYTES // (size * width))
        losses = []
        for rows in np.split(order, range(length, len(order), length)):
            block = data._replace(arrays=tuple(_dense(array[rows]) for array in data.arrays))
            losses.append(self._epoch(block, np.arange(len(rows)), size, progress))
        return np.concatenate(losses)[None]

    def _epoch(self, data: Examples, order: Array, size: int, progress: Progress) -> Array:
        losses, done = np.full(-(-len(order) // size), np.nan), 0
        while done < len(losses):
            rest, count = order[done * size :], 0
            if self.is_native:
                rows = min(size, len(rest))
                count = max(
                    1, min(len(rest) // rows, int(CALL_SECONDS / self._seconds_a_row / rows))
                )
                count = self._many(data, rest[: count * rows].reshape(count, rows), losses[done:])
            if not count:
                losses[done], count = self.step(*data.batch(rest[:size])), 1
            done += count
            if progress is not None:
                progress(count)
            if not math.isfinite(losses[done - 1]):
                break
        return losses

    def _many(self, data: Examples, batches: Any, losses: Any) -> int:
        optimizer, count = self.step._optimizer, len(batches)
        steps = optimizer.steps
        stacked = [optimizer._rates(count), np.arange(steps + 0.0, steps + count), batches]
        completed, start = [0], time.perf_counter()
        try:
            shared = [np.array(float(optimizer.lr)), *data.arrays]
            losses[:count] = self._compiled._repeat(stacked, shared, completed)
        except Exception:
            self._compiled = None
        finally:
            optimizer.steps += completed[0]
        self._seconds_a_row = max(time.perf_counter() - start, 1e-6) / batches.size
        return completed[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Epochs, (self.step, self.structure, self.keys)


def is_readable(array: Any) -> bool:
    """Whether native code can read the array where it lies."""
    is_dense = isinstance(array, np.ndarray)
    return is_dense and array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


def _dense(array: Any) -> Array:
    array = array if isinstance(array, np.ndarray) else array.toarray()
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def mean_losses(losses: Array, rows: int, size: int) -> list[float]:
    """Each epoch's mean over its rows, from those of its batches. The last may be short."""
    return ((size * losses.sum(1) - (-rows % size) * losses[:, -1]) / rows).tolist()
