"""Random draws as pure functions of a key: the same key gives the same draws, however it is run.

A key is one int64. Use each key once, and `split` it to get more.

>>> a, b = split(key(0))
>>> bool(normal(a) == normal(a)), bool(normal(a) == normal(b))
(True, False)
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import ops
from .engine.operand import FLOAT32, FLOAT64, Operand, dtype_of, pack, shape_of
from .ops.documenting import document
from .ops.logic import require
from .ops.random import random_bits
from .ops.shapes import as_shape
from .ops.signatures import Data
from .tensors.variable import untracked

__all__ = [
    "Key",
    "bernoulli",
    "categorical",
    "exponential",
    "fold_in",
    "gumbel",
    "key",
    "normal",
    "permutation",
    "randint",
    "split",
    "uniform",
]

Key: TypeAlias = np.int64 | NDArray[np.int64] | Operand
Shape: TypeAlias = int | Sequence[int]


def key(seed: int | np.integer[Any] | Operand) -> np.int64:
    """Make a key from a seed.

    Parameters
    ----------
    seed : int
        The same seed always gives the same key.

    Returns
    -------
    int64

    Examples
    --------
    >>> print(ag.random.key(0) == ag.random.key(0))
    True
    """
    return random_bits(np.int64(0), _integer("key", "the seed", seed), bits=64)


def split(key: Key, num: Shape = 2) -> NDArray[np.int64]:
    """Make new keys. Their draws are independent of each other, and of those of `key`.

    Parameters
    ----------
    num : int or tuple of int
        The number of new keys, or the shape of their array.

    Returns
    -------
    array of int64, of shape `num`

    Examples
    --------
    >>> ag.random.split(ag.random.key(1), 3).shape
    (3,)
    """
    # Draws count up from 0, new keys down from -2, and -1 is for `fold_in`.
    return random_bits(_key("split", key), -2 - _counters("split", num), bits=64)


def fold_in(key: Key, data: int | np.integer[Any] | Operand) -> np.int64:
    """Make a new key from a key and an integer.

    Parameters
    ----------
    data : int
        For example, the number of a step. Each value gives another key.

    Returns
    -------
    int64

    Examples
    --------
    >>> key = ag.random.key(0)
    >>> print(ag.random.fold_in(key, 1) == ag.random.fold_in(key, 2))
    False
    """
    folded = random_bits(_key("fold_in", key), -1, bits=64)
    return random_bits(folded, _integer("fold_in", "data", data), bits=64)


def uniform(
    key: Key, shape: Shape = (), dtype: DTypeLike = float, minval: Data = 0, maxval: Data = 1
) -> Any:
    """Uniform draws from [minval, maxval).

    Parameters
    ----------
    minval, maxval : numbers, or arrays that broadcast to `shape`
        The bounds. The draws can be differentiated with respect to them.

    Returns
    -------
    array of that shape

    Examples
    --------
    >>> ag.random.uniform(ag.random.key(1), 3).round(2)
    array([0.39, 0.09, 0.58])
    """
    dtype = _float_type("uniform", dtype)
    bits = np.finfo(dtype).nmant + 1
    draws = ops.astype(_draw("uniform", key, shape, bits), dtype) * 2.0**-bits
    if type(minval) is type(maxval) is int and (minval, maxval) == (0, 1):
        return draws
    low, high = (ops.astype(x, dtype) for x in _fitted("uniform", shape, minval, maxval)[1:])
    require(low <= high, high, message="uniform: maxval {} is below minval. Swap the bounds.")
    draws = low + (high - low) * draws
    return ops.where(draws < high, draws, low)[()]  # rounding can reach the upper bound


def normal(key: Key, shape: Shape = (), dtype: DTypeLike = float) -> NDArray[Any]:
    """Normal draws with mean 0 and variance 1. For others, write `mean + std * normal(key, shape)`.

    Returns
    -------
    array of that shape

    Examples
    --------
    >>> ag.random.normal(ag.random.key(1), 3).round(2)
    array([ 0.8 , -1.53,  0.48])
    """
    a, b = split(_key("normal", key))
    radius = ops.sqrt(2 * _exponential("normal", a, shape, dtype))  # Box and Muller's method
    return radius * ops.cos(2 * math.pi * uniform(b, shape, dtype))


def exponential(key: Key, shape: Shape = (), dtype: DTypeLike = float) -> NDArray[Any]:
    """Exponential draws with mean 1. Their density is exp(−x).

    Returns
    -------
    array of that shape

    Examples
    --------
    >>> ag.random.exponential(ag.random.key(1), 3).round(2)
    array([0.95, 2.36, 0.54])
    """
    return _exponential("exponential", key, shape, dtype)


def gumbel(key: Key, shape: Shape = (), dtype: DTypeLike = float) -> NDArray[Any]:
    """Gumbel draws. Their distribution function is exp(−exp(−x)).

    Returns
    -------
    array of that shape

    Examples
    --------
    >>> ag.random.gumbel(ag.random.key(1), 3).round(2)
    array([ 0.05, -0.86,  0.61])
    """
    return -ops.log(_exponential("gumbel", key, shape, dtype))


def bernoulli(key: Key, p: Data = 0.5, shape: Shape | None = None) -> NDArray[np.bool]:
    """Booleans that are true with probability p.

    Parameters
    ----------
    p : number, or array that broadcasts to `shape`
        Probabilities from 0 to 1.
    shape : int, tuple of int or None
        The shape of the result. None means that of p.

    Returns
    -------
    array of bool

    Examples
    --------
    >>> ag.random.bernoulli(ag.random.key(0), np.array([0.0, 1.0]))
    array([False,  True])
    """
    shape, p = _fitted("bernoulli", shape, p)
    message = "bernoulli: p must be from 0 to 1, got {}. For a logit, pass ag.sigmoid(logit)."
    require(ops.logical_and(ops.greater_equal(p, 0), ops.less_equal(p, 1)), p, message=message)
    return ops.less(uniform(_key("bernoulli", key), shape), untracked(p))


def categorical(
    key: Key, logits: Data, axis: int = -1, shape: Shape | None = None
) -> NDArray[np.int64]:
    """Draw one class for each row, with the probabilities `softmax(logits)`.

    Parameters
    ----------
    logits : array of shape (..., classes)
        The logarithms of the probabilities, up to a constant.
    axis : int
        The axis of the classes.
    shape : int, tuple of int or None
        The shape of the result. None means that of `logits` without `axis`.

    Returns
    -------
    array of int64

    Examples
    --------
    >>> ag.random.categorical(ag.random.key(0), np.array([-np.inf, 0.0]), shape=3)
    array([1, 1, 1])
    """
    rows = untracked(ops.moveaxis(pack(logits), axis, -1))
    top = ops.max(rows, -1, keepdims=True)
    message = "categorical: the largest logit of a row must be finite, got {}."
    require(ops.isfinite(top), top, message=message)
    shape = _fitted("categorical", shape, top[..., 0])[0]
    noise = gumbel(_key("categorical", key), (*shape, shape_of(rows)[-1]))
    return ops.argmax(rows - top + noise, -1)


def randint(key: Key, shape: Shape, minval: Data, maxval: Data) -> NDArray[np.int64]:
    """Uniform integers from `minval` to `maxval - 1`.

    Parameters
    ----------
    minval, maxval : int, or arrays of int that broadcast to `shape`
        The bounds. They may be at most 2**48 apart.

    Returns
    -------
    array of int64

    Examples
    --------
    >>> ag.random.randint(ag.random.key(1), 4, 1, 7)
    array([4, 5, 2, 1])
    """
    _, low, high = _fitted("randint", shape, minval, maxval)
    if dtype_of(low).kind not in "iu" or dtype_of(high).kind not in "iu":
        raise TypeError("randint: the bounds must be integers. For floats, use uniform.")
    low, high = (ops.astype(untracked(x), np.int64) for x in (low, high))
    span, message = high - low, "randint: maxval − minval must be from 1 to 2**48, got {}."
    require(ops.logical_and(span > 0, span <= 2**48), span, message=message)
    return low + _draw("randint", key, shape, 63) % span


def permutation(key: Key, x: int | Data, axis: int = 0) -> Any:
    """Shuffle an array along an axis, or the numbers from 0 to x − 1.

    Parameters
    ----------
    x : int or array
        How many numbers, or the array. It is not edited.

    Returns
    -------
    array of shape (x,), or of x's shape

    Examples
    --------
    >>> ag.random.permutation(ag.random.key(1), 4)
    array([2, 1, 3, 0])
    """
    is_count = issubclass(type(x), int | np.integer)
    if not is_count and not shape_of(x):
        raise TypeError(f"permutation: expected a fixed integer or an array, got {x!r}.")
    order = ops.argsort(_draw("permutation", key, x if is_count else shape_of(x)[axis], 64))
    return order if is_count else ops.take(x, order, axis)


def _exponential(caller: str, key: Key, shape: Shape, dtype: DTypeLike) -> Any:
    # The middles of 2**52 cells are never 0 or 1, so the logarithm is neither -inf nor 0.
    dtype = _float_type(caller, dtype)
    inside = (ops.astype(_draw(caller, key, shape, 52), FLOAT64) + 0.5) * 2.0**-52
    return ops.astype(-ops.log(inside), dtype)


def _draw(caller: str, key: Key, shape: Any, bits: int) -> Any:
    return random_bits(_key(caller, key), _counters(caller, shape), bits=bits)


def _counters(caller: str, shape: Any) -> Any:
    shape = _shape(caller, shape)
    return np.arange(math.prod(shape), dtype=np.int64).reshape(shape)


def _shape(caller: str, shape: Any) -> tuple[int, ...]:
    lengths = shape if isinstance(shape, Sequence | np.ndarray) else [shape]
    if not all(issubclass(type(n), int | np.integer) and n >= 0 for n in lengths):
        raise ValueError(
            f"{caller}: a shape or a count is made of fixed integers from 0 up, got {shape!r}. "
            "Under jit, name it in static_argnums."
        )
    return as_shape(shape)


def _fitted(caller: str, shape: Shape | None, *parameters: Any) -> tuple[Any, ...]:
    """The shape of the draws, and the parameters, which must broadcast to it."""
    parameters = tuple(map(pack, parameters))
    own = np.broadcast_shapes(*map(shape_of, parameters))
    shape = own if shape is None else _shape(caller, shape)
    pairs = zip(own[::-1], shape[::-1], strict=False)
    if len(own) > len(shape) or any(n not in (1, wanted) for n, wanted in pairs):
        raise ValueError(
            f"{caller}: parameters of shape {own} do not broadcast to the shape {shape}. Pass a "
            "shape whose last axes match theirs."
        )
    return shape, *parameters


def _key(caller: str, key: Any) -> Any:
    if getattr(key, "shape", ()) and getattr(key, "dtype", None) == np.int64:
        raise ValueError(
            f"{caller}: expected one key, got an array of shape {key.shape}. Take one, as in "
            "keys[0], or use ag.vmap to draw for each."
        )
    return _integer(caller, "the first argument, a key from ag.random.key(seed),", key)


def _integer(caller: str, what: str, x: Any) -> Any:
    if type(x) is int:
        return np.int64((x + 2**63) % 2**64 - 2**63)
    if not hasattr(x, "dtype") or x.dtype.kind not in "iu" or x.shape:
        raise TypeError(f"{caller}: {what} must be one integer, got {x!r}.")
    return ops.astype(untracked(x), np.int64)


def _float_type(caller: str, dtype: Any) -> np.dtype[Any]:
    if not isinstance(dtype, str | type | np.dtype) or np.dtype(dtype) not in (FLOAT32, FLOAT64):
        raise TypeError(
            f"{caller}: dtype must be float32 or float64, got {dtype!r}. The arguments are "
            "(key, shape, dtype)."
        )
    return np.dtype(dtype)


document(globals()[name] for name in __all__)
