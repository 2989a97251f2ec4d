"""Saving and loading, as safetensors. docs/checkpoints.md describes the format."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import assign

from ..modules.module import Module, RandomKey, matched
from .optimizers import Optimizer

VERSION = 1
METADATA_KEY = "autograd_core"
OPTIMIZER = "__optimizer__."  # in front of the keys of the optimizer's arrays


def save(path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None) -> None:
    """Write the model's arrays, and any optimizer's state. A failure spares an older file."""
    import json

    from safetensors.numpy import save as serialise

    _require_module("save", model)
    tensors = model._saved()
    notes: dict[str, Any] = {
        "version": VERSION,
        "random_keys": {name: key.item() for name, key in _random_keys(model).items()},
    }
    if optimizer is not None:
        tensors |= _memories(optimizer)
        notes["optimizer"] = {
            "type": type(optimizer).__name__,
            "steps": optimizer.steps,
            "parameters": _parameter_keys(model, optimizer),
            "settings": {name: getattr(optimizer, name) for name in optimizer._settings},
        }
        # What the optimizer trains outside the model, such as a loss's deviation, is its state.
        tensors |= _outsiders(model, optimizer)
    # safetensors writes an array's memory as it lies, so it has to lie in C order.
    arrays = {key: np.asarray(tensor.numpy(), order="C") for key, tensor in tensors.items()}
    text = json.dumps(notes, default=lambda number: number.item())
    _write_atomically(Path(path), serialise(arrays, {METADATA_KEY: text}))


def load(path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None) -> None:
    """Read a checkpoint into the model, and the optimizer if given. On an error nothing changes."""
    _require_module("load", model)
    arrays, notes = _read(Path(path))
    theirs = {key: arrays.pop(key) for key in list(arrays) if key.startswith(OPTIMIZER)}
    try:
        changes = matched(model._saved(), arrays, "model")
        saved_keys = notes["random_keys"]
        for name, key in _random_keys(model).items():
            if name in saved_keys:
                changes.append((key, np.int64(saved_keys[name])))
        settings = {}
        if optimizer is not None:
            settings = _settings(notes.get("optimizer"), model, optimizer)
            tensors = _memories(optimizer) | _outsiders(model, optimizer)
            changes += matched(tensors, theirs, "optimizer")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except (KeyError, TypeError, OverflowError) as error:
        raise _damaged(path, error) from None
    for tensor, array in changes:
        assign(tensor, array)
    for name, value in settings.items():
        setattr(optimizer, name, value)


def _require_module(action: str, model: Any) -> None:
    if not isinstance(model, Module):
        raise TypeError(f"{action} takes the path and then a Module, got {type(model).__name__}.")


def _random_keys(model: Module) -> dict[str, Tensor]:
    return {name: x for name, x in model._tensors().items() if isinstance(x, RandomKey)}


def _memories(optimizer: Optimizer) -> dict[str, Tensor]:
    return {OPTIMIZER + key: tensor for key, tensor in optimizer._state().items()}


def _parameter_keys(model: Module, optimizer: Optimizer) -> list[str | None]:
    keys = {tensor: key for key, tensor in model._saved().items()}
    return [keys.get(parameter) for parameter in optimizer.parameters]


def _outsiders(model: Module, optimizer: Optimizer) -> dict[str, Tensor]:
    return {
        f"{OPTIMIZER}{position}.parameter": optimizer.parameters[position]
        for position, key in enumerate(_parameter_keys(model, optimizer))
        if key is None
    }


def _settings(saved: Any, model: Module, optimizer: Optimizer) -> dict[str, Any]:
    """The attributes to give the optimizer, if the saved one was of its kind."""
    if saved is None:
        raise ValueError(
            "the file has no optimizer state. Load it without the optimizer, or write it with "
            "nn.save(path, model, optimizer)."
        )
    kind, keys = type(optimizer).__name__, _parameter_keys(model, optimizer)
    if (saved["type"], saved["parameters"]) != (kind, keys):
        raise ValueError(
            f"the file has the state of {saved['type']} for {saved['parameters']}, and got {kind} "
            f"for {keys}. Build the optimizer as it was, or load without it."
        )
    values = {name: saved["settings"][name] for name in optimizer._settings}
    values = {name: tuple(x) if isinstance(x, list) else x for name, x in values.items()}
    return values | {"steps": int(saved["steps"])}


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    import json

    from safetensors import SafetensorError, safe_open

    if not path.is_file():
        raise FileNotFoundError(f"there is no file {path}. Name one that nn.save wrote.")
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(METADATA_KEY)
            # A file from another program holds only arrays.
            notes: Any = json.loads(text) if text else {"version": 1, "random_keys": {}}
            version = int(notes["version"])
            keys = file.keys() if version <= VERSION else []
            arrays = {key: file.get_tensor(key) for key in keys}
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise _damaged(path, error) from None
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade autograd-core."
        )
    return arrays, notes


def _damaged(path: Any, error: Exception) -> ValueError:
    return ValueError(
        f"{path} is truncated, damaged or not a safetensors file of NumPy's types ({error}). Copy "
        "it again, or write it with nn.save or safetensors.torch.save_file. Nothing was changed."
    )


def _write_atomically(path: Path, content: bytes) -> None:
    """Write beside the target and then rename, so that a crash never leaves half a file."""
    target = path.resolve()  # write through a link, not over it
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: there is no folder {path.parent}. Make it.")
    if target.is_dir():
        raise IsADirectoryError(f"cannot save {path}: it is a folder. Name a file in it.")
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
