"""An optimizer's settings and state: how they are checked, saved and loaded."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from numbers import Real
from typing import Any, ClassVar, TypeAlias

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import assign

from ..checks import Array, real, whole
from ..modules.module import Buffer, Scratch
from .groups import group_settings
from .schedules import CosineSchedule, Schedule, StepSchedule

Check: TypeAlias = Callable[[str, object], object]  # (name, value) -> the value to keep


def _limit(name: str, value: object) -> float | None:
    """A positive number, or None for no limit."""
    return None if value is None else real(name, value, zero=False)


class OptimizerState(Scratch):
    """The part of `Optimizer` that holds its settings and its state, and saves and loads them."""

    memories: ClassVar[tuple[str, ...]] = ()  # the optimizer state of each parameter, by name

    # How each setting is checked, both here and when a checkpoint is loaded.
    _settings: ClassVar[dict[str, Check]] = {
        "lr": real,
        "weight_decay": real,
        "clip_norm": _limit,
        "clip_value": _limit,
    }
    lr: float
    weight_decay: float
    clip_norm: float | None
    clip_value: float | None
    _early_stopping: dict[str, list[float]] | None = None  # from `fit`; here so that it is saved
    schedule: Schedule | None
    steps: int
    parameters: list[Tensor]
    param_groups: tuple[dict[str, Any], ...]
    _counts: Buffer
    _memory: dict[Tensor, tuple[Buffer, ...]]

    def state_dict(self) -> dict[str, Any]:
        """Copy all that is needed to go on training later.

        Returns
        -------
        dict
            "arrays" maps names to the arrays of the optimizer state. The other entries hold the
            step count, the settings and the state of early stopping, as plain Python values.
        """
        return {
            "steps": self.steps,
            "settings": _settings_of(self),
            "schedule": _name_of(self.schedule),
            "groups": [group | {"params": len(group["params"])} for group in self.param_groups],
            "early_stopping": deepcopy(self._early_stopping),
            "arrays": {key: tensor.numpy() for key, tensor in self._state().items()},
        }

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Go on from a `state_dict`. If any part of it does not fit, nothing is changed.

        Parameters
        ----------
        saved : dict
            From an optimizer of the same class, with the same groups and the same schedule.

        Examples
        --------
        >>> w = nn.Parameter([3.0, -4.0])
        >>> optimizer = nn.SGD([w])
        >>> optimizer.load_state_dict(nn.SGD([w], lr=0.5).state_dict())
        >>> optimizer.lr
        0.5
        """
        # A checkpoint of version 1 lacks the entries that are read with `get`, and the counts.
        if saved.get("schedule") not in (None, _name_of(self.schedule)):
            raise ValueError(
                f"the saved optimizer's schedule is {saved['schedule']}, and this one's is "
                f"{_name_of(self.schedule)}. Build it with the same schedule. To go on with "
                "another one, set optimizer.schedule after loading."
            )
        try:
            steps = whole("steps", saved["steps"], least=0)
            attributes = {
                **_checked_settings(saved["settings"], self),
                "steps": steps,
                "param_groups": _checked_groups(saved.get("groups"), self),
                "_early_stopping": _checked_early_stopping(saved.get("early_stopping")),
            }
            arrays = _checked_arrays(saved["arrays"], steps, self)
        except (LookupError, TypeError, AttributeError, OverflowError) as error:
            raise ValueError(
                f"this is not the state_dict of {type(self).__name__}: a part is missing or of "
                f"the wrong type ({error!r}). Save it again. Nothing was changed."
            ) from None
        for name, value in attributes.items():
            setattr(self, name, value)
        for key, tensor in self._state().items():
            assign(tensor, arrays[key])

    def _set(self, **settings: object) -> None:
        """Check the settings, and keep them as attributes."""
        for name, value in settings.items():
            setattr(self, name, self._settings[name](name, value))

    def _state(self) -> dict[str, Tensor]:
        """The optimizer state. A key such as "0.mean" has the parameter's position in it."""
        return {"counts": self._counts} | {
            f"{position}.{name}": buffer
            for position, parameter in enumerate(self.parameters)
            for name, buffer in zip(self.memories, self._memory[parameter], strict=True)
        }

    def __repr__(self) -> str:
        shown = [name for name in (*self._settings, "schedule") if getattr(self, name)]
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)}' for n in shown)})"


