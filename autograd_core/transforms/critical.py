"""The second-derivative test."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from ..engine.mode import no_grad
from ..engine.operand import dtype_of
from ..trees import unflatten
from .derivatives import grad, hessian
from .tape import Tape
from .whole_trees import flatten

Kind = Literal["minimum", "maximum", "saddle", "inconclusive", "not critical"]


class CriticalPoint(NamedTuple):
    """What `critical_point` found. The arrays run over all entries of x, in order."""

    kind: Kind
    gradient: np.ndarray[Any, Any]
    hessian: np.ndarray[Any, Any]
    eigenvalues: np.ndarray[Any, Any]  # ascending


def critical_point(f: Callable[[Any], Any], x: Any, *, tol: float = 1e-5) -> CriticalPoint:
    """Tell whether x is a minimum, a maximum or a saddle of `f`, by the Hessian's eigenvalues.

    Parameters
    ----------
    f : callable
        Takes x, and returns one number.
    x : number, array, or tree of them
        The point to examine, with n entries in all.
    tol : float
        x counts as critical if the gradient would be 0 within a distance of `tol * max(1, |x|)`.
        An eigenvalue counts as 0 if the Hessian changes by as much over that distance. Neither
        test depends on the scale of `f`.

    Returns
    -------
    CriticalPoint
        `.kind` is "minimum", "maximum", "saddle", "inconclusive" or "not critical". `.gradient`
        has shape (n,), `.hessian` has shape (n, n), and `.eigenvalues` are in rising order.

    Examples
    --------
    >>> ag.critical_point(lambda p: p[0] ** 2 + p[1] ** 2 + 3 * p[0] * p[1], [0.0, 0.0]).kind
    'saddle'
    """
    if not tol > 0:
        raise ValueError(f"critical_point: tol is a distance and must be above 0, got {tol}.")
    tape = Tape("critical_point", f, [x])
    leaves = [np.asarray(leaf.value, float) for leaf in tape.inputs]
    point, as_tree = flatten(unflatten(tape.input_structure, leaves))
    if not point.size:
        raise ValueError("critical_point: x holds no numbers. Pass the point to examine.")

    def of_vector(vector: Any) -> Any:
        return f(*as_tree(vector))

    radius = tol * max(1, abs(point).max())
    direction = np.random.default_rng(0).uniform(0.5, 1, point.size)
    step = radius * direction / np.linalg.norm(direction)
    with no_grad(), np.errstate(all="ignore"):
        slope, curvature = grad(of_vector)(point), hessian(of_vector)(point)
        # How far f is from its quadratic model nearby. At a kink the gradient itself jumps.
        departures = [
            np.linalg.norm(departure)
            for s in (step, -step)
            for departure in (
                hessian(of_vector)(point + s) - curvature,
                (grad(of_vector)(point + s) - slope - curvature @ s) / radius,
            )
        ]
    if not np.isfinite([*departures, *slope]).all():
        kind: Kind = "not critical" if (abs(slope) > 0).any() else "inconclusive"
        return CriticalPoint(kind, slope, curvature, np.full(point.size, np.nan))

    eigenvalues, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    eps = max(float(np.finfo(dtype_of(node.value)).eps) for node in tape.order)
    doubt = 2 * max(departures) + point.size * eps * abs(eigenvalues).max()
    rising, falling = eigenvalues > doubt, eigenvalues < -doubt
    if (abs(slope @ axes) > (abs(eigenvalues) + doubt) * radius).any():
        kind = "not critical"
    elif rising.any() and falling.any():
        kind = "saddle"
    else:
        kind = "minimum" if rising.all() else "maximum" if falling.all() else "inconclusive"
    return CriticalPoint(kind, slope, curvature, eigenvalues)
