"""A model's state as a JSON table and arrays. `decoding.py` puts it back."""

from __future__ import annotations

import hashlib
import io
import pickle
from enum import Enum
from inspect import ismodule
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import Op

from ..checks import Array
from ..modules.contents import PLAIN, SEQUENCES, is_global_generator, walk
from ..modules.layers import Sequential
from ..modules.module import Module
from ..modules.parameters import Buffer, RandomKey, is_parameter
from ..modules.parts import Scratch, every_key, made_later

Entry = dict[str, Any]  # one object in the table
EXTRA = "__state__."  # in front of the keys of the arrays that `state_dict` does not have
CONTAINERS = {cls.__name__: cls for cls in (list, tuple, dict, set, SimpleNamespace)}


def encode(model: Module) -> tuple[list[Entry], dict[str, Array]]:
    """A table with each object that the model holds, the model first; and the arrays by key."""
    found = list(walk(model))
    rows = {id(x): row for row, (_, x, _) in enumerate(found)}
    named = dict(every_key(model))
    arrays = {key: tensor.numpy() for key, tensor in named.items()}
    keys = {id(tensor): key for key, tensor in reversed(named.items())}
    table: list[Entry] = []
    for key, x, held in found:
        entry: Entry = {"kind": kind_of(x, held is not None)}
        try:
            if held is not None:
                if isinstance(x, (dict, *SEQUENCES)) and _has_attributes(x):
                    raise TypeError("it has both items and attributes")
                entry["name"] = name_of(x)
                entry["items"] = [v if type(v) in PLAIN else [rows[id(v)]] for v in held.values()]
                if not isinstance(x, SEQUENCES):
                    entry["keys"] = list(map(_plain_key, held))
                if isinstance(x, Module) and (later := made_later(x)):
                    entry["made_later"] = sorted(later)
            elif entry["kind"] in ("RandomKey", "values"):
                entry |= {"dtype": x.dtype.str, "values": x.tolist()}
            elif entry["kind"] == "other":
                entry["name"] = fingerprint(x)
            else:
                entry["array"] = keys.get(id(x), f"{EXTRA}{len(table)}")
                arrays.setdefault(entry["array"], x.numpy() if isinstance(x, Tensor) else x)
        except (pickle.PicklingError, AttributeError, TypeError, ValueError) as error:
            raise TypeError(
                f"the attribute {key!r} is a {type(x).__name__} that a checkpoint cannot hold "
                f"({error}). Keep its data in arrays, numbers, lists or dicts. If the model's "
                "output does not depend on it, list its name in the module's `not_saved`."
            ) from None
        table.append(entry)
    return table, arrays


def kind_of(x: object, has_contents: bool) -> str:
    """How an object is written. docs/checkpoints.md lists the kinds."""
    if has_contents:
        if isinstance(x, Module):
            return "Module"
        return "container" if type(x) in CONTAINERS.values() else "object"
    if isinstance(x, Tensor):
        if isinstance(x, RandomKey):
            return "RandomKey"
        return "Parameter" if is_parameter(x) else "Buffer" if isinstance(x, Buffer) else "Tensor"
    if type(x) is np.ndarray or isinstance(x, np.generic):
        is_real = x.dtype.kind in "fiub" and x.dtype.itemsize <= 8
        if is_real and isinstance(x, np.ndarray):
            return "array"
        if is_real or x.dtype.kind == "U":
            return "values"
    return "other"


def name_of(x: object) -> str:
    """The name of a function or of an object's class. For a module: of nn's layer that it is."""
    if isinstance(x, Op):
        return x.name
    if isinstance(x, Sequential):
        return "Sequential"
    if isinstance(x, Module):
        return next(cls.__name__ for cls in type(x).__mro__ if cls.__module__.startswith("nn."))
    return getattr(x, "__name__", type(x).__name__) if callable(x) else type(x).__name__


def fingerprint(x: Any) -> str:
    """Text that differs for different objects. An object that we cannot write is compared by it."""
    if ismodule(x):
        return x.__name__
    if isinstance(x, Op) or (callable(x) and hasattr(x, "__name__")):
        return name_of(x)
    if isinstance(x, Scratch) or is_global_generator(x):  # their state is not the model's
        return type(x).__name__
    if isinstance(x, np.dtype | PurePath | Enum | range | slice | complex):
        return str(x)
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, protocol=4)  # these bytes are only hashed, and never loaded
    pickler.fast = True  # so that they do not depend on which equal parts are the same object
    pickler.dump(x)
    return f"{type(x).__name__} {hashlib.sha256(stream.getbuffer()).hexdigest()[:16]}"


def _has_attributes(container: object) -> bool:
    attributes = getattr(container, "__dict__", None)
    return bool(attributes) and attributes is not container


def _plain_key(key: object) -> object:
    """A dict's key, or a set's member, as JSON."""
    if type(key) is tuple:
        return list(map(_plain_key, key))
    key = key.item() if isinstance(key, np.generic) else key
    if type(key) not in PLAIN:
        raise TypeError(f"it has a key of type {type(key).__name__}")
    return key
