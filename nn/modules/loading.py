"""Puts arrays into a model: all are checked before any is changed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from autograd_core import LostGradientError, Tensor
from autograd_core.extend import as_array, assign, is_differentiating, shape_of

from ..checks import Array
from .attributes import EMPTY, TENSOR, assigned_names, fingerprint, is_numbers
from .module import Module, first_values

Change = Callable[[], Any]


def changes_for(
    model: Module, arrays: Mapping[str, Any], plain: Collection[str] = ()
) -> list[Change]:
    """What gives the model these arrays. Those under the `plain` keys were not Tensors."""
    if is_differentiating() and any(getattr(x, "requires_grad", False) for x in arrays.values()):
        raise LostGradientError(
            "loading copies numbers into the model, so no gradient would reach these tensors. "
            "To differentiate in the weights, call nn.functional_call(model, weights, x)."
        )
    owners = _owners(model)
    later = {name for owner in owners.values() for name in assigned_names(owner)[1]}
    tensors, arrays, changes = model._saved(), dict(arrays), list[Change]()
    for key in {*tensors, *arrays}:
        if key in tensors and (type(tensors[key]) is not Tensor or tensors[key].requires_grad):
            continue  # a parameter or a buffer
        path, _, name = key.rpartition(".")
        if path in owners and not hasattr(type(owner := owners[path]), name):
            old = vars(owner).get(name)
            fits = is_numbers(old) and old.shape == shape_of(arrays.get(key))
            if fits or key in plain or name in later:
                tensors.pop(key, None)
                if key in arrays:
                    is_plain = key in plain or (fits and name not in later)
                    changes.append(_rebinding(owner, name, arrays.pop(key), is_plain))
        elif _is_collected(owners, path):  # such as a list of activations: take what has a place
            shapes = [shape_of(side[key]) for side in (tensors, arrays) if key in side]
            if len(shapes) < 2 or shapes[0] != shapes[1]:
                tensors.pop(key, None)
                arrays.pop(key, None)
    return changes + [partial(assign, *pair) for pair in matched(tensors, arrays, "model")]


def _owners(model: Module) -> dict[str, Module]:
    return {key: part for key, part in model._parts() if isinstance(part, Module)}


def _rebinding(owner: Module, name: str, array: Any, is_plain: bool) -> Change:
    array = _numbers(array)
    return partial(setattr, owner, name, array.copy() if is_plain else Tensor(array))


def _is_collected(owners: dict[str, Module], key: str) -> bool:
    """Whether the key names a container that starts empty, and that holds nothing to train."""
    path, _, name = key.rpartition(".")
    if path not in owners or first_values(owners[path]).get(name) != EMPTY:
        return False
    held = vars(owners[path]).get(name) or ()
    parts = held.values() if isinstance(held, dict) else held
    return all(type(part) is Tensor and (part.op or not part.requires_grad) for part in parts)


def loose_state(model: Module) -> tuple[dict[str, Array | Tensor], list[str]]:
    """State that `state_dict` lacks, by its keys; and the keys of containers with more of it.

    That is each array that has changed since it was set, and each result of `forward` that took
    the place of a starting value.
    """
    found: dict[str, Array | Tensor] = {}
    containers = []
    for path, owner in _owners(model).items():
        first = first_values(owner)
        for name, x in vars(owner).items():
            key, was = f"{path}.{name}" if path else name, first.get(name)
            if isinstance(x, Tensor):
                had_numbers = was == TENSOR or isinstance(was, tuple)
                if x.op and had_numbers and name in assigned_names(owner)[0]:
                    found[key] = x
            elif is_numbers(x) and fingerprint(x) != was:
                found[key] = x
            elif isinstance(was, list) and was and fingerprint(x) != was:
                containers.append(key)
    return found, containers


def _numbers(x: Any) -> Array:
    return as_array(x.numpy() if isinstance(x, Tensor) else x)


def matched(
    tensors: Mapping[str, Tensor], arrays: Mapping[str, Any], owner: str
) -> list[tuple[Tensor, Any]]:
    """Each tensor with a copy of the array to put in it, or an error that lists every misfit."""
    given = {key: _numbers(x) for key, x in arrays.items()}
    misfits = [
        f"{key!r} of shape {array.shape} has no place in the {owner}"
        for key, array in given.items()
        if key not in tensors
    ]
    for key, tensor in tensors.items():
        if key not in given:
            misfits.append(f"{key!r} of shape {tensor.shape} is missing")
        elif given[key].shape != tensor.shape:
            misfits.append(
                f"{key!r} has shape {given[key].shape}, and the {owner} needs {tensor.shape}"
            )
    if misfits:
        more = [f"and {len(misfits) - 6} more"] if len(misfits) > 6 else []
        raise ValueError(
            f"the arrays do not fit the {owner}: {'; '.join(misfits[:6] + more)}. Build the "
            f"{owner} as it was when they were saved. Nothing was changed."
        )
    return [(x, np.array(given[key], x.dtype, order="C")) for key, x in tensors.items()]
