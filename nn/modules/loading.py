"""Puts named arrays into a model: from a `state_dict`, from torch, or from a version 1 file."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from inspect import unwrap
from typing import Any

import numpy as np

from autograd_core import LostGradientError, Tensor
from autograd_core.extend import as_array, is_differentiating, shape_of

from ..checks import Array
from .parameters import is_declared, overwrite
from .parts import Holder, every_key, join, made_later, remember_shapes

MOST_LISTED = 6  # misfits in one error


def load_arrays(
    model: Holder, arrays: Mapping[str, object], plain: Collection[str] | None = None
) -> None:
    """Check every array, and then copy them in. `plain` has the keys that were not Tensors."""
    if is_differentiating() and any(getattr(x, "requires_grad", False) for x in arrays.values()):
        raise LostGradientError(
            "loading copies numbers into the model, so no gradient would reach these tensors. "
            "To differentiate in the weights, call nn.functional_call(model, weights, x)."
        )
    given = {key: as_array(x.numpy() if isinstance(x, Tensor) else x) for key, x in arrays.items()}
    tensors = dict(every_key(model))
    attributes = []
    for path, owner in model._parts():
        if isinstance(owner, Holder):
            remember_shapes(owner)
            found = _plain_attributes(path, owner, tensors, given, plain)
            attributes += [(owner, name, value) for name, value in found.items()]
            for name, default in owner._when_missing.items():
                given.setdefault(join(path, name), np.array(default))
    overwrite(matched(tensors, given, "model"))
    for owner, name, value in attributes:
        setattr(owner, name, value)


def _plain_attributes(
    path: str,
    owner: Holder,
    tensors: dict[str, Tensor],
    given: dict[str, Array],
    plain: Collection[str] | None,
) -> dict[str, object]:
    """New values for the attributes that are NumPy arrays, or that `forward` makes.

    Their keys are taken out of `tensors` and `given`. The keys that remain must match exactly.
    """
    later, values = made_later(owner), dict[str, object]()
    names = {*vars(owner), *_names_in_code(owner), *(key.rpartition(".")[2] for key in plain or ())}
    for name in names:
        key, old = join(path, name), vars(owner).get(name)
        if name in owner.not_saved or (key not in given and isinstance(old, list | dict)):
            if name in owner.not_saved or name in later or not old:
                values |= _collected(owner, name, key, tensors, given)
            continue
        if hasattr(type(owner), name) or is_declared(old):
            continue
        if name in later:
            tensors.pop(key, None)
        if key in given and key not in tensors:
            was_plain = key in (plain or ())
            is_array = isinstance(old, np.ndarray | Tensor)
            is_free = not is_array and name in _names_in_code(owner)
            fits = is_array and shape_of(old) == given[key].shape
            if was_plain or is_free or fits or name in later:
                stays_plain = was_plain or (plain is None and isinstance(old, np.ndarray))
                values[name] = (np.array if stays_plain else Tensor)(given.pop(key))
    return values


def _collected(
    owner: Holder, name: str, key: str, tensors: dict[str, Tensor], given: dict[str, Array]
) -> dict[str, object]:
    """The new value of a list or a dict of Tensors that starts empty, and that `forward` fills."""
    if name in owner.not_saved:
        for inner in [k for k in given if k == key or k.startswith(key + ".")]:
            del given[inner]
        return {}
    old = vars(owner)[name]
    held = dict(every_key(old, key))
    keys = [k for k in given if k.rpartition(".")[0] == key]
    if any(map(is_declared, held.values())) or not (held or keys):
        return {}
    for inner in held:
        del tensors[inner]
    items = {k.rpartition(".")[2]: Tensor(given.pop(k)) for k in keys}
    if isinstance(old, dict):
        return {name: items}
    return {name: [items[i] for i in sorted(items, key=int)]}


def _names_in_code(module: Holder) -> set[str]:
    """The attributes that the user's methods name. nn's own layers make none in `forward`."""
    theirs = [cls for cls in type(module).__mro__ if not cls.__module__.startswith("nn.")]
    methods: list[Any] = [
        x for cls in theirs for name, x in vars(cls).items() if name != "__init__"
    ]
    codes = [getattr(unwrap(method), "__code__", None) for method in methods if callable(method)]
    return {name for code in codes if code is not None for name in code.co_names}


def matched(
    tensors: Mapping[str, Tensor], given: Mapping[str, Array], owner: str
) -> list[tuple[Tensor, Array]]:
    """Each Tensor with a copy of its new array, or an error that lists what does not fit.

    A Tensor that has several keys needs an array under at least one of them.
    """
    misfits, found = [], dict[int, tuple[str, Tensor]]()
    for key, array in given.items():
        if key not in tensors:
            misfits.append(f"{key!r} of shape {array.shape} has no place in the {owner}")
            continue
        first, tensor = found.setdefault(id(tensors[key]), (key, tensors[key]))
        if array.shape != tensor.shape:
            misfits.append(f"{key!r} has shape {array.shape}, and the {owner} needs {tensor.shape}")
        elif would_round(array, tensor):
            misfits.append(f"{key!r} has numbers that the {owner}'s {tensor.dtype} cannot hold")
        elif first != key and not np.array_equal(array, given[first], equal_nan=True):
            misfits.append(f"{first!r} and {key!r} differ, and the {owner} shares them")
    misfits += [
        f"{key!r} of shape {tensor.shape} is missing"
        for key, tensor in tensors.items()
        if id(tensor) not in found
    ]
    if len(misfits) > MOST_LISTED:
        misfits[MOST_LISTED:] = [f"and {len(misfits) - MOST_LISTED} more"]
    if misfits:
        raise ValueError(
            f"the arrays do not fit the {owner}: {'; '.join(misfits)}. Build the {owner} as it was "
            "when they were saved. Nothing was changed."
        )
    return [(x, np.array(given[key], x.dtype, order="C")) for key, x in found.values()]


def would_round(array: Array, tensor: Tensor) -> bool:
    """Whether the Tensor holds integers or booleans, and the array has other numbers."""
    with np.errstate(invalid="ignore"):
        return tensor.dtype.kind != "f" and not np.array_equal(array.astype(tensor.dtype), array)
