"""Turns a user's data into checked arrays with one example a row, and gives them to a model.

x and y may each be several arrays, in a tuple or a dict. A tuple never stands for rows.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from autograd_core import Tensor, ops
from autograd_core.extend import Variable, flatten, map_leaves, read, unflatten

from ..checks import TUPLE_RULE, Array, column_names, like, numeric
from ..modules.module import Module
from .columns import Columns, by_name, remembered_columns

Function: TypeAlias = Callable[..., Any]  # a model, a loss or a metric
Data: TypeAlias = "ArrayLike | Tensor | tuple[Data | None, ...] | Mapping[str, Data | None]"


class Examples(NamedTuple):
    """Inputs, targets and perhaps sample weights, all with the same number of rows."""

    arrays: tuple[Any, ...]  # those of x, of y, and perhaps weights, whose mean over `rows` is 1
    rows: Array  # the rows that are used, so that a split needs no copies of the arrays
    structure: Any  # how the arrays are nested in (x, y, weights)
    columns: Columns = MappingProxyType({})  # the known column names of x and y

    @staticmethod
    def of(x: Any, y: Any, weights: Array | None = None) -> Examples:
        """All the rows of arrays that have been checked."""
        arrays, structure = flatten((x, y, weights))
        return Examples(tuple(arrays), np.arange(arrays[0].shape[0]), structure)

    @property
    def is_weighted(self) -> bool:
        """Whether there are sample weights."""
        return unflatten(self.structure, self.arrays)[2] is not None

    def only(self, rows: Array) -> Examples:
        """The same data, of which only these rows are used."""
        if not self.is_weighted:
            return self._replace(rows=rows)
        *others, weights = self.arrays
        return self._replace(arrays=(*others, weights / weights[rows].mean()), rows=rows)

    def batch(self, rows: Array | slice) -> tuple[Any, Any, Any]:
        """(x, y, weights or None) of these rows."""
        return unflatten(self.structure, [array[rows] for array in self.arrays])


def examples(
    x: Data,
    y: Data | None,
    sample_weight: Data | None = None,
    prefix: str = "",
    model: Function | None = None,
    columns: Columns | None = None,
) -> Examples:
    """Check that the data are finite numbers, with as many targets and weights as inputs.

    DataFrames are put in the order of `columns`, which by default are those that the model knows.
    `prefix` goes before "x" and "y" in error messages.
    """
    lengths: dict[str, int] = {}
    columns = dict(remembered_columns(model) if columns is None else columns)

    def checked(name: str, data: Any) -> Array:
        array = table(name, data)
        lengths[name], first = len(array), next(iter(lengths), name)
        if len(array) != lengths[first]:
            hint = f" {TUPLE_RULE}" if "[" in first + name else ""
            raise ValueError(
                f"{first} has {lengths[first]} rows and {name} has {len(array)}. Give each "
                f"example one row in both.{hint}"
            )
        require_finite(name, array, getattr(data, "columns", None))
        if names := column_names(data):
            columns[name.removeprefix(prefix)] = names
        return array

    x, y = map_batch(checked, model, x, y, prefix, columns)
    if sample_weight is None:
        return Examples.of(x, y)._replace(columns=columns)
    weights = checked(prefix + "sample_weight", sample_weight)
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise ValueError(
            f"{prefix}sample_weight has shape {weights.shape} and runs from {weights.min()} to "
            f"{weights.max()}. Give {len(weights)} weights, none negative and at least one "
            "positive."
        )
    return Examples.of(x, y, weights)._replace(columns=columns).only(np.flatnonzero(weights))


def map_batch(
    f: Callable[[str, Any], Any],
    model: Function | None,
    x: Data,
    y: Data | None,
    prefix: str = "",
    columns: Columns | None = None,
) -> tuple[Any, Any]:
    """x and y with `f(name, array)` in place of each array. See `examples` for the rest."""
    known = remembered_columns(model) if columns is None else columns

    def mapped(key: str, data: Any) -> Any:
        if isinstance(data, Mapping):
            return {name: mapped(f"{key}[{name!r}]", part) for name, part in data.items()}
        if isinstance(data, tuple):
            parts = [mapped(f"{key}[{i}]", part) for i, part in enumerate(data)]
            return getattr(data, "_make", tuple)(parts)  # a named tuple keeps its class
        if data is None:
            return None
        reader = model if key[0] == "x" else None
        return f(prefix + key, by_name(prefix + key, data, known.get(key), reader))

    x = mapped("x", x)
    if not flatten(x)[0]:
        raise ValueError(f"{prefix}x has no rows: it is {x!r}. Pass one row for each example.")
    return x, mapped("y", y)


def _parameters(model: Any) -> list[inspect.Parameter]:
    """The parameters in the signature of the model's `forward`, or of the function."""
    is_usual = isinstance(model, Module) and type(model).__call__ is Module.__call__
    try:
        return list(inspect.signature(model.forward if is_usual else model).parameters.values())
    except (TypeError, ValueError):  # native code may have no signature
        return []


