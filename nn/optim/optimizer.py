"""`Optimizer`: all of an optimizer but its rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np

from autograd_core import Tensor, TraceError, extend, ops
from autograd_core.extend import assign, is_plain, is_tracing, read, read_grad

from ..checks import Array, real
from ..modules.module import Buffer, Scratch, scratch

# Eagerly, an update is a row of NumPy calls, each a trip through memory. Past this many numbers
# and steps it pays to compile them into one.
FUSED_NUMBERS, FUSED_AFTER = 50_000, 8

Schedule = Callable[[int], float]


class Optimizer(Scratch):
    """What all optimizers share: the step, weight decay, clipping and the schedule.

    `clip_value` limits each entry of the gradient, and then `clip_norm` the length of all the
    gradients together. `weight_decay` adds that multiple of each parameter to its gradient.
    `schedule(steps taken)` is a factor on `lr`. Any setting may be changed between steps.

    To write your own, name its `memories` and define `update`.
    """

    memories: ClassVar[tuple[str, ...]] = ()  # buffers for each parameter, which start at 0
    needs_closure: ClassVar[bool] = False  # whether `step` takes a function that finds the loss
    _memories: ClassVar[tuple[str, ...]] = ()  # the same as `memories`: a subclass may set either
    _settings: ClassVar[tuple[str, ...]] = ("lr", "weight_decay", "clip_norm", "clip_value")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_memories" not in vars(cls) and "memories" in vars(cls):
            cls._memories = cls.memories
        elif "memories" not in vars(cls):
            cls.memories = cls._memories
        # `_rule` is the form of `update` that works out a step's numbers once for all parameters.
        rule = next(c for c in cls.__mro__ if {"update", "_rule"} & vars(c).keys())
        cls._has_update = "_rule" not in vars(rule)

    _has_update: ClassVar[bool] = False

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
                Buffer(np.zeros(parameter.shape, parameter.dtype)) for _ in self._memories
            )
            for parameter in self.parameters
        }

    def zero_grad(self) -> None:
        """Forget the gradients, which `backward` would otherwise add to."""
        for parameter in self.parameters:
            parameter.grad = None

    def step(self) -> None:
        """Move each parameter that has a gradient and is not frozen."""
        if is_tracing():
            raise TraceError(
                "optimizer.step() reads .grad, and so cannot be compiled. nn.train_step(model, "
                "loss, optimizer) compiles a whole step."
            )
        found = {p: read_grad(p) for p in self.parameters if p.requires_grad}
        moving = {p: gradient for p, gradient in found.items() if gradient is not None}
        if not moving:
            raise ValueError(
                "step: no parameter has a gradient. Call loss.backward() first, and check that "
                "the optimizer holds this model's parameters and that they are not all frozen."
            )
        parameters, gradients = [*moving], [*moving.values()]
        rate, count = self._rate(self.steps), self.steps + 1.0
        if self._is_worth_fusing(gradients):
            for pair in zip(
                parameters, self._fused(parameters)(rate, count, *gradients), strict=True
            ):
                assign(*pair)
        else:
            self._update(parameters, gradients, rate, count)
        self.steps += 1

    def update(self, weight: Any, gradient: Any, lr: Any, count: Any, *memories: Any) -> Any:
        """A parameter's new value in step number `count`, counting from 1.

        `gradient` has been clipped and has its weight decay, and `lr` has its schedule. The
        parameter's `memories` follow as `nn.Buffer`s: `assign` to them what is to be kept.
        """
        return weight - self._rule(lr, count)(gradient, *memories)

    def _rule(self, lr: Any, count: Any) -> Callable[..., Any]:
        """This step's function from a gradient and its memories to what a parameter loses."""
        raise NotImplementedError(
            f"{type(self).__name__} needs a method update(self, weight, gradient, lr, count, ...) "
            "that returns the new weight."
        )

    def _rate(self, steps: int) -> float:
        """The learning rate of the step that follows `steps` steps."""
        return float(self.lr if self.schedule is None else self.lr * self.schedule(steps))

    def _rates(self, count: int) -> Array:
        """The learning rates of the next steps."""
        if self.schedule is None and type(self)._rate is Optimizer._rate:
            return np.full(count, float(self.lr))
        return np.array([self._rate(steps) for steps in range(self.steps, self.steps + count)])

    def _update(self, parameters: list[Tensor], gradients: list[Any], lr: Any, count: Any) -> None:
        """Take step number `count`, counting from 1."""
        for pair in zip(parameters, self._moved(parameters, gradients, lr, count), strict=True):
            assign(*pair)

    def _moved(
        self, parameters: list[Tensor], gradients: list[Any], lr: Any, count: Any
    ) -> list[Any]:
        """The parameters' new arrays. The memories move on."""
        move, moved = None if self._has_update else self._rule(lr, count), []
        for parameter, g in zip(parameters, self._clipped(gradients), strict=True):
            w, memories = read(parameter), self._memory[parameter]
            if self.weight_decay:
                w, g = self._decayed(w, g, lr)
            if move is not None:
                moved.append(w - move(g, *memories))
            else:
                moved.append(self._checked(self.update(w, g, lr, count, *memories), parameter))
        return moved

    def _checked(self, new: Any, parameter: Tensor) -> Any:
        if getattr(new, "shape", None) != parameter.shape:
            raise ValueError(
                f"{type(self).__name__}.update must return the new weight, of shape "
                f"{parameter.shape}; got {getattr(new, 'shape', new)}."
            )
        return ops.astype(read(new) if isinstance(new, Tensor) else new, parameter.dtype)

    def _is_worth_fusing(self, gradients: list[Array]) -> bool:
        return (
            self.steps >= FUSED_AFTER
            and sum([g.size for g in gradients]) >= FUSED_NUMBERS
            and type(self).__module__ == "nn.optim.optimizers"  # a user's rule may do anything
            and is_plain()
            and ("fused" in scratch(self) or find_spec("llvmlite") is not None)
        )

    def _fused(self, parameters: list[Tensor]) -> Callable[..., list[Array]]:
        kept, key = scratch(self).setdefault("fused", {}), tuple(map(id, parameters))
        if key not in kept:

            def moved(lr: Any, count: Any, *gradients: Any) -> list[Any]:
                return self._moved(parameters, list(gradients), lr, count)

            kept.clear()
            kept[key] = extend.Jitted(moved, flush_subnormals=True)
        return kept[key]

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

    def _alias(self) -> Self:
        """A second object with the very same attributes, for a compiled step to hold."""
        alias = object.__new__(type(self))
        alias.__dict__ = vars(self)
        return alias

    def _become(self, other: Optimizer) -> bool:
        """Turn this alias into one of `other`, if that is of the same kind, with the same settings.

        Compiled code is tied to the objects that it met, so the two optimizers exchange those and
        each keeps its own numbers. Returns whether it could be done.
        """
        mine, theirs = vars(self), vars(other)
        if mine is theirs:
            return True
        if type(other) is not type(self) or mine.keys() != theirs.keys():
            return False
        tied = mine.keys() - {"lr", "steps", "schedule"}
        settings = tied - {"parameters", "_memory"}
        if list(map(id, self.parameters)) != list(map(id, other.parameters)) or not all(
            is_setting(mine[name]) and repr(mine[name]) == repr(theirs[name]) for name in settings
        ):
            return False
        for a, b in zip(self._state().values(), other._state().values(), strict=True):
            old = read(a)
            assign(a, read(b))
            assign(b, old)
        for name in tied:
            mine[name], theirs[name] = theirs[name], mine[name]
        self.__dict__ = theirs
        return True

    def __repr__(self) -> str:
        shown = [name for name in (*self._settings, "schedule") if getattr(self, name)]
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)}' for n in shown)})"


def is_setting(x: Any) -> bool:
    """Whether x is a number, a string, None or a tuple of them."""
    if type(x) is tuple:
        return all(map(is_setting, x))
    return x is None or isinstance(x, int | float | str | np.number | np.bool)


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
