"""`typed`, the decorator of the public functions of arrays. Its types are in signatures.pyi."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from ..engine.op import Op
from .views import VIEWS, separate

Data, DType, TypedOp = Any, Any, Op

_TORCH = {
    "dim": "axis=",
    "dims": "axes=",
    "keepdim": "keepdims=",
    "unbiased": "ddof=1",
    "correction": "ddof=",
    "start_dim": "x.reshape(len(x), -1)",
}


def typed(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a function that gives a Tensor if it gets one, and otherwise an array.

    Its result is kept separate from its arguments, unless NumPy's function of that name gives a
    view. A keyword of torch's gets an error with our spelling.

    Parameters
    ----------
    function : callable
        A composition of ops, whose first argument is an array.
    """

    gives_view = function.__name__ in VIEWS

    @wraps(function)
    def with_advice(*args: Any, **keywords: Any) -> Any:
        try:
            result = function(*args, **keywords)
            return result if gives_view else separate(result, args)
        except TypeError:
            if theirs := next((key for key in keywords if key in _TORCH), None):
                name, ours = function.__name__, _TORCH[theirs]
                raise TypeError(f"{name} has no `{theirs}=`. Write `{ours}`.") from None
            raise

    return with_advice
