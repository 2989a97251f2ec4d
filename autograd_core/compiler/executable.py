"""One function, compiled for one signature and one state: checking those, and running it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..tensors.arguments import Edited
from ..tensors.tensor import Tensor
from ..tensors.variable import Variable, untracked, wrap
from ..tracing.arguments import Arguments
from ..tracing.effects import Effects
from ..tracing.facts import Layout
from ..tracing.program import Program
from ..tracing.trace import MAX_OPS, Trace, Traced
from ..trees import flatten, unflatten
from . import shortcuts
from .pipeline import compile_program
from .results import Output, builder
from .runtime import matching
from .runtime.native import Native, aligned_empty
from .shortcuts import native_form

FAILED = object()
BYTES_AN_EQUATION = 1000  # roughly: the program, its plan and its machine code


class Executable:
    """A traced program as native code. One of `others` lends its code if the program is equal."""

    def __init__(
        self,
        trace: Trace,
        program: Program,
        effects: Effects,
        flush_subnormals: bool,
        others: Sequence[Executable] = (),
    ) -> None:
        self.guard = effects.guard
        self.guard.add(program.reads)

        stored = [flatten(value) for _, _, value in effects.stores]
        kept = [x for leaves, _ in stored for x in leaves if _variable(x)]
        results = (*program.results, *(_variable(x) for x in kept))
        outputs = (*results, *program.outputs[len(program.results) :])
        self.program = replace(program, outputs=outputs)
        self.native: Native = next(
            (x.native for x in others if x.program.equations and x.program == self.program), None
        ) or compile_program(self.program, flush_subnormals)

        were_nodes = [*trace.results_were_nodes, *(isinstance(x, Variable) for x in kept)]
        self._outputs = [
            Output.of(var, i, was_node, self.native.all_native)
            for i, (var, was_node) in enumerate(
                zip(results, were_nodes, strict=True), len(program.inputs)
            )
        ]
        for y in self._outputs:
            self.native.is_float[y.position] = y.make is not np.empty
        outputs_left = iter(self._outputs)
        self.finish = builder(unflatten(program.structure, outputs_left))
        for (fact, key, _), (leaves, structure) in zip(effects.stores, stored, strict=True):
            parts = [
                (next(outputs_left), isinstance(x, Variable)) if _variable(x) else (x, None)
                for x in leaves
            ]
            self.finish = _also_storing(self.finish, fact, key, structure, parts)

        # From `(args, keywords)` to the objects of a run, or None if anything is different.
        self.shortcut: matching.Matcher | None = None
        self._state_matches: matching.Matcher = lambda: None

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
        if self._state_matches() is not None:
            return True
        if not self.guard.holds():
            return False
        state = [(fact, shortcuts.holding(fact)) for fact in self.guard.facts]
        self._state_matches = matching.matcher(matching.all_of(*(part for _, part in state)))

        if (self.program.structure or [None])[0] is Edited:
            return True  # Python has to copy the edits to the caller's arrays

        reads, writes = self.program.reads, set(self.program.writes)
        taken = set(map(id, reads))
        parts = [shortcuts.arguments_like(arguments, takes_nodes=not writes)]
        parts += [
            x for fact, x in state if type(fact) is not Layout or id(fact.holder) not in taken
        ]
        for i, x in enumerate(reads, len(arguments.dynamic)):
            parts.append(shortcuts.node(x, shortcuts.taking(x._data, i), x in writes))
        parts += [
            matching.make(y.make, y.arguments, matching.take(y.position)) for y in self._outputs
        ]
        count = len(self.program.inputs) + len(self._outputs)
        self.shortcut = matching.matcher(matching.all_of(*parts), count)
        return True

    def run(self, leaves: Sequence[Any]) -> Any:
        """The result for these run-time inputs, or FAILED if a check did not pass."""
        inputs = list(map(untracked, leaves))
        for tensor in self.program.writes:
            _take_over(tensor)
        inputs += [x._data for x in self.program.reads]
        objects = (*map(native_form, inputs), *[y.make(*y.arguments) for y in self._outputs])
        return self.finish(objects) if self.native.run(objects) else FAILED

    def run_eagerly(self, leaves: Sequence[Any]) -> None:
        """Run the program op by op and change nothing, so that a failed check raises its error."""
        inputs = map(untracked, (*leaves, *self.program.reads))
        with np.errstate(all="ignore"):
            self.program.run(*inputs)


def _take_over(tensor: Tensor) -> None:
    """Give the Tensor an array that no node and no user holds, so that we may overwrite it."""
    if tensor._node is not None or tensor._loan is not None:
        old = np.asarray(tensor._data)
        new = aligned_empty(old.nbytes).view(old.dtype).reshape(old.shape)
        new[...] = old
        tensor._data, tensor._node, tensor._loan, tensor._last_node = new, None, None, None


def _variable(x: Any) -> Any:
    """The program's variable behind a stand-in or its node; None for anything else."""
    x = x._data if isinstance(x, Variable) else x
    return x.variable if type(x) is Traced else None


def _also_storing(finish: Any, fact: Any, key: Any, structure: Any, parts: list[Any]) -> Any:
    """`finish`, which also does what `self.activations = h` did in the function."""

    def finish_and_store(objects: tuple[Any, ...]) -> Any:
        leaves = [
            x if is_node is None else wrap(x.get(objects)) if is_node else x.get(objects)
            for x, is_node in parts
        ]
        fact.put(key, unflatten(structure, leaves))
        return finish(objects)

    return finish_and_store
