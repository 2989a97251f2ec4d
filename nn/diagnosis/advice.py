"""The fixes that several faults share. Each is offered only if the measurements support it."""

from __future__ import annotations

import math

import numpy as np

from .experiment import rms
from .graph import Layer, LossGraph

LARGE_INPUT = 2  # inputs of this size already push units towards the flat part of their curve
WRONG_SCALE = 1.25  # weights this far from the usual size change the gradient in every layer


NORMALISE = "Put an nn.LayerNorm(width) after each hidden activation."


def standardise(start: LossGraph) -> str:
    """How to standardise the inputs, with a formula that is safe for a constant feature."""
    x, axes = start.experiment.x, "axis=0"
    if isinstance(x, np.ndarray) and x.ndim > 2:
        # A convolution has one feature for each channel. Other layers read the last axis.
        features = 1 if start.layers[0].weight.ndim > 2 else x.ndim - 1
        axes = f"axis={tuple(i for i in range(x.ndim) if i != features)}, keepdims=True"
    return (
        f"Standardise the inputs: compute `mean = x.mean({axes})` and `std = np.where("
        f"x.min({axes}) < x.max({axes}), x.std({axes}), 1)` on the training data, and then use "
        "`x = (x - mean) / std` on all data."
    )


def initialise(start: LossGraph) -> str:
    """How to choose new initial weights that suit this model's activations."""
    init = "he" if any(map(_has_relu, start.layers)) else "glorot"
    return (
        f"Start again with biases of 0, and with random weights from `nn.{init}((outputs, "
        f'inputs))`, which a layer uses if you give it init="{init}".'
    )


def standardise_or_initialise(start: LossGraph) -> str:
    """The fix for units whose inputs are too far from 0."""
    if not any(rms(table) > LARGE_INPUT for _, table in start.first_inputs()):
        return initialise(start)
    return f"{standardise(start)} {initialise(start)}"


def weight_scale(start: LossGraph) -> float:
    """The size of the weights divided by the size that keeps the signal constant, on average."""
    ratios = [
        rms(layer.weight.numpy()) / math.sqrt((2 if _has_relu(layer) else 1) / layer.inputs)
        for layer in start.layers
        if layer.is_product
    ]
    return float(np.exp(np.mean(np.log(ratios)))) if ratios else 1.0


def _has_relu(layer: Layer) -> bool:
    """Whether a ReLU, or an activation like it, follows this layer."""
    return not layer.activations.keys().isdisjoint({"relu", "maximum", "softplus", "where"})
