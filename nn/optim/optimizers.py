"""Gradient descent and its refinements.

Each update is written once, with operators and ops, on the arrays that `read` gives. Handed real
arrays it takes a step, and handed traced ones it becomes part of a compiled step.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from autograd_core import Tensor, ops
from autograd_core.extend import assign, read

from ..checks import real
from .optimizer import Optimizer as Optimizer
from .optimizer import Schedule as Schedule


class SGD(Optimizer):
    """Gradient descent, with optional momentum. Other keywords are those of `Optimizer`."""

    memories = ("velocity",)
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

    memories = ("mean_square",)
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

    memories = ("mean", "mean_square")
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
