"""What each box says: rows of cells of words, before any of it is drawn."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import numbers
from ..entries import Entry
from ..formulas.wording import definition
from .pen import FAINT, INK, PALE_BLUE, PALE_ORANGE, PAPER
from .tree import Group, entries_in
from .view import Box, Row

LONGEST_LINE = 40  # characters; a longer name, title or rule is cut short
SMALL, NORMAL, LARGE = 13, 15, 16  # points. The viewer keeps the smallest at 11 pixels or more.
VALUE_INK, GRADIENT_INK = "#0b3d66", "#b3330b"
HEAT = ["#fffbe6", "#fde9a8", "#fbc26b", "#f08f4f", "#c8475b", "#872a6b", "#451a63"]  # darkening

ROW_FILLS = {"parameter": PALE_ORANGE, "input": PALE_BLUE}

Scale = tuple[int, int]  # the powers of ten that the colours of `heat` run between


class Style(NamedTuple):
    ink: str = INK
    size: int = NORMAL
    bold: bool = False
    new_line: bool = False


class Cell(NamedTuple):
    styles: tuple[Style, ...]  # one for each piece of text
    align: str = "left"
    columns: int = 1
    fill: str = ""


TITLE, NOTE = Style(INK, LARGE, bold=True), Style(FAINT, SMALL)


@dataclass
class Card:
    """The form of a box apart from its words, so that boxes of one form can share a layout."""

    look: str
    form: list[tuple[Cell, ...]] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    values: list[range] = field(default_factory=list)  # where in `words` each Row's numbers are
    gradients: list[range] = field(default_factory=list)

    def cell(self, pieces: list[tuple[str, Style]], *placing: Any, **more: Any) -> Cell:
        self.words += [words for words, _ in pieces]
        return Cell(tuple(style for _, style in pieces), *placing, **more)

    def heading(self, pieces: list[tuple[str, Style]], columns: int) -> None:
        self.form.append((self.cell(pieces, "center", columns),))

    def numbers(self, lines: list[str], ink: str, places: list[range], fill: str = "") -> Cell:
        places.append(range(len(self.words), len(self.words) + len(lines)))
        pieces = [(line, Style(ink, new_line=k > 0)) for k, line in enumerate(lines)]
        return self.cell(pieces, fill=fill)

    def size(self) -> tuple[float, float]:
        """Roughly, in points, and the same whatever fonts there are."""
        words, columns, widest, height = iter(self.words), Counter[int](), 0.0, 10.0
        for row in self.form:
            for k, cell in enumerate(row):
                width = 0.0
                for style in cell.styles:
                    width = width * (not style.new_line) + 0.5 * style.size * len(next(words))
                    widest = max(widest, width)
                    if cell.columns == 1:
                        columns[k] = max(columns[k], math.ceil(width) + 7)
            height += 20 * max(1 + sum(style.new_line for style in cell.styles) for cell in row)
        return max(widest, sum(columns.values())) + 16, height


class Cards:
    """Writes cards, each once."""

    def __init__(self, scale: Scale | None = None) -> None:
        self.scale = scale
        self._written: dict[Any, Card] = {}

    def __call__(self, box: Box) -> Card:
        key = (box.part, box.is_outside, *(row.label for row in box.rows))
        if key not in self._written:
            part = box.part
            is_one = isinstance(part, Entry)
            self._written[key] = self._entry(part, box) if is_one else self._group(part, box)  # type: ignore[arg-type]
        return self._written[key]

    def _entry(self, x: Entry, box: Box) -> Card:
        card = Card("input" if box.is_outside and x.role == "op" else x.role)
        if x.role == "constant":
            card.heading([(numbers.number(x.value), Style())], 2)
            card.values = card.gradients = [range(0)]
            return card
        name, defined = (shortened(x.name), TITLE), shortened(definition(x)) if box.ops else ""
        if len(x.name + defined) > 12 and defined:
            card.heading([name, (" =", Style(size=LARGE))], 2)
            card.heading([(defined, Style())], 2)
        else:
            card.heading([name, *[(f" = {defined}", Style(size=LARGE))] * bool(defined)], 2)

        def label(word: str) -> Cell:
            return card.cell([(word, NOTE)], "right")

        if numbers.is_summarised(x.value):
            card.form.append((label("shape"), card.cell([(numbers.shape(x.value), Style(FAINT))])))
        card.form.append(
            (label("value"), card.numbers(numbers.lines(x.value), VALUE_INK, card.values))
        )
        if x.gradient is None:
            card.gradients.append(range(0))
        else:
            card.form.append((label("grad"), self._gradient(card, box.rows[0])))
        return card

    def _group(self, group: Group, box: Box) -> Card:
        card = Card("folded" if not box.is_outside else "input")
        shapes = [_shape(row) for row in box.rows]
        has_gradients = any(x.gradient is not None for row in box.rows for x in row.entries)
        heads = [" ", *["shape"] * any(shapes), "value", *["grad"] * has_gradients]
        card.heading([(shortened(group.title), TITLE)], len(heads))
        if detail := contents(group):
            card.heading([(shortened(detail), NOTE)], len(heads))
        if box.rows:
            card.form.append(tuple(card.cell([(head, NOTE)]) for head in heads))
        for row, shape in zip(box.rows, shapes, strict=True):
            first = row.entries[0]
            look = Style(bold=True) if len(row.entries) == 1 and first.role == "op" else Style()
            fill = ROW_FILLS.get(first.role, "")
            style = look if len(row.entries) == 1 else Style(size=SMALL)
            cells = [card.cell([(shortened(row.label), style)], "right", fill=fill)]
            if any(shapes):
                cells.append(card.cell([(shape or " ", NOTE)]))
            cells.append(card.numbers(row_lines(row, lambda x: x.value), VALUE_INK, card.values))
            if any(x.gradient is not None for x in row.entries):
                cells.append(self._gradient(card, row))
            else:
                card.gradients.append(range(0))
            card.form.append(tuple(cells))
        return card

    def _gradient(self, card: Card, row: Row) -> Cell:
        fill, ink = "", GRADIENT_INK
        if self.scale is not None:
            size = numbers.magnitude(_joined(x.gradient for x in row.entries))
            if math.isfinite(size):
                fill, ink = heat(math.log10(size) if size else -math.inf, self.scale)
        return card.numbers(row_lines(row, lambda x: x.gradient), ink, card.gradients, fill)


def row_lines(row: Row, numbers_of: Callable[[Entry], Any]) -> list[str]:
    """A row's values or gradients as text. None counts as zeros."""
    if len(row.entries) == 1:
        return numbers.lines(numbers_of(row.entries[0]))
    found = ((x, numbers_of(x)) for x in row.entries)
    return [numbers.summary(_joined(np.zeros_like(x.value) if n is None else n for x, n in found))]


