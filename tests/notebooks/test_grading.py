"""The students' copies go through nbgrader. This is also each notebook's one run."""

import json
import os
import re
import shutil
import sysconfig
import tempfile
from copy import deepcopy
from pathlib import Path

import nbformat
import pytest

from nn.course.handouts import students_copy
from notebooks.regenerate import ENVIRONMENT, METADATA, NOTEBOOKS, kernel_config
from tests.notebooks.reading import (
    EXERCISES,
    assert_clean,
    code_cells,
    each_notebook,
    kinds_of_output,
    leaked,
    read,
    role,
)
from tests.notebooks.wrong_answers import WRONG

# nbgrader's own deprecations, and the database connections that it leaves to the collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::ResourceWarning", "ignore::sqlalchemy.exc.SAWarning"
)

OFFLINE = """
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("this kernel has no network")
__import__("sys").addaudithook(refuse)
"""
KERNEL_ARGUMENTS = [
    f"--IPKernelApp.code_to_run={OFFLINE}",
    "--HistoryManager.enabled=False",
    "--InlineBackend.print_figure_kwargs={'bbox_inches': None}",  # draws each figure only once
]


@pytest.fixture(scope="module")
def empty_gradebook(tmp_path_factory):
    """Made once, since that is slow. Nor need nbgrader wait for the disk after each cell."""
    from nbgrader.api import Gradebook
    from sqlalchemy import Engine, event

    def hurry(connection, record):
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")

    event.listen(Engine, "connect", hurry)
    path = tmp_path_factory.mktemp("nbgrader") / "gradebook.db"
    with pytest.MonkeyPatch.context() as patch:  # it runs `alembic`
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        Gradebook(f"sqlite:///{path}").close()
    yield path
    event.remove(Engine, "connect", hurry)


@pytest.fixture
def grade(tmp_path, monkeypatch, empty_gradebook):
    """Hands out a notebook, and marks a student's copy whose answers `fill` has changed."""
    # Build the font cache here, or on a new machine a notebook would, with a message on stderr.
    import matplotlib.font_manager  # noqa: F401
    from nbgrader.api import Gradebook
    from nbgrader.converters import Autograde, GenerateAssignment
    from nbgrader.coursedir import CourseDirectory

    shutil.copy(empty_gradebook, tmp_path)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))

    def write(notebook, *parts):
        tmp_path.joinpath(*parts).mkdir(parents=True)
        nbformat.write(notebook, tmp_path.joinpath(*parts, "sheet.ipynb"))

    def grade(source, fill):
        submission = nbformat.reads(json.dumps(students_copy(source)), as_version=4)
        for theirs, teachers in zip(submission.cells, source.cells, strict=True):
            if role(theirs) == "solution":
                theirs.source = fill(theirs, teachers)
        write(source, "source", "week")
        write(submission, "submitted", "student", "week")

        with tempfile.TemporaryDirectory() as scratch:  # a socket's path must be short
            config = kernel_config(Path(scratch))
            config.CourseDirectory.update(root=str(tmp_path), assignment_id="week")
            config.Execute.timeout = 60
            config.Execute.extra_arguments = KERNEL_ARGUMENTS
            folders = CourseDirectory(config=config)
            GenerateAssignment(coursedir=folders, config=config).start()
            Autograde(coursedir=folders, config=config).start()
        with Gradebook(folders.db_url) as book:
            grades = book.find_submission_notebook("sheet", "week", "student").grades
            assert not any(each.needs_manual_grade for each in grades)
            marks = {each.name: (each.score, each.max_score) for each in grades}
        return marks, read(tmp_path / "autograded/student/week/sheet.ipynb")

    return grade


def sheet_of(cells):
    """One notebook of cells from many, so that one kernel serves them all."""
    cells = [deepcopy(cell) for cell in cells]
    for number, cell in enumerate(cells):
        cell.update(id=f"cell-{number}", outputs=[], execution_count=None)
        if role(cell):
            cell.metadata.nbgrader.grade_id += f"-{number}"
    return nbformat.v4.new_notebook(cells=cells, metadata=METADATA)


def printed(cell):
    return "".join(output.get("text") or output.get("evalue", "") for output in cell.outputs)


@each_notebook
def test_runs_alone_and_its_solutions_get_full_marks(path, grade, tmp_path):
    source = read(path)
    marks, graded = grade(source, lambda theirs, teachers: teachers.source)
    assert_clean(graded)  # so all its assertions hold
    assert marks and all(score == most for score, most in marks.values()), marks
    assert kinds_of_output(graded) == kinds_of_output(source), "run notebooks/regenerate.py"

    # The copy that nbgrader itself hands out has no solutions either.
    released = read(tmp_path / "release/week/sheet.ipynb")
    for theirs, teachers in zip(released.cells, source.cells, strict=True):
        assert not leaked(teachers, theirs)


def test_blank_copies_run_to_their_ends_and_get_no_marks(grade):
    cells = []
    for path in NOTEBOOKS:
        code = code_cells(read(path))
        first = next(i for i, cell in enumerate(code) if role(cell) == "solution")
        # The lesson above the first exercise is tested above. Skip it unless a later cell needs it.
        needed = any(not role(cell) and not cell.source.startswith("if") for cell in code[first:])
        cells += [nbformat.v4.new_code_cell("%reset -f")]
        cells += [cell for cell in code[:first] if needed or role(cell)] + code[first:]

    marks, graded = grade(sheet_of(cells), lambda theirs, teachers: theirs.source)
    assert len(marks) == len(EXERCISES) and all(score == 0 for score, _ in marks.values()), marks
    for cell in graded.cells:
        assert all(output.output_type != "error" for output in cell.outputs), printed(cell)
        if role(cell) == "grade":
            assert re.fullmatch(r"(.* is not answered yet\.\n)+", printed(cell)), printed(cell)


def test_each_wrong_answer_loses_its_marks_with_the_right_hint(grade):
    cells, slips, sound = [], iter(WRONG), set()
    for name, *_ in WRONG:
        before, answer, check = EXERCISES[name]
        cells += [nbformat.v4.new_code_cell(code) for code in before if code not in sound]
        cells += [answer, check]
        sound = (sound | set(before)) - {answer.source}
    for cell in cells:
        if not role(cell):  # as a student's earlier answers, which carry no marks
            cell.source = re.sub(r".*(BEGIN|END) SOLUTION", "", cell.source)

    def slip(theirs, teachers):
        name, right, wrong, _ = next(slips)
        assert right in teachers.source, (name, right)
        return teachers.source.replace(right, wrong)

    marks, graded = grade(sheet_of(cells), slip)
    checks, failures = [cell for cell in graded.cells if role(cell) == "grade"], []
    for cell, (name, _, wrong, hint) in zip(checks, WRONG, strict=True):
        score, most = marks[cell.metadata.nbgrader.grade_id]
        left = most - 1 if cell.source.startswith("quiz") else 0
        if score != left or hint not in printed(cell):
            failures.append(f"{name} with {wrong!r} got {score}, and {printed(cell)!r}")
    assert not failures, "\n".join(failures)


def test_a_false_claim_or_a_download_would_be_seen(grade):
    # The event is only raised: nothing is looked up.
    lines = ["assert 1 > 2", "import sys; sys.audit('socket.getaddrinfo')"]
    _, graded = grade(sheet_of(map(nbformat.v4.new_code_cell, lines)), None)
    assert [cell.outputs[0].ename for cell in graded.cells] == ["AssertionError", "OSError"]
    with pytest.raises(AssertionError):
        assert_clean(graded)
