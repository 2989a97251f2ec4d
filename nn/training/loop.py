"""The training loop. `fit` checks its arguments, and then calls `train`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core import Tensor

from ..modules.state import training_mode
from .batches import Batches
from .examples import Function, batch_loss
from .history import History
from .trainer import Trainer

if TYPE_CHECKING:
    from .compiled import CompiledEpochs
    from .stopping import EarlyStopping


def train(
    trainer: Trainer,
    loss: Function,
    batches: Batches,
    epochs: int,
    *,
    compiled: CompiledEpochs | None = None,
    evaluate: Callable[[], dict[str, float]] = dict,
    stopping: EarlyStopping | None = None,
    callbacks: Sequence[Callable[[History], object]] = (),
    show_steps: Callable[[int], object] = lambda steps: None,
) -> None:
    """Train `trainer.model` until `trainer.history` has `epochs` epochs, or is stopped."""
    model, optimizer, history = trainer.model, trainer.optimizer, trainer.history

    while len(history.loss) < epochs and not history.stopped:
        with trainer.undoing_on_error():
            with training_mode(model):
                if compiled is not None:
                    # The loop below as native code, which may run several epochs in one call.
                    losses = compiled.run(epochs - len(history.loss), show_steps)
                else:
                    total = 0.0
                    for rows in batches.of_next_epoch(optimizer.steps):
                        x, y, weights = batches.data.batch(rows)
                        if optimizer.needs_closure:  # L-BFGS computes the loss many times a step
                            value = _step_with_closure(optimizer, model, loss, x, y, weights)
                        else:
                            optimizer.zero_grad()
                            value = batch_loss(model, loss, x, y, weights)
                            value.backward()
                            optimizer.step()
                        total += value.item() * len(rows)
                        del value  # frees this batch's graph before the next one is built
                        show_steps(1)
                    losses = [total / len(batches.data.rows)]
            trainer.require_finite(losses)
            scores = evaluate()  # the validation loss and the metrics

        history._record(losses, scores)
        if stopping is not None and stopping.judge(history):
            trainer.keep_as_best()
        for callback in callbacks:
            answer = callback(history)
            if answer is True or answer is np.True_:  # a callback may also return a plot or a list
                history.stopped = "callback"


def _step_with_closure(optimizer: Any, *arguments: Any) -> Tensor:
    """Take a step with an optimizer that computes the loss itself. Return the loss before it."""
    values = []

    def closure() -> Tensor:
        optimizer.zero_grad()
        value = batch_loss(*arguments)
        value.backward()
        values.append(value.detach())
        return value

    optimizer.step(closure)
    return values[0]
