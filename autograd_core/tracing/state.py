"""Reading and replacing a tensor's array in a way that `jit` can compile.

Optimizers and layers with a memory are written with these. They pass arrays around with no
copies, so a caller must not edit an array that it has read or assigned.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.graph import KEPT
from ..engine.mode import PLAIN, current_mode
from ..engine.operand import NOTES
from ..tensors.tensor import Tensor


def read(tensor: Tensor) -> Any:
    """The tensor's array, or its traced stand-in under `jit`."""
    return tensor._read()


def read_grad(tensor: Tensor) -> Any:
    """The tensor's gradient, or None."""
    tensor._lent_grad = None
    return tensor._grad


def assign(tensor: Tensor, array: Any) -> None:
    """Replace the tensor's array. Graphs that were built before keep the old one."""
    old = tensor._data
    if array.shape != old.shape or array.dtype != old.dtype:
        raise ValueError(
            f"assign: the tensor holds {old.dtype} of shape {old.shape}, got {array.dtype} of "
            f"shape {array.shape}. Convert the new array to match."
        )
    if (notes := NOTES.get()) is not None:
        notes.assigned = True
    tracer = current_mode().tracer
    if tracer is None:
        tensor._data, tensor._sharing = np.asarray(array, order="C"), KEPT
    else:
        tracer.write(tensor, array)


def is_tracing() -> bool:
    """Whether the running code is being traced into a program, so that its values are unknown."""
    return current_mode().tracer is not None


def is_differentiating() -> bool:
    """Whether the running code is inside a function that `grad` or its like is recording."""
    return current_mode().transforming and current_mode().recording


def is_plain() -> bool:
    """Whether this thread is outside every trace, transform, watcher and `no_grad`."""
    return current_mode() is PLAIN
