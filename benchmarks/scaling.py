"""Time and peak memory of a forward and backward pass, on a graph and on one ten times larger.

python -m benchmarks.scaling [--steps N] [--rounds N]
"""

import argparse
import gc
import statistics
import time
import tracemalloc

import numpy as np

import autograd_core as ag

from .race import sized


def chain(x, steps):
    for _ in range(steps):
        x = x + 0.001 * ag.tanh(x)  # each result is used twice
    return ag.sum(x)


GRAPHS = {
    "deep, Values": lambda n: chain(ag.Value(0.5), n).backward(),
    "deep, Tensors": lambda n: chain(ag.Tensor(np.ones(8), requires_grad=True), n).backward(),
    "wide, stacked": lambda n: ag.sum([ag.Value(i) * 2 for i in range(n)]).backward(),
    "second derivative": lambda n: ag.grad(ag.grad(chain))(0.5, n),
}


def seconds(run, steps):
    gc.collect()
    start = time.perf_counter()
    run(steps)
    return time.perf_counter() - start


def peak_bytes(run, steps):
    tracemalloc.start()
    run(steps)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=sized(5000, 3))
    parser.add_argument("--rounds", type=int, default=sized(5, 1))
    options = parser.parse_args()
    small, large = options.steps, 10 * options.steps
    print(f"{large:,} steps over {small:,} steps")
    for name, run in GRAPHS.items():
        ratios = []
        for switch in (gc.disable, gc.enable):
            switch()
            each = [seconds(run, large) / seconds(run, small) for _ in range(options.rounds)]
            ratios.append(statistics.median(each))
        memory = peak_bytes(run, large) / peak_bytes(run, small)
        print(
            f"{name:18} time {ratios[1]:5.1f}x   without gc {ratios[0]:5.1f}x   "
            f"memory {memory:5.1f}x"
        )


if __name__ == "__main__":
    main()
