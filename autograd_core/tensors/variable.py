"""`Variable`, the part that `Value` and `Tensor` share: it points to a node of the graph."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import ops
from ..engine.errors import LostGradientError
from ..engine.graph import Node, ancestors, apply
from ..engine.mode import current_mode, remembered
from ..engine.op import Op
from ..engine.operand import FLOAT64, NUMBERS, Operand, as_array, is_number
from ..ops.promotion import narrowed, plain_constant
from . import advice, pickling
from .backward import fitted, gradients_of
from .labels import Label, gradient_holder, label_of, name_of, with_value
from .operators import Operators

_new = object.__new__
CONSTANT = -1  # the number of a node that holds a plain number or array
LOGICAL_OPS = {ops.logical_and, ops.logical_or, ops.logical_not}


def apply_to_variables(_: Any, op: Op, inputs: Sequence[Any], settings: dict[str, Any]) -> Any:
    """`op(*inputs)` where some input is a Value or a Tensor. It is the method `_apply` of both."""
    mode = current_mode()
    if mode.tracer is not None and mode.tracer.watches_needlessly([op]):
        return mode.tracer.unwatched(apply_to_variables, _, op, inputs, settings)
    nodes = []
    for x in inputs:
        if not isinstance(x, Variable):
            nodes.append(constant(x, copy=mode.recording and any(map(is_tracked, inputs))))
        elif mode.tracer is None:
            nodes.append(x._node or x._current_node())
        else:
            nodes.append(mode.tracer.node_of(x))

    node = apply(op, tuple(nodes), settings)
    if type(node.value) is not float:
        if len(nodes) > 1 and getattr(node.value, "dtype", None) is FLOAT64:
            node = _keeping_float32(node, op, nodes, settings)
        elif op in LOGICAL_OPS and mode.recording and any(source.op for source in nodes):
            node = Node(node.value, False, op, nodes)  # pictures show where a condition came from
    if mode.watcher is not None:
        mode.watcher.forward(op, [source.value for source in nodes], node.value, node)
    return variable_for(node)


def _keeping_float32(node: Node, op: Op, inputs: list[Node], settings: dict[str, Any]) -> Node:
    """NumPy widens float32 on meeting an integer array. If it did so, compute the node again."""
    values = [source.value for source in inputs]
    if not narrowed(op, values):
        return node
    pairs = zip(inputs, values, strict=True)
    return apply(op, [x if x.value is new else with_value(x, new) for x, new in pairs], settings)


def constant(x: Any, copy: bool = False) -> Node:
    """The node of a plain number or array. A graph needs a `copy`, as its owner may edit it."""
    if type(x) not in NUMBERS:
        x = plain_constant(x)
        if isinstance(x, Operand):
            x = x._separate_from([x])
        elif copy and type(x) is np.ndarray:
            x = x.copy("K")
    node = Node(x)
    node.number = CONSTANT
    return node


def variable_for(node: Node, variable: Any = None) -> Any:
    """A new Value or Tensor that points to this node. A constructor passes its own `variable`."""
    value = node.value
    if type(value) is float or (type(value) is not np.ndarray and is_number(value)):
        if variable is None:
            variable = _new(Variable._for_numbers)
    else:
        if variable is None:
            variable = _new(Variable._for_arrays)
        variable._view = variable._loan = variable._last_node = variable._lent_grad = None
        variable._writes = 0
    variable._node = node
    variable._data, variable._tracked = value, node.requires_grad
    variable._born, variable._label = node.number, None
    return variable


def wrap(data: Any, requires_grad: bool = False) -> Any:
    """A Value or a Tensor around `data`, with no copy and no history."""
    return variable_for(Node(data, requires_grad))


def as_variable(node: Node) -> Any:
    """What a rule gets for a node, if the gradient is to have a graph of its own."""
    if type(node.value) is tuple:
        return node  # all the outputs of a loop: see transforms/control/base.py
    return node.value if node.number == CONSTANT else variable_for(node)


def shown_as(node: Node) -> Any:
    """A node as users see it: their own Value or Tensor if we know it, and None for a constant."""
    if node.number == CONSTANT:
        return None
    label = label_of(node)
    variable = label.owner and label.owner()
    if variable is None or variable._current_node().label is not label:
        variable = variable_for(node)
        label.owner = weakref.ref(variable)
    return variable


def is_tracked(x: object) -> bool:
    """Whether x is a Value or a Tensor to which a gradient flows back."""
    return isinstance(x, Variable) and x.requires_grad


def untracked(x: Any) -> Any:
    """The data of a Value or a Tensor, and anything else as it is."""
    return x._read() if isinstance(x, Variable) else x


class Variable(Operators):
    """The part that `Value` and `Tensor` share."""

    __slots__ = ("__weakref__", "_born", "_data", "_label", "_node", "_tracked")
    _node: Any  # the current node, or None if a Tensor has to make it first: see tensor.py
    _data: Any  # its value
    _tracked: bool  # its `requires_grad`
    _label: Label | None  # only a leaf that the user made, such as a weight, has its own
    _view: Any = None  # only a Tensor can be a view
    _born: int  # a node's number, which tells a trace whether this is older than it

    _priority, _apply = 1, apply_to_variables
    _for_numbers: ClassVar[type[Variable]]  # Value and Tensor enter themselves here
    _for_arrays: ClassVar[type[Variable]]

    def _start(self, node: Node) -> None:
        variable_for(node, self)

    def _start_leaf(self, data: Any, requires_grad: bool, name: str | None = None) -> None:
        self._start(Node(data, requires_grad))
        self._label = self._node.label = Label(name)
        self._label.owner = weakref.ref(self)

    def _holding(self, array: NDArray[Any]) -> Any:
        """A Tensor of these entries, for `np.zeros_like` and its kin."""
        return self._for_arrays(array)  # type: ignore[call-arg]

    def _current_node(self) -> Node:
        return self._node

    def _point_to(self, node: Node) -> None:
        self._node, self._data, self._tracked = node, node.value, node.requires_grad

    def _successor(self, old: Node, value: Any) -> Node:
        """A node with another value, whose gradient goes where that of `old` does."""
        if old.op is not None:
            return Node(value, old.requires_grad, ops.identity, [old])
        node = Node(value, old.requires_grad)
        node.label = label_of(old)
        return node

    def _input_node(self) -> Node:
        """The node that an op would get now. In a trace it holds a tracer."""
        tracer = current_mode().tracer
        return self._current_node() if tracer is None else tracer.node_of(self)

    def _read(self) -> Any:
        """The data, which no later edit will change. In a trace, its tracer."""
        value = self._input_node().value
        if isinstance(value, Operand):
            return value._separate_from([value])
        return value if type(value) in NUMBERS else np.asarray(value)

    # The graph.

    def backward(self, gradient: ArrayLike | None = None) -> None:
        """Compute the gradient of this result, and store it in `.grad` of all that it depends on.

        A leaf adds the gradient to its `.grad`. An inner result shows the latest pass only.
        The graph stays, so you can call `backward` again.

        Parameters
        ----------
        gradient : array of this result's shape, optional
            The weight of each entry. It is needed if the result has more than one entry.

        Examples
        --------
        >>> a, b = ag.Value(2.0), ag.Value(3.0)
        >>> (a * b).backward()
        >>> a.grad, b.grad
        (3.0, 2.0)
        """
        if (tracer := current_mode().tracer) is not None:
            tracer.refuse("backward(), which fills .grad,")
        if not self.requires_grad:
            raise ValueError(
                "backward: this result depends on nothing that is tracked. Make the inputs with "
                "requires_grad=True, and compute it outside no_grad()."
            )
        root = self._current_node()
        for node, total in gradients_of(ancestors([root]), {root: self._seed(gradient)}).items():
            if node.op is not None:
                node.grad = total
            elif total is not None:
                leaf = label_of(node)
                leaf.grad = total if leaf.grad is None else leaf.grad + total

    def _seed(self, gradient: ArrayLike | None) -> Any:
        if gradient is None and type(self._data) is float:
            return 1.0
        if gradient is None and self.size == 1:
            return fitted(np.array(1, self.dtype, ndmin=self.ndim), self._data)
        if gradient is None or np.shape(as_array(gradient)) != self.shape:
            raise ValueError(
                f"backward: expected one number, got shape {self.shape} and no gradient of that "
                "shape, with one weight for each entry. Reduce it with .sum() or .mean()."
            )
        return fitted(as_array(gradient).copy(), self._data)

    def _gradient_holder(self) -> Node | Label:
        return self._label or gradient_holder(self._current_node())

    def _gradient(self) -> Any:
        if (tracer := current_mode().tracer) is not None:
            tracer.refuse(".grad", self)
        return self._gradient_holder().grad

    @property
    def requires_grad(self) -> bool:
        """Whether gradients flow back to here. Changing it makes this a leaf."""
        if self._view is not None:
            self._current_node()  # its base may have taken tracked entries
        return self._tracked

    @requires_grad.setter
    def requires_grad(self, requires_grad: bool) -> None:
        if bool(requires_grad) != self.requires_grad:
            old, label, born = self._current_node(), self._label, self._born
            self._start_leaf(old.value, bool(requires_grad), name_of(old))
            self._born = born
            if label is not None:
                self._label = self._node.label = label

    @property
    def op(self) -> Op | None:
        """The op that made this result, or None for a leaf."""
        return None if self._label else self._current_node().op

    @property
    def parents(self) -> tuple[Variable | None, ...]:
        """The inputs of that op, with None for each plain number or array."""
        return tuple(map(shown_as, self._show().inputs))

    @property
    def name(self) -> str | None:
        """The name in pictures and formulas."""
        return self._label.name if self._label else name_of(self._current_node())

    @name.setter
    def name(self, name: str | None) -> None:
        label_of(self._show()).name = name

    def _show(self) -> Node:
        """The current node, which `shown_as` will show as this very object from now on."""
        node = self._current_node()
        label = label_of(node)
        if label.owner is None or label.owner() is None:
            label.owner = weakref.ref(self)
        return node

    def named(self, name: str) -> Self:
        """Set the name for pictures and formulas, and return this same object.

        Parameters
        ----------
        name : str
            Any text.
        """
        self.name = name
        return self

    # Taking the numbers out of the graph.

    def detach(self) -> Self:
        """A copy of the numbers, through which no gradient flows."""
        return wrap(ops.stop_gradient(self._input_node().value))

    def item(self) -> float:
        """The single entry as a Python number, outside the graph."""
        if self.size != 1:
            raise ValueError(f"item: expected one entry, got shape {self.shape}. Use .numpy().")
        return np.asarray(self._look(".item()")).item()

    def numpy(self) -> NDArray[Any]:
        """A copy of the entries as an array, outside the graph."""
        return np.array(self._look(".numpy()"))

    def tolist(self) -> Any:
        """The entries as nested lists of Python numbers, outside the graph."""
        return np.asarray(self._look(".tolist()")).tolist()

    def _look(self, action: str) -> Any:
        """The data, for Python to look at, which a compiled program could not repeat."""
        if (tracer := current_mode().tracer) is not None:
            tracer.refuse(action, self)
        data: Any = self._data
        return data._look(action) if isinstance(data, Operand) else data  # type: ignore[attr-defined]

    def _leave_graph(self, action: str, instead: Callable[[], str]) -> Any:
        data = self._look(action)
        if self._tracked:
            problem = f"{action} of a tracked {type(self).__name__} would lose its gradient."
            raise remembered(LostGradientError(f"{problem} {instead()}"))
        return data

    def __float__(self) -> float:
        return float(np.asarray(self._leave_graph("float()", advice.float_advice)).item())

    def __int__(self) -> int:
        return int(np.asarray(self._look("int()")).item())

    def __index__(self) -> int:
        return operator.index(self._look("An index or a count"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._leave_graph("np.array()", advice.array_advice), dtype)

    def __bool__(self) -> bool:
        return bool(self._look("`if` or bool()"))

    def __format__(self, spec: str) -> str:
        return format(self._look("Formatting"), spec) if spec else str(self)

    def _describe(self, data: str, *details: str) -> str:
        if isinstance(self._data, Operand):
            data = repr(self._data)
        name = [] if self.name is None else [f"name={self.name!r}"]
        op = [] if self.op is None else [f"op={self.op.name}"]
        return f"{type(self).__name__}({', '.join([data, *details, *name, *op])})"

    # Copies. Inside a transform a copy stays in the graph, as `.copy()` does.

    def __reduce__(self) -> tuple[Any, ...]:
        self._look("Pickling")
        if current_mode().transforming:
            self._leave_graph("Pickling", lambda: "Copy it with .copy(), or pickle .numpy().")
        return pickling.reduce_variable(self)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        if _is_transformed() or self._label is None:
            twin._start(self._input_node())
        else:
            twin._start_leaf(self._current_node().value, self._tracked, self.name)
            twin._gradient_holder().grad = deepcopy(self._label.grad)
        if hasattr(self, "__dict__"):
            vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if _is_transformed():
            twin = self.__copy__()
        else:
            rebuild, arguments, _ = pickling.reduce_variable(self)
            twin = rebuild(*deepcopy(arguments, memo))
        memo[id(self)] = twin
        if hasattr(self, "__dict__"):
            vars(twin).update(deepcopy(vars(self), memo))
        return twin


def _is_transformed() -> bool:
    return current_mode().transforming or current_mode().tracer is not None
