"""The short questions. Only digests of their answers are stored, since students have this code."""

import hashlib
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .verdicts import require


class Question(NamedTuple):
    salt: str  # so that equal answers to two questions do not have equal digests
    answer: str
    hint: str

    def test(self, answer: object) -> None:
        require(digest(self.salt, answer) == self.answer, self.hint)


def digest(salt: str, answer: Any) -> str:
    """The same for "b" and "(B)", and for numbers that agree to three significant digits."""
    text = str(answer).lower().strip(" ()")
    with suppress(TypeError, ValueError):
        text = f"{float(answer) + 0.0:.3g}"  # adding turns −0 into 0
    return hashlib.sha256(f"{salt} {text}".encode()).hexdigest()[:8]


_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
QUESTIONS = {
    name: [Question(f"{name}/{number}", *row) for number, row in enumerate(rows, 1)]
    for name, rows in _TABLE.items()
}
