"""`fit`: epochs of training steps, with validation, early stopping and a way back."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from numbers import Real
from typing import Any

import numpy as np

from autograd_core import ops
from autograd_core.tracing import state

from ..checks import like, real, whole
from ..modules.module import Module, RandomKey, in_mode
from ..probability.arithmetic import numbers
from .examples import Array, Examples, examples, pieces
from .history import History
from .metrics import as_input, evaluating
from .optimizers import Optimizer
from .step import train_step

LOOK_SECONDS = 0.1  # between two looks at the losses and the progress bar

Function = Callable[..., Any]
Snapshot = tuple[int, list[Array]]  # the optimizer's step count, and every array of the run


class DivergenceError(FloatingPointError):
    """Training made the loss or a weight NaN or infinite. `.history` has the epochs before."""

    history: History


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
    stopping = None if patience is None else _EarlyStopping(patience, min_delta)
    measures, callbacks = _named(metrics), _functions("callbacks", callbacks)
    training, held_out = _split(examples(x, y, sample_weight), validation, seed)
    size = len(training.rows) if batch_size is None else whole("batch_size", batch_size)
    size = min(size, len(training.rows))
    run = _Run(model, loss, optimizer, training, size, shuffle, seed, compile)

    history, last = History(), run.snapshot()
    with _progress_bar(epochs * run.batches) if progress else nullcontext() as bar:
        while len(history.loss) < epochs and not history.stopped:
            try:
                with np.errstate(all="ignore"):  # an overflow is reported as divergence
                    scores = {"loss": run.epoch(bar)}
                    if not math.isfinite(scores["loss"]) or not run.is_finite():
                        raise _divergence(history, scores["loss"], optimizer)
                    if measures:  # the loss of the batches stands
                        scores = _evaluate(model, loss, training, measures, "") | scores
                    if held_out is not None:
                        scores |= _evaluate(model, loss, held_out, measures, "val_")
                last = run.snapshot()
            except BaseException:
                run.restore(last)
                raise
            history._record(scores)
            if bar is not None:
                bar.set_postfix_str(history._latest(), refresh=False)
            if stopping is not None:
                stopping.judge(history, last)
            for callback in callbacks:
                answer = callback(history)
                if answer is True or answer is np.True_:
                    history.stopped = "callback"
            if callbacks:
                last = run.snapshot()  # they may have changed the weights
    if stopping is not None and stopping.best is not None:
        run.restore(stopping.best)
    return history


class _Run:
    """A model and an optimizer on their training data."""

    def __init__(
        self,
        model: Function,
        loss: Function,
        optimizer: Optimizer,
        data: Examples,
        batch_size: int,
        shuffle: bool,
        seed: int | None,
        compile: bool,
    ) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(
                f"fit takes (model, loss, optimizer, x, y), and got a {type(optimizer).__name__} "
                "as the optimizer. Pass one such as nn.Adam(model.parameters())."
            )
        self.optimizer, self.data, self.batch_size = optimizer, data, batch_size
        self.batches = math.ceil(len(data.rows) / batch_size)
        self.shuffle, self.seed = shuffle, seed
        self.rng = np.random.default_rng() if seed is None else None
        self.step = train_step(model, _loss_for(data, loss), optimizer, compile=compile)
        self.stride = 64  # batches between two looks

        parts = [part for _, part in model._parts()] if isinstance(model, Module) else []
        self.modules = [part for part in parts if isinstance(part, Module)]
        self.keys = [part for part in parts if isinstance(part, RandomKey)]
        own = [part for part in parts if not isinstance(part, Module)]
        memories = optimizer._state().values()
        self.tensors = list(dict.fromkeys([*own, *optimizer.parameters, *memories]))

    def epoch(self, bar: Any) -> float:
        """One step for each batch, and the mean loss of the rows."""
        order, size = self._draw(), self.batch_size
        start, total = 0, 0.0
        with in_mode(self.modules, True):
            while start < len(order) and math.isfinite(total):
                rows = order[start : start + self.stride * size]
                began = time.perf_counter()
                losses = self.step._epoch(self.data.arrays, rows, size).tolist()
                seconds = time.perf_counter() - began
                self.stride = math.ceil(LOOK_SECONDS * len(losses) / max(seconds, 1e-6))
                missing = -len(rows) % size  # from a short last batch
                total += size * sum(losses) - missing * losses[-1]
                start += len(rows)
                if bar is not None:
                    bar.update(len(losses))
        return total / len(order)

    def _draw(self) -> Array:
        """This epoch's order of rows. With a seed, all chance depends on it and the step count."""
        rng = self.rng
        if rng is None:
            rng = np.random.default_rng([self.seed or 0, self.optimizer.steps])
            for key in self.keys:
                state.assign(key, rng.integers(2**62))
        return rng.permutation(self.data.rows) if self.shuffle else self.data.rows

    def is_finite(self) -> bool:
        weights = np.concatenate([p._data for p in self.optimizer.parameters], axis=None)
        return bool(np.count_nonzero(np.isfinite(weights)) == weights.size)

    def snapshot(self) -> Snapshot:
        return self.optimizer.steps, [tensor._data.copy() for tensor in self.tensors]

    def restore(self, snapshot: Snapshot) -> None:
        self.optimizer.steps, arrays = snapshot
        for tensor, array in zip(self.tensors, arrays, strict=True):
            state.assign(tensor, array)
        self.optimizer.zero_grad()


