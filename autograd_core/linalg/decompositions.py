"""Decompositions of a matrix into factors."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import ops
from ..engine.operand import dtype_of, pack, shape_of
from ..ops import factors, matrices
from ..ops.products import matrix_transpose as _t
from ..ops.promotion import unlabelled
from ..ops.signatures import Data, typed


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


def as_floats(x: Any) -> Any:
    return pack(unlabelled(x)) if dtype_of(x).kind == "f" else ops.astype(x, float)


def as_matrices(name: str, a: Any, square: bool = False) -> Any:
    shape = shape_of(a)
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        kind = "square matrix" if square else "matrix"
        raise np.linalg.LinAlgError(f"{name}: expected a {kind} or a stack, got shape {shape}.")
    return as_floats(a)


@typed
def cholesky(a: Data, *, upper: bool = False) -> Any:
    """The lower triangular matrix L for which `L @ L.T` is a.

    Parameters
    ----------
    a : array of shape (..., n, n)
        Symmetric, positive definite matrices. Only the lower triangle is read.
    upper : bool
        If true, read the upper triangle and return `L.T`.

    Returns
    -------
    array of shape (..., n, n)

    Examples
    --------
    >>> ag.linalg.cholesky(np.array([[4.0, 2.0], [2.0, 10.0]]))
    array([[2., 0.],
           [1., 3.]])
    """
    return _t(matrices.cholesky(_t(a))) if upper else matrices.cholesky(a)


def eigh(a: Data, UPLO: str = "L") -> EighResult:
    """The eigenvalues and eigenvectors of a symmetric matrix.

    Parameters
    ----------
    a : array of shape (..., n, n)
        The matrices.
    UPLO : "L" or "U"
        Whether the lower or the upper triangle is read.

    Returns
    -------
    eigenvalues : array of shape (..., n)
        In ascending order.
    eigenvectors : array of shape (..., n, n)
        One in each column. Those of a repeated eigenvalue have the derivative NaN.

    Examples
    --------
    >>> ag.linalg.eigh(np.array([[2.0, 1.0], [1.0, 2.0]])).eigenvalues
    array([1., 3.])
    """
    if UPLO.upper() not in ("L", "U"):
        raise ValueError(f"eigh: UPLO must be 'L' or 'U', got {UPLO!r}.")
    a = as_matrices("eigh", a, square=True)
    w, v = factors.eigh_factors(factors.eigh(a, upper=UPLO.upper() == "U"), a.shape[-1])
    return EighResult(w[..., 0, :], v)


@typed
def eigvalsh(a: Data, UPLO: str = "L") -> Any:
    """The eigenvalues of a symmetric matrix, in ascending order.

    Parameters
    ----------
    a : array of shape (..., n, n)
        The matrices.
    UPLO : "L" or "U"
        Whether the lower or the upper triangle is read.

    Returns
    -------
    array of shape (..., n)

    Examples
    --------
    >>> ag.linalg.eigvalsh(np.array([[2.0, 1.0], [1.0, 2.0]]))
    array([1., 3.])
    """
    return eigh(a, UPLO).eigenvalues


def _completed(columns: Any, rest: Any, free: Any = False) -> Any:
    """Columns that complete a basis are arbitrary, unless there is only one."""
    if not rest.shape[-1]:
        return columns
    return ops.concatenate([columns, ops.kink(rest, free | (rest.shape[-1] > 1))], -1)


def svd(a: Data, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """The singular value decomposition, `a = U @ diag(S) @ Vh`.

    Parameters
    ----------
    a : array of shape (..., m, n)
        The matrices. Below, k is `min(m, n)`.
    full_matrices : bool
        If true, U and Vh get more columns or rows, so that both are square.
    compute_uv : bool
        If false, return only S.

    Returns
    -------
    U, S, Vh : arrays of shape (..., m, k), (..., k) and (..., k, n)
        S descends. The vectors of a repeated singular value have the derivative NaN.

    Examples
    --------
    >>> ag.linalg.svd(np.diag([2.0, -3.0])).S
    array([3., 2.])
    """
    a, full = as_matrices("svd", a), bool(full_matrices and compute_uv)
    u, s, v, u_rest, v_rest = factors.svd_factors(factors.svd(a, full=full), a.shape, full)
    if not compute_uv:
        return s[..., 0, :]
    free = s[..., -1:] <= factors.noise(s)
    return SVDResult(_completed(u, u_rest, free), s[..., 0, :], _t(_completed(v, v_rest, free)))


@typed
def svdvals(x: Data) -> Any:
    """The singular values, in descending order.

    Parameters
    ----------
    x : array of shape (..., m, n)
        The matrices.

    Returns
    -------
    array of shape (..., min(m, n))

    Examples
    --------
    >>> ag.linalg.svdvals(np.diag([2.0, -3.0]))
    array([3., 2.])
    """
    return svd(x, compute_uv=False)


def qr(a: Data, mode: str = "reduced") -> Any:
    """The decomposition `a = Q @ R`, where Q has orthonormal columns and R is upper triangular.

    Parameters
    ----------
    a : array of shape (..., m, n)
        The matrices.
    mode : "reduced", "complete" or "r"
        Below, k is m for "complete", and otherwise `min(m, n)`. With "r", only R is returned.

    Returns
    -------
    Q, R : arrays of shape (..., m, k) and (..., k, n)

    Examples
    --------
    >>> abs(ag.linalg.qr(np.array([[3.0], [4.0]])).R)
    array([[5.]])
    """
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete' or 'r', got {mode!r}.")
    a, full = as_matrices("qr", a), mode == "complete"
    m, n = a.shape[-2:]
    tall = a[..., :m] if n > m else a
    q, r, rest = factors.qr_factors(factors.qr(tall, full=full), tall.shape, full)
    if n > m:
        r = ops.concatenate([r, _t(q) @ a[..., m:]], -1)
    elif full:
        r = ops.concatenate([r, np.zeros((*a.shape[:-2], m - n, n), a.dtype)], -2)
    return r if mode == "r" else QRResult(_completed(q, rest), r)
