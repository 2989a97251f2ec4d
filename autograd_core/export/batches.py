"""One program for any batch, from those of a few sizes: what differs must follow the size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from ..tracing.program import Equation, Program, Var


class ExportError(ValueError):
    """The function does what an ONNX file cannot. Nothing was written."""


@dataclass(frozen=True)
class Size:
    """slope × the number of rows + offset."""

    slope: int
    offset: int

    def __index__(self) -> int:
        refuse("a setting that must be fixed")


@dataclass(frozen=True)
class Stretched:
    """A constant that is `core`, broadcast, plus `step` for each place along the batch's axis."""

    core: Any
    step: Any
    axis: int


def for_any_batch(programs: dict[int, Program]) -> Program:
    """The program whose shapes, settings and constants have a `Size` where these differ."""
    needed = [_results_only(program) for program in programs.values()]
    return _Merger(list(programs)).program(needed)


def _results_only(program: Program) -> Program:
    """Without its checks, since ONNX cannot raise, and without its changes of state."""
    kept = replace(program, outputs=program.results, writes=()).pruned(lambda op: True)
    used = {*kept.outputs, *(x for equation in kept.equations for x in equation.inputs)}
    written = set(map(id, program.writes))
    for var, tensor in zip(program.inputs[len(program.arguments) :], program.reads, strict=True):
        if var in used and id(tensor) in written:
            raise ExportError(
                f"the output depends on {var.name!r}, which each call changes, and an ONNX file "
                "keeps no state. Draw random numbers and update buffers only `if self.training`."
            )
    return kept


def refuse(what: str) -> NoReturn:
    raise ExportError(
        f"{what} changes with the number of rows, or from call to call, in a way that ONNX cannot "
        "follow. Work on whole batches, with no Python loop or `if` on their length, and draw no "
        "random numbers outside training."
    )


class _Merger:
    def __init__(self, sizes: list[int]) -> None:
        self.sizes = sizes

    def program(self, programs: Sequence[Program]) -> Program:
        first = programs[0]
        forms = [
            (p.structure, [*map(id, p.reads)], len(p.inputs), [e.op for e in p.equations])
            for p in programs
        ]
        if any(form != forms[0] for form in forms):
            refuse("the list of ops")
        merged: dict[tuple[Var, ...], Var] = {}

        def each(lists: Sequence[Sequence[Var]], what: str, new: bool) -> tuple[Var, ...]:
            if len(set(map(len, lists))) > 1:
                refuse(what)
            groups = list(zip(*lists, strict=True))
            for group in groups:
                if group not in merged:
                    if not new and any(x.value is None for x in group):
                        refuse(what)
                    merged[group] = self.var(group, what)
            return tuple(merged[group] for group in groups)

        inputs, equations = each([p.inputs for p in programs], "an input", True), []
        for same in zip(*(p.equations for p in programs), strict=True):
            op = same[0].op
            sources = each([e.inputs for e in same], f"an input of {op.name}", False)
            settings = self.setting([e.settings for e in same], f"a setting of {op.name}")
            targets = each([e.outputs for e in same], f"the shape that {op.name} gives", True)
            equations.append(Equation(op, sources, settings, targets))
        outputs = each([p.outputs for p in programs], "an output", False)
        return replace(first, inputs=inputs, equations=tuple(equations), outputs=outputs)

    def var(self, group: Sequence[Var], what: str) -> Var:
        first = group[0]
        shape, dtype = self.setting([(x.shape, x.dtype) for x in group], what)
        value = (
            None if first.value is None else self.constant([x.value for x in group], shape, what)
        )
        var = Var(SimpleNamespace(shape=shape, dtype=dtype), first.name, value)
        var.form = first.form
        return var

    def setting(self, values: Sequence[Any], what: str) -> Any:
        first = values[0]
        if any(type(x) is not type(first) for x in values):
            refuse(what)
        if isinstance(first, Program):
            return self.program([program.pruned(lambda op: True) for program in values])
        if isinstance(first, dict):
            return dict(self.setting([tuple(x.items()) for x in values], what))
        if isinstance(first, slice):
            return slice(*self.setting([(x.start, x.stop, x.step) for x in values], what))
        if isinstance(first, tuple | list) and len(set(map(len, values))) == 1:
            return tuple(self.setting(group, what) for group in zip(*values, strict=True))
        if all(x is first or np.array_equal(x, first) for x in values):
            return first
        return self.size(values, what)

    def size(self, values: Sequence[Any], what: str) -> Size:
        if all(isinstance(x, int | float | np.number) and float(x) % 1 == 0 for x in values):
            slope = int(values[1] - values[0]) // (self.sizes[1] - self.sizes[0])
            offset = int(values[0]) - slope * self.sizes[0]
            if all(x == slope * n + offset for x, n in zip(values, self.sizes, strict=True)):
                return Size(slope, offset)
        refuse(what)

    def constant(self, values: Sequence[Any], shape: tuple[Any, ...], what: str) -> Any:
        """The constant itself, or what makes it: as for `len(x)`, `zeros(n)` and `arange(n)`."""
        if all(np.array_equal(x, values[0], equal_nan=True) for x in values):
            return values[0]
        if not shape:
            return self.size([np.asarray(x)[()] for x in values], what)
        axes = [i for i, n in enumerate(shape) if isinstance(n, Size)]
        longest = max(values, key=np.size)
        core = longest[tuple(slice(1 if i in axes else None) for i in range(len(shape)))]
        if axes and all((x == core).all() for x in values):
            return Stretched(core, None, axes[0])
        if len(axes) == 1 and longest.dtype != bool:
            step = longest.take([1], axes[0]) - core
            places = [np.indices(x.shape, sparse=True)[axes[0]] for x in values]
            if all((x == core + step * i).all() for x, i in zip(values, places, strict=True)):
                return Stretched(core, step, axes[0])
        refuse(what)
