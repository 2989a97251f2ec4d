"""The tracer: what a function gets in place of an array while it is traced."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engine.errors import LostGradientError
from ..engine.mode import current_mode, remembered, switch_mode
from ..engine.op import Op
from ..tensors.editing import Editable
from ..tensors.numpy_protocols import call_function, call_ufunc
from ..tensors.variable import Variable
from ..trees import map_leaves
from .calls import unwatched
from .known import OWN_PACKAGES, is_in
from .program import Var
from .refusals import outside_edit, refusal


class Traced(Editable):
    """A tracer: it stands for an array or a number, and points to a variable of the program.

    It carries an example, so NumPy tells us every shape. Once its trace has ended, it behaves as
    its value.
    """

    __slots__ = ("_view", "example", "owner", "variable")
    _priority = 0
    __array_priority__ = 100  # above a masked array's, so that we get to refuse it by name

    def __init__(self, owner: Any, var: Var, example: Any) -> None:
        self.owner, self.variable, self.example, self._view = owner, var, example, None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.variable.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.variable.dtype

    @property
    def is_number(self) -> bool:
        return self.variable.form == "number"

    @property
    def is_numpy_float(self) -> bool:
        return type(self.example) is np.float64

    if not TYPE_CHECKING:

        @property
        def __class__(self) -> type:
            """`isinstance` asks for this too, so the user's code takes the branch of eager code."""
            return type(self.example)

    @staticmethod
    def _apply(op: Op, inputs: Sequence[Any], params: dict[str, Any]) -> Any:
        trace: Any = current_mode().tracer or next(x for x in inputs if type(x) is Traced).owner
        if not trace.finished:
            # A program calls each op's function at every run, so a snapshot need not look into it.
            return unwatched(trace.record, op, inputs, params)
        values = list(map(value_of, inputs))
        y = op.compute(values, params)
        if type(y) is np.ndarray and (y.base is not None or any(y is x for x in values)):
            return Traced(trace, Var(y, value=y), y)  # so that an edit of a view reaches its base
        return y

    def _call_numpy(self, ours: Callable[..., Any], theirs: Any, args: Any, keywords: Any) -> Any:
        """Call our version of a NumPy function. If we have none, eager code can call NumPy's."""
        if not (self.owner.falls_back or self.owner.finished):
            return ours()
        refusals: list[Exception] = []
        try:
            with switch_mode(refusals=refusals):
                return ours()
        except TypeError as error:
            if error not in refusals:
                raise
        self._look(f"This call of np.{theirs.__name__}")
        return theirs(*map_leaves(value_of, args), **map_leaves(value_of, keywords))

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        ours = partial(call_function, self, function, types, args, keywords)
        return self._call_numpy(ours, function, args, keywords)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keywords: Any) -> Any:
        ours = partial(call_ufunc, self, ufunc, method, *args, **keywords)
        theirs = ufunc if method == "__call__" else getattr(ufunc, method)
        return self._call_numpy(ours, theirs, args, keywords)

    # What tensors/editing.py asks of an array.

    @property
    def _is_scalar(self) -> bool:
        return self.variable.form != "array"

    def _has_view(self, view: Any, cut: Any) -> None:
        if type(view) is Traced:  # after the trace has ended, a copy is a plain array
            super()._has_view(view, cut)

    def _example(self) -> Any:
        return self.example

    def _version(self) -> Var:
        return self.variable

    def _alias(self) -> Traced:
        self._refresh()
        return Traced(self.owner, self.variable, self.example)

    def _holding(self, array: Any) -> Traced:
        return (current_mode().tracer or self.owner).lift(array)._alias()

    def _refresh(self) -> None:
        if self._view is not None and self._view.is_stale():
            self._point_to(self._holding(self._view.cut_again()))

    def _point_to(self, other: Traced) -> None:
        self.owner, self.variable, self.example = other.owner, other.variable, other.example

    def _replace(self, new: Any) -> None:
        if isinstance(new, Variable):
            if new.requires_grad:  # on a plain array this would be refused too
                problem = "an array cannot take a tracked value in place, because it has no graph."
                fix = "Start from ag.zeros(shape), or write `a = a + t` for `a += t`."
                raise remembered(LostGradientError(f"{problem} {fix}"))
            new = new._read()
        tracer = current_mode().tracer
        if tracer is not None and tracer is not self.owner and not self.owner.finished:
            tracer.give_up(outside_edit())
        self._point_to(self._holding(new))

    # Python cannot look at a tracer's value while the trace runs, unless that is a constant.

    def _look(self, action: str) -> Any:
        self._refresh()
        if self.variable.value is not None:
            return self.example
        if not self.owner.finished:
            (current_mode().tracer or self.owner).give_up(refusal(action))
        return self.owner.value_of(self)

    def __getattr__(self, name: str) -> Any:
        """An attribute that only a real array has, such as `tobytes`."""
        if name.startswith("_") or not hasattr(self.example, name):
            return object.__getattribute__(self, name)  # raises the usual error
        return getattr(self._look(f".{name}"), name)

    def __hash__(self) -> int:
        """A user's dict finds a number by its value. Our own tables find tracers by identity."""
        if self._is_scalar and not is_in(sys._getframe(1).f_globals.get("__name__"), OWN_PACKAGES):
            return hash(self._look("Using a number as a key"))
        return object.__hash__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ([self._look("Pickling")], 0)

    def __bool__(self) -> bool:
        return bool(self._look("`if` or bool()"))

    def __float__(self) -> float:
        return float(self._look("float()"))

    def __int__(self) -> int:
        return int(self._look("int()"))

    def __index__(self) -> int:
        if self.shape:  # NumPy tries this first, when it is given an array as an index
            raise TypeError("only a single integer can be an index or a count")
        return operator.index(
            self._look("A count, a slice bound, or indexing a list or a plain array")
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._look("np.array(), a boolean mask, or indexing a plain array"), dtype)

    def item(self) -> Any:
        return np.asarray(self._look(".item()")).item()

    def numpy(self) -> Any:
        return np.array(self._look(".numpy()"))

    def tolist(self) -> Any:
        return np.asarray(self._look(".tolist()")).tolist()

    def __format__(self, spec: str) -> str:
        return format(self._look("Formatting"), spec) if spec else str(self)

    def __str__(self) -> str:
        return str(value_of(self)) if self.owner.has_values else repr(self)

    def __repr__(self) -> str:
        if self.owner.has_values:
            return repr(value_of(self))
        return f"<traced {self.dtype}{list(self.shape)}>"

    def __copy__(self) -> Traced:
        return self._alias()

    def __deepcopy__(self, memo: dict[int, Any]) -> Traced:
        return self._alias()


def value_of(x: Any) -> Any:
    """The value of a tracer whose trace has ended, and anything else as it is."""
    return x._look("Using this value") if type(x) is Traced else x
