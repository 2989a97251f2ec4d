"""Inverses, determinants and factors of square matrices, or of stacks of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.op import Op
from .arranging import tril
from .defining import define
from .products import matrix_transpose as _t
from .reductions import sum


def _matrix_op(name: str, *rules: Any) -> Op:
    doc = f"`numpy.linalg.{name}`, for arrays and Tensors."
    return define(name, "general", getattr(np.linalg, name), *rules, doc=doc)


def _per_matrix(number: Any) -> Any:
    return number[..., None, None]


# Here b is always a matrix; `linalg.solve` makes a vector into one.
solve: Op = _matrix_op(
    "solve",
    lambda g, y, a, b: -solve(_t(a), g) @ _t(y),
    lambda g, y, a, b: solve(_t(a), g),
)
inv = _matrix_op("inv", lambda g, y, a: -(_t(y) @ g @ _t(y)))

# The textbook rule, det(a) · inv(a).T, fails at a singular matrix, where det is perfectly smooth.
det: Op = _matrix_op("det", lambda g, y, a: _per_matrix(g) * _cofactors(a))

LARGEST_BY_MINORS = 6


def _cofactors(a: Any) -> Any:
    n = a.shape[-1]
    if not 0 < n <= LARGEST_BY_MINORS:
        return cofactors(a)
    # Minors cost n⁵, and are exact to any order.
    others = np.array([np.delete(np.arange(n), i) for i in range(n)])
    minors = det(a[..., others[:, None, :, None], others[None, :, None, :]])
    return minors * ((-1) ** np.add.outer(range(n), range(n))).astype(a.dtype)


def _cofactors_by_svd(a: Any) -> Any:
    u, s, vt = np.linalg.svd(a)
    others = np.where(np.eye(s.shape[-1], dtype=bool), 1, s[..., None, :]).prod(-1)
    return _per_matrix(np.sign(np.linalg.det(u @ vt))) * (u * others[..., None, :]) @ vt


def _cofactors_rule(g: Any, y: Any, a: Any) -> Any:
    inverse = _t(inv(a))
    return sum(g * y, (-2, -1), keepdims=True) * inverse - y @ _t(g) @ inverse


cofactors = define(
    "cofactors",
    "general",
    _cofactors_by_svd,
    _cofactors_rule,
    doc="The gradient of the determinant, for singular matrices too.",
)
det_sign = define(
    "det_sign", "general", lambda a: np.linalg.slogdet(a)[0], None, doc="The sign of det(a)."
)
logabsdet = define(
    "logabsdet",
    "general",
    lambda a: np.linalg.slogdet(a)[1],
    lambda g, y, a: _per_matrix(g) * _t(inv(a)),
    doc="log |det(a)|.",
)


def _lower_half(x: Any) -> Any:
    """The lower triangle, with the diagonal halved."""
    return (tril(x) + tril(x, -1)) / 2


def _cholesky_rule(g: Any, y: Any, a: Any) -> Any:
    # From da = dy yᵀ + y dyᵀ. NumPy reads only a's lower triangle, so the gradient lies there.
    s = solve(_t(y), _t(solve(_t(y), _lower_half(_t(y) @ tril(g)))))
    return _lower_half(s + _t(s))


cholesky = _matrix_op("cholesky", _cholesky_rule)
