"""What one picture shows of a graph: its boxes, their rows of numbers, and its edges."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..entries import Entry
from ..numbers import count
from .folding import counted, is_exponent
from .tree import Group, Part, entries_in

MOST_ROWS, MOST_OUTPUTS = 6, 3  # in a closed group. More than that are summarised in one row.
MOST_WEIGHTS = 20  # rows of a box that holds only weights
GRID_WIDTH = 3
MOST_EDGES_IN = 40  # into an opened group. With more, its inputs share one or two boxes.
FEW_INPUTS = 4  # an op with at most this many inputs names each, and has an edge for each


@dataclass(eq=False, slots=True)
class Row:
    """A value and its gradient, or a summary of several."""

    label: str
    entries: list[Entry]


class Box:
    """One entry, or a closed group."""

    def __init__(self, part: Part, frames: tuple[Group, ...] = (), is_outside: bool = False):
        self.part = part
        self.frames = frames  # the open groups around it, outermost first
        self.is_outside = is_outside  # it is an input of the group that the view shows
        self.rows: list[Row] = []
        self.ops: list[Entry] = []  # the ops that the box stands for in this view
        if not is_outside:
            self.ops = part.ops if isinstance(part, Group) else [part] * (part.role == "op")

    @property
    def title(self) -> str:
        return self.part.title if isinstance(self.part, Group) else self.part.name

    @property
    def full_title(self) -> str:
        """Such as `neuron 1 of layer 2`, because every layer has a neuron 1."""
        if not isinstance(self.part, Group) or not self.title.startswith(f"{self.part.kind} "):
            return self.title
        layers = [frame.title for frame in self.frames if frame.kind in ("layer", "neuron")]
        return " of ".join([self.title, *reversed(layers)])

    @property
    def is_one_op(self) -> bool:
        """Whether it is a single op with few inputs."""
        return isinstance(self.part, Entry) and len(self.part.inputs) <= FEW_INPUTS


class Edge(NamedTuple):
    tail: int
    head: int
    position: int | None  # which input of the op it is, or None if it stands for several


class View:
    """The inside of `group`, with the groups in `opened` open as well."""

    def __init__(self, group: Group, opened: Collection[Group] = ()) -> None:
        self.group = group
        own = list(boxes_in(group, opened))
        self.boxes = [*self._outside_boxes(own), *own]
        self.box_of = {x: i for i, box in enumerate(self.boxes) for x in entries_in(box.part)}

        # Each edge stands for some links. A link is an op and the position of one of its inputs.
        self.edges: dict[Edge, list[tuple[Entry, int]]] = defaultdict(list)
        named: set[Entry] = set()  # a name that one box mentions must be visible in another
        for head, box in enumerate(self.boxes):
            is_one_op = box.is_one_op
            for x in box.ops:
                if box.part is x:
                    named.update(x.inputs if is_one_op else (x.inputs[0], x.inputs[-1]))
                for position, source in enumerate(x.inputs):
                    if (tail := self.box_of.get(source, head)) != head:
                        # x·x has two edges, but a group or a long list has one from each box.
                        edge = Edge(tail, head, position if is_one_op else None)
                        self.edges[edge].append((x, position))
        for i, box in enumerate(self.boxes):
            box.rows = self._rows(i, box, named)
        self.grid = self._side_by_side()

    def _side_by_side(self) -> list[list[int]]:
        """Put many independent boxes, such as a layer's neurons, in the rows of a grid.

        Edges then point to the whole grid. Any other view gets no rows.
        """
        members = [i for i, box in enumerate(self.boxes) if box.ops]
        if len(members) <= 2 * GRID_WIDTH or any(edge.tail in members for edge in self.edges):
            return []
        rows = [members[k : k + GRID_WIDTH] for k in range(0, len(members), GRID_WIDTH)]
        edges, self.edges = self.edges, defaultdict(list)
        for edge, links in edges.items():
            self.edges[Edge(edge.tail, rows[0][0], None)] += links
        return rows

    def _outside_boxes(self, own: list[Box]) -> list[Box]:
        """Boxes for the values that the group uses and does not hold."""
        inside = set(entries_in(self.group))
        links = {
            (source, box)
            for box in own
            for x in box.ops
            for source in x.inputs
            if source not in inside and not is_exponent(source)
        }
        sources = sorted({source for source, _ in links}, key=lambda x: x.place)
        is_crowded = len(self.group.groups) > 2 * GRID_WIDTH and len(sources) > MOST_ROWS
        parts: list[Part] = [*sources]
        if is_crowded or len(links) > MOST_EDGES_IN:  # one box for parameters, one for the rest
            alike: dict[bool, list[Entry]] = defaultdict(list)
            for x in sources:
                alike[x.role == "parameter"].append(x)
            parts = [
                Group(counted(xs).replace("value", "input"), "leaves", [*xs]) if xs[1:] else xs[0]
                for xs in alike.values()
            ]
        return [Box(part, is_outside=True) for part in parts]

    def _rows(self, i: int, box: Box, named: set[Entry]) -> list[Row]:
        if isinstance(box.part, Entry):
            return [Row(box.part.name, [box.part])]
        entries = sorted((x for x in entries_in(box.part) if x.name), key=_biases_last)
        if not box.ops:
            are_weights = all(x.role == "parameter" for x in entries)
            return _listed(entries, "value", MOST_WEIGHTS if are_weights else MOST_ROWS, named)
        outputs = [
            x for x in box.ops if not x.users or any(self.box_of.get(u) != i for u in x.users)
        ]
        is_block = box.part.kind == "module" and bool(box.part.groups)
        weights = [x for x in entries if x.role == "parameter"]
        inputs = [x for x in entries if x.role == "input" and (x.is_tracked or x in named)]
        return [
            *_listed(inputs, "input", MOST_OUTPUTS, named),
            *_listed(weights, "parameter", 1 if is_block else MOST_ROWS, named),
            *_listed(outputs, "output", MOST_OUTPUTS if box.part.rounds == 1 else 1, named),
        ]


def boxes_in(
    group: Group, opened: Collection[Group], frames: tuple[Group, ...] = ()
) -> Iterator[Box]:
    for part in group.parts:
        if isinstance(part, Group) and part in opened:
            yield from boxes_in(part, opened, (*frames, part))
        else:
            yield Box(part, frames)


def _biases_last(x: Entry) -> tuple[bool, int]:
    return x.stem == "b", x.place


def _listed(entries: list[Entry], noun: str, most: int, named: set[Entry]) -> list[Row]:
    """A row for each entry. If there are more than `most`, those not in `named` share one."""
    rest = [x for x in entries if x not in named]
    if len(entries) <= most or len(rest) < 2:
        return [Row(x.name, [x]) for x in entries]
    rows = [Row(x.name, [x]) for x in entries if x in named]
    size = sum(math.prod(x.shape) for x in rest) if noun == "parameter" else len(rest)
    return [*rows, Row(count(size, f"other {noun}" if rows else noun), rest)]
