"""Puts the kernels in order, and gives each stored array its memory."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .builder import Builder
from .control import Head, TableKernel, WholeLoop
from .fuse import ENTRYWISE, Kernel, fuse
from .ir import Expr
from .lower.calls import copy, own_buffer

ALIGNMENT = 64  # bytes: a cache line, and the widest vector
MAY_STOP = ("check", "linalg", "numpy", "loop")  # by failing, or by Ctrl-C


class Plan(NamedTuple):
    kernels: list[Kernel]  # each loop's head is followed by its body
    inputs: list[Expr]
    outputs: list[Expr]
    replaces: dict[Expr, Expr]  # a value -> the one whose memory it is written into
    offsets: dict[Expr, int]  # of each temporary in the arena
    arena_size: int
    rows: list[Expr]  # their addresses are set by a loop in each iteration
    growing: dict[Expr, list[Expr]]  # by a loop's room, the arrays that are allocated at run time

    def home(self, expr: Expr) -> Expr:
        return _home(expr, self.replaces)


def plan(
    b: Builder,
    inputs: list[Expr],
    outputs: list[Expr],
    updates: dict[Expr, Expr],
    flush_subnormals: bool,
) -> Plan:
    """Schedule a program that returns `outputs` and gives some inputs the values in `updates`."""
    taken: set[Expr] = set()
    outputs = [own_buffer(b, expr, taken) for expr in outputs]
    updates = {old: own_buffer(b, new, taken) for old, new in updates.items()}
    scheduler = _Scheduler(b, flush_subnormals)
    kernels = scheduler.schedule(taken, updates, updates.values())
    replaces = scheduler.replaces
    growing = _growing(kernels, {*outputs, *replaces})
    elsewhere = {*outputs, *scheduler.rows, *(x for arrays in growing.values() for x in arrays)}
    offsets, size = _share_arena(list(_uses(kernels)), replaces, elsewhere)
    return Plan(kernels, inputs, outputs, replaces, offsets, size, scheduler.rows, growing)


class _Scheduler:
    def __init__(self, b: Builder, flush_subnormals: bool) -> None:
        self.b, self.flush_subnormals = b, flush_subnormals
        self.replaces: dict[Expr, Expr] = {}
        self.rows: list[Expr] = []

    def schedule(
        self, results: set[Expr], updates: dict[Expr, Expr], state: Iterable[Expr]
    ) -> list[Kernel]:
        """The present scope's kernels. `state` is what ends up in the caller's tensors."""
        state = set(state) if self.flush_subnormals else set()
        kernels = fuse(self.b.scope, results)
        for i, kernel in enumerate(kernels):
            if kernel.root.kind == "loop":
                kernels[i] = self._loop(kernel.root, state)
            elif kernel.root.kind == "table":
                kernels[i] = TableKernel(kernel.root)
            else:
                kernel.flushed = {x for x in kernel.stored if x in state and x.dtype.kind == "f"}
        if self.b.scope is not self.b.top:
            for scatter in [kernel for kernel in kernels if kernel.root.kind == "scatter"]:
                kernels = _after_other_readers(kernels, scatter)
            self._scatter_in_place(kernels, results, updates)
        kernels += self._update_in_place(kernels, updates)
        return [each for kernel in kernels for each in (kernel, *getattr(kernel, "body", ()))]

    def _scatter_in_place(
        self, kernels: list[Kernel], results: set[Expr], updates: dict[Expr, Expr]
    ) -> None:
        """Let a scatter overwrite the matrix that it starts from, if nothing needs that later."""
        last_use = {x.source: kernel for kernel in kernels for x in _reads(kernel)}
        for kernel in kernels:
            if kernel.root.kind == "scatter" and kernel.root not in results:
                old = kernel.root.args[2].source
                is_temporary = old.kind in ("map", "scatter") and old.scope is self.b.scope
                is_free = old in updates or (is_temporary and old not in results)
                if is_free and last_use[old] is kernel and _reads_in_step(kernel, {old}):
                    self.replaces[kernel.root] = old

    def _update_in_place(self, kernels: list[Kernel], updates: dict[Expr, Expr]) -> list[Kernel]:
        """Write each new value over its old one. Where that is too early, copy it at the end."""
        made_in = {expr: i for i, kernel in enumerate(kernels) for expr in kernel.stored}
        last_use = {x.source: i for i, kernel in enumerate(kernels) for x in _reads(kernel)}
        # The caller's arrays stay as they are until nothing can fail. A loop's carries are its own.
        risky = [i for i, kernel in enumerate(kernels) if kernel.root.kind in MAY_STOP]
        safe_from = max(risky, default=-1) + 1 if self.b.scope is self.b.top else 0

        sharing = defaultdict(set)  # the scatters that have overwritten each buffer
        for x in made_in:
            if x.kind == "scatter":
                sharing[_home(x, self.replaces)].add(x)

        commits = []
        for old, new in updates.items():
            i, same = made_in[new], sharing[_home(old, self.replaces)] | {old}
            is_needed = any(last_use.get(x, i) > i for x in same)
            if i < safe_from or is_needed or not _reads_in_step(kernels[i], same):
                new = copy(self.b, new)
                commits.append(Kernel(new))
                commits[-1].stored.append(new)
            self.replaces[new] = old
        return commits

    def _loop(self, root: Expr, state: set[Expr]) -> Head:
        loop = root.detail
        for carry in loop.carries:
            self.replaces |= {carry.start: carry.result, carry.current: carry.result}
        self.rows += [row.part for row in (*loop.reads, *loop.writes)]
        updates = {x.current: x.next for x in loop.carries if x.next is not x.current}
        results = {*updates.values(), *(row.part for row in loop.writes)}

        whole = WholeLoop(root)
        if whole.fits and whole.is_faster_than(len(fuse(loop.scope, results))):
            return whole
        head = Head(root)
        with self.b.inside(loop.scope):
            head.body = self.schedule(
                results, updates, [carry.next for carry in loop.carries if carry.result in state]
            )
        return head


def _reads(kernel: Kernel) -> Iterable[Expr]:
    return kernel.root.args if isinstance(kernel, Head) else kernel.reads


def _reads_in_step(kernel: Kernel, old: set[Expr]) -> bool:
    """Whether the kernel reads each entry of `old` only just before it writes that entry."""
    if kernel.root.kind == "scatter":
        *others, start = kernel.root.args
        is_same = start.is_dense and start.size == start.source.size
        return all(x.source not in old for x in others) and (is_same or start.source not in old)
    return kernel.root.kind not in ("loop", "table") and all(
        member.kind in ENTRYWISE and kernel.root.kind != "reduce" and arg.is_whole
        for member in kernel.members
        for arg in member.args
        if arg.source in old
    )


def _after_other_readers(kernels: list[Kernel], scatter: Kernel) -> list[Kernel]:
    """Delay a scatter, and what needs it, until other kernels have read the matrix as it was."""
    old, start = scatter.root.args[2].source, kernels.index(scatter)
    if old.kind == "constant":
        return kernels
    delayed, made, stop = [scatter], {scatter.root}, start + 1
    waiting = [scatter]
    for i, kernel in enumerate(kernels[start + 1 :], start + 2):
        sources = {x.source for x in _reads(kernel)}
        if not made.isdisjoint(sources):
            if kernel.root.kind in MAY_STOP:  # what follows may rely on its check
                break
            waiting.append(kernel)
            made.update(kernel.stored)
        elif old in sources:
            delayed, stop = list(waiting), i
    ahead = [kernel for kernel in kernels[:stop] if kernel not in delayed]
    return [*ahead, *delayed, *kernels[stop:]]


def _growing(kernels: list[Kernel], results: set[Expr]) -> dict[Expr, list[Expr]]:
    """For each loop's room, the arrays that need only as many rows as the loop takes iterations."""
    loops = [kernel.loop for kernel in kernels if isinstance(kernel, Head)]
    whole = results | {x.source for kernel in kernels for x in kernel.reads}
    for loop in loops:
        whole.update(row.part for row in loop.writes)
        for _, x in loop.reads:
            if loop.room is None or (x.offset, x.strides[0]) != (0, x.source.strides[0]):
                whole.add(x.source)
    return {loop.room: [x for _, x in loop.writes if x not in whole] for loop in loops if loop.room}


