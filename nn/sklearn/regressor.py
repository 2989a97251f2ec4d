"""`MLPRegressor`: least squares, or a likelihood of the user's choice."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from autograd_core import ops

from ..checks import Array
from ..probability.arithmetic import Numbers, numbers, quiet_log, times
from ..probability.continuous import Laplace, StudentT
from ..probability.discrete import Bernoulli, Poisson
from ..probability.distributions import Distribution
from ..probability.losses import Reduction, _NegativeLogLikelihood, _reduce, mse, nll
from .base import BaseMLP, is_stochastic
from .checks import RandomState, Scored, keep_parameters
from .solvers import Data, Loss

MEANS = {Laplace: "loc", StudentT: "loc", Poisson: "rate", Bernoulli: "probs"}  # or else "mean"


def half_squared_error(
    output: Numbers, y: Numbers, reduction: Reduction, sample_weight: Numbers | None
) -> Numbers:
    return 0.5 * mse(output, y, reduction, sample_weight)


def half_poisson_deviance(
    output: Numbers, y: Numbers, reduction: Reduction, sample_weight: Numbers | None
) -> Numbers:
    """The Poisson loss of a log rate, minus that of a perfect prediction."""
    ops.require(y >= 0, y, message="loss='poisson' needs targets of 0 or more, got {}.")
    losses = ops.exp(output) - y * output + (times(y, quiet_log(y)) - y)
    return _reduce(losses, reduction, sample_weight)


class MLPRegressor(Scored, RegressorMixin, BaseMLP):
    """scikit-learn's `MLPRegressor`, with its parameters and attributes, on compiled code.

    Parameters
    ----------
    hidden_layer_sizes, activation
        The network, as in `MLPClassifier`.
    loss : {"squared_error", "poisson"}, default "squared_error"
        What training minimises.
    likelihood : Distribution class or loss, optional
        Replaces `loss`: a distribution such as `nn.Laplace`, or one with settings, such as
        `nn.nll(nn.Gaussian, std="learned")`. scikit-learn does not have this.
    precision, solver, alpha, batch_size, shuffle, random_state, verbose, warm_start
        How it trains, as in `MLPClassifier`.
    learning_rate, learning_rate_init, power_t, momentum, nesterovs_momentum
        The learning rate and the momentum, as in `MLPClassifier`.
    beta_1, beta_2, epsilon
        Adam's settings, as in `MLPClassifier`.
    max_iter, max_fun, tol, n_iter_no_change, early_stopping, validation_fraction
        When it stops, as in `MLPClassifier`.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]
    >>> model = nn.sklearn.MLPRegressor((), solver="lbfgs", random_state=0).fit(X, y)
    >>> model.predict([[3.0]]).round(1)
    array([7.])
    """

    _nll: Any = None

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "relu",
        *,
        loss: str = "squared_error",
        likelihood: type[Distribution] | Callable[..., Numbers] | None = None,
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
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train for one epoch on these rows.

        Parameters
        ----------
        X : array_like or sparse matrix, shape (n, features)
            The rows.
        y : array_like, shape (n,) or (n, targets)
            Their targets.
        sample_weight : array_like, shape (n,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> len(nn.sklearn.MLPRegressor(4).partial_fit([[1.0]], [2.0]).loss_curve_)
        1
        """
        return self._fit(X, y, sample_weight, partial=True)

    def predict(self, X: ArrayLike) -> Array:
        """Predict the mean of each row's target.

        Parameters
        ----------
        X : array_like or sparse matrix, shape (n, features)
            The rows.

        Returns
        -------
        ndarray, shape (n,) or (n, targets)

        Examples
        --------
        >>> X, y = [[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]
        >>> model = nn.sklearn.MLPRegressor((), solver="lbfgs", random_state=0).fit(X, y)
        >>> model.predict(X).round(1)
        array([1., 3., 5.])
        """
        mean = self._mean(self._output(X))
        return mean.ravel() if self.n_outputs_ == 1 else mean

    @available_if(lambda self: self.likelihood is not None)
    def predict_distribution(self, X: ArrayLike) -> Distribution:
        """Predict the distribution of each row's target. This needs a `likelihood`.

        Parameters
        ----------
        X : array_like or sparse matrix, shape (n, features)
            The rows.

        Returns
        -------
        Distribution
            Its parameters have shape (n, targets).

        Examples
        --------
        >>> model = nn.sklearn.MLPRegressor((), likelihood=nn.Poisson, solver="lbfgs")
        >>> model.fit([[0.0], [0.0]], [1, 3]).predict_distribution([[0.0]]).rate.round(1)
        array([[2.]])
        """
        return self._distribution(self._output(X))

    def _distribution(self, output: Array) -> Distribution:
        return self._nll.distribution.from_output(output, **self._nll.settings)

    def _mean(self, output: Array) -> Array:
        if self._nll is None:
            return np.exp(output) if self.out_activation_ == "exp" else output
        distribution = self._distribution(output)
        known = (name for family, name in MEANS.items() if isinstance(distribution, family))
        mean = getattr(distribution, next(known, "mean"), None)
        if mean is None:
            raise TypeError(
                f"a prediction is the likelihood's mean, and {type(distribution).__name__} has "
                "none. Give it an attribute `mean`, or call predict_distribution."
            )
        return numbers(mean() if callable(mean) else mean)

    def _read_targets(
        self, data: Data, fresh: bool, partial: bool, classes: ArrayLike | None
    ) -> Data:
        if self.likelihood is not None and self.loss != "squared_error":
            raise ValueError(f"got both loss={self.loss!r} and a likelihood. Pass one of them.")
        if self.likelihood is None or isinstance(self.likelihood, _NegativeLogLikelihood):
            self._nll = self.likelihood
        elif not hasattr(self.likelihood, "from_output"):
            raise ValueError(
                "likelihood must be a distribution such as nn.Laplace, or a loss that nn.nll "
                f"made; got {self.likelihood!r}."
            )
        elif fresh or getattr(self._nll, "distribution", None) is not self.likelihood:
            self._nll = nll(self.likelihood)
        y = np.ascontiguousarray(data.y, data.x.dtype).reshape(len(data.y), -1)
        self.n_outputs_ = y.shape[1]
        self.out_activation_ = "exp" if self.loss == "poisson" else "identity"
        return data._replace(y=y)

    def _output_units(self) -> int:
        settings = {} if self._nll is None else self._nll.settings
        has_scale = any(isinstance(x, str) and x == "learned" for x in settings.values())
        return self.n_outputs_ * (2 if has_scale else 1)

    def _loss(self) -> Loss:
        if self._nll is not None:
            return Loss(self._nll)
        if self.loss == "poisson":
            return Loss(half_poisson_deviance)
        # scikit-learn minimises the sum over the targets, and reports their mean.
        return Loss(half_squared_error, shown=1 / self.n_outputs_)

    def _validation_score(self, output: Array, data: Data) -> float:
        return float(r2_score(data.y, self._mean(output), sample_weight=data.weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
