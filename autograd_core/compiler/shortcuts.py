"""A call's checks as patterns, which run natively.

tracing/checks.py and tracing/arguments.py define the checks. A pattern may reject a call that they
accept, and then Python checks it again. A pattern never accepts a call that they reject.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from ..engine.mode import current_mode
from ..tensors.tensor import Tensor
from ..tensors.variable import Variable
from ..tracing import checks as reading
from ..tracing.arguments import Arguments
from ..tracing.checks import ABSENT, Check
from ..tracing.tracer import Traced, value_of
from .runtime import matching as m

BYTES_A_CHECK, BYTES_AN_ITEM = 200, 30  # their cost, in bytes compared in the same time


def native_form(x: Any) -> Any:
    """x as a program takes it: a Python float, or an aligned array in C order."""
    if type(x) is float or (type(x) is np.ndarray and x.flags.carray):
        return x
    if type(x) is Traced:
        return native_form(value_of(x))
    if type(x) is int:
        return np.array(x, np.int64)
    return np.require(np.asarray(x), requirements=["C", "A"])


def holding(checks: Iterable[Check]) -> list[m.Pattern]:
    """Parts that match while all these checks hold, as they must now."""
    by_holder: dict[int, list[Check]] = {}
    for check in checks:
        by_holder.setdefault(id(check.holder), []).append(check)
    return [_of_one_holder(*some) for some in by_holder.values()]


def _of_one_holder(first: Check, *others: Check) -> m.Pattern:
    if first.read is reading.length:
        return m.on_dict(first.holder, first.old, *map(_pattern, others))
    return m.on(first.holder, *map(_pattern, (first, *others)))


def _pattern(check: Check) -> m.Pattern:
    """The native form of a check, to be matched against its holder."""
    read, x, key, old, _ = check
    if read is reading.entry:
        return m.entry(key, old)
    if read is reading.length:
        return m.on_dict(x, old)
    if read is reading.entries and type(x) in (dict, defaultdict):
        return m.entries(dict(zip(*old, strict=True)))
    if read is reading.items and type(x) is list:
        return m.items(list, old)
    if read is reading.attribute and old is not ABSENT:
        return m.attribute(key, old)
    if read is reading.attributes:
        kind, names, values = old
        table = {k: m.ANYTHING if k in key else v for k, v in zip(names, values, strict=True)}
        return m.typed(kind, m.attribute("__dict__", m.entries(table)))
    if read is reading.contents and (x.flags.c_contiguous or x.flags.f_contiguous):
        return m.all_of(m.unmoved(x), m.memory(x.ctypes.data, old[-1]))
    if read is reading.layout and type(x._data) is not Traced:
        return node(x, [_like(x._data)])
    if read is reading.setting and old is not ABSENT:
        return m.call(ContextVar.get, old)
    return m.on(check, m.call(Check.holds, True))


class Guard:
    """Says whether a snapshot still holds, natively if it can."""

    def __init__(self, checks: list[Check]) -> None:
        self.checks = checks
        self.matches: m.Matcher = lambda: None

    def holds(self) -> bool:
        """Whether every check holds."""
        if self.matches() is None:
            if not all(map(Check.holds, self.checks)):
                return False
            self.matches = m.matcher(m.all_of(*holding(self.checks)))
        return True

    @property
    def nbytes(self) -> int:
        """About how much memory the checks keep, and so how much each call has to compare."""
        total = 0
        for read, _, _, old, _ in self.checks:
            parts = old if read in (reading.contents, reading.entries) else [old]
            total += BYTES_A_CHECK + sum(map(_size, parts))
        return total


def _size(x: Any) -> int:
    return len(x) if type(x) is bytes else BYTES_AN_ITEM * len(x) if type(x) is tuple else 0


def _like(x: Any) -> m.Pattern:
    return m.array(x.shape, x.dtype) if type(x) is np.ndarray else m.typed(type(x))


def taking(x: Any, position: int) -> list[m.Pattern]:
    """Parts that match an array or a number like x, and take it in its native form."""
    if type(x) is np.ndarray and x.flags.c_contiguous and x.flags.aligned:
        return [m.array(x.shape, x.dtype, m.ALIGNED_IN_C_ORDER), m.take(position)]
    if type(x) is float:
        return [m.typed(float, m.take(position))]
    if type(x) is Traced:  # its class does not tell its shape, so Python has to look
        return [m.on(None, ABSENT)]
    return [_like(x), m.call(native_form, m.take(position))]


def node(x: Variable, data: list[m.Pattern], is_written: bool = False) -> m.Pattern:
    """Matches while this Tensor's data do, and it is tracked or not as it is now."""
    parts = [m.slot(Variable, "_tracked", x.requires_grad), m.slot(Variable, "_data", *data)]
    if is_written:  # nothing else may hold its array
        parts += [m.slot(Variable, "_node", None), m.slot(Tensor, "_loan", None)]
    return m.on(x, *parts)


class _Input(NamedTuple):
    pattern: Any


def arguments_like(arguments: Arguments, takes_nodes: bool) -> m.Pattern:
    """Matches `(args, keywords)` that have this signature, and takes the run-time inputs."""

    def of_input(x: Any, position: int) -> Any:
        if not isinstance(x, Variable):
            return m.all_of(*taking(x, position))
        if not takes_nodes:
            return ABSENT
        # With a tracked argument, the caller wants the graph, unless none is being recorded.
        tracked = m.call(_is_recording, False) if x.requires_grad else False
        data = m.slot(Variable, "_data", *taking(x._data, position))
        no_view = [m.slot(Tensor, "_view", None)] * isinstance(x, Tensor)  # its data may be old
        return m.typed(type(x), m.slot(Variable, "_tracked", tracked), *no_view, data)

    inputs = [_Input(of_input(x, i)) for i, x in enumerate(arguments.dynamic)]
    args, keywords = arguments.rebuild(inputs)
    return _of_tree((tuple(args), keywords))


def _is_recording(_: Any) -> bool:
    return current_mode().recording


def _of_tree(x: Any) -> Any:
    if type(x) is _Input:
        return x.pattern
    if type(x) is dict:
        return m.typed(dict, m.entries({key: _of_tree(part) for key, part in x.items()}))
    return m.items(type(x), map(_of_tree, x)) if isinstance(x, list | tuple) else x
