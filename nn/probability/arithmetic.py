"""The arithmetic and the checks that distributions and losses have in common.

Values are checked with `require`, which also runs inside compiled code.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import Variable, dtype_of, keep, require, shape_of, sidestep

from ..checks import Array, floats, like

Shape = tuple[int, ...]
Numbers: TypeAlias = Tensor | Any  # a Tensor if a parameter is one; plain data stay plain

HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


def squared_error(prediction: Numbers, target: Numbers) -> Numbers:
    return ag.square(prediction - target)


def times(weight: Numbers, log: Numbers) -> Numbers:
    """weight × log, where 0 × log 0 counts as 0."""
    return weight * keep(log, ag.logical_or(weight != 0, log != -math.inf))


def quiet_log(p: Numbers) -> Numbers:
    """log p, where a zero gives −inf with no warning, and no NaN in other entries' gradients."""
    zero = p == 0
    return ag.where(zero, -math.inf, ag.log(sidestep(p, zero)))


@ag.group("log1p_ratio", kind="series")
def log1p_ratio(x: Numbers) -> Numbers:
    """log(1 + x) / x for x ≥ 0. Near 0 the quotient's derivatives would cancel, so use a series."""
    is_small = x < 0.01
    small, large = keep(x, is_small), sidestep(x, is_small)
    z = ag.square(small / (2 + small))
    series = (2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7)))) / (2 + small)
    return ag.where(is_small, series, ag.log1p(large) / large)


@ag.group("log_rising", kind="series")
def log_rising(step: Numbers, count: Numbers) -> Numbers:
    """log of 1 × (1 + step) × (1 + 2 step) × ..., with `count` factors, which may be a fraction.

    It is log Γ(a + count) − log Γ(a) − count log a for a = 1 / step. Those terms cancel when a is
    large, so there Stirling's series gives their difference.
    """

    def stirling(t: Numbers) -> Numbers:  # what log Γ(1 / t) has beyond its leading terms, to 2e-14
        return t * (1 / 12 - t * t * (1 / 360 - t * t * (1 / 1260 - t * t / 1680)))

    is_small = step < 1 / 15
    small, a = keep(step, is_small), 1 / sidestep(step, is_small)
    reach = count * small
    leading = count * (log1p_ratio(reach) - 1) + (count - 0.5) * ag.log1p(reach)
    series = leading + stirling(small / (1 + reach)) - stirling(small)
    return ag.where(is_small, series, ag.gammaln(a + count) - ag.gammaln(a) - count * ag.log(a))


def numbers(x: object) -> Array:
    """x's entries as an array, outside the graph."""
    return x.numpy() if isinstance(x, Variable) else np.asarray(x)


def refuse(wrong: Numbers, values: Numbers, message: str) -> None:
    """Raise where `wrong` holds. NaN passes, so that a diverging run is reported as that."""
    require(ag.logical_not(wrong), values, message=message)


def one_of(owner: str, **options: object) -> None:
    """Require exactly one of two arguments."""
    first, second = options.values()
    if (first is None) == (second is None):
        raise TypeError(f"{owner} takes exactly one of {'= and '.join(options)}=.")


def probabilities(owner: str, p: Numbers) -> Numbers:
    """p as floats, checked to lie in [0, 1]."""
    p = floats(p)
    message = owner + ": a probability must lie in [0, 1], got {}. Is it a logit?"
    refuse(ag.logical_or(p < 0, p > 1), p, message)
    return p


def require_sum_of_one(rows: Numbers, message: str) -> None:
    total = ag.sum(rows, -1)
    refuse(ag.abs(total - 1) > 1e-3, total, message)


def class_indices(y: Numbers) -> Numbers:
    """Labels as integers. Floats are accepted if they are whole numbers."""
    kind = dtype_of(y).kind
    if kind == "f":
        message = (
            "label {} is not a class index. Number the classes 0, 1, 2, ..., or pass a row of "
            "probabilities for each example."
        )
        require(ag.logical_and(y == ag.floor(y), ag.abs(y) < 2.0**62), y, message=message)
    return y if kind in "iu" else ag.astype(y, "int64")


def require_classes(owner: str, shape: Shape) -> None:
    """Refuse predictions that do not have a column for each of at least two classes."""
    if not shape or shape[-1] < 2:
        raise ValueError(
            f"{owner}: predictions have shape {shape}, but need a column for each of at "
            "least 2 classes. For a single logit use Bernoulli or "
            "binary_cross_entropy_with_logits, and reshape the targets to match."
        )


def soft_targets(y: Numbers, logits: Numbers) -> Numbers:
    """y in the precision of the logits, checked to be rows of probabilities."""
    y = like(y, logits)
    advice = "Pass class indices, one-hot rows or rows of probabilities."
    require(y >= 0, y, message="a soft target cannot be {}. " + advice)
    require_sum_of_one(y, "each row of soft targets must sum to 1, got {}. " + advice)
    return y


def class_mismatch(owner: str, predictions: Shape, targets: Shape) -> ValueError:
    """The error for targets that are neither class indices nor rows of probabilities."""
    return ValueError(
        f"{owner}: predictions have shape {predictions} and targets {targets}. Reshape the targets "
        f"to {predictions[:-1]} for class indices, or to {predictions} for one-hot or soft targets."
        + " The classes must be on the last axis."
        * (len(predictions) > 2)
    )


def repeats(part: Shape, whole: Shape) -> bool:
    """Whether `whole` is `part`, repeated along axes in front, or `part` is a single entry."""
    extra = len(whole) - len(part)
    return extra >= 0 and (whole[extra:] == part or math.prod(part) == 1)


def mismatch(owner: str, predictions: Shape, targets: Shape) -> ValueError:
    """The error for predictions and targets of different shapes."""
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


def observed(owner: str, y: Numbers, parameter: Numbers, shape: Shape) -> Numbers:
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


def with_spread(
    owner: str,
    centre: Numbers,
    name: str,
    spread: Numbers,
    shape: Shape | None = None,
    zero: bool = False,
) -> tuple[Numbers, Numbers, Shape]:
    """A centre, a positive parameter beside it, and the shape of their batch of distributions."""
    centre = floats(centre)
    spread = like(spread, centre)
    message = f"{owner}: {name} must be positive{' or 0' * zero}, got {{}}. Learn its log instead."
    refuse(spread < 0 if zero else spread <= 0, spread, message)
    shapes = shape_of(centre) if shape is None else shape, shape_of(spread)
    shape = np.broadcast_shapes(*shapes)
    if shape not in shapes:
        raise ValueError(
            f"{owner}: the centre has shape {shapes[0]} and {name} {shapes[1]}, which would "
            f"broadcast to {shape}. Reshape {name} to {shapes[0]}."
        )
    return centre, spread, shape


def split_if_learned(name: str, output: Numbers, scale: Numbers | str) -> tuple[Numbers, Numbers]:
    """The centre and the scale. A "learned" scale comes from the second half of the output."""
    if not isinstance(scale, str):
        return output, scale
    output = floats(output)
    shape = shape_of(output)
    if scale != "learned" or len(shape) < 2 or shape[-1] % 2:
        raise ValueError(
            f'{name} must be a number, an array or "learned", which needs two output columns for '
            f"each target: the centres, then the logs of {name}. Got {scale!r} and shape {shape}."
        )
    half = shape[-1] // 2
    return output[..., :half], ag.exp(output[..., half:])
