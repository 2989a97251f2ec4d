"""The training runs of notebook 15.

Students: this file shows the fault of each run, so read it only after you have diagnosed them.
"""

import numpy as np
from numpy.typing import NDArray

import nn


def training_run(name: str) -> tuple[nn.Sequential, nn.Optimizer, NDArray[np.floating]]:
    """Set up one of the six training runs of notebook 15, which classify the digits.

    Parameters
    ----------
    name : str
        "healthy", or a letter from "A" to "E" for a run with one fault.

    Returns
    -------
    model : Sequential
        A new, untrained model.
    optimizer : Optimizer
        A new optimizer for that model.
    x : ndarray of shape (1797, 64)
        The inputs. Their labels are those of `nn.datasets.digits()`.

    Examples
    --------
    >>> model, optimizer, x = training_run("healthy")
    >>> nn.predict(model, x).shape
    (1797, 10)
    """
    images, _ = nn.datasets.digits()
    match name:
        case "healthy":
            model = nn.MLP([64, 32, 10], "relu", seed=0)
            return model, nn.SGD(model.parameters(), lr=0.1), images
        case "A":
            model = nn.MLP([64, 48, 10], "relu", output="softmax", seed=1)
            return model, nn.Adam(model.parameters(), lr=0.003), images
        case "B":
            model = nn.MLP([64, 40, 10], "tanh", seed=2)
            return model, nn.SGD(model.parameters(), lr=0.05, momentum=0.5), 255 * (1 - images)
        case "C":
            model = nn.MLP([64, 32, 10], "tanh", init=lambda shape, rng: np.full(shape, 0.02))
            return model, nn.SGD(model.parameters(), lr=0.1), images - 0.5
        case "D":
            model = nn.MLP([64, 32, 32, 10], "relu", seed=4)
            return model, nn.Adam(model.parameters(), lr=0.7), 2 * images - 1
        case "E":
            model = nn.MLP([64, *[32] * 7, 10], "sigmoid", seed=5)
            return model, nn.SGD(model.parameters(), lr=0.01, momentum=0.9), images
    raise ValueError(f"There is no run {name!r}. Use 'healthy', 'A', 'B', 'C', 'D' or 'E'.")
