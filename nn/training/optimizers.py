"""Gradient descent and its refinements.

Each update is written once, with operators and ops, on the arrays that `state.read` gives. Handed
real arrays it takes a step, and handed traced ones it becomes part of a compiled step.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np

from autograd_core import Tensor, ops
from autograd_core.engine.mode import current_mode
from autograd_core.extend import assign, read, read_grad

from ..checks import real

Schedule = Callable[[int], float]


class Optimizer:
    """What all optimizers share: the step, weight decay, clipping and the schedule.

    `clip_value` limits each entry of the gradient, and then `clip_norm` the length of all the
    gradients together. `weight_decay` adds that multiple of each parameter to its gradient.
    `schedule(steps taken)` is a factor on `lr`. Any setting may be changed between steps.
    """

    _memories: ClassVar[tuple[str, ...]] = ()  # arrays that it keeps for each parameter
    _settings: ClassVar[tuple[str, ...]] = ("lr", "weight_decay", "clip_norm", "clip_value")

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float,
        *,
        weight_decay: float = 0.0,
        clip_norm: float | None = None,
        clip_value: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self.parameters = _leaves(parameters)
        self.lr = real("lr", lr)
        self.weight_decay = real("weight_decay", weight_decay)
        self.clip_norm = None if clip_norm is None else real("clip_norm", clip_norm, zero=False)
        self.clip_value = None if clip_value is None else real("clip_value", clip_value, zero=False)
        if schedule is not None and not callable(schedule):
            raise TypeError(
                f"schedule must be a function of the steps taken, such as nn.CosineSchedule(1000); "
                f"got {schedule!r}."
            )
        self.schedule = schedule
        self.steps = 0
        self._memory = {
            parameter: tuple(
                Tensor(np.zeros(parameter.shape, parameter.dtype)) for _ in self._memories
            )
            for parameter in self.parameters
        }

    def zero_grad(self) -> None:
        """Forget the gradients, which `backward` would otherwise add to."""
        for parameter in self.parameters:
            parameter.grad = None

    def step(self) -> None:
        """Move each parameter that has a gradient and is not frozen."""
        tracer = current_mode().tracer
        if tracer is not None:
            tracer.refuse("optimizer.step(), which reads .grad (nn.train_step compiles a step),")
        found = {p: read_grad(p) for p in self.parameters if p.requires_grad}
        moving = {p: gradient for p, gradient in found.items() if gradient is not None}
        if not moving:
            raise ValueError(
                "step: no parameter has a gradient. Call loss.backward() first, and check that "
                "the optimizer holds this model's parameters and that they are not all frozen."
            )
        self._update([*moving], [*moving.values()], self._rate(self.steps), self.steps + 1.0)
        self.steps += 1

    def _rate(self, steps: int) -> float:
        """The learning rate of the step that follows `steps` steps."""
        return float(self.lr if self.schedule is None else self.lr * self.schedule(steps))

    def _update(self, parameters: list[Tensor], gradients: list[Any], lr: Any, count: Any) -> None:
        """Take step number `count`, counting from 1."""
        gradients = self._clipped(gradients)
        move = self._rule(lr, count)
        for parameter, g in zip(parameters, gradients, strict=True):
            w = read(parameter)
            if self.weight_decay:
                w, g = self._decayed(w, g, lr)
            assign(parameter, w - move(g, *self._memory[parameter]))

    def _rule(self, lr: Any, count: Any) -> Callable[..., Any]:
        """This step's function from a gradient and its memories to what a parameter loses."""
        raise NotImplementedError

    def _decayed(self, w: Any, g: Any, lr: Any) -> tuple[Any, Any]:
        return w, g + self.weight_decay * w

    def _clipped(self, gradients: list[Any]) -> list[Any]:
        if self.clip_value is not None:
            limit = self.clip_value
            gradients = [ops.minimum(ops.maximum(g, -limit), limit) for g in gradients]
        if self.clip_norm is not None:
            norm = ops.sqrt(sum(ops.sum(g * g) for g in gradients))
            shrink = ops.minimum(self.clip_norm / (norm + 1e-6), 1.0)
            gradients = [g * ops.astype(shrink, g.dtype) for g in gradients]
        return gradients

    def _state(self) -> dict[str, Tensor]:
        """The memories, under keys such as "0.mean": the parameter's position, then the name."""
        return {
            f"{position}.{name}": tensor
            for position, parameter in enumerate(self.parameters)
            for name, tensor in zip(self._memories, self._memory[parameter], strict=True)
        }

    def __repr__(self) -> str:
        shown = [name for name in (*self._settings, "schedule") if getattr(self, name)]
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)}' for n in shown)})"


