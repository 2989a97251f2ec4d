"""Train hidden threshold units with PLA, by trying every choice of their labels."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import product, repeat

import numpy as np
from numpy.typing import ArrayLike

from ..checks import column_names, whole
from .inputs import read_two_classes
from .networks import Layer, ThresholdNetwork
from .pla import pla, separates


@dataclass(frozen=True, eq=False)
class HiddenLabelSearch:
    """What `search_hidden_labels` found.

    Attributes
    ----------
    tried, total : int
        How many labellings were tried, and how many there are.
    labels : ndarray of 0 and 1, shape (n, hidden), or None
        The labelling that worked, if one did.
    network : ThresholdNetwork or None
        The network that was learned from it. It gives 1 for the second of the two classes.

    Examples
    --------
    >>> bits, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> search = nn.perceptron.search_hidden_labels(bits, xor)
    >>> search.found, search.tried, search.total
    (True, 24, 256)
    """

    tried: int
    total: int
    labels: np.ndarray | None = None
    network: ThresholdNetwork | None = None

    @property
    def found(self) -> bool:
        """Whether some labelling gave a network that fits every example."""
        return self.network is not None


def search_hidden_labels(
    x: ArrayLike, y: ArrayLike, hidden: int = 2, *, max_epochs: int = 200, limit: int = 2**20
) -> HiddenLabelSearch:
    """Try each labelling of a hidden layer until the perceptron rule can learn every unit.

    Parameters
    ----------
    x : array_like, shape (n, features)
        The examples, one in each row.
    y : array_like, shape (n,)
        Their labels, of two classes.
    hidden : int, default 2
        The number of hidden units. H units on n examples have 2^(nH) labellings.
    max_epochs : int, default 200
        A unit that is not learned in this many epochs counts as impossible to learn.
    limit : int, default 2**20
        A search with more labellings than this is refused.

    Returns
    -------
    HiddenLabelSearch

    Examples
    --------
    >>> bits, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> search = nn.perceptron.search_hidden_labels(bits, xor)
    >>> search.network.predict(bits)
    array([0, 1, 1, 0])
    """
    rows, signs = read_two_classes(x, y, "search_hidden_labels")
    for name, value in (("hidden", hidden), ("max_epochs", max_epochs), ("limit", limit)):
        whole(name, value)
    bits = len(rows) * int(hidden)
    if bits >= int(limit).bit_length():
        raise ValueError(
            f"{hidden} hidden units on {len(rows)} examples have 2^{bits} labellings, more than "
            f"limit={limit:,}. Use fewer of either, or a rule that needs no hidden labels: "
            "Madaline, or gradient descent on an MLP."
        )

    def learn(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray | None:
        weights = np.zeros(inputs.shape[1] + 1)
        for _ in pla(inputs, targets, weights, repeat(None, max_epochs)):
            pass
        return weights if separates(inputs, targets, weights) else None

    # The same small problems come up again and again, so each is solved once.
    @cache
    def hidden_unit(column: tuple[int, ...]) -> np.ndarray | None:
        return learn(rows, 2.0 * np.array(column) - 1)

    @cache
    def output_unit(table: frozenset[tuple[tuple[int, ...], float]]) -> np.ndarray | None:
        codes, targets = zip(*sorted(table), strict=True)
        if len(set(codes)) < len(codes):  # two classes share a code, and no unit can separate them
            return None
        return learn(np.array(codes, float), np.array(targets))

    wanted = signs.tolist()
    for tried, flat in enumerate(product((0, 1), repeat=bits), start=1):
        columns = [flat[start : start + len(rows)] for start in range(0, bits, len(rows))]
        output = output_unit(frozenset(zip(zip(*columns, strict=True), wanted, strict=True)))
        if output is not None and all(hidden_unit(column) is not None for column in columns):
            layers = [np.array([hidden_unit(column) for column in columns]), output[None]]
            network = ThresholdNetwork(Layer(w[:, :-1], 0 - w[:, -1]) for w in layers)
            network.columns = column_names(x)
            return HiddenLabelSearch(tried, 2**bits, np.array(columns).T, network)
    return HiddenLabelSearch(tried, 2**bits)
