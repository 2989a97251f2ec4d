"""Layers that carry a state along a sequence."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import Data, matmul_t

from ..checks import like, whole
from ..seeds import Seed, generator
from .inputs import require_shape
from .module import Module
from .parameters import Parameter

Pair = tuple[Tensor, Tensor]


class _Recurrent(Module):
    """The weights of a recurrent layer. Each holds those of all gates, one above the other."""

    _gates: ClassVar[int]

    def __init__(
        self, in_features: int, width: int, *, seed: Seed = None, dtype: DTypeLike = "float32"
    ) -> None:
        self.in_features, self.width = whole("in_features", in_features), whole("width", width)
        rng, limit = generator(seed), 1 / math.sqrt(width)

        def stacked(*shape: int) -> Parameter:
            return Parameter(rng.uniform(-limit, limit, (self._gates * width, *shape)), dtype)

        self.weight_ih_l0, self.weight_hh_l0 = stacked(in_features), stacked(width)
        self.bias_ih_l0, self.bias_hh_l0 = stacked(), stacked()

    def _from_inputs(self, x: Data) -> Tensor:
        """The input's part of each gate, with time first. One product does all the steps."""
        x = like(x, self.weight_ih_l0)
        require_shape(self, x, "batch", "time", self.in_features)
        return matmul_t(ag.swapaxes(x, 0, 1), self.weight_ih_l0) + self.bias_ih_l0

    def _start(self, state: Data | None, batch: int) -> Tensor:
        """The state before the first step."""
        start: Tensor = like(
            np.zeros((batch, self.width)) if state is None else state, self.weight_hh_l0
        )
        require_shape(self, start, batch, self.width, what="a state")
        return start

    @classmethod
    def _size(cls, in_features: int, width: int, **_: object) -> int:
        return cls._gates * width * (in_features + width)

    def _settings(self) -> str:
        return f"{self.in_features}, {self.width}"


class GRU(_Recurrent):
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

    _gates = 3  # reset gate, update gate, candidate

    def forward(self, x: Data, state: Data | None = None) -> tuple[Tensor, Tensor]:
        """Read the sequences step by step.

        Parameters
        ----------
        x : array_like, shape (batch, time, in_features)
            The sequences.
        state : array_like, shape (batch, width), optional
            The state before the first step. By default zeros.

        Returns
        -------
        outputs : Tensor, shape (batch, time, width)
        last : Tensor, shape (batch, width)
        """
        from_inputs = self._from_inputs(x)
        last, outputs = ag.scan(self._step, self._start(state, from_inputs.shape[1]), from_inputs)
        return ag.swapaxes(outputs, 0, 1), last

    def _step(self, h: Tensor, from_input: Tensor) -> tuple[Tensor, Tensor]:
        x_reset, x_update, x_candidate = ag.split(from_input, 3, -1)
        from_state = matmul_t(h, self.weight_hh_l0) + self.bias_hh_l0
        h_reset, h_update, h_candidate = ag.split(from_state, 3, -1)
        reset, update = ag.sigmoid(x_reset + h_reset), ag.sigmoid(x_update + h_update)
        candidate = ag.tanh(x_candidate + reset * h_candidate)
        h = candidate + update * (h - candidate)
        return h, h


class LSTM(_Recurrent):
    """Long short-term memory: `outputs, (h, c) = lstm(x)`, for x of shape (batch, time, features).

    `outputs` is h after each step, with shape (batch, time, width). The final output h and the
    final cell state c have shape (batch, width). Both start at 0; `lstm(x, (h, c))` goes on.

    Parameters
    ----------
    in_features : int
        The number of inputs at each step.
    width : int
        The length of h and of c.
    seed : int or numpy.random.Generator, optional
        Fixes the starting weights.
    dtype : data type
        "float32" or "float64". The input is converted to it.

    Examples
    --------
    >>> outputs, (h, c) = nn.LSTM(8, 32)(np.ones((5, 50, 8)))
    >>> outputs.shape, h.shape, c.shape
    ((5, 50, 32), (5, 32), (5, 32))
    """

    _gates = 4  # input gate, forget gate, candidate, output gate

    def forward(self, x: Data, state: tuple[Data, Data] | None = None) -> tuple[Tensor, Pair]:
        """Read the sequences step by step.

        Parameters
        ----------
        x : array_like, shape (batch, time, in_features)
            The sequences.
        state : pair of array_like, each of shape (batch, width), optional
            h and c before the first step. By default zeros.

        Returns
        -------
        outputs : Tensor, shape (batch, time, width)
        last : pair of Tensor, each of shape (batch, width)
        """
        if state is not None and not (isinstance(state, tuple | list) and len(state) == 2):
            raise TypeError(
                f"{self!r} takes its state as a pair (h, c), got a {type(state).__name__}. Pass "
                "the second result of the last call."
            )
        from_inputs = self._from_inputs(x)
        h, c = (self._start(part, from_inputs.shape[1]) for part in state or (None, None))
        last, outputs = ag.scan(self._step, (h, c), from_inputs)
        return ag.swapaxes(outputs, 0, 1), last

    def _step(self, state: Pair, from_input: Tensor) -> tuple[Pair, Tensor]:
        h, c = state
        gates = from_input + matmul_t(h, self.weight_hh_l0) + self.bias_hh_l0
        write, forget, candidate, output = ag.split(gates, 4, -1)
        c = ag.sigmoid(forget) * c + ag.sigmoid(write) * ag.tanh(candidate)
        h = ag.sigmoid(output) * ag.tanh(c)
        return (h, c), h
