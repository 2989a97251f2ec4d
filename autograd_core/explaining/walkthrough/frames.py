"""The frames of a walkthrough: what the page shows and says after each click on Next."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .. import numbers
from ..entries import Entry
from ..formulas.wording import definition, equation, worked
from ..graphs.cards import contents, row_lines
from ..graphs.diagram import Diagram
from ..graphs.passes import Passes, Step
from ..graphs.tree import Group
from ..graphs.view import Box, Row

Frame = dict[str, Any]  # pages/story.js shows it
Term = tuple[str, str, str]  # one piece of the equation under the picture: kind, caption, text
Place = tuple[int, int]  # the number of a box, and of one of its rows
Write = tuple[int, int, str]  # a box, the number of one of its texts, and the new text

MOST_TERMS = 3  # on each side of an arrow. The boxes show the rest.
EQUALS, TIMES, ARROW, DOTS = (("sign", "", sign) for sign in "=×→…")


class Story:
    """The frames of one view. They mention only what the view shows.

    Each running total is the sum of the contributions that earlier frames have shown.
    """

    def __init__(self, diagram: Diagram, passes: Passes) -> None:
        self.view, self.cards, self.passes = diagram.view, diagram.cards, passes
        self.boxes = self.view.boxes
        self.rows = {
            (i, k): row for i, box in enumerate(self.boxes) for k, row in enumerate(box.rows)
        }
        self.place_of = {x: place for place, row in self.rows.items() for x in row.entries}
        self.edge_of = {
            link: k for k, links in enumerate(self.view.edges.values()) for link in links
        }
        y = passes.output
        self.loss_name = y.name if np.size(y.value) == 1 else "L"
        self.totals: dict[Entry, Any] = {}
        self.frames: list[Frame] = []
        self._forward()
        self._backward()

    def _add(self, phase: str, title: str, terms: list[Term], **marks: Any) -> None:
        self.frames.append({"phase": phase, "title": title, "terms": terms, **marks})

    def _results(self, i: int) -> list[Place]:
        """The rows that box i computes."""
        box = self.boxes[i]
        return [(i, k) for k, row in enumerate(box.rows) if box.ops and row.entries[0].role == "op"]

    def _forward(self) -> None:
        results = {i: self._results(i) for i, box in enumerate(self.boxes) if box.ops}
        given = [i for i in range(len(self.boxes)) if i not in results]
        write = self._write_values(p for p in self.rows if p not in results.get(p[0], ()))
        self._add("Forward", "Start from the given values.", [], reveal=given, write=write)
        for i, places in results.items():
            box = self.boxes[i]
            terms: list[Term] = []
            if isinstance(box.part, Group):
                title = f"Compute {': '.join(filter(None, [box.full_title, contents(box.part)]))}."
            else:
                title = f"Compute {equation(box.part)}."
                if not any(source.shape for source in box.part.inputs):
                    terms = [("plain", definition(box.part), worked(box.part)), EQUALS]
            for row in map(self.rows.__getitem__, places[:MOST_TERMS]):
                terms.append(("value", row.label, _text(row, lambda x: x.value)))
            edges = self._edges([(x, k) for x in box.ops for k in range(len(x.inputs))])
            write = self._write_values(places)
            self._add("Forward", title, terms, reveal=[i], to=i, edges=edges, write=write)

    def _backward(self) -> None:
        # Steps that start outside this view: those to its results, and those to its inputs.
        inside = {x for box in self.boxes for x in box.ops}
        to_results: list[Step] = []
        to_inputs: list[Step] = []
        for x in self.place_of:
            steps = [step for step in self.passes.steps_to.get(x, ()) if step._entry not in inside]
            (to_results if x in inside else to_inputs).extend(steps)

        y, group = self.passes.output, self.view.group.title
        if y in self.place_of and y.gradient is not None:
            self.totals[y] = y.gradient
            self._show_totals(f"Start from the gradient of {y.name} itself.", [self.place_of[y]])
        title = f"The ops after {group} pass these gradients back to it."
        self._show_totals(title, self._accumulate(to_results))
        for i in reversed(range(len(self.boxes))):
            for steps in self._transfers(i):
                self._transfer(i, steps)
        self._show_totals(
            f"Uses outside {group} add their contributions.", self._accumulate(to_inputs)
        )

    def _show_totals(self, title: str, places: list[Place]) -> None:
        if places:
            terms = self._gradients(places, self.totals.get)
            self._add("Backward", title, terms, to=places[0][0], write=self._write_totals(places))

    def _transfers(self, i: int) -> list[list[Step]]:
        """The steps that leave box i, in one list for each frame."""
        box, steps_from = self.boxes[i], self.passes.steps_from
        steps = [
            s for x in reversed(box.ops) for s in steps_from.get(x, ()) if s._input in self.place_of
        ]
        if box.is_one_op:
            return [[step] for step in steps]
        by_box: dict[int, list[Step]] = defaultdict(list)
        for step in steps:
            by_box[self.place_of[step._input][0]].append(step)
        return [by_box[k] for k in sorted(by_box, key=lambda k: k != i)]  # its own weights first

    def _accumulate(self, steps: list[Step]) -> list[Place]:
        """Add the steps' contributions to the totals, and return the rows that change."""
        _add_contributions(steps, self.totals)
        return sorted({self.place_of[step._input] for step in steps})

    def _transfer(self, source: int, steps: list[Step]) -> None:
        """Add a frame in which one box passes gradient to another, or to its own leaves."""
        box, step = self.boxes[source], steps[0]
        earlier = {s._input: self.totals[s._input] for s in steps if s._input in self.totals}
        places = self._accumulate(steps)
        target, row = places[0][0], self.rows[places[0]]
        sender = box.full_title if isinstance(box.part, Group) else equation(box.part)
        title = f"{sender} passes its gradient back to {self._receiver(box, places)}."

        if len(steps) == 1 and box.part is step._entry and len(row.entries) == 1:
            terms = self._chain_rule(step)
            if not _is_finite(step.local) and _is_finite(step.contribution):
                title += " A branch that was not selected passes back 0."
        else:
            upstream = self._gradients(self._results(source), lambda x: x.gradient, "upstream ")
            passed = _add_contributions(steps, {})
            is_part = len(steps) < sum(len(self.passes.steps_to[x]) for x in passed)
            lead = "contribution to " if is_part else ""
            terms = [*upstream[:1], ARROW, *self._gradients(places, passed.get, lead)]
        if earlier:
            title += " Paths meet here, so they add up."
        if earlier and len(places) == 1:
            total = _text(row, self.totals.get)
            if len(row.entries) == 1 and not step._input.shape:
                old, new = earlier[step._input], _add_contributions(steps, {})[step._input]
                total = f"{numbers.block(old)} + {numbers.block(new)} = {total}"
                total = total.replace("+ −", "− ")
            terms += [ARROW, ("gradient", f"running total of {self._partial(row.label)}", total)]
        edges = self._edges([(s._entry, s._position) for s in steps])
        write = self._write_totals(places)
        self._add("Backward", title, terms, source=source, to=target, edges=edges, write=write)

    def _receiver(self, sender: Box, places: list[Place]) -> str:
        box, row = self.boxes[places[0][0]], self.rows[places[0]]
        if box is sender:
            return "its own parameters" if row.entries[0].role == "parameter" else "its own inputs"
        title = box.full_title
        return title if len(places) > 1 or row.label == title else f"{row.label} in {title}"

    def _chain_rule(self, step: Step) -> list[Term]:
        node, upstream, caption = step.node_name, numbers.block(step.upstream), "contribution"
        terms: list[Term]
        if step.local is None:
            first = ("gradient", f"upstream g = {self._partial(node)}", upstream)
            terms = [first, ARROW, ("plain", "the op's rule", step.rule)]
        else:
            local, name = numbers.block(step.local), f"local ∂{node}/∂{step.parent_name}"
            first = ("gradient", f"upstream {self._partial(node)}", upstream)
            terms = [
                first,
                TIMES,
                ("plain", name + f" = {step.rule}" * (step.rule != local), local),
            ]
            if step._entry.shape != step._input.shape:
                caption += ", summed over the copies"
        return [*terms, EQUALS, ("gradient", caption, numbers.block(step.contribution))]

    def _partial(self, name: str) -> str:
        return f"∂{self.loss_name}/∂{name}"

    def _gradients(
        self, places: list[Place], of: Callable[[Entry], Any], lead: str = ""
    ) -> list[Term]:
        terms: list[Term] = []
        for row in map(self.rows.__getitem__, places[:MOST_TERMS]):
            label = row.label if len(row.entries) == 1 else f"({row.label})"
            if any(of(x) is not None for x in row.entries):
                terms.append(("gradient", lead + self._partial(label), _text(row, of)))
        return terms + [DOTS] * (len(places) > MOST_TERMS)

    def _edges(self, links: list[tuple[Entry, int]]) -> list[int]:
        return sorted({self.edge_of[link] for link in links if link in self.edge_of})

    def _write_values(self, places: Iterable[Place]) -> list[Write]:
        return [(i, s, self.cards[i].words[s]) for i, k in places for s in self.cards[i].values[k]]

    def _write_totals(self, places: list[Place]) -> list[Write]:
        writes = []
        for i, k in places:
            lines = row_lines(self.rows[i, k], self.totals.get)
            for slot, line in zip(self.cards[i].gradients[k], lines, strict=True):
                writes.append((i, slot, line))
        return writes


def _add_contributions(steps: list[Step], totals: dict[Entry, Any]) -> dict[Entry, Any]:
    for step in steps:
        so_far = totals.get(step._input)
        totals[step._input] = step.contribution if so_far is None else so_far + step.contribution
    return totals


def _is_finite(x: Any) -> bool:
    return x is None or (math.isfinite(x) if type(x) is float else np.isfinite(x).all())


def _text(row: Row, of: Callable[[Entry], Any]) -> str:
    return numbers.block(of(row.entries[0])) if len(row.entries) == 1 else row_lines(row, of)[0]
