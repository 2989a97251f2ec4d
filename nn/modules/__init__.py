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
from .convolution import AvgPool2d, Conv1d, Conv2d, ConvTranspose2d, MaxPool2d
from .functional import functional_call
from .initializers import glorot, he
from .layers import MLP, Dropout, Embedding, Flatten, Linear, Sequential
from .module import Module
from .normalization import BatchNorm, LayerNorm
from .parameters import Buffer, Parameter
from .recurrent import GRU, LSTM
from .transformer import MultiheadAttention, TransformerBlock, attention

__all__ = [
    "GELU",
    "GRU",
    "LSTM",
    "MLP",
    "AvgPool2d",
    "BatchNorm",
    "Buffer",
    "ClippedLinear",
    "Conv1d",
    "Conv2d",
    "ConvTranspose2d",
    "Dropout",
    "Embedding",
    "Flatten",
    "Identity",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "MaxPool2d",
    "Module",
    "MultiheadAttention",
    "Parameter",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Tanh",
    "Threshold",
    "TransformerBlock",
    "attention",
    "functional_call",
    "glorot",
    "he",
]
