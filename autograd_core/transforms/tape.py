"""The graph of one call of a function, which every transform starts from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..engine import graph
from ..engine.errors import LostGradientError
from ..engine.graph import Node, next_number
from ..engine.mode import current_mode, raising_refusals, switch_mode
from ..engine.op import REGISTRY, Op
from ..engine.operand import FLOAT64, Operand, as_array, dtype_of, is_number, pack, shape_of
from ..tensors.advice import check_argument
from ..tensors.arguments import Edited, noting_edits, write_back, writing_through
from ..tensors.backward import fitted, gradients_of
from ..tensors.tensor import stored_type
from ..tensors.variable import (
    Variable,
    as_variable,
    is_tracked,
    shown_as,
    untracked,
    variable_for,
    wrap,
)
from ..trees import Structure, flatten, leaves_like, unflatten


class Tape:
    """The graph of one call `f(*primals)`, from the primals' leaves to the result's.

    `caller` is the transform's name, for error messages. `variable` makes what f gets for a leaf.
    With `has_aux` the result is a pair, and its second item becomes `aux`. `others` are the
    arguments of the user's call that are not differentiated.
    """

    def __init__(
        self,
        caller: str,
        f: Callable[..., Any],
        primals: Sequence[Any],
        variable: Callable[[Any], Variable] | None = None,
        has_aux: bool = False,
        others: Any = (),
    ) -> None:
        self.caller = caller
        leaves, self.input_structure = flatten(tuple(primals))
        for leaf in leaves:
            check_argument(caller, leaf)
        advice = "Pass other things by keyword, or leave them out of argnums."
        leaves = [self._numeric(leaf, "differentiate in", advice) for leaf in leaves]

        start, others = next_number(), flatten(others)[0]
        with switch_mode(recording=True, transforming=True), raising_refusals():
            given = list(map(variable or _fresh_variable, leaves))
            self.inputs: list[Node] = [x._current_node() for x in given]
            with writing_through(given, leaves, others):
                result = noting_edits(lambda *xs: f(*unflatten(self.input_structure, xs)), given)
        if type(result) is Edited:
            edits = dict(zip(result.edits, _for_caller(result.edits.values(), start), strict=True))
            result = write_back(Edited(result.result, edits), leaves, others)
        if result is None:
            raise TypeError(f"{caller}: the function returned None. Is a `return` missing?")
        if has_aux:
            result, self.aux = self._split_aux(result, start)
        leaves, self.output_structure = flatten(result)
        leaves = [self._numeric(y, "differentiate", "Return only those.") for y in leaves]
        # The outputs as they are now, since the user may edit a Tensor later.
        self.outputs = [
            variable_for(y._input_node()) if isinstance(y, Variable) else y for y in leaves
        ]

        made_here = _made_since(self.outputs, start)
        self.tracked = _reaches_outside(made_here, start)
        reached = dict.fromkeys(self.inputs)
        for node in made_here:
            if any(source in reached for source in node.inputs):
                reached[node] = None
        self.order = list(reached)  # the inputs, then what depends on them

    def include_outside(self) -> list[Node]:
        """Make inputs of the older tracked nodes that the function used, and return those.

        The tape then has nothing outside it, so its derivatives are plain arrays.
        """
        start = self.inputs[0].number
        made = [x for x in _made_since(self.outputs, start) if x is not self.inputs[0]]
        used = [x for node in made for x in (node, *node.inputs) if x.requires_grad]
        outside = list(dict.fromkeys(x for x in used if x.number < start))
        self.inputs, self.tracked = [*self.inputs, *outside], False
        self.order = list(dict.fromkeys([*self.inputs, *made]))
        return outside

    def value_of(self, node: Node) -> Any:
        """What a rule gets for a node: a Tensor, if our result may be differentiated in turn."""
        return as_variable(node) if self.tracked else node.value

    def _split_aux(self, result: Any, start: int) -> tuple[Any, Any]:
        if not isinstance(result, tuple | list) or len(result) != 2:
            got = f"{len(result)} items" if isinstance(result, tuple | list) else "one value"
            raise TypeError(
                f"{self.caller}: with has_aux=True the function must return a pair (value, aux), "
                f"got {got}. Put all that is not the value in one tuple or dict."
            )
        leaves, structure = flatten(result[1])
        return result[0], unflatten(structure, _for_caller(leaves, start))

    def _numeric(self, leaf: Any, verb: str, advice: str) -> Any:
        if isinstance(leaf, Operand | np.float64 | np.float32) or is_number(leaf):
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
                node, weight = y._node, fitted(weight, y._data)
                seeds[node] = weight + seeds[node] if node in seeds else weight
        seeds = {node: seeds[node] for node in self.order if node in seeds}
        found = gradients_of(self.order, seeds, as_operand=as_variable if self.tracked else None)
        return [fitted(0.0, x.value) if found[x] is None else found[x] for x in self.inputs]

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
        """A tree for the caller: Tensors if it is tracked outside, else new arrays and numbers."""
        return unflatten(structure, map(self._hand_out, leaves))

    def _hand_out(self, x: Any) -> Any:
        if is_tracked(x):
            return variable_for(x._input_node())  # two results may be the same object
        if self.tracked and dtype_of(x).kind == "f":  # a constant, of the same type as the others
            return wrap(_copied(x), requires_grad=True)
        return _plain(x)


def _made_since(results: Iterable[Any], start: int) -> list[Node]:
    return graph.ancestors([y._input_node() for y in results if is_tracked(y)], since=start)


def _for_caller(results: Iterable[Any], start: int) -> list[Any]:
    """These as plain arrays and numbers, unless someone outside may differentiate them."""
    results = list(results)
    if _reaches_outside(_made_since(results, start), start):
        return results
    return [_plain(x) if isinstance(x, Variable) else x for x in results]


def _reaches_outside(nodes: list[Node], start: int) -> bool:
    """Whether these depend on a tracked node from before `start`.

    If so, someone outside may differentiate them, and our derivatives have to be graphs themselves.
    """
    return current_mode().recording and any(
        source.requires_grad and source.number < start
        for node in nodes
        for source in (node, *node.inputs)
    )


def _copied(x: Any) -> Any:
    x = untracked(x)
    if isinstance(x, Operand):
        return x._separate_from([x])
    return x if is_number(x) else np.array(x, order="C")


def _plain(x: Any) -> Any:
    """x as a fresh array, or as a number."""
    x = _copied(x)
    if not shape_of(x) and dtype_of(x) == np.float64:
        return ops.item(x)
    return x[()] if type(x) is np.ndarray else x


def gradients(value: Variable, tensors: Sequence[Variable]) -> list[Any]:
    """The gradient of a single number in each tensor, or None where it does not depend on one.

    Unlike `backward`, this leaves `.grad` alone, and so it can be compiled.

    Parameters
    ----------
    value : Tensor or Value
        One number.
    tensors : sequence of Tensors or Values
        Leaves or inner results.

    Returns
    -------
    list
        For each tensor, an array of its shape, or None.

    Examples
    --------
    >>> x = ag.Tensor([1.0, 2.0], requires_grad=True)
    >>> ag.extend.gradients((x * x).sum(), [x])
    [array([2., 4.])]
    """
    root = value._input_node()
    found: dict[Any, Any] = {}
    for node, total in gradients_of(
        graph.ancestors([root]), {root: fitted(1.0, root.value)}
    ).items():
        key = node.label or node  # all the nodes that a weight has had share its label
        if total is not None:
            found[key] = found[key] + total if key in found else total
    nodes = [x._current_node() for x in tensors]
    return [found.get(node.label or node) for node in nodes]


def ancestors(roots: Iterable[Variable], *, tracked_only: bool = True, since: int = 0) -> list[Any]:
    """The roots and all the Tensors and Values that they were made from, oldest first.

    Parameters
    ----------
    roots : Tensors or Values
        Where the search starts.
    tracked_only : bool
        Whether to leave out what needs no gradient.
    since : int
        Leave out what was made before `begin_group` returned this number.

    Returns
    -------
    list of Tensors and Values

    Examples
    --------
    >>> x = ag.Value(2.0)
    >>> [y.data for y in ag.extend.ancestors([x * x + x])]
    [2.0, 4.0, 6.0]
    """
    nodes = [x._show() for x in roots]
    return list(map(shown_as, graph.ancestors(nodes, tracked_only=tracked_only, since=since)))


def is_built_in(op: Op) -> bool:
    """Whether the op is one of ours. A user's primitive may have the same name as one."""
    return REGISTRY.get(op.name) is op or isinstance(op, Structural)


class Structural(Op):
    """An op of ours that is not in the registry: a loop, a branch, their outputs, or `root`."""

    push_forward: Callable[..., Any]  # (inputs, tangents by position, **settings) -> the tangent


def _fresh_variable(x: Any) -> Variable:
    """A new node for an argument, so that nested derivatives never mix up their inputs."""
    if is_tracked(x):
        return ops.identity(x)
    x = untracked(x)
    if is_number(x) or type(x) is np.float64 or getattr(x, "is_numpy_float", False):
        return wrap(ops.item(x), requires_grad=True)
    if x.dtype.kind != "f":
        x = ops.cast(x, dtype=FLOAT64)
    elif isinstance(x, Operand):
        x = x._separate_from([x])
    else:
        x = x.astype(stored_type(x.dtype, requires_grad=True))  # a copy, with the same layout
    return wrap(x, requires_grad=True)
