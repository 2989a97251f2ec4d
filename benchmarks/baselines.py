"""Test accuracy of every perceptron rule beside logistic regression and an MLP.

    python -m benchmarks.baselines

Each figure is a mean over seeds; a seed draws the data, the split and the order of the rows.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.datasets import make_moons

import nn
from nn.perceptron import Adaline, ConvergenceWarning, Kozinec, Madaline, Perceptron, Pocket

from .race import sized

POINTS, EPOCHS = sized((600, 50), (30, 1))
Data = tuple[np.ndarray, np.ndarray]


def separable(rng: np.random.Generator) -> Data:
    x = rng.normal(size=(2 * POINTS, 2))
    distance = x @ [0.8, -0.6] - 0.3
    clear = np.abs(distance) > 0.1
    return x[clear][:POINTS], distance[clear][:POINTS] > 0


def noisy(rng: np.random.Generator) -> Data:
    x, y = separable(rng)
    return x, y ^ (rng.random(len(y)) < 0.1)


def xor(rng: np.random.Generator) -> Data:
    corners = rng.choice([-1, 1], (POINTS, 2))
    return corners + rng.normal(0, 0.25, corners.shape), corners.prod(axis=1) < 0


def moons(rng: np.random.Generator) -> Data:
    x, y = make_moons(POINTS, noise=0.1, random_state=rng.integers(2**31))
    return x - [0.5, 0.25], y  # centred


def three_or_eight(rng: np.random.Generator) -> Data:
    x, y = nn.datasets.digits()
    keep = np.isin(y, (3, 8))
    return x[keep], y[keep] == 8


DATA: dict[str, Callable[[np.random.Generator], Data]] = {
    "separable": separable,
    "noisy": noisy,
    "XOR": xor,
    "two moons": moons,
    "digits, 3 or 8": three_or_eight,
    "digits, all ten": lambda rng: nn.datasets.digits(),
}


class Descent:
    """A network trained on cross-entropy. With no hidden layer it is logistic regression."""

    def __init__(self, hidden: list[int], seed: int) -> None:
        self.hidden, self.seed = hidden, seed

    def fit(self, x: np.ndarray, y: np.ndarray) -> "Descent":
        self.model = nn.MLP([x.shape[1], *self.hidden, int(y.max()) + 1], seed=self.seed)
        optimizer = nn.Adam(self.model.parameters(), lr=0.01)
        nn.fit(
            self.model, nn.cross_entropy, optimizer, x, y, EPOCHS, seed=self.seed, progress=False
        )
        return self

    def score(self, x: np.ndarray, y: np.ndarray) -> float:
        return float(np.mean(self.model(x).numpy().argmax(axis=1) == y))


def learners(seed: int, classes: int) -> dict[str, Any]:
    """None stands for a rule that takes only two classes."""
    shared = {"max_epochs": EPOCHS, "seed": seed}
    two = classes == 2
    return {
        "Perceptron": Perceptron(**shared),
        "Pocket": Pocket(**shared),
        "Adaline, online": Adaline(**shared),
        "Adaline, normalised": Adaline(mode="normalised", **shared),
        "Adaline, batch": Adaline(mode="batch"),
        "Kozinec": Kozinec() if two else None,
        "Madaline, rule I": Madaline(rule=1, restarts=5, **shared) if two else None,
        "Madaline, rule II": Madaline(rule=2, restarts=5, **shared) if two else None,
        "logistic regression": Descent([], seed),
        "MLP, 32 hidden units": Descent([32], seed),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=sized(5, 1))
    seeds = parser.parse_args().seeds
    warnings.simplefilter("ignore", ConvergenceWarning)  # most of these data are not separable

    scores: dict[str, dict[str, list[float]]] = {}
    for column, make in DATA.items():
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            x, y = make(rng)
            y = y.astype(int)
            test, train = np.split(rng.permutation(len(x)), [len(x) // 3])
            for name, learner in learners(seed, y.max() + 1).items():
                cell = scores.setdefault(name, {}).setdefault(column, [])
                if learner is not None:
                    cell.append(learner.fit(x[train], y[train]).score(x[test], y[test]))

    print("| |", " | ".join(DATA), "|")
    print("|---" * (len(DATA) + 1) + "|")
    for name, row in scores.items():
        cells = [f"{100 * np.mean(cell):.1f}" if cell else "–" for cell in row.values()]
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
