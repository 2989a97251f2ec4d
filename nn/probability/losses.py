"""Losses. Each is the negative log-likelihood of a distribution, as the mean over examples.

The first axis counts the examples. An example's loss is the sum over its outputs.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral
from typing import Literal

import numpy as np

import autograd_core as ag
from autograd_core.extend import Data, begin_group, end_group, keep, pick, require, shape_of, typed

from ..checks import floats, like, operand, real
from .arithmetic import (
    Numbers,
    class_indices,
    class_mismatch,
    mismatch,
    probabilities,
    require_classes,
    soft_targets,
    squared_error,
    times,
)
from .discrete import Bernoulli
from .distributions import Distribution

Reduction = Literal["mean", "mean_per_target", "sum", "none"]
SMALLEST_PROBABILITY = 1e-30  # its reciprocal, the steepest gradient, still fits in float32


@typed
@ag.group("mse", kind="loss")
def mse(
    output: Data, target: Data, reduction: Reduction = "mean", sample_weight: Data | None = None
) -> Numbers:
    """The mean over the examples of ‖target − output‖², the `Gaussian` loss without constants.

    Parameters
    ----------
    output, target : array_like, shape (n, ...)
        The predictions and the true values, in the same shape.
    reduction : {"mean", "mean_per_target", "sum", "none"}, default "mean"
        The mean over the examples, the mean over all the targets (torch's "mean"), the sum, or
        one loss for each example.
    sample_weight : array_like, shape (n,), optional
        How many times each example counts.

    Returns
    -------
    Tensor or ndarray
        One number, or shape (n,) for "none". It is a Tensor if `output` is one.

    Examples
    --------
    >>> print(nn.mse([1.0, 2.0], [1.0, 4.0]))
    2.0
    """
    output, target = _paired("mse", output, target)
    return _reduce(squared_error(output, target), reduction, sample_weight)


@typed
@ag.group("cross_entropy", kind="loss")
def cross_entropy(
    output: Data,
    target: Data,
    reduction: Reduction = "mean",
    sample_weight: Data | None = None,
    *,
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    class_weight: Data | None = None,
) -> Numbers:
    """The mean over the examples of −log softmax(output)[target], the `Categorical` loss.

    Parameters
    ----------
    output : array_like, shape (n, k) or (n, ..., k)
        Logits, with the k classes along the last axis.
    target : array_like, shape (n,) or (n, ...), or that of `output`
        Class indices, or rows of k probabilities (one-hot or soft).
    reduction : {"mean", "mean_per_target", "sum", "none"}, default "mean"
        The mean over the examples, the mean over all the targets (torch's "mean"), the sum, or
        one loss for each example.
    sample_weight : array_like, shape (n,), optional
        How many times each example counts.
    ignore_index : int, optional
        A class index, such as -100 for padding, that is left out of the loss and the mean.
    label_smoothing : float, default 0
        The part of each target's probability that is spread evenly over all the classes.
    class_weight : array_like, shape (k,), optional
        A factor on each class's term. With class indices, the mean divides by the targets' weights.

    Returns
    -------
    Tensor or ndarray
        One number, or shape (n,) for "none". It is a Tensor if `output` is one.

    Examples
    --------
    >>> logits, y = np.zeros((1, 3, 2)), [[0, 1, 1]]  # one sequence of three targets
    >>> print(round(nn.cross_entropy(logits, y), 4))
    2.0794
    >>> print(round(nn.cross_entropy(logits, y, "mean_per_target"), 4))
    0.6931
    """
    logits, y = floats(output), operand(target)
    are_indices = _are_class_indices(logits, y)
    kept = None
    if ignore_index is not None:
        y, kept = _without_ignored(y, ignore_index, are_indices)

    log_p = ag.log_softmax(logits)
    if class_weight is not None:
        class_weight = _weights("class_weight", class_weight, logits, "class", axis=-1)
        log_p = times(class_weight, log_p)
    if are_indices:
        y = class_indices(y)
        losses = -pick(log_p, y)  # −log p[y]
    else:
        losses = -ag.sum(times(soft_targets(y, logits), log_p), -1)  # −Σ y log p
    if label_smoothing:
        epsilon = _fraction("label_smoothing", label_smoothing)
        losses = (1 - epsilon) * losses - epsilon * ag.mean(log_p, -1)

    if kept is not None:
        losses = keep(losses, kept)
    counts = None  # how much each target counts in a mean, if not 1
    if class_weight is not None and are_indices:
        counts = pick(ag.broadcast_to(class_weight, shape_of(logits)), y)
    return _reduce(losses, reduction, sample_weight, _sizes(losses, reduction, kept, counts))


@typed
@ag.group("binary_cross_entropy_with_logits", kind="loss")
def binary_cross_entropy_with_logits(
    output: Data, target: Data, reduction: Reduction = "mean", sample_weight: Data | None = None
) -> Numbers:
    """The `Bernoulli` loss of logits: −y log σ(z) − (1 − y) log σ(−z), exact at any logit z.

    Parameters
    ----------
    output, target : array_like, shape (n, ...)
        The logits, and targets from 0 to 1 in the same shape.
    reduction : {"mean", "mean_per_target", "sum", "none"}, default "mean"
        The mean over the examples, the mean over all the targets (torch's "mean"), the sum, or
        one loss for each example.
    sample_weight : array_like, shape (n,), optional
        How many times each example counts.

    Returns
    -------
    Tensor or ndarray
        One number, or shape (n,) for "none". It is a Tensor if `output` is one.

    Examples
    --------
    >>> print(round(nn.binary_cross_entropy_with_logits([0.0, 0.0], [0, 1]), 4))
    0.6931
    """
    output, target = _paired("binary_cross_entropy_with_logits", output, target)
    return _reduce(-Bernoulli(logits=output).log_prob(target), reduction, sample_weight)


@typed
@ag.group("binary_cross_entropy", kind="loss")
def binary_cross_entropy(
    output: Data, target: Data, reduction: Reduction = "mean", sample_weight: Data | None = None
) -> Numbers:
    """The `Bernoulli` loss of probabilities: −y log p − (1 − y) log(1 − p).

    The probability of each label is clamped to at least 1e-30. So a certain and wrong output
    costs 69.08, and has no gradient. Prefer logits, which need no clamp.

    Parameters
    ----------
    output, target : array_like, shape (n, ...)
        The probabilities of class 1, and targets from 0 to 1 in the same shape.
    reduction : {"mean", "mean_per_target", "sum", "none"}, default "mean"
        The mean over the examples, the mean over all the targets (torch's "mean"), the sum, or
        one loss for each example.
    sample_weight : array_like, shape (n,), optional
        How many times each example counts.

    Returns
    -------
    Tensor or ndarray
        One number, or shape (n,) for "none". It is a Tensor if `output` is one.

    Examples
    --------
    >>> print(round(nn.binary_cross_entropy([0.5, 0.5], [0, 1]), 4))
    0.6931
    """
    output, target = _paired("binary_cross_entropy", output, target)
    return _reduce(-_ClampedBernoulli(output).log_prob(target), reduction, sample_weight)


class _ClampedBernoulli(Bernoulli):
    def __init__(self, probs: Data) -> None:
        p = probabilities("binary_cross_entropy", probs)
        self._log_one = ag.log(ag.maximum(p, SMALLEST_PROBABILITY))
        self._log_zero = ag.log(ag.maximum(1 - p, SMALLEST_PROBABILITY))
        self.shape = shape_of(p)


def nll(distribution: type[Distribution], **settings: Data | str) -> Callable[..., Numbers]:
    """Make a loss from a distribution: the negative log-likelihood −log p(target).

    Parameters
    ----------
    distribution : subclass of Distribution
        Any class with the methods `from_output` and `log_prob`, such as `nn.Poisson`.
    **settings
        Passed on, so that p is `distribution.from_output(output, **settings)`.

    Returns
    -------
    callable
        `loss(output, target, reduction="mean", sample_weight=None)`, which works as `mse` does.

    Examples
    --------
    >>> loss = nn.nll(nn.Bernoulli)
    >>> print(round(loss([0.0], [1]), 4))
    0.6931
    """
    if not hasattr(distribution, "from_output"):
        raise TypeError(
            f"nll takes a class with from_output(output) and log_prob(y), such as nn.Poisson; "
            f"got {distribution!r}. Subclass nn.Distribution to make your own."
        )
    return _NegativeLogLikelihood(distribution, settings)


class _NegativeLogLikelihood:
    """The loss that `nll` makes. It is a class because a closure cannot be pickled."""

    def __init__(self, distribution: type[Distribution], settings: dict[str, Data]) -> None:
        self.distribution, self.settings = distribution, settings
        self.__name__ = f"nll({getattr(distribution, '__name__', distribution)})"

    def __call__(
        self,
        output: Data,
        target: Data,
        reduction: Reduction = "mean",
        sample_weight: Data | None = None,
    ) -> Numbers:
        start = begin_group()
        output = floats(output)
        target = operand(target)
        if shape_of(target) == shape_of(output):
            target = like(target, output)
        log_prob = self.distribution.from_output(output, **self.settings).log_prob(target)
        # The user's own distribution may have broadcast the targets against the predictions.
        shape = shape_of(log_prob)
        if (
            math.prod(shape) > math.prod(shape_of(output))
            or shape_of(target)[: len(shape)] != shape
        ):
            raise mismatch(self.__name__, shape_of(output), shape_of(target))
        loss = _reduce(-like(log_prob, output), reduction, sample_weight)
        return end_group(start, loss, self.__name__, "loss")

    def __repr__(self) -> str:
        return self.__name__


def _paired(owner: str, output: Data, target: Data) -> tuple[Numbers, Numbers]:
    """The output and the target, checked to have one shape, in the output's precision."""
    output = floats(output)
    target = like(target, output)
    if shape_of(output) != shape_of(target):
        raise mismatch(owner, shape_of(output), shape_of(target))
    return output, target


def _are_class_indices(logits: Numbers, y: Numbers) -> bool:
    """True if y has one class index for each row of logits, and False if it has a whole row."""
    shape = shape_of(logits)
    require_classes("cross_entropy", shape)
    if shape_of(y) not in (shape[:-1], shape):
        raise class_mismatch("cross_entropy", shape, shape_of(y))
    return shape_of(y) != shape


def _without_ignored(y: Numbers, ignore_index: int, are_indices: bool) -> tuple[Numbers, Numbers]:
    """The labels with class 0 in place of the ignored ones, and a mask of the others."""
    if not isinstance(ignore_index, Integral) or not are_indices:
        raise ValueError(
            "ignore_index must be an integer, and the targets class indices; got "
            f"{ignore_index!r} and targets of shape {shape_of(y)}. For rows of probabilities, "
            "leave an example out with a sample_weight of 0."
        )
    y = ag.astype(class_indices(y), "int64")
    kept = y != int(ignore_index)
    return keep(y, kept), kept


def _fraction(name: str, value: float) -> float:
    """A setting from 0 to 1, with both ends allowed."""
    return 1.0 if value == 1 else real(name, value, below=1)


def _weights(name: str, weights: Data, values: Numbers, each: str, axis: int) -> Numbers:
    """One weight for each entry along an axis of `values`, checked and in their precision."""
    weight, shape = like(weights, values), shape_of(values)[axis:][:1]
    if shape_of(weight) != shape:
        raise ValueError(
            f"{name} has shape {shape_of(weight)}. Give one weight for each {each}, in shape "
            f"{shape}."
        )
    message = f"a {name.replace('_', ' ')} must be finite and 0 or more, got {{}}."
    require(ag.logical_and(weight >= 0, weight < math.inf), weight, message=message)
    return weight


def _per_example(values: Numbers) -> Numbers:
    """The sum over all axes but the first."""
    axes = tuple(range(1, len(shape_of(values))))
    return ag.sum(values, axes) if axes else values


def _sizes(
    losses: Numbers, reduction: Reduction, kept: Numbers | None, counts: Numbers | None
) -> Numbers | None:
    """What each example adds to the divisor of a mean, when its targets do not all count 1."""
    if kept is None and counts is None:
        return None
    ones = like(np.ones(shape_of(losses), bool) if kept is None else kept, losses)
    total = _per_example(ones if counts is None else ones * counts)
    return total / ag.maximum(_per_example(ones), 1) if reduction == "mean" else total


def _reduce(
    losses: Numbers, reduction: Reduction, sample_weight: Data | None, sizes: Numbers | None = None
) -> Numbers:
    """Add up each example's losses, weight the examples, and take their mean or their sum."""
    if reduction not in ("mean", "mean_per_target", "sum", "none"):
        raise ValueError(
            f"reduction must be 'mean', 'mean_per_target', 'sum' or 'none'; got {reduction!r}."
        )
    shape, is_mean = shape_of(losses), reduction.startswith("mean")
    if is_mean and 0 in (shape[:1] if reduction == "mean" else shape):
        raise ValueError("the batch has no rows, so its mean loss would be 0/0. Pass at least one.")
    if sample_weight is None and sizes is None:
        if not shape:
            return losses
        if is_mean:
            return ag.mean(_per_example(losses) if reduction == "mean" else losses)

    losses = _per_example(losses)
    if sizes is None:
        sizes = 1 if reduction == "mean" else math.prod(shape[1:])
    if sample_weight is not None:
        weight = _weights("sample_weight", sample_weight, losses, "example", axis=0)
        # A row of weight 0 is left out, even if its loss is infinite.
        losses = weight * keep(losses, ag.logical_or(weight != 0, losses < math.inf))
        sizes = weight * sizes
    if not is_mean:
        return losses if reduction == "none" else ag.sum(losses)
    total = ag.sum(sizes)
    message = (
        "the weights of the batch's targets sum to {}, so the mean loss would be 0/0. Give at "
        "least one target a positive weight, and do not ignore them all."
    )
    require(total > 0, total, message=message)
    return ag.sum(losses) / total
