"""Chooses the symbol that stands for each entry in a formula."""

from __future__ import annotations

import numpy as np

from ... import ops
from ..entries import Entry, Names, Record
from ..numbers import plain_digits
from .algebra import Algebra
from .collecting import collected
from .notation import LETTERS
from .symbols import Symbol


def give_letters(record: Record) -> Names:
    """Name the entries for a formula. `0.weight` would look like a number, so it becomes W_0."""
    record.give_names()
    names = Names(x.name for x in record.entries)
    for x in record.entries:
        *path, last = x.name.split(".")
        if not x.given_name:
            x.name = plain_digits(x.name)
        elif any(part[:1].isdigit() for part in path):
            letter = names.fresh("_".join([LETTERS.get(last, last), *path]), alone=True)
            names.originals[letter], x.name = x.name, letter
    return names


def symbols_for(record: Record, algebra: Algebra, wrt: Entry | None) -> dict[Entry, Symbol]:
    """Write each entry in terms of the named entries, in the order that the user typed."""
    symbols: dict[Entry, Symbol] = {}
    data: list[Symbol] = []
    in_losses, in_series = (
        {x for _, inside in record.calls(kind) for x in inside} for kind in ("loss", "series")
    )
    switches = {x.inputs[0] for x in in_series if x.op_name == "where"}
    for x in record.entries:
        if x.role == "constant":
            symbols[x] = algebra.lift(x.value)
        elif x in switches or _is_unused_test(x):
            symbols[x] = algebra.spread(algebra.lift(False), x.shape)
        elif x.role == "op":
            algebra.as_typed = x not in in_losses  # a library loss may be rearranged
            made = symbols[x] = x.node.op(*(symbols[p] for p in x.inputs), **x.node.settings)
            if x in in_losses:
                made = symbols[x] = collected(made)
            if x is record.output and wrt is None:
                continue
            if x.given_name or (x.stem == "z" and wrt is not None and x is wrt):
                symbols[x] = algebra.named[made] = Symbol(algebra, x.value, x.name)
            elif x.stem == "z" and made.head is not None:  # it gets a line of its own
                symbols[x] = Symbol(algebra, x.value, x.name, "defined_as", (made,))
        elif x.is_tracked:
            symbols[x] = Symbol(algebra, x.value, x.name)
        else:
            symbols[x] = _data(x, algebra, data)
    algebra.as_typed = False
    return symbols


def _is_unused_test(x: Entry) -> bool:
    """Whether x is a condition that would make entries infinite, as for log 0, and is all False."""
    wheres = [user for user in x.users if user.op_name == "where" and user.inputs[0] is x]
    return (
        bool(wheres)
        and not np.any(x.value)
        and all(
            user.inputs[1].role == "constant" and np.isinf(user.inputs[1].value) for user in wheres
        )
    )


def _data(x: Entry, algebra: Algebra, earlier: list[Symbol]) -> Symbol:
    """The symbol for an untracked array, such as the targets of a loss."""
    value = np.asarray(x.value)
    if x.stem == "y" and not x.given_name and all(user.op_name == "pick" for user in x.users):
        # In a textbook, y is the one-hot rows. The labels are then argmax(y).
        rows = ops.place(
            np.ones(value.shape, np.float32),
            value,
            classes=np.shape(x.users[0].inputs[0].value)[-1],
        )
        algebra.probabilities.add(y := Symbol(algebra, rows, x.name))
        return algebra.call("argmax", (y,), {"axis": -1}, value)
    if value.dtype != bool and not x.given_name:
        for other in earlier[-8:]:  # 1 − y of plain data leaves no node, only its result
            if other.shape == value.shape and np.array_equal(1 - other.value, value):
                return 1 - other
    if x.stem == "y" and value.shape[:2] == (1, 1) and value.ndim > 2 and not x.given_name:
        return algebra.spread(Symbol(algebra, value[0, 0], x.name), value.shape)  # in a mixture
    symbol = Symbol(algebra, x.value, x.name)
    if value.dtype != bool:
        earlier.append(symbol)
    if value.ndim and value.size and np.allclose(value.sum(-1), 1):
        algebra.probabilities.add(symbol)
    return symbol
