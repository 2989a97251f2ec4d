"""The mean loss and its gradient over Dask arrays, computed on the workers that hold the chunks.

The loss is a mean over rows, so each chunk adds its own sum, and so does its gradient. Only the
model and the gradients are sent. Dask does the rest, on the current scheduler or cluster.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

try:
    import cloudpickle  # type: ignore[import-untyped]
    import dask.array as da
    from dask import delayed
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'nn.distributed needs the extra "dask". In the checkout, run: pip install ".[dask]"',
        name=error.name,
    ) from error

from autograd_core import Tensor, no_grad
from autograd_core.extend import assign, gradients

from .checks import Array, refuse_gaps, whole
from .io.decoding import Decoder
from .io.encoding import Entry, encode
from .modules.contents import key_in, walk
from .modules.functional import tracked_leaves
from .modules.modes import evaluation_mode
from .modules.module import Module
from .modules.normalization import BatchNorm
from .modules.parameters import Buffer, RandomKey
from .modules.state import modules_of, random_keys, training_mode
from .optim.optimizer import Optimizer
from .probability.arithmetic import numbers
from .probability.draws import seeded
from .seeds import next_seed
from .training.examples import as_input, loss_of, require_finite, table
from .training.history import History
from .training.trainer import Trainer

__all__ = ["fit", "risk", "risk_and_gradient"]

Loss = Callable[..., Tensor | float]
Chunk = tuple[Any, ...]  # the first row's number, and then lazy blocks of x, y and the weights
Key = TypeVar("Key")
FAN_IN = 8  # sums that one task adds, so that no worker holds every chunk's gradient at once


def risk(
    model: Module, loss: Loss, x: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Find the mean loss over all the rows, with the model in evaluation mode.

    Parameters
    ----------
    model : Module
        Each worker gets a copy.
    loss : callable
        `loss(outputs, targets)` gives the mean over the rows that it is given.
    x, y : Dask array or array_like, shape (rows, ...)
        The inputs and the targets. The work is split by x's chunks of rows.
    sample_weight : Dask array or array_like, shape (rows,), optional
        How much each row counts.

    Returns
    -------
    float

    Examples
    --------
    >>> import dask.array as da
    >>> x, y = da.zeros((6, 1), chunks=2), da.full((6, 1), 3.0)
    >>> nn.distributed.risk(nn.Linear(1, 1), nn.mse, x, y)
    9.0
    """
    return _total(_Job(model, loss, []), _chunks(x, y, sample_weight)).mean()[0]


