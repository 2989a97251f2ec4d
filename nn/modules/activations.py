"""Activations and output units, as modules."""

from __future__ import annotations

import math
from typing import Any

import autograd_core as ag
from autograd_core import Tensor

from ..checks import floats
from .module import Module


class Identity(Module):
    """The linear unit: z itself. As an output it goes with `mse`."""

    def forward(self, x: Any) -> Any:
        return x


class Threshold(Module):
    """1 where z >= 0, otherwise 0. Its gradient is 0, so descent learns nothing through it."""

    def forward(self, x: Any) -> Tensor:
        return ag.sign(ag.sign(x) + 1)


class Sigmoid(Module):
    """1 / (1 + exp(−z)). As an output it is the probability of label 1."""

    def forward(self, x: Any) -> Tensor:
        return ag.sigmoid(floats(x))


class Tanh(Module):
    """The hyperbolic tangent: a sigmoid that runs from −1 to 1."""

    def forward(self, x: Any) -> Tensor:
        return ag.tanh(x)


class ReLU(Module):
    """max(z, 0)."""

    def forward(self, x: Any) -> Tensor:
        return ag.relu(x)


class LeakyReLU(Module):
    """z where it is positive, otherwise `slope` × z."""

    def __init__(self, slope: float = 0.01) -> None:
        self.slope = float(slope)

    def forward(self, x: Any) -> Tensor:
        x = floats(x)
        return ag.where(x > 0, x, self.slope * x)

    def _settings(self) -> str:
        return f"{self.slope:g}"


class GELU(Module):
    """z times the probability that a standard normal is below z: the exact form, through erf."""

    def forward(self, x: Any) -> Tensor:
        x = floats(x)
        return 0.5 * x * (1 + ag.erf(x * math.sqrt(0.5)))


class Softplus(Module):
    """log(1 + exp(z)), a smooth ReLU that is always positive."""

    def forward(self, x: Any) -> Tensor:
        return ag.softplus(floats(x))


class ClippedLinear(Module):
    """z clipped to [0, 1]. Outside that range it has no gradient, and stops learning."""

    def forward(self, x: Any) -> Tensor:
        return ag.minimum(ag.maximum(x, 0), 1)


class Softmax(Module):
    """Each row of logits as class probabilities. `cross_entropy` takes the logits, not these."""

    def forward(self, x: Any) -> Tensor:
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
