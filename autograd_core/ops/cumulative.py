"""Distribution functions: the incomplete gamma and beta functions, and Student's.

The derivative of each is a density. Their logarithms are ops too, which do not underflow.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .arithmetic import power
from .defining import elementwise
from .elementary import exp, log, log1p
from .logic import logical_or, where
from .special import betaln, fixed, gammaln, ufunc, xlog1py, xlogy
from .trigonometry import hypot


def log_powers(rest: Any, x: Any, a: Any, b: Any = None) -> Any:
    """log(exp(rest) · xᵃ · (1 − x)ᵇ), which is the form of most densities."""
    return rest + xlogy(a, x) if b is None else rest + xlogy(a, x) + xlog1py(b, -x)


def powers(rest: Any, x: Any, a: Any, b: Any = None) -> Any:
    """exp(rest) · xᵃ · (1 − x)ᵇ. Where a base is 0, logarithms would lose the derivatives."""
    edge, product = x == 0, exp(rest) * power(x, a)
    if b is not None:
        edge, product = logical_or(edge, x == 1), product * power(1 - x, b)
    return where(edge, product, exp(log_powers(rest, x, a, b)))


def gamma_terms(x: Any, a: Any) -> tuple[Any, ...]:
    return -x - gammaln(a), x, a - 1


def beta_terms(x: Any, a: Any, b: Any) -> tuple[Any, ...]:
    return -betaln(a, b), x, a - 1, b - 1


def log_student(x: Any, df: Any) -> Any:
    """The log-density of Student's t."""
    z = x / df**0.5
    spread = where(abs(z) < 1e8, log1p(z * z), 2 * log(hypot(z, 1)))  # z² may overflow
    finite = -betaln(df / 2, 0.5) - log(df) / 2 - (df + 1) / 2 * spread
    return where(df == math.inf, (x * x + math.log(2 * math.pi)) / -2, finite)


_GAMMA = fixed("the incomplete gamma function", "a, the shape of a distribution")
_BETA = fixed("the incomplete beta function", "a or b, the shapes of a distribution")

gammainc = ufunc("gammainc", _GAMMA, lambda g, y, a, x: g * powers(*gamma_terms(x, a)))
gammaincc = ufunc("gammaincc", _GAMMA, lambda g, y, a, x: -g * powers(*gamma_terms(x, a)))
betainc = ufunc("betainc", _BETA, _BETA, lambda g, y, a, b, x: g * powers(*beta_terms(x, a, b)))
betaincc = ufunc("betaincc", _BETA, _BETA, lambda g, y, a, b, x: -g * powers(*beta_terms(x, a, b)))
stdtr = ufunc(
    "stdtr",
    fixed("Student's distribution function", "df"),
    lambda g, y, df, x: g * exp(log_student(x, df)),
)


def _log_probability(p: Any, other: Any, log_tail: Any, *inputs: Any) -> Any:
    """log(p), given also 1 − p and a function for where the p underflows."""
    with np.errstate(all="ignore"):
        result = np.where(p > 0.5, np.log1p(-other), np.log(p))
        far = p < np.finfo(result.dtype).tiny ** 0.9
        result[far] = log_tail(*(np.broadcast_to(x, far.shape)[far].astype(float) for x in inputs))
    return result[()]


def _fraction(start: Any, term: Any) -> Any:
    """start + a₁/(b₁ + a₂/(b₂ + ...)), where term(n) is aₙ, bₙ. Far in a tail few terms count."""
    rest = 0.0
    for n in range(40 if start.size else 0, 0, -1):
        a, b = term(n)
        rest = a / (b + rest)
    return start + rest


def _gamma_below(a: Any, x: Any) -> Any:
    fraction = _fraction(a, lambda n: (-(a + n // 2) * x if n % 2 else n // 2 * x, a + n))
    return log_powers(-x - gammaln(a), x, a) - np.log(fraction)


def _gamma_above(a: Any, x: Any) -> Any:
    fraction = _fraction(x + 1 - a, lambda n: (n * (a - n), x + 2 * n + 1 - a))
    return np.where(x == np.inf, -x, log_powers(-x - gammaln(a), x, a) - np.log(fraction))


def _beta_below(a: Any, b: Any, x: Any) -> Any:
    def term(n: int) -> tuple[Any, Any]:
        m = n // 2
        return (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x, a + n

    return log_powers(-betaln(a, b), x, a, b) - np.log(_fraction(a, term))


def _log_gammainc(a: Any, x: Any, upper: bool) -> Any:
    below, above = gammainc(a, x), gammaincc(a, x)
    if upper:
        return _log_probability(above, below, _gamma_above, a, x)
    return _log_probability(below, above, _gamma_below, a, x)


def _log_betainc(a: Any, b: Any, x: Any, upper: bool) -> Any:
    below, above = betainc(a, b, x), betaincc(a, b, x)
    if upper:
        return _log_probability(above, below, _beta_below, b, a, 1 - x)
    return _log_probability(below, above, _beta_below, a, b, x)


def _log_rule(g: Any, y: Any, terms: tuple[Any, ...], upper: bool) -> Any:
    return (-g if upper else g) * powers(terms[0] - y, *terms[1:])


log_gammainc = elementwise(
    "log_gammainc",
    _log_gammainc,
    None,
    _GAMMA,
    lambda g, y, a, x, upper: _log_rule(g, y, gamma_terms(x, a), upper),
    doc="log(gammainc(a, x)), or with `upper` log(gammaincc(a, x)).",
)
log_betainc = elementwise(
    "log_betainc",
    _log_betainc,
    None,
    _BETA,
    _BETA,
    lambda g, y, a, b, x, upper: _log_rule(g, y, beta_terms(x, a, b), upper),
    doc="log(betainc(a, b, x)), or with `upper` log(betaincc(a, b, x)).",
)
