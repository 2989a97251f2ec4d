"""Makes the module paths of earlier releases importable, from a table such as moved.py's."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from operator import attrgetter
from types import ModuleType
from typing import Any

from .habits import function_advice

_moved: dict[str, Sequence[str]] = {}


def keep_importable(moved: Mapping[str, Sequence[str]]) -> None:
    """Let each old path import, as a module that looks its names up in their new homes."""
    if not _moved:
        sys.meta_path.insert(0, _Finder())
    _moved.update(moved)
    for path in moved.keys() & sys.modules.keys():
        _forward(sys.modules[path])


def _forward(module: ModuleType) -> ModuleType:
    vars(module).setdefault("__getattr__", partial(_look_up, module.__name__))
    return module


def _look_up(path: str, name: str) -> Any:
    homes = (import_module(home) for home in _moved[path] if "=" not in home)
    if name == "__all__":
        return [name for home in homes for name in vars(home) if not name.startswith("_")]
    if f"{path}.{name}" in _moved:
        return import_module(f"{path}.{name}")
    for entry in _moved[path]:
        if entry.startswith(f"{name}="):
            module, new = entry.partition("=")[2].split(":")
            return attrgetter(new)(import_module(module))
    if not name.startswith("__"):
        for home in homes:
            if hasattr(home, name):
                return getattr(home, name)
    raise AttributeError(f"module {path!r} has no attribute {name!r}")


class _OldModule(ModuleType):
    def __call__(self, *args: Any, **keywords: Any) -> Any:
        advice = function_advice(self.__name__.rpartition(".")[2])  # torch's users call `tensor`
        raise TypeError(f"{self.__name__} is a module, not a function{advice}")


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _moved:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:  # a module of today has taken over the path
            spec.loader = _Successor(name, spec.origin)
            return spec
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _forward(_OldModule(spec.name))

    def exec_module(self, module: ModuleType) -> None:
        # Python is about to bind this module in its parent. Where that would hide a function, as
        # with `explain`, the function takes the module's place and its names.
        path = module.__name__
        parent, _, name = path.rpartition(".")
        if name in getattr(sys.modules[parent], "__all__", ()):
            sys.modules[path] = function = getattr(sys.modules[parent], name)
            vars(function).update(__path__=[], __spec__=module.__spec__)
            home = import_module(_moved[path][0])
            vars(function).update({name: getattr(home, name) for name in home.__all__})
            for child in [child for child in _moved if child.startswith(f"{path}.")]:
                import_module(child)


class _Successor(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _forward(ModuleType(spec.name))
