"""The three panels of a training replay, as SVG. matplotlib would take seconds over the frames."""

from __future__ import annotations

import html
import math
from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np

from ..checks import Array

WIDTH, HEIGHT = 300, 300
LEFT, TOP, SIDE = 46, 26, 238  # of the square that holds a plot
INK, FAINT = "#1b1f24", "#59626d"
# Okabe and Ito's colours come first: colour-blind readers can tell them apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#8c564b"]
COLOURS += ["#7f7f7f", "#bcbd22"]
NEGATIVE, POSITIVE = "#7b3294", "#008837"  # for units, which belong to no class
SHADES = 8  # of each colour. Few shades keep a frame small.


def boundary(scores: Array, points: Array, classes: Array, view: Array, axes: Sequence[str]) -> str:
    """Each class's region under the examples, paler where the network is less sure.

    `scores` holds each class's probability on a grid, by row from the top, column and class.
    `view` is the grid's lower left and upper right corner.
    """
    count = scores.shape[-1]
    confidence = (scores.max(-1) - 1 / count) / (1 - 1 / count)
    shades = scores.argmax(-1) * SHADES + np.rint(confidence.clip(0, 1) * (SHADES - 1))
    palette = [_tint(c, t) for c in COLOURS[:count] for t in np.linspace(0.04, 0.42, SHADES)]
    parts = [_image(shades, palette, LEFT, TOP, SIDE, SIDE)]
    for k in range(count if count > 2 else 1):
        parts += _zero_lines(scores[..., k] - np.delete(scores, k, -1).max(-1))
    places = (points - view[0]) / (view[1] - view[0]) * [SIDE, -SIDE] + [LEFT, TOP + SIDE]
    for k in range(count):
        dots = "".join(f"M{x:.0f} {y:.0f}h.01" for x, y in places[classes == k])
        cap = "square" if k % 2 else "round"  # the shape differs too, for a grey print
        for colour, width in (("#fff", 7 - k % 2), (COLOURS[k], 5.4 - k % 2)):
            style = f'stroke="{colour}" stroke-width="{width}" stroke-linecap="{cap}"'
            parts.append(f'<path d="{dots}" {style}/>')
    parts += _axes(_ticks(*view[:, 0]), _ticks(*view[:, 1]), axes[0])
    middle = TOP + SIDE / 2
    parts.append(f'<g transform="rotate(-90 11 {middle})">{_text(axes[1], 11, middle + 4)}</g>')
    return _panel("Decision boundary", parts)


def units(layers: Sequence[Array], sizes: Sequence[int]) -> str:
    """A small map of each hidden unit's output. A layer is an array by unit, row and column."""
    if not layers:
        return _panel("Hidden units", [_text("This network has none.", WIDTH / 2, HEIGHT / 2)])
    room, heading = HEIGHT - TOP - 20, 18

    def tile(across: int) -> float:
        rows = sum(math.ceil(len(layer) / across) for layer in layers)
        return min((WIDTH - 16) / across, (room - heading * len(layers)) / rows)

    across = max(range(1, max(map(len, layers)) + 1), key=tile)
    side = tile(across)
    left, y, parts = (WIDTH - across * side) / 2, float(TOP), []
    levels = np.linspace(-1, 1, 2 * SHADES - 1)
    palette = [_tint(POSITIVE if t > 0 else NEGATIVE, 0.06 + 0.84 * abs(t)) for t in levels]
    for k, (layer, size) in enumerate(zip(layers, sizes, strict=True)):
        shown = f"{len(layer)} of {size}" if len(layer) < size else size
        words = f"layer {k + 1}: {shown} unit{'s' * (size > 1)}"
        parts.append(_text(words, WIDTH / 2, y + 12))
        y += heading
        # Outputs within ±1 keep their true size, so that a unit with small outputs looks pale.
        scaled = layer / np.abs(layer).max((1, 2), keepdims=True).clip(min=1)
        for first in range(0, len(layer), across):
            row = np.rint((scaled[first : first + across] + 1) * (SHADES - 1))
            parts.append(_image(np.hstack(list(row)), palette, left, y, len(row) * side, side))
            gaps = "".join(f"M{left + i * side:.1f} {y:.1f}v{side:.1f}" for i in range(across + 1))
            gaps += f"M{left:.1f} {y + side:.1f}h{across * side:.1f}"
            parts.append(f'<path d="{gaps}" stroke="#fff" stroke-width="3"/>')
            y += side
    parts.append(_text("■ below 0", WIDTH / 2 - 45, HEIGHT - 5, NEGATIVE))
    parts.append(_text("■ above 0", WIDTH / 2 + 45, HEIGHT - 5, POSITIVE))
    return _panel("What each hidden unit computes", parts)


