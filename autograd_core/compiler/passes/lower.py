"""Rewrites each traced op as expressions of the IR. An op that is not here runs through NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...engine.op import REGISTRY, Op
from ...ops.indexing import ARRAY, join_index
from ...tracing.program import Program, Var
from .ir import (
    BOOL,
    COMPARISONS,
    FLOAT32,
    FLOAT_FUNCTIONS,
    INT64,
    NUMBER_FUNCTIONS,
    UINT32,
    Builder,
    Expr,
    Shape,
    dense_strides,
)

NATIVE_DTYPES = frozenset(
    map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "f4", "f8"])
)
MAX_PIECES = 256  # of one concatenation: each is a loop of its own to compile
MAX_DEPTH = 8192  # of a matrix product: past this BLAS blocks it, and adds up more accurately


class Call(NamedTuple):
    """One op as it was traced."""

    op: Op
    args: list[Expr]
    params: dict[str, Any]
    inputs: tuple[Var, ...]
    shape: Shape
    dtype: np.dtype[Any]

    @property
    def blanks(self) -> tuple[Any, ...]:
        return tuple(x.blank() for x in self.inputs)


Lowering = Callable[[Builder, Call], Expr | None]  # None: leave this case to NumPy
LOWERINGS: dict[str, Lowering] = {}


def lower_program(b: Builder, program: Program, inputs: Sequence[Expr]) -> list[Expr]:
    """The program's outputs as expressions of these inputs."""
    known = dict(zip(program.inputs, inputs, strict=True))

    def expr(x: Var) -> Expr:
        if x not in known:
            is_huge = type(x.value) is int and x.value.bit_length() > 63
            known[x] = b.constant(x.value, float if is_huge else None)
        return known[x]

    for op, sources, settings, outputs in program.equations:
        args = list(map(expr, sources))
        if any(isinstance(setting, Program) for setting in settings.values()):
            results = _several_through_numpy(b, op, args, settings, sources, outputs)
        else:
            results = [
                lower(b, Call(op, args, settings, sources, outputs[0].shape, outputs[0].dtype))
            ]
        known.update(zip(outputs, results, strict=True))
    return list(map(expr, program.outputs))


def _several_through_numpy(
    b: Builder, op: Op, args: list[Expr], settings: Any, sources: Any, outputs: Any
) -> list[Expr]:
    run = NumpyCall(op, settings, [x.form == "number" for x in sources])
    return [
        b.new("numpy", op.name, args, y.shape, y.dtype, lambda *xs, i=i: run(*xs)[i])
        for i, y in enumerate(outputs)
    ]


def lower(b: Builder, call: Call) -> Expr:
    op = call.op
    native = (
        REGISTRY.get(op.name) is op  # a user's op may borrow a name of ours
        and op.name in LOWERINGS
        and call.dtype in NATIVE_DTYPES
        and 0 not in call.shape
        and all(x.dtype in NATIVE_DTYPES and x.size for x in call.args)
        # Python's own integers never wrap around.
        and not (call.dtype == INT64 and all(x.form == "number" for x in call.inputs))
    )
    result = LOWERINGS[op.name](b, call) if native else None
    if result is None:
        run = NumpyCall(op, call.params, [x.form == "number" for x in call.inputs])
        return b.new("numpy", op.name, call.args, call.shape, call.dtype, run)
    return b.reshape(result, call.shape)  # drops the axes that a reduction kept


class NumpyCall(NamedTuple):
    """An op that runs between native segments."""

    op: Op
    params: dict[str, Any]
    is_number: list[bool]

    def __call__(self, *arrays: Any) -> Any:
        pairs = zip(arrays, self.is_number, strict=True)
        return self.op(*(x.item() if number else x for x, number in pairs), **self.params)


def lowers(*names: str) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(names, lowering))
        return lowering

    return register


def _as_result_type(b: Builder, call: Call) -> list[Expr]:
    return [b.cast(x, call.dtype) for x in call.args]


@lowers(*NUMBER_FUNCTIONS, *FLOAT_FUNCTIONS)
def _arithmetic(b: Builder, call: Call) -> Expr | None:
    kinds = "f" if call.op.name in FLOAT_FUNCTIONS else "fiu"
    return b.map(call.op.name, *_as_result_type(b, call)) if call.dtype.kind in kinds else None


