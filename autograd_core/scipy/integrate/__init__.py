"""`scipy.integrate`. Its two solvers of differential equations take tracked values here."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from scipy.optimize import OptimizeResult

from ... import ops
from ...engine.errors import TraceError
from ...engine.mode import current_mode
from ...engine.operand import pack
from ...ops.logic import require
from ...ops.promotion import unlabelled
from ...ops.signatures import Data
from ...tracing.recording import refusals_passed_on
from ...tracing.refusals import users_line
from .runge_kutta import METHODS, Solver

__all__ = ["odeint", "solve_ivp"]

MAX_STEPS = 5000  # between two output times
ODEINT_TOLERANCE = 1.49012e-8


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module("scipy.integrate"), name)


def solve_ivp(
    fun: Callable[..., object],
    t_span: Data,
    y0: Data,
    method: str = "RK45",
    t_eval: Data | None = None,
    *,
    vectorized: bool = False,
    args: Sequence[object] | None = None,
    rtol: Data = 1e-3,
    atol: Data = 1e-6,
    first_step: float | None = None,
    max_step: float = math.inf,
    max_steps: int = MAX_STEPS,
    **options: object,
) -> OptimizeResult:
    """Solve `y′ = fun(t, y)` from `y0`, as `scipy.integrate.solve_ivp` does.

    The solution has derivatives in `y0`, the times, `args`, and any tracked value that `fun` uses.

    Parameters
    ----------
    fun : callable
        `fun(t, y, *args)` returns the n derivatives, as an array or a list.
    t_span : pair of floats
        The first and the last time. The last may be the earlier one.
    y0 : array_like, shape (n,)
        The state at the first time.
    method : {"RK45", "RK23"}
        The Runge–Kutta method. Neither suits a stiff problem.
    t_eval : array_like, shape (m,), optional
        The output times, in order and within `t_span`. By default they are the times of the
        steps. `jit` and `vmap` need `t_eval`, since the number of steps depends on values.
    vectorized : bool
        Whether `fun` takes y as a column, of shape (n, 1).
    args : tuple, optional
        Further arguments of `fun`.
    rtol, atol : float or array_like, shape (n,)
        The estimated error of each step is kept below `atol + rtol * abs(y)`.
    first_step : float, optional
        The length of the first step to try.
    max_step : float
        The greatest length of a step.
    max_steps : int
        The most steps to try between two output times, or in all if there is no `t_eval`.
    **options
        SciPy's other options, such as `events` and `dense_output`, are refused.

    Returns
    -------
    OptimizeResult
        `.t` has shape (m,) and `.y` has shape (n, m). The other fields are those of SciPy.
        `.success` is always true, because a failure raises ValueError.

    Examples
    --------
    >>> from autograd_core.scipy.integrate import solve_ivp
    >>> def remaining(rate):
    ...     return solve_ivp(lambda t, y: -rate * y, (0, 2), [1.0], t_eval=[2]).y[0, 0]
    >>> round(ag.grad(remaining)(0.5), 2)  # −2 / e
    -0.74
    """
    _refuse("solve_ivp", options)
    name = getattr(method, "__name__", method)
    if name not in METHODS:
        raise NotImplementedError(
            f"solve_ivp: the method {name!r} is not available with derivatives. Use 'RK45' or "
            "'RK23'. Neither suits a stiff problem."
        )
    span, y0 = _vector("solve_ivp", "t_span", t_span), _vector("solve_ivp", "y0", y0)
    if len(span) != 2:
        raise ValueError(f"solve_ivp: t_span must be (first, last), got {len(span)} times.")

    def f(t: Any, y: Any) -> object:
        return fun(t, y[:, None] if vectorized else y, *(() if args is None else args))

    limits = _limits("solve_ivp", rtol, atol, first_step, max_step)
    solver = Solver("solve_ivp", f, span[0], span[1], METHODS[name], *limits, max_steps)
    if t_eval is not None:
        t_eval = _vector("solve_ivp", "t_eval", t_eval)
        _check_order(solver, "t_eval must be sorted, and lie within t_span", t_eval)
    elif current_mode().tracer is not None:
        with refusals_passed_on():
            raise TraceError(
                "solve_ivp: without t_eval, the shape of the result depends on values, so it "
                f"cannot be compiled or batched.\n{users_line()}\nPass the times that you need, "
                "such as t_eval=[t_span[1]]."
            )
    times, rows, tries = solver.solve(y0, t_eval)
    calls = 1 + (first_step is None) + len(solver.tableau.stages) * tries
    result = OptimizeResult(t=times, y=rows.T, sol=None, t_events=None, y_events=None, nfev=calls)
    result.update(njev=0, nlu=0, status=0, success=True, message="The last time was reached.")
    return result


def odeint(
    func: Callable[..., object],
    y0: Data,
    t: Data,
    args: tuple[object, ...] = (),
    *,
    rtol: Data | None = None,
    atol: Data | None = None,
    h0: float = 0.0,
    hmax: float = 0.0,
    mxstep: int = 0,
    tfirst: bool = False,
    **options: object,
) -> Any:
    """Solve `y′ = func(y, t)` from `y0`, as `scipy.integrate.odeint` does.

    The solution has derivatives in `y0`, the times, `args`, and any tracked value that `func`
    uses. The method is RK45, where SciPy uses LSODA, so it does not suit a stiff problem.

    Parameters
    ----------
    func : callable
        `func(y, t, *args)` returns the n derivatives, as an array or a list.
    y0 : float or array_like, shape (n,)
        The state at `t[0]`.
    t : array_like, shape (m,)
        The output times, in rising or in falling order.
    args : tuple
        Further arguments of `func`.
    rtol, atol : float or array_like, shape (n,), default 1.49012e-8
        The estimated error of each step is kept below `atol + rtol * abs(y)`.
    h0 : float
        The length of the first step to try. With 0, the solver chooses.
    hmax : float
        The greatest length of a step. With 0 there is no limit.
    mxstep : int
        The most steps to try between two output times. With 0 it is 5,000.
    tfirst : bool
        Whether the function is `func(t, y, *args)`.
    **options
        SciPy's other options, such as `Dfun` and `full_output`, are refused.

    Returns
    -------
    array, shape (m, n)
        The state at each time. A failure raises ValueError.

    Examples
    --------
    >>> from autograd_core.scipy.integrate import odeint
    >>> def position(stiffness):
    ...     return odeint(lambda y, t: [y[1], -stiffness * y[0]], [1, 0], [0, 1])[-1, 0]
    >>> round(ag.grad(position)(1.0), 6)  # −sin(1) / 2
    -0.420735
    """
    _refuse("odeint", options)
    if not isinstance(args, tuple):
        raise TypeError(f"odeint: args must be a tuple, got {type(args).__name__}. Write (a,).")
    times, y0 = _vector("odeint", "t", t), _vector("odeint", "y0", y0)

    def f(t: Any, y: Any) -> object:
        return func(t, y, *args) if tfirst else func(y, t, *args)

    rtol, atol = (ODEINT_TOLERANCE if x is None else x for x in (rtol, atol))
    limits = _limits("odeint", rtol, atol, abs(h0) or None, hmax or math.inf)
    solver = Solver("odeint", f, times[0], times[-1], METHODS["RK45"], *limits, mxstep or MAX_STEPS)
    _check_order(solver, "t must be in rising or in falling order", times)
    return solver.solve(y0, times)[1]


def _refuse(caller: str, options: dict[str, object]) -> None:
    """Refuse each option that is switched on."""
    if names := [name for name, x in options.items() if not isinstance(x, int | None) or x]:
        raise NotImplementedError(
            f"{caller}: the option {', '.join(names)} is not available with derivatives. Leave it "
            f"out, or call scipy.integrate.{caller} on plain arrays."
        )


def _vector(caller: str, name: str, x: Any) -> Any:
    x = ops.atleast_1d(pack(unlabelled(x)))
    if x.ndim != 1 or not len(x) or x.dtype.kind not in "fiub":
        raise ValueError(
            f"{caller}: {name} must be a vector of real numbers, got {x.dtype} of shape "
            f"{x.shape}.\n{users_line()}\nFlatten it, or use ag.vmap for several problems."
        )
    require(ops.isfinite(x), x, message=f"{caller}: {name} must be finite, got an entry {{}}.")
    return ops.astype(x, float)


def _limits(
    caller: str, rtol: Any, atol: Any, first_step: Any, max_step: Any
) -> tuple[Any, Any, Any, Any]:
    """The tolerances and the lengths of steps, checked."""
    rtol, atol = pack(rtol), pack(atol)
    for name, x in {"rtol": rtol, "atol": atol}.items():
        require(x >= 0, x, message=f"{caller}: {name} must be at least 0, got {{}}.")
    for x in (max_step, 1 if first_step is None else first_step):
        require(x > 0, x, message=f"{caller}: the length of a step must be above 0, got {{}}.")
    # No step can be more accurate than rounding allows, and the error is divided by these.
    return ops.maximum(rtol, 2.3e-14), ops.maximum(atol, 1e-100), first_step, max_step


def _check_order(solver: Solver, rule: str, times: Any) -> None:
    edges = ops.concatenate([solver.start[None], times, solver.end[None]])
    gaps = solver.direction * (edges[1:] - edges[:-1])
    message = f"{solver.caller}: {rule}. The time {{}} is out of place."
    require(gaps >= 0, edges[1:], message=message)
