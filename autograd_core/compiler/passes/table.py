"""A long scalar computation as a table of instructions, which one small native loop runs.

Instruction i fills register i, a float64, from up to three others. The instructions are sorted by
their depth in the graph. Equal ones then come in runs, and the loop picks its code once for a run.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from .builder import Builder
from .ir import FLOAT64, Expr

FUSED = "multiply_add"  # rounds twice, as eager code does


class Table:
    def __init__(self) -> None:
        # Register 0 is never read: it stands for an operand that an instruction does not have.
        self._rows: list[tuple[int, int, int, int]] = [(0, 0, 0, 0)]
        self._levels = [0]
        self._codes = {"": 0, "add": 1, "multiply": 2, FUSED: 3}
        self._places: dict[int, tuple[Expr, int]] = {}  # the buffer and entry of a load or a store
        self._loaded: dict[tuple[Expr, int], int] = {}
        self._numbers: dict[str, tuple[int, float]] = {}  # each one's register, by its text
        self.results: list[Expr] = []

    def add(self, name: str, a: int = 0, b: int = 0, c: int = 0) -> int:
        """Append an instruction on these registers, and return its own."""
        levels = self._levels
        levels.append(max(levels[a], levels[b], levels[c]) + 1)
        self._rows.append((self._codes.setdefault(name, len(self._codes)), a, b, c))
        return len(levels) - 1

    def load(self, buffer: Expr, entry: int) -> int:
        if (buffer, entry) not in self._loaded:
            self._loaded[buffer, entry] = register = self.add(f"load {buffer.dtype}")
            self._places[register] = buffer, entry
        return self._loaded[buffer, entry]

    def number(self, value: float) -> int:
        value = float(value)
        if (text := value.hex()) not in self._numbers:
            self._numbers[text] = self.add("load float64"), value
        return self._numbers[text][0]

    def finish(self, b: Builder) -> None:
        """Put the numbers in one constant, and the table in the program. Stores may follow."""
        if self._numbers:
            registers, values = zip(*self._numbers.values(), strict=True)
            constant = b.constant(values).source
            self._places |= {register: (constant, i) for i, register in enumerate(registers)}
        reads = dict.fromkeys(buffer for buffer, _ in self._places.values())
        b.new("table", "", list(reads), (), FLOAT64, self)

    def store(self, result: Expr, registers: list[int]) -> None:
        self.results.append(result)
        for entry, register in enumerate(registers):
            self._places[self.add(f"store {result.dtype}", register)] = result, entry

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def names(self) -> tuple[str, ...]:
        """The kinds of instruction, each at its code."""
        return tuple(self._codes)

    def encode(self, slots: Mapping[Expr, int]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """(code, end) for each run, and three operands for each instruction.

        A load's or a store's last two are the slot of a buffer and an entry in it.
        """
        rows = np.array(self._rows, np.int32)
        codes, operands = rows[:, 0], rows[:, 1:]
        kept = _fuse_products(codes, operands)
        order = kept[np.lexsort((codes[kept], np.array(self._levels)[kept]))]
        renamed = np.zeros(len(rows), np.int32)
        renamed[order] = np.arange(len(order))
        operands = renamed[operands]
        for row, (buffer, entry) in self._places.items():
            operands[row, 1:] = slots[buffer], entry
        codes = codes[order]
        ends = np.append(np.flatnonzero(np.diff(codes)) + 1, len(codes))
        return np.stack([codes[ends - 1], ends], axis=1), operands[order]


def _fuse_products(codes: NDArray[np.int32], operands: NDArray[np.int32]) -> NDArray[np.intp]:
    """Move each product that only one sum needs into that sum. Returns the rows that remain."""
    is_spare = (codes == 2) & (np.bincount(operands.ravel(), minlength=len(codes)) == 1)
    for side in (1, 0):
        (sums,) = np.nonzero((codes == 1) & is_spare[operands[:, side]])
        products, others = operands[sums, side], operands[sums, 1 - side]
        operands[sums] = np.column_stack([operands[products, :2], others])
        codes[sums], codes[products] = 3, 0
    return np.flatnonzero(codes)
