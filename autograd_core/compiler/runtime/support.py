"""Whether native code can run in this process. Running it where it cannot would be a crash."""

from __future__ import annotations

import ctypes
import re
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec

import numpy as np

from ..llvm import symbols
from ..llvm.target import host
from .matching import WORD
from .runner import runtime

OLDEST_LLVMLITE = (0, 45)  # before it, LLVM cannot read the assembly that we write
TARGETS = r"x86_64-|(aarch64|arm64)-(?!.*windows)"
ALWAYS_CALLED = ("memcpy", "memmove", "memset", "memcmp")


@cache
def obstacle() -> str | None:
    """What stops compiling here, and what to do about it. None if nothing does."""
    if find_spec("llvmlite") is None:
        return "llvmlite is not installed. If it has a wheel for this system: pip install llvmlite"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "compiled code relies on the GIL, and this Python is free-threaded. Use a usual one."
    if sys.implementation.name != "cpython" or WORD != 8 or not _objects_are_as_expected():
        return "compiled code cannot read this Python's objects. Use a 64-bit CPython."
    try:
        return _llvm_obstacle()
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        return (
            f"llvmlite does not work here ({type(error).__name__}: {error}). "
            "Try: pip install --force-reinstall llvmlite"
        )


def _llvm_obstacle() -> str | None:
    import llvmlite

    version = tuple(map(int, re.findall(r"\d+", llvmlite.__version__)[:2]))
    if version < OLDEST_LLVMLITE:
        oldest = ".".join(map(str, OLDEST_LLVMLITE))
        names = "numba llvmlite" if find_spec("numba") else "llvmlite"  # numba pins its llvmlite
        return (
            f"llvmlite {llvmlite.__version__} is older than {oldest}. "
            f"Run: pip install --upgrade {names}"
        )

    import llvmlite.binding as llvm

    if not re.match(TARGETS, host().triple):
        return f"there is no compiler for {host().triple}."
    if missing := [name for name in ALWAYS_CALLED if not symbols.address(name)]:
        return f"this system's C library lacks {missing[0]}."
    llvm.check_jit_execution()  # a security policy may forbid it
    runtime()  # every program needs this, and it tries each step of compiling
    return None


def _objects_are_as_expected() -> bool:
    """Reads some objects in the way that runner.ll and matching.ll do."""
    header = object.__basicsize__

    def words(x: object, start: int, count: int = 1) -> list[int]:
        return np.frombuffer(ctypes.string_at(id(x) + start, count * WORD), np.intp).tolist()

    number, pair, text = 1.5, (None, True), b"12345678"
    array = np.zeros(6).reshape(2, 3)
    entries, ndim, shape, _, base, dtype, flags = words(array, header, 7)
    return (
        words(number, header - WORD) == [id(float)]
        and ctypes.c_double.from_address(id(number) + header).value == number
        and words(pair, header) == words([*pair], header) == [2]
        and words(pair, tuple.__basicsize__, 2) == [id(None), id(True)]
        and words(text, header) == [8]
        and ctypes.string_at(id(text) + bytes.__basicsize__ - 1, 8) == text
        and (entries, base, dtype) == (array.ctypes.data, id(array.base), id(array.dtype))
        and (ndim & 0xFFFFFFFF, flags & 0xFFF) == (2, array.flags.num & 0xFFF)
        and ctypes.c_int64.from_address(shape + WORD).value == 3
    )
