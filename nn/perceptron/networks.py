"""Threshold networks built by hand: gates, truth tables and unions of convex polygons."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..checks import plain
from ..modules import MLP, Linear, Module, Sequential, Threshold
from .inputs import check_choice, check_count, check_positive, read_rows
from .polygons import half_planes

GATES = ("and", "or", "not", "nand", "nor", "majority", "xor", "xnor")


class Layer(NamedTuple):
    """Unit i gives 1 where weights[i]·x >= thresholds[i], and 0 elsewhere."""

    weights: np.ndarray
    thresholds: np.ndarray


class ThresholdNetwork:
    """Layers of units that each give 1 where w·x >= θ and 0 elsewhere, with weights set by hand.

    `layers` holds a pair (weights, thresholds) for each layer, with one row of weights a unit.
    `bits` says that the inputs are 0 or 1, as those of every later layer are; `soften` uses it.
    """

    def __init__(self, layers: Iterable[tuple[ArrayLike, ArrayLike]], *, bits: bool = False):
        self.bits = bits
        self.layers: list[Layer] = []
        for k, (weights, thresholds) in enumerate(layers):
            w, theta = np.array(weights, float, ndmin=2), np.array(thresholds, float, ndmin=1)
            inputs = len(self.layers[-1].weights) if k else w.shape[1]
            if w.shape != (*theta.shape, inputs) or w.size == 0:
                raise ValueError(
                    f"Layer {k} has {inputs} inputs, and needs weights of shape (units, {inputs}) "
                    f"and thresholds of shape (units,), got {w.shape} and {theta.shape}."
                )
            if not (np.isfinite(w).all() and np.isfinite(theta).all()):
                raise ValueError(f"Layer {k} holds NaN or infinity. Use finite numbers.")
            self.layers.append(Layer(w, theta))
        if not self.layers:
            raise ValueError("layers is empty. Give at least one pair (weights, thresholds).")

    @classmethod
    def gate(cls, name: str, inputs: int | None = None) -> Self:
        """The gate "and", "or", "not", "nand", "nor", "majority", "xor" or "xnor".

        It has two `inputs` by default, and "not" has one. Each gate is one unit, but for "xor"
        (an odd number of ones) and "xnor", which no single unit can compute.
        """
        name = str(name).lower()
        check_choice("name", name, GATES)
        n = (1 if name == "not" else 2) if inputs is None else inputs
        check_count("inputs", n)
        if name == "not" and n != 1:
            raise ValueError(f'"not" takes one input, got {n}. For more, use "nor" or "nand".')
        ones = np.ones(n)
        if name in ("xor", "xnor"):
            # Unit k fires on at least k ones, so adding and subtracting them in turn gives parity.
            counters, in_turn = (np.ones((n, n)), np.arange(1, n + 1)), (-1.0) ** np.arange(n)
            return cls([counters, (in_turn, 1) if name == "xor" else (-in_turn, 0)], bits=True)
        units = {
            "and": (ones, n),
            "or": (ones, 1),
            "majority": (ones, n // 2 + 1),
            "nand": (-ones, 1 - n),
            "nor": (-ones, 0),
            "not": (-ones, 0),
        }
        return cls([units[name]], bits=True)

    @classmethod
    def from_truth_table(cls, rows: ArrayLike, outputs: ArrayLike) -> Self:
        """Any Boolean function: one unit for each true row, then OR. Rows left out give 0."""
        table, results = read_rows(rows), plain("outputs", outputs)
        if results.shape != (len(table),):
            raise ValueError(
                f"outputs must hold one bit a row, shape ({len(table)},), got {results.shape}."
            )
        for name, values in (("rows", table), ("outputs", results)):
            if others := values[~np.isin(values, (0, 1))].tolist():
                raise ValueError(f"{name} must hold only 0 and 1, got {others[0]!r}.")
        true = np.unique(table[results == 1], axis=0)
        if both := set(map(tuple, true)) & set(map(tuple, table[results == 0])):
            raise ValueError(
                f"The row {[int(bit) for bit in min(both)]} has both outputs, 0 and 1. Keep one."
            )
        # Weights of +1 on a row's ones and −1 on its zeros reach its count of ones on it alone.
        detectors = (2 * true - 1, true.sum(axis=1)) if len(true) else (0 * table[:1], np.ones(1))
        return cls([detectors, (np.ones(len(detectors[0])), 1)], bits=True)

    @classmethod
    def from_polygons(cls, polygons: Iterable[ArrayLike]) -> Self:
        """A union of convex polygons: one unit an edge, AND for each polygon, and OR of several.

        A polygon is its vertices (x, y) in order, in either winding. Its boundary is inside.
        """
        edges = [half_planes(vertices, f"Polygon {k}") for k, vertices in enumerate(polygons)]
        if not edges:
            raise ValueError("polygons is empty. Give at least one list of vertices (x, y).")
        normals, offsets = zip(*edges, strict=True)
        counts = [len(offset) for offset in offsets]
        layers: list[tuple[ArrayLike, ArrayLike]] = [
            (np.concatenate(normals), np.concatenate(offsets)),
            (np.repeat(np.eye(len(edges)), counts, axis=1), counts),
        ]
        return cls(layers if len(edges) == 1 else [*layers, (np.ones(len(edges)), 1)])

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, and then of units in each layer."""
        return [self.layers[0].weights.shape[1], *(len(layer.weights) for layer in self.layers)]

    def activations(self, x: ArrayLike) -> list[np.ndarray]:
        """What every unit gives on each row of `x`: an array of 0 and 1 for each layer."""
        outputs = [read_rows(x, self.sizes[0])]
        for weights, thresholds in self.layers:
            outputs.append((np.vecdot(outputs[-1][:, None], weights) >= thresholds).astype(int))
        return outputs[1:]

    def predict(self, x: ArrayLike) -> np.ndarray:
        """0 or 1 for each row of `x`; a column for each unit, if the last layer has several."""
        outputs = self.activations(x)[-1]
        return outputs[:, 0] if self.sizes[-1] == 1 else outputs

    def to_module(self) -> Sequential:
        """The same network as `nn.Linear` and `nn.Threshold` layers, with biases of −θ."""
        modules: list[Module] = []
        for weights, thresholds in self.layers:
            linear = Linear(weights.shape[1], len(weights), dtype="float64")
            linear.load_state_dict({"weight": weights, "bias": 0 - thresholds})
            modules += [linear, Threshold()]
        return Sequential(*modules)

    def draw(self, **options: Any) -> Any:
        """A picture of the units and their weights. The options are those of `nn.draw_network`."""
        from ..plots.diagram import draw_network

        return draw_network(self.to_module(), **options)

    def soften(self, steepness: float = 10.0, *, dtype: Any = "float32") -> MLP:
        """An `nn.MLP` with σ(steepness·z) in place of each step, to train by gradient descent.

        Its output is a logit, above 0 for 1. The steeper it is, the closer it follows this
        network, and the smaller its gradients are away from the boundaries.
        """
        check_positive("steepness", steepness)
        state = {}
        for k, (weights, thresholds) in enumerate(self.layers):
            if k or self.bits:
                # On bits, whole weights give whole sums. Set the step halfway between two of
                # them, or a sum that just reaches its threshold would soften to σ(0) = ½.
                whole = (weights == weights.round()).all(axis=1)
                thresholds = np.where(whole, np.ceil(thresholds) - 0.5, thresholds)
            else:  # make z the distance from the boundary, so that all edges are equally soft
                lengths = np.linalg.norm(weights, axis=1)
                lengths[lengths == 0] = 1
                weights, thresholds = weights / lengths[:, None], thresholds / lengths
            state[f"{2 * k}.weight"] = steepness * weights
            state[f"{2 * k}.bias"] = -steepness * thresholds
        model = MLP(self.sizes, activation="sigmoid", dtype=dtype)
        model.load_state_dict(state)
        return model

    def __repr__(self) -> str:
        return f"<ThresholdNetwork {'-'.join(map(str, self.sizes))}>"
