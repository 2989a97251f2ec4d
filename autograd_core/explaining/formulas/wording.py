"""One op or one derivative rule as a short text, for a box or a step of the walkthrough."""

from __future__ import annotations

from typing import Any

from ..entries import Entry
from .algebra import Algebra, apply_rule
from .notation import SLIDE, write, write_call, write_name, write_number
from .symbols import Symbol


def definition(x: Entry) -> str:
    """Write the op with its inputs' names, such as `w × x`."""
    if not x.definition:
        x.definition = _call_text(x, [source.name for source in x.inputs])
    return x.definition


def equation(x: Entry) -> str:
    """Write the result's name and its definition, such as `v₁ = w × x`."""
    return f"{x.name} = {definition(x)}"


def worked(x: Entry) -> str:
    """Write the op with its inputs' values, such as `0.5 × 2`. They must be single numbers."""
    return _call_text(x, [""] * len(x.inputs))


def _call_text(x: Entry, names: list[str]) -> str:
    """Write the op of x. An input with an empty name is written as its value."""
    args, texts = [], []
    for source, name in zip(x.inputs, names, strict=True):
        args.append(Symbol(None, source.value, name or None))
        texts.append(write_name(name, SLIDE) if name else write_number(source.value, SLIDE))
    call = Symbol(None, x.value, None, x.op_name, tuple(args), x.node.settings)
    return write_call(call, texts, SLIDE).text


def rule_in_words(x: Entry, position: int, upstream: Any = None) -> str:
    """Write the local derivative for one input. With `upstream`, write the whole rule in `g`."""
    algebra, parts = Algebra(), (x, *x.inputs)
    named = {part: Symbol(algebra, part.value, part.name) for part in parts if part.name}
    symbols = [named[part] if part.name else algebra.lift(part.value) for part in parts]
    g = algebra.lift(1) if upstream is None else Symbol(algebra, upstream, "g")
    result = apply_rule(x.node.op, position, g, symbols, x.node.settings)
    if upstream is None and result.head == "broadcast_to":
        result = result.args[0]
    return write(result, SLIDE).text
