"""Lowers matrix products and linear algebra."""

from __future__ import annotations

import math

import numpy as np

from .. import lapack
from ..builder import MOST_LANES, Builder
from ..ir import FLOAT64, SHUFFLES, Expr, Shape, squeezed
from .calls import Call, Lowering, as_result_type, lowers

MAX_DEPTH = 2048  # of a product that is summed in one go; a longer sum loses digits and is slow
SLICES = 4  # see _is_quicker_in_slices
UNCACHED_BYTES = 512 << 10  # an array this large does not stay in a core's own cache
MANY_COLUMNS = 512  # of a product; with fewer, packing its left side costs more than it saves


@lowers("matmul", "matmul_t")
def _matmul(b: Builder, call: Call) -> Expr | None:
    if call.dtype.kind != "f":
        return None
    left, right = as_result_type(b, call)
    if call.op.name == "matmul_t":
        right = b.swap(right)
    depth = left.shape[-1]
    if len(right.shape) == 1:
        right = b.reshape(right, (depth, 1))
    if right.size == depth * right.shape[-1]:  # one matrix serves every row on the left
        left = b.reshape(left, (left.size // depth, depth))
        right = b.reshape(right, right.shape[-2:])
        if _is_quicker_in_slices(left, right):
            return _in_slices(b, left, right, depth // SLICES)
        return product(b, left, right)
    if len(left.shape) == 1:
        left = b.reshape(left, (1, depth))
    stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = (
        b.reshape(b.broadcast(x, stack + x.shape[-2:]), squeezed(stack) + x.shape[-2:])
        for x in (left, right)
    )
    return product(b, left, right)


@lowers("correlate")
def _correlate(b: Builder, call: Call) -> Expr | None:
    if call.dtype.kind != "f":
        return None
    a, v = as_result_type(b, call)
    shape = (*a.shape[:-1], call.shape[-1], v.shape[-1])
    windows = b.view(a, shape, a.offset, (*a.strides, a.strides[-1]))
    terms = b.map("multiply", windows, b.reshape(v, (*v.shape[:-1], 1, v.shape[-1])))
    return b.reduce("add", terms, [len(call.shape)])  # fused, so the terms are never stored


def _stacked(b: Builder, x: Expr, stack: Shape) -> Expr:
    """x with one leading axis, broadcast to this many matrices."""
    matrix = x.shape[-2:]
    return b.reshape(b.broadcast(x, (*stack, *matrix)), (math.prod(stack), *matrix))


def product(b: Builder, left: Expr, right: Expr) -> Expr:
    """Of two matrices, or of two stacks of the same shape."""
    (*stack, rows, depth), columns = left.shape, right.shape[-1]
    if 1 in (rows, depth, columns):  # too thin for a register tile: multiply, then add up
        terms = b.reshape(left, (*left.shape, 1)), b.reshape(right, (*stack, 1, depth, columns))
        total = b.reduce("add", b.map("multiply", *terms), [len(stack) + 1])
        return b.reshape(total, (*stack, rows, columns))
    if depth > MAX_DEPTH and not stack:
        return _in_slices(b, left, right, MAX_DEPTH // 2)

    if _is_quicker_transposed(left, right):
        return b.swap(product(b, b.swap(right), b.swap(left)))

    size = left.size * left.dtype.itemsize
    if size >= UNCACHED_BYTES and columns >= MANY_COLUMNS and left.strides[0] == 1 and not stack:
        # Read down its columns, it would cost a cache miss an entry, in every panel on the right.
        left = b.packed(left)
    if right.scope is not b.scope and right.strides[0] == 1 and not stack:
        right = b.packed(right)  # once, ahead of the loop, and not again in every iteration
    return b.make("matmul", "", [left, right], (*stack, rows, columns), left.dtype)


def _is_quicker_transposed(left: Expr, right: Expr) -> bool:
    """Whether a narrow result wastes so many lanes that its rows should fill them: (bᵀ aᵀ)ᵀ."""
    rows, columns, lanes = left.shape[-2], right.shape[-1], 64 // left.dtype.itemsize
    plain = -(-columns // lanes) * (rows + SHUFFLES * (right.strides[-1] != 1))
    transposed = -(-rows // lanes) * (columns + SHUFFLES * (left.strides[-2] != 1))
    return columns < MOST_LANES <= rows and transposed < plain


def _is_quicker_in_slices(left: Expr, right: Expr) -> bool:
    """Whether this is a small weight's gradient, summed over many rows.

    In slices, each core sums the rows that it has just made, while they are in its cache.
    """
    (rows, depth), columns = left.shape, right.shape[1]
    is_small = 2 * SLICES * rows * columns <= depth * (rows + columns)
    is_shared = rows * columns * depth >= 1 << 20 and min(rows, columns) > 1
    return left.strides[0] == 1 and 256 <= depth <= MAX_DEPTH and is_small and is_shared


def _in_slices(b: Builder, left: Expr, right: Expr, size: int) -> Expr:
    """A deep product as the sum of a stack of shallow ones, and one more for the remainder."""
    (rows, depth), columns = left.shape, right.shape[1]
    (down, across), (deeper, along) = left.strides, right.strides
    count = depth // size
    lefts = b.view(left, (count, rows, size), left.offset, (size * across, down, across))
    rights = b.view(right, (count, size, columns), right.offset, (size * deeper, deeper, along))
    total = b.reshape(b.reduce("add", product(b, lefts, rights), [0]), (rows, columns))
    done = count * size
    if done == depth:
        return total
    left = b.view(left, (rows, depth - done), left.offset + done * across, left.strides)
    right = b.view(right, (depth - done, columns), right.offset + done * deeper, right.strides)
    return b.map("add", total, product(b, left, right))


def _linalg(b: Builder, name: str, *matrices: Expr) -> Expr:
    """A stack of float64 results, shaped like the last argument. NumPy works in float64 too."""
    stack = np.broadcast_shapes(*(x.shape[:-2] for x in matrices))
    args = [_stacked(b, b.cast(x, FLOAT64), stack) for x in matrices]
    shape = args[0].shape[:2] if name == "pivots" else args[-1].shape
    return b.make("linalg", name, args, shape, FLOAT64)


def _if_native(lowering: Lowering) -> Lowering:
    """Leave a large matrix to NumPy, if native code cannot call LAPACK."""

    def checked(b: Builder, call: Call) -> Expr | None:
        is_small = call.args[0].shape[-1] <= lapack.LARGEST_DIRECT
        return lowering(b, call) if is_small or lapack.is_callable() else None

    return checked


@lowers("solve", "cholesky")
@_if_native
def _factor(b: Builder, call: Call) -> Expr:
    return b.cast(_linalg(b, call.op.name, *call.args), call.dtype)


@lowers("inv")
@_if_native
def _invert(b: Builder, call: Call) -> Expr:
    identity = b.constant(np.eye(call.shape[-1]))
    return b.cast(_linalg(b, "solve", call.args[0], identity), call.dtype)


@lowers("solve_triangular")
@_if_native
def _substitute(b: Builder, call: Call) -> Expr:
    name = "solve_lower" if call.params["lower"] else "solve_upper"
    return b.cast(_linalg(b, name, *call.args), call.dtype)


@lowers("det", "det_sign", "logabsdet")
@_if_native
def _determinant(b: Builder, call: Call) -> Expr:
    pivots = _linalg(b, "pivots", call.args[0])  # their product is the determinant
    sign = b.reduce("multiply", b.map("sign", pivots), [1])
    size = b.reduce("add", b.map("log", b.map("abs", pivots)), [1])
    # By way of the logarithm, as in NumPy, no partial product overflows.
    results = {"det": b.map("multiply", sign, b.map("exp", size)), "det_sign": sign}
    return b.cast(results.get(call.op.name, size), call.dtype)
