"""Maximum-likelihood estimates with standard errors."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core.extend import Notes, as_array, flatten, unflatten

from ..checks import Array, whole
from .arithmetic import numbers
from .newton import Point, flaw, search


class Estimate:
    """What `maximum_likelihood` found. Printed, it is a table.

    `params` and `stderr` have the structure of the start, and `covariance` follows `names`.
    Unless it `converged`, `message` says why not, and the standard errors are NaN.
    """

    log_prior: float | None = None  # at the estimate, if there is a prior

    def __init__(
        self,
        layout: _Layout,
        point: Point,
        iterations: int,
        failure: str | None,
        log_prior: float | None = None,
    ) -> None:
        self.converged = failure is None
        self.message = failure or "converged"
        self.iterations, self.names, self.log_prior = iterations, layout.names, log_prior
        self.log_likelihood = point.value - (log_prior or 0)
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
        prior = "" if self.log_prior is None else f" and log-prior {self.log_prior:.10g}"
        ending = f"log-likelihood {self.log_likelihood:.10g}{prior} after {self.iterations} steps"
        return "\n".join([*lines, f"{ending}: {self.message}"])

    def __repr__(self) -> str:
        return self.table()


def maximum_likelihood(
    log_likelihood: Callable[[Any], Any],
    start: Any,
    *,
    log_prior: Callable[[Any], Any] | None = None,
    names: Sequence[str] | None = None,
    max_iterations: int = 500,
) -> Estimate:
    """The parameters that maximise the sum of `log_likelihood(params)`, one term an example.

    `start` is a number, an array, or a dict or tuple of them. With `log_prior(params)`, whose sum
    is added once, it finds the maximum a posteriori. Standard errors come from the inverse of the
    Hessian. If there is no finite or no single maximum, it warns and says which.
    """
    limit = whole("max_iterations", max_iterations)
    layout = _Layout(start, names)

    def likelihood(theta: Any) -> Any:
        return log_likelihood(layout.unpack(theta))

    def prior(theta: Any) -> Any:
        return 0.0 if log_prior is None else ag.sum(log_prior(layout.unpack(theta)))

    def terms(theta: Any) -> Any:
        return (
            likelihood(theta) if log_prior is None else ag.append(likelihood(theta), prior(theta))
        )

    with np.errstate(all="ignore"):  # a trial step may overflow, and is then turned down
        _check_start(likelihood, prior, layout.start)
        point, path = search(terms, layout.start, limit)
        failure = _misreading(likelihood, point.theta)
        failure = failure or flaw(point, path, layout.names, out_of_steps=len(path) > limit)
        from_prior = None if log_prior is None else float(numbers(prior(ag.Tensor(point.theta))))
    if failure is not None:
        warnings.warn(f"maximum_likelihood: {failure}", RuntimeWarning, stacklevel=2)
    return Estimate(layout, point, len(path) - 1, failure, from_prior)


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


def _check_start(terms: Callable[[Any], Any], prior: Callable[[Any], Any], start: Array) -> None:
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
    if not np.isfinite(value := numbers(prior(ag.Tensor(start)))):
        raise ValueError(
            f"maximum_likelihood: at the start, the log-prior is {value}. Start where it allows."
        )


def _misreading(likelihood: Callable[[Any], Any], theta: Array) -> str | None:
    """Whether the function means something else on plain numbers, as pandas can make it."""
    advice = (
        "Tensors and distributions pair rows by position, where pandas pairs them by label and "
        "skips NaN. Put the columns in one DataFrame and .dropna(), or pass .to_numpy() of each."
    )
    with Notes(plain=True) as notes, warnings.catch_warnings(action="ignore"):
        try:
            plain = float(numbers(likelihood(theta.copy())).sum())
        except Exception:  # it may use what only Tensors have
            return None
    if notes.misordered():
        return f"the data have the same row labels in different orders. {advice}"
    values = numbers(likelihood(ag.Tensor(theta)))
    if np.isfinite(values).all() and not abs(plain - values.sum()) <= 1e-5 * (
        1 + abs(values).sum()
    ):
        return (
            f"the function gives {plain:.7g} on plain numbers, and {values.sum():.7g} on Tensors, "
            f"so the estimate is not of what it says. {advice}"
        )
    return None
