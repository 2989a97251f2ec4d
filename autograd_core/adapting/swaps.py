"""The functions that cannot hand a tracked value to us, each with the version that replaces it.

`np.exp`, `np.sum` and most others are not here: see tensors/numpy_protocols.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import islice
from typing import Any

import numpy as np

from .. import linalg, ops
from ..engine.mode import current_mode
from ..engine.operand import Operand, dtype_of, pack, shape_of
from ..ops.casting import item
from ..ops.special import gamma
from ..scipy import linalg as scipy_linalg
from ..scipy import special, stats
from ..tracing.examples import example_of
from .buffers import any_followed, as_buffer, operands_in

Function = Callable[..., Any]


def _array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", ndmin: int = 0, **_: Any
) -> Any:
    x = pack(object)
    x = x if dtype is None else ops.astype(x, dtype)
    if getattr(x, "_is_scalar", True) or x.ndim < ndmin:
        x = ops.reshape(x, (1,) * (ndmin - x.ndim) + x.shape)
    is_laid_out = order not in ("C", "F") or np.asarray(example_of(x)).flags[order]
    is_copied = copy is not np._CopyMode.IF_NEEDED and copy
    return x.copy(order or "K") if is_copied or not is_laid_out else x


def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, **_: Any) -> Any:
    return _array(a, dtype, copy=copy, order=order)


def _float(x: Any) -> Any:
    return item(ops.reshape(x, ()) if shape_of(x) else x)


def _to_list(x: Any) -> Any:
    if x.shape:
        return list(map(_to_list, x))
    return _float(x) if x.dtype.kind == "f" and any_followed(x) else x.item()


def _item(x: Any, *index: Any) -> Any:
    if index:
        x = x.ravel()[index[0]] if len(index) == 1 else x[index]
    return _to_list(x.reshape(()))


def _fsum(terms: Any) -> Any:
    terms = list(terms)
    return _float(sum(terms)) if any_followed(terms) else math.fsum(terms)


def _astype(x: Any, dtype: Any, order: str = "K", *, copy: bool = True, **_: Any) -> Any:
    return _array(x, dtype, copy=copy, order=order) if x.shape else ops.astype(x, dtype)


def _full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    result = as_buffer(np.zeros(shape, dtype or dtype_of(fill_value), order))
    result[...] = fill_value
    return result


def _like_math(theirs: Function, ours: Function) -> Function:
    """Where NumPy gives NaN or infinity, `math` raises an error, which the code may catch."""

    def function(*args: Any) -> Any:
        args = tuple(map(_float, args))
        if current_mode().tracer is None:
            theirs(*map(example_of, args))
            return ours(*args)
        y = ours(*args)
        is_fine = ops.logical_or(ops.isfinite(y), ops.logical_not(ops.isfinite(sum(args))))
        ops.require(is_fine, args[0], message=f"math.{theirs.__name__} is not finite at {{}}.")
        return y

    return function


def _extreme(theirs: Function, beats: Function, *args: Any, **keywords: Any) -> Any:
    """The built-in `max` or `min` with no `if`, so that it compiles."""
    if keywords or current_mode().tracer is None:
        return theirs(*args, **keywords)
    items = list(args[0] if len(args) == 1 else args)
    if not any_followed(items) or any(type(x) in (list, tuple) or shape_of(x) for x in items):
        return theirs(items)
    return reduce(lambda best, x: ops.where(beats(x, best), x, best), items)


def plain(x: Any) -> Any:
    """The array or number that x stands for. Asking it about types gives the usual answers."""
    if not isinstance(x, Operand):
        return x
    x = example_of(x)
    return x.copy() if type(x) is np.ndarray and not x.flags.writeable else x


def _norm(a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, **_: Any) -> Any:
    return linalg.norm(a, ord, axis, keepdims)


def _from_iterable(iter: Any, dtype: Any, count: int = -1) -> Any:
    items = list(iter if count < 0 else islice(iter, count))
    return _array(items, dtype) if operands_in(items) else np.fromiter(items, dtype, count)


def call_vectorized(theirs: Any, function: Function, *args: Any) -> Any:
    """What an `np.vectorize` does: one call of the function for each entry."""
    if theirs.excluded or theirs.signature:
        raise TypeError("np.vectorize is supported without `excluded` and `signature`.")
    arrays = np.broadcast_arrays(*args)
    results = [function(*entries) for entries in zip(*map(np.ravel, arrays), strict=True)]
    dtype = theirs.otypes[0] if theirs.otypes else dtype_of(results[0])  # as NumPy chooses
    return _array(results, dtype).reshape(arrays[0].shape)


def distribution_method(owner: Any, name: str) -> Function | None:
    """Our version of a method of one of SciPy's distributions, such as `norm.logpdf`."""
    kind = type(owner).__name__
    if kind == "multivariate_normal_frozen" and name in ("pdf", "logpdf"):
        return getattr(stats.multivariate_normal(owner.mean, owner.cov), name)
    family = kind.removesuffix("_gen")
    if family in stats.__all__ and hasattr(type(ours := getattr(stats, family)), name):
        return getattr(ours, name)
    return None


