"""An optimisation of the loop over batches in loop.py: whole epochs run as native code."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..checks import Array
from ..modules.module import Module, scratch
from .batches import Batches
from .epochs import BLOCK_BYTES, Epochs, dense
from .examples import Function
from .step import TrainStep
from .trainer import Trainer


class CompiledEpochs:
    """Trains on the same batches as the eager loop, for one epoch or for several in a call."""

    def __init__(
        self, trainer: Trainer, loss: Function, batches: Batches, one_by_one: bool
    ) -> None:
        self.trainer, self.batches, self.one_by_one = trainer, batches, one_by_one
        self.epochs = _kept_or_new(trainer, loss, batches)
        batches.keys = self.epochs.keys  # a program that was kept reads the keys that it had
        # Native code reads an array in place if it is contiguous. Small arrays are made so here.
        arrays = tuple(a if a.nbytes > BLOCK_BYTES else dense(a) for a in batches.data.arrays)
        self.data = batches.data._replace(arrays=arrays)
        self._permutations = np.empty((0, len(self.data.rows)), int)

    def run(self, most: int, show_steps: Callable[[int], object]) -> list[float]:
        """Train for at least one epoch and at most `most`, and return the mean loss of each."""
        size = self.batches.size
        count = 1 if self.one_by_one else min(most, self.epochs.at_once(self.data, size))
        orders, seeds = self._draw(count)
        losses = self.epochs.run(self.data, orders, size, seeds, show_steps)
        if len(losses) > 1 and not self.trainer.is_finite(losses):
            # Repeat these epochs one by one, to find the last one that did not diverge.
            self.trainer.restore(self.trainer.start)
            self.one_by_one = True
            return self.run(1, show_steps)
        return losses

    def _draw(self, count: int) -> tuple[Array, Array]:
        """For each of the next epochs, the order of the rows and the values of the keys."""
        batches, steps = self.batches, self.trainer.optimizer.steps
        if batches.seed is not None or count == 1:
            drawn = [batches.draw(steps + epoch * batches.per_epoch) for epoch in range(count)]
            orders, values = zip(*drawn, strict=True)
            return np.array(orders), np.array(values, np.int64)
        rows, rng = batches.data.rows, batches.rng
        seeds = rng.integers(2**62, size=(count, len(batches.keys)))
        if not batches.shuffle:
            return np.tile(rows, (count, 1)), seeds
        # Shuffling takes a quarter of a small network's time. So one new shuffle is rearranged by
        # permutations that were drawn once. Each order is uniform, and any two are independent.
        if count > len(self._permutations):
            more = np.tile(np.arange(len(rows)), (count - len(self._permutations), 1))
            self._permutations = np.concatenate([self._permutations, rng.permuted(more, axis=1)])
        return rng.permutation(rows).take(self._permutations[:count]), seeds


def _kept_or_new(trainer: Trainer, loss: Function, batches: Batches) -> Epochs:
    """The program of the model's last fit if it does the same work, or else a new one."""
    model, optimizer, structure = trainer.model, trainer.optimizer, batches.data.structure
    kept = scratch(model if isinstance(model, Module) else optimizer)
    # The program refers to these objects, so no other object can take over their ids.
    work = (id(model), id(optimizer), loss, structure, *map(id, batches.keys[:-1]))
    kept_work, epochs = kept.get("epochs", (None, None))
    if kept_work != work or not epochs.is_native:
        epochs = Epochs(TrainStep(model, loss, optimizer, True), structure, batches.keys)
        kept["epochs"] = work, epochs
    return epochs
