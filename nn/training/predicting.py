"""A model's outputs as arrays."""

from __future__ import annotations

from functools import partial

import numpy as np

from autograd_core import Tensor, extend, ops
from autograd_core.extend import flatten, map_leaves, read, unflatten

from ..checks import Array
from ..modules.modes import evaluating
from ..modules.module import Module, scratch
from ..probability.arithmetic import numbers
from .examples import Data, Function, apply_model, examples, joined, pieces

SMALL = 2048  # an array of at most this many entries is never cut into pieces


def predict(model: Function, x: Data, compile: bool = False) -> Array:
    """Compute the model's outputs in evaluation mode, without recording a graph.

    Large inputs are run a few rows at a time. Several threads may predict with one model.

    Parameters
    ----------
    model : Module or callable
        Every module that runs is in evaluation mode, also inside a plain function.
    x : array_like of shape (examples, ...), or a tuple or dict of those
        The inputs. If the model was fitted on a DataFrame, columns are taken by name.
    compile : bool
        Whether to run a Module as native code. The first call for each shape is slow, and later
        calls are much faster on small inputs. The results may differ in their last digits.

    Returns
    -------
    array of shape (examples, ...)
        If the model returns a tuple or a dict of outputs, so does `predict`.

    Examples
    --------
    >>> nn.predict(nn.MLP([4, 8, 3], dropout=0.5), np.ones((5, 4))).shape
    (5, 3)
    """
    outputs = _compiled(model) if compile else partial(_outputs, model)
    if compile and type(x) is np.ndarray and x.dtype.kind == "f" and x.ndim and 0 < x.size <= SMALL:
        return outputs(x)  # the compiled code checks the entries, faster than `examples` does
    data = examples(x, None, model=model)
    whole = unflatten(data.structure, data.arrays)[0]
    if flatten(whole)[1] is None and whole.ndim == 1:  # perhaps one example, so it must not be cut
        return outputs(whole)
    parts = pieces(len(data.rows), *data.arrays)
    return joined([outputs(data.batch(rows)[0]) for rows in parts])


def _outputs(model: Function, x: Data) -> Array:
    with evaluating():
        return map_leaves(numbers, apply_model(model, x))


def _compiled(model: Function) -> Function:
    """`_outputs` as a compiled function, which the model keeps for later calls."""
    if not isinstance(model, Module):
        raise TypeError(
            f"predict(compile=True) keeps the compiled code with an nn.Module, and got a "
            f"{type(model).__name__}. Wrap it in a Module, or compile it yourself with ag.jit."
        )
    kept = scratch(model)
    if "predict" not in kept:
        kept["predict"] = extend.Jitted(partial(_traced_outputs, model), falls_back=True)
    return kept["predict"]


def _traced_outputs(model: Module, x: Data) -> Array:
    for array in flatten(x)[0]:
        message = "x has {}. Drop that row, or fill in the value."
        extend.require(ops.isfinite(array), array, message=message)
    with evaluating():
        output = apply_model(model, x)
    return map_leaves(lambda y: read(y) if isinstance(y, Tensor) else y, output)
