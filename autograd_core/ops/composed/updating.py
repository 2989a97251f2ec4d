"""`t.at[i].set(v)` and `t.at[i].add(v)`: assignment that makes a new array."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...engine.operand import Operand, dtype_of, pack, shape_of
from ..arithmetic import add
from ..casting import astype
from ..indexing import picked_shape, put, split_index
from ..logic import where
from ..shapes import broadcast_to, reshape


class at:
    """Assignment that makes a new array, and leaves x as it is.

    `at(x)[index].set(values)` is a copy of x with the values at that index, and `.add(values)`
    adds them there. The values broadcast to `x[index]`. For a Tensor you can also write `x.at`.

    Parameters
    ----------
    x : array of any shape
        A Tensor or a plain array.

    Examples
    --------
    >>> ag.at(np.zeros(3))[1].set(5.0)
    array([0., 5., 0.])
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
        return self._put(self._converted(values), adds=False)

    def add(self, values: Any) -> Any:
        """A copy with `values` added to these entries. Where an index repeats, all are added."""
        return self._put(self._converted(values), adds=True)

    def _converted(self, values: Any) -> Any:
        values, dtype = pack(values), dtype_of(self.x)
        if dtype.kind != "f" and dtype_of(values).kind == "f":
            raise TypeError(
                f"at: an array of {dtype} cannot take floats without rounding them. "
                "Convert it with .astype(float) first."
            )
        return astype(values, dtype)

    def _is_mask_for(self, values: Any) -> bool:
        """Whether this sets one number at a mask. `where` can do that, also for a traced mask."""
        key = self.key
        is_mask = isinstance(key, Operand | np.ndarray) and dtype_of(key).kind == "b"
        return is_mask and shape_of(key) == shape_of(self.x) and not shape_of(values)

    def _put(self, values: Any, adds: bool) -> Any:
        if self._is_mask_for(values):
            return where(self.key, add(self.x, values) if adds else values, self.x)
        pattern, arrays = split_index(self.key)
        shape = picked_shape(shape_of(self.x), pattern, arrays)
        extra = len(shape_of(values)) - len(shape)
        if extra > 0 and shape_of(values)[:extra] == (1,) * extra:  # NumPy drops these axes
            values = reshape(values, shape_of(values)[extra:])
        if shape_of(values) != shape:
            values = broadcast_to(values, shape)
        return put(self.x, values, *arrays, pattern=pattern, adds=adds)
