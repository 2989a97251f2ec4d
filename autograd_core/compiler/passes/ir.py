"""The compiler's language: a few kinds of expression, all with static shapes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

Shape = tuple[int, ...]
Kind = Literal[
    "input",  # an argument, a captured tensor, or what one iteration of a loop is given
    "constant",  # detail: the array
    "view",  # detail: (offset, strides) into its argument's buffer, counted in entries
    "map",  # entry by entry, over arguments of its own shape
    "reduce",  # over the axes where its own shape has a 1
    "check",  # stops the program unless every entry is true
    "matmul",  # of two matrices, or of two stacks of them
    "take",  # rows of a matrix, at indices that are known to be in range
    "scatter",  # of (rows, indices, matrix): the matrix with those rows added or set
    "paste",  # detail: (offset, strides) of each argument, added into an array of zeros
    "pack",  # a transposed matrix in C order, with its rows padded to whole vectors
    "cumsum",  # along the middle one of three axes
    "linalg",  # on a stack of float64 matrices; stops the program at one that it cannot factor
    "numpy",  # detail: a Python function of the arguments
    "loop",  # detail: a Loop
    "table",  # detail: a Table of scalar instructions
    "result",  # one of the arrays that a loop or a table fills
]
ALWAYS_RUN = ("check", "linalg", "loop", "table")  # they may stop the program, or fill results
BOOL, INT64, UINT32 = np.dtype("bool"), np.dtype("int64"), np.dtype("uint32")
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
COMPARISONS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
NEEDS_ROOM = 3  # the status of a check on a Loop's room: Python makes more, and the run goes on
SHUFFLES = 6  # about what it takes to transpose one vector, or to add up its lanes
NATIVE_DTYPES = frozenset(
    map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "f4", "f8"])
)


@lru_cache(maxsize=1024)
def dense_strides(shape: Shape) -> Shape:
    """The strides of an array in C order. An axis of length 1 always has stride 0."""
    return tuple(0 if n == 1 else math.prod(shape[i + 1 :]) for i, n in enumerate(shape))


@lru_cache(maxsize=1024)
def squeezed(shape: Shape) -> Shape:
    return tuple(n for n in shape if n != 1)


def merge_axes(shape: Shape, strides: Sequence[Shape]) -> tuple[Shape, list[Shape]]:
    """The fewest axes that walk several arrays together, and each array's strides along them."""
    axes: list[tuple[int, Shape]] = []
    for length, steps in zip(shape, zip(*strides, strict=True), strict=True):
        if length == 1:
            continue
        if axes and axes[-1][1] == tuple(step * length for step in steps):
            length *= axes.pop()[0]
        axes.append((length, steps))
    lengths, columns = zip(*axes or [(1, (0,) * len(strides))], strict=True)
    return lengths, list(zip(*columns, strict=True))


class Scope:
    """The expressions of a whole program, or of a loop's body, each after its arguments."""

    def __init__(self, parent: Scope | None = None, lifts: bool = False) -> None:
        self.exprs: list[Expr] = []
        self.depth: int = parent.depth + 1 if parent else 0
        # Work that is the same in every iteration moves out of a loop, but not out of a branch.
        self.outermost: Scope = parent.outermost if parent and lifts else self


class Expr:
    """One array of the program. Any but a view is stored in C order, if it is stored at all."""

    __slots__ = ("args", "detail", "dtype", "kind", "name", "scope", "shape", "size")

    def __init__(
        self,
        scope: Scope,
        kind: Kind,
        name: str,
        args: tuple[Expr, ...],
        shape: Shape,
        dtype: np.dtype[Any],
        detail: Any,
    ) -> None:
        self.kind, self.name, self.args = kind, name, args
        self.shape, self.dtype, self.detail = shape, dtype, detail
        self.scope, self.size = scope, math.prod(shape)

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


class Carry(NamedTuple):
    """One buffer's contents: before the loop, before and after an iteration, and at the end."""

    start: Expr
    current: Expr
    next: Expr
    result: Expr


class Row(NamedTuple):
    """What one iteration reads or writes of an array: `whole[iteration]`."""

    part: Expr
    whole: Expr


class Loop(NamedTuple):
    """Runs its scope once for each iteration. `scan`, `while_loop` and `cond` all become this."""

    scope: Scope
    iteration: Expr  # counts the iterations that have begun
    limit: Expr  # of iterations; or else a carried boolean, true while the loop is to go on
    reverse: bool  # the rows are taken from the last to the first
    carries: list[Carry]
    reads: list[Row]
    writes: list[Row]
    room: Expr | None  # how many rows are allocated, if only a run finds the number of iterations


def needed_in(scope: Scope, results: Iterable[Expr]) -> list[Expr]:
    """The expressions of the scope that compute these results, or that always run."""
    needed, found = set(results), []
    for expr in reversed(scope.exprs):
        if expr in needed or expr.kind in ALWAYS_RUN:
            found.append(expr)
            needed.update(expr.args)
    return found[::-1]
