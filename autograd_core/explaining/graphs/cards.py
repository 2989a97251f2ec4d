"""The text of each box, as rows of cells, before it is drawn."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .. import numbers
from ..entries import USERS_OP, Entry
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


# Cells that many cards have.
LABEL, COLUMN_HEAD, SHAPE = Cell((NOTE,), "right"), Cell((NOTE,)), Cell((Style(FAINT),))
NAME, LINE = Cell((TITLE,), "center", 2), Cell((Style(),), "center", 2)
EQUATION = Cell((TITLE, Style(size=LARGE)), "center", 2)


@cache
def _number_cell(lines: int, ink: str, fill: str) -> Cell:
    return Cell(tuple(Style(ink, new_line=k > 0) for k in range(lines)), fill=fill)


@dataclass(slots=True)
class Card:
    """The content of a box. Boxes with the same `form` can share a layout, whatever their words."""

    look: str
    form: list[tuple[Cell, ...]] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    values: list[range] = field(default_factory=list)  # where in `words` each Row's numbers are
    gradients: list[range] = field(default_factory=list)

    def cell(self, cell: Cell, *words: str) -> Cell:
        """Add the words of a cell, and return the cell for its row of `form`."""
        self.words += words
        return cell

    def heading(self, cell: Cell, *words: str) -> None:
        self.form.append((self.cell(cell, *words),))

    def numbers(self, lines: list[str], ink: str, places: list[range], fill: str = "") -> Cell:
        """Like `cell`, for lines of numbers. It notes their place in `places`."""
        start = len(self.words)
        self.words += lines
        places.append(range(start, len(self.words)))
        return _number_cell(len(lines), ink, fill)

    def size(self) -> tuple[float, float]:
        """Estimate the width and height in points. The result does not depend on the fonts."""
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
    """Gives the card of a box, and remembers it for the other views that show that box."""

    def __init__(self, scale: Scale | None = None) -> None:
        self.scale = scale
        self._written: dict[Any, Card] = {}

    def __call__(self, box: Box) -> Card:
        part = box.part
        labels = [row.label for row in box.rows] if isinstance(part, Group) else ()
        key = (part, box.is_outside, *labels)
        if key not in self._written:
            card = self._group(part, box) if isinstance(part, Group) else self._entry(part, box)
            self._written[key] = card
        return self._written[key]

    def _entry(self, x: Entry, box: Box) -> Card:
        card = Card("input" if box.is_outside and x.role == "op" else x.role)
        if x.role == "constant":
            card.heading(LINE, numbers.number(x.value))
            card.values = card.gradients = [range(0)]
            return card
        name, defined = shortened(x.name), shortened(definition(x)) if box.ops else ""
        if not defined:
            card.heading(NAME, name)
        elif len(x.name + defined) <= 12:
            card.heading(EQUATION, name, f" = {defined}")
        else:
            card.heading(EQUATION, name, " =")
            card.heading(LINE, defined)

        if numbers.is_summarised(x.value):
            card.form.append((card.cell(LABEL, "shape"), card.cell(SHAPE, numbers.shape(x.value))))
        label = card.cell(LABEL, "value")
        card.form.append((label, card.numbers(numbers.lines(x.value), VALUE_INK, card.values)))
        if x.gradient is None:
            card.gradients.append(range(0))
        else:
            card.form.append((card.cell(LABEL, "grad"), self._gradient(card, box.rows[0])))
        return card

    def _group(self, group: Group, box: Box) -> Card:
        card = Card("folded" if not box.is_outside else "input")
        shapes = [_shape(row) for row in box.rows]
        has_gradients = any(x.gradient is not None for row in box.rows for x in row.entries)
        heads = [" ", *["shape"] * any(shapes), "value", *["grad"] * has_gradients]
        card.heading(Cell((TITLE,), "center", len(heads)), shortened(group.title))
        if detail := contents(group):
            card.heading(Cell((NOTE,), "center", len(heads)), shortened(detail))
        if box.rows:
            card.form.append(tuple(card.cell(COLUMN_HEAD, head) for head in heads))
        for row, shape in zip(box.rows, shapes, strict=True):
            role = row.entries[0].role
            style = Style(bold=role == "op") if len(row.entries) == 1 else Style(size=SMALL)
            label = Cell((style,), "right", fill=ROW_FILLS.get(role, ""))
            cells = [card.cell(label, shortened(row.label))]
            if any(shapes):
                cells.append(card.cell(COLUMN_HEAD, shape or " "))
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
    """Write a row's values or gradients. In a row of several entries, None counts as zeros."""
    if len(row.entries) == 1:
        return numbers.lines(numbers_of(row.entries[0]))
    found = [_zeros(x) if (n := numbers_of(x)) is None else n for x in row.entries]
    return [numbers.summary(_joined(found))]


def _zeros(x: Entry) -> Any:
    return 0.0 if type(x.value) is float else np.zeros(x.shape)


def _joined(arrays: Iterable[Any]) -> Any:
    """All the entries of some numbers and arrays, as one vector."""
    arrays = [array for array in arrays if array is not None]
    is_flat = all(type(array) is float for array in arrays)
    return np.array(arrays) if is_flat else np.concatenate(arrays, axis=None)


def _shape(row: Row) -> str:
    value = row.entries[0].value
    return numbers.shape(value) if len(row.entries) == 1 and numbers.is_summarised(value) else ""


def contents(group: Group) -> str:
    """Describe a closed group in a few words, such as `4 tanh neurons, 3 examples`."""
    detail = group.detail
    if not detail and group.ops and group.kind in ("stretch", "layer", "function"):
        kinds = Counter(x.op_name.removeprefix(USERS_OP).removesuffix("_t") for x in group.ops)
        detail = ", ".join(name if n == 1 else f"{n:,} × {name}" for name, n in kinds.items())
        detail = detail if len(detail) <= 24 else numbers.count(len(group.ops), "op")
    times = f"{group.rounds:,} {'examples' if group.parameters else 'calls'}"
    return ", ".join(filter(None, [detail, times * (group.rounds > 1)]))


def shortened(words: str) -> str:
    return words if len(words) <= LONGEST_LINE else words[: LONGEST_LINE - 1] + "…"


def decades(root: Group) -> Scale | None:
    """The powers of ten below the smallest gradient and above the largest one."""
    sizes = (numbers.magnitude(x.gradient) for x in entries_in(root) if x.gradient is not None)
    logs = [math.log10(size) for size in sizes if 0 < size < math.inf]
    if not logs:
        return None
    high = math.ceil(max(logs))
    return min(math.floor(min(logs)), high - 2), high


def heat(log_size: float, scale: Scale) -> tuple[str, str]:
    """The background for a gradient of size 10 ** log_size, and a text colour to go on it."""
    low, high = scale
    shade = round(max(0, (log_size - low) / (high - low)) * (len(HEAT) - 1))
    return HEAT[shade], INK if shade < 4 else PAPER
