"""What all the estimators share: the checks of parameters and data, and undoing a failed fit."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils import check_array

from ..checks import Array, choice, is_frame, numeric, real, refuse_gaps, whole

FLOATS = (np.float64, np.float32)  # any other type becomes the first
RandomState = int | np.random.RandomState | None

CHOICES = {
    "activation": ("identity", "logistic", "tanh", "relu"),
    "solver": ("adam", "sgd", "lbfgs"),
    "learning_rate": ("constant", "invscaling", "adaptive"),
    "precision": ("auto", "float32", "float64"),
    "loss": ("squared_error", "poisson"),
}
SWITCHES = ("shuffle", "warm_start", "nesterovs_momentum", "early_stopping")


def check_mlp_parameters(parameters: dict[str, Any]) -> None:
    """Refuse the values that scikit-learn's MLPs refuse."""
    for name, value in parameters.items():
        if name in CHOICES:
            choice(name, value, dict.fromkeys(CHOICES[name]))
        elif name in SWITCHES and not isinstance(value, bool | np.bool):
            raise ValueError(f"{name} must be True or False, got {value!r}.")
        elif name == "verbose" and not isinstance(value, Integral | np.bool):
            raise ValueError(f"verbose must be True, False or a whole number, got {value!r}.")
    for name in ("alpha", "power_t", "tol"):
        real(name, parameters[name])
    for name in ("learning_rate_init", "epsilon"):
        real(name, parameters[name], zero=False)
    for name in ("validation_fraction", "beta_1", "beta_2"):
        real(name, parameters[name], below=1)
    for name in ("max_iter", "max_fun"):
        whole(name, parameters[name])
    if parameters["momentum"] != 1:
        real("momentum", parameters["momentum"], below=1)
    if parameters["batch_size"] != "auto":
        whole("batch_size", parameters["batch_size"])
    if parameters["n_iter_no_change"] != math.inf:
        whole("n_iter_no_change", parameters["n_iter_no_change"])


def keep_parameters(arguments: dict[str, Any]) -> None:
    """Store a constructor's `locals()` unchanged, as scikit-learn's `clone` requires."""
    vars(arguments["self"]).update({k: v for k, v in arguments.items() if k != "self"})


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """Put the estimator's attributes back if fitting fails."""
    before = {k: v.copy() if isinstance(v, list) else v for k, v in vars(estimator).items()}
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def check_data(**data: Any) -> None:
    """Refuse masks and missing categories, which scikit-learn hides, and name a column of text."""
    for name, array in data.items():
        refuse_gaps(name, array)
    X: Any = data.get("X")
    try:
        if is_frame(X):
            numeric("X", X.loc[:, [dtype.kind not in "fiub" for dtype in X.dtypes]])
    except TypeError as error:  # scikit-learn's callers expect a ValueError
        raise ValueError(str(error)) from None


def read_weights(sample_weight: ArrayLike, rows: int, dtype: DTypeLike) -> Array:
    """One weight for each row. A single number is the weight of every row."""
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=dtype, input_name="sample_weight")
    if weights.shape != (rows,) or weights.min() < 0:
        raise ValueError(
            f"sample_weight has shape {weights.shape} and its smallest entry is {weights.min()}. "
            f"Give {rows} weights, one for each row, and none negative."
        )
    return np.ascontiguousarray(weights)


class Scored:
    """A base class to list before scikit-learn's mixins, whose `score` ignores a mask on y."""

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Measure how well the rows are predicted.

        Parameters
        ----------
        X : array_like, shape (n, features)
            The rows.
        y : array_like, shape (n,) or (n, targets)
            Their true labels or values.
        sample_weight : array_like, shape (n,), optional
            How many times each row counts.

        Returns
        -------
        float
            A classifier's accuracy, or a regressor's R².

        Examples
        --------
        >>> X, y = [[-1.0], [1.0]], [0, 1]
        >>> nn.sklearn.Perceptron().fit(X, y).score(X, y)
        1.0
        """
        check_data(y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)  # type: ignore[misc]
