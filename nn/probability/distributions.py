"""Probability distributions whose parameters may be a network's outputs."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

from autograd_core import ops
from autograd_core.extend import shape_of

from ..checks import floats, like, operand
from .arithmetic import (
    Shape,
    class_indices,
    numbers,
    observed,
    one_of,
    probabilities,
    quiet_log,
    refuse,
    repeats,
    require_comparable,
    require_sum_of_one,
    squared_error,
    times,
)

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


class Distribution:
    """One distribution for each entry of its parameters. Subclass it to make a loss of your own.

    `nll` needs only `from_output` and `log_prob`.
    """

    @classmethod
    def from_output(cls, output: Any, **settings: Any) -> Self:
        """The distribution that a network's raw output stands for."""
        return cls(output, **settings)  # type: ignore[call-arg]

    def log_prob(self, y: Any) -> Any:
        """The log of the probability, or of the density, of each entry of y."""
        raise NotImplementedError(f"{type(self).__name__} does not define log_prob(y).")

    def entropy(self) -> Any:
        """The expected value of −log_prob, in nats."""
        raise NotImplementedError(f"{type(self).__name__} does not define entropy().")

    def sample(self, shape: int | tuple[int, ...] = (), seed: Any = None) -> Any:
        """Random draws as an array, with `shape` in front of the parameters' shape."""
        leading = tuple(np.atleast_1d(shape).tolist())
        return np.asarray(self._draw(np.random.default_rng(seed), leading))[()]

    def _draw(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define sample().")

    def _kl(self, other: Any) -> Any:
        raise NotImplementedError(f"kl_divergence has no formula for {type(self).__name__}.")


def kl_divergence(p: Distribution, q: Distribution) -> Any:
    """KL(p ‖ q) of two distributions of one family: the expected log p − log q under p."""
    if not isinstance(p, Distribution) or not isinstance(q, type(p)):
        raise TypeError(
            f"kl_divergence needs two distributions of one family, got {type(p).__name__} and "
            f"{type(q).__name__}. For others, average p.log_prob(y) − q.log_prob(y) over p.sample."
        )
    return p._kl(q)


class Gaussian(Distribution):
    """The normal distribution. As a loss it is squared error, scaled and shifted."""

    def __init__(self, mean: Any, std: Any = 1) -> None:
        self.mean, self.std, self.shape = _location_and_scale("Gaussian", mean, "std", std)

    @classmethod
    def from_output(cls, output: Any, std: Any = 1, **settings: Any) -> Self:
        """The output is the mean. With `std="learned"`, its second half is the log of std."""
        return cls(*_split_if_learned("std", output, std), **settings)

    def log_prob(self, y: Any) -> Any:
        y = observed("Gaussian", y, self.mean, self.shape)
        variance = ops.square(self.std)
        return squared_error(self.mean, y) / (-2 * variance) - (ops.log(self.std) + HALF_LOG_2PI)

    def entropy(self) -> Any:
        return _spread(ops.log(self.std) + (0.5 + HALF_LOG_2PI), self.mean, self.shape)

    def _draw(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Any:
        mean = numbers(self.mean)
        return np.asarray(rng.normal(mean, numbers(self.std), leading + self.shape), mean.dtype)

    def _kl(self, other: Gaussian) -> Any:
        require_comparable(self.shape, other.shape)
        ratio = self.std / other.std
        gap = squared_error(self.mean, other.mean) / ops.square(other.std)
        return 0.5 * (ops.square(ratio) + gap - 1) - ops.log(ratio)


class Laplace(Distribution):
    """Density exp(−|y − loc| / scale) / (2 scale). As a loss it is absolute error."""

    def __init__(self, loc: Any, scale: Any = 1) -> None:
        self.loc, self.scale, self.shape = _location_and_scale("Laplace", loc, "scale", scale)

    @classmethod
    def from_output(cls, output: Any, scale: Any = 1, **settings: Any) -> Self:
        """The output is loc. With `scale="learned"`, its second half is the log of scale."""
        return cls(*_split_if_learned("scale", output, scale), **settings)

    def log_prob(self, y: Any) -> Any:
        y = observed("Laplace", y, self.loc, self.shape)
        return -ops.abs(self.loc - y) / self.scale - ops.log(2 * self.scale)

    def entropy(self) -> Any:
        return _spread(1 + ops.log(2 * self.scale), self.loc, self.shape)

    def _draw(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Any:
        loc = numbers(self.loc)
        return np.asarray(rng.laplace(loc, numbers(self.scale), leading + self.shape), loc.dtype)

    def _kl(self, other: Laplace) -> Any:
        require_comparable(self.shape, other.shape)
        ratio, gap = self.scale / other.scale, ops.abs(self.loc - other.loc)
        return ratio * ops.exp(-gap / self.scale) + gap / other.scale - 1 - ops.log(ratio)


class Bernoulli(Distribution):
    """A coin that gives 1 with probability sigmoid(logits). As a loss it is binary cross-entropy.

    `log_prob` also takes soft labels, between 0 and 1.
    """

    def __init__(self, *, logits: Any = None, probs: Any = None) -> None:
        one_of("Bernoulli", logits=logits, probs=probs)
        if probs is None:
            z = floats(logits)
            self._log_one, self._log_zero = ops.log_sigmoid(z), ops.log_sigmoid(-z)
        else:
            p = probabilities("Bernoulli", probs)
            self._log_one, self._log_zero = quiet_log(p), quiet_log(1 - p)
        self.shape = shape_of(self._log_one)

    @classmethod
    def from_output(cls, output: Any, **settings: Any) -> Self:
        """The output is the logit."""
        return cls(logits=output, **settings)

    @property
    def probs(self) -> Any:
        """The probability of 1."""
        return ops.exp(self._log_one)

    @property
    def logits(self) -> Any:
        """The log of the odds of 1."""
        return self._log_one - self._log_zero

    def log_prob(self, y: Any) -> Any:
        y = observed("Bernoulli", y, self._log_one, self.shape)
        message = "a binary target must lie in [0, 1], got {}. Code the two classes as 0 and 1."
        ops.require(ops.logical_and(y >= 0, y <= 1), y, message=message)
        return self._expected_log(y, 1 - y)

    def _expected_log(self, one: Any, zero: Any) -> Any:
        return times(one, self._log_one) + times(zero, self._log_zero)

    def entropy(self) -> Any:
        return -self._expected_log(self.probs, ops.exp(self._log_zero))

    def _draw(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Any:
        return rng.binomial(1, numbers(self.probs), leading + self.shape)

    def _kl(self, other: Bernoulli) -> Any:
        require_comparable(self.shape, other.shape)
        one, zero = self.probs, ops.exp(self._log_zero)
        return self._expected_log(one, zero) - other._expected_log(one, zero)


class Categorical(Distribution):
    """One of k classes, with probabilities softmax(logits). As a loss it is cross-entropy.

    The classes lie along the last axis. `log_prob` takes class indices, or rows of k
    probabilities: one-hot or soft. `.logits` holds the logs of the probabilities.
    """

    def __init__(self, *, logits: Any = None, probs: Any = None) -> None:
        one_of("Categorical", logits=logits, probs=probs)
        given = floats(logits) if probs is None else probabilities("Categorical", probs)
        shape = shape_of(given)
        if not shape or shape[-1] < 2:
            raise ValueError(
                f"Categorical: predictions have shape {shape}, but need a column for each of at "
                "least 2 classes. For a single logit use Bernoulli or "
                "binary_cross_entropy_with_logits, and reshape the targets to match."
            )
        if probs is not None:
            require_sum_of_one(given, "Categorical: each row of probs must sum to 1, got {}.")
        self.logits = ops.log_softmax(given) if probs is None else quiet_log(given)
        self.shape = shape[:-1]

    @classmethod
    def from_output(cls, output: Any, **settings: Any) -> Self:
        """The output is the logits."""
        return cls(logits=output, **settings)

    @property
    def probs(self) -> Any:
        """The probability of each class."""
        return ops.exp(self.logits)

    def log_prob(self, y: Any) -> Any:
        y = operand(y)
        shape, full = shape_of(y), self.logits.shape
        if shape == self.shape:
            return ops.pick(self.logits, class_indices(y))
        if shape == full:
            y = like(y, self.logits)
            advice = "Pass class indices, one-hot rows or rows of probabilities."
            ops.require(y >= 0, y, message="a soft target cannot be {}. " + advice)
            require_sum_of_one(y, "each row of soft targets must sum to 1, got {}. " + advice)
            return ops.sum(times(y, self.logits), -1)
        if repeats(self.shape, shape):
            return ops.pick(ops.broadcast_to(self.logits, shape + full[-1:]), class_indices(y))
        raise self._mismatch("Categorical", shape)

    def _mismatch(self, owner: str, shape: Shape) -> ValueError:
        full = self.logits.shape
        return ValueError(
            f"{owner}: predictions have shape {full} and targets {shape}. Reshape the targets "
            f"to {self.shape} for class indices, or to {full} for one-hot or soft targets."
        )

    def entropy(self) -> Any:
        return -ops.sum(times(self.probs, self.logits), -1)

    def _draw(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Any:
        # The largest logit after Gumbel noise is distributed as the softmax.
        noise = rng.gumbel(size=leading + self.logits.shape)
        return np.argmax(numbers(self.logits) + noise, axis=-1)

    def _kl(self, other: Categorical) -> Any:
        require_comparable(self.logits.shape, other.logits.shape)
        p = self.probs
        return ops.sum(times(p, self.logits) - times(p, other.logits), -1)


class Poisson(Distribution):
    """Counts of events that come at a given rate."""

    def __init__(self, *, log_rate: Any = None, rate: Any = None) -> None:
        one_of("Poisson", log_rate=log_rate, rate=rate)
        if rate is None:
            self.log_rate = floats(log_rate)
            self.rate = ops.exp(self.log_rate)
        else:
            self.rate = floats(rate)
            refuse(self.rate < 0, self.rate, "Poisson: a rate cannot be {}. Pass log_rate=.")
            self.log_rate = quiet_log(self.rate)
        self.shape = shape_of(self.rate)

    @classmethod
    def from_output(cls, output: Any, **settings: Any) -> Self:
        """The output is the log of the rate."""
        return cls(log_rate=output, **settings)

    def log_prob(self, y: Any) -> Any:
        y = observed("Poisson", y, self.rate, self.shape)
        ops.require(y >= 0, y, message="Poisson: a count must be 0 or more, got {}.")
        return times(y, self.log_rate) - self.rate - ops.gammaln(y + 1)

    def entropy(self) -> Any:
        # There is no closed form. Small rates sum −p log p over every count that matters, and
        # large ones use the expansion around the Gaussian. Both are good to about 1e-12.
        rate = ops.astype(self.rate, "float64")
        is_small = rate < 400
        small = ops.reshape(ops.where(is_small, rate, 1.0), (*self.shape, 1))
        counts = np.arange(600.0)
        logs = times(counts, quiet_log(small)) - small - ops.gammaln(counts + 1)
        large = ops.where(is_small, 400.0, rate)
        correction = (1 / 12 + (1 / 24 + (19 / 360 + 9 / 80 / large) / large) / large) / large
        expansion = 0.5 + HALF_LOG_2PI + 0.5 * ops.log(large) - correction
        entropy = ops.where(is_small, -ops.sum(times(ops.exp(logs), logs), -1), expansion)
        return like(entropy, self.rate)[()]

    def _draw(self, rng: np.random.Generator, leading: tuple[int, ...]) -> Any:
        return rng.poisson(numbers(self.rate), leading + self.shape)

    def _kl(self, other: Poisson) -> Any:
        require_comparable(self.shape, other.shape)
        logs = times(self.rate, self.log_rate) - times(self.rate, other.log_rate)
        return logs - self.rate + other.rate


def _location_and_scale(owner: str, location: Any, name: str, scale: Any) -> tuple[Any, Any, Shape]:
    location = floats(location)
    scale = like(scale, location)
    refuse(scale <= 0, scale, f"{owner}: {name} must be positive, got {{}}. Learn its log instead.")
    shapes = shape_of(location), shape_of(scale)
    shape = np.broadcast_shapes(*shapes)
    if shape not in shapes:
        raise ValueError(
            f"{owner}: the centre has shape {shapes[0]} and {name} {shapes[1]}, which would "
            f"broadcast to {shape}. Reshape {name} to {shapes[0]}."
        )
    return location, scale, shape


def _split_if_learned(name: str, output: Any, scale: Any) -> tuple[Any, Any]:
    if not isinstance(scale, str):
        return output, scale
    output = floats(output)
    shape = shape_of(output)
    if scale != "learned" or len(shape) < 2 or shape[-1] % 2:
        raise ValueError(
            f'{name} must be a number, an array or "learned", which needs two output columns for '
            f"each target: the centres, then the logs of {name}. Got {scale!r} and shape {shape}."
        )
    half = shape[-1] // 2
    return output[..., :half], ops.exp(output[..., half:])


def _spread(x: Any, location: Any, shape: Shape) -> Any:
    """x for each distribution of a batch, in the precision of their location."""
    return x if shape_of(x) == shape else like(ops.broadcast_to(x, shape), location)
