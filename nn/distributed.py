"""The empirical risk and its gradient over Dask arrays, computed where the chunks lie.

The risk is a mean over rows, so each chunk adds its own sum, and so does its gradient. Only
weights, gradients and buffers travel. Dask does the rest, on the current scheduler or cluster.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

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

from .checks import Array, refuse_gaps, warn, whole
from .modules.functional import tracked_leaves
from .modules.module import Module, RandomKey
from .optim.optimizer import Optimizer, is_setting
from .probability.arithmetic import numbers
from .probability.draws import seeded
from .training.examples import as_input, require_finite, table
from .training.history import History
from .training.step import loss_of
from .training.trainer import Trainer

__all__ = ["fit", "risk", "risk_and_gradient"]

Loss = Callable[..., Any]
FAN_IN = 8  # sums that one task adds, so that no worker holds every chunk's gradient at once


def risk(model: Module, loss: Loss, x: Any, y: Any, *, sample_weight: Any = None) -> float:
    """The mean loss over all the rows of Dask arrays, with the model in evaluation mode."""
    return _total(_Job(model, loss, []), _chunks(x, y, sample_weight)).mean()[0]


def risk_and_gradient(
    model: Module, loss: Loss, x: Any, y: Any, *, sample_weight: Any = None
) -> tuple[float, dict[str, Array]]:
    """`risk`, and its gradient in each parameter that it trains, under `state_dict`'s keys."""
    named = dict(model.named_parameters())
    job = _Job(model, loss, list(named.values()))
    value, gradients = _total(job, _chunks(x, y, sample_weight)).mean()
    keys = list(named)
    return value, {keys[i]: g.astype(job.parameters[i].dtype) for i, g in gradients.items()}


def fit(
    model: Module,
    loss: Loss,
    optimizer: Optimizer,
    x: Any,
    y: Any,
    epochs: int = 10,
    *,
    chunks_per_step: int | None = None,
    seed: int | None = None,
    sample_weight: Any = None,
) -> History:
    """Train on Dask arrays: the workers find each gradient, and the optimizer steps here.

    A step uses all the chunks, or `chunks_per_step` of them in a new order each epoch. As in
    `nn.fit`, an epoch happens whole or not at all. A buffer moves by the mean, over the rows, of
    what each chunk did to it. Returns the `History`.
    """
    epochs, chunks = whole("epochs", epochs, least=0), _chunks(x, y, sample_weight)
    size = len(chunks) if chunks_per_step is None else whole("chunks_per_step", chunks_per_step)
    seed = None if seed is None else whole("seed", seed, least=0)
    is_told = False

    def advance(most: int) -> list[float]:
        nonlocal is_told
        rng = np.random.default_rng(None if seed is None else [seed, optimizer.steps])
        order = rng.permutation(len(chunks)) if size < len(chunks) else np.arange(len(chunks))
        seen = _Sum()
        for start in range(0, len(chunks), size):
            job = _Job(model, loss, optimizer.parameters, seed=int(rng.integers(2**62)))
            part = _total(job, [chunks[i] for i in order[start : start + size]])
            if part.lost and not is_told:
                is_told = True
                warn(
                    f"forward changes {', '.join(sorted(part.lost))} on the workers' copies of the "
                    "model, and that stays there. Keep state in an nn.Buffer, and assign to it."
                )
            if part.weight:
                _step(optimizer, part.mean()[1])
                _move_state(model, part)
            seen = _add(seen, _Sum(part.weight, part.loss))
        return [seen.mean()[0]]

    return Trainer(model, optimizer).run(advance, epochs)


def _step(optimizer: Optimizer, gradients: dict[int, Array]) -> None:
    for i, p in enumerate(optimizer.parameters):
        p.grad = gradients[i].astype(p.dtype) if i in gradients else None
    optimizer.step()
    optimizer.zero_grad()


def _state(model: Module) -> dict[str, Tensor]:
    parameters = set(model.parameters())
    return {key: x for key, x in model._saved().items() if x not in parameters}


def _move_state(model: Module, part: _Sum) -> None:
    state = _state(model)
    for key, total in part.moves:
        old, move = state[key].numpy(), total / part.weight
        new = old + (move if old.dtype.kind == "f" else np.rint(move).astype(np.int64))
        assign(state[key], np.asarray(new, old.dtype))


class _Job(NamedTuple):
    model: Module
    loss: Loss
    parameters: Sequence[Tensor]  # to differentiate in
    seed: int | None = None  # for dropout; with none, the model is in evaluation mode


