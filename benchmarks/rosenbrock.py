"""The gradient of Rosenbrock's function in 100 dimensions, from NumPy array to NumPy array."""

import numpy as np

import autograd_core as ag

from .race import race, repeating, table


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def main():
    import jax

    jax.config.update("jax_enable_x64", True)
    x = np.random.default_rng(0).normal(size=100)
    gradients = {"ours": ag.jit(ag.grad(rosenbrock)), "JAX": jax.jit(jax.grad(rosenbrock))}
    np.testing.assert_allclose(gradients["ours"](x), gradients["JAX"](x), rtol=1e-10)

    runs = {name: repeating(lambda f=f: np.asarray(f(x))) for name, f in gradients.items()}
    ours, peer = race(runs).values()
    row = ["rosenbrock", f"{1e6 * ours:.2f}", f"{1e6 * peer:.2f}", f"{peer / ours:.2f}"]
    table(["µs a call", "jit(grad(f))", "JAX", "times faster"], [row])


if __name__ == "__main__":
    main()
