"""ADALINE: the delta rule, applied to the sum before the threshold."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..checks import choice, real
from .history import NO_EXAMPLE, History, Recorder, weighted_sums
from .rule import Rule, Run, epoch_orders


def delta_update(x: np.ndarray, y: float, weights: np.ndarray, lr: float) -> None:
    """w += lr (y − w·x) x, in place, for one example. The bias is the weight of a constant 1."""
    w = weights[:-1]
    delta = lr * (y - w.dot(x) - weights[-1])
    w += delta * x
    weights[-1] += delta


def batch_update(x: np.ndarray, y: np.ndarray, weights: np.ndarray, lr: float) -> None:
    """The mean of every example's delta update, all taken at the same weights."""
    deltas = lr * (y - weighted_sums(x, weights)) / len(x)
    weights[:-1] += deltas @ x
    weights[-1] += deltas.sum()


@dataclass(repr=False, eq=False)
class AdalineHistory(History):
    """A history that also says whether the run's weights `settled`."""

    settled: bool = field(kw_only=True)


class Adaline(Rule):
    """Widrow and Hoff's delta rule, which approaches the least-squares fit to labels of ±1.

    With the constant 1 appended to x, and R the largest norm of such an x:

    ============ ========================== =============
    mode         update                     default lr
    ============ ========================== =============
    "online"     w += lr (y − w·x) x        0.1 / R²
    "normalised" w += lr (y − w·x) x / ‖x‖² 0.1
    "batch"      w += lr mean((y − w·x) x)  1 / mean ‖x‖²
    ============ ========================== =============

    Least squares does not aim to separate the classes. So `settled_` says whether the weights
    stopped moving, and `converged_` also needs every training example to be classified correctly.

    Parameters
    ----------
    mode : {"online", "normalised", "batch"}, default "online"
        The update. The limit of the normalised rule weights each example by 1/‖x‖².
    lr : float, optional
        A fixed step size, below 2 for the normalised rule. With one example at a time, a fixed
        step ends a little away from the limit. So the default is halved whenever the weights rest.
    tol : float, default 1e-4
        The weights have settled when two epochs in a row move them by at most `tol` × their norm.
    max_epochs, shuffle, seed, max_history
        As in `Perceptron`.

    Examples
    --------
    >>> x, y = [[-1.0], [1.0]], [0, 1]
    >>> nn.perceptron.Adaline(mode="batch").fit(x, y).coef_.round(3)
    array([1.])
    """

    def __init__(
        self,
        *,
        mode: str = "online",
        lr: float | None = None,
        tol: float = 1e-4,
        max_epochs: int = 1000,
        shuffle: bool | None = None,
        seed: int | None = None,
        max_history: int = 1000,
    ) -> None:
        self.mode = mode
        self.lr = lr
        self.tol = tol
        self.max_epochs = max_epochs
        self.shuffle = shuffle
        self.seed = seed
        self.max_history = max_history

    def _learn(self, x: np.ndarray, y: np.ndarray, label: Hashable) -> Run:
        squared_norms = np.vecdot(x, x) + 1
        lr = self._step_size(squared_norms)
        scales = 1 / squared_norms if self.mode == "normalised" else np.ones_like(y)
        weights = np.zeros(x.shape[1] + 1, x.dtype)
        recorder = Recorder(self.max_history, weights)
        was_still = False
        for order in epoch_orders(len(x), self.max_epochs, self.shuffle, self.seed):
            before = weights.copy()
            with np.errstate(all="ignore"):  # divergence gets its own error, below
                if self.mode == "batch":
                    batch_update(x, y, weights, lr)
                    recorder.record(NO_EXAMPLE, weights)
                else:
                    for i in range(len(x)) if order is None else order:
                        delta_update(x[i], y[i], weights, lr * scales[i])
                        recorder.record(i, weights)
                move, norm = weights - before, np.linalg.norm(weights)
                still = bool(np.linalg.norm(move) <= self.tol * norm)
            if not np.isfinite(norm):
                raise ValueError(
                    f"Adaline diverged: lr={lr:g} is too large for these inputs. Use less than "
                    f"2/R² = {2 / squared_norms.max():.3g}, or leave lr=None."
                )
            if settled := still and was_still:
                break
            if self.lr is None and self.mode != "batch" and still:
                lr /= 2
            was_still = still
        errors = np.count_nonzero((weighted_sums(x, weights) > 0) != (y > 0))
        failure = None
        if not settled:
            failure = (
                f"its weights were still moving at max_epochs={self.max_epochs}. Standardise x or "
                "raise max_epochs; if the rows are shuffled, lower lr."
            )
        elif errors:
            failure = (
                f"its weights settled, but misclassify {errors} of {len(x)} examples. Expect this "
                "if no plane separates the classes; otherwise Perceptron will find one."
            )
        return Run(weights, AdalineHistory(label, *recorder.arrays(), settled=settled), failure)

    def _step_size(self, squared_norms: np.ndarray) -> float:
        defaults = {
            "online": 0.1 / squared_norms.max(),
            "normalised": 0.1,
            "batch": 1 / squared_norms.mean(),  # no curvature of the error exceeds mean ‖x‖²
        }
        default = choice("mode", self.mode, defaults)
        real("tol", self.tol)
        if self.lr is None:
            return float(default)
        real("lr", self.lr, zero=False)
        if self.mode == "normalised" and self.lr >= 2:
            raise ValueError(f"The normalised rule is stable only for 0 < lr < 2, got {self.lr}.")
        return float(self.lr)

    def _summarise(self, runs: list[Any]) -> None:
        self.settled_ = all(run.history.settled for run in runs)
