"""Layers that standardise their input: along each row, or down the batch."""

from __future__ import annotations

import math
from types import MappingProxyType

import numpy as np
from numpy.typing import DTypeLike

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import Data, shape_of

from ..checks import like, real, whole
from ..seeds import Seed
from .inputs import checked_input, require_shape
from .module import Module
from .parameters import Buffer, Parameter


class LayerNorm(Module):
    """Standardises each row to mean 0 and variance 1, then applies a learned scale and shift.

    Parameters
    ----------
    features : int
        The length of a row. The input and the output have shape (..., features).
    eps : float
        Added to the variance, so that nothing is divided by 0.
    dtype : data type
        "float32" or "float64". The input is converted to it.

    Examples
    --------
    >>> nn.LayerNorm(2, eps=0)([[10.0, 30.0]]).tolist()
    [[-1.0, 1.0]]
    """

    def __init__(self, features: int, eps: float = 1e-5, *, dtype: DTypeLike = "float32") -> None:
        self.features, self.eps = whole("features", features), real("eps", eps)
        self.weight = Parameter(np.ones(features), dtype)
        self.bias = Parameter(np.zeros(features), dtype)

    def forward(self, x: Data) -> Tensor:
        _, centred = _centre(checked_input(self, x, self.weight), -1)
        # This is centred / sqrt(variance + eps). Dividing by the largest entry first does not
        # change the result, and keeps the squares from overflowing.
        floor = math.sqrt(self.eps)
        unit = ag.stop_gradient(ag.max(ag.abs(centred), -1, keepdims=True)) + floor
        z = centred / unit
        variance = ag.mean(ag.square(z), -1, keepdims=True)
        return z / ag.sqrt(variance + ag.square(floor / unit)) * self.weight + self.bias

    @staticmethod
    def _size(features: int, **_: object) -> int:
        return 2 * features

    def _settings(self) -> str:
        return str(self.features)


class BatchNorm(Module):
    """Standardises each feature over the batch, then applies a learned scale and shift.

    In training mode it uses the batch's mean and variance, and updates `running_mean` and
    `running_var`. In evaluation mode, or when it is frozen, it uses those and leaves them alone.

    Parameters
    ----------
    features : int
        The input and the output have shape (batch, features), or (batch, features, ...).
    eps : float
        Added to the variance, so that nothing is divided by 0.
    momentum : float
        The fraction of the way that each batch moves the running statistics towards its own.
    seed : optional
        Not used. Every layer with weights accepts it, but this one draws no random numbers.
    dtype : data type
        "float32" or "float64". The input is converted to it.

    Examples
    --------
    >>> nn.BatchNorm(1, eps=0)([[10.0], [30.0]]).tolist()
    [[-1.0], [1.0]]
    """

    _when_missing = MappingProxyType({"num_batches_tracked": 0})  # as in torch's older files

    def __init__(
        self,
        features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        *,
        seed: Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.features, self.eps = whole("features", features), real("eps", eps)
        self.momentum = 1.0 if momentum == 1 else real("momentum", momentum, below=1)
        self.weight = Parameter(np.ones(features), dtype)
        self.bias = Parameter(np.zeros(features), dtype)
        self.running_mean = Buffer(np.zeros(features), dtype)
        self.running_var = Buffer(np.ones(features), dtype)
        self.num_batches_tracked = Buffer(0, "int64")

    def forward(self, x: Tensor) -> Tensor:
        x = like(x, self.weight)
        positions = shape_of(x)[2:]
        require_shape(self, x, "batch", self.features, *positions)
        column = (self.features,) + (1,) * len(positions)  # one number for each feature
        if self.training and not self._is_frozen():
            axes = (0, *range(2, x.ndim))
            mean, centred = _centre(x, axes)
            variance = ag.mean(ag.square(centred), axes, keepdims=True)
            self._update_statistics(mean.reshape(-1), variance.reshape(-1), x.shape)
        else:
            centred = x - self.running_mean.reshape(column)
            variance = self.running_var.reshape(column)
        scale = self.weight.reshape(column) / ag.sqrt(variance + self.eps)
        return centred * scale + self.bias.reshape(column)

    def _is_frozen(self) -> bool:
        return all(
            isinstance(p, Parameter) and not p.requires_grad for p in (self.weight, self.bias)
        )

    def _update_statistics(self, mean: Tensor, variance: Tensor, shape: tuple[int, ...]) -> None:
        count = math.prod(shape) // self.features
        if count < 2:
            raise ValueError(
                f"{self!r} needs at least 2 rows to measure a variance in training, got shape "
                f"{shape}. Choose a batch_size so that the last batch has more than one row. To "
                "predict, use nn.predict, or call model.eval() first."
            )
        unbiased = variance * (count / (count - 1))
        for running, new in ((self.running_mean, mean), (self.running_var, unbiased)):
            running.assign((1 - self.momentum) * running + self.momentum * new)
        self.num_batches_tracked.assign(self.num_batches_tracked + 1)

    @staticmethod
    def _size(features: int, **_: object) -> int:
        return 4 * features

    def _settings(self) -> str:
        return str(self.features)


def _centre(x: Tensor, axes: int | tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """x's mean, and x minus that mean.

    The mean of large entries has a rounding error, which dividing by a small standard deviation
    would magnify. So a second mean, of the small numbers that remain, measures that error.
    """
    rough = ag.stop_gradient(ag.mean(x, axes, keepdims=True))
    rest = x - rough
    error = ag.mean(rest, axes, keepdims=True)
    return rough + error, rest - error
