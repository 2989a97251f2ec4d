"""`Tensor`: a node that holds a NumPy array."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..engine.below import ops
from ..engine.graph import KEPT, LENT, Node
from ..engine.mode import current_mode
from ..engine.op import Op
from ..engine.operand import FLOAT32, FLOAT64, Operand, as_array, dtype_of, is_number, shape_of
from .variable import Variable


def _augmented(symbol: str, op: Op) -> Callable[[Tensor, Any], Any]:
    """`t += x` binds t to a new tensor. On a weight that would be an update that never happens."""

    def method(self: Tensor, other: Any) -> Any:
        mode = current_mode()
        if self.op is not None or not self.requires_grad or mode.transforming:
            return self._in_place(op, other)
        if mode.recording:
            raise TypeError(
                f"`w {symbol}= x` on a tracked leaf is ambiguous. To update it, do so under "
                f"ag.no_grad() or write `w.data {symbol}= x`; for a new node, `w = w {symbol} x`."
            )
        self.data = op(self, other)
        return self

    return method


class Tensor(Variable):
    """An array that can be differentiated. It copies `data`.

    With `requires_grad=True` integers become float64, and `backward` fills `.grad`.

    >>> w = Tensor([1, 2], requires_grad=True)
    >>> (w * w).sum().backward()
    >>> w.grad
    array([2., 4.])
    """

    __slots__ = ("_lent_grad",)  # `_grad`, if the user has it; otherwise graphs may share that
    _lent_grad: Any

    def __init__(
        self,
        data: ArrayLike | Operand,
        requires_grad: bool = False,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        traced = isinstance(data, Operand) and not isinstance(data, Node)
        source: Any = data if traced else as_array(data)
        if dtype is None:
            dtype = FLOAT64 if requires_grad and source.dtype.kind != "f" else source.dtype
        dtype = np.dtype(dtype).newbyteorder("=")
        if dtype not in (FLOAT32, FLOAT64) and (requires_grad or dtype.kind not in "iub"):
            raise TypeError(
                f"a Tensor holds float32 or float64, or untracked integers or booleans; got "
                f"{dtype}. Pass dtype='float32' or dtype='float64'."
            )
        array = ops.cast(source, dtype=dtype) if traced else np.array(source, dtype, order="C")
        self._start(array, requires_grad, name)

    if not TYPE_CHECKING:  # as quick as attributes; ArrayMethods declares their types
        shape = property(attrgetter("_data.shape"), doc="The length of each axis.")
        dtype = property(attrgetter("_data.dtype"), doc="The type of the entries.")

    @property
    def data(self) -> NDArray[Any]:
        """The array. Editing it changes this tensor, and no graph that was built before."""
        self._look(".data")
        if self._sharing == KEPT:
            self._data = self._data.copy()
        self._sharing = LENT
        return self._data

    @data.setter
    def data(self, array: Any) -> None:
        self._look("Assigning to .data")
        self._data = self._like_mine(array, "data")
        self._sharing = LENT

    @property
    def grad(self) -> Any:
        """The gradient that `backward` left here, as an array; None before any."""
        if self._gradient() is not None and self._grad is not getattr(self, "_lent_grad", None):
            self._grad = self._lent_grad = np.array(self._grad, order="C")
        return self._grad

    @grad.setter
    def grad(self, array: Any) -> None:
        self._grad = self._lent_grad = None if array is None else self._like_mine(array, "grad")

    def _like_mine(self, array: Any, field: str) -> NDArray[Any]:
        array = as_array(array)
        if array.shape not in (self.shape, ()):
            raise ValueError(
                f"cannot give .{field} shape {array.shape} on a Tensor of shape {self.shape}. "
                "Reshape the array, or make a new Tensor."
            )
        if array.dtype.kind == "f" and self.dtype.kind != "f":
            raise TypeError(
                f"cannot put floats in the .{field} of a Tensor of {self.dtype} without rounding "
                "them. Make the Tensor with dtype='float64'."
            )
        return np.full(self.shape, array, self.dtype)

    def _fit(self, share: Any) -> Any:
        data = self._data
        if type(share) is ndarray and share.dtype is data.dtype and share.shape == data.shape:
            return share
        if shape_of(share) != data.shape:
            share = ops.unbroadcast(share, data.shape)
        if dtype_of(share) != data.dtype or (not data.shape and _is_scalar(share)):
            if data.dtype.kind != "f":
                raise TypeError(
                    f"a Tensor of {data.dtype} cannot hold a gradient. Make it with "
                    "Tensor(data, requires_grad=True), which turns integers into floats."
                )
            share = ops.cast(share, dtype=data.dtype)
        return share

    __iadd__, __isub__ = _augmented("+", ops.add), _augmented("-", ops.subtract)
    __imul__, __itruediv__ = _augmented("*", ops.multiply), _augmented("/", ops.divide)

    def __repr__(self) -> str:
        details = [] if self.dtype == FLOAT64 else [f"dtype={self.dtype}"]
        if self.requires_grad and self.op is None:
            details.append("requires_grad=True")
        text = ""
        if isinstance(self._data, np.ndarray):
            text = np.array2string(self._data, separator=", ", prefix=f"{type(self).__name__}(")
        return self._describe(text, *details)


def _is_scalar(x: Any) -> bool:
    """Whether x is a number or a Value, whose precision depends on what it meets."""
    return is_number(x._data if isinstance(x, Node) else x)


Node._for_arrays = Tensor