@lowers("power")
def _power(b: Builder, call: Call) -> Expr | None:
    if call.dtype.kind != "f":
        return None
    x, exponent = _as_result_type(b, call)
    if exponent.value not in (1, 2, 3, 4) or x.shape != call.shape:
        return b.map("power", x, exponent)
    result = x
    for _ in range(int(exponent.value) - 1):
        result = b.map("multiply", result, x)
    return result


@lowers(*COMPARISONS)
def _compare(b: Builder, call: Call) -> Expr:
    dtype = np.result_type(*call.blanks)
    return b.map(
        call.op.name, *(b.cast(x, dtype if dtype.kind == "f" else INT64) for x in call.args)
    )


@lowers("isnan", "isinf", "isfinite")
def _classify(b: Builder, call: Call) -> Expr | None:
    return b.map(call.op.name, *call.args, dtype=BOOL) if call.args[0].dtype.kind == "f" else None


@lowers("logical_and", "logical_or", "logical_not")
def _logic(b: Builder, call: Call) -> Expr:
    return b.map(call.op.name, *_as_result_type(b, call))


@lowers("where", "keep", "sidestep")
def _select(b: Builder, call: Call) -> Expr:
    if call.op.name == "where":
        condition, *branches = call.args
    elif call.op.name == "keep":
        condition, branches = call.args[1], [call.args[0], b.constant(0)]
    else:
        condition, branches = call.args[1], [b.constant(1), call.args[0]]
    return b.map("where", b.cast(condition, BOOL), *(b.cast(x, call.dtype) for x in branches))


@lowers("identity", "stop_gradient", "item", "cast", "truncate", "reshape")
def _convert(b: Builder, call: Call) -> Expr:
    return b.cast(call.args[0], call.dtype)


@lowers("require")
def _require(b: Builder, call: Call) -> Expr:
    b.check(b.cast(call.args[0], BOOL))
    return b.constant(True)


