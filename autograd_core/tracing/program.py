"""The program of ops: what a function did, as data that can be printed, run and compared."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import ops
from ..engine.op import Op
from ..engine.operand import NUMBERS, dtype_of, shape_of
from ..ops.views import separate
from ..tensors.variable import Variable, is_tracked, untracked
from ..trees import Structure, unflatten
from . import state
from .arguments import Arguments
from .printing import describe, text

# NumPy's promotion tells a Python number from a NumPy scalar, and both from a 0-d array.
Form = Literal["number", "scalar", "array"]
NUMBER_DTYPES = {kind: np.dtype(kind) for kind in NUMBERS}


class Var:
    """One value of a program: an input, a constant or the output of an equation.

    Parameters
    ----------
    like : array or number
        Gives the shape and the type.
    name : str, optional
        The name to print.
    value : array or number, optional
        The value of a constant.
    """

    __slots__ = ("dtype", "form", "name", "shape", "value")
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    form: Form

    def __init__(self, like: Any, name: str | None = None, value: Any = None) -> None:
        if type(like) in NUMBER_DTYPES:
            self.shape, self.dtype, self.form = (), NUMBER_DTYPES[type(like)], "number"
        else:
            self.shape, self.dtype = like.shape, like.dtype
            self.form = "scalar" if isinstance(like, np.generic) else "array"
        self.name = name
        self.value = value  # None unless this is a constant

    def blank(self) -> Any:
        """The constant, or else zeros of this shape, type and form that take no memory."""
        if self.value is not None:
            return self.value
        zero = self.dtype.type(0)
        if self.form == "array":
            return np.broadcast_to(zero, self.shape)
        return zero.item() if self.form == "number" else zero

    def __repr__(self) -> str:
        return f"<{describe(self)}>"


class Equation(NamedTuple):
    """One line of a program: `outputs = op(*inputs, **settings)`.

    Parameters
    ----------
    op : Op
        The op to apply.
    inputs : tuple of Var
        Its inputs.
    settings : dict
        Its keywords. One may be a Program, such as the body of a loop.
    outputs : tuple of Var
        Its results. Only a loop or a branch has several.
    """

    op: Op
    inputs: tuple[Var, ...]
    settings: dict[str, Any]
    outputs: tuple[Var, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A function as a list of ops on values of fixed shapes and types. See `make_program`.

    Parameters
    ----------
    inputs : tuple of Var
        The arguments, and then one for each of `reads`.
    equations : tuple of Equation
        The ops, in the order in which they run.
    outputs : tuple of Var
        The results, and then the new array for each of `writes`.
    reads : tuple
        The Tensors, the Values and the outer tracers that the function reads.
    writes : tuple
        The Tensors that the function assigns to.
    structure : tuple, optional
        How the results nest, as `flatten` gives it.
    layout : tuple, optional
        How the arguments nest, if `make_program` made this program.
    """

    inputs: tuple[Var, ...]
    equations: tuple[Equation, ...]
    outputs: tuple[Var, ...]
    reads: tuple[Any, ...] = ()
    writes: tuple[Any, ...] = ()
    structure: Structure = None
    layout: Any = None

    @property
    def arguments(self) -> tuple[Var, ...]:
        """The inputs that the caller gives."""
        return self.inputs[: len(self.inputs) - len(self.reads)]

    @property
    def results(self) -> tuple[Var, ...]:
        """The outputs that the caller gets."""
        return self.outputs[: len(self.outputs) - len(self.writes)]

    def run(self, *inputs: Any) -> list[Any]:
        """Apply the ops one by one, and return a list of all the outputs.

        Parameters
        ----------
        *inputs : array, Tensor or tracer
            One for each of the program's inputs, with its shape.
        """
        known = dict(zip(self.inputs, inputs, strict=True))
        for op, sources, settings, targets in self.equations:
            made = op(*[known.get(x, x.value) for x in sources], **settings)
            for var, y in zip(targets, made if type(made) is tuple else [made], strict=True):
                if isinstance(y, Variable) and y.dtype != var.dtype:  # Tensors promote differently
                    y = ops.astype(y, var.dtype)
                known[var] = y
        return [known.get(y, y.value) for y in self.outputs]

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        """Do eagerly what the function did, on new arguments and on the state as it is now."""
        given = Arguments(args, keywords, ())
        expected = [(x.shape, x.dtype) for x in self.arguments]
        found = [(shape_of(x), dtype_of(x)) for x in given.dynamic]
        if found != expected or self.layout not in (None, given.layout):
            raise TypeError(
                f"this program takes ({', '.join(map(describe, self.arguments))}), nested and with "
                f"the settings it was made with; got ({', '.join(map(describe, given.dynamic))}). "
                "Call make_program again for other arguments."
            )
        held = [x if is_tracked(x) else untracked(x) for x in self.reads]
        outputs = self.run(*given.dynamic, *held)
        count = len(self.results)
        for tensor, new in zip(self.writes, outputs[count:], strict=True):
            state.assign(tensor, untracked(new))
        results = [y.copy() if type(y) is np.ndarray else separate(y, [y]) for y in outputs[:count]]
        return given.write_back(unflatten(self.structure, results))

    def pruned(self, drops: Callable[[Op], bool] = lambda op: False) -> Program:
        """Return this program without the equations that no output needs.

        Parameters
        ----------
        drops : callable
            An op that may raise an error is kept, unless `drops(op)` is true.
        """
        needed, kept = set(self.outputs), []
        for equation in reversed(self.equations):
            if not needed.isdisjoint(equation.outputs) or (
                may_raise(equation) and not drops(equation.op)
            ):
                needed.update(equation.inputs)
                kept.append(equation)
        return Program(**{**vars(self), "equations": tuple(reversed(kept))})

    def __eq__(self, other: object) -> bool:
        """Whether both apply the same ops to the same constants and the same state."""
        if not isinstance(other, Program) or len(self.equations) != len(other.equations):
            return False
        return all(a == b for a, b in zip(self.summary(), other.summary(), strict=True))

    def summary(self) -> Iterator[Any]:
        """Plain values that tell programs apart: the inputs, each equation, the outputs."""
        numbers = {x: i for i, x in enumerate(self.inputs)}

        def names(variables: Sequence[Var]) -> list[Any]:
            return [numbers[x] if x.value is None else _comparable(x.value) for x in variables]

        yield [(x.shape, x.dtype, x.form) for x in self.inputs], list(map(id, self.reads))
        for op, inputs, settings, outputs in self.equations:
            yield op, names(inputs), settings and _comparable(list(settings.items()))
            for y in outputs:
                numbers[y] = len(numbers)
        yield names(self.outputs), list(map(id, self.writes)), self.structure

    def __repr__(self) -> str:
        return text(self)


def may_raise(equation: Equation) -> bool:
    """Whether some values make this equation raise, so that it matters even if nothing uses it."""
    op, inputs, settings, _ = equation
    if op.may_raise:  # a linear op raises only for an index, which is an input with no rule
        return op.kind != "linear" or op.rules[len(inputs) - 1] is None
    return any(may_raise(e) for x in settings.values() if type(x) is Program for e in x.equations)


def _comparable(x: Any) -> Any:
    """x in a form whose `==` tells 1 from 1.0 and 0.0 from -0.0, and finds NaN equal to itself."""
    if isinstance(x, np.ndarray | np.generic):
        return type(x), x.shape, x.dtype, x.tobytes()
    if isinstance(x, list | tuple):
        return list(map(_comparable, x))
    return repr(x) if type(x) in NUMBERS else x
