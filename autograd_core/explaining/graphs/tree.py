"""The tree of groups, and the groups that calls of modules and functions make."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from ...tracing.groups import Kind, groups_of
from ..entries import Entry
from ..numbers import count


@dataclass(eq=False, repr=False)
class Group:
    """Entries and other groups that can be drawn as one box. Leaves are added last."""

    title: str
    kind: str  # module, loss, function, loop, layer, neuron, example, leaves or stretch
    parts: list[Part]
    detail: str = ""  # a few words under the title
    rounds: int = 1  # how many calls or examples it stands for

    @cached_property
    def ops(self) -> list[Entry]:
        return sorted((x for x in entries_in(self) if x.role == "op"), key=lambda x: x.place)

    @cached_property
    def parameters(self) -> list[Entry]:
        """The parameters that its ops use."""
        return list(dict.fromkeys(p for x in self.ops for p in x.inputs if p.role == "parameter"))

    @property
    def place(self) -> int:
        return self.ops[-1].place if self.ops else self.parts[0].place

    @property
    def groups(self) -> list[Group]:
        return [part for part in self.parts if isinstance(part, Group)]

    @property
    def loose(self) -> list[Entry]:
        """The entries that are in no inner group."""
        return [part for part in self.parts if isinstance(part, Entry)]

    def adopt(self, groups: Iterable[Group]) -> None:
        """Add new inner groups, in place of the parts that they hold."""
        groups = list(groups)
        taken = {part for group in groups for part in group.parts}
        self.parts = in_order([*groups, *(part for part in self.parts if part not in taken)])


Part = Group | Entry


def entries_in(part: Part) -> list[Entry]:
    """Every entry in a part, at any depth."""
    if isinstance(part, Entry):
        return [part]
    return [x for group in walk(part) for x in group.parts if isinstance(x, Entry)]


def walk(root: Group) -> Iterator[Group]:
    """Yield each group before its inner groups. The caller may change those meanwhile."""
    waiting = [root]
    for group in waiting:
        yield group
        waiting += group.groups


def in_order(parts: Iterable[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: part.place)


def shared_prefix(names: Iterable[str]) -> str:
    """`net.0` for `net.0.weight` and `net.0.bias`."""
    columns = zip(*(name.split(".")[:-1] for name in names), strict=False)
    return ".".join(same[0] for same in takewhile(lambda words: len(set(words)) == 1, columns))


DEEPEST = 40  # levels of calls. Deeper calls, as in a recursion, get no group of their own.


def calls(ops: list[Entry]) -> Group:
    """Group ops by the calls that made them. Each call covers a range of node numbers."""
    spans: dict[int, tuple[str, Kind, int]] = {}
    for x in ops:
        spans |= {start: (name, kind, x.node.number) for start, name, kind in groups_of(x.node)}
    starts = sorted(spans, reverse=True)
    root = Group("", "root", [])
    inside: list[tuple[Group, float]] = [(root, float("inf"))]
    for x in ops:
        while inside[-1][1] < x.node.number:
            inside.pop()
        while starts and starts[-1] < x.node.number:
            name, kind, end = spans[starts.pop()]
            if len(inside) <= DEEPEST:
                inside[-1][0].parts.append(call := _call(name, kind))
                inside.append((call, min(end, inside[-1][1])))
        inside[-1][0].parts.append(x)
    return root


def _call(name: str, kind: Kind) -> Group:
    if isinstance(kind, int):
        return Group(name, "loop", [], f"ran {count(kind, 'time')}")
    return Group(name, kind, [])


def merge_repeats(group: Group, depths: dict[Entry, int]) -> None:
    """Merge calls that do the same thing in parallel, as for each example of a batch."""
    alike: dict[object, list[Group]] = defaultdict(list)
    for call in group.groups:
        if call.kind not in ("example", "loop") and group.kind != "loop":
            # At one depth, none can have used the result of another.
            alike[call.title, frozenset(call.parameters), depths[call.ops[-1]]].append(call)
    for repeats in alike.values():
        first = repeats[0]
        if len(repeats) < (2 if first.parameters else 4):
            continue
        noun = "example" if first.parameters else "call"
        parts: list[Part] = [part for call in repeats for part in call.parts]
        if not first.groups:
            parts = [Group(f"{noun} {k}", "example", c.parts) for k, c in enumerate(repeats, 1)]
        merged = Group(first.title, first.kind, parts, first.detail, len(repeats))
        gone = set(repeats)
        group.parts = in_order([merged, *(part for part in group.parts if part not in gone)])
