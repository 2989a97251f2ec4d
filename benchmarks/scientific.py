"""Loops, batches and factorizations beside JAX: python -m benchmarks.scientific [WORKLOAD ...]"""

import argparse
import time

import numpy as np

from . import models
from .race import race, repeating, table


def first_call(lib, model, **options):
    """The compiled function, its arguments, its result, and the seconds that all that took."""
    import jax

    f, args = model(lib, **options)
    args = args if lib.np is np else jax.device_put(args)
    start = time.perf_counter()
    compiled = lib.jit(f)
    result = jax.tree.map(np.asarray, compiled(*args))
    return compiled, args, result, time.perf_counter() - start


def measure(model):
    import jax

    ours, args, found, our_start = first_call(models.ours(), model)
    theirs, on_device, expected, their_start = first_call(models.theirs(), model)
    for a, b in zip(*map(jax.tree.leaves, (found, expected)), strict=True):
        tolerance = 1e-4 if b.dtype == np.float32 else 1e-8
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance * abs(b).max())
    if "through NumPy" in ours.program(*args):
        raise SystemExit(f"{model.__name__} has a kernel that runs through NumPy")

    run_theirs = repeating(lambda: jax.block_until_ready(theirs(*on_device)))
    times = race({"ours": repeating(ours, *args), "JAX": run_theirs})
    return [
        *(f"{1e6 * seconds:,.0f}" for seconds in times.values()),
        f"{times['JAX'] / times['ours']:.2f}",
        *(f"{seconds:.2f}" for seconds in (our_start, their_start)),
    ]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(models.MODELS))
    names = parser.parse_args(argv).workloads
    for lib in (models.ours(), models.theirs()):  # so that no workload pays for starting up
        np.asarray(lib.jit(lambda x: x + 1)(np.ones(1)))
    table(
        ["workload", "ours, µs", "JAX, µs", "times faster", "first call, s", "JAX's, s"],
        ([name, *measure(models.MODELS[name])] for name in names),
    )


if __name__ == "__main__":
    main()
