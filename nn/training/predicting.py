"""A model's outputs as arrays: eagerly at first, and compiled once it is asked again and again."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from numpy import ndarray

from autograd_core import Tensor, extend, ops
from autograd_core.extend import flatten, map_leaves, read, unflatten

from ..checks import Array
from ..modules.module import Module, evaluating, scratch
from ..probability.arithmetic import numbers
from .examples import apply_model, examples, joined, pieces

# Calls in a row, on one shape, before compiling. Whoever predicts row by row will go on doing so,
# while a batch has to repay the compiler first.
CALLS_OF_A_ROW, CALLS_OF_A_BATCH = 32, 4096


def predict(model: Callable[..., Any], x: Any) -> Array:
    """The model's outputs as an array: in evaluation mode, with no graph, a few rows at a time.

    x may be a tuple or a dict of arrays, and several outputs come back as the model nests them.
    A Module that is asked about small arrays of one shape again and again is compiled for it.
    """
    if type(x) is not ndarray or not isinstance(model, Module):
        return _eagerly(model, x)
    try:
        compiled = model._scratch[x.shape]
    except (AttributeError, KeyError):
        output = _eagerly(model, x)
        _count_call(model, x)
        return output
    if compiled is not None:
        try:
            return compiled(x)
        except Exception:  # Python decides: either it raises too, or this model stays eager
            pass
    output = _eagerly(model, x)
    model._scratch[x.shape] = None
    return output


def _eagerly(model: Callable[..., Any], x: Any) -> Any:
    data = examples(x, None, model=model)
    x = unflatten(data.structure, data.arrays)[0]
    with evaluating(model):
        if flatten(x)[1] is None and x.ndim == 1:  # perhaps one example, which must not be cut up
            return map_leaves(numbers, apply_model(model, x))
        parts = (data.batch(rows)[0] for rows in pieces(len(data.rows), *data.arrays))
        return joined([map_leaves(numbers, apply_model(model, part)) for part in parts])


def _count_call(model: Module, x: Array) -> None:
    shelf = scratch(model)
    shape, calls = shelf.get("calls", (None, 0))
    shelf["calls"] = x.shape, (calls := calls + 1 if shape == x.shape else 1)
    if calls < (CALLS_OF_A_ROW if x.ndim == 1 or len(x) == 1 else CALLS_OF_A_BATCH):
        return
    is_one_piece = next(pieces(len(x), x)).stop >= len(x)
    if "predict" not in shelf and find_spec("llvmlite") and extend.can_compile():
        shelf["predict"] = extend.Jitted(_as_one_function(model), strict=True)
    shelf[x.shape] = shelf.get("predict") if is_one_piece else None


def _as_one_function(model: Module) -> Callable[[Any], Any]:
    def outputs(x: Any) -> Any:
        extend.require(ops.isfinite(x), x, message="x has {}. Drop that row, or fill in the value.")
        with evaluating(model):
            output = apply_model(model, x)
        return map_leaves(lambda y: read(y) if isinstance(y, Tensor) else y, output)

    return outputs
