"""`explain`: the backward pass step by step, as a table and as a page to click through."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, overload

from numpy.typing import ArrayLike

from ...tensors.variable import Variable
from .. import numbers
from ..formulas.wording import equation
from ..graphs.atlas import Atlas
from ..graphs.passes import Passes, Step
from ..graphs.picture import or_advice, sheet
from ..pages.widget import PAGE_SUFFIXES, save_page, widget
from .frames import Story

MOST_ROWS = 100  # a longer table leaves out its middle


class Walkthrough(Sequence[Step]):
    """The steps of one backward pass, in order. It prints as a table, and saves as a page."""

    def __init__(self, atlas: Atlas) -> None:
        self._atlas, self._passes = atlas, atlas.passes
        self._title = f"Backpropagation from {atlas.passes.output.name}"

    def __len__(self) -> int:
        return len(self._passes.steps)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        return self._passes.steps[index]

    def __repr__(self) -> str:
        rows: list[tuple[str, ...]] = [
            ("step", "from", "to", "upstream", "× local", "= contribution", "total", "rule")
        ]
        half = MOST_ROWS // 2
        for i, step in enumerate(self):
            if i < half or i >= len(self) - half:
                rows.append((str(i + 1), *_cells(step)))
            elif i == half:
                rows.append(("…", f"{len(self) - MOST_ROWS:,} more", *[""] * 6))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the walkthrough as one .html file that needs nothing else."""
        path = Path(path)
        if path.suffix.lower() not in PAGE_SUFFIXES:
            raise ValueError(
                f"a walkthrough is a web page, so {path.name!r} must end in .html. For an image, "
                "use ag.draw(y).save(...)."
            )
        save_page(path, self._title, self._viewer())

    def _viewer(self) -> str:
        atlas, passes = self._atlas, self._passes
        first = atlas.first()
        data = atlas.views(first, lambda diagram: Story(diagram, passes).frames)
        data["title"] = self._title
        return widget("viewer", data, [sheet(atlas.captioned(first, []))])

    def _repr_html_(self) -> str:
        return or_advice(self._viewer)


def explain(
    y: Variable,
    *,
    depth: int | None = None,
    layers: Literal["cluster", "fold"] | None = "cluster",
    parameters: Iterable[Variable] | None = None,
    gradient: ArrayLike | None = None,
    max_nodes: int | None = None,
) -> Walkthrough:
    """The backward pass from y as a sequence of steps, one for each use of the chain rule.

    Each step has `node`, `parent`, `upstream`, `local`, `rule`, `contribution` and `total`.
    The result prints as a table. In a notebook, or after `.save("y.html")`, it is a page that
    steps through both passes. The options are those of `draw`. No `.grad` is read or changed.
    """
    passes = Passes(y, "explain", parameters)
    if not y.requires_grad:
        raise ValueError(
            "explain: this result depends on nothing that is tracked. Make the inputs with "
            "requires_grad=True, and compute it outside no_grad()."
        )
    if y.size != 1 and gradient is None:
        raise ValueError(
            f"explain: expected one number, got shape {y.shape}. Reduce it with .sum() or "
            ".mean(), or pass gradient= with that shape."
        )
    atlas = Atlas(passes, layers, max_nodes, depth)
    passes.differentiate(gradient)
    return Walkthrough(atlas)


def _cells(step: Step) -> tuple[str, ...]:
    return (
        equation(step._entry),
        step.parent_name,
        numbers.line(step.upstream),
        f"× {'Jacobian' if step.local is None else numbers.line(step.local)}",
        f"= {numbers.line(step.contribution)}",
        numbers.line(step.total),
        step.rule,
    )
