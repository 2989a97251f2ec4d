"""A layer that carries a state along a sequence."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import DTypeLike

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import matmul_t

from ..checks import like, whole
from .initializers import Seed
from .inputs import require_shape
from .module import Module
from .parameters import Parameter


class GRU(Module):
    """A gated recurrent unit: `outputs, last = gru(x)`, for x of shape (batch, time, features).

    `outputs` is the state after each step, with shape (batch, time, width). `last` is the final
    state, with shape (batch, width). The state starts at 0; `gru(x, last)` goes on from `last`.

    Parameters
    ----------
    in_features : int
        The number of inputs at each step.
    width : int
        The length of the state.
    seed : int or numpy.random.Generator, optional
        Fixes the starting weights.
    dtype : data type
        "float32" or "float64". The input is converted to it.

    Examples
    --------
    >>> outputs, last = nn.GRU(8, 32)(np.ones((5, 50, 8)))
    >>> outputs.shape, last.shape
    ((5, 50, 32), (5, 32))
    """

    def __init__(
        self, in_features: int, width: int, *, seed: Seed = None, dtype: DTypeLike = "float32"
    ) -> None:
        self.in_features, self.width = whole("in_features", in_features), whole("width", width)
        rng, limit = np.random.default_rng(seed), 1 / math.sqrt(width)

        def stacked(*shape: int) -> Parameter:  # reset gate, update gate, candidate
            return Parameter(rng.uniform(-limit, limit, (3 * width, *shape)), dtype)

        self.weight_ih_l0, self.weight_hh_l0 = stacked(in_features), stacked(width)
        self.bias_ih_l0, self.bias_hh_l0 = stacked(), stacked()

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        x = like(x, self.weight_ih_l0)
        require_shape(self, x, "batch", "time", self.in_features)
        state = like(np.zeros((len(x), self.width)) if state is None else state, x)
        require_shape(self, state, len(x), self.width, what="a state")
        # The input's part of each gate does not depend on the state, so one product does all steps.
        from_inputs = matmul_t(ag.swapaxes(x, 0, 1), self.weight_ih_l0) + self.bias_ih_l0
        last, outputs = ag.scan(self._step, state, from_inputs)
        return ag.swapaxes(outputs, 0, 1), last

    def _step(self, h: Tensor, from_input: Tensor) -> tuple[Tensor, Tensor]:
        x_reset, x_update, x_candidate = ag.split(from_input, 3, -1)
        from_state = matmul_t(h, self.weight_hh_l0) + self.bias_hh_l0
        h_reset, h_update, h_candidate = ag.split(from_state, 3, -1)
        reset, update = ag.sigmoid(x_reset + h_reset), ag.sigmoid(x_update + h_update)
        candidate = ag.tanh(x_candidate + reset * h_candidate)
        h = candidate + update * (h - candidate)
        return h, h

    @staticmethod
    def _size(in_features: int, width: int, **_: object) -> int:
        return 3 * width * (in_features + width)

    def _settings(self) -> str:
        return f"{self.in_features}, {self.width}"
