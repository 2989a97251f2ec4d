"""Early stopping, and how it goes on from one `fit` to the next."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..checks import real, whole
from ..optim.optimizer import Optimizer
from .history import History


class EarlyStopping:
    """Stops training when the validation loss, or else the training loss, no longer falls.

    `fit` ends by going back to the best epoch, which undoes the epochs after it. So the next `fit`
    can go on from here only by repeating those. `save` notes on the optimizer what that needs.
    """

    def __init__(self, optimizer: Optimizer, patience: int, min_delta: float) -> None:
        self.optimizer = optimizer
        self.patience, self.min_delta = whole("patience", patience), real("min_delta", min_delta)
        self.lowest = math.inf  # the best epoch's loss
        self.to_beat = math.inf  # a loss below this counts as progress
        self.waited = 0  # the number of epochs since the last progress
        self.undone: list[float] = []  # the learning rate of each epoch since the best one

    @property
    def is_over(self) -> bool:
        """Whether the patience is used up."""
        return self.waited >= self.patience

    def judge(self, history: History) -> bool:
        """Count the latest epoch, and return whether it is the best one so far."""
        loss = (history.val_loss or history.loss)[-1]
        self.waited += 1
        if loss < self.to_beat:
            self.to_beat, self.waited = loss - self.min_delta, 0
        if self.is_over:
            history.stopped = "patience"
        if loss < self.lowest:
            self.lowest, self.undone = loss, []
            return True
        self.undone.append(float(self.optimizer.lr))
        return False

    def save(self, loss: float) -> None:
        """Note the progress on the optimizer. `loss` is measured at the best epoch's weights."""
        waited, undone = self.waited, self.undone
        if self.is_over:  # a later fit makes a new attempt from the best epoch
            waited, undone = waited - len(undone), []
        self.optimizer._early_stopping = {
            "run": [*self._settings(), loss],
            "progress": [self.to_beat, self.lowest, waited],
            "undone": undone,
        }

    def resume(self, measure_loss: Callable[[], float]) -> bool:
        """Take up the saved progress, if the settings and the loss are still as `save` noted them.

        Another loss means other weights, data or loss function. The old scores then say nothing.
        """
        saved = self.optimizer._early_stopping
        if saved is None or saved["run"][:-1] != self._settings():
            return False
        if not math.isclose(measure_loss(), saved["run"][-1], rel_tol=1e-6):
            return False
        self.to_beat, self.lowest, waited = saved["progress"]
        self.waited, self.undone = int(waited), list(saved["undone"])
        return True

    def _settings(self) -> list[float]:
        return [self.optimizer.steps, float(self.optimizer.lr), self.patience, self.min_delta]
