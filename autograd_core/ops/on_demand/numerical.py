"""Functions that are known on a grid: making one, interpolating, integrating, differencing."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ... import ops
from ...engine.operand import dtype_of, is_number, pack, shape_of
from ..indexing import along
from ..reductions import Axis, in_dtype
from ..signatures import typed

__all__ = [
    "ediff1d", "geomspace", "gradient", "interp", "linspace", "logspace", "trapezoid", "unwrap",
]  # fmt: skip


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    """So many evenly spaced points from start to stop."""
    start, stop = pack(start), pack(stop)
    span = stop - start
    span = span if dtype_of(span).kind == "f" else ops.astype(span, float)
    intervals = num - 1 if endpoint else num
    step = span / intervals if intervals > 0 else np.nan
    counts = np.arange(num, dtype=dtype_of(span)).reshape(num, *[1] * len(shape_of(span)))
    points = start + counts * (step if intervals > 0 else span)
    if endpoint and num > 1:
        points = ops.where(counts == intervals, stop, points)
    if dtype is not None and np.dtype(dtype).kind in "iu":
        points = ops.floor(points)
    points = in_dtype(ops.moveaxis(points, 0, axis), dtype)
    return (points, step) if retstep else points


@typed
def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    """`base` to evenly spaced powers."""
    start = (
        ops.broadcast_to(start, np.broadcast_shapes(shape_of(start), shape_of(base)))
        if shape_of(base)
        else start
    )
    powers = ops.power(base, linspace(start, stop, num, endpoint))
    return in_dtype(ops.moveaxis(powers, 0, axis), dtype)


@typed
def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Any:
    """So many points from start to stop, each the same multiple of the one before."""
    start, stop = ops.astype(start, float), ops.astype(stop, float)
    ops.require((start != 0) & (stop != 0), 0, message="geomspace: neither end can be {}.")
    sign = ops.sign(start)
    points = sign * logspace(ops.log10(start / sign), ops.log10(stop / sign), num, endpoint)
    place = np.arange(num).reshape(num, *[1] * (points.ndim - 1))
    points = ops.where(place == 0, start, ops.where(endpoint & (place == num - 1), stop, points))
    return in_dtype(ops.moveaxis(points, 0, axis), dtype)


def _last_not_above(knots: Any, x: Any) -> Any:
    """Bisection, for every x at once: the last of the knots that is at most x, or else 0."""
    found, candidates = np.zeros(shape_of(x), np.intp), len(knots)
    while candidates > 1:
        half = candidates // 2
        found = ops.where(ops.index(knots, found + half) <= x, found + half, found)
        candidates -= half
    return found


@typed
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    """The broken line through the points (xp, fp), at x. A knot has the slope on its right."""
    x, xp, fp = (ops.astype(pack(each), float) for each in (x, xp, fp))
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length, got {xp.shape} and {fp.shape}."
        )
    if period is not None:
        ops.require(period != 0, period, message="interp: the period cannot be {}.")
        period, left, right = abs(period), None, None
        x, order = x % period, ops.argsort(xp % period)
        xp, fp = ops.index(xp % period, order), ops.index(fp, order)
        xp = ops.concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp = ops.concatenate([fp[-1:], fp, fp[:1]])
    ordered = ~(xp[1:] < xp[:-1])
    ops.require(ordered, xp[1:], message="interp: xp must increase, but falls to {}. Sort it.")
    i = _last_not_above(ops.stop_gradient(xp[:-1]), ops.stop_gradient(x))
    j = ops.minimum(i + 1, len(xp) - 1)
    x0, x1, f0, f1 = (ops.index(values, k) for values in (xp, fp) for k in (i, j))
    line = f0 + (f1 - f0) / ops.sidestep(x1 - x0, x1 == x0) * (x - x0)
    # On a knot the value is the knot's, even beside one that is infinite or in the same place.
    line = ops.where((x == x1) & ((x1 == x0) | ~ops.isfinite(line)), f1, line)
    line = ops.where((x == x0) & (x != x1) & ~ops.isfinite(line), f0, line)
    line = ops.where(x > xp[-1], fp[-1] if right is None else right, line)
    return ops.where(x < xp[0], fp[0] if left is None else left, line)


@typed
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    """The integral of y along an axis, by the trapezoid rule."""
    if x is not None:
        dx = ops.diff(x, axis=axis if len(shape_of(x)) > 1 else 0)
        if dx.ndim == 1:
            dx = ops.moveaxis(ops.reshape(dx, (-1, *[1] * (len(shape_of(y)) - 1))), 0, axis)
    return ops.sum(dx * (along(y, axis, slice(1, None)) + along(y, axis, slice(-1))) / 2.0, axis)


def gradient(f: Any, *varargs: Any, axis: Axis = None, edge_order: int = 1) -> Any:
    """Finite differences along each axis, given its spacing or its coordinates."""
    f = ops.astype(f, dtype_of(f) if dtype_of(f).kind == "f" else float)
    axes = normalize_axis_tuple(range(f.ndim) if axis is None else axis, f.ndim)
    if len(varargs) <= 1 and not any(map(shape_of, varargs)):
        varargs = (varargs or (1.0,)) * len(axes)
    if len(varargs) != len(axes):
        raise TypeError(f"gradient: give one spacing, or one for each of the {len(axes)} axes.")
    results = tuple(
        ops.moveaxis(_differences(ops.moveaxis(f, each, -1), grid, edge_order), -1, each)
        for each, grid in zip(axes, varargs, strict=True)
    )
    return results[0] if len(results) == 1 else results


def _differences(f: Any, grid: Any, edge_order: int) -> Any:
    n = f.shape[-1]
    if edge_order not in (1, 2) or n <= edge_order or shape_of(grid) not in ((), (n,)):
        raise ValueError(
            f"gradient: edge_order must be 1 or 2 and below the axis's length, {n}, and the "
            f"coordinates as many. Got edge_order={edge_order}, and shape {shape_of(grid)}."
        )
    grid = grid if is_number(grid) else ops.astype(grid, float)
    widths = ops.diff(grid) if shape_of(grid) else ops.broadcast_to(grid, n - 1)
    widths = ops.astype(widths, f.dtype)
    slopes = ops.diff(f) / widths
    # The parabola through three neighbours has these slopes halfway between them.
    bend = ops.diff(slopes) / (widths[:-1] + widths[1:])
    first, last = slopes[..., :1], slopes[..., -1:]
    if edge_order == 2:
        first, last = first - bend[..., :1] * widths[0], last + bend[..., -1:] * widths[-1]
    inside = slopes[..., :-1] + bend * widths[:-1]
    if not shape_of(grid):  # central differences, which a NaN in the middle does not reach
        inside = (f[..., 2:] - f[..., :-2]) / (2 * widths[1:])
    return ops.concatenate([first, inside, last], -1)


@typed
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    """The differences of neighbours among all entries, with more entries at either end."""
    pieces = [x for x in (to_begin, ops.diff(ops.ravel(ary)), to_end) if x is not None]
    return ops.astype(ops.concatenate(pieces, None), dtype_of(ary))


@typed
def unwrap(p: Any, *, axis: int = -1, period: Any = 2 * np.pi) -> Any:
    """Angles with whole periods added, so that no step is longer than half of one."""
    turns = ops.diff(p, axis=axis, prepend=along(p, axis, slice(1))) / period
    nearest = ops.sign(turns) * ops.ceil(abs(turns) - 0.5)
    return pack(p) - period * ops.cumsum(nearest, axis)
