"""`explain`: the backward pass step by step, as a table and as a page to click through."""

from __future__ import annotations

import html
import json
import os
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .. import numbers
from ..formulas.wording import definition, worked
from ..graphs.drawing import GRADIENT_INK, MAX_NODES, VALUE_INK, Diagram, contents
from ..graphs.folding import arrange
from ..graphs.passes import Passes, Step

MOST_ROWS = 100  # a longer table leaves out its middle
Frame = dict[str, Any]  # what the page shows after one click


class Walkthrough(Sequence[Step]):
    """The steps of one backward pass, in order. It prints as a table, and saves as a page."""

    def __init__(self, passes: Passes, layers: str | None, max_nodes: int) -> None:
        self._passes = passes
        self._boxes, self._notes = arrange(passes, layers, max_nodes)

    def __len__(self) -> int:
        return len(self._passes.steps)

    def __getitem__(self, index: Any) -> Any:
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
        if path.suffix.lower() not in (".html", ".htm"):
            raise ValueError(
                f"a walkthrough is a web page, so {path.name!r} must end in .html. For an image, "
                "use ag.draw(y).save(...)."
            )
        title = html.escape(f"Backpropagation from {self._passes.output.name}")
        page = _asset("page.html").format(title=title, walkthrough=self._repr_html_())
        path.write_text(page, encoding="utf-8")

    def _repr_html_(self) -> str:
        diagram = Diagram(self._passes, self._boxes, self._notes, local=False, heat=False)
        # With no ids, any number of walkthroughs can share a page.
        svg = diagram.picture._repr_svg_()
        svg = re.sub(r'(?<=<g) id="[^"]*"|<title>.*?</title>|(?<=<a) xlink:title=" "', "", svg)
        frames = [*_forward_frames(diagram), *_backward_frames(diagram, self._passes)]
        data = {"frames": frames, "valueInk": VALUE_INK, "gradientInk": GRADIENT_INK}
        return _asset("widget.html").format(
            style=_asset("widget.css"),
            script=_asset("widget.js"),
            svg=svg,
            data=html.escape(json.dumps(data)),
        )


def explain(
    y: Any,
    *,
    layers: Literal["cluster", "fold"] | None = "cluster",
    parameters: Iterable[Any] | None = None,
    gradient: Any = None,
    max_nodes: int = MAX_NODES,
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
    passes.differentiate(gradient)
    return Walkthrough(passes, layers, max_nodes)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _cells(step: Step) -> tuple[str, ...]:
    return (
        f"{step.node_name} = {definition(step._entry)}",
        step.parent_name,
        numbers.line(step.upstream),
        f"× {'Jacobian' if step.local is None else numbers.line(step.local)}",
        f"= {numbers.line(step.contribution)}",
        numbers.line(step.total),
        step.rule,
    )


def _term(kind: str, caption: str, words: str) -> list[str]:
    """One piece of the equation under the picture, with a caption of its own."""
    return [kind, caption, words]


def _sign(sign: str) -> list[str]:
    return _term("sign", "", sign)


def _forward_frames(diagram: Diagram) -> list[Frame]:
    leaves = [i for i, box in enumerate(diagram.boxes) if not box.ops]
    frames: list[Frame] = [
        {
            "phase": "Forward",
            "title": "Start from the values that are given.",
            "terms": [],
            "reveal": leaves,
        }
    ]
    for i, (box, x) in enumerate(zip(diagram.boxes, diagram.shown, strict=True)):
        if not box.ops:
            continue
        terms = []
        if box.title:
            title = f"Compute {box.title}: {', '.join(contents(box))}."
        else:
            assert x is not None
            title = f"Compute {x.name} = {definition(x)}."
            if all(not np.ndim(source.value) for source in x.inputs):
                terms = [_term("plain", definition(x), worked(x)), _sign("=")]
        if x is not None:
            terms.append(_term("value", x.name, numbers.line(x.value)))
        links = [(op, position) for op in box.ops for position in range(len(op.inputs))]
        edges = sorted({diagram.edge_of[link] for link in links if link in diagram.edge_of})
        frames.append(
            {
                "phase": "Forward",
                "title": title,
                "terms": terms,
                "reveal": [i],
                "to": i,
                "edges": edges,
            }
        )
    return frames


def _backward_frames(diagram: Diagram, passes: Passes) -> list[Frame]:
    y = passes.output

    def partial(name: str) -> str:
        return f"∂{y.name if np.size(y.value) == 1 else 'L'}/∂{name}"

    frames: list[Frame] = [
        {
            "phase": "Backward",
            "title": f"Start from the gradient of {y.name} itself.",
            "terms": [_term("gradient", partial(y.name), numbers.line(y.gradient))],
            "to": diagram.box_of[y],
            "gradient": numbers.lines(y.gradient),
        }
    ]
    # An edge of a folded box stands for many steps, and the page shows the last of them.
    last = {diagram.edge_of.get((step._entry, step._position)): step for step in passes.steps}
    before: dict[Any, Any] = {}
    for step in passes.steps:
        earlier, before[step._input] = before.get(step._input), step.total
        edge = diagram.edge_of.get((step._entry, step._position))
        if edge is None or last[edge] is not step:
            continue
        node, parent = step.node_name, step.parent_name
        upstream = numbers.line(step.upstream)
        if step.local is None:
            terms = [
                _term("gradient", f"upstream g = {partial(node)}", upstream),
                _sign("→"),
                _term("plain", "the op's rule", step.rule),
            ]
        else:
            is_rule = step.rule != numbers.line(step.local)
            caption = f"local ∂{node}/∂{parent}" + f" = {step.rule}" * is_rule
            terms = [
                _term("gradient", f"upstream {partial(node)}", upstream),
                _sign("×"),
                _term("plain", caption, numbers.line(step.local)),
            ]
        is_summed = step.local is not None and np.shape(step.upstream) != np.shape(step.total)
        caption = "contribution" + ", summed over the copies" * is_summed
        terms += [_sign("="), _term("gradient", caption, numbers.line(step.contribution))]
        title = f"{node} = {definition(step._entry)} passes its gradient back to {parent}."
        has_nan = step.local is not None and not np.isfinite(step.local).all()
        if has_nan and np.isfinite(step.contribution).all():
            title += " A branch that was not selected passes back 0."
        if earlier is not None:
            title += " Paths meet here, so they add."
            addition = f"{numbers.line(earlier)} + {numbers.line(step.contribution)} = "
            total = addition.replace("+ −", "− ") * (not np.ndim(earlier)) + numbers.line(
                step.total
            )
            terms += [_sign("→"), _term("gradient", f"running total of {partial(parent)}", total)]
        target = diagram.box_of[step._input]
        frame = {"phase": "Backward", "title": title, "terms": terms, "edges": [edge]}
        frame |= {"from": diagram.box_of[step._entry], "to": target}  # type: ignore[dict-item]
        if diagram.shown[target] is step._input:
            frame["gradient"] = numbers.lines(step.total)
        frames.append(frame)
    return frames
