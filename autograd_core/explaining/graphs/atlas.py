"""All the views of one graph: the first, which an image shows, and one inside each closed group."""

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

Frames = Callable[[Diagram], list[dict[str, Any]]]


class Atlas:
    """A graph sorted into groups. It takes `draw`'s options."""

    def __init__(
        self, passes: Passes, layers: str | None, max_nodes: int | None, depth: int | None
    ) -> None:
        if layers not in ("cluster", "fold", None):
            raise ValueError(f"layers must be 'cluster', 'fold' or None, got {layers!r}.")
        if max_nodes is not None and max_nodes < FEWEST_BOXES:
            raise ValueError(f"max_nodes must be at least {FEWEST_BOXES}, got {max_nodes}.")
        if depth is not None and not (hasattr(depth, "__index__") and depth >= 0):
            raise ValueError(f"depth counts the levels of groups to open: 0, 1, …; got {depth!r}.")
        self.passes, self.layers, self.max_nodes, self.depth = passes, layers, max_nodes, depth
        self.root = arrange(passes) if layers else Group("", "root", [*passes.entries])
        drop_exponents(self.root)
        fold_crowds(self.root, max_nodes or MAX_NODES)
        self.local, self.cards = False, Cards()

    def first(self, local: bool = False, heat: bool = False) -> Diagram:
        """The view to start from."""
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
        """The modules that hold all the weights. They are no level: one box would say nothing."""
        weights = len(self.root.parameters)
        whole = (group for group in walk(self.root) if len(group.parameters) == weights)
        return {group for group in whole if group.kind == "module" and _opens_as(group)}

    def _to_depth(self, depth: int) -> set[Group]:
        opened = self._model()
        while depth and (closed := self._closed(opened)):
            opened, depth = opened.union(closed), depth - 1
        return opened

    def _as_much_as_fits(self) -> set[Group]:
        """Open groups, all of a kind at once, while the picture stays readable."""
        stay_closed = {"loop", "layer", "neuron"} if self.layers == "fold" else {"loop"}
        # Who raises the limit or asks for local derivatives wants the ops, and will zoom.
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
        """The first view, with its legend and a word on what it leaves out."""
        closed = [box.part for box in diagram.view.boxes if isinstance(box.part, Group)]
        if closed:
            hidden, total = sum(len(entries_in(g)) for g in closed), len(entries_in(self.root))
            boxes = count(len(closed), "box").replace("boxs", "boxes")
            notes = [f"Folded {hidden:,} of {total:,} nodes into {boxes}.", *notes]
        if any(words.startswith("rms ") for card in diagram.cards for words in card.words):
            notes = [*notes, "rms: root mean square, the typical size of an entry."]
        graph = diagram.graph()
        pen.set_caption(graph, diagram.legend(self.cards.scale), notes)
        return graph

    def views(self, first: Diagram, frames: Frames | None = None) -> dict[str, Any]:
        """The viewer's data: the views, the SVG sheets that they share, and the arrays.

        Without `frames`, the first view's sheet is left for the caller to put at index 0.
        """
        views: list[dict[str, Any]] = []
        sheets: dict[Any, tuple[int, Diagram, list[list[str]]]] = {}
        waiting: list[tuple[tuple[int, int], int, int, Group]] = []
        tables = Tables(self.passes.entries)
        in_page = laid_out = 0

        def add(diagram: Diagram, parent: int | None, depth: int) -> None:
            nonlocal in_page, laid_out
            words, form = diagram.words, None if parent is None else diagram.form
            if form not in sheets:
                sheets[form] = len(sheets), diagram, [list(own) for own in words]
                laid_out += len(diagram.cards)
            in_page += len(diagram.cards)
            number, _, longest = sheets[form]
            view = {"title": diagram.view.group.title, "parent": parent, "sheet": number}
            views.append(view | {"words": words, "boxes": len(diagram.cards), "opens": {}})
            views[-1]["arrays"] = tables.links(diagram)
            written = [(i, k, piece) for i, own in enumerate(words) for k, piece in enumerate(own)]
            if frames is not None:
                views[-1]["frames"] = steps = frames(diagram)
                written += [write for frame in steps for write in frame["write"]]
            for i, k, piece in written:
                if len(piece) > len(longest[i][k]):
                    longest[i][k] = piece
            boxes = [(i, box) for i, box in enumerate(diagram.view.boxes) if not box.is_outside]
            closed = [(i, box.part) for i, box in boxes if isinstance(box.part, Group)]
            for rank, (i, group) in enumerate(closed):
                views[-1]["opens"][i] = None
                # If room runs out, let it be the later examples that stay closed.
                heappush(waiting, ((depth, rank), len(views) - 1, i, group))

        add(first, None, 0)
        while waiting and in_page < MOST_IN_PAGE:
            (depth, _), parent, i, group = heappop(waiting)
            diagram = self._diagram(group, set())
            if laid_out < MOST_LAID_OUT or diagram.form in sheets:
                views[parent]["opens"][i] = len(views)
                add(diagram, parent, depth + 1)
        drawn = [*sheets.values()][frames is None :]
        svgs = [sheet(diagram.graph(longest)) for _, diagram, longest in drawn]
        return {"views": views, "sheets": svgs, "arrays": tables.data()}


def _opens_as(group: Group) -> str | None:
    """The kind that a group opens with, or None if its name says more than its inside would."""
    inner = {part.kind for part in group.groups}
    if group.kind in ("loss", "series", "stretch") or "example" in inner:
        return None
    if group.kind in ("module", "function") and group.parameters and inner - {"leaves"}:
        return "model"
    return None if group.kind in ("module", "leaves") or "stretch" in inner else group.kind
