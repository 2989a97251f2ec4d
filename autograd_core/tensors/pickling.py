"""Pickling and deep-copying graphs of any depth.

Left alone, pickle would recurse from a node into its parents. Here a node lists its ancestors,
oldest first, so that pickle has already met the parents of each one that it comes to.
"""

from __future__ import annotations

from typing import Any
from weakref import WeakValueDictionary

Node = Any  # the engine imports this file

_FIELDS = ("name", "op", "_params", "_values", "_grad")


class _Record:
    """One node without its ancestry."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __reduce__(self) -> tuple[Any, ...]:
        node = self.node
        fields = {field: getattr(node, field) for field in _FIELDS} | getattr(node, "__dict__", {})
        parents = [None if parent is None else _record(parent) for parent in node.parents]
        return _rebuild, (type(node), node._read(), node.requires_grad, parents, fields)


# A pickler keeps alive what it has met. So while it works each node has one record, and nodes
# that are pickled together come back joined as they were.
_records: WeakValueDictionary[int, _Record] = WeakValueDictionary()


def _record(node: Node) -> _Record:
    return _records.setdefault(node._number, _Record(node))


def reduce_graph(ancestry: list[Node]) -> tuple[Any, ...]:
    """What pickle needs to rebuild the last of these nodes."""
    return _last, (list(map(_record, ancestry)),)


def _last(nodes: list[Any]) -> Node:
    last = nodes[-1]
    # copy.copy rebuilds nothing, and hands over the records themselves.
    if isinstance(last, _Record):
        cls, data, requires_grad, _, fields = last.__reduce__()[1]
        return _rebuild(cls, data, requires_grad, last.node.parents, fields)
    return last


def _rebuild(
    cls: Any, data: Any, requires_grad: bool, parents: Any, fields: dict[str, Any]
) -> Node:
    node = cls.__new__(cls)._start(data, requires_grad)  # numbered afresh, after its parents
    node._record = (*parents, *fields["_values"])
    for field in fields.keys() - {"_values"}:
        setattr(node, field, fields[field])
    return node
