"""Checks the parameters that an optimizer is given, and sorts them into groups."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from autograd_core import Tensor

from ..checks import real

ADVICE = "Pass model.parameters(), or a list of Tensors made with requires_grad=True."


def parameter_groups(parameters: Any) -> tuple[dict[str, Any], ...]:
    """The checked parameter groups. Parameters that come without groups form a single one."""
    if isinstance(parameters, Tensor | Mapping) or not isinstance(parameters, Iterable):
        raise TypeError(f"expected parameters, got one {type(parameters).__name__}. {ADVICE}")
    given = list(parameters)
    if not all(isinstance(x, Mapping) for x in given):
        given = [{"params": given}]
    groups: list[dict[str, Any]] = []
    seen: dict[Tensor, int] = {}
    for i, group in enumerate(given):
        settings = group_settings(group)
        groups.append({"params": _leaves(group.get("params")), **settings})
        for parameter in groups[-1]["params"]:
            if seen.setdefault(parameter, i) != i:
                raise ValueError(
                    f"the parameter {parameter.name or f'of shape {parameter.shape}'} is in groups "
                    f"{seen[parameter]} and {i}. Put each parameter in one group only."
                )
    if not seen:
        raise ValueError(f"there are no parameters to optimize. {ADVICE}")
    return tuple(groups)  # a group that was appended later would have no optimizer state


def group_settings(group: Mapping[str, object]) -> dict[str, float]:
    """The checked settings of one parameter group."""
    if len(group) == 1 and "params" in group:
        return {}
    settings = {name: value for name, value in group.items() if name != "params"}
    if unknown := [name for name in settings if name not in ("lr", "weight_decay")]:
        raise ValueError(
            f'a parameter group has the keys "params", "lr" and "weight_decay"; got {unknown}. '
            "Pass other settings to the optimizer itself."
        )
    return {name: real(name, value) for name, value in settings.items()}


def _leaves(parameters: Any) -> list[Tensor]:
    """The parameters of one group, each listed once."""
    found: list[Any] = [parameters] if isinstance(parameters, Tensor | None) else list(parameters)
    for x in found:
        if not isinstance(x, Tensor) or x.op is not None or x.dtype.kind != "f":
            raise TypeError(f"an optimizer updates leaf Tensors of floats, got {x!r}. {ADVICE}")
    return list(dict.fromkeys(found))
