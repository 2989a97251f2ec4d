"""Kernels that control a loop, or run a whole small loop, or a table of scalar instructions."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import NDArray

from .fuse import Kernel
from .ir import COMPARISONS, Expr, Loop, needed_in
from .table import Table

STEP_COST = 30  # what it costs to call a kernel, in scalar operations
CALL_COST = 1 << 20  # scalar operations after which a whole loop returns, to be called again
MOST_UNROLLED = 4000  # scalar operations in one function: past this LLVM takes too long
LARGEST_UNROLLED = 6  # rows of a matrix that is factored without loops
# The maps that are one quick instruction.
SIMPLE = {"add", "subtract", "multiply", "negative", "where", "cast", "square", "relu", "abs"}
SIMPLE |= {"copy", "logical_and", "logical_or", "logical_not", *COMPARISONS}


class Head(Kernel):
    """Starts a loop's next iteration, by pointing its rows at the right place, or leaves the loop.

    The kernels of its `body` follow it in the plan, and the last of them leads back to it.
    """

    def __init__(self, root: Expr) -> None:
        super().__init__(root)
        self.loop: Loop = root.detail
        self.members = []
        self.body: list[Kernel] = []
        self.stored = [x.result for x in self.loop.carries] + [x.whole for x in self.loop.writes]

    @property
    def buffers(self) -> list[Expr]:
        loop = self.loop
        rows = [x.source for row in (*loop.reads, *loop.writes) for x in row]
        return list(dict.fromkeys([loop.iteration, loop.limit.source, *rows]))

    @property
    def shifted(self) -> list[Expr]:
        return []

    @property
    def cost(self) -> float:
        """Roughly what one iteration takes, in scalar operations."""
        members = [member for kernel in self.body for member in kernel.members]
        return STEP_COST * len(self.body) + sum(map(_vector_operations, members))

    def signature(self) -> Hashable:
        loop, numbers = self.loop, self._numbers()
        rows = [
            (numbers[part], numbers[whole.source], whole.offset, whole.strides[0], whole.dtype)
            for part, whole in (*loop.reads, *loop.writes)
        ]
        limit = numbers[loop.limit.source], loop.limit.offset, loop.limit.dtype
        return "loop", limit, loop.reverse, *rows


class WholeLoop(Head):
    """A small loop as one function, with every entry of every array in a register of its own."""

    def __init__(self, root: Expr) -> None:
        super().__init__(root)
        loop = self.loop
        results = [*(carry.next for carry in loop.carries), *(row.part for row in loop.writes)]
        needed = needed_in(loop.scope, results)
        self.members = [x for x in needed if x.kind not in ("input", "view")]
        self.operations = sum(map(_operations, self.members))
        products = sum(_operations(x) for x in self.members if x.kind == "matmul")
        self.is_packed = 4 * products >= self.operations  # whether entries share vectors

    @property
    def iterations(self) -> int:
        """How many iterations it runs in one call."""
        return int(CALL_COST // (self.operations + 1))

    @property
    def cost(self) -> float:
        return CALL_COST

    @property
    def buffers(self) -> list[Expr]:
        carried = [carry.current for carry in self.loop.carries]
        return list(dict.fromkeys([*super().buffers, *carried, *(x.source for x in self.reads)]))

    def signature(self) -> Hashable:
        numbers = self._numbers()
        carries = [(numbers[x.current], numbers[x.next]) for x in self.loop.carries]
        rows = tuple(x.args[0].shape for x in self.members if x.kind == "take")
        return Kernel.signature(self), super().signature(), rows, *carries

    @property
    def fits(self) -> bool:
        return self.operations <= MOST_UNROLLED

    def is_faster_than(self, kernels: int) -> bool:
        """Whether this is faster than a body of so many kernels, each of which costs a call."""
        return self.operations <= STEP_COST * (kernels + 1) * (3 if self.is_packed else 1)


def _operations(x: Expr) -> float:
    """About how many scalar instructions an expression is, if it can be written out as such."""
    if x.kind == "map":
        return x.size * (0 if x.name == "copy" else 1 if x.name in SIMPLE else 4) + x.size / 8
    if x.kind in ("reduce", "check", "cumsum"):
        return x.args[0].size
    if x.kind == "matmul":
        return x.size * x.args[0].shape[-1]
    if x.kind in ("paste", "pack"):
        return x.size
    if x.kind == "take":
        return x.size * (x.args[0].shape[0] if x.args[0].scope is x.scope else 1)
    if x.kind == "scatter":
        return x.size * x.args[1].size * 2
    if x.kind == "linalg" and x.args[0].shape[-1] <= LARGEST_UNROLLED:
        return (x.args[0].size + x.size) * x.args[0].shape[-1]
    return math.inf


def _vector_operations(x: Expr) -> float:
    entries = max(each.size for each in (x, *x.args))
    if x.kind in ("matmul", "linalg"):
        return x.args[0].size * x.shape[-1] / 8 + entries
    return entries


class TableKernel(Kernel):
    def __init__(self, root: Expr) -> None:
        super().__init__(root)
        self.table: Table = root.detail
        # The root's own buffer holds the registers.
        root.shape, root.size = (len(self.table),), len(self.table)
        self.stored = [root, *self.table.results]

    def signature(self) -> Hashable:
        return "table", self.table.names

    def arguments(self, slots: Mapping[Expr, int]) -> NDArray[np.int64]:
        """The slot of the registers, the number of runs, the runs, and the operands."""
        runs, operands = self.table.encode(slots)
        pairs = np.append(operands, np.zeros(operands.size % 2, np.int32)).view(np.int64)
        return np.concatenate([[slots[self.root], len(runs)], runs.ravel(), pairs])
