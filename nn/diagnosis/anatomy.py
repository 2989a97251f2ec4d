"""One pass forward and backward, read as layers and activations.

They are found among the graph's ops, so `ag.relu(x @ w)` counts just as `Linear` and `ReLU` do.
"""

from __future__ import annotations

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd_core import Tensor, no_grad
from autograd_core.extend import ancestors, flatten, gradients, map_leaves

from ..training.examples import Array
from .patient import Patient

Node = Any

PRODUCTS = ("matmul", "matmul_t")
ACTIVATIONS = ("relu", "maximum", "minimum", "tanh", "sigmoid", "softplus", "where")


@dataclass
class Layer:
    """A weight that multiplies the data, or is indexed by it. A recurrence does so many times."""

    name: str
    weight: Tensor
    uses: dict[Node, Node] = field(default_factory=dict)  # each result, and the data that went in
    activations: dict[str, list[Node]] = field(default_factory=dict)  # that follow it, by op
    is_hidden: bool = False  # whether another layer follows

    def feature_axis(self, use: Node) -> int:
        """The axis of a product's features, going in and coming out: x @ w differs from w @ x."""
        return -2 if self.uses[use] is not use.parents[0] and use.ndim > 1 else -1

    def by_unit(self, nodes: list[Node]) -> Array:
        """Values that follow this layer, with a column for each unit, or each filter."""
        arrays = [np.atleast_2d(node.numpy()) for node in nodes]
        arrays = [np.moveaxis(a, 1, -1) if self.weight.ndim > 2 else a for a in arrays]
        width = arrays[0].shape[-1]
        return np.concatenate([a.reshape(-1, width) for a in arrays if a.shape[-1] == width])


class Anatomy:
    """The graph of the loss of a fresh copy, and the gradient at each of its nodes."""

    def __init__(self, patient: Patient, training: bool) -> None:
        self.patient = patient
        with patient.copy(training) as copy:
            self.copy, self.output = copy, patient.output(copy)
            value = patient.loss(copy, self.output)
            self.loss = self.blind_loss = value.item()
            with no_grad(), suppress(ValueError):  # the loss may refuse such an output
                blind = map_leaves(self._same_for_all, self.output)
                self.blind_loss = patient.loss(copy, blind).item()
        self.nodes: list[Any] = [*ancestors([value])] if value.requires_grad else []  # oldest first
        found = gradients(value, self.nodes) if value.requires_grad else []
        self.gradient: dict[Node, Any] = dict(zip(self.nodes, found, strict=True))
        outputs = [y for y in flatten(self.output)[0] if isinstance(y, Tensor)]
        self.in_model = set(ancestors(outputs))
        self.users: dict[Node, list[Node]] = defaultdict(list)
        self.layer_before: dict[Node, Layer] = {}  # for each node that a layer leads to, the last
        self.layers: list[Layer] = []
        self._find_layers()

    @property
    def has_learned(self) -> bool:
        """Whether it has halved the loss of its own mean output, as no random start does."""
        return self.loss < self.blind_loss - 0.5 * abs(self.blind_loss)

    def name(self, parameter: Tensor) -> str:
        return self.copy.names.get(parameter) or parameter.name or f"of shape {parameter.shape}"

    def _same_for_all(self, y: Any) -> Any:
        if not isinstance(y, Tensor) or y.shape[:1] != (self.patient.rows,) or y.dtype.kind != "f":
            return y
        return Tensor(np.broadcast_to(y.numpy().mean(0, dtype=float), y.shape), dtype=y.dtype)

    def _find_layers(self) -> None:
        form_of: dict[Node, Tensor] = {}  # weights, and what is made of them before any data
        layers: dict[Tensor, Layer] = {}
        age = {node: i for i, node in enumerate(self.nodes)}
        born: dict[Node, int] = {}  # the age of the use that each node last went through
        for node in self.nodes:
            for parent in node.parents:
                self.users[parent].append(node)
            fed = [parent for parent in node.parents if parent in born]
            weights = [parent for parent in node.parents if parent in form_of]
            if node.op is None:
                form_of[node] = node
            elif weights and node in self.in_model and _applies_weights(node, form_of):
                weight = form_of[weights[-1]]
                name = self.name(weight).removesuffix(".weight")
                layer = layers.setdefault(weight, Layer(name, weight))
                layer.uses[node] = node.parents[node.parents[0] is weights[-1]]
                self.layer_before[node], born[node] = layer, age[node]
            elif fed:
                last = max(fed, key=born.__getitem__)
                self.layer_before[node], born[node] = self.layer_before[last], born[last]
                if node.op.name in ACTIVATIONS and node in self.in_model:
                    self.layer_before[node].activations.setdefault(node.op.name, []).append(node)
            elif weights:
                form_of[node] = max((form_of[w] for w in weights), key=lambda w: w.ndim)
        self.layers = list(layers.values())
        inputs = [x for layer in self.layers for x in layer.uses.values() if x in born]
        self.before_a_layer = set(ancestors(inputs))
        for layer in self.layers:
            layer.is_hidden = not self.before_a_layer.isdisjoint(layer.uses)

    def gradient_size(self, layer: Layer) -> float:
        """The length of the loss's gradient in all of a layer's outputs."""
        found = [self.gradient[node] for node in layer.uses if self.gradient[node] is not None]
        return math.sqrt(sum(np.square(gradient, dtype=float).sum() for gradient in found))


def _applies_weights(node: Node, form_of: dict[Node, Tensor]) -> bool:
    if node.op.name == "getitem":  # with an array of indices, as an embedding has
        return len(node.parents) > 1 and node.parents[0].op is None and node.parents[0].ndim > 1
    if node.op.name not in PRODUCTS:
        return False
    # A product of two weights is a weight. Inputs that a normalization has scaled are not.
    return not all(x in form_of and form_of[x].size == x.size for x in node.parents)
