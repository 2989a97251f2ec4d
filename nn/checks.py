"""Checks of settings, and conversions of what users hand to layers and losses."""

from __future__ import annotations

import math
import reprlib
import sys
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral, Number, Real
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from autograd_core import LostGradientError, ops
from autograd_core.extend import NUMBERS, Operand, as_array

T = TypeVar("T")
Array = np.ndarray[Any, Any]
TUPLE_RULE = "A tuple means several arrays, never rows. Join rows with np.array(rows)."


def is_library(frame: FrameType) -> bool:
    """Whether the frame runs this library's code or NumPy's, and not the user's."""
    return frame.f_globals.get("__name__", "").partition(".")[0] in ("nn", "autograd_core", "numpy")


def warn(message: str) -> None:
    """A `RuntimeWarning` at the user's line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and is_library(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def whole(name: str, value: object, least: int = 1) -> int:
    """A setting that must be an integer of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    return int(value)


def real(name: str, value: object, *, below: float = math.inf, zero: bool = True) -> float:
    """A setting between 0 and `below`, as a Python float, which never widens float32."""
    if not isinstance(value, Real) or not 0 <= float(value) < below or not (zero or value):
        interval = f"{'[' if zero else '('}0, {below:g})"
        raise ValueError(f"{name} must be a number in {interval}, got {value!r}.")
    return float(value)


def choice(name: str, value: object, options: Mapping[str, T]) -> T:
    """The option that a setting names."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return options[value]


def refuse_gaps(name: str, data: Any) -> None:
    """Refuse entries that are marked as absent: an array would hold some number in their place."""
    if type(data) is np.ndarray:
        return
    if "numpy.ma" in sys.modules and _is_masked(data):
        raise TypeError(
            f"{name} is a masked array, and the values that it hides would be used. Drop those "
            "rows, or pass its .filled(value)."
        )
    if not hasattr(data, "isna"):
        return
    columns = getattr(data, "columns", None)
    dtypes = [data.dtype] if columns is None else data.dtypes
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return  # NumPy's types mark a missing value with NaN, which stays NaN
    for row, *column in np.argwhere(np.asarray(data.isna()))[:1].tolist():
        place = f"row {row}"
        if columns is not None:
            place += f", column {column[0]} ({columns[column[0]]!r})"
        elif getattr(data, "name", None) is not None:
            place += f" of the column {data.name!r}"
        raise ValueError(
            f"{name} has a missing value (NaN) at {place}, counting from 0. Drop that row with "
            ".dropna(), or fill it in with .fillna(value)."
        )


def _is_masked(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return any(_is_masked(row) for row in data if type(row) not in NUMBERS)
    return isinstance(data, np.ndarray) and np.ma.is_masked(data)


def _refuse_sparse(name: str, data: Any) -> None:
    if hasattr(type(data), "nnz"):
        raise TypeError(f"{name} is a sparse matrix. Make it dense with .toarray().")


def plain(name: str, data: Any) -> Array:
    """`np.asarray(data)`, unless that would lose a mask, a missing entry or a sparse matrix."""
    _refuse_sparse(name, data)
    refuse_gaps(name, data)
    return np.asarray(data)


def numeric(name: str, data: Any) -> Array:
    """`plain(name, data)` as real numbers."""
    if type(data) is np.ndarray and data.dtype.kind in "fiub":
        return data
    _refuse_sparse(name, data)
    refuse_gaps(name, data)
    if is_frame(data):
        return _frame_as_array(name, data)
    try:
        array = np.asarray(data)
        data = array if isinstance(data, np.ndarray) else data  # drops an empty mask
        return as_array(array.astype(float) if array.dtype == object else data)
    except LostGradientError:
        raise
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{name} must hold numbers, in rows of one length ({error}). Turn names into class "
            "indices with np.unique(names, return_inverse=True)."
        ) from None


def is_frame(data: object) -> bool:
    """Whether the data are a pandas DataFrame. This does not import pandas."""
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def _frame_as_array(name: str, frame: Any) -> Array:
    """A DataFrame's numbers, in one type. Any other column is refused by its name."""
    dtypes = []
    for position, (label, dtype) in enumerate(frame.dtypes.items()):
        if not isinstance(dtype, np.dtype) or dtype.kind not in "fiub":
            dtype = _type_of_numbers(f"{name}'s column {label!r}", frame.iloc[:, position])
        dtypes.append(dtype)
    # With no type given, pandas would make a Python object of each entry next to a bool column.
    return frame.to_numpy(np.result_type(*set(dtypes)) if dtypes else float)