def risk_and_gradient(
    model: Module, loss: Loss, x: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> tuple[float, dict[str, Array]]:
    """Find `risk`, and its gradient in each parameter that is not frozen.

    Parameters
    ----------
    model, loss, x, y, sample_weight
        As in `risk`.

    Returns
    -------
    risk : float
    gradient : dict of str to ndarray
        Under the keys of `model.state_dict()`.

    Examples
    --------
    >>> import dask.array as da
    >>> x, y = da.zeros((6, 1), chunks=2), da.full((6, 1), 3.0)
    >>> risk, gradient = nn.distributed.risk_and_gradient(nn.Linear(1, 1), nn.mse, x, y)
    >>> gradient["bias"].tolist()
    [-6.0]
    """
    named = dict(model.named_parameters())
    job = _Job(model, loss, list(named.values()))
    value, gradients = _total(job, _chunks(x, y, sample_weight)).mean()
    keys = list(named)
    return value, {keys[i]: g.astype(job.parameters[i].dtype) for i, g in gradients.items()}


def fit(
    model: Module,
    loss: Loss,
    optimizer: Optimizer,
    x: ArrayLike,
    y: ArrayLike,
    epochs: int = 10,
    *,
    chunks_per_step: int | None = None,
    seed: int | None = None,
    sample_weight: ArrayLike | None = None,
    running_means: Iterable[str] = (),
) -> History:
    """Train on Dask arrays: the workers find the gradients, and the optimizer steps here.

    As in `nn.fit`, an epoch happens whole or not at all. `forward` may change the model's state
    only if a step has one chunk, because the changes of several chunks cannot be combined.
    Running means are the exception. For a `BatchNorm`, each chunk is one batch.

    Parameters
    ----------
    model, loss, x, y, sample_weight
        As in `risk`.
    optimizer : Optimizer
        It stays in this process.
    epochs : int
        The number of passes through all the chunks.
    chunks_per_step : int, optional
        A step uses this many chunks, in a new order each epoch. By default it uses all of them.
    seed : int, optional
        Fixes that order, and the dropout masks.
    running_means : iterable of str
        The `state_dict` keys of your buffers that are running means over the rows. Each moves by
        the mean of what the chunks did to it. Those of a `BatchNorm` need not be listed.

    Returns
    -------
    History

    Examples
    --------
    >>> import dask.array as da
    >>> x, y = da.zeros((6, 1), chunks=2), da.full((6, 1), 3.0)
    >>> line = nn.Linear(1, 1)
    >>> nn.distributed.fit(line, nn.mse, nn.SGD(line.parameters(), 0.5), x, y, epochs=2).loss
    [9.0, 0.0]
    """
    epochs, chunks = whole("epochs", epochs, least=0), _chunks(x, y, sample_weight)
    size = len(chunks) if chunks_per_step is None else whole("chunks_per_step", chunks_per_step)
    seed = next_seed() if seed is None else whole("seed", seed, least=0)
    means = _running_means(model, list(running_means))
    is_one_chunk = min(size, len(chunks)) == 1

    def advance() -> list[float]:
        rng = np.random.default_rng(None if seed is None else [seed, optimizer.steps])
        order = rng.permutation(len(chunks)) if size < len(chunks) else np.arange(len(chunks))
        seen = _Sum()
        for start in range(0, len(chunks), size):
            batch = [chunks[i] for i in order[start : start + size]]
            draws = int(rng.integers(2**62))
            job = _Job(model, loss, optimizer.parameters, draws, means, is_one_chunk)
            part = _total(job, batch)
            if part.weight:
                _update_state(model, part)
                _step(optimizer, part.mean()[1])
            seen = _add(seen, _Sum(part.weight, part.loss))
        return [seen.mean()[0]]

    return Trainer(model, optimizer).run(advance, epochs)


def _running_means(model: Module, listed: list[str]) -> set[str]:
    """The keys that the user listed, and those of the BatchNorms' buffers."""
    _require_module(model)
    buffers = {key: x for key, x in model._saved().items() if isinstance(x, Buffer)}
    if not buffers.keys() >= set(listed):
        raise ValueError(
            f"running_means must list keys of the model's buffers, {list(buffers)}; got {listed}."
        )
    norms = [module for module in model.modules() if isinstance(module, BatchNorm)]
    theirs = {id(x) for n in norms for x in (n.running_mean, n.running_var, n.num_batches_tracked)}
    return {key for key, x in buffers.items() if key in listed or id(x) in theirs}


def _step(optimizer: Optimizer, gradients: dict[int, Array]) -> None:
    for i, p in enumerate(optimizer.parameters):
        p.grad = gradients[i].astype(p.dtype) if i in gradients else None
    optimizer.step()
    optimizer.zero_grad()


def _update_state(model: Module, part: _Sum) -> None:
    """Do to the model what `forward` did to the workers' copies."""
    if part.state is not None:
        Decoder(*part.state, rebuilding=False).load(model)
        return
    buffers = model._saved()
    for key, total in part.moves:
        old, move = buffers[key].numpy(), total / part.weight
        new = old + (move if old.dtype.kind == "f" else np.rint(move).astype(np.int64))
        assign(buffers[key], np.asarray(new, old.dtype))


class _Job(NamedTuple):
    """What every worker gets."""

    model: Module
    loss: Loss
    parameters: Sequence[Tensor]  # to differentiate in
    seed: int | None = None  # for dropout; with none, the model is in evaluation mode
    running_means: Collection[str] = ()
    is_one_chunk: bool = False  # whether each step has one chunk


class _Sum(NamedTuple):
    """Sums over some rows. The gradients are listed by their parameters' positions."""

    weight: float = 0.0
    loss: float = 0.0
    gradients: tuple[tuple[int, Array], ...] = ()
    moves: tuple[tuple[str, Array], ...] = ()  # of the running means, by their keys
    state: tuple[list[Entry], dict[str, Array]] | None = None  # the model after a single chunk

    def mean(self) -> tuple[float, dict[int, Array]]:
        if not self.weight:
            raise ValueError("the sample weights are all 0, so the risk is 0/0. Make one positive.")
        return self.loss / self.weight, {i: g / self.weight for i, g in self.gradients}


def _add(*parts: _Sum) -> _Sum:
    weights, losses, gradients, moves, _ = zip(*parts, strict=True)
    return _Sum(sum(weights), sum(losses), _by_key(gradients), _by_key(moves))


def _by_key(parts: Iterable[Iterable[tuple[Key, Array]]]) -> tuple[tuple[Key, Array], ...]:
    totals: dict[Key, Array] = {}
    with np.errstate(all="ignore"):
        for key, array in chain.from_iterable(parts):
            totals[key] = totals.get(key, 0) + array
    return tuple(totals.items())


def _chunks(x: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> list[Chunk]:
    """x's chunks of rows, with the same rows of y and of the weights. Empty ones are left out."""
    given = {"x": x, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    for name, array in given.items():
        refuse_gaps(name, array)
    arrays = {name: da.asanyarray(array) for name, array in given.items()}
    for name, array in arrays.items():
        if math.isnan(array.size):
            raise ValueError(f"{name} has chunks of unknown size. Call its compute_chunk_sizes().")
        if not array.ndim or not len(array) or len(array) != len(arrays["x"]):
            raise ValueError(
                f"x has shape {arrays['x'].shape} and {name} {array.shape}. Give at least one "
                "example, with one row in both."
            )
    lengths = arrays["x"].chunks[0]
    aligned = [a.rechunk((lengths, *a.shape[1:])).to_delayed().ravel() for a in arrays.values()]
    starts = np.cumsum([0, *lengths]).tolist()
    return [(starts[i], *(blocks[i] for blocks in aligned)) for i, n in enumerate(lengths) if n]


def _require_module(model: object) -> None:
    if not isinstance(model, Module):
        raise TypeError(f"the model must be an nn.Module, got {type(model).__name__}.")


def _total(job: _Job, chunks: list[Chunk]) -> _Sum:
    _require_module(job.model)
    # As bytes, so that each task makes a copy of its own, even where tasks are threads.
    packed = delayed(cloudpickle.dumps(job), traverse=False)
    parts = [delayed(_chunk_sum)(packed, *chunk) for chunk in chunks]
    while len(parts) > 1:
        parts = [delayed(_add)(*parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return parts[0].compute()


def _chunk_sum(packed: bytes, start: int, *blocks: ArrayLike) -> _Sum:
    """One chunk's contribution. This is what runs on a worker."""
    job: _Job = cloudpickle.loads(packed)
    arrays = []
    for name, block in zip(("x", "y", "sample_weight"), blocks, strict=False):
        arrays.append(table(name, block))
        require_finite(f"the chunk of {name} that starts at row {start}", arrays[-1])
    x, y, *weights = arrays
    if weights and not weights[0].any():
        return _Sum()
    weight = float(weights[0].sum(dtype=float)) if weights else float(len(x))

    def chunk_sum() -> _Sum:
        with np.errstate(all="ignore"), nullcontext() if job.parameters else no_grad():
            value = loss_of(job.loss, job.model(as_input(x)), y, *weights)
            found = enumerate(
                _gradients(value, job.model, job.parameters) if job.parameters else ()
            )
            sums = tuple((i, weight * np.asarray(g, float)) for i, g in found if g is not None)
        return _Sum(weight, weight * numbers(value).item(), sums)

    if job.seed is None:
        with evaluation_mode():
            return chunk_sum()
    rng = np.random.default_rng([job.seed, start])
    for key in random_keys(job.model):
        assign(key, rng.integers(2**62))
    means = {
        key: (b, b.numpy()) for key, b in job.model._saved().items() if key in job.running_means
    }
    before = _marks(job)
    with training_mode(job.model), seeded(rng):
        part = chunk_sum()
    after = _marks(job)
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    if not changed:
        moves = [(key, b.numpy().astype(float) - old) for key, (b, old) in means.items()]
        return part._replace(moves=tuple((key, weight * move) for key, move in moves))
    if job.is_one_chunk and not changed[-1].startswith("<loss>"):
        return part._replace(state=encode(job.model))
    raise ValueError(
        f"forward changes {changed[-1]!r} on each worker's own copy, and these changes cannot be "
        "combined. For state in the model, pass chunks_per_step=1. If it is a Buffer with a "
        "running mean, list its key in running_means. If the output does not depend on it, list "
        "it in its module's `not_saved`."
    )


def _marks(job: _Job) -> dict[str, object]:
    """For each part of the state but the running means, something that changes when it does."""
    means = {id(x) for key, x in job.model._saved().items() if key in job.running_means}
    parts = list(walk({"": job.model, "<loss>": modules_of(job.loss)}))
    holders = {id(x) for _, x, held in parts if held is not None}
    marks: dict[str, object] = {}
    for key, holder, held in parts:
        for name, x in (held or {}).items():
            if id(x) in holders or id(x) in means or isinstance(x, RandomKey):
                mark: object = type(x)
            else:
                mark = cloudpickle.dumps(x.numpy() if isinstance(x, Tensor) else x)
            marks[key_in(key, holder, name)] = mark
    return marks


def _gradients(value: object, model: Module, parameters: Sequence[Tensor]) -> list[Array | None]:
    if not isinstance(value, Tensor) or value.size != 1 or not value.requires_grad:
        raise ValueError(
            f"the loss must return a tracked Tensor with one entry, got {value!r}. Compute a mean "
            "from the model's output with ag's ops, and leave a layer unfrozen."
        )
    # An imported module's global is not copied with the model, so its gradient would be lost.
    if tracked_leaves([value]) - {*model.parameters(), *parameters}:
        raise ValueError(
            "the loss uses a tracked Tensor that is not among the parameters sent to the workers. "
            "Keep it in the model, or freeze it. If it is in the model, let the loss reach it "
            "through a closure or an attribute, and not an imported module's global."
        )
    return gradients(value, parameters)
