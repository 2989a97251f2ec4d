"""Emits Gaussian elimination and Cholesky's method, for matrices too small for LAPACK."""

from __future__ import annotations

from collections.abc import Iterator

from .assembly import Function, Index, Pointer


class Factoring:
    """Works on `a`, n × n, and turns `x`, n × m, into the result. Both are in C order.

    `unrolled` code has no loops, so that LLVM can keep the matrices in registers.
    """

    def __init__(self, f: Function, a: Pointer, x: Pointer, n: int, m: int, unrolled: bool) -> None:
        self.f, self._a, self._x, self.n, self.m, self.unrolled = f, a, x, n, m, unrolled

    def run(self, name: str) -> None:
        if name == "cholesky":
            self._cholesky()
        elif name == "pivots":
            self._eliminate(width=0)
            for k in self._range(0, self.n):
                (self._x + k).write(self.a(k, k).read())
        else:
            if name == "solve":
                self._eliminate(width=self.m)
            self._substitute(downwards=name == "solve_lower")

    def a(self, i: Index, j: Index) -> Pointer:
        return self._a + (i * self.n + j)

    def x(self, i: Index, j: Index) -> Pointer:
        return self._x + (i * self.m + j)

    def _range(self, start: Index, stop: Index) -> Iterator[Index]:
        if self.unrolled or (isinstance(start, int) and isinstance(stop, int) and start >= stop):
            yield from range(start, stop)
            return
        with self.f.when(self.f.index(start) < self.f.index(stop)), self.f.loop(start, stop) as i:
            yield i

    def _rows(self, k: Index, i: Index, width: int) -> Iterator[tuple[Pointer, Pointer]]:
        """The entries of rows k and i side by side, from column k of `a` on through `x`."""
        for j in self._range(k, self.n):
            yield self.a(k, j), self.a(i, j)
        for j in self._range(0, width):
            yield self.x(k, j), self.x(i, j)

    def _eliminate(self, width: int) -> None:
        """Make `a` upper triangular, doing the same to `width` columns of `x`."""
        for k in self._range(0, self.n):
            for i in self._range(k + 1, self.n):
                pivot, below = (self.a(row, k).read().intrinsic("fabs") for row in (k, i))
                with self.f.when(below > pivot):
                    for upper, lower in self._rows(k, i, width):
                        old = upper.read()
                        upper.write(lower.read())
                        lower.write(-old)  # so that the swap keeps the determinant
            pivot = self.a(k, k).read()
            for i in self._range(k + 1, self.n):
                factor = pivot.equals(0).choose(0, -self.a(i, k).read() / pivot)
                for upper, lower in self._rows(k, i, width):
                    lower.write(factor * upper.read() + lower.read())

    def _substitute(self, downwards: bool) -> None:
        for step in self._range(0, self.n):
            i = step if downwards else self.n - 1 - step
            diagonal = self.a(i, i).read()
            self.f.fail_unless(diagonal.differs(0))
            for k in self._range(0, i) if downwards else self._range(i + 1, self.n):
                factor = -self.a(i, k).read()
                for j in self._range(0, self.m):
                    self.x(i, j).write(factor.times_plus(self.x(k, j).read(), self.x(i, j).read()))
            for j in self._range(0, self.m):
                self.x(i, j).write(self.x(i, j).read() / diagonal)

    def _cholesky(self) -> None:
        x = self.x
        for j in self._range(0, self.n):
            for k in self._range(0, j):
                factor = -x(j, k).read()
                for i in self._range(j, self.n):
                    x(i, j).write(factor.times_plus(x(i, k).read(), x(i, j).read()))
            square = x(j, j).read()
            self.f.fail_unless(~(square <= 0))
            root = square.intrinsic("sqrt")
            x(j, j).write(root)
            for i in self._range(j + 1, self.n):
                x(i, j).write(x(i, j).read() / root)
                x(j, i).write(root.like(0))
