"""scikit-learn's network, objective and three solvers, written so that they compile."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import optimize, sparse

import autograd_core as ag
from autograd_core import ops
from autograd_core.extend import assign, read

from ..checks import Array
from ..modules.module import Buffer, Module, Parameter
from ..optim.optimizer import Optimizer
from ..probability.arithmetic import Numbers
from ..training.epochs import Epochs
from ..training.examples import Examples
from ..training.step import TrainStep, train_step
from ..training.trainer import Snapshot

ACTIVATIONS = {"identity": None, "logistic": ops.sigmoid, "tanh": ops.tanh, "relu": ops.relu}
PADDED_WORK = 1 << 24  # rows × weights; above this, padding costs more time than compiling does
DENSE_ENTRIES = 1 << 21  # about this many entries of a sparse matrix are made dense at a time
CACHED_SOLVERS, CACHED_WEIGHTS = 4, 1 << 18  # how many are kept for later fits, and how large

_cache: dict[tuple[Any, ...], Descent] = {}


def forward(weights: Sequence[Numbers], activation: str, x: Numbers) -> Any:
    """The last layer's sums. `weights` lists each layer's matrix, and then each layer's biases."""
    layers, unit = len(weights) // 2, ACTIVATIONS[activation]
    for i in range(layers):
        if i and unit is not None:
            x = unit(x)
        x = x @ weights[i] + weights[layers + i]
    return x


