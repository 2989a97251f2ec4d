"""Loops, batches and factorizations: python -m benchmarks.scientific [WORKLOAD ...]"""

import argparse
import math

import numpy as np

from . import models
from .race import fastest, has, race, repeating, table, timed


def flat(result):
    """All the numbers of a result, with the entries of a dict in the order of their names."""
    if isinstance(result, dict):
        result = [result[name] for name in sorted(result)]
    is_tree = isinstance(result, list | tuple)
    return [x for part in result for x in flat(part)] if is_tree else [np.ravel(result)]


def jax_call(model):
    import jax

    f, args = model(models.theirs())
    compiled, args = jax.jit(f), jax.device_put(args)
    return lambda: jax.block_until_ready(compiled(*args))


def measure(name):
    f, args = models.MODELS[name](models.ours())
    compiled, peers, their_start = models.ours().jit(f), {}, math.nan
    our_start = timed(compiled, *args)
    if "through NumPy" in compiled.program(*args):
        raise SystemExit(f"{name} has a kernel that runs through NumPy")
    if has("jax"):
        peers["JAX"] = jax_call(models.MODELS[name])
        their_start = timed(peers["JAX"])
    if has("casadi") and name in ("ode", "garch", "kalman"):
        from .casadi_models import calls

        peers |= enumerate(calls(name, args))

    found = np.concatenate(flat(compiled(*args)))
    for call in peers.values():
        parts = flat(call())
        ends = np.cumsum([len(part) for part in parts])
        for a, b in zip(np.split(found, ends[:-1]), parts, strict=True):
            tolerance = 1e-4 if b.dtype == np.float32 else 1e-8
            np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance * abs(b).max())

    runs = {peer: repeating(call) for peer, call in peers.items()}
    ours, jax, *casadi = race({"ours": repeating(compiled, *args), "JAX": None} | runs).values()
    return [
        name,
        *(f"{1e6 * seconds:,.1f}" for seconds in (ours, jax, fastest(casadi))),
        f"{fastest([jax, *casadi]) / ours:.2f}",
        *(f"{seconds:.2f}" for seconds in (our_start, their_start)),
    ]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(models.MODELS))
    names = parser.parse_args(argv).workloads
    for make in [models.ours, models.theirs][: 1 + has("jax")]:  # no workload pays for starting up
        np.asarray(make().jit(lambda x: x + 1)(np.ones(1)))
    header = ["µs a call", "ours", "JAX", "CasADi", "times faster", "first call, s", "JAX's, s"]
    table(header, map(measure, names))


if __name__ == "__main__":
    main()
