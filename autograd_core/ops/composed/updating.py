"""`t.at[i].set(v)` and `t.at[i].add(v)`: assignment that makes a new array."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...engine.operand import Operand, dtype_of, pack, shape_of
from ..arithmetic import add
from ..casting import astype
from ..indexing import getitem, last_write, scatter, split_index
from ..logic import keep, where
from ..shapes import broadcast_to


class at:
    """`at(x)[i].set(v)` is a copy of x with v at the index i; `.add(v)` adds v there.

    On a Tensor this is also spelt `x.at[i]`. `at(x)` takes plain arrays too.
    """

    def __init__(self, x: Any) -> None:
        self._x = pack(x)

    def __getitem__(self, key: Any) -> _Entries:
        return _Entries(self._x, key)


class _Entries:
    def __init__(self, x: Any, key: Any) -> None:
        self.x, self.key = x, key

    def set(self, values: Any) -> Any:
        """A copy with these entries replaced. Where an index repeats, the last value stays."""
        values = self._converted(values)
        if self._is_mask_for(values):
            return where(self.key, values, self.x)
        values, arrays, place = self._spread(values)
        written = scatter(np.ones(shape_of(values), np.float32), *arrays, **place) > 0
        if arrays:
            values = astype(keep(values, last_write(*arrays, **place)), dtype_of(self.x))
        return where(written, scatter(values, *arrays, **place), self.x)

    def add(self, values: Any) -> Any:
        """A copy with `values` added to these entries. Where an index repeats, all are added."""
        values = self._converted(values)
        if self._is_mask_for(values):
            return where(self.key, add(self.x, values), self.x)
        values, arrays, place = self._spread(values)
        return add(self.x, scatter(values, *arrays, **place))

    def _converted(self, values: Any) -> Any:
        values, dtype = pack(values), dtype_of(self.x)
        if dtype.kind != "f" and dtype_of(values).kind == "f":
            raise TypeError(
                f"at: an array of {dtype} cannot take floats without rounding them. "
                "Convert it with .astype(float) first."
            )
        return astype(values, dtype)

    def _is_mask_for(self, values: Any) -> bool:
        """Whether one number goes wherever a mask holds. That needs no look at the mask."""
        key = self.key
        is_mask = isinstance(key, Operand | np.ndarray) and dtype_of(key).kind == "b"
        return is_mask and shape_of(key) == shape_of(self.x) and not shape_of(values)

    def _spread(self, values: Any) -> tuple[Any, list[Any], dict[str, Any]]:
        """One value for each entry, and the arguments with which `scatter` places them."""
        pattern, arrays = split_index(self.key)
        selected = getitem(np.broadcast_to(False, shape_of(self.x)), *arrays, pattern=pattern)
        place = {"pattern": pattern, "shape": shape_of(self.x)}
        return broadcast_to(values, shape_of(selected)), arrays, place
