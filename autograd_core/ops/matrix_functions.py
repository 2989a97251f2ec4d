"""Functions of a whole matrix. Their rules use no eigenvectors, so repeated values do no harm."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from ..engine.operand import dtype_of, shape_of
from .casting import stop_gradient
from .defining import define
from .logic import sidestep, where
from .matrices import det_sign
from .products import matrix_transpose as _t
from .reductions import max
from .shapes import concatenate
from .signatures import TypedOp


def _pinv_rule(g: Any, y: Any, a: Any, cutoff: float) -> Any:
    # Golub and Pereyra's derivative, which holds wherever the rank stays the same.
    if shape_of(a)[-2] < shape_of(a)[-1]:  # the order below is fastest for a tall matrix
        return _t(_pinv_rule(_t(g), _t(y), _t(a), cutoff))
    left, right = _t(g) @ (y @ _t(y)), _t(y) @ (y @ _t(g))
    return left - a @ (y @ left) + right - right @ (y @ a) - _t(y) @ (g @ _t(y))


pinv = define(
    "pinv",
    "general",
    lambda a, cutoff: np.linalg.pinv(a, cutoff),
    _pinv_rule,
    stacks=True,
    doc="The pseudo-inverse, with a cutoff that drops only rounding errors.",
)


def _expm_rule(g: Any, y: Any, a: Any) -> Any:
    # The derivative is a corner of the exponential of [[aᵀ, g], [0, aᵀ]]. It is linear in g, so g
    # can be scaled to size 1, which keeps that exponential accurate.
    n, size = shape_of(a)[-1], max(abs(stop_gradient(g)), (-2, -1), keepdims=True)
    size = sidestep(size, size == 0)
    top = concatenate([_t(a), g / size], -1)
    bottom = concatenate([np.zeros(shape_of(a), dtype_of(y)), _t(a)], -1)
    return expm(concatenate([top, bottom], -2))[..., :n, n:] * size


expm: TypedOp = define(
    "expm",
    "general",
    lambda a: import_module("scipy.linalg").expm(a),
    _expm_rule,
    stacks=True,
    doc="The matrix exponential.",
)


def _each_matrix(name: str, *stacks: Any) -> Any:
    """A function of `scipy.linalg` whose result has the shape of its last argument."""
    batch = np.broadcast_shapes(*(x.shape[:-2] for x in stacks))
    result = np.empty(batch + stacks[-1].shape[-2:], np.result_type(*stacks, 1.0))
    stacks = tuple(np.broadcast_to(x, batch + x.shape[-2:]) for x in stacks)
    for i in np.ndindex(batch):
        matrices = [x[i].astype(result.dtype) for x in stacks]
        finite = all(np.isfinite(x).all() for x in matrices)
        matrix = getattr(import_module("scipy.linalg"), name)(*matrices) if finite else np.nan
        if np.iscomplexobj(matrix):
            raise ValueError(
                f"{name}: the result is complex, and complex numbers are not supported. If only "
                "rounding made an eigenvalue negative, add a small multiple of np.eye(n)."
            )
        result[i] = matrix
    return result


sylvester: Any = define(
    "sylvester",
    "general",
    lambda a, b, q: _each_matrix("solve_sylvester", a, b, q),
    lambda g, y, a, b, q: -sylvester(_t(a), _t(b), g) @ _t(y),
    lambda g, y, a, b, q: -_t(y) @ sylvester(_t(a), _t(b), g),
    lambda g, y, a, b, q: sylvester(_t(a), _t(b), g),
    stacks=True,
    doc="The x for which `a @ x + x @ b` is q.",
)


def _sqrtm_rule(g: Any, y: Any, a: Any) -> Any:
    # From da = y dy + dy y. A singular root has no derivative, but LAPACK would return one.
    singular = det_sign(y)[..., None, None] == 0
    return where(singular, g * np.nan, sylvester(_t(y), _t(y), g))


sqrtm = define(
    "sqrtm",
    "general",
    lambda a: _each_matrix("sqrtm", a),
    _sqrtm_rule,
    stacks=True,
    doc="The principal square root of a matrix.",
)
