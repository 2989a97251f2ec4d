"""`Formula`: an expression broken into lines that fit a page."""

from __future__ import annotations

from collections import Counter
from copy import copy
from typing import Any

from ..entries import Names
from ..numbers import plain_digits
from .notation import LATEX, PYTHON, Written, write, write_call, write_name
from .symbols import Symbol

# Both limits are fixed, so the length of the text is proportional to the size of the graph.
LARGEST_REPEATED = 3  # names, numbers and ops; a larger part that is used twice gets a line
LONGEST_LINE = 72  # characters; a longer line gives its longest parts lines of their own


class Formula:
    """An expression, as `formula` returns it. `str()` gives it in Python's notation.

    Lines of the form `t1 = ...` define parts that are long or repeated. The last line is the
    expression.

    Attributes
    ----------
    latex : str
        The same expression in LaTeX.
    symbols : dict
        The value of each name that no line defines.

    Examples
    --------
    >>> x = ag.Value(3.0, name="x")
    >>> derivative = ag.formula(x**3, wrt=x)
    >>> derivative, derivative.symbols
    (3 * x**2, {'x': 3.0})
    """

    def __init__(self, root: Symbol, names: Names, left_side: str | None) -> None:
        order = _parts_in_order(root)
        self.symbols: dict[str, Any] = {}
        self._left_side = left_side  # in LaTeX, for notebooks
        self._lines: dict[int, list[str]] = {PYTHON: [], LATEX: []}
        written: dict[int, dict[Symbol, Written]] = {PYTHON: {}, LATEX: {}}
        uses = Counter(arg for x in order for arg in x.args)
        sizes: dict[Symbol, int] = {}

        def call(x: Symbol, style: int) -> Written:
            return write_call(x, [written[style][arg] for arg in x.args], style)

        def give_name(x: Symbol, name: str) -> None:
            for style, done in written.items():
                if x.head is not None:
                    equals = "&=" if style == LATEX else "="
                    self._lines[style].append(f"{write_name(name, style)} {equals} {done[x]}")
                done[x], sizes[x] = write_name(name, style), 1

        for x in order:
            for arg in sorted(x.args, key=lambda arg: -len(written[PYTHON][arg].text)):
                if sizes[arg] > LARGEST_REPEATED and len(call(x, PYTHON).text) > LONGEST_LINE:
                    give_name(arg, plain_digits(names.fresh("t")))
            sizes[x] = 1 + sum(sizes[arg] for arg in x.args)
            for style, done in written.items():
                done[x] = write(x, style) if x.head is None else call(x, style)
            if x.head is None and x.constant is None:
                give_name(x, name := x.name or plain_digits(names.fresh("c")))
                self.symbols[name] = copy(x.value)
                if name in names.originals:
                    self.symbols[names.originals[name]] = self.symbols[name]
            elif x.name or (uses[x] > 1 and sizes[x] > LARGEST_REPEATED):
                give_name(x, x.name or plain_digits(names.fresh("t")))
        self._last = {style: done[root].text for style, done in written.items()}

    def __str__(self) -> str:
        return "\n".join([*self._lines[PYTHON], self._last[PYTHON]])

    __repr__ = __str__

    @property
    def latex(self) -> str:
        """The formula for LaTeX's math mode. With shared parts it needs amsmath's `aligned`."""
        return self._latex(self._left_side if self._lines[LATEX] else None)

    def _latex(self, left_side: str | None) -> str:
        if not self._lines[LATEX]:
            return self._last[LATEX] if left_side is None else f"{left_side} = {self._last[LATEX]}"
        rows = " \\\\\n".join([*self._lines[LATEX], f"{left_side} &= {self._last[LATEX]}"])
        return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}}"

    def _repr_latex_(self) -> str:
        return f"$$ {self._latex(self._left_side)} $$"


def _parts_in_order(root: Symbol) -> list[Symbol]:
    """Each part of an expression once, after its own parts."""
    order, seen, stack = [], set(), [(root, False)]
    while stack:
        x, is_ready = stack.pop()
        if is_ready:
            order.append(x)
        elif x not in seen:
            seen.add(x)
            stack += [(x, True), *((arg, False) for arg in reversed(x.args))]
    return order
