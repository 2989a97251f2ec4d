"""The package's names, and the docs that come from it."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import autograd_core as ag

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


def test_the_architecture_page_shows_the_real_code():
    package = Path(ag.__file__).parent
    source = [
        (package / name).read_text("utf-8") for name in ("engine/graph.py", "ops/arithmetic.py")
    ]
    page = (DOCS / "architecture.md").read_text("utf-8")
    blocks = re.findall(r"^```py\n(.*?)^```", page, re.S | re.M)
    assert len(blocks) == 3
    for block in blocks:
        assert "".join(block.split()) in "".join("".join(source).split())
