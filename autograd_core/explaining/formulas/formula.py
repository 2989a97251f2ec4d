"""`formula`: an expression or its derivative, written by the rules that compute it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...engine.graph import Node
from ...engine.mode import switch_mode
from ...engine.op import Op, Rule
from ...ops.defining import EachInput
from ...tensors.backward import gradients_of
from ...tensors.variable import Variable
from ..entries import Entry, Record
from ..numbers import plain_digits
from .algebra import Algebra, apply_rule
from .collecting import collected
from .guards import everywhere
from .lines import Formula
from .naming import give_letters, symbols_for
from .notation import LATEX, write_name
from .symbols import Symbol


def formula(y: Variable, wrt: Variable | None = None) -> Formula:
    """Write the expression that computed y, or its derivative with respect to `wrt`.

    A node with a name appears as that name, so naming a node makes the formula shorter.

    Parameters
    ----------
    y : Value or Tensor
        The result.
    wrt : Value or Tensor, optional
        A tracked node that y was computed from. If y has several entries, the formula gives
        the gradient of `wrt` in terms of the gradient of y, which it calls G.

    Returns
    -------
    Formula
        `str()` gives Python's notation, and `.latex` gives LaTeX.

    Examples
    --------
    >>> w, x = ag.Value(0.5, name="w"), ag.Value(2.0, name="x")
    >>> y = ag.tanh(w * x).named("y")
    >>> ag.formula(y)
    tanh(w * x)
    >>> ag.formula(y, wrt=w)
    (1 - y**2) * x
    """
    record = Record(y, "formula")
    if wrt is not None and not isinstance(wrt, Variable):
        raise TypeError(
            f"formula: wrt must be a Value or a Tensor, got {type(wrt).__name__}. Pass the node "
            "itself, as in formula(y, wrt=x)."
        )
    if wrt is not None and not wrt.requires_grad:
        raise ValueError("formula: wrt is not tracked. Make it with requires_grad=True.")
    names, target = give_letters(record), None if wrt is None else record.entry_for(wrt)
    algebra, output = Algebra(), record.output
    left_side = write_name(output.name or "y", LATEX).text
    with switch_mode(watcher=None), np.errstate(all="ignore"):
        symbols = symbols_for(record, algebra, target)
        if wrt is None:
            return Formula(symbols[output], names, left_side)

        seed = algebra.spread(algebra.lift(1.0), y.shape)
        if y.size != 1:
            seed = Symbol(algebra, np.ones(y.shape), plain_digits(names.fresh("G", alone=True)))
            left_side = write_name(plain_digits(names.fresh("L", alone=True)), LATEX).text
        derivative = _derivative(record, symbols, seed, target, False) if target else None
        if target and derivative is not None and not np.isfinite(derivative.value).all():
            derivative = _derivative(record, symbols, seed, target, True)
        if derivative is None:
            derivative = algebra.spread(algebra.lift(0), wrt.shape)
    below = write_name(target.name if target else wrt.name or "x", LATEX)
    return Formula(derivative, names, rf"\frac{{\partial {left_side}}}{{\partial {below}}}")


def _symbolic_node(
    x: Entry, symbols: dict[Entry, Symbol], nodes: dict[Entry, Node], selects: bool
) -> Node:
    """A copy of a node with symbols as values. The engine's own backward loop runs on these."""
    op = x.node.op
    rules = EachInput(partial(_rule_on_symbols, op))
    on_symbols = Op(op.name, op.kind, op.forward, rules, selects=selects)
    on_symbols.by_rows = op.by_rows
    inputs = [nodes.get(source) or Node(symbols[source]) for source in x.inputs]
    return Node(symbols[x], True, on_symbols, inputs, x.node.settings)


def _unbroadcast(contribution: Symbol, value: Symbol) -> Symbol:
    return ops.unbroadcast(contribution, value.shape)


def _rule_on_symbols(op: Op, position: int) -> Rule | None:
    if op.rules[position] is None:
        return None

    def rule(g: Any, *values: Symbol, **settings: Any) -> Symbol:
        return apply_rule(op, position, collected(values[0].algebra.lift(g)), values, settings)

    return rule


def _derivative(
    record: Record, symbols: dict[Entry, Symbol], seed: Symbol, target: Entry, all_masks: bool
) -> Symbol | None:
    """Backpropagate on symbols, from the output to `target`.

    Indexing passes back a mask as well as a gradient. That matters only if an entry that was left
    out is NaN, so such masks are written only with `all_masks`.
    """
    nodes = {target: Node(symbols[target], True)}  # the target, then what depends on it
    for x in record.entries:
        if x.role == "op" and x.node.requires_grad and any(p in nodes for p in x.inputs):
            conditions = [symbols[p] for p in x.inputs if symbols[p].dtype == bool]
            chooses = x.op_name in ("where", "keep") and None in map(everywhere, conditions)
            selects = x.node.op.selects and (all_masks or chooses)
            nodes[x] = _symbolic_node(x, symbols, nodes, selects)
    if record.output not in nodes:
        return None
    seeds = {nodes[record.output]: seed}
    total = gradients_of(nodes.values(), seeds, fit_to=_unbroadcast)[nodes[target]]
    return None if total is None else collected(total)
