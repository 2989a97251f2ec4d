"""L-BFGS: Newton's method, with the curvature estimated from recent steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from autograd_core import Tensor, TraceError
from autograd_core.extend import Variable, assign, is_tracing, read, read_grad

from ..checks import Array, real, whole
from ..modules.module import Buffer
from .optimizer import Optimizer

T = TypeVar("T")

# Wolfe's conditions: the loss must fall by this fraction of what the slope predicts, and the slope
# must shrink to this fraction, which makes the curvature along the move positive.
ENOUGH_GAIN, ENOUGH_FLATTENING = 1e-4, 0.9
MOST_TRIALS = 30  # in one line search


class _Point(NamedTuple):
    weights: Array
    loss: float
    gradient: Array


class LBFGS(Optimizer):
    """A quasi-Newton method, which estimates the loss's curvature from its recent moves.

    The loss must be the same function at each call: use all the rows at once, and no dropout.

    Parameters
    ----------
    parameters : iterable of Tensor
        What to train. All of them move along one line, so there are no parameter groups.
    lr : float
        The first length that each line search tries.
    max_iter : int
        The largest number of moves in one `step`. It ends sooner if the loss no longer falls.
    history_size : int
        The number of moves that are remembered.
    tolerance_grad : float
        A step ends when no entry of the gradient is larger than this.
    tolerance_change : float
        A step ends when a move changes the loss by less than this.
    weight_decay : float
        This multiple of half the squared norm of the parameters is added to the loss.
    line_search_fn : None or "strong_wolfe"
        Accepted as in torch. The line search is always used.

    Examples
    --------
    >>> w = nn.Parameter([0.0, 0.0])
    >>> loss = nn.LBFGS([w]).step(lambda: (w[0] - 1) ** 2 + 100 * (w[1] - 2) ** 2)
    >>> w.numpy().round(6)
    array([1., 2.])
    """

    needs_closure = True
    _settings = Optimizer._settings | {
        "lr": partial(real, zero=False),
        "max_iter": whole,
        "tolerance_grad": real,
        "tolerance_change": real,
    }
    max_iter: int
    tolerance_grad: float
    tolerance_change: float

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1.0,
        max_iter: int = 20,
        *,
        history_size: int = 20,
        tolerance_grad: float = 0.0,
        tolerance_change: float = 0.0,
        weight_decay: float = 0.0,
        line_search_fn: str | None = None,
    ) -> None:
        super().__init__(parameters, lr, weight_decay=weight_decay)
        if line_search_fn not in (None, "strong_wolfe"):
            raise ValueError(f"LBFGS has one line search. Leave out {line_search_fn=}.")
        if any(len(group) > 1 for group in self.param_groups):
            raise ValueError(
                "LBFGS moves all parameters along one line, so a group cannot have its own "
                "settings. Pass a list of Tensors."
            )
        self._set(
            max_iter=max_iter, tolerance_grad=tolerance_grad, tolerance_change=tolerance_change
        )
        # Each move, with the change of gradient that it caused: oldest first, zeros for none yet.
        size = sum(parameter.size for parameter in self.parameters)
        self._history = Buffer(np.zeros((whole("history_size", history_size), 2, size)))

    def step(self, closure: Callable[[], T] | None = None) -> T:
        """Lower the loss by up to `max_iter` moves.

        Parameters
        ----------
        closure : callable
            Computes the loss. It may call `zero_grad` and `backward`, or leave both to this method.

        Returns
        -------
        Tensor
            What the closure returned at the weights from before the step.
        """
        if closure is None:
            raise TypeError(
                "LBFGS tries several points in a step, so it needs a function that gives the loss: "
                "optimizer.step(lambda: loss(model(x), y))."
            )
        if is_tracing():
            raise TraceError("LBFGS.step cannot be compiled. Compile what its closure calls.")
        first, here = self._evaluate(closure)
        if not (math.isfinite(here.loss) and np.isfinite(here.gradient).all()):
            raise FloatingPointError(
                f"LBFGS: the loss ({here.loss}) or its gradient is not finite at the start. Check "
                "the data for NaN, or start elsewhere."
            )
        history = [(move, change) for move, change in read(self._history) if move.any()]
        try:
            for _ in range(self.max_iter):
                if np.abs(here.gradient).max() <= self.tolerance_grad:
                    break
                there = self._search(closure, here, _direction(here.gradient, history))
                if there is None and not history:
                    break
                if there is None:  # the curvature is stale: try straight downhill
                    history = []
                    continue
                move, change = there.weights - here.weights, there.gradient - here.gradient
                if move @ change > 0:
                    history = [*history, (move, change)][-len(self._history) :]
                gain, here = here.loss - there.loss, there
                if abs(gain) < self.tolerance_change:
                    break
        finally:  # never keep the weights of a trial point, even after Ctrl-C
            self._place(here.weights)
        kept = np.zeros(self._history.shape)
        kept[: len(history)] = history or 0
        assign(self._history, kept)
        self.steps += 1
        return first

    def _evaluate(self, closure: Callable[[], T]) -> tuple[T, _Point]:
        self.zero_grad()
        result: Any = closure()
        is_tracked = isinstance(result, Variable) and result.requires_grad
        if is_tracked and all(read_grad(p) is None for p in self.parameters):
            result.backward()
        found = [read_grad(p) if p.requires_grad else None for p in self.parameters]
        if result is None or all(gradient is None for gradient in found):
            raise ValueError(
                "LBFGS: the closure must return a loss that depends on the optimizer's parameters, "
                f"and they must not all be frozen. It returned {result!r}."
            )
        loss, gradients = float(result.item() if isinstance(result, Variable) else result), []
        for parameter, gradient in zip(self.parameters, found, strict=True):
            w = read(parameter).astype(float)
            if gradient is not None and self.weight_decay:
                loss += self.weight_decay / 2 * float(np.sum(w * w))
                gradient = gradient + self.weight_decay * w
            gradients.append(np.zeros(w.shape) if gradient is None else gradient)
        weights = [read(parameter) for parameter in self.parameters]
        return result, _Point(_vector(weights), loss, _vector(gradients))

    def _place(self, weights: Array) -> None:
        ends = np.cumsum([parameter.size for parameter in self.parameters])
        for parameter, part in zip(self.parameters, np.split(weights, ends[:-1]), strict=True):
            if parameter.requires_grad:
                assign(parameter, part.reshape(parameter.shape).astype(parameter.dtype))

    def _search(self, closure: Callable[[], Any], here: _Point, direction: Array) -> _Point | None:
        """A point along the line that meets Wolfe's conditions, or at least is lower."""
        slope = float(here.gradient @ direction)
        rounding = 4 * max(np.finfo(p.dtype).eps for p in self.parameters) * abs(here.loss)
        length, short, long, lower = self.lr, 0.0, math.inf, None
        for _ in range(MOST_TRIALS if slope < 0 else 0):
            try:
                with np.errstate(all="ignore"):
                    self._place(here.weights + length * direction)
                    there = self._evaluate(closure)[1]
                    rise, new_slope = there.loss - here.loss, float(there.gradient @ direction)
            except ValueError:  # a check refused the trial, such as a negative deviation
                there, rise, new_slope = None, math.nan, math.nan
            if there is not None and np.array_equal(there.weights, here.weights):
                break
            # Near the bottom, rounding hides the change in the loss, so judge by the slope.
            gains = rise <= ENOUGH_GAIN * length * slope or (
                abs(rise) <= rounding and abs(new_slope) < -ENOUGH_FLATTENING * slope
            )
            if not (gains and math.isfinite(rise + new_slope)):
                long = length
            elif new_slope >= ENOUGH_FLATTENING * slope:
                return there
            else:
                short, lower = length, there
            if long == math.inf:
                length *= 4
            elif short:
                length = (short + long) / 2
            else:  # to the bottom of the parabola through what is known, but by 0.1 to 0.5
                bottom = -slope * length / (2 * (rise - slope * length) or math.inf)
                length *= min(0.5, bottom) if bottom > 0.1 else 0.1
        return lower

    def _state(self) -> dict[str, Tensor]:
        return {"history": self._history}


def _direction(gradient: Array, history: list[tuple[Array, Array]]) -> Array:
    """−gradient, times the inverse Hessian that fits the history (Nocedal's two loops)."""
    if not history:  # nothing gives a scale yet, so begin with a move of length 1
        return -gradient / np.linalg.norm(gradient)
    direction, alphas = -gradient, []
    for move, change in reversed(history):
        alphas.append(move @ direction / (move @ change))
        direction = direction - alphas[-1] * change
    move, change = history[-1]
    direction = direction * (move @ change / (change @ change))
    for move, change in history:
        direction = direction + (alphas.pop() - change @ direction / (move @ change)) * move
    return direction


def _vector(arrays: list[Array]) -> Array:
    return np.concatenate(arrays, axis=None, dtype=float)
