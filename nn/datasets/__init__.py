"""Small data sets that need no download, and a reader of MNIST-style folders."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from .idx_files import idx
from .shapes import circles, moons, spirals

__all__ = ["alice", "circles", "digits", "idx", "iris", "moons", "spirals"]

Array = np.ndarray[Any, Any]


def digits() -> tuple[Array, Array]:
    """1,797 handwritten digits as (x, y): rows of 8 × 8 float32 pixels in [0, 1], and labels."""
    x, y = _embedded("digits")
    return x.astype(np.float32) / 16, y


def iris() -> tuple[Array, Array]:
    """150 irises as (x, y): sepal length and width, petal length and width in cm, and species.

    The species are 0 setosa, 1 versicolor and 2 virginica.
    """
    return _embedded("iris")


def alice() -> str:
    """The first four chapters of Lewis Carroll's "Alice's Adventures in Wonderland", in ASCII."""
    return Path(__file__).with_name("alice.txt").read_text("ascii")


def _embedded(name: str) -> tuple[Array, Array]:
    with np.load(Path(__file__).with_name(f"{name}.npz"), allow_pickle=False) as file:
        return file["x"], file["y"].astype(np.int64)
