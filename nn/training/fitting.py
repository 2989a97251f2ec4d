"""`fit`: shuffled batches, validation and early stopping, on the trainer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from autograd_core import Tensor, ops
from autograd_core.extend import map_leaves

from ..checks import Array, like, real, whole
from ..modules.modes import in_mode
from ..modules.module import Module, evaluating, scratch
from ..optim.optimizers import Optimizer
from ..probability.arithmetic import numbers
from ..probability.draws import seeded
from .epochs import BLOCK_BYTES, Epochs, dense
from .examples import Examples, apply_model, examples, joined, pieces
from .history import History
from .step import TrainStep, loss_of
from .trainer import Trainer

Function = Callable[..., Any]


def fit(
    model: Function,
    loss: Function,
    optimizer: Optimizer,
    x: Any,
    y: Any,
    epochs: int = 10,
    batch_size: int | None = 32,
    shuffle: bool = True,
    seed: int | None = None,
    validation: Any = None,
    progress: bool = True,
    compile: bool = True,
    *,
    sample_weight: Any = None,
    metrics: Iterable[Function] | Mapping[str, Function] = (),
    patience: int | None = None,
    min_delta: float = 0.0,
    callbacks: Iterable[Callable[[History], Any]] = (),
) -> History:
    """Train the model on the rows of x and y, and return the `History`.

    x, y and the model's output may be tuples or dicts of arrays, and y may be None.
    `batch_size=None` takes all rows in one batch. `validation` is `(x, y)`, `(x, y, weights)` or
    a fraction of the rows to hold out. A metric is a function of (outputs, targets). With
    `patience`, training stops after that many epochs in which the validation loss (or else the
    training loss) has not fallen by `min_delta`, and goes back to the best epoch. Each callback
    gets the history after each epoch, and may return True to stop.

    An epoch happens whole or not at all: after an error, divergence or Ctrl-C, the model and the
    optimizer are as the last finished epoch left them.
    """
    epochs = whole("epochs", epochs, least=0)
    seed = None if seed is None else whole("seed", seed, least=0)
    judge = None if patience is None else _Patience(patience, min_delta)
    measures, callbacks = _named(metrics), _functions("callbacks", callbacks)
    trainer = Trainer(model, optimizer)
    data, held_out = _split(model, examples(x, y, sample_weight, model=model), validation, seed)
    data = data._replace(
        arrays=tuple(a if a.nbytes > BLOCK_BYTES else dense(a) for a in data.arrays)
    )
    rows = len(data.rows)
    size = rows if batch_size is None else min(whole("batch_size", batch_size), rows)

    keys = [] if seed is None else trainer.keys
    shelf = scratch(model if isinstance(model, Module) else optimizer)
    kept = shelf.pop("epochs", None) if compile else None
    runner = _epochs(kept, model, _loss_for(data, loss), optimizer, data, keys, compile)
    chance = _Chance(data.rows, -(-rows // size), len(keys), shuffle, seed)

    def advance(most: int) -> list[float]:
        orders, seeds = chance.draw(min(most, runner.at_once(data, size)), optimizer.steps)
        if bar is not None:
            bar.set_postfix_str(trainer.history._latest(), refresh=False)
        with in_mode(trainer.modules, True):
            return runner.run(data, orders, size, seeds, None if bar is None else bar.update)

    def score() -> dict[str, float]:
        scores = _evaluate(model, None, data, measures, "") if measures else {}
        if held_out is not None:
            scores |= _evaluate(model, loss, held_out, measures, "val_")
        return scores

    showing = _progress_bar(epochs * chance.batches) if progress else nullcontext()
    with showing as bar, seeded(runner.keys[-1]):
        scored = score if measures or held_out is not None else None
        history = trainer.run(advance, epochs, score=scored, judge=judge, callbacks=callbacks)
        if bar is not None:
            bar.set_postfix_str(history._latest(), refresh=False)
    if trainer.best is not None:
        trainer.restore(trainer.best)
    if runner.is_native:
        shelf["epochs"] = runner
    return history


def _epochs(
    kept: Epochs | None,
    model: Function,
    loss: Function,
    optimizer: Optimizer,
    data: Examples,
    keys: list[Any],
    compile: bool,
) -> Epochs:
    """The last fit's compiled epochs if they serve, so that nothing is traced again."""
    if kept is not None:
        step = kept.step
        is_same = step._model is model and step._loss == loss and kept.structure == data.structure
        same_keys = list(map(id, kept.keys[:-1])) == list(map(id, keys))
        if is_same and same_keys and step._optimizer is optimizer:
            return kept
    draws = Tensor(0, dtype="int64", name="draws")  # the key of distributions' samples
    return Epochs(TrainStep(model, loss, optimizer, compile), data.structure, [*keys, draws])


