"""Collects the terms of a derivative, so that −y σ(−z) + (1 − y) σ(z) reads σ(z) − y.

Sums and products are multiplied out and then factorised again. Any other part, such as σ(z), is
treated as an unknown. This file knows a few identities, but no derivatives.
"""

from __future__ import annotations

import math
from collections import Counter
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from ... import ops
from .polynomials import (
    NO_POWERS,
    Polynomial,
    Ratio,
    constant,
    factorised,
    polynomial,
    unknown,
)
from .symbols import Symbol

ARITHMETIC = {
    "add",
    "subtract",
    "negative",
    "multiply",
    "divide",
    "square",
    "power",
    "broadcast_to",
}
LARGEST = 250  # names, numbers and ops. A longer formula would be hard to read even if collected.


def collected(x: Symbol) -> Symbol:
    """x, or a shorter expression that is equal to it."""
    if x.head not in ARITHMETIC or x.dtype == bool or not 3 < x.length <= LARGEST:
        return x
    parts = _parts(x)
    has_identity = any(part.head in ("sigmoid", "sum") for part in parts)
    numbers = sum(part.constant is not None for part in parts)
    if len(set(parts)) == len(parts) and numbers < 2 and not has_identity:
        return x  # nothing is there twice, so nothing can cancel
    best, shortest = x, x.length
    for keep_differences in (False, True):
        terms = _Terms(x.algebra, keep_differences)
        try:
            short = x.algebra.spread(terms.written(terms.read(x)), x.shape)
        except (ArithmeticError, ValueError):  # too large, a division by 0, or a number like NaN
            continue
        # The algebra is exact, but in floating point one of the two forms may overflow.
        room = 1e-4 * np.abs(x.value).max(initial=0.01)
        length = short.length - terms.allowance
        if length < shortest and np.allclose(short.value, x.value, rtol=1e-4, atol=room):
            best, shortest = short, length
    return best


def _parts(x: Symbol) -> list[Symbol]:
    """The operands of x's sums and products, each as often as it appears."""
    if x.head in ARITHMETIC:
        return [part for arg in x.args for part in _parts(arg)]
    return [x]