def _joined(arrays: Iterable[Any]) -> Any:
    return np.concatenate([array for array in arrays if array is not None], axis=None)


def _shape(row: Row) -> str:
    value = row.entries[0].value
    return numbers.shape(value) if len(row.entries) == 1 and numbers.is_summarised(value) else ""


def contents(group: Group) -> str:
    """What a closed group holds, in a few words."""
    detail = group.detail
    if not detail and group.ops and group.kind in ("stretch", "layer", "function"):
        kinds = Counter(x.op_name.removesuffix("_t") for x in group.ops)
        detail = ", ".join(name if n == 1 else f"{n:,} × {name}" for name, n in kinds.items())
        detail = detail if len(detail) <= 24 else numbers.count(len(group.ops), "op")
    times = f"{group.rounds:,} {'examples' if group.parameters else 'calls'}"
    return ", ".join(filter(None, [detail, times * (group.rounds > 1)]))


def shortened(words: str) -> str:
    return words if len(words) <= LONGEST_LINE else words[: LONGEST_LINE - 1] + "…"


def decades(root: Group) -> Scale | None:
    sizes = (numbers.magnitude(x.gradient) for x in entries_in(root) if x.gradient is not None)
    logs = [math.log10(size) for size in sizes if 0 < size < math.inf]
    if not logs:
        return None
    high = math.ceil(max(logs))
    return min(math.floor(min(logs)), high - 2), high


def heat(log_size: float, scale: Scale) -> tuple[str, str]:
    """The fill for a gradient of this size, and an ink that shows on it."""
    low, high = scale
    shade = round(max(0, (log_size - low) / (high - low)) * (len(HEAT) - 1))
    return HEAT[shade], INK if shade < 4 else PAPER
