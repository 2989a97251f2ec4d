"""Emits a matrix product, with the maps that were fused into it.

The result is cut into panels of a few vectors' width, and each panel into tiles of a few rows. A
tile's sums stay in registers for the whole depth of the product, then go through the fused maps
while they are still in cache. A panel, or a band of it, is one job, and a thread takes a few at a
time as a task. Every entry is summed in the same order whichever thread takes the job.
"""

from __future__ import annotations

import itertools
import math
import operator

from ..passes.ir import SHUFFLES, Expr
from .assembly import Function, Index, Lanes, Pointer, Variable, Vector
from .loops import Body, each_vector, position, vector_length
from .moves import emit_copy, emit_transpose
from .target import Target

SHARED_WORK = 1 << 15  # vector multiplications; fewer end before another thread could help
TASK_WORK = 1 << 13  # a smaller task costs more to hand out than it saves
CACHED_BYTES = 32 << 10  # a right-hand matrix up to this size is read without packing
FEW_ROWS = 16  # and so is one that no more rows than this will read
FAR_BYTES = 1 << 20  # a larger array does not fit in a core's own cache


def _ceil(a: int, b: int) -> int:
    return -(-a // b)


def _smaller(a: Index, b: Index) -> Index:
    """b may be a run-time index only if a is one too."""
    return min(a, b) if isinstance(a, int) else (a < b).choose(a, b)


class Product:
    def __init__(
        self, f: Function, body: Body, buffers: dict[Expr, Pointer], target: Target
    ) -> None:
        assert body.kernel.product is not None
        self.f, self.body, self.target = f, body, target
        self.a, self.b = a, b = body.kernel.product.args
        self.a_start, self.b_start = buffers[a], buffers[b]
        (*stack, self.rows, self.depth), self.columns, self.dtype = a.shape, b.shape[-1], a.dtype
        self.a_strides, self.b_strides = a.strides[-2:], b.strides[-2:]
        self.matrix: list[Index] = []  # which of the stack, if there is one
        matrices, size = math.prod(stack), a.dtype.itemsize

        self.lanes = vector_length(self.columns, target.vector_bytes // size)
        self.panel_width = self.lanes * min(target.registers // 8, _ceil(self.columns, self.lanes))
        self.panels = _ceil(self.columns, self.panel_width)
        is_reread = self.depth * self.columns * size > CACHED_BYTES and self.rows > FEW_ROWS
        self.long_lanes = target.vector_bytes // size
        self.dots = self.a_strides[1] == self.b_strides[0] == 1 and self._dots_are_quicker()
        self.packs = not self.dots and (self.b_strides[1] != 1 or is_reread)
        self.scratch_bytes = self.packs * self.depth * self.panel_width * size

        work = matrices * self.rows * self.depth * _ceil(self.columns, self.lanes)
        self.shared_work = work if work >= SHARED_WORK else 0
        bands = _ceil(target.threads, matrices * self.panels) if self.shared_work else 1
        if self.shared_work and self.a_strides[0] == 1 and self.rows >= 2 * self.panel_width:
            # A transposed left side makes a weight's gradient. Cut by rows, each core updates the
            # half of the weight that it read in the forward pass, and still has in its cache.
            bands = max(bands, min(target.threads, 2))
        if self.shared_work and matrices == 1 and self.rows > self.columns:
            bands = target.threads  # the loops before and after this are cut by rows too
        self.band_height = _ceil(self.rows, bands)
        self.bands = _ceil(self.rows, self.band_height)
        self.jobs = matrices * self.bands * self.panels
        self.jobs_a_task = _ceil(self.jobs * TASK_WORK, work) if self.shared_work else self.jobs
        self.tasks = _ceil(self.jobs, self.jobs_a_task)

    def _dots_are_quicker(self) -> bool:
        """Vectors along the depth need no packing and fill every lane, but each must be folded."""
        by_tiles = _ceil(self.columns, self.lanes) * self.depth * (self.rows + SHUFFLES)
        by_dots = self.rows * self.columns * (_ceil(self.depth, self.long_lanes) + SHUFFLES)
        return by_dots < 0.85 * by_tiles

    def emit(self) -> None:
        first: Index = self.f.task * self.jobs_a_task if self.tasks > 1 else 0
        if self.jobs_a_task == 1:
            self._emit_job(first)
            return
        with self.f.loop(first, _smaller(first + self.jobs_a_task, self.jobs)) as job:
            self._emit_job(job)

    def _emit_job(self, job: Index) -> None:
        f = self.f
        left: Index = job % self.panels * self.panel_width if self.panels > 1 else 0
        top: Index = job // self.panels % self.bands * self.band_height if self.bands > 1 else 0
        matrix = job // (self.panels * self.bands)
        for length in reversed(self.a.shape[:-2]):
            self.matrix.insert(0, matrix % length)
            matrix = matrix // length
        self.a_start += position(self.matrix, self.a.strides[:-2])
        self.b_start += position(self.matrix, self.b.strides[:-2])
        remainder = self.columns % self.panel_width
        if self.panels == 1 or not remainder:
            self._emit_panel(top, left, remainder or self.panel_width)
            return
        is_last = left.equals(self.columns - remainder)
        with f.when(~is_last):
            self._emit_panel(top, left, self.panel_width)
        with f.when(is_last):
            self._emit_panel(top, self.columns - remainder, remainder)

    def _tile_height(self, vectors: int) -> int:
        """The height that finishes a band in the fewest cycles, and leaves registers to spare."""

        def cycles(height: int) -> float:
            sums, loads, latency = height * vectors, height + vectors, 8
            return _ceil(self.band_height, height) * (max(sums, loads, latency) + vectors / 2)

        tallest = min((self.target.registers - vectors - 2) // vectors, 12, self.band_height)
        return min(range(1, tallest + 1), key=cycles)

    def _emit_panel(self, top: Index, left: Index, width: int) -> None:
        f, lanes = self.f, self.lanes
        vectors = [Lanes(lanes, min(lanes, width - start)) for start in range(0, width, lanes)]
        padded = len(vectors) * lanes
        panel, stride = self._right_panel(left, width, padded)
        height = self._dot_block(width)[0] if self.dots else self._tile_height(len(vectors))
        tile = f.allocate(self.dtype, height * padded)

        bottom = _smaller(top + self.band_height, self.rows)
        with f.loop(top, bottom, height) as first:
            # The last tile slides up to stay inside the matrix, and skips the rows it repeats.
            corner = _smaller(first, self.rows - height)
            self._prefetch(corner, height, left, width)
            # In a function of its own, or the maps' constants would take registers from the sums.
            with f.subroutine(self.a_start + corner * self.a_strides[0], panel, tile) as pointers:
                if self.dots:
                    self._emit_dots(*pointers, width=width, padded=padded)
                else:
                    self._emit_tile(*pointers, height=height, stride=stride, vectors=vectors)
            with f.loop(first, _smaller(first + height, bottom)) as row:
                sums = tile + (row - corner) * padded

                def finish(start: Index, active: Lanes) -> None:
                    self.body.run(
                        [*self.matrix, row, left + start], active, (sums + start).read(lanes)
                    )

                each_vector(f, width, lanes, finish)

    def _prefetch(self, top: Index, height: int, left: Index, width: int) -> None:
        """Ask for the large arrays that the maps will use. They arrive while the tile is summed."""
        large = [x for x in self.body.strides if x.source.size * x.dtype.itemsize > FAR_BYTES]
        # What the maps replace in place, they have also read.
        for x in [x for x in large if x in self.body.reads] or large:
            if self.body.strides[x][-1] == 1:
                with self.f.loop(0, height) as i:
                    row = self.body.address(x, [*self.matrix, top + i, left])
                    for start in range(0, width, 64 // x.dtype.itemsize):
                        (row + start).prefetch()

    def _right_panel(self, left: Index, width: int, padded: int) -> tuple[Pointer, int]:
        """The columns of b that a panel needs, with adjacent entries in each row; its stride."""
        down, across = self.b_strides
        start = self.b_start + left * across
        if not self.packs:
            return start, down
        packed = self.f.scratch(self.dtype)
        if down == 1 and across != 1:
            emit_transpose(
                self.f, (width, self.depth), (start, across), (packed, padded), self.lanes
            )
        else:
            shape = (self.depth, width)
            emit_copy(self.f, shape, (start, self.b_strides), (packed, (padded, 1)), self.lanes)
        return packed, padded

    def _emit_tile(
        self, *pointers: Pointer, height: int, stride: int, vectors: list[Lanes]
    ) -> None:
        """Multiply a few rows of a by a panel of b, into the tile."""
        rows, panel, tile = pointers
        f, lanes, (down, across) = tile.f, self.lanes, self.a_strides
        zeros = f.literal(0, self.dtype, lanes)
        totals = [[Variable(zeros) for _ in vectors] for _ in range(height)]
        with f.loop(0, self.depth) as k:
            column, right = rows + k * across, panel + k * stride
            entries = [(right + j * lanes).load(active) for j, active in enumerate(vectors)]
            for i, row in enumerate(totals):
                factor = (column + i * down).read().spread(lanes)
                for total, entry in zip(row, entries, strict=True):
                    total.set(factor.times_plus(entry, total.get()))
        for i, total in enumerate(total for row in totals for total in row):
            (tile + i * lanes).write(total.get())

    def _dot_block(self, width: int) -> tuple[int, int]:
        """The rows and columns to dot at a time, which finish a panel in the fewest cycles."""

        def cycles(block: tuple[int, int]) -> int:
            h, w = block
            return _ceil(self.band_height, h) * _ceil(width, w) * (max(h * w, 8) + h + w)

        blocks = itertools.product(range(1, min(self.band_height, 8) + 1), range(1, width + 1))
        return min(((h, w) for h, w in blocks if h * w + h < self.target.registers), key=cycles)

    def _emit_dots(self, *pointers: Pointer, width: int, padded: int) -> None:
        """Fill the tile with dot products of a few rows of a and a few columns of b at a time."""
        rows, panel, tile = pointers
        f, (height, count) = tile.f, self._dot_block(width)
        with f.loop(0, width, count) as first:
            left, zeros = _smaller(first, width - count), f.literal(0, self.dtype, self.long_lanes)
            totals = [[Variable(zeros) for _ in range(height)] for _ in range(count)]
            columns = panel + left * self.b_strides[1]

            def add(k: Index, lanes: Lanes) -> None:
                def load(start: Pointer) -> Vector:
                    return (start + k).load(lanes).padded(lanes, 0)

                factors = [load(rows + i * self.a_strides[0]) for i in range(height)]
                for j, column in enumerate(totals):
                    entries = load(columns + j * self.b_strides[1])
                    for total, factor in zip(column, factors, strict=True):
                        total.set(factor.times_plus(entries, total.get()))

            each_vector(f, self.depth, self.long_lanes, add)
            for j, i in itertools.product(range(count), range(height)):
                (tile + left + (i * padded + j)).write(totals[j][i].get().fold(operator.add))
