"""Examples with two features, their classes, and a grid over them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, is_frame, whole
from ..training.examples import examples


def labelled_points(owner: str, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """The rows of x, and one label for each."""
    labels = np.asarray(y)
    points = examples(x, np.zeros(len(labels))).arrays[0]
    if points.shape[1:] != (2,):
        raise ValueError(
            f"{owner} draws two features, got x of shape {points.shape}. Train the model on two "
            "columns."
        )
    if labels.ndim == 2:
        labels = labels.argmax(1) if labels.shape[1] > 1 else labels[:, 0]
    return points, labels


def class_labels(owner: str, labels: Array, count: int) -> Array:
    """The label of each of a network's classes: its index, or else the labels in sorted order."""
    if np.isin(labels, range(count)).all():
        return np.arange(count)
    names = np.unique(labels)  # such as −1 and 1, or words
    if len(names) != count:
        raise ValueError(
            f"{owner} shows a classifier. The model has {count} classes, but y has {len(names)} "
            "different values. Pass class labels, and give the model an output for each class."
        )
    return names


def with_columns_of(x: Any, points: Array) -> Any:
    """The points as a DataFrame if x is one, since a model may take its columns by name."""
    return type(x)(points, columns=x.columns) if is_frame(x) else points


def grid(points: Array, margin: float, resolution: int) -> tuple[Array, Array]:
    """A mesh over the points' bounding box, with a margin on each side."""
    low, high = points.min(0).astype(float), points.max(0).astype(float)
    pad = np.where(high > low, margin * (high - low), 1.0)
    lines = np.linspace(low - pad, high + pad, whole("resolution", resolution, least=2))
    across, up = np.meshgrid(lines[:, 0], lines[:, 1])
    return across, up
