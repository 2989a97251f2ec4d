"""Forward mode: carrying tangents from a tape's inputs to its outputs, with no rules of its own.

An elementwise op has a diagonal Jacobian, which is its own transpose, so its backward rules serve.
A linear op is its own derivative. A bilinear op obeys the product rule. For any other op the
backward rule is linear in the upstream gradient, and differentiating it transposes it back.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node, live_values, numpy_float
from ..engine.operand import dtype_of, is_number, shape_of
from .tape import Structural, Tape

# These hold some entries still, and `sqrt(relu(x))` must not turn such a 0 into 0 × inf. So a
# tangent has a mask of the entries that move, as a gradient has one of those selected.
_GATES = {
    *(ops.where, ops.keep, ops.sidestep, ops.relu, ops.maximum, ops.minimum),
    *(ops.sign, ops.floor, ops.ceil, ops.rint, ops.floor_divide),
}

Moving = dict[int, Any]  # for the position of each input that moves, its tangent or its mask


def push_forward(tape: Tape, input_tangents: Sequence[Any]) -> list[Any]:
    """Each output's tangent, given each input's. None holds an input still."""
    pairs = zip(tape.inputs, input_tangents, strict=True)
    tangents: dict[Any, Any] = {x: x._fit(t) for x, t in pairs if t is not None}
    masks: dict[Any, Any] = {}
    with np.errstate(all="ignore"):
        for node in tape.order[len(tape.inputs) :]:
            assert node.op is not None
            moving = {
                position: tangents[parent]
                for position, parent in enumerate(node.parents)
                if parent in tangents and node.op.rules[position] is not None
            }
            if not moving:
                continue
            values = live_values(node) if tape.tracked else node._values
            if isinstance(node.op, Structural):
                if (
                    tangent := node.op.push_forward(values[1:], moving, **node._params)
                ) is not None:
                    tangents[node] = node._fit(tangent)
            else:
                given = {position: masks.get(node.parents[position]) for position in moving}
                tangents[node] = node._fit(_tangent(node, values, moving, given))
                masks[node] = _mask(node, given)
    return [
        tangents[y] if isinstance(y, Node) and y in tangents else _zeros_like(y)
        for y in tape.outputs
    ]


def _tangent(node: Node, values: Sequence[Any], moving: Moving, masks: Moving) -> Any:
    op = node.op
    assert op is not None
    if op.kind == "linear":
        return _linear(node, moving)
    if op.kind == "general":
        return _by_double_backward(node, values, moving)
    terms = []
    for position, tangent in moving.items():
        if op.kind == "bilinear":
            inputs = [tangent if i == position else x for i, x in enumerate(values[1:])]
            terms.append(op(*inputs, **node._params))
        else:
            term = _by_rule(node, position, tangent, values)
            terms.append(term if masks[position] is None else ops.keep(term, masks[position]))
    return reduce(ops.add, terms)


def _by_rule(node: Node, position: int, g: Any, values: Sequence[Any]) -> Any:
    assert node.op is not None
    rule = node.op.rules[position]
    assert rule is not None
    try:
        return rule(g, *values, **node._params)
    except ZeroDivisionError:  # Python floats refuse 1/0; NumPy's give inf
        return rule(*map(numpy_float, (g, *values)), **node._params)


def _linear(node: Node, moving: Moving) -> Any:
    op = node.op
    assert op is not None
    inputs = [
        moving[i] if i in moving else x if op.rules[i] is None else _zeros_like(x)
        for i, x in enumerate(node._values[1:])
    ]
    return op(*inputs, **node._params)


def _by_double_backward(node: Node, values: Sequence[Any], moving: Moving) -> Any:
    def shares(g: Any) -> list[Any]:
        parents: Any = node.parents
        return [parents[i]._fit(_by_rule(node, i, g, values)) for i in moving]

    return Tape("jvp", shares, [_zeros_like(node._values[0])]).pull_back([*moving.values()])[0]


def _mask(node: Node, masks: Moving) -> Any:
    """Which entries of the output move, given those of the inputs. None stands for all."""
    op, values = node.op, node._values
    assert op is not None
    unmasked = [mask is None for mask in masks.values()]
    if op in _GATES or (op.kind == "linear" and not all(unmasked)):
        ones = {
            i: ops.broadcast_to(1.0 if mask is None else mask * 1.0, shape_of(values[i + 1]))
            for i, mask in masks.items()
        }
        if op.kind == "linear":
            return _linear(node, ones) > 0
        return reduce(ops.add, [_by_rule(node, i, one, values) for i, one in ones.items()]) > 0
    if op.kind == "elementwise" and not any(unmasked):
        return reduce(ops.logical_or, masks.values())
    return None


def _zeros_like(x: Any) -> Any:
    if is_number(x._data if isinstance(x, Node) else x):
        return 0.0
    return np.zeros(shape_of(x), dtype_of(x))
