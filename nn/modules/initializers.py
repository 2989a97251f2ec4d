"""Starting weights, scaled so that signals neither die nor explode from layer to layer."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..checks import choice

Shape = tuple[int, ...]
Initializer = Callable[[Any, "np.random.Generator"], ArrayLike]  # takes the shape


def glorot(shape: Shape, seed: Any = None) -> NDArray[np.float64]:
    """Uniform weights of shape (outputs, inputs) and variance 2 / (inputs + outputs).

    Any further axes are a convolution's window, whose size multiplies both counts.
    """
    return _uniform(shape, 2 / (sum(shape[:2]) * math.prod(shape[2:])), seed)


def he(shape: Shape, seed: Any = None) -> NDArray[np.float64]:
    """Uniform weights of shape (outputs, inputs) and variance 2 / inputs, which suits ReLU.

    Any further axes are a convolution's window, whose size multiplies the inputs.
    """
    return _uniform(shape, 2 / math.prod(shape[1:]), seed)


def initial(init: str | Initializer, shape: Shape, seed: Any) -> ArrayLike:
    """The weights that a layer's `init` stands for."""
    draw = init if callable(init) else choice("init", init, {"glorot": glorot, "he": he})
    return draw(shape, np.random.default_rng(seed))


def _uniform(shape: Shape, variance: float, seed: Any) -> NDArray[np.float64]:
    limit = math.sqrt(3 * variance)
    return np.random.default_rng(seed).uniform(-limit, limit, shape)
