"""One forward and one backward pass, written down: what pictures and walkthroughs are made from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..engine.graph import Node, ancestors, backpropagate, numpy_float
from ..engine.op import Op
from ..engine.operand import shape_of
from ..engine.tensor import Tensor
from ..engine.variable import Variable
from .notation import SLIDE, write
from .numbers import plain_digits, subscript
from .symbols import Algebra, Symbol, apply_rule

Role = Literal["input", "parameter", "constant", "op"]


@dataclass(eq=False, repr=False, slots=True)
class Entry:
    """A node, or a plain number or array that an op was given."""

    node: Any
    role: Role
    value: Any  # as it was in the forward pass
    inputs: list[Entry] = field(default_factory=list)
    name: str = ""  # only constants stay without one
    gradient: Any = None

    def symbol(self, algebra: Algebra) -> Symbol:
        return Symbol(algebra, self.value, self.name) if self.name else algebra.lift(self.value)

    def symbols(self, algebra: Algebra) -> list[Symbol]:
        """The output and the inputs, as a rule takes them."""
        made = {x: x.symbol(algebra) for x in (self, *self.inputs)}
        return [made[x] for x in (self, *self.inputs)]

    @property
    def definition(self) -> str:
        """The op on its inputs' names, such as `w × x`."""
        algebra = Algebra()
        return self._written(algebra, self.symbols(algebra)[1:])

    @property
    def worked(self) -> str:
        """The op on its inputs' values, such as `0.5 × 2`."""
        algebra = Algebra()
        return self._written(algebra, [algebra.lift(x.value) for x in self.inputs])

    def _written(self, algebra: Algebra, args: list[Symbol]) -> str:
        call = algebra.call(self.node.op.name, tuple(args), self.node._params, self.value)
        return write(call, SLIDE).text


class Step:
    """One use of the chain rule: `node` passes a share of its gradient to `parent`.

    `upstream` × `local` = `contribution`, and `total` is the parent's gradient so far.
    `node_name` and `parent_name` are the names in the picture.
    """

    def __init__(
        self, entry: Entry, position: int, upstream: Any, contribution: Any, total: Any
    ) -> None:
        self._entry, self._input, self._position = entry, entry.inputs[position], position
        self.node, self.parent = entry.node, self._input.node
        self.node_name, self.parent_name = entry.name, self._input.name
        self.upstream, self.contribution, self.total = upstream, contribution, total

    @cached_property
    def local(self) -> Any:
        """∂node/∂parent, entry by entry. None where it is a whole Jacobian, as for a matmul."""
        node = self.node
        if node.op.kind != "elementwise" and (node.shape or self.parent.shape):
            return None
        ones = np.ones_like(node._values[0], np.result_type(self.upstream))[()]
        with np.errstate(all="ignore"):
            rule = node.op.rules[self._position]
            local = rule(ones, *map(numpy_float, node._values), **node._params)
        return local if shape_of(local) else float(local)

    @cached_property
    def rule(self) -> str:
        """The formula of `local`, or else that of `contribution`, with g for `upstream`."""
        algebra = Algebra()
        g = Symbol(algebra, self.upstream, "g") if self.local is None else algebra.lift(1)
        values = self._entry.symbols(algebra)
        share = apply_rule(self.node.op, self._position, g, values, self.node._params)
        if self.local is not None and share.head == "broadcast_to":
            share = share.args[0]
        return write(share, SLIDE).text

    def __repr__(self) -> str:
        return (
            f"Step({self.node_name} → {self.parent_name}, upstream={self.upstream}, "
            f"local={self.local}, contribution={self.contribution}, total={self.total})"
        )


class Passes:
    """Everything that y was made from, in order, and each step of its backward pass."""

    def __init__(self, y: Any, caller: str, parameters: Iterable[Any] | None = None) -> None:
        if not isinstance(y, Variable):
            raise TypeError(
                f"{caller}: expected a Value or a Tensor, got {type(y).__name__}. Compute it "
                "from ag.Value or ag.Tensor inputs, so that it has a graph."
            )
        y._look(f"{caller}()")
        chosen = None if parameters is None else set(parameters)
        self.entries: list[Entry] = []  # every entry comes after its inputs
        self.entry_of: dict[Node, Entry] = {}
        self.steps: list[Step] = []

        for node in ancestors([y], tracked_only=False):
            if node.op is None and node is not y:
                continue  # a leaf is entered where it is first used, with the value it had then
            inputs = [
                self._entry(parent, value, chosen)
                for parent, value in zip(node.parents, node._values[1:], strict=True)
            ]
            self._entry(node, node._values[0] if node.op else node._data, chosen).inputs = inputs
        self.output = self.entries[-1]
        self._give_names()

    def _entry(self, node: Node | None, value: Any, parameters: set[Any] | None) -> Entry:
        if node in self.entry_of:
            return self.entry_of[node]
        entry = Entry(node, _role(node, value, parameters), value)
        self.entries.append(entry)
        if node is not None:
            self.entry_of[node] = entry
        return entry

    def _give_names(self) -> None:
        """Users' names, made distinct, and for the rest v₁, v₂, … (ops) or x₁, x₂, … (leaves)."""
        given = {x: str(x.node.name) for x in self.entry_of.values() if x.node.name}
        names = Names(given.values())
        stems = {
            x: {"op": "v", "parameter": "w"}.get(x.role, "x")
            for x in self.entries
            if x not in given and x.role != "constant"
        }
        for x in self.entries:
            if x.role == "op" and x.node.op.name == "pick" and x.inputs[1].role == "input":
                stems[x.inputs[1]] = "labels"
        if self.output.role == "op" and "y" not in names.taken:
            stems[self.output] = "y"
        uses, seen = Counter(stems.values()), set()
        for x in self.entries:
            if x in given:
                x.name = names.fresh(given[x] + "_") if given[x] in seen else given[x]
                seen.add(given[x])
            elif x in stems:
                x.name = names.fresh(stems[x], alone=uses[stems[x]] == 1 and stems[x] != "v")

    def differentiate(self, gradient: Any) -> None:
        y = self.output.node
        gradients = backpropagate(ancestors([y]), {y: y._seed(gradient)}, watcher=self)
        for node, total in gradients.items():
            self.entry_of[node].gradient = total

    def forward(self, op: Op, inputs: list[Any], output: Any, node: Node) -> None:
        """Nothing to note: the forward pass is in the graph."""

    def backward(self, node: Node, position: int, upstream: Any, share: Any, total: Any) -> None:
        self.steps.append(Step(self.entry_of[node], position, upstream, share, total))


class Names:
    """Hands out names that nothing else has."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(map(plain_digits, taken))
        self.counts: Counter[str] = Counter()

    def fresh(self, stem: str, alone: bool = False) -> str:
        name = stem
        while not alone or plain_digits(name) in self.taken:
            self.counts[stem] += 1
            n, alone = self.counts[stem], True
            name = f"{stem}{n + 1}" if stem.endswith("_") else stem + subscript(n)
        self.taken.add(plain_digits(name))
        return name


def _role(node: Node | None, value: Any, parameters: set[Any] | None) -> Role:
    if node is not None and node.op is not None:
        return "op"
    if node is None or not (node.requires_grad or node.name):
        return "input" if shape_of(value) else "constant"
    if parameters is not None:
        return "parameter" if node in parameters else "input"
    is_learned = isinstance(node, Tensor) and node.requires_grad
    return "parameter" if is_learned or "." in str(node.name) else "input"
