"""The Schlesinger–Kozinec rule: find the widest margin by joining the classes' convex hulls."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import real, whole
from .history import History, Recorder
from .rule import Rule, Run

ROUNDING = 1e-14  # a norm below this fraction of the largest input's norm is rounding error


@dataclass(repr=False, eq=False)
class KozinecHistory(History):
    """Each step's hull points `positive` and `negative`, its `norm` ‖w‖ and its `gap` ‖w‖ − m."""

    positive: np.ndarray
    negative: np.ndarray
    norm: np.ndarray
    gap: np.ndarray


class Kozinec(Rule):
    """Schlesinger and Kozinec's rule, which finds the plane of widest margin between two classes.

    It keeps a point in each class's convex hull. w joins the two points, and the plane cuts w in
    half. Each update takes the example that reaches furthest towards the other class, and moves its
    class's point towards it so that w gets shorter. It stops if the hulls turn out to overlap.

    After `fit`, `margin_` is ‖w‖/2, or 0 if the plane does not separate the classes. The history
    also has `positive`, `negative`, `norm` and `gap`. The work is done in float64.

    Parameters
    ----------
    epsilon : float, default 1e-3
        It stops when the plane separates and `margin_` is at most this much above the best margin.
    max_updates : int, default 100000
        The largest number of updates.
    max_history : int, default 1000
        The largest number of steps that `history_` keeps.

    Examples
    --------
    >>> x, y = [[-1.0], [1.0]], [0, 1]
    >>> nn.perceptron.Kozinec().fit(x, y).margin_
    1.0
    """

    _only_two_classes = True

    def __init__(
        self, epsilon: float = 1e-3, *, max_updates: int = 100_000, max_history: int = 1000
    ) -> None:
        self.epsilon = epsilon
        self.max_updates = max_updates
        self.max_history = max_history

    def _learn(self, x: np.ndarray, y: np.ndarray, label: Hashable) -> Run:
        real("epsilon", self.epsilon, zero=False)
        whole("max_updates", self.max_updates)
        x = x.astype(np.float64, copy=False)
        noise = ROUNDING * np.sqrt(np.vecdot(x, x).max())
        hulls = HullPoints(x, y, x[y.argmax()], x[y.argmin()])
        recorder = Recorder(self.max_history, *hulls.state())
        failure = None
        while not (hulls.gap < self.epsilon and hulls.separates and hulls.norm > noise):
            if hulls.norm <= noise:
                failure = (
                    "the classes' convex hulls overlap, so no plane separates them. Use Pocket."
                )
                break
            closer = hulls.closer()
            capped = recorder.updates == self.max_updates
            if capped or closer.norm >= hulls.norm:
                failure = (
                    f"at {f'max_updates={self.max_updates}' if capped else 'the limit of rounding'}"
                    f", ‖w‖ is {hulls.norm:.3g} and ‖w‖ − m is {hulls.gap:.3g}. "
                ) + (
                    "The plane separates, but not by the widest margin. Raise epsilon."
                    if hulls.separates
                    else "The classes' hulls overlap, or nearly: mistake_bound(x, y) tells which."
                )
                break
            recorder.record(hulls.worst, *closer.state())
            hulls = closer
        return Run(hulls.weights, KozinecHistory(label, *recorder.arrays()), failure)

    def _summarise(self, runs: list[Any]) -> None:
        norm, gap = runs[0].history.norm[-1], runs[0].history.gap[-1]
        self.margin_ = float(norm / 2) if gap < norm / 2 else 0.0


class HullPoints:
    """A point in each class's convex hull, the plane between them, and its worst example."""

    def __init__(
        self, x: np.ndarray, y: np.ndarray, positive: np.ndarray, negative: np.ndarray
    ) -> None:
        self.x, self.y, self.positive, self.negative = x, y, positive, negative
        w = positive - negative
        self.norm = float(np.sqrt(w @ w))
        bias = -(w @ (positive + negative)) / 2  # (‖w⁻‖² − ‖w⁺‖²)/2, with less cancellation
        self.weights = np.append(w, bias)
        # m(x) is measured along w from the other class's point, which lies ‖w‖/2 past the plane.
        margins = y * (x @ w + bias)
        self.worst = int(margins.argmin())
        m = margins[self.worst] / self.norm + self.norm / 2 if self.norm else 0.0
        self.gap = self.norm - m
        self.separates = self.gap < self.norm / 2

    def closer(self) -> HullPoints:
        """Move one point along the segment to the worst example, as near the other as it gets."""
        example, positive, negative = self.x[self.worst], self.positive, self.negative
        if self.y[self.worst] > 0:
            positive = nearest_on_segment(positive, example, negative)
        else:
            negative = nearest_on_segment(negative, example, positive)
        return HullPoints(self.x, self.y, positive, negative)

    def state(self) -> tuple[Any, ...]:
        return self.weights, self.positive, self.negative, self.norm, self.gap


def nearest_on_segment(start: np.ndarray, end: np.ndarray, target: np.ndarray) -> np.ndarray:
    along = end - start
    fraction = (target - start) @ along / (along @ along or 1)
    return start + min(max(fraction, 0), 1) * along
