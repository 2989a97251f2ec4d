"""Emits the kernels that only move entries: copies, transposes, gathers and scatters."""

from __future__ import annotations

from ..passes.ir import Expr, Shape, merge_axes
from .assembly import Function, Index, Lanes, Pointer, Variable, Vector
from .loops import each_vector, nested_loops, position, tasks_for, vector_length
from .target import Target

Strided = tuple[Pointer, Shape]


def emit_copy(
    f: Function, shape: Shape, source: Strided, destination: Strided, width: int, adds: bool = False
) -> None:
    shape, (reading, writing) = merge_axes(shape, [source[1], destination[1]])
    with nested_loops(f, shape[:-1]) as outer:

        def copy(start: Index, lanes: Lanes) -> None:
            index = [*outer, start]
            entries = (source[0] + position(index, reading)).load(lanes, reading[-1])
            place = destination[0] + position(index, writing)
            if adds:
                entries = place.load(lanes, writing[-1]) + entries
            place.store(entries, lanes, writing[-1])

        each_vector(f, shape[-1], vector_length(shape[-1], width), copy)


def emit_transpose(
    f: Function,
    shape: Shape,
    source: tuple[Pointer, int],
    destination: tuple[Pointer, int],
    width: int,
    tasks: int = 1,
) -> None:
    """Turn the rows of `source` into columns, a square of vectors at a time.

    Each matrix comes with its row stride. The new rows are padded with zeros to whole vectors.
    """

    def band(top: Index, rows: Lanes) -> None:
        def square(left: Index, columns: Lanes) -> None:
            corner = source[0] + (top * source[1] + left)
            vectors = [(corner + i * source[1]).load(columns) for i in range(rows.active)]
            vectors += [vectors[0].like(0)] * (width - rows.active)
            corner = destination[0] + (left * destination[1] + top)
            for i, vector in enumerate(_transposed(vectors)[: columns.active]):
                (corner + i * destination[1]).write(vector)

        each_vector(f, shape[1], width, square)

    each_vector(f, shape[0], width, band, tasks)


def _transposed(rows: list[Vector]) -> list[Vector]:
    """Interleave each row of the top half with one of the bottom half, log₂ n times."""
    n = len(rows)
    low = [lane // 2 + n * (lane % 2) for lane in range(n)]
    high = [lane + n // 2 for lane in low]
    for _ in range(n.bit_length() - 1):
        pairs = zip(rows[: n // 2], rows[n // 2 :], strict=True)
        rows = [a.shuffle(order, b) for a, b in pairs for order in (low, high)]
        # Without a fence, LLVM spends long on trying to merge the rounds, and gains nothing.
        rows = [row.intrinsic("arithmetic.fence") for row in rows]
    return rows


def emit_move(f: Function, root: Expr, buffers: dict[Expr, Pointer], target: Target) -> int:
    """A take, a scatter, a paste, a pack or a running sum. Returns the number of tasks."""
    width = target.vector_bytes // max(root.dtype.itemsize, 4)
    result = buffers[root]
    starts = [buffers[arg] for arg in root.args]

    if root.kind == "pack":
        (matrix,) = root.args
        columns_of_matrix = starts[0], matrix.strides[1]
        shape = matrix.shape[::-1]
        tasks = tasks_for(root.size, [shape[0] // width], target)
        emit_transpose(f, shape, columns_of_matrix, (result, root.shape[1]), width, tasks)
        return tasks

    if root.kind == "cumsum":
        _emit_cumsum(f, root.shape, (starts[0], root.args[0].strides), result, width)
        return 1

    adds = root.name in ("add", "sum")
    if root.kind == "paste" and (adds or sum(x.size for x in root.args) < root.size):
        zeros = f.literal(0, root.dtype, width)
        each_vector(f, root.size, width, lambda start, lanes: (result + start).store(zeros, lanes))

    if root.kind == "paste":
        for piece, start, (offset, strides) in zip(root.args, starts, root.detail, strict=True):
            place = (result + offset, strides)
            emit_copy(f, piece.shape, (start, piece.strides), place, width, adds)
        return 1

    if root.kind == "scatter":
        # The planner may have given the result the memory of the matrix that it starts from.
        with f.when(starts[2].differs(result)):
            emit_copy(
                f, root.shape, (starts[2], root.args[2].strides), (result, root.strides), width
            )

    (matrix, rows, *_), columns = root.args, root.shape[1]
    row_stride, stride = matrix.strides
    # A scatter may write one row twice, so it is never shared.
    tasks = tasks_for(root.size, [rows.size], target) if root.kind == "take" else 1
    with nested_loops(f, [rows.size], tasks) as (i,):
        row = (starts[1] + i * rows.strides[0]).read()
        read, written = (i, row) if root.kind == "scatter" else (row, i)
        source, destination = starts[0] + read * row_stride, result + written * columns
        emit_copy(f, (columns,), (source, (stride,)), (destination, (1,)), width, adds)
    return tasks


def _emit_cumsum(f: Function, shape: Shape, source: Strided, result: Pointer, width: int) -> None:
    (before, length, after), (start, strides) = shape, source
    with f.loop(0, before) as i:

        def add_up(k: Index, lanes: Lanes) -> None:
            total = Variable(f.literal(-0.0, result.dtype, lanes.length))
            with f.loop(0, length) as j:
                total.set(
                    total.get() + (start + position([i, j, k], strides)).load(lanes, strides[2])
                )
                (result + ((i * length + j) * after + k)).store(total.get(), lanes)

        each_vector(f, after, vector_length(after, width), add_up)
