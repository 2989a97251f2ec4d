"""Prints the verdict on an answer, in a form from which nbgrader can read the marks."""

import sys

from .checks import CHECKS
from .questions import QUESTIONS
from .verdicts import Verdict, attempt

_latest: dict[str, bool] = {}  # whether each exercise or quiz was right when last checked


def judge(exercise: str, *answers: object) -> Verdict:
    """Test the answer to an exercise, and return the verdict. A wrong answer raises no error.

    Parameters
    ----------
    exercise : str
        The number of the exercise, such as "2.2".
    *answers : object
        The numbers, functions or classes that the exercise asks for. `...` means "no answer yet".

    Returns
    -------
    Verdict
        True if the answer is right. Otherwise it holds a hint.

    Examples
    --------
    >>> judge("2.2", 9).status
    'wrong'
    """
    if exercise not in CHECKS:
        raise ValueError(f"There is no exercise {exercise!r}. Use one of {list(CHECKS)}.")
    return attempt(f"Exercise {exercise}", CHECKS[exercise], answers)


def check(exercise: str, *answers: object) -> None:
    """Test the answer to an exercise, and print the verdict.

    Unless the answer is right, the verdict goes to the error stream. nbgrader gives no marks to a
    cell that writes there, and the cells after it still run.

    Parameters
    ----------
    exercise : str
        The number of the exercise, such as "2.2".
    *answers : object
        The numbers, functions or classes that the exercise asks for. `...` means "no answer yet".

    Examples
    --------
    >>> check("7.3", ...)  # writes "Exercise 7.3 is not answered yet." to the error stream
    """
    verdict = judge(exercise, *answers)
    _latest[exercise] = bool(verdict)
    print(verdict, file=sys.stdout if verdict else sys.stderr)


def quiz(name: str, *answers: object) -> int:
    """Print a verdict on each answer to a quiz.

    Parameters
    ----------
    name : str
        The name of the quiz, which is usually the number of its notebook.
    *answers : object
        One number or letter for each question. `...` means "no answer yet".

    Returns
    -------
    int
        The number of right answers. nbgrader takes it as the marks.

    Examples
    --------
    >>> quiz("1", ..., ..., ...)
    Answer 1 is not answered yet.
    Answer 2 is not answered yet.
    Answer 3 is not answered yet.
    0
    """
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
    """Tell whether some exercises or quizzes are solved, and print the names of those that are not.

    Parameters
    ----------
    *names : str
        The names that were given to `check` or `quiz`.

    Returns
    -------
    bool
        True if each of them passed its latest check.

    Examples
    --------
    >>> solved("16.2")
    This cell waits for 16.2. Run it again when the checks pass.
    False
    """
    missing = [name for name in names if not _latest.get(name)]
    if missing:
        print(f"This cell waits for {', '.join(missing)}. Run it again when the checks pass.")
    return not missing
