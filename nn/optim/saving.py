"""An optimizer's `state_dict`, and the checks that come before one is loaded."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core.extend import assign

from ..checks import Array, whole
from .groups import group_settings
from .schedules import CosineSchedule, StepSchedule

if TYPE_CHECKING:
    from .optimizer import Optimizer, Schedule


def state_dict(optimizer: Optimizer) -> dict[str, Any]:
    """See `Optimizer.state_dict`."""
    return {
        "steps": optimizer.steps,
        "settings": _settings_of(optimizer),
        "schedule": _name_of(optimizer.schedule),
        "groups": [group | {"params": len(group["params"])} for group in optimizer.param_groups],
        "early_stopping": deepcopy(optimizer._early_stopping),
        "arrays": {key: tensor.numpy() for key, tensor in optimizer._state().items()},
    }


def load_state_dict(optimizer: Optimizer, saved: Mapping[str, Any]) -> None:
    """See `Optimizer.load_state_dict`. Version 1 of the checkpoints lacks the optional entries."""
    if saved.get("schedule") not in (None, _name_of(optimizer.schedule)):
        raise ValueError(
            f"the saved optimizer's schedule is {saved['schedule']}, and this one's is "
            f"{_name_of(optimizer.schedule)}. Build it with the same schedule. To go on with "
            "another one, set optimizer.schedule after loading."
        )
    try:
        steps = whole("steps", saved["steps"], least=0)
        attributes = {
            **_checked_settings(saved["settings"], optimizer),
            "steps": steps,
            "param_groups": _checked_groups(saved.get("groups"), optimizer),
            "_early_stopping": _checked_early_stopping(saved.get("early_stopping")),
        }
        arrays = _checked_arrays(saved["arrays"], steps, optimizer)
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(
            f"this is not the state_dict of {type(optimizer).__name__}: a part is missing or of "
            f"the wrong type ({error!r}). Save it again. Nothing was changed."
        ) from None
    for name, value in attributes.items():
        setattr(optimizer, name, value)
    for key, tensor in optimizer._state().items():
        assign(tensor, arrays[key])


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


def _settings_of(optimizer: Optimizer) -> dict[str, object]:
    """The class's own settings, and every other plain value that a subclass keeps."""
    names = {*optimizer._settings, *(name for name, x in vars(optimizer).items() if is_setting(x))}
    names -= {"steps", "schedule", "_early_stopping"}
    return {name: getattr(optimizer, name) for name in sorted(names)}


def _checked_settings(saved: Mapping[str, Any], optimizer: Optimizer) -> dict[str, object]:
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


def _checked_groups(saved: Any, optimizer: Optimizer) -> tuple[dict[str, Any], ...]:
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
    saved: Mapping[str, Array], steps: int, optimizer: Optimizer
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
