"""What the page says at each click: it tells only of the boxes in view."""

from __future__ import annotations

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
from ..graphs.view import Row

Frame = dict[str, Any]
Term = tuple[str, str, str]  # one piece of the equation under the picture: kind, caption, words
Place = tuple[int, int]  # a box, and one of its rows
MOST_TERMS = 3  # on each side of an arrow. The boxes show the rest.


def _sign(sign: str) -> Term:
    return "sign", "", sign


class Story:
    """Both passes through one view. Each total is the sum of contributions that it has shown."""

    def __init__(self, diagram: Diagram, passes: Passes) -> None:
        self.view, self.cards, self.passes = diagram.view, diagram.cards, passes
        self.places = [
            (i, k) for i, box in enumerate(self.view.boxes) for k in range(len(box.rows))
        ]
        self.place_of = {x: place for place in self.places for x in self._row(place).entries}
        self.edge_of = {
            link: k for k, links in enumerate(self.view.edges.values()) for link in links
        }
        self.totals: dict[Entry, Any] = {}
        self.frames: list[Frame] = []
        self._forward()
        self._backward()

    def _row(self, place: Place) -> Row:
        return self.view.boxes[place[0]].rows[place[1]]

    def _add(self, phase: str, title: str, terms: list[Term], **marks: Any) -> None:
        self.frames.append({"phase": phase, "title": title, "terms": terms, **marks})

    def _forward(self) -> None:
        boxes = self.view.boxes
        computed = {
            p for p in self.places if boxes[p[0]].ops and self._row(p).entries[0].role == "op"
        }
        given = [i for i, box in enumerate(boxes) if not box.ops]
        values = self._values(p for p in self.places if p not in computed)
        self._add(
            "Forward", "Start from the values that are given.", [], reveal=given, write=values
        )
        for i, box in enumerate(boxes):
            if not box.ops:
                continue
            results = [(i, k) for k in range(len(box.rows)) if (i, k) in computed]
            terms: list[Term] = []
            if isinstance(box.part, Group):
                title = f"Compute {': '.join(filter(None, [box.full_title, contents(box.part)]))}."
            else:
                title = f"Compute {equation(box.part)}."
                if all(not np.ndim(source.value) for source in box.part.inputs):
                    terms = [("plain", definition(box.part), worked(box.part)), _sign("=")]
            for row in map(self._row, results[:MOST_TERMS]):
                terms.append(("value", row.label, _line(row, lambda x: x.value)))
            edges = self._edges((x, k) for x in box.ops for k in range(len(x.inputs)))
            write = self._values(results)
            self._add("Forward", title, terms, reveal=[i], to=i, edges=edges, write=write)

    def _values(self, places: Iterable[Place]) -> list[Any]:
        return [(i, s, self.cards[i].words[s]) for i, k in places for s in self.cards[i].values[k]]

    def _edges(self, links: Iterable[tuple[Entry, int]]) -> list[int]:
        return sorted({self.edge_of[link] for link in links if link in self.edge_of})

    def _backward(self) -> None:
        boxes = self.view.boxes
        inside = {x for box in boxes for x in box.ops}
        brought: list[Step] = []  # by the rest of the graph, to this group's results
        added: list[Step] = []  # and to what it shares with this group
        for x in self.place_of:
            for step in self.passes.steps_to.get(x, ()):
                if step._entry not in inside:
                    (brought if x in inside else added).append(step)

        y = self.passes.output
        if y in self.place_of and y.gradient is not None:
            self.totals[y] = y.gradient
            place, title = self.place_of[y], f"Start from the gradient of {y.name} itself."
            terms = self._gradients([place], self.totals.get)
            self._add("Backward", title, terms, to=place[0], write=self._written([place]))
        self._from_outside(brought, "What follows {} passes these gradients back to it.")
        for i, box in reversed(list(enumerate(boxes))):
            transfers: dict[Any, list[Step]] = defaultdict(list)
            for x in reversed(box.ops):
                is_few = box.part is x and len(x.inputs) <= 4
                for step in self.passes.steps_from.get(x, ()):
                    if step._input in self.place_of:
                        transfers[step if is_few else self.place_of[step._input][0]].append(step)
            for key in sorted(transfers, key=lambda key: key != i):  # its own weights first
                self._transfer(i, transfers[key])
        self._from_outside(added, "Uses outside {} add their shares.")

    def _from_outside(self, steps: list[Step], title: str) -> None:
        if steps:
            places = self._take(steps)
            title = title.format(self.view.group.title)
            terms = self._gradients(places, self.totals.get)
            self._add("Backward", title, terms, to=places[0][0], write=self._written(places))

    def _take(self, steps: list[Step]) -> list[Place]:
        """Add the steps' contributions to the totals, and list the rows that change."""
        self.totals |= _sums(steps, {s._input: self.totals.get(s._input) for s in steps})
        return sorted({self.place_of[step._input] for step in steps})

    def _transfer(self, source: int, steps: list[Step]) -> None:
        """One box passes gradient to another, or to the leaves that it holds itself."""
        box, step = self.view.boxes[source], steps[0]
        earlier = {s._input: self.totals[s._input] for s in steps if s._input in self.totals}
        places = self._take(steps)
        target, row = places[0][0], self._row(places[0])
        whom = row.label if len(places) == 1 else self.view.boxes[target].full_title
        if target == source:
            whom = "its own parameters" if row.entries[0].role == "parameter" else "what it holds"
        elif len(places) == 1 and whom != self.view.boxes[target].full_title:
            whom += f" in {self.view.boxes[target].full_title}"
        who = box.full_title if isinstance(box.part, Group) else equation(box.part)
        title = f"{who} passes its gradient back to {whom}."

        if len(steps) == 1 and box.part is step._entry and len(row.entries) == 1:
            terms = self._chain_rule(step)
            has_nan = step.local is not None and not np.isfinite(step.local).all()
            if has_nan and np.isfinite(step.contribution).all():
                title += " A branch that was not selected passes back 0."
        else:
            rows = [(source, k) for k, r in enumerate(box.rows) if r.entries[0].role == "op"]
            terms = self._gradients(rows, lambda x: x.gradient, "upstream ")[:1]
            reached = {s._input for s in steps}
            is_part = len(steps) < sum(len(self.passes.steps_to[x]) for x in reached)
            shares = self._gradients(places, _sums(steps, {}).get, "share of " * is_part)
            terms += [_sign("→"), *shares]
        if earlier:
            title += " Paths meet here, so they add."
        if earlier and len(places) == 1:
            total = _line(row, self.totals.get)
            if len(row.entries) == 1 and not np.ndim(step.contribution):
                share = _sums(steps, {})[step._input]
                both = f"{numbers.block(earlier[step._input])} + {numbers.block(share)}"
                total = f"{both.replace('+ −', '− ')} = {total}"
            terms += [
                _sign("→"),
                ("gradient", f"running total of {self._partial(row.label)}", total),
            ]
        edges = self._edges((s._entry, s._position) for s in steps)
        marks = {"from": source, "to": target, "edges": edges, "write": self._written(places)}
        self._add("Backward", title, terms, **marks)

    def _chain_rule(self, step: Step) -> list[Term]:
        node, parent, upstream = step.node_name, step.parent_name, numbers.block(step.upstream)
        terms: list[Term]
        if step.local is None:
            first = ("gradient", f"upstream g = {self._partial(node)}", upstream)
            terms = [first, _sign("→"), ("plain", "the op's rule", step.rule)]
        else:
            local = numbers.block(step.local)
            caption = f"local ∂{node}/∂{parent}" + f" = {step.rule}" * (step.rule != local)
            first = ("gradient", f"upstream {self._partial(node)}", upstream)
            terms = [first, _sign("×"), ("plain", caption, local)]
        is_summed = step.local is not None and np.shape(step.upstream) != np.shape(step.total)
        caption = "contribution" + ", summed over the copies" * is_summed
        return [*terms, _sign("="), ("gradient", caption, numbers.block(step.contribution))]

    def _partial(self, name: str) -> str:
        y = self.passes.output
        return f"∂{y.name if np.size(y.value) == 1 else 'L'}/∂{name}"

    def _gradients(
        self, places: list[Place], of: Callable[[Entry], Any], lead: str = ""
    ) -> list[Term]:
        terms: list[Term] = []
        for row in map(self._row, places[:MOST_TERMS]):
            label = row.label if len(row.entries) == 1 else f"({row.label})"
            if any(of(x) is not None for x in row.entries):
                terms.append(("gradient", lead + self._partial(label), _line(row, of)))
        return terms + [_sign("…")] * (len(places) > MOST_TERMS)

    def _written(self, places: list[Place]) -> list[Any]:
        return [
            (i, slot, line)
            for i, k in places
            for slot, line in zip(
                self.cards[i].gradients[k],
                row_lines(self._row((i, k)), self.totals.get),
                strict=True,
            )
        ]


def _sums(steps: list[Step], totals: dict[Entry, Any]) -> dict[Entry, Any]:
    for step in steps:
        so_far = totals.get(step._input)
        totals[step._input] = step.contribution if so_far is None else so_far + step.contribution
    return totals


def _line(row: Row, of: Callable[[Entry], Any]) -> str:
    return numbers.block(of(row.entries[0])) if len(row.entries) == 1 else row_lines(row, of)[0]
