"""`draw`: the graph as a picture, with each node's value and gradient."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from .. import numbers
from ..entries import Entry
from ..formulas.wording import definition
from .folding import Box, arrange
from .passes import Passes, Step
from .pen import (
    BLUE,
    FAINT,
    INK,
    LINE,
    ORANGE,
    PALE_BLUE,
    PALE_ORANGE,
    PANEL,
    PAPER,
    key,
    new_graph,
    set_caption,
    tag,
    text,
)
from .picture import Picture

MAX_NODES = 50
LONGEST_LINE = 40  # characters; a longer title or rule is cut short

# The walkthrough's script finds a box's numbers by these two colours.
VALUE_INK, GRADIENT_INK = "#0b3d66", "#b3330b"

# The outline differs as well as the colour, so that a grey print keeps the roles apart.
LOOKS = {
    "input": {"fillcolor": PALE_BLUE, "color": BLUE, "style": "filled,rounded", "penwidth": "2"},
    "parameter": {"fillcolor": PALE_ORANGE, "color": ORANGE, "style": "filled", "penwidth": "2"},
    "constant": {"fillcolor": PANEL, "color": LINE, "style": "filled,rounded,dashed"},
    "op": {"fillcolor": PAPER, "color": FAINT, "style": "filled,rounded"},
    "folded": {"fillcolor": PAPER, "color": FAINT, "style": "filled", "shape": "box3d"},
}
HEAT = ["#fffbe6", "#fde9a8", "#fbc26b", "#f08f4f", "#c8475b", "#872a6b", "#451a63"]  # darkening


def draw(
    y: Any,
    *,
    local: bool = False,
    heat: bool = False,
    layers: Literal["cluster", "fold"] | None = "cluster",
    parameters: Iterable[Any] | None = None,
    gradient: Any = None,
    max_nodes: int = MAX_NODES,
) -> Picture:
    """A picture of the graph that made y, with every value and every gradient of y.

    `local` writes each local derivative on its edge, and `heat` colours gradients by their size.
    Leaves named "layer.something" form layers, each drawn as a cluster or folded into one box.
    `parameters` says which leaves to draw as parameters. A y with several entries shows gradients
    if given its own `gradient`, as `backward` is. Past `max_nodes` boxes the graph folds itself.
    No `.grad` is read or changed.
    """
    passes = Passes(y, "draw", parameters)
    boxes, notes = arrange(passes, layers, max_nodes)
    if not y.requires_grad:
        notes.append("Nothing here is tracked, so there are no gradients.")
    elif y.size == 1 or gradient is not None:
        passes.differentiate(gradient)
    else:
        notes.append("For gradients, draw one number, such as a loss.")
    return Diagram(passes, boxes, notes, local=local, heat=heat).picture


class Diagram:
    """Boxes and the edges between them, as Graphviz's input."""

    def __init__(
        self, passes: Passes, boxes: list[Box], notes: list[str], *, local: bool, heat: bool
    ) -> None:
        self.boxes = boxes
        self.box_of = {x: i for i, box in enumerate(boxes) for x in box.entries}
        self.edge_of: dict[tuple[Entry, int], int] = {}  # by the op and the input's position
        self.shown = self._entries_shown(passes)
        self.scale = _decades(x.gradient for x in self.shown if x) if heat else None
        self.totals: dict[Entry, list[Any]] = defaultdict(list)
        for step in passes.steps:
            self.totals[step._input].append(step.total)

        self.graph = new_graph(rankdir="LR", ranksep="0.3", nodesep="0.2")
        self.graph.node_attr.update(shape="box", margin="0.09,0.06", width="0.3", height="0.3")
        self.graph.edge_attr.update(arrowsize="0.7", penwidth="1.4")
        self._add_boxes()
        self._add_edges({(s._entry, s._position): s for s in passes.steps} if local else {})
        if any(x and numbers.lines(x.value)[0].startswith("rms") for x in self.shown):
            notes = [*notes, "rms: root mean square, the typical size of an entry."]
        set_caption(self.graph, self._legend(), notes)
        self.picture = Picture(self.graph)

    def _entries_shown(self, passes: Passes) -> list[Entry | None]:
        """Whose numbers each box shows. A folded box shows its result, if it has just one."""
        results: dict[int, set[Entry]] = defaultdict(set)
        results[self.box_of[passes.output]].add(passes.output)
        for x, i in self.box_of.items():
            for source in x.inputs:
                if (j := self.box_of.get(source, i)) != i:
                    results[j].add(source)
        return [results[i].pop() if len(results[i]) == 1 else None for i in range(len(self.boxes))]

    def _add_boxes(self) -> None:
        clusters: dict[str, Any] = {}
        for i, box in enumerate(self.boxes):
            if box.cluster is not None and box.cluster not in clusters:
                cluster = clusters[box.cluster] = type(self.graph)(f"cluster{len(clusters)}")
                title = text(f"layer {box.cluster}", FAINT, bold=True)
                cluster.attr(label=f"<{title}>", labelloc="t", labeljust="l")
                cluster.attr(style="filled,rounded", fillcolor=PANEL, color=LINE, penwidth="0.5")
            look = LOOKS["folded" if box.title else box.entries[0].role] | {"class": f"box{i}"}
            label = f"<{self._label(box, self.shown[i])}>"
            clusters.get(box.cluster or "", self.graph).node(f"n{i}", label, tooltip=" ", **look)
        for cluster in clusters.values():
            self.graph.subgraph(cluster)

    def _label(self, box: Box, x: Entry | None) -> str:
        rows = [f'<tr><td colspan="2">{line}</td></tr>' for line in _heading(box, x)]
        if x is not None and x.role != "constant":
            if numbers.is_summarised(x.value):
                shape = text(numbers.shape(x.value), FAINT)
                rows.append(_row("shape", shape))
            rows.append(_row("value", _lines(x.value, VALUE_INK)))
            if x.gradient is not None:
                rows.append(self._gradient_row(x))
        return f'<table border="0" cellspacing="0" cellpadding="1">{"".join(rows)}</table>'

    def _gradient_row(self, x: Entry) -> str:
        size = numbers.magnitude(x.gradient)
        if self.scale is None or not math.isfinite(size):
            # Room for the running totals that a walkthrough writes here.
            partial = [line for total in self.totals[x][:-1][:20] for line in numbers.lines(total)]
            width = 8 * max(map(len, partial), default=0)
            return _row("grad", _lines(x.gradient, GRADIENT_INK), f' width="{width}"' * bool(width))
        fill, ink = _heat(math.log10(size) if size else -math.inf, self.scale)
        return _row("grad", _lines(x.gradient, ink), f' bgcolor="{fill}"')

    def _add_edges(self, steps: dict[tuple[Entry, int], Step]) -> None:
        edges: dict[Any, int] = {}
        for x, head in self.box_of.items():
            for position, source in enumerate(x.inputs):
                tail = self.box_of.get(source, head)
                if tail == head:
                    continue
                # x·x has two edges, but a folded box or a long list has one from each other box.
                merged = self.boxes[head].title or self.boxes[tail].title or len(x.inputs) > 4
                identity = (tail, head, None if merged else position)
                if identity not in edges:
                    edges[identity] = len(edges)
                    look = {"class": f"edge{edges[identity]}", "tooltip": " "}
                    if x.node.op.rules[position] is None:
                        look["style"] = "dashed"  # a condition or an index: no gradient flows here
                    # Layers of arrays are left to overlap as a staircase, which fits a slide.
                    enters = self.boxes[head].cluster not in (None, self.boxes[tail].cluster)
                    if enters and not np.ndim(x.value):
                        look["minlen"] = "2"  # room for the layer's weights, so that layers line up
                    if not merged and (step := steps.get((x, position))):
                        look["label"] = _edge_label(step)
                    self.graph.edge(f"n{tail}", f"n{head}", **look)
                self.edge_of[x, position] = edges[identity]

    def _legend(self) -> list[str]:
        roles = {box.entries[0].role for box in self.boxes if not box.title} - {"op"}
        keys = [
            key(role, LOOKS[role]["fillcolor"], LOOKS[role]["color"], style=outline)
            for role, outline in [
                ("input", "rounded"),
                ("parameter", "solid"),
                ("constant", "dashed"),
            ]
            if role in roles and len(roles) > 1
        ]
        if self.scale is not None:
            low, high = self.scale
            keys.append(key("size of gradient", PANEL, PANEL, FAINT))
            for decade in sorted({round(d) for d in np.linspace(low, high, len(HEAT))}):
                fill, ink = _heat(decade, self.scale)
                keys.append(
                    key(f"1e{decade}".replace("-", "−") if decade else "1", fill, LINE, ink)
                )
        return keys


