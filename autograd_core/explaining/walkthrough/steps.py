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
    """The steps of one backward pass, in order, as `explain` returns them.

    It prints as a table, and shows itself in a notebook as a page with a Next button.

    Examples
    --------
    >>> x = ag.Value(2.0, name="x")
    >>> [step.parent_name for step in ag.explain(x**2 + x)]
    ['v₁', 'x', 'x']
    """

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
        """Write the walkthrough as a web page: a single file, which needs no network.

        Parameters
        ----------
        path : str or path
            The file to write. It must end in .html.
        """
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
    """List the backward pass from y step by step, with one step for each use of the chain rule.

    `explain` runs its own backward pass, so it neither reads nor changes any `.grad`.

    Parameters
    ----------
    y : Value or Tensor
        The result, such as a loss. It must be tracked.
    depth : int, optional
        How many levels of groups are open when the page starts.
    layers : {"cluster", "fold", None}, default "cluster"
        "fold" keeps layers and neurons closed on the page. None ignores all groups.
    parameters : iterable of Value or Tensor, optional
        The leaves to draw as parameters, as for `draw`.
    gradient : array_like with the shape of y, optional
        The gradient of y itself. It is needed if y has several entries.
    max_nodes : int, optional
        Open groups as long as the page starts with at most this many boxes.

    Returns
    -------
    Walkthrough
        A sequence of steps, each with `node`, `parent`, `upstream`, `local`, `rule`,
        `contribution` and `total`. It prints as a table. In a notebook, or after
        `.save("y.html")`, it is a page that steps through the forward and the backward pass.

    Examples
    --------
    >>> x = ag.Value(2.0, name="x")
    >>> steps = ag.explain(x**2 + x)
    >>> steps[-1].rule, steps[-1].contribution, steps[-1].total
    ('2 × x', 4.0, 5.0)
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
