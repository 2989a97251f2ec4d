"""A model's state at one moment, to roll back to; and the modules that a plain function uses."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from inspect import ismethod, ismodule
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from autograd_core import Tensor

from ..checks import Array
from .contents import LIBRARIES, Contents, are_same, contents, package_of, refill, walk
from .module import Module
from .parameters import RandomKey, overwrite


class State:
    """A copy of all that a model holds, which `restore` puts back in the same objects.

    The model is a Module, a list of them, or a function, which stands for the modules that it uses.
    `tensors` are further Tensors to cover. Modes and freezing are not part of the state.
    """

    def __init__(self, model: object, tensors: Iterable[Tensor] = ()) -> None:
        self.tensors: list[tuple[Tensor, Array]] = []
        self.arrays: list[tuple[Array, Array]] = []
        self.holders: list[tuple[object, Contents]] = []
        modules = model if isinstance(model, Module | list) else modules_of(model)
        for _, x, held in walk([modules, *tensors]):
            if held is not None:
                self.holders.append((x, held))
            elif isinstance(x, Tensor) and x.op is None:
                self.tensors.append((x, x.numpy()))
            elif type(x) is np.ndarray and x.flags.writeable:
                self.arrays.append((x, x.copy()))

    def restore(self) -> None:
        """Make the model as it was. This can be done more than once."""
        overwrite((tensor, entries.copy()) for tensor, entries in self.tensors)
        for array, entries in self.arrays:
            array[...] = entries
        for holder, held in self.holders:
            if not are_same(contents(holder) or {}, held):
                refill(holder, held)


@contextmanager
def training_mode(model: object) -> Iterator[None]:
    """The modes in which `fit` trains: each module keeps the mode that the user gave it.

    Only if the whole model is in evaluation mode, it is switched to training mode for the block.
    """
    modules = model.modules() if isinstance(model, Module) and not model.training else []
    if any(module.training for module in modules):
        modules = []
    try:
        for module in modules:
            module.training = True
        yield
    finally:
        for module in modules:
            module.training = False


def modules_of(model: object) -> list[Module]:
    """The modules that a model holds. For a function, also those in the globals that it names."""
    look = contents if isinstance(model, Module) else _contents_and_globals
    return [x for _, x, _ in walk(model, look) if isinstance(x, Module)]


def random_keys(model: object) -> list[RandomKey]:
    """The random state of each dropout layer of a model, which may be a plain function."""
    modules = model if isinstance(model, Module | list) else modules_of(model)
    return [x for _, x, _ in walk(modules) if isinstance(x, RandomKey)]


def _contents_and_globals(x: Any) -> Contents | None:
    """What x holds, and what its code can reach by name."""
    held = contents(x)
    if held is None or isinstance(x, Module):
        return held
    if ismethod(x):
        return held | {"__func__": x.__func__}
    if not isinstance(x, FunctionType):
        members = (member for cls in type(x).__mro__ for member in vars(cls).values())
        return held | {id(m): m for m in members if isinstance(m, FunctionType | Module)}
    is_installed = "site-packages" in x.__code__.co_filename
    if is_installed or package_of(x) in sys.stdlib_module_names or package_of(x) in LIBRARIES:
        return held
    names = dict.fromkeys(_names(x.__code__))
    found = [x.__globals__[name] for name in names if name in x.__globals__]
    for module in filter(ismodule, [*held.values(), *found]):  # as in `models.net(x)`
        found += [vars(module)[name] for name in names if name in vars(module)]
    return held | dict(enumerate(found))


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code names, also in the functions inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
