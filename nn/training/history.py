"""What `fit` recorded."""

from __future__ import annotations

from typing import Any

from ..checks import choice
from .canvas import axes, literal


class History:
    """One number an epoch in each list.

    `loss` is the mean over the epoch's batches, each taken before its update. `val_loss` and
    `metrics` (with keys such as "accuracy" and "val_accuracy") are taken at the epoch's end.
    `best_epoch` indexes the epoch whose weights early stopping restored. `stopped` is None,
    "patience", "callback" or "diverged".
    """

    threshold: float | None = None

    def __init__(self) -> None:
        self.loss: list[float] = []
        self.val_loss: list[float] = []
        self.metrics: dict[str, list[float]] = {}
        self.best_epoch: int | None = None
        self.stopped: str | None = None

    def _record(self, scores: dict[str, float]) -> None:
        for name, score in scores.items():
            if name in ("loss", "val_loss"):
                getattr(self, name).append(score)
            else:
                self.metrics.setdefault(name, []).append(score)

    def _latest(self) -> str:
        curves = {"loss": self.loss, "val_loss": self.val_loss, **self.metrics}
        return ", ".join(f"{name}={curve[-1]:.4g}" for name, curve in curves.items() if curve)

    def plot(self, ax: Any = None, *, metric: str = "loss") -> Any:
        """Draw the learning curves of the loss or a metric, and return the matplotlib axes."""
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
