"""Maximum-likelihood estimates with standard errors, by damped Newton steps."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core.extend import as_array, flatten, unflatten

from ..checks import whole
from .arithmetic import numbers

Array = np.ndarray[Any, Any]

FLAT = 1e-13  # an eigenvalue of the scaled Hessian below this is lost in rounding


class Estimate:
    """What `maximum_likelihood` found. Printed, it is a table.

    `params` and `stderr` have the structure of the start, and `covariance` follows `names`.
    Unless it `converged`, `message` says why not, and the standard errors are NaN.
    """

    def __init__(
        self, layout: _Layout, point: _Point, iterations: int, failure: str | None
    ) -> None:
        self.converged = failure is None
        self.message = failure or "converged"
        self.iterations, self.log_likelihood, self.names = iterations, point.value, layout.names
        size = len(point.theta)
        self.covariance = point.covariance() if self.converged else np.full((size, size), np.nan)
        self._columns = point.theta, np.sqrt(np.diag(self.covariance))
        self.params, self.stderr = (layout.unpack(column.copy()) for column in self._columns)

    def table(self) -> str:
        """Each estimate with its standard error, z, two-sided p-value and 95% interval."""
        width = max(map(len, self.names))
        heads = ("estimate", "std. error", "z", "P>|z|", "95% from", "to")
        widths = (14, 14, 9, 7, 13, 13)
        lines = [" " * width + "".join(f" {h:>{w}}" for h, w in zip(heads, widths, strict=True))]
        for name, value, error in zip(self.names, *self._columns, strict=True):
            z, reach = value / error, 1.959963984540054 * error
            p = math.erfc(abs(z) / math.sqrt(2))
            lines.append(
                f"{name:<{width}} {value:14.7g} {error:14.7g} {z:9.2f} {p:7.3f} "
                f"{value - reach:13.6g} {value + reach:13.6g}"
            )
        ending = f"log-likelihood {self.log_likelihood:.10g} after {self.iterations} steps"
        return "\n".join([*lines, f"{ending}: {self.message}"])

    def __repr__(self) -> str:
        return self.table()


def maximum_likelihood(
    log_likelihood: Callable[[Any], Any],
    start: Any,
    *,
    names: Sequence[str] | None = None,
    max_iterations: int = 500,
) -> Estimate:
    """The parameters that maximise the sum of `log_likelihood(params)`, one term an example.

    `start` is a number, an array, or a dict or tuple of them. Standard errors come from the
    inverse of the Hessian. If there is no finite or no single maximum, it warns and says which.
    """
    limit = whole("max_iterations", max_iterations)
    layout = _Layout(start, names)

    def terms(theta: Any) -> Any:
        return log_likelihood(layout.unpack(theta))

    with np.errstate(all="ignore"):  # a trial step may overflow, and is then turned down
        _check_start(terms, layout.start)
        point, iterations, damping = _Point(terms, layout.start), 0, 0.0
        while point.is_finite and not point.is_level() and iterations < limit:
            theta, damping = _climb(point, damping)
            if theta is None:
                break
            point, iterations = _Point(terms, theta), iterations + 1
        # Near the top, gains drown in the rounding of the sum, but the gradient still guides.
        while point.is_finite and 0 < point.gain < 1e-4 + point.noise and iterations < limit:
            closer = _Point(terms, point.theta + point.newton_step())
            if not (closer.is_finite and closer.gain < point.gain / 10):
                break
            point, iterations = closer, iterations + 1
        failure = _diagnose(point, layout.names, out_of_steps=iterations == limit)
    if failure is not None:
        warnings.warn(f"maximum_likelihood: {failure}", RuntimeWarning, stacklevel=2)
    return Estimate(layout, point, iterations, failure)


class _Layout:
    """The user's structure of parameters, and the one flat vector that the search moves."""

    def __init__(self, start: Any, names: Sequence[str] | None) -> None:
        labels: list[str] = []
        arrays, self.structure = flatten(_as_arrays(start, "", labels))
        if not labels:
            raise ValueError("maximum_likelihood: start is empty. Give each parameter a value.")
        self.shapes = [array.shape for array in arrays]
        self.start = np.concatenate(arrays, axis=None)
        self.names = labels if names is None else [str(name) for name in names]
        if len(self.names) != len(labels):
            raise ValueError(
                f"there are {len(labels)} parameters and {len(self.names)} names. Name each one."
            )

    def unpack(self, theta: Any) -> Any:
        leaves, at = [], 0
        for shape in self.shapes:
            size = math.prod(shape)
            leaves.append(theta[at : at + size].reshape(shape) if shape else theta[at])
            at += size
        return unflatten(self.structure, leaves)


def _as_arrays(tree: Any, label: str, labels: list[str]) -> Any:
    """The tree with float64 arrays for leaves, where a list of numbers is one array."""
    if isinstance(tree, dict):
        dot = "." if label else ""
        return {key: _as_arrays(x, f"{label}{dot}{key}", labels) for key, x in tree.items()}
    label = label or "θ"
    if isinstance(tree, list | tuple) and not all(map(np.isscalar, flatten(tree)[0])):
        return tuple(_as_arrays(x, f"{label}[{i}]", labels) for i, x in enumerate(tree))
    array = as_array(numbers(tree)).astype(float)
    labels += [f"{label}{list(index) or ''}" for index in np.ndindex(array.shape)]
    return array


