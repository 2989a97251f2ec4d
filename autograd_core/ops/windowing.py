"""Sliding windows over the last axes, and their transpose. Convolution and pooling start here."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..engine.operand import shape_of
from .defining import define
from .indexing import scatter
from .signatures import TypedOp

Lengths = tuple[int, ...]


def _windows(x: Any, size: Lengths, stride: Lengths, dilation: Lengths, edit: bool = False) -> Any:
    x = np.asarray(x)
    first = x.ndim - len(size)
    room = np.subtract(x.shape[first:], np.multiply(np.subtract(size, 1), dilation) + 1)
    if min(size + stride + dilation, default=1) < 1 or (room < 0).any():
        raise ValueError(
            f"a window of shape {size}, with stride {stride} and dilation {dilation}, does not fit "
            f"in the last axes of shape {x.shape}. Keep all three from 1 up, and pad the array or "
            "shrink the window."
        )
    steps = x.strides[first:]
    shape = (*x.shape[:first], *(room // stride + 1), *size)
    strides = (*x.strides[:first], *np.multiply(steps, stride), *np.multiply(steps, dilation))
    return as_strided(x, shape, strides, writeable=edit)


def _overlap_add(g: Any, lengths: Lengths, stride: Lengths, dilation: Lengths) -> Any:
    k = len(lengths)
    counts, size = g.shape[g.ndim - 2 * k : g.ndim - k], g.shape[g.ndim - k :]
    total = np.zeros((*g.shape[: g.ndim - 2 * k], *lengths), g.dtype)
    places = _windows(total, size, stride, dilation, edit=True)
    # `+=` needs distinct places: one whole window, or one entry of every window. Use fewer steps.
    by_entry = np.prod(size) <= np.prod(counts)
    for position in np.ndindex(size if by_entry else counts):
        key = (..., *position) if by_entry else (..., *position, *[slice(None)] * k)
        places[key] += g[key]
    return total


windows: TypedOp = define(
    "windows",
    "linear",
    _windows,
    lambda g, y, x, size, **steps: overlap_add(
        g, lengths=shape_of(x)[len(shape_of(x)) - len(size) :], **steps
    ),
    stacks=True,
    doc="`out[..., i, j] = x[..., i * stride + j * dilation]`, for each of the last axes.",
)
overlap_add: TypedOp = define(
    "overlap_add",
    "linear",
    _overlap_add,
    lambda g, y, x, lengths, **steps: windows(
        g, size=shape_of(x)[len(shape_of(x)) - len(lengths) :], **steps
    ),
    stacks=True,
    doc="Windows added into zeros, each at the place that `windows` takes it from.",
)


def _correlate(a: Any, v: Any) -> Any:
    if a.ndim == v.ndim == 1:
        return np.correlate(a, v)
    return np.einsum("...ij,...j->...i", _windows(a, v.shape[-1:], (1,), (1,)), v)


def _full_convolution(a: Any, b: Any) -> Any:
    short, long = sorted([a, b], key=lambda x: shape_of(x)[-1])
    margin, (*batch, n) = shape_of(short)[-1] - 1, shape_of(long)
    padded = scatter(long, pattern=(..., slice(margin, margin + n)), shape=(*batch, n + 2 * margin))
    return correlate(padded, short[..., ::-1])


# This is `windows(a) @ v`. It is an op because the gradient of the windows would be a matrix.
correlate: TypedOp = define(
    "correlate",
    "bilinear",
    _correlate,
    lambda g, y, a, v: _full_convolution(g, v),
    lambda g, y, a, v: correlate(a, g),
    stacks=True,
    costly=True,
    doc="`out[..., i]` is the sum over j of `a[..., i + j] * v[..., j]`.",
)
