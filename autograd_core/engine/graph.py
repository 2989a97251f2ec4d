"""The graph: how an op adds a node to it, and the one loop that walks it backwards."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from .mode import current_mode
from .op import Op, numpy_float

NO_SETTINGS: dict[str, Any] = {}
_numbers = itertools.count()


class Node:
    """One value of a computation, with the op and the inputs that made it. A leaf has no op.

    What a node says about the computation never changes. A Tensor or a Value points to a node,
    and an edit makes it point to a new one. So an edit cannot change a graph that already exists.
    """

    __slots__ = ("grad", "inputs", "label", "number", "op", "requires_grad", "settings", "value")

    def __init__(
        self,
        value: Any,
        requires_grad: bool = False,
        op: Op | None = None,
        inputs: Sequence[Node] = (),
        settings: dict[str, Any] = NO_SETTINGS,
    ) -> None:
        self.value = value  # a number or an array
        self.requires_grad = requires_grad  # whether a gradient flows back to this node
        self.op = op
        self.inputs = inputs
        self.settings = settings  # the op's keywords, such as `axis`
        self.number = next(_numbers)  # a node's inputs are older, so their numbers are smaller

        # Notes for people. The engine does not read them.
        self.grad: Any = None  # what the latest `backward` found
        self.label: Any = None  # a name and the like: see tensors/labels.py

    def __repr__(self) -> str:
        return f"<node {self.number}: {self.op.name if self.op else 'leaf'}>"


def next_number() -> int:
    """A number above those of all the nodes so far, and below those of all later ones."""
    return next(_numbers)


def apply(op: Op, inputs: Sequence[Node], settings: dict[str, Any]) -> Node:
    """Compute an op on the values of some nodes, and return the node of the result."""
    values: list[Any] = []
    linked = requires_grad = False
    for source in inputs:
        if source.requires_grad:
            linked = True
            # A comparison has no derivative rule, so its result needs no gradient.
            requires_grad = requires_grad or op.rules[len(values)] is not None
        values.append(source.value)

    value = op.compute(values, settings)
    if linked and current_mode().recording:
        return Node(value, requires_grad, op, inputs, settings)
    return Node(value)  # it has no history, so its inputs can be freed


def ancestors(roots: Iterable[Node], *, tracked_only: bool = True, since: int = 0) -> list[Node]:
    """The roots and all the nodes that they were made from, oldest first.

    With `tracked_only`, the search leaves out nodes that need no gradient. It also leaves out
    nodes whose number is below `since`.
    """
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:  # the list grows as we go, so a deep graph needs no recursion
        for source in node.inputs:
            if source not in seen and (source.requires_grad or not tracked_only):
                seen.add(source)
                if source.number >= since:
                    found.append(source)
    found.sort(key=attrgetter("number"))
    return found


def backpropagate(
    gradients: dict[Node, Any],
    fit: Callable[[Any, Node, int], Any] | None = None,
    as_operand: Callable[[Node], Any] | None = None,
) -> None:
    """Fill in a table of gradients, by the chain rule.

    The table lists the nodes oldest first. It starts with the gradient of the result, and None for
    every other node. We visit the newest node first. By then its own gradient is complete, because
    everything that used it is newer.

    Arrays need `fit(contribution, node, position)`, which gives a contribution the shape and the
    type of that input. To build a graph of the gradient itself, `as_operand` gives rules Tensors.
    """
    for node, upstream in reversed(gradients.items()):
        if node.op is None or upstream is None:
            continue  # a leaf, or a node that the result does not depend on
        values = [upstream, as_operand(node) if as_operand else node.value]
        for source in node.inputs:
            values.append(as_operand(source) if as_operand else source.value)

        for position, source in enumerate(node.inputs):
            if source not in gradients or (rule := node.op.rules[position]) is None:
                continue  # a constant, or an input with no derivative
            try:
                contribution = rule(*values, **node.settings) if node.settings else rule(*values)
            except ZeroDivisionError:  # Python floats refuse 1/0; NumPy's give inf
                contribution = rule(*map(numpy_float, values), **node.settings)
            if fit is None or (contribution := fit(contribution, node, position)) is not None:
                # Never `+=`: addition hands the very same array to both of its inputs.
                total = gradients[source]
                gradients[source] = contribution if total is None else total + contribution
