"""The graph: how an op adds a node to it, and the one loop that walks it backwards."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy import ndarray

from ..tensors.operators import NO_SETTINGS, Operators
from .below import Selection, narrowed, ops, plain_constant
from .mode import PLAIN, Watcher, current_mode
from .op import Op
from .operand import FLOAT64, NUMBERS, Operand, as_array, is_number

next_number, _new = itertools.count().__next__, object.__new__

# Who else may hold a node's array: nobody, the user through `.data`, or a graph. Whoever wants to
# write to an array that is kept gets a copy, so edits never change a graph.
PRIVATE, LENT, KEPT = range(3)


def _operator(op: Op) -> Callable[[Any, Any], Any]:
    """The method for `a * b` and its like, on Values as on Tensors: compute, and remember how."""
    on_floats: Any = op.scalar

    def method(a: Any, b: Any) -> Any:
        x = a._data
        if isinstance(b, Node) and b.requires_grad and type(b._data) is type(x):
            parent, y, b._sharing = b, b._data, KEPT
        elif type(b) is float:
            parent, y = None, b
        else:
            return op(a, b)  # other constants need the whole of `apply`
        if not a.requires_grad or current_mode() is not PLAIN:
            return op(a, b)  # and so do traces and `no_grad`
        if type(x) is float:
            node, output = _new(Node._for_numbers), on_floats(x, y)
        else:
            node, output = _new(Node._for_arrays), np.asarray(op.forward(x, y))
            node._groups = None
        node._data, node.op, node._record = output, op, (a, parent, output, x, y)
        node.requires_grad, node._number, node._params = True, next_number(), NO_SETTINGS
        node.name = node._grad = None
        node._sharing = a._sharing = KEPT
        return node

    return method


def apply(op: Op, inputs: tuple[Any, ...], params: dict[str, Any]) -> Any:
    """`op(*inputs, **params)` where some input is a node: compute, and remember how."""
    mode = current_mode()
    tracer = mode.tracer
    values: list[Any] = []
    parents: list[Node | None] = []
    linked = tracked = arrays = borrowed = False
    for x in inputs:
        if isinstance(x, Node):
            if x.requires_grad:
                linked = True
                tracked = tracked or op.rules[len(values)] is not None
            elif x.op is not None and op.name.startswith("logical"):
                linked = linked or x.dtype == bool  # pictures show where a condition came from
            parents.append(x)
            x._sharing = KEPT
            x = x._data if tracer is None else tracer.read(x)
        else:
            parents.append(None)
            if type(x) not in NUMBERS:
                x, borrowed = plain_constant(x), True
        if type(x) is not float:
            arrays = arrays or type(x) not in NUMBERS
        values.append(x)

    if arrays:
        compute = op.forward if tracer is None else op
        output = compute(*values, **params)
        if len(values) > 1 and getattr(output, "dtype", 0) is FLOAT64 and narrowed(op, values):
            output = compute(*values, **params)
    else:
        output = op.on_numbers(values, params)
    node = node_for(output)

    if linked and mode.recording:
        if borrowed:
            for position, parent in enumerate(parents):
                if parent is None and type(values[position]) is ndarray:
                    values[position] = values[position].copy("K")  # its owner may edit it later
        node.op, node.requires_grad, node._params = op, tracked, params
        node._record = (*parents, node._data, *values)
    if mode.watcher is not None:
        mode.watcher.forward(op, values, output, node)
    return node


def node_for(data: Any, requires_grad: bool = False, node: Any = None) -> Any:
    """A leaf around `data`, with no copy: a Value for a Python number, otherwise a Tensor."""
    if node is None:
        if type(data) is float or (type(data) is not ndarray and is_number(data)):
            node = _new(Node._for_numbers)
        else:
            node = _new(Node._for_arrays)
            data = data if isinstance(data, Operand) else np.asarray(data)
    node._data, node.requires_grad, node._number = data, requires_grad, next_number()
    node.op = node.name = node._grad = node._groups = None
    node._record, node._params, node._sharing = (), NO_SETTINGS, KEPT
    return node


class Node(Operators):
    """A result that remembers the op and the inputs that made it. A leaf has no op."""

    __slots__ = (  # noqa: RUF023
        "op", "requires_grad", "name",
        "_data", "_grad", "_groups", "_number", "_params", "_record", "_sharing",
    )  # fmt: skip
    _data: Any
    _grad: Any
    _groups: Any  # the calls that this is a result of: see tracing/groups.py
    _number: int  # order of creation: a node's parents always have smaller numbers
    _record: tuple[Any, ...]  # (*parents, output, *inputs): one tuple, as a graph has millions
    _params: dict[str, Any]  # the op's settings
    _sharing: int
    name: str | None
    op: Op | None
    requires_grad: bool

    _priority, _apply = 1, staticmethod(apply)
    _for_numbers: ClassVar[type[Node]]  # Value and Tensor enter themselves here
    _for_arrays: ClassVar[type[Node]]
    _fit: Callable[[Any], Any]  # gives a share of the gradient this node's shape and type

    if not TYPE_CHECKING:
        __add__, __sub__, __mul__ = map(_operator, (ops.add, ops.subtract, ops.multiply))

    @property
    def parents(self) -> tuple[Node | None, ...]:
        """For each of the op's inputs its node, or None for a constant."""
        return self._record[: len(self._record) // 2]

    @property
    def _values(self) -> tuple[Any, ...]:
        """The output and the inputs, as they were in the forward pass."""
        return self._record[len(self._record) // 2 :]

    def backward(self, gradient: object = None) -> None:
        """Fill `.grad` on every tracked node that this one was made from.

        Leaves add to their gradient; inner nodes show the latest pass. The graph survives.
        A result with several entries needs `gradient`, the weight of each.
        """
        if (tracer := current_mode().tracer) is not None:
            tracer.refuse("backward(), which fills .grad,")
        if not self.requires_grad:
            raise ValueError(
                "backward: this result depends on nothing that is tracked. Make the inputs with "
                "requires_grad=True, and compute it outside no_grad()."
            )
        for node, total in backpropagate(ancestors([self]), {self: self._seed(gradient)}).items():
            if total is not None:
                node._grad = total if node.op or node._grad is None else node._grad + total

    def _read(self) -> Any:
        """The data, which no later edit of this node will change; in a trace, its stand-in."""
        tracer, self._sharing = current_mode().tracer, KEPT
        return self._data if tracer is None else tracer.read(self)

    def _seed(self, gradient: object) -> Any:
        if gradient is None and type(self._data) is float:
            return 1.0
        if gradient is None and self.size == 1:
            return self._fit(np.array(1, self.dtype, ndmin=self.ndim))
        if gradient is None or np.shape(as_array(gradient)) != self.shape:
            raise ValueError(
                f"backward: expected one number, got shape {self.shape} and no gradient of that "
                "shape, with one weight for each entry. Reduce it with .sum() or .mean()."
            )
        return self._fit(as_array(gradient).copy())


def ancestors(roots: Iterable[Node], *, tracked_only: bool = True, since: int = 0) -> list[Node]:
    """The roots and all that they were made from, oldest first, back to the number `since`."""
    found: list[Any] = list(dict.fromkeys(roots))
    seen = {None, *found}
    for node in found:  # the list grows as we go, so a deep graph needs no recursion
        record = node._record
        for parent in record[: len(record) // 2]:
            if parent not in seen:
                seen.add(parent)
                if (parent.requires_grad or not tracked_only) and parent._number >= since:
                    found.append(parent)
    found.sort(key=attrgetter("_number"))
    return found


def backpropagate(
    order: list[Node],
    seeds: dict[Node, Any],
    *,
    differentiable: bool = False,
    watcher: Watcher | None = None,
) -> dict[Node, Any]:
    """The gradient of every node in `order` (None where none arrives), given those in `seeds`.

    Newest first, each node hands its parents their shares. By then its own gradient is complete,
    because everything that used it is newer. Rules get plain numbers and arrays, or the nodes
    themselves if the result is to be `differentiable` in turn.
    """
    gradients: dict[Any, Any] = dict.fromkeys(order)
    gradients.update(seeds)
    selection, watcher = Selection(), watcher or current_mode().watcher
    masks = selection.masks

    with np.errstate(all="ignore"):  # a branch that `where` did not select may hold anything
        for node in reversed(order):
            op, upstream = node.op, gradients[node]
            if op is None or upstream is None:
                continue
            record, params, position = node._record, node._params, -1
            count = len(record) // 2
            args = (upstream,) + (live_values(node) if differentiable else record[count:])
            for parent in record[:count]:
                position += 1
                if parent not in gradients or (rule := op.rules[position]) is None:
                    continue  # a constant, or an input with no derivative
                total = gradients[parent]
                try:
                    share = rule(*args, **params) if params else rule(*args)
                except ZeroDivisionError:  # Python floats refuse 1/0; NumPy's give inf
                    share = rule(*map(numpy_float, args), **params)
                if share is None:
                    continue  # the outputs of a loop that matter do not depend on this input
                if masks or op.selects:
                    share = selection.restrict(node, position, share, first=total is None)
                if type(share) is not float or type(parent._data) is not float:
                    share = parent._fit(share)
                # Never `+=`: addition hands the very same array to both of its parents.
                gradients[parent] = total = share if total is None else total + share
                if watcher is not None:
                    watcher.backward(node, position, upstream, share, total)
            if masks:
                masks.pop(node, None)
    return gradients


def live_values(node: Node) -> tuple[Any, ...]:
    """`node._values` with nodes in place of their data, so that a rule builds a graph."""
    return tuple(map(_as_it_was, (node, *node.parents), node._values))


def _as_it_was(node: Node | None, value: Any) -> Any:
    if node is None or node._data is value:
        return value if node is None else node
    stand_in = ops.identity(node)  # the node's data may have been edited since the forward pass
    stand_in._data, stand_in._record = (
        value,
        (*stand_in.parents, value, value) if stand_in.op else (),
    )
    return stand_in


def numpy_float(x: Any) -> Any:
    return np.float64(x) if type(x) is float else x