def _home(expr: Expr, replaces: dict[Expr, Expr]) -> Expr:
    while expr in replaces:
        expr = replaces[expr]
    return expr


def _uses(kernels: list[Kernel]) -> Iterator[list[Expr]]:
    """The buffers that are in use at each moment. A loop holds all its own until its end."""
    ends: dict[int, list[Expr]] = defaultdict(list)
    for i, kernel in enumerate(kernels):
        held = [*(x.source for x in _reads(kernel)), *kernel.stored]
        yield held
        if isinstance(kernel, Head) and kernel.body:
            ends[i + len(kernel.body)] += held
        if i in ends:
            yield ends[i]


def _share_arena(
    uses: list[list[Expr]], replaces: dict[Expr, Expr], elsewhere: set[Expr]
) -> tuple[dict[Expr, int], int]:
    """Give each temporary the memory of an unused one of its size, which is likely in cache."""
    uses = [list(dict.fromkeys(_home(x, replaces) for x in held)) for held in uses]
    last_use = {expr: i for i, held in enumerate(uses) for expr in held}
    offsets: dict[Expr, int] = {}
    free: dict[int, list[int]] = defaultdict(list)
    end = 0
    for i, held in enumerate(uses):
        held = [x for x in held if x not in elsewhere and x.kind not in ("input", "constant")]
        for expr in held:
            if expr not in offsets:
                size = aligned(expr.size * expr.dtype.itemsize)
                if not free[size]:
                    free[size].append(end)
                    end += size
                offsets[expr] = free[size].pop()
        for expr in held:
            if last_use[expr] == i:
                free[aligned(expr.size * expr.dtype.itemsize)].append(offsets[expr])
    return offsets, end


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT
