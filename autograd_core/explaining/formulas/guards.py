"""Leaves out the guards that protect code from overflow, as a textbook would."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import ops
from ...engine.op import Op
from .simplifying import OPPOSITES, Args
from .symbols import Symbol


def without_unused_guard(op: Op, args: Args, value: Any) -> Any:
    """Remove a test against ∞, or a clamp such as max(x, 1e-30), that has no effect here."""
    a, b = args[0], args[-1]
    is_extreme = b.constant is not None and (math.isinf(b.constant) or 0 < b.constant < 1e-20)
    if is_extreme and op.name in OPPOSITES and np.all(value) == np.any(value):
        return bool(np.all(value))
    match op.name:
        case "maximum" if is_extreme and np.all(a.value > b.value):
            return a
        case "logical_or" if everywhere(a) is True or everywhere(b) is True:
            return True
        case "keep" if everywhere(b) is not None:
            return a if everywhere(b) else 0
        case "where" if everywhere(a) is not None:
            return args[1] if everywhere(a) else b
        case "pick" if b.head == "argmax" and b.args[0] in a.algebra.probabilities:
            return ops.sum(b.args[0] * a, -1)
    return None


def everywhere(x: Symbol) -> Any:
    """The constant that x is, or is broadcast from. None if there is no such constant."""
    return (x.args[0] if x.head == "broadcast_to" else x).constant
