"""Learning-rate schedules. A schedule maps the number of steps taken to a factor on `lr`."""

from __future__ import annotations

import math

from ..checks import real, whole


class StepSchedule:
    """Multiplies the learning rate by `factor` after each `every` steps."""

    def __init__(self, every: int, factor: float = 0.1) -> None:
        self.every, self.factor = whole("every", every), real("factor", factor)

    def __call__(self, steps: int) -> float:
        return self.factor ** (steps // self.every)

    def __repr__(self) -> str:
        return f"StepSchedule({self.every}, {self.factor})"


class CosineSchedule:
    """Lowers the learning rate along half a cosine, to `floor` × lr after `steps`, and stays."""

    def __init__(self, steps: int, floor: float = 0.0) -> None:
        self.steps, self.floor = whole("steps", steps), real("floor", floor, below=1)

    def __call__(self, steps: int) -> float:
        height = (1 + math.cos(math.pi * min(steps / self.steps, 1))) / 2
        return self.floor + (1 - self.floor) * height

    def __repr__(self) -> str:
        return f"CosineSchedule({self.steps}, {self.floor})"
