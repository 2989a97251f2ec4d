"""What all probability distributions have. Their parameters may be a network's outputs."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from autograd_core import no_grad
from autograd_core.extend import Data

from .arithmetic import Numbers, Shape
from .draws import Source, source, values


class Distribution:
    """One distribution for each entry of its parameters. Subclass it to make a loss of your own.

    `nll` needs only `from_output` and `log_prob`.
    """

    has_rsample: ClassVar[bool] = False

    @classmethod
    def from_output(cls, output: Data, **settings: Any) -> Self:
        """The distribution that a network's raw output stands for."""
        return cls(output, **settings)  # type: ignore[call-arg]

    def log_prob(self, y: Data) -> Numbers:
        """The log of the probability, or of the density, of each entry of y."""
        raise NotImplementedError(f"{type(self).__name__} does not define log_prob(y).")

    def entropy(self) -> Numbers:
        """The expected value of −log_prob, in nats."""
        raise NotImplementedError(f"{type(self).__name__} does not define entropy().")

    def sample(
        self, shape: int | Shape = (), seed: Any = None, *, key: Data | None = None
    ) -> NDArray[Any]:
        """Random draws as an array, with `shape` in front of the parameters' shape.

        Each call draws afresh, in compiled code too, unless it is given a `key` of `ag.random`, or
        a `seed`: an integer or a generator of NumPy's.
        """
        with no_grad():
            draws = values(self._draw(source(seed, key), _leading(shape)))
        return np.array(draws)[()] if isinstance(draws, np.ndarray | float | int) else draws

    def rsample(
        self, shape: int | Shape = (), seed: Any = None, *, key: Data | None = None
    ) -> Numbers:
        """As `sample`, but the draws are differentiable in the parameters."""
        if not self.has_rsample:
            raise TypeError(
                f"a draw of {type(self).__name__} is no smooth function of its parameters, so it "
                "has no rsample(). Use sample(), and differentiate its log_prob."
            )
        return self._draw(source(seed, key), _leading(shape))

    def _draw(self, rng: Source, leading: Shape) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define sample().")

    def _kl(self, other: Any) -> Any:
        raise NotImplementedError(f"kl_divergence has no formula for {type(self).__name__}.")


def kl_divergence(p: Distribution, q: Distribution) -> Numbers:
    """KL(p ‖ q) of two distributions of one family: the expected log p − log q under p."""
    if not isinstance(p, Distribution) or not isinstance(q, type(p)):
        raise TypeError(
            f"kl_divergence needs two distributions of one family, got {type(p).__name__} and "
            f"{type(q).__name__}. For others, average p.log_prob(y) − q.log_prob(y) over p.sample."
        )
    return p._kl(q)


def _leading(shape: int | Shape) -> Shape:
    return tuple(np.atleast_1d(shape).tolist())
