"""Maximise a log-likelihood by damped Newton steps, and check that the result is a maximum."""

from __future__ import annotations

import math

import numpy as np

from ..checks import Array
from .objective import Objective

FLAT = 1e-13  # an eigenvalue of the scaled Hessian below this is lost in rounding


class Point:
    """The log-likelihood at theta, and the quadratic that fits it there.

    Each parameter is measured in units that make the Hessian's diagonal 1. The search then does
    not depend on the user's units, and small eigenvalues show true dependence between parameters.
    """

    def __init__(self, objective: Objective, theta: Array) -> None:
        self.objective, self.theta = objective, theta
        self.value, size, gradient = objective.first_order(theta)
        hessian = objective.hessian(theta)
        self.noise = 1e-11 * size + 1e-20  # smaller gains are rounding error
        diagonal = np.abs(np.diag(hessian))
        self.unit = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
        scaled = -(hessian + hessian.T) / 2 * self.unit * self.unit[:, None]
        self.is_finite = bool(np.isfinite(scaled).all() and np.isfinite(gradient).all())
        if self.is_finite:
            self.curvatures, self.axes = np.linalg.eigh(scaled)
            self.slopes = self.axes.T @ (gradient * self.unit)
            self.gain = self.predicted_gain(0.0)

    def _strides(self, damping: float) -> Array:
        """The step along each eigenvector of the scaled Hessian."""
        # Dividing by the absolute curvature makes a step go uphill near a saddle too.
        return self.slopes / (np.maximum(np.abs(self.curvatures), FLAT) + damping)

    def step(self, damping: float) -> Array:
        return self.unit * (self.axes @ self._strides(damping))

    def predicted_gain(self, damping: float) -> float:
        """The gain that the gradient predicts for a step with this damping."""
        return float(self.slopes @ self._strides(damping))

    def newton_step(self) -> Array:
        """The undamped step, along the eigenvectors whose curvature is not 0."""
        return self.unit * (self.axes @ (self._strides(0.0) * (np.abs(self.curvatures) > FLAT)))

    def is_level(self) -> bool:
        return self.gain <= self.noise

    def rise(self, step: Array) -> float:
        """How much higher the log-likelihood is a step away: NaN where it is not defined."""
        try:
            value = self.objective.value(self.theta + step)
        except ValueError:  # a distribution refused the parameters, such as a negative deviation
            return math.nan
        return value - self.value if value < math.inf else math.nan

    def gradient(self, step: Array) -> Array:
        """The gradient a step away: NaN where it is not defined."""
        try:
            return self.objective.first_order(self.theta + step)[2]
        except ValueError:
            return np.full(len(step), math.nan)

    def covariance(self) -> Array:
        axes = self.unit[:, None] * self.axes
        return (axes / self.curvatures) @ axes.T


def _climb(point: Point, damping: float) -> tuple[Array | None, float]:
    """The next point uphill if there is one, and the damping to try first from there."""
    while point.predicted_gain(damping) > point.noise / 1000 and damping < 1e300:
        step = point.step(damping)
        if point.rise(step) > 0.1 * point.predicted_gain(damping):
            return point.theta + step, damping / 100
        damping = max(10 * damping, FLAT)
    return None, damping


def search(objective: Objective, start: Array, limit: int) -> tuple[Point, list[Array]]:
    """The highest point found in at most `limit` steps, and the path to it."""
    point, path, damping = Point(objective, start), [start], 0.0
    while point.is_finite and not point.is_level() and len(path) <= limit:
        theta, damping = _climb(point, damping)
        if theta is None:
            break
        point = Point(objective, theta)
        path.append(theta)
    # Near the maximum, rounding hides the gain of a step, but the gradient is still accurate.
    while point.is_finite and 1e-22 < point.gain < 1e-4 + point.noise and len(path) <= limit:
        step = point.newton_step()
        if math.isnan(point.rise(step)):
            break
        closer = Point(objective, point.theta + step)
        if not (closer.is_finite and closer.gain < point.gain / 10):
            break
        point = closer
        path.append(point.theta)
    return point, path


