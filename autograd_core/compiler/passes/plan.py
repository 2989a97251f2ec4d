"""Decides where each stored array lives: in place, in the caller's arrays, or in one arena."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from ...ops import identity
from .fuse import ENTRYWISE, Kernel, fuse
from .ir import Builder, Expr
from .lower import NATIVE_DTYPES, NumpyCall

ALIGNMENT = 64  # bytes: a cache line, and the widest vector


class Plan(NamedTuple):
    kernels: list[Kernel]
    inputs: list[Expr]
    outputs: list[Expr]
    replaces: dict[Expr, Expr]  # a new value -> the input whose memory it is written into
    offsets: dict[Expr, int]  # of each temporary in the arena
    arena_size: int


def plan(
    b: Builder,
    inputs: list[Expr],
    outputs: list[Expr],
    updates: dict[Expr, Expr],
    flush_subnormals: bool,
) -> Plan:
    """Schedule a program that returns `outputs` and gives some inputs the values in `updates`."""
    taken: set[Expr] = set()
    outputs = [_own_buffer(b, expr, taken) for expr in outputs]
    updates = {old: _own_buffer(b, new, taken) for old, new in updates.items()}
    kernels = fuse(b.exprs, taken)

    made_in = {expr: i for i, kernel in enumerate(kernels) for expr in kernel.stored}
    last_use = {expr: i for i, kernel in enumerate(kernels) for expr in kernel.buffers}
    # Nothing is overwritten until nothing can fail any more.
    risky = [i for i, kernel in enumerate(kernels) if kernel.root.kind in ("check", "numpy")]
    safe_from = max(risky, default=-1) + 1

    replaces = {}
    for old, new in updates.items():
        i = made_in[new]
        if flush_subnormals and new.dtype.kind == "f":
            kernels[i].flushed.add(new)
        if i < safe_from or last_use.get(old, i) > i or not _reads_in_step(kernels[i], old):
            commit = Kernel(_copy(b, new))
            commit.stored.append(commit.root)
            last_use[new] = len(kernels)
            kernels.append(commit)
            new = commit.root
        replaces[new] = old

    offsets, size = _share_arena(kernels, last_use, {*outputs, *replaces})
    return Plan(kernels, inputs, outputs, replaces, offsets, size)


def _copy(b: Builder, expr: Expr) -> Expr:
    if expr.dtype in NATIVE_DTYPES and expr.size:
        return b.new("map", "copy", [expr], expr.shape, expr.dtype)
    return b.new("numpy", "copy", [expr], expr.shape, expr.dtype, NumpyCall(identity, {}, [False]))


def _own_buffer(b: Builder, expr: Expr, taken: set[Expr]) -> Expr:
    """An expression with expr's value that some kernel writes, for this one result alone."""
    if expr.is_dense and expr.size == expr.source.size:
        expr = expr.source  # a reshape has the same bytes
    if expr.kind in ("input", "constant", "view") or expr in taken:
        expr = _copy(b, expr)
    taken.add(expr)
    return expr


def _reads_in_step(kernel: Kernel, old: Expr) -> bool:
    """Whether the kernel reads each entry of `old` only just before it writes that entry."""
    return all(
        member.kind in ENTRYWISE and kernel.root.kind != "reduce" and arg.is_whole
        for member in kernel.members
        for arg in member.args
        if arg.source is old
    )


def _share_arena(
    kernels: list[Kernel], last_use: dict[Expr, int], elsewhere: set[Expr]
) -> tuple[dict[Expr, int], int]:
    """Give each temporary the place of a dead one of its size, which is likely still in cache."""
    offsets: dict[Expr, int] = {}
    free: dict[int, list[int]] = defaultdict(list)
    end = 0
    for i, kernel in enumerate(kernels):
        for expr in kernel.stored:
            if expr not in elsewhere:
                size = aligned(expr.size * expr.dtype.itemsize)
                if not free[size]:
                    free[size].append(end)
                    end += size
                offsets[expr] = free[size].pop()
        for expr in kernel.buffers:
            if expr in offsets and last_use[expr] == i:
                free[aligned(expr.size * expr.dtype.itemsize)].append(offsets[expr])
    return offsets, end


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT
