"""How good predictions are, and which class a model's output stands for."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from autograd_core import ops
from autograd_core.extend import Data

from ..checks import Array, operand, whole
from ..probability.arithmetic import Numbers, class_indices, numbers
from ..probability.discrete import Bernoulli
from ..probability.losses import binary_cross_entropy, binary_cross_entropy_with_logits
from .examples import table


def one_hot(labels: Data, classes: int | None = None, dtype: DTypeLike = "float32") -> Numbers:
    """Turn each label into a row of zeros with a 1 at that label's position.

    Parameters
    ----------
    labels : array_like, shape (...)
        Class indices, counted from 0.
    classes : int, optional
        The length of each row. By default it is the largest label plus 1.
    dtype : data type, default "float32"
        The type of the result.

    Returns
    -------
    ndarray or Tensor, shape (..., classes)
        A Tensor if `labels` is one.

    Examples
    --------
    >>> nn.one_hot([2, 0])
    array([[0., 0., 1.],
           [1., 0., 0.]], dtype=float32)
    """
    indices = class_indices(operand(labels))
    if classes is None:
        classes = int(np.max(numbers(indices), initial=0)) + 1
    return ops.place(np.ones(np.shape(indices), dtype), indices, classes=whole("classes", classes))


def accuracy(output: Data, target: Data, threshold: float | None = None) -> float:
    """The fraction of the examples whose class is predicted correctly.

    Parameters
    ----------
    output : array_like, shape (n, k), (n, 1) or (n,)
        With k columns, the largest output of a row gives its class. A single column needs
        `threshold`, unless its type is integer or boolean: then it holds class indices.
    target : array_like, shape (n,) or that of `output`
        Class indices, or one-hot rows.
    threshold : float, optional
        A single output above this predicts class 1. Use 0 for a logit, and 0.5 for a probability.
        `fit` supplies it when the loss is a binary cross-entropy.

    Returns
    -------
    float
        A number from 0 to 1.

    Examples
    --------
    >>> nn.accuracy([[2.0, 1.0], [0.0, 3.0]], [0, 0])
    0.5
    >>> nn.accuracy([0.1, 0.2, 0.3, 0.4], [1, 1, 1, 1], threshold=0)
    1.0
    """
    predicted, actual, _ = decisions(output, target, threshold)
    return float(np.mean(predicted == actual))


def threshold_of(loss: Callable[..., Any]) -> float | None:
    """The output that means "both classes are equally likely" to this loss, if it has one."""
    if loss is binary_cross_entropy_with_logits or getattr(loss, "distribution", None) is Bernoulli:
        return 0.0
    return 0.5 if loss is binary_cross_entropy else None


def with_threshold(metric: Callable[..., Any], threshold: float | None) -> Callable[..., Any]:
    """The metric, with this threshold filled in if the metric is `accuracy`."""
    return partial(accuracy, threshold=threshold) if metric is accuracy else metric


def class_scores(output: Array, threshold: float | None) -> Array:
    """A column for each class, in which the largest entry of a row marks the predicted class."""
    if output.ndim > 1 and output.shape[-1] > 1:
        return output
    if not isinstance(threshold, Real) or math.isnan(threshold):
        raise ValueError(
            f"a single output for each example needs a threshold, got threshold={threshold!r}. "
            "Pass threshold=0 for a logit, or threshold=0.5 for a probability or an output that "
            "was trained by mse on labels 0 and 1. For a metric of fit, pass functools.partial("
            "nn.accuracy, threshold=0.5). For a Replay that has recorded, set replay.threshold."
        )
    column = output.reshape(*output.shape[:-1] or [-1], 1)
    return np.concatenate([np.full(column.shape, float(threshold)), column], axis=-1)


def predicted_classes(output: Array, threshold: float | None) -> tuple[Array, int]:
    """The class that each row of outputs stands for, and the number of classes."""
    if np.isnan(output).any():
        raise ValueError("the outputs hold NaN, which is no class. Check the weights and inputs.")
    scores = class_scores(output, threshold)
    return scores.argmax(-1), scores.shape[-1]


def decisions(
    output: Data, target: Data, threshold: float | None, least: int = 2
) -> tuple[Array, Array, int]:
    """The predicted classes, the actual classes, and the number of classes.

    Class indices do not show how many classes there are, so they count as at least `least`.
    """
    outputs, targets = table("output", output), table("target", target)
    is_one_column = outputs.shape[1:] in ((), (1,))
    if is_one_column and outputs.dtype.kind != "f" and threshold is None:
        predicted = outputs.astype(np.int64).ravel()
        actual = _actual_classes(targets, outputs, predicted.shape, one_hot_rows=targets.ndim == 2)
        columns = targets.shape[1] if targets.ndim == 2 else 0
        classes = max(least, int(predicted.max()) + 1, int(actual.max()) + 1, columns)
    else:
        predicted, classes = predicted_classes(outputs, threshold)
        one_hot_rows = targets.ndim > 1 and targets.shape == outputs.shape
        actual = _actual_classes(targets, outputs, predicted.shape, one_hot_rows)
    message = f"label {{}} is out of range for {classes} classes. Number the classes from 0."
    for labels in (predicted, actual):
        ops.require((labels >= 0) & (labels < classes), labels, message=message)
    return predicted, actual, classes


def _actual_classes(
    targets: Array, outputs: Array, shape: tuple[int, ...], one_hot_rows: bool
) -> Array:
    """The targets as class indices of the given shape."""
    labels = targets
    if one_hot_rows and targets.shape[-1] == 1:
        labels = targets[..., 0]
    elif one_hot_rows:
        labels = targets.argmax(-1)
        has_tie = (targets == targets.max(-1, keepdims=True)).sum(-1) > 1
        if (has_tie & (abs(targets.sum(-1) - 1) > 1e-3)).any():
            raise ValueError(
                "each row of targets must mark one class, but a row marks several or none. For "
                "several labels in a row, compute np.mean((output > threshold) == target)."
            )
    if labels.shape != shape:
        raise ValueError(
            f"outputs have shape {outputs.shape} and targets {targets.shape}. Reshape the targets "
            f"to {shape}, with one class index for each example."
        )
    return np.asarray(class_indices(labels))
