"""Small data sets that need no download, and a reader of MNIST-style folders."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..checks import Array
from ..migration import publish as _publish
from .idx_files import idx
from .shapes import circles, moons, spirals

__all__ = ["alice", "circles", "digits", "idx", "iris", "moons", "spirals"]


def digits() -> tuple[Array, Array]:
    """Load 1,797 handwritten digits of 8 × 8 pixels.

    Returns
    -------
    x : ndarray of float32, shape (1797, 64)
        One image in each row, with pixels from 0 to 1.
    y : ndarray of int64, shape (1797,)
        The digit that each image shows.

    Examples
    --------
    >>> x, y = nn.datasets.digits()
    >>> x.shape, y[:3].tolist()
    ((1797, 64), [0, 1, 2])
    """
    x, y = _embedded("digits")
    return x.astype(np.float32) / 16, y


def iris() -> tuple[Array, Array]:
    """Load the measurements of 150 iris flowers.

    Returns
    -------
    x : ndarray, shape (150, 4)
        Sepal length, sepal width, petal length and petal width, in cm.
    y : ndarray of int64, shape (150,)
        The species: 0 is setosa, 1 is versicolor and 2 is virginica.

    Examples
    --------
    >>> x, y = nn.datasets.iris()
    >>> x[0].tolist(), int(y[0])
    ([5.1, 3.5, 1.4, 0.2], 0)
    """
    return _embedded("iris")


def alice() -> str:
    """Load the first four chapters of Lewis Carroll's "Alice's Adventures in Wonderland".

    Returns
    -------
    str
        The text, in ASCII.

    Examples
    --------
    >>> "White Rabbit" in nn.datasets.alice()
    True
    """
    return Path(__file__).with_name("alice.txt").read_text("ascii")


def _embedded(name: str) -> tuple[Array, Array]:
    with np.load(Path(__file__).with_name(f"{name}.npz"), allow_pickle=False) as file:
        return file["x"], file["y"].astype(np.int64)


_publish(__name__)
