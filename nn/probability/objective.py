"""A log-likelihood with its gradient and Hessian, compiled if that makes the whole fit faster."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core import extend

from ..checks import Array, warn
from .arithmetic import Numbers, numbers

# Rough costs in seconds. Only their ratios matter, and a wrong one only costs time.
EAGER_OP, EAGER_ENTRY = 5e-6, 2e-9
COMPILING, COMPILING_AN_OP = 0.15, 0.002
FEWEST_STEPS = 5  # that a search usually takes
WHILE_STEPS = 10  # assumed for a while_loop


class Objective:
    """The sum of `terms(theta)`. Each method takes theta, of shape (p,)."""

    def __init__(self, terms: Callable[..., Numbers]) -> None:
        self._terms = terms
        self._arguments: list[Any] = []  # further arguments of the compiled functions
        self._first: Callable[..., Any] = _first_order(terms)
        self._second: Callable[..., Any] = _second_order(terms)
        self._is_compiled = self._has_warned = False
        self._last: tuple[bytes, Any] = b"", None  # a trial point often becomes the next point

    def value(self, theta: Array) -> float:
        if self._is_compiled:
            return self.first_order(theta)[0]
        with ag.no_grad():
            return float(numbers(self._terms(ag.Tensor(theta))).sum())

    def first_order(self, theta: Array) -> tuple[float, float, Array]:
        """The sum of the terms, the sum of their absolute values, and the gradient."""
        if theta.tobytes() != self._last[0]:
            with ag.no_grad():
                self._last = theta.tobytes(), self._first(theta, *self._arguments)
        (value, size), gradient = self._last[1]
        return float(value), float(size), gradient

    def hessian(self, theta: Array) -> Array:
        with ag.no_grad():
            return self._second(theta, *self._arguments)

    def compile_if_faster(self, start: Array) -> None:
        """Compile, unless that would take longer than the whole fit takes eagerly."""
        reasons: list[str] = []
        # Through `vjp`, the function gets a tracked Tensor, as it does eagerly.
        recorder = extend.Jitted(
            lambda theta: ag.vjp(self._terms, theta)[0], falls_back=True, on_eager=reasons.append
        )
        program = None
        while program is None and not reasons:  # the first call may set something up
            program = recorder.record(start)[0]
        if program is None:
            graph = extend.ancestors([self._terms(ag.Tensor(start, requires_grad=True))])
            if _eager_seconds(len(graph), sum(x.size for x in graph), len(start)) > 5 * COMPILING:
                self._warn(reasons[0])
            return
        written, run, entries = _count(program)
        is_faster = _eager_seconds(run, entries, len(start)) > COMPILING + COMPILING_AN_OP * written
        if program.writes or not is_faster or not extend.can_compile():
            return

        # None of the user's code runs from here on, so the data cannot change. As arguments, they
        # are neither copied nor compared.
        inputs = (x for equation in program.equations for x in equation.inputs)
        arrays = list(dict.fromkeys(x for x in inputs if x.shape and x.value is not None))
        arrays = [x for x in arrays if x.value.size > 1000 and x.dtype.kind == "f"]
        opened = extend.Program((*program.inputs, *arrays), program.equations, program.outputs)
        self._arguments = [*(x.detach().data for x in program.reads), *(x.value for x in arrays)]

        def terms(*inputs: Any) -> Numbers:
            return opened.run(*inputs)[0]

        self._first, self._second = (
            extend.Jitted(
                f, assume_constant=(opened,), falls_back=True, on_eager=self._warn, exact=False
            )
            for f in (_first_order(terms), _second_order(terms))
        )
        self._is_compiled = True

    def _warn(self, reason: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warn(
                f"maximum_likelihood: this fit runs eagerly, which is right but slower: {reason}\n"
                "Pass compile=False to fit without this warning."
            )


def _first_order(terms: Callable[..., Numbers]) -> Callable[..., Any]:
    def sums(*inputs: Any) -> tuple[Numbers, Numbers]:
        values = terms(*inputs)
        return ag.sum(values), ag.sum(ag.abs(values))

    return ag.value_and_grad(sums, has_aux=True)


def _second_order(terms: Callable[..., Numbers]) -> Callable[..., Any]:
    return ag.hessian(lambda *inputs: ag.sum(terms(*inputs)))


def _eager_seconds(ops: float, entries: float, parameters: int) -> float:
    """About how long an eager fit takes, if one call applies `ops` to make `entries` numbers."""
    # A Hessian costs about four calls for each parameter. Beyond 12, the calls are batched.
    one_step = EAGER_OP * ops * (1 + min(parameters, 12)) + EAGER_ENTRY * entries * (1 + parameters)
    return FEWEST_STEPS * 4 * one_step


def _count(program: extend.Program) -> Array:
    """The ops of a program, the ops that it runs with its loops, and the entries they make."""
    total = np.zeros(3)
    for _, _, settings, outputs in program.equations:
        total += 1, 1, sum(prod(y.shape) for y in outputs)
        steps = settings.get("length", WHILE_STEPS if "condition" in settings else 1)
        for body in settings.values():
            if isinstance(body, extend.Program):
                total += _count(body) * (1, steps, steps)
    return total
