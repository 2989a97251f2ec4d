"""Finds the routines of LAPACK and BLAS that SciPy exports to native code."""

from __future__ import annotations

import ctypes
import re
from importlib import import_module
from typing import Any

LARGEST_DIRECT = 12  # rows of a matrix that we factor ourselves
LIBRARIES = {"dgesv": "lapack", "dgetrf": "lapack", "dpotrf": "lapack", "dtrsm": "blas"}
# We pass pointers to characters, to 32-bit integers, and to doubles, which SciPy names `d`.
EXPECTED = rb"void \(((char|int|double|\w+_d) \*(, )?)+\)"


def is_callable() -> bool:
    """Whether every routine takes the types that we pass. Some builds take 64-bit integers."""
    return all(re.fullmatch(EXPECTED, _signature(_capsule(name))) for name in LIBRARIES)


def address(name: str) -> int:
    """The address of the routine's machine code."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsule = _capsule(name)
    return pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, _signature(capsule))


def _capsule(name: str) -> Any:
    return import_module(f"scipy.linalg.cython_{LIBRARIES[name]}").__pyx_capi__[name]


def _signature(capsule: Any) -> bytes:
    """Cython names a function's capsule by its C signature."""
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    return name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
