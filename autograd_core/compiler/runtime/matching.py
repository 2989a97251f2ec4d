"""Patterns over Python objects, and a native routine that matches them.

A small training step takes a few microseconds, and looks at a hundred things on its way in. Python
would take longer over those than over the step. A pattern that is any other object matches what is
the `same` as that object.
"""

from __future__ import annotations

import ctypes
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ...tracing.checks import ABSENT, same
from ..llvm.machine_code import load
from ..llvm.target import host

KINDS = [
    *("ALL", "TYPED", "ON", "SLOT", "ENTRY", "ATTRIBUTE", "CALL", "MAKE"),
    *("TAKE", "ARRAY", "MEMORY", "ITEMS", "ENTRIES", "LENGTH"),
]
WORD = ctypes.sizeof(ctypes.c_void_p)
ALIGNED_IN_C_ORDER = 0x101  # NumPy's flags
Matcher = Callable[..., tuple[Any, ...] | None]


class Pattern(tuple[Any, ...]):
    __slots__ = ()


def _pattern(kind: str, thing: Any, parts: Iterable[Any] = (), number: int = 0) -> Pattern:
    code = KINDS.index(kind) + 16 * number
    return Pattern((code.to_bytes(8, sys.byteorder), thing, *parts))


def all_of(*parts: Any) -> Pattern:
    """x matches every part, in this order."""
    return _pattern("ALL", None, parts)


ANYTHING = all_of()


def typed(kind: type, *parts: Any) -> Pattern:
    """`type(x) is kind`, and x matches the parts."""
    return _pattern("TYPED", kind, parts)


def on(thing: Any, *parts: Any) -> Pattern:
    """`thing` matches the parts, whatever x is."""
    return _pattern("ON", thing, parts)


def attribute(name: str, part: Any) -> Pattern:
    """`getattr(x, name)` matches."""
    return _pattern("ATTRIBUTE", name, [part])


def slot(kind: type, name: str, part: Any, *more: Any) -> Pattern:
    """The same, faster, for a name in the `__slots__` of `kind`. x must be of that kind.

    Only if `part` is a pattern may there be more parts.
    """
    return _pattern("SLOT", None, [part, *more], _offset(kind, name))


def entry(key: Any, part: Any) -> Pattern:
    """`x.get(key, ABSENT)` matches, for a dict."""
    return _pattern("ENTRY", key, [part])


def entries(parts: dict[Any, Any]) -> Pattern:
    """A dict has these keys in this order, and values that match."""
    return _pattern("ENTRIES", None, [part for pair in parts.items() for part in pair])


def on_dict(table: dict[Any, Any], length: int, *parts: Any) -> Pattern:
    """`table` has this many entries, and matches the parts, whatever x is."""
    return _pattern("LENGTH", table, parts, length)


def items(kind: type, parts: Iterable[Any]) -> Pattern:
    """x is a list or a tuple of this very kind, with one item for each part."""
    return typed(kind, _pattern("ITEMS", None, parts, issubclass(kind, list)))


def call(function: Callable[[Any], Any], part: Any) -> Pattern:
    """`function(x)` matches."""
    return _pattern("CALL", function, [part])


def make(function: Callable[..., Any], arguments: tuple[Any, ...], part: Any) -> Pattern:
    """`function(*arguments)` matches, whatever x is."""
    return on(arguments, _pattern("MAKE", function, [part]))


def take(position: int) -> Pattern:
    """Anything. It goes to this position of the matcher's result."""
    return _pattern("TAKE", None, (), position)


def array(shape: tuple[int, ...], dtype: Any, flags: int = 0) -> Pattern:
    """x is a plain array of this shape and type, with these flags set."""
    return _pattern("ARRAY", dtype, [np.array(shape, np.int64).tobytes()], flags)


def memory(address: int, content: bytes) -> Pattern:
    """These bytes are at this address. Earlier parts must vouch that it can still be read."""
    return _pattern("MEMORY", content, (), address)


def unmoved(x: np.ndarray[Any, Any]) -> Pattern:
    """The array has the address, shape, strides, type and flags that it has now."""
    start = id(x) + object.__basicsize__  # of matching.ll's %Array
    shape, strides = np.frombuffer(ctypes.string_at(start + 2 * WORD, 2 * WORD), np.intp).tolist()
    spans = [(start, 6 * WORD + 4), (shape, x.ndim * WORD), (strides, x.ndim * WORD)]
    parts = [memory(at, ctypes.string_at(at, size)) for at, size in spans if size]
    return on((x, x.dtype), *parts)  # alive, so that no other object gets their addresses


@cache
def _offset(kind: type, name: str) -> int:
    probe: Any = object.__new__(kind)
    setattr(probe, name, ABSENT)
    words = np.frombuffer(ctypes.string_at(id(probe), kind.__basicsize__), np.uintp)
    return words.tolist().index(id(ABSENT)) * WORD


def matcher(pattern: Pattern, count: int = 0) -> Matcher:
    """A function that matches the tuple of its arguments, and returns what is taken, or None.

    The pattern must take one object for each position below `count`.
    """
    new, definition = _routine()
    return new(ctypes.addressof(definition), (pattern, count), None)


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def routine_text() -> str:
    text = Path(__file__).with_suffix(".ll").read_text("utf-8")
    objects: dict[str, Any] = {"None": None, "True": True, "KeyboardInterrupt": KeyboardInterrupt}
    objects |= {"same": same, "Pattern": Pattern, "ABSENT": ABSENT, "ANYTHING": ANYTHING}
    objects["ndarray"] = np.ndarray
    addresses: dict[str, Any] = {name: id(x) for name, x in objects.items()}
    for name in re.findall(r"\$(Py\w+)", text):
        addresses[name] = ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value
    return Template(text).substitute(
        {name: f"inttoptr (i64 {address} to ptr)" for name, address in addresses.items()},
        **{kind: i for i, kind in enumerate(KINDS)},
        OBJECT_HEADER=object.__basicsize__,
        TYPE=object.__basicsize__ - WORD,
        TUPLE_ITEMS=tuple.__basicsize__,
        BYTES_CONTENT=bytes.__basicsize__ - 1,
    )


@cache
def _routine() -> tuple[Any, _MethodDefinition]:
    engine = load(routine_text(), host())
    definition = _MethodDefinition(b"matcher", engine.get_function_address("matcher"), 1)  # *args
    # Neither is ever freed: a matcher may outlive this module while Python shuts down.
    engine.detach()
    ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))(definition)
    signature = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    return signature(("PyCFunction_NewEx", ctypes.pythonapi)), definition
