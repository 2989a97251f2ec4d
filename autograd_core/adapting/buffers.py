"""Arrays that the code fills in place. They become Tensors, so that they can take tracked values.

Until it takes one, such a Tensor is a constant. A library's function then gets a real array in its
place, so it behaves just as it does without `adapt`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ..engine.errors import LostGradientError
from ..engine.mode import remembered
from ..engine.operand import FLOAT32, FLOAT64, Operand
from ..tensors.variable import Variable, wrap
from ..tracing.refusals import users_line
from ..tracing.tracer import Traced

# The arrays that libraries have kept in this call of an adapted function, or None outside one.
_kept: ContextVar[Any] = ContextVar("kept", default=None)


def is_adapting() -> bool:
    """Whether an adapted function is being differentiated or traced."""
    return _kept.get() is not None


@contextmanager
def adapting() -> Iterator[None]:
    """One such call. If a library has kept a Tensor's array, that array misses later edits."""
    token = _kept.set(kept := list[Any]())
    try:
        yield
    finally:
        _kept.reset(token)
    for tensor, array, line in kept:
        if not tensor._loan or tensor._loan() is not array:
            problem = f"ag.adapt: this call keeps a view of an array that is edited later.\n{line}"
            raise remembered(LostGradientError(f"{problem}\nPass it a .copy() of the array."))


def operands_in(x: Any) -> list[Any]:
    """The Tensors, Values and tracers in nested lists and tuples."""
    if type(x) is list or type(x) is tuple:
        return [found for item in x for found in operands_in(item)]
    return [x] if isinstance(x, Operand) else []


def any_followed(values: Any) -> bool:
    """Whether something in nested lists and tuples is tracked or traced."""
    return any(
        not isinstance(x, Variable) or x.requires_grad or isinstance(x._input_node().value, Operand)
        for x in operands_in(values)
    )


def as_buffer(x: Any) -> Any:
    """A new array of floats as a Tensor, and anything else as it is."""
    is_array = type(x) is np.ndarray or (type(x) is Traced and not x._is_scalar)
    return wrap(x) if is_array and x.dtype in (FLOAT32, FLOAT64) else x


def editable(box: list[Any], _: None) -> Any:
    """The one item of `box`, which is about to be edited. It may come back as a Tensor.

    That is safe only if nothing else refers to the array, since the others would miss the edit.
    So the caller has cleared its own variable, and we count the references.
    """
    if type(box[0]) is np.ndarray:
        is_own = box[0].flags.owndata and box[0].flags.writeable
    else:
        is_own = type(box[0]) is Traced and box[0]._view is None
    is_alone = sys.getrefcount(box[0]) == 2  # the box, and the argument of getrefcount
    return as_buffer(box[0]) if is_own and is_alone and is_adapting() else box[0]


def call_on_arrays(function: Callable[..., Any], args: Any, keywords: dict[str, Any]) -> Any:
    """Call a function with each constant Tensor's `.data`, so that its edits reach the Tensor."""
    tensors = operands_in((args, [*keywords.values()]))
    result = function(*_data(args), **{key: _data(x) for key, x in keywords.items()})
    for x in tensors if type(result) is np.ndarray else ():
        if result.__array_interface__ == getattr(_data(x), "__array_interface__", None):
            return x  # the function gave its argument back, as np.asarray does
    for base in (x._view.base if x._view else x for x in tensors):
        if (loan := getattr(base, "_loan", None)) and loan() is not None:
            _kept.get().append((base, loan(), users_line()))
    return result


def _data(x: Any) -> Any:
    if type(x) is list or type(x) is tuple:
        return type(x)(map(_data, x)) if operands_in(x) else x
    if not isinstance(x, Variable):
        return x
    return x._input_node().value if getattr(x, "_is_scalar", True) else x.data  # type: ignore[attr-defined]
