"""All views of one graph: the first one, which an image shows, and one for each closed group."""

from __future__ import annotations

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any

import graphviz

from ..numbers import count
from . import pen
from .cards import Cards, decades
from .diagram import Diagram
from .folding import FEWEST_BOXES, drop_exponents, fold_crowds
from .grouping import arrange
from .passes import Passes
from .picture import sheet
from .tables import Tables
from .tree import Group, entries_in, walk
from .view import View, boxes_in

MAX_NODES = 30
MOST_DRAWN = 3000  # boxes in one picture
MOST_IN_PAGE, MOST_LAID_OUT = 25_000, 2_500  # boxes in all of a page's views, and in its layouts
# Each example of a batch repeats the same steps with other numbers. Writing them all would take
# seconds, so a walkthrough stops adding later examples when it has this many boxes.
MOST_WITH_REPEATS = 3_000

Frames = Callable[[Diagram], list[dict[str, Any]]]


class Atlas:
    """A graph that is sorted into groups, and makes views of them. The options are `draw`'s."""

    def __init__(
        self, passes: Passes, layers: str | None, max_nodes: int | None, depth: int | None
    ) -> None:
        if layers not in ("cluster", "fold", None):
            raise ValueError(f"layers must be 'cluster', 'fold' or None, got {layers!r}.")
        if max_nodes is not None and max_nodes < FEWEST_BOXES:
            raise ValueError(f"max_nodes must be at least {FEWEST_BOXES}, got {max_nodes}.")
        if depth is not None and not (hasattr(depth, "__index__") and depth >= 0):
            raise ValueError(f"depth must be 0 or more levels of groups to open, got {depth!r}.")
        self.passes, self.layers, self.max_nodes, self.depth = passes, layers, max_nodes, depth
        self.root = arrange(passes) if layers else Group("", "root", [*passes.entries])
        passes.give_names()  # only now, because the groups tell which leaves are weights
        drop_exponents(self.root)
        fold_crowds(self.root, max_nodes or MAX_NODES)
        self.local, self.cards = False, Cards()

    def first(self, local: bool = False, heat: bool = False) -> Diagram:
        """The view that the reader sees first."""
        self.local, self.cards = local, Cards(decades(self.root) if heat else None)
        opened = self._as_much_as_fits() if self.depth is None else self._to_depth(self.depth)
        if (boxes := self._count(opened)) > MOST_DRAWN:
            raise ValueError(
                f"this picture would have {boxes:,} boxes, and the limit is {MOST_DRAWN:,}. Lower "
                "depth or max_nodes. In a notebook or an .html page, a click opens any group."
            )
        return self._diagram(self.root, opened)

    def _diagram(self, group: Group, opened: set[Group]) -> Diagram:
        return Diagram(View(group, opened), self.passes, self.cards, self.local)

    def _count(self, opened: set[Group]) -> int:
        return sum(1 for _ in boxes_in(self.root, opened))

    def _closed(self, opened: set[Group]) -> list[Group]:
        return [box.part for box in boxes_in(self.root, opened) if isinstance(box.part, Group)]

    def _model(self) -> set[Group]:
        """The modules that hold all the weights. They start open, since one box shows nothing."""
        weights = len(self.root.parameters)
        whole = (group for group in walk(self.root) if len(group.parameters) == weights)
        return {group for group in whole if group.kind == "module" and _opens_as(group)}

    def _to_depth(self, depth: int) -> set[Group]:
        opened = self._model()
        while depth and (closed := self._closed(opened)):
            opened, depth = opened.union(closed), depth - 1
        return opened

    def _as_much_as_fits(self) -> set[Group]:
        """Open all groups of one kind at a time, as long as the picture stays readable."""
        stay_closed = {"loop", "layer", "neuron"} if self.layers == "fold" else {"loop"}
        # A user who sets max_nodes or local wants to see the ops, even if that needs zooming.
        any_size = self.max_nodes is not None or self.local

        def is_readable(opened: set[Group], any_size: bool) -> bool:
            if self._count(opened) > (self.max_nodes or MAX_NODES):
                return False
            return any_size or self._diagram(self.root, opened).shape()[1]

        everything = {group for group in walk(self.root) if group.kind not in stay_closed}
        if self.layers != "fold" and is_readable(everything, any_size):
            return everything
        opened = self._model() if is_readable(self._model(), True) else set()
        while True:
            kinds: dict[str, set[Group]] = {}
            for group in self._closed(opened):
                if (kind := _opens_as(group)) and group.kind not in stay_closed:
                    kinds.setdefault(kind, set()).add(group)
            for kind in sorted(kinds, key=lambda kind: kind != "model"):
                if is_readable(opened | kinds[kind], any_size):
                    opened |= kinds[kind]
                    break
            else:
                return opened

    def captioned(self, diagram: Diagram, notes: list[str]) -> graphviz.Digraph:
        """The first view, with its legend and notes on what it leaves out."""
        closed = [box.part for box in diagram.view.boxes if isinstance(box.part, Group)]
        if closed:
            hidden, total = sum(len(entries_in(g)) for g in closed), len(entries_in(self.root))
            boxes = count(len(closed), "box")
            notes = [f"Folded {hidden:,} of {total:,} nodes into {boxes}.", *notes]
        if any(words.startswith("rms ") for card in diagram.cards for words in card.words):
            notes = [*notes, "rms: root mean square, the typical size of an entry."]
        graph = diagram.graph()
        pen.set_caption(graph, diagram.legend(self.cards.scale), notes)
        return graph

    def views(self, first: Diagram, frames: Frames | None = None) -> dict[str, Any]:
        """The viewer's data: the views, the SVG sheets that they share, and the arrays.

        A walkthrough passes `frames`, which makes the frames of one view. Without it, the caller
        must put the sheet of the first view at index 0.
        """
        page = _Page(Tables(self.passes.entries), frames)
        page.add(first, None, 0)
        while page.waiting and page.boxes < MOST_IN_PAGE:
            is_repeat, (depth, _), parent, i, group = heappop(page.waiting)
            if is_repeat and frames and page.boxes > MOST_WITH_REPEATS:
                break
            diagram = self._diagram(group, set())
            if page.laid_out < MOST_LAID_OUT or diagram.form in page.sheets:
                page.views[parent]["opens"][i] = len(page.views)
                page.add(diagram, parent, depth + 1)
        drawn = [*page.sheets.values()][frames is None :]
        svgs = [sheet(diagram.graph(longest)) for _, diagram, longest in drawn]
        return {"views": page.views, "sheets": svgs, "arrays": page.tables.data()}


