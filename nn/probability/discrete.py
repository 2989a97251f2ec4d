"""Distributions of labels and of counts."""

from __future__ import annotations

from typing import Self

import numpy as np

import autograd_core as ag
from autograd_core.extend import Data, pick, require, shape_of

from ..checks import floats, like, operand
from .arithmetic import (
    HALF_LOG_2PI,
    Numbers,
    Shape,
    class_indices,
    class_mismatch,
    log1p_ratio,
    log_rising,
    observed,
    one_of,
    probabilities,
    quiet_log,
    refuse,
    repeats,
    require_classes,
    require_comparable,
    require_sum_of_one,
    soft_targets,
    split_if_learned,
    times,
    with_spread,
)
from .distributions import Distribution
from .draws import Source, values


class Bernoulli(Distribution):
    """A coin that gives 1 with probability sigmoid(logits). As a loss it is binary cross-entropy.

    `log_prob` also takes soft labels, between 0 and 1.

    Parameters
    ----------
    logits, probs : array_like
        The log of the odds of 1, or the probability of 1. Give exactly one of them.

    Examples
    --------
    >>> print(round(nn.Bernoulli(probs=0.5).log_prob(1), 4))
    -0.6931
    """

    def __init__(self, *, logits: Data | None = None, probs: Data | None = None) -> None:
        one_of("Bernoulli", logits=logits, probs=probs)
        if probs is None:
            z = floats(logits)
            self._log_one, self._log_zero = ag.log_sigmoid(z), ag.log_sigmoid(-z)
        else:
            p = probabilities("Bernoulli", probs)
            self._log_one, self._log_zero = quiet_log(p), quiet_log(1 - p)
        self.shape = shape_of(self._log_one)

    @classmethod
    def from_output(cls, output: Data, **settings: Data) -> Self:
        """Read a network's output as logits.

        Parameters
        ----------
        output : array_like
            One logit for each target.
        **settings
            Passed on to the constructor.

        Returns
        -------
        Bernoulli

        Examples
        --------
        >>> print(nn.Bernoulli.from_output([0.0]).probs)
        [0.5]
        """
        return cls(logits=output, **settings)

    @property
    def probs(self) -> Numbers:
        """The probability of 1."""
        return ag.exp(self._log_one)

    @property
    def logits(self) -> Numbers:
        """The log of the odds of 1."""
        return self._log_one - self._log_zero

    def log_prob(self, y: Data) -> Numbers:
        y = observed("Bernoulli", y, self._log_one, self.shape)
        message = "a binary target must lie in [0, 1], got {}. Code the two classes as 0 and 1."
        require(ag.logical_and(y >= 0, y <= 1), y, message=message)
        return self._expected_log(y, 1 - y)

    def _expected_log(self, one: Numbers, zero: Numbers) -> Numbers:
        return times(one, self._log_one) + times(zero, self._log_zero)

    def entropy(self) -> Numbers:
        return -self._expected_log(self.probs, ag.exp(self._log_zero))

    def _draw(self, rng: Source, leading: Shape) -> Numbers:
        # The rarer outcome takes the top of the range, as in NumPy, so a seed gives NumPy's coins.
        u, p = rng.random(leading + self.shape), self.probs
        return ag.astype(ag.where(p > 0.5, u <= p, u > 1 - p), "int64")

    def _kl(self, other: Bernoulli) -> Numbers:
        require_comparable(self.shape, other.shape)
        one, zero = self.probs, ag.exp(self._log_zero)
        return self._expected_log(one, zero) - other._expected_log(one, zero)


