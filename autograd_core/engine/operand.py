"""What ops take: Python numbers, NumPy arrays, lists of them, and operands."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

NUMBERS = (float, int, bool)
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")


class Operand:
    """Anything that gives ops a meaning of its own: a Tensor, a Value, a tracer or a symbol."""

    __slots__ = ()
    _priority: ClassVar[int]  # when kinds meet in one op, the highest applies it
    _apply: ClassVar[Callable[..., Any]]  # (op, inputs, settings) -> the result
    _stack: ClassVar[Callable[..., Any]]  # a list -> one operand

    def _has_view(self, view: Any, cut: Any) -> None:
        """Note that `view` was cut from this. Only arrays that can be edited need to know."""

    def _separate_from(self, others: Iterable[Any]) -> Any:
        """The same entries, such that no edit passes between them and `others`."""
        return self


def pack(x: Any) -> Any:
    """A list or tuple as one array, tracked if any entry is. Anything else stays as it is."""
    if type(x) is not list and type(x) is not tuple:
        return x
    operand = _operand_in(x)
    return np.asarray(x) if operand is None else operand._stack(x)


def _operand_in(x: Any) -> Operand | None:
    if type(x) is not list and type(x) is not tuple:
        return x if isinstance(x, Operand) else None
    return next((found for found in map(_operand_in, x) if found is not None), None)


def shape_of(x: Any) -> tuple[int, ...]:
    """The shape of an array, an operand, a number or a list.

    Parameters
    ----------
    x : number, array, operand or nested lists
        Of any shape.

    Examples
    --------
    >>> ag.extend.shape_of([ag.Value(1.0), 2.0])
    (2,)
    """
    try:
        return x.shape
    except AttributeError:
        return () if type(x) in NUMBERS else np.shape(pack(x))


def dtype_of(x: Any) -> np.dtype[Any]:
    """The dtype of an array, an operand, a number or a list.

    Parameters
    ----------
    x : number, array, operand or nested lists
        Of any shape.

    Examples
    --------
    >>> ag.extend.dtype_of(2.0)
    dtype('float64')
    """
    try:
        return x.dtype
    except AttributeError:
        return pack([x]).dtype


def is_number(x: object) -> bool:
    """Whether x is a Python number, or the tracer of one.

    Parameters
    ----------
    x : object
        Anything.

    Examples
    --------
    >>> ag.extend.is_number(2.0), ag.extend.is_number(np.float64(2))
    (True, False)
    """
    return type(x) in NUMBERS or getattr(x, "is_number", False)


def is_weak(x: object) -> bool:
    """Whether x is a Python number, or a Value. These take the precision of what they meet."""
    return is_number(getattr(x, "_data", x) if isinstance(x, Operand) else x)


def as_array(x: object) -> NDArray[Any]:
    """`np.asarray`, for real numbers only.

    Parameters
    ----------
    x : array_like
        Of any shape. Text, complex numbers and masked arrays are refused.

    Examples
    --------
    >>> ag.extend.as_array([1.0, 2.0])
    array([1., 2.])
    """
    if type(x) is not np.ndarray and isinstance(x, np.ndarray) and hasattr(x, "mask"):
        raise TypeError("a masked array would lose its mask here. Pass x.filled(value) instead.")
    array = np.asarray(x)
    if array.dtype.kind not in "fiub":
        complex_ = "Complex numbers, and so FFTs, are not supported. " * (array.dtype.kind == "c")
        raise TypeError(
            f"expected real numbers, got {type(x).__name__} with dtype {array.dtype}. "
            f"{complex_}Convert it to floats first."
        )
    return array
