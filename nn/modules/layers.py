"""Layers, and networks that chain them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import (
    Data,
    assign,
    dtype_of,
    keep,
    matmul_t,
    read,
    require,
    shape_of,
    uniform,
)

from ..checks import choice, floats, operand, real, whole
from ..seeds import Seed, generator
from .activations import BY_NAME, GELU, Identity, LeakyReLU, ReLU, Softplus
from .initializers import Initializer, initial
from .inputs import checked_input
from .module import Module
from .parameters import Parameter, RandomKey

Layer = Callable[[Any], Any]


class Linear(Module):
    """A fully connected layer: `x @ weight.T + bias`, for x of shape (..., in_features).

    Parameters
    ----------
    in_features, out_features : int
        The number of inputs, and of neurons. `weight` has one row for each neuron, so its shape is
        (out_features, in_features).
    bias : bool
        Whether to add `bias`, which has shape (out_features,) and starts at 0.
    init : str or callable
        How the weights start: "glorot", "he", or a function of (shape, random generator).
    seed : int or numpy.random.Generator, optional
        Fixes the starting weights.
    dtype : data type
        "float32" or "float64". The input is converted to it.

    Examples
    --------
    >>> nn.Linear(4, 3)(np.ones((10, 4))).shape
    (10, 3)
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        init: str | Initializer = "glorot",
        seed: Seed = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.in_features = whole("in_features", in_features)
        self.out_features = whole("out_features", out_features)
        shape = (self.out_features, self.in_features)
        self.weight = Parameter(initial(init, shape, seed), dtype)
        self.bias = Parameter(np.zeros(out_features), dtype) if bias else None

    def forward(self, x: Data) -> Tensor:
        x = checked_input(self, x, self.weight)
        y = matmul_t(x, self.weight)  # x @ weight.T, as one op
        return y if self.bias is None else y + self.bias

    @staticmethod
    def _size(in_features: int, out_features: int, **_: object) -> int:
        return in_features * out_features

    def _settings(self) -> str:
        outputs, inputs = self.weight.shape
        return f"{inputs}, {outputs}" + ", bias=False" * (self.bias is None)


class Embedding(Module):
    """A table with one learned row for each word, or other thing. Index i gives `weight[i]`.

    Parameters
    ----------
    count : int
        The number of rows. The input holds whole numbers from 0 to count − 1, in any shape.
    width : int
        The length of a row. The output has the input's shape, and then this axis.
    seed : int or numpy.random.Generator, optional
        Fixes the starting weights.
    dtype : data type
        "float32" or "float64".

    Examples
    --------
    >>> nn.Embedding(10, 4)([[3, 0, 3]]).shape
    (1, 3, 4)
    """

    def __init__(
        self, count: int, width: int, *, seed: Seed = None, dtype: DTypeLike = "float32"
    ) -> None:
        self.count, self.width = whole("count", count), whole("width", width)
        self.weight = Parameter(generator(seed).normal(size=(count, width)), dtype)

    def forward(self, x: Data) -> Tensor:
        index, count = operand(x), self.weight.shape[0]
        valid = ag.logical_and(index >= 0, index < count)
        if dtype_of(index).kind == "f":  # as a column of a table of floats is
            valid = ag.logical_and(valid, index == ag.floor(index))
        message = (
            f"{self!r}: index {{}}, in input of shape {shape_of(index)}, is out of range for a "
            f"weight of shape {self.weight.shape}. Pass whole numbers from 0 to {count - 1}, "
            "or raise count."
        )
        require(valid, index, message=message)
        return self.weight[ag.astype(index, "int64")]

    @staticmethod
    def _size(count: int, width: int, **_: object) -> int:
        return count * width

    def _settings(self) -> str:
        return f"{self.count}, {self.width}"


class Flatten(Module):
    """Puts all of an example's entries in one row: (batch, ...) becomes (batch, features).

    Examples
    --------
    >>> nn.Flatten()(np.ones((5, 2, 3))).shape
    (5, 6)
    """

    def forward(self, x: Data) -> Tensor:
        x = operand(x)
        shape = shape_of(x)
        if len(shape) < 2:
            raise ValueError(
                f"{self!r} takes input of shape (batch, ...), got shape {shape}. For a single "
                "example, add the batch's axis with x[None]."
            )
        return ag.reshape(x, (shape[0], math.prod(shape[1:])))


class Dropout(Module):
    """In training mode, sets entries to 0 at random, and scales the others to keep the mean.

    In evaluation mode it returns its input.

    Parameters
    ----------
    p : float
        The probability that an entry is set to 0. It must be below 1.
    seed : int or numpy.random.Generator, optional
        Fixes which entries are chosen.

    Examples
    --------
    >>> sorted(set(nn.Dropout(0.5, seed=0)(ag.Tensor(np.ones(100))).tolist()))
    [0.0, 2.0]
    """

    def __init__(self, p: float = 0.5, *, seed: Seed = None) -> None:
        self.p = real("p", p, below=1)
        self.key = RandomKey(generator(seed).integers(2**62))

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        x, key = floats(x), read(self.key)
        kept = uniform(key, shape=shape_of(x)) >= self.p
        assign(self.key, key + 1)
        return keep(x, kept) * (1 / (1 - self.p))

    def _settings(self) -> str:
        return f"{self.p:g}"


