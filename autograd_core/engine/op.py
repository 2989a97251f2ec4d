"""The op: one definition of a function and its derivative, read in many ways."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Literal

import numpy as np

from .operand import NUMBERS, Operand, pack

# rule(g, output, *inputs, **settings) is one input's share of the upstream gradient g. A rule uses
# only operators and our own ops, so it works on whatever those work on: arrays, nodes, symbols.
Rule = Callable[..., Any]

# elementwise: each output entry depends on the matching input entries, after broadcasting.
# linear:      linear in all its differentiable inputs together, with no negative coefficient.
# bilinear:    linear in each input while the others are held still.
Kind = Literal["elementwise", "linear", "bilinear", "general"]

REGISTRY: dict[str, Op] = {}


class Op:
    """A function with one derivative rule for each input, or None where it has no derivative.

    Inputs are positional and may be differentiated. Keywords are fixed settings, such as an axis.
    """

    stacks = False  # it works on its inputs' last axes, and broadcasts the axes before them

    def __init__(
        self,
        name: str,
        kind: Kind,
        forward: Callable[..., Any],
        rules: Any,
        scalar: Callable[..., Any] | None = None,
        selects: bool = False,
    ) -> None:
        self.name, self.kind, self.rules = name, kind, rules
        self.forward = forward  # on NumPy arrays
        self.scalar = scalar  # on Python numbers, where that is quicker
        self.selects = selects  # it ignores some entries of an input: see ops/selection.py

    def __call__(self, *inputs: Any, **params: Any) -> Any:
        """Hand the op to the highest-ranking operand among its inputs, or else just compute it."""
        owner, only_numbers = None, True
        for x in inputs:
            kind = type(x)
            if kind is np.ndarray:
                only_numbers = False
            elif kind not in NUMBERS:
                only_numbers = False
                if isinstance(x, Operand):
                    if owner is None or x._priority > owner._priority:
                        owner = x
                elif kind is list or kind is tuple:
                    return self(*map(pack, inputs), **params)
        if owner is not None:
            if params and "out" in params:
                raise TypeError(f"{self.name}: `out=` would lose the graph. Assign the result.")
            return owner._apply(self, inputs, params)
        return self.on_numbers(inputs, params) if only_numbers else self.forward(*inputs, **params)

    def on_numbers(self, inputs: Sequence[Any], params: dict[str, Any]) -> Any:
        """Python numbers give a Python number, which never widens a float32 array."""
        if self.scalar is not None:
            try:
                return self.scalar(*inputs)
            except (ArithmeticError, ValueError):
                pass  # Python refuses log(0) and 1/0; NumPy has an answer
        with np.errstate(all="ignore"):
            result = self.forward(*(np.asarray(x)[()] for x in inputs), **params)
        is_number = np.ndim(result) == 0 and "dtype" not in params
        return np.asarray(result).item() if is_number else result

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Op:
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        if REGISTRY.get(self.name) is self:  # its rules are lambdas, so it travels by name
            return _registered, (self.name,)
        return super().__reduce_ex__(protocol)


def _registered(name: str) -> Op:
    if name not in REGISTRY:
        import_module("autograd_core.ops.on_demand")  # the rarer ops load on first use
    return REGISTRY[name]
