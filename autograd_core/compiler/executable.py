"""One function, compiled for one signature and one state: it checks those, and runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..engine.errors import TraceError
from ..tensors.arguments import Edited
from ..tensors.tensor import Tensor
from ..tensors.variable import untracked
from ..tracing.arguments import Arguments
from ..tracing.checks import contents, layout
from ..tracing.recording import Recording
from ..tracing.trace import MAX_OPS
from ..tracing.tracer import Traced
from ..trees import unflatten
from . import shortcuts
from .pipeline import compile_program
from .results import Output, builder
from .runtime import matching
from .runtime.native import Native, aligned_empty
from .shortcuts import native_form

FAILED = object()
BYTES_AN_EQUATION = 1000  # roughly: the program, its plan and its machine code


class Executable:
    """A traced program as native code. It reuses the code of an equal program in `others`."""

    def __init__(
        self, recording: Recording, flush_subnormals: bool, others: Sequence[Executable] = ()
    ) -> None:
        self.program = program = recording.program
        self.guard = shortcuts.Guard(recording.checks)
        for x in program.reads:
            if isinstance(x, Tensor) and type(x._data) is Traced:  # made in an earlier recording
                x._set_data(np.array(x._data))
        self.native: Native = next(
            (x.native for x in others if x.program.equations and x.program == program), None
        ) or compile_program(program, flush_subnormals)

        results = zip(program.results, recording.trace.results_were_nodes, strict=True)
        self._outputs = [
            Output.of(var, i, was_node, self.native.all_native)
            for i, (var, was_node) in enumerate(results, len(program.inputs))
        ]
        for y in self._outputs:
            self.native.is_float[y.position] = y.make is not np.empty
        self.finish = builder(unflatten(program.structure, self._outputs))
        # From `(args, keywords)` to the objects of a run, or None if anything is different.
        self.shortcut: matching.Matcher | None = None
        self._matched_by: matching.Matcher | None = None  # the guard's, when the shortcut was made
        # The positions of the arguments that the function edits. Python copies those edits back.
        structure: Any = program.structure
        self._edited = structure[2][1][1] if structure and structure[0] is Edited else ()

    def lighten(self) -> None:
        """Forget the equations of a long program, which take far more memory than its code."""
        if len(self.program.equations) > MAX_OPS:
            self.program = replace(self.program, equations=())

    @property
    def nbytes(self) -> int:
        """Roughly how much memory this keeps alive."""
        equations = self.program.equations
        constants = {x for equation in equations for x in equation.inputs if x.value is not None}
        size = sum(getattr(x.value, "nbytes", 0) for x in constants) + self.guard.nbytes
        return size + self.native.plan.arena_size + BYTES_AN_EQUATION * len(equations)

    def holds(self, arguments: Arguments) -> bool:
        """Whether the state is still that of the trace. If so, later calls have a shortcut."""
        if not self.guard.holds():
            return False
        if self._matched_by is not self.guard.matches and not self._edited:
            self._make_shortcut(arguments)
        return True

    def _make_shortcut(self, arguments: Arguments) -> None:
        reads, writes = self.program.reads, set(self.program.writes)
        taken, self._matched_by = set(map(id, reads)), self.guard.matches
        others = [x for x in self.guard.checks if x.read is not layout or id(x.holder) not in taken]
        parts = [shortcuts.arguments_like(arguments, not writes), *shortcuts.holding(others)]
        for i, x in enumerate(reads, len(arguments.dynamic)):
            parts.append(shortcuts.node(x, shortcuts.taking(x._data, i), x in writes))
        parts += [
            matching.make(y.make, y.arguments, matching.take(y.position)) for y in self._outputs
        ]
        count = len(self.program.inputs) + len(self._outputs)
        self.shortcut = matching.matcher(matching.all_of(*parts), count)

    def _check_not_captured(self, argument: Any) -> None:
        """Refuse an edited argument that the function can also read by another name."""
        for read, x, _, _, name in self.guard.checks:
            if x is argument or (
                read is contents and type(argument) is np.ndarray and np.shares_memory(x, argument)
            ):
                raise TraceError(
                    f"the function edits an argument in place, and can also read it as `{name}`. "
                    "Compiled code would treat those as two arrays. Pass a copy."
                )

    def run(self, leaves: Sequence[Any]) -> Any:
        """The result for these run-time inputs, or FAILED if a check did not pass."""
        inputs = list(map(untracked, leaves))
        for position in self._edited:
            self._check_not_captured(leaves[position])
        for tensor in self.program.writes:
            _take_over(tensor)
        inputs += [x._data for x in self.program.reads]
        objects = (*map(native_form, inputs), *[y.make(*y.arguments) for y in self._outputs])
        return self.finish(objects) if self.native.run(objects) else FAILED


def _take_over(tensor: Tensor) -> None:
    """Give the Tensor an array that no node and no user holds, so that we may overwrite it."""
    if tensor._node is not None or tensor._loan is not None:
        old = np.asarray(tensor._data)
        new = aligned_empty(old.nbytes).view(old.dtype).reshape(old.shape)
        new[...] = old
        tensor._data, tensor._node, tensor._loan, tensor._last_node = new, None, None, None