def flaw(point: Point, path: list[Array], names: list[str], out_of_steps: bool) -> str | None:
    """Why the search's last point is not a proper maximum, or None if it is one."""
    # A parameter that goes to infinity still moves in the last steps. The others hardly do.
    pace = np.abs(path[-1] - path[-4:][0]) / (np.abs(path[-4:]).max(0) + 1e-300)
    moving = f" The last steps moved {_leading(pace, names)} most." if pace.any() else ""
    if not point.is_finite:
        return (
            "the derivatives are not finite here. There may be no finite maximum, as when a "
            f"deviation can shrink to 0. Otherwise, try another start.{moving}"
        )
    if point.gain > 1e-8 + point.noise:
        if out_of_steps:
            return (
                "the log-likelihood was still rising at the last step, so there may be no finite "
                f"maximum. Otherwise, start nearer or raise max_iterations.{moving}"
            )
        return (
            "no step goes uphill, though the gradient is not 0. There may be no finite maximum, or "
            "it lies at a kink or at the edge of the allowed values, where standard errors fail."
            + moving
        )
    if (line := _endless_line(point, path[0])) is not None:
        return (
            "there is no finite maximum: the log-likelihood never falls along a line in "
            f"{_leading(line, names)}. Are the classes separable, or does a simpler model fit as "
            "well? Add a log_prior, or drop those parameters."
        )
    if point.curvatures[0] < -1e-8:
        return "the gradient is 0 here, but at a saddle or a minimum. Try another start."
    if point.curvatures[0] <= FLAT:
        return (
            "the scaled Hessian is singular: the data cannot determine "
            f"{_leading(point.axes[:, 0], names)}. Drop a parameter or a collinear column."
        )
    return None


def _endless_line(point: Point, start: Array) -> Array | None:
    """A direction in which the log-likelihood becomes flat without ever falling, if any."""
    # One standard error past a true maximum, the log-likelihood is about ½ lower.
    step = point.newton_step()
    length = np.linalg.norm(
        np.sqrt(np.abs(point.curvatures)) * (point.axes.T @ (step / point.unit))
    )
    if length > 0 and point.rise(step / length) > -1e-3:
        return step
    # So far away, the formula may overflow or lose its digits. So also look nearby: at a true
    # maximum, the slope at t standard errors away is about t. On a flat stretch it is not.
    near = max(3e-3, 10 * math.sqrt(point.gain))
    curved = np.abs(point.curvatures) > FLAT
    curvatures = point.curvatures[curved]
    axes = point.unit[:, None] * point.axes[:, curved] / np.sqrt(np.abs(curvatures))
    is_alone = (np.abs(point.axes[:, ~curved]) > 0.999).any(1)
    endless = is_alone & (np.abs(point.theta - start) > 1)  # it moved until it had no effect

    def is_curved(line: Array, along: Array) -> bool:
        distances = near, -near, 2 * near, -2 * near  # rounding can hide a flat stretch at some
        slopes = np.abs([point.gradient(t * line) @ along / t for t in distances])
        return bool(((slopes > 2 / 3) & (slopes < 3 / 2)).all())

    # One line tests all the axes at once. Only if that fails do we look for the parameters.
    if not is_curved(axes.sum(1), axes):
        for i in np.flatnonzero(axes.any(1)):
            mix = axes[i] / np.linalg.norm(axes[i])  # parameter i moves, and the others follow
            endless[i] |= not is_curved(axes @ mix, axes @ (mix * np.sign(curvatures)))
    return 1.0 * endless if endless.any() else None


def _leading(direction: Array, names: list[str]) -> str:
    """The names of the parameters with the largest entries in a direction."""
    sizes = np.abs(direction)
    return ", ".join([names[i] for i in np.flatnonzero(sizes > 0.05 * sizes.max())][:8])
