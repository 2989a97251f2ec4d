"""Keeps the NaNs of a branch that was not selected out of the gradient.

In `where(x > 0, sqrt(x), 0)` at x = -1, the square root receives a gradient of 0 and multiplies it
by NaN. So `where` also passes back a mask of the entries that it chose, as indexing does, and the
mask follows the gradient and zeroes the rest. Testing for a gradient of 0 would not do:
`sqrt(x)**2` at 0 also gives the root a gradient of 0, and there the true derivative is 1.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..engine.graph import Node
from ..engine.operand import shape_of
from .arithmetic import add
from .indexing import getitem
from .logic import keep, logical_or
from .reductions import restore_axes, sum, unbroadcast
from .shapes import broadcast_to


class Masked(NamedTuple):
    """A gradient contribution from a loop or a branch, with the mask of the entries it used."""

    contribution: Any
    mask: Any


class Selection:
    """The masks of one backward pass. A node that has no mask matters in every entry."""

    def __init__(self) -> None:
        self.masks: dict[Node, Any] = {}

    def restrict(self, node: Any, position: int, contribution: Any, first: bool) -> Any:
        """Zero the unselected entries of an input's gradient contribution, and pass on the mask."""
        op, source, mask = node.op, node.inputs[position], self.masks.get(node)
        is_open = source.op is not None and (first or source in self.masks)
        between_loops = (
            type(contribution) is Masked and is_open and type(source.inputs[0].value) is tuple
        )
        if type(contribution) is Masked:
            contribution, mask = contribution
        elif mask is not None and hasattr(contribution, "selecting"):  # a loop takes the mask in
            contribution, mask = contribution.selecting(mask), None
        else:
            if mask is not None and op.kind in ("general", "bilinear"):
                mask = _rows_that_matter(node, mask) if op.by_rows else None
            if mask is not None and op.kind != "linear" and op is not add:  # those make no NaN
                contribution = keep(contribution, mask)
            if is_open and (op.selects or (mask is not None and op.kind == "linear")):
                mask = _carried_back(node, position, mask)

        if is_open and mask is not None:
            # A loop is quicker if it knows that a mask is the same along each row.
            mask = mask if between_loops else _in_shape(mask, _shape(source))
            mask = mask if first else logical_or(self.masks[source], mask)
        # Several slices often cover the whole array, and then no mask is needed.
        if not is_open or mask is None or (type(mask) is np.ndarray and mask.all()):
            self.masks.pop(source, None)
        else:
            self.masks[source] = mask
        return contribution


def _rows_that_matter(node: Node, mask: Any) -> Any:
    x, axis = node.inputs[0].value, node.settings["axis"]
    if _shape(node) == shape_of(x):
        return sum(mask, axis, keepdims=True) > 0
    return restore_axes(mask, x, axis)


def _carried_back(node: Any, position: int, mask: Any) -> Any:
    """Which entries of an input matter, given those of the output. None means all."""
    if node.op is getitem and mask is None and len(node.inputs) == 1:  # a slice, the quick way
        mask = np.zeros(_shape(node.inputs[0]), bool)
        mask[node.settings["pattern"]] = True
        return mask
    # These rules only move and add up entries, so they can carry a mask of ones as well.
    ones = broadcast_to(1.0, _shape(node)) if mask is None else mask * 1.0
    values = [x.value for x in (node, *node.inputs)]
    return node.op.rules[position](ones, *values, **node.settings) > 0


def _shape(node: Node) -> tuple[int, ...]:
    return getattr(node.value, "shape", ())  # a number has none, nor do all the outputs of a loop


def _in_shape(mask: Any, shape: tuple[int, ...]) -> Any:
    return mask if shape_of(mask) == shape else unbroadcast(mask, shape) > 0
