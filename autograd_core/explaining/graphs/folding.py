"""Deciding what gets a box: finding layers, and folding a large graph down to a readable one."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ..entries import Entry
from ..numbers import count
from .passes import Passes

ACTIVATIONS = {"relu", "tanh", "sigmoid", "softplus", "softmax"}
ENDS, STRETCHES = 2, 2  # a folded graph keeps 2 boxes at each end, with 2 stretches between
FEWEST_BOXES = 10
MOST_LEAVES = FEWEST_BOXES - 2 * ENDS - STRETCHES


@dataclass(eq=False)
class Box:
    """One entry, or several folded together under a title."""

    entries: list[Entry]
    title: str | None = None
    cluster: str | None = None

    @property
    def ops(self) -> list[Entry]:
        return [x for x in self.entries if x.role == "op"]


def find_layers(entries: list[Entry]) -> dict[Entry, str]:
    """A layer is the parameters named `layer.something`, their ops, and then an activation."""
    layers: dict[Entry, str] = {}
    weights: set[Entry] = set()  # parameters, and their transposes and the like
    finished: set[Entry] = set()
    for x in entries:
        if x.role == "parameter" and (prefix := str(x.node.name).rpartition(".")[0]):
            layers[x] = prefix
            weights.add(x)
        elif x.role == "op":
            op, sources = x.node.op, [p for p in x.inputs if p.role != "constant"]
            if used := [p for p in sources if p in weights]:
                layers[x] = layers[used[0]]
                if len(sources) == 1 and op.kind == "linear":
                    weights.add(x)
            elif op.name == "add" or op.name in ACTIVATIONS:
                around = {layers.get(p) for p in sources}
                if len(around) == 1 and None not in around and finished.isdisjoint(sources):
                    layers[x] = layers[sources[0]]
                    if op.name != "add":
                        finished.add(x)
    return layers


def arrange(passes: Passes, layers: str | None, max_nodes: int) -> tuple[list[Box], list[str]]:
    """The boxes to draw, and a note of what was folded."""
    if layers not in ("cluster", "fold", None):
        raise ValueError(f"layers must be 'cluster', 'fold' or None, got {layers!r}.")
    if max_nodes < FEWEST_BOXES:
        raise ValueError(f"max_nodes must be at least {FEWEST_BOXES}, got {max_nodes}.")
    entries = _worth_a_box(passes.entries)
    layer_of = find_layers(entries) if layers else {}
    too_many = len(entries) > max_nodes
    if layers == "cluster" and not too_many:
        return [Box([x], cluster=layer_of.get(x)) for x in entries], []

    groups: dict[Entry | str, list[Entry]] = defaultdict(list)
    for x in entries:
        groups[layer_of.get(x, x)].append(x)
    place = {x: i for i, x in enumerate(entries)}
    boxes = [
        Box(group, f"layer {key}" if isinstance(key, str) else None)
        for key, group in sorted(groups.items(), key=lambda item: place[item[1][-1]])
    ]
    if len(boxes) > max_nodes:
        boxes = _fold_the_middle(boxes)
    folded = [box for box in boxes if box.title]
    if not folded:
        return boxes, []
    hidden = sum(len(box.entries) for box in folded)
    into = "1 box" if len(folded) == 1 else f"{len(folded)} boxes"
    note = f"Folded {hidden:,} of {len(entries):,} nodes into {into}"
    return boxes, [f"{note}: the limit is max_nodes={max_nodes}." if too_many else f"{note}."]


def _worth_a_box(entries: list[Entry]) -> list[Entry]:
    """All but the 2 of x², which reads as part of the op."""
    powers = (x for x in entries if x.role == "op" and x.node.op.name == "power")
    exponents = {x.inputs[1] for x in powers if x.inputs[1].node is None}
    return [x for x in entries if x.role != "constant" or x not in exponents]


def _fold_the_middle(boxes: list[Box]) -> list[Box]:
    inner = [box for box in boxes if box.ops]
    middle = inner[ENDS:-ENDS]
    stretches = []
    if len(middle) >= 2 * STRETCHES:
        for i in range(STRETCHES):
            part = middle[i * len(middle) // STRETCHES : (i + 1) * len(middle) // STRETCHES]
            stretches.append(_joined(part))
    elif len(middle) > 1:
        stretches = [_joined(middle)]
    if stretches:
        inner = [*inner[:ENDS], *stretches, *inner[-ENDS:]]

    users: dict[Entry, set[Box]] = defaultdict(set)
    for box in inner:
        for x in box.entries:
            for source in x.inputs:
                users[source].add(box)
    leaves = []
    for leaf in (box for box in boxes if not box.ops):
        used_by = list(users[leaf.entries[0]])
        if len(used_by) == 1 and used_by[0] in stretches:
            used_by[0].entries.extend(leaf.entries)
        else:
            leaves.append(leaf)
    if len(leaves) > MOST_LEAVES:
        leaves = [_joined(leaves)]
    return leaves + inner


def _joined(boxes: list[Box]) -> Box:
    box = Box([x for box in boxes for x in box.entries])
    box.title = count(len(box.ops), "op") if box.ops else f"{len(box.entries):,} leaves"
    return box
