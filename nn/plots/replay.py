"""`Replay`: a network on two features, epoch by epoch."""

from __future__ import annotations

import os
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from autograd_core import Tensor, extend, softmax

from ..checks import Array, column_names, real, whole
from ..modules.module import Module
from ..training.columns import remembered_columns
from ..training.history import History
from ..training.metrics import class_scores
from . import panels
from .plane import class_labels, grid, labelled_points

if TYPE_CHECKING:
    from autograd_core.extend import Player

FINE, COARSE = 64, 16  # grid points along a side of the boundary's map, and of a unit's map
MOST_UNITS, MOST_LAYERS, MOST_POINTS = 32, 4, 600  # more would be too small to see


class Replay:
    """Record a classifier of two features while it trains, and play the training back.

    Make it before training, and pass it to `fit` in `callbacks=[...]`. In a loop of your own, call
    `record(loss)` after each epoch. A notebook shows it as a player with three panels: the
    decision boundary, each hidden unit's output, and the loss.

    Parameters
    ----------
    model : Module
        A network with two inputs and at most ten classes.
    x : array_like, shape (n, 2)
        The examples to draw. The columns of a DataFrame name the axes.
    y : array_like, shape (n,) or (n, k)
        Their labels, or one-hot rows.
    threshold : float, optional
        Needed for a model with one output: 0 for a logit, and 0.5 for a probability. `fit`
        supplies it when the loss is a binary cross-entropy. You can also set the attribute
        `threshold` after training.
    max_frames : int, default 40
        The largest number of epochs to keep. They are evenly spaced.
    fps : float, default 6
        Frames per second.

    Examples
    --------
    >>> x, y = nn.datasets.moons(20, seed=0)
    >>> model = nn.MLP([2, 4, 2], seed=0)
    >>> replay, optimizer = nn.plots.Replay(model, x, y), nn.Adam(model.parameters())
    >>> _ = nn.fit(model, nn.cross_entropy, optimizer, x, y, 3, callbacks=[replay], progress=False)
    >>> replay.epochs
    [0, 1, 2, 3]
    """

    threshold: float | None = None
    _columns: list[str] | None = None

    def __init__(
        self,
        model: Module,
        x: ArrayLike,
        y: ArrayLike,
        *,
        threshold: float | None = None,
        max_frames: int = 40,
        fps: float = 6,
    ) -> None:
        if not isinstance(model, Module):
            raise TypeError(
                f"Replay needs an nn.Module, got {type(model).__name__}. For a perceptron rule, "
                "use nn.perceptron.animate."
            )
        self._model, self._most = model, whole("max_frames", max_frames, least=2)
        self.threshold, self._fps = threshold, real("fps", fps, zero=False)
        self._points, self._labels = labelled_points("Replay", x, y)
        self._columns = column_names(x)
        self._axes = self._columns or ["x₁", "x₂"]
        self._losses: list[tuple[float, float]] = []  # in training and in validation
        self._states, self._stride = {0: model.state_dict()}, 1
        # Refuse a model that cannot be shown before it trains. `fit` may yet give the threshold.
        self._frame(self._copy(), 0, threshold or 0.0)

    def __call__(self, history: History) -> None:
        """Record the epoch that `fit` has just finished."""
        if self.threshold is None:
            self.threshold = history.threshold
        self.record(history.loss[-1], history.val_loss[-1] if history.val_loss else None)

    def record(self, loss: float | Tensor, val_loss: float | Tensor | None = None) -> None:
        """Record the weights as they are now, and the loss of the epoch that has just ended.

        Parameters
        ----------
        loss : float or Tensor
            The training loss.
        val_loss : float or Tensor, optional
            The validation loss.

        Examples
        --------
        >>> replay = nn.plots.Replay(nn.MLP([2, 2]), *nn.datasets.moons(20))
        >>> replay.record(0.7)
        >>> replay
        <Replay: 2 frames of 1 epochs>
        """
        first, second = (np.nan if x is None else _number(x) for x in (loss, val_loss))
        self._losses.append((first, second))
        epoch = len(self._losses)
        # The length of the run is not known, so drop every second frame when there are too many.
        if -(-epoch // self._stride) >= self._most:
            self._stride *= 2
        self._states = {k: state for k, state in self._states.items() if k % self._stride == 0}
        self._states[epoch] = self._model.state_dict()

    @property
    def epochs(self) -> list[int]:
        """The epoch of each frame. 0 is the network before training."""
        return list(self._states)

    def __len__(self) -> int:
        return len(self._states)

    def player(self) -> Player:
        """Draw all the frames.

        Returns
        -------
        Player
            The HTML of a player, which a notebook shows.

        Examples
        --------
        >>> player = nn.plots.Replay(nn.MLP([2, 2]), *nn.datasets.moons(20)).player()
        """
        model = self._copy()
        frames = [self._frame(model, epoch, self.threshold) for epoch in self._states]
        return extend.Player(frames, title="Training, epoch by epoch", fps=self._fps)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the player as one web page that needs no other file and no network.

        Parameters
        ----------
        path : str or path
            The file to write. Its name ends in ".html".
        """
        self.player().save(path)

    def _repr_html_(self) -> str:
        return self.player()._repr_html_()

    def __repr__(self) -> str:
        return f"<Replay: {len(self)} frames of {len(self._losses)} epochs>"

    def _copy(self) -> Module:
        return deepcopy(self._model).eval()

    def _frame(self, model: Module, epoch: int, threshold: float | None) -> tuple[str, list[str]]:
        """The caption and the three panels of one epoch."""
        model.load_state_dict(self._states[epoch])
        points, (fine, view) = self._points, self._mesh(FINE)
        with np.errstate(all="ignore"):
            scores = _probabilities(self._run(model, np.concatenate([fine, points])), threshold)
            hidden = _hidden_layers(self._run(model, self._mesh(COARSE)[0]))[:MOST_LAYERS]
        classes = _class_indices(self._labels, scores.shape[1])
        right = np.mean(scores[len(fine) :].argmax(1) == classes)
        some = np.random.default_rng(0).permutation(len(points))[:MOST_POINTS]
        maps = [np.nan_to_num(h.T[:MOST_UNITS]).reshape(-1, COARSE, COARSE) for h in hidden]
        training, validation = np.reshape(self._losses, (-1, 2)).T
        curves = {"training": training}
        if np.isfinite(validation).any():
            curves["validation"] = validation
        field = scores[: len(fine)].reshape(FINE, FINE, -1)
        when = f"Epoch {epoch:,}: loss {training[epoch - 1]:.3g}," if epoch else "Before training:"
        return f"{when} {right:.1%} right", [
            panels.boundary(field, points[some], classes[some], view, self._axes),
            panels.units(maps, [h.shape[1] for h in hidden]),
            panels.losses(curves, epoch, len(self._losses)),
        ]

    def _run(self, model: Module, points: Array) -> Tensor:
        """The model's output, with the columns in the order that the model was fitted on."""
        fitted = remembered_columns(self._model).get("x")
        if fitted and self._columns and fitted != self._columns:
            if sorted(fitted) != sorted(self._columns):
                raise ValueError(
                    f"Replay: x has the columns {self._columns}, and the model was fitted on "
                    f"{fitted}. Rename them, or pass x.to_numpy()."
                )
            points = points[:, [self._columns.index(name) for name in fitted]]
        # The input is tracked, so that a frozen model has a graph too.
        return model(Tensor(points, requires_grad=True))

    def _mesh(self, size: int) -> tuple[Array, Array]:
        """The centres of an image's pixels, row by row from the top, and the image's corners."""
        across, up = grid(self._points, 0.1, 2 * size + 1)
        corners = np.array([[across.min(), up.min()], [across.max(), up.max()]])
        return np.stack([across, up], -1)[-2::-2, 1::2].reshape(-1, 2), corners


def _number(x: float | Tensor) -> float:
    return float(x.item() if hasattr(x, "item") else x)


def _probabilities(output: Tensor, threshold: float | None) -> Array:
    """Each class's probability at each point, which sets how strong the colour is."""
    values = np.nan_to_num(output.numpy().astype(float)).reshape(len(output), -1)
    if values.shape[1] == 1 and threshold == 0.5:
        return np.hstack([1 - values, values])
    return softmax(class_scores(values, threshold))


def _hidden_layers(output: Tensor) -> list[Array]:
    """The input of each matrix product after the first, read from the graph in order."""
    nodes: list[Any] = extend.ancestors([output], tracked_only=False)
    depths: dict[Any, int] = {}
    layers: dict[Any, None] = {}
    for node in nodes:
        depths[node] = max((depths.get(parent, 0) for parent in node.parents), default=0)
        if node.op is not None and node.op.name in ("matmul", "matmul_t"):
            rows = node.parents[0]
            if depths.get(rows) and rows.shape[:-1] == output.shape[:1]:
                layers[rows] = None
            depths[node] += 1
    return [rows.numpy() for rows in layers]


def _class_indices(labels: Array, count: int) -> Array:
    if count > len(panels.COLOURS):
        raise ValueError(
            f"Replay shows up to {len(panels.COLOURS)} classes, and the model has {count} outputs. "
            "Use nn.plots.decision_boundary."
        )
    return np.searchsorted(class_labels("Replay", labels, count), labels)
