"""Functions that are known on a grid: making one, interpolating, integrating, differencing."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ... import ops
from ...engine.operand import dtype_of, is_number, pack, shape_of
from ..indexing import along
from ..reductions import Axis, in_dtype
from ..signatures import Data, DType, typed

__all__ = [
    "ediff1d", "geomspace", "gradient", "interp", "linspace", "logspace", "trapezoid", "unwrap",
]  # fmt: skip


def linspace(
    start: Data,
    stop: Data,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DType = None,
    axis: int = 0,
) -> Any:
    """Evenly spaced points from `start` to `stop`.

    Parameters
    ----------
    retstep : bool
        If true, return the pair (points, distance between two points).
    axis : int
        If the ends are arrays, the position of the new axis.

    Examples
    --------
    >>> ag.linspace(0.0, 1.0, 3)
    array([0. , 0.5, 1. ])
    """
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
    start: Data,
    stop: Data,
    num: int = 50,
    endpoint: bool = True,
    base: Data = 10.0,
    dtype: DType = None,
    axis: int = 0,
) -> Any:
    """`base` raised to evenly spaced powers.

    Parameters
    ----------
    start, stop : numbers, or arrays that broadcast together
        The first and the last exponent.
    base : number or array
        The base.
    axis : int
        If the ends are arrays, the position of the new axis.

    Examples
    --------
    >>> ag.logspace(0.0, 2.0, 3)
    array([  1.,  10., 100.])
    """
    start = (
        ops.broadcast_to(start, np.broadcast_shapes(shape_of(start), shape_of(base)))
        if shape_of(base)
        else start
    )
    powers = ops.power(base, linspace(start, stop, num, endpoint))
    return in_dtype(ops.moveaxis(powers, 0, axis), dtype)


@typed
def geomspace(
    start: Data,
    stop: Data,
    num: int = 50,
    endpoint: bool = True,
    dtype: DType = None,
    axis: int = 0,
) -> Any:
    """Points from `start` to `stop`, with the same ratio between all neighbours.

    Parameters
    ----------
    axis : int
        If the ends are arrays, the position of the new axis.

    Examples
    --------
    >>> ag.geomspace(1.0, 8.0, 4)
    array([1., 2., 4., 8.])
    """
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
    x: Data,
    xp: Data,
    fp: Data,
    left: Data | None = None,
    right: Data | None = None,
    period: Data | None = None,
) -> Any:
    """Linear interpolation. At one of the given points, the derivative is the slope on its right.

    Parameters
    ----------
    x : array of any shape
        Where to interpolate. The result has this shape.
    xp, fp : arrays of shape (n,)
        The given points and the values there. `xp` must increase, unless there is a `period`.
    left, right : number or None
        The result below `xp[0]` and above `xp[-1]`. None means `fp[0]` and `fp[-1]`.
    period : number or None
        The period, if the function repeats. Then `left` and `right` are ignored.

    Examples
    --------
    >>> ag.interp([0.5, 3.0], [0.0, 1.0], [10.0, 20.0])
    array([15., 20.])
    """
    x, xp, fp = (ops.astype(pack(each), float) for each in (x, xp, fp))
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(
            f"interp: xp and fp must be vectors of one length, got {xp.shape} and {fp.shape}."
        )
    if period is not None:
        ops.require(period != 0, period, message="interp: the period cannot be {}.")
        period, left, right = ops.abs(period), None, None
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
def trapezoid(y: Data, x: Data | None = None, dx: Data = 1.0, axis: int = -1) -> Any:
    """The integral of y along an axis, by the trapezoid rule.

    Parameters
    ----------
    y : array
        The function's values. The result has this shape without `axis`.
    x : vector, array of y's shape, or None
        The points that the values belong to.
    dx : number
        The distance between the points, if x is None.

    Examples
    --------
    >>> print(ag.trapezoid([0.0, 1.0, 2.0]))
    2.0
    """
    if x is not None:
        dx = ops.diff(x, axis=axis if len(shape_of(x)) > 1 else 0)
        if dx.ndim == 1:
            dx = ops.moveaxis(ops.reshape(dx, (-1, *[1] * (len(shape_of(y)) - 1))), 0, axis)
    return ops.sum(dx * (along(y, axis, slice(1, None)) + along(y, axis, slice(-1))) / 2.0, axis)


def gradient(f: Data, *varargs: Data, axis: Axis = None, edge_order: int = 1) -> Any:
    """Finite differences of values on a grid. For the derivative of a function, use `grad`.

    Parameters
    ----------
    f : array
        The values.
    *varargs : numbers or vectors
        One spacing for all axes, or a spacing or the coordinates for each. The default is 1.
    edge_order : 1 or 2
        The order of accuracy at the two ends.

    Returns
    -------
    array of f's shape
        For several axes, a tuple with one such array for each.

    Examples
    --------
    >>> ag.gradient([0.0, 1.0, 4.0, 9.0])
    array([1., 2., 4., 5.])
    """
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
            f"gradient: edge_order must be 1 or 2 and below the axis's length, {n}. Coordinates "
            f"need that length too. Got edge_order={edge_order}, and shape {shape_of(grid)}."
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
def ediff1d(ary: Data, to_end: Data | None = None, to_begin: Data | None = None) -> Any:
    """The differences between neighbouring entries of the flattened array, as a vector.

    Parameters
    ----------
    to_end, to_begin : number, array or None
        Entries to put after and before the differences.

    Examples
    --------
    >>> ag.ediff1d([1, 4, 9], to_begin=0)
    array([0, 3, 5])
    """
    pieces = [x for x in (to_begin, ops.diff(ops.ravel(ary)), to_end) if x is not None]
    return ops.astype(ops.concatenate(pieces, None), dtype_of(ary))


@typed
def unwrap(p: Data, *, axis: int = -1, period: Data = 2 * np.pi) -> Any:
    """Add whole periods to angles, so that neighbours differ by at most half a period.

    Parameters
    ----------
    p : array
        The angles. The result has this shape.
    period : number
        The size of a full circle.

    Examples
    --------
    >>> ag.unwrap([350.0, 10.0], period=360)
    array([350., 370.])
    """
    cycles = ops.diff(p, axis=axis, prepend=along(p, axis, slice(1))) / period
    nearest = ops.sign(cycles) * ops.ceil(abs(cycles) - 0.5)
    return pack(p) - period * ops.cumsum(nearest, axis)
