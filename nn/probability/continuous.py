"""Distributions of real numbers. A draw is a smooth function of the parameters and of noise."""

from __future__ import annotations

import math
from typing import Self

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
    """The normal distribution. As a loss it is squared error, scaled and shifted.

    Parameters
    ----------
    mean : array_like
        The centre.
    std : array_like, default 1
        The standard deviation, above 0.

    Examples
    --------
    >>> print(round(nn.Gaussian(0.0).log_prob(0.0), 4))
    -0.9189
    """

    has_rsample = True

    def __init__(self, mean: Data, std: Data = 1) -> None:
        self.mean, self.std, self.shape = with_spread("Gaussian", mean, "std", std)

    @classmethod
    def from_output(cls, output: Data, std: Data | str = 1, **settings: Data) -> Self:
        """Read a network's output as the mean.

        Parameters
        ----------
        output : array_like
            One column for each target, or two if `std` is learned.
        std : float, array_like or "learned", default 1
            With "learned", the second half of the output's columns holds the log of `std`.
        **settings
            Passed on to the constructor.

        Returns
        -------
        Gaussian

        Examples
        --------
        >>> p = nn.Gaussian.from_output([[3.0, 0.0]], std="learned")
        >>> print(p.mean, p.std)
        [[3.]] [[1.]]
        """
        return cls(*split_if_learned("std", output, std), **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = observed("Gaussian", y, self.mean, self.shape)
        variance = ag.square(self.std)
        return squared_error(self.mean, y) / (-2 * variance) - (ag.log(self.std) + HALF_LOG_2PI)

    def entropy(self) -> Numbers:
        return _spread(ag.log(self.std) + (0.5 + HALF_LOG_2PI), self.mean, self.shape)

    def _draw(self, rng: Source, leading: Shape) -> Numbers:
        return self.mean + self.std * like(rng.standard_normal(leading + self.shape), self.mean)

    def _kl(self, other: Gaussian) -> Numbers:
        require_comparable(self.shape, other.shape)
        ratio = self.std / other.std
        gap = squared_error(self.mean, other.mean) / ag.square(other.std)
        return 0.5 * (ag.square(ratio) + gap - 1) - ag.log(ratio)


class Laplace(Distribution):
    """The density exp(−|y − loc| / scale) / (2 scale). As a loss it is absolute error.

    Parameters
    ----------
    loc : array_like
        The centre, which is the mean and the median.
    scale : array_like, default 1
        The mean distance from the centre, above 0.

    Examples
    --------
    >>> print(nn.Laplace(0.0, 0.5).log_prob(1.0))
    -2.0
    """

    has_rsample = True

    def __init__(self, loc: Data, scale: Data = 1) -> None:
        self.loc, self.scale, self.shape = with_spread("Laplace", loc, "scale", scale)

    @classmethod
    def from_output(cls, output: Data, scale: Data | str = 1, **settings: Data) -> Self:
        """Read a network's output as `loc`.

        Parameters
        ----------
        output : array_like
            One column for each target, or two if `scale` is learned.
        scale : float, array_like or "learned", default 1
            With "learned", the second half of the output's columns holds the log of `scale`.
        **settings
            Passed on to the constructor.

        Returns
        -------
        Laplace

        Examples
        --------
        >>> print(nn.Laplace.from_output([3.0], scale=2).loc)
        [3.]
        """
        return cls(*split_if_learned("scale", output, scale), **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = observed("Laplace", y, self.loc, self.shape)
        return -ag.abs(self.loc - y) / self.scale - ag.log(2 * self.scale)

    def entropy(self) -> Numbers:
        return _spread(1 + ag.log(2 * self.scale), self.loc, self.shape)

    def _draw(self, rng: Source, leading: Shape) -> Numbers:
        u = rng.random(leading + self.shape) + 2.0**-80  # never 0, whose log is infinite
        noise = ag.sign(0.5 - u) * ag.log(2 * ag.minimum(u, 1 - u))
        return self.loc + self.scale * like(noise, self.loc)

    def _kl(self, other: Laplace) -> Numbers:
        require_comparable(self.shape, other.shape)
        ratio, gap = self.scale / other.scale, ag.abs(self.loc - other.loc)
        return ratio * ag.exp(-gap / self.scale) + gap / other.scale - 1 - ag.log(ratio)


class StudentT(Distribution):
    """Student's t distribution, which is like a Gaussian with heavy tails.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, above 0. The fewer there are, the less an outlier costs.
    loc : array_like, default 0
        The centre.
    scale : array_like, default 1
        The width, above 0.

    Examples
    --------
    >>> print(round(nn.StudentT(1.0).log_prob(0.0), 4))  # −log π
    -1.1447
    """

    has_rsample = True

    def __init__(self, df: Data, loc: Data = 0, scale: Data = 1) -> None:
        self.loc, self.scale, shape = with_spread("StudentT", loc, "scale", scale)
        _, self.df, self.shape = with_spread("StudentT", self.loc, "df", df, shape)

    @classmethod
    def from_output(
        cls, output: Data, df: Data = 4, scale: Data | str = 1, **settings: Data
    ) -> Self:
        """Read a network's output as `loc`.

        Parameters
        ----------
        output : array_like
            One column for each target, or two if `scale` is learned.
        df : array_like, default 4
            The degrees of freedom.
        scale : float, array_like or "learned", default 1
            With "learned", the second half of the output's columns holds the log of `scale`.
        **settings
            Passed on to the constructor.

        Returns
        -------
        StudentT

        Examples
        --------
        >>> print(nn.StudentT.from_output([3.0], df=5).loc)
        [3.]
        """
        return cls(df, *split_if_learned("scale", output, scale), **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = observed("StudentT", y, self.loc, self.shape)
        square = ag.square((y - self.loc) / self.scale)
        # (df + 1) log(1 + square / df), in a form that tends to the Gaussian's as df grows.
        finite = keep(square, square < math.inf)
        fall = ag.log1p(square / self.df) + finite * log1p_ratio(finite / self.df)
        return self._log_peak() - 0.5 * fall

    def _log_peak(self) -> Numbers:
        return log_rising(2 / self.df, 0.5) - (ag.log(self.scale) + HALF_LOG_2PI)

    def entropy(self) -> Numbers:
        # The two digammas cancel as df grows, so there their difference comes from its expansion.
        df = ag.astype(self.df, "float64")
        few = ag.minimum(df, 1e4)
        exact = (few + 1) / 2 * (ag.digamma((few + 1) / 2) - ag.digamma(few / 2))
        fall = ag.where(df < 1e4, exact, 0.5 + (0.75 + 0.25 / df) / df)
        return _spread(like(fall, self.loc) - self._log_peak(), self.loc, self.shape)

    def _draw(self, rng: Source, leading: Shape) -> Numbers:
        # Bailey's polar method rejects nothing, so a draw is differentiable in df too.
        exponential = like(-ag.log1p(-rng.random(leading + self.shape)), self.loc)
        df = ag.minimum(self.df, 1e20)
        radius = ag.sqrt(df * ag.expm1(2 * exponential / df))
        cosine = like(ag.cos(2 * math.pi * rng.random(leading + self.shape)), self.loc)
        return self.loc + self.scale * radius * cosine


def _spread(x: Numbers, location: Numbers, shape: Shape) -> Numbers:
    """x for each distribution of a batch, in the precision of their location."""
    return x if shape_of(x) == shape else like(ag.broadcast_to(x, shape), location)
