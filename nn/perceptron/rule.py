"""What every learning rule shares: labels, one class against the rest, prediction and warning."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Hashable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import seeds
from ..checks import column_names, whole
from .history import History, weighted_sums
from .inputs import find_classes, read_labels, read_rows, to_signs


class ConvergenceWarning(UserWarning):
    """A rule ended without converging on its training data. It can still predict."""


class Run(NamedTuple):
    """The outcome of learning one class against the rest."""

    weights: np.ndarray  # the bias last
    history: History
    failure: str | None  # why it did not converge, and what to try


class Rule:
    """The base class of the learning rules, with `fit`, `predict` and `score`.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels. Of two, the second is the positive one.
    coef_ : ndarray, shape (features,), or (k, features) for k > 2 classes
        The weights.
    intercept_ : float, or ndarray of shape (k,)
        The bias.
    converged_ : bool
        Whether the rule stopped by its own test, with every training example classified correctly.
        If not, `fit` has given a `ConvergenceWarning`.
    updates_ : int
        The number of changes made to the weights.
    history_ : History, or a list of k
        The steps of the run.
    columns_ : list of str or None
        The names of the columns, if the rule was fitted on a DataFrame.

    Examples
    --------
    >>> isinstance(nn.perceptron.Perceptron(), nn.perceptron.Rule)
    True
    """

    _only_two_classes: ClassVar[bool] = False
    max_history: int

    def _learn(self, x: np.ndarray, y: np.ndarray, label: Hashable) -> Run:
        """The rule itself, on labels of ±1 where +1 stands for `label`."""
        raise NotImplementedError

    def _summarise(self, runs: list[Any]) -> None:
        """Set any fitted attributes that only this rule has."""

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the examples and their labels, starting from new weights.

        Parameters
        ----------
        x : array_like, shape (n, features)
            The examples. The rule remembers the column names of a DataFrame.
        y : array_like, shape (n,)
            Their labels.

        Returns
        -------
        self
            The fitted rule.

        Examples
        --------
        >>> x, y = [[-1.0], [1.0]], [0, 1]
        >>> rule = nn.perceptron.Perceptron().fit(x, y)
        >>> rule.coef_, rule.intercept_
        (array([2.]), 0.0)
        """
        name = type(self).__name__
        whole("max_history", self.max_history, least=2)
        rows = read_rows(x)
        labels = read_labels(y, len(rows))
        classes = find_classes(labels, name, only_two=self._only_two_classes)
        two = len(classes) == 2
        positives = classes[1:].tolist() if two else classes.tolist()
        runs = [self._learn(rows, to_signs(labels, c, rows.dtype), c) for c in positives]
        for run in runs:
            run.history.columns = column_names(x)

        weights = runs[0].weights if two else np.array([run.weights for run in runs])
        failed = [run for run in runs if run.failure]
        self.classes_ = classes
        self.coef_: np.ndarray = weights[..., :-1].copy()
        self.intercept_: Any = float(weights[-1]) if weights.ndim == 1 else weights[:, -1].copy()
        self.history_: Any = runs[0].history if two else [run.history for run in runs]
        self.updates_ = sum(int(run.history.updates[-1]) for run in runs)
        self.converged_ = not failed
        self._summarise(runs)
        if failed:
            which = "" if two else f" on classes {[run.history.label for run in failed]}"
            message = f"{name} did not converge{which}: {failed[0].failure}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @property
    def columns_(self) -> list[str] | None:
        """The names of the columns, if the rule was fitted on a DataFrame."""
        return (self.history_[0] if isinstance(self.history_, list) else self.history_).columns

    def decision_function(self, x: ArrayLike) -> np.ndarray:
        """Compute the score w·x + b of each example.

        Parameters
        ----------
        x : array_like, shape (n, features)
            The examples. A DataFrame is matched by name to the columns that `fit` saw.

        Returns
        -------
        ndarray, shape (n,) or (n, k)
            With two classes, a score above 0 means the second. With more, the largest score wins.

        Examples
        --------
        >>> x, y = [[-1.0], [1.0]], [0, 1]
        >>> rule = nn.perceptron.Perceptron().fit(x, y)
        >>> rule.decision_function([[3.0]])
        array([6.])
        """
        require_fitted(self)
        weights = np.concatenate([self.coef_, np.expand_dims(self.intercept_, -1)], axis=-1)
        return weighted_sums(read_rows(x, self.coef_.shape[-1], self.columns_), weights)

    def predict(self, x: ArrayLike) -> np.ndarray:
        """Predict the label of each example. A score of exactly 0 gives the first of two classes.

        Parameters
        ----------
        x : array_like, shape (n, features)
            The examples. A DataFrame is matched by name to the columns that `fit` saw.

        Returns
        -------
        ndarray, shape (n,)
            Entries of `classes_`.

        Examples
        --------
        >>> x, y = [[-1.0], [1.0]], [0, 1]
        >>> rule = nn.perceptron.Perceptron().fit(x, y)
        >>> rule.predict([[3.0], [-2.0]])
        array([1, 0])
        """
        scores = self.decision_function(x)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)]

    def score(self, x: ArrayLike, y: ArrayLike) -> float:
        """Compute the fraction of the examples whose label is predicted correctly.

        Parameters
        ----------
        x : array_like, shape (n, features)
            The examples. A DataFrame is matched by name to the columns that `fit` saw.
        y : array_like, shape (n,)
            Their labels.

        Returns
        -------
        float

        Examples
        --------
        >>> x, y = [[-1.0], [1.0]], [0, 1]
        >>> rule = nn.perceptron.Perceptron().fit(x, y)
        >>> rule.score(x, y)
        1.0
        """
        predicted = self.predict(x)
        labels = read_labels(y, len(predicted))
        known = self.classes_.tolist()
        if len(known) == 2 and (unknown := set(labels.tolist()) - set(known)):
            raise ValueError(
                f"y holds the label {unknown.pop()!r}, but the rule was fitted on {known}. "
                "Use the same two labels."
            )
        return float(np.mean(predicted == labels))

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if getattr(self, name) != parameter.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


def require_fitted(rule: Rule) -> None:
    if not hasattr(rule, "classes_"):
        raise ValueError(f"This {type(rule).__name__} is not fitted yet. Call fit(x, y) first.")


def history_of(run: Rule | History) -> History:
    """The history of a rule fitted on two classes; a history stands for itself."""
    if isinstance(run, History):
        return run
    if not isinstance(run, Rule):
        raise TypeError(f"Expected a fitted rule or its history, got {type(run).__name__}.")
    require_fitted(run)
    if isinstance(run.history_, list):
        raise ValueError(
            f"Expected one run, but this {type(run).__name__} made one for each of its "
            f"{len(run.history_)} classes. Pass one of them, such as rule.history_[0]."
        )
    return run.history_


def epoch_orders(
    examples: int, epochs: int, shuffle: bool | None, seed: int | None
) -> Iterator[np.ndarray | None]:
    """The order of the rows in each epoch; None leaves them as they came."""
    whole("max_epochs", epochs)
    if shuffle is None:
        shuffle = seed is not None
    generator = seeds.generator(seed) if shuffle else None
    for _ in range(epochs):
        yield None if generator is None else generator.permutation(examples)
