"""Notices when the Python state that a traced function read has changed.

We cannot see a function read a global or an attribute, but its code lists every name that it uses.
So we follow those names outwards from the function, and remember each object that they lead to.
"""

from __future__ import annotations

import functools
import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..engine.graph import Node
from ..engine.op import Op
from .refusals import OWN_PACKAGES
from .unrolled import Line

MAX_BINDINGS = 10_000
OPAQUE_PACKAGES = {"autograd_core", "numpy", "scipy", "pandas", *sys.stdlib_module_names}
IMPLICIT_NAMES = {"__call__", "__iter__", "__getitem__", "__getattr__", "__wrapped__"}
DELETED = (AttributeError, LookupError, ValueError)  # an attribute, an item, a closure's variable
PLAIN = (int, float, str, bytes, type(None), np.generic, np.dtype, Node, Op)


def _package(module_name: str | None) -> str:
    return (module_name or "").partition(".")[0]


def _names_in(code: CodeType) -> set[str]:
    """The globals and attributes that the code names, also as strings for `getattr`."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
        elif isinstance(constant, str) and "getattr" in code.co_names:
            names.add(constant)
    return names


class Guard:
    """What `roots` lead to now. `holds()` says whether all of it is still the same."""

    def __init__(self, roots: Iterable[Any], ignored: Iterable[tuple[Any, str]] = ()) -> None:
        self.names = set(IMPLICIT_NAMES)
        self.generators: list[Any] = []
        self._attributes: list[tuple[Any, str, Any]] = []
        self._items: list[tuple[Any, Any, Any]] = []
        self._lengths: list[tuple[Any, int]] = []
        self._arrays: list[tuple[Any, Any, bytes]] = []

        self._queue = deque(roots)
        self._done = {(id(owner), name) for owner, name in ignored}
        seen: dict[int, Any] = {}
        owners: list[Any] = []
        while self._queue and len(self._done) < MAX_BINDINGS:
            while self._queue and len(self._done) < MAX_BINDINGS:
                x = self._queue.popleft()
                if id(x) not in seen and not isinstance(x, PLAIN):
                    seen[id(x)] = x
                    if self._look_inside(x):
                        owners.append(x)
            for owner in owners:  # again each round: new code may have named more attributes
                self._follow_attributes(owner)
        del self._queue, self._done

    def conditions(self, line: Line) -> list[str]:
        """Source text that is true while nothing has changed. It may raise one of DELETED."""
        terms = [f"{line.attribute(x, name)} is {line(old)}" for x, name, old in self._attributes]
        terms += [f"{line(x)}[{line(key)}] is {line(old)}" for x, key, old in self._items]
        terms += [f"len({line(x)}) == {length}" for x, length in self._lengths]
        for x, shape, content in self._arrays:
            terms.append(f"{line(x)}.shape == {shape} and {line(x)}.tobytes() == {line(content)}")
        return terms

    @functools.cached_property
    def _check(self) -> Callable[[], bool]:
        line = Line()
        return line.function([], " and ".join(["True", *self.conditions(line)]))

    def holds(self) -> bool:
        try:
            return self._check()
        except DELETED:
            return False

    def watch(self, owner: Any, name: str) -> Any:
        """Add one attribute, before the first check, and return its value."""
        value = getattr(owner, name)
        self._attributes.append((owner, name, value))
        return value

    def _attribute(self, owner: Any, name: str) -> None:
        self._done.add((id(owner), name))
        with suppress(AttributeError, ValueError):  # an empty slot or cell
            self._queue.append(self.watch(owner, name))

    def _item(self, container: Any, key: Any) -> None:
        if (id(container), key) not in self._done:
            self._done.add((id(container), key))
            self._items.append((container, key, container[key]))
            self._queue.append(container[key])

    def _look_inside(self, x: Any) -> bool:
        """Queue what x holds. Returns whether its attributes are worth following."""
        if isinstance(x, FunctionType):
            self._look_inside_function(x)
        elif isinstance(x, MethodType):
            self._queue += [x.__func__, x.__self__]
        elif isinstance(x, functools.partial):
            self._queue += [x.func, x.args, x.keywords]
        elif isinstance(x, np.ndarray):
            self._arrays.append((x, x.shape, x.tobytes()))
        elif isinstance(x, tuple):
            self._queue += x
        elif isinstance(x, list | dict):
            self._lengths.append((x, len(x)))
            if len(x) <= MAX_BINDINGS:
                for key in list(x) if isinstance(x, dict) else range(len(x)):
                    self._item(x, key)
        elif isinstance(x, ModuleType):
            package = _package(x.__name__)
            return package not in OPAQUE_PACKAGES and package not in OWN_PACKAGES
        elif type(x).__name__ in ("Generator", "RandomState", "Random"):
            self.generators.append(x)
        elif type(getattr(x, "__self__", None)).__name__ in ("RandomState", "Random"):
            self._queue.append(x.__self__)
        else:
            return True
        return False

    def _look_inside_function(self, function: FunctionType) -> None:
        package = _package(function.__globals__.get("__name__"))
        for cell in function.__closure__ or ():
            if package not in OPAQUE_PACKAGES and package not in OWN_PACKAGES:
                self._attribute(cell, "cell_contents")
                continue
            with suppress(ValueError):  # a library's wrapper, such as grad's, never rebinds a cell
                if package not in OPAQUE_PACKAGES or callable(cell.cell_contents):
                    self._queue.append(cell.cell_contents)
        if package in OPAQUE_PACKAGES:
            return
        names = _names_in(function.__code__)
        self.names |= names
        self._queue += [function.__defaults__, function.__kwdefaults__]
        for name in sorted(names & function.__globals__.keys()):
            value = function.__globals__[name]
            if package not in OWN_PACKAGES:
                self._item(function.__globals__, name)
            elif isinstance(value, FunctionType):
                self._queue.append(value)

    def _follow_attributes(self, owner: Any) -> None:
        classes = (owner if isinstance(owner, type) else type(owner)).__mro__
        tables = [getattr(owner, "__dict__", {})] * (not isinstance(owner, type))
        tables += [vars(cls) for cls in classes if _package(cls.__module__) not in OPAQUE_PACKAGES]
        for name in sorted({name for table in tables for name in self.names & table.keys()}):
            if (id(owner), name) in self._done:
                continue
            self._done.add((id(owner), name))
            found = [table[name] for table in tables if name in table]
            # A method or a property gives a new object each time, so we follow its code instead.
            self._queue += [getattr(x, "fget", None) or getattr(x, "__func__", x) for x in found]
            is_own = not isinstance(owner, type) and name in tables[0]
            if (
                is_own
                or isinstance(found[0], MemberDescriptorType)
                or not hasattr(found[0], "__get__")
            ):
                self._attribute(owner, name)
