"""A 2-16-16-1 ReLU network of Values over 100 points, forward and backward, beside micrograd.

python -m benchmarks.scalar [--rounds N] [--growth]
"""

import argparse
import gc
import statistics
import sys
import time
from itertools import pairwise

import numpy as np

import autograd_core as ag

from .race import has, sized

RANDOM = np.random.default_rng(0)
LAYERS = [RANDOM.uniform(-1, 1, (m, n + 1)).tolist() for n, m in pairwise([2, 16, 16, 1])]
POINTS = RANDOM.normal(size=(sized(100, 1), 2)).tolist()


def loss_of(layers, value=ag.Value, points=POINTS):
    margins = []
    for point in points:
        x = [value(coordinate) for coordinate in point]
        for layer in layers:
            x = [sum((w * xi for w, xi in zip(ws, x, strict=True)), b) for b, *ws in layer]
            x = x if layer is layers[-1] else [z.relu() for z in x]
        margins.append((1 - (1 if point[0] * point[1] > 0 else -1) * x[0]).relu())
    return sum(margins) / len(margins)


def flat(layers):
    return [w for layer in layers for neuron in layer for w in neuron]


def one_pass(value):
    """Seconds until backward ends and until the graph is freed, then the loss and gradients."""
    layers = [[[value(w) for w in neuron] for neuron in layer] for layer in LAYERS]
    gc.collect()
    start = time.perf_counter()
    loss = loss_of(layers, value)
    loss.backward()
    passes = time.perf_counter() - start
    loss_value = loss.data
    del loss
    gc.collect()  # micrograd's graph has cycles, so nothing else frees it
    seconds = passes, time.perf_counter() - start
    return seconds, [loss_value, *(w.grad for w in flat(layers))]


def first_call(points):
    """The compiled function, and the seconds that its first call took."""
    compiled = ag.jit(ag.value_and_grad(lambda layers: loss_of(layers, points=points)))
    start = time.perf_counter()
    compiled(LAYERS)
    return compiled, time.perf_counter() - start


def compiled_pass(compiled, repeats=200):
    start = time.perf_counter()
    for _ in range(repeats):
        loss, gradients = compiled(LAYERS)
    return (time.perf_counter() - start) / repeats, [loss, *flat(gradients)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=sized(9, 1))
    parser.add_argument("--growth", action="store_true", help="also compile ten times the points")
    options = parser.parse_args()
    sys.setrecursionlimit(10_000)  # micrograd's backward pass recurses
    ours, theirs, peer = [], [], ag.Value
    if has("micrograd"):
        from micrograd.engine import Value as peer
    else:
        print("micrograd is not installed, so our own Value runs in its place.")
    for _ in range(options.rounds):
        ours.append(one_pass(ag.Value))
        theirs.append(one_pass(peer))
        np.testing.assert_allclose(ours[-1][1], theirs[-1][1], rtol=1e-9, atol=1e-12)
    for i, title in enumerate(["forward and backward", "and freeing the graph"]):
        a, b = (
            1e3 * statistics.median(seconds[i] for seconds, _ in runs) for runs in (ours, theirs)
        )
        print(f"{title:22} autograd-core {a:.0f} ms, micrograd {b:.0f} ms: {b / a:.2f}x faster")

    compiled, first = first_call(POINTS)
    runs = [compiled_pass(compiled) for _ in range(options.rounds)]
    np.testing.assert_allclose(runs[-1][1], theirs[-1][1], rtol=1e-9, atol=1e-12)
    a = statistics.median(seconds for seconds, _ in runs)
    b = statistics.median(seconds[0] for seconds, _ in theirs)
    print(f"{'through jit':22} {1e6 * a:.0f} µs: {b / a:.0f}x faster; first call {first:.1f} s")
    if options.growth:
        print(f"{'ten times the points':22} first call {first_call(POINTS * 10)[1]:.1f} s")


if __name__ == "__main__":
    main()
