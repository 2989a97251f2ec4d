"""The arithmetic and the checks that distributions and losses have in common.

Values are checked with `ops.require`, which also runs inside compiled code.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core import ops
from autograd_core.extend import Variable, dtype_of, shape_of

from ..checks import floats, like

Shape = tuple[int, ...]


def squared_error(prediction: Any, target: Any) -> Any:
    return ops.square(prediction - target)


def times(weight: Any, log: Any) -> Any:
    """weight × log, where 0 × log 0 is 0: what never happens costs nothing."""
    return weight * ops.keep(log, ops.logical_or(weight != 0, log != -math.inf))


def quiet_log(p: Any) -> Any:
    """log p, where a zero gives −inf with no warning, and no NaN in other entries' gradients."""
    zero = p == 0
    return ops.where(zero, -math.inf, ops.log(ops.sidestep(p, zero)))


def numbers(x: Any) -> np.ndarray[Any, Any]:
    """x's entries as an array, outside the graph."""
    return x.numpy() if isinstance(x, Variable) else np.asarray(x)


def refuse(wrong: Any, values: Any, message: str) -> None:
    """Raise where `wrong` holds. NaN passes, so that a diverging run is reported as that."""
    ops.require(ops.logical_not(wrong), values, message=message)


def one_of(owner: str, **options: Any) -> None:
    first, second = options.values()
    if (first is None) == (second is None):
        raise TypeError(f"{owner} takes exactly one of {'= and '.join(options)}=.")


def probabilities(owner: str, p: Any) -> Any:
    p = floats(p)
    message = owner + ": a probability must lie in [0, 1], got {}. Is it a logit?"
    refuse(ops.logical_or(p < 0, p > 1), p, message)
    return p


def require_sum_of_one(rows: Any, message: str) -> None:
    total = ops.sum(rows, -1)
    refuse(ops.abs(total - 1) > 1e-3, total, message)


def class_indices(y: Any) -> Any:
    """Labels as integers. Floats are welcome if they are whole."""
    kind = dtype_of(y).kind
    if kind == "f":
        message = (
            "label {} is not a class index. Number the classes 0, 1, 2, ..., or pass a row of "
            "probabilities for each example."
        )
        ops.require(ops.logical_and(y == ops.floor(y), ops.abs(y) < 2.0**62), y, message=message)
    return y if kind in "iu" else ops.astype(y, "int64")


def repeats(part: Shape, whole: Shape) -> bool:
    """Whether `whole` is `part`, repeated along axes in front, or `part` is a single entry."""
    extra = len(whole) - len(part)
    return extra >= 0 and (whole[extra:] == part or math.prod(part) == 1)


def mismatch(owner: str, predictions: Shape, targets: Shape) -> ValueError:
    size = math.prod(predictions)
    if size != math.prod(targets):
        advice = ". Give one target for each prediction, in the same shape."
    elif size > 1 and {predictions, targets} == {(size,), (size, 1)}:
        advice = (
            f"; broadcasting would compare all {size * size} pairs. Reshape the targets to "
            f"{predictions}."
        )
    else:
        advice = f". Reshape the targets to {predictions}."
    return ValueError(
        f"{owner}: predictions have shape {predictions} and targets {targets}{advice}"
    )


def observed(owner: str, y: Any, parameter: Any, shape: Shape) -> Any:
    """y in the parameter's precision, if it is one number, or whole draws of the given shape."""
    y = like(y, parameter)
    if shape_of(y) and not repeats(shape, shape_of(y)):
        raise mismatch(owner, shape, shape_of(y))
    return y


def require_comparable(p: Shape, q: Shape) -> None:
    if not repeats(p, q) and not repeats(q, p):
        raise ValueError(
            f"kl_divergence: p's parameters have shape {p} and q's {q}. Reshape them to match."
        )
