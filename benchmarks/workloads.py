"""The training workloads: networks, their first weights and their data."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .race import IS_TRIAL, sized

BATCHES = sized(16, 2)  # in one cycle, at the end of which the loss is read
FASHION = "/usr/share/datasets/fashion-mnist"  # where Debian's dataset-fashion-mnist puts it
RATES = {"sgd": 0.01, "adam": 0.001}


class Workload(NamedTuple):
    layers: tuple[int, ...]
    batch: int
    activation: str
    optimizer: str
    dtype: str = "float32"
    loss: str = "cross_entropy"
    residual: bool = False  # a module of the user's own, which adds a layer's input to its output

    def weights(self):
        """(weight, bias) for each layer."""
        rng = np.random.default_rng(0)
        return [
            ((rng.normal(size=(n, m)) / np.sqrt(m)).astype(self.dtype), np.zeros(n, self.dtype))
            for m, n in pairwise(self.layers)
        ]

    def data(self):
        """x and y, with one batch in each row."""
        rng = np.random.default_rng(1)
        x = rng.normal(size=(BATCHES, self.batch, self.layers[0])).astype(self.dtype)
        if self.loss == "mse":
            return x, rng.normal(size=(BATCHES, self.batch, self.layers[-1])).astype(self.dtype)
        return x, rng.integers(self.layers[-1], size=(BATCHES, self.batch))

    def flops(self):
        """Of a step's matrix products. The first layer needs no gradient for its input."""
        sizes = [m * n for m, n in pairwise(self.layers)]
        return 2 * self.batch * (3 * sum(sizes) - sizes[0])


WORKLOADS = {
    "tiny": Workload((2, 16, 16, 2), 100, "tanh", "sgd"),
    "digits": Workload((64, 64, 10), 32, "relu", "adam"),
    "mnist": Workload((784, 256, 128, 10), 128, "relu", "adam"),
    "wide": Workload((1024, 1024, 1024, 10), 512, "relu", "sgd"),
    # These show whether the speed is general.
    "odd": Workload((37, 91, 53, 7), 45, "relu", "adam"),
    "double": Workload((64, 64, 10), 32, "relu", "adam", dtype="float64"),
    "regression": Workload((13, 100, 1), 200, "tanh", "adam", loss="mse"),
    "residual": Workload((50, 150, 150, 150, 5), 77, "tanh", "sgd", residual=True),
}
if IS_TRIAL:
    WORKLOADS = {
        name: work._replace(layers=tuple(min(n, 5) for n in work.layers), batch=4)
        for name, work in WORKLOADS.items()
    }
