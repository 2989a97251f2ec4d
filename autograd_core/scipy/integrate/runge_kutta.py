"""Runge–Kutta steps of adaptive length, as one `while_loop` for each output time.

A derivative is that of the steps that were taken, with their lengths held fixed. Steps that suit
the solution may be too long for its derivative: a solution that stays at 0 allows any step. So a
tracked problem is solved a second time, with steps that also control the error of one tangent.
The first solution gives the values, and the second one the derivatives.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import RK23, RK45

from ... import ops
from ...engine.mode import current_mode
from ...engine.operand import pack, shape_of
from ...ops.logic import require
from ...tensors.variable import is_tracked, untracked
from ...tracing.refusals import users_line
from ...transforms.forward import generic_tangent, with_tangent
from ...transforms.loops import cond, scan, while_loop
from ...transforms.stepping import own

SAFETY, MOST_SHRINKING, MOST_GROWTH = 0.9, 0.2, 10.0  # factors on the length of a step


class Tableau(NamedTuple):
    """A method's coefficients. Its last stage is at the new point, and starts the next step."""

    times: list[float]
    stages: list[list[float]]
    error: list[float]
    polynomial: list[list[float]]  # for each power of the time within a step
    order: int  # of the error of one step


def _tableau(m: Any) -> Tableau:
    stages = [*m.A[1:].tolist(), m.B.tolist()]
    return Tableau([*m.C[1:].tolist(), 1.0], stages, m.E.tolist(), m.P.T.tolist(), m.order)


METHODS = {"RK45": _tableau(RK45), "RK23": _tableau(RK23)}


class Point(NamedTuple):
    """The solution after a step, and what is needed to interpolate within that step."""

    t: Any
    y: Any
    slope: Any
    tangents: list[Any]  # of y and of the slope, or empty
    began: Any  # the time before the step
    length: Any  # of the step, with its sign
    polynomial: list[Any]  # its coefficients, from the constant term up


class State(NamedTuple):
    """The carry of the loops."""

    point: Point
    size: Any  # of the next step to try
    was_rejected: Any
    tries: Any


