"""Moves scalar work out of a `scan`, so that it is done for all steps at once, in vectors.

Work that needs no carry goes before the loop. Work that no carry needs goes after the loop.
"""

from __future__ import annotations

from ..builder import Builder
from ..control import SIMPLE
from ..ir import Expr, Row, Scope, needed_in

FEWEST_STEPS = 32  # a shorter loop gains less than the new kernels cost
MOST_ENTRIES = 4  # of an array in one step. Larger ones fill vectors inside the loop too


class Stacker:
    """Rewrites an expression of one step as an array that has a row for each step."""

    def __init__(self, b: Builder, scope: Scope, length: int, reads: list[Row]) -> None:
        self.b, self.scope, self.length, self.reads = b, scope, length, reads
        self.wholes = dict(reads)
        self._moved: list[Expr] = []  # the maps to compute outside, each after its arguments

    def _is_movable(self, x: Expr) -> bool:
        return x.kind == "map" and x.size <= MOST_ENTRIES and self.length >= FEWEST_STEPS

    def _sources(self, x: Expr) -> list[Expr]:
        return [arg.source for arg in x.args if arg.scope is self.scope]

    def hoist(self, results: list[Expr]) -> None:
        """Turn each slow map that needs no carry into a row that the loop reads."""
        slow: set[Expr] = set()
        for x in needed_in(self.scope, results):
            sources = self._sources(x) if self._is_movable(x) else []
            if sources and all(source in self.wholes for source in sources):
                self._stack(x)
                if x.name not in SIMPLE or not slow.isdisjoint(sources):
                    slow.add(x)
                    x.kind, x.name, x.args = "input", "row", ()
                    self.reads.append(Row(x, self.wholes[x]))
        needed = set(needed_in(self.scope, results))
        self.reads[:] = [row for row in self.reads if row.part in needed]

    def to_save(self, ys: list[Expr], carries: list[Expr]) -> list[Expr]:
        """What each step must save for the ys to be computed after the loop, if that is quicker."""
        stays, wanted = set(needed_in(self.scope, carries)), {y.source for y in ys}
        saved, moved = [], []
        for x in reversed(self.scope.exprs):
            if x in wanted and self._is_movable(x) and x not in stays:
                wanted.update(self._sources(x))
                moved.append(x)
            elif x in wanted and x not in self.wholes:
                saved.append(x)
        if all(x.name in SIMPLE for x in moved) or any(x.size > MOST_ENTRIES for x in saved):
            return ys
        self._moved = moved[::-1]
        return saved

    def ys_from(self, saved: dict[Expr, Expr], ys: list[Expr | None]) -> list[Expr | None]:
        """The stacked ys, after the loop, from the stacked values of `to_save`."""
        self.wholes |= saved
        for x in self._moved:
            self._stack(x)
        return [y and self._stacked(y) for y in ys]

    def _stack(self, x: Expr) -> None:
        result = self.b.map(x.name, *map(self._stacked, x.args), dtype=x.dtype)
        self.wholes[x] = self.b.dense(result)

    def _stacked(self, x: Expr) -> Expr:
        shape = (self.length, *x.shape)
        if x in self.wholes:
            return self.wholes[x]
        if x.scope is not self.scope:
            return self.b.broadcast(x, shape)
        whole = self.wholes[x.source]
        return self.b.view(whole, shape, whole.offset + x.offset, (whole.strides[0], *x.strides))
