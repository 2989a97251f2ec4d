"""Pictures of training. Each draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from autograd_core import Tensor, no_grad
from autograd_core.extend import Data

from ..checks import whole
from ..probability.arithmetic import numbers
from ..training.canvas import axes, literal
from ..training.examples import table
from ..training.history import History
from ..training.metrics import decisions, predicted_classes
from ..training.predicting import predict
from .plane import class_labels, grid, labelled_points, with_columns_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Classifier(Protocol):
    """A fitted rule or estimator, which gives a label for each row."""

    def predict(self, x: Any, /) -> ArrayLike: ...


def learning_curves(history: History, ax: Axes | None = None, *, metric: str = "loss") -> Axes:
    """Draw the loss or a metric over the epochs, for training and for validation.

    Parameters
    ----------
    history : History
        What `fit` returned.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    metric : str, default "loss"
        "loss", or the name of one of the metrics that `fit` was given.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> history = nn.History()
    >>> history.loss = [0.9, 0.5, 0.4]
    >>> nn.plots.learning_curves(history).get_xlabel()
    'epoch'
    """
    return History.plot(history, ax, metric=metric)


def decision_boundary(
    model: Callable[..., Data] | Classifier,
    x: ArrayLike,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    threshold: float | None = None,
    resolution: int = 300,
) -> Axes:
    """Draw the region that a classifier of two features gives to each class, and the examples.

    Parameters
    ----------
    model : callable, or an object with `predict`
        A network, whose outputs are read as `accuracy` reads them, or a fitted rule or estimator.
    x : array_like, shape (n, 2)
        The examples. The columns of a DataFrame name the axes.
    y : array_like, shape (n,) or (n, k)
        Their labels, or one-hot rows. Labels that are not class indices are matched to a
        network's classes in sorted order.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    threshold : float, optional
        Needed for a network with one output: 0 for a logit, and 0.5 for a probability.
    resolution : int, default 300
        The number of grid points along each axis.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> x, y = nn.datasets.moons(50, seed=0)
    >>> ax = nn.plots.decision_boundary(nn.MLP([2, 4, 1], seed=0), x, y, threshold=0)
    """
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    points, labels = labelled_points("decision_boundary", x, y)
    across, up = grid(points, 0.1, resolution)
    mesh = np.column_stack([across.ravel(), up.ravel()])
    mesh = with_columns_of(x, mesh)
    if hasattr(model, "predict"):
        guesses = np.asarray(model.predict(mesh))
    else:
        guesses, count = predicted_classes(predict(model, mesh), threshold)
        guesses = class_labels("decision_boundary", labels, count)[guesses]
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
    loss: Callable[[Tensor], Data],
    path: Data | Mapping[str, Data] | None = None,
    ax: Axes | None = None,
    *,
    limits: Sequence[Sequence[float]] | None = None,
    resolution: int = 60,
    levels: int | ArrayLike | None = None,
) -> Axes:
    """Draw the contours of a loss over two weights, and the path that an optimizer took.

    Parameters
    ----------
    loss : callable
        Takes the weights as a Tensor of shape (2,), and returns one number.
    path : array_like of shape (steps, 2), or a dict of them, optional
        The weights after each step. The keys of a dict name its paths in a legend.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    limits : ((left, right), (bottom, top)), optional
        The region to draw. By default it fits the paths.
    resolution : int, default 60
        The number of grid points along each axis.
    levels : int or array_like, optional
        The number of evenly spaced contours, or their heights.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = nn.plots.loss_surface(lambda w: w @ w, [[1, 1], [0.5, 0.5], [0, 0]], resolution=10)
    """
    named = {} if path is None else path if isinstance(path, Mapping) else {"path": path}
    paths = {name: table("path", points) for name, points in named.items()}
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
    if levels is None:  # even steps in √loss give evenly spaced rings for a quadratic loss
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
    if isinstance(path, Mapping):
        ax.legend()
    return ax


def confusion_matrix(
    output: Data,
    target: Data,
    ax: Axes | None = None,
    *,
    names: Sequence[object] | None = None,
    threshold: float | None = None,
) -> Axes:
    """Draw how often each actual class (a row) was predicted as each class (a column).

    Parameters
    ----------
    output : array_like, shape (n, k), (n, 1) or (n,)
        A network's outputs, or predicted class indices. They are read as `accuracy` reads them.
    target : array_like, shape (n,) or (n, k)
        Class indices, or one-hot rows.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    names : sequence, optional
        A name for each class.
    threshold : float, optional
        Needed for a single output: 0 for a logit, and 0.5 for a probability.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = nn.plots.confusion_matrix([0, 1, 1], [0, 0, 1], names=["cat", "dog"])
    >>> ax.images[0].get_array().tolist()
    [[1, 1], [0, 1]]
    """
    least = 2 if names is None else len(names)
    predicted, actual, classes = decisions(output, target, threshold, least)
    if names is not None and len(names) != classes:
        raise ValueError(f"there are {classes} classes and {len(names)} names. Name each class.")
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (actual, predicted), 1)

    ax = axes(ax)
    ax.imshow(counts, cmap="Blues", vmin=0)
    if classes <= 30:  # beyond that, text would hide the picture
        for row, column in np.argwhere(counts):
            colour = "white" if counts[row, column] > counts.max() / 2 else "black"
            count, size = str(counts[row, column]), min(10, 130 / classes)
            ax.text(column, row, count, color=colour, ha="center", va="center", fontsize=size)
        labels = [literal(name) for name in (range(classes) if names is None else names)]
        angle, align = (45, "right") if max(map(len, labels)) > 3 else (0, "center")
        ax.set_xticks(range(classes), labels, rotation=angle, ha=align)
        ax.set_yticks(range(classes), labels)
    ax.set(xlabel="predicted", ylabel="actual")
    return ax
