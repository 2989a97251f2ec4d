"""Functions of a whole tree of arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .. import ops, trees
from ..engine.operand import FLOAT64, dtype_of, is_weak, pack, shape_of
from ..ops.logic import require
from ..ops.views import separate
from .carries import numeric_leaves

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ..ops.signatures import Data

Tree = TypeVar("Tree")


def stop_gradient(x: Tree) -> Tree:
    """Treat x as a constant, so that no derivative passes through it.

    Parameters
    ----------
    x : number, array, Tensor, or tree of them
        Of any shape.

    Returns
    -------
    number, array, Tensor, or tree of them
        The same values, not tracked.

    Examples
    --------
    >>> ag.grad(lambda x: x * ag.stop_gradient(x))(3.0)
    3.0
    """
    leaves, structure = numeric_leaves("stop_gradient", "x", x)
    return trees.unflatten(structure, map(ops.stop_gradient, leaves))


def flatten(tree: Tree) -> tuple[NDArray[Any], Callable[[Data], Tree]]:
    """Join all the entries of a tree into one vector of floats, as SciPy's optimizers need.

    Both directions can be differentiated and compiled.

    Parameters
    ----------
    tree : number, array, or nested lists, tuples and dicts of them
        With n entries in all.

    Returns
    -------
    vector : array, shape (n,)
        The entries, in order.
    unflatten : callable
        Turns such a vector into such a tree. Arrays get their own types back, and Python numbers
        come back as floats.

    Examples
    --------
    >>> vector, unflatten = ag.flatten({"w": np.ones(2), "b": 0.5})
    >>> vector, unflatten(2 * vector)
    (array([1. , 1. , 0.5]), {'w': array([2., 2.]), 'b': 1.0})
    """
    leaves, structure = numeric_leaves("flatten", "the leaves", tree)
    kinds = [(shape_of(x), None if is_weak(x) else dtype_of(x)) for x in leaves]
    ends = list(accumulate((math.prod(shape) for shape, _ in kinds), initial=0))
    dtype = np.result_type(np.float32, *(FLOAT64 if own is None else own for _, own in kinds))
    pieces = [ops.astype(ops.reshape(x, math.prod(shape_of(x))), dtype) for x in leaves]

    def unflatten(vector: Any) -> Tree:
        vector = pack(vector)
        if shape_of(vector) != (ends[-1],):
            raise ValueError(
                f"unflatten: the tree has {ends[-1]} entries, so it needs a vector of shape "
                f"({ends[-1]},); got shape {shape_of(vector)}. For a stack of vectors, use ag.vmap."
            )
        spans = zip(ends, ends[1:], kinds, strict=False)
        return trees.unflatten(structure, [_leaf(vector[a:b], *kind) for a, b, kind in spans])

    return ops.concatenate(pieces or [np.zeros(0)]), unflatten


def _leaf(entries: Any, shape: tuple[int, ...], dtype: np.dtype[Any] | None) -> Any:
    entries = ops.reshape(entries, shape)
    if dtype is None:
        return ops.item(entries)
    leaf = ops.astype(entries, dtype)
    if dtype.kind != "f":
        message = f"unflatten: a leaf of {dtype} cannot hold {{}}. Give flatten floats instead."
        require(leaf == entries, entries, message=message)
    # A copy, because SciPy's optimizers overwrite their vectors.
    return leaf.copy() if type(leaf) is np.ndarray else separate(leaf, [])
