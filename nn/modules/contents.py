"""What a Python object holds. This is the one definition of a model's state.

A model's state is everything that its attributes hold, at any depth. Checkpoints, rolling back and
Dask all find it with `walk`.
"""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy, deepcopy
from functools import partial
from inspect import ismodule, isroutine
from types import CellType, FunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import Op

from .module import Module
from .parts import Scratch, join

Contents = dict[Any, object]  # by an attribute's name, a position or a dict's key

PLAIN = frozenset({type(None), bool, int, float, str})
SEQUENCES = (list, tuple, deque)
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
LIBRARIES = ("nn", "autograd_core", "numpy", "scipy")
_OF_A_FUNCTION = ("__defaults__", "__kwdefaults__", "__dict__")


def contents(x: Any) -> Contents | None:
    """What x holds directly. None if x is an array, or an object that we cannot look into."""
    if isinstance(x, Tensor | np.ndarray):
        return None
    if isinstance(x, Module):
        left_out = ("training", "_scratch", *x.not_saved)
        return {name: part for name, part in _fields(x).items() if name not in left_out}
    if isinstance(x, dict):
        return dict(x)
    if isinstance(x, SEQUENCES):
        return dict(enumerate(x))
    if isinstance(x, set | frozenset):
        return dict.fromkeys(x)
    if type(x) in GENERATORS:
        return None if is_global_generator(x) else {"state": _generator_state(x)}
    if isinstance(x, Op):  # the function of the user's own op may close over arrays
        functions = [x.forward, *getattr(x.forward, "args", ())]
        own = [f for f in functions if isinstance(f, FunctionType) and contents(f)]
        return {"__wrapped__": own} if own else None
    if isinstance(x, partial):
        return {"func": x.func, "args": x.args, "keywords": x.keywords}
    if isinstance(x, FunctionType) and package_of(x) not in LIBRARIES:
        return _variables(x)
    if isroutine(x) and not ismodule(owner := getattr(x, "__self__", np)):
        return {"__self__": owner}
    if _is_plain_object(x):
        return _fields(x)
    wrapped = getattr(x, "__dict__", {}).get("__wrapped__")  # as in ag.jit(f)
    return None if wrapped is None or contents(wrapped) is None else {"__wrapped__": wrapped}


def walk(
    root: object, look: Callable[[Any], Contents | None] = contents
) -> Iterator[tuple[str, Any, Contents | None]]:
    """The key, the object and the contents of all that `root` holds, each object once.

    Numbers, strings and None appear only in the contents of their holders.
    """
    seen: dict[int, object] = {}  # holding the objects keeps their ids from being used again
    waiting = [("", root)]
    while waiting:
        key, x = waiting.pop()
        if id(x) not in seen:
            seen[id(x)] = x
            held = look(x)
            yield key, x, held
            for name, part in reversed((held or {}).items()):
                if type(part) not in PLAIN:
                    waiting.append((key_in(key, x, name), part))


def key_in(key: str, holder: object, name: object) -> str:
    """The key of what the holder, whose own key is `key`, has under `name`."""
    return join(key, holder._key(str(name)) if isinstance(holder, Module) else name)


def refill(x: Any, held: Contents) -> None:
    """Change x so that its contents are `held`."""
    if isinstance(x, dict | set):
        x.clear()
        x.update(held)
    elif isinstance(x, list | deque):
        x.clear()
        x.extend(held.values())
    elif type(x) in GENERATORS:
        _set_generator_state(x, held["state"])
    elif isinstance(x, FunctionType):
        for name, cell in _cells(x).items():
            if name in held:
                cell.cell_contents = held[name]
        for name in held.keys() & _OF_A_FUNCTION:
            setattr(x, name, held[name])
    else:
        for name in (contents(x) or {}).keys() - held.keys():
            object.__delattr__(x, name)
        for name, part in held.items():
            if isinstance(getattr(type(x), name, None), MemberDescriptorType):
                object.__setattr__(x, name, part)  # a slot
            else:
                vars(x)[name] = part


def with_contents(x: Any, held: dict[Any, Any]) -> object:
    """A copy of x whose contents are `held`. x itself stays as it is."""
    if isinstance(x, tuple):
        return getattr(x, "_make", type(x))(held.values())
    if isinstance(x, frozenset):
        return frozenset(held)
    if isinstance(x, partial):
        return partial(held["func"], *held["args"], **held["keywords"])
    if isroutine(x) and "__self__" in held:
        owner = held["__self__"]
        return x.__func__.__get__(owner) if hasattr(x, "__func__") else getattr(owner, x.__name__)
    if isinstance(x, FunctionType):
        cells = tuple(CellType() for _ in _cells(x))
        twin = FunctionType(x.__code__, x.__globals__, x.__name__, closure=cells)
    else:
        twin = deepcopy(x) if type(x) in GENERATORS else copy(x)
    refill(twin, held)
    return twin


def are_same(a: Contents, b: Contents) -> bool:
    """Whether both hold the very same objects, or equal numbers and strings, in the same order."""
    return list(a) == list(b) and all(
        x is y or (type(x) is type(y) and type(x) in PLAIN and repr(x) == repr(y))  # NaN too
        for x, y in zip(a.values(), b.values(), strict=True)
    )


def is_global_generator(x: object) -> bool:
    """Whether x is the generator behind `np.random.rand` or `random.random`: no model's own."""
    return any(x is getattr(draw, "__self__", draw) for draw in (np.random.rand, random.random))


def package_of(x: object) -> str:
    """The package that defines a function, or an object's class."""
    name = x.__globals__.get("__name__") if isinstance(x, FunctionType) else type(x).__module__
    return str(name).partition(".")[0]


def _is_plain_object(x: object) -> bool:
    """Whether x is an instance of an ordinary Python class, with all its data in attributes."""
    cls = type(x)
    return cls is SimpleNamespace or (
        cls.__new__ is object.__new__
        and cls.__reduce__ is object.__reduce__
        and (hasattr(x, "__dict__") or hasattr(cls, "__slots__"))
        and not isinstance(x, Scratch)  # an optimizer has a state of its own
        and package_of(x) not in ("autograd_core", "pandas")
    )


def _fields(x: object) -> Contents:
    """An object's attributes, with those in slots."""
    state: Any = object.__getstate__(x)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, {})
    return (in_dict or {}) | in_slots


def _cells(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _variables(function: FunctionType) -> Contents:
    """The variables that a function closes over, its default arguments and its attributes."""
    held: Contents = {}
    for name, cell in _cells(function).items():
        with suppress(ValueError):  # the variable has no value yet
            held[name] = cell.cell_contents
    return held | {name: values for name in _OF_A_FUNCTION if (values := getattr(function, name))}


def _generator_state(generator: Any) -> object:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate()


def _set_generator_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.setstate(state)
