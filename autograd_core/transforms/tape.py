"""The graph of one call of a function, which every transform starts from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..engine.errors import LostGradientError
from ..engine.graph import Node, ancestors, backpropagate, next_number, node_for
from ..engine.mode import current_mode, switch_mode
from ..engine.op import REGISTRY, Op
from ..engine.operand import Operand, as_array, dtype_of, is_number, pack, shape_of
from ..tensors.tensor import Tensor
from ..tensors.value import Value
from ..tensors.variable import Variable
from ..tracing.notes import Notes
from ..trees import Structure, flatten, leaves_like, map_leaves, unflatten


class Tape:
    """The graph of `f(*primals)`, from the primals' leaves to the result's.

    `caller` is the transform's name, for error messages. `variable` makes a leaf's node. With
    `has_aux` the result is a pair, and its second item becomes `aux`.
    """

    def __init__(
        self,
        caller: str,
        f: Callable[..., Any],
        primals: Sequence[Any],
        variable: Callable[[Any], Node] | None = None,
        has_aux: bool = False,
    ) -> None:
        self.caller = caller
        with Notes() as notes:
            start = self._record(f, primals, variable or _fresh_variable, has_aux)
            notes.review_graph(self.outputs, start)
        if notes.doubts:
            plain = (lambda *args: f(*args)[0]) if has_aux else f
            given = map_leaves(lambda x: _plain(x) if isinstance(x, Node) else _floats(x), primals)
            notes.settle(caller, f, lambda *args: Tape(caller, plain, args).outputs, plain, given)

        made_here = ancestors(filter(is_tracked, self.outputs), since=start)
        self.tracked = _reaches_outside(made_here, start)
        reached = dict.fromkeys(self.inputs)
        for node in made_here:
            if any(parent in reached for parent in node.parents):
                reached[node] = None
        self.order = list(reached)  # the inputs, then what depends on them

    def _record(
        self, f: Callable[..., Any], primals: Sequence[Any], variable: Any, has_aux: bool
    ) -> int:
        """Run f. Returns a number below those of all the nodes that it made."""
        leaves, self.input_structure = flatten(tuple(primals))
        advice = "Pass other things by keyword, or leave them out of argnums."
        leaves = [self._numeric(leaf, "differentiate in", advice) for leaf in leaves]
        start = next_number()
        with switch_mode(recording=True, transforming=True):
            self.inputs: list[Node] = list(map(variable, leaves))
            result = f(*unflatten(self.input_structure, self.inputs))
        if result is None:
            raise TypeError(f"{self.caller}: the function returned None. Is a `return` missing?")
        if has_aux:
            result, self.aux = self._split_aux(result, start)
        leaves, self.output_structure = flatten(result)
        self.outputs = [self._numeric(y, "differentiate", "Return only those.") for y in leaves]
        return start

    def _split_aux(self, result: Any, start: int) -> tuple[Any, Any]:
        if not isinstance(result, tuple | list) or len(result) != 2:
            got = f"{len(result)} items" if isinstance(result, tuple | list) else "one value"
            raise TypeError(
                f"{self.caller}: with has_aux=True the function must return a pair (value, aux), "
                f"got {got}. Put all that is not the value in one tuple or dict."
            )
        leaves, structure = flatten(result[1])
        if not _reaches_outside(ancestors(filter(is_tracked, leaves), since=start), start):
            leaves = [_plain(x) if isinstance(x, Node) else x for x in leaves]
        return result[0], unflatten(structure, leaves)

    def _numeric(self, leaf: Any, verb: str, advice: str) -> Any:
        if isinstance(leaf, Operand | np.float64) or is_number(leaf):
            return leaf
        try:
            return as_array(leaf)
        except LostGradientError:
            raise
        except TypeError as error:
            raise TypeError(
                f"{self.caller} can {verb} real numbers, arrays, and lists, tuples and dicts of "
                f"them, but got {type(leaf).__name__}. {advice}"
            ) from error

    def pull_back(self, cotangents: Sequence[Any]) -> list[Any]:
        """Each input's gradient, given each output's. None leaves an output out."""
        seeds: dict[Node, Any] = {}
        for y, weight in zip(self.outputs, cotangents, strict=True):
            if weight is not None and is_tracked(y):
                seeds[y] = y._fit(weight) + seeds[y] if y in seeds else y._fit(weight)
        gradients = backpropagate(self.order, seeds, differentiable=self.tracked)
        return [x._fit(0.0) if gradients[x] is None else gradients[x] for x in self.inputs]

    def matching(self, what: str, tree: Any, structure: Structure, leaves: list[Any]) -> list[Any]:
        """The leaves of a user's tangent or cotangent, which must be shaped like `leaves`."""
        try:
            given = [pack(x) for x in leaves_like(structure, tree)]
        except ValueError as error:
            raise ValueError(f"{self.caller}: the {what} is nested wrongly: {error}") from None
        given = [self._numeric(x, f"take as a {what}", "Use zeros for none.") for x in given]
        for x, leaf in zip(given, leaves, strict=True):
            if shape_of(x) != shape_of(leaf):
                raise ValueError(
                    f"{self.caller}: expected a {what} of shape {shape_of(leaf)}, got "
                    f"{shape_of(x)}. Give it one entry for each entry that it belongs to."
                )
        return given

    def result(self) -> Any:
        """What the function returned, for the caller."""
        leaves = [y if self.tracked else untracked(y) for y in self.outputs]
        return self.hand_out(self.output_structure, leaves)

    def hand_out(self, structure: Structure, leaves: Sequence[Any]) -> Any:
        """A tree for the caller: nodes if it is tracked outside, else fresh arrays and numbers."""
        return unflatten(structure, map(self._hand_out, leaves))

    def _hand_out(self, x: Any) -> Any:
        if is_tracked(x):
            return x
        if self.tracked and dtype_of(x).kind == "f":  # a constant, of the same type as the others
            return node_for(_copied(x), requires_grad=True)
        return _plain(x)


