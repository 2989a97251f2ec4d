"""The ONNX forms of ops that compute: entry by entry, along axes, and products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import ops
from ..tracing.program import Var
from ..tracing.trace import make_program

if TYPE_CHECKING:
    from .graph import Graph, Named

Form = Callable[..., Any]

SAME = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow",
    "negative": "Neg", "abs": "Abs", "sign": "Sign", "maximum": "Max", "minimum": "Min",
    "sqrt": "Sqrt", "root": "Sqrt", "exp": "Exp", "log": "Log", "tanh": "Tanh", "sin": "Sin",
    "cos": "Cos", "sigmoid": "Sigmoid", "logical_and": "And", "logical_or": "Or",
    "logical_not": "Not", "matmul": "MatMul",
}  # fmt: skip
CASTS = ("identity", "stop_gradient", "cast", "truncate", "item")
# onnxruntime has these for float32 alone.
SINGLE = {
    "tan": "Tan", "arcsin": "Asin", "arccos": "Acos", "arctan": "Atan", "sinh": "Sinh",
    "cosh": "Cosh", "arcsinh": "Asinh", "arccosh": "Acosh", "arctanh": "Atanh", "erf": "Erf",
}  # fmt: skip
ROUNDINGS = {"floor": "Floor", "ceil": "Ceil", "rint": "Round"}
COMPARISONS = {
    "less": "Less", "less_equal": "LessOrEqual", "greater": "Greater",
    "greater_equal": "GreaterOrEqual", "equal": "Equal",
}  # fmt: skip
REDUCTIONS = {
    "sum": "ReduceSum", "mean": "ReduceMean", "max": "ReduceMax", "min": "ReduceMin",
    "prod": "ReduceProd",
}  # fmt: skip


def _log1p(x: Any) -> Any:
    u = 1 + x  # dividing by what was really added undoes the rounding
    return ops.where(u == 1, x, ops.log(u) * ops.where(u == math.inf, 1, x / (u - 1)))


def _arctan2(y: Any, x: Any) -> Any:
    turn = ops.where(x < 0, ops.where(y < 0, -math.pi, math.pi), 0)
    return ops.arctan(ops.where(y == 0, 0, y / x)) + turn


def _softplus(x: Any) -> Any:
    return ops.relu(x) + ops.log1p(ops.exp(-abs(x)))


# What ONNX lacks, in terms of other ops.
COMPOSED: dict[str, Form] = {
    "square": lambda x: x * x,
    "log1p": _log1p,
    "expm1": lambda x: ops.tanh(x / 2) * (ops.exp(x) + 1),
    "exp2": lambda x: 2.0**x,
    "log2": lambda x: ops.log(x) / math.log(2),
    "log10": lambda x: ops.log(x) / math.log(10),
    "cbrt": lambda x: ops.sign(x) * abs(x) ** (1 / 3),
    "hypot": lambda a, b: ops.sqrt(a * a + b * b),
    "quotient": lambda a, b: ops.where(b == 0, 0, a / b),
    "arctan2": _arctan2,
    "kink": lambda x, here: ops.where(here, x, x),
    "logit": lambda p: ops.log(p) - ops.log1p(-p),
    "ndtr": lambda x: (1 + ops.erf(x * math.sqrt(0.5))) / 2,
    "xlog1py": lambda a, b: ops.where(a == 0, 0, a * ops.log1p(b)),
    "erfc": lambda x: 1 - ops.erf(x),
    "softplus": _softplus,
    "log_sigmoid": lambda x: -_softplus(-x),
    "logaddexp": lambda a, b: ops.maximum(a, b) + _softplus(ops.where(a == b, 0, -abs(a - b))),
    "xlogy": lambda a, b: ops.where(a == 0, 0, a * ops.log(b)),
    "keep": lambda x, mask: ops.where(mask, x, 0),
    "sidestep": lambda x, singular: ops.where(singular, 1, x),
    "not_equal": lambda a, b: ops.logical_not(a == b),
    "isnan": lambda x: ops.logical_not(x == x),
    "isinf": lambda x: abs(x) == math.inf,
    "isfinite": lambda x: abs(x) < math.inf,
    "floor_divide": lambda a, b: ops.rint((a - a % b) / b),
}


def _same(onnx_op: str, dtype: Any = None) -> Form:
    def form(graph: Graph, y: Var, *inputs: Named, **settings: Any) -> str:
        inner = np.dtype(dtype or y.dtype)
        if inner.kind == "b" and onnx_op not in ("And", "Or", "Not"):
            inner = np.dtype(np.int64)  # ONNX does no arithmetic on booleans
        result = graph.add(onnx_op, *(graph.typed(x, inner) for x in inputs))
        return result if inner == y.dtype else graph.cast(result, y.dtype)

    return form


def _rounding(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, x: Named) -> str:
        return graph.add(onnx_op if y.dtype.kind == "f" else "Identity", graph.typed(x, y.dtype))

    return form


def _one_like(x: Var) -> Any:
    """A single number that promotes as x does."""
    return x.dtype.type(1).item() if x.form == "number" else np.ones((), x.dtype)


def _comparison(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, *inputs: Named) -> str:
        dtype = np.result_type(*(_one_like(x.var) for x in inputs))
        return graph.add(onnx_op, *(graph.typed(x, _wide(dtype)) for x in inputs))

    return form


def _wide(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A type that holds these values, and that runtimes have every op for."""
    return dtype if dtype.kind == "f" else np.dtype(np.int64)


