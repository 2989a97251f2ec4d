"""The forward pass written down, with a name for each part: what every view starts from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from ..engine.graph import Node, ancestors
from ..engine.operand import shape_of
from ..engine.tensor import Tensor
from ..engine.variable import Variable
from .numbers import plain_digits, subscript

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


class Record:
    """Everything that y was made from, in order."""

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
