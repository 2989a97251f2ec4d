"""The state in which a program was traced: whether it holds, what changed, and undoing that."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..tensors.variable import Variable
from . import facts
from .facts import WHOLE, Entries, Fact
from .mentions import PASSED, USED
from .pickled import Pickled
from .reach import Reach


class Change(NamedTuple):
    fact: Fact
    key: Any

    @property
    def place(self) -> tuple[int, Any]:
        return id(self.fact.holder), self.key


class Guard(Reach):
    """A snapshot of all that `roots` lead to."""

    def changes(self) -> list[Change]:
        return [Change(fact, key) for fact in self.facts for key in fact.changed()]

    def holds(self) -> bool:
        return not any(fact.changed() for fact in self.facts)

    @property
    def nbytes(self) -> int:
        """Roughly how much memory the facts take."""
        olds = [x.old[-1] if isinstance(x, facts.Contents) else x.old for x in self.facts]
        return sum(map(sys.getsizeof, olds)) + 500 * len(self._reached)

    def restore(self) -> None:
        for fact, key in self.changes():
            fact.restore(key)

    def add(self, nodes: Iterable[Any]) -> None:
        """Also guard these nodes, however the function found them."""
        new = [x for x in nodes if isinstance(x, Variable) and id(x) not in self._reached]
        self.facts += map(facts.Layout, new)

    def leave_out(self, changes: Iterable[Change]) -> None:
        """Stop guarding the places of these changes, and whatever else no program can depend on."""
        places = [change.place for change in changes]
        for fact in self.facts if places else ():
            for holder, key in places:
                if holder == id(fact.holder) and isinstance(fact, Entries):
                    fact.skip(key)
        wholes = {holder for holder, key in places if key is WHOLE}
        self.facts = [
            x
            for x in self.facts
            if id(x.holder) not in wholes
            and not isinstance(x, facts.Draws)
            and not (isinstance(x, Pickled) and self._is_only_told(x.holder))
        ]

    def labels(self, change: Change) -> set[str]:
        """The mentions by which the code can get at what changed."""
        fact, key = change
        if isinstance(fact, Entries) and fact.prefix != "[" and key != "cell_contents":
            return {fact.prefix + key}
        return self._labels.get(id(fact.holder), set())

    def name(self, change: Change) -> str:
        """What to call the changed thing in a message."""
        labels = sorted(self.labels(change))
        return f"`{labels[0].lstrip('.[')}`" if labels else f"a {type(change.fact.holder).__name__}"

    def use(self, change: Change) -> int:
        """How much of the function's result can depend on what changed."""
        use = self.use_of(self.labels(change))
        if isinstance(change.key, str) and getattr(change.fact, "prefix", "") == "[":
            use = min(use, max(PASSED, self._uses.get(f"[{change.key}", USED)))
        return USED if isinstance(change.fact, facts.Draws) else use
