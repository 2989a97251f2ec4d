"""Threshold networks built by hand: gates, truth tables and unions of convex polygons."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..checks import choice, column_names, plain, real, whole
from ..modules import MLP, Linear, Module, Sequential, Threshold
from ..training.columns import remember_columns
from .inputs import read_rows
from .polygons import half_planes

if TYPE_CHECKING:
    from autograd_core.extend import Picture

Model = TypeVar("Model", bound=Module)
GATES = ("and", "or", "not", "nand", "nor", "majority", "xor", "xnor")


class Layer(NamedTuple):
    """Unit i gives 1 where weights[i]·x >= thresholds[i], and 0 elsewhere."""

    weights: np.ndarray
    thresholds: np.ndarray


class ThresholdNetwork:
    """Layers of units that give 1 where w·x >= θ and 0 elsewhere, with weights set by hand.

    Parameters
    ----------
    layers : iterable of (weights, thresholds)
        For each layer, arrays of shapes (units, inputs) and (units,).
    bits : bool, default False
        Whether the inputs are 0 or 1, as those of every later layer are. `soften` uses this.

    Attributes
    ----------
    columns : list of str or None
        The names of the inputs, if the network was made from a DataFrame. Later DataFrames are
        matched to them by name.

    Examples
    --------
    >>> both = nn.perceptron.ThresholdNetwork([([[1, 1]], [2])])
    >>> both.predict([[0, 1], [1, 1]])
    array([0, 1])
    """

    columns: list[str] | None = None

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
        """Build a logic gate. It is one unit, except for "xor" and "xnor", which need two layers.

        Parameters
        ----------
        name : {"and", "or", "not", "nand", "nor", "majority", "xor", "xnor"}
            The gate. "xor" gives 1 for an odd number of ones.
        inputs : int, optional
            The number of inputs. By default two, and one for "not".

        Returns
        -------
        ThresholdNetwork

        Examples
        --------
        >>> nn.perceptron.ThresholdNetwork.gate("xor").predict([[0, 1], [1, 1]])
        array([1, 0])
        """
        name = str(name).lower()
        choice("name", name, dict.fromkeys(GATES))
        n = (1 if name == "not" else 2) if inputs is None else inputs
        whole("inputs", n)
        if name == "not" and n != 1:
            raise ValueError(f'"not" takes one input, got {n}. For more, use "nor" or "nand".')
        ones = np.ones(n)
        if name in ("xor", "xnor"):
            # Unit k fires on at least k ones, so adding and subtracting them in turn gives parity.
            counters, signs = (np.ones((n, n)), np.arange(1, n + 1)), (-1.0) ** np.arange(n)
            return cls([counters, (signs, 1) if name == "xor" else (-signs, 0)], bits=True)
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
        """Build any Boolean function, from one unit for each true row and then an OR.

        Parameters
        ----------
        rows : array_like of 0 and 1, shape (n, inputs)
            The inputs. A row that is left out gives 0.
        outputs : array_like of 0 and 1, shape (n,)
            The result for each row.

        Returns
        -------
        ThresholdNetwork

        Examples
        --------
        >>> nn.perceptron.ThresholdNetwork.from_truth_table([[0, 1], [1, 0]], [1, 1])
        <ThresholdNetwork 2-2-1>
        """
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
        # Weights of +1 on a row's ones and −1 on its zeros: only that row reaches the threshold.
        detectors = (2 * true - 1, true.sum(axis=1)) if len(true) else (0 * table[:1], np.ones(1))
        network = cls([detectors, (np.ones(len(detectors[0])), 1)], bits=True)
        network.columns = column_names(rows)
        return network

    @classmethod
    def from_polygons(cls, polygons: Iterable[ArrayLike]) -> Self:
        """Build a union of convex polygons: a unit for each edge, an AND for each polygon, an OR.

        Parameters
        ----------
        polygons : iterable of array_like, each of shape (vertices, 2)
            The vertices of each polygon, in order in either direction. The boundary is inside.

        Returns
        -------
        ThresholdNetwork

        Examples
        --------
        >>> triangle = nn.perceptron.ThresholdNetwork.from_polygons([[(0, 0), (2, 0), (0, 2)]])
        >>> triangle.predict([[0.5, 0.5], [2, 2]])
        array([1, 0])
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
        """Compute the output of every unit.

        Parameters
        ----------
        x : array_like, shape (n, inputs)
            The examples.

        Returns
        -------
        list of ndarray
            For each layer, 0s and 1s in shape (n, units).

        Examples
        --------
        >>> xor = nn.perceptron.ThresholdNetwork.gate("xor")
        >>> xor.activations([[1, 1]])
        [array([[1, 1]]), array([[0]])]
        """
        outputs = [read_rows(x, self.sizes[0], self.columns)]
        for weights, thresholds in self.layers:
            outputs.append((np.vecdot(outputs[-1][:, None], weights) >= thresholds).astype(int))
        return outputs[1:]

    def predict(self, x: ArrayLike) -> np.ndarray:
        """Compute the output of the last layer.

        Parameters
        ----------
        x : array_like, shape (n, inputs)
            The examples.

        Returns
        -------
        ndarray of 0 and 1
            Shape (n,), or (n, units) if the last layer has several units.

        Examples
        --------
        >>> xor = nn.perceptron.ThresholdNetwork.gate("xor")
        >>> xor.predict([[1, 0]])
        array([1])
        """
        outputs = self.activations(x)[-1]
        return outputs[:, 0] if self.sizes[-1] == 1 else outputs

    def to_module(self) -> Sequential:
        """Build the same network from `nn.Linear` and `nn.Threshold` layers, with biases of −θ.

        Returns
        -------
        Sequential

        Examples
        --------
        >>> xor = nn.perceptron.ThresholdNetwork.gate("xor")
        >>> len(xor.to_module())
        4
        """
        modules: list[Module] = []
        for weights, thresholds in self.layers:
            linear = Linear(weights.shape[1], len(weights), dtype="float64")
            linear.load_state_dict({"weight": weights, "bias": 0 - thresholds})
            modules += [linear, Threshold()]
        return self._with_columns(Sequential(*modules))

    def draw(
        self,
        *,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        max_units: int = 10,
    ) -> Picture:
        """Draw the units and their weights.

        Parameters
        ----------
        inputs, outputs, max_units
            As in `nn.draw_network`.

        Returns
        -------
        Picture

        Examples
        --------
        >>> picture = nn.perceptron.ThresholdNetwork.gate("and").draw(inputs=["a", "b"])
        """
        from ..plots.diagram import draw_network

        return draw_network(self.to_module(), inputs=inputs, outputs=outputs, max_units=max_units)

    def soften(self, steepness: float = 10.0, *, dtype: DTypeLike = "float32") -> MLP:
        """Build an MLP with σ(steepness·z) in place of each step, to train by gradient descent.

        Parameters
        ----------
        steepness : float, default 10
            A steeper MLP follows this network more closely, but has smaller gradients away from the
            boundaries.
        dtype : data type, default "float32"
            The type of its weights.

        Returns
        -------
        MLP
            Its output is a logit, which is above 0 for class 1.

        Examples
        --------
        >>> xor = nn.perceptron.ThresholdNetwork.gate("xor")
        >>> nn.predict(xor.soften(), [[1, 0], [1, 1]]).ravel() > 0
        array([ True, False])
        """
        real("steepness", steepness, zero=False)
        state = {}
        for k, (weights, thresholds) in enumerate(self.layers):
            if k or self.bits:
                # On bits, whole weights give whole sums. Set the step halfway between two of
                # them, or a sum that just reaches its threshold would soften to σ(0) = ½.
                is_whole = (weights == weights.round()).all(axis=1)
                thresholds = np.where(is_whole, np.ceil(thresholds) - 0.5, thresholds)
            else:  # make z the distance from the boundary, so that all edges are equally soft
                norms = np.linalg.norm(weights, axis=1)
                norms[norms == 0] = 1
                weights, thresholds = weights / norms[:, None], thresholds / norms
            state[f"{2 * k}.weight"] = steepness * weights
            state[f"{2 * k}.bias"] = -steepness * thresholds
        model = MLP(self.sizes, activation="sigmoid", dtype=dtype)
        model.load_state_dict(state)
        return self._with_columns(model)

    def _with_columns(self, model: Model) -> Model:
        """The model, which now takes a DataFrame's columns by this network's names."""
        remember_columns(model, {} if self.columns is None else {"x": list(self.columns)})
        return model

    def __repr__(self) -> str:
        return f"<ThresholdNetwork {'-'.join(map(str, self.sizes))}>"
