"""Learning-rate schedules. A schedule maps the number of steps taken to a factor on `lr`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from ..checks import real, whole

Schedule: TypeAlias = Callable[[int], float]


class StepSchedule:
    """Multiplies the learning rate by a factor at regular intervals.

    Parameters
    ----------
    every : int
        The number of steps between two changes.
    factor : float
        What each change multiplies the rate by.

    Examples
    --------
    >>> [nn.StepSchedule(2, 0.5)(steps) for steps in range(5)]
    [1.0, 1.0, 0.5, 0.5, 0.25]
    """

    def __init__(self, every: int, factor: float = 0.1) -> None:
        self.every, self.factor = whole("every", every), real("factor", factor)

    def __call__(self, steps: int) -> float:
        return self.factor ** (steps // self.every)

    def __repr__(self) -> str:
        return f"StepSchedule({self.every}, {self.factor})"


class CosineSchedule:
    """Raises the learning rate along a line, and then lowers it along half a cosine.

    Parameters
    ----------
    steps : int
        The number of steps, warm-up included, after which the factor stays at `floor`.
    floor : float
        The last factor, in [0, 1).
    warmup : int
        The number of steps over which the factor rises from `1 / warmup` to 1.

    Examples
    --------
    >>> schedule = nn.CosineSchedule(6, floor=0.2, warmup=4)
    >>> [round(schedule(steps), 2) for steps in range(8)]
    [0.25, 0.5, 0.75, 1.0, 1.0, 0.6, 0.2, 0.2]
    """

    warmup = 0

    def __init__(self, steps: int, floor: float = 0.0, warmup: int = 0) -> None:
        self.steps, self.floor = whole("steps", steps), real("floor", floor, below=1)
        self.warmup = whole("warmup", warmup, least=0)
        if warmup >= steps:
            raise ValueError(
                f"warmup must be less than steps, which includes it; got {warmup=} and {steps=}."
            )

    def __call__(self, steps: int) -> float:
        if steps < self.warmup:
            return (steps + 1) / self.warmup
        progress = min((steps - self.warmup) / (self.steps - self.warmup), 1)
        return self.floor + (1 - self.floor) * (1 + math.cos(math.pi * progress)) / 2

    def __repr__(self) -> str:
        warmup = f", warmup={self.warmup}" if self.warmup else ""
        return f"CosineSchedule({self.steps}, {self.floor}{warmup})"
