"""Reading and replacing a Tensor's array in a way that `jit` can compile.

Optimizers and layers with a state are written with these. They pass arrays around with no
copies, so a caller must not edit an array that it has read or assigned.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..engine.mode import PLAIN, current_mode
from ..tensors.tensor import Tensor


def read(tensor: Tensor) -> Any:
    """The Tensor's array, or its tracer under `jit`.

    Parameters
    ----------
    tensor : Tensor
        Of any shape.
    """
    return tensor._read()


def read_grad(tensor: Tensor) -> Any:
    """The Tensor's gradient, or None.

    Parameters
    ----------
    tensor : Tensor
        Of any shape.
    """
    tensor._lent_grad = None
    return tensor._gradient_holder().grad


def assign(tensor: Tensor, array: Any) -> None:
    """Replace the Tensor's array. Graphs that were built before keep the old one.

    Parameters
    ----------
    tensor : Tensor
        A leaf, such as a weight.
    array : array or tracer, of the Tensor's shape and type
        The new entries.
    """
    old = tensor._data
    if array.shape != old.shape or array.dtype != old.dtype:
        raise ValueError(
            f"assign: the tensor holds {old.dtype} of shape {old.shape}, got {array.dtype} of "
            f"shape {array.shape}. Convert the new array to match."
        )
    if tensor._view is not None:
        raise ValueError("assign: the tensor is a view. Assign to its base, or write t[...] = v.")
    tracer = current_mode().tracer
    if tracer is None:
        tensor._set_data(np.asarray(array, order="C"))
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
