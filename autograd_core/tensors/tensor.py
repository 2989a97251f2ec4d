"""`Tensor`: a NumPy array that can be differentiated."""

from __future__ import annotations

import numbers
import sys
import weakref
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import ops
from ..engine.graph import Node
from ..engine.mode import current_mode
from ..engine.operand import FLOAT32, FLOAT64, Operand, as_array
from .editing import Editable, View
from .habits import HidesHabits
from .variable import Variable, constant, is_tracked, variable_for


def stored_type(given: DTypeLike, requires_grad: bool) -> np.dtype[Any]:
    """The type in this machine's byte order, if a Tensor can hold it."""
    dtype = np.dtype(np.dtype(given).type)
    if dtype not in (FLOAT32, FLOAT64) and (requires_grad or dtype.kind not in "iub"):
        raise TypeError(
            f"a Tensor holds float32 or float64, or untracked integers or booleans; got "
            f"{dtype}. Pass dtype='float32' or dtype='float64'."
        )
    return dtype


def _held_elsewhere() -> None:
    """Stands for a loan to code that only reads the array, such as an optimizer."""


class Tensor(Editable, Variable, metaclass=HidesHabits):
    """An array that can be differentiated. It works and can be edited as a NumPy array does.

    Parameters
    ----------
    data : array or nested lists, of any shape
        The entries. They are copied.
    requires_grad : bool
        Whether `backward` fills `.grad`. If so, integers become float64.
    name : str, optional
        The name in pictures and formulas.
    dtype : type, optional
        float32, float64, an integer type or bool. By default, that of `data`.

    Examples
    --------
    >>> w = ag.Tensor([1, 2], requires_grad=True)
    >>> (w * w).sum().backward()
    >>> w.grad
    array([2., 4.])
    """

    # `_node` is None in three cases, and `_current_node` then finds or makes the node:
    # - this is a view, whose base may have changed;
    # - the user holds `_data` through `.data`, and may have changed it;
    # - this is a leaf that no op has used since its last update. If `_loan` is None too, nobody
    #   else holds `_data`, and compiled code may overwrite it.
    __slots__ = ("_last_node", "_lent_grad", "_loan", "_on_edit", "_view", "_writes")
    _last_node: Any  # the latest node, in the first two cases
    _loan: Any  # a weak reference to the array that `.data` gave out, or `_held_elsewhere`
    _lent_grad: Any  # the gradient, if the user has it; otherwise other nodes may share that
    _on_edit: Any  # only the argument of a transform has this: see arguments.py
    _writes: int  # counts the assignments in traces, which leave `_node` as it is

    def __init__(
        self,
        data: ArrayLike | Operand,
        requires_grad: bool = False,
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        traced = isinstance(data, Operand) and not isinstance(data, Variable)
        source: Any = data if traced else as_array(data)
        if dtype is None:
            dtype = FLOAT64 if requires_grad and source.dtype.kind != "f" else source.dtype
        dtype = stored_type(dtype, requires_grad)
        array = ops.cast(source, dtype=dtype) if traced else np.array(source, dtype, order="C")
        self._start_leaf(array, requires_grad, name)

    if not TYPE_CHECKING:  # as quick as attributes; ArrayMethods declares their types
        shape = property(attrgetter("_data.shape"), doc="The length of each axis.")
        dtype = property(attrgetter("_data.dtype"), doc="The type of the entries.")

        @property
        def __class__(self) -> type:
            """`isinstance` asks for this too, so code takes the branch that it takes on arrays."""
            if type(self) is not Tensor:
                return type(self)
            if self._tracked and current_mode().transforming:  # it stands for a plain array
                return self.dtype.type if self._is_scalar else np.ndarray
            return _Scalar if self._is_scalar else Tensor

        __class__ = __class__.setter(vars(object)["__class__"].__set__)

    # The current node.

    def _current_node(self) -> Node:
        if self._node is not None:
            return self._node
        if self._view is not None:
            if self._view.is_stale():
                self._remember(self._view.cut_again()._input_node())
            return self._last_node
        if self._last_node is None:
            self._node, self._loan = Node(self._data, self._tracked), None
            self._node.label = self._label
            return self._node

        if self._data.tobytes() != self._last_node.value.tobytes():
            self._last_node = self._successor(self._last_node, self._data.copy("K"))
        if self._loan() is None:  # the user has let go of the array
            self._point_to(self._last_node)
        return self._node or self._last_node

    def _remember(self, node: Node) -> None:
        self._last_node, self._data, self._tracked = node, node.value, node.requires_grad
        self._born = node.number

    def _point_to(self, node: Node) -> None:
        Variable._point_to(self, node)
        self._loan = self._last_node = None

    def _set_data(self, array: Any) -> None:
        """Hold other entries, and keep the same place in the graph."""
        if self._label is None:
            self._point_to(self._successor(self._current_node(), array))
        else:
            self._data, self._loan = array, _held_elsewhere
            self._node = self._last_node = None

    def _read(self) -> Any:
        if type(self._data) is np.ndarray and not (self._last_node or current_mode().tracer):
            self._loan = _held_elsewhere
            return self._data
        return super()._read()

    def _look(self, action: str) -> Any:
        if self._view is not None:
            self._current_node()
        return super()._look(action)

    # What editing.py asks of an array.

    @property
    def _is_scalar(self) -> bool:
        if type(self._data) is np.ndarray or self._label is not None:
            return False
        return getattr(self._data, "_is_scalar", True)

    def _example(self) -> Any:
        return self._data._example() if isinstance(self._data, Editable) else self._data

    def _version(self) -> Any:
        return self._current_node(), self._writes

    def _alias(self) -> Self:
        return variable_for(self._input_node())

    def _become_view(self, view: View) -> None:
        self._view, self._last_node, self._node = view, self._node, None

    def _replace(self, new: Any) -> None:
        mode = current_mode()
        if self._tracked and self._label is not None and mode.recording:
            raise TypeError(
                "an edit of a tracked leaf, such as `w -= x` or `w[i] = x`, is ambiguous. To "
                "update a weight, edit it under ag.no_grad() or write `w.data -= x`. To go on "
                "computing with it, write `w = w - x`, or edit `w.copy()`."
            )
        if self._tracked and self._label is None and not mode.recording:
            raise TypeError(
                "an edit of a tracked result under no_grad() would lose its gradient. Edit it "
                "outside no_grad(), or edit its .detach()."
            )
        node = new._input_node() if isinstance(new, Variable) else Node(constant(new, True).value)
        if mode.tracer is not None and mode.tracer.intercepts(self, node):
            return
        if self._label is not None and not is_tracked(new):
            self._set_data(node.value)
        else:
            self._point_to(node)
            self._label = None
        if on_edit := getattr(self, "_on_edit", None):
            on_edit(node.value)

    # The entries and the gradient as plain arrays.

    @property
    def data(self) -> NDArray[Any]:
        """The entries as an array. Editing it changes this Tensor, and no existing graph."""
        self._look(".data")
        if self._view is not None:
            return self._view.of(self._view.base.data)  # type: ignore[attr-defined]
        lent = self._loan and self._loan()
        if lent is None:
            node = self._current_node()
            self._node, self._last_node, self._data = None, node, np.array(node.value)
            lent = np.asarray(memoryview(self._data))  # every view of it keeps it alive
            self._loan = weakref.ref(lent)
        return lent

    @data.setter
    def data(self, array: ArrayLike) -> None:
        self._look("Assigning to .data")
        if self._view is not None:
            self._view.check_writeable()
            self.data[...] = self._like_mine(array, "data")
        else:
            self._set_data(self._like_mine(array, "data"))

    @property
    def grad(self) -> Any:
        """The gradient that `backward` left here, as an array. It is None before that."""
        gradient = self._gradient()
        if gradient is not None and gradient is not self._lent_grad:
            gradient = self._gradient_holder().grad = self._lent_grad = np.array(
                gradient, order="C"
            )
        return gradient

    @grad.setter
    def grad(self, array: ArrayLike | None) -> None:
        self._lent_grad = None if array is None else self._like_mine(array, "grad")
        self._gradient_holder().grad = self._lent_grad

    def _like_mine(self, given: ArrayLike, field: str) -> NDArray[Any]:
        array = as_array(given)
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

    def __hash__(self) -> int:
        """In a transform, a user's dict finds a number by its value. Ours go by identity."""
        if self._is_scalar and (current_mode().transforming or current_mode().tracer):
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if caller.partition(".")[0] not in ("autograd_core", "nn"):
                return hash(self._look("Using a number as a key"))
        return object.__hash__(self)

    def __repr__(self) -> str:
        details = [] if self.dtype == FLOAT64 else [f"dtype={self.dtype}"]
        if self.requires_grad and self.op is None:
            details.append("requires_grad=True")
        text = ""
        if not isinstance(self._data, Operand):
            prefix = f"{type(self).__name__}("
            text = np.array2string(np.asarray(self._data), separator=", ", prefix=prefix)
        return self._describe(text, *details)


@numbers.Real.register
class _Scalar(Tensor):
    """The class that a Tensor reports where NumPy would give a single number."""

    __slots__ = ()


Variable._for_arrays = Tensor
