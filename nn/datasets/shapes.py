"""Two classes of points in the plane that no line separates, made on demand."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..checks import real, whole
from ..seeds import Seed, generator

Points = NDArray[np.float64]
Labelled = tuple[Points, NDArray[np.int64]]


def moons(n: int, noise: float = 0.1, seed: Seed = None) -> Labelled:
    """Make two interlocking half circles of radius 1.

    Parameters
    ----------
    n : int
        The number of points. Each class gets half of them.
    noise : float, default 0.1
        The standard deviation of the Gaussian noise on each coordinate.
    seed : int or numpy.random.Generator, optional
        Makes the points repeatable.

    Returns
    -------
    x : ndarray, shape (n, 2)
        The points, in random order.
    y : ndarray of int64, shape (n,)
        Their labels, 0 or 1.

    Examples
    --------
    >>> x, y = nn.datasets.moons(100, seed=0)
    >>> x.shape, int(y.sum())
    ((100, 2), 50)
    """

    def curve(t: Points, label: int) -> Points:
        arc = _polar(1.0, np.pi * t)
        return np.array([1.0, 0.5]) - arc if label else arc

    return _scatter(curve, n, noise, seed)


def circles(n: int, noise: float = 0.1, seed: Seed = None) -> Labelled:
    """Make a circle of radius 1 with label 0, around a circle of radius ½ with label 1.

    Parameters
    ----------
    n : int
        The number of points. Each class gets half of them.
    noise : float, default 0.1
        The standard deviation of the Gaussian noise on each coordinate.
    seed : int or numpy.random.Generator, optional
        Makes the points repeatable.

    Returns
    -------
    x : ndarray, shape (n, 2)
        The points, in random order.
    y : ndarray of int64, shape (n,)
        Their labels, 0 or 1.

    Examples
    --------
    >>> x, y = nn.datasets.circles(100, seed=0)
    >>> x.shape, int(y.sum())
    ((100, 2), 50)
    """
    return _scatter(lambda t, label: _polar(1 - label / 2, 2 * np.pi * t), n, noise, seed)


def spirals(n: int, noise: float = 0.1, seed: Seed = None) -> Labelled:
    """Make two arms that wind 1½ times around each other, from radius ¼ to 2½.

    Parameters
    ----------
    n : int
        The number of points. Each class gets half of them.
    noise : float, default 0.1
        The standard deviation of the Gaussian noise on each coordinate.
    seed : int or numpy.random.Generator, optional
        Makes the points repeatable.

    Returns
    -------
    x : ndarray, shape (n, 2)
        The points, in random order.
    y : ndarray of int64, shape (n,)
        Their labels, 0 or 1.

    Examples
    --------
    >>> x, y = nn.datasets.spirals(100, seed=0)
    >>> x.shape, int(y.sum())
    ((100, 2), 50)
    """

    def curve(t: Points, label: int) -> Points:
        radius = np.sqrt(0.25**2 + (2.5**2 - 0.25**2) * t)  # about evenly spaced along the arm
        return _polar(radius, np.pi * ((radius - 0.25) / 0.75 + label))

    return _scatter(curve, n, noise, seed)


def _polar(radius: Points | float, angle: Points) -> Points:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _scatter(curve: Callable[[Points, int], Points], n: int, noise: float, seed: Seed) -> Labelled:
    """Half of the points along each class's curve, which runs from t = 0 to 1."""
    n, noise, rng = whole("n", n, least=2), real("noise", noise), generator(seed)
    counts = [n - n // 2, n // 2]
    x = np.concatenate([curve((np.arange(k) + 0.5) / k, label) for label, k in enumerate(counts)])
    y = np.repeat(np.arange(2, dtype=np.int64), counts)
    order = rng.permutation(n)  # so that the first rows are a fair sample
    return x[order] + rng.normal(scale=noise, size=x.shape), y[order]
