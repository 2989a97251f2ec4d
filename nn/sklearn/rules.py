"""The rules of `nn.perceptron`, with scikit-learn's validation, shapes and warnings."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import perceptron
from ..checks import Array, is_frame
from .checks import FLOATS, RandomState, Scored, all_or_nothing, check_data, keep_parameters


class RuleClassifier(Scored, ClassifierMixin, BaseEstimator):
    """Fits a rule with the same parameters, where `random_state` stands for `seed`.

    The rule is kept as `rule_`. Its fitted attributes are repeated here, with a row of `coef_`
    and an entry of `intercept_` for each plane, even if there is only one.
    """

    _rule: ClassVar[type[perceptron.Rule]]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows and their labels, starting from new weights.

        Parameters
        ----------
        X : array_like, shape (n, features)
            The rows.
        y : array_like, shape (n,)
            Their labels.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> model = nn.sklearn.Perceptron().fit([[-1.0], [1.0]], ["no", "yes"])
        >>> model.coef_
        array([[2.]])
        """
        with all_or_nothing(self):
            check_data(X=X, y=y)
            rows, y = validate_data(self, X, y, dtype=FLOATS)
            check_classification_targets(y)
            if self._rule._only_two_classes and (count := len(np.unique(y))) > 2:
                raise ValueError(
                    f"Only binary classification is supported by {type(self).__name__}, and y has "
                    f"{count} classes. Wrap it in sklearn.multiclass.OneVsRestClassifier."
                )
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                self.rule_ = rule = self._rule(**self._settings())
                rule.fit(X if is_frame(X) else rows, y)  # so that it learns the column names
            self.__dict__.update({k: v for k, v in vars(rule).items() if k.endswith("_")})
            self.coef_, self.intercept_ = np.atleast_2d(rule.coef_), np.atleast_1d(rule.intercept_)
        for each in caught:
            is_ours = each.category is perceptron.ConvergenceWarning
            warnings.warn(
                str(each.message), ConvergenceWarning if is_ours else each.category, stacklevel=2
            )
        return self

    def _settings(self) -> dict[str, Any]:
        settings = self.get_params()
        seed = settings.pop("random_state", None)
        if seed is not None:
            is_number = isinstance(seed, Integral)
            settings["seed"] = seed if is_number else check_random_state(seed).randint(2**31 - 1)
        return settings

    def _rows(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        check_data(X=X)
        return validate_data(self, X, dtype=FLOATS, reset=False)

    def decision_function(self, X: ArrayLike) -> Array:
        """Compute the score of each row.

        Parameters
        ----------
        X : array_like, shape (n, features)
            The rows.

        Returns
        -------
        ndarray, shape (n,) or (n, classes)
            With two classes, a score above 0 means the second. With more, the largest score wins.

        Examples
        --------
        >>> model = nn.sklearn.Perceptron().fit([[-1.0], [1.0]], ["no", "yes"])
        >>> model.decision_function([[3.0]])
        array([6.])
        """
        rows = self._rows(X)
        return self.rule_.decision_function(rows)

    def predict(self, X: ArrayLike) -> Array:
        """Predict the label of each row.

        Parameters
        ----------
        X : array_like, shape (n, features)
            The rows.

        Returns
        -------
        ndarray, shape (n,)

        Examples
        --------
        >>> model = nn.sklearn.Perceptron().fit([[-1.0], [1.0]], ["no", "yes"])
        >>> model.predict([[3.0]]).tolist()
        ['yes']
        """
        rows = self._rows(X)
        return self.rule_.predict(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self._rule._only_two_classes
        return tags


class Perceptron(RuleClassifier):
    """`nn.perceptron.Perceptron` as an estimator: Rosenblatt's rule.

    Parameters
    ----------
    max_epochs, shuffle, max_history
        As in `nn.perceptron.Perceptron`.
    random_state : int or numpy.random.RandomState, optional
        The rule's `seed`.

    Examples
    --------
    >>> nn.sklearn.Perceptron().fit([[-1.0], [1.0]], [0, 1]).predict([[1.0]])
    array([1])
    """

    _rule = perceptron.Perceptron

    def __init__(
        self,
        *,
        max_epochs: int = 1000,
        shuffle: bool | None = None,
        random_state: RandomState = None,
        max_history: int = 1000,
    ) -> None:
        keep_parameters(locals())


class Pocket(Perceptron):
    """`nn.perceptron.Pocket` as an estimator: the best weights that the perceptron visits.

    Parameters
    ----------
    max_epochs, shuffle, max_history
        As in `nn.perceptron.Pocket`.
    random_state : int or numpy.random.RandomState, optional
        The rule's `seed`.

    Examples
    --------
    >>> nn.sklearn.Pocket().fit([[-1.0], [1.0]], [0, 1]).predict([[1.0]])
    array([1])
    """

    _rule = perceptron.Pocket


class Adaline(RuleClassifier):
    """`nn.perceptron.Adaline` as an estimator: the delta rule.

    Parameters
    ----------
    mode, lr, tol, max_epochs, shuffle, max_history
        As in `nn.perceptron.Adaline`.
    random_state : int or numpy.random.RandomState, optional
        The rule's `seed`.

    Examples
    --------
    >>> nn.sklearn.Adaline().fit([[-1.0], [1.0]], [0, 1]).predict([[1.0]])
    array([1])
    """

    _rule = perceptron.Adaline

    def __init__(
        self,
        *,
        mode: str = "online",
        lr: float | None = None,
        tol: float = 1e-4,
        max_epochs: int = 1000,
        shuffle: bool | None = None,
        random_state: RandomState = None,
        max_history: int = 1000,
    ) -> None:
        keep_parameters(locals())


class Madaline(RuleClassifier):
    """`nn.perceptron.Madaline` as an estimator: threshold units under a vote, for two classes.

    Parameters
    ----------
    hidden, rule, vote, push, restarts, max_epochs, max_history
        As in `nn.perceptron.Madaline`.
    random_state : int or numpy.random.RandomState, optional
        The rule's `seed`.

    Examples
    --------
    >>> nn.sklearn.Madaline(random_state=0).fit([[-1.0], [1.0]], [0, 1]).predict([[1.0]])
    array([1])
    """

    _rule = perceptron.Madaline

    def __init__(
        self,
        hidden: int = 3,
        rule: int = 2,
        random_state: RandomState = None,
        *,
        vote: str = "majority",
        push: float = 0.1,
        restarts: int = 20,
        max_epochs: int = 100,
        max_history: int = 1000,
    ) -> None:
        keep_parameters(locals())


class Kozinec(RuleClassifier):
    """`nn.perceptron.Kozinec` as an estimator: the widest margin between two classes.

    Parameters
    ----------
    epsilon, max_updates, max_history
        As in `nn.perceptron.Kozinec`.

    Examples
    --------
    >>> nn.sklearn.Kozinec().fit([[-1.0], [1.0]], [0, 1]).predict([[1.0]])
    array([1])
    """

    _rule = perceptron.Kozinec

    def __init__(
        self, epsilon: float = 1e-3, *, max_updates: int = 100_000, max_history: int = 1000
    ) -> None:
        keep_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # where the classes overlap, there is no margin
        return tags
