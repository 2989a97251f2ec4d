"""Tells users what a program cannot hold, at the line of theirs that asked for it."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import NoReturn

from ..engine.errors import TraceError
from ..tensors.advice import scipy_advice
from .origins import OWN_PACKAGES, Origin, origin

PRIVATE_ATTRIBUTES: set[str] = set()

Place = tuple[str, int]  # a file and a line

CHOICE = "To choose between values use ag.where(condition, a, b), and between computations ag.cond."
LOOP = (
    "Write a loop that stops on a value with ag.while_loop, and a long one with ag.scan. To choose "
    "between values use ag.where."
)


def register_library(package: str, private: Iterable[str] = ()) -> None:
    """Declare a package that is built on the engine, so that errors point past it, at its user.

    `private` names the attributes in which it keeps compiled code. `jit` does not guard those.
    """
    OWN_PACKAGES.add(package)
    PRIVATE_ATTRIBUTES.update(private)


def users_place() -> Place:
    """The innermost running line that is the user's own."""
    frame = sys._getframe()
    while frame.f_back and origin(frame.f_globals.get("__name__", "?")) is not Origin.USER:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def shown(place: Place) -> str:
    """A line as a traceback shows it."""
    import linecache

    return f'  File "{place[0]}", line {place[1]}\n    {linecache.getline(*place).strip()}'


def users_line() -> str:
    return shown(users_place())


def refuse(action: str) -> NoReturn:
    line = users_line()
    advice = LOOP if line.split("\n")[1].split()[:1] in (["while"], ["for"]) else CHOICE
    if "indexing" in action:
        advice = (
            scipy_advice() or f"To index a plain array, use ag.take(table, i, axis=0). {advice}"
        )
    raise TraceError(
        f"{action} cannot be compiled: under jit or vmap, values are not known until the program "
        f"runs.\n{line}\n{advice} To fix an argument, name it in static_argnums, or give it "
        "in_axes=None. Otherwise do this outside the function."
    )
