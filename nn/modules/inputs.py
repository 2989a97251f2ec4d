"""What layers check about their input."""

from __future__ import annotations

from autograd_core import Tensor
from autograd_core.extend import Data, shape_of

from ..checks import like
from .module import Module
from .outline import title_of


def checked_input(layer: Module, x: Data, weight: Tensor) -> Tensor:
    """x in the weight's type. Its last axis must be as long as the weight's."""
    features = weight.shape[-1]
    if type(x) is not Tensor or x.dtype != weight.dtype:
        x = like(x, weight)
    if shape_of(x)[-1:] != (features,):
        raise ValueError(
            f"{layer!r} takes rows of {features} features, got shape {shape_of(x)}. Pass an "
            f"array of shape (examples, {features}), or size the layer to fit the data."
        )
    return x


def require_shape(layer: Module, x: Data, *axes: int | str, what: str = "input") -> None:
    """Raise unless x has these axes. A number is a length, and a name allows any."""
    shape = shape_of(x)
    if len(shape) != len(axes) or any(
        isinstance(axis, int) and axis != n for axis, n in zip(axes, shape, strict=True)
    ):
        raise ValueError(
            f"{title_of(layer)} takes {what} of shape ({', '.join(map(str, axes))}), got shape "
            f"{shape}. Reshape or transpose the {what}, or size the layer to fit it."
        )
