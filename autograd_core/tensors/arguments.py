"""When a transformed function edits an argument, the caller's array changes, as in NumPy.

A transform hands its function Tensors or tracers in place of the caller's arrays. It notes which
of those were edited, and copies their new entries back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..engine.operand import Operand
from .editing import Editable
from .variable import Variable, is_tracked


class Edited(NamedTuple):
    """A function's result, and the new entries of the arguments that it edited, by position."""

    result: Any
    edits: dict[int, Any]


def noting_edits(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """`function(*arguments)`. If that edited some arguments, the result comes in an `Edited`."""
    before = {i: x._version() for i, x in enumerate(arguments) if isinstance(x, Editable)}
    result = function(*arguments)
    edits = {i: arguments[i] for i, old in before.items() if arguments[i]._version() != old}
    return Edited(result, edits) if edits else result


def write_back(result: Any, originals: Sequence[Any], others: Sequence[Any] = ()) -> Any:
    """Apply the edits of an `Edited` to the caller's arrays, and return the function's result.

    `others` are the remaining arguments of the call.
    """
    if type(result) is not Edited:
        return result
    for position, new in result.edits.items():
        rest = [*originals[:position], *originals[position + 1 :], *others]
        _check(originals[position], new, rest)
    for position, new in result.edits.items():
        originals[position][...] = new
    return result.result


@contextmanager
def writing_through(
    given: Sequence[Any], originals: Sequence[Any], others: Sequence[Any]
) -> Iterator[None]:
    """Copy each edit to the caller's array at once: the function may have that by another name."""

    def write(position: int, entries: Any) -> None:
        write_back(Edited(None, {position: entries}), originals, others)

    plain = [i for i, x in enumerate(originals) if type(x) is np.ndarray]
    for i in plain:
        given[i]._on_edit = partial(write, i)
    try:
        yield
    finally:
        for i in plain:
            given[i]._on_edit = None


def _check(original: Any, new: Any, others: Sequence[Any]) -> None:
    if any(_overlap(original, x) for x in others):
        problem = "shares its memory with another argument"
    elif isinstance(original, Editable):
        return
    elif not isinstance(original, np.ndarray) or not original.flags.writeable:
        problem = "is not an array that can be written to"
    elif is_tracked(new) or isinstance(new._data if isinstance(new, Variable) else new, Operand):
        problem = "is a plain array, which cannot hold the tracked entries"
    elif original.dtype.kind != "f" and (np.asarray(new) % 1 != 0).any():
        problem = f"is an array of {original.dtype}, which cannot hold the new entries"
    else:
        return
    raise TypeError(
        f"the function edits an argument in place, but that argument {problem}. Pass a copy with "
        "floats in it, or start the function with `x = x.copy()`."
    )


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, Editable) and isinstance(b, Editable):
        return (a._view.base if a._view else a) is (b._view.base if b._view else b)
    return type(a) is type(b) is np.ndarray and np.shares_memory(a, b)
