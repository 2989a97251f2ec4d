"""What all probability distributions have. Their parameters may be a network's outputs."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from autograd_core import no_grad
from autograd_core.extend import Data, Operand

from .arithmetic import Numbers, Shape
from .draws import Seed, Source, source, values


class Distribution:
    """The base class of distributions. An object is one distribution for each parameter entry.

    To make a loss of your own, subclass it, define `log_prob`, and pass the class to `nn.nll`.

    Examples
    --------
    >>> class Exponential(nn.Distribution):
    ...     def __init__(self, log_rate):
    ...         self.log_rate = log_rate
    ...
    ...     def log_prob(self, y):
    ...         return self.log_rate - np.exp(self.log_rate) * y
    >>> print(nn.nll(Exponential)([0.0], [2.0]))
    2.0
    """

    has_rsample: ClassVar[bool] = False

    @classmethod
    def from_output(cls, output: Data, **settings: Data) -> Self:
        """Make the distribution that a network's output stands for.

        Parameters
        ----------
        output : array_like
            By default, the constructor's first argument.
        **settings
            Passed on to the constructor.

        Returns
        -------
        Distribution

        Examples
        --------
        >>> print(nn.Gaussian.from_output([3.0]).mean)
        [3.]
        """
        return cls(output, **settings)  # type: ignore[call-arg]

    def log_prob(self, y: Data) -> Numbers:
        """The log of the probability, or of the density, of each outcome in y.

        Parameters
        ----------
        y : array_like
            One outcome for each distribution, a stack of such arrays, or a single number.

        Returns
        -------
        Tensor or ndarray
            One number for each outcome. It is a Tensor if a parameter is one.

        Examples
        --------
        >>> print(nn.Laplace(0.0, 0.5).log_prob([1.0, 2.0]))
        [-2. -4.]
        """
        raise NotImplementedError(f"{type(self).__name__} does not define log_prob(y).")

    def entropy(self) -> Numbers:
        """The expected value of −log_prob, in nats.

        Returns
        -------
        Tensor or ndarray
            One number for each distribution.

        Examples
        --------
        >>> print(round(nn.Bernoulli(probs=0.5).entropy(), 4))
        0.6931
        """
        raise NotImplementedError(f"{type(self).__name__} does not define entropy().")

    def sample(
        self, shape: int | Shape = (), seed: Seed = None, *, key: Data | None = None
    ) -> NDArray[Any]:
        """Draw random outcomes, outside the graph.

        Parameters
        ----------
        shape : int or tuple of int, default ()
            How many draws to make of each distribution.
        seed : int or numpy.random.Generator, optional
            Makes the draws repeatable. Without it or `key`, each call makes new draws, also in
            compiled code.
        key : array_like, optional
            A key of `ag.random`, in place of `seed`.

        Returns
        -------
        ndarray
            Its shape is `shape`, followed by the shape of the parameters.

        Examples
        --------
        >>> nn.Gaussian([0.0, 10.0]).sample(5, seed=0).shape
        (5, 2)
        """
        with no_grad():
            draws = values(self._draw(source(seed, key), _leading(shape)))
        result: Any = draws if isinstance(draws, Operand) else np.array(draws)[()]
        return result  # in a trace, a tracer of that array

    def rsample(
        self, shape: int | Shape = (), seed: Seed = None, *, key: Data | None = None
    ) -> Numbers:
        """Draw random outcomes that can be differentiated with respect to the parameters.

        Parameters
        ----------
        shape : int or tuple of int, default ()
            How many draws to make of each distribution.
        seed : int or numpy.random.Generator, optional
            Makes the draws repeatable. Without it or `key`, each call makes new draws, also in
            compiled code.
        key : array_like, optional
            A key of `ag.random`, in place of `seed`.

        Returns
        -------
        Tensor or ndarray
            Its shape is `shape`, followed by the shape of the parameters.

        Examples
        --------
        >>> print(ag.grad(lambda mean: nn.Gaussian(mean).rsample(seed=0))(0.0))
        1.0
        """
        if not self.has_rsample:
            raise TypeError(
                f"a draw of {type(self).__name__} is not a smooth function of its parameters, so "
                "it has no rsample(). Use sample(), and differentiate its log_prob."
            )
        return self._draw(source(seed, key), _leading(shape))

    def _draw(self, rng: Source, leading: Shape) -> Numbers:
        raise NotImplementedError(f"{type(self).__name__} does not define sample().")

    def _kl(self, other: Self) -> Numbers:
        raise NotImplementedError(f"kl_divergence has no formula for {type(self).__name__}.")


def kl_divergence(p: Distribution, q: Distribution) -> Numbers:
    """The Kullback–Leibler divergence KL(p ‖ q): the expected value of log p − log q under p.

    Parameters
    ----------
    p, q : Distribution
        Two distributions of the same class.

    Returns
    -------
    Tensor or ndarray
        One number for each pair of distributions, in nats.

    Examples
    --------
    >>> print(nn.kl_divergence(nn.Gaussian(1.0), nn.Gaussian(0.0)))
    0.5
    """
    if not isinstance(p, Distribution) or not isinstance(q, type(p)):
        raise TypeError(
            f"kl_divergence needs two distributions of one family, got {type(p).__name__} and "
            f"{type(q).__name__}. For others, average p.log_prob(y) − q.log_prob(y) over p.sample."
        )
    return p._kl(q)


def _leading(shape: int | Shape) -> Shape:
    return tuple(np.atleast_1d(shape).tolist())
