"""Simplifies a formula as it is built, one op at a time. This file knows no derivatives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import ops
from ...engine.op import REGISTRY, Op
from ...engine.operand import shape_of
from .arrays import one_hot, same_entries, side_by_side
from .symbols import Symbol

Args = tuple[Symbol, ...]

INVISIBLE = ("identity", "item", "cast")  # they change a number's type, and not its value
SCALING = ("transpose", "reshape", "sum", "matmul", "matmul_t", "keep")
OPPOSITES = {"less": "greater_equal", "greater": "less_equal", "equal": "not_equal"}
OPPOSITES |= {b: a for a, b in OPPOSITES.items()}


def without_clutter(op: Op, args: Args, settings: dict[str, Any], value: Any) -> Any:
    """Remove an op that has no effect, such as × 1 or + 0. Return None for any other op."""
    a, b = args[0], args[-1]
    if a.dtype == bool or (b.dtype == bool and op.name != "sidestep"):
        return None  # here ×1 turns a truth value into a number
    match op.name:
        case "add" | "subtract" if b.constant == 0:
            return a
        case "multiply" | "divide" | "power" if b.constant == 1:
            return a
        case "add" if a.constant == 0:
            return b
        case "multiply" if a.constant == 1:
            return b
        case "negative" if a.head == "negative":
            return a.args[0]
        case "sidestep" if not np.any(b.value):
            return a
        case "quotient" if np.all(b.value):
            return a / b
        case "root":
            return REGISTRY["sqrt"](a)
        case "transpose" if settings["axes"] == tuple(range(a.ndim)):
            return a
        case "reshape" | "broadcast_to" if a.shape == shape_of(value):
            return a
    return a if op.name in INVISIBLE else None


def rearranged(op: Op, args: Args, settings: dict[str, Any], value: Any) -> Any:
    """A simpler form of `op(*args)`, or None. Signs, numbers and conditions move outwards."""
    a, b, name = args[0], args[-1], op.name
    if op.kind == "elementwise" and any(x.head == "broadcast_to" for x in args):
        return op(*(x.args[0] if x.head == "broadcast_to" else x for x in args), **settings)
    if not shape_of(value) and all(x.constant is not None for x in args):
        # Keep 1/3 and log(2), which are clearer than their digits.
        is_whole = float(value).is_integer()
        if is_whole or name in ("add", "subtract", "multiply", "negative"):
            return value
    if name in ("add", "subtract", "multiply", "divide") and bool in (a.dtype, b.dtype):
        return None
    if (same := same_entries(name, a, value)) is not None:
        return same
    if name in SCALING and (scaled := _number_outside(op, args, settings)) is not None:
        return scaled
    match name:
        case "exp" if a.head == "log_softmax":
            return REGISTRY["softmax"](*a.args, **a.settings)
        case "log" if a.head == "exp":
            return a.args[0]
        case "negative" if a.head in ("add", "subtract") and a.args[0].head == "negative":
            return _opposite_sum(a)
        case "place":
            return ops.reshape(a, (*a.shape, 1)) * one_hot(b, settings["classes"])
        case "add" | "subtract":
            return _sum(a, b, name == "add")
        case "multiply" | "divide":
            return _product(op, a, b)
        case "keep":
            return _kept(a, b)
        case "cast" if a.dtype == bool:
            return _kept_raw(a.algebra.lift(1), a)
        case "logical_not" if a.head in OPPOSITES:
            return REGISTRY[OPPOSITES[a.head]](*a.args)
        case "logical_and" | "logical_or" if a is b:
            return a
        case "greater" if b.constant == 0 and a.head == "keep" and a.args[0].constant == 1:
            return a.args[1]  # how `where` passes on its mask
        case "transpose" if _is_transposed(a) and settings == a.settings:
            return a.args[0]
        case "transpose" if a.head == "matmul" and a.ndim == 2 and _is_transposed(a.args[0]):
            return a.args[1].T @ a.args[0].args[0]
        case "reshape" | "broadcast_to" if a.head == name:
            return op(a.args[0], **settings)
        case "reshape" | "transpose" | "getitem":  # of entries that are all the same
            inside = a.args[0] if a.head == "broadcast_to" else a
            return None if inside.shape else inside
    return None


def _number_outside(op: Op, args: Args, settings: dict[str, Any]) -> Any:
    """Move a constant factor out of a linear op: (a / 32)ᵀ @ x gives aᵀ @ x / 32."""
    for k, x in enumerate(args):
        if x.shape and x.head == "negative":
            return -op(*args[:k], x.args[0], *args[k + 1 :], **settings)
        (m, above), (n, below) = _fraction(x)
        if x.shape and above is not None and below is None and (m, n) != (1, 1):
            return m * op(*args[:k], above, *args[k + 1 :], **settings) / n
    return None


def _opposite_sum(x: Symbol) -> Any:
    """−x, where x is −a + b or −a − b."""
    a, b = x.args[0].args[0], x.args[1]
    return a - b if x.head == "add" else a + b


def _is_transposed(x: Symbol) -> bool:
    return x.head == "transpose" and x.ndim == 2


def _negated(x: Symbol) -> Symbol | None:
    """What x is the negative of, if it is written with a minus sign."""
    if x.head == "negative":
        return x.args[0]
    return x.algebra.lift(-x.constant) if x.constant is not None and x.constant < 0 else None


def _sum(a: Symbol, b: Symbol, plus: bool) -> Any:
    if a.constant == 0:
        return b if plus else -b
    if (positive := _negated(b)) is not None:
        return a - positive if plus else a + positive
    if plus and (both := _together(a, b)) is not None:
        return both
    if not plus and a.head == "negative" and (both := _together(a.args[0], b)) is not None:
        return -both
    if a.head == ("add" if plus else "subtract") and (both := _together(a.args[1], b)) is not None:
        return a.algebra.raw(a.head, a.args[0], both)
    return None


def _together(a: Symbol, b: Symbol) -> Any:
    """a + b as one term, if they are alike, as the two contributions of x·x are."""
    if a is b:
        return 2 * a
    if (joined := side_by_side(a, b)) is not None:
        return joined
    if a.head == b.head == "keep" and a.args[1] is b.args[1]:
        return _kept_raw(a.args[0] + b.args[0], a.args[1])
    return None


def _product(op: Op, a: Symbol, b: Symbol) -> Any:
    """a × b or a / b as one fraction, with its numbers in front and in lowest terms."""
    raw, divides = a.algebra.raw, op.name == "divide"
    if a.constant == 0 or (b.constant == 0 and not divides):
        return 0
    if (positive := _negated(a)) is not None:
        return -op(positive, b)
    if (positive := _negated(b)) is not None:
        return -op(a, positive)
    if a.head == "keep" and (not a.shape or a.args[0].constant == 1):
        return _kept_raw(op(a.args[0], b), a.args[1])
    if not divides and a.head == "reshape" and b.ndim == 1 and a.shape == (*a.args[0].shape, 1):
        return (
            a.algebra.call("outer", (a.args[0], b), {}, a.value * b.value) if a.ndim == 2 else None
        )

    (top, bottom), other = _fraction(a), _fraction(b)
    m, above = _times(top, other[divides])
    n, below = _times(bottom, other[not divides])
    if above is below:
        above = below = None
    if m.is_integer() and n.is_integer() and (common := math.gcd(int(m), int(n))):
        m, n = m / common, n / common

    def scaled(number: float, x: Symbol | None) -> Symbol:
        factor = a.algebra.lift(number)
        return factor if x is None else x if number == 1 else raw("multiply", factor, x)

    if n == 1 and below is None:
        return scaled(m, above)
    return raw("divide", scaled(m, above), scaled(n, below))


Term = tuple[float, Symbol | None]  # a number times a symbol, or a number alone


def _term(x: Symbol) -> Term:
    if x.constant is not None:
        return float(x.constant), None
    if x.head == "multiply" and x.args[0].constant is not None and x.args[1].dtype != bool:
        return float(x.args[0].constant), x.args[1]
    return 1.0, x


def _fraction(x: Symbol) -> tuple[Term, Term]:
    return (_term(x.args[0]), _term(x.args[1])) if x.head == "divide" else (_term(x), (1.0, None))


def _times(first: Term, second: Term) -> Term:
    (m, a), (n, b) = first, second
    if a is None or b is None:
        return m * n, b if a is None else a
    return m * n, a.algebra.raw("square", a) if a is b else a.algebra.raw("multiply", a, b)


def _kept(x: Symbol, mask: Symbol) -> Any:
    if mask.constant is not None:
        return x if mask.constant else 0
    if x.constant == 0:
        return 0
    if (positive := _negated(x)) is not None:
        return -REGISTRY["keep"](positive, mask)
    if x.head == "keep":
        return _kept_raw(x.args[0], x.args[1] & mask)
    if x.head in ("multiply", "divide") and x.args[0].head == "keep" and x.args[0].args[1] is mask:
        return _kept_raw(REGISTRY[x.head](x.args[0].args[0], x.args[1]), mask)
    return None


def _kept_raw(x: Symbol, mask: Symbol) -> Symbol:
    if x.head == "negative":
        return -x.algebra.raw("keep", x.args[0], mask)
    return x.algebra.raw("keep", x, mask)
