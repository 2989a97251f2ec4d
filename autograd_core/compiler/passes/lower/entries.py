"""Lowers the ops that work entry by entry, and those that reduce an axis."""

from __future__ import annotations

import math

import numpy as np

from ....ops.random import GOLDEN_STEP
from ....ops.reductions import LONGEST_SUM
from ..builder import Builder
from ..ir import (
    BOOL,
    COMPARISONS,
    FLOAT32,
    FLOAT64,
    INT64,
    UINT32,
    Expr,
)
from .calls import Call, as_result_type, lowers
from .indexing import sparse_sum

UINT64 = np.dtype("uint64")
GROWING = ("add", "subtract", "multiply", "negative", "square", "abs", "floor_divide")


@lowers("any other map")
def _arithmetic(b: Builder, call: Call) -> Expr | None:
    name = f"{call.op.name} {call.params['n']}" if "n" in call.params else call.op.name
    if call.dtype.kind not in b.functions.get(name, ""):
        return None
    if call.dtype == INT64 and name in GROWING and all(x.form == "number" for x in call.inputs):
        # Python's own integers never wrap around, so a result that would is an error.
        floats = [b.cast(x, FLOAT64) for x in call.args[: 1 if name == "floor_divide" else 2]]
        size = b.map("abs", b.map("abs" if name == "floor_divide" else name, *floats))
        b.check(b.map("less", size, 2.0**63))
    _check_fit(b, call)
    args = as_result_type(b, call)
    return (name == "add" and sparse_sum(b, *args)) or b.map(name, *args)


def _check_fit(b: Builder, call: Call) -> None:
    """NumPy refuses a Python integer that does not fit the type of the array that it meets."""
    for source, x in zip(call.inputs, call.args, strict=True):
        is_python = source.form == "number" and source.value is None and x.dtype == INT64
        if is_python and call.dtype.kind in "iu" and call.dtype != INT64:
            limits = np.iinfo(call.dtype)
            b.check(b.map("greater_equal", x, limits.min))
            b.check(b.map("less_equal", x, min(limits.max, 2**63 - 1)))


@lowers("power")
def _power(b: Builder, call: Call) -> Expr | None:
    if call.dtype.kind not in b.functions.get("power", ""):
        return None
    x, exponent = as_result_type(b, call)
    if call.inputs[0].form == "array" and not call.inputs[1].shape:
        # NumPy takes an array's square root here, which differs at -inf and -0.0.
        if exponent.value == 0.5:
            return b.map("sqrt", x)
        if exponent.value is None:
            is_half = b.map("equal", exponent, 0.5)
            return b.map("where", is_half, b.map("sqrt", x), b.map("power", x, exponent))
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
    return b.map(call.op.name, *as_result_type(b, call))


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


@lowers("kink")
def _kink(b: Builder, call: Call) -> Expr:
    return b.broadcast(call.args[0], call.shape)


@lowers("require")
def _require(b: Builder, call: Call) -> Expr:
    message = call.params["message"]
    b.check(b.cast(call.args[0], BOOL), None if "{}" in message else message)
    return b.constant(True)


COMBINERS = {"sum": "add", "mean": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}


@lowers(*COMBINERS)
def _reduction(b: Builder, call: Call) -> Expr:
    x, name = b.cast(call.args[0], call.dtype), COMBINERS[call.op.name]
    if call.dtype == BOOL:  # any or all
        x, name = b.cast(x, np.dtype("uint8")), "maximum" if name == "add" else name
    result = b.reduce(name, x, call.params["axis"])
    if call.op.name == "mean":
        return b.map("divide", result, x.size // result.size)
    return b.cast(result, call.dtype)


@lowers("softmax", "log_softmax", "logsumexp")
def _softmax(b: Builder, call: Call) -> Expr:
    (x,), name, axes = as_result_type(b, call), call.op.name, call.params["axis"]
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


@lowers("argmax", "argmin")
def _position(b: Builder, call: Call) -> Expr:
    """The first place that holds the extreme, or else a NaN, as in NumPy."""
    x, axis = call.args[0], call.params["axis"]
    x = b.cast(x, INT64) if x.dtype == BOOL else x
    extreme = b.reduce("maximum" if call.op.name == "argmax" else "minimum", x, [axis])
    found = b.map("logical_or", b.map("equal", x, extreme), b.map("not_equal", x, x))
    length = x.shape[axis]
    places = b.constant(np.arange(length).reshape(length, *[1] * (len(x.shape) - axis - 1)), INT64)
    return b.reduce("minimum", b.map("where", found, places, length), [axis])


@lowers("cumsum")
def _cumsum(b: Builder, call: Call) -> Expr:
    (x,), axis = as_result_type(b, call), call.params["axis"]
    x = b.reshape(x, (math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])))
    x = b.cast(x, FLOAT64) if x.dtype == FLOAT32 and x.shape[1] > LONGEST_SUM else x
    return b.cast(b.make("cumsum", "", [x], x.shape, x.dtype), call.dtype)


@lowers("uniform")
def _uniform(b: Builder, call: Call) -> Expr:
    key, shape = b.cast(call.args[0], INT64), call.params["shape"]
    key = b.reshape(key, key.shape + (1,) * len(shape))
    low, high = b.cast(key, UINT32), b.cast(b.map("shift_right", key, 32), UINT32)
    first = b.map("mix", b.map("xor", low, b.map("mix", high)))
    second = b.map("mix", b.map("add", first, high))
    counters = b.constant(np.arange(math.prod(shape)).reshape(shape), UINT32)
    bits = b.map("mix", b.map("add", b.map("mix", b.map("xor", counters, first)), second))
    return b.map("multiply", b.cast(b.map("shift_right", bits, 8), FLOAT32), 2**-24)


@lowers("random_bits")
def _random_bits(b: Builder, call: Call) -> Expr:
    key, counter = (b.cast(b.cast(x, INT64), UINT64) for x in call.args)
    x = b.map("mix", b.map("add", key, b.map("multiply", b.map("add", counter, 1), GOLDEN_STEP)))
    x = b.map("shift_right", b.map("mix", b.map("xor", x, key)), 64 - call.params["bits"])
    return b.cast(x, INT64)
