"""Matrix products."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ..engine.operand import shape_of
from .defining import define
from .shapes import _reshape, _transpose
from .signatures import Data, typed
from .views import Cut, view


@typed
def matrix_transpose(x: Data) -> Any:
    """Swap the last two axes.

    Parameters
    ----------
    x : array of shape (..., m, n)
        A matrix, or a stack of matrices.

    Returns
    -------
    array of shape (..., n, m)

    Examples
    --------
    >>> ag.matrix_transpose(np.ones((5, 2, 3))).shape
    (5, 3, 2)
    """
    n = len(shape_of(x))
    if n < 2:
        raise ValueError(f"expected a matrix or a stack of matrices, got shape {shape_of(x)}.")
    return view(x, Cut(partial(_transpose, axes=(*range(n - 2), n - 1, n - 2))))


def _column(x: Any) -> Any:
    return _reshape(x, shape=(*shape_of(x), 1))


def _row(x: Any) -> Any:
    shape = shape_of(x)
    return _reshape(x, shape=(*shape[:-1], 1, shape[-1]))


def _matmul_left(g: Any, y: Any, a: Any, b: Any) -> Any:
    if b.ndim == 1:
        return g * b if a.ndim == 1 else _column(g) * b
    if a.ndim == 1:
        return b @ g if b.ndim == 2 else (b @ _column(g))[..., 0]
    return g @ matrix_transpose(b)


def _matmul_right(g: Any, y: Any, a: Any, b: Any) -> Any:
    if a.ndim == 1:
        return g * a if b.ndim == 1 else _column(a) * _row(g)
    if b.ndim == 1:
        return g @ a if a.ndim == 2 else (_row(g) @ a)[..., 0, :]
    if b.ndim == 2 and a.ndim > 2:  # the same b is used for the whole stack
        rows = math.prod(a.shape[:-1])
        a, g = _reshape(a, shape=(rows, b.shape[0])), _reshape(g, shape=(rows, b.shape[1]))
    return matrix_transpose(a) @ g


def mismatch(a: Any, b: Any) -> ValueError:
    return ValueError(
        f"matmul: cannot multiply shapes {shape_of(a)} and {shape_of(b)}. `a @ b` takes "
        "(..., n, k) and (..., k, m), or vectors of length k. Transpose one with .T, or use `*` "
        "to multiply entry by entry."
    )


def _matmul(a: Any, b: Any) -> Any:
    try:
        return np.matmul(a, b)
    except ValueError:
        raise mismatch(a, b) from None


matmul = define("matmul", "bilinear", _matmul, _matmul_left, _matmul_right, costly=True)


def _matmul_t_weight(g: Any, y: Any, x: Any, w: Any) -> Any:
    if x.ndim != 2:
        g, x = _reshape(g, shape=(-1, w.shape[0])), _reshape(x, shape=(-1, w.shape[1]))
    return g.T @ x


# This is one op, so that the gradient of w has the same memory layout as w.
matmul_t = define(
    "matmul_t",
    "bilinear",
    lambda x, w: x.dot(w.T) if x.ndim == 2 else np.matmul(x, w.T),
    lambda g, y, x, w: g @ w,
    _matmul_t_weight,
    costly=True,
)