class _Sum(NamedTuple):
    """Sums over some rows. The gradients are listed by their parameters' positions."""

    weight: float = 0.0
    loss: float = 0.0
    gradients: tuple[tuple[int, Array], ...] = ()
    moves: tuple[tuple[str, Array], ...] = ()  # of the buffers, by their keys
    lost: frozenset[str] = frozenset()  # attributes that changed, and are no Tensors

    def mean(self) -> tuple[float, dict[int, Array]]:
        if not self.weight:
            raise ValueError("the sample weights are all 0, so the risk is 0/0. Make one positive.")
        return self.loss / self.weight, {i: g / self.weight for i, g in self.gradients}


def _add(*parts: _Sum) -> _Sum:
    weights, losses, gradients, moves, lost = zip(*parts, strict=True)
    lost_anywhere = frozenset().union(*lost)
    return _Sum(sum(weights), sum(losses), _by_key(gradients), _by_key(moves), lost_anywhere)


def _by_key(parts: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    totals: dict[Any, Array] = {}
    with np.errstate(all="ignore"):
        for key, array in chain.from_iterable(parts):
            totals[key] = totals.get(key, 0) + array
    return tuple(totals.items())


def _chunks(x: Any, y: Any, sample_weight: Any) -> list[tuple[Any, ...]]:
    """The first row's number and the lazy arrays, for each of x's chunks of rows that has any."""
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


def _total(job: _Job, chunks: list[tuple[Any, ...]]) -> _Sum:
    if not isinstance(job.model, Module):
        raise TypeError(f"the model must be an nn.Module, got {type(job.model).__name__}.")
    # As bytes, so that each task makes a copy of its own, even where tasks are threads.
    packed = delayed(cloudpickle.dumps(job), traverse=False)
    parts = [delayed(_chunk_sum)(packed, *chunk) for chunk in chunks]
    while len(parts) > 1:
        parts = [delayed(_add)(*parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return parts[0].compute()


def _chunk_sum(packed: bytes, start: int, *blocks: Any) -> _Sum:
    """One chunk's share. This is what runs on a worker."""
    model, loss, parameters, seed = cloudpickle.loads(packed)
    arrays = []
    for name, block in zip(("x", "y", "sample_weight"), blocks, strict=False):
        arrays.append(table(name, block))
        require_finite(f"the chunk of {name} that starts at row {start}", arrays[-1])
    x, y, *weights = arrays
    if weights and not weights[0].any():
        return _Sum()
    weight = float(weights[0].sum(dtype=float)) if weights else float(len(x))

    model.train(seed is not None)
    rng = np.random.default_rng([seed or 0, start])
    for key in model._tensors().values():
        if isinstance(key, RandomKey):
            assign(key, rng.integers(2**62))

    def mean_loss() -> Any:
        return loss_of(loss, model(as_input(x)), y, *weights)

    with np.errstate(all="ignore"), nullcontext() if seed is None else seeded(rng):
        if not parameters:
            with no_grad():
                return _Sum(weight, weight * numbers(mean_loss()).item())
        state, others = {key: x.numpy() for key, x in _state(model).items()}, _others(model)
        value = mean_loss()
        found = enumerate(_gradients(value, model, parameters))
        shares = tuple((i, weight * np.asarray(g, float)) for i, g in found if g is not None)
        now = {key: x.numpy() for key, x in _state(model).items() if key in state}
        kept = [key for key, array in now.items() if array.shape == state[key].shape]
        moves = tuple(
            (key, weight * (now[key].astype(float) - state[key]))
            for key in kept
            if not np.array_equal(now[key], state[key], equal_nan=True)
        )
        lost = {key for key, x in _others(model).items() if x != others.get(key)}
        return _Sum(
            weight, weight * value.item(), shares, moves, frozenset(lost | state.keys() - kept)
        )


def _others(model: Module) -> dict[str, Any]:
    """Enough of the attributes that are neither modules nor state to see whether they change."""

    def mark(x: Any) -> Any:
        if isinstance(x, np.ndarray):
            return x.tobytes()
        if isinstance(x, np.random.Generator | np.random.RandomState | random.Random):
            return cloudpickle.dumps(x)
        return (
            x if is_setting(x) and x == x else len(x) if isinstance(x, list | dict | set) else None
        )

    return {
        f"{key}.{name}".lstrip("."): mark(x)
        for key, module in model._parts()
        if isinstance(module, Module)
        for name, x in vars(module).items()
    }


def _gradients(value: Any, model: Module, parameters: Sequence[Tensor]) -> list[Any]:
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
