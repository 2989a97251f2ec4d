"""The short questions. Students have this code, so it stores only hashes of the answers."""

import hashlib
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .verdicts import require


class Question(NamedTuple):
    """One question of a quiz: the digest (a short hash) of its answer, and a hint."""

    salt: str  # hashed with the answer, so that equal answers to two questions look different
    answer: str
    hint: str

    def test(self, answer: object) -> None:
        """Raise `Wrong` with the hint, unless the answer is right."""
        require(digest(self.salt, answer) == self.answer, self.hint)


def digest(salt: str, answer: object) -> str:
    """Hash an answer. "b" equals "(B)", and numbers are rounded to three significant digits."""
    text = str(answer).lower().strip(" ()")
    with suppress(TypeError, ValueError):
        text = f"{float(answer) + 0.0:.3g}"  # type: ignore[arg-type]  # adding turns −0 into 0
    return hashlib.sha256(f"{salt} {text}".encode()).hexdigest()[:8]


_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
QUESTIONS = {
    name: [Question(f"{name}/{number}", *row) for number, row in enumerate(rows, 1)]
    for name, rows in _TABLE.items()
}
