"""Fitting a model to data: the step, the loop over epochs, predictions and metrics."""

from .fitting import fit
from .history import History
from .metrics import accuracy, one_hot
from .predicting import predict
from .step import train_step
from .trainer import DivergenceError

__all__ = ["DivergenceError", "History", "accuracy", "fit", "one_hot", "predict", "train_step"]
