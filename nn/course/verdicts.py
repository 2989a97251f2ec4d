"""What all checks share: calling an answer, reading its result, and giving the verdict."""

import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import autograd_core as ag


class Wrong(Exception):
    """The answer is wrong, for the reason given."""


@dataclass(frozen=True, repr=False)
class Verdict:
    """The outcome of a check. It shows itself as a sentence, and is true if the answer is right."""

    exercise: str  # such as "Exercise 1.2"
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


def attempt(exercise: str, test: Callable[..., None], answers: Sequence[Any]) -> Verdict:
    try:
        if any(answer is ... for answer in answers):
            raise NotImplementedError
        # The verdict reports an overflow or a stalled rule better than a warning would. And a
        # progress bar on the error stream would cost a right answer its marks.
        with warnings.catch_warnings(action="ignore"), redirect_stderr(sys.stdout):
            test(*answers)
    except NotImplementedError:
        return Verdict(exercise, "unanswered")
    except Wrong as error:
        return Verdict(exercise, "wrong", str(error))
    except Exception as error:
        reason = f"Trying it raised {type(error).__name__}: {error}{_own_line(error)}"
        return Verdict(exercise, "wrong", reason)
    return Verdict(exercise, "right")


def _own_line(error: Exception) -> str:
    """The innermost line of the notebook's code that an error passed through, if there is one."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [each for each in frames if each[0].f_globals.get("__name__") == "__main__"]
    return "".join(
        f"\n  in {frame.name}: {frame.line}" for frame in traceback.StackSummary.extract(own[-1:])
    )


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise Wrong(reason)


def call(function: Any, *arguments: Any) -> Any:
    """The student's function on copies of the arguments, so that it may change them."""
    return result_of(function, *deepcopy(arguments))


def result_of(function: Any, *arguments: Any) -> Any:
    """The student's function on the arguments themselves. It must return something."""
    require(callable(function), f"Expected a function, got {type(function).__name__}.")
    result = function(*arguments)
    if result is ...:
        raise NotImplementedError
    require(result is not None, "Your function returned None. Is a `return` missing?")
    return result


def numbers(answer: Any, shape: tuple[int, ...] | None = (), name: str = "the result") -> Any:
    """An answer as finite floats. By default it is one number; `None` allows any shape."""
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


def several(answer: Any, count: int) -> Sequence[Any]:
    require(
        isinstance(answer, tuple | list) and len(answer) == count,
        f"Return {count} results, separated by commas.",
    )
    return answer


def close(a: Any, b: Any, tolerance: float = 1e-5) -> bool:
    return np.allclose(a, b, rtol=tolerance, atol=1e-7)


def nudged(f: Callable[[Any], Any], x: np.ndarray) -> np.ndarray:
    """The gradient by central differences, so that no check has to spell out a derivative."""
    steps = 1e-5 * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(f(x + step) - f(x - step)) / 2e-5 for step in steps], x.shape)
