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
    value_of: Callable[[Node], Any] = attrgetter("value"),
    fit_to: Callable[[Any, Any], Any] = fitted,
    watcher: Watcher | None = None,
) -> dict[Node, Any]:
    """The gradient of every node in `order` (None where none arrives), given those in `seeds`."""
    gradients: dict[Node, Any] = dict.fromkeys(order) | seeds
    selection, watcher = Selection(), watcher or current_mode().watcher
    masks = selection.masks

    def fit(contribution: Any, node: Any, position: int) -> Any:
        source = node.inputs[position]
        if node.op.selects or masks:
            is_first = gradients[source] is None
            contribution = selection.restrict(node, position, contribution, is_first)
        if type(contribution) is not float or type(source.value) is not float:
            contribution = fit_to(contribution, source.value)
        if watcher is not None:
            so_far = gradients[source]
            total = contribution if so_far is None else so_far + contribution
            watcher.backward(node, position, gradients[node], contribution, total)
        return contribution

    with np.errstate(all="ignore"):  # a branch that `where` did not select may hold anything
        backpropagate(gradients, fit, value_of)
    return gradients