def _leaves(parameters: Any) -> list[Tensor]:
    advice = "Pass model.parameters(), or a list of Tensors made with requires_grad=True."
    if isinstance(parameters, Tensor) or not isinstance(parameters, Iterable):
        raise TypeError(f"expected parameters, got one {type(parameters).__name__}. {advice}")
    found = list(parameters)
    for x in found:
        if not isinstance(x, Tensor) or x.op is not None or x.dtype.kind != "f":
            raise TypeError(f"an optimizer moves leaf Tensors of floats, got {x!r}. {advice}")
    if not found:
        raise ValueError(f"there are no parameters to optimize. {advice}")
    return list(dict.fromkeys(found))


class SGD(Optimizer):
    """Gradient descent, with optional momentum. Other keywords are those of `Optimizer`."""

    _memories = ("velocity",)
    _settings = (*Optimizer._settings, "momentum", "nesterov")

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(parameters, lr, **options)
        self.momentum, self.nesterov = real("momentum", momentum, below=1), bool(nesterov)
        if nesterov and not momentum:
            raise ValueError("nesterov=True looks ahead along the momentum. Pass momentum=0.9 too.")

    def _rule(self, lr: Any, count: Any) -> Callable[..., Any]:
        momentum, nesterov = self.momentum, self.nesterov

        def move(g: Any, velocity: Tensor) -> Any:
            if not momentum:
                return lr * g
            v = momentum * read(velocity) + g
            assign(velocity, v)
            return lr * (g + momentum * v if nesterov else v)

        return move


def _average(memory: Tensor, new: Any, decay: float) -> Any:
    """Move a running average the share 1 − decay of the way to `new`, and return it."""
    old = read(memory)
    average = new - old
    average *= 1 - decay  # in place, since each large temporary costs a trip through memory
    average += old
    assign(memory, average)
    return average


class RMSprop(Optimizer):
    """Divides each gradient by its recent size. Other keywords are those of `Optimizer`."""

    _memories = ("mean_square",)
    _settings = (*Optimizer._settings, "alpha", "eps")

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 0.01,
        alpha: float = 0.99,
        eps: float = 1e-8,
        **options: Any,
    ) -> None:
        super().__init__(parameters, lr, **options)
        self.alpha, self.eps = real("alpha", alpha, below=1), real("eps", eps)

    def _rule(self, lr: Any, count: Any) -> Callable[..., Any]:
        alpha, eps = self.alpha, self.eps

        def move(g: Any, mean_square: Tensor) -> Any:
            return g / (ops.sqrt(_average(mean_square, g * g, alpha)) + eps) * lr

        return move


class Adam(Optimizer):
    """Momentum and RMSprop together. Other keywords are those of `Optimizer`."""

    _memories = ("mean", "mean_square")
    _settings = (*Optimizer._settings, "betas", "eps")

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        **options: Any,
    ) -> None:
        super().__init__(parameters, lr, **options)
        first, second = betas
        self.betas = real("betas[0]", first, below=1), real("betas[1]", second, below=1)
        self.eps = real("eps", eps)

    def _rule(self, lr: Any, count: Any) -> Callable[..., Any]:
        first, second = self.betas
        # Averages that start at 0 are too small by the factor 1 − β^count. Correcting the rate
        # and eps is the same as correcting every entry.
        root = ops.sqrt(1 - second**count)
        rate, eps = lr * root / (1 - first**count), self.eps * root

        def move(g: Any, mean: Tensor, mean_square: Tensor) -> Any:
            m, v = _average(mean, g, first), _average(mean_square, g * g, second)
            return m / (ops.sqrt(v) + eps) * rate

        return move


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters directly, outside the averages."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        *,
        weight_decay: float = 0.01,
        **options: Any,
    ) -> None:
        super().__init__(parameters, lr, betas, eps, weight_decay=weight_decay, **options)

    def _decayed(self, w: Any, g: Any, lr: Any) -> tuple[Any, Any]:
        return (1 - lr * self.weight_decay) * w, g