@dataclass
class Solver:
    """Integrates `y′ = f(t, y)` from `start` to `end`. The names are those of `solve_ivp`."""

    caller: str
    f: Callable[[Any, Any], Any]
    start: Any
    end: Any
    tableau: Tableau
    rtol: Any
    atol: Any
    first_step: Any
    max_step: Any
    max_steps: int

    @property
    def direction(self) -> Any:
        return ops.where(self.end < self.start, -1.0, 1.0)[()]

    def slope(self, t: Any, y: Any) -> Any:
        # Copies, because f may edit y, or return the same array each time.
        slope = pack(self.f(t, own(y)))
        if slope is None or np.prod(shape_of(slope)) != len(y):
            got = None if slope is None else f"shape {shape_of(slope)}"
            raise ValueError(
                f"{self.caller}: y0 has {len(y)} entries, and the function returned {got}.\n"
                f"{users_line()}\nReturn one derivative for each entry of y0."
            )
        slope = slope if shape_of(slope) == y.shape else ops.reshape(slope, -1)
        return own(ops.astype(slope, float))

    def solve(self, y0: Any, times: Any) -> tuple[Any, Any, Any]:
        """The output times, the solution with a row for each, and the number of steps tried."""
        mode: Any = current_mode()
        # The body of a loop or of vmap is traced without knowing what will be differentiated.
        in_body = mode.recording and mode.tracer is not None and not mode.tracer.is_real
        with np.errstate(all="ignore"):  # a step that overflows is rejected
            if times is None:
                times, rows, state = self._at_steps(self._begin(y0))
            else:
                state, rows = scan(self._advance, self._begin(y0), times)
            if in_body or is_tracked(rows):
                # A constant y0 moves only a little, so that it hides no parameter's effect.
                tangent = generic_tangent(_constant(y0)) * (1 if is_tracked(y0) else 1e-3)
                finer = scan(self._advance, self._begin(y0, tangent), times)[1]
                rows = _constant(rows) + (finer - _constant(finer))
        return times, rows, state.tries

    def _begin(self, y: Any, tangent: Any = None) -> State:
        """The state before the first step."""
        t, slope, tangents = self.start, self.slope(self.start, y), []
        message = f"{self.caller}: the function must be finite at y0, but it returned {{}}."
        require(ops.isfinite(slope), slope, message=message)
        if tangent is not None:
            tangents = [tangent, with_tangent(partial(self.slope, t), y, tangent)[1]]
        higher = [np.zeros(len(y))] * (len(self.tableau.polynomial) - 1)
        point = Point(t, y, slope, tangents, t, np.float64(1), [y, slope, *higher])
        size = self._first_size(point) if self.first_step is None else self.first_step
        return State(point, ops.astype(_constant(size), float)[()], np.False_, np.int64(0))

    def _first_size(self, point: Point) -> Any:
        """The rule in Hairer, Nørsett and Wanner, "Solving ODEs I", section II.4, as in SciPy."""
        t, y, slope = map(_constant, point[:3])
        scale = self.atol + self.rtol * abs(y)
        height, speed = _norm(y / scale), _norm(slope / scale)
        trial = ops.where(ops.minimum(height, speed) < 1e-5, 1e-6, 0.01 * height / speed)
        trial = ops.minimum(trial, _constant(abs(self.end - t)))
        h = trial * self.direction
        bend = _norm((_constant(self.slope(t + h, y + h * slope)) - slope) / scale) / trial
        largest = ops.where(bend > speed, bend, speed)
        size = ops.where(largest <= 1e-15, 1e-6, (0.01 / largest) ** (1 / self.tableau.order))
        return ops.minimum(100 * trial, size)

    def _stages(self, old: Point, t: Any) -> tuple[Point, Any]:
        """The point at time t, and its estimated error as a multiple of the tolerance."""
        h, slopes, changes, tangents = t - old.t, [old.slope], old.tangents[1:], []
        fixed_h = _constant(h)
        for fraction, weights in zip(self.tableau.times, self.tableau.stages, strict=True):
            time, y = old.t + fraction * h, old.y + h * _combine(weights, slopes)
            if old.tangents:
                tangent = old.tangents[0] + fixed_h * _combine(weights, changes)
                slope, change = with_tangent(partial(self.slope, time), y, tangent)
                changes, tangents = [*changes, change], [tangent, change]
            else:
                slope = self.slope(time, y)
            slopes.append(slope)

        def error(before: Any, after: Any, slopes: list[Any]) -> Any:
            scale = self.atol + self.rtol * ops.maximum(abs(before), abs(after))
            return _norm(fixed_h * _combine(self.tableau.error, slopes) / scale)

        worst = error(_constant(old.y), _constant(y), list(map(_constant, slopes)))
        if tangents:  # a tangent that is not finite must not stop the solution
            other = error(old.tangents[0], tangents[0], changes)
            worst = ops.maximum(worst, ops.keep(other, ops.isfinite(other)))
        polynomial = [old.y, *(h * _combine(row, slopes) for row in self.tableau.polynomial)]
        return Point(t, y, slope, tangents, old.t, h, polynomial), worst

    def _try_step(self, state: State, first_try: Any) -> State:
        """Take a step if its error is small enough, and choose the next size."""
        old, now = state.point, _constant(state.point.t)
        message = (
            f"{self.caller}: {self.max_steps:,} steps did not reach the next output time; they "
            "ended at t = {}. The problem is probably stiff, and we have no method for stiff "
            "problems. If it is only long, ask for more output times or raise "
            f"{'mxstep' if self.caller == 'odeint' else 'max_steps'}."
        )
        require(state.tries - first_try < self.max_steps, now, message=message)
        size = ops.minimum(state.size, self.max_step)
        shortest = 2e-15 * abs(now) + 1e-300
        message = (
            f"{self.caller}: at t = {{}} the steps became too short for floating-point numbers. "
            "Check whether the solution goes to infinity there, or the function returns NaN."
        )
        require((size >= shortest) | ~state.was_rejected, now, message=message)
        t = old.t + self.direction * ops.maximum(size, shortest)
        new, error = self._stages(old, ops.where(self._is_before_end(t), t, self.end)[()])

        is_good = error < 1
        factor = SAFETY * error ** (-1 / self.tableau.order)
        factor = ops.where(factor > MOST_SHRINKING, factor, MOST_SHRINKING)  # also if it is NaN
        factor = ops.minimum(factor, ops.where(state.was_rejected, 1.0, MOST_GROWTH))
        point = cond(is_good, lambda: new, lambda: old)
        return State(point, abs(_constant(new.length)) * factor, ~is_good, state.tries + 1)

    def _is_before_end(self, t: Any) -> Any:
        return self.direction * _constant(self.end - t) > 0

    def _advance(self, state: State, time: Any) -> tuple[State, Any]:
        """Step past an output time, and interpolate the solution there."""

        def goes_on(now: State) -> Any:
            t = now.point.t
            return (self.direction * _constant(time - t) >= 0) & self._is_before_end(t)

        last = while_loop(goes_on, lambda now: self._try_step(now, state.tries), state)
        x = (time - last.point.began) / last.point.length
        return last, reduce(lambda total, term: total * x + term, last.point.polynomial[::-1])

    def _at_steps(self, state: State) -> tuple[Any, Any, State]:
        """The time of each step, the solution with a row for each, and the last state."""
        points = [state.point]
        while self._is_before_end(state.point.t):
            state = self._try_step(state, 0)
            if not state.was_rejected:
                points.append(state.point)
        return ops.stack([p.t for p in points]), ops.stack([p.y for p in points]), state


def _combine(weights: list[float], slopes: list[Any]) -> Any:
    terms = [weight * slope for weight, slope in zip(weights, slopes, strict=False) if weight]
    return reduce(ops.add, terms)


def _norm(x: Any) -> Any:
    return ops.sqrt(ops.mean(x * x))


def _constant(x: Any) -> Any:
    x = untracked(ops.stop_gradient(x))
    return np.float64(x) if type(x) is float else x
