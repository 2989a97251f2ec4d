"""Products with a constant SciPy sparse matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...engine.operand import Operand, as_array, pack, shape_of
from .. import products
from ..indexing import ARRAY, scatter
from ..reductions import sum
from ..signatures import Data, typed
from .arranging import moveaxis


@typed
def matmul(a: Data, b: Data) -> Any:
    """The matrix product `a @ b`. One side may be a constant SciPy sparse matrix.

    Parameters
    ----------
    a : array of shape (..., n, k) or (k,)
        The left factor.
    b : array of shape (..., k, m) or (k,)
        The right factor.

    Returns
    -------
    array of shape (..., n, m)
        A vector adds no axis to the result.

    Examples
    --------
    >>> from scipy import sparse
    >>> ag.matmul(sparse.eye_array(2), ag.Tensor([3.0, 4.0]))
    Tensor([3., 4.])
    """
    if not hasattr(type(a), "tocoo") and not hasattr(type(b), "tocoo"):
        return products.matmul(a, b)
    a, b = pack(a), pack(b)
    if not isinstance(a, Operand) and not isinstance(b, Operand):
        return a @ b
    left, right = shape_of(a), shape_of(b)
    if not left or not right or left[-1] != right[max(len(right) - 2, 0)]:
        raise products.mismatch(a, b)
    if hasattr(type(a), "tocoo"):
        return _sparse_product(a, b)
    if len(left) == 1 or len(right) == 1:
        return _sparse_product(b.T, a if len(left) == 1 else a.mT)
    return _sparse_product(b.T, a.mT).mT


def _sparse_product(sparse: Any, x: Any) -> Any:
    """Each stored entry takes its row of x, scales it, and adds it to its row of the result."""
    if sparse.ndim > 2:
        raise ValueError(f"matmul: expected a sparse vector or matrix, got shape {sparse.shape}.")
    entries, axis = sparse.tocoo(), max(x.ndim - 2, 0)
    x = moveaxis(x, axis, 0) if axis else x
    terms = x[entries.coords[-1]] * as_array(entries.data).reshape(-1, *[1] * (x.ndim - 1))
    if sparse.ndim == 1:
        return sum(terms, 0)
    shape = (sparse.shape[0], *x.shape[1:])
    product = scatter(terms, np.asarray(entries.coords[0]), pattern=(ARRAY,), shape=shape)
    return moveaxis(product, 0, axis) if axis else product
