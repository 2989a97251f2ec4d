import os
import subprocess
import sys

import pytest

from autograd_core.__main__ import main


def test_the_documented_command(tmp_path):
    arguments = ["tanh(w*x + b)", "w=0.5", "x=2", "b=-1", "-o", "graph.png"]
    command = [sys.executable, "-m", "autograd_core", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "y = 0",
        "dy/dw = 2    from (1 - y**2) * x",
        "dy/dx = 0.5    from (1 - y**2) * w",
        "dy/db = 1    from 1 - y**2",
        "Wrote graph.png",
    ]
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_output_that_is_redirected_on_windows():
    command = [sys.executable, "-m", "autograd_core", "log(w*x)", "w=-1", "x=2", "--steps"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = subprocess.run(command, capture_output=True, env=environment, encoding="utf-8")
    assert result.returncode == 0 and "v₁ = w × x" in result.stdout and "log(−2)" in result.stderr


def test_html_gives_the_walkthrough(tmp_path, capsys):
    main(["x*x", "--steps", "x=3", "-o", str(tmp_path / "graph.html")])
    assert "data-viewer" in (tmp_path / "graph.html").read_text(encoding="utf-8")
    assert "= contribution" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("expression", "value", "slope"),
    [
        ("2*x^2 + 1", 19, 12),
        ("-x^2", -9, -6),
        ("x^2^3 / 3^7", 3, 8),
        ("x^-1 * 9", 3, -1),
        ("1e2*x + ln(e)", 301, 100),
        ("max(x, 5) * cos(pi)", -5, 0),
        ("log10(100) * x", 6, 2),
        ("x", 3, 1),
    ],
)
def test_values_and_gradients(expression, value, slope, capsys):
    main([expression, "x=3"])
    first, second = (float(line.split()[2]) for line in capsys.readouterr().out.splitlines())
    assert (first, second) == pytest.approx((value, slope))


def test_a_variable_may_be_called_y_or_go_unused(capsys):
    main(["x*y", "x=2", "y=3", "z=1"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "f = 6" and lines[3] == "df/dz = 0    (z is not in the expression)"


def test_a_nan_is_explained(capsys):
    main(["log(x)", "x=-1"])
    assert "log(−1) made NaN in the forward pass" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["2x", "x=1"], "'2x' needs an operator. To multiply, write 2*x"),
        (["(x+1)(x-1)", "x=1"], "')(' needs an operator"),
        (["x(x+1)", "x=1"], "x is a number, not a function"),
        (["tahn(x)", "x=1"], "unknown function tahn. Did you mean tan"),
        (["w*x", "x=1"], "w has no value"),
        (["sin", "x=1"], "sin is a function"),
        (["sin(x, x)", "x=1"], "sin takes 1"),
        (["(x", "x=1"], "cannot read '(x'"),
        (["1 + 2"], "has no variable"),
        (["x.real", "x=1"], "'x.real' is not allowed"),
        (["print('x')", "x=1"], "unknown function print"),
        (["[x for x in x]", "x=1"], "is not allowed"),
        (["x" + "+x" * 300, "x=1"], "the limit is 400"),
        (["x", "x=two"], "got 'x=two'"),
        (["x", "x=1", "x=2"], "x is given twice"),
        (["x", "x=1", "-o", "graph.jpg"], "'graph.jpg' must end in"),
        (["x", "x=1", "-o", "absent/graph.svg"], "No such file or directory"),
    ],
)
def test_mistakes_are_named(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_deepest_expression_within_the_limit(capsys):
    main(["+" + "-" * 398 + "x", "x=3"])
    assert capsys.readouterr().out.splitlines() == ["y = 3", "dy/dx = 1"]
