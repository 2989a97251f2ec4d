"""The perceptron's mistake bound, and the potentials that prove that a rule converges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..checks import real
from .history import History
from .inputs import read_two_classes, with_one
from .kozinec import KozinecHistory
from .pla import PocketHistory
from .rule import Rule, history_of


class NotSeparableError(ValueError):
    """No plane has one class on each side."""


@dataclass(frozen=True, eq=False)
class MistakeBound:
    """What `mistake_bound` found. All is measured with the constant 1 appended to x.

    Attributes
    ----------
    radius : float
        R, the largest norm of an example.
    margin : float
        γ, the best margin of a unit vector.
    bound : float
        (R/γ)².
    separator : ndarray, shape (features + 1,)
        The unit vector that has the margin γ. Its last entry is the bias.

    Examples
    --------
    >>> round(nn.perceptron.mistake_bound([[-1.0], [1.0]], [0, 1]).margin, 6)
    1.0
    """

    radius: float
    margin: float
    bound: float
    separator: np.ndarray


def mistake_bound(x: ArrayLike, y: ArrayLike) -> MistakeBound:
    """Find the most updates that `Perceptron` can make on these examples, in any order.

    γ is smaller than the SVM's margin, because the bias counts towards the separator's norm. If no
    plane separates the two classes, it raises `NotSeparableError`.

    Parameters
    ----------
    x : array_like, shape (n, features)
        The examples, one in each row.
    y : array_like, shape (n,)
        Their labels, of two classes.

    Returns
    -------
    MistakeBound
        The bound (R/γ)², with R, γ and the best separator.

    Examples
    --------
    >>> round(nn.perceptron.mistake_bound([[-1.0], [1.0]], [0, 1]).bound, 6)
    2.0
    """
    from scipy.optimize import nnls

    rows, signs = read_two_classes(x, y, "mistake_bound")
    points = signs[:, None] * with_one(rows)  # a separator has w·p > 0 for every such p
    radius = float(np.linalg.norm(points, axis=1).max())
    # The best separator points at the place in their convex hull that is nearest to the origin.
    # Up to scale, that place is Σ uᵢpᵢ for the u >= 0 that minimise ‖Σ uᵢpᵢ‖² + (Σ uᵢ − 1)².
    system = with_one(points / radius).T
    u, _ = nnls(system, np.append(np.zeros(len(system) - 1), 1), maxiter=30 * sum(system.shape))
    # Computing that sum would lose the digits of a thin margin. The points with uᵢ > 0 all lie
    # exactly on the margin, so solve for the w that puts them there.
    support = points[u > 0]
    w = np.linalg.lstsq(support, np.ones(len(support)))[0]
    separator = w / (np.linalg.norm(w) or 1)
    margin = float((points @ separator).min())
    if margin <= radius * np.finfo(float).eps:
        raise NotSeparableError(
            "The classes are not linearly separable, to the precision of float64, so there is no "
            "mistake bound. Use Pocket or Adaline; or, if x lies far from the origin for its "
            "spread, standardise it and ask again."
        )
    return MistakeBound(radius, margin, (radius / margin) ** 2, separator)


@dataclass(frozen=True, eq=False)
class Potential:
    """A quantity whose fall along a run proves that the rule converges.

    Attributes
    ----------
    updates : ndarray, shape (steps,)
        The number of updates at each step that the history kept.
    values : ndarray, shape (steps,)
        The potential at those steps.
    least_drop : float or None
        The fall that the theory guarantees at every update, or None if the potential may rise.

    Examples
    --------
    >>> x, y = [[-1.0], [1.0]], [0, 1]
    >>> rule = nn.perceptron.Perceptron().fit(x, y)
    >>> nn.perceptron.classic_potential(rule, x, y).drops.round(6)
    array([2., 2.])
    """

    updates: np.ndarray
    values: np.ndarray
    least_drop: float | None

    @property
    def drops(self) -> np.ndarray:
        """The fall at each update; where the history skips updates, their mean fall."""
        return -np.diff(self.values) / np.diff(self.updates)


def classic_potential(run: Rule | History, x: ArrayLike, y: ArrayLike) -> Potential:
    """Follow ‖w* − w‖² along a perceptron's run. It falls by at least R² at each update.

    The target w* is the best separator, scaled to the norm R²/γ.

    Parameters
    ----------
    run : Perceptron, Pocket or History
        A rule that was fitted on two classes, or one history.
    x, y : array_like, shapes (n, features) and (n,)
        The examples and the labels that it was fitted on.

    Returns
    -------
    Potential

    Examples
    --------
    >>> x, y = [[-1.0], [1.0]], [0, 1]
    >>> rule = nn.perceptron.Perceptron().fit(x, y)
    >>> nn.perceptron.classic_potential(rule, x, y).values.round(6)
    array([4., 2., 0.])
    """
    history, rows, signs = _perceptron_run(run, x, y)
    best = mistake_bound(rows, signs)
    target = best.separator * best.radius**2 / best.margin
    return Potential(history.updates, ((target - history.weights) ** 2).sum(1), best.radius**2)


def pac_potential(
    run: Rule | History,
    x: ArrayLike,
    y: ArrayLike,
    *,
    separator: tuple[ArrayLike, float] | None = None,
    alpha: float | None = None,
) -> Potential:
    """Follow ‖αw* − w‖² + (αθ* − θ)² along a perceptron's run, where θ is minus the bias.

    With n the largest ‖x‖², it falls by at least 2αδ − (n + 1) at each update. With the defaults it
    equals the classic potential.

    Parameters
    ----------
    run : Perceptron, Pocket or History
        A rule that was fitted on two classes, or one history.
    x, y : array_like, shapes (n, features) and (n,)
        The examples and the labels that it was fitted on.
    separator : (array_like of shape (features,), float), optional
        Any (w*, θ*) with y(w*·x − θ*) >= δ > 0 on every example. By default, the best one.
    alpha : float, optional
        The scale α. By default it is (n + 1)/δ.

    Returns
    -------
    Potential

    Examples
    --------
    >>> x, y = [[-1.0], [1.0]], [0, 1]
    >>> rule = nn.perceptron.Perceptron().fit(x, y)
    >>> nn.perceptron.pac_potential(rule, x, y, separator=([1.0], 0.0)).values
    array([4., 2., 0.])
    """
    history, rows, signs = _perceptron_run(run, x, y)
    if separator is None:
        best = mistake_bound(rows, signs).separator
        separator = best[:-1], -best[-1]
    w_star, theta_star = np.asarray(separator[0], float), separator[1]
    if w_star.shape != rows.shape[1:]:
        raise ValueError(
            f"separator must be (weights, threshold) with weights of shape {rows.shape[1:]}, "
            f"got shape {w_star.shape}."
        )
    margins = signs * (rows @ w_star - theta_star)
    delta, n = float(margins.min()), float(np.vecdot(rows, rows).max())
    if not delta > 0:
        raise ValueError(
            f"separator must have y(w·x − θ) > 0 on every example, but row {margins.argmin()} "
            f"has {delta:.3g}. Mind that θ is minus the bias, or leave separator=None."
        )
    alpha = (n + 1) / delta if alpha is None else alpha
    real("alpha", alpha, zero=False)
    w, theta = history.weights[:, :-1].astype(float), -history.weights[:, -1].astype(float)
    values = ((alpha * w_star - w) ** 2).sum(1) + (alpha * theta_star - theta) ** 2
    return Potential(history.updates, values, 2 * alpha * delta - (n + 1))


def kozinec_potential(run: Rule | History) -> Potential:
    """Follow ‖w‖ − m along a `Kozinec` run. It can rise; only the history's `norm` always falls.

    Parameters
    ----------
    run : Kozinec or History
        A fitted rule, or its history.

    Returns
    -------
    Potential

    Examples
    --------
    >>> rule = nn.perceptron.Kozinec().fit([[-1.0], [2.0], [1.0]], [0, 1, 1])
    >>> nn.perceptron.kozinec_potential(rule).values
    array([1., 0.])
    """
    history = history_of(run)
    if not isinstance(history, KozinecHistory):
        raise TypeError(f"kozinec_potential needs a run of Kozinec, got {run!r}.")
    return Potential(history.updates, history.gap, None)


def _perceptron_run(
    run: Rule | History, x: ArrayLike, y: ArrayLike
) -> tuple[History, np.ndarray, np.ndarray]:
    history = history_of(run)
    if type(history) not in (History, PocketHistory):
        raise TypeError(f"This potential needs a run of Perceptron or Pocket, got {run!r}.")
    rows = history._read(x).astype(np.float64, copy=False)
    return history, rows, history._signs(y, len(rows))