def _type_of_numbers(name: str, column: Any) -> np.dtype[Any]:
    """The NumPy type for a column whose own type does not say that it holds numbers."""
    values = np.asarray(column)
    if values.dtype.kind in "fiub":
        return values.dtype
    for row, value in enumerate(column):
        if not (value is None or isinstance(value, Number | np.bool)) or isinstance(value, complex):
            raise TypeError(
                f"{name} must hold numbers, and has {value!r} in row {row}, counting from 0. Drop "
                "the column, or convert it: pd.get_dummies encodes categories, "
                'pd.read_csv(..., decimal=",") reads decimal commas, and a date can become a '
                "number of days."
            )
    return np.dtype(float)


def column_names(data: Any) -> list[str] | None:
    """The labels of a DataFrame's columns as text, or None for any other data."""
    return [str(label) for label in data.columns] if is_frame(data) else None


def in_column_order(name: str, data: Any, names: Sequence[str] | None) -> Any:
    """The columns of a DataFrame that have these names, in this order. Other columns are left out.

    A Series that has any of the names in its index counts as one row. Data without labels are
    returned as they are, and so are all data if `names` is None.
    """
    if names is None or "pandas" not in sys.modules:
        return data
    labels = column_names(data)
    if labels is None and isinstance(data, sys.modules["pandas"].Series):
        labels = list(data.index) if data.index.isin(names).any() else None
    if labels is None or labels == list(names):
        return data
    counts = Counter(labels)
    if missing := [label for label in names if label not in counts]:
        raise ValueError(
            f"{name} lacks the columns {reprlib.repr(missing)}, which the model was fitted on; it "
            f"has {reprlib.repr(labels)}. Add or rename them. To match columns by position "
            "instead, pass its .to_numpy()."
        )
    if repeated := [n for n, count in Counter(names).items() if max(count, counts[n]) > 1]:
        raise ValueError(
            f"{name} cannot be matched by name, because several columns are called {repeated}. "
            "Give each column its own name, or pass the columns exactly as they were fitted."
        )
    position = {label: i for i, label in enumerate(labels)}
    return data.take([position[label] for label in names], axis=data.ndim - 1)


def operand(x: Any) -> Any:
    """x in a form that ops take: lists and pandas objects become arrays."""
    if type(x) is np.ndarray and x.dtype.kind in "fiub":
        return x
    if isinstance(x, Operand) or type(x) in NUMBERS:
        return x
    if isinstance(x, tuple) and any(getattr(part, "ndim", 0) for part in x):
        raise TypeError(f"expected one array, got a tuple of {len(x)} arrays. {TUPLE_RULE}")
    if isinstance(x, list | tuple):  # `as_array` has the right error for a list of Tensors
        refuse_gaps("an argument", x)
        return as_array(x)
    return numeric("an argument", x) if hasattr(x, "shape") else as_array(x)


def floats(x: Any) -> Any:
    """`operand(x)`, with integers and booleans turned into floats."""
    x = operand(x)
    if type(x) in NUMBERS:
        return float(x)
    return x if x.dtype.kind == "f" else ops.astype(x, "float64")


def like(x: Any, model: Any) -> Any:
    """`operand(x)` in the precision of `model`, so that it does not widen a float32 result."""
    x = operand(x)
    if type(x) in NUMBERS or type(model) in NUMBERS:
        return floats(x)
    return x if x.dtype == model.dtype else ops.astype(x, model.dtype)
