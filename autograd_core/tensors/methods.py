"""The methods of a NumPy array, for every kind of operand."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from .. import ops
from ..engine.mode import current_mode
from ..engine.op import Op
from ..ops.signatures import Data
from .habits import Habits
from .numpy_protocols import UFUNCS

if TYPE_CHECKING:
    from ..ops.signatures import Function

P = ParamSpec("P")
S = TypeVar("S")


def _method(function: Function[P]) -> Callable[Concatenate[S, P], S]:
    return function  # type: ignore[return-value]


def _unary(op: Callable[[Any], Any]) -> Callable[[S], S]:
    is_op = isinstance(op, Op)

    def method(self: Any) -> Any:
        return self._apply(op, (self,), {}) if is_op else op(self)

    method.__doc__ = op.__doc__ and op.__doc__.partition("\n")[0]  # only the summary
    return method


class ArrayMethods(Habits):
    """Spells each op the way NumPy's arrays do. The arithmetic is in operators.py."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def shape(self) -> tuple[int, ...]: ...
        @property
        def dtype(self) -> Any: ...

        def __add__(self, other: Data, /) -> Self: ...
        def __neg__(self) -> Self: ...
        def __eq__(self, other: object) -> Any: ...
        def __ne__(self, other: object) -> Any: ...

        __sub__ = __mul__ = __truediv__ = __pow__ = __mod__ = __floordiv__ = __add__
        __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rpow__ = __add__
        __rmod__ = __rfloordiv__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __abs__ = __neg__

    __invert__ = _unary(UFUNCS["invert"])
    __round__ = _method(ops.round)

    sum, mean = _method(ops.sum), _method(ops.mean)
    max, min = _method(ops.max), _method(ops.min)
    exp, log, sqrt = _unary(ops.exp), _unary(ops.log), _unary(ops.sqrt)
    tanh, relu, sigmoid = _unary(ops.tanh), _unary(ops.relu), _unary(ops.sigmoid)
    abs, sign, square = _unary(ops.abs), _unary(ops.sign), _unary(ops.square)
    sin, cos, tan = _unary(ops.sin), _unary(ops.cos), _unary(ops.tan)
    arcsin, arccos, arctan = _unary(ops.arcsin), _unary(ops.arccos), _unary(ops.arctan)
    sinh, cosh, erf = _unary(ops.sinh), _unary(ops.cosh), _unary(ops.erf)
    log1p, log2, log10 = _unary(ops.log1p), _unary(ops.log2), _unary(ops.log10)
    expm1, floor, ceil = _unary(ops.expm1), _unary(ops.floor), _unary(ops.ceil)
    softmax, log_softmax = _method(ops.softmax), _method(ops.log_softmax)
    logsumexp = _method(ops.logsumexp)
    var, std, prod = _method(ops.var), _method(ops.std), _method(ops.prod)
    cumsum, cumprod = _method(ops.cumsum), _method(ops.cumprod)
    argmax, argmin, argsort = _method(ops.argmax), _method(ops.argmin), _method(ops.argsort)
    any, all = _method(ops.any), _method(ops.all)
    clip, round, astype = _method(ops.clip), _method(ops.round), _method(ops.astype)
    ravel, squeeze = _method(ops.ravel), _method(ops.squeeze)
    swapaxes, repeat, take = _method(ops.swapaxes), _method(ops.repeat), _method(ops.take)
    dot, diagonal, trace = _method(ops.dot), _method(ops.diagonal), _method(ops.trace)
    copy = conj = _unary(ops.identity)

    @property
    def at(self) -> ops.at:
        """`t.at[i].set(v)` and `t.at[i].add(v)` give a copy with other entries at the index i."""
        return ops.at(self)

    def flatten(self, order: str = "C") -> Self:
        """A copy of all entries, as one vector.

        Parameters
        ----------
        order : "C" or "F"
            With "C" the last index changes fastest, and with "F" the first.

        Returns
        -------
        Tensor of shape (size,)

        Examples
        --------
        >>> ag.Tensor([[1.0, 2.0], [3.0, 4.0]]).flatten("F")
        Tensor([1., 3., 2., 4.])
        """
        if not isinstance(order, str):
            raise TypeError(
                f"flatten takes an order, 'C' or 'F', as in NumPy; got {order!r}. For torch's "
                "t.flatten(1), write t.reshape(len(t), -1), or use the layer nn.Flatten()."
            )
        return ops.ravel(self, order)._separate_from([self])

    def pow(self, exponent: Data) -> Self:
        """Raise each entry to a power: `t ** exponent`.

        Parameters
        ----------
        exponent : number or array
            It broadcasts with this array.
        """
        return self**exponent

    def reshape(self, *shape: Any, order: str = "C") -> Self:
        """The same entries in another shape.

        Parameters
        ----------
        *shape : ints, or one tuple of int
            The new shape. One length may be -1, which is computed from the others.
        order : "C" or "F"
            With "C" the last index changes fastest, and with "F" the first.

        Returns
        -------
        Tensor
            A view, where NumPy would give one.

        Examples
        --------
        >>> ag.zeros(6).reshape(2, -1).shape
        (2, 3)
        """
        return ops.reshape(self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> Self:
        """Put the axes in another order. To exchange two axes, use `swapaxes`.

        Parameters
        ----------
        *axes : ints, or one tuple of int
            For each axis of the result, the axis that goes there. With none, they are reversed.

        Returns
        -------
        Tensor
            A view.

        Examples
        --------
        >>> ag.zeros((2, 3, 4)).transpose(2, 0, 1).shape
        (4, 2, 3)
        """
        if len(axes) == 2 and (self.ndim != 2 or axes in ((0, 1), (-2, -1), (0, -1), (-2, 1))):
            habit = f"To exchange two axes, as torch's does, write .swapaxes{axes}."
            if self.ndim != 2:
                raise ValueError(f"transpose takes the order of all {self.ndim} axes. {habit}")
            warnings.warn(f"As in NumPy, transpose{axes} changes nothing. {habit}", stacklevel=2)
        return ops.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Self:
        """The axes reversed."""
        return ops.transpose(self)

    @property
    def mT(self) -> Self:
        """The last two axes swapped."""
        return ops.matrix_transpose(self)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of entries."""
        return math.prod(self.shape)

    @property
    def _mask(self) -> Any:
        """`numpy.ma` reads this, and then reads `._data` directly, which loses the gradient."""
        if getattr(self, "requires_grad", False) or current_mode().tracer is not None:
            raise TypeError(
                "a masked array cannot be differentiated or compiled. Use x.filled(0) and "
                "np.where(x.mask, 0, terms), or keep the valid entries with x.compressed()."
            )
        raise AttributeError("_mask")

    def __getitem__(self, key: Any) -> Self:
        return ops.index(self, key)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single number has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))
