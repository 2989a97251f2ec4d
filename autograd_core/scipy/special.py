"""`scipy.special`. Its ufuncs, such as `gammaln`, take tracked values as they are."""

from __future__ import annotations

import math
import operator
from importlib import import_module
from typing import Any

from .. import ops
from ..engine.operand import dtype_of, pack
from ..ops.documenting import document
from ..ops.promotion import unlabelled
from ..ops.reductions import Axis
from ..ops.signatures import typed
from ..ops.special import polygamma as _polygamma

__all__ = ["log_softmax", "logsumexp", "multigammaln", "polygamma", "softmax"]


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module("scipy.special"), name)


def logsumexp(
    a: Any, axis: Axis = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    """log(sum(b · exp(a))) without overflow; with `return_sign`, of its size, and its sign.

    Parameters
    ----------
    b : array that broadcasts with a, optional
        The weight of each term.
    return_sign : bool
        Whether to return the sign of the sum too.

    Examples
    --------
    >>> ag.scipy.special.logsumexp([1000.0, -np.inf]).item()
    1000.0
    """
    a = ops.atleast_1d(a)
    if b is None and not return_sign:
        return ops.logsumexp(a, axis, keepdims=keepdims)
    b = 1.0 if b is None else pack(unlabelled(b))
    # A term whose weight is 0 counts for nothing, however large it is.
    top = ops.max(ops.where(b == 0, -math.inf, ops.stop_gradient(a)), axis, keepdims=True)
    top = ops.keep(top, ops.isfinite(top))
    shifted = a - top
    shifted = ops.where((b == 0) & ~(shifted < math.log(_largest(shifted))), -math.inf, shifted)
    total = ops.sum(b * ops.exp(shifted), axis, keepdims=True)
    results = top + ops.log(abs(total) if return_sign else total), ops.sign(total)
    size, sign = (x if keepdims else ops.sum(x, axis) for x in results)
    return (size, sign) if return_sign else size


def _largest(x: Any) -> float:
    return 3e38 if dtype_of(x).itemsize == 4 else 1e308


@typed
def softmax(x: Any, axis: Axis = None) -> Any:
    """exp(x), scaled to sum to 1 over the given axes, or over all.

    Examples
    --------
    >>> ag.scipy.special.softmax([0.0, 0.0])
    array([0.5, 0.5])
    """
    return ops.softmax(x, axis)


@typed
def log_softmax(x: Any, axis: Axis = None) -> Any:
    """log(softmax(x)), finite even where the softmax underflows.

    Examples
    --------
    >>> ag.scipy.special.log_softmax([0.0, -1000.0])
    array([    0., -1000.])
    """
    return ops.log_softmax(x, axis)


def polygamma(n: int, x: Any) -> Any:
    """The nth derivative of digamma, for one whole number n.

    Parameters
    ----------
    n : int
        The order of the derivative.

    Examples
    --------
    >>> ag.scipy.special.polygamma(1, [1.0]).round(4)
    array([1.6449])
    """
    return _polygamma(ops.astype(pack(x), float), n=operator.index(n))


@typed
def multigammaln(a: Any, d: int) -> Any:
    """The logarithm of the gamma function of d × d matrices.

    Parameters
    ----------
    d : int
        The size of the matrices. Each entry of a must exceed (d − 1) / 2.

    Examples
    --------
    >>> ag.scipy.special.multigammaln([2.0], 1)
    array([0.])
    """
    a = ops.astype(pack(a), float)
    ops.require(a > (d - 1) / 2, a, message=f"multigammaln: a must exceed {(d - 1) / 2}, got {{}}.")
    return d * (d - 1) / 4 * math.log(math.pi) + sum(ops.gammaln(a - j / 2) for j in range(d))


document(globals()[name] for name in __all__)