def _check_start(terms: Callable[[Any], Any], start: Array) -> None:
    result = terms(ag.Tensor(start, requires_grad=True))
    if not getattr(result, "requires_grad", False):
        raise TypeError(
            f"maximum_likelihood: the function returned a {type(result).__name__} that is not "
            "tracked from the parameters. Compute one Tensor from them, with ag's ops."
        )
    values = numbers(result).ravel()
    if not len(values):
        raise ValueError("maximum_likelihood: the function returned no terms. Is the data empty?")
    if not np.isfinite(values).all():
        row = np.argmin(np.isfinite(values))
        raise ValueError(
            f"maximum_likelihood: at the start, term {row} of the log-likelihood is {values[row]}. "
            "Check that example for NaN, or start where every example is possible."
        )


class _Point:
    """The log-likelihood at theta, and the quadratic that fits it there.

    Each parameter is measured in units that make the Hessian's diagonal 1. The search then does
    not depend on the user's units, and small eigenvalues show true dependence between parameters.
    """

    def __init__(self, terms: Callable[[Any], Any], theta: Array) -> None:
        def total(theta: Any) -> Any:
            return ag.sum(terms(theta))

        self.terms, self.theta = terms, theta
        with ag.no_grad():
            values = numbers(terms(ag.Tensor(theta)))
            gradient, hessian = ag.grad(total)(theta), ag.hessian(total)(theta)
        self.value = float(values.sum())
        self.noise = 1e-11 * float(np.abs(values).sum()) + 1e-20  # gains too small to trust
        diagonal = np.abs(np.diag(hessian))
        self.unit = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
        scaled = -(hessian + hessian.T) / 2 * self.unit * self.unit[:, None]
        self.is_finite = bool(np.isfinite(scaled).all() and np.isfinite(gradient).all())
        if self.is_finite:
            self.curvatures, self.axes = np.linalg.eigh(scaled)
            self.slopes = self.axes.T @ (gradient * self.unit)
            self.gain = self.promise(0.0)

    def _strides(self, damping: float) -> Array:
        # With the curvatures' sizes, and not their signs, a step goes uphill near a saddle too.
        return self.slopes / (np.maximum(np.abs(self.curvatures), FLAT) + damping)

    def step(self, damping: float) -> Array:
        return self.unit * (self.axes @ self._strides(damping))

    def promise(self, damping: float) -> float:
        """What a step would gain if the slope held. Undamped: its length in errors, squared."""
        return float(self.slopes @ self._strides(damping))

    def newton_step(self) -> Array:
        """The undamped step, along the axes that curve."""
        return self.unit * (self.axes @ (self._strides(0.0) * (np.abs(self.curvatures) > FLAT)))

    def is_level(self) -> bool:
        return self.gain <= self.noise

    def rise(self, step: Array) -> float:
        """How much higher the log-likelihood is a step away: NaN where it is not defined."""
        try:
            with ag.no_grad():
                value = float(numbers(self.terms(ag.Tensor(self.theta + step))).sum())
        except ValueError:  # a distribution refused the parameters, such as a negative deviation
            return math.nan
        return value - self.value if value < math.inf else math.nan

    def covariance(self) -> Array:
        axes = self.unit[:, None] * self.axes
        return (axes / self.curvatures) @ axes.T


def _climb(point: _Point, damping: float) -> tuple[Array | None, float]:
    """The next point uphill if there is one, and the damping to try first from there."""
    while point.promise(damping) > point.noise / 1000 and damping < 1e300:
        step = point.step(damping)
        if point.rise(step) > 0.1 * point.promise(damping):
            return point.theta + step, damping / 100
        damping = max(10 * damping, FLAT)
    return None, damping


def _diagnose(point: _Point, names: list[str], out_of_steps: bool) -> str | None:
    """Why the search's last point is no proper maximum, or None if it is one."""
    if not point.is_finite:
        return (
            "the derivatives are not finite here. There may be no finite maximum, as when a "
            "deviation can shrink to 0. Otherwise, try another start."
        )
    if point.gain > 1e-8 + point.noise:
        if out_of_steps:
            return (
                "the log-likelihood was still rising at the last step, so there may be no finite "
                "maximum. Otherwise, start nearer or raise max_iterations."
            )
        return (
            "no step climbs, though the gradient is not 0. There may be no finite maximum, or it "
            "lies at a kink or at the edge of the allowed values, where standard errors fail."
        )
    # One standard error past a true maximum, the log-likelihood is about ½ lower.
    step = point.newton_step()
    length = np.linalg.norm(
        np.sqrt(np.abs(point.curvatures)) * (point.axes.T @ (step / point.unit))
    )
    if length > 0 and point.rise(step / length) > -1e-3:
        return (
            "there is no finite maximum: the log-likelihood never falls along a line in "
            f"{_leading(step, names)}. Are the classes separable? Add a penalty, or drop what "
            "separates them."
        )
    if point.curvatures[0] < -1e-8:
        return "the gradient is 0 here, but at a saddle or a minimum. Try another start."
    if point.curvatures[0] <= FLAT:
        return (
            f"the scaled Hessian is singular: the data cannot determine "
            f"{_leading(point.axes[:, 0], names)}. Drop a parameter or a collinear column."
        )
    return None


def _leading(direction: Array, names: list[str]) -> str:
    """The parameters that take most part in a direction."""
    sizes = np.abs(direction)
    return ", ".join([names[i] for i in np.flatnonzero(sizes > 0.05 * sizes.max())][:8])
