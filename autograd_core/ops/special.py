"""The special functions of likelihoods. SciPy computes them, and loads on first use."""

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
    lambda g, y, a, b: g * (digamma(a) - digamma(a + b)),
    lambda g, y, a, b: g * (digamma(b) - digamma(a + b)),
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