def _composed(function: Form) -> Form:
    def form(graph: Graph, y: Var, *inputs: Named) -> str:
        # These go entry by entry, so the program for single numbers does for any shape.
        floats = [y.dtype.kind == "f" and x.var.dtype != bool for x in inputs]
        ones = [
            np.ones((), y.dtype if f else x.var.dtype) for x, f in zip(inputs, floats, strict=True)
        ]
        program = make_program(function)(*ones)
        names = [graph.typed(x, one.dtype) for x, one in zip(inputs, ones, strict=True)]
        result = graph.write(program, names)[0]
        return result if program.outputs[0].dtype == y.dtype else graph.cast(result, y.dtype)

    return form


def _relu(graph: Graph, y: Var, x: Named) -> str:
    if y.dtype.kind == "f":
        return graph.add("Relu", x.name)
    return graph.add("Max", graph.typed(x, y.dtype), graph.constant(0, y.dtype))


def _where(graph: Graph, y: Var, condition: Named, *branches: Named) -> str:
    chosen = [graph.typed(x, _wide(y.dtype)) for x in branches]
    result = graph.add("Where", graph.typed(condition, bool), *chosen)
    return result if _wide(y.dtype) == y.dtype else graph.cast(result, y.dtype)


def _mod(graph: Graph, y: Var, *inputs: Named) -> str:
    a, b = (graph.typed(x, y.dtype) for x in inputs)
    if y.dtype.kind != "f":
        return graph.add("Mod", a, b)
    rest = graph.add("Mod", a, b, fmod=1)  # which has a's sign, where NumPy's has b's
    differs = graph.add("Less", graph.add("Mul", rest, b), graph.constant(0, y.dtype))
    return graph.add("Where", differs, graph.add("Add", rest, b), rest)


def _reduction(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, x: Named, axis: tuple[int, ...], keepdims: bool) -> str:
        wide = graph.typed(x, _wide(y.dtype))
        result = (
            graph.add(onnx_op, wide, graph.sizes(axis), keepdims=int(keepdims)) if axis else wide
        )
        return result if _wide(y.dtype) == y.dtype else graph.cast(result, y.dtype)

    return form


def _shifted(graph: Graph, x: Named, axis: tuple[int, ...]) -> tuple[str, str, str]:
    """x's largest entry, x less that, and the log of the sum of the exponentials of those."""
    axes = graph.sizes(axis)
    top = graph.add("ReduceMax", x.name, axes, noop_with_empty_axes=1)
    is_finite = graph.add("Less", graph.add("Abs", top), graph.constant(np.inf, x.var.dtype))
    top = graph.add("Where", is_finite, top, graph.constant(0, x.var.dtype))
    shifted = graph.add("Sub", x.name, top)
    total = graph.add("ReduceSum", graph.add("Exp", shifted), axes, noop_with_empty_axes=1)
    return top, shifted, graph.add("Log", total)


def _logsumexp(graph: Graph, y: Var, x: Named, axis: tuple[int, ...], keepdims: bool) -> str:
    top, _, log = _shifted(graph, x, axis)
    return graph.reshape(graph.add("Add", top, log), y.shape)


def _log_softmax(graph: Graph, y: Var, x: Named, axis: tuple[int, ...]) -> str:
    return graph.add("Sub", *_shifted(graph, x, axis)[1:])


def _softmax(graph: Graph, y: Var, x: Named, axis: tuple[int, ...]) -> str:
    if len(axis) == 1:
        return graph.add("Softmax", x.name, axis=axis[0])
    return graph.add("Exp", _log_softmax(graph, y, x, axis))


def _position(onnx_op: str) -> Form:
    def form(graph: Graph, y: Var, x: Named, axis: int) -> str:
        dtype = x.var.dtype if x.var.dtype.kind == "f" else np.float64
        return graph.add(onnx_op, graph.typed(x, dtype), axis=axis, keepdims=0)

    return form


def _argsort(graph: Graph, y: Var, x: Named, axis: int) -> str:
    inputs = graph.typed(x, _wide(x.var.dtype)), graph.sizes([y.shape[axis]])
    return graph.add_several("TopK", inputs, 2, axis=axis, largest=0)[1]


def _cumsum(graph: Graph, y: Var, x: Named, axis: int) -> str:
    return graph.add("CumSum", graph.typed(x, y.dtype), graph.constant(axis, np.int64))


def _matmul_t(graph: Graph, y: Var, x: Named, w: Named) -> str:
    transposed = graph.add("Transpose", graph.typed(w, y.dtype))
    return graph.add("MatMul", graph.typed(x, y.dtype), transposed)


ARITHMETIC: dict[str, Form] = {
    **{name: _same(op) for name, op in SAME.items()},
    **{name: _same(op, np.float32) for name, op in SINGLE.items()},
    **{name: _rounding(op) for name, op in ROUNDINGS.items()},
    **{name: _comparison(op) for name, op in COMPARISONS.items()},
    **{name: _reduction(op) for name, op in REDUCTIONS.items()},
    **{name: _composed(function) for name, function in COMPOSED.items()},
    **dict.fromkeys(CASTS, lambda graph, y, x, **_: graph.typed(x, y.dtype)),
    "relu": _relu,
    "where": _where,
    "mod": _mod,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "logsumexp": _logsumexp,
    "argmax": _position("ArgMax"),
    "argmin": _position("ArgMin"),
    "argsort": _argsort,
    "cumsum": _cumsum,
    "matmul_t": _matmul_t,
}
