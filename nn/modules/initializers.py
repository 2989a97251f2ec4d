"""Starting weights, scaled so that signals neither die nor explode from layer to layer."""

from __future__ import annotations

import math
from typing import Any

import numpy as np


def glorot(shape: tuple[int, int], seed: Any = None) -> np.ndarray[Any, Any]:
    """Uniform weights of shape (outputs, inputs) and variance 2 / (inputs + outputs)."""
    return _uniform(shape, 2 / sum(shape), seed)


def he(shape: tuple[int, int], seed: Any = None) -> np.ndarray[Any, Any]:
    """Uniform weights of shape (outputs, inputs) and variance 2 / inputs, which suits ReLU."""
    return _uniform(shape, 2 / shape[1], seed)


def _uniform(shape: tuple[int, int], variance: float, seed: Any) -> np.ndarray[Any, Any]:
    limit = math.sqrt(3 * variance)
    return np.random.default_rng(seed).uniform(-limit, limit, shape)