@lowers("sum", "mean", "max", "min")
def _reduction(b: Builder, call: Call) -> Expr | None:
    if call.dtype == BOOL:
        return None
    (x,), name = _as_result_type(b, call), call.op.name
    result = b.reduce({"max": "maximum", "min": "minimum"}.get(name, "add"), x, call.params["axis"])
    return b.map("divide", result, x.size // result.size) if name == "mean" else result


@lowers("softmax", "log_softmax", "logsumexp")
def _softmax(b: Builder, call: Call) -> Expr:
    (x,), name, axes = _as_result_type(b, call), call.op.name, call.params["axis"]
    top = b.reduce("maximum", x, axes)
    if name == "logsumexp":
        top = b.map("where", b.map("less", b.map("abs", top), math.inf), top, 0)
    shifted = b.map("subtract", x, top)
    powers = b.map("exp", shifted)
    total = b.reduce("add", powers, axes)
    if name == "softmax":
        return b.map("divide", powers, total)
    if name == "log_softmax":
        return b.map("subtract", shifted, b.map("log", total))
    return b.map("add", top, b.map("log", total))


@lowers("matmul", "matmul_t")
def _matmul(b: Builder, call: Call) -> Expr | None:
    left, right = _as_result_type(b, call)
    depth = left.shape[-1]
    if call.dtype.kind != "f" or len(right.shape) > 2 or depth > MAX_DEPTH:
        return None
    if call.op.name == "matmul_t":
        right = b.transpose(right, (1, 0))
    left = b.reshape(left, (left.size // depth, depth))
    return b.matmul(left, b.reshape(right, (depth, right.size // depth)))


@lowers("transpose")
def _transpose(b: Builder, call: Call) -> Expr:
    return b.transpose(call.args[0], call.params["axes"])


@lowers("broadcast_to")
def _broadcast(b: Builder, call: Call) -> Expr:
    return b.broadcast(call.args[0], call.shape)


@lowers("concatenate", "stack")
def _join(b: Builder, call: Call) -> Expr | None:
    if len(call.args) > MAX_PIECES:
        return None
    axis, strides = call.params["axis"], dense_strides(call.shape)
    pieces, places, start = [], [], 0
    for piece in _as_result_type(b, call):
        if call.op.name == "stack":
            piece = b.reshape(piece, (*piece.shape[:axis], 1, *piece.shape[axis:]))
        pieces.append(piece)
        places.append((start * strides[axis], strides))
        start += piece.shape[axis]
    return b.make("paste", "", pieces, call.shape, call.dtype, tuple(places))


def _sliced(shape: Shape, strides: Shape, pattern: tuple[Any, ...]) -> tuple[int, Shape]:
    """The offset and strides that basic indexing gives. NumPy works them out on a dummy."""
    dummy = as_strided(np.empty(1, np.uint8), shape, strides)
    part = dummy[pattern if Ellipsis in pattern else (*pattern, ...)]
    return part.ctypes.data - dummy.ctypes.data, part.strides


def _check_range(b: Builder, index: Expr, length: int) -> None:
    b.check(b.map("logical_and", b.map("greater_equal", index, 0), b.map("less", index, length)))


def _rows(b: Builder, call: Call, shape: Shape) -> tuple[Expr, int] | None:
    """An advanced index into `shape`, as row numbers into a matrix, and that matrix's width."""
    pattern, indices = call.params["pattern"], call.args[1:]
    count = len(indices)
    leading = pattern[:count] == (ARRAY,) * count and all(x.dtype != BOOL for x in indices)
    if leading and all(part in (Ellipsis, slice(None)) for part in pattern[count:]):
        rows = None
        for index, length in zip(indices, shape, strict=False):
            index = b.cast(index, INT64)
            index = b.map("where", b.map("less", index, 0), b.map("add", index, length), index)
            _check_range(b, index, length)
            rows = index if rows is None else b.map("add", b.map("multiply", rows, length), index)
        assert rows is not None
        return b.reshape(rows, (rows.size,)), math.prod(shape[count:])
    if all(index.value is not None for index in call.inputs[1:]):
        positions = np.arange(math.prod(shape)).reshape(shape)
        return b.constant(positions[join_index(pattern, call.blanks[1:])].ravel(), INT64), 1
    return None


def _is_basic(call: Call) -> bool:
    return len(call.args) == 1 and not any(type(part) is bool for part in call.params["pattern"])


@lowers("getitem")
def _getitem(b: Builder, call: Call) -> Expr | None:
    x = call.args[0]
    if _is_basic(call):
        offset, strides = _sliced(x.shape, x.strides, call.params["pattern"])
        return b.view(x, call.shape, x.offset + offset, strides)
    if len(call.args) == 1 or (found := _rows(b, call, x.shape)) is None:
        return None
    rows, width = found
    return b.make(
        "take", "", [b.reshape(x, (x.size // width, width)), rows], (rows.size, width), x.dtype
    )


@lowers("scatter")
def _scatter(b: Builder, call: Call) -> Expr | None:
    x, shape, pattern = call.args[0], call.shape, call.params["pattern"]
    # NumPy would broadcast x to the entries that the index picks.
    picked = np.broadcast_to(0, shape)[join_index(pattern, call.blanks[1:])].shape
    if x.shape != picked or x.dtype == BOOL:
        return None
    if _is_basic(call):
        place = _sliced(shape, dense_strides(shape), pattern)
        return b.make("paste", "", [x], shape, x.dtype, (place,))
    if len(call.args) == 1 or (found := _rows(b, call, shape)) is None:
        return None
    rows, width = found
    args = [b.reshape(x, (rows.size, width)), rows]
    return b.make("scatter", "", args, (math.prod(shape) // width, width), x.dtype)


@lowers("pick", "place")
def _by_label(b: Builder, call: Call) -> Expr:
    # Comparing the labels with every class is vector work, and fuses with its neighbours.
    x, labels = call.args[0], b.cast(call.args[1], INT64)
    classes = x.shape[-1] if call.op.name == "pick" else call.shape[-1]
    _check_range(b, labels, classes)
    column = b.reshape(labels, (*labels.shape, 1))
    chosen = b.map("equal", column, b.constant(np.arange(classes), INT64))
    if call.op.name == "pick":
        return b.reduce("add", b.map("where", chosen, x, 0), [len(labels.shape)])
    return b.map("where", chosen, b.reshape(b.broadcast(x, labels.shape), column.shape), 0)


@lowers("uniform")
def _uniform(b: Builder, call: Call) -> Expr:
    key = b.reshape(b.cast(call.args[0], INT64), ())
    low, high = b.cast(key, UINT32), b.cast(b.map("shift_right", key, 32), UINT32)
    first = b.map("mix", b.map("xor", low, b.map("mix", high)))
    second = b.map("mix", b.map("add", first, high))
    counters = b.constant(np.arange(math.prod(call.shape)).reshape(call.shape), UINT32)
    bits = b.map("mix", b.map("add", b.map("mix", b.map("xor", counters, first)), second))
    return b.map("multiply", b.cast(b.map("shift_right", bits, 8), FLOAT32), 2**-24)
