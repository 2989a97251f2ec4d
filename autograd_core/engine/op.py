"""The op: one definition of a function and its derivative, read in many ways."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Literal

import numpy as np

from .operand import NUMBERS, Operand, pack

# rule(g, output, *inputs, **settings) is one input's gradient contribution, given the upstream
# gradient g. A rule uses only operators and our own ops, so it works on any operand.
Rule = Callable[..., Any]

# elementwise: each output entry depends on the matching input entries, after broadcasting.
# linear:      linear in all its differentiable inputs together, with no negative coefficient.
# bilinear:    linear in each input while the others are held still.
Kind = Literal["elementwise", "linear", "bilinear", "general"]

REGISTRY: dict[str, Op] = {}


class Op:
    """A function with one derivative rule for each input, or None where it has no derivative.

    Inputs are positional and may be differentiated. Keywords are fixed settings, such as an axis.
    To make an op of your own, use `ag.primitive`, which also checks your rules.

    Parameters
    ----------
    name : str
        The name in pictures and programs.
    kind : {"elementwise", "linear", "bilinear", "general"}
        Tells forward mode and batching how to treat the op.
    forward : callable
        The function, on NumPy arrays.
    rules : sequence of callable or None
        `rule(g, output, *inputs, **settings)` gives one input's gradient contribution.
    scalar : callable, optional
        The function on Python numbers, where that is quicker.
    selects : bool
        Whether the op ignores some entries of an input, as `where` does.
    """

    # Facts that the transforms and the compiler use. Most ops leave them as they are here.
    stacks = False  # it works on its inputs' last axes, and broadcasts the axes before them
    by_rows = False  # it works along `axis`, and one row does not affect another
    may_raise = False  # some values make it raise, so it matters even if nothing uses its result
    costly = False  # a loop's backward pass should keep its result, not compute it again

    def __init__(
        self,
        name: str,
        kind: Kind,
        forward: Callable[..., Any],
        rules: Any,
        scalar: Callable[..., Any] | None = None,
        selects: bool = False,
    ) -> None:
        self.name, self.kind, self.forward, self.rules = name, kind, forward, rules
        self.scalar, self.selects = scalar, selects

    def __call__(self, *inputs: Any, **settings: Any) -> Any:
        return self.compute(inputs, settings)

    def compute(self, inputs: Sequence[Any], settings: dict[str, Any]) -> Any:
        """The op's result. If some inputs are operands, the highest-ranking one applies the op.

        Parameters
        ----------
        inputs : sequence of numbers, arrays or operands
            The positional arguments.
        settings : dict
            The keywords.
        """
        owner, only_numbers = None, True
        for x in inputs:
            if type(x) is float:
                continue
            if type(x) is np.ndarray:
                only_numbers = False
            elif type(x) not in NUMBERS:
                only_numbers = False
                if isinstance(x, Operand):
                    if owner is None or x._priority > owner._priority:
                        owner = x
                elif type(x) is list or type(x) is tuple:
                    return self.compute(list(map(pack, inputs)), settings)
        if owner is not None:
            if "out" in settings:
                raise TypeError(f"ag.{self.name} has no `out=`. Write out[...] = result.")
            return owner._apply(self, inputs, settings)
        if not only_numbers:
            return self.forward(*inputs, **settings) if settings else self.forward(*inputs)

        # Python numbers give a Python number, which never widens a float32 array.
        if self.scalar is not None:
            try:
                return self.scalar(*inputs)
            except (ArithmeticError, ValueError):
                pass  # Python refuses log(0) and 1/0; NumPy has an answer
        with np.errstate(all="ignore"):
            result = self.forward(*map(_numpy_scalar, inputs), **settings)
        is_number = np.ndim(result) == 0 and "dtype" not in settings
        return np.asarray(result).item() if is_number else result

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Op:
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        if REGISTRY.get(self.name) is self:  # its rules are lambdas, so it travels by name
            return _registered, (self.name,)
        return super().__reduce_ex__(protocol)


def _numpy_scalar(x: Any) -> Any:
    return np.asarray(x)[()]


def numpy_float(x: Any) -> Any:
    """A Python float as a NumPy float, and anything else as it is."""
    return np.float64(x) if type(x) is float else x


def _registered(name: str) -> Op:
    if name not in REGISTRY:
        import_module("autograd_core.ops.on_demand")  # the rarer ops load on first use
    return REGISTRY[name]
