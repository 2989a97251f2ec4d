# What a type checker knows about ops: the kind of the result follows from those of the inputs.
# A Tensor among the inputs gives a Tensor, Values and numbers give a Value, and plain data stay
# plain. This file never runs, so the ops do not import the Tensors that are built on them.

# mypy: disable-error-code="overload-overlap, overload-cannot-match"

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeAlias, overload

from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..engine.op import Op
from ..engine.operand import Operand

if TYPE_CHECKING:  # here it tells mypy to check the ops before the Tensors
    from ..tensors.tensor import Tensor
    from ..tensors.value import Value

P = ParamSpec("P")
Data: TypeAlias = ArrayLike | Operand | Sequence[Any]  # whatever an op takes
DType: TypeAlias = DTypeLike | None
Variable: TypeAlias = Tensor | Value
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
    def __call__(self, x: Data, y: Variable, /, *others: Data, **settings: Any) -> Tensor: ...
    @overload
    def __call__(self, x: Data, y: Data, z: Variable, /, **settings: Any) -> Tensor: ...
    @overload
    def __call__(self, x: Opaque, /, *others: Data, **settings: Any) -> Any: ...
    @overload
    def __call__(self, x: Data, /, *others: Data, **settings: Any) -> NDArray[Any]: ...

class Function(Protocol[P]):
    """A function of an array, or of a list of them. P is the rest of its arguments."""

    @overload
    def __call__(
        self, x: Tensor | Sequence[Variable], /, *args: P.args, **keywords: P.kwargs
    ) -> Tensor: ...
    @overload
    def __call__(self, x: Data, y: Tensor, /, *args: Any, **keywords: Any) -> Tensor: ...
    @overload
    def __call__(self, x: Data, y: Data, z: Tensor, /, *args: Any, **kw: Any) -> Tensor: ...
    @overload
    def __call__(self, x: Opaque | float, /, *args: P.args, **keywords: P.kwargs) -> Any: ...
    @overload
    def __call__(self, x: Data, /, *args: P.args, **keywords: P.kwargs) -> NDArray[Any]: ...

def typed(function: Callable[Concatenate[Any, P], Any]) -> Function[P]: ...
