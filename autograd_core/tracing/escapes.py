"""What must not cross a trace's border: stand-ins going out, and an iterator's items coming in."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from ..engine.errors import TraceError
from ..engine.op import Op
from ..tensors.operators import Operators
from ..tensors.variable import Variable
from .facts import ATOMS, Entries, Items
from .guards import Change, Guard
from .mentions import TALLIED
from .refusals import users_line
from .trace import Traced


def holds_stand_in(value: Any) -> bool:
    """Whether a stand-in of a finished trace is anywhere inside `value`."""
    found, seen = [value], {id(value)}
    for x in found:
        if type(x) is Traced:
            if x.owner.finished:
                return True
        elif not isinstance(x, type | ModuleType | Op):
            inside = [x._data] if isinstance(x, Variable) else gc.get_referents(x)
            for part in (x.__closure__ or ()) if type(x) is FunctionType else inside:
                if type(part) not in ATOMS and id(part) not in seen:
                    seen.add(id(part))
                    found.append(part)
    return False


class Missing(Operators):
    """Takes the place of a stand-in that a list was given, as by the counter `seen.append(x)`."""

    __slots__ = ()
    _priority = 9

    @staticmethod
    def _apply(*args: Any, **keywords: Any) -> NoReturn:
        raise TraceError(
            "this value was put in a list while a function was traced, and is used after its jit "
            f"call, loop or branch had ended.\n{users_line()}\n"
            "Compiled code adds to no list. Return the value from the function instead."
        )

    __array__ = __bool__ = __float__ = __int__ = item = numpy = tolist = _apply
    shape = dtype = property(_apply)

    def __repr__(self) -> str:
        return "<not kept: compiled code adds to no list>"


def blank_out(items: Items) -> None:
    lost = {id(x) for x in items.now(None) if holds_stand_in(x)}
    items.fill([Missing() if id(x) in lost else x for x in items.holder])


class _Tripwire:
    """Takes an iterator's place during a trace, since an item once taken cannot be put back."""

    def __init__(self, iterator: Any, what: str) -> None:
        self._iterator, self._what, self._thread = iterator, what, get_ident()

    def __iter__(self) -> _Tripwire:
        return self

    def __next__(self) -> Any:
        return self.send(None)

    def send(self, value: Any) -> Any:
        if get_ident() != self._thread:
            return next(self._iterator) if value is None else self._iterator.send(value)
        raise TraceError(
            f"{self._what} takes an item from an iterator, and compiled code would use that one "
            f"item every time.\n{users_line()}\nTake it outside, and pass it in as an argument."
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._iterator, name)


@contextmanager
def iterators_barred(guard: Guard, what: str, strict: bool) -> Iterator[None]:
    """Refuse to advance the iterators that `guard` found, but for a bare `next(calls)`."""
    wires = {id(x): _Tripwire(x, what) for x in guard.iterators}
    places = [
        Change(fact, key)
        for fact in (guard.facts if wires else ())
        if isinstance(fact, Entries)
        for key, x in fact.old.items()
        if id(x) in wires and (strict or guard.use(Change(fact, key)) != TALLIED)
    ]
    pairs: list[Any] = [(fact, key, fact.now(key)) for fact, key in places]
    for fact, key, x in pairs:
        fact.put(key, wires[id(x)])
    try:
        yield
    finally:
        for fact, key, x in pairs:
            if fact.now(key) is wires[id(x)]:
                fact.put(key, x)
