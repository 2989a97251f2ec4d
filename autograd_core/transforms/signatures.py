"""What a type checker knows about the functions that transforms return. None of it ever runs.

A derivative is like the argument that it is taken in. If the function uses a tracked tensor from
outside it is a Tensor instead, which no type can say.
"""

# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypeVar, overload

from numpy.typing import NDArray

from ..ops.signatures import Data

Array: TypeAlias = NDArray[Any]
Tree: TypeAlias = Data | Sequence["Tree"] | dict[Any, Any] | None


class Gradient(Protocol):
    @overload
    def __call__(self, x: float, /, *args: object, **keywords: object) -> float: ...
    @overload
    def __call__(self, x: Array, /, *args: object, **keywords: object) -> Array: ...
    @overload
    def __call__(self, x: Tree, /, *args: object, **keywords: object) -> Any: ...


class GradientAndAux(Protocol):
    @overload
    def __call__(self, x: float, /, *args: object, **keywords: object) -> tuple[float, Any]: ...
    @overload
    def __call__(self, x: Array, /, *args: object, **keywords: object) -> tuple[Array, Any]: ...
    @overload
    def __call__(self, x: Tree, /, *args: object, **keywords: object) -> tuple[Any, Any]: ...


Value_co = TypeVar("Value_co", covariant=True)


class ValueAndGradient(Protocol[Value_co]):
    @overload
    def __call__(self, x: float, /, *args: object, **kw: object) -> tuple[Value_co, float]: ...
    @overload
    def __call__(self, x: Array, /, *args: object, **kw: object) -> tuple[Value_co, Array]: ...
    @overload
    def __call__(self, x: Tree, /, *args: object, **kw: object) -> tuple[Value_co, Any]: ...


class Jacobian(Protocol):
    @overload
    def __call__(self, x: Array, /, *args: object, **keywords: object) -> Array: ...
    @overload
    def __call__(self, x: Tree, /, *args: object, **keywords: object) -> Any: ...
