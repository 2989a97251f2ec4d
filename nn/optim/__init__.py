"""Optimizers, and schedules for their learning rate."""

from .lbfgs import LBFGS
from .optimizer import Optimizer
from .optimizers import SGD, Adam, AdamW, RMSprop
from .schedules import CosineSchedule, StepSchedule

__all__ = [
    "LBFGS",
    "SGD",
    "Adam",
    "AdamW",
    "CosineSchedule",
    "Optimizer",
    "RMSprop",
    "StepSchedule",
]
