"""Runs a function once on stand-ins for its arrays, and writes down the ops that it applies."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from .. import ops
from ..engine.errors import TraceError
from ..engine.graph import Node, next_number, node_for
from ..engine.mode import current_mode, switch_mode
from ..engine.op import Op
from ..engine.operand import NUMBERS, as_array
from ..ops import stop_gradient
from ..tensors.operators import Operators
from ..trees import flatten
from .arguments import Arguments
from .program import Equation, Program, Var
from .refusals import refuse

MAX_OPS = 20_000  # on arrays, each of which takes LLVM a moment
MAX_SCALAR_OPS = 8_000_000  # enough for 2,000,000 and their derivatives


def too_long() -> TraceError:
    return TraceError(
        f"a program holds at most {MAX_OPS:,} ops on arrays or integers and {MAX_SCALAR_OPS:,} on "
        "single floats, derivatives included, and Python loops are unrolled into it. Write the "
        "loop with ag.scan or ag.while_loop, or work on whole arrays."
    )


def make_program(f: Callable[..., Any]) -> Callable[..., Program]:
    """`make_program(f)(*args)` is the list of ops that `f` applies to arguments like these.

    Print it, compare it with `==`, or call it to run the ops again. Tensors that `f` reaches are
    read at each call; whatever else it reaches is a constant.

    >>> make_program(lambda x: 2 * x + 1)(np.ones(3))
    program(x: float64[3]):
        v1: float64[3] = multiply(2, x)
        v2: float64[3] = add(v1, 1)
        return v2
    """

    @functools.wraps(f, updated=())
    def program_of(*args: Any, **keywords: Any) -> Program:
        given = Arguments(args, keywords, ())
        program = Trace().run(given.bind(f), given.dynamic, given.names(f))
        return dataclasses.replace(program, layout=given.layout)

    return program_of


def _refusal(action: str) -> Any:
    return lambda *args, **keywords: refuse(action)


def _in_place(op: Op) -> Any:
    def method(self: Traced, other: Any) -> Any:
        result = self._in_place(op, other)
        keeps_type = self.variable.form == "array" and self.dtype.kind == "f"  # as NumPy's do
        return ops.astype(result, self.dtype) if keeps_type else result

    return method


class Traced(Operators):
    """Stands for an array or a number. It carries an example, so NumPy tells us every shape."""

    __slots__ = ("example", "owner", "variable")
    _priority = 0

    def __init__(self, owner: Trace, var: Var, example: Any) -> None:
        self.owner, self.variable, self.example = owner, var, example

    @property
    def shape(self) -> tuple[int, ...]:
        return self.variable.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.variable.dtype

    @property
    def is_number(self) -> bool:
        return self.variable.form == "number"

    @property
    def is_numpy_float(self) -> bool:
        return type(self.example) is np.float64

    @staticmethod
    def _apply(op: Op, inputs: tuple[Any, ...], params: dict[str, Any]) -> Traced:
        trace: Any = current_mode().tracer or next(x for x in inputs if type(x) is Traced).owner
        return trace.record(op, inputs, params)

    __array_priority__ = 100  # above a masked array's, so that we get to refuse it by name
    __iadd__, __isub__ = _in_place(ops.add), _in_place(ops.subtract)
    __imul__, __itruediv__ = _in_place(ops.multiply), _in_place(ops.divide)

    def copy(self, order: str = "C") -> Traced:
        return self._apply(ops.identity, (self,), {})

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.shape)}>"

    __bool__ = _refusal("`if` or bool()")
    __float__, __int__ = _refusal("float()"), _refusal("int()")
    __index__ = _refusal("A count, a slice bound, or indexing a list or a plain array")
    __array__ = _refusal("np.array(), a boolean mask, or indexing a plain array")
    item, numpy, tolist = _refusal(".item()"), _refusal(".numpy()"), _refusal(".tolist()")

    def _look(self, action: str) -> NoReturn:
        refuse(action)

    def __format__(self, spec: str) -> str:
        return refuse("Formatting") if spec else repr(self)


class Trace:
    """One run of a function on stand-ins. It may lie inside another, as a loop's body does.

    While the examples are `exact`, they are the values that eager code would have, and an op that
    fails on them raises. Otherwise only their shapes and types count, and it raises when it runs.
    """

    def __init__(self, exact: bool = True) -> None:
        self.exact = exact
        self.equations: list[Equation] = []
        self.finished = False
        self.own_tensors: list[Node] = []  # made by the function, and so taken as constants
        self.wrote_own_tensor = False
        self.results_were_nodes: list[bool] = []
        self._captured: dict[Any, Traced] = {}  # by node, or by stand-in of an enclosing trace
        self._written: dict[Node, Traced] = {}
        self._constants: dict[Any, Traced] = {}
        self._stopped: dict[Var, Traced] = {}
        self._padded: set[Var] = set()
        self._array_ops = 0
        self._first_node = self._first_own_node = next_number()

    def run(
        self, function: Callable[..., Any], leaves: Sequence[Any], names: Sequence[str] = ()
    ) -> Program:
        """The program of `function(*leaves)`. A leaf that is a node arrives as a node."""
        stand_ins = [
            self._input(x, names[i] if i < len(names) else None) for i, x in enumerate(leaves)
        ]
        pairs = zip(leaves, stand_ins, strict=True)
        args = [node_for(s) if isinstance(x, Node) else s for x, s in pairs]
        self._first_own_node = next_number()
        try:
            with switch_mode(recording=True, tracer=self, watcher=None):
                results, structure = flatten(function(*args))
            outputs = [self.read(y) if isinstance(y, Node) else self.lift(y) for y in results]
        finally:
            self.finished = True
        self.results_were_nodes = [isinstance(y, Node) for y in results]
        written = {node: new for node, new in self._written.items() if node in self._captured}
        return Program(
            tuple(x.variable for x in (*stand_ins, *self._captured.values())),
            tuple(self.equations),
            tuple(y.variable for y in (*outputs, *written.values())),
            tuple(self._captured),
            tuple(written),
            structure,
        )

    def _input(self, like: Any, name: str | None) -> Traced:
        example = example_of(like)
        return Traced(self, Var(example, name), example)

    def lift(self, x: Any) -> Traced:
        """x as part of this trace: as it is, as an input from an enclosing trace, or a constant."""
        if type(x) is not Traced:
            return self._constant(x)
        if x.owner.finished:
            raise TraceError(
                "a traced value was used after its jit call, loop or branch had ended. Return it "
                "from the function that made it, instead of storing it outside."
            )
        if x.owner is self:
            return x
        if x not in self._captured:
            self._captured[x] = self._input(x, x.variable.name)
        return self._captured[x]

    def _constant(self, x: Any) -> Traced:
        if type(x) in NUMBERS or isinstance(x, np.generic):
            key: Any = (type(x), x or repr(x))  # 0.0 and -0.0 are equal, and not the same
        else:
            x = as_array(x)
            key = (x.shape, x.dtype, x.tobytes())  # a copy, since its owner may edit it later
        if key not in self._constants:
            if type(x) is np.ndarray:
                x = np.frombuffer(key[2], x.dtype).reshape(x.shape)
            self._constants[key] = Traced(self, Var(x, value=x), x)
        return self._constants[key]

    def record(self, op: Op, inputs: Sequence[Any], settings: dict[str, Any]) -> Traced:
        """Add `op(*inputs, **settings)`, and return a stand-in for its result."""
        args = self._operands(op, inputs)
        result = _on_floats(op, [x.example for x in args], settings)
        if result is not None and len(self.equations) < MAX_SCALAR_OPS and current_mode().recording:
            y, sources = Traced(self, Var(result), result), tuple([x.variable for x in args])
            self.equations.append(Equation(op, sources, settings, (y.variable,)))
            return y
        with np.errstate(all="ignore"):
            result = self._example(op, args, settings)
        if type(result) not in NUMBERS and not isinstance(result, np.generic):
            result = np.asarray(result)
        if np.asarray(result).dtype.hasobject:
            raise TraceError(
                f"{op.name} gave {result!r}, but compiled code holds only floats and integers "
                "of up to 64 bits. Use floats."
            )
        return self._add(op, args, settings, [result])[0]

    def record_several(
        self, op: Op, inputs: Sequence[Any], settings: dict[str, Any], like: Sequence[Any]
    ) -> tuple[Traced, ...]:
        """Add a loop or a branch without running it. Its results have the types of `like`."""
        self.exact = False
        return self._add(op, self._operands(op, inputs), settings, list(map(example_of, like)))

    def _operands(self, op: Op, inputs: Sequence[Any]) -> list[Traced]:
        args = list(map(self.lift, inputs))
        return args if current_mode().recording or op is stop_gradient else [*map(self._stop, args)]

    def _stop(self, x: Traced) -> Traced:
        """Write `no_grad` into the program, for whoever differentiates that later."""
        if x.variable.value is not None or x.dtype.kind != "f":
            return x
        if x.variable not in self._stopped:
            self._stopped[x.variable] = self._add(stop_gradient, [x], {}, [x.example])[0]
        return self._stopped[x.variable]

    def _example(self, op: Op, args: list[Traced], settings: dict[str, Any]) -> Any:
        try:
            return op(*[x.example for x in args], **settings)
        except (ValueError, IndexError):
            if self.exact:
                raise
        return op(*[_harmless(x.variable) for x in args], **settings)

    def _add(
        self, op: Op, args: list[Traced], settings: dict[str, Any], examples: Sequence[Any]
    ) -> tuple[Traced, ...]:
        results = tuple(Traced(self, Var(example), example) for example in examples)
        inputs, outputs = tuple(x.variable for x in args), tuple(y.variable for y in results)
        self.equations.append(Equation(op, inputs, settings, outputs))
        self._count(op, inputs, outputs)
        if not current_mode().recording:
            self._stopped.update(zip(outputs, results, strict=True))
        return results

    def _count(self, op: Op, inputs: tuple[Var, ...], outputs: tuple[Var, ...]) -> None:
        """Refuse a program that would take minutes to compile, as soon as that is clear."""
        if op.name != "getitem" and any(y.shape for y in outputs):
            # The gradient of `w[i]` is padded into an array and added, at the cost of a scalar.
            are_entries = [
                x in self._padded or (op.name == "scatter" and not x.shape) for x in inputs
            ]
            if op.name in ("scatter", "add") and all(are_entries):
                self._padded.update(outputs)
            else:
                self._array_ops += 1
        if self._array_ops > MAX_OPS or len(self.equations) > MAX_SCALAR_OPS:
            raise too_long()

    # What the engine asks of a trace.

    def read(self, node: Node) -> Traced:
        if self._written and node in self._written:
            return self._written[node]
        if node._number < self._first_node or self._recalls_older_value(node):
            if node not in self._captured:
                self._captured[node] = self._input(node, node.name or "state")
            return self._captured[node]
        if type(node._data) is not Traced:
            self.own_tensors.append(node)
        return self.lift(node._data)

    def _recalls_older_value(self, node: Node) -> bool:
        """A backward pass makes nodes for values from before this trace. Their graphs must stay."""
        owner = getattr(node._data, "owner", None)
        return node.op is not None and owner is not self and not (owner and owner.finished)

    def write(self, node: Node, value: Any) -> None:
        self.read(node)
        if self._first_node < node._number < self._first_own_node or node.op is not None:
            refuse("Replacing the data of an argument or of a result")
        self.wrote_own_tensor |= node not in self._captured
        self._written[node] = self.lift(value)

    def refuse(self, action: str, node: Node | None = None) -> None:
        # A constant that the function has just made is the same in every call.
        is_own = node is not None and node._number > self._first_own_node
        if node is None or not is_own or type(node._data) is Traced or node in self._written:
            refuse(action)


def example_of(x: Any) -> Any:
    """The numbers behind a node or a stand-in."""
    x = x._data if isinstance(x, Node) else x
    if type(x) is Traced:
        return x.example
    return x if type(x) in NUMBERS or isinstance(x, np.generic) else as_array(x)


def _on_floats(op: Op, examples: list[Any], settings: dict[str, Any]) -> Any:
    """The result of an op on single floats, or else None. Long programs are made of these."""
    kinds = set(map(type, examples)) - {int, bool}
    if op.scalar is not None and kinds == {float}:
        return op.on_numbers(examples, settings)
    if op.scalar and kinds - {float} == {np.float64} and type(op.forward) is np.ufunc:
        return np.array(op.on_numbers(list(map(float, examples)), settings))[()]
    return None


def _harmless(var: Var) -> Any:
    """A value that passes every op's checks: true, a valid index, or a positive definite matrix."""
    if var.value is not None or var.dtype.kind in "iu":
        return var.blank()
    if var.dtype.kind == "f" and len(var.shape) > 1:
        return var.blank() + np.eye(*var.shape[-2:], dtype=var.dtype)
    return True if var.form == "number" and var.dtype == bool else var.blank() + True
