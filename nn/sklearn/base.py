"""What the two MLPs share: scikit-learn's way to start, to stop, and to record a fit.

Random numbers are drawn in scikit-learn's order, so one `random_state` gives the same run in both.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from ..checks import Array, whole
from ..seeds import next_seed
from ..training.examples import Examples
from ..training.history import History
from ..training.trainer import DivergenceError, Trainer
from .checks import FLOATS, all_or_nothing, check_data, check_mlp_parameters, read_weights
from .solvers import Adam, Data, Descent, Loss, Momentum, forward, lbfgs


def is_stochastic(estimator: BaseMLP) -> bool:
    """Whether the estimator has `partial_fit`. If not, the error says why."""
    if estimator.solver == "lbfgs":
        raise AttributeError("lbfgs needs all the rows at once. For partial_fit, use adam or sgd.")
    return True


class BaseMLP(BaseEstimator):
    """Between calls the weights are `coefs_` and `intercepts_`, which users may edit."""

    _descent: Descent | None = None

    def _read_targets(
        self, data: Data, fresh: bool, partial: bool, classes: ArrayLike | None
    ) -> Data:
        """The data with targets as the loss takes them. Sets `n_outputs_` and `out_activation_`."""
        raise NotImplementedError

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _validation_score(self, output: Array, data: Data) -> float:
        raise NotImplementedError

    def _output_units(self) -> int:
        return self.n_outputs_

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train from new weights or, with `warm_start`, from the present ones.

        Parameters
        ----------
        X : array_like or sparse matrix, shape (n, features)
            The rows.
        y : array_like, shape (n,) or (n, targets)
            Their labels or values.
        sample_weight : array_like, shape (n,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> X, y = [[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]
        >>> model = nn.sklearn.MLPClassifier((), solver="lbfgs", random_state=0).fit(X, y)
        >>> model.coefs_[0].shape
        (1, 1)
        """
        return self._fit(X, y, sample_weight, partial=False)

    def _fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        weight: ArrayLike | None,
        partial: bool,
        classes: ArrayLike | None = None,
    ) -> Self:
        check_mlp_parameters(self.get_params(deep=False))
        fresh = not (hasattr(self, "coefs_") and (partial or self.warm_start))
        with all_or_nothing(self), np.errstate(all="ignore"):  # overflow is reported as divergence
            data = self._read_targets(self._read(X, y, weight, fresh), fresh, partial, classes)
            data = _without_weightless_rows(data)
            rng = check_random_state(
                next_seed() if self.random_state is None else self.random_state
            )
            self._prepare(rng, data.x.dtype, fresh)
            data = data.astype(data.x.dtype if self.precision == "auto" else self.precision)
            if self.solver == "lbfgs":
                self._minimize(data)
            elif partial:
                self._one_epoch(data, rng)
            else:
                self._descent = None
                with self._solver(data.x.dtype).from_cache() as descent:
                    self._descend(descent, data, rng)
        return self

    def _read(self, X: Any, y: Any, weight: ArrayLike | None, fresh: bool) -> Data:
        check_data(X=X, y=y, sample_weight=weight)
        dtype = FLOATS if fresh else np.result_type(self.coefs_[0], np.float32)
        X, y = validate_data(
            self, X, y, reset=fresh, accept_sparse="csr", dtype=dtype, order="C",
            multi_output=True, y_numeric=not is_classifier(self),
        )  # fmt: skip
        y = y.toarray() if sparse.issparse(y) else y
        if y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        if weight is not None:
            weight = read_weights(weight, X.shape[0], X.dtype)
        return Data(X, y, weight)

    def _prepare(self, rng: np.random.RandomState, dtype: DTypeLike, fresh: bool) -> None:
        """Draw new weights, or check that the present ones have the shapes that are asked for."""
        hidden = self.hidden_layer_sizes
        hidden = list(hidden) if np.iterable(hidden) else [hidden]
        hidden = [whole("each of hidden_layer_sizes", size) for size in hidden]
        shapes = list(pairwise([self.n_features_in_, *hidden, self._output_units()]))
        if not fresh:
            if (present := [np.shape(w) for w in self.coefs_]) != shapes:
                raise ValueError(
                    f"the fitted layers have shapes {present}, but hidden_layer_sizes and y now "
                    f"ask for {shapes}. To start again, call fit with warm_start=False."
                )
            return
        self.coefs_: list[Array] = []
        self.intercepts_: list[Array] = []
        for shape in shapes:  # Glorot's range, for the biases too
            limit = math.sqrt((2 if self.activation == "logistic" else 6) / sum(shape))
            self.coefs_.append(rng.uniform(-limit, limit, shape).astype(dtype))
            self.intercepts_.append(rng.uniform(-limit, limit, shape[1]).astype(dtype))
        self.n_layers_, self.t_, self._stalled, self._descent = len(shapes) + 1, 0, 0, None
        self.loss_curve_: list[float] = []
        self.best_loss_: Any = None
        self.validation_scores_: Any = None
        self.best_validation_score_: Any = None

    def _batch_size(self, rows: int) -> int:
        return min(200 if self.batch_size == "auto" else int(self.batch_size), rows)

    def _weights(self) -> list[Array]:
        return [*self.coefs_, *self.intercepts_]

    def _keep(self, weights: list[Array]) -> None:
        if not all(np.isfinite(w).all() for w in weights):
            raise self._divergence()
        layers, dtype = len(weights) // 2, np.result_type(self.coefs_[0], np.float32)
        weights = [w.astype(dtype) for w in weights]
        self.coefs_, self.intercepts_ = weights[:layers], weights[layers:]

    def _record(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise self._divergence()
        self.loss_ = loss
        self.loss_curve_.append(loss)
        self._say(f"Iteration {len(self.loss_curve_)}, loss = {loss:.8f}")

    def _divergence(self) -> ValueError:
        return ValueError(
            "training produced non-finite parameter weights or a non-finite loss, and was undone. "
            f"Standardise the data, or lower learning_rate_init (now {self.learning_rate_init:g})."
        )

    def _say(self, text: str) -> None:
        if self.verbose:
            print(text)

    def _minimize(self, data: Data) -> None:
        weights, curve, result = lbfgs(
            self._weights(), self.activation, self._loss(), data, float(self.alpha),
            maxiter=self.max_iter, maxfun=self.max_fun, gtol=self.tol,
        )  # fmt: skip
        self._keep(weights)
        for loss in curve:
            self._record(loss)
        self.n_iter_, self._descent = min(result.nit, self.max_iter), None
        if not result.success:
            message = (
                f"lbfgs failed to converge after {self.n_iter_} iterations ({result.message}). "
                "Standardise the data, or raise max_iter and max_fun."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _solver(self, dtype: DTypeLike) -> Descent:
        """The solver that was last used, unless there is none or its settings have changed."""
        options: tuple[Any, ...] = (self.beta_1, self.beta_2, self.epsilon)
        if self.solver == "sgd":
            options = (self.momentum, self.nesterovs_momentum)
        kind = Momentum if self.solver == "sgd" else Adam
        settings = (dtype, self.activation, self._loss(), kind, self.learning_rate_init, *options)
        last = self._descent
        if last is not None and last.settings == settings:
            return last
        self._descent = descent = Descent(self._weights(), settings)
        if last is not None and last.settings[1:] == settings[1:]:  # only the precision is new
            descent.take_state(last)
        return descent

    def _train(
        self,
        descent: Descent,
        trainer: Trainer,
        data: Data,
        rng: np.random.RandomState,
        epochs: int,
        judge: Callable[[History], bool | None],
    ) -> None:
        """Run the trainer, with scikit-learn's shuffles and its records."""
        data = descent.start(self._weights(), data, self.alpha)
        order = np.arange(len(data.y))
        size = self._batch_size(len(order))
        if self.batch_size not in ("auto", size):
            message = f"batch_size={self.batch_size} is clipped to the {size} training rows."
            warnings.warn(message, stacklevel=5)
        examples, self.n_iter_ = Examples.of(*descent.padded(data, size)), 0

        def advance() -> list[float]:
            if self.shuffle:
                rng.shuffle(order)
            return descent.epoch(examples, order, size)

        def record_and_judge(history: History) -> bool:
            self._record(history.loss[-1])
            self.n_iter_ += 1
            self.t_ += len(order)
            if self.solver == "sgd" and self.learning_rate == "invscaling":
                descent.optimizer.lr = self.learning_rate_init / (self.t_ + 1) ** self.power_t
            return bool(judge(history))

        try:
            trainer.run(advance, epochs, judge=record_and_judge)
        except DivergenceError:
            raise self._divergence() from None

    def _one_epoch(self, data: Data, rng: np.random.RandomState) -> None:
        descent = self._solver(data.x.dtype)
        with all_or_nothing(descent):  # restores its count of rows; the trainer does the rest
            trainer = Trainer(descent.network, descent.optimizer)
            self._train(
                descent, trainer, data, rng, 1, lambda history: self._judge_loss(self.loss_)
            )
        self._keep(descent.weights())
        self._slow_down(descent)

    def _descend(self, descent: Descent, data: Data, rng: np.random.RandomState) -> None:
        trainer, held_out = Trainer(descent.network, descent.optimizer), None
        if self.early_stopping:
            data, held_out = self._split(data, rng)
            if self.validation_scores_ is None:
                self.validation_scores_, self.best_validation_score_ = [], -math.inf

        def judge(history: History) -> bool:
            if held_out is None:
                self._judge_loss(self.loss_)
            is_best = held_out is not None and self._judge_score(descent.weights(), held_out)
            if self._stalled > self.n_iter_no_change and not self._slow_down(descent):
                self._say(f"No gain of tol={self.tol:g} in {self._stalled} epochs. Stopping.")
                history.stopped = "patience"
            return is_best

        try:
            self._train(descent, trainer, data, rng, self.max_iter, judge)
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=4)
        else:
            if not trainer.history.stopped:
                message = (
                    f"Stochastic Optimizer: Maximum iterations ({self.max_iter}) reached "
                    "before convergence. Raise max_iter, or standardise the data."
                )
                warnings.warn(message, ConvergenceWarning, stacklevel=4)
        # If no epoch of a warm start beat the best score, scikit-learn keeps the last weights.
        self._keep(descent.weights(trainer.best))

    def _split(self, data: Data, rng: np.random.RandomState) -> tuple[Data, Data]:
        is_binary = is_classifier(self) and self.n_outputs_ == 1
        kept, held = train_test_split(
            np.arange(len(data.y)),
            test_size=self.validation_fraction,
            stratify=data.y if is_binary else None,
            random_state=rng,
        )
        if len(held) < 2:
            raise ValueError(
                "The validation set is too small: it has one row, and needs two. Raise "
                "validation_fraction, or turn early_stopping off."
            )
        return data.only(kept), data.only(held)

    def _judge_loss(self, loss: float) -> None:
        best = math.inf if self.best_loss_ is None else self.best_loss_
        self._stalled = self._stalled + 1 if loss > best - self.tol else 0
        self.best_loss_ = min(best, loss)

    def _judge_score(self, weights: list[Array], held_out: Data) -> bool:
        """Score the weights on the held-out rows. Returns whether they are the best so far."""
        output = forward(weights, self.activation, held_out.x)
        if not np.isfinite(output).all():
            raise self._divergence()
        score, best = self._validation_score(output, held_out), self.best_validation_score_
        self.validation_scores_.append(score)
        self._say(f"Validation score: {score:f}")
        self._stalled = self._stalled + 1 if score < best + self.tol else 0
        self.best_validation_score_ = max(best, score)
        return score > best

    def _slow_down(self, descent: Descent) -> bool:
        """Lower an adaptive learning rate if progress has stalled. Returns whether it did."""
        is_adaptive = self.solver == "sgd" and self.learning_rate == "adaptive"
        if (
            not is_adaptive
            or self._stalled <= self.n_iter_no_change
            or descent.optimizer.lr <= 1e-6
        ):
            return False
        descent.optimizer.lr /= 5
        self._stalled = 0
        self._say(f"Setting learning rate to {descent.optimizer.lr:f}")
        return True

    def _output(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "coefs_")
        check_data(X=X)
        X = validate_data(self, X, reset=False, accept_sparse=["csr", "csc"], dtype=FLOATS)
        return forward(self._weights(), self.activation, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _without_weightless_rows(data: Data) -> Data:
    if data.weight is None or data.weight.all():
        return data
    if not data.weight.any():
        raise ValueError("every row's weight is zero. Give at least one a positive weight.")
    return data.only(np.flatnonzero(data.weight))
