"""`fit`: checks its arguments, prepares the data, and runs the loop in loop.py."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autograd_core import Tensor

from ..checks import whole
from ..modules.state import random_keys
from ..optim.optimizer import Optimizer
from ..probability.draws import seeded
from ..seeds import next_seed
from .batches import Batches
from .columns import Columns, remember_columns, remembered_columns
from .compiled import CompiledEpochs
from .evaluation import evaluate
from .examples import Data, Examples, Function, examples, weighted
from .history import History
from .loop import train
from .metrics import threshold_of, with_threshold
from .stopping import EarlyStopping
from .trainer import Trainer


def fit(
    model: Function,
    loss: Function,
    optimizer: Optimizer,
    x: Data,
    y: Data | None,
    epochs: int = 10,
    batch_size: int | None = 32,
    shuffle: bool = True,
    seed: int | None = None,
    validation: float | tuple[Data | None, ...] | None = None,
    progress: bool = True,
    compile: bool = True,
    *,
    sample_weight: ArrayLike | None = None,
    metrics: Iterable[Function] | Mapping[str, Function] = (),
    patience: int | None = None,
    min_delta: float = 0.0,
    callbacks: Iterable[Callable[[History], object]] = (),
) -> History:
    """Train a model on the rows of x and y.

    An epoch happens whole or not at all. After an error or Ctrl-C, the model and the optimizer are
    as the last finished epoch left them.

    Parameters
    ----------
    model : Module or callable
        Maps a batch of inputs to outputs.
    loss : callable
        Maps (outputs, targets) to a Tensor with one entry: the mean loss of the batch.
    optimizer : Optimizer
        It holds the parameters that are trained.
    x : array_like of shape (examples, ...), or a tuple or dict of those
        The inputs. The model remembers the column names of a DataFrame.
    y : array_like of shape (examples, ...), a tuple or dict of those, or None
        The targets.
    epochs : int
        The number of passes over the data.
    batch_size : int or None
        The number of rows in a step. None means all of them.
    shuffle : bool
        Whether each epoch takes the rows in a new random order.
    seed : int, optional
        Fixes the orders, the dropout masks, the distributions' samples and the validation rows.
    validation : (x, y), (x, y, weights) or float, optional
        Data on which the loss is measured after each epoch, or a fraction of the rows to hold out.
    progress : bool
        Whether to show a progress bar.
    compile : bool
        Whether to run the steps as native code, if the model and the loss allow it.
    sample_weight : array_like of shape (examples,), optional
        How much each row counts. The loss must take the keyword `sample_weight`.
    metrics : list or dict of callables
        Functions of (outputs, targets), measured after each epoch on the training data and on the
        validation data.
    patience : int, optional
        Stop after this many epochs in a row without progress in the validation loss, or else in
        the training loss. At the end, the model and the optimizer go back to the best epoch.
    min_delta : float
        By how much the loss must fall to count as progress.
    callbacks : list of callables
        Each gets the `History` after each epoch, and may return True to stop.

    Returns
    -------
    History
        The losses and the metrics of each epoch.

    Raises
    ------
    DivergenceError
        If the loss or a weight becomes NaN or infinite.

    Examples
    --------
    >>> x, y = nn.datasets.iris()
    >>> model = nn.MLP([4, 16, 3], seed=0)
    >>> optimizer = nn.Adam(model.parameters(), lr=0.01)
    >>> history = nn.fit(model, nn.cross_entropy, optimizer, x, y, 30, seed=0, progress=False)
    >>> history.loss[-1] < history.loss[0] / 2
    True
    """
    trainer = Trainer(model, optimizer)
    history = trainer.history
    history.threshold = threshold_of(loss)
    epochs = whole("epochs", epochs, least=0)
    seed = None if seed is None else whole("seed", seed, least=0)
    stopping = None if patience is None else EarlyStopping(optimizer, patience, min_delta)
    callbacks = _functions("callbacks", callbacks)
    metrics = {name: with_threshold(f, history.threshold) for name, f in _named(metrics).items()}

    data, held_out = _split(model, examples(x, y, sample_weight, model=model), validation, seed)
    seed = next_seed() if seed is None else seed  # after the split, which every fit must repeat
    size = len(data.rows) if batch_size is None else whole("batch_size", batch_size)
    dropout_keys = [] if seed is None else random_keys(trainer.modules)
    keys = [*dropout_keys, Tensor(0, dtype="int64", name="draws")]
    batches = Batches(data, min(size, len(data.rows)), shuffle, seed, keys)

    def scores() -> dict[str, float]:
        training = evaluate(model, None, data, metrics) if metrics else {}
        validating = evaluate(model, loss, held_out, metrics) if held_out else {}
        return training | {"val_" + name: score for name, score in validating.items()}

    def watched_loss() -> float:
        return evaluate(model, loss, held_out or data, {})["loss"]

    training_loss = weighted(loss, data)
    one_by_one = bool(held_out or metrics or stopping or callbacks)
    compiled = CompiledEpochs(trainer, training_loss, batches, one_by_one) if compile else None
    with (
        _remembering_columns(model, data.columns, history),
        seeded(batches.keys[-1]),
        _progress_bar(history, epochs * batches.per_epoch, progress) as show_steps,
    ):
        if stopping and epochs and stopping.resume(watched_loss):
            repeat = partial(train, loss=training_loss, batches=batches, compiled=compiled)
            _catch_up(trainer, stopping, repeat)
        train(
            trainer,
            training_loss,
            batches,
            epochs,
            compiled=compiled,
            evaluate=scores,
            stopping=stopping,
            callbacks=callbacks,
            show_steps=show_steps,
        )
    if stopping and trainer.best:
        trainer.restore(trainer.best)
        stopping.save(stopping.lowest if held_out else watched_loss())
    return history


def _catch_up(trainer: Trainer, stopping: EarlyStopping, repeat: Callable[..., None]) -> None:
    """Repeat the epochs that the last fit undid when it went back to its best epoch."""
    optimizer, lr = trainer.optimizer, trainer.optimizer.lr
    trainer.best = trainer.snapshot()
    try:
        for rate in stopping.undone:
            optimizer.lr = rate
            repeat(Trainer(trainer.model, optimizer), epochs=1)  # not part of this fit's history
    except BaseException:
        trainer.restore(trainer.best)
        raise
    finally:
        optimizer.lr = lr
    if stopping.is_over:
        trainer.history.stopped = "patience"


@contextmanager
def _remembering_columns(model: Function, columns: Columns, history: History) -> Iterator[None]:
    """Let the model remember its inputs' column names, unless it finishes no epoch on them."""
    before = remembered_columns(model)
    remember_columns(model, {key: names for key, names in columns.items() if key[0] == "x"})
    try:
        yield
    finally:
        if not history.loss:
            remember_columns(model, before)


@contextmanager
def _progress_bar(history: History, steps: int, shown: bool) -> Iterator[Callable[[int], object]]:
    """A function that moves the bar on by a number of steps."""
    if not shown:
        yield lambda steps: None
        return
    from tqdm import tqdm

    class Bar(tqdm):
        @property
        def format_dict(self) -> dict[str, Any]:  # tqdm reads this each time that it draws
            return super().format_dict | {"postfix": history._latest()}

    with Bar(total=steps, unit="step") as bar:
        yield bar.update


def _split(
    model: Function, data: Examples, validation: Any, seed: int | None
) -> tuple[Examples, Examples | None]:
    """The data to train on, and the data to validate on."""
    if validation is None:
        return data, None
    if isinstance(validation, tuple | list) and len(validation) in (2, 3):
        x, y, *weights = validation
        sample_weight = weights[0] if weights else None
        return data, examples(x, y, sample_weight, "validation ", model, data.columns)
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
    """An argument that is one function or several, as a list."""
    found = [functions] if callable(functions) else list(functions or ())
    if not all(map(callable, found)):
        raise TypeError(f"{name} must be a list of functions, got {functions!r}.")
    return found


def _named(metrics: Any) -> dict[str, Function]:
    """The metrics under the names that they have in the history."""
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