class Joiner:
    """`np.r_` or `np.c_`. NumPy joins the positions of the entries, and we look those up."""

    def __init__(self, theirs: Any) -> None:
        self.theirs = theirs

    def __getitem__(self, key: Any) -> Any:
        if not operands_in(key):
            return self.theirs[key]
        parts = list(key) if type(key) is tuple else [key]
        entries: list[Any] = []
        for i, part in enumerate(parts):
            if not isinstance(part, str):
                part = np.r_[part] if isinstance(part, slice) else pack(part)
                start = sum(x.size for x in entries)
                parts[i] = start + np.arange(np.size(part)).reshape(shape_of(part))
                entries.append(ops.ravel(part))
        return ops.concatenate(entries)[self.theirs[tuple(parts)]]


_MATH = {
    **{name: getattr(ops, name) for name in ("exp", "expm1", "log1p", "log2", "log10", "sqrt")},
    **{name: getattr(ops, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{x}": getattr(ops, f"arc{x}") for x in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("fabs", "copysign", "fmod", "cbrt", "exp2")},
    **{name: getattr(np, name) for name in ("degrees", "radians", "isnan", "isinf", "isfinite")},
    "log": lambda x, base=None: ops.log(x) if base is None else ops.log(x) / ops.log(base),
    "hypot": lambda *xs: reduce(ops.hypot, xs, 0.0),
    "atan2": ops.arctan2,
    "pow": ops.power,
    "erf": ops.erf,
    "erfc": ops.erfc,
    "gamma": gamma,
    "lgamma": ops.gammaln,
}

# By module and name. These are used in a call that has a tracked or traced argument.
SWAPS: dict[str, dict[str, Function]] = {
    "builtins": {"float": _float, "round": round, "set": set, "frozenset": frozenset},
    "math": {
        **{name: _like_math(getattr(math, name), ours) for name, ours in _MATH.items()},
        "floor": lambda x: int(ops.floor(x)),
        "ceil": lambda x: int(ops.ceil(x)),
        "trunc": int,
    },
    "numpy": {
        "array": _array,
        "asarray": _asarray,
        "asanyarray": _asarray,
        "ascontiguousarray": lambda a, dtype=None: ops.atleast_1d(_asarray(a, dtype, "C")),
        "asfortranarray": lambda a, dtype=None: ops.atleast_1d(_asarray(a, dtype, "F")),
        "float64": lambda x: ops.astype(pack(x), np.float64),
        "float32": lambda x: ops.astype(pack(x), np.float32),
        "full": _full,
        "full_like": lambda a, fill_value, dtype=None: _full(
            shape_of(a), fill_value, dtype or dtype_of(a)
        ),
    },
    "scipy.linalg": {name: getattr(scipy_linalg, name) for name in scipy_linalg.__all__}
    | {"norm": _norm},
    "scipy.special": {name: getattr(special, name) for name in special.__all__},
    "scipy.stats": {name: getattr(stats, name) for name in stats.__all__},
}

# Methods of a tracked array. A Tensor's own `item` and `tolist` would leave the graph.
METHODS: dict[str, Function] = {
    "item": _item,
    "tolist": _to_list,
    "astype": _astype,
}

# These are used in every call. The arguments may be generators, so we cannot look at them first.
ALWAYS: dict[str, dict[str, Function]] = {
    "builtins": {
        "max": partial(_extreme, max, ops.greater),
        "min": partial(_extreme, min, ops.less),
        "isinstance": lambda x, kind: isinstance(x, kind) or isinstance(plain(x), kind),
        "hasattr": lambda x, name: hasattr(plain(x), name),
        "type": lambda x, *more: type(plain(x), *more),
    },
    "math": {"fsum": _fsum},
    "numpy": {"fromiter": _from_iterable},
}

# Tracked values may hide in the closure of their right-hand side, so these are always ours too.
INTEGRATORS = ("odeint", "solve_ivp")

# These make an array to fill, so their result becomes a Tensor.
BUFFERS = (
    *("zeros", "ones", "empty", "full", "eye", "identity"),
    *("zeros_like", "ones_like", "empty_like", "full_like"),
)
