"""The package's names, and the docs that come from it."""

import runpy
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_loads_only_numpy():
    loaded = run("import sys, autograd_core; print(*sys.modules)")
    heavy = ("scipy", "llvmlite", "graphviz", "autograd_core.compiler", "autograd_core.explaining")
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
