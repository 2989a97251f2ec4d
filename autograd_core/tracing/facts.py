"""What one object holds at one moment: enough to notice a change, and to undo it."""

from __future__ import annotations

import gc
import pickle
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from operator import is_
from typing import Any

import numpy as np

ABSENT: Any = type("Absent", (), {})()  # the value of a key that is not there
WHOLE: Any = type("Whole", (), {})()  # the key of a change to the object as a whole
ATOMS = {int, float, complex, bool, str, bytes, range, type(None), type(...)}
TRUSTED_BYTES = 1 << 16  # a larger array that nothing can write to is only sampled


def same(a: Any, b: Any) -> bool:
    """Whether no code could tell a from b, now or later."""
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple:
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, float | complex | np.number):
        return repr(a) == repr(b)  # 0.0 is not -0.0, and NaN is NaN
    return type(a) in ATOMS and a == b


def _all_same(old: Collection[Any], new: Collection[Any]) -> bool:
    return len(old) == len(new) and (all(map(is_, old, new)) or all(map(same, old, new)))


class Fact:
    """`holder` as it was when this was made."""

    def __init__(self, holder: Any) -> None:
        self.holder = holder
        self.old = self.read()

    def read(self) -> Any:
        raise NotImplementedError

    def changed(self) -> list[Any]:
        """The keys under which something is different now."""
        return [] if self.read() == self.old else [WHOLE]

    def now(self, key: Any) -> Any:
        """The objects that are under this key now."""

    def restore(self, key: Any) -> None:
        raise NotImplementedError


class Entries(Fact):
    """A dict: all of it, or what is under `names`. `prefix` spells a key as a mention."""

    def __init__(self, holder: Any, prefix: str, names: Collection[str] | None = None) -> None:
        self.prefix, self.names = prefix, names
        self.skipped: set[Any] = set()  # keys whose values do not matter
        super().__init__(holder)

    def table(self) -> Any:
        return self.holder

    def read(self) -> dict[Any, Any]:
        table = self.table()
        keys = list(table) if self.names is None else table.keys() & self.names
        return {key: table[key] for key in keys if key not in self.skipped}

    def skip(self, key: Any) -> None:
        self.skipped.add(key)
        self.old.pop(key, None)

    def changed(self) -> list[Any]:
        old, new = self.old, self.read()
        if _all_same(old, new) and _all_same(old.values(), new.values()):
            return []
        keys = [key for key in old | new if not same(old.get(key, ABSENT), new.get(key, ABSENT))]
        return keys or [WHOLE] * (self.prefix == "[")  # a dict's order counts

    def now(self, key: Any) -> Any:
        return self.table().get(key, ABSENT)

    def put(self, key: Any, value: Any) -> None:
        if value is ABSENT:
            self.table().pop(key, None)
        else:
            self.table()[key] = value

    def restore(self, key: Any) -> None:
        if key is not WHOLE:
            self.put(key, self.old.get(key, ABSENT))
        if self.prefix == "[" and not _all_same(self.old, self.holder):
            for each in [each for each in self.old if each in self.holder]:
                self.holder[each] = self.holder.pop(each)


class Attributes(Entries):
    """The `__dict__` of an object, and its class."""

    def __init__(self, holder: Any, names: Collection[str] | None) -> None:
        self.kind = type(holder)
        super().__init__(holder, ".", names)

    def changed(self) -> list[Any]:
        return super().changed() if type(self.holder) is self.kind else [WHOLE]

    def table(self) -> Any:
        return self.holder.__dict__


class Fields(Entries):
    """Attributes that are in no dict: slots, a class's own, a closure's variable."""

    def table(self) -> dict[str, Any]:
        found = {}
        for name in self.names or ():
            with suppress(Exception):  # an empty cell or slot, which may call `__getattr__`
                found[name] = getattr(self.holder, name)
        return found

    def put(self, key: Any, value: Any) -> None:
        if value is ABSENT:
            delattr(self.holder, key)
        else:
            setattr(self.holder, key, value)


class ClassEntries(Fields):
    """What a class itself defines."""

    def table(self) -> Any:
        return gc.get_referents(vars(self.holder))[0]  # the dict behind the read-only view


