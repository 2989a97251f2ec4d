"""Runs a function once on tracers, and writes down the ops that it applies."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..engine.errors import LostGradientError, TraceError
from ..engine.graph import Node, next_number
from ..engine.mode import current_mode, remembered, switch_mode
from ..engine.op import Op
from ..engine.operand import NUMBERS, as_array
from ..ops import stop_gradient
from ..tensors.editing import Editable
from ..tensors.labels import with_value
from ..tensors.variable import Variable, untracked, wrap
from ..trees import flatten
from .arguments import Arguments
from .program import Equation, Program, Var
from .refusals import refuse, users_line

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


class Traced(Editable):
    """A tracer: it stands for an array or a number, and points to a variable of the program.

    It carries an example, so NumPy tells us every shape.
    """

    __slots__ = ("_view", "example", "owner", "variable")
    _priority = 0
    __array_priority__ = 100  # above a masked array's, so that we get to refuse it by name

    def __init__(self, owner: Trace, var: Var, example: Any) -> None:
        self.owner, self.variable, self.example, self._view = owner, var, example, None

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

    if not TYPE_CHECKING:

        @property
        def __class__(self) -> type:
            """`isinstance` asks for this too, so the user's code takes the branch of eager code."""
            return type(self.example)

    @staticmethod
    def _apply(op: Op, inputs: Sequence[Any], params: dict[str, Any]) -> Traced:
        trace: Any = current_mode().tracer or next(x for x in inputs if type(x) is Traced).owner
        return trace.record(op, inputs, params)

    # What tensors/editing.py asks of an array.

    @property
    def _is_scalar(self) -> bool:
        return self.variable.form != "array"

    def _example(self) -> Any:
        return self.example

    def _version(self) -> Var:
        return self.variable

    def _alias(self) -> Traced:  # type: ignore[override]
        self._refresh()
        return Traced(self.owner, self.variable, self.example)

    def _holding(self, array: Any) -> Traced:
        return (current_mode().tracer or self.owner).lift(array)._alias()

    def _refresh(self) -> None:
        if self._view is not None and self._view.is_stale():
            self._point_to(self._view.cut_again())

    def _point_to(self, other: Traced) -> None:
        self.owner, self.variable, self.example = other.owner, other.variable, other.example

    def _replace(self, new: Any) -> None:
        if isinstance(new, Variable):
            if new.requires_grad:  # on a plain array this would be refused too
                problem = "an array cannot take a tracked value in place, because it has no graph."
                fix = "Start from ag.zeros(shape), or write `a = a + t` for `a += t`."
                raise remembered(LostGradientError(f"{problem} {fix}"))
            new = new._read()
        if self.owner is not current_mode().tracer:
            _refuse_outside_edit()
        self._point_to(self.owner.lift(new))

    # Python cannot look at a tracer's value, unless that is a constant.

    def _look(self, action: str) -> Any:
        self._refresh()
        if self.variable.value is None:
            refuse(action)
        return self.example

    def __bool__(self) -> bool:
        return bool(self._look("`if` or bool()"))

    def __float__(self) -> float:
        return float(self._look("float()"))

    def __int__(self) -> int:
        return int(self._look("int()"))

    def __index__(self) -> int:
        if self.shape:  # NumPy tries this first, when it is given an array as an index
            raise TypeError("only a single integer can be an index or a count")
        return operator.index(
            self._look("A count, a slice bound, or indexing a list or a plain array")
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._look("np.array(), a boolean mask, or indexing a plain array"), dtype)

    def item(self) -> Any:
        return np.asarray(self._look(".item()")).item()

    def numpy(self) -> Any:
        return np.array(self._look(".numpy()"))

    def tolist(self) -> Any:
        return np.asarray(self._look(".tolist()")).tolist()

    def __format__(self, spec: str) -> str:
        return format(self._look("Formatting"), spec) if spec else repr(self)

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.shape)}>"

    def __copy__(self) -> Traced:
        return self._alias()

    def __deepcopy__(self, memo: dict[int, Any]) -> Traced:
        return self._alias()


def _refuse_outside_edit() -> NoReturn:
    raise TraceError(
        "a loop's body, a branch or a function under vmap edits an array that was made outside "
        f"it, which cannot be compiled.\n{users_line()}\nEdit a .copy() and return it, or put the "
        "array in the loop's carry."
    )


