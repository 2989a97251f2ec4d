"""The engine's backward loop, with what arrays add to it: shapes, types and masks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from .. import ops
from ..engine.graph import Node, backpropagate
from ..engine.mode import Watcher, current_mode
from ..engine.operand import dtype_of, is_number, is_weak, shape_of
from ..ops.selection import Selection


def fitted(gradient: Any, value: Any) -> Any:
    """A gradient in the shape and the type of the value that it belongs to."""
    if type(gradient) is np.ndarray is type(value) and gradient.dtype is value.dtype:
        return gradient if gradient.shape == value.shape else ops.unbroadcast(gradient, value.shape)
    if type(gradient) is float is type(value):
        return gradient
    if type(value) is tuple:  # all the outputs of a loop: see transforms/control/base.py
        return gradient
    if is_number(value):
        if is_weak(gradient) and dtype_of(gradient).kind == "f":
            return gradient
        return ops.item(ops.sum(gradient) if shape_of(gradient) else gradient)

    if shape_of(gradient) != value.shape:
        gradient = ops.unbroadcast(gradient, value.shape)
    if dtype_of(gradient) != value.dtype or is_weak(gradient):
        if value.dtype.kind != "f":
            raise TypeError(
                f"a Tensor of {value.dtype} cannot hold a gradient. Make it with "
                "Tensor(data, requires_grad=True), which turns integers into floats."
            )
        gradient = ops.cast(gradient, dtype=value.dtype)
    return gradient


def gradients_of(
    order: Iterable[Node],
    seeds: dict[Node, Any],
    *,
    as_operand: Callable[[Node], Any] | None = None,
    fit_to: Callable[[Any, Any], Any] = fitted,
    watcher: Watcher | None = None,
) -> dict[Node, Any]:
    """The gradient of every node in `order` (None where none arrives), given those in `seeds`."""
    gradients: dict[Node, Any] = dict.fromkeys(order)
    gradients.update(seeds)
    selection, watcher = Selection(), watcher or current_mode().watcher
    masks = selection.masks

    def fit(contribution: Any, node: Any, position: int) -> Any:
        if contribution is None:
            return None  # the outputs of a loop that matter do not depend on this input
        source = node.inputs[position]
        if node.op.selects or masks:
            is_first = gradients[source] is None
            contribution = selection.restrict(node, position, contribution, is_first)
        contribution = fit_to(contribution, source.value)
        if watcher is not None:
            so_far = gradients[source]
            total = contribution if so_far is None else so_far + contribution
            watcher.backward(node, position, gradients[node], contribution, total)
        return contribution

    needs_fit = watcher or as_operand or not _is_all_numbers(gradients, seeds)
    with np.errstate(all="ignore"):  # a branch that `where` did not select may hold anything
        tracer = current_mode().tracer
        if tracer and tracer.watches_needlessly({node.op for node in gradients if node.op}):
            tracer.unwatched(backpropagate, gradients, fit if needs_fit else None, as_operand)
        else:
            backpropagate(gradients, fit if needs_fit else None, as_operand)
    return gradients


def _is_all_numbers(order: Iterable[Node], seeds: dict[Node, Any]) -> bool:
    """Whether only floats flow back. If an elementwise op gives a number, it got numbers."""
    if not all(type(node.value) is float is type(seed) for node, seed in seeds.items()):
        return False
    used = set(map(attrgetter("op"), order)) - {None}
    return all(op.kind == "elementwise" and op.scalar and not op.selects for op in used)
