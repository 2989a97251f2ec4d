"""New Tensors to fill. Unlike NumPy's arrays, they accept tracked values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..engine.operand import dtype_of
from ..ops.signatures import Data
from .tensor import Tensor


def zeros(shape: int | Sequence[int], dtype: DTypeLike = float) -> Tensor:
    """A Tensor of zeros, to which you can assign tracked values.

    Parameters
    ----------
    shape : int or tuple of int
        The length of each axis.
    dtype : type
        The type of the entries.

    Examples
    --------
    >>> def f(x):
    ...     y = ag.zeros(2)
    ...     y[1] = 3 * x
    ...     return y.sum()
    >>> ag.grad(f)(1.0)
    3.0
    """
    return Tensor(np.zeros(shape, dtype))


def ones(shape: int | Sequence[int], dtype: DTypeLike = float) -> Tensor:
    """A Tensor of ones, to which you can assign tracked values.

    Parameters
    ----------
    shape : int or tuple of int
        The length of each axis.
    dtype : type
        The type of the entries.

    Examples
    --------
    >>> ag.ones(2)
    Tensor([1., 1.])
    """
    return Tensor(np.ones(shape, dtype))


def full(shape: int | Sequence[int], fill_value: Data, dtype: DTypeLike | None = None) -> Tensor:
    """A Tensor with one value in every entry.

    Parameters
    ----------
    shape : int or tuple of int
        The length of each axis.
    fill_value : number, or array that broadcasts to `shape`
        It may be tracked.
    dtype : type, optional
        The type of the entries. By default, that of `fill_value`.

    Examples
    --------
    >>> ag.full(2, 0.5)
    Tensor([0.5, 0.5])
    """
    result = zeros(shape, dtype_of(fill_value) if dtype is None else dtype)
    result[...] = fill_value
    return result


def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float) -> Tensor:
    """A matrix with ones on a diagonal and zeros elsewhere, to which you can assign tracked values.

    Parameters
    ----------
    N : int
        The number of rows.
    M : int, optional
        The number of columns. By default, N.
    k : int
        The diagonal: 0 is the main one, and positive numbers lie above it.
    dtype : type
        The type of the entries.

    Examples
    --------
    >>> ag.eye(1, 2)
    Tensor([[1., 0.]])
    """
    return Tensor(np.eye(N, M, k, dtype))
