"""All the Python state that a function can reach, as a list of facts.

We follow the names that its code mentions outwards: through globals and closures, attributes and
items, and on into the functions and methods that those lead to.
"""

from __future__ import annotations

import functools
import gc
import io
import sys
import weakref
from collections import deque
from collections.abc import Container, Iterable, Iterator, MappingView
from contextlib import suppress
from contextvars import ContextVar
from operator import attrgetter, methodcaller
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np

from ..engine.op import REGISTRY, Op
from ..engine.operand import Operand
from ..tensors.variable import Variable
from . import facts
from .facts import ATOMS, Entries, Fact
from .mentions import PASSED, TALLIED, USED, mentions
from .origins import IMPURE_BUILTINS, Origin, origin
from .pickled import Pickled
from .refusals import PRIVATE_ATTRIBUTES

# Python calls these with no mention of their names. In a user's class, so it does most others.
IMPLICIT = {"__call__", "__iter__", "__getitem__", "__getattr__", "__len__", "__wrapped__"}
MAKING = {"__init__", "__new__", "__post_init__"}
NOT_IMPLICIT = {
    *MAKING,
    "__module__",
    "__repr__",
    "__str__",
    "__del__",
    "__getstate__",
    "__setstate__",
}
PLAIN_CLASSES = {"Namespace", "_local", "defaultdict", "OrderedDict", "Counter", "deque"}
READ = (Origin.USER, Origin.LIBRARY)