class Categorical(Distribution):
    """One of k classes, with probabilities softmax(logits). As a loss it is cross-entropy.

    `log_prob` takes class indices, or rows of k probabilities (one-hot or soft). The attribute
    `logits` holds the logs of the probabilities.

    Parameters
    ----------
    logits, probs : array_like, shape (..., k)
        A score, or a probability, for each class. Give exactly one of them.

    Examples
    --------
    >>> print(round(nn.Categorical(probs=[0.5, 0.25, 0.25]).log_prob(0), 4))
    -0.6931
    """

    given_probs: Numbers | None = None  # if it was made from probs

    def __init__(self, *, logits: Data | None = None, probs: Data | None = None) -> None:
        one_of("Categorical", logits=logits, probs=probs)
        given = floats(logits) if probs is None else probabilities("Categorical", probs)
        shape = shape_of(given)
        require_classes("Categorical", shape)
        if probs is not None:
            require_sum_of_one(given, "Categorical: each row of probs must sum to 1, got {}.")
            self.given_probs = given
        self.logits = ag.log_softmax(given) if probs is None else quiet_log(given)
        self.shape = shape[:-1]

    @classmethod
    def from_output(cls, output: Data, **settings: Data) -> Self:
        """Read a network's output as logits.

        Parameters
        ----------
        output : array_like
            The logits, with the classes along the last axis.
        **settings
            Passed on to the constructor.

        Returns
        -------
        Categorical

        Examples
        --------
        >>> print(nn.Categorical.from_output([0.0, 0.0]).probs)
        [0.5 0.5]
        """
        return cls(logits=output, **settings)

    @property
    def probs(self) -> Numbers:
        """The probability of each class."""
        return ag.exp(self.logits) if self.given_probs is None else self.given_probs

    def log_prob(self, y: Data) -> Numbers:
        y = operand(y)
        shape, full = shape_of(y), self.logits.shape
        if shape == self.shape:
            return pick(self.logits, class_indices(y))
        if shape == full:
            return ag.sum(times(soft_targets(y, self.logits), self.logits), -1)
        if repeats(self.shape, shape):
            return pick(ag.broadcast_to(self.logits, shape + full[-1:]), class_indices(y))
        raise class_mismatch("Categorical", full, shape)

    def entropy(self) -> Numbers:
        return -ag.sum(times(self.probs, self.logits), -1)

    def _draw(self, rng: Source, leading: Shape) -> Numbers:
        # The largest logit after Gumbel noise is distributed as the softmax.
        return ag.argmax(self.logits + rng.gumbel(size=leading + self.logits.shape), -1)

    def _kl(self, other: Categorical) -> Numbers:
        require_comparable(self.logits.shape, other.logits.shape)
        p = self.probs
        return ag.sum(times(p, self.logits) - times(p, other.logits), -1)


