"""What a student is told, and on which stream, since nbgrader reads marks from that."""

import subprocess
import sys

import numpy as np
import pytest

from nn.course import check, quiz, solved


def test_only_a_right_answer_leaves_the_error_stream_empty(capsys):
    check("2.2", 50)
    assert capsys.readouterr() == ("✓ Exercise 2.2 is right.\n", "")
    check("2.2", ...)
    assert capsys.readouterr() == ("", "Exercise 2.2 is not answered yet.\n")
    check("2.2", 9)
    assert "constant 1" in capsys.readouterr().err


def test_a_progress_bar_does_not_cost_the_marks(capsys):
    def weight(x):
        print("50%", file=sys.stderr)
        return 1 / (0.5 + x)

    check("7.3", weight)
    assert capsys.readouterr() == ("50%\n✓ Exercise 7.3 is right.\n", "")


def test_an_error_names_the_students_own_line(capsys, tmp_path):
    cell, names = tmp_path / "cell.py", {"__name__": "__main__", "np": np}
    cell.write_text("def weight(x):\n    return np.stack([x, x[1:]])\n")
    exec(compile(cell.read_text(), cell, "exec"), names)
    check("7.3", names["weight"])
    assert capsys.readouterr().err.endswith("\n  in weight: return np.stack([x, x[1:]])\n")


def test_solved_follows_the_latest_check(capsys):
    check("2.2", 50)
    assert solved("2.2")
    check("2.2", 9)
    assert not solved("2.2") and "waits for 2.2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("answers", "marks"),
    [
        ((2, 16, "b"), 3),
        (("2", np.float32(16), " (B) "), 3),
        ((2.0001, 16.0, "b)"), 3),
        ((2, 32, ...), 1),
        ((None, [16, 16], 2), 0),
    ],
)
def test_a_quiz_counts_right_answers_however_they_are_typed(answers, marks, capsys):
    assert quiz("1", *answers) == marks
    printed = capsys.readouterr()
    assert printed.out.count("✓") == marks and not printed.err


def test_unknown_names_and_missing_answers_are_refused():
    with pytest.raises(ValueError, match=r"no exercise '99\.1'"):
        check("99.1", 0)
    with pytest.raises(ValueError, match="no quiz '99'"):
        quiz("99", 0)
    with pytest.raises(ValueError, match="takes 3 answers, got 1"):
        quiz("1", 0)


def test_importing_nn_does_not_load_the_course():
    code = "import sys; from nn import *; assert 'nn.course' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
