"""The column names that a model was fitted on, by which it takes the columns of later tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from ..checks import column_names, in_column_order
from ..modules.module import Module
from ..modules.state import modules_of

Columns: TypeAlias = Mapping[str, list[str]]  # for each input, such as "x" or "x[0]"

# A Module keeps its names in an attribute, so that they are saved. A function is not written to.
_of_functions: WeakKeyDictionary[Callable[..., Any], Columns] = WeakKeyDictionary()


def _owner(model: Any) -> Any:
    """`net.forward` stands for `net`."""
    is_call = getattr(model, "__name__", None) in ("forward", "__call__")
    return getattr(model, "__self__", model) if is_call else model


def remembered_columns(model: object) -> Columns:
    """The column names of each input for which the model was given a DataFrame."""
    owner = _owner(model)
    if isinstance(owner, Module):
        return vars(owner).get("_column_names") or {}
    with suppress(TypeError):  # it cannot be a weak key
        return _of_functions.get(owner, {})
    return {}


def remember_columns(model: object, columns: Columns) -> None:
    """Make these the model's column names."""
    owner = _owner(model)
    if columns == remembered_columns(owner):
        return
    if not isinstance(owner, Module):
        try:
            _of_functions[owner] = columns
        except TypeError:
            raise TypeError(
                f"a {type(owner).__name__} cannot remember column names. Make it an nn.Module or "
                "a function, or pass x.to_numpy()."
            ) from None
    elif columns:
        vars(owner)["_column_names"] = dict(columns)
    else:
        del vars(owner)["_column_names"]


def by_name(label: str, data: object, names: list[str] | None, model: object) -> object:
    """The data with its columns in the order of `names`, which are those that the model knows."""
    if names is not None:
        return in_column_order(label, data, names)
    # A part of the model may have been fitted alone. Only the code around it knows whether the
    # columns reach that part unchanged, so they cannot be reordered here.
    if given := column_names(data):
        for module in modules_of(model):
            for theirs in remembered_columns(module).values():
                if theirs != given and sorted(theirs) == sorted(given):
                    raise ValueError(
                        f"{label} has the columns {given}, and a {type(module).__name__} inside "
                        f"the model was fitted on the order {theirs}. Reorder them, or pass "
                        ".to_numpy() if the model does that itself."
                    )
    return data
