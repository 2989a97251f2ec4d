"""The entries of arrays, packed for the viewer's tables."""

from __future__ import annotations

from base64 import b64encode
from typing import Any

import numpy as np

from .. import numbers
from ..entries import Entry
from .diagram import Diagram

MOST_BYTES = 4_000_000  # of arrays in one page, which a notebook has to store


class Tables:
    """Gives each array of a graph a number, by which the views refer to it."""

    def __init__(self, entries: list[Entry]) -> None:
        arrays = [x for x in entries if isinstance(x.value, np.ndarray) and x.value.ndim]
        # If they do not all fit, keep the parameters, and then the small arrays.
        arrays.sort(key=lambda x: (x.role != "parameter", x.value.size))
        self.number_of = {x: k for k, x in enumerate(x for x in arrays if x.value.size)}

    def links(self, diagram: Diagram) -> list[tuple[int, int, list[int]]]:
        """For each array in a view: its box, its number, and which texts are links to it."""
        links = []
        for i, (box, card) in enumerate(zip(diagram.view.boxes, diagram.cards, strict=True)):
            for k, row in enumerate(box.rows):
                if len(row.entries) == 1 and (x := row.entries[0]) in self.number_of:
                    is_link = numbers.is_summarised(x.value)
                    texts = [*card.values[k], *card.gradients[k]] if is_link else []
                    links.append((i, self.number_of[x], texts))
        return links

    def data(self) -> list[dict[str, Any]]:
        """Each array's name and shape, with its values and gradients if the page has room."""
        tables, room = [], MOST_BYTES
        for x in self.number_of:
            table = {"name": x.name, "shape": x.value.shape}
            arrays = [np.asarray(a) for a in (x.value, x.gradient) if a is not None]
            if (size := sum(a.size * _stored_type(a).itemsize for a in arrays)) <= room:
                room -= size
                is_whole = x.value.dtype.kind in "iu"  # whole numbers are not rounded
                table["longest"] = is_whole and max(len(str(f(x.value))) for f in (np.min, np.max))
                table["numbers"] = [_packed(a) for a in arrays]
            tables.append(table)
        return tables


def _stored_type(array: Any) -> np.dtype[Any]:
    """The type that JavaScript reads this array as: one of `TYPES` in table.js."""
    kind = array.dtype.kind
    size = 1 if kind == "b" else 4 if kind == "f" and array.itemsize <= 4 else 8
    return np.dtype(f"<{kind}{size}")


def _packed(array: Any) -> tuple[str, str]:
    stored = _stored_type(array)
    return stored.str[1:], b64encode(array.astype(stored).tobytes()).decode()
