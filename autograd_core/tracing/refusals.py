"""Tells users what a program cannot hold, and at which of their lines."""

from __future__ import annotations

import linecache
import re
import sys
from collections.abc import Iterable
from types import CodeType

from ..engine.errors import TraceError
from ..tensors.advice import scipy_advice
from .known import OWN_PACKAGES, PRIVATE_ATTRIBUTES, is_users

Place = tuple[str, int]  # a file and a line

CHOICE = "To choose between values use ag.where(condition, a, b), and between computations ag.cond."
LOOP = (
    "Write a loop that stops on a value with ag.while_loop, and a long one with ag.scan. To choose "
    "between values use ag.where."
)


def register_library(package: str, private: Iterable[str] = ()) -> None:
    """Declare a package that is built on the engine.

    Errors then point past it, at its user's line. `jit` trusts it to keep its state in attributes,
    Tensors, context variables and thread-local objects, and not in other globals.

    Parameters
    ----------
    package : str
        The name of the top-level package.
    private : iterable of str
        Attributes that `jit` does not compare, such as one that holds compiled code.

    Examples
    --------
    >>> ag.extend.register_library("nn", private=["_scratch"])
    """
    OWN_PACKAGES.add(package)
    PRIVATE_ATTRIBUTES.update(private)


def users_place() -> Place:
    """The innermost running line that is the user's own."""
    frame = sys._getframe()
    while frame.f_back and not is_users(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def line_naming(path: str, codes: list[CodeType]) -> Place | None:
    """A line of this code that has a name from a path such as `model.rng`. Only for messages."""
    for name in reversed(re.findall(r"[^\W\d]\w*", path)):
        for code in codes:
            if name in (*code.co_names, *code.co_freevars):
                for line in sorted({line for _, _, line in code.co_lines() if line}):
                    if re.search(rf"\b{name}\b", linecache.getline(code.co_filename, line)):
                        return code.co_filename, line
    return None


def shown(place: Place) -> str:
    """A line as a traceback shows it."""
    return f'  File "{place[0]}", line {place[1]}\n    {linecache.getline(*place).strip()}'


def users_line() -> str:
    """The user's innermost running line, as a traceback shows it."""
    return shown(users_place())


def refusal(action: str) -> TraceError:
    """The error for an action that needs the value of a tracer."""
    line = users_line()
    advice = LOOP if line.split("\n")[1].split()[:1] in (["while"], ["for"]) else CHOICE
    if "bool()" in action:
        advice += " In place of the built-in max or min, use np.maximum or np.minimum."
    if action.startswith(("float()", "np.array()")):
        advice += (
            " For `array[i] = x`, start from ag.zeros(shape) or np.zeros_like(x). For "
            "`array.dot(x)`, write `array @ x`."
        )
    if "indexing" in action:
        advice = (
            scipy_advice() or f"To index a plain array, use ag.take(table, i, axis=0). {advice}"
        )
    return TraceError(
        f"{action} cannot be compiled: under jit or vmap, values are not known until the program "
        f"runs.\n{line}\n{advice} To fix an argument, name it in static_argnums, or give it "
        "in_axes=None. Otherwise do this outside the function."
    )


def outside_edit() -> TraceError:
    """The error for an edit, in a body, of an array that the body did not make."""
    return TraceError(
        "a loop's body, a branch or a function under vmap edits an array that was made outside "
        f"it, which cannot be compiled.\n{users_line()}\nEdit a .copy() and return it, or put the "
        "array in the loop's carry."
    )
