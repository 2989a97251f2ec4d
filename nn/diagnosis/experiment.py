"""The model, loss, optimizer and data to diagnose, and trial runs on copies of them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import flatten, gradients, read

from ..checks import Array
from ..modules.module import Module
from ..optim.optimizer import Optimizer
from ..optim.optimizers import Adam
from ..training.examples import Data, Function, apply_model, examples, loss_of
from .copying import copy_of, randomness_put_back, reached

STEPS = 30  # Adam's first steps overshoot even at a good rate, and settle within about 20
ROWS = 256  # a unit that gives 0 on so many rows fires on about 1% of the data at most
FEWEST_ROWS, ENTRIES = 64, 2**16  # large examples get fewer rows, to limit the cost


class Copy(NamedTuple):
    """Copies of the user's objects, which a trial run may change."""

    model: Function
    loss: Function
    optimizer: Optimizer | None
    names: dict[Tensor, str]  # of the tracked parameters, in the model or else in the optimizer


class Trial(NamedTuple):
    """The record of a few training steps, all on the same rows."""

    losses: list[float]  # before each step; the run stops at the first that is not finite
    updates: dict[str, list[float]]  # the size of each step, divided by the parameter's size
    idle: list[str]  # weights whose gradient was 0 in every step

    @property
    def end(self) -> float:
        """The mean loss of the last steps, because a single step's loss can jump."""
        return float(np.mean(self.losses[-10:])) if math.isfinite(self.losses[-1]) else math.inf


class Experiment:
    """A model with its loss and optimizer, which we never change, and a sample of the data."""

    def __init__(
        self, model: Function, loss: Function, x: Data, y: Data, optimizer: object
    ) -> None:
        if optimizer is not None and not isinstance(optimizer, Optimizer):
            raise TypeError(
                "diagnose takes (model, loss, x, y, optimizer), and got a "
                f"{type(optimizer).__name__} as the optimizer. Pass one such as "
                "nn.Adam(model.parameters()), or leave it out."
            )
        self.originals = model, loss, optimizer
        self.optimizer: Optimizer | None = optimizer
        # A line search finds its own rate.
        self.has_rate = optimizer is not None and not optimizer.needs_closure
        data = examples(x, y, model=model)
        width = sum(array[0].size for array in data.arrays)
        count = np.clip(ENTRIES // max(1, width), FEWEST_ROWS, ROWS)
        rows = np.random.default_rng(0).permutation(data.rows)[:count]
        self.x, self.y, _ = data.batch(rows)
        self.rows = len(rows)
        self.columns = getattr(x, "columns", None)

    @contextmanager
    def copy(self, training: bool = True) -> Iterator[Copy]:
        """Make a new copy. Every copy gets the same random numbers."""
        try:
            model, loss, optimizer = copy_of(*self.originals)
        except TypeError as error:
            raise TypeError(
                f"diagnose works on a copy of the model, and could not make one: {error}. Keep "
                "open files, locks and iterators outside the model."
            ) from error
        names: dict[Tensor, str] = {}
        for module in [x for x in reached(model) if isinstance(x, Module)]:
            for key, parameter in module.train(training).named_parameters():
                names.setdefault(parameter, key)
        for i, parameter in enumerate(optimizer.parameters if optimizer else []):
            names.setdefault(parameter, parameter.name or f"optimizer.parameters[{i}]")
        with randomness_put_back(model, loss):
            yield Copy(model, loss, optimizer, {p: n for p, n in names.items() if p.requires_grad})

    def output(self, copy: Copy, x: object = None) -> object:
        """The copy's output on the sample, or on `x`."""
        return apply_model(copy.model, self.x if x is None else x)

    def loss(self, copy: Copy, output: object) -> Tensor:
        """The loss of an output on the sample."""
        value = loss_of(copy.loss, output, self.y)
        value = value if isinstance(value, Tensor) else Tensor(value)
        if value.size != 1:
            raise ValueError(
                f"the loss must return one number, got shape {value.shape}. Reduce it with .mean()."
            )
        return value

    def by_row(self, output: object) -> list[Array]:
        """The parts of an output that have one row for each example."""
        arrays = [x.numpy() if isinstance(x, Tensor) else np.asarray(x) for x in flatten(output)[0]]
        return [array for array in arrays if array.shape[:1] == (self.rows,)]

    def train(self, factor: float = 1.0) -> Trial:
        """Train a copy at `factor` times its learning rate. Use Adam if there is no such rate."""
        with self.copy() as copy:
            parameters, losses = list(copy.names), []
            updates: dict[str, list[float]] = {}
            # Leave out the biases: one before a BatchNorm has no gradient, and that is harmless.
            idle = {p for p in parameters if p.ndim > 1}
            optimizer = copy.optimizer if self.has_rate else parameters and Adam(parameters)
            if optimizer:
                optimizer.lr *= factor
                for group in optimizer.param_groups:
                    if "lr" in group:
                        group["lr"] *= factor
            for _ in range(STEPS):
                try:
                    value = self.loss(copy, self.output(copy))
                except (ValueError, IndexError):  # the outputs have become invalid for the loss
                    value = Tensor(math.nan)
                losses.append(value.item())
                if not (optimizer and value.requires_grad and math.isfinite(losses[-1])):
                    break
                for p, gradient in zip(parameters, gradients(value, parameters), strict=True):
                    p.grad = gradient
                    if gradient is not None and np.any(gradient):
                        idle.discard(p)
                moving = [p for p in optimizer.parameters if p in copy.names and p.grad is not None]
                if not moving:
                    break
                before = [read(p) for p in moving]
                optimizer.step()
                for p, old in zip(moving, before, strict=True):
                    updates.setdefault(copy.names[p], []).append(rms(read(p) - old) / _size(old))
        finished = len(losses) == STEPS
        return Trial(losses, updates, [copy.names[p] for p in parameters if finished and p in idle])


def rms(x: Array) -> float:
    """The typical size of x's entries: the root of their mean square."""
    return float(np.sqrt(np.mean(np.square(x, dtype=float)))) if np.size(x) else 0.0


def _size(parameter: Array) -> float:
    """The parameter's size, but at least a tenth of the usual size for its number of inputs."""
    return max(rms(parameter), 0.1 / math.sqrt(math.prod(parameter.shape[1:]) or 1))
