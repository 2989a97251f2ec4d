"""The executables of one function. If there are too many, the least recently used are dropped."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress

from .executable import Executable

MAX_EXECUTABLES = 256
MAX_BYTES = 128 << 20
MAX_STATES = 4  # for one signature, such as training and evaluation
MAX_RECENT = 4  # these stay whatever their size, and a call tries their shortcuts first


class Cache:
    def __init__(self) -> None:
        self.recent: list[Executable] = []  # newest first
        self._states: dict[Hashable, list[Executable]] = {}  # newest first
        self._kept: dict[Executable, tuple[Hashable, int]] = {}  # with their sizes, oldest first

    def find(self, signature: Hashable) -> list[Executable]:
        return self._states.get(signature, [])

    def use(self, executable: Executable) -> None:
        if self.recent[:1] != [executable]:
            others = [x for x in self.recent if x is not executable]
            self.recent = [executable, *others][:MAX_RECENT]
            for x in [*reversed(others), executable]:  # a shortcut does not report its use
                with suppress(KeyError):  # dropped by another thread
                    self._kept[x] = self._kept.pop(x)

    def add(self, signature: Hashable, executable: Executable) -> None:
        self._states[signature] = [executable, *self.find(signature)]
        self._kept[executable] = signature, executable.nbytes
        self.use(executable)
        if len(states := self.find(signature)) > MAX_STATES:
            self.drop(next(x for x in list(self._kept) if x in states))
        while len(self._kept) > MAX_RECENT and (
            len(self._kept) > MAX_EXECUTABLES
            or sum(size for _, size in list(self._kept.values())) > MAX_BYTES
        ):
            self.drop(next(iter(self._kept)))

    def drop(self, executable: Executable) -> None:
        signature, _ = self._kept.pop(executable)
        self.recent = [x for x in self.recent if x is not executable]
        self._states[signature] = [x for x in self.find(signature) if x is not executable]
        if not self._states[signature]:
            del self._states[signature]