class _Terms:
    """Reads a symbol as a ratio of polynomials, and writes such a ratio as a symbol."""

    def __init__(self, algebra: Any, keep_differences: bool) -> None:
        self.algebra = algebra
        self.keep_differences = keep_differences  # whether z − y counts as one unknown
        self.allowance = 0  # extra length allowed, because textbooks write 1 − σ(z) for σ(−z)
        self.unknowns: dict[Symbol, int] = {}
        self.sums: list[Polynomial] = []  # the sums in the expression, which are likely factors

    def read(self, x: Symbol) -> Ratio:
        a, b = (x.args[0], x.args[-1]) if x.args else (x, x)
        if x.constant is not None:
            return _number(x.constant)
        match x.head if all(arg.dtype != bool for arg in x.args) else None:
            case "subtract" if self.keep_differences and not {a.head, b.head} & ARITHMETIC:
                return self._unknown(x)
            case "add" | "subtract":
                return self._noted(
                    self.read(a) + self.read(b) * _number(1 if x.head == "add" else -1)
                )
            case "negative":
                return self.read(a) * _number(-1)
            case "multiply":
                return self.read(a) * self.read(b)
            case "divide":
                return self.read(a) * self._inverse(self.read(b))
            case "square":
                return self.read(a) * self.read(a)
            case "power" if b.constant in (2, 3, 4):
                return reduce(Ratio.__mul__, [self.read(a)] * int(b.constant))
            case "broadcast_to":
                return self.read(a)
            case "sigmoid" if a.head == "negative":
                self.allowance += 2
                return self._noted(_number(1) + self.read(ops.sigmoid(a.args[0])) * _number(-1))
            case "sum" if x.settings["keepdims"] and x.settings["axis"] == (a.ndim - 1,):
                return self._row_sums(a) or self._unknown(x)
        return self._unknown(x)

    def _unknown(self, x: Symbol) -> Ratio:
        x = self.algebra.named.get(x, x)
        return Ratio(unknown(self.unknowns.setdefault(x, len(self.unknowns))), Counter())

    def _noted(self, x: Ratio) -> Ratio:
        if len(x.top) > 1:
            self.sums.append(self._factors(x.top, sums=[])[1][-1])
        return x

    def _row_sums(self, x: Symbol) -> Ratio | None:
        """The row sums of x, if x is probabilities times a factor that is constant in each row."""
        ratio = self.read(x)
        used = [term[0] for part in (ratio.top, *ratio.bottom) for term in part]
        varying = [
            (k, symbol)
            for k, symbol in enumerate(self.unknowns)
            if symbol.shape[-1:] not in ((), (1,)) and any(powers[k] for powers in used)
        ]
        if len(varying) != 1 or not self._sums_to_one(varying[0][1]):
            return None
        k = varying[0][0]
        if any(p[k] != 1 for p, _ in ratio.top) or any(p[k] for f in ratio.bottom for p, _ in f):
            return None
        return ratio * Ratio(constant(1), Counter([unknown(k)]))

    def _sums_to_one(self, x: Symbol) -> bool:
        is_softmax = x.head == "softmax" and x.settings["axis"] == (x.ndim - 1,)
        return is_softmax or x in self.algebra.probabilities

    def _inverse(self, x: Ratio) -> Ratio:
        number, factors = self._factors(x.top, self.sums)
        below = (Ratio(factor, Counter()) for factor in x.bottom.elements())
        return reduce(Ratio.__mul__, below, Ratio(constant(1 / number), Counter(factors)))

    def _factors(self, x: Polynomial, sums: list[Polynomial]) -> tuple[Fraction, list[Polynomial]]:
        """x as a number times unknowns and sums."""
        rest, factors = factorised(x, [*map(unknown, range(len(self.unknowns))), *sums])
        if len(rest) < 2:
            return rest[0][1] if rest else Fraction(0), factors
        sizes = [abs(factor) for _, factor in rest]
        number = Fraction(
            math.gcd(*(n.numerator for n in sizes)), math.lcm(*(n.denominator for n in sizes))
        )
        if max(sizes) > 100 * number:
            number = min(sizes)
        number *= -1 if all(factor < 0 for _, factor in rest) else 1
        return number, [*factors, polynomial([(powers, n / number) for powers, n in rest])]

    def written(self, x: Ratio) -> Symbol:
        number, above = self._factors(x.top, self.sums)
        for k, factor in reversed(list(enumerate(above))):
            if number < 0 and min(n for _, n in factor) < 0:  # p − y, and not −(y − p)
                number, above[k] = -number, polynomial([(powers, -n) for powers, n in factor])
        m, n = _above_and_below(abs(number))
        result = self._product(m, [(self._sum(f), k) for f, k in Counter(above).items()])
        if n != 1 or x.bottom:
            below = sorted(x.bottom.items(), key=lambda item: len(item[0]))
            bottom = self._product(n, [(self._sum(f), k) for f, k in below])
            result = self.algebra.raw("divide", result, bottom)
        return self.algebra.raw("negative", result) if number < 0 else result

    def _sum(self, x: Polynomial) -> Symbol:
        total = None
        for powers, n in sorted(x, key=lambda term: (term[1] < 0, term[0] == NO_POWERS)):
            term = self._product(abs(n), list(zip(self.unknowns, powers, strict=False)))
            total = (
                term
                if total is None
                else self.algebra.raw("add" if n > 0 else "subtract", total, term)
            )
        assert total is not None
        return total

    def _product(self, number: Fraction | float, powers: list[tuple[Symbol, int]]) -> Symbol:
        raw, lift = self.algebra.raw, self.algebra.lift
        factors = [
            x if k == 1 else raw("square", x) if k == 2 else raw("power", x, lift(k))
            for x, k in powers
            if k
        ]
        if number != 1 or not factors:
            factors.insert(0, lift(float(number)))
        return reduce(lambda a, b: raw("multiply", a, b), factors)


def _number(x: float) -> Ratio:
    simple = Fraction(x).limit_denominator(10**9)  # 1/3 has been rounded on its way here
    return Ratio(
        constant(simple if math.isclose(simple, x, rel_tol=1e-15) else Fraction(x)), Counter()
    )


def _above_and_below(x: Fraction) -> tuple[float, float]:
    """A factor and a divisor for x. 2/3 stays a fraction, and 25/9 becomes 1 / 0.36."""
    if x.denominator == 1 or (x.numerator <= 20 and x.denominator <= 10**9):
        return x.numerator, x.denominator
    factor, divisor = float(x), float(1 / x)
    return (factor, 1) if len(str(factor)) <= len(str(divisor)) else (1, divisor)
