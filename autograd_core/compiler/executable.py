"""One function, compiled for one signature: tracing it, and calling the result."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.errors import TraceError
from ..engine.graph import PRIVATE, Node
from ..engine.tensor import Tensor
from ..interop.trees import unflatten
from ..tracing.guards import Guard
from ..tracing.program import Var
from ..tracing.trace import Trace
from ..tracing.unrolled import Line
from .pipeline import compile_program
from .runtime.native import aligned_empty


def native_form(x: Any) -> Any:
    """x as a program takes it: a Python float, or an aligned array in C order."""
    if type(x) is float or (type(x) is np.ndarray and x.flags.carray):
        return x
    if type(x) is int:
        return np.array(x, np.int64)
    return np.require(np.asarray(x), requirements=["C", "A"])


class Executable:
    """`function(*leaves)`, traced on these examples. A leaf may be an array, a number or a node."""

    def __init__(
        self,
        function: Callable[..., Any],
        leaves: Sequence[Any],
        names: Sequence[str],
        roots: Sequence[Any],
        ignored: Iterable[tuple[Any, str]],
        flush_subnormals: bool,
    ) -> None:
        generators = _generators(Guard(roots, ignored))
        before = pickle.dumps(generators)
        trace = Trace()
        program = trace.run(function, leaves, names)
        if trace.wrote_own_tensor:  # such as an optimizer's first memory: state from now on
            trace = Trace()
            program = trace.run(function, leaves, names)
        self.program, self._structure = program, program.structure
        if pickle.dumps(generators) != before:
            raise TraceError(
                "the function drew from a random generator, and compiled code would repeat those "
                "numbers in every call. Draw them outside, and pass them in as an argument."
            )

        self.guard = Guard(roots, ignored)
        self._captured = list(program.reads)
        self._written: list[Any] = list(program.writes)
        for node in self._captured:
            self.guard.watch(node, "requires_grad")
            if isinstance(node, Tensor):  # whatever replaces this array is in C order too
                node._data = native_form(node._data)
            elif type(node._data) is not float:  # a comparison, which could become a float
                self.guard.watch(node, "_data")
        self._arguments = program.arguments
        self.has_integers = any(type(node._data) in (int, bool) for node in self._captured)

        self.native = compile_program(program, flush_subnormals)
        self.plan = self.native.plan
        self._layouts = [(y.shape, y.dtype) for y in program.results]
        self._finishers = list(map(_finisher, program.results, trace.results_were_nodes))

    def run_eagerly(self, leaves: Sequence[Any]) -> None:
        """Run the program op by op and change nothing, so that a failed check raises its error."""
        inputs = [x._read() if isinstance(x, Node) else x for x in (*leaves, *self._captured)]
        with np.errstate(all="ignore"):
            self.program.run(*inputs)

    def state(self) -> list[Any]:
        """The captured nodes' data, with sole ownership of whatever the program overwrites."""
        for tensor in self._written:
            if tensor._sharing != PRIVATE:
                old = tensor._data
                new = aligned_empty(old.nbytes).view(old.dtype).reshape(old.shape)
                new[...] = old
                tensor._data, tensor._sharing = new, PRIVATE
        data = [node._data for node in self._captured]
        return list(map(native_form, data)) if self.has_integers else data

    @cached_property
    def shortcut(self) -> Callable[..., tuple[Any, ...] | None]:
        """From plain arrays and floats to the inputs of `run`, or None if anything is different."""
        line, names = Line(), [f"x{i}" for i in range(len(self._arguments))]
        conditions = []
        for x, expr, is_float in zip(names, self._arguments, self.native.is_float, strict=False):
            conditions.append(f"type({x}) is {line(float if is_float else np.ndarray)}")
            if not is_float:
                conditions += [f"{x}.shape == {expr.shape}", f"{x}.dtype == {line(expr.dtype)}"]
                conditions += [f"{x}.flags.carray"]
        conditions += self.guard.conditions(line)
        conditions += [f"{line(tensor)}._sharing == {PRIVATE}" for tensor in self._written]
        inputs = "".join(f"{x}, " for x in [*names, *(f"{line(n)}._data" for n in self._captured)])
        return line.function(
            names, f"({inputs}) if {' and '.join(['True', *conditions])} else None"
        )

    def run(self, inputs: tuple[Any, ...]) -> Any:
        """The result for the arguments and the state, or FAILED if a check did not pass."""
        if self._structure is None:
            output = np.empty(*self._layouts[0])
            return self._finishers[0](output) if self.native.run((*inputs, output)) else FAILED
        outputs = [np.empty(*layout) for layout in self._layouts]
        if not self.native.run((*inputs, *outputs)):
            return FAILED
        leaves = [finish(y) for finish, y in zip(self._finishers, outputs, strict=True)]
        return unflatten(self._structure, leaves)

    def repeat(self, stacked: Sequence[Any], shared: Sequence[Any], completed: list[int]) -> Any:
        """Run on each row of `stacked` followed by `shared`, and stack the results."""
        outputs = [np.empty((len(stacked[0]), *shape), dtype) for shape, dtype in self._layouts]
        objects = (*stacked, *shared, *self.state(), *outputs)
        moving = [*range(len(stacked)), *range(len(objects) - len(outputs), len(objects))]
        self.native.repeat(objects, moving, completed)
        return unflatten(self._structure, outputs)


FAILED = object()


def _finisher(var: Var, was_node: bool) -> Callable[[Any], Any]:
    """Turns an output array into what eager code returned: a number, a scalar or an array."""
    if var.form == "number":
        return np.ndarray.item
    if var.form == "scalar" and not was_node:
        return lambda array: array[()]
    return np.asarray


def _generators(guard: Guard) -> list[Any]:
    """The random generators that a function could draw from."""
    found = list(guard.generators)
    if "random" in guard.names:
        found += [np.random.mtrand._rand, sys.modules["random"]._inst]
    return found
