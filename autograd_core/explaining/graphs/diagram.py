"""Turns a view into a Graphviz graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import graphviz
import numpy as np

from .. import numbers
from ..entries import Entry
from . import pen
from .cards import GRADIENT_INK, HEAT, SMALL, Card, Cards, Cell, Scale, contents, heat, shortened
from .passes import Passes, Step
from .pen import BLUE, FAINT, LINE, ORANGE, PALE_BLUE, PALE_ORANGE, PANEL, PAPER, text
from .tree import Group
from .view import Edge, View

# In points. When a picture of this width fills a notebook's cell, its smallest text has 11 pixels.
PAGE_WIDTH, PAGE_HEIGHT = 1090, 1050
RANK_GAP, BOX_GAP = 24, 14

# Each role has its own outline as well as its own colour, so they differ in a grey print too.
LOOKS = {
    "input": {"fillcolor": PALE_BLUE, "color": BLUE, "style": "filled,rounded", "penwidth": "2"},
    "parameter": {"fillcolor": PALE_ORANGE, "color": ORANGE, "style": "filled", "penwidth": "2"},
    "constant": {"fillcolor": PANEL, "color": LINE, "style": "filled,rounded,dashed"},
    "op": {"fillcolor": PAPER, "color": FAINT, "style": "filled,rounded"},
    "folded": {"fillcolor": PAPER, "color": FAINT, "style": "filled", "shape": "box3d"},
}
OUTLINES = {"input": "rounded", "parameter": "solid", "constant": "dashed"}


class Diagram:
    """The cards and edges of a view. Diagrams with equal `form` can share one layout."""

    def __init__(self, view: View, passes: Passes, cards: Cards, local: bool = False) -> None:
        self.view, self.cards = view, [cards(box) for box in view.boxes]
        self.labels: list[list[str]] = []
        self.dashed: list[bool] = []  # a condition or an index: no gradient flows there
        for edge, links in view.edges.items():
            step = passes.step_of.get(links[0]) if local and edge.position is not None else None
            self.labels.append(_edge_words(step) if step else [])
            self.dashed.append(all(x.node.op.rules[position] is None for x, position in links))

    @property
    def words(self) -> list[list[str]]:
        """The texts of each box, and then those of each edge."""
        return [*(card.words for card in self.cards), *self.labels]

    @property
    def form(self) -> tuple[Any, ...]:
        """All that a layout depends on, apart from the lengths of the words."""
        boxes = tuple((card.look, *card.form) for card in self.cards)
        return boxes, *self.view.edges, *self.dashed, *map(len, self.labels)

    def shape(self) -> tuple[str, bool]:
        """Choose the direction, "LR" or "TB", and say whether the picture then fits a page."""
        if self.view.grid:
            return "LR", True
        sizes = np.array([card.size() for card in self.cards])
        after: dict[int, list[int]] = defaultdict(list)
        for edge in self.view.edges:
            after[edge.tail].append(edge.head)
        ranks: dict[int, int] = {}
        for i in reversed(range(len(sizes))):  # dot puts a box just before its first user
            ranks[i] = 1 + max((ranks.get(j, 0) for j in after[i]), default=0)
        columns: dict[int, list[int]] = defaultdict(list)
        for i, rank in ranks.items():
            columns[rank].append(i)
        frames = len({frame for box in self.view.boxes for frame in _frames(box.frames)})
        gap = RANK_GAP + 70 * any(self.labels) + 26 * self._is_dense()
        along = np.sum([sizes[column].max(0) + gap for column in columns.values()], axis=0)
        along += 14 * frames - gap
        across = np.max([(sizes[column] + BOX_GAP).sum(0) for column in columns.values()], axis=0)
        if along[0] <= PAGE_WIDTH or across[0] > min(along[0], 1.5 * PAGE_WIDTH):
            return "LR", along[0] <= PAGE_WIDTH and across[1] <= PAGE_HEIGHT
        return "TB", across[0] <= PAGE_WIDTH and along[1] <= PAGE_HEIGHT

    def graph(self, words: Sequence[Sequence[str]] | None = None) -> graphviz.Digraph:
        """The Graphviz graph, with other texts in place of `self.words` if they are given."""
        words = self.words if words is None else words
        direction = self.shape()[0]
        graph = pen.new_graph(rankdir=direction, ranksep="0.3", nodesep="0.2")
        graph.node_attr.update(shape="box", margin="0.09,0.06", width="0.3", height="0.3")
        graph.edge_attr.update(arrowsize="0.7", penwidth="1.4")
        if direction == "LR" and not self.view.grid:
            graph.graph_attr["class"] = "columns"  # tells the viewer which way to read it
        if self._is_dense():  # as between two layers of neurons, where curves would tangle
            tail, head = "ew" if direction == "LR" else "sn"
            graph.graph_attr.update(ranksep="0.65", splines="line")
            graph.edge_attr.update(tailport=tail, headport=head, penwidth="1", arrowsize="0.5")
        elif self._is_one_layer():
            graph.graph_attr["ordering"] = "out"  # or dot may put neuron 3 above neuron 1
        if len(self.cards) > 150:  # the best layout of so many would take minutes
            graph.graph_attr.update(nslimit="2", mclimit="0.2", splines="line")

        clusters: dict[tuple[Group, ...], graphviz.Digraph] = {(): graph}
        boxes = list(enumerate(zip(self.view.boxes, self.cards, strict=True)))
        if direction == "LR":  # dot stacks the boxes of a frame from the bottom up
            boxes.sort(
                key=lambda item: -item[0] if self.view.grid or _frames(item[1][0].frames) else 0
            )
        for i, (box, card) in boxes:
            frames = _frames(box.frames)
            for depth, group in enumerate(frames, 1):
                if frames[:depth] not in clusters:
                    clusters[frames[:depth]] = _cluster(group, len(clusters), depth)
            look = LOOKS[card.look] | {"class": f"box{i}", "tooltip": " "}
            clusters[frames].node(f"n{i}", _label(card, iter(words[i])), **look)
        for frames in sorted(filter(None, clusters), key=len, reverse=True):
            clusters[frames[:-1]].subgraph(clusters[frames])

        if self.view.grid:
            graph.graph_attr["compound"] = "true"
            graph.subgraph(_grid(self.view.grid))

        for k, (edge, links) in enumerate(self.view.edges.items()):
            look = {"class": f"edge{k}", "tooltip": " "}
            if self.view.grid:
                look |= {"lhead": "cluster_grid", "minlen": "2"}
            if self.dashed[k]:
                look["style"] = "dashed"
            if self._enters_a_layer(edge, links[0][0]):
                look["minlen"] = "2"  # room for the layer's weights, so that layers line up
            if lines := words[len(self.cards) + k]:
                label = pen.tag("<br/>".join(text(s, GRADIENT_INK) for s in lines), padding=1)
                # The outer table keeps the label off the line.
                look["label"] = (
                    f'<<table border="0" cellspacing="1"><tr><td>{label}</td></tr></table>>'
                )
            graph.edge(f"n{edge.tail}", f"n{edge.head}", **look)
        return graph

    def _is_one_layer(self) -> bool:
        return not self.view.grid and all(
            self.view.boxes[edge.tail].is_outside for edge in self.view.edges
        )

    def _is_dense(self) -> bool:
        groups = sum(isinstance(box.part, Group) for box in self.view.boxes)
        return len(self.view.edges) > 1.4 * len(self.cards) and 2 * groups > len(self.cards) > 7

    def _enters_a_layer(self, edge: Edge, x: Entry) -> bool:
        # Only for single numbers: layers of arrays may overlap like stairs, which saves room.
        tail, head = (self.view.boxes[i] for i in (edge.tail, edge.head))
        is_new = bool(_frames(head.frames)) and head.frames != tail.frames
        return is_new and head.part is x and not x.shape

    def legend(self, scale: Scale | None) -> list[str]:
        """The cells that explain the roles of boxes, and the colours of `heat`."""
        looks = {card.look for card in self.cards} & OUTLINES.keys()
        keys = [
            pen.key(role, LOOKS[role]["fillcolor"], LOOKS[role]["color"], style=outline)
            for role, outline in OUTLINES.items()
            if role in looks and len(looks) > 1
        ]
        if scale is not None:
            keys.append(pen.key("size of gradient", PANEL, PANEL, FAINT))
            for decade in sorted({round(d) for d in np.linspace(*scale, len(HEAT))}):
                fill, ink = heat(decade, scale)
                words = f"1e{decade}".replace("-", "−") if decade else "1"
                keys.append(pen.key(words, fill, LINE, ink))
        return keys


def _frames(groups: tuple[Group, ...]) -> tuple[Group, ...]:
    """The open groups that get a frame. A frame around the whole model would add nothing."""
    is_model = bool(groups) and groups[0].kind == "module" and bool(groups[0].groups)
    return tuple(group for group in groups[is_model:] if group.kind not in ("leaves", "stretch"))


def _cluster(group: Group, number: int, depth: int) -> graphviz.Digraph:
    cluster = graphviz.Digraph(f"cluster{number}")
    title = text(shortened(group.title), FAINT, bold=True)
    if group.kind in ("loop", "module") or group.rounds > 1:
        title += text(f" {contents(group)}", FAINT, SMALL)
    cluster.attr(label=f"<{title}>", labelloc="t", labeljust="l", color=LINE, penwidth="0.5")
    cluster.attr(style="filled,rounded", fillcolor=PANEL if depth % 2 else "#dfe3e8")
    return cluster


def _grid(rows: list[list[int]]) -> graphviz.Digraph:
    grid = graphviz.Digraph("cluster_grid", edge_attr={"style": "invis", "weight": "20"})
    grid.attr(style="filled,rounded", fillcolor=PANEL, color=LINE, penwidth="0.5")
    for row in rows:
        grid.node(f"n{row[0]}")
        grid.edges((f"n{a}", f"n{b}") for a, b in pairwise(row))
    return grid


def _label(card: Card, words: Iterator[str]) -> str:
    def cell(cell: Cell) -> str:
        pieces = (
            "<br/>" * s.new_line + text(next(words), s.ink, s.size, s.bold) for s in cell.styles
        )
        fill = f' bgcolor="{cell.fill}"' * bool(cell.fill)
        return (
            f'<td align="{cell.align}" balign="left" colspan="{cell.columns}"{fill}>'
            f"{''.join(pieces)}</td>"
        )

    gap = '<td width="7"></td>'
    rows = (
        cell(row[0]._replace(columns=2 * row[0].columns - 1))
        if len(row) == 1
        else gap.join(map(cell, row))
        for row in card.form
    )
    table = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{table}</table>>'


def _edge_words(step: Step) -> list[str]:
    """The lines of an edge's label: `x = 2` for a number, and only the formula for an array."""
    words = step.rule
    if step.local is not None and not np.ndim(step.local) and words != numbers.number(step.local):
        words = f"{words} = {numbers.number(step.local)}"
    lines = words.replace(" = ", "\n= ").split("\n") if len(words) > 10 else [words]
    return list(map(shortened, lines))
