"""How a built-in op is defined and registered."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..engine.op import REGISTRY, Kind, Rule
from .documenting import OP_DOCS, document_op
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
    """Make an op and add it to `REGISTRY`. Unlike `primitive`, this does not check its rules.

    Parameters
    ----------
    name : str
        A name that no other op has.
    kind : "elementwise", "linear", "bilinear" or "general"
        What the transforms may assume about the op. See engine/op.py.
    forward : callable
        `forward(*inputs, **settings)` computes the result from NumPy arrays.
    *rules : callable or None
        For each input, `rule(g, output, *inputs, **settings)` gives its gradient contribution.
    each : callable or None
        For any number of inputs: `each(position)` gives the rule, in place of `rules`.
    scalar : callable or None
        A faster `forward` for Python numbers.
    doc : str or None
        The op's docstring. Public ops have theirs in op_docs.py.
    **facts : bool
        Attributes of `Op`, such as `stacks`, `selects` and `may_raise`.

    Returns
    -------
    Op

    Examples
    --------
    >>> twice = ag.extend.define("twice", "linear", lambda x: 2 * x, lambda g, y, x: 2 * g)
    >>> ag.grad(twice)(1.0)
    2.0
    >>> del ag.extend.REGISTRY["twice"]
    """
    op = TypedOp(name, kind, forward, EachInput(each) if each else rules, scalar)
    for fact, value in facts.items():
        getattr(op, fact)  # a misspelt name is an error
        setattr(op, fact, value)
    op.__doc__ = doc or f"`numpy.{name}`, for arrays, Values and Tensors."
    if name in OP_DOCS:
        document_op(op)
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
    """`define` an op that works entry by entry. The engine undoes broadcasting for its rules.

    Parameters
    ----------
    name, forward, scalar, *rules, doc, **facts
        As in `define`.

    Returns
    -------
    Op

    Examples
    --------
    >>> cube = ag.extend.elementwise("cube", lambda x: x**3, None, lambda g, y, x: g * 3 * x**2)
    >>> ag.grad(cube)(2.0)
    12.0
    >>> del ag.extend.REGISTRY["cube"]
    """
    return define(name, "elementwise", forward, *rules, each=None, scalar=scalar, doc=doc, **facts)
