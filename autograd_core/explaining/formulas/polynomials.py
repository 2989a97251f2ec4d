"""Exact arithmetic on ratios of polynomials: just enough to see that terms cancel."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from operator import add, sub

UNKNOWNS, MOST_TERMS = 8, 40

Powers = tuple[int, ...]  # one for each unknown
Polynomial = tuple[tuple[Powers, Fraction], ...]  # its terms, from the highest down
NO_POWERS = (0,) * UNKNOWNS


class TooLarge(ArithmeticError):
    """Multiplying out would take long, and shorten nothing."""


def polynomial(terms: list[tuple[Powers, Fraction]]) -> Polynomial:
    totals: dict[Powers, Fraction] = {}
    for powers, factor in terms:
        totals[powers] = totals.get(powers, 0) + factor
    if len(totals) > MOST_TERMS:
        raise TooLarge
    return tuple(sorted((term for term in totals.items() if term[1]), reverse=True))


def constant(number: Fraction | int) -> Polynomial:
    return polynomial([(NO_POWERS, Fraction(number))])


def unknown(k: int) -> Polynomial:
    if k >= UNKNOWNS:
        raise TooLarge
    return ((tuple(int(i == k) for i in range(UNKNOWNS)), Fraction(1)),)


def product(a: Polynomial, *others: Polynomial) -> Polynomial:
    for b in others:
        a = polynomial([(tuple(map(add, p, q)), m * n) for p, m in a for q, n in b])
    return a


def quotient(a: Polynomial, b: Polynomial) -> Polynomial | None:
    """a / b by long division, or None if there is a remainder."""
    terms = []
    while a:
        powers, factor = tuple(map(sub, a[0][0], b[0][0])), a[0][1] / b[0][1]
        if min(powers) < 0:
            return None
        terms.append((powers, factor))
        a = polynomial([*a, *product(((powers, -factor),), b)])
    return tuple(terms)


def factorised(a: Polynomial, candidates: list[Polynomial]) -> tuple[Polynomial, list[Polynomial]]:
    """Divide a by the candidates, which must not be constants. Return the rest and the factors."""
    factors = []
    for factor in candidates:
        while a and (rest := quotient(a, factor)) is not None:
            a = rest
            factors.append(factor)
    return a, factors


@dataclass
class Ratio:
    """A polynomial over a product of polynomials, in lowest terms."""

    top: Polynomial
    bottom: Counter[Polynomial]

    def __post_init__(self) -> None:
        for factor in list(self.bottom.elements()):
            if (rest := quotient(self.top, factor)) is not None:
                self.top, self.bottom = rest, self.bottom - Counter([factor])

    def __add__(self, other: Ratio) -> Ratio:
        common = self.bottom | other.bottom
        a, b = (product(x.top, *(common - x.bottom).elements()) for x in (self, other))
        return Ratio(polynomial([*a, *b]), common)

    def __mul__(self, other: Ratio) -> Ratio:
        return Ratio(product(self.top, other.top), self.bottom + other.bottom)
