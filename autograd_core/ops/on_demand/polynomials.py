"""Polynomials, as vectors of coefficients with the highest power first."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import ops
from ...engine.operand import dtype_of, pack, shape_of
from ..factors import qr, qr_factors
from ..matrices import solve_triangular
from ..signatures import typed

__all__ = ["polyadd", "polyder", "polyfit", "polyint", "polysub", "polyval", "vander"]


@typed
def polyval(p: Any, x: Any) -> Any:
    """The polynomial with the coefficients p, highest power first, at x."""
    x = pack(x)
    value: Any = np.zeros(shape_of(x), dtype_of(x))
    for coefficient in pack(p)[:, None]:  # as arrays, since NumPy lets float64 ones widen x
        value = value * x + ops.reshape(coefficient, shape_of(coefficient)[1:])
    return value


@typed
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    """The first N powers of each entry of a vector, in a row."""
    if len(shape_of(x)) != 1:
        raise ValueError(f"vander: expected a vector, got shape {shape_of(x)}.")
    dtype = np.promote_types(dtype_of(x), int)
    exponents = np.arange(len(x) if N is None else N, dtype=dtype)
    return ops.astype(x, dtype)[:, None] ** (exponents if increasing else exponents[::-1])


@typed
def polyadd(a1: Any, a2: Any) -> Any:
    """The sum of two polynomials."""
    a, b = ops.atleast_1d(a1), ops.atleast_1d(a2)
    return ops.pad(a, (max(len(b) - len(a), 0), 0)) + ops.pad(b, (max(len(a) - len(b), 0), 0))


@typed
def polysub(a1: Any, a2: Any) -> Any:
    """The difference of two polynomials."""
    return polyadd(a1, ops.negative(a2))


@typed
def polyder(p: Any, m: int = 1) -> Any:
    """The mth derivative."""
    if m < 0:
        raise ValueError(f"polyder: m must be 0 or more, got {m}. Use polyint to integrate.")
    p = pack(p)
    for _ in range(m):
        p = ops.astype(p[:-1], np.result_type(p.dtype, np.int64)) * np.arange(len(p) - 1, 0, -1)
    return p


@typed
def polyint(p: Any, m: int = 1) -> Any:
    """The mth integral from 0."""
    if m < 0:
        raise ValueError(f"polyint: m must be 0 or more, got {m}. Use polyder to differentiate.")
    p = pack(p)
    for _ in range(m):
        p = ops.append(p / np.arange(len(p), 0.0, -1), 0.0)
    return p


@typed
def polyfit(x: Any, y: Any, deg: int, *, w: Any = None) -> Any:
    """The polynomial of least squares through the points, with residuals weighted by w."""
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
    message = f"polyfit: these points do not fix a polynomial of degree {deg}. Lower it."
    ops.require(pivots > len(x) * 2.0**-52, pivots, message=message)
    fit = solve_triangular(r, q.T @ (ops.reshape(y, (len(y), -1)) * weights), lower=False)
    return ops.reshape(fit, (deg + 1, *y.shape[1:]))
