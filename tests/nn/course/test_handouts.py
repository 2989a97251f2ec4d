"""`python -m nn.course` leaves out every kind of secret, and destroys nothing."""

import json

import pytest

from nn.course.__main__ import main

FUNCTION = "def f(x):\n    ### BEGIN SOLUTION\n    return secret\n    ### END SOLUTION\ny = 'σ'"


def cell(source, kind="code", tags=(), **roles):
    outputs = {"outputs": [{"text": "shown"}], "execution_count": 1} if kind == "code" else {}
    metadata = {"tags": list(tags), "nbgrader": roles}
    return {"cell_type": kind, "metadata": metadata, "source": source, **outputs}


def save(path, *cells, encoding="utf-8"):
    notebook = {"cells": cells, "metadata": {"widgets": "secret"}}
    path.write_text(json.dumps(notebook, ensure_ascii=False), encoding)
    return str(path)


@pytest.fixture
def copy_of(tmp_path):
    def copy_of(*cells, **options):
        main([save(tmp_path / "a.ipynb", *cells, **options), str(tmp_path / "out")])
        text = (tmp_path / "out/a.ipynb").read_text("utf-8")
        assert "secret" not in text
        return json.loads(text)["cells"]

    return copy_of


@pytest.mark.parametrize(
    ("teachers", "theirs"),
    [
        (
            cell(FUNCTION),
            "def f(x):\n    # YOUR CODE HERE\n    raise NotImplementedError()\ny = 'σ'",
        ),
        (cell("a = ...\n# BEGIN SOLUTION\nsecret\n# END SOLUTION"), "a = ...\n# YOUR CODE HERE"),
        (cell("secret", solution=True), "# YOUR CODE HERE"),
        (cell("secret", "markdown", solution=True), "YOUR ANSWER HERE"),
        (cell("a\n### BEGIN HIDDEN TESTS\nsecret\n### END HIDDEN TESTS", grade=True), "a\n"),
        (cell("a\n= BEGIN MARK SCHEME =\nsecret\n= END MARK SCHEME =", "markdown"), "a\n"),
        (
            cell("%time\n### BEGIN SOLUTION\r\nsecret\r\n### END SOLUTION"),
            "%time\n# YOUR CODE HERE\nraise NotImplementedError()",
        ),
    ],
)
def test_each_kind_of_secret_goes(copy_of, teachers, theirs):
    assert "".join(copy_of(teachers)[0]["source"]) == theirs


@pytest.mark.parametrize("kind", ["markdown", "code"])
def test_the_images_of_an_answer_are_removed(copy_of, kind):
    answer = cell("![](attachment:a.png)", kind, solution=True)
    assert "attachments" not in copy_of(answer | {"attachments": {"a.png": "secret"}})[0]


def test_the_images_of_a_question_stay(copy_of):
    text = "![](attachment:my%20task.png)\nBEGIN SOLUTION\n![](attachment:my)\nEND SOLUTION"
    images = {"my task.png": "shown", "my": "secret"}
    (theirs,) = copy_of(cell(text, "markdown", solution=True) | {"attachments": images})
    assert theirs["attachments"] == {"my task.png": "shown"}


def test_outputs_stay_only_above_the_first_answer(copy_of):
    folded = cell("secret", "markdown", ["solution"])
    cells = copy_of(cell("1"), cell(FUNCTION), folded, cell("f(1)"), encoding="utf-8-sig")
    assert [len(each["outputs"]) for each in cells] == [1, 0, 0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("### BEGIN SOLUTION\nsecret", "BEGIN SOLUTION has no partner"),
        ("### BEGIN SOLUTON\nsecret\n### END SOLUTION", "END SOLUTION has no partner"),
        ("### BEGIN SOLUTION\nsecret\n" + FUNCTION, "no END before the next mark"),
    ],
)
def test_a_broken_region_stops_all_copies(tmp_path, capsys, source, message):
    save(tmp_path / "a.ipynb", cell(FUNCTION))
    save(tmp_path / "b.ipynb", cell(source))
    with pytest.raises(SystemExit):
        main([str(tmp_path), str(tmp_path / "out")])
    error = capsys.readouterr().err
    assert "b.ipynb" in error and message in error and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([".", "."], "exists, and may contain work"),
        (["a.ipynb", "b.ipynb"], "End with the folder"),
        (["a.ipynb", ".", "out"], "two notebooks are called a.ipynb"),
        (["empty", "out"], "no notebook in empty"),
        (["missing.ipynb", "out"], "No such file"),
        (["notes.txt", "out"], "not a notebook"),
    ],
)
def test_bad_arguments_change_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.ipynb", cell(FUNCTION))
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "empty").mkdir()
    with pytest.raises(SystemExit):
        main(arguments)
    assert message in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 3 and "secret" in (tmp_path / "a.ipynb").read_text(
        "utf-8"
    )
