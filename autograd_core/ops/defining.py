"""How a built-in op is defined and registered."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..engine.op import REGISTRY, Kind, Rule
from .signatures import TypedOp


class EachInput:
    """The rules of an op with any number of inputs.

    `rule_for(position)` is the rule of the input at that position, or None if it has none.
    """

    def __init__(self, rule_for: Callable[[int], Rule | None]) -> None:
        self.rule_for = rule_for

    def __getitem__(self, position: int) -> Rule | None:
        return self.rule_for(position)


def define(
    name: str,
    kind: Kind,
    forward: Callable[..., Any],
    *rules: Rule | None,
    each: Callable[[int], Rule | None] | None = None,
    scalar: Callable[..., Any] | None = None,
    doc: str | None = None,
    **facts: bool,
) -> TypedOp:
    """Add a built-in op to the registry, which the tests and the op table are driven from.

    The `facts` are attributes of `Op`, such as `stacks`, `selects` and `may_raise`.
    """
    op = TypedOp(name, kind, forward, EachInput(each) if each else rules, scalar)
    for fact, value in facts.items():
        getattr(op, fact)  # a misspelt name is an error
        setattr(op, fact, value)
    op.__doc__ = doc or f"`numpy.{name}`, for arrays, Values and Tensors."
    REGISTRY[name] = op
    return op


def elementwise(
    name: str,
    forward: Callable[..., Any],
    scalar: Callable[..., Any] | None,
    *rules: Rule | None,
    doc: str | None = None,
    **facts: bool,
) -> TypedOp:
    """Define an op that acts entry by entry. The engine undoes broadcasting for its rules."""
    return define(name, "elementwise", forward, *rules, each=None, scalar=scalar, doc=doc, **facts)
