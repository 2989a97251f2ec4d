"""Tells the student how an answer did, in the forms from which nbgrader reads marks."""

import sys

from .checks import CHECKS
from .questions import QUESTIONS
from .verdicts import Verdict, attempt

_latest: dict[str, bool] = {}  # whether each exercise or quiz was right when last checked


def judge(exercise: str, *answers: object) -> Verdict:
    """Try the answer to an exercise, and return the verdict. A wrong answer raises nothing."""
    if exercise not in CHECKS:
        raise ValueError(f"There is no exercise {exercise!r}. Use one of {list(CHECKS)}.")
    return attempt(f"Exercise {exercise}", CHECKS[exercise], answers)


def check(exercise: str, *answers: object) -> None:
    """Print the verdict on an answer. Unless it is right, it goes to the error stream.

    nbgrader gives no marks to a cell that writes there, and the notebook still runs on.
    """
    verdict = judge(exercise, *answers)
    _latest[exercise] = bool(verdict)
    print(verdict, file=sys.stdout if verdict else sys.stderr)


def quiz(name: str, *answers: object) -> int:
    """Print a verdict on each answer. Return how many are right, which nbgrader takes as marks."""
    if name not in QUESTIONS:
        raise ValueError(f"There is no quiz {name!r}. Use one of {list(QUESTIONS)}.")
    if len(answers) != len(QUESTIONS[name]):
        raise ValueError(f"Quiz {name} takes {len(QUESTIONS[name])} answers, got {len(answers)}.")
    verdicts = [
        attempt(f"Answer {number}", question.test, [answer])
        for number, (question, answer) in enumerate(zip(QUESTIONS[name], answers, strict=True), 1)
    ]
    _latest[name] = all(verdicts)
    print(*verdicts, sep="\n")
    return sum(map(bool, verdicts))


def solved(*names: str) -> bool:
    """Whether these exercises or quizzes passed their latest checks. If not, it prints which."""
    missing = [name for name in names if not _latest.get(name)]
    if missing:
        print(f"This cell waits for {', '.join(missing)}. Run it again when the checks pass.")
    return not missing
