"""`draw_network`: the textbook diagram of a network, with its neurons and weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from autograd_core.extend import Picture, pen

from ..modules.activations import Identity
from ..modules.layers import Linear, Sequential
from ..modules.module import Module

MOST_NUMBERS = 12  # if no layer has more weights than this, they are written on their lines
Point = tuple[float, float]  # in inches


@dataclass
class Column:
    """The inputs, or the neurons of one layer."""

    size: int
    weight: Any = None
    bias: Any = None
    after: list[str] = field(default_factory=list)  # the activation and whatever else follows
    places: dict[int, Point] = field(default_factory=dict)  # of the neurons that are drawn


def draw_network(
    model: Module,
    *,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    max_units: int = 10,
) -> Picture:
    """Draw the neurons and weights of a network, as a textbook does.

    A line's colour shows its weight's sign, and its width the weight's size within its layer.
    In a very small network, the weights and biases are also written as numbers.

    Parameters
    ----------
    model : MLP, Sequential or Linear
        The network.
    inputs, outputs : sequence of str, optional
        A name for each input, and for each output.
    max_units : int, default 10
        Of a layer with more neurons than this, only the first and the last few are drawn.

    Returns
    -------
    Picture
        A notebook shows it, and `.save(path)` writes it to a file.

    Examples
    --------
    >>> picture = nn.draw_network(nn.MLP([2, 3, 1]), inputs=["height", "width"])
    """
    if max_units < 3:
        raise ValueError(f"draw_network: max_units must be at least 3, got {max_units}.")
    columns = _columns(model)
    input_names = _names("inputs", inputs, "x", columns[0].size)
    output_names = _names("outputs", outputs, "y", columns[-1].size)
    tiny = all(c.weight.size <= MOST_NUMBERS and c.size <= max_units for c in columns[1:])
    tiny = tiny and columns[0].size <= max_units

    graph = pen.new_graph(layout="neato", outputorder="edgesfirst", splines="line")
    graph.engine = "neato"  # which leaves each node where we pin it
    diameter, row, gap = 0.32, 0.44, 2.6
    if tiny:
        diameter, row, gap = 0.72, 1.25, 2.2 + 0.2 * max(c.weight.size for c in columns[1:])
    top = (min(max(c.size for c in columns), max_units) - 1) / 2 * row + diameter / 2

    def write(label: str, x: float, y: float) -> None:
        graph.node(f"t{len(graph.body)}", f"<{label}>", shape="plain", pos=_pinned(x, y))

    for k, column in enumerate(columns):
        x, slots = k * gap, _slots(column.size, max_units)
        write(pen.tag(_heading(column, k == len(columns) - 1), padding=4), x, top + 0.42)
        for slot, unit in enumerate(slots):
            y = ((len(slots) - 1) / 2 - slot) * row
            if unit is None:
                write(pen.text("⋮", pen.LINE, 18, bold=True), x, y)
                continue
            column.places[unit] = (x, y)
            label = ""
            if tiny and column.bias is not None:
                bias = pen.text(pen.number(column.bias[unit], 3), size=15)
                label = f"<{pen.text('bias', pen.FAINT, 11)}<br/>{bias}>"
            graph.node(
                f"n{k}_{unit}",
                label,
                pos=_pinned(x, y),
                shape="circle",
                fixedsize="shape",
                width=str(diameter),
                style="filled",
                penwidth="2",
                fillcolor=pen.PAPER if k else pen.PALE_BLUE,
                color=pen.LINE if k else pen.BLUE,
                tooltip=" ",
            )
            if k in (0, len(columns) - 1):
                name = (output_names if k else input_names)[unit]
                away = diameter / 2 + 0.16 + 0.06 * len(name)
                write(pen.tag(pen.text(name, size=15)), x + (away if k else -away), y)

    for k, (before, column) in enumerate(pairwise(columns)):
        lines = [(j, i) for i in column.places for j in before.places if column.weight[i, j] != 0]
        largest = np.abs(column.weight[np.isfinite(column.weight)]).max(initial=0)
        for j, i in lines:
            look = _line(column.weight[i, j], largest, tiny)
            graph.edge(f"n{k}_{j}", f"n{k + 1}_{i}", tooltip=" ", **look)
        if tiny:
            spots = _label_spots([(before.places[j], column.places[i]) for j, i in lines])
            for (j, i), spot in zip(lines, spots, strict=True):
                weight = column.weight[i, j]
                fill = pen.PALE_BLUE if weight > 0 else pen.PALE_ORANGE
                write(pen.tag(pen.text(pen.number(weight, 3)), fill), *spot)

    keys = [
        pen.key("positive weight", pen.PALE_BLUE, pen.BLUE),
        pen.key("negative weight", pen.PALE_ORANGE, pen.ORANGE),
    ]
    cut = [f"{len(c.places)} of {c.size:,}" for c in columns if len(c.places) < c.size]
    cut = list(dict.fromkeys(cut))
    pen.set_caption(graph, keys, [f"Folded to {' and '.join(cut)} units."] if cut else [])
    return Picture(graph)


def _flattened(layer: object) -> Iterator[object]:
    if isinstance(layer, Sequential):
        for inner in layer:
            yield from _flattened(inner)
    else:
        yield layer


def _columns(model: Module) -> list[Column]:
    columns = [Column(0)]
    for layer in _flattened(model):
        name = getattr(layer, "__name__", type(layer).__name__)
        if isinstance(layer, Linear):
            units, fan_in = layer.weight.shape
            if len(columns) == 1:
                columns[0].size = fan_in
            if fan_in != columns[-1].size:
                raise ValueError(
                    f"draw_network: {layer!r} takes {fan_in} features, but the layer before it "
                    f"gives {columns[-1].size}. Make the sizes match."
                )
            bias = None if layer.bias is None else layer.bias.numpy()
            columns.append(Column(units, layer.weight.numpy(), bias))
        elif isinstance(layer, Module) and any(isinstance(m, Linear) for m in layer.modules()):
            raise TypeError(
                f"draw_network cannot tell how {name} connects its layers. Pass an MLP or a "
                "Sequential, or draw any model's graph with ag.draw(model(x))."
            )
        elif not isinstance(layer, Identity):
            columns[-1].after.append(name)
    if len(columns) == 1:
        raise TypeError(
            f"draw_network: expected a network with a Linear layer, got {type(model).__name__} "
            "with none. Pass an MLP, a Sequential or a Linear."
        )
    return columns


def _names(which: str, names: Sequence[str] | None, stem: str, size: int) -> list[str]:
    if names is None:
        return [stem + pen.subscript(i + 1) for i in range(size)] if size > 1 else [stem]
    if len(names) != size:
        raise ValueError(
            f"draw_network: the network has {pen.count(size, which[:-1])}, and `{which}` has "
            f"{pen.count(len(names), 'name')}. Give one name for each."
        )
    return [str(name) for name in names]


def _slots(size: int, most: int) -> list[int | None]:
    """The neurons to draw from top to bottom, with None for the dots."""
    if size <= most:
        return list(range(size))
    last = (most - 1) // 2
    return [*range(most - 1 - last), None, *range(size - last, size)]


def _heading(column: Column, is_last: bool) -> str:
    noun = "input" if column.weight is None else "output" if is_last else "unit"
    title = pen.text(pen.count(column.size, noun), size=15, bold=True)
    after = ", ".join(column.after) or ("" if column.weight is None else "linear")
    return f"{title}<br/>{pen.text(after, pen.FAINT)}" if after else title


def _line(weight: float, largest: float, tiny: bool) -> dict[str, str]:
    if not np.isfinite(weight):
        return {"color": pen.LINE, "style": "dotted", "dir": "none"}
    size, colour = abs(weight) / largest, pen.BLUE if weight > 0 else pen.ORANGE
    if tiny:
        return {"color": colour, "penwidth": f"{1 + 2.5 * size:.2f}", "arrowsize": "0.7"}
    opacity = round(70 + 170 * size)  # large weights are easier to see
    return {"color": f"{colour}{opacity:02x}", "penwidth": f"{0.4 + 2 * size:.2f}", "dir": "none"}


def _label_spots(lines: list[tuple[Point, Point]]) -> list[Point]:
    """A point on each line that is clear of the other lines and of the labels so far."""
    if not lines:
        return []
    starts, ends = np.array(lines).transpose(1, 0, 2)
    steps = np.linspace(0.24, 0.76, 27)  # fractions of the way along a line
    points = starts + steps[:, None, None] * (ends - starts)  # shape (steps, lines, 2)
    spots: list[Point] = []
    for i in range(len(lines)):
        mine = points[:, i]
        to_lines = np.abs(np.delete(points[..., 1], i, axis=1) - mine[:, 1:])
        score = to_lines.min(axis=1, initial=0.4) - 0.1 * np.abs(steps - 0.4)
        for spot in spots:
            score -= np.all(np.abs(mine - spot) < (0.6, 0.3), axis=1)  # the labels would overlap
        spots.append(tuple(mine[np.argmax(score)]))
    return spots


def _pinned(x: float, y: float) -> str:
    return f"{x:.3f},{y:.3f}!"
