"""More products: of blocks, of vectors and of sequences."""

from __future__ import annotations

from typing import Any

from ... import ops
from ...engine.operand import shape_of
from .. import windowing
from ..signatures import Data, typed

__all__ = ["convolve", "correlate", "cross", "kron", "matvec", "vdot", "vecdot", "vecmat"]


@typed
def kron(a: Data, b: Data) -> Any:
    """The Kronecker product: each entry of a becomes a block, which is that entry times b.

    Parameters
    ----------
    a, b : arrays
        For the shapes (m, n) and (p, q), the result has shape (m * p, n * q).

    Examples
    --------
    >>> ag.kron([1, 10], [1, 2])
    array([ 1,  2, 10, 20])
    """
    ndim = max(len(shape_of(a)), len(shape_of(b)))
    outer, inner = ((1,) * (ndim - len(shape_of(x))) + shape_of(x) for x in (a, b))
    a = ops.reshape(a, [n for length in outer for n in (length, 1)])
    b = ops.reshape(b, [n for length in inner for n in (1, length)])
    return ops.reshape(a * b, [m * n for m, n in zip(outer, inner, strict=True)])


@typed
def cross(
    a: Data, b: Data, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Any:
    """The cross product. A vector of length 2 counts as one whose third entry is 0.

    Parameters
    ----------
    a, b : arrays of shape (..., 3) or (..., 2)
        The vectors. If both have length 2, only the third entry of the product is returned.
    axisa, axisb, axisc : int
        The axis that holds the vectors in a, in b and in the result.
    axis : int or None
        One value for all three of these.

    Examples
    --------
    >>> ag.cross([1, 0, 0], [0, 1, 0])
    array([0, 0, 1])
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = ops.moveaxis(a, axisa, -1), ops.moveaxis(b, axisb, -1)
    lengths = {a.shape[-1], b.shape[-1]}
    if not lengths <= {2, 3}:
        raise ValueError(f"cross: expected vectors of length 2 or 3, got {a.shape} and {b.shape}.")
    u, v = ([x[..., i] if i < x.shape[-1] else 0 for i in range(3)] for x in (a, b))
    parts = [u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2] for i in range(3)]
    return parts[2] if lengths == {2} else ops.stack(parts, axisc)


@typed
def vdot(a: Data, b: Data) -> Any:
    """The dot product of two flattened arrays, which is one number.

    Parameters
    ----------
    a, b : arrays
        They must have the same number of entries.

    Examples
    --------
    >>> print(ag.vdot([[1, 2], [3, 4]], np.ones((2, 2))))
    10.0
    """
    return ops.matmul(ops.ravel(a), ops.ravel(b))


@typed
def vecdot(a: Data, b: Data, *, axis: int = -1) -> Any:
    """The dot products of vectors along one axis.

    Parameters
    ----------
    a, b : arrays of shape (..., n)
        The vectors. The other axes broadcast, and make the shape of the result.

    Examples
    --------
    >>> ag.vecdot([[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    a, b = ops.moveaxis(a, axis, -1), ops.moveaxis(b, axis, -1)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: the vectors have {a.shape[-1]} and {b.shape[-1]} entries.")
    return ops.sum(a * b, -1)


@typed
def matvec(a: Data, b: Data) -> Any:
    """Multiply each matrix of a stack by its vector.

    Parameters
    ----------
    a, b : arrays of shape (..., m, n) and (..., n)
        The matrices and the vectors.

    Returns
    -------
    array of shape (..., m)

    Examples
    --------
    >>> ag.matvec([[1, 2], [3, 4]], [1, 1])
    array([3, 7])
    """
    return ops.matmul(a, ops.expand_dims(b, -1))[..., 0]


@typed
def vecmat(a: Data, b: Data) -> Any:
    """Multiply each vector of a stack by its matrix.

    Parameters
    ----------
    a, b : arrays of shape (..., m) and (..., m, n)
        The vectors and the matrices.

    Returns
    -------
    array of shape (..., n)

    Examples
    --------
    >>> ag.vecmat([1, 1], [[1, 2], [3, 4]])
    array([4, 6])
    """
    return ops.matmul(ops.expand_dims(a, -2), b)[..., 0, :]


def _sequences(a: Any, v: Any) -> tuple[Any, Any]:
    a, v = ops.atleast_1d(a), ops.atleast_1d(v)
    if a.ndim != 1 or v.ndim != 1 or not a.size or not v.size:
        raise ValueError(f"expected two vectors with entries, got shapes {a.shape} and {v.shape}.")
    return a, v


@typed
def correlate(a: Data, v: Data, mode: str = "valid") -> Any:
    """Sums of products as v slides along a.

    Parameters
    ----------
    a, v : arrays of shape (m,) and (n,)
        The two sequences.
    mode : "valid", "same" or "full"
        Keep the positions where they overlap fully, the middle max(m, n), or all m + n − 1.

    Returns
    -------
    array with one entry for each position

    Examples
    --------
    >>> ag.correlate(np.array([1.0, 2, 4]), np.array([-1.0, 1]))
    array([1., 2.])
    """
    a, v = _sequences(a, v)
    n = len(v)
    if n > len(a):
        return correlate(v, a, mode)[::-1]
    margins = {"valid": 0, "same": (n // 2, (n - 1) // 2), "full": n - 1}
    if mode not in margins:
        raise ValueError(f"mode must be 'valid', 'same' or 'full', got {mode!r}.")
    return windowing.correlate(ops.pad(a, margins[mode]), v)


@typed
def convolve(a: Data, v: Data, mode: str = "full") -> Any:
    """`correlate` with one sequence reversed: the product of two polynomials.

    Parameters
    ----------
    a, v : arrays of shape (m,) and (n,)
        The two sequences.
    mode : "full", "same" or "valid"
        As in `correlate`.

    Returns
    -------
    array with one entry for each position

    Examples
    --------
    >>> ag.convolve(np.array([1.0, 1]), np.array([1.0, 1]))
    array([1., 2., 1.])
    """
    shorter, longer = sorted(_sequences(v, a), key=len)
    return correlate(longer, shorter[::-1], mode)
