"""Layers, and networks that chain them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np

from autograd_core import Tensor, ops
from autograd_core.extend import shape_of
from autograd_core.tracing import state

from ..checks import choice, floats, like, real, whole
from .activations import BY_NAME, GELU, Identity, LeakyReLU, ReLU, Softplus
from .initializers import glorot, he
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
        init: str | Callable[..., Any] = "glorot",
        seed: Any = None,
        dtype: Any = "float32",
    ) -> None:
        self.in_features = whole("in_features", in_features)
        self.out_features = whole("out_features", out_features)
        draw = init if callable(init) else choice("init", init, {"glorot": glorot, "he": he})
        shape = (self.out_features, self.in_features)
        self.weight = Parameter(draw(shape, np.random.default_rng(seed)), dtype)
        self.bias = Parameter(np.zeros(out_features), dtype) if bias else None

    def forward(self, x: Any) -> Any:
        product = ops.matmul_t(_rows(self, x, self.weight, self.in_features), self.weight)
        return product if self.bias is None else product + self.bias

    def _settings(self) -> str:
        return f"{self.in_features}, {self.out_features}" + ", bias=False" * (self.bias is None)


class LayerNorm(Module):
    """Standardises each row to mean 0 and variance 1, then applies a learned scale and shift."""

    def __init__(self, features: int, eps: float = 1e-5, *, dtype: Any = "float32") -> None:
        self.features, self.eps = whole("features", features), real("eps", eps)
        self.weight = Parameter(np.ones(features), dtype)
        self.bias = Parameter(np.zeros(features), dtype)

    def forward(self, x: Any) -> Any:
        x = _rows(self, x, self.weight, self.features)
        centred = x - ops.mean(x, -1, keepdims=True)
        variance = ops.mean(ops.square(centred), -1, keepdims=True)
        return centred / ops.sqrt(variance + self.eps) * self.weight + self.bias

    def _settings(self) -> str:
        return str(self.features)


def _rows(layer: Module, x: Any, weight: Tensor, features: int) -> Any:
    """x in the weight's precision, if its rows have the length that the layer takes."""
    if type(x) is not Tensor or x.dtype != weight.dtype:
        x = like(x, weight)
    if shape_of(x)[-1:] != (features,):
        raise ValueError(
            f"{layer!r} takes rows of {features} features, got shape {shape_of(x)}. Pass an "
            f"array of shape (examples, {features}), or size the layer to fit the data."
        )
    return x


class Dropout(Module):
    """In training, zeroes each entry with probability `p`, and scales the rest to keep the mean."""

    def __init__(self, p: float = 0.5, *, seed: Any = None) -> None:
        self.p = real("p", p, below=1)
        self.key = RandomKey(np.random.default_rng(seed).integers(2**62))

    def forward(self, x: Any) -> Any:
        if not self.training or self.p == 0:
            return x
        x, key = floats(x), state.read(self.key)
        kept = ops.uniform(key, shape=shape_of(x)) >= self.p
        state.assign(self.key, key + 1)
        return ops.keep(x, kept) * (1 / (1 - self.p))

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
        dtype: Any = "float32",
        *,
        output: str | Layer = "linear",
        dropout: float = 0.0,
        init: str | Callable[..., Any] | None = None,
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
