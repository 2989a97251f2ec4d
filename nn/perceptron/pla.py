"""The perceptron learning algorithm (PLA), and Pocket, which keeps the best weights it visits."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .history import History, Recorder, weighted_sums
from .rule import Rule, Run, epoch_orders

SMALLEST_BLOCK, LARGEST_BLOCK = 16, 1024


def pla(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, epochs: Iterable[np.ndarray | None]
) -> Iterator[int]:
    """Correct `weights` in place, yielding the row of each update, until an epoch needs none."""
    w = weights[:-1]
    for order in epochs:
        clean = True
        for i in mistakes(x, y, weights, order):
            w += y[i] * x[i]
            weights[-1] += y[i]  # the bias is the weight of a constant input 1
            clean = False
            yield i
        if clean:
            return


def mistakes(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, order: np.ndarray | None = None
) -> Iterator[int]:
    """Each row with y(w·x + b) <= 0 under the weights as they are when the loop reaches it.

    The weights stand still between mistakes, so a block of rows can be scored at once. Scores
    after the first mistake are thrown away. The result is that of taking one row at a time.
    """
    w, start, size = weights[:-1], 0, SMALLEST_BLOCK
    while start < len(x):
        block = slice(start, start + size) if order is None else order[start : start + size]
        right = y[block] * (np.vecdot(x[block], w) + weights[-1]) > 0
        first = int(right.argmin())
        if right[first]:
            start, size = start + size, min(2 * size, LARGEST_BLOCK)
        else:
            yield start + first if order is None else order[start + first]
            start, size = start + first + 1, max(size // 2, SMALLEST_BLOCK)


def separates(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> bool:
    return next(mistakes(x, y, weights), None) is None


class Perceptron(Rule):
    """Rosenblatt's rule: start from zero and, on each mistake y(w·x) <= 0, add yx to w.

    It stops after an epoch with no mistake. There is no learning rate, because from zero it would
    only rescale w. See `Rule` for the methods and the fitted attributes.

    Parameters
    ----------
    max_epochs : int, default 1000
        The largest number of passes over the data.
    shuffle : bool, optional
        Whether each epoch takes the rows in a new random order. By default, if `seed` is given.
    seed : int, optional
        The seed of those orders.
    max_history : int, default 1000
        The largest number of steps that `history_` keeps.

    Examples
    --------
    >>> bits = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> nn.perceptron.Perceptron().fit(bits, [0, 0, 0, 1]).predict(bits)
    array([0, 0, 0, 1])
    """

    def __init__(
        self,
        *,
        max_epochs: int = 1000,
        shuffle: bool | None = None,
        seed: int | None = None,
        max_history: int = 1000,
    ) -> None:
        self.max_epochs = max_epochs
        self.shuffle = shuffle
        self.seed = seed
        self.max_history = max_history

    def _learn(self, x: np.ndarray, y: np.ndarray, label: Hashable) -> Run:
        weights = np.zeros(x.shape[1] + 1, x.dtype)
        recorder = Recorder(self.max_history, weights)
        for i in pla(x, y, weights, epoch_orders(len(x), self.max_epochs, self.shuffle, self.seed)):
            recorder.record(i, weights)
        failure = (
            f"it still makes mistakes at max_epochs={self.max_epochs}. If mistake_bound(x, y) "
            "finds the classes separable, raise max_epochs; if not, use Pocket."
        )
        history = History(label, *recorder.arrays())
        return Run(weights, history, None if separates(x, y, weights) else failure)


@dataclass(repr=False, eq=False)
class PocketHistory(History):
    """Beside the running `weights`: the `pocket` at each step, and its `pocket_errors`."""

    pocket: np.ndarray
    pocket_errors: np.ndarray


class Pocket(Perceptron):
    """The perceptron rule, keeping the weights that misclassified the fewest training examples.

    It is for data that no plane separates. Each update costs a pass over all the data. The
    history's `weights` are the running ones; it also has `pocket` and `pocket_errors`.

    Parameters
    ----------
    max_epochs, shuffle, seed, max_history
        As in `Perceptron`.

    Examples
    --------
    >>> x, y = [[-1.0], [1.0]], [0, 1]
    >>> nn.perceptron.Pocket().fit(x, y).history_.pocket_errors
    array([1, 1, 0])
    """

    def _learn(self, x: np.ndarray, y: np.ndarray, label: Hashable) -> Run:
        weights = np.zeros(x.shape[1] + 1, x.dtype)
        positive = y > 0
        pocket, fewest = weights.copy(), np.count_nonzero(positive)
        recorder = Recorder(self.max_history, weights, pocket, fewest)
        for i in pla(x, y, weights, epoch_orders(len(x), self.max_epochs, self.shuffle, self.seed)):
            errors = np.count_nonzero((weighted_sums(x, weights) > 0) != positive)
            if errors <= fewest:
                pocket, fewest = weights.copy(), errors
            recorder.record(i, weights, pocket, fewest)
        failure = (
            f"at max_epochs={self.max_epochs} the best weights seen, which it keeps, misclassify "
            f"{fewest} of {len(x)} examples. Expect this if no plane separates the classes; "
            "otherwise raise max_epochs."
        )
        return Run(pocket, PocketHistory(label, *recorder.arrays()), failure if fewest else None)
