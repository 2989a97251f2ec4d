"""An op that holds sub-programs, and how its several outputs enter a graph.

A node has one value and one gradient. So the op becomes one `TupleNode`, whose value is the tuple
of all its outputs. Each output is a further node that takes one item of that tuple. In the backward
pass, the `TupleNode` collects their gradients, and then finds those of all its inputs at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ...engine.graph import Node
from ...engine.mode import current_mode
from ...engine.op import Op
from ...ops.defining import EachInput
from ...ops.logic import logical_and
from ...ops.selection import Masked
from ...ops.views import separate
from ...tensors.variable import CONSTANT, is_tracked, untracked, variable_for
from ...tracing.examples import example_of
from ...tracing.program import Program, Var
from ...trees import flatten, unflatten
from ..tape import Structural

# A mark for each input or output, such as whether it is tracked ("moves") or batched. A mark may
# also be a set of bits, to follow many inputs through a program at once.
Marks = Sequence[int]
Settings = dict[str, Any]


class Control(Structural):
    """A subclass says how to run, what its outputs are like, and what its derivatives are."""

    def __init__(self, name: str) -> None:
        rules = EachInput(lambda i: partial(self._contribution, i))
        super().__init__(name, "general", self.run, rules, selects=True)

    def run(self, *inputs: Any, **settings: Any) -> tuple[Any, ...]:
        """The outputs, by plain Python, from arrays or from nodes."""
        raise NotImplementedError

    def outputs_like(self, settings: Settings) -> list[Any]:
        """Zeros like the outputs."""
        raise NotImplementedError

    def reach(self, marks: Marks, settings: Settings, smooth: bool) -> tuple[Marks, Marks]:
        """The marks of the inputs at any step, and of the outputs. See `follow`."""
        raise NotImplementedError

    def pull_back(
        self, weights: Weights, node: Any, inputs: Sequence[Any], moving: Marks, settings: Settings
    ) -> dict[int, Masked]:
        """The gradient of each moving input that has one, with its mask, by position."""
        raise NotImplementedError

    def with_tangents(self, ins: Marks, outs: Marks, settings: Settings) -> Settings:
        """The settings under which each marked input and output is followed by its tangent."""
        raise NotImplementedError

    def tracked(self, inputs: Sequence[Any], settings: Settings) -> Sequence[Any]:
        """The outputs as part of a graph. A loop also keeps the values that `pull_back` needs."""
        values = list(map(untracked, inputs))
        moving = list(map(is_tracked, inputs))
        sources = [x._input_node() if is_tracked(x) else _constant(untracked(x)) for x in inputs]
        fixed = {"moving": moving, "settings": settings}
        node = TupleNode(self(*values, **settings), True, self, sources, fixed)
        node.moves = self.reach(moving, settings, True)[1]
        return [output_of(node, i) for i in range(len(node.value))]

    def __call__(self, *inputs: Any, **settings: Any) -> tuple[Any, ...]:
        mode = current_mode()
        tracer: Any = mode.tracer
        if mode.recording and any(map(is_tracked, inputs)):
            if tracer is None and not settings.get("counted"):
                return self.run(*inputs, **settings)  # an ordinary graph, which can be drawn
            return tuple(self.tracked(inputs, settings))
        values = list(map(untracked, inputs))
        if tracer is None:
            return self.run(*values, **settings)
        return tracer.record_several(self, values, settings, self.outputs_like(settings))

    def _contribution(
        self,
        position: int,
        g: Gradients,
        node: Any,
        *inputs: Any,
        moving: Marks,
        settings: Settings,
    ) -> Any:
        if g.contributions is None:
            find = partial(self.pull_back, g.weights, node, inputs, moving, settings)
            tracer: Any = current_mode().tracer
            is_ours = tracer and tracer.watches_needlessly(_ops_inside(settings))
            g.contributions = tracer.unwatched(find) if is_ours else find()
        return g.contributions.get(position)

    def push_forward(
        self, inputs: Sequence[Any], tangents: dict[int, Any], moving: Marks, settings: Settings
    ) -> dict[int, Any]:
        """The tangent of each output that moves, given those of some inputs."""
        ins, outs = self.reach([i in tangents for i in range(len(inputs))], settings, True)
        paired = []
        for i, x in enumerate(inputs):
            paired.append(x)
            if ins[i]:
                paired.append(tangents[i] if i in tangents else zeros_like(Var(example_of(x))))
        results = self(*paired, **self.with_tangents(ins, outs, settings))
        return {i: results[i + rank + 1] for rank, i in enumerate(marked(outs))}


class TupleNode(Node):
    """The node of all the outputs of one loop or branch."""

    __slots__ = ("moves",)
    moves: Marks  # which outputs have a derivative


def _constant(value: Any) -> Node:
    node = Node(separate(value, [value]))
    node.number = CONSTANT
    return node


class Weight(NamedTuple):
    """The gradient at one position. If only a part is used, `mask` and `needed` say which."""

    position: int
    gradient: Any
    mask: Any = None  # for each entry
    needed: Any = None  # one boolean for the whole array

    @property
    def full_mask(self) -> Any:
        """Both masks in one, or None."""
        if self.mask is None or self.needed is None:
            return self.needed if self.mask is None else self.mask
        return logical_and(self.mask, self.needed)


Weights = list[Weight]


def taken_apart(weights: Weights) -> tuple[list[Any], Callable[[Sequence[Any]], Weights]]:
    """The weights' arrays, and a function that rebuilds the weights from other arrays."""
    arrays, structure = flatten([weight[1:] for weight in weights])

    def rebuild(others: Sequence[Any]) -> Weights:
        pairs = zip(weights, unflatten(structure, others), strict=True)
        return [Weight(weight.position, *rest) for weight, rest in pairs]

    return arrays, rebuild


