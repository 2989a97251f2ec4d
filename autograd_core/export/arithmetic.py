"""The ONNX forms of ops that compute: entry by entry, along axes, and products."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..tracing.program import Var
from ..tracing.trace import make_program
from .batches import ExportError
from .composed import COMPOSED, ONLY_FLOAT32
from .graph import Graph, Named
from .moves import wide

Form = Callable[..., Any]

SAME = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div",
    "negative": "Neg", "abs": "Abs", "sign": "Sign", "maximum": "Max", "minimum": "Min",
    "sqrt": "Sqrt", "root": "Sqrt", "exp": "Exp", "log": "Log", "tanh": "Tanh", "sin": "Sin",
    "cos": "Cos", "logical_and": "And", "logical_or": "Or", "logical_not": "Not",
    "matmul": "MatMul",
}  # fmt: skip
CASTS = ("identity", "stop_gradient", "cast", "truncate", "item")
ROUNDINGS = {"floor": "Floor", "ceil": "Ceil", "rint": "Round"}
COMPARISONS = {
    "less": "Less", "less_equal": "LessOrEqual", "greater": "Greater",
    "greater_equal": "GreaterOrEqual", "equal": "Equal",
}  # fmt: skip
REDUCTIONS = {
    "sum": "ReduceSum", "mean": "ReduceMean", "max": "ReduceMax", "min": "ReduceMin",
    "prod": "ReduceProd",
}  # fmt: skip


def _same(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, *inputs: Named) -> str:
        inner = y.dtype if onnx_op in ("And", "Or", "Not") else wide(y.dtype)
        return graph.cast(
            graph.add(onnx_op, *(graph.typed(x, inner) for x in inputs)), y.dtype, inner
        )

    return form


def _rounding(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, x: Named) -> str:
        return graph.add(onnx_op if y.dtype.kind == "f" else "Identity", graph.typed(x, y.dtype))

    return form


def _by_precision(onnx_op: str, formula: Form) -> Form:
    def form(graph: Graph, y: Var, x: Named) -> str:
        return (_composed(formula) if y.dtype == np.float64 else _same(onnx_op))(graph, y, x)

    return form


def _one_like(x: Var) -> Any:
    """A single number that promotes as x does."""
    return x.dtype.type(1).item() if x.form == "number" else np.ones((), x.dtype)


def _comparison(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, *inputs: Named) -> str:
        dtype = np.result_type(*(_one_like(x.var) for x in inputs))
        return graph.add(onnx_op, *(graph.typed(x, wide(dtype)) for x in inputs))

    return form


def _composed(function: Form) -> Form:
    def form(graph: Graph, y: Var, *inputs: Named) -> str:
        # These go entry by entry, so the program for single numbers does for any shape.
        ones = [np.ones((), y.dtype if y.dtype.kind == "f" else x.var.dtype) for x in inputs]
        program = make_program(function)(*ones)
        names = [graph.typed(x, one.dtype) for x, one in zip(inputs, ones, strict=True)]
        result = graph.write(program, names)[0]
        return graph.cast(result, y.dtype, program.outputs[0].dtype)

    return form


def _relu(graph: Graph, y: Var, x: Named) -> str:
    if y.dtype.kind == "f":
        return graph.add("Relu", x.name)
    return _same("Max")(graph, y, x, graph.number(0, y.dtype))


def _power(graph: Graph, y: Var, x: Named, exponent: Named) -> str:
    if y.dtype.kind == "f":
        return _same("Pow")(graph, y, x, exponent)
    if not isinstance(exponent.var.value, int | np.integer):
        raise _inexact("a power of integers whose exponent is not one fixed number")
    base, result = graph.typed(x, np.int64), graph.constant(1, np.int64)
    for bit in f"{exponent.var.value:b}":  # square and multiply
        result = graph.add("Mul", result, result)
        result = graph.add("Mul", result, base) if bit == "1" else result
    return graph.cast(graph.add("Expand", result, graph.add("Shape", base)), y.dtype)


def _inexact(what: str) -> ExportError:
    return ExportError(
        f"onnxruntime rounds {what}, since it computes that in floats. Convert the values with "
        ".astype(float) first."
    )


def _where(graph: Graph, y: Var, condition: Named, *branches: Named) -> str:
    chosen = [graph.typed(x, wide(y.dtype)) for x in branches]
    return graph.cast(
        graph.add("Where", graph.typed(condition, bool), *chosen), y.dtype, wide(y.dtype)
    )


def _division(part: int) -> Form:
    """The quotient (part 0) or the remainder (part 1) of Python's `divmod`."""

    def form(graph: Graph, y: Var, *inputs: Named) -> str:
        inner = wide(y.dtype)
        a, b = (graph.typed(x, inner) for x in inputs)
        zero, one = graph.constant(0, inner), graph.constant(1, inner)
        if inner.kind == "f":
            rest = graph.add("Mod", a, b, fmod=1)
            times = graph.add("Round", graph.add("Div", graph.add("Sub", a, rest), b))
            times = graph.add("Where", graph.add("Equal", b, zero), graph.add("Div", a, b), times)
        else:  # the processor traps on a divisor of 0, and may on -1
            is_unit = graph.add("Equal", graph.add("Mul", graph.add("Sign", b), b), one)
            traps = graph.add("Or", graph.add("Equal", b, zero), is_unit)
            divisor = graph.add("Where", traps, one, b)
            times = graph.add("Div", a, divisor)
            rest = graph.add("Sub", a, graph.add("Mul", times, divisor))
            times = graph.add("Where", traps, graph.add("Mul", a, b), times)
        # So far the rest has a's sign, and Python's has b's.
        signs = graph.add("Mul", graph.add("Sign", rest), graph.add("Sign", b))
        fixed = graph.add("Sub", times, one), graph.add("Add", rest, b)
        result = graph.add(
            "Where", graph.add("Less", signs, zero), fixed[part], (times, rest)[part]
        )
        return graph.cast(result, y.dtype, inner)

    return form


