"""Ops that users define. Unlike our own, their functions and rules are checked as they run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from ..engine.op import Op, Rule
from ..engine.operand import Operand, as_array, pack, shape_of


def primitive(name: str, forward: Callable[..., Any], *rules: Rule | None) -> Op:
    """Make a new op from a function on NumPy arrays and one derivative rule for each input.

    Parameters
    ----------
    name : str
        The op's name in pictures and errors.
    forward : callable
        `forward(*inputs)` returns one number or array.
    *rules : callable or None
        `rule(g, output, *inputs)` returns the gradient contribution of its input, in that input's
        shape. `g` is the upstream gradient. None marks an input with no derivative. A rule that
        uses only operators and supported functions also gives higher derivatives, forward mode and
        `jit`.

    Returns
    -------
    Op
        Call it like `forward`. Keywords of a call go to `forward` and to the rules.

    Examples
    --------
    >>> cube = ag.primitive("cube", lambda x: x**3, lambda g, y, x: g * 3 * x**2)
    >>> cube(2.0), ag.grad(cube)(2.0)
    (8.0, 12.0)
    """
    if not isinstance(name, str) or not callable(forward) or not rules:
        raise TypeError(
            f"primitive {name!r}: expected a name, a function and one rule for each input, as in "
            "primitive('cube', lambda x: x**3, lambda g, y, x: g * 3 * x**2)."
        )
    for position, rule in enumerate(rules):
        if rule is not None and not _takes(rule, 2 + len(rules)):
            raise TypeError(
                f"primitive {name!r}: with {len(rules)} rules it has {len(rules)} inputs, so rule "
                f"{position} must be a function of {2 + len(rules)} arguments: "
                "(g, output, *inputs). Give one rule, or None, for each input."
            )
    checked = [rule and partial(_run_rule, name, i, rule) for i, rule in enumerate(rules)]
    op = _Primitive(name, "general", partial(_run_forward, name, forward), tuple(checked))
    op.__doc__ = forward.__doc__
    return op


class _Primitive(Op):
    rules: tuple[Rule | None, ...]

    def __call__(self, *inputs: Any, **settings: Any) -> Any:
        if len(inputs) != len(self.rules):
            raise TypeError(
                f"primitive {self.name!r} has {len(self.rules)} rules, and got {len(inputs)} "
                "inputs. Give one rule, or None, for each input, and pass settings by keyword."
            )
        for key, setting in settings.items():
            if isinstance(setting, Operand):
                raise TypeError(
                    f"primitive {self.name!r}: the keyword {key!r} is a fixed setting, and cannot "
                    "be differentiated or traced. Pass it by position, with a rule of its own."
                )
        # The graph keeps the settings, and the caller may edit an array later.
        settings = {
            key: np.copy(x) if isinstance(x, np.ndarray) else x for key, x in settings.items()
        }
        return super().__call__(*inputs, **settings)


def _takes(rule: Any, count: int) -> bool:
    try:
        signature(rule).bind_partial(*range(count))
    except TypeError:
        return False
    return True


def _protected(values: tuple[Any, ...]) -> Iterator[Any]:
    """The inputs of a user's function: read-only, and such that (−1.0)**0.5 is not complex."""
    dtypes = [x.dtype for x in values if issubclass(type(x), np.ndarray | np.generic)]
    real = np.float32 if np.float32 in dtypes and np.float64 not in dtypes else np.float64
    for x in values:
        if isinstance(x, Operand):
            x = x._separate_from([x])
        elif isinstance(x, np.ndarray):
            x = x.view()
            x.flags.writeable = False
        yield real(x) if type(x) is float else x


def _numbers(result: Any, source: str) -> Any:
    """A copy, because the function may use its array again."""
    if isinstance(result, tuple) or np.asarray(result).dtype.kind not in "fiub":
        raise TypeError(f"{source} must return one real number or array, got {result!r}.")
    return as_array(result).copy()[()]


def _run_forward(name: str, forward: Callable[..., Any], /, *inputs: Any, **settings: Any) -> Any:
    return _numbers(forward(*_protected(inputs), **settings), f"primitive {name!r}")


def _run_rule(name: str, position: int, rule: Rule, /, *values: Any, **settings: Any) -> Any:
    source = f"rule {position} of primitive {name!r}"
    try:
        contribution = rule(*_protected(values), **settings)
    except Exception as error:
        error.add_note(f"This happened in {source}, called as rule(g, output, *inputs).")
        raise
    if isinstance(contribution, tuple):
        raise TypeError(f"{source} returned a tuple. Give each input a rule of its own.")
    contribution = pack(contribution)
    if not isinstance(contribution, Operand):
        contribution = _numbers(contribution, source)

    got, wanted, output = (
        shape_of(contribution),
        shape_of(values[2 + position]),
        shape_of(values[1]),
    )
    broadcasts = len(wanted) <= len(got) and all(
        n in (1, m) for n, m in zip(wanted[::-1], got[::-1], strict=False)
    )
    if got != wanted and not (got == output and broadcasts):
        raise ValueError(
            f"{source} returned shape {got} for an input of shape {wanted}. Return the input's "
            "shape, or the output's if the input was broadcast to it."
        )
    return contribution
