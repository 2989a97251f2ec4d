"""What all distributions share: SciPy's arguments, freezing, and what lies outside the support."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, reduce
from importlib import import_module
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import NUMBERS, Operand, as_array, pack


def doubles(x: Any) -> Any:
    """x in float64. A number becomes NumPy's, which has an answer to 1 / 0."""
    x = pack(x)
    if isinstance(x, Operand):
        return ops.astype(x, float)
    return np.float64(x) if type(x) in NUMBERS else as_array(x).astype(float)[()]


def plain_scalar(x: Any) -> Any:
    """A result of plain inputs as SciPy gives it: a NumPy scalar, if it has no axes."""
    return x if isinstance(x, Operand) else np.asarray(x)[()]


class Distribution:
    """Methods that are not defined here, such as `rvs`, are those of SciPy's distribution."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *args: Any, **keywords: Any) -> Frozen:
        """The distribution with its parameters fixed."""
        return Frozen(self, args, keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(getattr(import_module("scipy.stats"), self.name), name)

    def __repr__(self) -> str:
        return f"<autograd_core.scipy.stats.{self.name}>"


class Frozen:
    """A distribution and its parameters. `seed` is for SciPy's `rvs`."""

    _seed = None

    def __init__(
        self, dist: Distribution, args: tuple[Any, ...], kwds: dict[str, Any], seed: Any = None
    ) -> None:
        self.dist, self.args, self.kwds, self._seed = dist, args, kwds, seed

    @cached_property
    def _scipys(self) -> Any:
        """Made once, so that each seeded draw goes on from the last."""
        seed = {} if self._seed is None else {"seed": self._seed}
        return getattr(import_module("scipy.stats"), self.dist.name)(
            *self.args, **self.kwds, **seed
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if not hasattr(type(self.dist), name):
            return getattr(self._scipys, name)

        def at(x: Any) -> Any:
            return getattr(self.dist, name)(x, *self.args, **self.kwds)

        # The argument has SciPy's name, since a caller may pass it by keyword.
        if name == "ppf":
            return lambda q: at(q)
        return (lambda k: at(k)) if name.endswith("pmf") else at


# A formula takes a standardised x and the shapes. `tail` and `log_tail` give the probability of at
# most x, or with `upper` of more.
Formula = Callable[..., Any]


class Univariate(Distribution):
    """A family of one variable. Formulas need only hold inside the support, for valid shapes."""

    placing: dict[str, float]

    def __init__(
        self,
        name: str,
        shapes: dict[str, Callable[[Any], Any]],  # each with its test of validity
        support: Callable[..., tuple[Any, Any]],
        log_density: Formula,
        tail: Formula,
        log_tail: Formula,
        density: Formula | None = None,
        steep: Formula | None = None,  # of the shapes: whether some derivative at 0 is infinite
    ) -> None:
        super().__init__(name)
        self._shapes, self._support, self._steep = shapes, support, steep
        self._log_density, self._tail, self._log_tail = log_density, tail, log_tail
        self._density = density or (lambda *args: ops.exp(log_density(*args)))
        kind = Parameter.POSITIONAL_OR_KEYWORD
        self._signature = Signature(
            [Parameter(name, kind) for name in shapes]
            + [Parameter(name, kind, default=value) for name, value in self.placing.items()]
        )

    def _standardised(self, x: Any, args: Any, keywords: Any) -> tuple[Any, list[Any], Any, Any]:
        """(x − loc) / scale, the shapes, the scale, and a factor that is NaN if any is invalid."""
        try:
            bound = self._signature.bind(*args, **keywords)
        except TypeError as mismatch:
            raise TypeError(
                f"{self.name} has the parameters {self._signature}: {mismatch}."
            ) from None
        given = {name: doubles(x) for name, x in (self.placing | bound.arguments).items()}
        scale = given.get("scale", np.float64(1))
        shapes, offset, unit = (
            [given[name] for name in self._shapes],
            doubles(x) - given["loc"],
            scale,
        )
        if self._steep:  # no scale moves 0, and the chain rule would make that 0 × inf
            unit = ops.where((offset == 0) & self._steep(*shapes), ops.stop_gradient(scale), scale)
        z = offset / unit
        tests = [is_valid(given[name]) for name, is_valid in self._shapes.items()]
        valid = reduce(ops.logical_and, tests, (scale > 0) & (z == z))
        return z, shapes, scale, ops.where(valid, 1.0, math.nan)

    def _at(self, x: Any, args: Any, keywords: Any, log: bool) -> Any:
        with np.errstate(all="ignore"):
            z, shapes, scale, poison = self._standardised(x, args, keywords)
            low, high = self._support(*shapes)
            possible = (z >= low) & (z <= high) & ops.isfinite(z)
            if isinstance(self, Discrete):
                possible = possible & (z == ops.floor(z))
            if log:
                inside = self._log_density(z, *shapes) - ops.log(scale)
            else:
                inside = self._density(z, *shapes) / scale
            return plain_scalar(ops.where(possible, inside, -math.inf if log else 0.0) * poison)

    def _probability(self, x: Any, args: Any, keywords: Any, log: bool, upper: bool) -> Any:
        x = keywords.pop("k", x)  # SciPy's name for x, if the distribution is discrete
        if x is None:
            raise TypeError(f"{self.name}: give the point at which to compute the probability.")
        with np.errstate(all="ignore"):
            z, shapes, _, poison = self._standardised(x, args, keywords)
            low, high = self._support(*shapes)
            discrete = isinstance(self, Discrete)
            z = ops.floor(ops.stop_gradient(z)) if discrete else z
            p = (self._log_tail if log else self._tail)(z, *shapes, upper=upper)
            none, all_ = (-math.inf, 0.0) if log else (0.0, 1.0)
            p = ops.where((z < low) | (z == -math.inf), all_ if upper else none, p)
            beyond = (z >= high) if discrete else (z > high) | (z == math.inf)
            return plain_scalar(ops.where(beyond, none if upper else all_, p) * poison)

    def cdf(self, x: Any = None, *args: Any, **keywords: Any) -> Any:
        """The probability of at most x."""
        return self._probability(x, args, keywords, log=False, upper=False)

    def sf(self, x: Any = None, *args: Any, **keywords: Any) -> Any:
        """The probability of more than x."""
        return self._probability(x, args, keywords, log=False, upper=True)

    def logcdf(self, x: Any = None, *args: Any, **keywords: Any) -> Any:
        """log(cdf(x)), also where that underflows."""
        return self._probability(x, args, keywords, log=True, upper=False)

    def logsf(self, x: Any = None, *args: Any, **keywords: Any) -> Any:
        """log(sf(x)), also where that underflows."""
        return self._probability(x, args, keywords, log=True, upper=True)


class Continuous(Univariate):
    placing = {"loc": 0.0, "scale": 1.0}  # noqa: RUF012

    def pdf(self, x: Any, *args: Any, **keywords: Any) -> Any:
        """The density."""
        return self._at(x, args, keywords, log=False)

    def logpdf(self, x: Any, *args: Any, **keywords: Any) -> Any:
        """The log-density."""
        return self._at(x, args, keywords, log=True)


class Discrete(Univariate):
    placing = {"loc": 0.0}  # noqa: RUF012

    def pmf(self, k: Any, *args: Any, **keywords: Any) -> Any:
        """The probability of k."""
        return self._at(k, args, keywords, log=False)

    def logpmf(self, k: Any, *args: Any, **keywords: Any) -> Any:
        """The log-probability of k."""
        return self._at(k, args, keywords, log=True)
