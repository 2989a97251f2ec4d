"""A distribution that draws from one of several, chosen at random."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

import autograd_core as ag
from autograd_core.extend import Data, pick, shape_of

from ..checks import floats, like, operand
from .arithmetic import (
    Numbers,
    Shape,
    mismatch,
    repeats,
)
from .continuous import Gaussian
from .discrete import Categorical
from .distributions import Distribution
from .draws import Source


class Mixture(Distribution):
    """A distribution that picks one of k components at random, and then draws from that one.

    Parameters
    ----------
    weights : Categorical, with logits of shape (..., k)
        The probability of each component.
    components : Distribution, shape (..., k)
        One distribution that holds the k components along its last axis.

    Examples
    --------
    >>> two_peaks = Mixture(Categorical(probs=[0.5, 0.5]), Gaussian([-2.0, 2.0]))
    >>> two_peaks.log_prob([-2.0, 0.0, 2.0]).round(2)
    array([-1.61, -2.92, -1.61])
    """

    def __init__(self, weights: Categorical, components: Distribution) -> None:
        if not isinstance(weights, Categorical) or not isinstance(components, Distribution):
            raise TypeError(
                f"Mixture takes a Categorical and one distribution, got {type(weights).__name__} "
                f"and {type(components).__name__}. Write Mixture(Categorical(logits=z), "
                "Gaussian(means, stds)), with the components along the last axis of each."
            )
        self.weights, self.components = weights, components
        ours = weights.logits.shape
        self._each = theirs = getattr(components, "shape", ours)
        shared = ours[-len(theirs) :] == theirs or theirs[-len(ours) :] == ours
        if theirs[-1:] != ours[-1:] or not (shared or repeats(ours[:-1], theirs[:-1])):
            raise ValueError(
                f"Mixture: the weights have shape {ours} and the components {theirs}. Give both "
                "one entry for each component along the last axis, and the same axes in front."
            )
        self.shape = np.broadcast_shapes(ours, theirs)[:-1]

    @classmethod
    def from_output(cls, output: Data, **settings: Any) -> Self:
        """Make a mixture of k Gaussians from a network's output.

        Parameters
        ----------
        output : array, shape (..., 3k)
            The k logits, then the k means, then the k logarithms of the standard deviations.
        **settings
            Passed on to the class.

        Returns
        -------
        Mixture, shape (...)

        Examples
        --------
        >>> nn.Mixture.from_output(np.zeros((5, 6))).shape
        (5,)
        """
        columns = floats(output)
        if not shape_of(columns) or columns.shape[-1] % 3 or columns.shape[-1] < 6:
            raise ValueError(
                f"Mixture: predictions have shape {shape_of(columns)}, but need 3 columns for each "
                "of at least 2 Gaussians: the logits, then the means, then the logs of std."
            )
        logits, means, log_stds = ag.split(columns, 3, -1)
        return cls(Categorical(logits=logits), Gaussian(means, ag.exp(log_stds)), **settings)

    def log_prob(self, y: Data) -> Numbers:
        y = operand(y)
        if shape_of(y) and not repeats(self.shape, shape_of(y)):
            raise mismatch("Mixture", self.shape, shape_of(y))
        # Each component judges y. The two axes in front keep labels from passing for soft rows.
        shape = (1, 1, *(shape_of(y) or self.shape), self._each[-1])
        each = self.components.log_prob(ag.broadcast_to(ag.expand_dims(y, -1), shape))[0, 0]
        total = ag.logsumexp(each + like(self.weights.logits, each), -1)
        if self.weights.given_probs is None:
            return total
        # A weight of 0 loses its derivative in the logarithm. This term is 0, and brings it back.
        probs, largest = like(self.weights.given_probs, each), math.log(np.finfo(each.dtype).max)
        lead = each - ag.expand_dims(ag.where(ag.isfinite(total), total, 0), -1)
        terms = ag.where(probs == 0, probs * ag.exp(ag.minimum(lead, largest - 1)), 0)
        return total + ag.log1p(ag.sum(terms, -1))

    def _draw(self, rng: Source, leading: Shape) -> Any:
        shape = (*leading, *self.shape, self._each[-1])
        chosen = Categorical(logits=ag.broadcast_to(self.weights.logits, shape))._draw(rng, ())
        return pick(self.components._draw(rng, shape[: len(shape) - len(self._each)]), chosen)
