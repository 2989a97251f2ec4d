"""A record of the forward pass, with a name for each value. Pictures and formulas start here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ..engine.graph import Node, ancestors
from ..engine.op import REGISTRY, Op
from ..engine.operand import is_number, shape_of
from ..tensors.labels import name_of
from ..tensors.variable import CONSTANT, Variable
from ..tracing.groups import groups_of
from .numbers import plain_digits, subscript

Role = Literal["input", "parameter", "constant", "op"]
USERS_OP = "user:"


def op_key(op: Op) -> str:
    """The op's name. A user's op gets a prefix, so that it is never taken for a built-in one."""
    return op.name if REGISTRY.get(op.name) is op else USERS_OP + op.name


@dataclass(eq=False, repr=False, slots=True)
class Entry:
    """A node, or a plain number or array that an op was given."""

    node: Any
    role: Role
    value: Any  # as it was in the forward pass
    place: int  # its index in `Record.entries`
    inputs: list[Entry] = field(default_factory=list)
    users: list[Entry] = field(default_factory=list)  # once for each use
    name: str = ""  # empty for a constant
    stem: str = ""  # its usual letter, such as b for a bias, if we know what it is
    definition: str = ""  # a cache for `wording.definition`
    gradient: Any = None

    @property
    def shape(self) -> tuple[int, ...]:
        return () if type(self.value) is float else shape_of(self.value)

    @property
    def op_name(self) -> str:
        return op_key(self.node.op) if self.role == "op" else ""

    @property
    def given_name(self) -> str:
        return "" if self.node is None else str(name_of(self.node) or "")

    @property
    def is_tracked(self) -> bool:
        return self.node is not None and self.node.requires_grad


class Record:
    """Everything that y was computed from, in order. `give_names` must be called before use."""

    def __init__(self, y: Any, caller: str, parameters: Iterable[Any] | None = None) -> None:
        if not isinstance(y, Variable):
            raise TypeError(
                f"{caller}: expected a Value or a Tensor, got {type(y).__name__}. Compute it "
                "from ag.Value or ag.Tensor inputs, so that it has a graph."
            )
        y._look(f"{caller}()")
        self.parameters = None if parameters is None else {_key(x._show()) for x in parameters}
        self.entries: list[Entry] = []  # every entry comes after its inputs
        self.entry_of: dict[Node, Entry] = {}
        self._arrays: dict[Any, Entry] = {}
        self._leaves: dict[Any, Entry] = {}

        root = y._show()
        for node in ancestors([root], tracked_only=False):
            if node.op is None and node is not root:
                continue  # a leaf is entered where it is first used
            inputs = list(map(self._entry, node.inputs))
            x = self._entry(node)
            x.inputs = inputs
            for source in inputs:
                source.users.append(x)
        self.output = self.entries[-1]
        self._choose_stems()

    def entry_for(self, variable: Variable) -> Entry | None:
        """The entry of a Tensor or a Value, if it took part."""
        node = variable._current_node()
        return self.entry_of.get(node) or self._leaves.get(_key(node))

    def _entry(self, source: Node) -> Entry:
        if source in self.entry_of:
            return self.entry_of[source]
        node = None if source.number == CONSTANT else source
        value = source.value if is_number(source.value) else np.asarray(source.value)
        x = Entry(node, _role(node, value, self.parameters), value, len(self.entries))
        if node is not None and node.op is None:
            x = self._leaves.setdefault(_key(node), x)
        if x.role == "input" and not x.is_tracked and not x.given_name:
            # Each op keeps a copy of a plain array, so we recognise it by its contents.
            x = self._arrays.setdefault((value.shape, value.dtype, value.tobytes()), x)
        if x.place == len(self.entries):
            self.entries.append(x)
        if node is not None:
            self.entry_of[node] = x
        return x

    def _choose_stems(self) -> None:
        """Use a textbook's letters: a loss L compares the network's output z with the targets y."""
        for x in self.entries:
            if x.op_name == "pick" and x.inputs[1].role == "input":
                x.inputs[1].stem = "labels"
        for start, inside in self.calls("loss"):
            sources = [p for x in inside for p in x.inputs]
            for x in [p for p in sources if p.is_tracked and p.node.number < start][:1]:
                (x.inputs[0] if x.op_name in ("sigmoid", "softmax") else x).stem = "z"
            data = [p for p in sources if p.role == "input" and not p.is_tracked]
            for x in data:
                x.stem = "mask" if np.asarray(x.value).dtype == bool else "c"
            for x in [p for p in data if p.stem == "c"][:1]:
                x.stem = "y"
            self.output.stem = "L"

    def calls(self, kind: str) -> Iterator[tuple[int, list[Entry]]]:
        """The start and the ops of each group of this kind."""
        for node in self.entry_of:
            for start in [start for start, _, its_kind in groups_of(node) if its_kind == kind]:
                inside = ancestors([node], tracked_only=False, since=start)
                yield start, [self.entry_of[part] for part in inside if part.op]

    def give_names(self) -> None:
        """Keep the user's names, made distinct. Call other ops v₁, v₂, … and leaves x₁, w₁, …."""
        names = Names(x.given_name for x in self.entries)
        stems = {
            x: x.stem or {"op": "v", "parameter": "w"}.get(x.role, "x")
            for x in self.entries
            if not x.given_name and x.role != "constant"
        }
        if stems.get(self.output) == "v" and "y" not in names.taken:
            stems[self.output] = "y"
        uses, seen = Counter(stems.values()), set()
        for x in self.entries:
            if given := x.given_name:
                x.name = names.fresh(given + "_") if given in seen else given
                seen.add(given)
            elif x in stems:
                x.name = names.fresh(stems[x], alone=uses[stems[x]] == 1 and stems[x] != "v")


class Names:
    """Gives out names that are not in use."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(map(plain_digits, taken))
        self.counts: Counter[str] = Counter()
        self.originals: dict[str, str] = {}  # the user's name, for each name that we had to change

    def fresh(self, stem: str, alone: bool = False) -> str:
        """The stem with the next free number. With `alone`, the stem itself if it is free."""
        name = stem
        while not alone or plain_digits(name) in self.taken:
            self.counts[stem] += 1
            n, alone = self.counts[stem], True
            name = f"{stem}{n + 1}" if stem.endswith("_") else stem + subscript(n)
        self.taken.add(plain_digits(name))
        return name


def _key(leaf: Node) -> Any:
    """What tells leaves apart. A weight has a new node after each update, but the same label."""
    return leaf.label or leaf


def _role(node: Node | None, value: Any, parameters: set[Any] | None) -> Role:
    if node is not None and node.op is not None:
        return "op"
    if node is None or not (node.requires_grad or name_of(node)):
        return "input" if shape_of(value) else "constant"
    if parameters is not None:
        return "parameter" if _key(node) in parameters else "input"
    is_learned = not is_number(value) and node.requires_grad
    return "parameter" if is_learned or "." in str(name_of(node)) else "input"
