"""Polynomials, as vectors of coefficients with the highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import dtype_of, pack, shape_of
from ..factors import qr, qr_factors
from ..matrices import solve_triangular
from ..signatures import Data, typed

__all__ = ["polyadd", "polyder", "polyfit", "polyint", "polysub", "polyval", "vander"]


@typed
def polyval(p: Data, x: Data) -> Any:
    """The value of a polynomial.

    Parameters
    ----------
    x : array of any shape
        Where to evaluate it. The result has this shape.

    Examples
    --------
    >>> ag.polyval([1, 0, -1], [2, 3])
    array([3, 8])
    """
    x = pack(x)
    value: Any = np.zeros(shape_of(x), dtype_of(x))
    for coefficient in pack(p)[:, None]:  # as arrays, since NumPy lets float64 ones widen x
        value = value * x + ops.reshape(coefficient, shape_of(coefficient)[1:])
    return value


@typed
def vander(x: Data, N: int | None = None, increasing: bool = False) -> Any:
    """The Vandermonde matrix: each row holds the powers of one entry of x.

    Parameters
    ----------
    x : array of shape (n,)
        The entries.
    N : int or None
        The number of columns. None means n.
    increasing : bool
        Whether the powers go from 0 up, instead of down to 0.

    Returns
    -------
    array of shape (n, N)

    Examples
    --------
    >>> ag.vander([2, 3], 3)
    array([[4, 2, 1],
           [9, 3, 1]])
    """
    if len(shape_of(x)) != 1:
        raise ValueError(f"vander: expected a vector, got shape {shape_of(x)}.")
    dtype = np.promote_types(dtype_of(x), int)
    exponents = np.arange(shape_of(x)[0] if N is None else N, dtype=dtype)
    return ops.astype(x, dtype)[:, None] ** (exponents if increasing else exponents[::-1])


@typed
def polyadd(a1: Data, a2: Data) -> Any:
    """The coefficients of the sum of two polynomials.

    Parameters
    ----------
    a1, a2 : vectors
        The coefficients, with the highest power first.

    Examples
    --------
    >>> ag.polyadd([1, 2, 3], [1, 1])
    array([1, 3, 4])
    """
    a, b = ops.atleast_1d(a1), ops.atleast_1d(a2)
    return ops.pad(a, (max(len(b) - len(a), 0), 0)) + ops.pad(b, (max(len(a) - len(b), 0), 0))


@typed
def polysub(a1: Data, a2: Data) -> Any:
    """The coefficients of the difference of two polynomials.

    Parameters
    ----------
    a1, a2 : vectors
        The coefficients, with the highest power first.

    Examples
    --------
    >>> ag.polysub([1, 2, 3], [1, 1])
    array([1, 1, 2])
    """
    return polyadd(a1, ops.negative(a2))


@typed
def polyder(p: Data, m: int = 1) -> Any:
    """The coefficients of a polynomial's derivative.

    Parameters
    ----------
    m : int
        How many times to differentiate.

    Examples
    --------
    >>> ag.polyder([1, 2, 3])
    array([2, 2])
    """
    if m < 0:
        raise ValueError(f"polyder: m must be 0 or more, got {m}. Use polyint to integrate.")
    p = pack(p)
    for _ in range(m):
        p = ops.astype(p[:-1], np.result_type(p.dtype, np.int64)) * np.arange(len(p) - 1, 0, -1)
    return p


@typed
def polyint(p: Data, m: int = 1) -> Any:
    """The coefficients of a polynomial's integral from 0.

    Parameters
    ----------
    m : int
        How many times to integrate.

    Examples
    --------
    >>> ag.polyint([2, 2])
    array([1., 2., 0.])
    """
    if m < 0:
        raise ValueError(f"polyint: m must be 0 or more, got {m}. Use polyder to differentiate.")
    p = pack(p)
    for _ in range(m):
        p = ops.append(p / np.arange(len(p), 0.0, -1), 0.0)
    return p


@typed
def polyfit(x: Data, y: Data, deg: int, *, w: Data | None = None) -> Any:
    """Fit a polynomial to points by least squares.

    Parameters
    ----------
    x : array of shape (n,)
        The points.
    y : array of shape (n,) or (n, k)
        The values at the points. Each column gets its own polynomial.
    deg : int
        The degree, which must be less than n.
    w : array of shape (n,), or None
        Weights. They multiply the residuals before these are squared.

    Returns
    -------
    array of shape (deg + 1,) or (deg + 1, k)
        The coefficients, with the highest power first.

    Examples
    --------
    >>> ag.polyfit([0, 1, 2], [1, 3, 5], 1)
    array([2., 1.])
    """
    x, y = ops.astype(x, float), ops.astype(y, float)
    if x.ndim != 1 or y.ndim not in (1, 2) or len(x) != len(y) or not 0 <= deg < len(x):
        raise ValueError(
            f"polyfit: degree {deg} needs more points than that, as shapes (n,) and (n,) or "
            f"(n, k). Got {x.shape} and {y.shape}."
        )
    weights = 1.0 if w is None else ops.expand_dims(w, 1)
    design = vander(x, deg + 1) * weights
    q, r, _ = qr_factors(qr(design, full=False), design.shape, False)
    pivots = abs(ops.diagonal(r)) / ops.sqrt(ops.sum(r * r, 0))
    message = f"polyfit: too few distinct points for a polynomial of degree {deg}. Lower it."
    ops.require(pivots > len(x) * 2.0**-52, pivots, message=message)
    fit = solve_triangular(r, q.T @ (ops.reshape(y, (len(y), -1)) * weights), lower=False)
    return ops.reshape(fit, (deg + 1, *y.shape[1:]))