@dataclass
class Gradients:
    """The gradient of a `TupleNode`."""

    weights: Weights
    contributions: dict[int, Masked] | None = None

    def __add__(self, other: Gradients) -> Gradients:
        return Gradients(self.weights + other.weights)

    def selecting(self, mask: Any) -> Gradients:
        return Gradients([weight._replace(mask=mask) for weight in self.weights])


OUTPUT = Structural(
    "output",
    "general",
    lambda outputs, position: outputs[position],
    [lambda g, y, node, position: Gradients([Weight(position, g)])],
)
OUTPUT.push_forward = lambda inputs, tangents, position: tangents[0].get(position)


def output_of(node: Any, position: int) -> Any:
    """One output, from a `TupleNode` or from its value."""
    if not isinstance(node, TupleNode):
        return node[position]
    if not node.moves[position]:
        return separate(node.value[position], node.value)
    return variable_for(Node(node.value[position], True, OUTPUT, [node], {"position": position}))


def _ops_inside(settings: Settings) -> Iterator[Op]:
    """The ops of a loop's or a branch's programs, and of the loops and branches in those."""
    for program in settings.values():
        for op, _, inner, _ in program.equations if isinstance(program, Program) else ():
            yield from _ops_inside(inner) if isinstance(op, Control) else [op]


def parts(inputs: Any, settings: Settings) -> tuple[Any, Any, Any]:
    """One item for each input of a scan, as (fixed, carry, xs)."""
    first, last = settings["fixed"], settings["fixed"] + settings["carries"]
    return inputs[:first], inputs[first:last], inputs[last:]


def follow(program: Program, marks: Marks, smooth: bool) -> list[int]:
    """For each output, the marks of the inputs that it uses. `smooth` follows only derivatives."""
    known = dict(zip(program.inputs, marks, strict=True))
    for op, inputs, settings, outputs in program.equations:
        given = [known.get(x, 0) for x in inputs]
        if not any(given):
            continue
        if isinstance(op, Control):
            made = op.reach(given, settings, smooth)[1]
        else:
            made = [union([m for i, m in enumerate(given) if not smooth or op.rules[i]])]
        for y, mark in zip(outputs, made, strict=True):
            known[y] = mark if not smooth or y.dtype.kind == "f" else 0
    return [known.get(y, 0) for y in program.outputs]


def follow_round(body: Program, marks: Marks, carry: range, smooth: bool) -> tuple[Marks, Marks]:
    """`follow` for a loop, whose first outputs become the next step's inputs at `carry`."""
    ins = list(marks)
    while True:
        outs, before = follow(body, ins, smooth), list(ins)
        for i, position in enumerate(carry):
            outs[i] = ins[position] = ins[position] | outs[i]
        if ins == before:
            return ins, outs


def union(marks: Marks) -> int:
    total = 0
    for mark in marks:
        total |= mark
    return total


def marked(marks: Marks) -> list[int]:
    return [i for i, mark in enumerate(marks) if mark]


def zeros_like(var: Var) -> Any:
    return Var(var.blank()).blank()  # even for a constant
