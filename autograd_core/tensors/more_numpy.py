"""The rest of the tables of numpy_protocols.py, which loads them when a name is not in its own."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import linalg, ops
from ..engine.operand import pack
from ..ops import on_demand, special
from ..ops.bessel import ive, kv, yv
from ..ops.sequences import running
from ..ops.shapes import flat_if_none
from ..ops.special import betaln, gamma, gammasgn

Function = Callable[..., Any]


def _beta(a: Any, b: Any) -> Any:
    return ops.exp(betaln(a, b)) * gammasgn(a) * gammasgn(b) * gammasgn(ops.add(a, b))


def _rgamma(x: Any) -> Any:
    """1 / gamma(x), which is smooth at gamma's poles. There it goes by the reflection formula."""
    at_pole = (x <= 0) & (x == ops.floor(x))
    pole = ops.keep(x, at_pole)
    sine = ops.cos(math.pi * ops.rint(pole)) * ops.sin(math.pi * (pole - ops.rint(pole)))
    return ops.where(at_pole, sine * gamma(1 - pole) / math.pi, 1 / gamma(ops.sidestep(x, at_pole)))


def _rel_entr(x: Any, y: Any) -> Any:
    outside = ops.logical_or(ops.less(x, 0), ops.less(y, 0))
    return ops.where(outside, math.inf, ops.xlogy(x, x) - ops.xlogy(x, y))


def _running(op: Any, x: Any, axis: int = 0) -> Any:
    return running(op, *flat_if_none(x, axis))


def _place(arr: Any, mask: Any, vals: Any) -> None:
    mask = np.asarray(mask, bool).reshape(arr.shape)
    if mask.any():
        arr[mask] = np.resize(pack(vals), int(mask.sum()))


def _putmask(a: Any, mask: Any, values: Any) -> None:
    a[...] = ops.where(ops.reshape(mask, a.shape), np.resize(pack(values), a.shape), a)


UFUNCS: dict[str, Function] = {
    **on_demand.FUNCTIONS,
    **special.UFUNCS,
    "beta": _beta,
    "entr": lambda x: ops.where(x < 0, -math.inf, -ops.xlogy(x, x)),
    "i0e": partial(ive, 0.0),
    "i1e": partial(ive, 1.0),
    "k0": partial(kv, 0.0),
    "k1": partial(kv, 1.0),
    "rel_entr": _rel_entr,
    "rgamma": _rgamma,
    "y0": partial(yv, 0.0),
    "y1": partial(yv, 1.0),
    "yn": yv,
}
ACCUMULATIONS: dict[str, Function] = {
    "add": lambda x, axis=0: ops.cumsum(x, axis),
    "multiply": lambda x, axis=0: ops.cumprod(x, axis),
    **{op.name: partial(_running, op) for op in (ops.maximum, ops.minimum, ops.logaddexp)},
}
FUNCTIONS: dict[str, Function] = {
    **{f"numpy.{name}": function for name, function in on_demand.FUNCTIONS.items()},
    **{f"numpy.linalg.{name}": getattr(linalg, name) for name in linalg.__all__},
    **{f"numpy.linalg.{name}": getattr(ops, name) for name in ("matmul", "matrix_transpose")},
    "numpy.linalg.cross": lambda a, b, *, axis=-1: on_demand.cross(a, b, axis=axis),
    "numpy.linalg.diagonal": lambda x, *, offset=0: ops.diagonal(x, offset, -2, -1),
    "numpy.linalg.outer": ops.outer,
    "numpy.linalg.tensordot": ops.tensordot,
    "numpy.linalg.trace": lambda x, *, offset=0: ops.trace(x, offset, -2, -1),
    "numpy.linalg.vecdot": on_demand.vecdot,
    "numpy.angle": lambda z: ops.arctan2(0, z),
    "numpy.compress": lambda mask, x, axis=None: ops.take(x, np.flatnonzero(mask), axis),
    "numpy.extract": lambda mask, x: ops.take(x, np.flatnonzero(mask)),
    "numpy.imag": lambda x: ops.keep(x, False),
    "numpy.place": _place,
    "numpy.putmask": _putmask,
    "numpy.real_if_close": pack,
    "numpy.trapz": on_demand.trapezoid,
}
