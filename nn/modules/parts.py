"""Finds the modules and Tensors that a module holds, and gives each a dotted key."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from autograd_core import Tensor

from .parameters import RandomKey


class Scratch:
    """An object with a cache, such as for compiled code. Copies and pickles leave the cache out."""

    __slots__ = ("__dict__", "__weakref__", "_scratch")
    _scratch: dict[Any, Any]

    def __getstate__(self) -> object:
        state = super().__getstate__()
        if isinstance(state, tuple):
            state[1].pop("_scratch", None)
            return state if state[1] else state[0]
        return state


def scratch(owner: Scratch) -> dict[Any, Any]:
    """The owner's cache."""
    try:
        return owner._scratch
    except AttributeError:
        object.__setattr__(owner, "_scratch", {})
        return owner._scratch


class Holder(Scratch):
    """The base class of `Module`: all that is needed to search, print and load one."""

    not_saved: tuple[str, ...] = ()
    _when_missing: ClassVar[Mapping[str, int]] = MappingProxyType({})  # for keys that files lack

    def _attributes(self) -> Iterable[tuple[str | int, object]]:
        return vars(self).items()

    def _parts(self) -> list[tuple[str, Holder | Tensor]]:
        """Every module and Tensor inside under its dotted key, once, starting with this one."""
        return list(collect("", self, set()))

    def _settings(self) -> str:
        """The arguments to show in `repr`."""
        return ""


def join(key: str, name: object) -> str:
    """A longer dotted key, such as "0.weight"."""
    return f"{key}.{name}" if key and name != "" else f"{key}{name}"


def inside(key: str, value: object) -> list[tuple[str, Any]]:
    """What a module, a list, a tuple or a dict holds, under keys that continue its own."""
    return [(join(key, name), part) for name, part in _items(value)]


def _items(value: object) -> Iterable[tuple[object, object]]:
    if isinstance(value, Holder):
        return value._attributes()
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list | tuple) else ()


_HOLDERS = (Holder, list, tuple, dict)


def collect(
    key: str, value: Any, seen: set[int], inner_first: bool = False
) -> Iterator[tuple[str, Holder | Tensor]]:
    """The modules and Tensors in a value, each once. Results of ops are left out."""
    if id(value) in seen:
        return
    seen.add(id(value))
    found = isinstance(value, Holder) or (isinstance(value, Tensor) and value.op is None)
    if found and not inner_first:
        yield key, value
    for name, part in _items(value):
        if isinstance(part, (Tensor, *_HOLDERS)):
            yield from collect(join(key, name), part, seen, inner_first)
    if found and inner_first:
        yield key, value


def is_at(value: object, key: str, tensor: Tensor) -> bool:
    """Whether the dotted key leads from the value to the tensor."""
    for step in key.split("."):
        if isinstance(value, Holder) and step in vars(value):
            value = vars(value)[step]
        elif step.isdecimal() or isinstance(value, dict):
            value = next((part for name, part in _items(value) if str(name) == step), None)
        else:
            return False
    return value is tensor


def every_key(
    value: object, key: str = "", above: tuple[int, ...] = ()
) -> Iterator[tuple[str, Tensor]]:
    """The Tensors that are saved. A shared one comes under each of its keys, as in torch."""
    if isinstance(value, Tensor):
        if value.op is None and not isinstance(value, RandomKey):
            yield key, value
    elif id(value) not in above:  # a layer may refer back to its network
        left_out = value.not_saved if isinstance(value, Holder) else ()
        for name, part in _items(value):
            if name not in left_out and isinstance(part, (Tensor, *_HOLDERS)):
                yield from every_key(part, join(key, name), (*above, id(value)))


def remember_shapes(module: Holder) -> None:
    """Note the shapes in a module's attributes as it was built: before its first call or load."""
    if "shapes" not in scratch(module):
        scratch(module)["shapes"] = {name: _shapes(x) for name, x in vars(module).items()}


def made_later(module: Holder) -> set[str]:
    """The attributes that are new or have changed shape since then, such as kept activations."""
    built = scratch(module).get("shapes")
    if built is None:
        return set()
    return {name for name, x in vars(module).items() if built.get(name, "new") != _shapes(x)}


def _shapes(x: object, above: tuple[int, ...] = ()) -> object:
    if isinstance(x, list | tuple | dict) and id(x) not in above:
        return [_shapes(part, (*above, id(x))) for _, part in _items(x)]
    return x.shape if isinstance(x, Tensor | np.ndarray) else None
