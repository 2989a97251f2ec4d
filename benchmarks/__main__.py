"""Runs the main benchmarks, each in a process of its own, and prints their tables."""

import subprocess
import sys

for name in ("steps", "layers", "scientific", "fits", "scalar", "latency", "startup"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