class _Page:
    """The views that a page holds so far, and the closed groups that could be added next."""

    def __init__(self, tables: Tables, frames: Frames | None) -> None:
        self.tables, self.frames = tables, frames
        self.views: list[dict[str, Any]] = []
        # Layout is slow, so views of one form share a sheet, laid out for their longest words.
        self.sheets: dict[Any, tuple[int, Diagram, list[list[str]]]] = {}
        # A heap. If room runs out, the later examples and the deepest groups stay closed.
        self.waiting: list[tuple[bool, tuple[int, int], int, int, Group]] = []
        self.boxes = self.laid_out = 0

    def add(self, diagram: Diagram, parent: int | None, depth: int) -> None:
        words, form = diagram.words, None if parent is None else diagram.form
        if form not in self.sheets:
            self.sheets[form] = len(self.sheets), diagram, [list(own) for own in words]
            self.laid_out += len(diagram.cards)
        self.boxes += len(diagram.cards)
        number, _, longest = self.sheets[form]
        view: dict[str, Any] = {
            "title": diagram.view.group.title,
            "parent": parent,
            "sheet": number,
            "words": words,
            "boxes": len(diagram.cards),
            "arrays": self.tables.links(diagram),
            "opens": {},
        }
        written = [(i, k, piece) for i, own in enumerate(words) for k, piece in enumerate(own)]
        if self.frames is not None:
            view["frames"] = self.frames(diagram)
            written += [write for frame in view["frames"] for write in frame["write"]]
        for i, k, piece in written:
            if len(piece) > len(longest[i][k]):
                longest[i][k] = piece

        has_example = False
        for i, box in enumerate(diagram.view.boxes):
            if isinstance(box.part, Group) and not box.is_outside:
                is_repeat = has_example and box.part.kind == "example"
                has_example |= box.part.kind == "example"
                order = (depth, len(view["opens"]))
                heappush(self.waiting, (is_repeat, order, len(self.views), i, box.part))
                view["opens"][i] = None
        self.views.append(view)


def _opens_as(group: Group) -> str | None:
    """The kind of groups that this one opens together with, or None if it starts closed."""
    inner = {part.kind for part in group.groups}
    if group.kind in ("loss", "series", "stretch") or "example" in inner:
        return None
    if group.kind in ("module", "function") and group.parameters and inner - {"leaves"}:
        return "model"
    return None if group.kind in ("module", "leaves") or "stretch" in inner else group.kind
