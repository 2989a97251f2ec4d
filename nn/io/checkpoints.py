"""Saving and loading, as safetensors. docs/checkpoints.md describes the format."""

from __future__ import annotations

import json
import os
import zlib
from pathlib import Path
from typing import Any, overload

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import assign

from ..checks import Array
from ..modules.loading import load_arrays, matched
from ..modules.module import Module
from ..modules.parameters import RandomKey
from ..modules.state import State
from ..optim.optimizer import Optimizer
from .blueprint import ForeignLayer, build, describe
from .decoding import Decoder
from .encoding import EXTRA, encode
from .files import damaged, read_safetensors, write_atomically

VERSION = 2
METADATA_KEY = "autograd_core"
OPTIMIZER = "__optimizer__."  # in front of the keys of the optimizer's arrays
MALFORMED = (LookupError, TypeError, AttributeError, OverflowError, RecursionError)

Notes = dict[str, Any]  # the JSON object in a file's metadata


def save(path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None) -> None:
    """Write a model's state to a file: its weights, and all else that its attributes hold.

    If this fails, an older file at `path` stays as it was.

    Parameters
    ----------
    path : str or path
        The file, by convention with the ending ".safetensors".
    model : Module
        An attribute that cannot be saved, such as an open file, is a `TypeError` that names it.
    optimizer : Optimizer, optional
        Pass it to save its state too, so that training can go on later.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nn.save(f"{folder}/line.safetensors", nn.Linear(2, 1))
    ...     print(nn.load(f"{folder}/line.safetensors"))
    Linear(2, 1)
    """
    from safetensors.numpy import save as serialise

    _require_module("save", model)
    table, arrays = encode(model)
    notes: Notes = {"version": VERSION, "state": table, "checksum": _checksum(table)}
    try:
        notes["layers"] = describe(model)
    except ForeignLayer as error:
        notes["foreign_layer"] = str(error)
    if optimizer is not None:
        state = optimizer.state_dict()
        outside = {key: x.numpy() for key, x in _outside_the_model(model, optimizer).items()}
        arrays |= {OPTIMIZER + key: x for key, x in (state.pop("arrays") | outside).items()}
        notes["optimizer"] = state | _identity(model, optimizer)
    # safetensors writes an array's memory as it lies, so it has to lie in C order.
    arrays = {key: np.asarray(array, order="C") for key, array in arrays.items()}
    text = json.dumps(notes, default=lambda number: number.item(), separators=(",", ":"))
    write_atomically(Path(path), serialise(arrays, {METADATA_KEY: text}))


@overload
def load(path: str | os.PathLike[str]) -> Module: ...
@overload
def load(
    path: str | os.PathLike[str],
    model: Module,
    optimizer: Optimizer | None = None,
    *,
    weights_only: bool = False,
) -> None: ...
def load(
    path: str | os.PathLike[str],
    model: Module | None = None,
    optimizer: Optimizer | None = None,
    *,
    weights_only: bool = False,
) -> Module | None:
    """Read a checkpoint, so that the model gives what it gave when it was saved.

    If a name or a shape does not fit, a `ValueError` names it, and nothing is changed.

    Parameters
    ----------
    path : str or path
        A file that `nn.save` wrote, or a safetensors file of a torch model's `state_dict`.
    model : Module, optional
        The model to load into. Without one, `load` builds the model that was saved. That works if
        it was made only of nn's own layers.
    optimizer : Optimizer, optional
        An optimizer like the saved one, on this model's parameters. It gets the saved state.
    weights_only : bool
        Give the model only the arrays of its `state_dict`, and keep its other attributes, such as
        a new dropout rate.

    Returns
    -------
    Module or None
        The new model, if none was given.

    Examples
    --------
    >>> import tempfile
    >>> old, new = nn.Linear(2, 1, seed=0), nn.Linear(2, 1, seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nn.save(f"{folder}/line.safetensors", old)
    ...     nn.load(f"{folder}/line.safetensors", new)
    >>> new.weight.tolist() == old.weight.tolist()
    True
    """
    if model is not None or optimizer is not None:
        _require_module("load", model)
    path = Path(path)
    arrays, notes = _read(path)
    keys = [key for key in arrays if key.startswith(OPTIMIZER)]
    optimizer_arrays = {key.removeprefix(OPTIMIZER): arrays.pop(key) for key in keys}
    target = _rebuilt(path, notes, arrays) if model is None else model
    before = State(target, [] if optimizer is None else optimizer.parameters)
    try:
        if notes["version"] == 1:
            _load_version_1(target, notes, arrays)
        elif weights_only:
            load_arrays(target, {key: x for key, x in arrays.items() if not key.startswith(EXTRA)})
        else:
            Decoder(notes["state"], arrays, rebuilding=model is None).load(target)
        if optimizer is not None:
            _load_optimizer(target, optimizer, notes.get("optimizer"), optimizer_arrays)
    except BaseException as error:
        before.restore()
        if isinstance(error, ValueError):
            raise ValueError(f"{path}: {error}") from None
        if isinstance(error, MALFORMED):
            raise damaged(path, error) from None
        raise
    return target if model is None else None


