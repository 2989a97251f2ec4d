"""The distributions of one variable, in their standard forms."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import ops
from ...ops.cumulative import (
    beta_terms,
    betainc,
    betaincc,
    gamma_terms,
    gammainc,
    gammaincc,
    log_betainc,
    log_gammainc,
    log_powers,
    log_student,
    powers,
    stdtr,
)
from ...ops.special import betaln, ndtr, ndtri
from .family import Continuous, Discrete, Formula, doubles, plain_scalar

LOG_2, LOG_ROOT_2PI = math.log(2), math.log(2 * math.pi) / 2


def _positive(x: Any) -> Any:
    return x > 0


def _probability(p: Any) -> Any:
    return (p >= 0) & (p <= 1)


def _from(low: float, high: float = math.inf) -> Formula:
    return lambda *shapes: (low, high)


def _mirrored(cdf: Formula) -> Formula:
    """The tails of a symmetric distribution."""
    return lambda x, *shapes, upper: cdf(-x if upper else x, *shapes)


def _of_powers(terms: Formula) -> dict[str, Any]:
    return {
        "log_density": lambda *args: log_powers(*terms(*args)),
        "density": lambda *args: powers(*terms(*args)),
    }


def _gamma_tails(arguments: Formula, swap: bool = False) -> dict[str, Any]:
    """Tails that are the incomplete gamma function of some arguments, or with `swap` the rest."""
    return {
        "tail": lambda *xs, upper: (gammaincc if upper != swap else gammainc)(*arguments(*xs)),
        "log_tail": lambda *xs, upper: log_gammainc(*arguments(*xs), upper=upper != swap),
    }


def _beta_tails(arguments: Formula, swap: bool = False) -> dict[str, Any]:
    return {
        "tail": lambda *xs, upper: (betaincc if upper != swap else betainc)(*arguments(*xs)),
        "log_tail": lambda *xs, upper: log_betainc(*arguments(*xs), upper=upper != swap),
    }


class _Normal(Continuous):
    def ppf(self, q: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        """The x at which `cdf` is q."""
        scale = doubles(scale) * ops.where(doubles(scale) > 0, 1.0, math.nan)
        return plain_scalar(doubles(loc) + scale * ndtri(doubles(q)))


norm = _Normal(
    "norm",
    {},
    _from(-math.inf),
    lambda x: x * x / -2 - LOG_ROOT_2PI,
    _mirrored(ndtr),
    _mirrored(ops.log_ndtr),
)


def _t_log_cdf(x: Any, df: Any) -> Any:
    tail = stdtr(df, ops.where(x > 0, -x, x))
    far = log_betainc(df / 2, 0.5, df / (df + x * x), upper=False) - LOG_2
    far = ops.where(x < -1e100, log_student(x, df) + ops.log(abs(x) / df), far)  # x² may overflow
    far = ops.where(df == math.inf, ops.log_ndtr(x), far)
    return ops.where(x > 0, ops.log1p(-tail), ops.where(tail > 1e-100, ops.log(tail), far))


t = Continuous(
    "t",
    {"df": _positive},
    _from(-math.inf),
    log_student,
    _mirrored(lambda x, df: stdtr(df, x)),
    _mirrored(_t_log_cdf),
)
cauchy = Continuous(
    "cauchy",
    {},
    _from(-math.inf),
    lambda x: -2 * ops.log(ops.hypot(x, 1)) - math.log(math.pi),
    _mirrored(lambda x: ops.arctan2(1, -x) / math.pi),
    _mirrored(lambda x: _t_log_cdf(x, np.float64(1))),
)
logistic = Continuous(
    "logistic",
    {},
    _from(-math.inf),
    lambda x: ops.log_sigmoid(x) + ops.log_sigmoid(-x),
    _mirrored(ops.sigmoid),
    _mirrored(ops.log_sigmoid),
)
laplace = Continuous(
    "laplace",
    {},
    _from(-math.inf),
    lambda x: -abs(x) - LOG_2,
    _mirrored(lambda x: ops.where(x > 0, 1 - ops.exp(-x) / 2, ops.exp(x) / 2)),
    _mirrored(lambda x: ops.where(x > 0, ops.log1p(ops.exp(-x) / -2), x - LOG_2)),
)
uniform = Continuous(
    "uniform",
    {},
    _from(0, 1),
    lambda x: ops.keep(x, False),
    lambda x, upper: 1 - x if upper else x,
    lambda x, upper: ops.log1p(-x) if upper else ops.log(x),
)


def _expon_log_cdf(x: Any) -> Any:
    return ops.where(x > LOG_2, ops.log1p(-ops.exp(-x)), ops.log(-ops.expm1(-x)))


expon = Continuous(
    "expon",
    {},
    _from(0),
    lambda x: -x,
    lambda x, upper: ops.exp(-x) if upper else -ops.expm1(-x),
    lambda x, upper: -x if upper else _expon_log_cdf(x),
)
gamma = Continuous(
    "gamma",
    {"a": _positive},
    _from(0),
    steep=lambda a: a % 1 != 0,
    **_of_powers(gamma_terms),
    **_gamma_tails(lambda x, a: (a, x)),
)
chi2 = Continuous(
    "chi2",
    {"df": _positive},
    _from(0),
    steep=lambda df: df % 2 != 0,
    **_of_powers(lambda x, df: (-x / 2 - ops.gammaln(df / 2) - LOG_2, x / 2, df / 2 - 1)),
    **_gamma_tails(lambda x, df: (df / 2, x / 2)),
)
beta = Continuous(
    "beta",
    {"a": _positive, "b": _positive},
    _from(0, 1),
    steep=lambda a, b: a % 1 != 0,
    **_of_powers(beta_terms),
    **_beta_tails(lambda x, a, b: (a, b, x)),
)
lognorm = Continuous(
    "lognorm",
    {"s": _positive},
    _from(math.ulp(0)),  # 0 itself is outside
    lambda x, s: (ops.log(x) / s) ** 2 / -2 - ops.log(x) - ops.log(s) - LOG_ROOT_2PI,
    lambda x, s, upper: ndtr(ops.log(x) / (-s if upper else s)),
    lambda x, s, upper: ops.log_ndtr(ops.log(x) / (-s if upper else s)),
)

poisson = Discrete(
    "poisson",
    {"mu": lambda mu: mu >= 0},
    _from(0),
    **_of_powers(lambda k, mu: (-mu - ops.gammaln(k + 1), mu, k)),
    **_gamma_tails(lambda k, mu: (k + 1, mu), swap=True),
)
bernoulli = Discrete(
    "bernoulli",
    {"p": _probability},
    _from(0, 1),
    **_of_powers(lambda k, p: (0.0, p, k, 1 - k)),
    **_beta_tails(lambda k, p: (1.0, 1.0, p), swap=True),
)
binom = Discrete(
    "binom",
    {"n": lambda n: (n >= 0) & (n == ops.floor(n)), "p": _probability},
    lambda n, p: (0, n),
    **_of_powers(lambda k, n, p: (-ops.log1p(n) - betaln(k + 1, n - k + 1), p, k, n - k)),
    **_beta_tails(lambda k, n, p: (k + 1, n - k, p), swap=True),
)
nbinom = Discrete(
    "nbinom",
    {"n": _positive, "p": lambda p: (p > 0) & (p <= 1)},
    _from(0),
    **_of_powers(lambda k, n, p: (-ops.log(n + k) - betaln(n, k + 1), p, n, k)),
    **_beta_tails(lambda k, n, p: (n, k + 1, p)),
)
