"""Users' data as arrays with one example a row: checked, and never copied whole.

x and y may each be several arrays, in a tuple or a dict.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from autograd_core import Tensor
from autograd_core.extend import Variable, flatten, map_leaves, read, shape_of, unflatten

from ..checks import Array, numeric
from ..modules.layers import Sequential
from ..modules.module import Module

Loss = Callable[..., Any]
MOST_INPUTS = 16  # a longer tuple of arrays of one shape is rows, unless y shows that it is not


class Examples(NamedTuple):
    arrays: tuple[Any, ...]  # those of x, of y, and perhaps weights, whose mean over `rows` is 1
    rows: Array  # the rows that count: a split takes no copies of the arrays
    structure: Any  # how the arrays nest in (x, y, weights)

    @staticmethod
    def of(x: Any, y: Any, weights: Any = None) -> Examples:
        """All the rows of arrays that have been checked."""
        arrays, structure = flatten((x, y, weights))
        return Examples(tuple(arrays), np.arange(arrays[0].shape[0]), structure)

    @property
    def is_weighted(self) -> bool:
        return unflatten(self.structure, self.arrays)[2] is not None

    def only(self, rows: Array) -> Examples:
        if not self.is_weighted:
            return self._replace(rows=rows)
        *others, weights = self.arrays
        return Examples((*others, weights / weights[rows].mean()), rows, self.structure)

    def batch(self, rows: Any) -> tuple[Any, Any, Any]:
        """(x, y, weights or None) of these rows."""
        return unflatten(self.structure, [array[rows] for array in self.arrays])


def examples(
    x: Any, y: Any, sample_weight: Any = None, prefix: str = "", model: Any = None
) -> Examples:
    """Check that the data are finite numbers, with as many targets and weights as inputs."""
    named: dict[str, Array] = {}

    def checked(name: str, data: Any) -> Array:
        named[name] = array = table(name, data)
        first = next(iter(named))
        if len(array) != len(named[first]):
            raise ValueError(
                f"{first} has {len(named[first])} rows and {name} has {len(array)}. Give each "
                "example one row in both."
            )
        require_finite(name, array, getattr(data, "columns", None))
        return array

    x, y = map_batch(checked, model, x, y, prefix)
    if sample_weight is None:
        return Examples.of(x, y)
    weights = checked(prefix + "sample_weight", sample_weight)
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise ValueError(
            f"{prefix}sample_weight has shape {weights.shape} and runs from {weights.min()} to "
            f"{weights.max()}. Give {len(weights)} weights, none negative and at least one "
            "positive."
        )
    return Examples.of(x, y, weights).only(np.flatnonzero(weights))


def map_batch(
    f: Callable[[str, Any], Any], model: Any, x: Any, y: Any, prefix: str = ""
) -> tuple[Any, Any]:
    """x and y with `f(name, array)` in place of each of their arrays. y may be None."""

    def mapped(name: str, data: Any, several: bool) -> Any:
        if not several:
            return f(name, data)
        pairs = data.items() if isinstance(data, Mapping) else enumerate(data)
        parts = {
            key: None if part is None else mapped(f"{name}[{key!r}]", part, _is_several(part))
            for key, part in pairs
        }
        return parts if isinstance(data, Mapping) else getattr(data, "_make", tuple)(parts.values())

    if isinstance(x, tuple | list) and _takes_several(model):
        x, several = x if isinstance(x, tuple) else tuple(x), True
    else:
        several = _is_several(x, y) and not (_is_stack(x) and _takes_one_array(model))
    are_pairs = isinstance(x, tuple) and not several and isinstance(y, tuple) and len(x) == len(y)
    x = mapped(prefix + "x", x, several)
    if not (arrays := flatten(x)[0]):
        raise ValueError(f"{prefix}x has no rows: it is {x!r}. Pass one an example.")
    several = not are_pairs and _is_several(y, arrays[0])
    return x, None if y is None else mapped(prefix + "y", y, several)


def _is_several(data: Any, other: Any = None) -> bool:
    """Whether `data` is several arrays. A tuple may also be rows, as `zip(*pairs)` gives them."""
    if not isinstance(data, tuple):
        return isinstance(data, Mapping)
    if any(isinstance(part, Mapping) for part in data):
        return True
    if not any(getattr(part, "ndim", 0) for part in data):
        return False
    if not _is_stack(data):
        return True
    if hasattr(other, "__len__") and shape_of(other) != () and not _is_several(other):
        return len(data[0]) == len(other) or len(data) != len(other)
    return len(data) <= MOST_INPUTS


def _is_stack(data: Any) -> bool:
    shapes = {getattr(part, "shape", None) for part in data}
    return isinstance(data, tuple) and len(shapes) == 1 and None not in shapes


def _takes_one_array(model: Any) -> bool:
    while type(model) is Sequential and len(model):
        model = model[0]
    return type(model).__module__.startswith("nn.")


def _parameters(model: Any) -> list[inspect.Parameter]:
    is_usual = isinstance(model, Module) and type(model).__call__ is Module.__call__
    try:
        return list(inspect.signature(model.forward if is_usual else model).parameters.values())
    except (TypeError, ValueError):  # it does not say
        return []


def _takes_several(model: Any) -> bool:
    return sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in _parameters(model)) > 1


def apply_model(model: Callable[..., Any], x: Any) -> Any:
    """The model's output. Several inputs go to as many arguments, or else all to the one."""
    if not isinstance(x, tuple | dict):
        return model(as_input(x))
    x, parameters = map_leaves(as_input, x), _parameters(model)
    kinds = [p.kind for p in parameters]
    if isinstance(x, dict):
        is_named = x.keys() <= {p.name for p in parameters} or kinds == [_Kind.VAR_KEYWORD]
        return model(**x) if is_named or _takes_several(model) else model(x)
    places = sum(kind < _Kind.VAR_POSITIONAL for kind in kinds)
    has_room = 1 < len(x) <= places or _Kind.VAR_POSITIONAL in kinds
    return model(*x) if has_room else model(x)


_Kind = inspect.Parameter


def loss_of(loss: Loss, output: Any, y: Any, sample_weight: Any = None) -> Any:
    """The loss of a model's output."""
    is_ours = str(getattr(loss, "__module__", "")).startswith("nn.probability")
    if is_ours and isinstance(output, tuple | dict):
        raise TypeError(
            f"the model returns a {type(output).__name__}, and this loss takes one array. Write a "
            "loss of the parts, such as lambda out, y: nn.mse(out[0], y[0]) + nn.mse(out[1], y[1])."
        )
    if sample_weight is None:
        return loss(output, y)
    return loss(output, y, sample_weight=sample_weight)


def batch_loss(model: Any, loss: Loss, x: Any, y: Any, sample_weight: Any = None) -> Any:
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


def as_input(rows: Any) -> Tensor:
    """Rows as a Tensor, which has no half precision."""
    if isinstance(rows, Tensor):
        return rows
    return Tensor(rows, dtype="float32" if getattr(rows, "dtype", None) == np.float16 else None)


def table(name: str, data: Any) -> Array:
    """An array, a list, a Tensor or a pandas object as an array of at least one row."""
    array = read(data) if isinstance(data, Tensor) else numeric(name, data)
    if not array.ndim or not len(array):
        raise ValueError(f"{name} has no rows: its shape is {array.shape}. Pass one an example.")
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
