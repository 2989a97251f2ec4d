"""The README and the docs run, link to what exists, and cover every public name."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import autograd_core as ag
import nn
from docs import public_api

PREDEFINED = {"np": np, "ag": ag, "nn": nn}  # in the examples of docstrings
ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "notebooks/README.md",
]
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for package in ("autograd_core", "nn")
    for path in (ROOT / package).rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


def python(arguments, folder):
    environment = os.environ | {"MPLBACKEND": "agg", "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "-W", "error", *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pages_with("python")
def test_python_blocks_run(page, tmp_path):
    # torch is only a peer in the benchmarks, so it may well be missing.
    code = [
        each for each in blocks(page, "python") if "import torch" not in each or find_spec("torch")
    ]
    (tmp_path / "example.py").write_text("\n".join(code), "utf-8")
    python(["example.py"], tmp_path)


@pytest.mark.slow
@pages_with("console")
def test_console_blocks_print_what_they_show(page, tmp_path):
    for block in blocks(page, "console"):
        command, _, shown = block.partition("\n")
        assert python(shlex.split(command.removeprefix("$ python ")), tmp_path) == shown


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(import_module(module), extraglobs=PREDEFINED)
    assert attempted and not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    pages = {page.name for page in ROOT.glob("docs/*.md")} - {"index.md", "course.md"}  # menus
    assert [name for name in pages if f"docs/{name}" not in readme] == []


def test_every_public_name_and_parameter_is_documented():
    assert public_api.undocumented() == {}, "python docs/public_api.py lists them"


def test_a_parameter_that_is_only_mentioned_counts_as_undocumented():
    def scale(x, factor, *others):
        """Multiplies x by factor.

        Parameters
        ----------
        x, *others : array
            The numbers.
        """

    assert public_api.missing(scale) == ["factor"]
    assert public_api.missing(lambda: None) == ["a docstring"]


def test_importing_loads_no_dependency_but_numpy(tmp_path):
    loaded = python(["-c", "import sys, autograd_core, nn; print(*sys.modules)"], tmp_path).split()
    heavy = {"scipy", "matplotlib", "llvmlite", "graphviz", "pygraphviz", "tqdm", "safetensors"}
    assert "numpy" in loaded and not heavy & set(loaded)
