"""Derivatives of the body of a loop or a branch. Each runs the body and traces a new program."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node, ancestors, backpropagate
from ...engine.mode import switch_mode
from ...engine.operand import shape_of
from ...ops.indexing import getitem, put
from ...ops.selection import Selection
from ...tensors.backward import fitted
from ...tensors.variable import is_tracked, untracked, variable_for, wrap
from ...tracing.program import Program, Var
from ...tracing.trace import Trace
from ..carries import converted
from ..forward import push_forward
from ..tape import Tape
from .base import OUTPUT, Marks, Weight, Weights, marked, zeros_like

LARGE = 64  # entries of an array


def program_of(f: Callable[..., Sequence[Any]], like: Sequence[Any]) -> Program:
    """The program of a function of ours, which uses nothing but its arguments."""
    program = Trace(exact=False).run(f, like)
    assert not program.reads
    return Program(program.inputs, program.equations, program.outputs).pruned()


def inputs_like(program: Program) -> list[Any]:
    return list(map(zeros_like, program.inputs))


def used_inputs(program: Program) -> list[bool]:
    used = {*program.outputs, *(x for equation in program.equations for x in equation.inputs)}
    return [x in used for x in program.inputs]


def size_of(variables: Sequence[Var]) -> int:
    """In bytes."""
    return sum(math.prod(x.shape) * x.dtype.itemsize for x in variables)


def _as_tensor(x: Any) -> Any:
    """All floats become Tensors, since a NumPy scalar that meets one gives up its precision."""
    return wrap(x) if x.dtype.kind == "f" else x


def pulled_back(
    program: Program,
    inputs: Sequence[Any],
    moving: Sequence[int],
    weights: Weights,
    cases: Sequence[set[int]] = (),
) -> tuple[list[Any], Weights]:
    """The program's outputs, and the gradients of its inputs at the positions `moving`.

    A weight that is not `needed` is 0, and the ops that lead to it alone may turn that into NaN.
    Their contributions are zeroed where they join others, which costs less than a mask on each op.
    To save even that, `cases` may list sets of weights, one of which is always needed in full.
    """
    # These have an op because a leaf would get no mask.
    nodes = {i: Node(inputs[i], True, ops.identity, [Node(inputs[i])]) for i in moving}
    given = [variable_for(nodes[i]) if i in nodes else _as_tensor(x) for i, x in enumerate(inputs)]
    with switch_mode(recording=True, transforming=True):
        ys = program.run(*given)
        roots = [ys[i] if mask is None else ops.keep(ys[i], mask) for i, _, mask, _ in weights]
    seeds = {k: y._input_node() for k, y in enumerate(roots) if is_tracked(y)}
    gradients: dict[Node, Any] = dict.fromkeys(ancestors([*nodes.values(), *seeds.values()]))
    leads_to: dict[Node, frozenset[int]] = dict.fromkeys(gradients, frozenset())  # which weights
    for k, node in seeds.items():
        seed, total = fitted(weights[k].gradient, node.value), gradients[node]
        gradients[node] = seed if total is None else total + seed
        leads_to[node] |= {k}
    flags = [weight.needed for weight in weights]
    cases = cases or [{k for k, flag in enumerate(flags) if flag is None}]

    def needed(node: Node) -> Any:
        if all(case & leads_to[node] for case in cases):
            return None
        return reduce(ops.logical_or, [flags[k] for k in sorted(leads_to[node])] or [False])

    switches: dict[Any, frozenset[int]] = {}
    for node in reversed(gradients):
        reached = leads_to[node]
        if _is_switch(node):  # in a higher derivative: what feeds it is needed only if it is on
            is_on, flag = node.inputs[1].value, needed(node)
            key = getattr(is_on, "variable", node), flag is None or reached
            if key not in switches:
                switches[key] = frozenset([len(flags)])
                flags.append(is_on if flag is None else ops.logical_and(flag, is_on))
            reached = switches[key]
        for source in filter(leads_to.__contains__, node.inputs):
            leads_to[source] |= reached

    selection, unchecked = Selection(), set()

    def fit(contribution: Any, node: Node, position: int) -> Any:
        if contribution is None:
            return None  # the outputs of an inner loop that matter do not depend on this input
        source = node.inputs[position]
        if _is_switch(node) and node not in selection.masks:
            selection.masks.pop(source, None)
        else:
            is_first = gradients[source] is None
            contribution = selection.restrict(node, position, contribution, is_first)
        contribution = fitted(contribution, source.value)
        if _only_moves(node):
            return contribution
        if leads_to[source] == leads_to[node] and not _only_moves(source):
            unchecked.add(source)
            return contribution
        return _zero_unless(needed(node), contribution)

    with np.errstate(all="ignore"):
        backpropagate(gradients, fit)
    found = []
    for i, node in nodes.items():
        total = fitted(0.0, node.value) if gradients[node] is None else gradients[node]
        total = _zero_unless(needed(node), total) if node in unchecked else total
        found.append(Weight(i, total, selection.masks.get(node), needed(node)))
    return list(map(untracked, ys)), found


def mask_like(mask: Any, shape: tuple[int, ...]) -> Any:
    """A mask as booleans of this shape. For the shape (), whether any entry matters."""
    mask = np.True_ if mask is None else ops.astype(mask, bool)
    if shape_of(mask) == shape:
        return mask
    return ops.broadcast_to(mask, shape) if shape else ops.any(mask)


def _zero_unless(needed: Any, gradient: Any) -> Any:
    return gradient if needed is None else ops.keep(gradient, needed)


def _is_switch(node: Node) -> bool:
    """Whether it keeps or zeroes a whole array, as `_zero_unless` does."""
    return node.op is ops.keep and not shape_of(node.inputs[1].value)


def _only_moves(node: Any) -> bool:
    """Whether the op makes no NaN, and its input is better left alone: it is large, or a tuple."""
    if node.op is OUTPUT:
        return True
    is_linear = node.op.kind == "linear" or node.op is ops.add
    return is_linear and math.prod(shape_of(node.inputs[0].value)) > LARGE


def indexed_inputs(program: Program) -> dict[Var, list[Var]]:
    """The large inputs that are only read and written by index, each with the entries read.

    A loop must do nothing with the whole of such an array, or its cost would grow with n².
    """
    found = {}
    for x in (x for x in program.inputs if math.prod(x.shape) > LARGE):
        versions, reads, is_indexed = {x}, list[Var](), False
        for op, inputs, _, outputs in program.equations:
            if versions.isdisjoint(inputs):
                continue
            if op.kind != "linear" and op not in (ops.add, ops.identity, ops.stop_gradient):
                break  # its rule needs the values
            is_indexed |= op in (getitem, put)
            if op is not getitem:
                versions.update(outputs)
            else:
                reads += outputs
            if any(y.dtype.kind != "f" for y in versions.intersection(inputs[1:])):
                break  # it may be an index itself
        else:
            if is_indexed and size_of(reads) < size_of([x]):
                found[x] = reads
    return found


def pushed_forward(program: Program, ins: Marks, outs: Marks) -> Program:
    """The program in which each marked input and output is followed by its tangent."""

    def run(*paired: Any) -> list[Any]:
        given = iter(paired)
        pairs = [(next(given), next(given) if mark else None) for mark in ins]

        def of_moving(*variables: Any) -> list[Any]:
            moving = iter(variables)
            return program.run(*(_as_tensor(x) if t is None else next(moving) for x, t in pairs))

        primals = [pairs[i][0] for i in marked(ins)]
        tape = Tape("grad", of_moving, primals, lambda x: wrap(x, True))
        tangents = push_forward(tape, [pairs[i][1] for i in marked(ins)])
        results = zip(tape.outputs, tangents, program.outputs, outs, strict=True)
        return [
            converted(value, zeros_like(var))
            for y, tangent, var, mark in results
            for value in ([y, tangent] if mark else [y])
        ]

    pairs = zip(inputs_like(program), ins, strict=True)
    return program_of(run, [each for x, mark in pairs for each in ([x, x] if mark else [x])])
