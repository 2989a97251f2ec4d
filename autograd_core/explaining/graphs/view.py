"""One picture's worth of a graph: its boxes, the rows of numbers in them, and its edges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from ..entries import Entry
from ..numbers import count
from .folding import counted, is_exponent
from .tree import Group, Part, entries_in

MOST_ROWS, MOST_OUTPUTS = 6, 3  # of a group. Any more share one row of typical sizes.
MOST_WEIGHTS = 20  # of a box that holds nothing else
GRID_WIDTH = 3
MOST_EDGES_IN = 40  # into an opened group. With more, what comes from outside shares boxes.


@dataclass(eq=False)
class Row:
    """A value and its gradient, or the typical sizes of several."""

    label: str
    entries: list[Entry]


@dataclass(eq=False)
class Box:
    """One entry, or a group that is closed."""

    part: Part
    frames: tuple[Group, ...] = ()  # the open groups round it, outermost first
    is_outside: bool = False  # it only shows what flows into the group that we are in
    rows: list[Row] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.part.title if isinstance(self.part, Group) else self.part.name

    @property
    def full_title(self) -> str:
        """Each layer has a neuron 1, so words about one must say whose it is."""
        is_numbered = isinstance(self.part, Group) and self.title.startswith(f"{self.part.kind} ")
        layers = [frame.title for frame in self.frames if frame.kind in ("layer", "neuron")]
        return " of ".join([self.title, *reversed(layers)]) if is_numbered else self.title

    @property
    def ops(self) -> list[Entry]:
        """Those that this picture computes."""
        if isinstance(self.part, Group):
            return [] if self.is_outside else self.part.ops
        return [] if self.is_outside or self.part.role != "op" else [self.part]


@dataclass(frozen=True)
class Edge:
    tail: int
    head: int
    position: int | None  # which input of the op. An edge of a group stands for many.


class View:
    """The inside of `group`, with the groups in `opened` open as well."""

    def __init__(self, group: Group, opened: Collection[Group] = ()) -> None:
        self.group = group
        self.boxes = list(boxes_in(group, opened))
        self._index()
        self.boxes[:0] = self._outside_boxes()
        self._index()

        # Each edge with its links: an op, and the position of one of its inputs.
        self.edges: dict[Edge, list[tuple[Entry, int]]] = defaultdict(list)
        named: set[Entry] = set()  # what a box mentions must be there to see
        for head, box in enumerate(self.boxes):
            for x in box.ops:
                is_few = box.part is x and len(x.inputs) <= 4
                if box.part is x:
                    named.update(x.inputs if is_few else (x.inputs[0], x.inputs[-1]))
                for position, source in enumerate(x.inputs):
                    if (tail := self.box_of.get(source, head)) != head:
                        # x·x has two edges, but a group or a long list has one from each box.
                        self.edges[Edge(tail, head, position if is_few else None)].append(
                            (x, position)
                        )
        for i, box in enumerate(self.boxes):
            box.rows = self._rows(i, box, named)
        self.grid = self._side_by_side()

    def _side_by_side(self) -> list[list[int]]:
        """Many groups that do not feed each other, such as a layer's neurons, stand in rows.

        Edges then go to the whole of them. If this view is of another kind, there are no rows.
        """
        members = [i for i, box in enumerate(self.boxes) if box.ops]
        if len(members) <= 2 * GRID_WIDTH or any(edge.tail in members for edge in self.edges):
            return []
        rows = [members[k : k + GRID_WIDTH] for k in range(0, len(members), GRID_WIDTH)]
        edges, self.edges = self.edges, defaultdict(list)
        for edge, links in edges.items():
            self.edges[Edge(edge.tail, rows[0][0], None)] += links
        return rows

    def _index(self) -> None:
        self.box_of = {x: i for i, box in enumerate(self.boxes) for x in entries_in(box.part)}

    def _outside_boxes(self) -> list[Box]:
        links = {
            (source, i): None
            for i, box in enumerate(self.boxes)
            for x in box.ops
            for source in x.inputs
            if source not in self.box_of and not is_exponent(source)
        }
        sources = sorted({source for source, _ in links}, key=lambda x: x.place)
        is_crowd = len(self.group.groups) > 2 * GRID_WIDTH and len(sources) > MOST_ROWS
        alike: dict[object, list[Entry]] = defaultdict(list)
        for x in sources:
            alike[
                x if len(links) <= MOST_EDGES_IN and not is_crowd else x.role == "parameter"
            ].append(x)
        return [
            Box(
                xs[0]
                if len(xs) == 1
                else Group(counted(xs).replace("value", "input"), "leaves", [*xs]),
                is_outside=True,
            )
            for xs in alike.values()
        ]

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
    rest = [x for x in entries if x not in named]
    if len(entries) <= most or len(rest) < 2:
        return [Row(x.name, [x]) for x in entries]
    rows = [Row(x.name, [x]) for x in entries if x in named]
    size = sum(np.size(x.value) for x in rest) if noun == "parameter" else len(rest)
    return [*rows, Row(count(size, f"other {noun}" if rows else noun), rest)]