def _local_derivative(step: Step) -> str:
    """`x = 2` for a number; for arrays just the formula."""
    if step.local is None or np.ndim(step.local) or step.rule == numbers.number(step.local):
        return step.rule
    return f"{step.rule} = {numbers.number(step.local)}"


def _edge_label(step: Step) -> str:
    words = _local_derivative(step)
    lines = words.replace(" = ", "\n= ").split("\n") if len(words) > 10 else [words]
    label = tag("<br/>".join(text(_shortened(line), GRADIENT_INK) for line in lines), padding=1)
    return f'<<table border="0" cellspacing="1"><tr><td>{label}</td></tr></table>>'  # off the line


def contents(box: Box) -> list[str]:
    """What a folded box holds, in a few short lines."""
    kinds = Counter(x.node.op.name.removesuffix("_t") for x in box.ops).most_common()
    lines = [name if n == 1 else f"{n:,} × {name}" for name, n in kinds]
    if len(", ".join(lines)) <= 20:
        lines = [", ".join(lines)] if lines else []
    elif len(lines) > 4:
        lines[3:] = [f"{sum(n for _, n in kinds[3:]):,} more"]
    for role in ("parameter", "input"):
        if n := sum(np.size(x.value) for x in box.entries if x.role == role):
            lines.append(numbers.count(n, role))
    return lines


