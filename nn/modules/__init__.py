"""What a network is made of: modules, their parameters and state, and the layers."""

from .activations import (
    GELU,
    ClippedLinear,
    Identity,
    LeakyReLU,
    ReLU,
    Sigmoid,
    Softmax,
    Softplus,
    Tanh,
    Threshold,
)
from .initializers import glorot, he
from .layers import MLP, Dropout, LayerNorm, Linear, Sequential
from .module import Buffer, Module, Parameter

__all__ = [
    "GELU",
    "MLP",
    "Buffer",
    "ClippedLinear",
    "Dropout",
    "Identity",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "Module",
    "Parameter",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Tanh",
    "Threshold",
    "glorot",
    "he",
]
