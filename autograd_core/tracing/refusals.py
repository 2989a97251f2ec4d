"""Tells users what a program cannot hold, at the line of theirs that asked for it."""

from __future__ import annotations

import sys
from typing import Any, NoReturn

from ..engine.errors import TraceError

OWN_PACKAGES = {"autograd_core", "numpy"}


def register_library(package: str) -> None:
    """Declare a package that is built on the engine, so that errors point past it, at its user."""
    OWN_PACKAGES.add(package)


def users_line() -> str:
    """The innermost running line that is the user's own, as a traceback shows it."""
    import linecache

    frame: Any = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in OWN_PACKAGES:
        frame = frame.f_back
    file, line = frame.f_code.co_filename, frame.f_lineno
    return f'  File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'


def refuse(action: str) -> NoReturn:
    raise TraceError(
        f"{action} cannot be compiled: under jit, values are not known until the program runs.\n"
        f"{users_line()}\n"
        "To choose between values, use ag.where(condition, a, b). To fix an argument when "
        "compiling, name it in static_argnums. Otherwise do this outside the compiled function."
    )