class _Chance:
    """Epochs' orders of rows and random keys. With a seed, they depend on it and the step count."""

    def __init__(
        self, rows: Array, batches: int, keys: int, shuffle: bool, seed: int | None
    ) -> None:
        self.rows, self.batches, self.keys, self.shuffle = rows, batches, keys, shuffle
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self.ways = np.empty((0, len(rows)), int)

    def draw(self, epochs: int, steps: int) -> tuple[Array, Array]:
        """Each epoch's order, and its values for the layers' keys and then the distributions'."""
        if self.seed is None:
            return self._unseeded(epochs), self.rng.integers(2**62, size=(epochs, 1))
        orders = np.tile(self.rows, (epochs, 1))
        seeds = np.empty((epochs, self.keys + 1), np.int64)
        for epoch in range(epochs):
            rng = np.random.default_rng([self.seed, steps + epoch * self.batches])
            seeds[epoch, :-1] = [rng.integers(2**62) for _ in range(self.keys)]
            if self.shuffle:
                rng.shuffle(orders[epoch])
            seeds[epoch, -1] = rng.bit_generator.random_raw() >> 2
        return orders, seeds

    def _unseeded(self, epochs: int) -> Array:
        if not self.shuffle:
            return np.tile(self.rows, (epochs, 1))
        # Shuffling costs a small network a quarter of its time. So one new shuffle is rearranged
        # in ways that were drawn once: each order is still uniform, and any two are independent.
        rows = self.rng.permutation(self.rows)
        if epochs == 1:
            return rows[None]
        if epochs > len(self.ways):
            more = np.tile(np.arange(len(rows)), (epochs - len(self.ways), 1))
            self.ways = np.concatenate([self.ways, self.rng.permuted(more, axis=1)])
        return rows.take(self.ways[:epochs])


class _Patience:
    """Stops when the validation loss, or else the training loss, no longer falls."""

    def __init__(self, patience: int, min_delta: float) -> None:
        self.patience, self.min_delta = whole("patience", patience), real("min_delta", min_delta)
        self.lowest = self.to_beat = math.inf
        self.waited = 0

    def __call__(self, history: History) -> bool:
        score = (history.val_loss or history.loss)[-1]
        self.waited += 1
        if score < self.to_beat:
            self.to_beat, self.waited = score - self.min_delta, 0
        if self.waited >= self.patience:
            history.stopped = "patience"
        is_best = score < self.lowest
        self.lowest = min(self.lowest, score)
        return is_best


@dataclass
class _Weighted:
    """A loss in which a row's weight counts against all the data, not only against its batch.

    A loss divides by its batch's weight. Left so, batches of one row would ignore the weights.
    """

    loss: Function

    def __call__(self, output: Any, target: Any, sample_weight: Any) -> Tensor:
        value = loss_of(self.loss, output, target, sample_weight)
        return value * ops.mean(like(sample_weight, value))


def _loss_for(data: Examples, loss: Function) -> Function:
    return _Weighted(loss) if data.is_weighted else loss


def _evaluate(
    model: Function,
    loss: Function | None,
    data: Examples,
    metrics: dict[str, Function],
    prefix: str,
) -> dict[str, float]:
    total, outputs, targets = 0.0, [], []
    with evaluating(model):
        for piece in pieces(len(data.rows), *data.arrays):
            rows = data.rows[piece]
            x, y, weights = data.batch(rows)
            output = apply_model(model, x)
            if loss is not None:
                value = loss_of(_loss_for(data, loss), output, y, weights)
                total += numbers(value).item() * len(rows)
            if metrics:
                outputs.append(map_leaves(numbers, output))
                targets.append(y)
    scores = {} if loss is None else {prefix + "loss": total / len(data.rows)}
    if metrics:
        output, target = joined(outputs), joined(targets)
        scores |= {prefix + name: numbers(f(output, target)).item() for name, f in metrics.items()}
    return scores


def _split(
    model: Function, data: Examples, validation: Any, seed: int | None
) -> tuple[Examples, Examples | None]:
    if validation is None:
        return data, None
    if isinstance(validation, tuple | list) and len(validation) in (2, 3):
        x, y, *weights = validation
        return data, examples(x, y, weights[0] if weights else None, "validation ", model)
    count = len(data.rows)
    if not isinstance(validation, Real) or not 0 < float(validation) < 1 or count < 2:
        shown = validation if isinstance(validation, Real) else type(validation).__name__
        raise ValueError(
            f"validation must be (x, y), or a fraction in (0, 1) of at least 2 rows; got {shown} "
            f"for {count} rows."
        )
    held = min(max(round(float(validation) * count), 1), count - 1)
    # The split ignores the step count, so that a resumed run holds out the same rows.
    rows = np.random.default_rng([seed or 0, 0, 1]).permutation(data.rows)
    return data.only(np.sort(rows[held:])), data.only(np.sort(rows[:held]))


def _functions(name: str, functions: Any) -> list[Function]:
    found = [functions] if callable(functions) else list(functions or ())
    if not all(map(callable, found)):
        raise TypeError(f"{name} must be a list of functions, got {functions!r}.")
    return found


def _named(metrics: Any) -> dict[str, Function]:
    if isinstance(metrics, Mapping):
        names, functions = list(metrics), _functions("metrics", metrics.values())
    else:
        functions = _functions("metrics", metrics)
        names = [getattr(f, "__name__", type(f).__name__) for f in functions]
    if len({"loss", *names}) <= len(names):
        raise ValueError(
            f"metrics need different names, and not 'loss'; got {names}. Pass a dict of them."
        )
    return dict(zip(names, functions, strict=True))


def _progress_bar(steps: int) -> Any:
    from tqdm import tqdm

    return tqdm(total=steps, unit="step")
