"""`MLPClassifier`: labels in, labels and probabilities out."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from autograd_core import ops

from ..checks import Array
from ..probability.losses import binary_cross_entropy_with_logits, cross_entropy
from .base import BaseMLP, is_stochastic
from .checks import RandomState, Scored, keep_parameters
from .solvers import Data, Loss


class MLPClassifier(Scored, ClassifierMixin, BaseMLP):
    """scikit-learn's `MLPClassifier`, with its parameters and attributes, on compiled code.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default (100,)
        The number of units in each hidden layer.
    activation : {"relu", "tanh", "logistic", "identity"}, default "relu"
        The function of the hidden units.
    class_weight : dict or "balanced", optional
        A weight for each label, which multiplies `sample_weight`. scikit-learn does not have this.
    precision : {"auto", "float32", "float64"}, default "auto"
        The type in which it trains. "auto" is the type of X. scikit-learn does not have this.
    solver : {"adam", "sgd", "lbfgs"}, default "adam"
        The optimizer. "lbfgs" uses all the rows in each step.
    alpha : float, default 1e-4
        The strength of the L2 penalty on the weights.
    batch_size : int or "auto", default "auto"
        The number of rows in a step. "auto" is 200, or all the rows if there are fewer.
    learning_rate : {"constant", "invscaling", "adaptive"}, default "constant"
        How "sgd" changes its rate. "adaptive" divides it by 5 whenever progress stalls.
    learning_rate_init : float, default 1e-3
        The learning rate at the start.
    power_t : float, default 0.5
        "invscaling" divides the rate by the number of rows seen, raised to this power.
    max_iter : int, default 200
        The largest number of epochs, or of iterations of "lbfgs".
    shuffle : bool, default True
        Whether each epoch takes the rows in a new order.
    random_state : int or numpy.random.RandomState, optional
        The seed of the first weights, the validation split and the shuffles.
    tol : float, default 1e-4
        A smaller improvement than this counts as no progress.
    verbose : bool, default False
        Whether to print the loss of each epoch.
    warm_start : bool, default False
        Whether `fit` continues from the present weights.
    momentum : float, default 0.9
        The momentum of "sgd".
    nesterovs_momentum : bool, default True
        Whether "sgd" uses Nesterov's form of momentum.
    early_stopping : bool, default False
        Whether to measure progress on held-out rows, and keep the best weights.
    validation_fraction : float, default 0.1
        The fraction of the rows that `early_stopping` holds out.
    beta_1, beta_2 : float, default 0.9 and 0.999
        The decay rates of Adam's averages of the gradient and of its square.
    epsilon : float, default 1e-8
        Added to Adam's divisor, so that it is never 0.
    n_iter_no_change : int, default 10
        Training stops after more than this many epochs in a row without progress.
    max_fun : int, default 15000
        The largest number of times that "lbfgs" computes the loss.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, of shape (inputs, units), and its biases. You may edit them.
    loss_curve_ : list of float
        The training loss of each epoch.

    Examples
    --------
    >>> X, y = [[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]
    >>> model = nn.sklearn.MLPClassifier((), solver="lbfgs", random_state=0).fit(X, y)
    >>> model.predict([[3.0]])
    array([1])
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "relu",
        *,
        class_weight: Mapping[Hashable, float] | Literal["balanced"] | None = None,
        precision: str = "auto",
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: RandomState = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
    ) -> None:
        keep_parameters(locals())

    @available_if(is_stochastic)
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on these rows.

        Parameters
        ----------
        X : array_like or sparse matrix, shape (n, features)
            The rows.
        y : array_like, shape (n,) or (n, labels)
            Their labels.
        classes : array_like, optional
            Every label that can occur. The first call needs it.
        sample_weight : array_like, shape (n,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> model = nn.sklearn.MLPClassifier(4).partial_fit([[1.0]], ["b"], classes=["a", "b"])
        >>> len(model.loss_curve_)
        1
        """
        return self._fit(X, y, sample_weight, partial=True, classes=classes)

    def predict(self, X: ArrayLike) -> Array:
        """Predict the most probable label of each row.

        Parameters
        ----------
        X : array_like or sparse matrix, shape (n, features)
            The rows.

        Returns
        -------
        ndarray, shape (n,)
            The labels. For multilabel targets, a row of 0s and 1s for each row of X.

        Examples
        --------
        >>> X, y = [[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]
        >>> model = nn.sklearn.MLPClassifier((), solver="lbfgs", random_state=0).fit(X, y)
        >>> model.predict(X)
        array([0, 0, 1, 1])
        """
        output = self._output(X)
        return self._binarizer.inverse_transform(output, threshold=0)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Compute the log of `predict_proba`. It stays finite where the probability rounds to 0.

        Parameters
        ----------
        X : array_like or sparse matrix, shape (n, features)
            The rows.

        Returns
        -------
        ndarray, shape (n, classes)
            A column for each entry of `classes_`.

        Examples
        --------
        >>> X, y = [[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]
        >>> model = nn.sklearn.MLPClassifier((), solver="lbfgs", random_state=0).fit(X, y)
        >>> bool(np.isfinite(model.predict_log_proba([[1e6]])).all())
        True
        """
        output = self._output(X)
        if self.out_activation_ == "softmax":
            return ops.log_softmax(output)
        return ops.log_sigmoid(np.hstack([-output, output]) if self.n_outputs_ == 1 else output)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Compute the probability of each class.

        Parameters
        ----------
        X : array_like or sparse matrix, shape (n, features)
            The rows.

        Returns
        -------
        ndarray, shape (n, classes)
            A column for each entry of `classes_`.

        Examples
        --------
        >>> X, y = [[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]
        >>> model = nn.sklearn.MLPClassifier((), solver="lbfgs", random_state=0).fit(X, y)
        >>> model.predict_proba([[3.0]]).round(2)
        array([[0., 1.]])
        """
        return np.exp(self.predict_log_proba(X))

    def _read_targets(
        self, data: Data, fresh: bool, partial: bool, classes: ArrayLike | None
    ) -> Data:
        y = data.y
        if fresh:
            self._learn_classes(y, partial, classes)
        if partial or not fresh:
            self._check_classes(y, partial, classes)
        columns = self._binarizer.transform(y)
        self.n_outputs_ = columns.shape[1]
        is_softmax = self._binarizer.y_type_ == "multiclass"
        self.out_activation_ = "softmax" if is_softmax else "logistic"
        targets = columns.argmax(1) if is_softmax else columns.astype(data.x.dtype)
        return Data(data.x, targets, self._weigh(data, partial))

    def _learn_classes(self, y: Array, partial: bool, classes: ArrayLike | None) -> None:
        if partial and classes is None:
            raise ValueError(
                "classes must be passed on the first call to partial_fit, since a batch may lack "
                "some. Pass classes=np.unique(all_labels)."
            )
        check_classification_targets(y)
        self._binarizer = LabelBinarizer().fit(classes if partial and y.ndim == 1 else y)
        self.classes_ = self._binarizer.classes_

    def _check_classes(self, y: Array, partial: bool, classes: ArrayLike | None) -> None:
        known, found = set(self.classes_.tolist()), set(unique_labels(y).tolist())
        if classes is not None and set(unique_labels(classes).tolist()) != known:
            problem = f"classes={classes!r} is not the same"
        elif found - known or (not partial and found != known):
            problem = f"y has {sorted(found)}"
        else:
            return
        raise ValueError(
            f"the network's classes are {sorted(known)}, but {problem}. warm_start needs them "
            "all, and partial_fit some of them. For others, call fit with warm_start=False."
        )

    def _weigh(self, data: Data, partial: bool) -> Array | None:
        """Each row's sample weight times its class's weight."""
        if self.class_weight is None:
            return data.weight
        if data.y.ndim > 1:
            raise ValueError("class_weight needs one label a row. Pass sample_weight instead.")
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            if partial:
                raise ValueError(
                    "class_weight='balanced' needs all the labels, and partial_fit sees a batch. "
                    "Pass a dict, as made with sklearn.utils.compute_class_weight."
                )
            weight = compute_sample_weight("balanced", data.y)
        else:
            given, labels = self.class_weight, self.classes_.tolist()
            if (
                not isinstance(given, Mapping)
                or given.keys() - set(labels)
                or not all(0 <= w < np.inf for w in given.values())
            ):
                raise ValueError(
                    f"class_weight must be 'balanced', or map labels among {labels} to finite "
                    f"weights of 0 or more; got {given!r}."
                )
            by_class = np.array([given.get(label, 1) for label in labels])
            weight = by_class[np.searchsorted(self.classes_, data.y)]
        return (weight if data.weight is None else weight * data.weight).astype(data.x.dtype)

    def _loss(self) -> Loss:
        is_softmax = self.out_activation_ == "softmax"
        return Loss(cross_entropy if is_softmax else binary_cross_entropy_with_logits)

    def _validation_score(self, output: Array, data: Data) -> float:
        if self.out_activation_ == "softmax":
            right = output.argmax(1) == data.y
        else:
            right = ((output > 0) == data.y).all(1)
        return float(np.average(right, weights=data.weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
