"""Keeps the NaNs of a branch that was not selected out of the gradient.

In `where(x > 0, sqrt(x), 0)` at x = -1, the square root receives a gradient of 0 and multiplies it
by NaN. So `where` also passes back a mask of the entries that it chose, and the mask follows the
gradient and zeroes the rest. Testing for a gradient of 0 would not do: `sqrt(x)**2` at 0 also gives
the root a gradient of 0, and there the true derivative is 1.
"""

from __future__ import annotations

from typing import Any

from ..engine.operand import shape_of
from .logic import keep, logical_or
from .reductions import unbroadcast
from .shapes import broadcast_to

Node = Any  # the engine imports this file


class Selection:
    """The masks of one backward pass. A node that has no mask matters in every entry."""

    def __init__(self) -> None:
        self.masks: dict[Node, Any] = {}

    def restrict(self, node: Node, position: int, share: Any, first: bool) -> Any:
        """Zero the unselected entries of a parent's share, and hand the mask on to that parent."""
        op, parent = node.op, node.parents[position]
        assert op is not None and parent is not None
        mask = self.masks.get(node)
        if mask is not None and op.kind == "elementwise":
            share = keep(share, mask)

        if parent.op is not None and (first or parent in self.masks):
            mask = _passed_back(node, position, mask)
            if mask is None:
                self.masks.pop(parent, None)
            else:
                if shape_of(mask) != parent.shape:
                    mask = unbroadcast(mask, parent.shape) > 0
                self.masks[parent] = mask if first else logical_or(self.masks[parent], mask)
        return share


def _passed_back(node: Node, position: int, mask: Any) -> Any:
    """Which entries of an input matter, given those of the output. None stands for all."""
    op = node.op
    assert op is not None
    if op.selects or (mask is not None and op.kind == "linear"):
        # These rules only move and add up entries, so they can carry a mask of ones as well.
        rule = op.rules[position]
        assert rule is not None
        ones = broadcast_to(1.0, node.shape) if mask is None else mask * 1.0
        return rule(ones, *node._values, **node._params) > 0
    return mask if op.kind == "elementwise" else None
