"""`Optimizer`: everything that an optimizer does, except its formula."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypedDict

import numpy as np

from autograd_core import Tensor, TraceError, ops
from autograd_core.extend import assign, is_tracing, read, read_grad

from ..checks import Array
from ..modules.module import Buffer
from . import fused
from .groups import group_settings, parameter_groups
from .saving import OptimizerState
from .schedules import Schedule

Group: TypeAlias = Mapping[str, Iterable[Tensor] | float]
Parameters: TypeAlias = Iterable[Tensor] | Iterable[Group]


class Clipping(TypedDict, total=False):
    """The keywords of `Optimizer`, except for `weight_decay`."""

    clip_norm: float | None
    clip_value: float | None
    schedule: Schedule | None


class Options(Clipping, total=False):
    """The keywords of `Optimizer`."""

    weight_decay: float


class Optimizer(OptimizerState):
    """The base class of optimizers. It does the clipping, the weight decay and the schedule.

    To write your own optimizer, list the names of its state in `memories` and define `update`.
    You may change any setting between steps.

    Parameters
    ----------
    parameters : iterable of Tensor, or of dict
        What to train, usually `model.parameters()`. A dict is a parameter group: it has a list of
        Tensors under "params", and may have its own "lr" and "weight_decay".
    lr : float
        The learning rate.
    weight_decay : float
        This multiple of each parameter is added to its gradient.
    clip_norm : float, optional
        The largest norm of all the gradients together. It is applied after `clip_value`.
    clip_value : float, optional
        The largest absolute value of one entry of a gradient.
    schedule : callable, optional
        Maps the number of steps taken to a factor on the learning rate of every group.

    Examples
    --------
    >>> class SignDescent(nn.Optimizer):
    ...     def update(self, weight, gradient, lr, count):
    ...         return weight - lr * ag.sign(gradient)
    >>> w = nn.Parameter([3.0, -4.0])
    >>> (w @ w).backward()
    >>> SignDescent([w], lr=0.5).step()
    >>> w.numpy()
    array([ 2.5, -3.5])
    """

    needs_closure: ClassVar[bool] = False  # whether `step` takes a function that computes the loss

    def __init__(
        self,
        parameters: Parameters,
        lr: float,
        *,
        weight_decay: float = 0.0,
        clip_norm: float | None = None,
        clip_value: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self.param_groups = parameter_groups(parameters)
        self.parameters = [p for group in self.param_groups for p in group["params"]]
        self._set(lr=lr, weight_decay=weight_decay, clip_norm=clip_norm, clip_value=clip_value)
        if schedule is not None and not callable(schedule):
            raise TypeError(
                f"schedule must be a function of the steps taken, such as nn.CosineSchedule(1000); "
                f"got {schedule!r}."
            )
        self.schedule = schedule
        self.steps = 0
        # A frozen parameter misses steps, so each parameter also counts its own.
        self._counts = Buffer(np.zeros(len(self.parameters)))
        self._memory = {
            p: tuple(Buffer(np.zeros(p.shape, p.dtype)) for _ in self.memories)
            for p in self.parameters
        }

    def zero_grad(self) -> None:
        """Forget the gradients. Without this, the next `backward` adds to them."""
        for parameter in self.parameters:
            parameter.grad = None

    def step(self) -> None:
        """Update each parameter that has a gradient and is not frozen."""
        if is_tracing():
            raise TraceError(
                "optimizer.step() reads .grad, and so cannot be compiled. nn.train_step(model, "
                "loss, optimizer) compiles a whole step."
            )
        gradients = {
            p: g for p in self.parameters if p.requires_grad and (g := read_grad(p)) is not None
        }
        if not gradients:
            raise ValueError(
                "step: no parameter has a gradient. Call loss.backward() first, and check that "
                "the optimizer holds this model's parameters and that they are not all frozen."
            )
        factor = self.schedule_factor(self.steps)
        if fused.is_worthwhile(self, gradients):  # the same update, compiled for a large model
            fused.apply_gradients(self, self._new_weights, gradients, factor)
        else:
            self.apply_gradients(gradients, self.lr, factor)
        self.steps += 1

    if TYPE_CHECKING:
        update: Callable[..., Array]  # each subclass has its own number of memories
    else:

        def update(
            self, weight: Array, gradient: Array, lr: float, count: float, *memories: Buffer
        ) -> Array:
            """Compute the new value of one parameter. Each optimizer defines this method.

            Parameters
            ----------
            weight : array
                The parameter's entries. Do not edit them in place.
            gradient : array
                Its gradient, of the same shape, after clipping and weight decay.
            lr : float
                The learning rate of its group, times the schedule's factor.
            count : float
                Which update of this parameter this is, counting from 1.
            *memories : Buffer
                One for each name in `memories`, of the parameter's shape, and 0 at first.
                Assign to them what the next step needs.

            Returns
            -------
            array
                The new entries.
            """
            raise NotImplementedError(
                f"{type(self).__name__} needs a method update(self, weight, gradient, lr, count, "
                "...) that returns the new weight."
            )

    def apply_gradients(self, gradients: dict[Tensor, Array], lr: float, factor: float) -> None:
        """Update parameters with the given gradients. Unlike `step`, this can be compiled.

        The caller adds 1 to `steps`.

        Parameters
        ----------
        gradients : dict
            Maps each parameter to update to its gradient, an array of the same shape.
        lr : float
            The learning rate of the groups that have none of their own.
        factor : float
            The schedule's factor on every learning rate.
        """
        for parameter, weight in self._new_weights(gradients, lr, factor).items():
            assign(parameter, weight)

    def _new_weights(
        self, gradients: dict[Tensor, Array], lr: float, factor: float
    ) -> dict[Tensor, Array]:
        """The next value of each parameter in `gradients`. The optimizer state is updated."""
        gradients, weights = self._clipped(gradients), {}
        all_move = len(gradients) == len(self.parameters)
        moves = 1.0 if all_move else np.array([p in gradients for p in self.parameters], float)
        counts = read(self._counts) + moves
        each_count = iter(map(ops.item, counts) if is_tracing() else counts.tolist())
        for group in self.param_groups:
            own = group_settings(group)  # checked at each step, since the user may edit a group
            rate, decay = own.get("lr", lr) * factor, own.get("weight_decay", self.weight_decay)
            for parameter in group["params"]:  # in the order of `self.parameters`
                count = next(each_count)
                if parameter not in gradients:
                    continue
                weight, gradient = read(parameter), gradients[parameter]
                if decay:
                    weight, gradient = self._decayed(weight, gradient, rate, decay)
                new = self.update(weight, gradient, rate, count, *self._memory[parameter])
                weights[parameter] = self._checked(new, weight)
        assign(self._counts, counts)
        return weights

    def _clipped(self, gradients: dict[Tensor, Array]) -> dict[Tensor, Array]:
        """The gradients within `clip_value` and `clip_norm`."""
        if (limit := self.clip_value) is not None:
            gradients = {
                p: ops.minimum(ops.maximum(g, -limit), limit) for p, g in gradients.items()
            }
        if self.clip_norm is not None:
            norm = ops.sqrt(sum(ops.sum(g * g) for g in gradients.values()))
            shrink = ops.minimum(self.clip_norm / (norm + 1e-6), 1.0)
            gradients = {p: g * ops.astype(shrink, g.dtype) for p, g in gradients.items()}
        return gradients

    def _decayed(
        self, weight: Array, gradient: Array, lr: float, decay: float
    ) -> tuple[Array, Array]:
        """The weight and its gradient after weight decay."""
        return weight, gradient + decay * weight

    def _checked(self, new: Any, weight: Array) -> Array:
        """What `update` returned, as an array of the old weight's shape and type."""
        if getattr(new, "shape", None) != weight.shape:
            raise ValueError(
                f"{type(self).__name__}.update must return the new weight, of shape "
                f"{weight.shape}; got {getattr(new, 'shape', new)}."
            )
        new = read(new) if isinstance(new, Tensor) else new
        return new if new.dtype == weight.dtype else ops.astype(new, weight.dtype)

    def schedule_factor(self, steps: int) -> float:
        """Return the schedule's factor on the learning rate after some steps, or else 1.

        Parameters
        ----------
        steps : int
            The number of steps taken.
        """
        return 1.0 if self.schedule is None else float(self.schedule(steps))

    def schedule_factors(self, count: int) -> Array:
        """Return the schedule's factors for the next steps, as an array of shape (count,).

        Parameters
        ----------
        count : int
            The number of steps.
        """
        if self.schedule is None:
            return np.ones(count)
        return np.array([self.schedule_factor(self.steps + i) for i in range(count)])
