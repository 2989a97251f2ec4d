"""Losses. Each is the negative log-likelihood of a distribution, as the mean over examples.

The first axis counts the examples. An example's loss is the sum over its outputs.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import autograd_core as ag
from autograd_core.extend import Data, begin_group, end_group, keep, require, shape_of, typed

from ..checks import floats, like, operand
from .arithmetic import Numbers, mismatch, probabilities, squared_error
from .discrete import Bernoulli, Categorical

SMALLEST_PROBABILITY = 1e-30  # its reciprocal, the steepest gradient, still fits in float32


@typed
@ag.group("mse", kind="loss")
def mse(
    output: Any, target: Data, reduction: str = "mean", sample_weight: Data | None = None
) -> Any:
    """The mean over examples of ‖target − output‖²: the `Gaussian` loss without its constants."""
    output, target = _paired("mse", output, target)
    return _reduce(squared_error(output, target), reduction, sample_weight)


@typed
@ag.group("cross_entropy", kind="loss")
def cross_entropy(
    output: Any, target: Data, reduction: str = "mean", sample_weight: Data | None = None
) -> Any:
    """The `Categorical` loss of logits, against class indices, one-hot rows or soft targets."""
    distribution = Categorical(logits=output)
    target = operand(target)
    if shape_of(target) not in (distribution.shape, distribution.logits.shape):
        raise distribution._mismatch("cross_entropy", shape_of(target))
    return _reduce(-distribution.log_prob(target), reduction, sample_weight)


@typed
@ag.group("binary_cross_entropy_with_logits", kind="loss")
def binary_cross_entropy_with_logits(
    output: Any, target: Data, reduction: str = "mean", sample_weight: Data | None = None
) -> Any:
    """The `Bernoulli` loss of logits, against targets in [0, 1]. It is exact at any logit."""
    output, target = _paired("binary_cross_entropy_with_logits", output, target)
    return _reduce(-Bernoulli(logits=output).log_prob(target), reduction, sample_weight)


@typed
@ag.group("binary_cross_entropy", kind="loss")
def binary_cross_entropy(
    output: Any, target: Data, reduction: str = "mean", sample_weight: Data | None = None
) -> Any:
    """The `Bernoulli` loss of probabilities, against targets in [0, 1].

    The probability of each label is clamped to at least 1e-30. So a certain and wrong output
    costs 69.08, and has no gradient. Prefer logits, which need no clamp.
    """
    output, target = _paired("binary_cross_entropy", output, target)
    return _reduce(-_ClampedBernoulli(output).log_prob(target), reduction, sample_weight)


class _ClampedBernoulli(Bernoulli):
    def __init__(self, probs: Any) -> None:
        p = probabilities("binary_cross_entropy", probs)
        self._log_one = ag.log(ag.maximum(p, SMALLEST_PROBABILITY))
        self._log_zero = ag.log(ag.maximum(1 - p, SMALLEST_PROBABILITY))
        self.shape = shape_of(p)


def nll(distribution: Any, **settings: Any) -> Callable[..., Numbers]:
    """The loss −log p(target), where p is `distribution.from_output(output, **settings)`.

    >>> loss = nll(Bernoulli)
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
    """A class, since a closure would not pickle."""

    def __init__(self, distribution: Any, settings: dict[str, Any]) -> None:
        self.distribution, self.settings = distribution, settings
        self.__name__ = f"nll({getattr(distribution, '__name__', distribution)})"

    def __call__(
        self, output: Any, target: Data, reduction: str = "mean", sample_weight: Data | None = None
    ) -> Any:
        start = begin_group()
        output = floats(output)
        target = operand(target)
        if shape_of(target) == shape_of(output):
            target = like(target, output)
        log_prob = self.distribution.from_output(output, **self.settings).log_prob(target)
        # A distribution of the user's may have broadcast the targets against the predictions.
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


def _paired(owner: str, output: Any, target: Any) -> tuple[Any, Any]:
    output = floats(output)
    target = like(target, output)
    if shape_of(output) != shape_of(target):
        raise mismatch(owner, shape_of(output), shape_of(target))
    return output, target


def _reduce(losses: Any, reduction: str, sample_weight: Any) -> Any:
    """Add up each example's outputs, weigh the examples, and take their mean or sum."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none'; got {reduction!r}.")
    shape = shape_of(losses)
    if reduction == "mean" and shape[:1] == (0,):
        raise ValueError("the batch has no rows, so its mean loss would be 0/0. Pass at least one.")
    if len(shape) > 1:
        losses = ag.sum(losses, tuple(range(1, len(shape))))
    if sample_weight is None:
        if reduction == "none" or not shape:
            return losses
        return ag.mean(losses) if reduction == "mean" else ag.sum(losses)

    weight = like(sample_weight, losses)
    if shape_of(weight) != shape[:1]:
        raise ValueError(
            f"sample_weight has shape {shape_of(weight)}. Give one weight for each example, in "
            f"shape {shape[:1]}."
        )
    message = "a sample weight must be finite and 0 or more, got {}."
    require(ag.logical_and(weight >= 0, weight < math.inf), weight, message=message)
    # A row of weight 0 is left out, even if its loss is infinite.
    losses = weight * keep(losses, ag.logical_or(weight != 0, losses < math.inf))
    if reduction != "mean":
        return losses if reduction == "none" else ag.sum(losses)
    total = ag.sum(weight)
    message = "the sample weights sum to {}, so the mean loss would be 0/0. Make one positive."
    require(total > 0, total, message=message)
    return ag.sum(losses) / total
