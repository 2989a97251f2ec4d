"""What people attach to a node: a name, the groups that it ends, and a leaf's gradient."""

from __future__ import annotations

from typing import Any

from ..engine.graph import Node


class Label:
    """A weight gets a new leaf node at each update, and all those nodes share its label.

    So `backward` on an older graph still adds to the weight's `.grad`.
    """

    __slots__ = ("grad", "groups", "name", "owner")

    def __init__(self, name: str | None = None) -> None:
        self.name = name
        self.grad: Any = None
        self.groups: tuple[Any, ...] = ()  # see tracing/groups.py
        self.owner: Any = None  # a weak reference to the Tensor or Value that the user has


def label_of(node: Node) -> Label:
    """The node's label, which is made when it is first needed."""
    if node.label is None:
        node.label = Label()
    return node.label


def name_of(node: Node) -> str | None:
    """The name that the user gave to a node, if any."""
    return None if node.label is None else node.label.name


def gradient_holder(node: Node) -> Node | Label:
    """Where a node's `.grad` is kept."""
    return label_of(node) if node.op is None else node


def with_value(node: Node, value: Any) -> Node:
    """A node at the same place in the graph, which holds the value in another form."""
    twin = Node(value, node.requires_grad, node.op, node.inputs, node.settings)
    twin.number, twin.label = node.number, label_of(node)
    return twin
