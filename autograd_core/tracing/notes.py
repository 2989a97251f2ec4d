"""Notices where code under a transform may not mean what it means on plain arrays.

Our operands take a pandas object as a bare array, and `x += v` makes them anew instead of editing
them. Mostly that comes to the same. Here we note both as they happen, and afterwards look through
the ops for a way in which it could matter. Any such doubt is settled by experiment: meaning.py.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.graph import Node, ancestors
from ..engine.op import Op
from ..engine.operand import NOTES, shape_of
from .refusals import Place, users_place

VIEWS = {"getitem", "reshape", "transpose", "broadcast_to", "windows"}  # NumPy may share memory
TOTALS = {"sum", "mean", "max", "min", "matmul"}  # the same on a Series, if it has no NaN


class Step(NamedTuple):
    """An op in a graph or in a program. Its values are nodes or Vars."""

    op: Op
    inputs: Sequence[Any]
    settings: dict[str, Any]
    outputs: Sequence[Any]


class Doubt(NamedTuple):
    cause: str  # "edit", "lost edit", or the name of a foreign type
    place: Place
    details: Hashable = None  # whatever else decides whether it matters


class Notes:
    """What happened during one transform. An inner one hands its notes to the outer.

    Notes on a `plain` run belong to no transform, and collect the verdicts on those inside it.
    """

    def __init__(self, plain: bool = False) -> None:
        self.plain = plain
        self.verdicts: list[tuple[str, Place]] = []
        self.foreign: list[tuple[Any, Place]] = []  # arrays with rules of their own
        self.edits: dict[Any, Place] = {}  # by the result of the `+=`
        self.seen: list[Node] = []
        self.doubts: dict[Doubt, None] = {}
        self.assigned = False  # to a tensor, so that the function cannot be run again

    def __enter__(self) -> Notes:
        self.outer: Notes | None = NOTES.get()
        self._token = NOTES.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        NOTES.reset(self._token)
        if self.outer is not None and not self.outer.plain:
            self.outer.foreign += self.foreign
            self.outer.edits |= self.edits
            self.outer.doubts |= self.doubts
            self.outer.assigned |= self.assigned

    def met(self, x: Any) -> None:
        if hasattr(x, "__array__") and not isinstance(x, Node | np.generic | np.memmap):
            self.foreign.append((x, users_place()))

    def edited(self, old: Any, new: Any) -> Any:
        # NumPy edits no scalar in place either. Only an argument is likely to be a 0-d array.
        is_leaf = type(old) is Node._for_arrays and old.op is None
        if new.shape or is_leaf or type(getattr(old, "example", None)) is np.ndarray:
            self.edits[getattr(new, "variable", new)] = users_place()
        return new

    def looked_at(self, node: Node) -> None:
        """Python read this node's value, as for an `if`, so it counts as a result."""
        if self.edits:
            self.seen.append(node)

    def review_graph(self, outputs: Sequence[Any], start: int) -> None:
        """Look for doubts among the nodes that were made since the number `start`."""
        if self.foreign or self.edits:
            outputs = [y for y in outputs if isinstance(y, Node)]
            roots = [*outputs, *self.seen, *(x for x in self.edits if isinstance(x, Node))]
            nodes = ancestors(roots, tracked_only=False, since=start)
            steps = [Step(x.op, x.parents, x._params, [x]) for x in nodes if x.op is not None]
            has_nan = any(type(y._data) in _PLAIN and np.isnan(y._data).any() for y in outputs)
            self._review(steps, outputs, has_nan)

    def review_program(self, program: Any) -> None:
        self.assigned |= bool(program.writes)
        if self.foreign or self.edits:
            captured = program.inputs[len(program.arguments) :]  # others may read these later
            self._review(program.equations, [*program.outputs, *captured], False)
            if not program.outputs:
                for place in _stale_reads(program.equations, program.arguments, self.edits):
                    self.doubts[Doubt("lost edit", place)] = None

    def _review(self, steps: Sequence[Step], outputs: Sequence[Any], has_nan: bool) -> None:
        doubts = [Doubt("edit", place) for place in _stale_reads(steps, outputs, self.edits)]
        objects = [x for x, _ in self.foreign]
        if objects and (has_nan or not _are_plain_columns(objects, steps)):
            x, place = self.foreign[-1]
            details = has_nan, tuple(map(_traits, objects)), self.misordered() is None
            doubts.append(Doubt(type(x).__name__, place, details))
        ops = hash(tuple(step.op for step in steps)) if doubts else None
        self.doubts |= dict.fromkeys(x._replace(details=(x.details, ops)) for x in doubts)

    def misordered(self) -> Place | None:
        """Where a pandas object was used whose rows are an earlier one's, in another order."""
        seen: list[Any] = []
        for x, place in self.foreign:
            if hasattr(x, "iloc") and not any(map(x.index.equals, seen)):
                if any(len(x) == len(labels) and x.index.isin(labels).all() for labels in seen):
                    return place
                seen.append(x.index)
        return None

    def settle(
        self,
        caller: str,
        f: Callable[..., Any],
        ours: Callable[..., Any],
        plain: Callable[..., Any],
        args: Sequence[Any],
    ) -> None:
        """Warn if a doubt is real: if the transform's `ours(*args)` is not `plain(*args)`."""
        if self.doubts and (self.outer is None or self.outer.plain):
            from .meaning import settle

            settle(self, caller, f, ours, plain, args)


_PLAIN = (float, np.ndarray)


def _stale_reads(
    steps: Iterable[Step], outputs: Iterable[Any], edits: dict[Any, Place]
) -> list[Place]:
    """The edits after which an older value that shares the edited memory was still read."""
    family: dict[Any, list[Any]] = {}  # for each value, all that share its memory
    stale: dict[Any, Place] = {}
    read = list(outputs)
    found = []
    for op, inputs, _, results in steps if edits else ():
        found += [stale[x] for x in inputs if x in stale]
        if results and results[0] in edits:
            stale |= dict.fromkeys(family.get(inputs[0], inputs[:1]), edits[results[0]])
            stale.pop(None, None)
        elif op.name in VIEWS and len(inputs) == 1:
            family[results[0]] = family.setdefault(inputs[0], [inputs[0]])
            family[results[0]].append(results[0])
    return found + [stale[y] for y in read if y in stale]


def _are_plain_columns(objects: list[Any], steps: Iterable[Step]) -> bool:
    """Whether these are aligned, complete Series, with which only the simplest things were done."""
    first = objects[0]
    if not all(hasattr(x, "hasnans") and hasattr(x, "iloc") and not x.hasnans for x in objects):
        return False
    return all(x.index.equals(first.index) for x in objects) and all(
        op.kind == "elementwise"
        or (op.name in TOTALS and not settings.get("keepdims"))  # a variance keeps them
        or all(x is None or shape_of(x) != first.shape for x in inputs)
        for op, inputs, settings, _ in steps
    )


def _traits(x: Any) -> tuple[Any, ...]:
    """What sets one foreign array's behaviour apart from another's."""
    if not hasattr(x, "iloc"):
        return type(x), np.shape(x), getattr(x, "dims", None)
    labels = [(str(axis[:3].tolist()), axis.is_monotonic_increasing) for axis in x.axes]
    return x.shape, tuple(labels), bool(x.isna().to_numpy().any())
