"""Emits a small loop as one function, which keeps every entry of its arrays in a register.

Each entry is a scalar of its own. In a loop that mostly multiplies small matrices, neighbouring
entries share a vector instead.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..passes.control import WholeLoop
from ..passes.ir import Expr, Shape
from .assembly import LEAVE, Function, Lanes, Pointer, Variable, Vector
from .control import goes_on, row_of
from .factoring import Factoring
from .loops import vector_length
from .maps import MAPS
from .target import Target

Entries = Any  # an array of scalar Vectors
FEWEST_PACKED = 4  # entries of an array. With fewer, moving them between lanes costs too much


def emit_whole_loop(
    f: Function, kernel: WholeLoop, buffers: dict[Expr, Pointer], target: Target
) -> None:
    """It returns after some iterations and is called again, so that Ctrl-C can stop it."""
    loop = kernel.loop
    body = _Body(f, dict(buffers), target.vector_bytes // 8 * kernel.is_packed)
    changing = {x.current: x.next for x in loop.carries if x.next is not x.current}
    held = {x: list(map(Variable, body.packed(body.read(x)))) for x in (loop.iteration, *changing)}

    def restore() -> None:
        for x, variables in held.items():
            body.values[x] = body.unpacked([variable.get() for variable in variables], x.size)

    def save() -> None:
        for x in held:
            body.write(x)

    with f.loop(0, kernel.iterations):
        restore()
        iteration, limit = body.values[loop.iteration][0], body.entries(loop.limit).item()
        with f.when(~goes_on(loop, iteration, limit)):
            save()
            f.exit(LEAVE)
        row = row_of(loop, iteration, limit)
        for part, whole in (*loop.reads, *loop.writes):
            body.buffers[part] = buffers[whole.source] + (row * whole.strides[0] + whole.offset)

        for expr in kernel.members:
            body.values[expr] = list(np.ravel(getattr(body, expr.kind)(expr)))
        for part, _ in loop.writes:
            body.write(part)
        held[loop.iteration][0].set(iteration + 1)
        for current, new in changing.items():
            for variable, vector in zip(held[current], body.packed(body.values[new]), strict=True):
                variable.set(vector)
    restore()
    save()


def _places(shape: Shape, offset: int, strides: Shape) -> Iterator[int]:
    for index in np.ndindex(shape):
        yield offset + sum(i * stride for i, stride in zip(index, strides, strict=True))


class _Body:
    """Has a method for each kind of expression, which gives its entries in C order."""

    def __init__(self, f: Function, buffers: dict[Expr, Pointer], most_lanes: int) -> None:
        self.f, self.buffers, self.most_lanes = f, buffers, most_lanes
        self.values: dict[Expr, list[Vector]] = {}
        self._homes: dict[Vector, tuple[Vector, int]] = {}  # the vector and the lane of an entry

    def _parts(self, size: int) -> list[tuple[int, Lanes]]:
        """Where each vector of such an array starts. The list is empty if it stays in scalars."""
        if not self.most_lanes or size < FEWEST_PACKED:
            return []
        length = vector_length(size, self.most_lanes)
        return [(i, Lanes(length, min(length, size - i))) for i in range(0, size, length)]

    def packed(self, entries: Sequence[Vector]) -> list[Vector]:
        parts = self._parts(len(entries))
        return [self._vector(entries[i : i + n], n) for i, (n, _) in parts] or list(entries)

    def _vector(self, entries: Sequence[Vector], length: int) -> Vector:
        entries = [*entries, *[entries[-1]] * (length - len(entries))]
        homes = [self._homes.get(x) or (x, 0) for x in entries]
        result = None
        for source in dict.fromkeys(vector for vector, _ in homes):
            lanes = [lane if vector is source else 0 for vector, lane in homes]
            part = source.shuffle(lanes) if source.lanes else source.spread(length)
            chosen = [i + length * (vector is source) for i, (vector, _) in enumerate(homes)]
            result = result.shuffle(chosen, part) if result else part
        assert result
        return result

    def unpacked(self, vectors: list[Vector], size: int) -> list[Vector]:
        """LLVM drops the entries that are only packed again."""
        if not (length := vectors[0].lanes):
            return vectors
        homes = [(vectors[i // length], i % length) for i in range(size)]
        found = {vector.lane(lane): (vector, lane) for vector, lane in homes}
        self._homes |= found
        return list(found)

    def _each(self, function: Callable[..., Vector], *arrays: Entries) -> list[Vector]:
        """Apply a function entry by entry."""
        columns = zip(*(self.packed(list(x.flat)) for x in arrays), strict=True)
        return self.unpacked([function(*args) for args in columns], arrays[0].size)

    def read(self, x: Expr) -> list[Vector]:
        start = self.buffers[x]
        vectors = [(start + i).load(lanes) for i, lanes in self._parts(x.size)]
        return self.unpacked(vectors or [(start + i).read() for i in range(x.size)], x.size)

    def write(self, x: Expr) -> None:
        for i, vector in enumerate(self.packed(self.values[x])):
            if length := vector.lanes:
                lanes = Lanes(length, min(length, x.size - i * length))
                (self.buffers[x] + i * length).store(vector, lanes)
            else:
                (self.buffers[x] + i).write(vector)

    def entries(self, x: Expr) -> Entries:
        places, source = list(_places(x.shape, x.offset, x.strides)), x.source
        known = self.values.get(source)
        if known is None and len(set(places)) == source.size:
            known = self.read(source)
        found = [known[i] if known else (self.buffers[source] + i).read() for i in places]
        return np.array(found, object).reshape(x.shape)

    def _apply(self, name: str, *args: Vector) -> Vector:
        if name == "add":  # the gradient of an entry comes padded with zeros
            zero = args[0].like(0).text
            args = tuple(x for x in args if x.text != zero) or args[:1]
        return args[0] if name == "add" and len(args) == 1 else MAPS[name](*args)

    def map(self, x: Expr) -> Any:
        args = map(self.entries, x.args)
        if x.name == "cast":
            return self._each(lambda entry: entry.cast(x.dtype), *args)
        return self._each(functools.partial(self._apply, x.name), *args)

    def reduce(self, x: Expr) -> Any:
        axes = [axis for axis, n in enumerate(x.shape) if n == 1]
        terms = np.moveaxis(self.entries(x.args[0]), axes, range(len(axes))).reshape(-1, x.size)
        combine = functools.partial(self._apply, x.name)
        return self._each(lambda *each: functools.reduce(combine, each), *terms)

    def check(self, x: Expr) -> Any:
        self.f.fail_unless(
            functools.reduce(MAPS["logical_and"], self.entries(x.args[0]).flat), x.detail
        )
        return []

    def cumsum(self, x: Expr) -> Any:
        return np.cumsum(self.entries(x.args[0]), axis=1)

    def matmul(self, x: Expr) -> Any:
        def dot(*factors: Vector) -> Vector:
            (a, b), *pairs = zip(factors[:depth], factors[depth:], strict=True)
            return functools.reduce(lambda total, p: p[0].times_plus(p[1], total), pairs, a * b)

        left, right = map(self.entries, x.args)
        depth = left.shape[-1]
        left, right = np.broadcast_arrays(left[..., None], right[..., None, :, :])
        return self._each(dot, *np.moveaxis(left, -2, 0), *np.moveaxis(right, -2, 0))

    def paste(self, x: Expr) -> Any:
        result = [self.f.literal(0, x.dtype)] * x.size
        for piece, place in zip(x.args, x.detail, strict=True):
            for entry, i in zip(
                self.entries(piece).flat, _places(piece.shape, *place), strict=True
            ):
                result[i] = self._apply("add", result[i], entry)
        return result

    def pack(self, x: Expr) -> Any:
        matrix = self.entries(x.args[0])
        result = np.full(x.shape, self.f.literal(0, x.dtype), object)
        result[:, : matrix.shape[1]] = matrix
        return result

    def take(self, x: Expr) -> Any:
        matrix, rows = x.args
        down, across = matrix.strides
        result: list[Vector] = []
        for row in self.entries(rows):
            if matrix.source not in self.values:
                start = self.buffers[matrix.source] + (row * down + matrix.offset)
                result += [(start + j * across).read() for j in range(x.shape[1])]
                continue
            chosen, *others = self.entries(matrix)  # registers have no address, so compare
            for i, other in enumerate(others, 1):
                chosen = list(map(row.equals(i).choose, other, chosen))
            result += list(chosen)
        return result

    def scatter(self, x: Expr) -> Any:
        values, rows, result = map(self.entries, x.args)
        for entries, row in zip(values, rows, strict=True):
            for i, j in np.ndindex(x.shape):
                old, is_here = result[i, j], row.equals(i)
                if x.name == "set":
                    result[i, j] = is_here.choose(entries[j], old)
                else:
                    result[i, j] = self._apply("add", old, is_here.choose(entries[j], 0))
        return result

    def linalg(self, x: Expr) -> Any:
        results = []
        for matrices in zip(*map(self.entries, x.args), strict=True):
            a, result = (self.f.array(x.dtype, each.size) for each in (matrices[0], matrices[-1]))
            for memory, matrix in ((a, matrices[0]), (result, matrices[-1])):
                for i, entry in enumerate(matrix.flat):
                    (memory + i).write(entry)
            n, m = matrices[-1].shape
            Factoring(self.f, a, result, n, m, unrolled=True).run(x.name)
            results += [(result + i).read() for i in range(x.size // x.shape[0])]
        return results
