"""Makes `np.exp(t)`, `np.sum(t)` and `np.linalg.solve(a, t)` call our functions of those names."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from inspect import signature
from typing import Any

import numpy as np

from .. import ops
from ..engine.errors import LostGradientError
from ..engine.mode import current_mode, remembered
from ..engine.op import Op
from ..engine.operand import Operand, dtype_of, shape_of
from ..ops.promotion import unlabelled
from ..ops.views import VIEWS, separate
from ..trees import map_leaves
from .advice import ADAPT, refuse_other_arithmetic

Function = Callable[..., Any]


def _on_booleans(symbol: str, logical: Function) -> Function:
    def function(*inputs: Any) -> Any:
        for x in inputs:
            if dtype_of(x).kind != "b":
                raise TypeError(
                    f"`{symbol}` works on booleans here, not bit by bit; got {dtype_of(x)}. "
                    "Compare first, in brackets, as in (x > 0) & (x < 1)."
                )
        return logical(*inputs)

    return function


def _on_shape(function: Function) -> Function:
    """A NumPy function that looks only at the shape and the type of its first argument."""

    def on_shape(x: Any, *args: Any, **keywords: Any) -> Any:
        blank = np.broadcast_to(np.zeros((), dtype_of(x)), shape_of(x))
        return function(blank, *args, **keywords)

    return on_shape


def _on_data(function: Function) -> Function:
    """A NumPy function that gives positions, counts or truth values, so no gradient is lost."""

    def data(x: Any) -> Any:
        if not isinstance(x, Operand):
            return x
        action = f"np.{function.__name__}"  # what `jit` names when it refuses
        return np.asarray(x._look(action) if hasattr(x, "_look") else x)

    return lambda *args, **keywords: function(*map_leaves(data, args), **map_leaves(data, keywords))


def _full_like(x: Any, fill_value: Any, dtype: Any = None, shape: Any = None) -> Any:
    """An array of x's kind, so that tracked or traced values can be assigned to it."""
    dtype = dtype_of(x) if dtype is None else dtype
    blank = np.zeros(shape_of(x) if shape is None else shape, dtype)
    if not isinstance(fill_value, Operand):
        return x._holding(np.full_like(blank, fill_value))
    result = fill_value._holding(blank)  # type: ignore[attr-defined]
    result[...] = fill_value
    return result


def _filled_with(value: int) -> Function:
    return lambda x, dtype=None, shape=None: _full_like(x, value, dtype, shape)


def _copyto(dst: Any, src: Any, where: Any = True) -> None:
    _into(dst, src if where is True else ops.where(where, src, dst), "np.copyto")


def _fill_diagonal(a: Any, val: Any) -> None:
    a[(np.arange(min(a.shape)),) * a.ndim] = val


def _where(condition: Any, *branches: Any) -> Any:
    return ops.where(condition, *branches) if branches else _on_data(np.nonzero)(condition)


def _each(function: Function) -> Function:
    return lambda x, *others: tuple(map(function, (x, *others))) if others else function(x)


def _same(x: Any) -> Any:
    return x


# Ufuncs go by name, NumPy's and SciPy's alike. Functions go by module and name.
UFUNCS: dict[str, Function] = {name: getattr(ops, name) for name in ops.__all__} | {
    "absolute": ops.abs,
    "fabs": ops.abs,
    "remainder": ops.mod,
    "divmod": lambda a, b: (ops.floor_divide(a, b), ops.mod(a, b)),
    "positive": ops.identity,
    "conjugate": ops.identity,
    "deg2rad": lambda x: x * (math.pi / 180),
    "radians": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "degrees": lambda x: x * (180 / math.pi),
    "bitwise_and": _on_booleans("&", ops.logical_and),
    "bitwise_or": _on_booleans("|", ops.logical_or),
    "bitwise_xor": _on_booleans("^", ops.logical_xor),
    "invert": _on_booleans("~", ops.logical_not),
    "psi": ops.digamma,
    "expit": ops.sigmoid,
    "log_expit": ops.log_sigmoid,
}
_REDUCTIONS: dict[str, Function] = {
    "add": ops.sum,
    "multiply": ops.prod,
    "maximum": ops.max,
    "minimum": ops.min,
    "logaddexp": ops.logsumexp,
}
ON_SHAPE = (
    *("shape", "ndim", "size", "iscomplexobj", "isrealobj", "iscomplex", "isreal"),
    *("diag_indices_from", "tril_indices_from", "triu_indices_from"),
)
ON_DATA = (
    *("allclose", "isclose", "array_equal", "count_nonzero"),
    *("nonzero", "flatnonzero", "argwhere", "searchsorted", "digitize"),
    *("isin", "nanargmax", "nanargmin"),
)
_FUNCTIONS: dict[str, Function] = {
    **{f"numpy.{name}": getattr(ops, name) for name in ops.__all__},
    **{f"numpy.{name}": _on_shape(getattr(np, name)) for name in ON_SHAPE},
    **{f"numpy.{name}": _on_data(getattr(np, name)) for name in ON_DATA},
    "numpy.lib.stride_tricks.sliding_window_view": ops.sliding_window_view,
    "numpy.atleast_1d": _each(ops.atleast_1d),
    "numpy.atleast_2d": _each(ops.atleast_2d),
    "numpy.amax": ops.max,
    "numpy.amin": ops.min,
    "numpy.around": ops.round,
    "numpy.copy": ops.identity,
    "numpy.real": _same,
    "numpy.copyto": _copyto,
    "numpy.fill_diagonal": _fill_diagonal,
    "numpy.full_like": _full_like,
    "numpy.zeros_like": _filled_with(0),
    "numpy.empty_like": _filled_with(0),
    "numpy.ones_like": _filled_with(1),
    "numpy.where": _where,
    "numpy.result_type": lambda *xs: np.result_type(
        *(dtype_of(x) if isinstance(x, Operand) else x for x in xs)
    ),
}


