"""Ops that depend on the order of entries: running sums, products, positions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.op import Op
from ..engine.operand import FLOAT32, FLOAT64, shape_of
from .arithmetic import multiply
from .defining import define
from .indexing import along
from .reductions import LONGEST_SUM, Axis, axes_of, count_of, in_dtype, restore_axes
from .shapes import concatenate, flat_if_none, reshape, transpose
from .signatures import Data, DType, TypedOp, typed

_REVERSED = slice(None, None, -1)


def _running_sum(x: Any, axis: int) -> Any:
    if x.dtype == FLOAT32 and x.shape[axis] > LONGEST_SUM:
        return np.cumsum(x, axis, FLOAT64).astype(FLOAT32)
    return np.cumsum(x, axis)


_cumsum: TypedOp = define(
    "cumsum",
    "linear",
    _running_sum,
    lambda g, y, x, axis: along(_cumsum(along(g, axis, _REVERSED), axis=axis), axis, _REVERSED),
)


@typed
def cumsum(x: Data, axis: int | None = None, dtype: DType = None) -> Any:
    """The running sum along an axis.

    Examples
    --------
    >>> ag.cumsum([1, 2, 3])
    array([1, 3, 6])
    """
    x, axis = flat_if_none(in_dtype(x, dtype), axis)
    return in_dtype(_cumsum(x, axis=axis), dtype)


def running(op: Op, x: Any, axis: int) -> Any:
    """Each entry combined with all those before it, by an associative op."""
    # Each round doubles the number of entries combined. Nothing is divided, so zeros are safe.
    reach = 1
    while reach < shape_of(x)[axis]:
        longer = op(along(x, axis, slice(reach, None)), along(x, axis, slice(-reach)))
        x = concatenate([along(x, axis, slice(reach)), longer], axis)
        reach *= 2
    return x


def _others_first(x: Any, axis: tuple[int, ...]) -> list[int]:
    return [*(i for i in range(len(shape_of(x))) if i not in axis), *axis]


def rows_over(x: Any, axis: tuple[int, ...]) -> Any:
    """x with the given axes merged into one, which comes last."""
    others = [n for i, n in enumerate(shape_of(x)) if i not in axis]
    return reshape(transpose(x, _others_first(x, axis)), (*others, count_of(x, axis)))


def _product_before(rows: Any) -> Any:
    ones = np.ones((*rows.shape[:-1], 1), rows.dtype)
    return running(multiply, concatenate([ones, rows], -1)[..., :-1], -1)


def _prod_rule(g: Any, y: Any, x: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    # The product of the other entries. y / x would be simpler, and wrong at a zero.
    rows, order = rows_over(x, axis), _others_first(x, axis)
    others = _product_before(rows) * _product_before(rows[..., ::-1])[..., ::-1]
    others = reshape(others, [shape_of(x)[i] for i in order])
    return restore_axes(g, x, axis) * transpose(others, np.argsort(order).tolist())


_prod = define("prod", "general", np.multiply.reduce, _prod_rule, by_rows=True)


@typed
def prod(x: Data, axis: Axis = None, dtype: DType = None, *, keepdims: bool = False) -> Any:
    """The product over the given axes. Its derivatives are also right where an entry is 0.

    Examples
    --------
    >>> ag.grad(ag.prod)(np.array([0.0, 2.0, 3.0]))
    array([6., 0., 0.])
    """
    return in_dtype(_prod(in_dtype(x, dtype), axis=axes_of(x, axis), keepdims=keepdims), dtype)


_argmax = define("argmax", "general", np.argmax, None)
_argmin = define("argmin", "general", np.argmin, None)
_argsort = define("argsort", "general", lambda x, axis: np.argsort(x, axis, kind="stable"), None)
_argpartition = define("argpartition", "general", np.argpartition, None)


def _position(op: Op, x: Any, axis: int | None, keepdims: bool) -> Any:
    rows, along_axis = flat_if_none(x, axis)
    found = op(rows, axis=along_axis)
    return restore_axes(found, x, axes_of(x, axis)) if keepdims else found


@typed
def argmax(x: Data, axis: int | None = None, *, keepdims: bool = False) -> Any:
    """The index of the first largest entry. It has no derivative.

    Examples
    --------
    >>> ag.argmax([[1, 5, 2], [7, 0, 7]], axis=1)
    array([1, 0])
    """
    return _position(_argmax, x, axis, keepdims)


@typed
def argmin(x: Data, axis: int | None = None, *, keepdims: bool = False) -> Any:
    """The index of the first smallest entry. It has no derivative.

    Examples
    --------
    >>> ag.argmin([[1, 5, 2], [7, 0, 7]], axis=1)
    array([0, 1])
    """
    return _position(_argmin, x, axis, keepdims)


@typed
def argsort(x: Data, axis: int | None = -1, kind: str | None = None) -> Any:
    """The indices that would sort x. It has no derivative.

    Examples
    --------
    >>> ag.argsort([30, 10, 20])
    array([1, 2, 0])
    """
    x, axis = flat_if_none(x, axis)
    return _argsort(x, axis=axis)