def _reduction(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, x: Named, axis: tuple[int, ...], keepdims: bool) -> str:
        def reduced(onnx_op: str, name: str) -> str:
            return graph.add(onnx_op, name, graph.sizes(axis), keepdims=int(keepdims))

        if not axis:
            return graph.typed(x, y.dtype)
        if y.dtype.kind in "iu" and onnx_op == "ReduceProd":
            raise _inexact("a product of integers")
        result = graph.typed(x, wide(y.dtype))
        if y.dtype.kind in "iu" and onnx_op == "ReduceSum" and x.var.dtype.itemsize > 2:
            for i in axis:  # ReduceSum would round, and the last of the running sums does not
                result = graph.add("CumSum", result, graph.constant(i, np.int64))
                result = graph.add("Gather", result, graph.sizes([-1]), axis=i)
            return graph.cast(graph.reshape(result, y.shape), y.dtype)
        result = reduced(onnx_op, result)
        if y.dtype.kind == "f" and onnx_op in ("ReduceMax", "ReduceMin"):  # these skip NaN
            nans = graph.add(
                "Where", graph.add("IsNaN", x.name), x.name, graph.constant(0, y.dtype)
            )
            result = graph.add("Add", result, reduced("ReduceSum", nans))
        return graph.cast(result, y.dtype, wide(y.dtype))

    return form


def _shifted(graph: Graph, x: Named, axis: tuple[int, ...], finite: bool) -> tuple[str, str, str]:
    """x's largest entry, x less that, and the log of the sum of the exponentials of those."""
    axes = graph.sizes(axis)
    top = graph.add("ReduceMax", x.name, axes, noop_with_empty_axes=1)
    if finite:  # a shift by an infinity gives NaN
        is_finite = graph.add("Less", graph.add("Abs", top), graph.constant(np.inf, x.var.dtype))
        top = graph.add("Where", is_finite, top, graph.constant(0, x.var.dtype))
    shifted = graph.add("Sub", x.name, top)
    total = graph.add("ReduceSum", graph.add("Exp", shifted), axes, noop_with_empty_axes=1)
    return top, shifted, graph.add("Log", total)


def _logsumexp(graph: Graph, y: Var, x: Named, axis: tuple[int, ...], keepdims: bool) -> str:
    top, _, log = _shifted(graph, x, axis, finite=True)
    return graph.reshape(graph.add("Add", top, log), y.shape)