@cache
def _more() -> Any:
    from . import more_numpy

    return more_numpy


def _unsupported(name: str) -> TypeError:
    if name.startswith("numpy.fft.") or name in (
        "numpy.linalg.eig",
        "numpy.linalg.eigvals",
        "numpy.roots",
    ):
        return TypeError(
            f"{name} has no differentiable version here, because complex numbers, and so FFTs, are "
            "not supported. Use np.convolve to filter, and np.linalg.eigh for a symmetric matrix, "
            "or call it on .numpy() if it needs no gradient."
        )
    return TypeError(
        f"{name} has no differentiable version here. Write it with supported functions, define it "
        "with ag.primitive, or call it on .numpy() if it needs no gradient."
    )


def _into(out: Any, result: Any, action: str) -> Any:
    """What `out=` does, and with it `array += t`."""
    tracer = current_mode().tracer
    if tracer and tracer.falls_back and type(out) is np.ndarray:
        tracer.refuse(f"{action} into a plain array")  # the call goes on eagerly
    if hasattr(out, "_store"):
        out._store(result, action)
    elif getattr(result, "requires_grad", False) or (
        isinstance(result, Operand) and current_mode().tracer is not None
    ):
        problem = f"{action}: a plain array cannot take a tracked or traced result in place."
        fix = "Start from ag.zeros(shape), or write `a = a + t` for `a += t`."
        raise remembered(LostGradientError(f"{problem} {fix} {ADAPT}"))
    else:
        np.copyto(out, np.asarray(result))
    return out


def _without_defaults(keywords: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in keywords.items()
        if not (key in ("out", "dtype") and value is None) and not (key == "order" and value == "C")
    }


def call_ufunc(self: Any, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
    name = ufunc.__name__
    refuse_other_arithmetic(*inputs)
    if method == "__call__" and not keywords and name in UFUNCS:
        return separate(UFUNCS[name](*inputs), inputs)
    title = f"numpy.{name}" if getattr(np, name, None) is ufunc else name
    title += "" if method == "__call__" else f".{method}"
    keywords = _without_defaults(keywords)

    if len(outs := keywords.get("out", ())) == 1:
        del keywords["out"]
        where = keywords.pop("where", True) if method == "__call__" else True
        result = call_ufunc(self, ufunc, method, *inputs, **keywords)
        return _into(outs[0], result if where is True else ops.where(where, result, outs[0]), title)
    if method == "at" and name == "add":
        target, key, values = inputs
        _into(target, ops.at(target)[key].add(values), title)
        return None
    if method == "reduce" and name in _REDUCTIONS:
        return _call(title, _REDUCTIONS[name], inputs, {"axis": 0} | keywords)
    if method == "accumulate" and name in _more().ACCUMULATIONS:
        return separate(_call(title, _more().ACCUMULATIONS[name], inputs, keywords), inputs)
    ours = UFUNCS.get(name) or _more().UFUNCS.get(name)
    if method not in ("__call__", "outer") or ours is None:
        raise remembered(_unsupported(title))
    if name == "vecdot":
        return _call(title, ours, inputs, keywords)
    if keywords:
        problem = (
            f"{title}: the keyword {next(iter(keywords))!r} has no differentiable version here."
        )
        fix = "Leave it out; np.where and .astype do the work of `where` and `dtype`."
        raise remembered(TypeError(f"{problem} {fix}"))
    if method == "outer":
        a, b = inputs
        inputs = (ops.reshape(a, shape_of(a) + (1,) * len(shape_of(b))), b)
    return separate(ours(*inputs), inputs)


def call_function(self: Any, function: Any, types: Any, args: Any, keywords: Any) -> Any:
    name = f"{function.__module__}.{function.__name__}"
    if np.matrix in types:  # NumPy's result would be a matrix too
        refuse_other_arithmetic(*args)
    ours = _FUNCTIONS.get(name)
    if ours is None:
        ours = _more().FUNCTIONS.get(name)
        if ours is None:
            raise remembered(_unsupported(name))
        args, keywords = map_leaves(unlabelled, (args, keywords))
    keywords = _without_defaults(keywords)
    out = keywords.pop("out", None)
    result = _call(name, ours, args, keywords)
    if out is not None:
        return _into(out, result, name)
    return result if function.__name__ in VIEWS else separate(result, args)


def _call(name: str, ours: Function, args: Any, keywords: dict[str, Any]) -> Any:
    try:
        if keywords and isinstance(ours, Op):  # a bare op takes its inputs by position only
            raise TypeError(f"{name}: the keyword {next(iter(keywords))!r} is not supported here.")
        return ours(*args, **keywords)
    except TypeError:
        accepted = signature(ours)
        unknown = [key for key in keywords if key not in accepted.parameters]
        try:
            accepted.bind(*args, **keywords)
        except TypeError as mismatch:
            cause = f"the keyword {unknown[0]!r} is not supported" if unknown else mismatch
            error = TypeError(
                f"{name}: {cause}. The differentiable version takes "
                f"({', '.join(accepted.parameters)}); pass arrays by position, the rest by keyword."
            )
            raise remembered(error) from None
        raise
