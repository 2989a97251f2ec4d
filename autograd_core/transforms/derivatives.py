"""Functions that turn a function into its derivative. None of them touches a `.grad`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

import numpy as np

from .. import ops
from ..engine.operand import shape_of
from ..tensors.variable import Variable
from ..trees import Structure, graft
from .forward import push_forward
from .jacobians import forward_is_better, jacobian_blocks
from .tape import Tape

if TYPE_CHECKING:
    from .signatures import Gradient, GradientAndAux, Jacobian, Tree, ValueAndGradient

Function = Callable[..., Any]
Pair = Callable[..., tuple[Any, Any]]
Argnums = int | Sequence[int]
Point = TypeVar("Point")


def _transform(
    caller: str,
    f: Function,
    argnums: Argnums,
    finish: Callable[[Tape, Structure], Any],
    has_aux: bool = False,
) -> Function:
    """A function that records f, and returns `finish(tape, the chosen arguments' structure)`."""
    if not callable(f):
        raise TypeError(
            f"{caller}: expected a function, got {type(f).__name__}. Write {caller}(f)(x), or "
            "call .backward() on a result that you already have."
        )
    single = not isinstance(argnums, Sequence)
    positions: list[Any] = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    if not positions or not all(isinstance(n, int | np.integer) for n in positions):
        raise TypeError(
            f"{caller}: argnums must be an integer or a tuple of them, got {argnums!r}."
        )

    @wraps(f, updated=())
    def transformed(*args: Any, **keywords: Any) -> Any:
        if not all(-len(args) <= n < len(args) for n in positions):
            raise TypeError(
                f"{caller}: argnums={argnums} is out of range for a call with {len(args)} "
                "positional arguments. Pass the arguments to differentiate by position."
            )
        if len({n % len(args) for n in positions}) < len(positions):
            raise ValueError(f"{caller}: argnums={argnums} names an argument twice. Name it once.")

        @wraps(f, assigned=(), updated=())
        def of_chosen(*chosen: Any) -> Any:
            merged = list(args)
            for position, value in zip(positions, chosen, strict=True):
                merged[position] = value
            return f(*merged, **keywords)

        others = [x for n, x in enumerate(args) if not {n, n - len(args)} & {*positions}]
        chosen = [args[n] for n in positions]
        tape = Tape(caller, of_chosen, chosen, has_aux=has_aux, others=(others, keywords))
        assert tape.input_structure is not None
        return finish(tape, tape.input_structure[2][0] if single else tape.input_structure)

    return transformed


def _gradient(tape: Tape, structure: Structure) -> Any:
    if tape.output_structure is not None or shape_of(tape.outputs[0]):
        nested = tape.output_structure
        got = f"a {nested[0].__name__}" if nested else f"shape {shape_of(tape.outputs[0])}"
        raise ValueError(
            f"{tape.caller}: the function must return one number (a scalar), got {got}. Reduce it "
            "with .sum() or .mean(), or use jacobian. To return more beside it, pass has_aux=True."
        )
    return tape.hand_out(structure, tape.pull_back([1.0]))


@overload
def grad(f: Function, argnums: Literal[0] = 0, has_aux: Literal[False] = False) -> Gradient: ...
@overload
def grad(f: Function, argnums: Literal[0] = 0, *, has_aux: Literal[True]) -> GradientAndAux: ...
@overload
def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function: ...
def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Make the function that computes the gradient of `f`.

    Parameters
    ----------
    f : callable
        Returns one number.
    argnums : int or sequence of int
        The positions of the arguments to differentiate in: numbers, arrays, or trees of them.
    has_aux : bool
        Whether `f` returns a pair `(value, aux)`. Only the value is differentiated.

    Returns
    -------
    callable
        Takes the arguments of `f`. Returns the gradient, with the structure and the shapes of the
        chosen argument, or a tuple of gradients if `argnums` is a sequence. With `has_aux`, it
        returns `(gradient, aux)`.

    Examples
    --------
    >>> ag.grad(lambda x: x**3)(2.0)
    12.0
    >>> ag.grad(lambda x, y: x * y, argnums=(0, 1))(2.0, 3.0)
    (3.0, 2.0)
    """

    def with_aux(tape: Tape, structure: Structure) -> tuple[Any, Any]:
        return _gradient(tape, structure), tape.aux

    return _transform("grad", f, argnums, with_aux if has_aux else _gradient, has_aux)


@overload
def value_and_grad(
    f: Function, argnums: Literal[0] = 0, has_aux: Literal[False] = False
) -> ValueAndGradient[float]: ...
@overload
def value_and_grad(
    f: Function, argnums: Literal[0] = 0, *, has_aux: Literal[True]
) -> ValueAndGradient[tuple[float, Any]]: ...
@overload
def value_and_grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Pair: ...
def value_and_grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Pair:
    """Make the function that computes both the value and the gradient of `f`, in one call of `f`.

    Parameters
    ----------
    f : callable
        Returns one number.
    argnums : int or sequence of int
        The positions of the arguments to differentiate in: numbers, arrays, or trees of them.
    has_aux : bool
        Whether `f` returns a pair `(value, aux)`. Only the value is differentiated.

    Returns
    -------
    callable
        Takes the arguments of `f`, and returns `(value, gradient)`. With `has_aux`, it returns
        `((value, aux), gradient)`. The gradient is that of `grad`.

    Examples
    --------
    >>> ag.value_and_grad(lambda x: x**3)(2.0)
    (8.0, 12.0)
    """

    def both(tape: Tape, structure: Structure) -> tuple[Any, Any]:
        gradient, value = _gradient(tape, structure), tape.result()
        value = value if isinstance(value, Variable) else ops.item(value)
        return ((value, tape.aux) if has_aux else value), gradient

    return _transform("value_and_grad", f, argnums, both, has_aux)