class Reach:
    """What `roots` lead to now, leaving out the `ignored` attributes.

    If it is known which code `ran`, no other function is read.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        ignored: Iterable[tuple[Any, str]] = (),
        ran: Container[CodeType] | None = None,
    ) -> None:
        self.facts: list[Fact] = []
        self.sealed = True  # the facts are all that the function can read or change
        self.iterators: list[Any] = []  # whose state we can neither see nor put back
        self._ignored, self._ran = [*ignored], ran
        self._uses: dict[str, int] = {}
        self._computes_names = False
        self._labels: dict[int, set[str]] = {}  # for each object, the mentions that lead to it
        self._reached: dict[int, Any] = {id(sys.modules): sys.modules}
        self._owners: list[tuple[Any, bool]] = []  # of attributes, and whether all are read
        self._unread: list[Any] = []  # instances of classes whose code we do not read
        self._queue: deque[Any] = deque()

        roots = list(roots)
        self._home = getattr(roots[0], "__module__", None) if roots else None
        self._reach(roots)
        known, by_owner = None, list[list[Fact]]()
        while self._queue:
            while self._queue:
                self._look_inside(self._queue.popleft())
            # Code that was reached later may name more attributes of the objects reached before.
            names = {name[1:] for name in self._uses if name[0] == "."} | IMPLICIT
            if known != (known := (len(names), self._computes_names)):
                by_owner.clear()
            by_owner += [self._attributes(*x, names) for x in self._owners[len(by_owner) :]]
        self.facts += [fact for found in by_owner for fact in found]

        uses = [self.use_of(self._labels[id(x)]) for x in self.iterators]
        self.sealed &= ".random" not in self._uses and all(use == TALLIED for use in uses)
        self.sealed &= all(map(self._is_only_told, self._unread))
        if not self.sealed or self._unread:
            self.facts += [x for x in facts.Draws.shared() if id(x.holder) not in self._reached]

    def use_of(self, labels: set[str]) -> int:
        use = max((self._uses.get(label, USED) for label in labels), default=PASSED)
        return max(use, PASSED) if self._computes_names else use

    def _is_only_told(self, x: Any) -> bool:
        """Whether the code only calls x and drops the answer, as with a progress bar."""
        return bool(self._labels[id(x)]) and self.use_of(self._labels[id(x)]) < USED

    def _reach(self, objects: Iterable[Any], labels: Iterable[str] = ()) -> None:
        for x in [x for x in objects if type(x) not in ATOMS]:
            self._labels.setdefault(id(x), set()).update(labels)
            if id(x) not in self._reached:
                self._reached[id(x)] = x
                self._queue.append(x)

    def _follow(self, fact: Entries) -> Fact:
        for key, x in fact.old.items():
            self._reach([x], [fact.prefix + key])
        return fact

    def _origin(self, module_name: Any) -> Origin:
        found = origin(module_name)
        return Origin.USER if found is Origin.INSTALLED and module_name == self._home else found

    def _look_inside(self, x: Any) -> None:
        kind, labels = type(x), self._labels[id(x)]
        if kind is FunctionType:
            self._look_inside_function(x)
        elif issubclass(kind, Variable):
            self.facts.append(facts.Layout(x))
            if hasattr(x, "__dict__"):
                self._owners.append((x, False))
        elif issubclass(kind, Op):
            self._reach(x.rules if REGISTRY.get(x.name) is not x and type(x.rules) is tuple else ())
        elif issubclass(kind, (Operand, np.generic, np.dtype, np.ufunc)):
            pass
        elif issubclass(kind, (ModuleType, type)):
            found = self._origin(x.__module__ if isinstance(x, type) else x.__name__)
            self.sealed &= found in (*READ, Origin.INERT) or x.__name__ in PLAIN_CLASSES
            if found is not Origin.INERT:
                self._owners.append((x, False))
        elif kind in (MethodType, BuiltinMethodType, MethodWrapperType):
            self._reach([getattr(x, "__func__", None), x.__self__], labels)
        elif issubclass(kind, (functools.partial, functools.partialmethod)):
            self._reach([x.func, x.args, x.keywords])
        elif issubclass(kind, (property, staticmethod, classmethod, functools.cached_property)):
            self._reach(getattr(x, name, None) for name in ("fget", "fset", "__func__", "func"))
        elif kind.__module__.startswith("autograd_core."):  # such as another compiled function
            self._reach(filter(callable, getattr(x, "__dict__", {}).values()))
        elif kind is weakref.ref:
            self._reach([x()], labels)
        elif kind is MappingProxyType or issubclass(kind, MappingView):
            self._reach(gc.get_referents(x), labels)
        elif kind is ContextVar:
            self.facts.append(setting := facts.Setting(x))
            self._reach([setting.old], labels)
        elif draws := facts.Draws.of(x):
            self.facts.append(draws)
        else:
            self._look_inside_instance(x, labels)

    def _look_inside_function(self, function: FunctionType) -> None:
        found = self._origin(function.__globals__.get("__name__"))
        code, is_users = function.__code__, found is Origin.USER
        if self._ran is not None and code not in self._ran and found is not Origin.INERT:
            return
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            fact = facts.Fields(cell, "", ["cell_contents"])
            held = list(fact.old.values())
            if is_users and id(cell) not in self._reached:
                self._reached[id(cell)], self._labels[id(cell)] = cell, {name}
                self.facts.append(fact)
            # A library's wrapper, such as grad's, never rebinds a cell.
            self._reach(held if found in READ else filter(callable, held), [name])
        self.sealed &= found in (*READ, Origin.INERT)
        if found in (Origin.INERT, Origin.UNREAD):
            self._reach(map(vars(function).get, ["__wrapped__", "registry"]))  # of singledispatch
            return

        said, table = mentions(code), function.__globals__
        if found is Origin.INSTALLED:  # a call from here may lead anywhere: follow settings only
            names = [name for name in said.globals & table.keys() if _is_setting(name, table[name])]
            self.facts.append(self._follow(Entries(table, "", names)))
            return
        for name, use in said.uses.items():
            self._uses[name] = max(use, self._uses.get(name, use))
        self.sealed &= said.globals.isdisjoint(IMPURE_BUILTINS) and not said.imports
        self._reach([function.__defaults__, function.__kwdefaults__])
        if is_users:
            self._computes_names |= said.computes_names
            self._owners.append((function, False))
            self.facts.append(facts.Fields(function, ".", ["__code__", "__defaults__"]))
            names = [*said.globals]
            if "globals" in names:
                names += [name for name in table if not name.startswith("_")]
            self.facts.append(self._follow(Entries(table, "", names)))
            for name in said.imports:
                relative = f"{table.get('__package__')}.{name}".rstrip(".")
                self._reach(map(sys.modules.get, [name, name.partition(".")[0], relative]))
        else:
            self._reach(x for x in map(table.get, said.globals) if type(x) is FunctionType)

    def _look_inside_instance(self, x: Any, labels: set[str]) -> None:
        kind = type(x)
        if issubclass(kind, dict):
            self.facts.append(entries := Entries(x, "["))
            self._reach([*entries.old, *entries.old.values()], labels)
        elif issubclass(kind, (list, set, deque)):
            self.facts.append(items := facts.Items(x))
            self._reach(items.old, labels)
        elif issubclass(kind, (tuple, frozenset)):
            self._reach(x, labels)
        elif kind is np.ndarray and type(x.base) is np.ndarray and x.base.nbytes < x.nbytes:
            self.facts.append(facts.View(x))
            self._reach([x.base], labels)
        elif issubclass(kind, np.ndarray):
            self.facts.append(facts.Contents(x))
            self._reach(x.flat if x.dtype == object else (), labels)
        if kind in (dict, list, set, deque, tuple, frozenset, np.ndarray):
            return

        unread = [
            cls
            for cls in kind.__mro__
            if self._origin(cls.__module__) not in (*READ, Origin.INERT)
            and cls.__name__ not in PLAIN_CLASSES
        ]
        is_read = any(self._origin(cls.__module__) in READ for cls in kind.__mro__)
        self._computes_names |= kind in (attrgetter, methodcaller)
        if not is_read and issubclass(kind, Iterator) and not issubclass(kind, io.IOBase):
            self.iterators.append(x)
        elif kind.__module__ != "logging":
            self._owners.append((x, (is_read and bool(unread)) or issubclass(kind, np.ndarray)))
            self._unread += [x] * bool(unread)
            if (unread and not is_read and not hasattr(kind, "__get__")) or kind is bytearray:
                self._look_inside_unread(x, labels)

    def _look_inside_unread(self, x: Any, labels: set[str]) -> None:
        fact = Pickled(x, self._is_apart)
        if fact.old is not None and not fact.changed():
            self.facts.append(fact)
            self._reach(filter(self._is_read, fact.parts.values()), labels)
        elif (table := _own_table(x)) is not None:  # such as a threading.Event
            self.facts.append(facts.Attributes(x, [k for k, v in table.items() if type(v) is bool]))

    def _is_read(self, x: Any) -> bool:
        """Whether x, found inside a pickled object, is for the walk to look at."""
        if isinstance(x, Operand) or type(x).__module__.startswith(("numpy.random", "random")):
            return True
        module = x.__module__ if isinstance(x, type | FunctionType) else type(x).__module__
        return self._origin(module) in READ

    def _is_apart(self, x: Any) -> bool:
        return type(x) is FunctionType or self._is_read(x)

    def _attributes(self, owner: Any, is_open: bool, names: set[str]) -> list[Fact]:
        """The facts about the attributes of an instance, a class or a module."""
        if isinstance(owner, type):
            return self._class_attributes(owner, names)
        is_open |= self._computes_names
        if isinstance(owner, ModuleType):
            if is_open and self._origin(owner.__name__) is Origin.USER:
                names = names | _public(vars(owner))
            return [self._follow(facts.Attributes(owner, names))]

        classes = [x for x in type(owner).__mro__ if self._origin(x.__module__) in READ]
        self._reach(classes)
        fields = [
            name
            for cls in classes
            for name, x in vars(cls).items()
            if (is_open or name in names) and _is_field(x, owner, name)
        ]
        made: list[Entries] = [facts.Fields(owner, ".", fields)] if fields else []
        if _own_table(owner) is not None:
            made.append(facts.Attributes(owner, None if is_open else names))
        for fact in made:
            for name in PRIVATE_ATTRIBUTES | {name for x, name in self._ignored if x is owner}:
                fact.skip(name)
        return list(map(self._follow, made))

    def _class_attributes(self, cls: type, names: set[str]) -> list[Fact]:
        found, table, labels = self._origin(cls.__module__), vars(cls), self._labels[id(cls)]
        self._reach([x for x in cls.__mro__[1:] if self._origin(x.__module__) in READ], labels)
        if found not in READ:
            return []
        if found is Origin.USER:
            special = {x for x in table if x.startswith("__") and _is_written_out(table[x])}
            names = names | special | (_public(table) if self._computes_names else set())
        # A class with no label was reached only through its instances, so none is being made.
        names = (names - NOT_IMPLICIT) | (MAKING if labels else set())
        names = names if found is Origin.USER else names & table.keys()
        return [self._follow(facts.ClassEntries(cls, ".", names))]


def _is_written_out(x: Any) -> bool:
    """Whether x is a function, and not one that `dataclass` made, which names every field."""
    return type(x) is FunctionType and not x.__code__.co_qualname.startswith("__create_fn__")


def _own_table(x: Any) -> dict[str, Any] | None:
    with suppress(Exception):  # whatever a `__getattr__` raises
        return x.__dict__ if type(x.__dict__) is dict else None
    return None


def _public(table: Any) -> set[str]:
    return {name for name in table if not name.startswith("__")}


def _is_setting(name: str, x: Any) -> bool:
    is_table = type(x) in (dict, list, np.ndarray) and not name.startswith("_")
    return is_table or type(x) in (*ATOMS, tuple, FunctionType)


def _is_field(x: Any, owner: Any, name: str) -> bool:
    """Whether x is a slot, or a descriptor other than a property that holds a plain value."""
    if isinstance(x, property) or not hasattr(type(x), "__set__") or name.endswith("__"):
        return False
    return type(x) is MemberDescriptorType or type(getattr(owner, name, None)) in ATOMS
