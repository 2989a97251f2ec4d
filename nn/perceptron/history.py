"""The record of a run, which stays small however long the run is."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .inputs import read_labels, read_rows, to_signs

NO_EXAMPLE = -1


def weighted_sums(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """w·x + b for each row of `x`: shape (n,) for one unit and (n, units) for a matrix of them.

    The bias is a unit's last weight. Unlike `@`, `vecdot` rounds a row in the same way whatever
    the other rows are, so training and prediction agree about a point on the boundary.
    """
    weights = weights.astype(x.dtype, order="C", copy=False)
    return np.vecdot(x if weights.ndim == 1 else x[:, None], weights[..., :-1]) + weights[..., -1]


@dataclass(repr=False, eq=False)
class History:
    """The steps of one run, as arrays with one entry for each step. Step 0 is the start.

    A run that is too long for `max_history` keeps every second update, or every fourth, and so on,
    and always the last.

    Attributes
    ----------
    label
        The run's positive class.
    updates : ndarray, shape (steps,)
        The number of updates made so far.
    examples : ndarray, shape (steps,)
        The row that caused the latest update. It is −1 at the start, and for a batch update.
    weights : ndarray, shape (steps, features + 1)
        The weights after that update, with the bias last.
    columns : list of str or None
        The names of the features, if the rule was fitted on a DataFrame.

    Examples
    --------
    >>> x, y = [[-1.0], [1.0]], [0, 1]
    >>> rule = nn.perceptron.Perceptron().fit(x, y)
    >>> rule.history_.weights.tolist()
    [[0.0, 0.0], [1.0, -1.0], [2.0, 0.0]]
    """

    label: Hashable
    updates: np.ndarray
    examples: np.ndarray
    weights: np.ndarray
    columns: list[str] | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.updates)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} steps kept, {self.updates[-1]} updates>"

    def scores(self, x: ArrayLike, step: int = -1) -> np.ndarray:
        """Compute the score of each example under the weights of one step.

        Parameters
        ----------
        x : array_like, shape (n, features)
            The examples. A DataFrame is matched by name to the columns that `fit` saw.
        step : int, default -1
            The index of the step. −1 is the last.

        Returns
        -------
        ndarray, shape (n,)

        Examples
        --------
        >>> x, y = [[-1.0], [1.0]], [0, 1]
        >>> rule = nn.perceptron.Perceptron().fit(x, y)
        >>> rule.history_.scores(x, step=1)
        array([-2.,  0.])
        """
        return self._scores(self._read(x), step)

    def errors(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Count the examples that each step's weights misclassify.

        Parameters
        ----------
        x : array_like, shape (n, features)
            The examples. A DataFrame is matched by name to the columns that `fit` saw.
        y : array_like, shape (n,)
            Their labels.

        Returns
        -------
        ndarray, shape (steps,)

        Examples
        --------
        >>> x, y = [[-1.0], [1.0]], [0, 1]
        >>> rule = nn.perceptron.Perceptron().fit(x, y)
        >>> rule.history_.errors(x, y)
        array([1, 1, 0])
        """
        rows = self._read(x)
        positive = self._signs(y, len(rows)) > 0
        return np.array([np.sum((self._scores(rows, i) > 0) != positive) for i in range(len(self))])

    def mse(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Compute each step's mean squared difference between the scores and the labels as ±1.

        Parameters
        ----------
        x : array_like, shape (n, features)
            The examples. A DataFrame is matched by name to the columns that `fit` saw.
        y : array_like, shape (n,)
            Their labels.

        Returns
        -------
        ndarray, shape (steps,)

        Examples
        --------
        >>> x, y = [[-1.0], [1.0]], [0, 1]
        >>> rule = nn.perceptron.Perceptron().fit(x, y)
        >>> rule.history_.mse(x, y)
        array([1., 1., 1.])
        """
        rows = self._read(x)
        signs = self._signs(y, len(rows))
        return np.array([np.mean((self._scores(rows, i) - signs) ** 2) for i in range(len(self))])

    def _scores(self, x: np.ndarray, step: int) -> np.ndarray:
        return weighted_sums(x, self.weights[step])

    def _read(self, x: ArrayLike) -> np.ndarray:
        return read_rows(x, self.weights.shape[-1] - 1, self.columns)

    def _signs(self, y: ArrayLike, examples: int) -> np.ndarray:
        signs = to_signs(read_labels(y, examples), self.label)
        if signs.max() < 0:
            raise ValueError(
                f"y has no example of {self.label!r}, the positive class of this run. "
                "Pass labels of the kind that the rule was fitted on."
            )
        return signs


class Recorder:
    """Keeps at most `limit` evenly spaced copies of a rule's state, from its start to its end."""

    def __init__(self, limit: int, *state: Any) -> None:
        self.limit, self.stride, self.updates = limit, 1, -1
        self.steps: list[list[np.ndarray]] = []
        self.record(NO_EXAMPLE, *state)

    def record(self, example: int, *state: Any) -> None:
        """Count one update. Most updates of a long run copy nothing."""
        self.updates += 1
        self.latest = (self.updates, example, *state)
        if self.updates % self.stride == 0:
            self.steps.append([np.array(part) for part in self.latest])
            if len(self.steps) > self.limit:
                del self.steps[1::2]
                self.stride *= 2

    def arrays(self) -> list[np.ndarray]:
        """Update numbers, examples, and then one array for each part of the state."""
        steps: list[Any] = self.steps
        if steps[-1][0] != self.updates:
            steps = [*steps[: self.limit - 1], self.latest]
        return [np.array(column) for column in zip(*steps, strict=True)]
