"""`formula`: an expression or its derivative, written out by the rules that compute it."""

from __future__ import annotations

from collections import Counter
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node, backpropagate
from ...engine.mode import switch_mode
from ...engine.op import Op, Rule
from ...ops.defining import EachInput
from ..entries import Entry, Names, Record
from ..numbers import plain_digits
from .algebra import Algebra, apply_rule
from .notation import LATEX, PYTHON, Written, write, write_call, write_name
from .symbols import Symbol

# Sizes count names, numbers and ops. Both limits are fixed, so the text grows as the graph does.
LARGEST_REPEATED = 3  # a larger part that is used twice gets a name
LARGEST_LINE = 40  # and so does any part that outgrows this


class Formula:
    """An expression. `str()` gives it in Python's notation, and `.latex` in LaTeX.

    Lines of the form `t1 = ...` define shared parts, and the last line is the expression.
    `.symbols` holds the value of every other name in it.
    """

    def __init__(self, root: Symbol, names: Names, left_side: str | None) -> None:
        order = _parts_in_order(root)
        self.symbols: dict[str, Any] = {}
        self._left_side = left_side  # in LaTeX, for notebooks
        self._lines: dict[int, list[str]] = {PYTHON: [], LATEX: []}
        written: dict[int, dict[Symbol, Written]] = {PYTHON: {}, LATEX: {}}
        uses = Counter(arg for x in order for arg in x.args)
        sizes: dict[Symbol, int] = {}
        for x in order:
            name, sizes[x] = x.name, 1 + sum(sizes[arg] for arg in x.args)
            limit = LARGEST_REPEATED if uses[x] > 1 else LARGEST_LINE
            if x.head is None and x.constant is None:
                name = name or plain_digits(names.fresh("c"))
                self.symbols[name] = copy(x.value)
            elif sizes[x] > limit and x is not root:
                name, sizes[x] = plain_digits(names.fresh("t")), 1
            for style, done in written.items():
                if x.head is not None:
                    done[x] = write_call(x, [done[arg] for arg in x.args], style)
                    if name is not None:
                        equals = "&=" if style == LATEX else "="
                        self._lines[style].append(f"{write_name(name, style)} {equals} {done[x]}")
                if name is not None:
                    done[x] = write_name(name, style)
                elif x.head is None:
                    done[x] = write(x, style)
        self._last = {style: done[root].text for style, done in written.items()}

    def __str__(self) -> str:
        return "\n".join([*self._lines[PYTHON], self._last[PYTHON]])

    __repr__ = __str__

    @property
    def latex(self) -> str:
        """The formula for LaTeX's math mode. With shared parts it needs amsmath's `aligned`."""
        return self._latex(self._left_side if self._lines[LATEX] else None)

    def _latex(self, left_side: str | None) -> str:
        if not self._lines[LATEX]:
            return self._last[LATEX] if left_side is None else f"{left_side} = {self._last[LATEX]}"
        rows = " \\\\\n".join([*self._lines[LATEX], f"{left_side} &= {self._last[LATEX]}"])
        return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}}"

    def _repr_latex_(self) -> str:
        return f"$$ {self._latex(self._left_side)} $$"


def formula(y: Any, wrt: Any = None) -> Formula:
    """The expression that made y, or its derivative with respect to the node `wrt`.

    Named nodes stay as symbols. If y has several entries, the derivative is what y record back to
    `wrt` from its own gradient, which is called G.

    >>> from autograd_core import Value, tanh
    >>> w, x = Value(0.5, name="w"), Value(2.0, name="x")
    >>> formula(tanh(w * x).named("y"), wrt=w)
    (1 - y**2) * x
    """
    record = Record(y, "formula")
    if wrt is not None and not isinstance(wrt, Node):
        raise TypeError(
            f"formula: wrt must be a Value or a Tensor, got {type(wrt).__name__}. Pass the node "
            "itself, as in formula(y, wrt=x)."
        )
    if wrt is not None and not wrt.requires_grad:
        raise ValueError("formula: wrt is not tracked. Make it with requires_grad=True.")
    names = Names(x.name for x in record.entries)
    algebra, output = Algebra(), record.output
    left_side = write_name(output.name or "y", LATEX).text
    symbols: dict[Entry, Symbol] = {}
    with switch_mode(watcher=None):
        algebra.as_typed = True
        for x in record.entries:
            is_named = x.node is not None and x.node.name
            if x.role == "op" and (not is_named or (x is output and wrt is None)):
                symbols[x] = x.node.op(*(symbols[p] for p in x.inputs), **x.node._params)
            elif x.name:
                symbols[x] = Symbol(algebra, x.value, x.name if is_named else plain_digits(x.name))
            else:
                symbols[x] = algebra.lift(x.value)
        if wrt is None:
            return Formula(symbols[output], names, left_side)

        algebra.as_typed = False
        seed = algebra.spread(algebra.lift(1.0), y.shape)
        if y.size != 1:
            seed = Symbol(algebra, np.ones(y.shape), plain_digits(names.fresh("G", alone=True)))
            left_side = write_name(plain_digits(names.fresh("L", alone=True)), LATEX).text
        target = record.entry_of.get(wrt)
        derivative = _derivative(record, symbols, seed, target) if target else None
        if derivative is None:
            derivative = algebra.spread(algebra.lift(0), wrt.shape)
    below = write_name(target.name if target else wrt.name or "x", LATEX)
    return Formula(derivative, names, rf"\frac{{\partial {left_side}}}{{\partial {below}}}")


class Shadow(Node):
    """A node's double, with symbols for values, for the engine's own backward loop to run on."""

    __slots__ = ("_values",)

    def __init__(self, x: Entry, symbols: dict[Entry, Symbol], parents: list[Shadow | None]):
        self._data, self.op, self.parents = symbols[x], None, tuple(parents)
        if any(parent is not None for parent in parents):
            op = x.node.op
            rules = EachInput(partial(_rule_on_symbols, op))
            self.op = Op(op.name, op.kind, op.forward, rules, selects=op.selects)
            self._values, self._params = tuple(symbols[p] for p in (x, *x.inputs)), x.node._params

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape

    def _fit(self, share: Any) -> Any:
        return ops.unbroadcast(share, self.shape)


def _rule_on_symbols(op: Op, position: int) -> Rule | None:
    if op.rules[position] is None:
        return None
    return lambda g, *values, **params: apply_rule(op, position, g, values, params)


def _derivative(
    record: Record, symbols: dict[Entry, Symbol], seed: Symbol, target: Entry
) -> Symbol | None:
    shadows = {target: Shadow(target, symbols, [])}  # the target, then what depends on it
    for x in record.entries:
        if x.role == "op" and x.node.requires_grad and any(p in shadows for p in x.inputs):
            shadows[x] = Shadow(x, symbols, [shadows.get(p) for p in x.inputs])
    if record.output not in shadows:
        return None
    return backpropagate(list(shadows.values()), {shadows[record.output]: seed})[shadows[target]]


def _parts_in_order(root: Symbol) -> list[Symbol]:
    """Each part of an expression once, after its own parts."""
    order, seen, stack = [], set(), [(root, False)]
    while stack:
        x, is_ready = stack.pop()
        if is_ready:
            order.append(x)
        elif x not in seen:
            seen.add(x)
            stack += [(x, True), *((arg, False) for arg in reversed(x.args))]
    return order
