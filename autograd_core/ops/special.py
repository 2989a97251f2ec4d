"""The special functions of likelihoods. SciPy computes them, and loads on first use."""

from __future__ import annotations

import math
from importlib import import_module
from typing import Any

import numpy as np

from ..engine.op import Rule
from .defining import elementwise
from .elementary import exp, log
from .logic import logical_and, sidestep
from .signatures import TypedOp


def _scipy() -> Any:
    return import_module("scipy.special")


def _special(name: str, *rules: Rule) -> TypedOp:
    def forward(*inputs: Any) -> Any:
        return getattr(_scipy(), name)(*inputs)

    doc = f"`scipy.special.{name}`, for arrays, Values and Tensors."
    return elementwise(name, forward, None, *rules, doc=doc)


erf = _special("erf", lambda g, y, x: g * (2 / math.sqrt(math.pi) * exp(-(x * x))))
erfc = _special("erfc", lambda g, y, x: -g * (2 / math.sqrt(math.pi) * exp(-(x * x))))
gammaln = _special("gammaln", lambda g, y, x: g * digamma(x))
digamma: TypedOp = _special("digamma", lambda g, y, x: g * polygamma(x, n=1))
log_ndtr = _special("log_ndtr", lambda g, y, x: g * inverse_mills(x))
xlogy = _special(
    "xlogy",
    lambda g, y, a, b: g * log(b),
    lambda g, y, a, b: g * (a / sidestep(b, logical_and(a == 0, b == 0))),
)

polygamma: TypedOp = elementwise(
    "polygamma",
    lambda x, n: np.asarray(_scipy().polygamma(n, x), np.result_type(x, 1.0)),
    None,
    lambda g, y, x, n: g * polygamma(x, n=n + 1),
    doc="The nth derivative of digamma.",
)
inverse_mills: TypedOp = elementwise(
    "inverse_mills",
    lambda x: math.sqrt(2 / math.pi) / _scipy().erfcx(x / -math.sqrt(2)),
    None,
    lambda g, y, x: -g * (y * (x + y)),
    doc="The normal density over the normal distribution function, even where both underflow.",
)
