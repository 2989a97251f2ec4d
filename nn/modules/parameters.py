"""The kinds of Tensor that a module keeps."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from autograd_core import Tensor, Value, no_grad, ops
from autograd_core.extend import Operand, as_array, assign, read

from ..checks import Array


class Parameter(Tensor):
    """A Tensor that is trained. It stays one of its module's parameters while it is frozen.

    Parameters
    ----------
    data : array_like
        The starting values, in any shape.
    dtype : data type, optional
        "float32" or "float64". By default it follows `data`.

    Examples
    --------
    >>> nn.Parameter([1.0, 2.0]).requires_grad
    True
    """

    __slots__ = ()
    __hash__ = object.__hash__  # always by identity, also if it holds a single number

    def __init__(self, data: ArrayLike | Tensor, dtype: DTypeLike | None = None) -> None:
        super().__init__(data, requires_grad=True, dtype=dtype)


class Buffer(Tensor):
    """A Tensor that is saved with its module and never trained, such as a running mean.

    Parameters
    ----------
    data : array_like
        The starting values, in any shape.
    dtype : data type, optional
        By default it follows `data`.

    Examples
    --------
    >>> nn.Buffer([0.0, 0.0]).requires_grad
    False
    """

    __slots__ = ()
    __hash__ = object.__hash__  # always by identity, also if it holds a single number

    def __init__(self, data: ArrayLike | Tensor, dtype: DTypeLike | None = None) -> None:
        super().__init__(data, dtype=dtype)

    def assign(self, value: ArrayLike | Tensor | Value) -> None:
        """Replace the entries, eagerly or in compiled code. No gradient flows through this.

        Parameters
        ----------
        value : array_like or Tensor
            The new entries, in the buffer's shape, or one number for all of them.

        Examples
        --------
        >>> mean = nn.Buffer([0.0, 0.0])
        >>> mean.assign(0.9 * mean + 0.1 * np.array([1.0, 2.0]))
        >>> mean
        Buffer([0.1, 0.2])
        """
        new: Any = read(value) if isinstance(value, Tensor | Value) else value  # type: ignore[arg-type]
        new = new if isinstance(new, Operand) else as_array(new).copy()
        if new.shape not in (self.shape, ()):
            raise ValueError(
                f"assign: the buffer has shape {self.shape} and the value {new.shape}. Reshape "
                "the value, or make the buffer in that shape."
            )
        if new.dtype.kind == "f" and self.dtype.kind != "f":
            raise TypeError(
                f"assign: a buffer of {self.dtype} would round floats. Make it from floats, as in "
                "nn.Buffer(0.0)."
            )
        assign(self, ops.astype(ops.broadcast_to(new, self.shape), self.dtype))


class RandomKey(Tensor):
    """The state of a layer's random numbers. `fit` seeds it, and `state_dict` leaves it out."""

    __slots__ = ()


def overwrite(pairs: Iterable[tuple[Tensor, Array]]) -> None:
    """Give each Tensor its array, which has the same shape and type. A view writes to its base."""
    views = []
    for tensor, array in pairs:
        try:
            assign(tensor, array)
        except ValueError:  # it is a view, and may be right once its base has been assigned
            views.append((tensor, array))
    for view, array in views:
        if not np.array_equal(view.numpy(), array, equal_nan=True):
            with no_grad():
                view[...] = array


def is_parameter(x: object) -> bool:
    """Whether x is a Tensor that is trained, or one that is frozen."""
    return isinstance(x, Parameter) or (isinstance(x, Tensor) and x.requires_grad and x.op is None)


def is_declared(x: object) -> bool:
    """Whether x is a parameter, a buffer or a random key. Loading never adds or removes those."""
    return is_parameter(x) or isinstance(x, Buffer | RandomKey)