class Items(Fact):
    """A list, a deque or a set."""

    def read(self) -> tuple[Any, ...]:
        return tuple(self.holder)

    def changed(self) -> list[Any]:
        new = self.read()
        if _all_same(self.old, new) or (
            isinstance(self.holder, set) and self.holder == {*self.old}
        ):
            return []
        return [WHOLE]

    def now(self, key: Any) -> Any:
        kept = set(map(id, self.old))
        return [x for x in self.holder if id(x) not in kept]

    def fill(self, items: Any) -> None:
        self.holder.clear()
        (self.holder.update if isinstance(self.holder, set) else self.holder.extend)(items)

    def restore(self, key: Any) -> None:
        self.fill(self.old)


class Contents(Fact):
    """An array's shape, type and entries."""

    def __init__(self, holder: Any) -> None:
        super().__init__(holder)
        self._objects = np.array(holder) if holder.dtype.hasobject else None

    def now(self, key: Any) -> Any:
        return self.holder.tolist() if self.holder.dtype.hasobject else None

    def read(self) -> tuple[Any, ...]:
        x = self.holder
        self.is_trusted = x.nbytes > TRUSTED_BYTES and is_frozen(x)
        entries = x.flat[self.sample()] if self.is_trusted else x
        return x.shape, x.strides, x.dtype, np.ndarray.tobytes(entries)

    def sample(self) -> Any:
        """Where to look in a frozen array, in case it was thawed, refilled and frozen again."""
        return np.arange(8) * (self.holder.size - 1) // 7

    def restore(self, key: Any) -> None:
        x, (shape, _, dtype, entries) = self.holder, self.old
        if (x.shape, x.dtype) == (shape, dtype) and x.flags.writeable and not self.is_trusted:
            old = self._objects if dtype.hasobject else np.frombuffer(entries, dtype).reshape(shape)
            np.asarray(x)[...] = old


class View(Fact):
    """How an array, such as a broadcast one, repeats the entries of a smaller one."""

    def read(self) -> Any:
        return self.holder.__array_interface__

    def restore(self, key: Any) -> None:
        pass


def is_frozen(x: Any) -> bool:
    """Whether an array is read-only, and so is the memory that it is a view of."""
    while isinstance(x, np.ndarray):
        if x.flags.writeable:
            return False
        x = x.base
    try:
        return x is None or memoryview(x.obj if isinstance(x, memoryview) else x).readonly
    except TypeError:
        return False


class Layout(Fact):
    """What a program fixes about a node. The entries are an input, and may change."""

    def read(self) -> tuple[Any, ...]:
        data = self.holder._data
        form = (data.shape, data.dtype) if hasattr(data, "shape") else type(data)
        return self.holder.requires_grad, form

    def restore(self, key: Any) -> None:
        self.holder.requires_grad = self.old[0]


class Setting(Fact):
    """A context variable."""

    def read(self) -> Any:
        return self.holder.get(ABSENT)

    def changed(self) -> list[Any]:
        return [] if same(self.read(), self.old) else [WHOLE]

    def restore(self, key: Any) -> None:
        if self.old is not ABSENT:
            self.holder.set(self.old)


class Draws(Fact):
    """The state of a random generator. No module of generators is imported just to look for one."""

    def __init__(self, holder: Any, get: Callable[[], Any], put: Callable[[Any], Any]) -> None:
        self.read, self._put = get, put  # type: ignore[method-assign]
        super().__init__(holder)

    @staticmethod
    def of(x: Any) -> Draws | None:
        numpy, python = sys.modules.get("numpy.random"), sys.modules.get("random")
        if numpy and isinstance(x, numpy.Generator):
            x = x.bit_generator
        if numpy and isinstance(x, numpy.BitGenerator):
            return Draws(x, x.__getstate__, x.__setstate__)
        if numpy and isinstance(x, numpy.RandomState):
            return Draws(x, lambda: x.get_state(legacy=False), x.set_state)
        if python and isinstance(x, python.Random) and not isinstance(x, python.SystemRandom):
            return Draws(x, x.getstate, x.setstate)
        return None

    @staticmethod
    def shared() -> list[Draws]:
        """Those behind `np.random.rand` and `random.random`."""
        methods = [getattr(sys.modules.get(x), "shuffle", None) for x in ("numpy.random", "random")]
        return [x for method in methods if (x := Draws.of(getattr(method, "__self__", None)))]

    def changed(self) -> list[Any]:
        return [] if pickle.dumps(self.read()) == pickle.dumps(self.old) else [WHOLE]

    def restore(self, key: Any) -> None:
        self._put(self.old)