class Sequential(Module):
    """Layers that are applied one after another. Read and edit it like a list.

    An optimizer holds the parameters that it was given, so make a new one after an edit.

    Parameters
    ----------
    *layers : Module or function
        Each takes the output of the one before it.

    Examples
    --------
    >>> model = nn.Sequential(nn.Linear(2, 3), ag.tanh, nn.Linear(3, 1))
    >>> model(np.ones((5, 2))).shape, model[0]
    ((5, 1), Linear(2, 3))
    >>> model[-1] = nn.Linear(3, 4)
    >>> model(np.ones((5, 2))).shape
    (5, 4)
    """

    def __init__(self, *layers: Layer) -> None:
        self._set_layers(layers)

    def _set_layers(self, layers: Sequence[Layer]) -> None:
        for layer in layers:
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(
                    f"Sequential takes modules or functions, got {layer!r}. Write "
                    "Sequential(nn.Linear(2, 3), nn.ReLU()), or Sequential(*layers) for a list."
                )
        self.layers = tuple(layers)

    def forward(self, x: object) -> object:
        for layer in self.layers:
            x = layer(x)
        return x

    def _attributes(self) -> Iterable[tuple[str | int, object]]:
        others = dict(vars(self))
        return [*enumerate(others.pop("layers", ())), *others.items()]

    def _key(self, name: str) -> str:
        return "" if name == "layers" else name

    def __len__(self) -> int:
        return len(self.layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self.layers[index]
        part = Sequential()
        vars(part)["layers"] = self.layers[index]  # the parameters keep their names in the whole
        return part

    def __setitem__(self, index: int | slice, layer: Layer | Iterable[Layer]) -> None:
        layers: list[Any] = list(self.layers)
        layers[index] = layer  # type: ignore[index]
        self._set_layers(layers)

    def __delitem__(self, index: int | slice) -> None:
        layers = list(self.layers)
        del layers[index]
        self._set_layers(layers)

    def insert(self, index: int, layer: Layer) -> Self:
        """Put a layer before position `index`. The later layers get new keys in `state_dict`.

        Parameters
        ----------
        index : int
            The position that the layer will have.
        layer : Module or function
            The new layer.

        Returns
        -------
        Sequential
            This model.

        Examples
        --------
        >>> nn.MLP([2, 3]).insert(0, nn.Flatten())[0]
        Flatten()
        """
        self[index:index] = [layer]
        return self

    def append(self, layer: Layer) -> Self:
        """Put a layer at the end.

        Parameters
        ----------
        layer : Module or function
            The new layer.

        Returns
        -------
        Sequential
            This model.

        Examples
        --------
        >>> len(nn.MLP([2, 3]).append(nn.Softmax()))
        2
        """
        return self.insert(len(self), layer)


class MLP(Sequential):
    """A multilayer perceptron: `Linear` layers with an activation between them.

    Parameters
    ----------
    sizes : sequence of int
        The number of inputs, of units in each hidden layer, and of outputs.
    activation : str, Module or function
        What follows each hidden layer, such as "relu", "tanh" or "gelu".
    seed : int or numpy.random.Generator, optional
        Fixes the starting weights and the dropout.
    dtype : data type
        "float32" or "float64". The input is converted to it.
    output : str, Module or function
        What follows the last layer. By default nothing does, so a classifier gives logits.
    dropout : float
        If above 0, a `Dropout` with this probability follows each hidden activation.
    init : str or callable, optional
        As in `Linear`. By default "he" before a ReLU or a similar activation, and else "glorot".

    Examples
    --------
    >>> nn.MLP([2, 3, 1], "tanh")
    MLP(
      0: Linear(2, 3)
      1: Tanh()
      2: Linear(3, 1)
    )
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Layer = "relu",
        seed: Seed = None,
        dtype: DTypeLike = "float32",
        *,
        output: str | Layer = "linear",
        dropout: float = 0.0,
        init: str | Initializer | None = None,
    ) -> None:
        if np.ndim(sizes) != 1 or len(sizes) < 2:
            raise ValueError(
                f"MLP: sizes must list at least the inputs and the outputs, as in [64, 32, 10]; "
                f"got {sizes!r}."
            )
        widths = [whole("each of an MLP's sizes", size) for size in sizes]
        unit, last = activation_from("activation", activation), activation_from("output", output)
        rectifies = isinstance(unit, ReLU | LeakyReLU | GELU | Softplus)
        hidden_init = init or ("he" if rectifies else "glorot")
        rng = generator(seed)
        layers: list[Layer] = []
        for inputs, outputs in pairwise(widths[:-1]):
            layers.append(Linear(inputs, outputs, init=hidden_init, seed=rng, dtype=dtype))
            layers.append(deepcopy(unit))
            if dropout:
                layers.append(Dropout(dropout, seed=rng))
        layers.append(Linear(widths[-2], widths[-1], init=init or "glorot", seed=rng, dtype=dtype))
        super().__init__(*layers, *([] if isinstance(last, Identity) else [last]))


def activation_from(name: str, given: str | Layer) -> Layer:
    """An activation, from its name, its class or itself."""
    unit: Any = given if callable(given) else choice(name, given, BY_NAME)
    return unit() if isinstance(unit, type) else unit
