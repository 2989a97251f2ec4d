"""The one loop over epochs, which `nn.fit`, `nn.distributed.fit` and the estimators share.

It knows nothing of batches or losses. It keeps the history, and the way back.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import assign

from ..checks import Array
from ..modules.module import Module, RandomKey
from ..optim.optimizers import Optimizer
from .history import History


class DivergenceError(FloatingPointError):
    """Training made the loss or a weight NaN or infinite. `.history` has the epochs before."""

    history: History


class Snapshot(NamedTuple):
    """A model and its optimizer at one moment."""

    steps: int
    arrays: dict[Tensor, Array]
    attributes: list[tuple[Module, str, Any, Any]]  # what each held, and a copy if it is an array


class Trainer:
    """Trains in epochs, each of which happens whole or not at all."""

    def __init__(self, model: Any, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(
                f"fit takes (model, loss, optimizer, x, y), and got a {type(optimizer).__name__} "
                "as the optimizer. Pass one such as nn.Adam(model.parameters())."
            )
        parts = [part for _, part in model._parts()] if isinstance(model, Module) else []
        self.modules = [part for part in parts if isinstance(part, Module)]
        self.keys = [part for part in parts if isinstance(part, RandomKey)]
        self.tensors = [part for part in parts if isinstance(part, Tensor)]
        self.optimizer, self.history = optimizer, History()
        self.best: Snapshot | None = None

    def run(
        self,
        advance: Callable[[int], Sequence[float]],
        epochs: int,
        *,
        score: Callable[[], dict[str, float]] | None = None,
        judge: Callable[[History], bool] | None = None,
        callbacks: Sequence[Callable[[History], Any]] = (),
    ) -> History:
        """Train until `epochs` are done or the history is `stopped`.

        `advance(most)` trains for one epoch or for up to `most`, and returns the loss of each.
        After an epoch, `score()` gives more numbers for the history, `judge(history)` says whether
        it is the `best` so far, and a callback may return True to stop.
        """
        history, last = self.history, self.snapshot()
        one_by_one = bool(score or judge or callbacks)
        while len(history.loss) < epochs and not history.stopped:
            try:
                with np.errstate(all="ignore"):  # an overflow is reported as divergence
                    losses = advance(1 if one_by_one else epochs - len(history.loss))
                    now = self.snapshot()
                    if not all(map(math.isfinite, losses)) or not self._is_finite(now):
                        if len(losses) == 1:
                            raise self._divergence(losses[0])
                        self.restore(last)
                        one_by_one = True  # again, to find the last epoch that was sound
                        continue
                    scores = score() if score else {}
            except BaseException:
                self.restore(last)
                raise
            last = now
            history.loss += losses
            history._record(scores)
            if judge is not None and judge(history):
                self.best, history.best_epoch = last, len(history.loss) - 1
            for callback in callbacks:
                answer = callback(history)
                if answer is True or answer is np.True_:
                    history.stopped = "callback"
            if callbacks:
                last = self.snapshot()  # they may have changed the weights
        return history

    def snapshot(self) -> Snapshot:
        optimizer = self.optimizer
        tensors = {*self.tensors, *optimizer.parameters, *optimizer._state().values()}
        # An eager `forward` may keep its state in a plain array, or bind a new Tensor each time.
        attributes = [
            (module, name, x, None if isinstance(x, Tensor) else x.copy())
            for module in self.modules
            for name, x in vars(module).items()
            if isinstance(x, Tensor) or (type(x) is np.ndarray and x.flags.writeable)
        ]
        return Snapshot(optimizer.steps, {x: x.numpy() for x in tensors}, attributes)

    def restore(self, snapshot: Snapshot) -> None:
        self.optimizer.steps = snapshot.steps
        for tensor, array in snapshot.arrays.items():
            assign(tensor, array)
        for module, name, x, entries in snapshot.attributes:
            vars(module)[name] = x
            if entries is not None:
                x[...] = entries
        self.optimizer.zero_grad()

    def _is_finite(self, snapshot: Snapshot) -> bool:
        weights = np.concatenate([snapshot.arrays[p] for p in self.optimizer.parameters], axis=None)
        return bool(np.count_nonzero(np.isfinite(weights)) == weights.size)

    def _divergence(self, loss: float) -> DivergenceError:
        what = "a weight" if math.isfinite(loss) else "the loss"
        error = DivergenceError(
            f"training diverged in epoch {len(self.history.loss) + 1}: {what} is no longer finite. "
            f"The weights are back as they were before that epoch. Lower lr (now "
            f"{self.optimizer.lr:g}), standardise the data, or give the optimizer clip_norm."
        )
        self.history.stopped, error.history = "diverged", self.history
        return error
