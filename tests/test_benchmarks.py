"""Each benchmark runs once at a tiny size, with whichever peers are installed. Nothing is timed."""

import gzip
import os
import struct
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(
    path.stem
    for path in (ROOT / "benchmarks").glob("*.py")
    if 'if __name__ == "__main__"' in path.read_text("utf-8")
)
NEEDS = {"torch_parity": "torch", "fashion": "resource", "memory": "resource"}
NEEDS |= dict.fromkeys(["baselines", "cross_validation", "perceptron_epoch"], "sklearn")


def write_images(folder):
    """A data set of 40 random images, in the files of Fashion-MNIST."""
    images = np.random.default_rng(0).integers(256, size=(40, 28, 28), dtype=np.uint8)
    for part in ("train", "t10k"):
        for name, x in [("images", images), ("labels", np.arange(40, dtype=np.uint8) % 10)]:
            header = struct.pack(f">HBB{x.ndim}I", 0, 8, x.ndim, *x.shape)
            path = folder / f"{part}-{name}-idx{x.ndim}-ubyte.gz"
            path.write_bytes(gzip.compress(header + x.tobytes()))


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_benchmark_runs(name, tmp_path):
    for package in ["llvmlite", NEEDS.get(name, "numpy"), *["sklearn"] * (name == "fashion")]:
        if find_spec(package) is None:
            pytest.skip(f"{package} is not installed")
    options = []
    if name in ("fashion", "perceptron_epoch"):
        write_images(tmp_path)
        options = ["--data", str(tmp_path)]
    if name == "release":
        if not (ROOT / ".git").exists():
            pytest.skip("this is not a git checkout")
        options = ["HEAD", "garch", "tiny fit"]
    run = subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}", *options],
        cwd=ROOT,
        env={**os.environ, "BENCHMARK_TRIAL": "1", "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stderr
    assert any(map(str.isdigit, run.stdout))
