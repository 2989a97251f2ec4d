"""One training step, and an epoch of them, as compiled code or eagerly."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core import Tensor, ops
from autograd_core.engine.graph import Node, ancestors, backpropagate
from autograd_core.engine.mode import PLAIN, current_mode

from .metrics import as_input

Loss = Callable[..., Any]

CALL_SECONDS = 0.1  # of steps in one native call: Ctrl-C is heard only between calls
BLOCK_BYTES = 1 << 22  # of rows that are copied at a time, from data that are not in C order


class TrainStep:
    """`step(x, y)` updates the model once, and returns the loss from before the update."""

    def __init__(self, model: Any, loss: Loss, optimizer: Any, compile: bool) -> None:
        self._model, self._loss, self._optimizer = model, loss, optimizer
        self._compiled: Any = None
        self._seconds_a_step = CALL_SECONDS
        if not compile:
            return
        from autograd_core.compiler.jit import Jitted, can_compile

        step = _as_one_function(model, loss, optimizer)

        def step_on_rows(lr: Any, count: Any, rows: Any, *data: Any) -> Any:
            return step(lr, count, *(array[rows] for array in data))

        if can_compile():
            arguments = [(optimizer, "lr"), (optimizer, "steps")]
            # Adam's averages decay into subnormal numbers, which many processors crawl on.
            self._compiled, self._compiled_on_rows = (
                Jitted(f, ignored=arguments, flush_subnormals=True) for f in (step, step_on_rows)
            )

    def __call__(self, x: Any, y: Any, sample_weight: Any = None) -> float:
        batch = (x, y) if sample_weight is None else (x, y, sample_weight)
        optimizer = self._optimizer
        if self._compiled is None or current_mode() is not PLAIN:
            optimizer.zero_grad()
            loss = _batch_loss(self._model, self._loss, *batch)
            loss.backward()
            optimizer.step()
            return loss.item()

        if not (type(x) is type(y) is np.ndarray and sample_weight is None):
            batch = tuple(map(np.asarray, batch))  # type: ignore[assignment]
        rate = optimizer._rate(optimizer.steps)
        optimizer.steps += 1  # first, since Ctrl-C would strike just as the native call returns
        try:
            return self._compiled(rate, float(optimizer.steps), *batch)
        except Exception:
            optimizer.steps -= 1
            raise

    def program(self, x: Any, y: Any, sample_weight: Any = None) -> str:
        """The fused program of a step on such a batch, as text. No step is taken."""
        if self._compiled is None:
            raise ValueError("this step runs eagerly, so it has no program. Pass compile=True.")
        batch = (x, y) if sample_weight is None else (x, y, sample_weight)
        return self._compiled.program(0.0, 1.0, *map(np.asarray, batch))

    def _epoch(self, data: tuple[Any, ...], order: Any, batch_size: int) -> Any:
        """One step for each batch of `order`'s rows of (x, y[, sample_weight]); the losses."""
        if not all(array.flags.c_contiguous and array.flags.aligned for array in data):
            batch_bytes = batch_size * sum(array[:1].nbytes for array in data)
            size = batch_size * max(1, BLOCK_BYTES // batch_bytes)
            parts = []
            for rows in np.split(order, range(size, len(order), size)):
                block = tuple(np.ascontiguousarray(array[rows]) for array in data)
                parts.append(self._epoch(block, np.arange(len(rows)), batch_size))
            return np.concatenate(parts)

        losses = np.empty(-(-len(order) // batch_size))
        done = 0
        while done < len(losses):
            rest = order[done * batch_size :]
            size, count = min(batch_size, len(rest)), 0
            if self._compiled is not None and current_mode() is PLAIN:
                count = min(len(rest) // size, math.ceil(CALL_SECONDS / self._seconds_a_step))
                count = self._many(data, rest[: count * size].reshape(count, size), losses[done:])
            if count == 0:  # eager, or a batch that failed a check: alone, it raises the error
                losses[done] = self(*(array[rest[:size]] for array in data))
            done += max(count, 1)
        return losses

    def _many(self, data: tuple[Any, ...], batches: Any, losses: Any) -> int:
        """Step through batches of row numbers in one native call. Returns how many it took."""
        optimizer, count = self._optimizer, len(batches)
        steps = optimizer.steps
        if optimizer.schedule is None:
            rates = np.array(optimizer._rate(steps)).repeat(count)
        else:
            rates = np.array([optimizer._rate(step) for step in range(steps, steps + count)])
        stacked = [rates, np.arange(steps + 1.0, steps + count + 1), batches]
        completed, start = [0], time.perf_counter()
        try:
            losses[:count] = self._compiled_on_rows._repeat(stacked, data, completed)
        finally:
            optimizer.steps += completed[0]
        self._seconds_a_step = max(time.perf_counter() - start, 1e-6) / count
        return completed[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return TrainStep, (self._model, self._loss, self._optimizer, self._compiled is not None)


def _batch_loss(model: Any, loss: Loss, x: Any, y: Any, sample_weight: Any = None) -> Any:
    output = model(x if isinstance(x, Tensor) else as_input(x))
    value = (
        loss(output, y) if sample_weight is None else loss(output, y, sample_weight=sample_weight)
    )
    if not isinstance(value, Node) or value.size != 1:
        raise ValueError(
            f"the loss must return a Tensor with one entry, got {value!r}. Compute it from the "
            "model's output with ag's ops, and reduce it with .mean()."
        )
    if not value.requires_grad:
        raise ValueError(
            "the loss depends on no parameter that can be trained. Unfreeze a layer, and take the "
            "step outside no_grad()."
        )
    return value


def _as_one_function(model: Any, loss: Loss, optimizer: Any) -> Callable[..., Any]:
    """Forward, backward and update, as a function for the compiler to trace."""

    def step(lr: Any, count: Any, x: Any, y: Any, sample_weight: Any = None) -> Any:
        value = _batch_loss(model, loss, x, y, sample_weight)
        gradients = backpropagate(ancestors([value]), {value: value._fit(1.0)})
        moving = [p for p in optimizer.parameters if gradients.get(p) is not None]
        if not moving:
            raise ValueError(
                "the loss depends on none of the optimizer's parameters. Give the optimizer "
                "this model's parameters, and check that they are not all frozen."
            )
        optimizer._update(moving, [gradients[p] for p in moving], lr, count)
        return ops.item(value.reshape(()))

    return step


def train_step(model: Any, loss: Loss, optimizer: Any, *, compile: bool = True) -> TrainStep:
    """A function `step(x, y, sample_weight=None)` that trains on one batch and returns its loss.

    Forward, backward and the update are one native call, which leaves `.grad` as it was. The step
    follows later changes to the learning rate, the weights, freezing and train or eval mode.
    `step.program(x, y)` shows what was compiled.
    """
    return TrainStep(model, loss, optimizer, compile)
