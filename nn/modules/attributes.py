"""What `forward` keeps in plain attributes, outside parameters and buffers.

`self.mean = 0.9 * self.mean + ...` is state that a checkpoint needs. `self.out = h` is not, and a
fresh model has no place for it. Nothing declares either, so these functions look for the signs.
"""

from __future__ import annotations

import zlib
from typing import Any, TypeGuard

import numpy as np

from autograd_core import Tensor

from ..checks import Array


def is_numbers(x: Any) -> TypeGuard[Array]:
    return isinstance(x, np.ndarray) and x.dtype.kind in "fiub"


def fingerprint(x: Any) -> Any:
    """Changes with an array's entries, or with those of the arrays in a container."""
    if is_numbers(x):
        return x.shape, x.dtype.str, zlib.crc32(np.ascontiguousarray(x).reshape(-1).data)
    if isinstance(x, list | tuple | dict):
        parts = x.values() if isinstance(x, dict) else x
        return [fingerprint(part) for part in parts if is_numbers(part)] if x else EMPTY
    return TENSOR if isinstance(x, Tensor) else None


EMPTY, TENSOR = "an empty container", "a Tensor"


def assigned_names(module: object) -> tuple[frozenset[str], frozenset[str]]:
    """The attributes that the class's `__init__` assigns, and those that its other methods do."""
    import dis

    at_first: set[str] = set()
    later: set[str] = set()
    theirs = [cls for cls in type(module).__mro__ if not cls.__module__.startswith("nn.")]
    for name, method in (pair for cls in theirs for pair in vars(cls).items()):
        code = getattr(getattr(method, "__wrapped__", method), "__code__", None)
        if code is not None:
            builds = name == "__init__" or {"Parameter", "requires_grad"} & {*code.co_names}
            stores = (i.argval for i in dis.get_instructions(code) if i.opname == "STORE_ATTR")
            (at_first if builds else later).update(stores)
    return frozenset(at_first), frozenset(later)
