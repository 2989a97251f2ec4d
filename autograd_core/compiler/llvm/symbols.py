"""Finds the C functions that machine code calls. LLVM ends the process if one is missing."""

from __future__ import annotations

import ctypes
import os
import struct
from functools import cache

from .maps import C_FUNCTIONS, FLOAT_FUNCTIONS, NUMBER_FUNCTIONS

# Besides the calls that we write, LLVM makes one for rounding where no instruction does it.
NEEDS = {
    **{op: [name] for op, name in C_FUNCTIONS.items()},
    **{op: [op] for op in ("floor", "ceil", "rint")},
    **{op: ["fmod", "rint"] for op in ("mod", "floor_divide")},
    **{op: ["floor", "ceil", "rint"] for op in FLOAT_FUNCTIONS if "gamma" in op or op == "betaln"},
}


@cache
def _libraries() -> list[ctypes.CDLL]:
    if os.name == "nt":  # by name, since other DLLs export older functions of the same names
        return [ctypes.CDLL(name) for name in ("ucrtbase", "kernel32", "ntdll")]
    return [ctypes.CDLL(None)]


def address(name: str) -> int | None:
    for library in _libraries():
        for spelling in (name, f"_{name}"):  # Microsoft's hypotf is _hypotf
            if hasattr(library, spelling):
                return ctypes.cast(library[spelling], ctypes.c_void_p).value
    return None


@cache
def unavailable_ops() -> frozenset[str]:
    """The ops that must go through NumPy here, because a C function is missing."""
    return frozenset(
        op
        for op, names in NEEDS.items()
        if not all(address(name) and address(f"{name}f") for name in names)
    )


def native_functions() -> dict[str, str]:
    """The ops that have vector instructions here, each with the kinds of dtype that it takes."""
    kinds = dict.fromkeys(NUMBER_FUNCTIONS, "fiu") | dict.fromkeys(FLOAT_FUNCTIONS, "f")
    return {name: kind for name, kind in kinds.items() if name not in unavailable_ops()}


def undefined(code: bytes) -> set[str]:
    """The names that an object file uses and does not define.

    Only the file shows them all, since LLVM adds calls of its own, such as memset and __chkstk.
    """
    return _of_elf(code) if code.startswith(b"\x7fELF") else _of_mach_o(code)


def _of_elf(code: bytes) -> set[str]:
    """Linux's format, in which LLVM also writes code that is to run at once on Windows."""
    start, count = struct.unpack_from("<40xQ12xH", code)
    sections = [struct.unpack_from("<4xI16xQQI", code, start + 64 * i) for i in range(count)]
    _, at, size, link = next(section for section in sections if section[0] == 2)  # SHT_SYMTAB
    symbols = struct.iter_unpack("<I2xH16x", code[at : at + size])
    return {_name(code, sections[link][1] + name) for name, home in symbols if name and not home}


def _of_mach_o(code: bytes) -> set[str]:
    """The format of macOS, which starts each name with an underscore."""
    position = 32
    while (command := struct.unpack_from("<II", code, position))[0] != 2:  # LC_SYMTAB
        position += command[1]
    at, count, names = struct.unpack_from("<8xIII", code, position)
    symbols = struct.iter_unpack("<IB11x", code[at : at + 16 * count])
    return {_name(code, names + name + 1) for name, kind in symbols if kind == 1}  # N_UNDF | N_EXT


def _name(code: bytes, start: int) -> str:
    return code[start : code.index(0, start)].decode()
