"""Activations and output units, as modules."""

from __future__ import annotations

import math

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import Data

from ..checks import floats
from .module import Module


class Identity(Module):
    """Returns its input x unchanged. As an output unit it goes with `mse`.

    Examples
    --------
    >>> nn.Identity()(ag.Tensor([-1.0, 2.0])).tolist()
    [-1.0, 2.0]
    """

    def forward(self, x: Data) -> Data:
        return x


class Threshold(Module):
    """1 where x >= 0, otherwise 0. Its gradient is 0, so no layer before it can learn.

    Examples
    --------
    >>> nn.Threshold()(ag.Tensor([-1.0, 0.0, 2.0])).tolist()
    [0.0, 1.0, 1.0]
    """

    def forward(self, x: Tensor) -> Tensor:
        return ag.sign(ag.sign(x) + 1)


class Sigmoid(Module):
    """1 / (1 + exp(−x)). As an output unit it gives the probability of label 1.

    Examples
    --------
    >>> nn.Sigmoid()(ag.Tensor([0.0, 2.0])).numpy().round(2).tolist()
    [0.5, 0.88]
    """

    def forward(self, x: Data) -> Tensor:
        return ag.sigmoid(floats(x))


class Tanh(Module):
    """The hyperbolic tangent: an S-shaped curve from −1 to 1.

    Examples
    --------
    >>> nn.Tanh()(ag.Tensor([0.0, 2.0])).numpy().round(2).tolist()
    [0.0, 0.96]
    """

    def forward(self, x: Tensor) -> Tensor:
        return ag.tanh(x)


class ReLU(Module):
    """max(x, 0), for each entry.

    Examples
    --------
    >>> nn.ReLU()(ag.Tensor([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """

    def forward(self, x: Tensor) -> Tensor:
        return ag.relu(x)


class LeakyReLU(Module):
    """x where it is positive, otherwise `slope` × x.

    Parameters
    ----------
    slope : float
        The slope for negative x.

    Examples
    --------
    >>> nn.LeakyReLU(0.1)(ag.Tensor([-1.0, 2.0])).tolist()
    [-0.1, 2.0]
    """

    def __init__(self, slope: float = 0.01) -> None:
        self.slope = float(slope)

    def forward(self, x: Data) -> Tensor:
        z = floats(x)
        return ag.where(z > 0, z, self.slope * z)

    def _settings(self) -> str:
        return f"{self.slope:g}"


class GELU(Module):
    """x times the probability that a standard normal number is below x. This is the exact form.

    Examples
    --------
    >>> nn.GELU()(ag.Tensor([-1.0, 2.0])).numpy().round(2).tolist()
    [-0.16, 1.95]
    """

    def forward(self, x: Data) -> Tensor:
        z = floats(x)
        return 0.5 * z * (1 + ag.erf(z * math.sqrt(0.5)))


class Softplus(Module):
    """log(1 + exp(x)): a smooth ReLU that is always positive.

    Examples
    --------
    >>> nn.Softplus()(ag.Tensor([0.0, 2.0])).numpy().round(2).tolist()
    [0.69, 2.13]
    """

    def forward(self, x: Data) -> Tensor:
        return ag.softplus(floats(x))


class ClippedLinear(Module):
    """x clipped to [0, 1]. Outside that range its gradient is 0.

    Examples
    --------
    >>> nn.ClippedLinear()(ag.Tensor([-1.0, 0.5, 2.0])).tolist()
    [0.0, 0.5, 1.0]
    """

    def forward(self, x: Tensor) -> Tensor:
        return ag.minimum(ag.maximum(x, 0), 1)


class Softmax(Module):
    """Turns each row of logits into class probabilities. Give `cross_entropy` the logits instead.

    Examples
    --------
    >>> nn.Softmax()(ag.Tensor([[3.0, 3.0]])).tolist()
    [[0.5, 0.5]]
    """

    def forward(self, x: Data) -> Tensor:
        return ag.softmax(floats(x))


BY_NAME: dict[str, type[Module]] = {
    "linear": Identity,
    "identity": Identity,
    "threshold": Threshold,
    "sigmoid": Sigmoid,
    "tanh": Tanh,
    "relu": ReLU,
    "leaky_relu": LeakyReLU,
    "gelu": GELU,
    "softplus": Softplus,
    "clipped_linear": ClippedLinear,
    "softmax": Softmax,
}
