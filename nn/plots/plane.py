"""Examples with two features, and a grid over them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..checks import whole
from ..training.examples import Array, examples

__all__ = ["Array", "grid", "labelled_points"]


def labelled_points(owner: str, x: Any, y: Any) -> tuple[Array, Array]:
    """The rows of x, and one label for each."""
    points, labels = examples(x, np.zeros(len(y))).arrays[0], np.asarray(y)
    if points.shape[1:] != (2,):
        raise ValueError(
            f"{owner} draws two features, got x of shape {points.shape}. Train the model on two "
            "columns."
        )
    if labels.ndim == 2:
        labels = labels.argmax(1) if labels.shape[1] > 1 else labels[:, 0]
    return points, labels


def grid(points: Array, margin: float, resolution: int) -> tuple[Array, Array]:
    """A mesh over the points' bounding box, and a margin."""
    low, high = points.min(0).astype(float), points.max(0).astype(float)
    pad = np.where(high > low, margin * (high - low), 1.0)
    lines = np.linspace(low - pad, high + pad, whole("resolution", resolution, least=2))
    across, up = np.meshgrid(lines[:, 0], lines[:, 1])
    return across, up
