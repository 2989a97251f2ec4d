"""`root`: Newton's method finds the solution, and the implicit function theorem its derivatives.

If f(x, p) = 0 for every p, then ∂f/∂x · dx + ∂f/∂p · dp = 0. So dx comes from one linear system at
the solution, and the steps of the search are never differentiated.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .. import linalg, ops
from ..engine.errors import TraceError
from ..engine.operand import dtype_of
from ..ops.defining import EachInput
from ..ops.logic import require
from ..tensors.variable import is_tracked, untracked
from ..tracing.program import Program
from ..tracing.refusals import users_line
from ..trees import map_leaves
from .batching.loops import batched_program
from .batching.rules import Call, batches, repeated
from .control.staging import Body, Surroundings
from .derivatives import jacobian, jvp, vjp
from .loops import while_loop
from .tape import Structural
from .whole_trees import flatten

Point = TypeVar("Point")
SHORTEST = 1e-12  # the smallest fraction of a Newton step that the search tries


def root(f: Callable[[Point], object], start: Point, *, max_iterations: int = 100) -> Point:
    """Solve `f(x) = 0` for x. The solution can be differentiated, compiled and batched.

    It has derivatives of any order in the tracked values that `f` uses. `f` is traced once, as
    under `vmap`, so write a branch on a value with `where` or `cond`.

    Parameters
    ----------
    f : callable
        Takes an x like `start`, and returns as many numbers as x has: an array, a list or a tree.
    start : float, array or tree of them
        Where the search begins. If there are several solutions, choose a start near yours.
    max_iterations : int
        The largest number of Newton steps.

    Returns
    -------
    float, array or tree of them
        The solution, with the structure and the shapes of `start`.

    Raises
    ------
    ValueError
        If the search does not converge.

    Examples
    --------
    >>> def square_root(a):
    ...     return ag.root(lambda x: x * x - a, 1.0)
    >>> square_root(4.0), ag.grad(square_root)(4.0)
    (2.0, 0.25)
    """
    if not callable(f):
        raise TypeError(f"root: expected a function, got {type(f).__name__}. Write root(f, start).")
    x, unflatten = flatten(map_leaves(_as_floats, start))

    def of_vector(x: Any) -> Any:
        values = flatten(f(unflatten(x)))[0]
        if values.shape != x.shape or not x.size:
            raise ValueError(
                f"root: start has {x.size} entries and f returned {values.size}.\n{users_line()}\n"
                "Return one equation for each unknown."
            )
        return values

    x = untracked(ops.stop_gradient(x))
    body = Body("the function of root", of_vector, [x])
    if body.program.writes:
        raise TraceError(f"root: f assigns to a Tensor.\n{users_line()}\nDo that outside f.")
    around = Surroundings(body)
    residual = Residual(around.close(body))
    parameters = [p if is_tracked(p) else untracked(p) for p in around.inputs()]
    constants = [untracked(ops.stop_gradient(p)) for p in parameters]
    eps = max(float(np.finfo(dtype_of(y)).eps) for y in (x, *body.like))
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then shortened
        x = _newton(partial(residual, constants), x, eps, max_iterations)
    return unflatten(ROOT(x, *parameters, residual=residual))


def _as_floats(x: Any) -> Any:
    return x * 1.0 if dtype_of(x).kind in "biu" else x


@dataclass
class Residual:
    """The traced f. Its parameters are the values that it used from outside."""

    program: Program

    def __call__(self, parameters: Sequence[Any], x: Any) -> Any:
        return ops.astype(self.program.run(*parameters, x)[0], x.dtype)


def _jacobian(f: Callable[[Any], Any], x: Any) -> Any:
    """∂f/∂x. Under `vmap`, x has a row for each example, and this has a matrix for each."""
    return jacobian(lambda shift: f(x + shift))(np.zeros(x.shape[-1], x.dtype))


def _newton(f: Callable[[Any], Any], start: Any, eps: float, max_iterations: int) -> Any:
    """Newton's method. It halves a step until the next step would be shorter than this one."""

    def improve(x: Any, values: Any) -> tuple[Any, Any, Any]:
        slopes = _jacobian(f, x)
        message = "root: the search came to a point where f or its derivative is not finite. "
        require(ops.isfinite(ops.sum(slopes) + ops.sum(values)), 0, message=message + _ADVICE)
        message = "root: the search came to a point where the Jacobian of f is singular. "
        require(linalg.slogdet(slopes)[0] != 0, 0, message=message + _ADVICE)
        inverse = linalg.inv(slopes)
        step = inverse @ values
        is_near = ops.all(abs(step) <= eps**0.5 * abs(x) + eps**0.75)

        def is_too_long(fraction: Any) -> Any:
            following = ops.max(abs(inverse @ f(x - fraction * step)))
            return ops.logical_not(following <= (1 - fraction / 4) * ops.max(abs(step)))

        def halve_again(fraction: Any) -> Any:
            return is_too_long(fraction) & (fraction > SHORTEST) & ~is_near

        fraction = while_loop(halve_again, lambda fraction: fraction / 2, x.dtype.type(1))
        message = "root: the search did not converge, since no step brings f nearer to 0 than {}. "
        require(fraction > SHORTEST, ops.max(abs(values)), message=message + _ADVICE)
        # Near the solution, a step that does not help is only rounding error.
        is_noise = is_near & is_too_long(fraction)
        x = ops.where(is_noise, x, x - fraction * step)
        return x, f(x), is_noise | ops.all(abs(step) <= eps**0.75 * abs(x))

    def goes_on(carry: Any) -> Any:
        _, values, is_done, count = carry
        unfinished = ~is_done & ops.any(values != 0)
        message = f"root: the search did not converge in {max_iterations} steps; |f| is {{}}. "
        advice = "Raise max_iterations if it is nearly 0. " + _ADVICE
        is_allowed = ~unfinished | (count < max_iterations)
        require(is_allowed, ops.max(abs(values)), message=message + advice)
        return unfinished

    carry = start, f(start), np.False_, np.int64(0)
    return while_loop(goes_on, lambda carry: (*improve(*carry[:2]), carry[3] + 1), carry)[0]


