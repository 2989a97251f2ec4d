"""Each notebook is stored complete, small and clean, and its students' copy gives nothing away."""

import json
import re

import nbformat

from nn.course.checks import CHECKS
from nn.course.handouts import students_copy
from nn.course.questions import QUESTIONS
from notebooks.regenerate import FOLDER, NOTEBOOKS
from tests.notebooks.reading import (
    EXERCISES,
    assert_clean,
    code_cells,
    each_notebook,
    exercises_of,
    kinds_of_output,
    leaked,
    read,
    role,
    solution_lines,
)
from tests.notebooks.wrong_answers import WRONG


def code_of(cell):
    return [line for line in solution_lines(cell) if not line.startswith("#")]


@each_notebook
def test_is_stored_with_the_outputs_of_one_clean_run(path):
    assert path.stat().st_size < 500_000
    notebook = read(path)
    nbformat.validate(notebook)
    assert_clean(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert not any("execution" in cell.metadata for cell in notebook.cells)
    assert any("image/png" in kinds for kinds in kinds_of_output(notebook))


@each_notebook
def test_opens_with_its_aims_has_something_to_build_and_ends_with_questions(path):
    cells, number = read(path).cells, int(path.name[:2])
    assert cells[0].source.startswith(f"# {number}. ") and "You will learn" in cells[0].source
    assert cells[-1].source.startswith(f'quiz("{number}"')
    sizes = [len(code_of(task.answer)) for name, task in exercises_of(path).items() if "." in name]
    assert 10 <= max(sizes) <= 30
    assert number not in (11, 12) or min(sizes) >= 10


@each_notebook
def test_the_students_copy_has_no_solution_and_nothing_that_one_made(path):
    source = read(path)
    copy = nbformat.reads(json.dumps(students_copy(json.loads(path.read_bytes()))), as_version=4)
    nbformat.validate(copy)
    for teachers, theirs in zip(source.cells, copy.cells, strict=True):
        assert not leaked(teachers, theirs) and "SOLUTION" not in theirs.source
    code = code_cells(copy)
    first = next(i for i, cell in enumerate(code) if role(cell) == "solution")
    assert kinds_of_output(copy)[:first] == kinds_of_output(source)[:first]
    assert not any(cell.outputs for cell in code[first:])


def test_the_installed_checks_hold_no_solution():
    installed = "".join(p.read_text("utf-8") for p in (FOLDER.parent / "nn/course").rglob("*.py"))
    for name, task in EXERCISES.items():
        copied = [line for line in code_of(task.answer) if len(line) > 30 and line in installed]
        assert not copied, name


def test_every_exercise_has_a_check_and_a_wrong_answer():
    assert set(EXERCISES) == set(CHECKS) | set(QUESTIONS)
    assert set(CHECKS) <= {name for name, *_ in WRONG}


@each_notebook
def test_links_lead_to_files_of_the_course(path):
    text = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    links = set(re.findall(r"\]\((\S+?)\)", text))
    assert links and links <= {notebook.name for notebook in NOTEBOOKS}


def test_the_pages_list_every_notebook_and_its_marks():
    listed = re.findall(r"\((\w+\.ipynb)\)", (FOLDER / "README.md").read_text("utf-8"))
    assert listed == [path.name for path in NOTEBOOKS]
    page = (FOLDER.parent / "docs/teaching.md").read_text("utf-8")
    marks = re.findall(r"^\| \d+ \|.*\| (\d+) \|$", page, re.MULTILINE)
    assert list(map(int, marks)) == [
        sum(task.check.metadata.nbgrader.points for task in exercises_of(path).values())
        for path in NOTEBOOKS
    ]
