"""Emits linear algebra on a stack of matrices: small ones directly, large ones through LAPACK."""

from __future__ import annotations

from typing import Any

from ..passes.ir import FLOAT64, Expr
from ..passes.lapack import LARGEST_DIRECT, address
from .assembly import INT8, INT32, Function, Pointer, Vector
from .factoring import Factoring
from .moves import Strided, emit_copy
from .target import Target


def emit_linalg(f: Function, root: Expr, buffers: dict[Expr, Pointer], target: Target) -> int:
    """Returns the bytes of scratch memory that it needs."""
    n, m = root.args[-1].shape[1:]
    width, work = target.vector_bytes // 8, f.scratch(FLOAT64)
    with f.loop(0, root.shape[0]) as i:
        a, b = (
            (buffers[x] + i * x.strides[0], x.strides[1:]) for x in (root.args[0], root.args[-1])
        )
        result = buffers[root] + i * root.strides[0]
        if n > LARGEST_DIRECT:
            _Lapack(f, n, m, width).run(root.name, a, b, result)
        else:
            if root.name != "cholesky":
                emit_copy(f, (n, n), a, (work, (n, 1)), width)
            if root.name != "pivots":
                emit_copy(f, (n, m), b, (result, (m, 1)), width)
            Factoring(f, work, result, n, m, unrolled=False).run(root.name)
    return 8 * n * (n + m + 1)


class _Lapack:
    """LAPACK reads matrices by columns, so to it a matrix in C order is its own transpose."""

    def __init__(self, f: Function, n: int, m: int, width: int) -> None:
        self.f, self.n, self.m, self.width = f, n, m, width
        self.work = f.scratch(FLOAT64)
        self.columns = self.work + n * n
        self.swaps = (self.columns + n * m).to(INT32)
        self.info = f.array(INT32, 1)

    def run(self, name: str, a: Strided, b: Strided, result: Pointer) -> None:
        f, n, m, work = self.f, self.n, self.m, self.work
        if name == "solve":
            self._copy(a, work, n, n, transposed=True)
            self._copy(b, self.columns, n, m, transposed=True)
            self._call("dgesv", n, m, work, n, self.swaps, self.columns, n, self.info)
            f.fail_unless(self.info.read().equals(0))
            self._copy((self.columns, (1, n)), result, n, m)
        elif name == "pivots":
            self._copy(a, work, n, n, transposed=True)
            self._call("dgetrf", n, n, work, n, self.swaps, self.info)
            with f.loop(0, n) as i:
                pivot, stayed = (work + i * (n + 1)).read(), self._row_stayed(i)
                (result + i).write(stayed.choose(pivot, -pivot))
        elif name == "cholesky":
            self._copy(a, result, n, n)
            self._call("dpotrf", "U", n, result, n, self.info)
            f.fail_unless(self.info.read().equals(0))
            with f.loop(0, n - 1) as i, f.loop(i + 1, n) as j:
                (result + (i * n + j)).write(f.literal(0, FLOAT64))
        else:  # a x = b is xᵀ aᵀ = bᵀ
            by_columns = a[1][0] == 1
            self._copy(a, work, n, n, transposed=by_columns)
            with f.loop(0, n) as i:
                f.fail_unless((work + i * (n + 1)).read().differs(0))
            self._copy(b, result, n, m)
            half, transposes = "UL"[(name == "solve_lower") == by_columns], "NT"[by_columns]
            self._call("dtrsm", "R", half, transposes, "N", m, n, 1.0, work, n, result, m)

    def _row_stayed(self, i: Vector) -> Vector:
        return (self.swaps + i).read().equals((i + 1).cast(INT32))

    def _copy(
        self, x: Strided, to: Pointer, rows: int, columns: int, transposed: bool = False
    ) -> None:
        if transposed:
            x, rows, columns = (x[0], x[1][::-1]), columns, rows
        emit_copy(self.f, (rows, columns), x, (to, (columns, 1)), self.width)

    def _call(self, name: str, *args: Pointer | str | float) -> None:
        """Call one of SciPy's entry points. Fortran takes every argument by its address."""
        pointers = []
        for x in args:
            if not isinstance(x, Pointer):
                dtype: Any = {str: INT8, int: INT32, float: FLOAT64}[type(x)]
                value = self.f.literal(ord(x) if isinstance(x, str) else x, dtype)
                x = self.f.array(dtype, 1)
                x.write(value)
            pointers.append(f"ptr {x.text}")
        function = self.f.assign(f"inttoptr i64 {address(name)} to ptr")
        self.f.emit(f"call void {function}({', '.join(pointers)})")