_ADVICE = "Check that f has a root, and start nearer to it."


def _solve(matrix: Any, vector: Any) -> Any:
    return linalg.solve(matrix, vector[..., None])[..., 0]


def _contribution(i: int, g: Any, x: Any, _: Any, *parameters: Any, residual: Residual) -> Any:
    """The gradient of parameter i. It uses x, the op's own output, so it holds to any order."""
    slopes = _jacobian(partial(residual, parameters), x)
    weights = -_solve(ops.matrix_transpose(slopes), g)

    def of_parameter(p: Any) -> Any:
        return residual([*parameters[:i], p, *parameters[i + 1 :]], x)

    return vjp(of_parameter, parameters[i])[1](weights)[0]


# ROOT(x, *parameters, residual=f) is x, where `f(parameters, x)` is known to be 0.
ROOT = Structural(
    "root",
    "general",
    lambda x, *parameters, residual: x,
    EachInput(lambda position: partial(_contribution, position - 1) if position else None),
)


def _tangent(inputs: Sequence[Any], tangents: dict[int, Any], residual: Residual) -> Any:
    x, parameters = ROOT(*inputs, residual=residual), inputs[1:]

    def of_moving(*moving: Any) -> Any:
        given = dict(zip(tangents, moving, strict=True))
        return residual([given.get(i, p) for i, p in enumerate(parameters, 1)], x)

    _, change = jvp(of_moving, [inputs[i] for i in tangents], list(tangents.values()))
    return -_solve(_jacobian(partial(residual, parameters), x), change)


ROOT.push_forward = _tangent


@batches("root")
def _batched(call: Call) -> Any:
    x, *parameters = call.inputs
    marks = [*call.batched[1:], True]
    program = call.equation.settings["residual"].program
    residual = Residual(batched_program(program, marks, [True], call.size))
    return ROOT(x if call.batched[0] else repeated(x, call.size), *parameters, residual=residual)