def squared_norm(weights: Sequence[Numbers]) -> Numbers:
    """What the L2 penalty measures: the matrices, and not the biases."""
    return sum(ops.sum(w * w) for w in weights[: len(weights) // 2])


class Data(NamedTuple):
    x: Any  # an array, or a sparse matrix in rows
    y: Array
    weight: Array | None

    def only(self, rows: Array) -> Data:
        return Data(self.x[rows], self.y[rows], None if self.weight is None else self.weight[rows])

    def astype(self, dtype: DTypeLike) -> Data:
        """In this precision. Class indices stay integers."""
        y = self.y.astype(dtype, copy=False) if self.y.dtype.kind == "f" else self.y
        weight = None if self.weight is None else self.weight.astype(dtype, copy=False)
        return Data(self.x.astype(dtype, copy=False), y, weight)

    def dense_blocks(self, order: Array, multiple: int) -> Iterator[tuple[Array, ...]]:
        """The arrays for each run of `order`, whose length is a multiple of `multiple`."""
        length = multiple * max(1, DENSE_ENTRIES // (multiple * self.x.shape[1]))
        for start in range(0, len(order), length):
            x, *others = self.only(order[start : start + length]).arrays()
            yield x.toarray(), *others

    def arrays(self) -> tuple[Any, ...]:
        return (self.x, self.y) if self.weight is None else tuple(self)


class Loss(NamedTuple):
    """A loss function of nn's, with the factor on it that `loss_` shows."""

    function: Callable[..., Numbers]
    shown: float = 1.0

    def total(self, output: Numbers, y: Numbers, weight: Numbers | None = None) -> Numbers:
        return self.function(output, y, reduction="sum", sample_weight=weight)


class Momentum(Optimizer):
    """Unlike `nn.SGD`, it keeps the rate inside the velocity, so a new rate acts gradually."""

    memories = ("velocity",)

    def __init__(
        self, parameters: Sequence[ag.Tensor], lr: float, momentum: float, nesterov: bool
    ) -> None:
        super().__init__(parameters, lr)
        self.momentum, self.nesterov = float(momentum), nesterov

    def update(
        self, weight: Array, gradient: Array, lr: float, count: float, velocity: Buffer
    ) -> Array:
        v = self.momentum * read(velocity) + lr * gradient
        assign(velocity, v)
        return weight - (self.momentum * v + lr * gradient if self.nesterov else v)


class Adam(Optimizer):
    """Unlike `nn.Adam`, it adds epsilon before correcting the averages for their start at 0."""

    memories = ("mean", "mean_square")

    def __init__(
        self, parameters: Sequence[ag.Tensor], lr: float, *betas_and_epsilon: float
    ) -> None:
        super().__init__(parameters, lr)
        self.constants = tuple(map(float, betas_and_epsilon))

    def update(
        self, weight: Array, gradient: Array, lr: float, count: float, mean: Buffer, square: Buffer
    ) -> Array:
        beta1, beta2, epsilon = self.constants
        m = beta1 * read(mean) + (1 - beta1) * gradient
        v = beta2 * read(square) + (1 - beta2) * (gradient * gradient)
        assign(mean, m)
        assign(square, v)
        rate = lr * ops.sqrt(1 - beta2**count) / (1 - beta1**count)
        return weight - rate * m / (ops.sqrt(v) + epsilon)


class Network(Module):
    """The weights in training, and their penalised loss on a batch."""

    def __init__(self, weights: Sequence[Array], activation: str, loss: Loss) -> None:
        self.weights = [Parameter(w) for w in weights]
        self.alpha = ag.Tensor(0, dtype=weights[0].dtype)  # a Tensor, so a change needs no trace
        self.activation, self.loss = activation, loss

    def forward(self, x: Numbers) -> Numbers:
        return forward(self.weights, self.activation, x)

    def objective(
        self, output: Numbers, y: Numbers, sample_weight: Numbers | None = None
    ) -> Numbers:
        total = self.loss.total(output, y, sample_weight)
        if self.loss.shown != 1:  # the factor is in the value, and not in the gradient
            total = total + (self.loss.shown - 1) * total.detach()
        rows: Numbers = len(y)
        if sample_weight is not None:  # padding has weight 0, and does not count
            rows = ops.maximum(ops.sum(ops.sign(sample_weight)), 1)
        return (total + 0.5 * self.alpha * squared_norm(self.weights)) / rows


class Descent:
    """A stochastic solver with its optimizer state and its compiled step, kept between calls."""

    def __init__(self, weights: Sequence[Array], settings: tuple[Any, ...]) -> None:
        self.settings = settings
        self.dtype, activation, loss, kind, *options = settings
        self.network = Network([w.astype(self.dtype) for w in weights], activation, loss)
        self.optimizer = kind(self.network.weights, *options)
        self.rows_seen, self.weight_seen = 0, 0.0

    @cached_property
    def step(self) -> TrainStep:
        return train_step(self.network, self.network.objective, self.optimizer)

    def __getstate__(self) -> dict[str, Any]:
        """A copy compiles its own step."""
        return {name: x for name, x in vars(self).items() if name not in ("step", "_runners")}

    @contextmanager
    def from_cache(self) -> Iterator[Descent]:
        """Train in a solver like this one that an earlier fit has traced, if there is one.

        Tracing takes longer than a small fit, and a parameter search makes many small fits.
        """
        dtype, activation, loss, kind, _, *options = self.settings  # the rate is an input
        shapes = [w.shape for w in self.network.weights]
        key = (np.dtype(dtype), activation, loss, kind, *options, *shapes)
        cached = _cache.pop(key, None) or Descent(self.weights(), self.settings)
        cached.take_state(self)
        yield cached
        self.take_state(cached)
        if sum(w.size for w in self.network.weights) <= CACHED_WEIGHTS:
            _cache[key] = cached
            for oldest in list(_cache)[:-CACHED_SOLVERS]:
                _cache.pop(oldest, None)

    def take_state(self, other: Descent) -> None:
        """Copy the other solver's weights and optimizer state, in this one's precision."""
        mine, theirs = ([*x.network.weights, *x.optimizer._state().values()] for x in (self, other))
        for tensor, source in zip(mine, theirs, strict=True):
            assign(tensor, source.numpy().astype(tensor.dtype))
        self.optimizer.lr, self.optimizer.steps = other.optimizer.lr, other.optimizer.steps
        self.rows_seen, self.weight_seen = other.rows_seen, other.weight_seen

    def start(self, weights: Sequence[Array], data: Data, alpha: float) -> Data:
        """Load these weights, and return the data with scaled sample weights.

        Each sample weight is divided by the mean of all those seen so far. If it were divided by
        its batch's mean, a batch of one row would ignore it.
        """
        for parameter, w in zip(self.network.weights, weights, strict=True):
            assign(parameter, w.astype(self.dtype))
        self.rows_seen += len(data.y)
        self.weight_seen += len(data.y) if data.weight is None else data.weight.sum(dtype=float)
        mean = float(self.weight_seen / self.rows_seen)
        assign(self.network.alpha, np.array(alpha / mean, self.dtype))
        if data.weight is None and mean == 1:
            return data
        weight = np.ones(len(data.y), self.dtype) if data.weight is None else data.weight
        return data._replace(weight=weight / mean)

    def padded(self, data: Data, size: int) -> Data:
        """The data with a last row of weight 0, if it is worth filling a short batch with that.

        Every batch then has one shape, which compiles once, however many rows a fit has.
        """
        rows = len(data.y)
        work = rows * sum(w.size for w in self.network.weights)
        if not rows % size or rows < 4 * size or work > PADDED_WORK or sparse.issparse(data.x):
            return data
        x, y, weight = data.only(np.arange(rows + 1) % rows)
        weight = np.ones(rows + 1, self.dtype) if weight is None else weight
        weight[rows] = 0
        return Data(x, y, weight)

    @cached_property
    def _runners(self) -> dict[Any, Epochs]:
        return {}  # one for data with sample weights, and one for data without

    def epoch(self, data: Examples, order: Array, size: int) -> list[float]:
        """One step for each batch of `order`, and the mean loss of the rows."""
        padding = -len(order) % size if len(data.rows) > len(order) else 0
        order = np.concatenate([order, np.full(padding, len(order))])
        if data.structure not in self._runners:
            self._runners[data.structure] = Epochs(self.step, data.structure)
        runner = self._runners[data.structure]
        return runner.run(data, order[None], size, np.empty((1, 0), int), padding=padding)

    def weights(self, snapshot: Snapshot | None = None) -> list[Array]:
        """The weights of a snapshot, or else the present ones."""
        return [snapshot.arrays[w] if snapshot else w.numpy() for w in self.network.weights]


def lbfgs(
    start: Sequence[Array], activation: str, loss: Loss, data: Data, alpha: float, **options: float
) -> tuple[list[Array], list[float], optimize.OptimizeResult]:
    """SciPy's L-BFGS on all the rows: the weights, each iteration's loss, and SciPy's result."""
    rows, ends = len(data.y), np.cumsum([w.size for w in start])[:-1]
    total = rows if data.weight is None else float(data.weight.sum(dtype=float))

    def unpack(theta: Array) -> list[Array]:
        parts = np.split(theta.astype(data.x.dtype), ends)
        return [part.reshape(w.shape) for part, w in zip(parts, start, strict=True)]

    def part_of_objective(weights: list[Numbers], x: Numbers, *targets: Numbers) -> Numbers:
        """These rows' part of the objective."""
        penalty = 0.5 * alpha * len(x) / rows * squared_norm(weights)
        return (loss.total(forward(weights, activation, x), *targets) + penalty) / total

    compiled = ag.jit(ag.value_and_grad(part_of_objective))

    def objective(theta: Array) -> tuple[float, Array]:
        weights, value, gradient = unpack(theta), 0.0, np.zeros_like(theta)
        is_sparse = sparse.issparse(data.x)
        for block in data.dense_blocks(np.arange(rows), 1) if is_sparse else [data.arrays()]:
            part, parts = compiled(weights, *block)
            value += float(part)
            gradient += np.concatenate(parts, axis=None)
        return value, gradient

    def shown(result: optimize.OptimizeResult) -> float:
        if loss.shown == 1:
            return float(result.fun)
        penalty = 0.5 * alpha * squared_norm(unpack(result.x)) / total
        return float(loss.shown * (result.fun - penalty) + penalty)

    curve: list[float] = []
    result = optimize.minimize(
        objective,
        np.concatenate(start, axis=None, dtype=float),
        method="L-BFGS-B",
        jac=True,
        callback=lambda intermediate_result: curve.append(shown(intermediate_result)),
        options=options,
    )
    return unpack(result.x), curve or [shown(result)], result
