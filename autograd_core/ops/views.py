"""Which functions give a view of their argument, and which a separate array. We follow NumPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..engine.operand import Operand

# The functions that may give a view. They are all built on those that call `view`.
VIEWS = {
    *("reshape", "ravel", "squeeze", "expand_dims", "atleast_1d", "atleast_2d", "atleast_3d"),
    *("transpose", "permute_dims", "matrix_transpose", "swapaxes", "moveaxis", "rollaxis"),
    *("flip", "fliplr", "flipud", "rot90", "diagonal", "diag", "real", "real_if_close"),
    *("split", "array_split", "hsplit", "vsplit", "dsplit", "unstack", "trim_zeros"),
    *("broadcast_to", "broadcast_arrays", "sliding_window_view"),
    *("diff", "polyder", "polyint", "matrix_power"),  # with nothing to do, they give the argument
}


class Cut(NamedTuple):
    """One step from an array to a view of it, such as a slice or a transpose."""

    function: Callable[[Any], Any]
    writeable: bool = True
    may_copy: bool = False  # whether NumPy's answer depends on the layout in memory
    for_layout: Callable[[Any], Any] | None = None  # `function`, with 0 for each computed index


def view(x: Any, cut: Cut) -> Any:
    """The cut of x, which stays linked to x if NumPy's would. See tensors/editing.py."""
    result = cut.function(x)
    if isinstance(x, Operand):
        x._has_view(result, cut)
    return result


def separate(result: Any, arguments: Sequence[Any]) -> Any:
    """The result of a function that gives a new array in NumPy.

    Ours may have nothing to do and return its argument, or may end with a slice of it.
    """
    if isinstance(result, Operand):
        return result._separate_from(arguments)
    if type(result) is tuple or type(result) is list:
        return type(result)(separate(part, arguments) for part in result)
    return result
