"""Saving and loading, as safetensors. docs/checkpoints.md describes the format."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, overload

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import assign

from ..checks import real, warn, whole
from ..modules.loading import changes_for, loose_state, matched
from ..modules.module import Module, RandomKey
from ..optim.optimizer import Optimizer, is_setting
from ..probability.arithmetic import numbers

VERSION = 1
METADATA_KEY = "autograd_core"
OPTIMIZER = "__optimizer__."  # in front of the keys of the optimizer's arrays
NONSENSE = (LookupError, TypeError, AttributeError, OverflowError, RecursionError)  # in the notes


def save(path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None) -> None:
    """Write the model's arrays, and any optimizer's state. A failure spares an older file."""
    import json

    from safetensors.numpy import save as serialise

    from .blueprint import ForeignLayer, describe

    _require_module("save", model)
    loose, containers = loose_state(model)
    if containers:
        warn(
            f"the arrays in {', '.join(containers)} have changed since they were set, and are not "
            "saved. Keep each in an nn.Buffer, and assign to that."
        )
    tensors = model._saved() | loose
    notes: dict[str, Any] = {
        "version": VERSION,
        "random_keys": {name: key.item() for name, key in _random_keys(model).items()},
        "plain_arrays": [key for key, x in loose.items() if not isinstance(x, Tensor)],
    }
    try:
        notes["layers"] = describe(model)
    except ForeignLayer as error:
        notes["foreign_layer"] = str(error)
    if optimizer is not None:
        tensors |= _memories(optimizer)
        notes["optimizer"] = {
            "type": type(optimizer).__name__,
            "steps": optimizer.steps,
            "parameters": _parameter_keys(model, optimizer),
            "settings": {name: getattr(optimizer, name) for name in _setting_names(optimizer)},
        }
        # What the optimizer trains outside the model, such as a loss's deviation, is its state.
        tensors |= _outsiders(model, optimizer)
    # safetensors writes an array's memory as it lies, so it has to lie in C order.
    arrays = {key: np.asarray(numbers(tensor), order="C") for key, tensor in tensors.items()}
    text = json.dumps(notes, default=lambda number: number.item())
    _write_atomically(Path(path), serialise(arrays, {METADATA_KEY: text}))


@overload
def load(path: str | os.PathLike[str]) -> Module: ...
@overload
def load(
    path: str | os.PathLike[str], model: Module, optimizer: Optimizer | None = None
) -> None: ...
def load(
    path: str | os.PathLike[str], model: Module | None = None, optimizer: Optimizer | None = None
) -> Module | None:
    """Read a checkpoint into the model, and the optimizer if given. On an error nothing changes.

    With no model it builds and returns the one that was saved, if that was made of nn's own layers.
    """
    if model is not None or optimizer is not None:
        _require_module("load", model)
    arrays, notes = _read(Path(path))
    theirs = {key: arrays.pop(key) for key in list(arrays) if key.startswith(OPTIMIZER)}
    target = _rebuilt(path, notes, arrays) if model is None else model
    try:
        changes = changes_for(target, arrays, set(notes.get("plain_arrays", ())))
        saved_keys = notes["random_keys"]
        for name, key in _random_keys(target).items():
            if name in saved_keys:
                changes.append(partial(assign, key, np.array(int(saved_keys[name]), np.int64)))
        if optimizer is not None:
            settings = _settings(notes.get("optimizer"), target, optimizer)
            changes += [partial(setattr, optimizer, *pair) for pair in settings.items()]
            tensors = _memories(optimizer) | _outsiders(target, optimizer)
            changes += [partial(assign, *pair) for pair in matched(tensors, theirs, "optimizer")]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    except NONSENSE as error:
        raise _damaged(path, error) from None
    for change in changes:
        change()
    return target if model is None else None


def _rebuilt(path: Any, notes: dict[str, Any], arrays: dict[str, Any]) -> Module:
    from .blueprint import build

    if "layers" not in notes:
        reason = "lists no layers, only weights"
        if "foreign_layer" in notes:
            reason = f"was saved from a model with code of its own ({notes['foreign_layer']})"
        raise ValueError(f"{path} {reason}. Build the model, and call nn.load(path, model).")
    try:
        return build(notes["layers"], sum(array.size for array in arrays.values()))
    except (ValueError, *NONSENSE) as error:
        raise ValueError(
            f"{path} describes no model that can be built: {error}. Copy the file again, or build "
            "the model and call nn.load(path, model)."
        ) from None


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


def _setting_names(optimizer: Optimizer) -> list[str]:
    """Those that the class lists, and whatever other plain values a subclass keeps."""
    own = [name for name, x in vars(optimizer).items() if is_setting(x)]
    return sorted({*optimizer._settings, *own} - {"steps", "schedule"})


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
    given = saved["settings"]
    names = [name for name in _setting_names(optimizer) if name in given]
    values = {name: given[name] for name in (*optimizer._settings, *names)}
    values = {name: tuple(x) if isinstance(x, list) else x for name, x in values.items()}
    return values | {
        "lr": real("lr", given.get("lr", optimizer.lr)),
        "steps": whole("steps", saved["steps"], 0),
    }


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    import json

    from safetensors import SafetensorError, safe_open

    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise FileNotFoundError
        path.open("rb").close()  # safetensors would report any failure as a missing file
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"there is no file {path}. Name one that nn.save wrote.") from None
    except PermissionError:
        raise PermissionError(
            f"cannot load {path}: no permission to read it. Change that, or load a copy."
        ) from None
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(METADATA_KEY)
            # A file from another program holds only arrays.
            notes: Any = json.loads(text) if text else {"version": 1, "random_keys": {}}
            version = int(notes["version"])
            keys = file.keys() if version <= VERSION else []
            arrays = {key: file.get_tensor(key) for key in keys}
    except (SafetensorError, ValueError, *NONSENSE) as error:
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
    if path.exists() and not path.is_file():
        raise OSError(f"cannot save {path}: it is a pipe or a device. Name an ordinary file.")
    # A rename asks only the folder's permission, and would replace a file that is protected.
    mode = target.stat().st_mode if target.exists() else None
    if mode is not None and not (mode & 0o222 and os.access(target, os.W_OK)):
        raise PermissionError(f"cannot save {path}: it is read-only. Name another file.")
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        draft.replace(target)
    except OSError as error:
        reason = f"cannot save {path}: {error.strerror or error}. Nothing was changed"
        raise OSError(error.errno, reason) from None
    finally:
        with suppress(OSError):
            draft.unlink()
