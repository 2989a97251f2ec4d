"""The special functions of likelihoods, on whole vectors and with SciPy's infinities and NaNs.

The gamma family moves a small argument up with Γ(x + 1) = x Γ(x), and then sums Stirling's series.
The error functions use a polynomial that is fitted to SciPy's values when it is first needed.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from ...ops.special import special
from ..passes.ir import FLOAT32, FLOAT64
from .assembly import Variable, Vector
from .vector_math import clamp, exp, log, log1p, moderate_expm1, polynomial

Map = Callable[..., Vector]

SHIFT = 10  # from this argument on, these Bernoulli numbers give a series its full precision
BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798)
STIRLING = [number / (2 * k * (2 * k - 1)) for k, number in enumerate(BERNOULLI, 1)]


def _subroutine(function: Map) -> Map:
    """Compute in float64, in a function of its own, so that LLVM compiles the long code once."""

    def call(*args: Vector, **settings: int) -> Vector:
        f, lanes = args[0].f, args[0].lanes
        places = [f.allocate(FLOAT64, lanes) for _ in args]
        for place, x in zip(places, args, strict=True):
            place.write(x.cast(FLOAT64))
        with f.subroutine(*places) as inner:
            inner[0].write(function(*(place.read(lanes) for place in inner), **settings))
        return places[0].read(lanes).cast(args[0].dtype)

    return call


def _rarely(condition: Vector, rare: Callable[[], Vector], usual: Vector) -> Vector:
    """`rare()` where the condition holds. It is computed only if some lane needs it."""
    result = Variable(usual)
    with usual.f.when(condition.fold(operator.or_)):
        result.set(condition.choose(rare(), usual))
    return result.get()


def _is_pole(x: Vector) -> Vector:
    return (x <= 0) & x.equals(x.intrinsic("floor"))


def _stirling_rest(x: Vector) -> Vector:
    """log Γ(x) − ((x − ½) log x − x + ½ log 2π), for a large x."""
    u = 1 / x
    return u * polynomial(u * u, STIRLING)


@_subroutine
def _positive_gammaln(x: Vector) -> Vector:
    # A small x is a whole number away from 2 + z, where |z| ≤ ½ and a Taylor series is accurate.
    z = x - x.intrinsic("rint")
    terms = [(-1) ** k * special().zetac(k) / k for k in range(2, 28)]
    near_two = z * polynomial(z, [1 - np.euler_gamma, *terms])
    whole = x - z
    product = (whole < 2).choose(x, 1) * (whole < 1).choose(x + 1, 1)
    for k in range(2, SHIFT):
        product = product * (whole > k).choose(z + k, 1)
    logarithm = log((x < SHIFT).choose(product, x))
    large = (x - 0.5) * (logarithm - 1) + (_stirling_rest(x) + (math.log(2 * math.pi) - 1) / 2)
    return (x < SHIFT).choose(near_two + (whole < 2).choose(-logarithm, logarithm), large)


def gammaln(x: Vector) -> Vector:
    def reflected() -> Vector:
        # Γ(x) Γ(1 − x) = π / sin πx, whose size depends only on the distance to a whole number.
        r = abs(x - x.intrinsic("rint"))
        result = _positive_gammaln(r) + _positive_gammaln(1 - r) - _positive_gammaln(1 - x)
        return x.equals(-math.inf).choose(float(special().gammaln(-math.inf)), result)

    return _rarely(x < 0, reflected, _positive_gammaln(x))


@_subroutine
def betaln(a: Vector, b: Vector) -> Vector:
    small, large = (a < b).choose(a, b), (a < b).choose(b, a)
    # The poles of Γ(small) and Γ(small + large) may cancel. SciPy then gives the limit.
    cancel = _is_pole(small) & _is_pole(small + large) & (large > 0) & (small > -math.inf)
    small = cancel.choose(1 - small - large, small)
    total = small + large
    # For a large argument, log Γ(total) − log Γ(large) is subtracted term by term.
    growth = (large - 0.5) * log1p(small / large) + small * (log(total) - 1)
    growth = growth + (_stirling_rest(total) - _stirling_rest(large))
    is_large = (large >= SHIFT) & (total >= SHIFT)
    growth = _rarely(~is_large, lambda: gammaln(total) - gammaln(large), growth)
    growth = large.equals(math.inf).choose(small * large, growth)
    return (_is_pole(small) | _is_pole(large)).choose(math.inf, gammaln(small) - growth)


def _series(n: int) -> list[float]:
    """The polynomial in 1 / x that is Σ 1 / (x + i)ⁿ⁺¹ for a large x. For n = 0, less a log."""
    terms = [0.0] * n + [1 / n if n else 0.0, 0.5]
    for k, number in enumerate(BERNOULLI, 1):
        terms += [number * math.comb(2 * k + n - 1, n) / (2 * k), 0.0]
    return terms[:-1]


def _slope(u: Vector, v: Vector, coefficients: Sequence[float]) -> Vector:
    """(p(u) − p(v)) / (u − v) for a polynomial p, with no subtraction to lose digits in."""
    value, slope = u.like(coefficients[-1]), u.like(coefficients[-1])
    for coefficient in coefficients[-2:0:-1]:
        value = value.times_plus(u, coefficient)
        slope = slope.times_plus(v, value)
    return slope


@_subroutine
def _positive_change(x: Vector, y: Vector, step: Vector, n: int) -> Vector:
    """polygamma(y) − polygamma(x), where y = x + step and both are positive."""
    total = x.like(0)
    for i in reversed(range(SHIFT + 1)):
        u, v = 1 / (x + i), 1 / (y + i)
        terms = _series(n) if i == SHIFT else [0.0] * (n + 1) + [1.0]
        total = (step * v * u).times_plus(_slope(u, v, terms), total)
    if n:
        return total * ((-1) ** n * math.factorial(n))
    growth = log1p(abs(step) / ((x < y).choose(x, y) + SHIFT))
    return total + growth.intrinsic("copysign", step)


@_subroutine
def _positive_polygamma(x: Vector, n: int) -> Vector:
    if n == 0:  # as the change from digamma's root, so that it keeps its digits near there
        root, rest = 1.4616321449683622, 9.549995429965697e-17
        change = _positive_change(x.like(root), x, x - root - rest, n=0)
        return x.equals(math.inf).choose(x, change)
    total = polynomial(1 / (x + SHIFT), _series(n))
    for i in reversed(range(SHIFT)):
        total = total + math.prod([1 / (x + i)] * (n + 1))
    return total * ((-1) ** (n + 1) * math.factorial(n))


@_subroutine
def polygamma(x: Vector, n: int) -> Vector:
    positive = partial(_positive_polygamma, n=n)

    def reflected() -> Vector:  # ψₙ(x) − (−1)ⁿ ψₙ(1 − x) has the period 1
        below, above = x - x.intrinsic("floor"), x.intrinsic("ceil") - x
        result = positive(below) + (positive(1 - x) - positive(above)) * (-1) ** n
        return _is_pole(x).choose(float(special().polygamma(n, -1)), result)

    return _rarely(x < 0, reflected, positive(x))


@_subroutine
def polygamma_change(x: Vector, step: Vector, n: int) -> Vector:
    y = x + step
    is_usual = (x > 0) & (y > 0) & ((y < math.inf) | x.equals(math.inf))
    usual = _positive_change(x, y, step, n=n)
    return _rarely(~is_usual, lambda: polygamma(y, n=n) - polygamma(x, n=n), usual)


@cache
def _fitted(function: Callable[..., np.ndarray], degree: int, low: int, high: int) -> list[float]:
    """The coefficients of the polynomial that equals the function at Chebyshev's points."""
    points = low + (high - low) * (np.polynomial.chebyshev.chebpts1(8 * degree) + 1) / 2
    fit = np.polynomial.Chebyshev.fit(points, function(points), degree)
    fit += np.polynomial.Chebyshev.fit(points, function(points) - fit(points), degree)  # rounding
    return list(map(float, fit.convert(kind=np.polynomial.Polynomial).coef))


