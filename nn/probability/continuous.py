"""Distributions of real numbers. A draw is a smooth function of the parameters and of noise."""

from __future__ import annotations

import math
from typing import Any, Self

import autograd_core as ag
from autograd_core.extend import Data, keep, shape_of

from ..checks import like
from .arithmetic import (
    HALF_LOG_2PI,
    Numbers,
    Shape,
    log1p_ratio,
    log_rising,
    observed,
    require_comparable,
    split_if_learned,
    squared_error,
    with_spread,
)
from .distributions import Distribution
from .draws import Source


class Gaussian(Distribution):
    """The normal distribution. As a loss it is squared error, scaled and shifted."""

    has_rsample = True

    def __init__(self, mean: Data, std: Data = 1) -> None:
        self.mean, self.std, self.shape = with_spread("Gaussian", mean, "std", std)

    @classmethod
    def from_output(cls, output: Data, std: Any = 1, **settings: Any) -> Self:
        """The output is the mean. With `std="learned"`, its second half is the log of std."""
        return cls(*split_if_learned("std", output, std), **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = observed("Gaussian", y, self.mean, self.shape)
        variance = ag.square(self.std)
        return squared_error(self.mean, y) / (-2 * variance) - (ag.log(self.std) + HALF_LOG_2PI)

    def entropy(self) -> Numbers:
        return _spread(ag.log(self.std) + (0.5 + HALF_LOG_2PI), self.mean, self.shape)

    def _draw(self, rng: Source, leading: Shape) -> Any:
        return self.mean + self.std * like(rng.standard_normal(leading + self.shape), self.mean)

    def _kl(self, other: Gaussian) -> Any:
        require_comparable(self.shape, other.shape)
        ratio = self.std / other.std
        gap = squared_error(self.mean, other.mean) / ag.square(other.std)
        return 0.5 * (ag.square(ratio) + gap - 1) - ag.log(ratio)


class Laplace(Distribution):
    """Density exp(−|y − loc| / scale) / (2 scale). As a loss it is absolute error."""

    has_rsample = True

    def __init__(self, loc: Data, scale: Data = 1) -> None:
        self.loc, self.scale, self.shape = with_spread("Laplace", loc, "scale", scale)

    @classmethod
    def from_output(cls, output: Data, scale: Any = 1, **settings: Any) -> Self:
        """The output is loc. With `scale="learned"`, its second half is the log of scale."""
        return cls(*split_if_learned("scale", output, scale), **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = observed("Laplace", y, self.loc, self.shape)
        return -ag.abs(self.loc - y) / self.scale - ag.log(2 * self.scale)

    def entropy(self) -> Numbers:
        return _spread(1 + ag.log(2 * self.scale), self.loc, self.shape)

    def _draw(self, rng: Source, leading: Shape) -> Any:
        u = rng.random(leading + self.shape) + 2.0**-80  # never 0, whose log is infinite
        noise = ag.sign(0.5 - u) * ag.log(2 * ag.minimum(u, 1 - u))
        return self.loc + self.scale * like(noise, self.loc)

    def _kl(self, other: Laplace) -> Any:
        require_comparable(self.shape, other.shape)
        ratio, gap = self.scale / other.scale, ag.abs(self.loc - other.loc)
        return ratio * ag.exp(-gap / self.scale) + gap / other.scale - 1 - ag.log(ratio)


class StudentT(Distribution):
    """A Gaussian with heavy tails: the fewer degrees of freedom `df`, the less an outlier costs."""

    has_rsample = True

    def __init__(self, df: Data, loc: Data = 0, scale: Data = 1) -> None:
        self.loc, self.scale, shape = with_spread("StudentT", loc, "scale", scale)
        _, self.df, self.shape = with_spread("StudentT", self.loc, "df", df, shape)

    @classmethod
    def from_output(cls, output: Data, df: Data = 4, scale: Any = 1, **settings: Any) -> Self:
        """The output is loc. With `scale="learned"`, its second half is the log of scale."""
        return cls(df, *split_if_learned("scale", output, scale), **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = observed("StudentT", y, self.loc, self.shape)
        square = ag.square((y - self.loc) / self.scale)
        # (df + 1) log(1 + square / df), in a form that tends to the Gaussian's as df grows.
        finite = keep(square, square < math.inf)
        fall = ag.log1p(square / self.df) + finite * log1p_ratio(finite / self.df)
        return self._log_peak() - 0.5 * fall

    def _log_peak(self) -> Any:
        return log_rising(2 / self.df, 0.5) - (ag.log(self.scale) + HALF_LOG_2PI)

    def entropy(self) -> Numbers:
        # The two digammas cancel as df grows, so there their difference comes from its expansion.
        df = ag.astype(self.df, "float64")
        few = ag.minimum(df, 1e4)
        exact = (few + 1) / 2 * (ag.digamma((few + 1) / 2) - ag.digamma(few / 2))
        fall = ag.where(df < 1e4, exact, 0.5 + (0.75 + 0.25 / df) / df)
        return _spread(like(fall, self.loc) - self._log_peak(), self.loc, self.shape)

    def _draw(self, rng: Source, leading: Shape) -> Any:
        # Bailey's polar method rejects nothing, so a draw is differentiable in df too.
        exponential = like(-ag.log1p(-rng.random(leading + self.shape)), self.loc)
        df = ag.minimum(self.df, 1e20)
        radius = ag.sqrt(df * ag.expm1(2 * exponential / df))
        turn = like(ag.cos(2 * math.pi * rng.random(leading + self.shape)), self.loc)
        return self.loc + self.scale * radius * turn


def _spread(x: Any, location: Any, shape: Shape) -> Any:
    """x for each distribution of a batch, in the precision of their location."""
    return x if shape_of(x) == shape else like(ag.broadcast_to(x, shape), location)
