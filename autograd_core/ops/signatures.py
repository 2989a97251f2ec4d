"""What a type checker knows about ops: the kind of the result follows from those of the inputs.

A Tensor among the inputs gives a Tensor, Values and numbers give a Value, and plain data stay
plain. At run time `typed` keeps a result separate from the arguments (see views.py), and answers
torch's keywords with ours.
"""

# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeAlias, overload

from ..engine.op import Op
from .views import VIEWS, separate

_TORCH = {
    "dim": "axis=",
    "dims": "axes=",
    "keepdim": "keepdims=",
    "unbiased": "ddof=1",
    "correction": "ddof=",
    "start_dim": "x.reshape(len(x), -1)",
}

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ..engine.operand import Operand
    from ..tensors.tensor import Tensor
    from ..tensors.value import Value

    P = ParamSpec("P")
    Data: TypeAlias = ArrayLike | Operand | Sequence[Any]  # whatever an op takes
    Node: TypeAlias = Tensor | Value
    Opaque: TypeAlias = Operand | Sequence[Any]  # what these give depends on what they hold

    class TypedOp(Op):
        @overload  # first, because a lambda's untyped argument takes the first that fits
        def __call__(self, x: Tensor, /, *others: Data, **settings: Any) -> Tensor: ...
        @overload
        def __call__(self, x: float, /, *others: float, **settings: Any) -> float: ...
        @overload
        def __call__(self, x: Value | float, /, *others: Value | float) -> Value: ...
        @overload
        def __call__(self, x: Value, /, *others: Data, **settings: Any) -> Tensor: ...
        @overload
        def __call__(self, x: Data, y: Node, /, *others: Data, **settings: Any) -> Tensor: ...
        @overload
        def __call__(self, x: Data, y: Data, z: Node, /, **settings: Any) -> Tensor: ...
        @overload
        def __call__(self, x: Opaque, /, *others: Data, **settings: Any) -> Any: ...
        @overload
        def __call__(self, x: Data, /, *others: Data, **settings: Any) -> NDArray[Any]: ...
        def __call__(self, /, *inputs: Any, **settings: Any) -> Any: ...

    class Function(Protocol[P]):
        """A function of an array, or of a list of them. P is the rest of its arguments."""

        @overload
        def __call__(
            self, x: Tensor | Sequence[Node], /, *args: P.args, **keywords: P.kwargs
        ) -> Tensor: ...
        @overload
        def __call__(self, x: Data, y: Tensor, /, *args: Any, **keywords: Any) -> Tensor: ...
        @overload
        def __call__(self, x: Data, y: Data, z: Tensor, /, *args: Any, **kw: Any) -> Tensor: ...
        @overload
        def __call__(self, x: Opaque | float, /, *args: P.args, **keywords: P.kwargs) -> Any: ...
        @overload
        def __call__(self, x: Data, /, *args: P.args, **keywords: P.kwargs) -> NDArray[Any]: ...

    def typed(function: Callable[Concatenate[Any, P], Any]) -> Function[P]:
        """Declares that a function's result is a Tensor if an argument is, or else an array."""
        ...

else:
    Data, TypedOp = Any, Op

    def typed(function: Callable[..., Any]) -> Callable[..., Any]:
        """Tells type checkers that a function gives a Tensor if it gets one, or else an array."""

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
