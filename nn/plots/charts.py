"""Pictures of training. Each draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from autograd_core import Tensor, no_grad

from ..checks import whole
from ..probability.arithmetic import numbers
from ..training.canvas import axes, literal
from ..training.examples import table
from ..training.history import History
from ..training.metrics import decisions, predicted_classes
from ..training.predicting import predict
from .plane import grid, labelled_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def learning_curves(history: History, ax: Axes | None = None, *, metric: str = "loss") -> Axes:
    """The loss or a metric over the epochs, in training and in validation."""
    return History.plot(history, ax, metric=metric)


def decision_boundary(
    model: Any,
    x: ArrayLike,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    threshold: float | None = None,
    resolution: int = 300,
) -> Axes:
    """The regions that a classifier of two features gives each class, under the examples.

    `model` is a network, whose outputs are read as `accuracy` reads them, or has `.predict`.
    """
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    points, labels = labelled_points("decision_boundary", x, y)
    across, up = grid(points, 0.1, resolution)
    mesh = np.column_stack([across.ravel(), up.ravel()])
    if hasattr(model, "predict"):
        guesses = np.asarray(model.predict(mesh))
    else:
        guesses, count = predicted_classes(predict(model, mesh), threshold)
        if not np.isin(labels, range(count)).all() and len(np.unique(labels)) == count:
            guesses = np.unique(labels)[guesses]  # such as −1 and 1, or names
    classes = np.union1d(labels, guesses)
    palette = (
        colormaps["tab10"] if len(classes) <= 10 else colormaps["turbo"].resampled(len(classes))
    )
    colours = palette(np.arange(len(classes)))

    ax = axes(ax)
    ax.imshow(
        np.searchsorted(classes, guesses).reshape(across.shape),
        cmap=ListedColormap(colours),
        vmin=-0.5,
        vmax=len(classes) - 0.5,
        extent=(across.min(), across.max(), up.min(), up.max()),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        alpha=0.25,
    )
    for name, colour in zip(classes, colours, strict=True):
        label = literal(f"{name:g}" if isinstance(name, np.floating) else name)
        ax.scatter(*points[labels == name].T, color=colour, edgecolor="white", label=label)
    first, second = map(literal, x.columns) if hasattr(x, "columns") else ("$x_1$", "$x_2$")
    ax.set(xlabel=first, ylabel=second)
    ax.legend(title="class")
    return ax


def loss_surface(
    loss: Callable[[Any], Any],
    path: Any = None,
    ax: Axes | None = None,
    *,
    limits: Sequence[Sequence[float]] | None = None,
    resolution: int = 60,
    levels: int | ArrayLike | None = None,
) -> Axes:
    """The contours of `loss(w)` over two weights, with the path that an optimizer took.

    `path` lists the points w, or is a dict of such lists by name. `limits` is
    ((left, right), (bottom, top)); by default the picture fits the paths. `levels` lists the
    heights of the contours, or counts evenly spaced ones.
    """
    paths = {} if path is None else path if isinstance(path, dict) else {"path": path}
    paths = {name: table("path", points) for name, points in paths.items()}
    corners = list(paths.values()) if limits is None else [table("limits", limits).T]
    if not corners or any(points.shape[1:] != (2,) for points in [*corners, *paths.values()]):
        raise ValueError(
            "loss_surface needs a path of shape (steps, 2), or limits=((left, right), (bottom, "
            f"top)); got shapes {[points.shape for points in [*paths.values(), *corners]]}."
        )
    known = np.concatenate(corners)
    across, up = grid(known[np.isfinite(known).all(1)], 0.3 if limits is None else 0, resolution)
    with no_grad(), np.errstate(all="ignore"):
        mesh = np.column_stack([across.ravel(), up.ravel()])
        heights = np.ma.masked_invalid([numbers(loss(Tensor(w))).item() for w in mesh])
    if not heights.count():
        raise ValueError("loss_surface: the loss is nowhere finite here. Choose other limits.")
    if levels is None:  # evenly spaced in √loss: even rings round a bowl, and a valley still shows
        levels = heights.min() + np.ptp(heights.compressed()) * np.linspace(0, 1, 16) ** 2
    elif np.ndim(levels) == 0:
        levels = np.linspace(heights.min(), heights.max(), whole("levels", levels, least=2))
    levels = np.unique(levels)
    if len(levels) == 1:
        levels = levels + np.array([-0.5, 0.5])

    from matplotlib.colors import BoundaryNorm

    ax = axes(ax)
    norm = BoundaryNorm(levels, 256)
    filled = ax.contourf(
        across, up, heights.reshape(across.shape), levels, cmap="Greys", norm=norm, alpha=0.6
    )
    ax.figure.colorbar(filled, ax=ax, label="loss", format="%.3g")
    for name, points in paths.items():
        (line,) = ax.plot(*points.T, marker=".", markersize=4, linewidth=1, label=literal(name))
        ax.scatter(*points[0], facecolor="white", edgecolor=line.get_color(), zorder=3)
    ax.set(xlabel="$w_1$", ylabel="$w_2$", xlim=across[0, [0, -1]], ylim=up[[0, -1], 0])
    if isinstance(path, dict):
        ax.legend()
    return ax


def confusion_matrix(
    output: Any,
    target: Any,
    ax: Axes | None = None,
    *,
    names: Sequence[Any] | None = None,
    threshold: float | None = None,
) -> Axes:
    """How often each actual class (a row) was predicted as each class (a column).

    `output` holds integer class indices, or a network's outputs, read as `accuracy` reads them.
    """
    output, target = table("output", output), table("target", target)
    if output.ndim == 1 and output.dtype.kind != "f":
        if output.min() < 0:
            raise ValueError(f"label {output.min()} is no class index. Number the classes from 0.")
        largest = target.shape[1] - 1 if target.ndim == 2 else target.max()
        least = 2 if names is None else len(names)
        output = output[:, None] == np.arange(max(int(output.max()) + 1, int(largest) + 1, least))
    predicted, actual, classes = decisions(output, target, threshold)
    if names is not None and len(names) != classes:
        raise ValueError(f"there are {classes} classes and {len(names)} names. Name each class.")
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (actual, predicted), 1)

    ax = axes(ax)
    ax.imshow(counts, cmap="Blues", vmin=0)
    if classes <= 30:  # beyond that, text would hide the picture
        for row, column in np.argwhere(counts):
            colour = "white" if counts[row, column] > counts.max() / 2 else "black"
            style = {"ha": "center", "va": "center", "fontsize": min(10, 130 / classes)}
            ax.text(column, row, str(counts[row, column]), color=colour, **style)
        labels = [literal(name) for name in (range(classes) if names is None else names)]
        slanted = {"rotation": 45, "ha": "right"} if max(map(len, labels)) > 3 else {}
        ax.set_xticks(range(classes), labels, **slanted)
        ax.set_yticks(range(classes), labels)
    ax.set(xlabel="predicted", ylabel="actual")
    return ax
