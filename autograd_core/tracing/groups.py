"""Records which call made which nodes, so that a picture can show them as one box.

Nodes are numbered in the order in which they are made. A call writes the number at which it began
on its results. The nodes between that number and the result's own belong to the call, so the ops
inside the call have no extra work.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeVar

from ..engine.graph import Node, next_number
from ..engine.mode import Watcher, current_mode, switch_mode
from ..engine.op import Op
from ..tensors.labels import label_of
from ..tensors.variable import Variable

P = ParamSpec("P")
R = TypeVar("R")

# What ran: a layer, a loss, or a user's function or block. A loop gives the number of its steps.
# A "series" tests its input only to switch to a more accurate form, which formulas leave out.
Kind = Literal["module", "loss", "function", "series"] | int


def begin_group() -> int:
    """Call this before making the nodes of a group, and hand the result to `end_group`."""
    return next_number()


def end_group(start: int, result: R, name: str, kind: Kind = "function") -> R:
    """Make a group of all that went into `result` since `start`, and return `result`.

    Parameters
    ----------
    start : int
        What `begin_group` returned.
    result : Tensor, Value, or a tree of them
        The last nodes of the group.
    name : str
        The label of the group's box.
    kind : str or int
        "module", "loss", "function" or "series"; or for a loop, the number of its steps.
    """
    if isinstance(result, Variable):
        _mark(result._current_node(), start, name, kind)
    elif isinstance(result, tuple | list | dict):
        for part in result.values() if isinstance(result, dict) else result:
            end_group(start, part, name, kind)
    return result


def _mark(node: Node, start: int, name: str, kind: Kind) -> None:
    if node.op is not None and node.number > start:
        label = label_of(node)
        label.groups = ((start, name, kind), *label.groups)


def groups_of(node: Node) -> list[tuple[int, str, Kind]]:
    """The start, name and kind of each group that this node is a result of, outermost first."""
    return [] if node.label is None else list(node.label.groups)


class group:
    """Name a function or a block, so that `draw` and `explain` can show it as one box.

    Write `@ag.group("name")` above a function, or `with ag.group("name"):` around a block.
    Inside such a block, compiled functions run eagerly, so that their ops can be drawn.

    Parameters
    ----------
    name : str
        The label of the box.
    kind : str or int
        What the code is: "function", "module", "loss" or "series"; or for a loop, the number of
        its steps.

    Examples
    --------
    >>> @ag.group("square")
    ... def square(x):
    ...     return x * x
    >>> square(ag.Value(3.0)).data
    9.0
    """

    def __init__(self, name: str, *, kind: Kind = "function") -> None:
        if not isinstance(name, str):
            raise TypeError(
                f'group: expected a name, got {type(name).__name__}. Write @ag.group("name").'
            )
        self.name, self.kind = name, kind
        self._open: list[AbstractContextManager[None]] = []

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        name, kind = self.name, self.kind

        @wraps(function)
        def grouped(*args: P.args, **kwargs: P.kwargs) -> R:
            return end_group(next_number(), function(*args, **kwargs), name, kind)

        return grouped

    def __enter__(self) -> None:
        mode = current_mode()
        marker = _Marker(self.name, self.kind, mode.watcher)
        self._open.append(nullcontext() if mode.tracer else switch_mode(watcher=marker))
        self._open[-1].__enter__()

    def __exit__(self, *error: Any) -> None:
        self._open.pop().__exit__(*error)


class _Marker:
    """A block returns nothing, so this watcher treats every new node as a result."""

    def __init__(self, name: str, kind: Kind, outer: Watcher | None) -> None:
        self.start, self.name, self.kind, self.outer = next_number(), name, kind, outer

    def forward(self, op: Op, inputs: list[Any], output: Any, node: Node) -> None:
        _mark(node, self.start, self.name, self.kind)
        if self.outer is not None:
            self.outer.forward(op, inputs, output, node)

    def backward(self, node: Node, position: int, upstream: Any, share: Any, total: Any) -> None:
        if self.outer is not None:
            self.outer.backward(node, position, upstream, share, total)
