"""Makes expressions, and simplifies as it goes.

It never makes the same expression twice. Reshaping, transposing, slicing and broadcasting only
change how a buffer is read, and a map's result has the same memory layout as its operands.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np

from .ir import BOOL, COMPARISONS, NEEDS_ROOM, Expr, Kind, Scope, Shape, dense_strides
from .layout import inverse, memory_order, reshaped_strides

MOST_LANES = 16  # of floats in a vector, on any target
HARMLESS = ("map", "reduce", "matmul", "paste", "pack", "cumsum")  # safe on any values

# A check whose message needs no value stops the run with a status of its own. Otherwise an eager
# run has to find the error, which after a long loop would take minutes.
STATUSES: dict[str, int] = {}
_unused_statuses = count(NEEDS_ROOM + 1)


class Builder:
    def __init__(self, functions: Mapping[str, str]) -> None:
        # The ops that are maps of the same name on this system, each with the kinds of its dtypes.
        self.functions = functions
        self.top = self.scope = Scope()
        self.orders: dict[Any, Shape] = {}  # layouts that one lowering leaves for a later one
        self._known: dict[Any, Expr] = {}

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        yield
        self.scope = outer

    def new(
        self,
        kind: Kind,
        name: str,
        args: Sequence[Expr],
        shape: Shape,
        dtype: Any,
        detail: Any = None,
        scope: Scope | None = None,
    ) -> Expr:
        """A new expression, even if an equal one exists."""
        scope = scope or self.scope
        expr = Expr(scope, kind, name, tuple(args), shape, np.dtype(dtype), detail)
        scope.exprs.append(expr)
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
        """The one expression with this meaning, outside every loop that it does not depend on."""
        scope = self._scope_for(kind, args)
        meaning = detail.tobytes() if kind == "constant" else detail
        key = (scope, kind, name, tuple(args), shape, dtype, meaning)
        if key not in self._known:
            self._known[key] = self.new(kind, name, args, shape, dtype, detail, scope)
        return self._known[key]

    def _scope_for(self, kind: Kind, args: Sequence[Expr]) -> Scope:
        if kind == "constant":
            return self.top
        if kind == "view":
            return args[0].scope
        if kind in HARMLESS and self.scope is not self.top:
            return max([self.scope.outermost, *(x.scope for x in args)], key=attrgetter("depth"))
        return self.scope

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
        shape, strides = x.shape, x.strides
        return self.view(
            x, tuple(shape[i] for i in axes), x.offset, tuple(strides[i] for i in axes)
        )

    def swap(self, x: Expr) -> Expr:
        """The last two axes swapped."""
        n = len(x.shape)
        return self.transpose(x, (*range(n - 2), n - 1, n - 2))

    def reshape(self, x: Expr, shape: Shape) -> Expr:
        if x.shape == shape:
            return x
        strides = reshaped_strides(x, shape) if x.size else None
        if strides is None:
            x, strides = self.dense(x), dense_strides(shape)
        return self.view(x, shape, x.offset, strides)

    def dense(self, x: Expr) -> Expr:
        """x in C order."""
        if x.is_dense:
            return x
        *others, last = x.strides
        reach = x.offset + sum((n - 1) * abs(s) for n, s in zip(x.shape, others, strict=False))
        is_transposed = x.shape[-1] * last == x.source.size and reach < last
        if is_transposed and min(last, x.shape[-1]) >= MOST_LANES // 2 and x.dtype.kind == "f":
            # Its last axis is its buffer's first. Transpose the buffer, or each entry is a gather.
            flipped = self.packed(self.view(x.source, (last, x.shape[-1]), 0, (1, last)))
            row = flipped.strides[0]
            x = self.view(flipped, x.shape, x.offset * row, (*(s * row for s in others), 1))
        return x if x.is_dense else self.make("map", "copy", [x], x.shape, x.dtype)

    def packed(self, x: Expr) -> Expr:
        """A transposed matrix with adjacent entries in each row."""
        rows, columns = x.shape
        packed = self.make("pack", "", [x], (rows, -(-columns // MOST_LANES) * MOST_LANES), x.dtype)
        return self.view(packed, x.shape, 0, packed.strides)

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
        shapes = {x.shape for x in args}
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        args = [self.broadcast(x, shape) for x in args]
        dtype = np.dtype(dtype or (BOOL if name in COMPARISONS else like))

        if name in ("multiply", "divide") and args[1].value == 1:
            return args[0]
        if name == "multiply" and args[0].value == 1:
            return args[1]
        if (simpler := self._undone(name, args)) is not None:
            return simpler
        if (order := memory_order(args)) is None:
            return self._map(name, args, dtype)
        result = self._map(name, [self.transpose(x, order) for x in args], dtype)
        return self.transpose(result, inverse(order))

    def _undone(self, name: str, args: list[Expr]) -> Expr | None:
        """A shorter form of a map that repeats or undoes the one before it, as gradients do."""
        inner = args[1] if name == "where" else args[0]
        if inner.kind != "map":
            return None
        if name == inner.name == "negative":
            return inner.args[0]
        if name == inner.name == "where" and inner.args[0] is args[0]:
            return self.map("where", args[0], inner.args[1], args[2])
        numbers = [x.value for x in (*inner.args[1:], *args[1:])]
        is_mask = (name, inner.name, numbers) == ("greater", "where", [1, 0, 0])
        return inner.args[0] if is_mask else None

    def _map(self, name: str, args: list[Expr], dtype: Any) -> Expr:
        final_shape = args[0].shape
        args = self._as_they_were_made(args)
        shape, first = args[0].shape, args[0]
        if name == "greater" and args[1].value == 0:
            # relu(x) > 0 says the same as x > 0, so x need not be stored for the backward pass.
            key = (self._scope_for("map", [first]), "map", "relu", (first,), shape, first.dtype)
            args[0] = self._known.get((*key, None), first)

        # Along an axis where every argument repeats, compute once and repeat the result.
        varies = map(any, zip(*(x.strides for x in args), strict=True))
        small = tuple(n if vary else 1 for n, vary in zip(shape, varies, strict=True))
        if small != shape:
            args = [self.view(x, small, x.offset, x.strides) for x in args]
        result = self.broadcast(self.make("map", name, args, small, dtype), shape)
        return self.reshape(result, final_shape)

    def _as_they_were_made(self, args: list[Expr]) -> list[Expr]:
        """Undo an operand's reshape, if the others can follow, so that the two maps fuse."""
        for x in args:
            source = x.source
            is_reshaped = x.is_dense and x.size == source.size and not x.is_whole
            can_follow = (reshaped_strides(arg, source.shape) is not None for arg in args)
            if is_reshaped and source.kind in ("map", "matmul") and all(can_follow):
                return [self.reshape(arg, source.shape) for arg in args]
        return args

    def reduce(self, name: str, x: Expr, axes: Sequence[int]) -> Expr:
        """`add`, `multiply`, `maximum` or `minimum` over the axes, which stay with length 1."""
        shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape))
        if shape == x.shape:
            return x
        source = x.source
        if source.kind == "map" and x.is_dense and x.size == source.size and not x.is_whole:
            # Undo a reshape of x, if the result can follow, so that the map and the sum fuse.
            result = self.view(source, x.shape, 0, dense_strides(shape))
            if strides := reshaped_strides(result, source.shape):
                axes = [axis for axis, stride in enumerate(strides) if not stride]
                return self.reshape(self.reduce(name, source, axes), shape)
        if (order := memory_order([x])) is None:
            return self.make("reduce", name, [x], shape, x.dtype)
        result = self.reduce(name, self.transpose(x, order), [order.index(i) for i in axes])
        return self.transpose(result, inverse(order))

    def check(self, holds: Expr, message: str | None = None) -> None:
        if holds.value is not True:
            status = message and STATUSES.setdefault(message, next(_unused_statuses))
            self.make("check", "", [holds], holds.shape, BOOL, status)
