"""Pickling and deep-copying graphs of any depth.

Left alone, pickle would recurse from a node into its inputs. Here a Tensor lists all its ancestors,
oldest first, so that pickle has already met the inputs of each node that it comes to.
"""

from __future__ import annotations

from typing import Any
from weakref import WeakValueDictionary, ref

from ..engine.graph import Node, ancestors
from ..engine.op import Op
from .labels import Label


class _Record:
    """A node or a label, in a form that pickle can store."""

    def __init__(self, original: Node | Label) -> None:
        self.original = original

    def __reduce__(self) -> tuple[Any, ...]:
        x = self.original
        if isinstance(x, Label):
            return restore_label, (x.name, x.grad)
        inputs, label = list(map(_record, x.inputs)), x.label and _record(x.label)
        fields = (x.value, x.requires_grad, x.op, inputs, x.settings)
        return restore_node, (*fields, x.grad, label, x.number < 0)


# A pickler keeps alive what it has met. So while it works each node has one record, and Tensors
# that are pickled together come back joined as they were.
_records: WeakValueDictionary[int, _Record] = WeakValueDictionary()


def _record(original: Node | Label) -> _Record:
    return _records.setdefault(id(original), _Record(original))


def reduce_variable(variable: Any) -> tuple[Any, ...]:
    """What pickle needs to rebuild a Value or a Tensor."""
    nodes = list(map(_record, ancestors([variable._current_node()], tracked_only=False)))
    state = getattr(variable, "__dict__", None) or None
    return restore_variable, (type(variable), nodes, variable._label is not None), state


def restore_label(name: str | None, grad: Any) -> Label:
    label = Label(name)
    label.grad = grad
    return label


def restore_node(
    value: Any,
    requires_grad: bool,
    op: Op | None,
    inputs: list[Node],
    settings: dict[str, Any],
    grad: Any,
    label: Label | None,
    is_constant: bool,
) -> Node:
    node = Node(value, requires_grad, op, inputs, settings)  # numbered afresh, after its inputs
    node.grad, node.label = grad, label
    if is_constant:
        node.number = -1
    return node


def restore_variable(cls: Any, nodes: list[Node], is_own_leaf: bool) -> Any:
    variable, node = object.__new__(cls), nodes[-1]
    variable._start(node)
    if is_own_leaf:
        variable._label = node.label
    if node.label is not None:
        node.label.owner = ref(variable)
    return variable