class Poisson(Distribution):
    """Counts of independent events that happen at a given rate.

    Parameters
    ----------
    log_rate, rate : array_like
        The log of the mean count, or the mean count. Give exactly one of them.

    Examples
    --------
    >>> print(nn.Poisson(rate=2.0).log_prob(0))
    -2.0
    """

    def __init__(self, *, log_rate: Data | None = None, rate: Data | None = None) -> None:
        one_of("Poisson", log_rate=log_rate, rate=rate)
        self.rate, self.log_rate = _with_log("Poisson", "rate", rate, log_rate)
        self.shape = shape_of(self.rate)

    @classmethod
    def from_output(cls, output: Data, **settings: Data) -> Self:
        """Read a network's output as the log of the rate.

        Parameters
        ----------
        output : array_like
            One number for each target.
        **settings
            Passed on to the constructor.

        Returns
        -------
        Poisson

        Examples
        --------
        >>> print(nn.Poisson.from_output([0.0]).rate)
        [1.]
        """
        return cls(log_rate=output, **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = observed("Poisson", y, self.rate, self.shape)
        require(y >= 0, y, message="Poisson: a count must be 0 or more, got {}.")
        return times(y, self.log_rate) - self.rate - ag.gammaln(y + 1)

    def entropy(self) -> Numbers:
        # There is no closed form. Small rates sum −p log p over every count that matters, and
        # large ones use the expansion around the Gaussian. Both are good to about 1e-12.
        rate = ag.astype(self.rate, "float64")
        is_small = rate < 400
        small = ag.reshape(ag.where(is_small, rate, 1.0), (*self.shape, 1))
        counts = np.arange(600.0)
        logs = times(counts, quiet_log(small)) - small - ag.gammaln(counts + 1)
        large = ag.where(is_small, 400.0, rate)
        correction = (1 / 12 + (1 / 24 + (19 / 360 + 9 / 80 / large) / large) / large) / large
        expansion = 0.5 + HALF_LOG_2PI + 0.5 * ag.log(large) - correction
        entropy = ag.where(is_small, -ag.sum(times(ag.exp(logs), logs), -1), expansion)
        return like(entropy, self.rate)[()]

    def _draw(self, rng: Source, leading: Shape) -> Numbers:
        return rng.poisson(values(self.rate), leading + self.shape)

    def _kl(self, other: Poisson) -> Numbers:
        require_comparable(self.shape, other.shape)
        logs = times(self.rate, self.log_rate) - times(self.rate, other.log_rate)
        return logs - self.rate + other.rate


class NegativeBinomial(Distribution):
    """Counts that vary more than a Poisson's: the variance is mean + dispersion × mean².

    Parameters
    ----------
    mean : array_like, optional
        The mean count. Give either this or `log_mean`.
    dispersion : array_like, default 1
        0 gives the Poisson distribution. Its reciprocal is often called the size, or r.
    log_mean : array_like, optional
        The log of the mean count.

    Examples
    --------
    >>> print(round(nn.NegativeBinomial(1.0, dispersion=1).log_prob(0), 4))
    -0.6931
    """

    def __init__(
        self, mean: Data | None = None, dispersion: Data = 1, *, log_mean: Data | None = None
    ) -> None:
        one_of("NegativeBinomial", mean=mean, log_mean=log_mean)
        self.mean, self.log_mean = _with_log("NegativeBinomial", "mean", mean, log_mean)
        _, self.dispersion, self.shape = with_spread(
            "NegativeBinomial", self.mean, "dispersion", dispersion, zero=True
        )

    @classmethod
    def from_output(cls, output: Data, dispersion: Data | str = 1, **settings: Data) -> Self:
        """Read a network's output as the log of the mean.

        Parameters
        ----------
        output : array_like
            One column for each target, or two if the dispersion is learned.
        dispersion : float, array_like or "learned", default 1
            With "learned", the second half of the output's columns holds the log of the dispersion.
        **settings
            Passed on to the constructor.

        Returns
        -------
        NegativeBinomial

        Examples
        --------
        >>> print(nn.NegativeBinomial.from_output([0.0]).mean)
        [1.]
        """
        log_mean, dispersion = split_if_learned("dispersion", output, dispersion)
        return cls(log_mean=log_mean, dispersion=dispersion, **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = observed("NegativeBinomial", y, self.mean, self.shape)
        require(y >= 0, y, message="NegativeBinomial: a count must be 0 or more, got {}.")
        # The usual formula divides by the dispersion. This one turns smoothly into the Poisson's.
        excess = self.dispersion * self.mean
        ways = log_rising(self.dispersion, y) - ag.gammaln(y + 1)
        return ways + times(y, self.log_mean - ag.log1p(excess)) - self.mean * log1p_ratio(excess)

    def _draw(self, rng: Source, leading: Shape) -> Numbers:
        # A Poisson whose rate is itself drawn, from a gamma distribution.
        dispersion = ag.maximum(values(self.dispersion), 1e-20)
        rate = rng.gamma(1 / dispersion, dispersion * values(self.mean), leading + self.shape)
        return rng.poisson(rate, leading + self.shape)


def _with_log(owner: str, name: str, rate: Numbers, log_rate: Numbers) -> tuple[Numbers, Numbers]:
    """A rate and its log, from whichever is given."""
    if rate is None:
        log_rate = floats(log_rate)
        return ag.exp(log_rate), log_rate
    rate = floats(rate)
    refuse(rate < 0, rate, f"{owner}: a {name} cannot be {{}}. Pass log_{name}=.")
    return rate, quiet_log(rate)
