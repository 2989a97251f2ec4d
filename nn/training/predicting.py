"""A model's outputs as arrays: eagerly at first, and compiled once it is asked again and again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograd_core.extend import flatten, map_leaves, unflatten

from ..checks import Array
from ..modules.module import evaluating
from ..probability.arithmetic import numbers
from .examples import apply_model, examples, joined, pieces


def predict(model: Callable[..., Any], x: Any) -> Array:
    """The model's outputs as an array: in evaluation mode, with no graph, a few rows at a time.

    x may be a tuple or a dict of arrays, and several outputs come back as the model nests them.
    """
    data = examples(x, None, model=model)
    x = unflatten(data.structure, data.arrays)[0]
    with evaluating(model):
        if flatten(x)[1] is None and x.ndim == 1:  # perhaps one example, which must not be cut up
            return map_leaves(numbers, apply_model(model, x))
        parts = (data.batch(rows)[0] for rows in pieces(len(data.rows), *data.arrays))
        return joined([map_leaves(numbers, apply_model(model, part)) for part in parts])
