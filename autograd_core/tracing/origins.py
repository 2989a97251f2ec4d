"""Whose code a module is, which decides how closely it is read."""

from __future__ import annotations

import os
import sys
from enum import Enum
from functools import lru_cache
from types import ModuleType
from typing import Any

OWN_PACKAGES = {"autograd_core", "numpy"}

# What these modules compute depends on their arguments alone, and they keep nothing for a program.
INERT = {
    *("autograd_core", "numpy", "scipy.linalg", "scipy.special", "builtins", "math", "cmath"),
    *("abc", "collections.abc", "contextlib", "dataclasses", "enum", "functools", "itertools"),
    *("logging", "operator", "_operator", "_functools", "types", "typing", "warnings"),
}
IMPURE_BUILTINS = {"open", "input", "eval", "exec", "__import__"}
UNREAD = {"numpy", "scipy", "pandas", *sys.stdlib_module_names}


class Origin(Enum):
    INERT = "not read: see INERT"
    LIBRARY = "built on the engine, as nn is: read, but its globals never change"
    USER = "read in full"
    INSTALLED = "only its functions' globals are read"
    UNREAD = "not read, and may do anything"


def origin(module_name: Any) -> Origin:
    name = module_name if isinstance(module_name, str) else "builtins"
    package = name.partition(".")[0]
    if package in OWN_PACKAGES and package not in INERT:
        return Origin.LIBRARY
    return _origin(name, package)


@lru_cache(maxsize=4096)
def _origin(name: str, package: str) -> Origin:
    names = getattr(sys.modules.get(name), "__dict__", {})
    file = names.get("__file__") or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    is_standard = not file or file.startswith(os.path.dirname(os.path.dirname(os.__file__)))
    if name.startswith("numpy.random"):
        return Origin.UNREAD
    if name.startswith("namedtuple_"):  # code that the standard library wrote
        return Origin.INERT
    if package in INERT or ".".join(name.split(".")[:2]) in INERT:
        return Origin.INERT
    is_native = file.endswith((".so", ".pyd")) or (not file and name.startswith("_cython"))
    if is_native or (package in UNREAD and (is_installed or is_standard)):
        return Origin.UNREAD
    uses_engine = any(map(_is_ours, list(names.values())))
    return Origin.INSTALLED if is_installed and not uses_engine else Origin.USER


def _is_ours(x: Any) -> bool:
    if issubclass(type(x), ModuleType):
        name = x.__name__
    else:
        name = x.__module__ if type(x) in (type, type(_is_ours)) else type(x).__module__
    return str(name).partition(".")[0] in OWN_PACKAGES - {"numpy"}
