"""Makes each epoch happen whole or not at all, and remembers the best one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from autograd_core import Tensor

from ..checks import Array
from ..modules.module import Module
from ..modules.state import State, modules_of
from ..optim.optimizer import Optimizer
from .examples import Function
from .history import History


class DivergenceError(FloatingPointError):
    """Training made the loss or a weight NaN or infinite.

    The model and the optimizer are as the last finished epoch left them.

    Attributes
    ----------
    history : History
        The epochs that were finished.
    """

    history: History


class Snapshot(NamedTuple):
    """A model and its optimizer at one moment."""

    steps: int
    state: State

    @property
    def arrays(self) -> dict[Tensor, Array]:
        """What each Tensor held."""
        return dict(self.state.tensors)


class Trainer:
    """A model in training, with its optimizer, its history, and snapshots to go back to."""

    start: Snapshot  # from before the current epoch

    def __init__(self, model: Function, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(
                f"fit takes (model, loss, optimizer, x, y), and got a {type(optimizer).__name__} "
                "as the optimizer. Pass one such as nn.Adam(model.parameters())."
            )
        self.model, self.optimizer, self.history = model, optimizer, History()
        self.modules = [model] if isinstance(model, Module) else modules_of(model)
        self.best: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        """Copy the state of the model and of the optimizer."""
        tensors = [*self.optimizer.parameters, *self.optimizer._state().values()]
        return Snapshot(self.optimizer.steps, State(self.modules, tensors))

    def restore(self, snapshot: Snapshot) -> None:
        """Put the model and the optimizer back as they were."""
        snapshot.state.restore()
        self.optimizer.steps = snapshot.steps
        self.optimizer.zero_grad()

    def keep_as_best(self) -> None:
        """Remember the epoch that has just finished as the best so far."""
        self.best, self.history.best_epoch = self.snapshot(), len(self.history.loss) - 1

    @contextmanager
    def undoing_on_error(self) -> Iterator[None]:
        """If the block raises, or Ctrl-C stops it, undo all that it did to model and optimizer."""
        self.start = self.snapshot()
        try:
            with np.errstate(all="ignore"):  # `require_finite` reports an overflow
                yield
        except BaseException:
            self.restore(self.start)
            raise

    def is_finite(self, losses: Sequence[float]) -> bool:
        """Whether these losses and all the weights are finite."""
        weights = np.concatenate([p.numpy() for p in self.optimizer.parameters], axis=None)
        return all(map(math.isfinite, losses)) and bool(np.isfinite(weights).all())

    def require_finite(self, losses: Sequence[float]) -> None:
        """Raise `DivergenceError` unless these losses and all the weights are finite."""
        if self.is_finite(losses):
            return
        what = "a weight" if math.isfinite(losses[-1]) else "the loss"
        error = DivergenceError(
            f"training diverged in epoch {len(self.history.loss) + 1}: {what} is no longer finite. "
            f"The weights are back as they were before that epoch. Lower lr (now "
            f"{self.optimizer.lr:g}), standardise the data, or give the optimizer clip_norm. If "
            "that does not help, run the same fit inside `with ag.detect_nonfinite():`, which "
            "finds the op that made the first NaN or infinity."
        )
        self.history.stopped, error.history = "diverged", self.history
        raise error

    def run(
        self,
        advance: Callable[[], Sequence[float]],
        epochs: int,
        *,
        judge: Callable[[History], bool] | None = None,
    ) -> History:
        """The loop over epochs for the estimators and for Dask, which make their own batches.

        `advance()` trains for one epoch, and returns its loss in a list. `judge(history)` says
        whether that epoch is the best so far, and may set `history.stopped`.
        """
        history = self.history
        while len(history.loss) < epochs and not history.stopped:
            with self.undoing_on_error():
                losses = advance()
                self.require_finite(losses)
            history._record(losses, {})
            if judge is not None and judge(history):
                self.keep_as_best()
        return history
