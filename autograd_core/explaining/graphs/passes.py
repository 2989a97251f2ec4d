"""A record of one forward and one backward pass, for pictures and walkthroughs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ...engine.graph import Node, ancestors
from ...engine.op import Op, numpy_float
from ...engine.operand import shape_of
from ...tensors.backward import gradients_of
from ...tensors.variable import shown_as, variable_for
from ..entries import Entry, Record
from ..formulas.wording import rule_in_words


class Step:
    """One use of the chain rule: `node` passes a gradient contribution to its input `parent`.

    Attributes
    ----------
    node_name, parent_name : str
        Their names in the picture.
    upstream : float or array with the shape of `node`
        The gradient of `node`.
    contribution : float or array with the shape of `parent`
        `upstream` × `local`, summed over broadcast copies.
    total : float or array with the shape of `parent`
        The gradient of `parent` so far.

    Examples
    --------
    >>> ag.explain(ag.Value(3.0, name="x") ** 2)[0]
    Step(y → x, upstream=1.0, local=6.0, contribution=6.0, total=6.0)
    """

    def __init__(
        self, entry: Entry, position: int, upstream: Any, contribution: Any, total: Any
    ) -> None:
        self._entry, self._input, self._position = entry, entry.inputs[position], position
        self.node_name, self.parent_name = entry.name, self._input.name
        self.upstream, self.contribution, self.total = upstream, contribution, total

    @cached_property
    def node(self) -> Any:
        """The Value or the Tensor that passes the contribution back."""
        return shown_as(self._entry.node)

    @cached_property
    def parent(self) -> Any:
        """The Value or the Tensor that receives it."""
        return shown_as(self._input.node)

    @cached_property
    def local(self) -> Any:
        """∂node/∂parent, entry by entry. None if it is a whole Jacobian, as for a matmul."""
        node = self._entry.node
        if node.op.kind != "elementwise" and (self._entry.shape or self._input.shape):
            return None
        ones = np.ones_like(node.value, np.result_type(self.upstream))[()]
        with np.errstate(all="ignore"):
            rule = node.op.rules[self._position]
            local = rule(
                ones, *(numpy_float(x.value) for x in (node, *node.inputs)), **node.settings
            )
        return local if shape_of(local) else float(local)

    @cached_property
    def rule(self) -> str:
        """The formula of `local`, or else that of `contribution`, with g for `upstream`."""
        upstream = self.upstream if self.local is None else None
        return rule_in_words(self._entry, self._position, upstream)

    def __repr__(self) -> str:
        return (
            f"Step({self.node_name} → {self.parent_name}, upstream={self.upstream}, "
            f"local={self.local}, contribution={self.contribution}, total={self.total})"
        )


class Passes(Record):
    """The forward pass, and each step of the backward pass."""

    def __init__(self, y: Any, caller: str, parameters: Iterable[Any] | None = None) -> None:
        super().__init__(y, caller, parameters)
        self.steps: list[Step] = []
        self.steps_from: dict[Entry, list[Step]] = {}
        self.steps_to: dict[Entry, list[Step]] = {}
        self.step_of: dict[tuple[Entry, int], Step] = {}  # by the op and its input's position

    def differentiate(self, gradient: Any) -> None:
        """Run the backward pass from this gradient of the output, or from 1 if it is None."""
        y = self.output.node
        seed = variable_for(y)._seed(gradient)
        for node, total in gradients_of(ancestors([y]), {y: seed}, watcher=self).items():
            x = self.entry_of[node]  # a weight that was updated on the way has several nodes
            if total is not None:
                x.gradient = total if x.gradient is None else x.gradient + total

    def forward(self, op: Op, inputs: list[Any], output: Any, node: Node) -> None:
        """Do nothing: the graph already holds the forward pass."""

    def backward(
        self, node: Node, position: int, upstream: Any, contribution: Any, total: Any
    ) -> None:
        """Record one step. The engine calls this."""
        x = self.entry_of[node]
        earlier = self.steps_to.setdefault(x.inputs[position], [])
        if earlier and x.inputs[position].role != "op":  # it may have several nodes, as above
            total = earlier[-1].total + contribution
        step = self.step_of[x, position] = Step(x, position, upstream, contribution, total)
        self.steps.append(step)
        self.steps_from.setdefault(x, []).append(step)
        earlier.append(step)
