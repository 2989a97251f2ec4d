"""An object whose code we do not read, such as a DataFrame, seen as the bytes of its pickle."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, MutableSequence
from typing import Any

from .facts import ATOMS, Fact


class Pickled(Fact):
    """Its `parts` that are `apart` go by identity. `old` is None if it has no pickle."""

    def __init__(self, holder: Any, apart: Callable[[Any], bool]) -> None:
        self._apart = apart
        self.parts: dict[int, Any] = {}
        super().__init__(holder)

    def read(self) -> bytes | None:
        file, self._meetings = io.BytesIO(), 0
        try:
            _Pickler(file, self._leave_out).dump(self.holder)
        except Exception:  # whatever the object's own code raises
            return None
        return file.getvalue()

    def _leave_out(self, x: Any) -> int | None:
        self._meetings += x is self.holder
        if type(x) in ATOMS or x is self.holder or not self._apart(x):
            return None
        self.parts[id(x)] = x
        return id(x)

    def now(self, key: Any) -> Any:
        return list(self.parts.values())

    def restore(self, key: Any) -> None:
        if self._meetings > 1:  # its parts lead back to it, and a copy's would lead to the copy
            return
        copy = _Unpickler(io.BytesIO(self.old), self.parts.get).load()  # our own bytes
        if isinstance(copy, io.StringIO | io.BytesIO):
            self.holder.__setstate__(copy.__getstate__())
        elif hasattr(copy, "__dict__"):
            object.__setattr__(self.holder, "__dict__", vars(copy))
        elif isinstance(copy, MutableSequence):
            self.holder[:] = copy


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, leave_out: Callable[[Any], int | None]) -> None:
        super().__init__(file, 4)
        self._leave_out = leave_out

    def persistent_id(self, x: Any) -> int | None:
        return self._leave_out(x)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, find: Callable[[int], Any]) -> None:
        super().__init__(file)
        self._find = find

    def persistent_load(self, number: int) -> Any:
        return self._find(number)
