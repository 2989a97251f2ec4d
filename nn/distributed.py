"""The empirical risk and its gradient over Dask arrays, computed where the chunks lie.

The risk is a mean over rows, so each chunk adds its own sum, and so does its gradient. Only weights
and gradients travel. Dask does the rest, on whichever scheduler or cluster is current.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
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
from autograd_core.engine.graph import ancestors, backpropagate
from autograd_core.tracing import state

from .checks import whole
from .modules.module import Module, RandomKey
from .probability.arithmetic import numbers
from .training.examples import Array, require_finite, table
from .training.history import History
from .training.metrics import as_input
from .training.optimizers import Optimizer
from .training.trainer import DivergenceError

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
    `nn.fit`, an epoch happens whole or not at all. Returns the `History`.
    """
    epochs, chunks = whole("epochs", epochs, least=0), _chunks(x, y, sample_weight)
    size = len(chunks) if chunks_per_step is None else whole("chunks_per_step", chunks_per_step)
    seed = None if seed is None else whole("seed", seed, least=0)
    tensors = [*optimizer.parameters, *optimizer._state().values()]
    history = History()
    for epoch in range(1, epochs + 1):
        steps, before = optimizer.steps, [tensor.numpy() for tensor in tensors]
        rng = np.random.default_rng(None if seed is None else [seed, steps])
        order = rng.permutation(len(chunks)) if size < len(chunks) else np.arange(len(chunks))
        seen = _Sum()
        try:
            for start in range(0, len(chunks), size):
                job = _Job(model, loss, optimizer.parameters, seed=int(rng.integers(2**62)))
                part = _total(job, [chunks[i] for i in order[start : start + size]])
                if part.weight:
                    _step(optimizer, part.mean()[1])
                seen = _add(seen, _Sum(part.weight, part.loss))
            value = seen.mean()[0]
            if not (math.isfinite(value) and all(np.isfinite(t._data).all() for t in tensors)):
                error = DivergenceError(
                    f"training diverged in epoch {epoch}, and the weights are back as they were "
                    f"before it. Lower lr (now {optimizer.lr:g}), or standardise the data."
                )
                history.stopped, error.history = "diverged", history
                raise error
        except BaseException:
            optimizer.steps = steps
            for tensor, array in zip(tensors, before, strict=True):
                state.assign(tensor, array)
            raise
        finally:
            optimizer.zero_grad()
        history.loss.append(value)
    return history


def _step(optimizer: Optimizer, gradients: dict[int, Array]) -> None:
    with np.errstate(all="ignore"):  # an overflow is reported as divergence
        for i, p in enumerate(optimizer.parameters):
            p.grad = gradients[i].astype(p.dtype) if i in gradients else None
        optimizer.step()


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

    def mean(self) -> tuple[float, dict[int, Array]]:
        if not self.weight:
            raise ValueError("the sample weights are all 0, so the risk is 0/0. Make one positive.")
        return self.loss / self.weight, {i: g / self.weight for i, g in self.gradients}


def _add(*parts: _Sum) -> _Sum:
    gradients: dict[int, Array] = {}
    with np.errstate(all="ignore"):
        for i, g in chain.from_iterable(part.gradients for part in parts):
            gradients[i] = gradients.get(i, 0) + g
    weight, loss = sum(part.weight for part in parts), sum(part.loss for part in parts)
    return _Sum(weight, loss, tuple(gradients.items()))


def _chunks(x: Any, y: Any, sample_weight: Any) -> list[tuple[Any, ...]]:
    """The first row's number and the lazy arrays, for each of x's chunks of rows that has any."""
    given = {"x": x, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    arrays = {name: da.asarray(array) for name, array in given.items()}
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
            state.assign(key, rng.integers(2**62))

    def mean_loss() -> Any:
        return loss(model(as_input(x)), y, **({"sample_weight": weights[0]} if weights else {}))

    with np.errstate(all="ignore"):
        if not parameters:
            with no_grad():
                return _Sum(weight, weight * numbers(mean_loss()).item())
        value = mean_loss()
        found = _gradients(value, model, parameters)
        gradients = tuple((i, weight * np.asarray(g, float)) for i, g in found if g is not None)
        return _Sum(weight, weight * value.item(), gradients)


def _gradients(value: Any, model: Module, parameters: Sequence[Tensor]) -> list[tuple[int, Any]]:
    if not isinstance(value, Tensor) or value.size != 1 or not value.requires_grad:
        raise ValueError(
            f"the loss must return a tracked Tensor with one entry, got {value!r}. Compute a mean "
            "from the model's output with ag's ops, and leave a layer unfrozen."
        )
    nodes, own = ancestors([value]), {*model.parameters(), *parameters}
    # An imported module's global is not copied with the model, so its gradient would be lost.
    if any(node.op is None and node.requires_grad and node not in own for node in nodes):
        raise ValueError(
            "the loss uses a tracked Tensor that is not among the parameters sent to the workers. "
            "Keep it in the model, or freeze it. If it is in the model, let the loss reach it "
            "through a closure or an attribute, and not an imported module's global."
        )
    found = backpropagate(nodes, {value: value._fit(1.0)})
    return [(i, found.get(p)) for i, p in enumerate(parameters)]
