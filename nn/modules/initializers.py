"""Starting weights, scaled so that a signal keeps its size from layer to layer."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..checks import choice
from ..seeds import Seed, generator

Shape = tuple[int, ...]
Initializer = Callable[[Shape, "np.random.Generator"], ArrayLike]


def glorot(shape: Shape, seed: Seed = None) -> NDArray[np.float64]:
    """Draw uniform weights with variance 2 / (inputs + outputs), which suits tanh.

    Parameters
    ----------
    shape : tuple of int
        (outputs, inputs). For a convolution the window's axes follow, and its size multiplies
        both counts.
    seed : int or numpy.random.Generator, optional
        Fixes the numbers.

    Returns
    -------
    ndarray of that shape

    Examples
    --------
    >>> print(nn.glorot((100, 400), seed=0).var().round(3))
    0.004
    """
    return _uniform(shape, 2 / (sum(shape[:2]) * math.prod(shape[2:])), seed)


def he(shape: Shape, seed: Seed = None) -> NDArray[np.float64]:
    """Draw uniform weights with variance 2 / inputs, which suits ReLU.

    Parameters
    ----------
    shape : tuple of int
        (outputs, inputs). For a convolution the window's axes follow, and its size multiplies
        the inputs.
    seed : int or numpy.random.Generator, optional
        Fixes the numbers.

    Returns
    -------
    ndarray of that shape

    Examples
    --------
    >>> print(nn.he((100, 400), seed=0).var().round(3))
    0.005
    """
    return _uniform(shape, 2 / math.prod(shape[1:]), seed)


def initial(init: str | Initializer, shape: Shape, seed: Seed) -> ArrayLike:
    """The weights that a layer's `init` stands for."""
    draw = init if callable(init) else choice("init", init, {"glorot": glorot, "he": he})
    return draw(shape, generator(seed))


def _uniform(shape: Shape, variance: float, seed: Seed) -> NDArray[np.float64]:
    limit = math.sqrt(3 * variance)
    return generator(seed).uniform(-limit, limit, shape)
