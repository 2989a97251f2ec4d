"""Maximum-likelihood estimates with standard errors."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core.extend import Data, as_array, flatten, is_differentiating, shape_of, unflatten

from ..checks import Array, whole
from .arithmetic import Numbers, numbers
from .newton import Point, flaw, search
from .objective import Objective


class Estimate:
    """What `maximum_likelihood` found. Printing it shows a table.

    Attributes
    ----------
    params, stderr
        The estimates and their standard errors, with the structure and the labels of `start`.
    names : list of str
        The name of each of the p parameters.
    covariance : ndarray, shape (p, p)
        The covariance of the estimates, in the order of `names`.
    log_likelihood : float
        The log-likelihood at the estimate.
    log_prior : float or None
        The log-prior at the estimate, if there is a prior.
    iterations : int
        The number of Newton steps.
    converged : bool
        Whether a single finite maximum was found. If not, the standard errors are NaN.
    message : str
        "converged", or the reason why it did not.

    Examples
    --------
    >>> estimate = nn.maximum_likelihood(lambda m: nn.Gaussian(m).log_prob([1, 2, 4, 5]), 0.0)
    >>> print(estimate.converged, round(estimate.params, 6), round(estimate.stderr, 6))
    True 3.0 0.5
    """

    log_prior: float | None = None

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
        self.params, self.stderr = (layout.labelled(column) for column in self._columns)

    def table(self) -> str:
        """Show each estimate with its standard error, z, two-sided p-value and 95% interval.

        Returns
        -------
        str
            A heading, a line for each parameter, and a line about the search.

        Examples
        --------
        >>> estimate = nn.maximum_likelihood(lambda m: nn.Gaussian(m).log_prob([1, 2, 4, 5]), 0.0)
        >>> estimate.table().splitlines()[1].split()[:4]
        ['θ', '3', '0.5', '6.00']
        """
        width = max(map(len, self.names))
        heads = ("estimate", "std. error", "z", "P>|z|", "95% from", "to")
        widths = (14, 14, 9, 7, 13, 13)
        lines = [" " * width + "".join(f" {h:>{w}}" for h, w in zip(heads, widths, strict=True))]
        for name, value, error in zip(self.names, *self._columns, strict=True):
            z, half_width = value / error, 1.959963984540054 * error
            p = math.erfc(abs(z) / math.sqrt(2))
            lines.append(
                f"{name:<{width}} {value:14.7g} {error:14.7g} {z:9.2f} {p:7.3f} "
                f"{value - half_width:13.6g} {value + half_width:13.6g}"
            )
        prior = "" if self.log_prior is None else f" and log-prior {self.log_prior:.10g}"
        ending = f"log-likelihood {self.log_likelihood:.10g}{prior} after {self.iterations} steps"
        return "\n".join([*lines, f"{ending}: {self.message}"])

    def __repr__(self) -> str:
        return self.table()


def maximum_likelihood(
    log_likelihood: Callable[[Any], Numbers],
    start: Data | Mapping[str, object],
    *,
    log_prior: Callable[[Any], Numbers] | None = None,
    names: Sequence[str] | None = None,
    max_iterations: int = 500,
    compile: bool = True,
) -> Estimate:
    """Find the parameters that maximise a likelihood, and their standard errors.

    It takes Newton steps, and the covariance is the inverse of the negated Hessian. If there is
    no single finite maximum, it gives a `RuntimeWarning` that names the cause.

    Parameters
    ----------
    log_likelihood : callable
        Takes the parameters, as Tensors in the structure of `start`, and returns the
        log-likelihood of each example, in shape (n,). The sum of these is maximised.
    start : float, array_like, Series, or a dict or tuple of them
        Where the search begins. The labels of a Series name the parameters in the result.
    log_prior : callable, optional
        Takes the same parameters. Its sum is added once, which gives the maximum a posteriori.
    names : sequence of str, optional
        A name for each parameter, in place of those that `start` gives.
    max_iterations : int, default 500
        The largest number of steps.
    compile : bool, default True
        Whether to compile the gradient and the Hessian, if the fit is large enough to gain by
        it. A function that cannot be compiled then runs eagerly, after one warning.

    Returns
    -------
    Estimate
        The parameters, their standard errors, and whether the search converged.

    Examples
    --------
    >>> def log_likelihood(p):
    ...     return nn.Poisson(rate=p["rate"]).log_prob([3, 5, 4, 4])
    >>> estimate = nn.maximum_likelihood(log_likelihood, {"rate": 1.0})
    >>> print(round(estimate.params["rate"], 6), round(estimate.stderr["rate"], 6))
    4.0 1.0
    """
    limit = whole("max_iterations", max_iterations)
    layout = _Layout(start, names)

    def likelihood(theta: Any) -> Any:
        result = log_likelihood(layout.unpack(theta))
        if is_differentiating() and not getattr(result, "requires_grad", False):
            raise TypeError(
                f"maximum_likelihood: the function returned a {type(result).__name__} that is not "
                "tracked from the parameters. Compute one Tensor from them, with ag's ops."
            )
        if 0 in shape_of(result):
            raise ValueError(
                "maximum_likelihood: the function returned no terms. Is the data empty?"
            )
        return result

    def prior(theta: Any) -> Any:
        return 0.0 if log_prior is None else ag.sum(log_prior(layout.unpack(theta)))

    def terms(theta: Any) -> Any:
        return (
            likelihood(theta) if log_prior is None else ag.append(likelihood(theta), prior(theta))
        )

    with np.errstate(all="ignore"):  # a trial step may overflow, and is then rejected
        objective = Objective(terms)
        if compile:
            objective.compile_if_faster(layout.start)
        if not math.isfinite(objective.first_order(layout.start)[0]):
            _refuse_start(likelihood, prior, layout.start)
        point, path = search(objective, layout.start, limit)
        failure = flaw(point, path, layout.names, out_of_steps=len(path) > limit)
        from_prior = None if log_prior is None else float(numbers(prior(ag.Tensor(point.theta))))
    if failure is not None:
        warnings.warn(f"maximum_likelihood: {failure}", RuntimeWarning, stacklevel=2)
    return Estimate(layout, point, len(path) - 1, failure, from_prior)


class _Layout:
    """The user's structure of parameters, and the one flat vector that the search moves."""

    def __init__(self, start: object, names: Sequence[str] | None) -> None:
        self.names: list[str] = []
        self.originals: list[Any] = []  # each leaf as the user gave it
        self.start, self.unpack = ag.flatten(self._as_arrays(start, ""))
        labels = self.names
        if not labels:
            raise ValueError("maximum_likelihood: start is empty. Give each parameter a value.")
        self.names = labels if names is None else [str(name) for name in names]
        if len(self.names) != len(labels):
            raise ValueError(
                f"there are {len(labels)} parameters and {len(self.names)} names. Name each one."
            )

    def _as_arrays(self, tree: Any, label: str) -> Any:
        """The tree with float64 arrays as its leaves. A list of numbers is one array."""
        prefix = f"{label}." if label else ""
        if isinstance(tree, dict):
            return {key: self._as_arrays(x, f"{prefix}{key}") for key, x in tree.items()}
        label = label or "θ"
        if isinstance(tree, list | tuple) and not all(map(np.isscalar, flatten(tree)[0])):
            return tuple(self._as_arrays(x, f"{label}[{i}]") for i, x in enumerate(tree))
        array = as_array(numbers(tree)).astype(float)
        if _is_pandas(tree):
            self.names += [prefix + ".".join(map(str, keys)) for keys in product(*tree.axes)]
        else:
            self.names += [f"{label}{list(index) or ''}" for index in np.ndindex(array.shape)]
        self.originals.append(tree)
        return array

    def labelled(self, theta: Array) -> Any:
        """The vector in the user's structure, with a pandas object wherever the start had one."""
        arrays, structure = flatten(self.unpack(theta))
        pairs = zip(self.originals, arrays, strict=True)
        leaves = [type(old)(new, *old.axes) if _is_pandas(old) else new[()] for old, new in pairs]
        return unflatten(structure, leaves)


def _is_pandas(x: object) -> bool:
    return hasattr(type(x), "iloc")


def _refuse_start(terms: Callable[[Any], Any], prior: Callable[[Any], Any], start: Array) -> None:
    """Name the term that is not finite at the start."""
    values = numbers(terms(ag.Tensor(start))).ravel()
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
