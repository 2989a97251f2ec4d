"""A snapshot of all that a function can read, as one flat list of checks.

It starts from some objects, and follows all their attributes and items. It looks into a function
when that function is called: at its closure, its defaults, and the globals that it names. So each
object is read before any code could change it.
"""

from __future__ import annotations

import builtins
import gc
import sys
import weakref
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import partial
from threading import local
from types import (
    CodeType,
    FunctionType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any, NamedTuple

import numpy as np

from ..tensors.variable import Variable
from . import checks, known
from .calls import Calls
from .checks import Check
from .known import is_in, is_trusted
from .refusals import Place, line_naming, users_place
from .sources import attributes_only
from .tracer import Traced

MAX_ARRAY_BYTES = 128 << 20  # a larger array is not copied

DRAWS = "draws from a random generator"
DRAW_OUTSIDE = (
    "Draw the numbers outside and pass them in, or draw with ag.random from a key. nn.Dropout and "
    "a distribution's rsample() compile."
)
PASS_OR_PROMISE = (
    "Pass what you need of it as an argument, or keep that in an array or a Tensor. If it never "
    "changes, ag.jit takes it in assume_constant."
)


class Problem(NamedTuple):
    """Why a program would not do what the function does."""

    cause: str  # goes on from "the function ..."
    place: Place
    fix: str
    is_repeatable: bool = False  # the function would still do the same if it ran again now


class Snapshot(Calls):
    """What can be read from `roots`, by the code that runs inside `with snapshot.watching():`.

    `constants` are objects that are not looked into. `ignored` lists (object, attribute) pairs that
    are not compared.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        constants: Iterable[Any] = (),
        ignored: Iterable[tuple[Any, str]] = (),
    ) -> None:
        super().__init__()
        self._ignored = list(ignored)
        self._checks: list[Check] = []
        self._checks_of_this_call: list[Check] = []  # a later change to these does not matter
        self._seen: dict[Any, Any] = {id(x): x for x in (*constants, sys.modules)}
        self._queue: deque[tuple[Any, str]] = deque()  # objects to look at, with their names
        self._waiting: dict[int, list[tuple[Any, str]]] = {}  # functions whose code has not run
        self._modules: list[tuple[ModuleType, str]] = []
        self._untrusted: set[int] = set()  # the ids of the code whose globals we follow
        self._names: set[str] = set()  # that this code uses, for globals and for attributes
        self._users_code: list[CodeType] = []
        self._unknown: dict[tuple[str, str, bool], None] = {}  # name, what it is, is_repeatable
        self._impure_calls: dict[Any, Place] = {}
        self._impure_reached: list[tuple[Any, str]] = []
        for x in roots:
            self._reach(x, x.__name__ if type(x) is FunctionType else type(x).__name__)
        self._walk()

    def checks(self, tensors: Iterable[Any]) -> list[Check]:
        """What later calls have to compare, given the Tensors that the program reads."""
        for x in tensors:
            if id(x) not in self._seen:  # a library keeps it out of our sight
                self._check(checks.layout, x, None, x.name or "a Tensor")
        return [x for x in self._checks if not self._is_idle_method(x)]

    def changed(self) -> Problem | None:
        """The first thing that is not as it was, if there is one."""
        for check in (*self._checks, *self._checks_of_this_call):
            if check.read is not checks.draws and not check.holds():
                name = check.changed_name().lstrip(".")
                fix = "Pass it in and return its new value, or keep it in an nn.Buffer."
                return Problem(f"changes `{name}`", self.line_of(name), fix)
        return None

    def line_of(self, name: str) -> Place:
        """The user's line that uses this name, or else the one that made the call."""
        return line_naming(name, self._users_code) or users_place()

    def problems(self) -> list[Problem]:
        """What the code that ran has used, and a snapshot cannot follow."""
        found = [
            Problem(f"{DRAWS}, `{x.name.lstrip('.')}`", self.line_of(x.name), DRAW_OUTSIDE)
            for x in self._checks_of_this_call
            if x.read is checks.draws and not x.holds()
        ]
        impure = self._impure_calls
        if self._names & known.NATIVE_CALLERS:  # we are not told of the calls that these make
            impure = impure or {x: self.line_of(name) for x, name in self._impure_reached}
        for function, place in impure.items():
            name = function.__qualname__
            if "random" in name.lower():
                found.append(Problem(DRAWS, place, DRAW_OUTSIDE))
            else:
                cause = f"calls `{name}`, native code that may do anything"
                found.append(Problem(cause, place, "Call it outside, and pass the result in."))
        for name, what, is_repeatable in self._unknown:
            cause = f"can read `{name.lstrip('.')}`, {what}, in which a change would go unnoticed"
            found.append(Problem(cause, self.line_of(name), PASS_OR_PROMISE, is_repeatable))
        return found

    def on_native_call(self, function: Any, caller: CodeType) -> None:
        is_in_doubt = (
            id(caller) in self._untrusted or id(function) in self._seen or function is open
        )
        if is_in_doubt and not known.is_pure(function) and not self._impure_calls:
            self._impure_calls[function] = users_place()

    def on_python_call(self, code: CodeType, names: dict[str, Any]) -> None:
        module = names.get("__name__")
        if is_in(module, {"pandas", "scipy"}):  # a few of their functions draw from this
            self._reach(sys.modules.get("numpy.random"), "np.random")
        if is_in(module, {"pandas"}):
            self._unknown["pandas", "a library", True] = None
        elif not is_trusted(module):
            self._look_at_globals(code, names)
        elif is_in(module, known.OWN_PACKAGES - {"autograd_core"}):
            for name in code.co_names:  # a library's other globals never change
                if issubclass(type(names.get(name)), (ContextVar, local)):
                    self._reach(names[name], name)
        for function, name in self._waiting.pop(id(code), ()):
            self._look_at_function(function, name)
        if self._queue or id(code) in self._untrusted:
            self._walk()

    def on_import(self) -> None:
        self._walk()

    def _look_at_globals(self, code: CodeType, table: dict[str, Any]) -> None:
        self._untrusted.add(id(code))
        self._names.update(code.co_names)
        names = set(code.co_names)
        if known.is_users(table.get("__name__")):
            self._users_code.append(code)
            names -= attributes_only(code, names & table.keys())
        for name in sorted(names):
            # Any other name is an attribute, or a global that this call may be about to create.
            if name in table or name in vars(builtins) or "NameError" in code.co_names:
                self._follow_entry(table, name, name)
            else:
                self._checks_of_this_call.append(
                    Check(checks.entry, table, name, checks.ABSENT, name)
                )

    def _check(self, read: Callable[[Any, Any], Any], holder: Any, key: Any, name: str) -> Any:
        old = read(holder, key)
        self._checks.append(Check(read, holder, key, old, name))
        return old

    def _follow_entry(self, table: dict[str, Any], key: str, name: str) -> None:
        if (id(table), key) not in self._seen:
            self._seen[id(table), key] = table
            self._reach(self._check(checks.entry, table, key, name), name)

    def _reach(self, x: Any, name: str) -> None:
        if type(x) not in known.ATOMS and id(x) not in self._seen:
            self._seen[id(x)] = x
            self._queue.append((x, name))

    def _walk(self) -> None:
        """Look at all that was reached, and at all that this leads to."""
        while True:
            for name in self._names & sys.modules.keys():  # a function may import it
                self._reach(sys.modules[name], name)
            for module, name in self._modules:
                self._look_at_module(module, name)
            if not self._queue:
                return
            while self._queue:
                self._look_at(*self._queue.popleft())

    def _look_at(self, x: Any, name: str) -> None:
        kind, module = type(x), type(x).__module__
        if kind is FunctionType:
            if self.has_run(x.__code__):
                self._look_at_function(x, name)
            else:
                self._waiting.setdefault(id(x.__code__), []).append((x, name))
            if vars(x) and not is_trusted(x.__globals__.get("__name__")):
                self._look_at_attributes(x, name)
        elif issubclass(kind, Variable):
            self._check(checks.layout, x, None, name)
            if not is_trusted(module):
                self._look_at_attributes(x, name)
        elif kind is Traced:  # an edit makes it point to another variable
            self._check(checks.attribute, x._view.base if x._view else x, "variable", name)
        elif issubclass(kind, ModuleType):
            self._modules.append((x, name))
        elif issubclass(kind, type):
            self._look_at_class(x)
        elif issubclass(kind, known.HOLDERS):
            for part in gc.get_referents(x):
                self._reach(part, name)
            if kind is partial:
                self._names.add("partial")
            if not known.is_pure(x):
                self._impure_reached.append((x, name))
            if not known.is_native(kind):
                self._look_at_attributes(x, name)
        elif kind is ContextVar:
            self._reach(self._check(checks.setting, x, None, name), name)
        elif kind is weakref.ref:
            self._reach(self._check(checks.result, x, None, name), name)
        elif kind in (bytearray, array):
            self._check(checks.result, partial(bytes, x), None, name)
        elif module.startswith("numpy.random") and hasattr(x, "random_raw"):
            self._checks_of_this_call.append(
                Check(checks.draws, x, None, checks.draws(x, None), name)
            )
        elif module.startswith("numpy.random") and hasattr(x, "shuffle"):
            self._reach(x._bit_generator, name)
        elif module == "autograd_core.compiler.jit":  # inside a trace it only calls its function
            self._seen.update({id(constant): constant for constant in x._constants})
            self._reach(x._function, name)
        elif not known.is_constant(x):
            self._look_at_object(x, name)

    def _look_at_function(self, function: FunctionType, name: str) -> None:
        is_compared = id(function.__code__) in self._untrusted
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        parts: list[Any] = [(cell, "cell_contents", variable) for variable, cell in cells]
        parts += [(function, key, name) for key in ("__code__", "__defaults__", "__kwdefaults__")]
        for holder, key, label in parts:
            if is_compared:
                self._check(checks.attribute, holder, key, label)
            self._reach(checks.attribute(holder, key), label)
        if is_compared and not vars(function):
            self._look_at_attributes(function, name)

    def _look_at_module(self, module: ModuleType, name: str) -> None:
        """Follow the attributes that the code names."""
        table = vars(module)
        title = table.get("__name__")
        keys = self._names & table.keys()
        if is_trusted(title):
            for key in keys | ({"shuffle"} if title == "numpy.random" else set()):
                self._reach(table.get(key), name if key == "shuffle" else f"{name}.{key}")
        elif not is_in(title, known.UNWATCHED_MODULES):
            if known.is_users(title) and self._names & known.COMPUTED_NAMES:
                keys |= {key for key in table if not key.startswith("__")}
            if known.is_users(title) and (id(table), None) not in self._seen:
                self._seen[id(table), None] = self._check(checks.length, table, None, name)
            for key in sorted(keys - {"stdout", "stderr"}):
                self._follow_entry(table, key, f"{name}.{key}")

    def _look_at_class(self, cls: type) -> None:
        if known.is_native(cls):
            if not is_trusted(cls.__module__) and not is_in(cls.__module__, known.STANDARD):
                self._is_unknown(cls.__name__, cls)
            return
        for base in (*cls.__bases__, type(cls)):
            self._reach(base, "")
        if is_in(cls.__module__, {"autograd_core", *known.PURE_MODULES}):
            return
        table = gc.get_referents(vars(cls))[0]  # the dict behind the read-only view
        self._check(checks.length, table, None, cls.__name__)
        is_ours = is_in(cls.__module__, known.OWN_PACKAGES)
        for key, x in list(table.items()):
            is_method = isinstance(x, FunctionType | property)
            if is_ours and not is_method and is_trusted(type(x).__module__):  # a library's constant
                continue
            if not key.startswith(("__", "_abc_")) or callable(x) or type(x) in known.HOLDERS:
                self._follow_entry(table, key, f"{cls.__name__}.{key}")

    def _look_at_object(self, x: Any, name: str) -> None:
        base = known.native_base(type(x))
        if base not in known.PLAIN or is_in(type(x).__module__, {"pandas"}):
            self._is_unknown(name, type(x))
            return
        if issubclass(base, dict):
            keys, values = self._check(checks.entries, x, None, name)
            for key, value in zip(keys, values, strict=True):
                self._reach(key, name)
                self._reach(value, f"{name}[{key!r}]" if type(key) in (str, int) else name)
        elif base in (list, set, deque):
            for i, item in enumerate(self._check(checks.items, x, base, name)):
                if type(item) not in known.ATOMS:
                    self._reach(item, f"{name}[{i}]")
        elif base is np.ndarray:
            self._look_at_array(x, name)
        if base is defaultdict:
            self._reach(x.default_factory, name)
        self._look_at_attributes(x, name)

    def _look_at_array(self, x: Any, name: str) -> None:
        if type(x.base) is np.ndarray and x.base.nbytes < x.nbytes:  # it repeats a smaller one
            self._check(checks.attribute, x, "shape", name)
            self._reach(x.base, name)
        elif x.nbytes > MAX_ARRAY_BYTES or x.dtype.kind == "T":  # strings lie outside the array
            self._unknown[name, f"an array of {x.size:,} entries of {x.dtype}", True] = None
        else:
            self._check(checks.contents, x, None, name)
            if x.dtype.hasobject:
                self._reach(np.ndarray.tolist(x), name)

    def _look_at_attributes(self, x: Any, name: str) -> None:
        ignored = known.PRIVATE_ATTRIBUTES | {key for owner, key in self._ignored if owner is x}
        if type(x).__module__ == "contextlib":  # as a decorator, it makes a new one for each call
            ignored.add("gen")
        found = {}
        if type(x).__dictoffset__ or issubclass(type(x), local):
            _, keys, values = self._check(checks.attributes, x, frozenset(ignored), name)
            found = dict(zip(keys, values, strict=True))
        for cls in type(x).__mro__:
            for key, slot in vars(cls).items() if "__slots__" in vars(cls) else ():
                is_slot = type(slot) is MemberDescriptorType and key not in ignored
                if is_slot and not (issubclass(type(x), Variable) and is_trusted(cls.__module__)):
                    found[key] = self._check(checks.attribute, x, key, f"{name}.{key}")
        self._reach(type(x), "")
        for key, value in found.items():
            self._reach(value, f"{name}.{key}")

    def _is_unknown(self, name: str, kind: type) -> None:
        is_repeatable = is_in(kind.__module__, known.REPEATABLE_MODULES)
        self._unknown[name, f"of type {kind.__name__}", is_repeatable] = None

    def _is_idle_method(self, check: Check) -> bool:
        """Whether this is the check of a library's method that did not run. Those are many."""
        function = check.old.fget if type(check.old) is property else check.old
        return (
            check.read is checks.entry
            and is_in(check.holder.get("__module__"), known.OWN_PACKAGES)
            and type(function) is FunctionType
            and is_in(function.__module__, known.OWN_PACKAGES)
            and not self.has_run(function.__code__)
        )