def apply_model(model: Function, x: Any) -> Any:
    """The model's output. Several inputs go to as many arguments, or else all to its only one."""
    if type(x) is np.ndarray or not isinstance(x, tuple | dict):
        return model(as_input(x))
    x, parameters = map_leaves(as_input, x), _parameters(model)
    kinds = [p.kind for p in parameters]
    positional = [p for p in parameters if p.kind < p.VAR_POSITIONAL]
    if isinstance(x, dict):
        is_named = x.keys() <= {p.name for p in parameters}
        takes_any_name = kinds == [inspect.Parameter.VAR_KEYWORD]
        needs_several = sum(p.default is p.empty for p in positional) > 1
        return model(**x) if is_named or takes_any_name or needs_several else model(x)
    has_room = 1 < len(x) <= len(positional) or inspect.Parameter.VAR_POSITIONAL in kinds
    return model(*x) if has_room else model(x)


def loss_of(loss: Function, output: Any, y: Any, sample_weight: Any = None) -> Any:
    """The loss of a model's output."""
    is_several = type(output) is not Tensor and isinstance(output, tuple | dict)
    if is_several and str(getattr(loss, "__module__", "")).startswith("nn.probability"):
        raise TypeError(
            f"the model returns a {type(output).__name__}, and this loss takes one array. Write a "
            "loss of the parts, such as lambda out, y: nn.mse(out[0], y[0]) + nn.mse(out[1], y[1])."
        )
    if sample_weight is None:
        return loss(output, y)
    return loss(output, y, sample_weight=sample_weight)


def batch_loss(model: Function, loss: Function, x: Any, y: Any, sample_weight: Any = None) -> Any:
    """The loss of a batch, as one tracked number."""
    value = loss_of(loss, apply_model(model, x), y, sample_weight)
    if not isinstance(value, Variable) or value.size != 1:
        raise ValueError(
            f"the loss must return a Tensor with one entry, got {value!r}. Compute it from the "
            "model's output with ag's ops, and reduce it with .mean()."
        )
    if not value.requires_grad:
        raise ValueError(
            "the loss depends on no parameter that can be trained. Unfreeze a layer, and take the "
            "step outside no_grad()."
        )
    return value


@dataclass
class _Weighted:
    """A loss in which a row's weight counts against all the data, not only against its batch.

    A loss divides by its batch's total weight, so a batch of one row would ignore its weight.
    """

    loss: Function

    def __call__(self, output: Any, target: Any, sample_weight: Array) -> Tensor:
        value = loss_of(self.loss, output, target, sample_weight)
        return value * ops.mean(like(sample_weight, value))


def weighted(loss: Function, data: Examples) -> Function:
    """The loss for batches of these data, which may have sample weights."""
    return _Weighted(loss) if data.is_weighted else loss


def as_input(rows: Any) -> Tensor:
    """The rows as a Tensor. Tensors have no float16, so that becomes float32."""
    if isinstance(rows, Tensor):
        return rows
    return Tensor(rows, dtype="float32" if getattr(rows, "dtype", None) == np.float16 else None)


def table(name: str, data: Any) -> Array:
    """An array, a list, a Tensor or a pandas object as an array of at least one row."""
    array = read(data) if isinstance(data, Tensor) else numeric(name, data)
    if not array.ndim or not len(array):
        hint = TUPLE_RULE if "[" in name else "Pass one row for each example."
        raise ValueError(f"{name} has no rows: its shape is {array.shape}. {hint}")
    return array


def pieces(count: int, *arrays: Array) -> Iterator[slice]:
    """Slices of `count` of the arrays' rows, short enough to need no large temporaries."""
    width = sum(math.prod(array.shape[1:]) for array in arrays)
    length = max(1, min(2048, 2**18 // max(1, width)))
    return (slice(start, start + length) for start in range(0, count, length))


def joined(parts: list[Any]) -> Any:
    """The outputs for several pieces of the rows, as one."""
    leaves = zip(*(flatten(part)[0] for part in parts), strict=True)
    if any(not np.ndim(leaf) for leaf in flatten(parts[0])[0]):
        if len(parts) == 1:
            return parts[0]
        raise ValueError(
            "the model returns a single number beside its rows, and that cannot be put together "
            "from a few rows at a time. Return one number for each example."
        )
    return unflatten(flatten(parts[0])[1], map(np.concatenate, leaves))


def require_finite(name: str, array: Array, columns: Any = None) -> None:
    """Raise an error with the row and the column of the first NaN or infinity, if any."""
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
