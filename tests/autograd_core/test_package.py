"""The package's names, and the docs that come from it."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def run(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    "first",
    [
        "ag.explain",
        "ag.draw",
        "import autograd_core.explain.drawing",
        "from autograd_core.explain import formula",
    ],
)
def test_explain_is_the_function_however_its_package_was_loaded(first):
    program = f"""import autograd_core as ag; {first}
before = ag.explain
import autograd_core.explain.blame
from autograd_core import explain
print(type(before).__name__, before is ag.explain is explain)"""
    assert run(program) == ["function", "True"]


def test_importing_loads_only_numpy():
    loaded = run("import sys, autograd_core; print(*sys.modules)")
    heavy = ("scipy", "llvmlite", "graphviz", "autograd_core.compiler", "autograd_core.explain")
    heavy += (
        "pandas",
        "autograd_core.scipy",
        "autograd_core.linalg",
        "autograd_core.ops.on_demand",
    )
    assert "numpy" in loaded and not [name for name in loaded if name.startswith(heavy)]


def test_the_op_table_is_current():
    page = runpy.run_path(str(DOCS / "make_ops.py"))["page"]()
    assert page == (DOCS / "ops.md").read_text(encoding="utf-8"), "run python docs/make_ops.py"
