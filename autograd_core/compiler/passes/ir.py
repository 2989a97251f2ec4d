"""The compiler's language: a dozen kinds of expression, all with static shapes.

The builder simplifies as it goes. It never makes the same expression twice, and reshaping,
transposing, slicing and broadcasting only change how a buffer is read.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

Shape = tuple[int, ...]
Kind = Literal[
    "input",  # an argument or a captured tensor
    "constant",  # detail: the array
    "view",  # detail: (offset, strides) into its argument's buffer, counted in entries
    "map",  # entry by entry, over arguments of its own shape
    "reduce",  # over the axes where its own shape has a 1
    "check",  # stops the program unless every entry is true
    "matmul",  # of two matrices
    "take",  # rows of a matrix, at indices that are known to be in range
    "scatter",  # the transpose of take
    "paste",  # detail: (offset, strides) of each argument, in an array of zeros
    "pack",  # a transposed matrix in C order, with its rows padded to whole vectors
    "numpy",  # detail: a Python function of the arguments
]
BOOL, INT64, UINT32 = np.dtype("bool"), np.dtype("int64"), np.dtype("uint32")
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
COMPARISONS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
# The maps of the same name as an op. llvm/maps.py has the instructions of each.
NUMBER_FUNCTIONS = {
    "add",
    "subtract",
    "multiply",
    "negative",
    "square",
    "maximum",
    "minimum",
    "relu",
}
FLOAT_FUNCTIONS = {
    *("divide", "abs", "sqrt", "root", "quotient", "floor", "rint", "ceil", "sign", "power"),
    *("exp", "expm1", "exp2", "log", "log1p", "log2", "log10", "cbrt", "hypot", "erf", "erfc"),
    *("sigmoid", "softplus", "log_sigmoid", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
    *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh", "arctan2"),
}
MOST_LANES = 16  # of floats in a vector, on any target
UNCACHED_BYTES = 512 << 10  # an array this large does not stay in a core's own cache
MANY_COLUMNS = 512  # of a product; with fewer, packing its left side does not repay the copy


def dense_strides(shape: Shape) -> Shape:
    """The strides of an array in C order. An axis of length 1 always has stride 0."""
    return tuple(0 if n == 1 else math.prod(shape[i + 1 :]) for i, n in enumerate(shape))


def squeezed(shape: Shape) -> Shape:
    return tuple(n for n in shape if n != 1)


class Expr:
    """One array of the program. Any but a view is stored in C order, if it is stored at all."""

    __slots__ = ("args", "detail", "dtype", "kind", "name", "number", "shape", "size")

    def __init__(
        self,
        number: int,
        kind: Kind,
        name: str,
        args: tuple[Expr, ...],
        shape: Shape,
        dtype: np.dtype[Any],
        detail: Any,
    ) -> None:
        self.number, self.kind, self.name, self.args = number, kind, name, args
        self.shape, self.dtype, self.detail = shape, dtype, detail
        self.size = math.prod(shape)

    @property
    def source(self) -> Expr:
        """The expression whose buffer this one reads."""
        return self.args[0] if self.kind == "view" else self

    @property
    def offset(self) -> int:
        return self.detail[0] if self.kind == "view" else 0

    @property
    def strides(self) -> Shape:
        return self.detail[1] if self.kind == "view" else dense_strides(self.shape)

    @property
    def is_dense(self) -> bool:
        return self.kind != "view" or self.strides == dense_strides(self.shape)

    @property
    def is_whole(self) -> bool:
        """Whether this is its source entry for entry, give or take axes of length 1."""
        return self.is_dense and squeezed(self.shape) == squeezed(self.source.shape)

    @property
    def value(self) -> Any:
        """The number in every entry, if there is one and it is known; otherwise None."""
        source = self.source
        return source.detail.item() if source.kind == "constant" and source.size == 1 else None


class Builder:
    """Makes expressions, numbered so that each comes after its arguments."""

    def __init__(self) -> None:
        self.exprs: list[Expr] = []
        self._known: dict[Any, Expr] = {}

    def new(
        self,
        kind: Kind,
        name: str,
        args: Sequence[Expr],
        shape: Shape,
        dtype: Any,
        detail: Any = None,
    ) -> Expr:
        """An expression of its own, even if an equal one exists."""
        expr = Expr(len(self.exprs), kind, name, tuple(args), shape, np.dtype(dtype), detail)
        self.exprs.append(expr)
        return expr

    def make(
        self,
        kind: Kind,
        name: str,
        args: Sequence[Expr],
        shape: Shape,
        dtype: Any,
        detail: Any = None,
    ) -> Expr:
        """The one expression with this meaning."""
        meaning = detail.tobytes() if kind == "constant" else detail
        key = (kind, name, tuple(args), shape, dtype, meaning)
        if key not in self._known:
            self._known[key] = self.new(kind, name, args, shape, dtype, detail)
        return self._known[key]

    def constant(self, value: Any, dtype: Any = None) -> Expr:
        array = np.array(value, dtype, order="C")
        shape = array.shape
        if shape and array.size and array.tobytes() == array.flat[0].tobytes() * array.size:
            array = np.array(array.flat[0])
        return self.broadcast(self.make("constant", "", (), array.shape, array.dtype, array), shape)

    def view(self, x: Expr, shape: Shape, offset: int, strides: Shape) -> Expr:
        source = x.source
        strides = tuple(0 if n == 1 else s for n, s in zip(shape, strides, strict=True))
        if shape == source.shape and strides == source.strides:
            return source
        return self.make("view", "", [source], shape, x.dtype, (offset, strides))

    def broadcast(self, x: Expr, shape: Shape) -> Expr:
        if x.shape == shape:
            return x
        return self.view(x, shape, x.offset, (0,) * (len(shape) - len(x.shape)) + x.strides)

    def transpose(self, x: Expr, axes: Shape) -> Expr:
        if x.kind == "matmul" and axes == (1, 0):  # (ab)ᵀ = bᵀaᵀ comes out in the order we want
            return self.matmul(*(self.transpose(arg, axes) for arg in reversed(x.args)))
        shape, strides = x.shape, x.strides
        return self.view(
            x, tuple(shape[i] for i in axes), x.offset, tuple(strides[i] for i in axes)
        )

    def reshape(self, x: Expr, shape: Shape) -> Expr:
        if squeezed(shape) == squeezed(x.shape):
            kept = iter([s for n, s in zip(x.shape, x.strides, strict=True) if n != 1])
            return self.view(x, shape, x.offset, tuple(0 if n == 1 else next(kept) for n in shape))
        x = self.dense(x)
        return self.view(x, shape, x.offset, dense_strides(shape))

    def dense(self, x: Expr) -> Expr:
        """x in C order."""
        return x if x.is_dense else self.make("map", "copy", [x], x.shape, x.dtype)

    def cast(self, x: Expr, dtype: Any) -> Expr:
        if x.dtype == dtype:
            return x
        if x.source.kind == "constant":
            converted = self.constant(x.source.detail.astype(dtype))
            strides = x.strides if converted.value is None else (0,) * len(x.shape)
            return self.view(
                converted, x.shape, x.offset if converted.value is None else 0, strides
            )
        return self.map("cast", x, dtype=dtype)

    def map(self, name: str, *operands: Any, dtype: Any = None) -> Expr:
        """An elementwise function. Plain numbers take the type of the last expression."""
        like = [x for x in operands if isinstance(x, Expr)][-1].dtype
        args = [x if isinstance(x, Expr) else self.constant(x, like) for x in operands]
        shape = np.broadcast_shapes(*(x.shape for x in args))
        args = [self.broadcast(x, shape) for x in args]
        dtype = np.dtype(dtype or (BOOL if name in COMPARISONS else like))

        if name in ("multiply", "divide") and args[1].value == 1:
            return args[0]
        if name == "multiply" and args[0].value == 1:
            return args[1]
        if name == "greater" and args[1].value == 0:
            # relu(x) > 0 says the same as x > 0, and spares us storing x for the backward pass.
            args[0] = self._known.get(("map", "relu", (args[0],), shape, like, None), args[0])

        # Along an axis where every argument repeats, compute once and repeat the result.
        varies = map(any, zip(*(x.strides for x in args), strict=True))
        small = tuple(n if vary else 1 for n, vary in zip(shape, varies, strict=True))
        if small != shape:
            args = [self.view(x, small, x.offset, x.strides) for x in args]
        return self.broadcast(self.make("map", name, args, small, dtype), shape)

    def reduce(self, name: str, x: Expr, axes: Sequence[int]) -> Expr:
        """`add`, `maximum` or `minimum` over the axes, which stay with length 1."""
        shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape))
        return x if shape == x.shape else self.make("reduce", name, [x], shape, x.dtype)

    def check(self, holds: Expr) -> None:
        self.make("check", "", [holds], holds.shape, BOOL)

    def matmul(self, a: Expr, b: Expr) -> Expr:
        (rows, depth), (_, columns) = a.shape, b.shape
        if 1 in (rows, depth, columns):  # too thin for a register tile: multiply, then add up
            terms = [self.reshape(a, (rows, depth, 1)), self.reshape(b, (1, depth, columns))]
            axis = 1
            if rows == 1 and b.strides[0] == 1:  # walk each matrix the way it lies in memory
                terms, axis = [self.transpose(term, (0, 2, 1)) for term in terms], 2
            elif columns == 1 and a.strides[0] == 1:
                terms = [self.transpose(term, (2, 1, 0)) for term in terms]
            total = self.reduce("add", self.map("multiply", *terms), [axis])
            return self.reshape(total, (rows, columns))
        is_large = a.size * a.dtype.itemsize >= UNCACHED_BYTES and columns >= MANY_COLUMNS
        if is_large and a.strides[0] == 1:
            # Read down its columns, a would cost a cache miss an entry, in every panel of b.
            padded = -(-depth // MOST_LANES) * MOST_LANES
            packed = self.make("pack", "", [a], (rows, padded), a.dtype)
            a = self.view(packed, a.shape, 0, packed.strides)
        return self.make("matmul", "", [a, b], (rows, columns), a.dtype)
