"""The closed lists: the code and the kinds of object that a snapshot understands."""

from __future__ import annotations

import sys
from collections import OrderedDict, defaultdict, deque, namedtuple
from functools import lru_cache, partial
from operator import attrgetter, itemgetter, methodcaller
from threading import Lock, RLock, local
from types import (
    BuiltinFunctionType,
    CodeType,
    GenericAlias,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from ..engine.op import REGISTRY, Op
from ..engine.operand import Operand

OWN_PACKAGES = {"autograd_core"}  # `register_library` adds to these two
PRIVATE_ATTRIBUTES: set[str] = set()

# `ag.adapt` runs a copy of a function's code. This gives the original, by the id of the copy.
ORIGINALS: dict[int, CodeType] = {}

# The functions of these modules compute from their arguments alone, so their globals are not read.
PURE_MODULES = {
    *("numpy", "scipy.linalg", "scipy.special", "scipy.sparse", "scipy._lib", "math", "cmath"),
    *("builtins", "abc", "_abc", "bisect", "_bisect", "collections", "_collections", "contextlib"),
    *("_contextvars", "copy", "copyreg", "dataclasses", "enum", "functools", "_functools", "heapq"),
    *("_heapq", "inspect", "itertools", "numbers", "operator", "_operator", "re", "_sre", "types"),
    *("typing", "_typing", "_weakref", "_weakrefset", "array", "_struct", "_warnings"),
}
# All but these, which read the outside world or any variable at all.
IMPURE_FUNCTIONS = {"open", "input", "eval", "exec", "globals", "__import__", "fromfile", "tofile"}

# What these modules do is allowed, and happens only in the call that is recorded.
UNWATCHED_MODULES = {"logging", "warnings", "_py_warnings", "importlib", "linecache"}

# Code that uses one of these may read an attribute that it does not name.
COMPUTED_NAMES = {"getattr", "hasattr", "vars", "dir", "__dict__", "attrgetter", "methodcaller"}

# These call the functions that they are given, and Python reports no call from native code.
NATIVE_CALLERS = {"map", "filter", "iter", "partial", "reduce", "starmap", "accumulate"}

# Their objects cannot be compared, but reading one twice gives the same answer.
REPEATABLE_MODULES = {"pandas", "pyarrow", "scipy", "functools", "mmap", "weakref", "numpy"}

ATOMS = {int, float, complex, bool, str, bytes, range, type(None), type(...), type(NotImplemented)}

# Native types whose objects never change in a way that a function could compute with.
CONSTANTS = (
    *(np.number, np.bool, np.character, np.datetime64, np.dtype, type(np.sum), CodeType),
    *(GenericAlias, UnionType, GetSetDescriptorType, MemberDescriptorType, MethodDescriptorType),
    *(WrapperDescriptorType, type(vars(dict)["fromkeys"]), type(Lock()), type(RLock())),
    type(vars(namedtuple("Pair", "first"))["first"]),
)
CONSTANT_MODULES = {"autograd_core.engine", "autograd_core.tracing", "datetime", "logging", "re"}
CONSTANT_MODULES |= {"typing"}

# Native types that only refer to other objects, and always to the same ones.
HOLDERS: tuple[type, ...] = (
    *(tuple, frozenset, slice, MethodType, BuiltinFunctionType, MethodWrapperType, partial),
    *(property, staticmethod, classmethod, attrgetter, itemgetter, methodcaller, np.ufunc),
    *(MappingProxyType, type({}.keys()), type({}.values()), type({}.items())),
)

# Native types whose whole state is their attributes and their items.
PLAIN = {object, SimpleNamespace, local, dict, OrderedDict, defaultdict, list, set, deque}
PLAIN |= {int, float, str, bytes, np.ndarray}

STANDARD = set(sys.stdlib_module_names)
HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8  # in a class's __flags__


def is_in(module: object, modules: set[str]) -> bool:
    """Whether the module of this name, or a package above it, is one of `modules`."""
    parts = str(module).split(".")
    return parts[0] in modules or ".".join(parts[:2]) in modules


def is_trusted(module: object) -> bool:
    """Whether this module is ours or pure."""
    is_generated = str(module).startswith("namedtuple_")
    return is_in(module, OWN_PACKAGES) or is_in(module, PURE_MODULES) or is_generated


def is_users(module: object) -> bool:
    """Whether this module is the user's own: not ours, not Python's, and not installed."""
    return not is_in(module, OWN_PACKAGES) and not _is_installed(str(module))


@lru_cache(maxsize=4096)
def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return is_in(module, STANDARD) or "site-packages" in file or "dist-packages" in file


def is_native(cls: type) -> bool:
    """Whether the class was written in C, so that its objects may hold state that we cannot see."""
    is_mutable = cls.__flags__ & (HEAP_TYPE | IMMUTABLE_TYPE) == HEAP_TYPE
    return not is_mutable or type(vars(cls).get("__new__")) is BuiltinFunctionType


def native_base(cls: type) -> type:
    """The first class written in C among `cls` and its bases."""
    return next(filter(is_native, cls.__mro__))


def is_constant(x: Any) -> bool:
    """Whether nothing in x can change what a function computes, unless we see it being used."""
    kind = type(x)
    if issubclass(kind, Op):
        return is_our_op(x)  # a primitive of the user's holds the user's functions
    if native_base(kind).__module__ == "_random":  # each draw from it is an impure call
        return True
    if kind.__name__ == "cython_function_or_method":  # as those of np.random are
        return is_trusted(x.__module__) and x.__name__ not in ("seed", "set_state")
    return issubclass(kind, (*CONSTANTS, Operand)) or is_in(kind.__module__, CONSTANT_MODULES)


@lru_cache(maxsize=512)
def is_our_op(op: Op) -> bool:
    """Whether applying or differentiating the op runs none of the user's code."""
    if REGISTRY.get(op.name) is not op:
        return False
    return not op.rules or is_trusted(getattr(op.rules[0], "__module__", "builtins"))


def is_pure(function: Any) -> bool:
    """False for a built-in function or method that may use more than a snapshot compares."""
    if type(function) is not BuiltinFunctionType:
        return True
    owner: Any = function.__self__
    if owner is None or issubclass(type(owner), ModuleType):
        module = getattr(owner, "__name__", None) or function.__module__ or "builtins"
    else:
        module = native_base(owner if issubclass(type(owner), type) else type(owner)).__module__
    is_allowed = is_trusted(module) or is_in(module, UNWATCHED_MODULES)
    return is_allowed and function.__name__ not in IMPURE_FUNCTIONS
