"""Makes symbols, and simplifies each expression as it is made."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...engine.op import REGISTRY, Op
from ...engine.operand import shape_of
from ...tensors.variable import Variable
from ..entries import op_key
from .guards import without_unused_guard
from .simplifying import rearranged, without_clutter
from .symbols import Symbol


class Algebra:
    """Makes symbols. Equal expressions are the same object, so repeated parts are easy to find."""

    def __init__(self) -> None:
        self.made: dict[Any, Symbol] = {}
        self.as_typed = False  # whether to keep the order of the terms and factors
        self.named: dict[Symbol, Symbol] = {}  # expressions that the user has a name for
        self.probabilities: set[Symbol] = set()  # data whose rows sum to 1

    def lift(self, x: Any) -> Symbol:
        """The symbol for a number, an array or a node."""
        if isinstance(x, Symbol):
            return x
        if isinstance(x, Variable):  # captured by a user's rule
            return Symbol(self, x._read(), x.name)
        if shape_of(x) and np.size(x) and np.all(x == np.ravel(x)[0]):
            return self.spread(self.lift(np.ravel(x)[0]), shape_of(x))
        if shape_of(x):
            return self.made.setdefault(id(x), Symbol(self, x))
        x = np.asarray(x).item()
        return self.made.setdefault((type(x), x), Symbol(self, x))

    def call(self, head: str, args: tuple[Symbol, ...], settings: Any, value: Any) -> Symbol:
        """The symbol `head(*args)`, not simplified."""
        key = (head, *map(id, args), repr(settings))
        return self.made.setdefault(key, Symbol(self, value, None, head, args, settings))

    def raw(self, name: str, *args: Symbol) -> Symbol:
        """A built-in op on symbols, not simplified."""
        return self.call(name, args, {}, REGISTRY[name](*(x.value for x in args)))

    def simplified(self, op: Op, args: tuple[Symbol, ...], settings: dict[str, Any]) -> Symbol:
        """An op on symbols, simplified if that keeps its value."""
        value = op(*(x.value for x in args), **settings)
        result = None
        if REGISTRY.get(op.name) is op:  # a user's op may share a name with one of ours
            result = without_unused_guard(op, args, value)
            if result is None:
                result = without_clutter(op, args, settings, value)
            if result is None and not self.as_typed:
                result = rearranged(op, args, settings, value)
        if result is not None:
            result = self.lift(result)
            # Algebra can fail in floating point: 0 × inf is not 0, and a product may overflow.
            if _agree(result.value, value):
                return self.spread(result, shape_of(value))
        return self.call(op_key(op), args, settings, value)

    def spread(self, x: Symbol, shape: tuple[int, ...]) -> Symbol:
        """x, broadcast to `shape`."""
        if x.shape == shape:
            return x
        x = x.args[0] if x.head == "broadcast_to" else x
        return self.call("broadcast_to", (x,), {"shape": shape}, np.broadcast_to(x.value, shape))


def _agree(a: Any, b: Any) -> bool:
    if type(a) is float and type(b) is float and a == b:
        return True
    # Moving a factor out of a sum changes how the entries near 0 are rounded.
    largest = np.abs(np.where(np.isfinite(b), b, 0), dtype=float).max(initial=0)
    return np.allclose(a, b, rtol=1e-5, atol=1e-5 * largest * (np.size(b) > 1), equal_nan=True)


def apply_rule(op: Op, position: int, g: Any, values: Any, settings: dict[str, Any]) -> Symbol:
    """The rule of one input of `op`, applied to symbols."""
    rule = op.rules[position]
    assert rule is not None
    g = values[0].algebra.lift(g)
    plain = [x if x.constant is None else x.constant for x in values]
    try:
        return g.algebra.lift(rule(g, *plain, **settings))
    except (TypeError, AttributeError, ValueError):
        if REGISTRY.get(op.name) is op:
            raise
    # A user's rule may call code that takes only arrays. Then all we can give is its name.
    with np.errstate(all="ignore"):
        value = rule(g.value, *(x.value for x in values), **settings)
    return g.algebra.call(f"{op.name}_rule{position}", (g, *values[1:]), settings, value)
