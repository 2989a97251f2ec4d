"""`scipy.linalg`. An `overwrite_` keyword only permits an edit, and none is ever made."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from .. import linalg, ops
from ..engine.operand import pack, shape_of
from ..ops import matrices, matrix_functions
from ..ops.documenting import document
from ..ops.products import matrix_transpose as _t
from ..ops.promotion import unlabelled
from ..ops.signatures import typed

__all__ = [
    "block_diag", "cho_factor", "cho_solve", "cholesky", "det", "eigh", "expm", "inv", "solve",
    "solve_sylvester", "solve_triangular", "sqrtm",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module("scipy.linalg"), name)


def _checked(x: Any, check_finite: bool) -> Any:
    x = pack(unlabelled(x))
    if check_finite:
        ops.require(ops.isfinite(x), x, message="array must not contain infs or NaNs, got {}.")
    return x


def _substitute(a: Any, b: Any, lower: bool) -> Any:
    vector = len(shape_of(b)) == 1
    a_shape, b_shape = shape_of(a), shape_of(b)
    if len(a_shape) < 2 or a_shape[-2:] != 2 * (b_shape if vector else b_shape[-2:-1]):
        raise ValueError(f"expected shapes (n, n) and (n,) or (n, k), got {a_shape} and {b_shape}.")
    x = matrices.solve_triangular(a, b[:, None] if vector else b, lower=bool(lower))
    return x[..., 0] if vector else x


@typed
def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    """The x for which `a @ x`, or with `trans` `a.T @ x`, is b. One triangle of a is read.

    Parameters
    ----------
    a : array of shape (n, n)
        The matrix.
    b : array of shape (n,) or (n, k)
        The right-hand side.
    trans : 0, 1, 2, "N", "T" or "C"
        With 0 or "N" the matrix is a. Otherwise it is `a.T`.
    lower : bool
        Whether to use the lower triangle, and not the upper one.
    unit_diagonal : bool
        Whether to take the diagonal of a as ones.
    overwrite_b : bool
        Ignored.
    check_finite : bool
        Whether NaN or infinity in the input raises ValueError.

    Examples
    --------
    >>> ag.scipy.linalg.solve_triangular([[1.0, 1.0], [0.0, 2.0]], [3.0, 4.0])
    array([1., 2.])
    """
    a, b = _checked(a, check_finite), _checked(b, check_finite)
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(
            f"solve_triangular: trans must be 0, 1, 2, 'N', 'T' or 'C', got {trans!r}."
        )
    if unit_diagonal:
        a = ops.where(np.eye(a.shape[-1], dtype=bool), 1, a)
    return _substitute(a, b, lower) if trans in (0, "N") else _substitute(_t(a), b, not lower)


@typed
def cholesky(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Any:
    """The upper triangular U for which `U.T @ U` is a, or the lower factor.

    Parameters
    ----------
    a : array of shape (n, n)
        The matrix.
    lower : bool
        Whether to use the lower triangle, and not the upper one.
    overwrite_a : bool
        Ignored.
    check_finite : bool
        Whether NaN or infinity in the input raises ValueError.

    Examples
    --------
    >>> ag.scipy.linalg.cholesky([[4.0]])
    array([[2.]])
    """
    return linalg.cholesky(_checked(a, check_finite), upper=not lower)


def cho_factor(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Any, bool]:
    """`cholesky` and `lower`, for `cho_solve`. The other triangle keeps a's entries.

    Parameters
    ----------
    a : array of shape (n, n)
        The matrix.
    lower : bool
        Whether to use the lower triangle, and not the upper one.
    overwrite_a : bool
        Ignored.
    check_finite : bool
        Whether NaN or infinity in the input raises ValueError.

    Examples
    --------
    >>> ag.scipy.linalg.cho_factor([[4.0]])
    (array([[2.]]), False)
    """
    factor = cholesky(a, lower, check_finite=check_finite)
    below = np.tri(factor.shape[-1], dtype=bool)
    return ops.where(below if lower else below.T, factor, a), lower


def cho_solve(
    c_and_lower: tuple[Any, bool], b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    """The x for which `a @ x` is b, given `cho_factor(a)`.

    Parameters
    ----------
    c_and_lower : tuple of an (n, n) array and a bool
        The result of `cho_factor`.
    b : array of shape (n,) or (n, k)
        The right-hand side.
    overwrite_b : bool
        Ignored.
    check_finite : bool
        Whether NaN or infinity in the input raises ValueError.

    Examples
    --------
    >>> ag.scipy.linalg.cho_solve(([[2.0]], False), [8.0])
    array([2.])
    """
    factor, lower = c_and_lower
    factor, b = _checked(factor, check_finite), _checked(b, check_finite)
    factor, vector = factor if lower else _t(factor), len(shape_of(b)) == 1
    half = _substitute(factor, b[:, None] if vector else b, lower=True)
    x = _substitute(_t(factor), half, lower=False)
    return x[..., 0] if vector else x


@typed
def expm(A: Any) -> Any:
    """The matrix exponential.

    Parameters
    ----------
    A : array of shape (n, n)
        The matrix.

    Examples
    --------
    >>> ag.scipy.linalg.expm([[0.0]])
    array([[1.]])
    """
    return matrix_functions.expm(ops.atleast_2d(A))


@typed
def sqrtm(A: Any) -> Any:
    """The principal square root, if it is real. Repeated eigenvalues do no harm.

    Parameters
    ----------
    A : array of shape (n, n)
        The matrix.

    Examples
    --------
    >>> ag.scipy.linalg.sqrtm([[4.0]])
    array([[2.]])
    """
    return matrix_functions.sqrtm(ops.atleast_2d(A))


@typed
def solve_sylvester(a: Any, b: Any, q: Any) -> Any:
    """The x for which `a @ x + x @ b` is q.

    Parameters
    ----------
    a, b, q : arrays of shape (n, n), (m, m) and (n, m)
        The matrices of the equation.

    Examples
    --------
    >>> ag.scipy.linalg.solve_sylvester([[1.0]], [[3.0]], [[8.0]])
    array([[2.]])
    """
    return matrix_functions.sylvester(*(_checked(x, True) for x in (a, b, q)))


@typed
def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Any:
    """The x for which `a @ x` is b. If a is assumed "sym" or "pos", one triangle is read.

    Parameters
    ----------
    a : array of shape (n, n)
        The matrix.
    b : array of shape (n,) or (n, k)
        The right-hand side.
    lower : bool
        Whether to use the lower triangle, and not the upper one.
    overwrite_a, overwrite_b : bool
        Ignored.
    check_finite : bool
        Whether NaN or infinity in the input raises ValueError.
    assume_a : "gen", "sym", "pos" or None
        Whether a is general, symmetric or positive definite.
    transposed : bool
        Whether to solve with `a.T`.

    Examples
    --------
    >>> ag.scipy.linalg.solve([[2.0]], [6.0])
    array([3.])
    """
    a, b = _checked(a, check_finite), _checked(b, check_finite)
    if assume_a in ("pos", "positive definite"):
        return cho_solve((cholesky(a, lower, check_finite=False), lower), b, check_finite=False)
    if assume_a in ("sym", "symmetric", "her", "hermitian"):
        below = np.tri(a.shape[-1], dtype=bool)
        a = ops.where(below if lower else below.T, a, _t(a))
    elif assume_a not in (None, "gen", "general"):
        raise ValueError(f"solve: assume_a may be 'gen', 'sym' or 'pos' here, got {assume_a!r}.")
    return linalg.solve(_t(a) if transposed else a, b)


@typed
def inv(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """The inverse.

    Parameters
    ----------
    a : array of shape (n, n)
        The matrix.
    overwrite_a : bool
        Ignored.
    check_finite : bool
        Whether NaN or infinity in the input raises ValueError.

    Examples
    --------
    >>> ag.scipy.linalg.inv([[2.0]])
    array([[0.5]])
    """
    return linalg.inv(_checked(a, check_finite))


@typed
def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """The determinant, in float64.

    Parameters
    ----------
    a : array of shape (n, n)
        The matrix.
    overwrite_a : bool
        Ignored.
    check_finite : bool
        Whether NaN or infinity in the input raises ValueError.

    Examples
    --------
    >>> ag.scipy.linalg.det(np.eye(2)).item()
    1.0
    """
    return linalg.det(ops.astype(_checked(a, check_finite), float))


def eigh(
    a: Any, *, lower: bool = True, eigvals_only: bool = False, check_finite: bool = True
) -> Any:
    """A symmetric matrix's eigenvalues and eigenvectors, with the signs that NumPy gives these.

    Parameters
    ----------
    a : array of shape (n, n)
        The matrix.
    lower : bool
        Whether to use the lower triangle, and not the upper one.
    eigvals_only : bool
        Whether to leave out the eigenvectors.
    check_finite : bool
        Whether NaN or infinity in the input raises ValueError.

    Examples
    --------
    >>> ag.scipy.linalg.eigh(np.diag([2.0, 1.0]), eigvals_only=True)
    array([1., 2.])
    """
    result = linalg.eigh(_checked(a, check_finite), "L" if lower else "U")
    return result.eigenvalues if eigvals_only else tuple(result)


def block_diag(*arrs: Any) -> Any:
    """The matrices along a diagonal, with zeros elsewhere.

    Parameters
    ----------
    *arrs : arrays with at most two axes
        The blocks, from the top left.

    Examples
    --------
    >>> ag.scipy.linalg.block_diag([1.0], [2.0]).tolist()
    [[1.0, 0.0], [0.0, 2.0]]
    """
    blocks = [ops.atleast_2d(x) for x in arrs]
    edges = np.cumsum([0] + [x.shape[1] for x in blocks])
    margins = zip(edges, edges[-1] - edges[1:], strict=False)
    return ops.vstack([ops.pad(x, ((0, 0), m)) for x, m in zip(blocks, margins, strict=True)])


document(globals()[name] for name in __all__)
