"""One training step: compiled if that gives the same result as the Python, and else eager."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from autograd_core import Tensor, extend, ops
from autograd_core.extend import Operand, Variable, flatten, gradients, is_plain, read

from ..checks import numeric, warn
from ..optim.optimizers import Optimizer
from .examples import batch_loss, map_batch

Loss = Callable[..., Any]

# The step count is passed as a float, which native code takes faster. A loss must see an int.
_as_int = extend.Op("int", "general", int, [None], scalar=int)


class TrainStep:
    """`step(x, y)` updates the model once, and returns the loss from before the update.

    Parameters
    ----------
    model, loss, optimizer, compile
        As for `train_step`, which makes one.
    """

    def __init__(self, model: Any, loss: Loss, optimizer: Any, compile: bool) -> None:
        self._model, self._loss, self._optimizer = model, loss, optimizer
        self._compiled: Any = None
        self._why_eager = "Pass compile=True."
        if not compile or getattr(optimizer, "needs_closure", False) or not extend.can_compile():
            return
        if getattr(type(optimizer), "step", None) is not Optimizer.step:
            self._go_eager(
                f"{type(optimizer).__name__} has a step() of its own. An nn.Optimizer that "
                "defines update() in its place compiles."
            )
            return
        self._compiled = extend.Jitted(
            _as_one_function(model, loss, optimizer),
            ignored=[(optimizer, "lr"), (optimizer, "steps")],
            flush_subnormals=True,  # Adam's averages decay into these, and processors crawl on them
            falls_back=True,
            waits=True,
            on_eager=self._go_eager,
        )

    def __call__(self, x: Any, y: Any, sample_weight: Any = None) -> float:
        compiled, optimizer = self._compiled, self._optimizer
        if compiled is None or not is_plain():
            return self._eagerly(x, y, sample_weight)
        batch: tuple[Any, ...] = (x, y)
        if not (type(x) is type(y) is ndarray and sample_weight is None):
            batch = self._arrays(x, y, sample_weight)
            if any(isinstance(leaf, Variable) for leaf in flatten(batch)[0]):
                return self._eagerly(x, y, sample_weight)  # the caller wants their gradients too
        steps = optimizer.steps
        factor = optimizer.schedule_factor(steps)
        optimizer.steps = steps + 1  # first, since Ctrl-C would strike as the native call returns
        try:
            return compiled(float(optimizer.lr), factor, float(steps), *batch)
        except Exception:
            optimizer.steps = steps
            raise

    def _arrays(self, x: Any, y: Any, sample_weight: Any) -> tuple[Any, ...]:
        batch = map_batch(_array, self._model, x, y)
        return batch if sample_weight is None else (*batch, _array("sample_weight", sample_weight))

    def _eagerly(self, x: Any, y: Any, sample_weight: Any) -> float:
        if not (type(x) is type(y) is ndarray and sample_weight is None):
            x, targets, *weights = self._arrays(x, y, sample_weight)
            y = targets if isinstance(y, np.ndarray) else y  # else the loss gets it as it came
            sample_weight = weights[0] if weights else None
        optimizer, losses = self._optimizer, []

        def closure() -> Any:
            optimizer.zero_grad()
            loss = batch_loss(self._model, self._loss, x, y, sample_weight)
            loss.backward()
            losses.append(loss.item())
            return loss

        if getattr(optimizer, "needs_closure", False):
            optimizer.step(closure)
            return losses[0]
        # The graph outlives the update. Freed first, its memory would go back to the system, and
        # every step would have to fault it in again.
        loss = closure()
        optimizer.step()
        return loss.item()

    def _go_eager(self, reason: str) -> None:
        self._why_eager, self._compiled = reason, None
        warn(
            f"this model trains eagerly, which is right but slower: {reason}\n"
            "Pass compile=False to train so without this warning."
        )

    def program(self, x: Any, y: Any, sample_weight: Any = None) -> str:
        """The fused program of a step on such a batch, as text. No step is taken."""
        if self._compiled is None:
            raise ValueError(f"this step runs eagerly, so it has no program. {self._why_eager}")
        return self._compiled.program(0.0, 0.0, 0.0, *self._arrays(x, y, sample_weight))

    def __reduce__(self) -> tuple[Any, ...]:
        return TrainStep, (self._model, self._loss, self._optimizer, self._compiled is not None)


def _array(name: str, data: Any) -> Any:
    if isinstance(data, Tensor) and not data.requires_grad:
        return read(data)
    is_data = isinstance(data, list | tuple) or hasattr(data, "shape")
    return numeric(name, data) if is_data and not isinstance(data, Operand) else data


def _as_one_function(model: Any, loss: Loss, optimizer: Any) -> Callable[..., Any]:
    """Forward, backward and update, as a function for the compiler to record."""

    def step(lr: Any, factor: Any, steps: Any, x: Any, y: Any, sample_weight: Any = None) -> Any:
        # These two are inputs of the program, also for a loss that reads them, as in annealing.
        settings = optimizer.lr, optimizer.steps
        optimizer.lr, optimizer.steps = lr, _as_int(steps)
        try:
            value = batch_loss(model, loss, x, y, sample_weight)
            found = zip(optimizer.parameters, gradients(value, optimizer.parameters), strict=True)
            moving = {parameter: g for parameter, g in found if g is not None}
            if not moving:
                raise ValueError(
                    "the loss depends on none of the optimizer's parameters. Give the optimizer "
                    "this model's parameters, and check that they are not all frozen."
                )
            if optimizer.lr is not lr:  # the loss has set it, so float() ends the recording
                settings, factor = (float(optimizer.lr), settings[1]), float(factor)
            optimizer.apply_gradients(moving, optimizer.lr, factor)
        finally:
            optimizer.lr, optimizer.steps = settings
        return ops.item(value.reshape(()))

    return step


def train_step(
    model: Callable[..., Any], loss: Loss, optimizer: Optimizer, *, compile: bool = True
) -> TrainStep:
    """Make a function that trains on one batch, for a training loop of your own.

    The forward pass, the backward pass and the update are one native call, which leaves `.grad` as
    it was. The step follows later changes to the learning rate, the weights, freezing and the
    training mode. If the model or the loss cannot be compiled, the step runs eagerly after one
    warning that says why. The first shape of batch is compiled at once, and so is a short last
    batch. If the shapes vary more, each runs eagerly until compiling it pays, at most 300 times.

    Parameters
    ----------
    model : callable
        Maps a batch of inputs, one example in each row, to the outputs.
    loss : callable
        Maps (outputs, targets) to one number.
    optimizer : Optimizer
        Holds the parameters to train.
    compile : bool
        Whether to compile the step.

    Returns
    -------
    TrainStep
        `step(x, y, sample_weight=None)` returns the batch's loss from before the update.
        `step.program(x, y)` shows what was compiled.

    Examples
    --------
    >>> model = nn.Linear(1, 1, seed=0)
    >>> step = nn.train_step(model, nn.mse, nn.SGD(model.parameters(), lr=0.1))
    >>> x, y = np.ones((4, 1)), np.full((4, 1), 3.0)
    >>> step(x, y) > step(x, y)
    True
    """
    return TrainStep(model, loss, optimizer, compile)
