"""The special functions of likelihoods. SciPy computes them, and is imported on first use."""

from __future__ import annotations

import math
from importlib import import_module
from typing import Any

import numpy as np

from ..engine.op import Rule
from .defining import elementwise
from .elementary import exp, log, log1p
from .logic import keep, logical_and, sidestep
from .signatures import TypedOp


def special() -> Any:
    return import_module("scipy.special")


UFUNCS: dict[str, TypedOp] = {}  # by SciPy's name


def ufunc(name: str, *rules: Rule | None) -> TypedOp:
    """The op for a ufunc of `scipy.special`."""

    def forward(*inputs: Any) -> Any:
        return getattr(special(), name)(*inputs)

    doc = f"`scipy.special.{name}`, for arrays, Values and Tensors."
    UFUNCS[name] = elementwise(name, forward, None, *rules, doc=doc)
    return UFUNCS[name]


def fixed(name: str, parameter: str) -> Rule:
    """The rule of an input whose derivative exists, but has no closed form."""

    def rule(*values: Any, **settings: Any) -> Any:
        raise TypeError(
            f"{name} is differentiable in x here, but not in {parameter}. Pass that as a plain "
            "number or array, or through ag.stop_gradient."
        )

    return rule


def _bell(x: Any) -> Any:
    return 2 / math.sqrt(math.pi) * exp(-(x * x))


def _ratio(a: Any, b: Any) -> Any:
    return a / sidestep(b, logical_and(a == 0, b == 0))


erf = ufunc("erf", lambda g, y, x: g * _bell(x))
erfc = ufunc("erfc", lambda g, y, x: -g * _bell(x))
erfinv = ufunc("erfinv", lambda g, y, x: g / _bell(y))
erfcinv = ufunc("erfcinv", lambda g, y, x: -g / _bell(y))
ndtr = ufunc("ndtr", lambda g, y, x: g * exp(x * x / -2) / math.sqrt(2 * math.pi))
ndtri = ufunc("ndtri", lambda g, y, x: g * exp(y * y / 2) * math.sqrt(2 * math.pi))
log_ndtr = ufunc("log_ndtr", lambda g, y, x: g * inverse_mills(x))
logit = ufunc("logit", lambda g, y, x: g / (x * (1 - x)))
xlogy = ufunc("xlogy", lambda g, y, a, b: g * log(b), lambda g, y, a, b: g * _ratio(a, b))
xlog1py = ufunc("xlog1py", lambda g, y, a, b: g * log1p(b), lambda g, y, a, b: g * _ratio(a, 1 + b))

gamma = ufunc("gamma", lambda g, y, x: g * (y * digamma(x)))
gammaln = ufunc("gammaln", lambda g, y, x: g * digamma(x))
gammasgn = ufunc("gammasgn", lambda g, y, x: keep(g, False))
digamma: TypedOp = ufunc("digamma", lambda g, y, x: g * polygamma(x, n=1))
betaln = ufunc(
    "betaln",
    lambda g, y, a, b: -g * polygamma_change(a, b, n=0),
    lambda g, y, a, b: -g * polygamma_change(b, a, n=0),
)

BERNOULLI = {1: 1 / 2, 2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30}
LARGE = 100  # from here on, these Bernoulli numbers give the asymptotic series to full precision


def _polygamma_change(x: Any, step: Any, n: int) -> Any:
    """For a large x both values are nearly equal, so subtract their series term by term."""
    dtype, x = np.result_type(x, step, 1.0), np.asarray(x, float)
    with np.errstate(all="ignore"):
        growth = np.log1p(step / x)
        series = -math.factorial(n - 1) * x**-n * np.expm1(-n * growth) if n else growth
        for k, number in BERNOULLI.items():
            factor = number * math.factorial(n + k - 1) / math.factorial(k)
            series = series - factor * x ** -(n + k) * np.expm1(-(n + k) * growth)
        plain = special().polygamma(n, x + step) - special().polygamma(n, x)
    is_large = (x > LARGE) & (x + step > LARGE)
    return np.where(is_large, (-1) ** n * series, plain).astype(dtype)[()]


polygamma_change: TypedOp = elementwise(
    "polygamma_change",
    _polygamma_change,
    None,
    lambda g, y, x, step, n: g * polygamma_change(x, step, n=n + 1),
    lambda g, y, x, step, n: g * polygamma(x + step, n=n + 1),
    doc="polygamma(x + step) − polygamma(x), accurate also where x is far larger than the step.",
)

polygamma: TypedOp = elementwise(
    "polygamma",
    lambda x, n: np.asarray(special().polygamma(n, x), np.result_type(x, 1.0)),
    None,
    lambda g, y, x, n: g * polygamma(x, n=n + 1),
    doc="The nth derivative of digamma.",
)
inverse_mills: TypedOp = elementwise(
    "inverse_mills",
    lambda x: math.sqrt(2 / math.pi) / special().erfcx(x / -math.sqrt(2)),
    None,
    lambda g, y, x: -g * (y * (x + y)),
    doc="The normal density over the normal distribution function, even where both underflow.",
)