class Trace:
    """One run of a function on tracers. It may lie inside another, as a loop's body does.

    While the examples are `exact`, they are the values that eager code would have, and an op that
    fails on them raises. Otherwise only their shapes and types count, and it raises when it runs.
    """

    def __init__(self, exact: bool = True) -> None:
        self.exact, self._is_body = exact, not exact
        self.equations: list[Equation] = []
        self.finished = False
        self.own_tensors: list[Variable] = []  # made by the function, and so taken as constants
        self.wrote_own_tensor = False
        self.results_were_nodes: list[bool] = []
        # What comes from outside, with the input that stands for it here: Tensors and Values, and
        # the variables of an enclosing trace.
        self._captured: dict[Variable | Var, tuple[Any, Traced]] = {}
        self._nodes: dict[Variable, Node] = {}  # of the captured and the written Tensors
        self._written: dict[Variable, Traced] = {}
        self._constants: dict[Any, Traced] = {}
        self._stopped: dict[Var, Traced] = {}
        self._padded: set[Var] = set()
        self._array_ops = 0
        self._first_node = next_number()

    def run(
        self, function: Callable[..., Any], leaves: Sequence[Any], names: Sequence[str] = ()
    ) -> Program:
        """The program of `function(*leaves)`. A leaf that is a Tensor arrives as a Tensor."""
        inputs = [
            self._input(x, names[i] if i < len(names) else None) for i, x in enumerate(leaves)
        ]
        pairs = zip(leaves, inputs, strict=True)
        args = [wrap(new) if isinstance(x, Variable) else new._alias() for x, new in pairs]
        try:
            with switch_mode(recording=True, tracer=self, watcher=None):
                results, structure = flatten(function(*args))
                outputs = [self.lift(untracked(y)) for y in results]
        finally:
            self.finished = True
        self.results_were_nodes = [isinstance(y, Variable) for y in results]
        written = {x: new for x, new in self._written.items() if x in self._captured}
        reads = [source for source, _ in self._captured.values()]
        if any(x._view.base in written for x in reads if x._view):
            _refuse_outside_edit()  # the view would keep the entries from before the loop
        return Program(
            tuple(x.variable for x in (*inputs, *(new for _, new in self._captured.values()))),
            tuple(self.equations),
            tuple(y.variable for y in (*outputs, *written.values())),
            tuple(reads),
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
        x._refresh()
        if x.owner.finished:
            raise TraceError(
                "a traced value was used after its jit call, loop or branch had ended. Return it "
                "from the function that made it, instead of storing it outside."
            )
        if x.owner is self:
            return x
        if x.variable not in self._captured:
            self._captured[x.variable] = x._alias(), self._input(x, x.variable.name)
        return self._captured[x.variable][1]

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
        """Add `op(*inputs, **settings)`, and return a tracer for its result."""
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
        if all(x.variable.value is not None for x in args):
            return self._constant(result)._alias()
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
            self._stopped.update({y.variable: y._alias() for y in results})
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

    # What Tensors and Values ask of a trace.

    def node_of(self, x: Variable) -> Node:
        """The node for an op's input. If x is older than this trace, it becomes an input."""
        if x in self._nodes and x._view is None:
            return self._nodes[x]
        node = x._current_node()
        if self._is_own(x):
            if type(node.value) is not Traced:
                self.own_tensors.append(x)
            return node
        if x not in self._captured:
            self._captured[x] = x, self._input(x, x.name or "state")
            self._nodes[x] = with_value(node, self._captured[x][1])
        return self._nodes[x]

    def _is_own(self, x: Variable) -> bool:
        return x._born > self._first_node or getattr(x._data, "owner", None) is self

    def write(self, x: Any, value: Any) -> None:
        """Note that each run of the program replaces a Tensor's entries."""
        if x.op is not None:
            refuse("Replacing the data of a result")
        node, new = self.node_of(x), self.lift(value)._alias()
        if x._label is None and self._is_own(x):
            x._set_data(new)
            return
        self.wrote_own_tensor |= x not in self._captured
        self._written[x], self._nodes[x] = new, with_value(node, new)
        x._writes += 1

    def intercepts(self, x: Variable, new: Node) -> bool:
        """Whether an edit of x is a write of the program. If not, x is the function's own."""
        if self._is_own(x):
            self._written.pop(x, None)
            self._nodes.pop(x, None)
            return False
        if self._is_body and current_mode().recording:
            _refuse_outside_edit()  # the caller may want gradients, and a write carries none
        if new.requires_grad:
            refuse("Putting a tracked value into a Tensor from outside the function")
        self.write(x, new.value)
        return True

    def refuse(self, action: str, x: Variable | None = None) -> None:
        """Raise for an action that a program could not repeat."""
        # A constant that the function has just made is the same in every call.
        if x is None or not self._is_own(x) or type(x._data) is Traced or x in self._written:
            refuse(action)


def example_of(x: Any) -> Any:
    """The numbers behind a Tensor, a Value or a tracer."""
    if isinstance(x, Variable):
        x = x._current_node().value
    if type(x) is Traced:
        return x.example
    return x if type(x) in NUMBERS or isinstance(x, np.generic) else as_array(x)


def _on_floats(op: Op, examples: list[Any], settings: dict[str, Any]) -> Any:
    """The result of an op on single floats, or else None. Long programs are made of these."""
    kinds = set(map(type, examples)) - {int, bool}
    if op.scalar is not None and kinds == {float}:
        return op.compute(examples, settings)
    if op.scalar and kinds - {float} == {np.float64} and type(op.forward) is np.ufunc:
        return np.array(op.compute(list(map(float, examples)), settings))[()]
    return None


def _harmless(var: Var) -> Any:
    """A value that passes every op's checks: true, a valid index, or a positive definite matrix."""
    if var.value is not None or var.dtype.kind in "iu":
        return var.blank()
    if var.dtype.kind == "f" and len(var.shape) > 1:
        return var.blank() + np.eye(*var.shape[-2:], dtype=var.dtype)
    return True if var.form == "number" and var.dtype == bool else var.blank() + True
