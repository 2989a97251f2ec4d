"""Turn the user's data into arrays, or say what is wrong with them."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..checks import in_column_order, is_frame, numeric, plain


def read_rows(
    x: ArrayLike, features: int | None = None, columns: list[str] | None = None
) -> np.ndarray:
    """`x` as a finite matrix in row order. float32 stays as it is; the rest becomes float64.

    Of a DataFrame it takes the named `columns`, in that order.
    """
    x = in_column_order("x", x, columns)
    try:
        rows = numeric("x", x) if is_frame(x) else plain("x", x)
        if rows.dtype.kind not in "biufO":
            raise TypeError(f"its dtype is {rows.dtype}")
        rows = np.asarray(rows, np.float32 if rows.dtype == np.float32 else np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"x must be rows of real numbers, all of one length: {error}") from None
    if rows.ndim != 2 or rows.size == 0:
        fix = " Use np.reshape(x, (-1, 1)) for one feature, or [x] for one example."
        raise ValueError(
            f"x must have shape (examples, features) with at least one of each, got {rows.shape}."
            + (fix if rows.ndim == 1 and rows.size else "")
        )
    if features is not None and rows.shape[1] != features:
        raise ValueError(
            f"x must have {features} features, as the weights do, got {rows.shape[1]}."
        )
    with np.errstate(all="ignore"):  # one pass, and no array of flags as large as x
        unusable = ~np.isfinite(np.vecdot(rows, rows))
    if unusable.any():
        raise ValueError(
            f"Row {unusable.argmax()} of x holds NaN, infinity or a number too large to square in "
            f"{rows.dtype}. Drop the row, fill it in or rescale x."
        )
    return rows


def read_labels(y: ArrayLike, examples: int) -> np.ndarray:
    """`y` as a vector with one label for each example."""
    labels = plain("y", y)
    if labels.shape != (examples,):
        raise ValueError(
            f"y must hold one label for each row of x, shape ({examples},), got {labels.shape}."
            + (" Use np.ravel(y)." if labels.size == examples else "")
        )
    return labels


def find_classes(labels: np.ndarray, who: str, *, only_two: bool) -> np.ndarray:
    """The distinct labels, sorted. Of two, the second is the positive class."""
    try:
        classes = np.unique(labels)
    except TypeError:
        raise ValueError(
            "y mixes labels that cannot be ordered, such as strings and missing values. "
            "Give every row a label of the same type."
        ) from None
    if (classes != classes).any():
        raise ValueError("y holds NaN. Drop the rows that have no label.")
    if len(classes) == 1:
        raise ValueError(
            f"{who} needs examples of two classes, but y has only one class, "
            f"{classes.tolist()[0]!r}. There is nothing to separate: add examples of another."
        )
    if len(classes) > 2 and classes.dtype.kind == "f" and (classes != classes.round()).any():
        raise ValueError(
            f"{who} needs class labels, but y has {len(classes)} continuous values. "
            "Turn them into classes, such as y > 0."
        )
    if len(classes) > 2 and only_two:
        raise ValueError(
            f"{who} needs two classes, but y has {len(classes)}. "
            f"Set one against the rest, such as y == {classes.tolist()[0]!r}."
        )
    return classes


def to_signs(labels: np.ndarray, positive: Hashable, dtype: DTypeLike = np.float64) -> np.ndarray:
    """+1 for the positive class and −1 for the rest."""
    return np.where(labels == positive, 1, -1).astype(dtype)


def read_two_classes(x: ArrayLike, y: ArrayLike, who: str) -> tuple[np.ndarray, np.ndarray]:
    """float64 rows, and their labels as ±1."""
    rows = read_rows(x).astype(np.float64, copy=False)
    labels = read_labels(y, len(rows))
    return rows, to_signs(labels, find_classes(labels, who, only_two=True)[1])


def with_one(x: np.ndarray) -> np.ndarray:
    """`x` with the constant input 1 appended, whose weight is the bias."""
    return np.column_stack([x, np.ones(len(x), x.dtype)])