def _log_softmax(graph: Graph, y: Var, x: Named, axis: tuple[int, ...]) -> str:
    return graph.add("Sub", *_shifted(graph, x, axis, finite=False)[1:])


def _softmax(graph: Graph, y: Var, x: Named, axis: tuple[int, ...]) -> str:
    if len(axis) == 1:
        return graph.add("Softmax", x.name, axis=axis[0])
    return graph.add("Exp", _log_softmax(graph, y, x, axis))


def _nans(graph: Graph, x: Named) -> str:
    """1 where x is NaN, and else 0."""
    return graph.cast(graph.add("IsNaN", x.name), x.var.dtype)


def _position(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, x: Named, axis: int) -> str:
        found = graph.add(onnx_op, graph.typed(x, wide(x.var.dtype)), axis=axis, keepdims=0)
        if x.var.dtype.kind != "f":
            return found
        nans = _nans(graph, x)  # in NumPy the first NaN wins
        has_nan = graph.cast(graph.add("ReduceMax", nans, graph.sizes([axis]), keepdims=0), bool)
        return graph.add("Where", has_nan, graph.add("ArgMax", nans, axis=axis, keepdims=0), found)

    return form


def _argsort(graph: Graph, y: Var, x: Named, axis: int) -> str:
    def order_of(name: str) -> str:
        inputs = name, graph.sizes([y.shape[axis]])
        return graph.add_several("TopK", inputs, 2, axis=axis, largest=0)[1]

    if x.var.dtype.kind != "f":
        return order_of(graph.typed(x, wide(x.var.dtype)))
    # TopK cannot compare NaNs. It is stable, so a second sort moves them to the end.
    zero = graph.constant(0, x.var.dtype)
    order = order_of(graph.add("Where", graph.add("IsNaN", x.name), zero, x.name))
    nans_last = order_of(graph.add("GatherElements", _nans(graph, x), order, axis=axis))
    return graph.add("GatherElements", order, nans_last, axis=axis)


def _cumsum(graph: Graph, y: Var, x: Named, axis: int) -> str:
    sums = graph.add("CumSum", graph.typed(x, wide(y.dtype)), graph.constant(axis, np.int64))
    return graph.cast(sums, y.dtype, wide(y.dtype))


def _matmul_t(graph: Graph, y: Var, x: Named, w: Named) -> str:
    return _same("MatMul")(graph, y, x, w._replace(name=graph.add("Transpose", w.name)))


def _signed(name: str, form: Form) -> Form:
    def checked(graph: Graph, y: Var, *inputs: Named, **settings: Any) -> Any:
        if any(x.var.dtype == np.uint64 for x in inputs):
            raise ExportError(
                f"{name!r} has no ONNX form for uint64, which is also the type of a sum of "
                "unsigned integers. Convert the values with .astype(int) first."
            )
        return form(graph, y, *inputs, **settings)

    return checked


# Integers are computed as int64, so these would take a large uint64 for a negative number.
BY_SIZE = {
    *COMPARISONS, "not_equal", "abs", "sign", "relu", "mod", "floor_divide", "maximum", "minimum",
    "max", "min", "argmax", "argmin", "argsort",
}  # fmt: skip
ARITHMETIC: dict[str, Form] = {
    **{name: _same(op) for name, op in SAME.items()},
    **{name: _by_precision(*forms) for name, forms in ONLY_FLOAT32.items()},
    **{name: _rounding(op) for name, op in ROUNDINGS.items()},
    **{name: _comparison(op) for name, op in COMPARISONS.items()},
    **{name: _reduction(op) for name, op in REDUCTIONS.items()},
    **{name: _composed(function) for name, function in COMPOSED.items()},
    **dict.fromkeys(CASTS, lambda graph, y, x, **_: graph.typed(x, y.dtype)),
    "power": _power,
    "relu": _relu,
    "where": _where,
    "floor_divide": _division(0),
    "mod": _division(1),
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "logsumexp": _logsumexp,
    "argmax": _position("ArgMax"),
    "argmin": _position("ArgMin"),
    "argsort": _argsort,
    "cumsum": _cumsum,
    "matmul_t": _matmul_t,
}
ARITHMETIC |= {name: _signed(name, ARITHMETIC[name]) for name in BY_SIZE}
