"""Eigenvalues, singular values and QR. An op has one output, so the factors are packed in a row.

Where values repeat, their vectors are arbitrary and have no derivative: `kink` makes it NaN if they
are used. The values themselves have a gradient as long as the repeated ones are treated alike.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..engine.op import Rule
from ..engine.operand import dtype_of, shape_of
from .defining import define
from .logic import keep, kink, sidestep
from .matrices import onto_lower, solve_triangular, triangle
from .products import matrix_transpose as _t
from .reductions import max, sum
from .shapes import reshape
from .signatures import TypedOp

# Throughout, eigenvalues and singular values are rows: they have shape (..., 1, n).


def _factoring(name: str, factors: Callable[..., Any], rule: Rule, doc: str) -> TypedOp:
    def forward(a: Any, **settings: Any) -> Any:
        batch, parts = a.shape[:-2], factors(a, **settings)
        lengths = [math.prod(x.shape[len(batch) :]) for x in parts]
        rows = [x.reshape(*batch, 1, n) for x, n in zip(parts, lengths, strict=True)]
        return np.concatenate(rows, -1)

    return define(name, "general", forward, rule, stacks=True, doc=doc)


def _unpack(packed: Any, shapes: Sequence[tuple[int, int]]) -> list[Any]:
    parts, start = [], 0
    for rows, columns in shapes:
        part = packed[..., start : start + rows * columns]
        parts.append(reshape(part, (*shape_of(packed)[:-2], rows, columns)))
        start += rows * columns
    return parts


def noise(values: Any) -> Any:
    """The rounding error of the values: from the matrix's type, and from LAPACK's float64."""
    n, eps = shape_of(values)[-1], float(np.finfo(dtype_of(values)).eps)
    return (4 * eps + 16 * math.sqrt(n) * 2.0**-52) * max(abs(values), -1, keepdims=True)


def _ties(values: Any) -> Any:
    return abs(values - _t(values)) <= noise(values)


def _repeated(values: Any) -> Any:
    return sum(_ties(values), -2, keepdims=True) > 1


def _over(x: Any, divisor: Any, skip: Any) -> Any:
    """x / divisor, but 0 · x where skipped, so that a NaN from `kink` gets through."""
    return x * keep(1 / sidestep(divisor, skip), ~skip)


def _spread(g: Any, values: Any, singular: bool) -> Any:
    eps = np.finfo(values.dtype).eps
    # Values that differ only by rounding may get slightly different gradients. Allow for that.
    slack = eps**0.25 * abs(g).max(-1, keepdims=True)
    unlike = _ties(values) & (abs(g - g.mT) > slack + eps**0.5 * (values != values.mT))
    if singular:  # a singular value has a kink at 0, like abs
        unlike |= (values <= noise(values)) & (abs(g) > slack + eps**0.5 * (values != 0))
    return np.where(unlike, np.nan, np.where(np.eye(g.shape[-1], dtype=bool), g, 0))


def _slopes(change: Any, values: Any, singular: bool) -> Any:
    change, ties = np.broadcast_arrays(change, _ties(values))
    slopes = change.diagonal(0, -2, -1).copy()
    for *matrix, i in np.argwhere(ties.sum(-1) > 1):
        group = np.flatnonzero(ties[*matrix, i])
        if i == group[0] and np.isfinite(block := change[*matrix][np.ix_(group, group)]).all():
            slopes[*matrix, group] = np.linalg.eigvalsh(block + block.T)[:: 1 - 2 * singular] / 2
    return np.where(singular & (values <= noise(values)), np.nan, slopes[..., None, :])


spread: TypedOp = define(
    "spread",
    "general",
    _spread,
    lambda h, y, g, values, singular: slopes(h, values, singular=singular),
    None,
    stacks=True,
    doc="The values' gradient as a diagonal matrix, or NaN if it differs at equal values.",
)
slopes: TypedOp = define(
    "slopes",
    "general",
    _slopes,
    lambda g, y, change, values, singular: spread(g, values, singular=singular),
    None,
    stacks=True,
    doc="How the values move under a change: its diagonal, or a repeated block's eigenvalues.",
)


def eigh_factors(packed: Any, n: int) -> tuple[Any, Any]:
    w, v = _unpack(packed, [(1, n), (n, n)])
    return w, kink(v, _repeated(w))


def _eigh_rule(g: Any, y: Any, a: Any, upper: bool) -> Any:
    n = shape_of(a)[-1]
    (w, v), (gw, gv) = eigh_factors(y, n), _unpack(g, [(1, n), (n, n)])
    inner = spread(gw, w, singular=False) + _over(_t(v) @ gv, w - _t(w), _ties(w))
    grad = onto_lower(v @ inner @ _t(v))
    return _t(grad) if upper else grad


eigh = _factoring(
    "eigh",
    lambda a, upper: np.linalg.eigh(a, "U" if upper else "L"),
    _eigh_rule,
    "A symmetric matrix's w and V, packed.",
)


def _svd_parts(packed: Any, shape: tuple[int, ...], full: bool) -> list[Any]:
    """u, s and v, and then the columns that complete u and v."""
    (m, n), k = shape[-2:], min(shape[-2:])
    u, s, vt = _unpack(packed, [(m, m if full else k), (1, k), (n if full else k, n)])
    return [u[..., :k], s, _t(vt)[..., :k], u[..., k:], _t(vt)[..., k:]]


def svd_factors(packed: Any, shape: tuple[int, ...], full: bool) -> list[Any]:
    u, s, v, *rest = _svd_parts(packed, shape, full)
    # For a singular value of 0, the vector on the longer side is not unique.
    repeated, zero, tall = _repeated(s), s <= noise(s), shape[-2] >= shape[-1]
    u, v = kink(u, repeated | (zero & tall)), kink(v, repeated | (zero & (not tall)))
    return [u, s, v, *rest]


def _outside(u: Any, gu: Any, rest: Any, g_rest: Any) -> Any:
    """The part of a gradient that rotates the columns of u out of their span."""
    turned = gu - u @ (_t(u) @ gu)
    return turned - rest @ (_t(g_rest) @ u) if shape_of(rest)[-1] else turned


def _svd_rule(g: Any, y: Any, a: Any, full: bool) -> Any:
    u, s, v, u_rest, v_rest = svd_factors(y, shape_of(a), full)
    gu, gs, gv, gu_rest, gv_rest = _svd_parts(g, shape_of(a), full)
    j, k, zero = _t(u) @ gu, _t(v) @ gv, s <= noise(s)
    j, k = (j - _t(j)) / 2, (k - _t(k)) / 2
    rotation = _over(j + k, s - _t(s), _ties(s)) + _over(j - k, s + _t(s), zero & _t(zero))
    grad = u @ (spread(gs, s, singular=True) + rotation) @ _t(v)
    m, n = shape_of(a)[-2:]
    if m > n:
        return grad + _over(_outside(u, gu, u_rest, gu_rest), s, zero) @ _t(v)
    return grad + u @ _t(_over(_outside(v, gv, v_rest, gv_rest), s, zero)) if m < n else grad


svd = _factoring("svd", lambda a, full: np.linalg.svd(a, full), _svd_rule, "U, S and Vᵀ, packed.")


def qr_factors(packed: Any, shape: tuple[int, ...], full: bool) -> tuple[Any, Any, Any]:
    """q and r of a matrix that is not wide, and the columns that complete q."""
    m, n = shape[-2:]
    q, r = _unpack(packed, [(m, m if full else n), (n, n)])
    return q[..., :n], r, q[..., n:]


def _qr(a: Any, full: bool) -> tuple[Any, Any]:
    q, r = np.linalg.qr(a, "complete" if full else "reduced")
    return q, r[..., : a.shape[-1], :]


def _qr_rule(g: Any, y: Any, a: Any, full: bool) -> Any:
    q, r, rest = qr_factors(y, shape_of(a), full)
    gq, gr, g_rest = qr_factors(g, shape_of(a), full)
    # qᵀ dq is skew and dr r⁻¹ is upper triangular, so each can be read off their sum.
    inside = _t(q) @ gq
    rotated = triangle(triangle(gr, lower=False) @ _t(r) - inside, lower=False)
    inside = inside + rotated + _t(rotated - triangle(rotated))
    return _t(solve_triangular(r, _t(q @ inside + _outside(q, gq, rest, g_rest)), lower=False))


qr = _factoring("qr", _qr, _qr_rule, "Q and R of a matrix that is not wide, packed.")