def _heading(box: Box, x: Entry | None) -> list[str]:
    if box.title:
        lines = [text(box.title, size=16, bold=True), *(text(s, FAINT, 13) for s in contents(box))]
        return (
            lines if x is None else [*lines, text("result ", FAINT, 13) + text(x.name, bold=True)]
        )
    assert x is not None
    if x.role == "constant":
        return [text(numbers.number(x.value), size=15)]
    name = text(x.name, size=16, bold=True)
    if x.role != "op":
        return [name]
    defined = _shortened(definition(x))
    if len(x.name + defined) > 12:
        return [name + text(" =", size=16), text(defined, size=15)]
    return [name + text(f" = {defined}", size=16)]


def _shortened(words: str) -> str:
    return words if len(words) <= LONGEST_LINE else words[: LONGEST_LINE - 1] + "…"


def _lines(x: Any, ink: str) -> str:
    return "<br/>".join(text(line, ink, 15) for line in numbers.lines(x))


def _row(word: str, content: str, attributes: str = "") -> str:
    return (
        f'<tr><td align="right">{text(word + " ", FAINT, 12)}</td>'
        f'<td align="left" balign="left"{attributes}>{content}</td></tr>'
    )


def _decades(gradients: Iterable[Any]) -> tuple[int, int] | None:
    """The powers of ten that the colour scale runs between."""
    sizes = (numbers.magnitude(g) for g in gradients if g is not None)
    logs = [math.log10(size) for size in sizes if 0 < size < math.inf]
    if not logs:
        return None
    high = math.ceil(max(logs))
    return min(math.floor(min(logs)), high - 2), high


def _heat(log_size: float, scale: tuple[int, int]) -> tuple[str, str]:
    """The fill for a gradient of this size, and an ink that shows on it."""
    low, high = scale
    shade = round(max(0, (log_size - low) / (high - low)) * (len(HEAT) - 1))
    return HEAT[shade], INK if shade < 4 else PAPER
