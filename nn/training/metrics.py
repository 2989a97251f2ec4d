"""How good predictions are."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core import ops

from ..checks import Array, operand, warn, whole
from ..probability.arithmetic import class_indices, numbers
from .examples import table
from .predicting import predict as predict


def one_hot(labels: Any, classes: int | None = None, dtype: Any = "float32") -> Any:
    """For each label a row of zeros, with a 1 at that label. By default the largest is the last.

    >>> one_hot([2, 0])
    array([[0., 0., 1.],
           [1., 0., 0.]], dtype=float32)
    """
    labels = class_indices(operand(labels))
    if classes is None:
        classes = int(np.max(numbers(labels), initial=0)) + 1
    return ops.place(np.ones(np.shape(labels), dtype), labels, classes=whole("classes", classes))


def accuracy(output: Any, target: Any, threshold: float | None = None) -> float:
    """The share of examples whose class is predicted rightly.

    With a column for each class, the largest output wins, and targets are indices or one-hot rows.
    A single output predicts 1 above `threshold`: 0 suits a logit, and 0.5 a probability. By
    default it is 0, unless all the outputs lie in [0, 1]: then it is 0.5, with a warning.
    """
    predicted, actual, _ = decisions(output, target, threshold)
    return float(np.mean(predicted == actual))


def predicted_classes(output: Array, threshold: float | None) -> tuple[Array, int]:
    """The class that each row of outputs stands for, and the number of classes."""
    if np.isnan(output).any():
        raise ValueError("the outputs hold NaN, which is no class. Check the weights and inputs.")
    if output.ndim > 1 and output.shape[-1] > 1:
        return output.argmax(-1), output.shape[-1]
    if threshold is None:
        threshold = _likely_threshold(output)
    return (output > threshold).astype(int).reshape(output.shape[:-1] or -1), 2


def _likely_threshold(output: Array) -> float:
    if output.min() < 0 or output.max() > 1 or not ((output > 0) & (output <= 0.5)).any():
        return 0.0  # logits, or it makes no difference
    warn(
        "every output lies in [0, 1], so they are read as probabilities. Say which they are: "
        "threshold=0.5 for probabilities, or threshold=0 for logits."
    )
    return 0.5


def decisions(output: Any, target: Any, threshold: float | None) -> tuple[Array, Array, int]:
    """The predicted classes, the actual ones, and the number of classes."""
    output, target = table("output", output), table("target", target)
    predicted, classes = predicted_classes(output, threshold)
    if target.shape == output.shape and output.ndim > 1:
        target = target.argmax(-1) if output.shape[-1] > 1 else target[..., 0]
    if target.shape != predicted.shape:
        raise ValueError(
            f"outputs have shape {output.shape} and targets {target.shape}. Reshape the targets "
            f"to {predicted.shape}, with one class index for each example."
        )
    actual = class_indices(target)
    message = f"label {{}} is out of range for {classes} classes. Number them from 0."
    ops.require((actual >= 0) & (actual < classes), actual, message=message)
    return predicted, actual, classes
