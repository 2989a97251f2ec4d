"""A program as text that reads like the Python it stands for."""

from __future__ import annotations

from itertools import count
from typing import Any

import numpy as np

from ..engine.operand import dtype_of, is_number, shape_of

MOST_ENTRIES = 6  # of a constant that is written out


def describe(x: Any) -> str:
    """The type of a program's variable, or of a value: `float32[3, 2]`, or `float` for a number."""
    dtype = dtype_of(x)
    if is_number(x) or getattr(x, "form", None) == "number":
        return {"f": "float", "i": "int", "b": "bool"}.get(dtype.kind, "int")
    return f"{dtype}{list(shape_of(x))}"


def text(program: Any) -> str:
    return "\n".join(_Printer().lines(program, "program"))


class _Printer:
    def __init__(self) -> None:
        self.names: dict[Any, str] = {}
        self._taken: set[str] = set()
        self._numbers = count(1)

    def lines(self, program: Any, title: str) -> list[str]:
        parameters = [self._declare(x) for x in program.inputs]
        body = []
        if program.reads:
            body.append(f"reads {', '.join(parameters[len(program.arguments) :])}")
        for op, inputs, settings, outputs in program.equations:
            words = list(map(self._use, inputs))
            for key, setting in settings.items():
                if hasattr(setting, "equations"):
                    body += self.lines(setting, key)
                    words.append(key)
                else:
                    words.append(f"{key}={_constant(setting)}")
            targets = ", ".join(map(self._declare, outputs))
            body.append(f"{targets} = {op.name}({', '.join(words)})")
        held = program.inputs[len(program.arguments) :]
        state = dict(zip(map(id, program.reads), held, strict=True))
        for tensor, new in zip(
            program.writes, program.outputs[len(program.results) :], strict=True
        ):
            body.append(f"writes {self.names[state[id(tensor)]]} = {self._use(new)}")
        body.append(f"return {', '.join(map(self._use, program.results))}".rstrip())
        head = f"{title}({', '.join(parameters[: len(program.arguments)])}):"
        return [head, *(f"    {line}" for line in body)]

    def _declare(self, var: Any) -> str:
        name = var.name
        while name is None or name in self._taken:
            name = f"{var.name or 'v'}{next(self._numbers)}"
        self.names[var] = name
        self._taken.add(name)
        return f"{name}: {describe(var)}"

    def _use(self, var: Any) -> str:
        return self.names[var] if var.value is None else _constant(var.value)


def _constant(x: Any) -> str:
    if isinstance(x, np.ndarray | np.generic):
        return str(x.tolist()) if x.size <= MOST_ENTRIES else f"constant {describe(x)}"
    return str(x) if isinstance(x, np.dtype) else getattr(x, "__name__", repr(x))