def _flat_erfcx(t: np.ndarray) -> np.ndarray:
    x = 4 * (1 + t) / (1 - t)
    return (x + 0.5) * special().erfcx(x)


def _erfcx(x: Vector) -> Vector:
    """exp(x²) erfc(x), for x ≥ 0."""
    return polynomial(1 - 8 / (x + 4), _fitted(_flat_erfcx, 24, -1, 1)) / (x + 0.5)


@_subroutine
def erfc(x: Vector) -> Vector:
    size = clamp(abs(x), 0, 28)
    short = size.cast(FLOAT32).cast(FLOAT64)  # its square is exact
    rest = polynomial((short - size) * (short + size), [1, 1, 1 / 2, 1 / 6])
    tail = _erfcx(size) * rest * exp(-short * short)
    return (x < 0).choose(2 - tail, tail)


def _decay_of_erfc(x: np.ndarray) -> np.ndarray:
    return np.log(special().erfc(x)) / x


def erf(x: Vector) -> Vector:
    if x.dtype == FLOAT32:  # GELU spends its time here, so it has a short form: 1 − exp(x p(x))
        size = (abs(x) > 4).choose(4, abs(x))
        result = moderate_expm1(size * polynomial(size, _fitted(_decay_of_erfc, 11, 0, 4)))
        return result.intrinsic("copysign", x)
    terms = [
        2 / math.sqrt(math.pi) * (-1) ** k / math.factorial(k) / (2 * k + 1) for k in range(18)
    ]
    tail = (1 - erfc(abs(x))).intrinsic("copysign", x)
    return (abs(x) < 1).choose(x * polynomial(x * x, terms), tail)


@_subroutine
def ndtr(x: Vector) -> Vector:
    return erfc(x * -math.sqrt(0.5)) * 0.5


@_subroutine
def log_ndtr(x: Vector) -> Vector:
    left = log(_erfcx(abs(x) * math.sqrt(0.5)) * 0.5) - x * 0.5 * x
    return (x < 0).choose(left, log1p(-ndtr(-x)))


@_subroutine
def inverse_mills(x: Vector) -> Vector:
    right = exp(x * x * -0.5) / (ndtr(x) * math.sqrt(2 * math.pi))
    return (x < 0).choose(math.sqrt(2 / math.pi) / _erfcx(abs(x) * math.sqrt(0.5)), right)


def _times(logarithm: Map, a: Vector, b: Vector) -> Vector:
    return (a.equals(0) & b.equals(b)).choose(0, a * logarithm(b))


FUNCTIONS: dict[str, Map] = {
    "erf": erf,
    "erfc": erfc,
    "ndtr": ndtr,
    "log_ndtr": log_ndtr,
    "inverse_mills": inverse_mills,
    "gammaln": _subroutine(gammaln),
    "betaln": betaln,
    "digamma": partial(polygamma, n=0),
    "xlogy": partial(_times, log),
    "xlog1py": partial(_times, log1p),
    **{f"polygamma {n}": partial(polygamma, n=n) for n in range(4)},
    **{f"polygamma_change {n}": partial(polygamma_change, n=n) for n in range(4)},
}
