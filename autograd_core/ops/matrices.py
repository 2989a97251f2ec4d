"""Inverses, determinants and factors of square matrices, or of stacks of them."""

from __future__ import annotations

from importlib import import_module
from itertools import combinations, permutations
from typing import Any

import numpy as np

from ..engine.op import Rule
from ..engine.operand import dtype_of, shape_of
from .defining import define
from .logic import keep
from .products import matrix_transpose as _t
from .signatures import TypedOp


def _matrix_op(name: str, *rules: Any, **facts: Any) -> TypedOp:
    doc = f"`numpy.linalg.{name}`, for arrays and Tensors."
    return define(name, "general", getattr(np.linalg, name), *rules, stacks=True, doc=doc, **facts)


def _per_matrix(number: Any) -> Any:
    return number[..., None, None]


def triangle(x: Any, lower: bool = True) -> Any:
    """Square matrices with zeros outside one triangle."""
    below = np.tri(shape_of(x)[-1], dtype=bool)
    return keep(x, below if lower else below.T)


def _solve_triangular(a: Any, b: Any, lower: bool) -> Any:
    if a.ndim == b.ndim == 2 and a.shape[0] > 16:  # below that, SciPy's call costs more than LU
        dtype = np.result_type(a, b, np.float32)
        a, b = a.astype(dtype, copy=False), b.astype(dtype, copy=False)
        return import_module("scipy.linalg").solve_triangular(a, b, lower=lower, check_finite=False)
    # LU finds nothing to eliminate in an upper triangle, and so only substitutes.
    if lower:
        return np.linalg.solve(np.tril(a)[..., ::-1, ::-1], b[..., ::-1, :])[..., ::-1, :]
    return np.linalg.solve(np.triu(a), b)


# In both solves b is a matrix; `linalg.solve` makes a vector into one.
solve: TypedOp = _matrix_op(
    "solve",
    lambda g, y, a, b: -solve(_t(a), g) @ _t(y),
    lambda g, y, a, b: solve(_t(a), g),
    may_raise=True,
    costly=True,
)
solve_triangular: TypedOp = define(
    "solve_triangular",
    "general",
    _solve_triangular,
    lambda g, y, a, b, lower: triangle(-solve_triangular(_t(a), g, lower=not lower) @ _t(y), lower),
    lambda g, y, a, b, lower: solve_triangular(_t(a), g, lower=not lower),
    stacks=True,
    may_raise=True,
    costly=True,
    doc="`solve(a, b)` by substitution, reading only one triangle of a.",
)
inv = _matrix_op("inv", lambda g, y, a: -(_t(y) @ g @ _t(y)), may_raise=True)

# The textbook rule, det(a) · inv(a).T, fails at a singular matrix, where det is perfectly smooth.
det: TypedOp = _matrix_op("det", lambda g, y, a: _per_matrix(g) * _cofactors(a))

LARGEST_BY_MINORS = 6


def _cofactors(a: Any) -> Any:
    n = a.shape[-1]
    if not 0 < n <= LARGEST_BY_MINORS:
        return cofactors(a)
    # Minors cost n⁵, and are exact to any order.
    others = np.array([np.delete(np.arange(n), i) for i in range(n)])
    minors = det(a[..., others[:, None, :, None], others[None, :, None, :]])
    return minors * ((-1) ** np.add.outer(range(n), range(n))).astype(a.dtype)


def _products_without(s: Any, count: int) -> Any:
    """`result[..., i, j]` is the product of all of s but s[i] and s[j], for `count` such axes."""
    places = np.indices((s.shape[-1],) * count, sparse=True)

    def total_without(terms: Any) -> Any:
        total = terms.sum(-1)[(..., *[None] * count)]
        for i in places:
            total = total - terms[..., i]
        return total

    is_term = total_without(s == 0) == 0  # no factor of 0 is left
    for i, j in combinations(places, 2):
        is_term = is_term & (i != j)
    return np.exp(np.where(is_term, total_without(np.log(np.where(s == 0, 1, s))), -np.inf))


def _cofactors_by_svd(a: Any, *directions: Any) -> Any:
    # In the basis of its singular vectors a is diagonal. A derivative of its determinant then
    # replaces some rows by those of the directions: a small determinant times the other values.
    u, s, vt = np.linalg.svd(a.astype(float))
    factors = [*(u.mT @ x @ vt.mT for x in directions), np.eye(a.shape[-1])]
    count = len(factors)
    products, total = _products_without(s, count), 0.0
    for order in permutations(range(count)):
        rows = [*range(count - 1), count]  # the last factor only names the result's column
        terms: list[Any] = [products, [..., *range(count)]]
        terms += [x for i in range(count) for x in (factors[i], [..., rows[i], order[i]])]
        terms.append([..., count - 1, count])
        term = np.einsum(*terms, optimize=True)
        total = total + (-1) ** len([1 for i, j in combinations(order, 2) if i > j]) * term
    result = _per_matrix(np.sign(np.linalg.det(u @ vt))) * (u @ total @ vt)
    return result.astype(np.result_type(a, *directions, 1.0))


def _cofactors_rule(position: int) -> Rule:
    # Derivatives commute. So g is one more direction, or it takes the place of a direction.
    def rule(g: Any, y: Any, a: Any, *directions: Any) -> Any:
        return cofactors(a, g, *(x for i, x in enumerate(directions, 1) if i != position))

    return rule


cofactors: TypedOp = define(
    "cofactors",
    "general",
    _cofactors_by_svd,
    each=_cofactors_rule,
    stacks=True,
    doc="The gradient of det(a), for singular matrices too. With further matrices, the derivative "
    "of that gradient in the direction of each.",
)
det_sign = define(
    "det_sign",
    "general",
    lambda a: np.linalg.slogdet(a)[0],
    None,
    stacks=True,
    doc="The sign of det(a).",
)
logabsdet = define(
    "logabsdet",
    "general",
    lambda a: np.linalg.slogdet(a)[1],
    lambda g, y, a: _per_matrix(g) * _t(inv(a)),
    stacks=True,
    doc="log |det(a)|.",
)


def onto_lower(x: Any) -> Any:
    """The gradient x of a symmetric matrix, for an op that reads only the lower triangle."""
    return _lower_half(x + _t(x))


def _lower_half(x: Any) -> Any:
    """The lower triangle, with the diagonal halved."""
    n, dtype = shape_of(x)[-1], dtype_of(x)
    return triangle(x) * (1 - np.eye(n, dtype=dtype) / 2)


def _cholesky_rule(g: Any, y: Any, a: Any) -> Any:
    # From da = dy yᵀ + y dyᵀ.
    half = solve_triangular(_t(y), _lower_half(_t(y) @ triangle(g)), lower=False)
    return onto_lower(solve_triangular(_t(y), _t(half), lower=False))


cholesky = _matrix_op("cholesky", _cholesky_rule, may_raise=True, costly=True)