def is_setting(x: object) -> bool:
    """Whether x is a number, a string, None or a tuple of them."""
    if type(x) is tuple:
        return all(map(is_setting, x))
    return x is None or isinstance(x, int | float | str | np.number | np.bool)


def _name_of(schedule: Schedule | None) -> str | None:
    """A file holds no code, so it can only note that the schedule was the user's own."""
    if type(schedule) in (StepSchedule, CosineSchedule):
        return repr(schedule)
    return None if schedule is None else "a function of your own"


def _settings_of(optimizer: OptimizerState) -> dict[str, object]:
    """The class's own settings, and every other plain value that a subclass keeps."""
    names = {*optimizer._settings, *(name for name, x in vars(optimizer).items() if is_setting(x))}
    names -= {"steps", "schedule", "_early_stopping"}
    return {name: getattr(optimizer, name) for name in sorted(names)}


def _checked_settings(saved: Mapping[str, Any], optimizer: OptimizerState) -> dict[str, object]:
    settings = {}
    for name, now in _settings_of(optimizer).items():
        if name in optimizer._settings:
            settings[name] = optimizer._settings[name](name, saved[name])
        elif name in saved:
            settings[name] = value = _with_tuples(saved[name])
            if now is not None and value is not None and _kind(value) != _kind(now):
                raise ValueError(f"{name} must be a value like {now!r}, got {value!r}.")
    return settings


def _with_tuples(value: object) -> object:
    """JSON turns tuples into lists."""
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _kind(value: object) -> type:
    return Real if isinstance(value, Real | np.bool) else type(value)


def _checked_groups(saved: Any, optimizer: OptimizerState) -> tuple[dict[str, Any], ...]:
    groups = optimizer.param_groups
    if saved is None:
        return groups
    theirs, ours = [group["params"] for group in saved], [len(group["params"]) for group in groups]
    if theirs != ours:
        raise ValueError(
            f"the saved optimizer has groups of {theirs} parameters, and this one of {ours}. "
            "Build it with the same groups."
        )
    settings = map(group_settings, saved)
    return tuple({"params": g["params"], **x} for g, x in zip(groups, settings, strict=True))


def _checked_early_stopping(saved: Any) -> dict[str, list[float]] | None:
    """The lists of numbers that `EarlyStopping.save` wrote."""
    if saved is None:
        return None
    to_beat, lowest, waited = map(float, saved["progress"])
    lists = {name: [float(x) for x in saved[name]] for name in ("run", "undone")}
    return lists | {"progress": [to_beat, lowest, waited]}


def _checked_arrays(
    saved: Mapping[str, Array], steps: int, optimizer: OptimizerState
) -> dict[str, Array]:
    tensors, arrays = optimizer._state(), dict(saved)
    if "counts" in tensors:
        arrays.setdefault("counts", np.full(len(optimizer.parameters), steps))
    theirs, ours = ({(key, x.shape) for key, x in side.items()} for side in (arrays, tensors))
    if theirs != ours:
        raise ValueError(
            f"the arrays do not fit the optimizer: it needs {sorted(ours - theirs)[:6]}, and got "
            f"{sorted(theirs - ours)[:6]}. Build it as it was when they were saved."
        )
    if not np.all(arrays.get("counts", 0) >= 0):
        raise ValueError(f"step counts must be at least 0, got {arrays['counts']}.")
    return {key: np.array(arrays[key], tensor.dtype) for key, tensor in tensors.items()}
