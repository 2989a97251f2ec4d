"""Which rows go into which batch, and the other random choices of an epoch."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import assign

from ..checks import Array
from .examples import Examples


class Batches:
    """Cuts the data into batches of `size` rows, in a new order for each epoch.

    With a seed, an epoch's random choices depend only on the seed and on the optimizer's step
    count. So a run that is interrupted and resumed makes the same choices as one that is not.
    """

    def __init__(
        self, data: Examples, size: int, shuffle: bool, seed: int | None, keys: Sequence[Tensor]
    ) -> None:
        self.data, self.size, self.shuffle, self.seed = data, size, shuffle, seed
        self.keys = keys  # the random state of the dropout layers, and last that of distributions
        self.per_epoch = math.ceil(len(data.rows) / size)
        self.rng = np.random.default_rng(seed)

    def of_next_epoch(self, steps: int) -> Iterator[Array]:
        """Start the epoch that follows `steps` steps, and give the rows of each of its batches."""
        order, seeds = self.draw(steps)
        for key, seed in zip(self.keys, seeds, strict=True):
            assign(key, seed)
        for start in range(0, len(order), self.size):
            yield order[start : start + self.size]

    def draw(self, steps: int) -> tuple[Array, list[np.int64]]:
        """The order of the rows in the epoch that follows `steps` steps, and each key's value."""
        rng = self.rng if self.seed is None else np.random.default_rng([self.seed, steps])
        seeds = [rng.integers(2**62) for _ in self.keys[:-1]]
        order = rng.permutation(self.data.rows) if self.shuffle else self.data.rows
        return order, [*seeds, np.int64(rng.bit_generator.random_raw() >> 2)]