def losses(curves: dict[str, Array], epoch: int, epochs: int) -> str:
    """The curves over all epochs, counted from 1, with a mark at this one."""
    finite = np.concatenate([[0.0], *(curve[np.isfinite(curve)] for curve in curves.values())])
    low, high, last = finite.min(), finite.max() * 1.05 or 1.0, max(epochs, 1)
    parts = _axes(_ticks(0, last, whole=True), _ticks(low, high), "epoch")
    now = LEFT + epoch / last * SIDE
    parts.append(f'<path d="M{now:.1f} {TOP}v{SIDE}" stroke="{FAINT}" stroke-dasharray="3"/>')
    for k, (name, curve) in enumerate(curves.items()):
        colour = (INK, COLOURS[3])[k]
        xs = LEFT + np.arange(1, len(curve) + 1) / last * SIDE
        ys = TOP + (high - curve) / (high - low) * SIDE
        known = np.flatnonzero(np.isfinite(curve))
        # Keep the lowest and highest point of each short stretch, so that no spike is lost.
        stretches = np.array_split(known, min(len(known), SIDE // 2)) if len(known) else []
        kept = sorted({s[pick(curve[s])] for s in stretches for pick in (np.argmin, np.argmax)})
        parts.append(_line(np.column_stack([xs, ys])[kept], colour))
        if epoch - 1 in known:
            parts.append(f'<circle cx="{now:.1f}" cy="{ys[epoch - 1]:.1f}" r="4" fill="{colour}"/>')
        if len(curves) > 1:
            parts.append(_text(name, LEFT + SIDE - 6, TOP + 16 * (k + 1), colour, "end"))
    return _panel("Loss", parts)


def _panel(title: str, parts: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="270" height="270" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="Arial,Liberation Sans,sans-serif" '
        f'font-size="13"><rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>{"".join(parts)}'
        f'<g font-size="14" font-weight="bold">{_text(title, WIDTH / 2 + 8, 18, INK)}</g></svg>'
    )


def _text(words: str, x: float, y: float, colour: str = FAINT, anchor: str = "middle") -> str:
    words = html.escape("".join(c if c.isprintable() else " " for c in words))
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" text-anchor="{anchor}">{words}</text>'


def _line(points: Array, colour: str) -> str:
    listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{listed}" fill="none" stroke="{colour}" stroke-width="1.5"/>'


def _zero_lines(field: Array) -> list[str]:
    from contourpy import contour_generator  # comes with matplotlib

    step = SIDE / len(field)
    lines: Any = contour_generator(z=field).lines(0.0)
    return [
        _line((np.array([*line[:-1:2], line[-1]]) + 0.5) * step + [LEFT, TOP], INK)
        for line in lines
    ]


def _ticks(low: float, high: float, whole: bool = False) -> list[tuple[float, str]]:
    """Round numbers in a range, each with its position from 0 to 1."""
    from matplotlib.ticker import MaxNLocator

    values = MaxNLocator(4, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
    inside = [value + 0.0 for value in values if low <= value <= high]
    return [((value - low) / (high - low), f"{value:g}".replace("-", "−")) for value in inside]


def _axes(across: list[tuple[float, str]], up: list[tuple[float, str]], label: str) -> list[str]:
    bottom = TOP + SIDE
    return [
        f'<path d="M{LEFT} {TOP}h{SIDE}v{SIDE}h-{SIDE}z" fill="none" stroke="{FAINT}"/>',
        *(_text(words, LEFT + at * SIDE, bottom + 14) for at, words in across),
        *(_text(words, LEFT - 4, bottom - at * SIDE + 4, anchor="end") for at, words in up),
        _text(label, LEFT + SIDE / 2, HEIGHT - 5),
    ]


def _tint(colour: str, strength: float) -> bytes:
    return bytes(round(255 - strength * (255 - part)) for part in bytes.fromhex(colour[1:]))


def _image(shades: Array, palette: list[bytes], x: float, y: float, w: float, h: float) -> str:
    from PIL import Image  # comes with matplotlib

    image, png = Image.fromarray(shades.astype(np.uint8)), BytesIO()
    image.putpalette(b"".join(palette))
    image.save(png, "PNG", optimize=True)
    return (
        f'<image x="{x:.1f}" y="{y:.1f}" width="{w:.1f}" height="{h:.1f}" preserveAspectRatio='
        f'"none" href="data:image/png;base64,{b64encode(png.getvalue()).decode()}"/>'
    )