def _reaches_outside(nodes: list[Node], start: int) -> bool:
    """Whether these depend on a tracked node from before `start`.

    If so, someone outside may differentiate them, and our derivatives have to be graphs themselves.
    """
    return current_mode().recording and any(
        source is not None and source.requires_grad and source._number < start
        for node in nodes
        for source in (node, *node.parents)
    )


def _floats(x: Any) -> Any:
    """A plain argument with floats for its integers, as the function gets it from us."""
    return x if getattr(getattr(x, "dtype", None), "kind", "") == "f" else x * 1.0


def _copied(x: Any) -> Any:
    x = untracked(x)
    return x if is_number(x) or isinstance(x, Operand) else np.array(x, order="C")


def _plain(x: Any) -> Any:
    """x as a fresh array, or as a number."""
    x = _copied(x)
    if not shape_of(x) and dtype_of(x) == np.float64:
        return ops.item(x)
    return x[()] if type(x) is np.ndarray else x


def gradients(value: Variable, tensors: Sequence[Variable]) -> list[Any]:
    """The gradient of a single number in each tensor, or None where it does not depend on one.

    Unlike `backward`, this leaves `.grad` alone, and so it can be compiled.
    """
    found = backpropagate(ancestors([value]), {value: value._fit(1.0)})
    return [found.get(tensor) for tensor in tensors]


def is_built_in(op: Op) -> bool:
    """Whether the op is one of ours. A user's primitive may borrow a name."""
    return REGISTRY.get(op.name) is op or isinstance(op, Structural)


class Structural(Op):
    """An op of ours that is not in the registry: a loop, a branch, or one output of those."""

    push_forward: Callable[..., Any]  # (inputs, tangents by position, **settings) -> the tangent


def is_tracked(x: Any) -> bool:
    return isinstance(x, Node) and x.requires_grad


def untracked(x: Any) -> Any:
    """A node's data; anything else as it is."""
    return x._read() if isinstance(x, Variable) else x


def _fresh_variable(x: Any) -> Node:
    """A node of its own for each argument, so that nested derivatives never confuse theirs."""
    if is_tracked(x):
        return ops.identity(x)
    x = untracked(x)
    if is_number(x) or type(x) is np.float64 or getattr(x, "is_numpy_float", False):
        return Value(x)
    if isinstance(x, Operand) and dtype_of(x).kind == "f":
        return node_for(x, requires_grad=True)
    return Tensor(x, requires_grad=True)
