"""Groups the expressions that are needed into kernels, each one pass over its data.

Going backwards, an expression joins the first kernel that needs it, if that kernel needs it entry
for entry. So a chain of maps runs inside the reduction that it feeds, or straight after each tile
of the matrix product that feeds it, and only what later kernels need is stored.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from .ir import Expr, Scope, Shape, needed_in, squeezed

MAX_FUSED = 96  # expressions in one kernel: LLVM's time grows faster than a function's length
ENTRYWISE = ("map", "reduce", "check")  # the kinds that can compute their arguments on the way


class Kernel:
    """One native function, or one call of NumPy."""

    def __init__(self, root: Expr) -> None:
        self.root = root
        self.members = [root]  # in order of evaluation, ending with the root
        self.stored: list[Expr] = []  # the members that go to memory
        self.flushed: set[Expr] = set()  # those whose subnormal entries are stored as 0
        self.product = root if root.kind == "matmul" else None
        self.shape: Shape = squeezed(root.args[0].shape if root.kind == "reduce" else root.shape)

    @property
    def reads(self) -> list[Expr]:
        """The arguments that come from memory."""
        inside = set(self.members)
        args = (arg for member in self.members for arg in member.args)
        return list(dict.fromkeys(arg for arg in args if arg.source not in inside))

    @property
    def buffers(self) -> list[Expr]:
        """Everything that the kernel reads or writes, in the order that its code expects."""
        return list(dict.fromkeys([*(arg.source for arg in self.reads), *self.stored]))

    @property
    def shifted(self) -> list[Expr]:
        """The views whose offset is given at run time, so that slices share their machine code."""
        return [x for x in self.reads if x.offset]

    def signature(self) -> Hashable:
        """Equal for two kernels that do the same work, whichever buffers they do it on."""
        numbers = self._numbers()
        return tuple(
            (
                (member.kind, member.name, member.shape, member.dtype, member.detail),
                (numbers[member], member in self.flushed),
                *(
                    (numbers[x.source], numbers.get(x, (x.offset,)), x.dtype, x.strides)
                    for x in member.args
                ),
                # A take's code is the same however many rows it has to choose from.
                tuple(x.shape for x in member.args if member.kind != "take"),
            )
            for member in self.members
        )

    def _numbers(self) -> dict[Expr, int]:
        return {expr: i for i, expr in enumerate([*self.members, *self.buffers, *self.shifted])}

    def arguments(self, slots: Mapping[Expr, int]) -> NDArray[np.int64]:
        """What the kernel's code is given: the slot of each buffer, and then the offsets."""
        offsets = [x.offset for x in self.shifted]
        return np.array([slots[x] for x in self.buffers] + offsets, np.int64)

    def can_take(self, expr: Expr, uses: list[tuple[Expr, Expr]]) -> bool:
        if len(self.members) >= MAX_FUSED or squeezed(expr.shape) != self.shape:
            return False
        if not all(user.kind in ENTRYWISE and arg.is_whole for user, arg in uses):
            return False
        if expr.kind == "matmul":
            return self.product is None and self.root.kind == "map"
        return expr.kind == "map"


def fuse(scope: Scope, results: Iterable[Expr]) -> list[Kernel]:
    """The kernels that compute `results` and run every check, in order."""
    wanted = set(results)
    exprs = needed_in(scope, wanted)
    # For each expression, the kernels that use it, with each use as (user, the view it reads).
    users: dict[Expr, dict[Kernel, list[tuple[Expr, Expr]]]] = defaultdict(dict)
    kernels, places = [], {expr: i for i, expr in enumerate(exprs)}
    after_product = _after_products(exprs)
    for expr in reversed(exprs):
        if expr.kind in ("input", "constant", "view", "result"):
            continue
        uses = users[expr]
        kernel = min(uses, key=lambda each: places[each.root], default=None)
        stored = expr in wanted or len(uses) > 1
        # If it is stored in any case, it is faster in its product's kernel than in a reduction.
        if stored and expr in after_product and kernel is not None and kernel.root.kind != "map":
            kernel = None
        if kernel is not None and kernel.can_take(expr, uses[kernel]):
            kernel.members.insert(0, expr)
            if expr.kind == "matmul":
                kernel.product = expr
        else:
            kernel = Kernel(expr)
            kernels.append(kernel)
        if expr in wanted or expr.kind == "linalg" or any(other is not kernel for other in uses):
            kernel.stored.append(expr)
        for arg in expr.args:
            users[arg.source].setdefault(kernel, []).append((expr, arg))
    return kernels[::-1]


def _after_products(exprs: list[Expr]) -> set[Expr]:
    """The matrix products, and the maps that follow from them entry for entry."""
    found: set[Expr] = set()
    for expr in exprs:
        follows = expr.kind == "map" and any(x.source in found and x.is_whole for x in expr.args)
        if follows or expr.kind == "matmul":
            found.add(expr)
    return found
