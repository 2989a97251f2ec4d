"""How the time and the memory of `fit` grow with the rows.

    python -m benchmarks.fit_scaling [--rows 20000] [--rounds 5]

Fits a 64-64-10 network on some float32 rows and on ten times as many, alternately. Prints the
ratio of the median times, and the most memory that a fit allocates, as a share of the data.
"""

import argparse
import statistics
import time
import tracemalloc
from typing import Any

import numpy as np

import nn

from .race import sized


def seconds(x: Any, y: Any) -> float:
    model = nn.MLP([64, 64, 10], seed=0)
    optimizer = nn.Adam(model.parameters())
    start = time.perf_counter()
    nn.fit(model, nn.cross_entropy, optimizer, x, y, epochs=20, seed=0, progress=False)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=sized(20_000, 32))
    parser.add_argument("--rounds", type=int, default=sized(5, 1))
    options = parser.parse_args()
    rows = options.rows
    x = np.random.default_rng(0).standard_normal((10 * rows, 64), np.float32)
    y = x[:, :10].argmax(1)

    seconds(x[:rows], y[:rows])  # loads the compiler
    rounds = [(seconds(x[:rows], y[:rows]), seconds(x, y)) for _ in range(options.rounds)]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    print(f"{rows:,} rows: {small:.3f} s; {len(x):,} rows: {large:.3f} s; {large / small:.1f}×")

    tracemalloc.start()
    seconds(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    print(f"allocated at most {peak / 1e6:.1f} MB: {peak / x.nbytes:.0%} of the data")


if __name__ == "__main__":
    main()
