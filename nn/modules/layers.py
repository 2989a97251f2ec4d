"""Layers, and networks that chain them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.extend import assign, dtype_of, keep, matmul_t, read, require, shape_of, uniform

from ..checks import choice, floats, operand, real, whole
from .activations import BY_NAME, GELU, Identity, LeakyReLU, ReLU, Softplus
from .initializers import Initializer, initial
from .inputs import rows
from .module import Module, Parameter, RandomKey

Layer = Callable[[Any], Any]


class Linear(Module):
    """`x @ weight.T + bias`, with one row of `weight` for each neuron. The bias starts at 0.

    `init` is "glorot", "he" or a function of (shape, random generator).
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        init: str | Initializer = "glorot",
        seed: Any = None,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.in_features = whole("in_features", in_features)
        self.out_features = whole("out_features", out_features)
        shape = (self.out_features, self.in_features)
        self.weight = Parameter(initial(init, shape, seed), dtype)
        self.bias = Parameter(np.zeros(out_features), dtype) if bias else None

    def forward(self, x: Any) -> Tensor:
        product = matmul_t(rows(self, x, self.weight, self.weight.shape[1]), self.weight)
        return product if self.bias is None else product + self.bias

    @staticmethod
    def _size(in_features: int, out_features: int, **_: object) -> int:
        return in_features * out_features

    def _settings(self) -> str:
        return f"{self.in_features}, {self.out_features}" + ", bias=False" * (self.bias is None)


class Embedding(Module):
    """A table with one learned row for each of `count` things. Index i gives `weight[i]`.

    >>> Embedding(10, 4)([[3, 0, 3]]).shape
    (1, 3, 4)
    """

    def __init__(
        self, count: int, width: int, *, seed: Any = None, dtype: DTypeLike = "float32"
    ) -> None:
        self.count, self.width = whole("count", count), whole("width", width)
        self.weight = Parameter(np.random.default_rng(seed).normal(size=(count, width)), dtype)

    def forward(self, x: Any) -> Tensor:
        x = operand(x)
        valid = ag.logical_and(x >= 0, x < self.count)
        if dtype_of(x).kind == "f":  # as a column of a table of floats is
            valid = ag.logical_and(valid, x == ag.floor(x))
        message = (
            f"{self!r}: index {{}}, in input of shape {shape_of(x)}, is out of range for a "
            f"weight of shape {self.weight.shape}. Pass whole numbers from 0 to {self.count - 1}, "
            "or raise count."
        )
        require(valid, x, message=message)
        return self.weight[ag.astype(x, "int64")]

    @staticmethod
    def _size(count: int, width: int, **_: object) -> int:
        return count * width

    def _settings(self) -> str:
        return f"{self.count}, {self.width}"


class Flatten(Module):
    """Puts all of an example's entries in one row: (batch, ...) becomes (batch, features)."""

    def forward(self, x: Any) -> Tensor:
        x = operand(x)
        shape = shape_of(x)
        if len(shape) < 2:
            raise ValueError(
                f"{self!r} takes input of shape (batch, ...), got shape {shape}. For a single "
                "example, add the batch's axis with x[None]."
            )
        return ag.reshape(x, (shape[0], math.prod(shape[1:])))


class Dropout(Module):
    """In training, zeroes each entry with probability `p`, and scales the rest to keep the mean."""

    def __init__(self, p: float = 0.5, *, seed: Any = None) -> None:
        self.p = real("p", p, below=1)
        self.key = RandomKey(np.random.default_rng(seed).integers(2**62))

    def forward(self, x: Any) -> Tensor:
        if not self.training or self.p == 0:
            return x
        x, key = floats(x), read(self.key)
        kept = uniform(key, shape=shape_of(x)) >= self.p
        assign(self.key, key + 1)
        return keep(x, kept) * (1 / (1 - self.p))

    def _settings(self) -> str:
        return f"{self.p:g}"


class Sequential(Module):
    """Layers applied one after another. It iterates, indexes and slices like a tuple of them."""

    def __init__(self, *layers: Layer) -> None:
        for layer in layers:
            if not callable(layer) or isinstance(layer, type):
                raise TypeError(
                    f"Sequential takes modules or functions, got {layer!r}. Write "
                    "Sequential(nn.Linear(2, 3), nn.ReLU()), or Sequential(*layers) for a list."
                )
        self.layers = layers

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def _attributes(self) -> Iterable[tuple[Any, Any]]:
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


class MLP(Sequential):
    """A multilayer perceptron. `sizes` counts the inputs, each hidden layer's units, the outputs.

    `activation` and `output` are names or modules. By default the outputs are linear: logits, for
    a classifier. Layers before a ReLU or its like get He's initialisation and the rest Glorot's,
    unless `init` says otherwise. `dropout` follows each hidden activation.

    >>> MLP([2, 3, 1], "tanh")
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
        seed: Any = None,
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
        unit, last = _unit("activation", activation), _unit("output", output)
        rectifies = isinstance(unit, ReLU | LeakyReLU | GELU | Softplus)
        hidden_init = init or ("he" if rectifies else "glorot")
        rng = np.random.default_rng(seed)
        layers: list[Layer] = []
        for inputs, outputs in pairwise(widths[:-1]):
            layers.append(Linear(inputs, outputs, init=hidden_init, seed=rng, dtype=dtype))
            layers.append(deepcopy(unit))
            if dropout:
                layers.append(Dropout(dropout, seed=rng))
        layers.append(Linear(widths[-2], widths[-1], init=init or "glorot", seed=rng, dtype=dtype))
        super().__init__(*layers, *([] if isinstance(last, Identity) else [last]))


def _unit(name: str, unit: Any) -> Layer:
    unit = unit if callable(unit) else choice(name, unit, BY_NAME)
    return unit() if isinstance(unit, type) else unit
