"""MADALINE: hidden threshold units under a fixed vote, trained by the smallest change."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import chain, combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import seeds
from ..checks import choice, real, whole
from .history import History, Recorder, weighted_sums
from .rule import Rule, Run


def deciding_sum(z: np.ndarray, needed: int) -> np.ndarray:
    """The `needed`-th largest of the units' sums: above 0 exactly when that many units vote yes."""
    return np.sort(z, axis=-1)[..., -needed]


@dataclass(repr=False, eq=False)
class MadalineHistory(History):
    """One attempt, with `weights` of shape (steps, hidden, features + 1)."""

    needed: int = field(kw_only=True)  # yes votes for the positive class
    attempts: int = field(kw_only=True)  # how many were made in total

    def _scores(self, x: np.ndarray, step: int) -> np.ndarray:
        return deciding_sum(super()._scores(x, step), self.needed)


class Madaline(Rule):
    """A layer of threshold units under a fixed vote, for two classes.

    On a mistake it looks at the units that voted wrongly, smallest `|z|` first, and flips some of
    them. This is greedy and can get stuck, so it tries again from new random weights. `coef_` (one
    row for each unit), `intercept_`, `updates_` and `history_` are those of the attempt with the
    fewest errors. `restarts_` counts the restarts that were used.

    Parameters
    ----------
    hidden : int, default 3
        The number of units.
    rule : {1, 2}, default 2
        Rule 1 flips the fewest units that change the vote. Rule 2 tries single units and then
        pairs, and keeps the first flip that lowers the number of training errors.
    seed : int, optional
        The seed of the random weights and of the order of the rows.
    vote : {"majority", "or", "and"}, default "majority"
        How many units must say yes. A tied majority says no.
    push : float, default 0.1
        A flip is the normalised delta step that puts a unit's sum z this far past 0.
    restarts : int, default 20
        The largest number of attempts after the first.
    max_epochs : int, default 100
        An attempt ends after this many epochs, or when an epoch changes nothing.
    max_history : int, default 1000
        The largest number of steps that `history_` keeps.

    Examples
    --------
    >>> bits = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> nn.perceptron.Madaline(seed=0).fit(bits, [0, 1, 1, 0]).predict(bits)
    array([0, 1, 1, 0])
    """

    _only_two_classes = True

    def __init__(
        self,
        hidden: int = 3,
        rule: int = 2,
        seed: int | None = None,
        *,
        vote: str = "majority",
        push: float = 0.1,
        restarts: int = 20,
        max_epochs: int = 100,
        max_history: int = 1000,
    ) -> None:
        self.hidden = hidden
        self.rule = rule
        self.seed = seed
        self.vote = vote
        self.push = push
        self.restarts = restarts
        self.max_epochs = max_epochs
        self.max_history = max_history

    def decision_function(self, x: ArrayLike) -> np.ndarray:
        """Compute the sum z of the unit that decides the vote.

        Parameters
        ----------
        x : array_like, shape (n, features)
            The examples. A DataFrame is matched by name to the columns that `fit` saw.

        Returns
        -------
        ndarray, shape (n,)
            Above 0 for the second class.

        Examples
        --------
        >>> x, y = [[-1.0], [1.0]], [0, 1]
        >>> nn.perceptron.Madaline(seed=0).fit(x, y).decision_function(x) > 0
        array([False,  True])
        """
        return deciding_sum(super().decision_function(x), self.history_.needed)

    def _learn(self, x: np.ndarray, y: np.ndarray, label: Hashable) -> Run:
        whole("hidden", self.hidden)
        if self.rule not in (1, 2):
            raise ValueError(f"rule must be 1 or 2, got {self.rule!r}.")
        real("push", self.push, zero=False)
        whole("restarts", self.restarts, least=0)
        whole("max_epochs", self.max_epochs)
        votes = {"majority": self.hidden // 2 + 1, "or": 1, "and": self.hidden}
        needed = choice("vote", self.vote, votes)

        generator = seeds.generator(self.seed)
        fewest, attempts = len(x) + 1, 0
        while fewest and attempts <= self.restarts:
            attempts += 1
            units = Units(x, y, random_planes(x, self.hidden, generator), needed, self.push)
            recorder = Recorder(self.max_history, units.weights)
            for i in units.train(self.rule, self.max_epochs, generator):
                recorder.record(i, units.weights)
            if (errors := units.errors(units.weights)) < fewest:
                fewest, weights, steps = errors, units.weights, recorder.arrays()
        failure = (
            f"with restarts={self.restarts} and max_epochs={self.max_epochs}, its best attempt "
            f"misclassifies {fewest} of {len(x)} examples. Standardise x, or try more restarts "
            "or hidden units."
        )
        history = MadalineHistory(label, *steps, needed=needed, attempts=attempts)
        return Run(weights, history, failure if fewest else None)

    def _summarise(self, runs: list[Any]) -> None:
        self.restarts_: int = runs[0].history.attempts - 1


def random_planes(x: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Planes that cut through the data, each with sums that spread by about 1."""
    w = generator.normal(size=(count, x.shape[1])) / (np.sqrt(x.var(axis=0).sum()) or 1)
    bias = generator.normal(scale=0.5, size=count) - w @ x.mean(axis=0)
    return np.column_stack([w, bias]).astype(x.dtype)


@dataclass
class Units:
    """The hidden layer during one attempt."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    needed: int
    push: float

    def train(self, rule: int, epochs: int, generator: np.random.Generator) -> Iterator[int]:
        """Adapt the weights, yielding the row of each update, until an epoch changes nothing."""
        adapt = self.rule_one if rule == 1 else self.rule_two
        for _ in range(epochs):
            changed = False
            for i in generator.permutation(len(self.x)).tolist():
                z = weighted_sums(self.x[i : i + 1], self.weights)[0].tolist()
                yes = self.y[i] > 0
                wrong = [unit for unit in range(len(z)) if (z[unit] > 0) != yes]
                required = self.needed if yes else len(z) - self.needed + 1
                short = required - (len(z) - len(wrong))  # right votes that are missing
                if short > 0 and adapt(i, sorted(wrong, key=np.abs(z).item), short):
                    changed = True
                    yield i
            if not changed:
                return

    def rule_one(self, i: int, wrong: list[int], short: int) -> bool:
        self.weights = self.flipped(i, wrong[:short])
        return True

    def rule_two(self, i: int, wrong: list[int], short: int) -> bool:
        errors = self.errors(self.weights)
        for units in chain(combinations(wrong, 1), combinations(wrong, 2)):
            trial = self.flipped(i, list(units))
            if self.errors(trial) < errors:
                self.weights = trial
                return True
        return False

    def flipped(self, i: int, units: list[int]) -> np.ndarray:
        """The nearest weights under which these units vote correctly on example i."""
        example, weights = np.append(self.x[i], 1), self.weights.copy()
        deltas = self.push * self.y[i] - weights[units] @ example
        weights[units] += np.outer(deltas, example) / (example @ example)
        return weights

    def errors(self, weights: np.ndarray) -> int:
        votes = (weighted_sums(self.x, weights) > 0).sum(axis=1)
        return int(np.count_nonzero((votes >= self.needed) != (self.y > 0)))
