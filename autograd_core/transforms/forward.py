"""Forward mode: carrying tangents from a tape's inputs to its outputs, with no rules of its own.

An elementwise op has a diagonal Jacobian, which is its own transpose, so its backward rules serve.
A linear op is its own derivative. A bilinear op obeys the product rule. For any other op the
backward rule is linear in the upstream gradient, and differentiating it transposes it back.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node
from ..engine.op import numpy_float
from ..engine.operand import dtype_of, is_weak, shape_of
from ..ops.indexing import put
from ..tensors.backward import fitted
from ..tensors.variable import Variable
from .tape import Structural, Tape

# These ops give some entries a tangent of 0, and `sqrt(relu(x))` must not turn it into 0 × inf.
# So a tangent has a mask of the entries that move, as a gradient has a mask of those selected.
_GATES = {
    *(ops.where, ops.keep, ops.sidestep, ops.relu, ops.maximum, ops.minimum),
    *(ops.sign, ops.floor, ops.ceil, ops.rint, ops.floor_divide),
}

Moving = dict[int, Any]  # for the position of each input that moves, its tangent or its mask


def push_forward(tape: Tape, input_tangents: Sequence[Any]) -> list[Any]:
    """Each output's tangent, given each input's. None keeps an input constant."""
    pairs = zip(tape.inputs, input_tangents, strict=True)
    tangents: dict[Any, Any] = {x: fitted(t, x.value) for x, t in pairs if t is not None}
    masks: dict[Any, Any] = {}
    with np.errstate(all="ignore"):
        for node in tape.order[len(tape.inputs) :]:
            assert node.op is not None
            moving = {
                position: tangents[parent]
                for position, parent in enumerate(node.inputs)
                if parent in tangents and node.op.rules[position] is not None
            }
            if not moving:
                continue
            values = list(map(tape.value_of, (node, *node.inputs)))
            if isinstance(node.op, Structural):
                if (
                    tangent := node.op.push_forward(values[1:], moving, **node.settings)
                ) is not None:
                    tangents[node] = fitted(tangent, node.value)
            else:
                given = {position: masks.get(node.inputs[position]) for position in moving}
                tangents[node] = fitted(_tangent(node, values, moving, given), node.value)
                masks[node] = _mask(node, given)
    return [
        tangents[y._node] if isinstance(y, Variable) and y._node in tangents else _zeros_like(y)
        for y in tape.outputs
    ]


def with_tangent(f: Callable[[Any], Any], x: Any, tangent: Any) -> tuple[Any, Any]:
    """`f(x)`, and its tangent as a constant. Every tracked value that f uses moves too."""
    tape = Tape("jvp", f, [x])
    result = tape.result()
    others = tape.include_outside()
    tangents = [generic_tangent(ops.stop_gradient(y.value), i) for i, y in enumerate(others, 1)]
    return result, ops.stop_gradient(push_forward(tape, [tangent, *tangents])[0])


def generic_tangent(x: Any, seed: int = 0) -> Any:
    """A direction that changes each entry of x by about its size, or by about 1 if it is 0."""
    # Unequal factors, so that the changes of two entries do not cancel.
    factors = 1 + np.sin(np.arange(math.prod(shape_of(x))) + 2.4 * seed) / 2
    return (abs(x) + (x == 0)) * factors.reshape(shape_of(x))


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
            terms.append(op(*inputs, **node.settings))
        else:
            term = _by_rule(node, position, tangent, values)
            terms.append(term if masks[position] is None else ops.keep(term, masks[position]))
    return reduce(ops.add, terms)


def _by_rule(node: Node, position: int, g: Any, values: Sequence[Any]) -> Any:
    assert node.op is not None
    rule = node.op.rules[position]
    try:
        return rule(g, *values, **node.settings)
    except ZeroDivisionError:  # Python floats refuse 1/0; NumPy's give inf
        return rule(*map(numpy_float, (g, *values)), **node.settings)


def _linear(node: Node, moving: Moving) -> Any:
    op = node.op
    assert op is not None
    inputs = [
        moving[i] if i in moving else x.value if op.rules[i] is None else _zeros_like(x.value)
        for i, x in enumerate(node.inputs)
    ]
    return op(*inputs, **node.settings)


def _by_double_backward(node: Node, values: Sequence[Any], moving: Moving) -> Any:
    def contributions(g: Any) -> list[Any]:
        return [fitted(_by_rule(node, i, g, values), node.inputs[i].value) for i in moving]

    return Tape("jvp", contributions, [_zeros_like(node.value)]).pull_back([*moving.values()])[0]


def _mask(node: Node, masks: Moving) -> Any:
    """Which entries of the output move, given those of the inputs. None stands for all."""
    op, values = node.op, [x.value for x in (node, *node.inputs)]
    assert op is not None
    unmasked = [mask is None for mask in masks.values()]
    holds_some = op in _GATES or (op is put and len(masks) == 1)
    if holds_some or (op.kind == "linear" and not all(unmasked)):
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
    if is_weak(x):
        return 0.0
    return np.zeros(shape_of(x), dtype_of(x))
