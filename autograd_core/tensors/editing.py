"""Assignment, in-place operators and views, with the meaning that they have in NumPy.

No array is ever overwritten. An edit computes a new array, and the edited object points to that
from then on. A view remembers its base, and how it was cut from it. Writing through a view edits
the base, and a view whose base has changed is cut again when it is next read.

Tensors and the tracers of `jit` and `vmap` share all of this.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .. import ops
from ..engine.mode import current_mode, switch_mode
from ..engine.operand import Operand, dtype_of, pack, shape_of
from ..ops.signatures import Data
from ..ops.views import Cut
from .operators import Operators


class View:
    """How an array was cut from its base. The base itself is never a view."""

    __slots__ = ("base", "cut", "earlier", "recording", "tracer", "version")

    def __init__(self, source: Editable, cut: Cut) -> None:
        mode = current_mode()
        self.cut, self.earlier = cut, source._view
        self.base: Editable = source if self.earlier is None else self.earlier.base
        self.recording: bool = mode.recording and (self.earlier is None or self.earlier.recording)
        self.version, self.tracer = self.base._version(), mode.tracer  # when it was last cut

    def cuts(self) -> list[Cut]:
        """All the steps from the base, in order."""
        found, view = [self.cut], self
        while view.earlier is not None:
            view = view.earlier
            found.append(view.cut)
        return found[::-1]

    def of(self, array: Any) -> Any:
        """The same view of another array."""
        for cut in self.cuts():
            array = cut.function(array)
        return array

    def shares_memory(self) -> bool:
        """Whether NumPy makes this view without a copy. We ask it, on an array laid out alike."""
        order = self.base._memory_order()
        whole = np.empty([self.base.shape[axis] for axis in order], bool)
        part = whole.transpose(list(map(order.index, range(len(order)))))
        for cut in self.cuts():
            part = (cut.for_layout or cut.function)(part)
        return np.may_share_memory(part, whole)

    def is_stale(self) -> bool:
        """Whether the base has changed, or the view was cut outside the traces that run now."""
        tracer = current_mode().tracer
        is_foreign = tracer is not None if self.tracer is None else self.tracer.finished
        return is_foreign or self.version != self.base._version()

    def cut_again(self) -> Any:
        self.version, self.tracer = self.base._version(), current_mode().tracer
        with switch_mode(recording=self.recording):
            return self.of(self.base)

    def check_writeable(self) -> None:
        if not all(cut.writeable for cut in self.cuts()):
            raise ValueError(
                "this array is read-only, as in NumPy, because it comes from broadcast_to, "
                "diagonal or sliding_window_view. Edit a .copy() of it, or edit its base."
            )

    def write(self, entries: Any) -> None:
        """Give the base these entries, at the places that the view shows."""
        self.check_writeable()
        base = self.base
        places = self.of(np.arange(base.size).reshape(base.shape))
        base._edit(ops.at(base.reshape(-1))[places].set(entries).reshape(base.shape))


def _in_place(symbol: str, compute: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Editable, other: Any) -> Any:
        result = compute(self, other)
        if self._is_scalar:  # a number cannot be edited, so the name gets the new one
            return result
        if shape_of(result) != self.shape:
            raise ValueError(
                f"`t {symbol}= x` keeps t's shape {self.shape}, but the result has shape "
                f"{shape_of(result)}. Write `t = t {symbol} x`."
            )
        self._store(result, f"`t {symbol}= x`")
        return self

    return method


class Editable(Operators):
    """An array that can be edited. A subclass says what it points to."""

    __slots__ = ()
    _view: View | None

    @property
    def _is_scalar(self) -> bool:
        """Whether NumPy would give a single number here, and not an array."""
        raise NotImplementedError

    def _example(self) -> Any:
        """A plain array with this one's layout in memory."""
        raise NotImplementedError

    def _version(self) -> Any:
        """Something that changes with each edit."""
        raise NotImplementedError

    def _replace(self, new: Any) -> None:
        """Point to `new`, which has the same shape and type."""
        raise NotImplementedError

    def _alias(self) -> Self:
        """A separate object with the same entries. It adds no op."""
        raise NotImplementedError

    def _become_view(self, view: View) -> None:
        self._view = view  # type: ignore[misc]

    def _has_view(self, view: Any, cut: Cut) -> None:
        if type(view)._priority == self._priority and not (view._is_scalar or self._is_scalar):
            link = View(self, cut)
            if not cut.may_copy or link.shares_memory():
                view._become_view(link)

    def _separate_from(self, others: Iterable[Any]) -> Self:
        if self._view is not None:
            return self._alias()
        for x in others:
            if x is self:
                return self._alias()
        return self

    def _memory_order(self) -> list[int]:
        """The axes from the slowest to the fastest. This decides when `reshape` gives a view."""
        array = np.asarray(self._example())
        if array.flags.c_contiguous or 0 in array.squeeze().strides:
            return list(range(array.ndim))
        return sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))

    def _edit(self, new: Any) -> None:
        if self._view is not None:
            self._view.write(new)
        else:
            self._replace(_laid_out(new, self._memory_order()))

    def _store(self, result: Any, action: str) -> None:
        """Replace all the entries, as an in-place operator or `out=` does."""
        if not np.can_cast(dtype_of(result), self.dtype, "same_kind"):
            raise TypeError(
                f"{action} keeps the type {self.dtype}, but the result is {dtype_of(result)}. "
                "Convert the array with .astype(float) first, or assign the result to a new name."
            )
        self[...] = result

    def __setitem__(self, key: Any, values: Data) -> None:
        if self._is_scalar:
            raise TypeError(
                "a single number has no entries to assign to, as in NumPy. Assign to the name, or "
                "start from an array such as ag.zeros(1)."
            )
        values = pack(values)
        is_whole = isinstance(values, Operand) and values.shape == self.shape  # type: ignore[attr-defined]
        if key is Ellipsis and is_whole and np.can_cast(dtype_of(values), self.dtype, "same_kind"):
            self._edit(ops.astype(values, self.dtype))
        else:
            self._edit(ops.at(self)[key].set(values))

    def fill(self, value: Data) -> None:
        """Set every entry to one value, in place.

        Parameters
        ----------
        value : number
            It may be tracked.
        """
        if shape_of(value):
            raise ValueError(
                f"fill: expected one number, got shape {shape_of(value)}. Use t[...] = v."
            )
        self[...] = value

    def sort(self, axis: int = -1) -> None:
        """Sort the entries in place.

        Parameters
        ----------
        axis : int
            The axis to sort along.
        """
        self[...] = ops.sort(self, axis)

    def copy(self, order: str = "C") -> Self:
        """A separate array with the same entries. Gradients flow through it.

        Parameters
        ----------
        order : {"C", "F", "K"}
            The layout in memory, as in NumPy.
        """
        axes = list(range(self.ndim))
        return _laid_out(+self, {"C": axes, "F": axes[::-1]}.get(order, self._memory_order()))

    if not TYPE_CHECKING:  # their types are those of the plain operators
        __iadd__ = _in_place("+", Operators.__add__)
        __isub__ = _in_place("-", Operators.__sub__)
        __imul__ = _in_place("*", Operators.__mul__)
        __itruediv__ = _in_place("/", Operators.__truediv__)
        __ifloordiv__ = _in_place("//", Operators.__floordiv__)
        __imod__ = _in_place("%", Operators.__mod__)
        __ipow__ = _in_place("**", Operators.__pow__)
        __imatmul__ = _in_place("@", Operators.__matmul__)
        __iand__ = _in_place("&", Operators.__and__)
        __ior__ = _in_place("|", Operators.__or__)
        __ixor__ = _in_place("^", Operators.__xor__)


def _laid_out(x: Any, order: list[int]) -> Any:
    """x as an array, not a single number, whose axes lie in memory in the given order."""
    if not isinstance(x, Editable) or x._is_scalar:
        return ops.reshape(x, ())
    long_axes = [axis for axis in order if x.shape[axis] > 1]
    if [axis for axis in x._memory_order() if x.shape[axis] > 1] == long_axes:
        return x
    turned = x.transpose(order)
    return turned.ravel().reshape(turned.shape).transpose(np.argsort(order).tolist())._alias()
