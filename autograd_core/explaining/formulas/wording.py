"""One op or one rule in a few words, for a box or a line of the walkthrough."""

from __future__ import annotations

from typing import Any

from ..entries import Entry
from .algebra import Algebra, apply_rule
from .notation import SLIDE, write
from .symbols import Symbol


def definition(x: Entry) -> str:
    """The op on its inputs' names, such as `w × x`."""
    if not x.definition:
        algebra = Algebra()
        x.definition = _written(x, algebra, _symbols(x, algebra)[1:])
    return x.definition


def equation(x: Entry) -> str:
    """Such as `v₁ = w × x`."""
    return f"{x.name} = {definition(x)}"


def worked(x: Entry) -> str:
    """The op on its inputs' values, such as `0.5 × 2`."""
    algebra = Algebra()
    return _written(x, algebra, [algebra.lift(source.value) for source in x.inputs])


def rule_in_words(x: Entry, position: int, upstream: Any = None) -> str:
    """The local derivative by one input. Given `upstream`, the whole rule, with g for that."""
    algebra = Algebra()
    g = algebra.lift(1) if upstream is None else Symbol(algebra, upstream, "g")
    share = apply_rule(x.node.op, position, g, _symbols(x, algebra), x.node.settings)
    if upstream is None and share.head == "broadcast_to":
        share = share.args[0]
    return write(share, SLIDE).text


def _symbols(x: Entry, algebra: Algebra) -> list[Symbol]:
    """The output and the inputs, as a rule takes them."""
    made = {
        part: Symbol(algebra, part.value, part.name) if part.name else algebra.lift(part.value)
        for part in (x, *x.inputs)
    }
    return [made[part] for part in (x, *x.inputs)]


def _written(x: Entry, algebra: Algebra, args: list[Symbol]) -> str:
    return write(algebra.call(x.node.op.name, tuple(args), x.node.settings, x.value), SLIDE).text
