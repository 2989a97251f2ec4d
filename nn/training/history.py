"""What `fit` recorded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..checks import choice
from .canvas import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class History:
    """The record of a `fit`. Each list has one number for each epoch.

    Attributes
    ----------
    loss : list of float
        The mean loss of the epoch's batches, each measured before its update.
    val_loss : list of float
        The loss on the validation data at the end of the epoch.
    metrics : dict of lists
        The metrics at the end of the epoch, under keys such as "accuracy" and "val_accuracy".
    best_epoch : int or None
        The index of the epoch that early stopping went back to. It is None without `patience`, and
        if the best epoch belongs to an earlier `fit`.
    stopped : None, "patience", "callback" or "diverged"
        Why training ended early.
    threshold : float or None
        The value above which a single output means class 1, if the loss determines it.
    """

    threshold: float | None = None

    def __init__(self) -> None:
        self.loss: list[float] = []
        self.val_loss: list[float] = []
        self.metrics: dict[str, list[float]] = {}
        self.best_epoch: int | None = None
        self.stopped: str | None = None

    def _record(self, losses: Sequence[float], scores: dict[str, float]) -> None:
        self.loss += losses
        for name, score in scores.items():
            if name == "val_loss":
                self.val_loss.append(score)
            else:
                self.metrics.setdefault(name, []).append(score)

    def _latest(self) -> str:
        curves = {"loss": self.loss, "val_loss": self.val_loss, **self.metrics}
        return ", ".join(f"{name}={curve[-1]:.4g}" for name, curve in curves.items() if curve)

    def plot(self, ax: Axes | None = None, *, metric: str = "loss") -> Axes:
        """Draw the learning curves for the training data and the validation data.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw. By default a new figure is made.
        metric : str
            "loss", or the name of a metric.

        Returns
        -------
        matplotlib Axes
        """
        curves = {"loss": self.loss, "val_loss": self.val_loss, **self.metrics}
        choice("metric", metric, {name: name for name in curves if not name.startswith("val_")})
        ax = axes(ax)
        for label, name in (("training", metric), ("validation", f"val_{metric}")):
            if values := curves.get(name):
                marker = "o" if len(values) <= 30 else None
                ax.plot(range(1, len(values) + 1), values, marker=marker, markersize=4, label=label)
        if self.best_epoch is not None:
            ax.axvline(self.best_epoch + 1, color="grey", linestyle=":", label="best epoch")
        if losses := self.loss + self.val_loss:
            ax.legend()
            if metric == "loss" and 0 < 30 * min(losses) < max(losses):
                ax.set_yscale("log")
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        ax.set(xlabel="epoch", ylabel=literal(metric))
        return ax

    def __repr__(self) -> str:
        stopped = self.stopped and f"stopped={self.stopped!r}"
        details = [f"epochs={len(self.loss)}", self._latest(), stopped]
        return f"History({', '.join(filter(None, details))})"
