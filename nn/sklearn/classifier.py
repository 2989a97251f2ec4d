"""`MLPClassifier`: labels in, labels and probabilities out."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from autograd_core import ops

from ..probability.losses import binary_cross_entropy_with_logits, cross_entropy
from ..training.examples import Array
from .base import BaseMLP, Scored, is_stochastic, keep_parameters
from .solvers import Data, Loss


class MLPClassifier(Scored, ClassifierMixin, BaseMLP):
    """scikit-learn's `MLPClassifier`, with its parameters and attributes, on compiled code.

    It adds `class_weight`: "balanced", or a dict from labels to weights. It also adds
    `precision`, that of training: "float32", "float64", or "auto" for float32 on mini-batches.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = BaseMLP._parameter_constraints | {
        "class_weight": [dict, StrOptions({"balanced"}), None]
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        class_weight: Any = None,
        precision: str = "auto",
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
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
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on these rows. The first call needs every label, in `classes`."""
        return self._fit(X, y, sample_weight, partial=True, classes=classes)

    def predict(self, X: Any) -> Array:
        """The most probable label of each row; for multilabel targets, a row of 0s and 1s."""
        output = self._output(X)
        return self._binarizer.inverse_transform(output, threshold=0)

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`, which stays finite where that rounds to 0."""
        output = self._output(X)
        if self.out_activation_ == "softmax":
            return ops.log_softmax(output)
        return ops.log_sigmoid(np.hstack([-output, output]) if self.n_outputs_ == 1 else output)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, in a column each."""
        return np.exp(self.predict_log_proba(X))

    def _read_targets(self, data: Data, fresh: bool, partial: bool, classes: Any) -> Data:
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

    def _learn_classes(self, y: Array, partial: bool, classes: Any) -> None:
        if partial and classes is None:
            raise ValueError(
                "classes must be passed on the first call to partial_fit, since a batch may lack "
                "some. Pass classes=np.unique(all_labels)."
            )
        check_classification_targets(y)
        self._binarizer = LabelBinarizer().fit(classes if partial and y.ndim == 1 else y)
        self.classes_ = self._binarizer.classes_

    def _check_classes(self, y: Array, partial: bool, classes: Any) -> None:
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
        if self.class_weight == "balanced":
            if partial:
                raise ValueError(
                    "class_weight='balanced' needs all the labels, and partial_fit sees a batch. "
                    "Pass a dict, as made with sklearn.utils.compute_class_weight."
                )
            weight = compute_sample_weight("balanced", data.y)
        else:
            given, labels = self.class_weight, self.classes_.tolist()
            if given.keys() - set(labels) or not all(0 <= w < np.inf for w in given.values()):
                raise ValueError(
                    f"class_weight must map labels among {labels} to finite weights of 0 or more, "
                    f"got {given}."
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
