"""Fitting a model to data: optimizers, the step, the trainer, its history and checkpoints."""

from .checkpoints import load, save
from .fitting import fit
from .history import History
from .lbfgs import LBFGS
from .metrics import accuracy, one_hot
from .optimizers import SGD, Adam, AdamW, Optimizer, RMSprop
from .predicting import predict
from .schedules import CosineSchedule, StepSchedule
from .step import train_step
from .trainer import DivergenceError

__all__ = [
    "LBFGS",
    "SGD",
    "Adam",
    "AdamW",
    "CosineSchedule",
    "DivergenceError",
    "History",
    "Optimizer",
    "RMSprop",
    "StepSchedule",
    "accuracy",
    "fit",
    "load",
    "one_hot",
    "predict",
    "save",
    "train_step",
]
