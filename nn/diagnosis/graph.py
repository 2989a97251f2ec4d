"""One forward and backward pass, with the layers and activations that its graph contains.

We find them among the graph's ops, so `ag.relu(x @ w)` is treated like `Linear` and `ReLU`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd_core import Tensor, no_grad
from autograd_core.extend import ancestors, flatten, gradients, map_leaves

from ..checks import Array
from .experiment import Experiment

Node = Any  # a Tensor of the graph; its `op` and `parents` depend on what kind of node it is

PRODUCTS = ("matmul", "matmul_t")
ACTIVATIONS = ("relu", "maximum", "minimum", "tanh", "sigmoid", "softplus", "where")


@dataclass
class Layer:
    """A weight that multiplies the data, or is indexed by it. A recurrent layer has many uses."""

    name: str
    weight: Tensor
    uses: dict[Node, Node] = field(default_factory=dict)  # maps each result to its input
    activations: dict[str, list[Node]] = field(default_factory=dict)  # those after it, by op name
    is_hidden: bool = False  # whether another layer follows

    @property
    def is_product(self) -> bool:
        """Whether the layer is a matrix product, and not a lookup as in an embedding."""
        return next(iter(self.uses)).op.name in PRODUCTS

    @property
    def inputs(self) -> int:
        """The number of terms that each unit of a matrix product adds up."""
        left, right = next(iter(self.uses)).parents
        return int(left.shape[-1] if left is not None else right.shape[0])

    def feature_axis(self, use: Node) -> int:
        """The axis of the features in a product's input and result: x @ w differs from w @ x."""
        return -2 if self.uses[use] is not use.parents[0] and use.ndim > 1 else -1

    def by_unit(self, nodes: list[Node]) -> Array:
        """The values of nodes after this layer, with one column for each unit or filter."""
        arrays = [np.atleast_2d(node.numpy()) for node in nodes]
        arrays = [np.moveaxis(a, 1, -1) if self.weight.ndim > 2 else a for a in arrays]
        width = arrays[0].shape[-1]
        return np.concatenate([a.reshape(-1, width) for a in arrays if a.shape[-1] == width])


class LossGraph:
    """The graph of the loss of a new copy of the model, and the gradient at each of its nodes."""

    def __init__(self, experiment: Experiment, training: bool) -> None:
        self.experiment = experiment
        with experiment.copy(training) as copy:
            self.copy, self.output = copy, experiment.output(copy)
            # Do this first, so that the loss's graph lists the same Tensors for these nodes.
            outputs = [y for y in flatten(self.output)[0] if isinstance(y, Tensor)]
            self.in_model = set(ancestors(outputs))
            constant = map_leaves(self._same_for_all, self.output)  # before the loss can edit it
            value = experiment.loss(copy, self.output)
            # The baseline is the loss of giving the mean output for every example.
            self.loss = self.baseline_loss = value.item()
            with no_grad(), suppress(ValueError):  # the loss may refuse such an output
                self.baseline_loss = experiment.loss(copy, constant).item()
        self.nodes: list[Any] = [*ancestors([value])] if value.requires_grad else []  # oldest first
        found = gradients(value, self.nodes) if value.requires_grad else []
        self.gradient: dict[Node, Any] = dict(zip(self.nodes, found, strict=True))
        self.users: dict[Node, list[Node]] = defaultdict(list)
        self.layer_before: dict[Node, Layer] = {}  # the last layer on the way to each node
        self.layers: list[Layer] = []
        self._find_layers()

    @property
    def has_learned(self) -> bool:
        """Whether the loss is below half of the baseline, which random weights never achieve."""
        return self.loss < self.baseline_loss - 0.5 * abs(self.baseline_loss)

    def first_inputs(self) -> Iterator[tuple[Layer, Array]]:
        """Each layer that multiplies the data first, and its input with one column per feature."""
        for layer in self.layers:
            node, source = next(iter(layer.uses.items()))
            if layer.is_product and source is not None and source not in self.layer_before:
                table = np.moveaxis(np.atleast_2d(source.numpy()), layer.feature_axis(node), -1)
                yield layer, table.reshape(-1, table.shape[-1]).astype(float)

    def name(self, parameter: Tensor) -> str:
        """What a message calls this parameter."""
        return self.copy.names.get(parameter) or parameter.name or f"of shape {parameter.shape}"

    def _same_for_all(self, y: object) -> object:
        """An output with its mean over the examples in every row."""
        if (
            not isinstance(y, Tensor)
            or y.shape[:1] != (self.experiment.rows,)
            or y.dtype.kind != "f"
        ):
            return y
        return Tensor(np.broadcast_to(y.numpy().mean(0, dtype=float), y.shape), dtype=y.dtype)

    def _find_layers(self) -> None:
        """Go through the nodes from oldest to newest, and record which layer each one follows."""
        form_of: dict[Node, Tensor] = {}  # the weight behind each node that uses no data
        layers: dict[Tensor, Layer] = {}
        age = {node: i for i, node in enumerate(self.nodes)}
        born: dict[Node, int] = {}  # the age of the last layer's result on the way to each node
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
        """The norm of the loss's gradient with respect to all of a layer's outputs."""
        found = [self.gradient[node] for node in layer.uses if self.gradient[node] is not None]
        return math.sqrt(sum(np.square(gradient, dtype=float).sum() for gradient in found))


def _applies_weights(node: Node, form_of: dict[Node, Tensor]) -> bool:
    """Whether this node is the result of a layer."""
    if node.op.name == "getitem":  # with an array of indices, as an embedding has
        return len(node.parents) > 1 and node.parents[0].op is None and node.parents[0].ndim > 1
    if node.op.name not in PRODUCTS:
        return False
    # A product of two weights is not a layer. But data that a normalization has scaled are data.
    return not all(x in form_of and form_of[x].size == x.size for x in node.parents)
