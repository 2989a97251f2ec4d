"""Emits fused maps, reductions and checks as loops, with vectors along the last axis."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext

import numpy as np

from ..passes.fuse import Kernel
from ..passes.ir import FLOAT64, Expr, Shape, merge_axes
from .assembly import SHORT_STRIDE, Function, Index, Lanes, Pointer, Variable, Vector
from .maps import C_FUNCTIONS, MAPS
from .target import Target

SHARED_ENTRIES = 1 << 14  # a smaller loop ends before another thread could help
MOST_TASKS = 8
LONG_SUM = 1024  # terms in one lane; a longer sum loses digits in float32, so it uses float64


def vector_length(entries: int, limit: int) -> int:
    """The smallest power of two that holds the entries, up to the limit."""
    return min(limit, 1 << (entries - 1).bit_length())


def each_vector(
    f: Function, length: int, count: int, body: Callable[[Index, Lanes], None], tasks: int = 1
) -> None:
    """Emit `body(start, lanes)` in a loop over full vectors, and once more for any remainder.

    With several tasks, each takes a part of the full vectors, and the last takes the remainder.
    """
    vectors, rest = divmod(length, count)
    if vectors:
        first, end = _part(f, vectors, tasks)
        with f.loop(first * count, end * count, count) as start:
            body(start, Lanes(count, count))
    if rest:
        with f.when(f.task.equals(tasks - 1)) if tasks > 1 else nullcontext():
            body(length - rest, Lanes(count, rest))


def _part(f: Function, length: int, tasks: int) -> tuple[Index, Index]:
    """The start and the end of this task's part of a range."""
    return (f.task * length // tasks, (f.task + 1) * length // tasks) if tasks > 1 else (0, length)


@contextmanager
def nested_loops(f: Function, lengths: Sequence[int], tasks: int = 1) -> Iterator[list[Index]]:
    """With several tasks, each takes a part of the outermost loop."""
    with ExitStack() as stack:
        ranges = [_part(f, length, 1 if axis else tasks) for axis, length in enumerate(lengths)]
        yield [stack.enter_context(f.loop(*each)) for each in ranges]


def tasks_for(entries: int, lengths: Sequence[int], target: Target) -> int:
    """Into how many tasks to cut the first of these loops."""
    if entries < SHARED_ENTRIES or not lengths or not lengths[0]:
        return 1
    # With one task for each thread, a thread finds in its cache the rows that it wrote last.
    return min(MOST_TASKS if entries > 16 * SHARED_ENTRIES else target.threads, lengths[0])


def position(index: Sequence[Index], strides: Shape) -> Index:
    terms = [i if s == 1 else i * s for i, s in zip(index, strides, strict=True) if s]
    return sum(terms[1:], terms[0]) if terms else 0


class Body:
    """Computes a kernel's maps for one vector of entries, and stores the ones that are needed."""

    def __init__(self, kernel: Kernel, buffers: dict[Expr, Pointer]) -> None:
        self.kernel = kernel
        self.maps = [member for member in kernel.members if member.kind == "map"]
        users = [member for member in kernel.members if member is not kernel.product]
        args = dict.fromkeys(arg for user in users for arg in user.args)
        self.reads = [arg for arg in args if arg.source not in kernel.members]

        operands = [*self.reads, *kernel.stored]
        self.starts = buffers
        self.strides = {x: self._strides(x) for x in operands}
        # A number that is the same for every entry is read once, before the loops.
        self.uniform = {x: self.starts[x].read() for x in self.reads if not any(x.strides)}

    def _strides(self, x: Expr) -> Shape:
        looped = x.args[0].shape if x.kind == "reduce" and x is self.kernel.root else x.shape
        return tuple(stride for n, stride in zip(looped, x.strides, strict=True) if n != 1)

    def merge_axes(self) -> Shape:
        shape, strides = merge_axes(self.kernel.shape, list(self.strides.values()))
        if len(shape) == 2 and shape[1] <= SHORT_STRIDE and shape[0] >= 4 * shape[1]:
            # Such short rows would leave most lanes empty, so the vectors run down the columns.
            shape, strides = shape[::-1], [each[::-1] for each in strides]
        self.strides = dict(zip(self.strides, strides, strict=True))
        return shape

    def address(self, x: Expr, index: Sequence[Index]) -> Pointer:
        return self.starts[x] + position(index, self.strides[x])

    def run(self, index: Sequence[Index], lanes: Lanes, product: Vector | None = None) -> Vector:
        """Returns the vector that the root reduces or checks."""
        values: dict[Expr | None, Vector] = {}
        if product is not None:
            values[self.kernel.product] = product
        for x in self.reads:
            if x in self.uniform:
                values[x] = self.uniform[x].spread(lanes.length)
            else:
                values[x] = self.address(x, index).load(lanes, self.strides[x][-1])

        def value_of(x: Expr) -> Vector:
            return values[x] if x in values else values[x.source]

        for member in self.maps:
            args = map(value_of, member.args)
            is_cast = member.name == "cast"
            values[member] = next(args).cast(member.dtype) if is_cast else MAPS[member.name](*args)
        for member in self.kernel.stored:
            if member.kind != "reduce":
                value = values[member]
                if member in self.kernel.flushed:
                    tiny = float(np.finfo(member.dtype).tiny)
                    value = (abs(value) < tiny).choose(0, value)
                self.address(member, index).store(value, lanes, self.strides[member][-1])
        root = self.kernel.root
        return value_of(root.args[0] if root.kind in ("reduce", "check") else root)


def emit_loops(f: Function, body: Body, target: Target) -> int:
    """Returns the number of tasks."""
    kernel = body.kernel
    shape = body.merge_axes()
    floats = [x.dtype.itemsize for x in (*kernel.members, *body.reads) if x.dtype.kind == "f"]
    limit = target.vector_bytes // max(floats, default=4)
    if any(member.name in (*C_FUNCTIONS, "mod", "floor_divide") for member in body.maps):
        limit = min(limit, 4)  # each lane is a call to compile, and gains nothing
    elif kernel.root.kind == "reduce" and not body.maps and shape[-1] >= 4 * limit:
        limit *= 4  # four registers, so that one addition need not wait for the last
    count = vector_length(shape[-1], limit)
    if kernel.root.kind == "reduce":
        return _emit_reduction(f, body, shape, count, target)

    def step(outer: list[Index], start: Index, lanes: Lanes) -> None:
        result = body.run([*outer, start], lanes)
        if kernel.root.kind == "check":
            f.fail_unless(result.padded(lanes, True).fold(MAPS["logical_and"]), kernel.root.detail)

    # Threads cannot report a failure, so a check is never shared.
    *outer_shape, last = shape
    entries = kernel.root.size * (kernel.root.kind != "check")
    tasks = tasks_for(entries, outer_shape or [last // count], target)
    with nested_loops(f, outer_shape, tasks) as outer:
        each_vector(f, last, count, functools.partial(step, outer), 1 if outer else tasks)
    return tasks


def _neutral(root: Expr) -> float:
    if root.name in ("add", "multiply"):
        return int(root.name == "multiply")
    if root.dtype.kind == "f":
        return -math.inf if root.name == "maximum" else math.inf
    return np.iinfo(root.dtype).min if root.name == "maximum" else np.iinfo(root.dtype).max


def _emit_reduction(f: Function, body: Body, shape: Shape, count: int, target: Target) -> int:
    root = body.kernel.root
    combine, neutral = MAPS[root.name], _neutral(root)
    *outer_axes, last = range(len(shape))
    kept = [axis for axis in outer_axes if body.strides[root][axis]]
    reduced = [axis for axis in outer_axes if axis not in kept]
    across_lanes = body.strides[root][last] == 0
    terms = root.args[0].size // root.size // (count if across_lanes else 1)
    is_long_sum = root.name == "add" and root.dtype.kind == "f" and terms > LONG_SUM
    dtype = FLOAT64 if is_long_sum else root.dtype
    index: list[Index] = [0] * len(shape)

    @contextmanager
    def loops_over(axes: list[int], tasks: int = 1) -> Iterator[None]:
        with nested_loops(f, [shape[axis] for axis in axes], tasks) as counters:
            for axis, counter in zip(axes, counters, strict=True):
                index[axis] = counter
            yield

    def add_to(total: Variable, start: Index, lanes: Lanes) -> None:
        index[last] = start
        term = body.run(index, lanes).padded(lanes, neutral)
        total.set(combine(term.cast(dtype), total.get()))

    def one_total_a_lane(start: Index, lanes: Lanes) -> None:
        total = Variable(f.literal(neutral, dtype, count))
        with loops_over(reduced):
            add_to(total, start, lanes)
        body.address(root, index).store(total.get().cast(root.dtype), lanes)

    columns = [] if across_lanes else [shape[last] // count]
    tasks = tasks_for(root.args[0].size, [shape[axis] for axis in kept] + columns, target)
    with loops_over(kept, tasks):
        if across_lanes:
            total = Variable(f.literal(neutral, dtype, count))
            with loops_over(reduced):
                each_vector(f, shape[last], count, lambda *where: add_to(total, *where))
            body.address(root, index).write(total.get().fold(combine).cast(root.dtype))
        else:
            each_vector(f, shape[last], count, one_total_a_lane, 1 if kept else tasks)
    return tasks