def _read(path: Path) -> tuple[dict[str, Array], Notes]:
    arrays, metadata = read_safetensors(path)
    if METADATA_KEY not in metadata:  # a file from another program holds only weights
        return arrays, {"version": 1, "random_keys": {}}
    try:
        notes = json.loads(metadata[METADATA_KEY])
        is_later = notes["version"] > VERSION
        if notes["version"] == VERSION and notes["checksum"] != _checksum(notes["state"]):
            raise ValueError("the model's attributes do not match their checksum")
    except (ValueError, *MALFORMED) as error:
        raise damaged(path, error) from None
    if is_later:
        raise ValueError(
            f"{path} has format version {notes['version']}, and this release reads up to "
            f"{VERSION}. Upgrade autograd-core."
        )
    return arrays, notes


def _checksum(table: object) -> int:
    return zlib.crc32(json.dumps(table).encode())


def _load_version_1(model: Module, notes: Notes, arrays: dict[str, Array]) -> None:
    load_arrays(model, arrays, notes.get("plain_arrays"))
    saved = notes["random_keys"]
    for key, tensor in model._tensors().items():
        if isinstance(tensor, RandomKey) and key in saved:
            assign(tensor, np.array(int(saved[key]), tensor.dtype))


def _rebuilt(path: Path, notes: Notes, arrays: dict[str, Array]) -> Module:
    if "layers" not in notes:
        reason = "lists no layers, only weights"
        if "foreign_layer" in notes:
            reason = f"was saved from a model with code of its own ({notes['foreign_layer']})"
        raise ValueError(f"{path} {reason}. Build the model, and call nn.load(path, model).")
    try:
        return build(notes["layers"], sum(array.size for array in arrays.values()))
    except (ValueError, *MALFORMED) as error:
        raise ValueError(
            f"{path} describes no model that can be built: {error}. Copy the file again, or build "
            "the model and call nn.load(path, model)."
        ) from None


def _require_module(action: str, model: object) -> None:
    if not isinstance(model, Module):
        raise TypeError(f"{action} takes the path and then a Module, got {type(model).__name__}.")


def _identity(model: Module, optimizer: Optimizer) -> Notes:
    """The optimizer's class, and the model's key for each of its parameters, or None."""
    keys = {id(tensor): key for key, tensor in model._saved().items()}
    return {
        "type": type(optimizer).__name__,
        "parameters": [keys.get(id(parameter)) for parameter in optimizer.parameters],
    }


def _outside_the_model(model: Module, optimizer: Optimizer) -> dict[str, Tensor]:
    """What else the optimizer trains, such as a loss's standard deviation."""
    keys = _identity(model, optimizer)["parameters"]
    return {f"{i}.parameter": p for i, p in enumerate(optimizer.parameters) if keys[i] is None}


def _load_optimizer(
    model: Module, optimizer: Optimizer, saved: Notes | None, arrays: dict[str, Array]
) -> None:
    if saved is None:
        raise ValueError(
            "the file has no optimizer state. Load it without the optimizer, or write it with "
            "nn.save(path, model, optimizer)."
        )
    ours = _identity(model, optimizer)
    if any(saved[name] != ours[name] for name in ours):
        raise ValueError(
            f"the file has the state of {saved['type']} for {saved['parameters']}, and got "
            f"{ours['type']} for {ours['parameters']}. Build the optimizer as it was, or load "
            "without it."
        )
    outside = _outside_the_model(model, optimizer)
    theirs = {key: arrays.pop(key) for key in outside if key in arrays}
    for tensor, array in matched(outside, theirs, "optimizer"):
        assign(tensor, array)
    optimizer.load_state_dict(saved | {"arrays": arrays})  # last, since it cannot be rolled back
