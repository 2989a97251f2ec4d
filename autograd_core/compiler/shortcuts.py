"""A call's checks as patterns, which run natively.

tracing/facts.py and tracing/arguments.py are the definition. A pattern may be stricter than they
are, and then Python decides; it is never more lenient.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from ..engine.mode import current_mode
from ..tensors.tensor import Tensor
from ..tensors.variable import Variable
from ..tracing import facts
from ..tracing.arguments import Arguments
from ..tracing.facts import ABSENT, Fact
from ..tracing.origins import Origin, origin
from .runtime import matching as m


def native_form(x: Any) -> Any:
    """x as a program takes it: a Python float, or an aligned array in C order."""
    if type(x) is float or (type(x) is np.ndarray and x.flags.carray):
        return x
    if type(x) is int:
        return np.array(x, np.int64)
    return np.require(np.asarray(x), requirements=["C", "A"])


def holding(fact: Fact) -> m.Pattern:
    """Matches while the fact holds, as it must now."""
    x, kind = fact.holder, type(fact)
    if kind is facts.Layout:
        return node(x, _like(x._data))
    if kind is facts.Items and type(x) is list:
        return m.on(x, m.items(list, fact.old))
    if isinstance(fact, facts.Contents) and x.flags.c_contiguous:
        return _contents(fact)
    if isinstance(fact, facts.ClassEntries) and origin(x.__module__) is Origin.LIBRARY:
        return m.unmodified(x) or m.on(fact.table(), _entries(fact))
    if isinstance(fact, facts.Fields) and kind is facts.Fields:
        if len(fact.old) == len({*(fact.names or ())} - fact.skipped):
            return m.on(x, *(m.attribute(name, old) for name, old in fact.old.items()))
    elif isinstance(fact, facts.Entries):
        if kind is facts.Attributes:
            return m.on(x, m.typed(type(x), m.attribute("__dict__", m.typed(dict, _entries(fact)))))
        if kind is facts.ClassEntries or type(x) in (dict, defaultdict, Counter):
            return m.on(fact.table(), _entries(fact))
    return m.on(fact, m.call(lambda fact: not fact.changed(), True))


def _entries(fact: facts.Entries) -> m.Pattern:
    table = fact.table()
    if fact.names is not None and len(fact.names) < len(table):
        names = [name for name in fact.names if name not in fact.skipped]
        return m.all_of(*(m.entry(name, fact.old.get(name, ABSENT)) for name in names))
    return m.entries({key: fact.old.get(key, m.ANYTHING) for key in table})


def _contents(fact: facts.Contents) -> m.Pattern:
    x, content = fact.holder, fact.old[-1]
    start, size = x.__array_interface__["data"][0], x.itemsize
    if not fact.is_trusted:
        return m.all_of(m.unmoved(x), m.memory(start, content))
    parts = []
    while isinstance(x, np.ndarray):  # all still read-only
        parts.append(m.unmoved(x))
        x = x.base
    for i, position in enumerate(fact.sample().tolist()):
        parts.append(m.memory(start + position * size, content[i * size : (i + 1) * size]))
    return m.all_of(*parts)


def _like(x: Any) -> m.Pattern:
    return m.array(x.shape, x.dtype) if type(x) is np.ndarray else m.typed(type(x))


def taking(x: Any, position: int) -> m.Pattern:
    """Matches an array or a number like x, and takes it in its native form."""
    if type(x) is np.ndarray and x.flags.c_contiguous and x.flags.aligned:
        return m.array(x.shape, x.dtype, m.take(position), flags=m.ALIGNED_IN_C_ORDER)
    if type(x) is np.ndarray:
        return m.array(x.shape, x.dtype, m.call(native_form, m.take(position)))
    if type(x) is float:
        return m.typed(float, m.take(position))
    return m.typed(type(x), m.call(native_form, m.take(position)))


def node(x: Variable, data: m.Pattern, is_written: bool = False) -> m.Pattern:
    """Matches while this Tensor's data do, and it is tracked or not as it is now."""
    parts = [m.slot(Variable, "_tracked", x.requires_grad), m.slot(Variable, "_data", data)]
    if is_written:  # nothing else may hold its array
        parts += [m.slot(Variable, "_node", None), m.slot(Tensor, "_loan", None)]
    return m.on(x, *parts)


class _Input(NamedTuple):
    pattern: Any


def arguments_like(arguments: Arguments, takes_nodes: bool) -> m.Pattern:
    """Matches `(args, keywords)` that have this signature, and takes the run-time inputs."""

    def of_input(x: Any, position: int) -> Any:
        if not isinstance(x, Variable):
            return taking(x, position)
        if not takes_nodes:
            return ABSENT
        # With a tracked argument, the caller wants the graph, unless none is being recorded.
        tracked = m.call(_is_recording, False) if x.requires_grad else False
        data = m.slot(Variable, "_data", taking(x._data, position))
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
