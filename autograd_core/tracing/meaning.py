"""Settles a doubt from notes.py: runs the function on plain arrays too, and compares."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine.graph import Node
from ..engine.operand import Operand
from ..trees import flatten, map_leaves
from .guards import Guard
from .notes import Doubt, Notes
from .refusals import Place, shown

Function = Callable[..., Any]
Verdict = tuple[str, Place] | None

EDIT = (
    "an operator such as `+=` edits a NumPy array in place, so that every other name for it sees "
    "the change. Here it makes a new array instead",
    "Write `x = x + v`, and return the new x to whoever needs it.",
)
FOREIGN = (
    "a {} has rules of its own: pandas, for one, aligns rows by their labels, skips NaN, and has "
    "ddof=1 in std and var. Here it counts as a bare array",
    "Align and clean the data first, and use plain arrays: x.to_numpy().",
)
MISORDERED = (
    "two pandas objects have the same rows in different orders. Here rows are paired by position, "
    "and not by their labels",
    "Align them first, as in y = y.reindex(x.index). To pair by position, use .to_numpy().",
)

MAX_VERDICTS = 256
_verdicts: dict[Any, Verdict] = {}  # a solver calls the same function thousands of times


def settle(
    notes: Notes, caller: str, f: Function, ours: Function, plain: Function, args: Sequence[Any]
) -> None:
    code, kinds = getattr(inspect.unwrap(f), "__code__", type(f)), map(type, flatten(args)[0])
    key = caller, code, *kinds, *notes.doubts
    verdict: Any = _verdicts.get(key, key)
    if verdict is key:
        if len(_verdicts) >= MAX_VERDICTS:
            _verdicts.clear()
        verdict = _verdicts[key] = _judge(notes, f, ours, plain, args)
    if verdict is not None and notes.outer is not None:
        notes.outer.verdicts.append(verdict)
    elif verdict is not None:
        message, (file, line) = verdict
        warnings.warn_explicit(f"{caller}: {message}", RuntimeWarning, file, line, registry=_SHOWN)


_SHOWN: dict[Any, Any] = {}  # Python's record of the warnings that it has shown once


def _judge(notes: Notes, f: Function, ours: Function, plain: Function, args: Any) -> Verdict:
    doubt = min(notes.doubts, key=lambda x: x.cause != "lost edit")
    if doubt.cause == "lost edit":
        return explained(doubt, "and the caller's array stays as it was"), doubt.place
    on_plain = None if notes.assigned else difference(f, ours, plain, args)
    if on_plain is not None and on_plain[1].verdicts:
        return on_plain[1].verdicts[0]
    if on_plain is not None and on_plain[0]:
        return explained(doubt, f"and {on_plain[0]}"), doubt.place
    # With no run on plain arrays, or one in which a library took the rows by position all the same.
    if place := (notes if on_plain is None else on_plain[1]).misordered():
        return f"{MISORDERED[0]}.\n{shown(place)}\n{MISORDERED[1]}", place
    return None


def explained(doubt: Doubt, consequence: str) -> str:
    cause, fix = EDIT if doubt.cause.endswith("edit") else FOREIGN
    return f"{cause.format(doubt.cause)}, {consequence}.\n{shown(doubt.place)}\n{fix}"


def difference(
    f: Function, ours: Function, plain: Function, args: Sequence[Any]
) -> tuple[str, Notes] | None:
    """How `ours` and `plain` differ, if they do, and the notes on `plain`. None if we cannot tell.

    Every run starts from the same state, with the same random draws, and leaves that as it was.
    """
    guard = Guard([f, plain])

    def run(function: Function, point: Any) -> tuple[list[Any], Notes]:
        try:
            with Notes(function is plain) as notes, np.errstate(all="ignore"):
                results = flatten(function(*map_leaves(_copied, point)))[0]
            return [np.asarray(y._data if isinstance(y, Node) else y) for y in results], notes
        finally:
            guard.restore()

    found = None
    # At a starting point such as 0 the values may agree, and the derivatives still differ.
    rng = np.random.default_rng(0)
    for point in () if guard.iterators else (args, map_leaves(lambda x: _moved(x, rng), args)):
        try:
            mine, _ = run(ours, point)
            theirs, notes = run(plain, point)
        except Exception:  # it is written for tensors alone, or the point is outside its domain
            continue
        if point is not args and not all(np.isfinite(y).all() for y in mine if y.dtype.kind == "f"):
            continue
        if mismatch := _mismatch(mine, theirs, flatten(args)[0]):
            if _mismatch(run(plain, point)[0], theirs, []):
                return None  # it never gives the same twice
            return mismatch + " nearby" * (point is not args), notes
        found = "", notes
    return found


def _mismatch(mine: list[Any], theirs: list[Any], inputs: list[Any]) -> str:
    dtypes = [getattr(x, "dtype", None) for x in (*mine, *theirs, *inputs)]
    eps = float(np.finfo(np.float32 if np.float32 in dtypes else np.float64).eps)
    for a, b in zip(mine, theirs, strict=False):
        if a.shape != b.shape:
            return f"the result has shape {a.shape}, where plain Python gives {b.shape}"
        if a.dtype.kind in "fiub" and b.dtype.kind in "fiub":
            a, b = a.astype(float), b.astype(float)
            room = eps**0.5 * np.abs(b[np.isfinite(b)]).max(initial=0) + 100 * eps
            wrong = ~np.isclose(a, b, rtol=0, atol=room, equal_nan=True)
            if wrong.any():
                return (
                    f"the result is {a[wrong][0]:.9g}, where plain Python gives {b[wrong][0]:.9g}"
                )
    return ""


def _copied(x: Any) -> Any:
    return (
        x.copy()
        if hasattr(x, "__array__") and hasattr(x, "copy") and not isinstance(x, Operand)
        else x
    )


def _moved(x: Any, rng: np.random.Generator) -> Any:
    """Floats moved by about a hundredth; anything else as it is."""
    if type(x) is float:
        return x + (abs(x) + 0.1) * rng.uniform(0.005, 0.01)
    if isinstance(x, Operand) or getattr(getattr(x, "dtype", None), "kind", "") != "f":
        return x
    return x + ((np.abs(np.asarray(x)) + 0.1) * rng.uniform(0.005, 0.01, x.shape)).astype(
        x.dtype.type
    )
