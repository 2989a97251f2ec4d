"""Lowers a long program's scalar equations into tables, which cost LLVM no time."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....engine.op import REGISTRY
from ....tracing.program import Equation, Program, Var
from ..builder import Builder
from ..ir import (
    BOOL,
    COMPARISONS,
    FLOAT32,
    FLOAT64,
    NATIVE_DTYPES,
    Expr,
)
from ..table import Table

LONG = 1000  # scalar equations; fewer compile in a moment, and run faster as machine code
LARGEST = 100_000  # entries of an array that a table fills one by one
LOGIC = {*COMPARISONS, "logical_and", "logical_or", "logical_not", "isnan", "isinf", "isfinite"}
SAME = {"identity", "stop_gradient", "item", "cast", "reshape"}


class Entries(NamedTuple):
    """An array that is made of scalars, such as the gradient of `w[3] * w[5]`: a chain of them."""

    place: int
    scalar: Var
    others: Entries | None


class Scalars:
    """Takes scalar equations as they come, and ends a table when something else needs a result."""

    def __init__(self, b: Builder, program: Program, expr: Callable[[Var], Expr]) -> None:
        self._b, self._expr = b, expr
        self._outputs = [y for y in program.outputs if y.shape]
        self._is_long = sum(not each.outputs[0].shape for each in program.equations) > LONG
        self._table = Table()
        self._registers: dict[Var, Any] = {}  # in the present table; a list for an array
        self._ended: dict[Var, tuple[Table, dict[Var, Any]]] = {}
        self._arrays: dict[Var, Entries] = {}

    def takes(self, equation: Equation) -> bool:
        """Add the equation to the table, if it can go there."""
        op, inputs, settings, outputs = equation
        if not self._is_long or REGISTRY.get(op.name) is not op or len(outputs) != 1:
            return False
        (y,) = outputs
        if (
            op.name in self._b.functions
            and y.dtype is FLOAT64
            and not y.shape
            and op.name != "power"
        ):
            args: list[Any] = list(map(self._registers.get, inputs))
            if None not in args:  # by far the commonest case
                self._registers[y] = self._table.add(op.name, *args)
                return True
        if y.dtype is not FLOAT64 and y.dtype not in (FLOAT64, FLOAT32, BOOL):
            return False
        if y.shape:
            return y.dtype != BOOL and self._takes_array(equation)
        if op.name == "getitem" and all(type(i) is int for i in settings["pattern"]):
            x = self._expr(inputs[0])
            steps = zip(settings["pattern"], x.shape, x.strides, strict=True)
            register = self._table.load(x.source, x.offset + sum(i % n * s for i, n, s in steps))
        else:
            register = self._compute(op.name, inputs, y)
        if register:
            self._registers[y] = register
        return bool(register)

    def _compute(self, name: str, inputs: tuple[Var, ...], y: Var) -> int:
        """The register of the result, or 0 if no instruction computes it."""
        table, dtype = self._table, y.dtype
        for x in inputs:
            if x.shape or (x.dtype is not FLOAT64 and x.dtype not in NATIVE_DTYPES):
                return 0
        if name in COMPARISONS:
            dtype = np.result_type(*(x.blank() for x in inputs))
        if name in self._b.functions or name in COMPARISONS:
            if dtype.kind != "f":
                return 0
        elif name not in LOGIC and name not in SAME and name not in ("where", "keep", "sidestep"):
            return 0

        args = list(map(self._register, inputs))
        if dtype == FLOAT32:  # rounding a float64 result gives float32's own
            pairs = zip(inputs, args, strict=True)
            args = [r if x.dtype in (FLOAT32, BOOL) else table.add("single", r) for x, r in pairs]
        if name in SAME:
            return table.add("logical_and", args[0], args[0]) if dtype == BOOL else args[0]
        if name == "keep":
            name, args = "where", [args[1], args[0], self._table.number(0)]
        elif name == "sidestep":
            name, args = "where", [args[1], self._table.number(1), args[0]]
        elif name == "power" and inputs[1].value == 2:
            name, args = "square", args[:1]
        result = table.add(name, *args)
        return table.add("single", result) if y.dtype == FLOAT32 else result

    def _takes_array(self, equation: Equation) -> bool:
        """Note a gradient of `w[i]`, a sum of those, or a stack of scalars, for `fetch`."""
        op, inputs, settings, (y,) = equation
        if math.prod(y.shape) > LARGEST or any(x.dtype != y.dtype for x in inputs):
            return False
        chain, first = None, self._arrays.get(inputs[0])
        if op.name == "stack" and len(y.shape) == 1:
            for place, x in enumerate(inputs):
                chain = Entries(place, x, chain)
        elif op.name == "scatter" and all(type(i) is int for i in settings["pattern"]):
            is_entry = len(settings["pattern"]) == len(y.shape)
            last = Entries(0, inputs[0], None) if is_entry else first
            if last and not last.others and inputs[0].shape == y.shape[len(settings["pattern"]) :]:
                row = 0
                for i, n in zip(settings["pattern"], y.shape, strict=False):
                    row = row * n + i % n
                chain = last._replace(place=row * math.prod(inputs[0].shape) + last.place)
        elif op.name == "add" and first and inputs[0].shape == inputs[1].shape:
            second = self._arrays.get(inputs[1])
            if second and not second.others:
                chain = second._replace(others=first)
        if chain:
            self._arrays[y] = chain
        return chain is not None

    def _register(self, x: Var) -> int:
        register = self._registers.get(x)
        if register is None and x.value is not None:
            register = self._registers[x] = self._table.number(x.value)
        elif register is None:
            expr = self._expr(x)
            register = self._registers[x] = self._table.load(expr.source, expr.offset)
        return register

    def fetch(self, x: Var) -> Expr | None:
        """x as an expression, if a table holds it."""
        if x not in self._ended and (x in self._registers or x in self._arrays):
            self._end_table([x, *self._outputs])
        if x not in self._ended:
            return None
        table, registers = self._ended[x]
        result = self._b.new("result", "entries", (), x.shape, x.dtype)
        table.store(result, registers[x] if x.shape else [registers[x]])
        return result

    def _end_table(self, wanted: list[Var]) -> None:
        for x in wanted:
            if x in self._arrays and x not in self._ended:
                self._registers[x] = self._entries(x)
        self._table.finish(self._b)
        self._ended |= dict.fromkeys(self._registers, (self._table, self._registers))
        self._table, self._registers = Table(), {}

    def _entries(self, x: Var) -> list[int]:
        links, link = [], self._arrays.get(x)
        while link is not None:
            links.append(link)
            link = link.others
        totals: dict[int, int] = {}
        for place, scalar, _ in reversed(links):
            term = self._register(scalar)
            if place in totals:
                term = self._table.add("add", totals[place], term)
                term = self._table.add("single", term) if x.dtype == FLOAT32 else term
            totals[place] = term
        return [totals.get(place) or self._table.number(0) for place in range(math.prod(x.shape))]