class _EarlyStopping:
    def __init__(self, patience: int, min_delta: float) -> None:
        self.patience, self.min_delta = whole("patience", patience), real("min_delta", min_delta)
        self.best: Snapshot | None = None
        self.lowest = self.to_beat = math.inf
        self.waited = 0

    def judge(self, history: History, snapshot: Snapshot) -> None:
        score = (history.val_loss or history.loss)[-1]
        if score < self.lowest:
            self.lowest, self.best, history.best_epoch = score, snapshot, len(history.loss) - 1
        self.waited += 1
        if score < self.to_beat:
            self.to_beat, self.waited = score - self.min_delta, 0
        if self.waited >= self.patience:
            history.stopped = "patience"


class _Weighted:
    """A loss in which a row's weight counts against all the data, not only against its batch.

    A loss divides by its batch's weight. Left so, batches of one row would ignore the weights.
    """

    def __init__(self, loss: Function) -> None:
        self.loss = loss

    def __call__(self, output: Any, target: Any, sample_weight: Any) -> Any:
        value = self.loss(output, target, sample_weight=sample_weight)
        return value * ops.mean(like(sample_weight, value))


def _loss_for(data: Examples, loss: Function) -> Function:
    return loss if len(data.arrays) == 2 else _Weighted(loss)


def _evaluate(
    model: Function, loss: Function, data: Examples, metrics: dict[str, Function], prefix: str
) -> dict[str, float]:
    x, y = data.arrays[:2]
    total, outputs = 0.0, []
    with evaluating(model):
        for piece in pieces(len(data.rows), x):
            rows = data.rows[piece]
            output = model(as_input(x[rows]))
            value = _loss_for(data, loss)(output, *(array[rows] for array in data.arrays[1:]))
            total += numbers(value).item() * len(rows)
            if metrics:
                outputs.append(numbers(output))
    scores = {prefix + "loss": total / len(data.rows)}
    if metrics:
        output, target = np.concatenate(outputs), y[data.rows]
        scores |= {prefix + name: numbers(f(output, target)).item() for name, f in metrics.items()}
    return scores


def _split(data: Examples, validation: Any, seed: int | None) -> tuple[Examples, Examples | None]:
    if validation is None:
        return data, None
    if isinstance(validation, tuple | list) and len(validation) in (2, 3):
        x, y, *weights = validation
        return data, examples(x, y, weights[0] if weights else None, "validation ")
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


def _divergence(history: History, loss: float, optimizer: Optimizer) -> DivergenceError:
    what = "a weight" if math.isfinite(loss) else "the loss"
    error = DivergenceError(
        f"training diverged in epoch {len(history.loss) + 1}: {what} is no longer finite. The "
        f"weights are back as they were before that epoch. Lower lr (now {optimizer.lr:g}), "
        "standardise the data, or give the optimizer clip_norm."
    )
    history.stopped, error.history = "diverged", history
    return error


def _progress_bar(steps: int) -> Any:
    from tqdm import tqdm

    return tqdm(total=steps, unit="step")
