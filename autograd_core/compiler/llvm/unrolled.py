"""Emits a small loop as one function, in which each entry of each array is a scalar of its own."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..passes.control import WholeLoop
from ..passes.ir import Expr, Shape
from .assembly import LEAVE, Function, Pointer, Variable, Vector
from .control import goes_on, row_of
from .factoring import Factoring
from .maps import MAPS

Entries = Any  # an array of scalar Vectors


def emit_whole_loop(f: Function, kernel: WholeLoop, buffers: dict[Expr, Pointer]) -> None:
    """It returns after some turns, to be called again, so that Ctrl-C is heard."""
    loop = kernel.loop
    changing = [carry for carry in loop.carries if carry.next is not carry.current]
    sizes = {loop.turn: 1} | {carry.current: carry.current.size for carry in changing}
    held = {x: [Variable((buffers[x] + i).read()) for i in range(n)] for x, n in sizes.items()}

    def save() -> None:
        for x, variables in held.items():
            for i, variable in enumerate(variables):
                (buffers[x] + i).write(variable.get())

    with f.loop(0, kernel.turns):
        values = {x: [variable.get() for variable in variables] for x, variables in held.items()}
        body = _Body(f, dict(buffers), values)
        turn, limit = values[loop.turn][0], body.entries(loop.limit).item()
        with f.when(~goes_on(loop, turn, limit)):
            save()
            f.exit(LEAVE)
        row = row_of(loop, turn, limit)
        for part, whole in (*loop.reads, *loop.writes):
            body.buffers[part] = buffers[whole.source] + (row * whole.strides[0] + whole.offset)

        for expr in kernel.members:
            values[expr] = list(np.ravel(getattr(body, expr.kind)(expr)))
        for part, _ in loop.writes:
            for i, entry in enumerate(values[part]):
                (body.buffers[part] + i).write(entry)
        held[loop.turn][0].set(turn + 1)
        for carry in changing:
            for variable, entry in zip(held[carry.current], values[carry.next], strict=True):
                variable.set(entry)
    save()


def _places(shape: Shape, offset: int, strides: Shape) -> Iterator[int]:
    for index in np.ndindex(shape):
        yield offset + sum(i * stride for i, stride in zip(index, strides, strict=True))


class _Body:
    """A method for each kind of expression, which gives its entries in C order."""

    def __init__(
        self, f: Function, buffers: dict[Expr, Pointer], values: dict[Expr, list[Vector]]
    ) -> None:
        self.f, self.buffers, self.values = f, buffers, values

    def entries(self, x: Expr) -> Entries:
        places = _places(x.shape, x.offset, x.strides)
        if x.source in self.values:
            found = [self.values[x.source][place] for place in places]
        else:
            found = [(self.buffers[x.source] + place).read() for place in places]
        return np.array(found, object).reshape(x.shape)

    def _apply(self, name: str, *args: Vector) -> Vector:
        if name == "add":  # the gradient of an entry comes padded with zeros
            zero = args[0].like(0).text
            args = tuple(x for x in args if x.text != zero) or args[:1]
        return args[0] if name == "add" and len(args) == 1 else MAPS[name](*args)

    def map(self, x: Expr) -> Any:
        columns = zip(*(self.entries(arg).flat for arg in x.args), strict=True)
        if x.name == "cast":
            return [entry.cast(x.dtype) for (entry,) in columns]
        return [self._apply(x.name, *args) for args in columns]

    def reduce(self, x: Expr) -> Any:
        axes = [axis for axis, n in enumerate(x.shape) if n == 1]
        rows = np.moveaxis(self.entries(x.args[0]), axes, range(-len(axes), 0))
        combine = functools.partial(self._apply, x.name)
        return [functools.reduce(combine, row) for row in rows.reshape(x.size, -1)]

    def check(self, x: Expr) -> Any:
        self.f.fail_unless(
            functools.reduce(MAPS["logical_and"], self.entries(x.args[0]).flat), x.detail
        )
        return []

    def cumsum(self, x: Expr) -> Any:
        return np.cumsum(self.entries(x.args[0]), axis=1)

    def matmul(self, x: Expr) -> Any:
        left, right = map(self.entries, x.args)
        sums = []
        for *stack, i, j in np.ndindex(x.shape):
            (a, b), *pairs = zip(left[(*stack, i)], right[(*stack, ..., j)], strict=True)
            sums.append(functools.reduce(lambda s, p: p[0].times_plus(p[1], s), pairs, a * b))
        return sums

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