@overload
def jacobian(f: Function, argnums: Literal[0] = 0) -> Jacobian: ...
@overload
def jacobian(f: Function, argnums: Argnums) -> Function: ...
def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """Make the function that computes the derivative of each output of `f` in each input.

    It makes one pass for each input entry or for each output entry, whichever are fewer, and
    runs many passes as one batch.

    Parameters
    ----------
    f : callable
        Returns a number, an array, or a tree of them.
    argnums : int or sequence of int
        The positions of the arguments to differentiate in: numbers, arrays, or trees of them.

    Returns
    -------
    callable
        Takes the arguments of `f`, and returns an array of shape `output.shape + input.shape`.
        For trees, each leaf of the output is replaced by a tree like the input.

    Examples
    --------
    >>> ag.jacobian(lambda x: x * x)(np.array([1.0, 2.0]))
    array([[2., 0.],
           [0., 4.]])
    """
    return _transform("jacobian", f, argnums, _jacobian)


@overload
def hessian(f: Function, argnums: Literal[0] = 0) -> Jacobian: ...
@overload
def hessian(f: Function, argnums: Argnums) -> Function: ...
def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """Make the function that computes the second derivatives of `f`: the Jacobian of its Jacobian.

    Parameters
    ----------
    f : callable
        Usually returns one number. It may also return an array or a tree.
    argnums : int or sequence of int
        The positions of the arguments to differentiate in: numbers, arrays, or trees of them.

    Returns
    -------
    callable
        Takes the arguments of `f`, and returns an array of shape
        `output.shape + input.shape + input.shape`, or a tree of such arrays.

    Examples
    --------
    >>> ag.hessian(lambda x: x[0] ** 2 * x[1])(np.array([1.0, 3.0]))
    array([[6., 2.],
           [2., 0.]])
    """
    return _transform("hessian", _transform("hessian", f, argnums, _jacobian), argnums, _jacobian)


def _jacobian(tape: Tape, structure: Structure) -> Any:
    blocks = jacobian_blocks(tape, forward=forward_is_better(tape))
    return tape.hand_out(graft(tape.output_structure, structure), [b for r in blocks for b in r])


def jvp(f: Function, primals: Sequence[Tree], tangents: Sequence[Tree]) -> tuple[Any, Any]:
    """Compute `f` and its derivative in one direction (a Jacobian-vector product), by forward mode.

    Parameters
    ----------
    f : callable
        Returns a number, an array, or a tree of them.
    primals : tuple
        The arguments of `f`.
    tangents : tuple
        The direction: an item for each argument, with that argument's structure and shapes.

    Returns
    -------
    value, derivative
        `f(*primals)`, and its derivative, which has the same structure and shapes.

    Examples
    --------
    >>> ag.jvp(lambda x, y: x * y, (2.0, 3.0), (1.0, 0.0))
    (6.0, 3.0)
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError(
            "jvp: primals and tangents are tuples with one item for each argument, got "
            f"{type(primals).__name__} and {type(tangents).__name__}. Write jvp(f, (x,), (v,))."
        )
    tape = Tape("jvp", f, primals)
    given = tape.matching("tangent", tangents, tape.input_structure, [x.value for x in tape.inputs])
    return tape.result(), tape.hand_out(tape.output_structure, push_forward(tape, given))


def vjp(f: Function, *primals: Tree) -> tuple[Any, Callable[[Tree], tuple[Any, ...]]]:
    """Compute `f`, and return its backward pass as a function (a vector-Jacobian product).

    Parameters
    ----------
    f : callable
        Returns a number, an array, or a tree of them.
    *primals : numbers, arrays, or trees of them
        The arguments of `f`.

    Returns
    -------
    value
        `f(*primals)`.
    pull_back : callable
        Takes an upstream gradient with the structure and the shapes of the value. Returns a tuple
        with the gradient of each argument. It may be called many times.

    Examples
    --------
    >>> value, pull_back = ag.vjp(lambda x, y: x * y, 2.0, 3.0)
    >>> pull_back(1.0)
    (3.0, 2.0)
    """
    tape = Tape("vjp", f, primals)
    return tape.result(), lambda cotangent: _weighted(tape, "cotangent", cotangent)


def hvp(f: Function, x: Point, v: Tree) -> Point:
    """Multiply the Hessian of `f` by a vector, for the cost of a few gradients.

    Parameters
    ----------
    f : callable
        Takes x, and returns one number.
    x : number, array, or tree of them
        The point at which the Hessian is taken.
    v : number, array, or tree of them
        The vector, with the structure and the shapes of x.

    Returns
    -------
    number, array, or tree of them
        The product, with the structure and the shapes of x.

    Examples
    --------
    >>> ag.hvp(lambda x: (x**3).sum(), np.array([1.0, 2.0]), np.ones(2))
    array([ 6., 12.])
    """
    return _weighted(Tape("hvp", _transform("hvp", f, 0, _gradient), [x]), "vector", v)[0]


def _weighted(tape: Tape, what: str, weights: Any) -> Any:
    given = tape.matching(what, weights, tape.output_structure, tape.outputs)
    return tape.hand_out(tape.input_structure, tape.pull_back(given))
