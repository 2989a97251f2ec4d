"""Helpers for the checks: they call a student's answer, read its result and give the verdict."""

import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

import autograd_core as ag

Array = NDArray[np.float64]
# A student's function or class. It may return anything: finding out what is the check's job.
Function = Callable[..., Any]


class Wrong(Exception):
    """The answer is wrong, for the reason given."""


@dataclass(frozen=True, repr=False)
class Verdict:
    """The result of a check. It prints as a sentence, and it is true if the answer is right.

    Parameters
    ----------
    exercise : str
        What was checked, such as "Exercise 1.2".
    status : {"right", "wrong", "unanswered"}
        The outcome.
    reason : str
        The hint for a wrong answer.

    Examples
    --------
    >>> Verdict("Exercise 1.2", "wrong", "Apply the threshold.")
    ✗ Exercise 1.2 is not right yet. Apply the threshold.
    """

    exercise: str
    status: Literal["right", "wrong", "unanswered"]
    reason: str = ""

    def __bool__(self) -> bool:
        return self.status == "right"

    def __repr__(self) -> str:
        return {
            "right": f"✓ {self.exercise} is right.",
            "wrong": f"✗ {self.exercise} is not right yet. {self.reason}",
            "unanswered": f"{self.exercise} is not answered yet.",
        }[self.status]


def attempt(exercise: str, test: Callable[..., None], answers: Sequence[object]) -> Verdict:
    """Run `test(*answers)`, and turn its outcome or its error into a verdict."""
    try:
        if any(answer is ... for answer in answers):
            raise NotImplementedError
        # Hide warnings: the verdict explains an overflow or a rule that does not converge better.
        # Redirect the error stream: a progress bar there would lose the marks of a right answer.
        with warnings.catch_warnings(action="ignore"), redirect_stderr(sys.stdout):
            test(*answers)
    except NotImplementedError:
        return Verdict(exercise, "unanswered")
    except Wrong as error:
        return Verdict(exercise, "wrong", str(error))
    except Exception as error:
        reason = f"Your code raised {type(error).__name__}: {error}{_own_line(error)}"
        return Verdict(exercise, "wrong", reason)
    return Verdict(exercise, "right")


def _own_line(error: Exception) -> str:
    """The innermost line of the notebook's code that an error passed through, if there is one."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [each for each in frames if each[0].f_globals.get("__name__") == "__main__"]
    return "".join(
        f"\n  in {frame.name}: {frame.line}" for frame in traceback.StackSummary.extract(own[-1:])
    )


def require(condition: object, reason: str) -> None:
    """Raise `Wrong` with the reason, unless the condition is true."""
    if not condition:
        raise Wrong(reason)


def call(function: Function, *arguments: object) -> Any:
    """Call the student's function on copies of the arguments, because it may change them."""
    return result_of(function, *deepcopy(arguments))


def result_of(function: Function, *arguments: object) -> Any:
    """Call the student's function on the arguments themselves. It must return a result."""
    require(callable(function), f"Expected a function, got {type(function).__name__}.")
    result = function(*arguments)
    if result is ...:
        raise NotImplementedError
    require(result is not None, "Your function returned None. Is a `return` missing?")
    return result


def numbers(answer: object, shape: tuple[int, ...] | None = (), name: str = "the result") -> Array:
    """Convert an answer to finite floats of this shape. `None` allows any shape."""
    if isinstance(answer, ag.Tensor | ag.Value):
        answer = answer.data
    try:
        array = np.asarray(answer, dtype=float)
    except (TypeError, ValueError):
        raise Wrong(f"Expected numbers for {name}, got {answer!r:.60}.") from None
    wanted = f"shape {shape}" if shape else "a single number"
    require(shape in (None, array.shape), f"Expected {wanted} for {name}, got shape {array.shape}.")
    require(np.isfinite(array).all(), f"There is a NaN or an infinity in {name}.")
    return array[()]


def several(answer: object, count: int) -> Sequence[Any]:
    """Require that an answer is a tuple or a list of `count` results."""
    if not isinstance(answer, tuple | list) or len(answer) != count:
        raise Wrong(f"Return {count} results, separated by commas.")
    return answer


def close(a: ArrayLike, b: ArrayLike, tolerance: float = 1e-5) -> bool:
    """Whether `a` equals `b`, up to a relative tolerance."""
    return np.allclose(a, b, rtol=tolerance, atol=1e-7)


def finite_differences(f: Callable[[Array], ArrayLike], x: Array) -> Array:
    """The gradient of `f` at `x` by central differences, so that no check contains a solution."""
    steps = 1e-5 * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([np.subtract(f(x + step), f(x - step)) / 2e-5 for step in steps], x.shape)
