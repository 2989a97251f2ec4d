"""Users' data as arrays with one example a row: checked, and never copied whole."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import as_array
from autograd_core.tracing import state

Array = np.ndarray[Any, Any]


class Examples(NamedTuple):
    arrays: tuple[Array, ...]  # x, y and perhaps weights, whose mean over `rows` is 1
    rows: Array  # the rows that count: a split takes no copies of the arrays

    def only(self, rows: Array) -> Examples:
        if len(self.arrays) == 2:
            return Examples(self.arrays, rows)
        x, y, weights = self.arrays
        return Examples((x, y, weights / weights[rows].mean()), rows)


def examples(x: Any, y: Any, sample_weight: Any = None, prefix: str = "") -> Examples:
    """Check that the data are finite numbers, with as many targets and weights as inputs."""
    given = {"x": x, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    arrays = [table(prefix + name, data) for name, data in given.items()]
    count = len(arrays[0])
    for (name, data), array in zip(given.items(), arrays, strict=True):
        if len(array) != count:
            raise ValueError(
                f"{prefix}x has {count} rows and {prefix}{name} has {len(array)}. Give each "
                "example one row in both."
            )
        require_finite(prefix + name, array, getattr(data, "columns", None))
    if sample_weight is None:
        return Examples(tuple(arrays), np.arange(count))
    weights = arrays[2]
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise ValueError(
            f"{prefix}sample_weight has shape {weights.shape} and runs from {weights.min()} to "
            f"{weights.max()}. Give {count} weights, none negative and at least one positive."
        )
    return Examples(tuple(arrays), np.arange(count)).only(np.flatnonzero(weights))


def table(name: str, data: Any) -> Array:
    """An array, a list, a Tensor or a pandas object as an array of at least one row."""
    try:
        array = state.read(data) if isinstance(data, Tensor) else np.asanyarray(data)
        if array.dtype == object and hasattr(data, "iloc"):  # columns of mixed or nullable types
            array = data.astype("Float64").to_numpy(float, na_value=np.nan)
        elif array.dtype == object:
            array = array.astype(float)
        array = as_array(array)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{name} must hold numbers, in rows of one length ({error}). Turn names into class "
            "indices with np.unique(names, return_inverse=True), and sparse data with .toarray()."
        ) from None
    if not array.ndim or not len(array):
        raise ValueError(f"{name} has no rows: its shape is {array.shape}. Pass one an example.")
    return array


def pieces(count: int, array: Array) -> Iterator[slice]:
    """Slices of `count` of the array's rows, short enough to need no large temporaries."""
    length = max(1, min(2048, 2**18 // max(1, math.prod(array.shape[1:]))))
    return (slice(start, start + length) for start in range(0, count, length))


def require_finite(name: str, array: Array, columns: Any = None) -> None:
    if array.dtype.kind != "f":
        return
    for piece in pieces(len(array), array):
        finite = np.isfinite(array[piece])
        if not finite.all():
            row, *column = np.argwhere(~finite)[0].tolist()
            row += piece.start
            value = array[(row, *column)]
            place = f"row {row}"
            if column:
                place += f", column {column[0] if len(column) == 1 else tuple(column)}"
            if columns is not None:
                place += f" ({columns[column[0]]!r})"
            raise ValueError(
                f"{name} has {'NaN' if np.isnan(value) else value} at {place}, counting from 0. "
                "Drop that row, or fill in the value."
            )
