"""The notebooks, and the exercises in them."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import nbformat
import pytest

from notebooks.regenerate import NOTEBOOKS

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


class Exercise(NamedTuple):
    before: tuple  # the sources of the locked cells and the answers above it
    answer: nbformat.NotebookNode
    check: nbformat.NotebookNode


def read(path):
    return nbformat.read(path, as_version=4)


def role(cell):
    """To nbgrader: "solution", "grade", "locked" or None."""
    roles = cell.metadata.get("nbgrader", {})
    return next((name for name in ("solution", "grade", "locked") if roles.get(name)), None)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def solution_lines(cell):
    regions = re.findall(r"BEGIN SOLUTION\n(.*?)### END", cell.source, re.DOTALL)
    return [line.strip() for line in "\n".join(regions).splitlines() if line.strip()]


def leaked(teachers, theirs):
    """The lines of a solution that are in a student's cell, more often than they are given."""
    given = Counter(map(str.strip, teachers.source.splitlines())) - Counter(
        solution_lines(teachers)
    )
    extra = Counter(map(str.strip, theirs.source.splitlines())) - given
    return set(extra) & set(solution_lines(teachers))


@cache
def exercises_of(path):
    """By the name that `check` or `quiz` is given."""
    exercises, before = {}, ()
    for cell, following in pairwise(read(path).cells):
        if role(cell) == "solution":
            name = re.match(r'(check|quiz)\(\s*"(.*?)"', following.source)[2]
            exercises[name] = Exercise(before, cell, following)
        if role(cell) in ("solution", "locked"):
            before += (cell.source,)
    return exercises


def kinds_of_output(notebook):
    """For each cell, its streams and the types of its pictures."""
    return [
        {kind for output in cell.outputs for kind in output.get("data") or [output.get("name")]}
        for cell in code_cells(notebook)
    ]


def assert_clean(notebook):
    for output in (output for cell in code_cells(notebook) for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr", output
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"(^|[\s'\"(])/\w+/|[A-Z]:\\|0x[0-9a-f]{6}|\r", text), text


EXERCISES = {name: task for path in NOTEBOOKS for name, task in exercises_of(path).items()}
