"""A check: one thing that was read from an object, and the value that it had.

The functions below are all the ways of reading. compiler/shortcuts.py has native forms of them.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from .known import ATOMS

ABSENT: Any = type("Absent", (), {})()  # the value of a key or an attribute that is not there


class Check(NamedTuple):
    """`read(holder, key)` gave `old`. `name` is how the user's code gets to the holder."""

    read: Callable[[Any, Any], Any]
    holder: Any
    key: Any
    old: Any
    name: str

    def holds(self) -> bool:
        """Whether reading again gives the same."""
        return same(self.old, self.read(self.holder, self.key))

    def changed_name(self) -> str:
        """The name of what has changed, as exactly as we can tell."""
        if self.read is not attributes:
            return self.name
        old, new = (dict(zip(*x[1:], strict=True)) for x in (self.old, attributes(*self[1:3])))
        keys = [key for key in old | new if not same(old.get(key, ABSENT), new.get(key, ABSENT))]
        return f"{self.name}.{keys[0]}" if keys else self.name


def same(a: Any, b: Any) -> bool:
    """Whether no code could tell a from b, now or later."""
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple:
        return len(a) == len(b) and (all(map(is_, a, b)) or all(map(same, a, b)))
    if type(a) is frozenset:
        return same(tuple(a), tuple(b))
    if issubclass(type(a), float | complex | np.number):
        return repr(a) == repr(b)  # 0.0 is not -0.0, and NaN is NaN
    return (type(a) in ATOMS or issubclass(type(a), np.dtype)) and a == b


def entry(table: Any, key: Any) -> Any:
    """One entry of a dict."""
    return table.get(key, ABSENT)


def entries(table: Any, _: None) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The keys and the values of a dict, in its order."""
    pairs = list(table.items())  # in one step, since another thread may be adding to it
    return tuple(key for key, _ in pairs), tuple(value for _, value in pairs)


def attribute(owner: Any, name: str) -> Any:
    """An attribute that is in no dict, such as a slot or the variable of a closure."""
    try:
        return object.__getattribute__(owner, name)
    except (AttributeError, ValueError):  # an empty slot, or an empty cell
        return ABSENT


def attributes(owner: Any, ignored: frozenset[str]) -> tuple[Any, ...]:
    """The class of an object, and the names and the values in its `__dict__`."""
    names, values = entries(vars(owner), None)
    pairs = zip(names, values, strict=True)
    return type(owner), names, tuple(ABSENT if name in ignored else x for name, x in pairs)


def items(container: Any, base: Any) -> tuple[Any, ...]:
    """The items of a list, a set or a deque. `base` is which of those it is."""
    return tuple(base.__iter__(container))


def length(table: Any, _: None) -> int:
    """How many entries a dict has."""
    return len(table)


def contents(array: Any, _: None) -> tuple[Any, ...]:
    """The shape, the type and the entries of an array."""
    return array.shape, array.strides, array.dtype, np.ndarray.tobytes(array, "A")


def layout(tensor: Any, _: None) -> tuple[Any, ...]:
    """What a program fixes about a Tensor or a Value. Its entries are an input, and may change."""
    return tensor.requires_grad, tensor.shape, tensor.dtype


def result(function: Callable[[], Any], _: None) -> Any:
    """What a function returns."""
    return function()


def setting(variable: Any, _: None) -> Any:
    """The value of a context variable."""
    try:
        return variable.get()
    except LookupError:
        return ABSENT


def draws(generator: Any, _: None) -> bytes:
    """The state of one of NumPy's generators of random numbers."""
    return pickle.dumps(generator.__getstate__())
