"""The scientific workloads, each written once, for a library `lib` that is ours or JAX.

Each returns the function to compile and its arguments.
"""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np

from .race import sized

ODE_STEPS = sized(1000, 50)


def ours():
    import autograd_core as ag
    from autograd_core.scipy import stats

    names = {name: getattr(ag, name) for name in ("scan", "vmap", "grad", "value_and_grad", "jit")}
    return SimpleNamespace(np=np, log_softmax=ag.log_softmax, stats=stats, **names)


def theirs():
    import jax
    from jax.scipy import stats

    jax.config.update("jax_enable_x64", True)
    names = {name: getattr(jax, name) for name in ("vmap", "grad", "value_and_grad", "jit")}
    names |= {"scan": jax.lax.scan, "log_softmax": jax.nn.log_softmax}
    return SimpleNamespace(np=jax.numpy, stats=stats, **names)


def _normal(*shape, seed=0, dtype="float64"):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def _layers(*sizes, copies=()):
    return [
        (
            _normal(*copies, m, n, seed=m + n, dtype="float32") / np.float32(m**0.5),
            _normal(*copies, n, seed=n, dtype="float32") / 10,
        )
        for m, n in pairwise(sizes)
    ]


def _network(lib, layers, x):
    for w, b in layers[:-1]:
        x = lib.np.tanh(x @ w + b)
    return x @ layers[-1][0] + layers[-1][1]


def _one_hot(rows, classes):
    return np.eye(classes, dtype="float32")[np.random.default_rng(0).integers(classes, size=rows)]


def ode(lib, steps=ODE_STEPS):
    def loss(rates, observed):
        def slope(z):
            meetings = z[0] * z[1]
            prey, hunters = rates[0] * z[0], rates[2] * z[1]
            return lib.np.stack([prey - rates[1] * meetings, rates[3] * meetings - hunters])

        def step(z, _):
            k1 = slope(z)
            k2 = slope(z + dt / 2 * k1)
            k3 = slope(z + dt / 2 * k2)
            k4 = slope(z + dt * k3)
            z = z + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
            return z, z

        _, path = lib.scan(step, np.array([1.0, 0.5]), None, length=steps)
        return ((path - observed) ** 2).sum()

    dt = 10 / steps
    return lib.value_and_grad(loss), (np.array([1.1, 0.4, 0.4, 0.1]), 2 + _normal(steps, 2))


def garch(lib):
    def loss(p, returns):
        def step(variance, r):
            return p[0] + p[1] * r**2 + p[2] * variance, lib.np.log(variance) + r**2 / variance

        return lib.scan(step, returns.var(), returns)[1].sum() / 2

    return lib.value_and_grad(loss), (np.array([0.1, 0.1, 0.8]), _normal(sized(2000, 20)))


def kalman(lib):
    def loss(p, observations):
        move, look = p["move"], p["look"]
        drift, noise = lib.np.diag(lib.np.exp(p["drift"])), lib.np.diag(lib.np.exp(p["noise"]))

        def step(state, y):
            mean, cov = move @ state[0], move @ state[1] @ move.T + drift
            error, spread = y - look @ mean, look @ cov @ look.T + noise
            gain = lib.np.linalg.solve(spread, look @ cov).T
            surprise = lib.np.linalg.slogdet(spread)[1] + error @ lib.np.linalg.solve(spread, error)
            return (mean + gain @ error, cov - gain @ look @ cov), surprise

        return lib.scan(step, (np.zeros(4), np.eye(4)), observations)[1].sum() / 2

    p = {"move": 0.8 * np.eye(4) + 0.05 * _normal(4, 4), "look": _normal(2, 4)}
    p |= {"drift": np.full(4, -1.0), "noise": np.zeros(2)}
    return lib.value_and_grad(loss), (p, _normal(sized(500, 5), 2))


def rnn(lib):
    def loss(layers, xs):
        (w, b), (u, _) = layers

        def step(h, x):
            h = lib.np.tanh(x @ w + h @ u + b)
            return h, h

        return (lib.scan(step, np.zeros((32, 32), "float32"), xs)[1] ** 2).mean()

    return lib.value_and_grad(loss), (
        _layers(8, 32, 32),
        _normal(sized(50, 3), 32, 8, dtype="float32"),
    )


def _cross_entropy(lib):
    return lambda layers, x, y: -(lib.log_softmax(_network(lib, layers, x)) * y).sum(-1).mean()


def per_example(lib):
    f = lib.vmap(lib.grad(_cross_entropy(lib)), in_axes=(None, 0, 0))
    return f, (_layers(64, 64, 10), _normal(128, 64, dtype="float32"), _one_hot(128, 10))


def ensemble(lib):
    f = lib.vmap(lib.value_and_grad(_cross_entropy(lib)), in_axes=(0, None, None))
    x, y = _normal(100, 2, dtype="float32"), _one_hot(100, 2)
    return f, (_layers(2, 16, 16, 2, copies=[32]), x, y)


def pinn(lib):
    def loss(layers, points):
        def u(x):
            return _network(lib, layers, x.reshape(1))[0]

        return ((lib.vmap(lib.grad(lib.grad(u)))(points) + lib.np.sin(points)) ** 2).mean()

    return lib.value_and_grad(loss), (
        _layers(1, 32, 32, 1),
        np.linspace(0, 3, 256, dtype="float32"),
    )


def process(lib):
    def loss(p, x, y):
        length, size, noise = lib.np.exp(p)
        cov = size * lib.np.exp(-(((x[:, None] - x) / length) ** 2) / 2) + noise * np.eye(len(x))
        root = lib.np.linalg.cholesky(cov)
        whitened = lib.np.linalg.solve(root, y)
        return whitened @ whitened / 2 + lib.np.log(lib.np.diag(root)).sum()

    x = np.linspace(0, 10, sized(200, 15))
    return lib.value_and_grad(loss), (
        np.array([0.0, 0.0, -2.0]),
        x,
        np.sin(x) + _normal(len(x)) / 3,
    )


def counts(lib):
    def log_likelihood(p, x, y):
        mean, size = lib.np.exp(x @ p[:-1]), lib.np.exp(p[-1])
        return lib.stats.nbinom.logpmf(y, size, size / (size + mean)).mean()

    def ascend(p, x, y):
        def step(p, _):
            return p + 0.05 * lib.grad(log_likelihood)(p, x, y), None

        return lib.scan(step, p, None, length=sized(100, 3))[0]

    x = _normal(sized(1000, 20), 5)
    mean = np.exp(x @ [0.5, -0.3, 0.2, 0.4, 0.1])
    y = np.random.default_rng(0).negative_binomial(3, 3 / (3 + mean))
    return ascend, (np.zeros(6), x, y.astype(float))


def rosenbrock(lib):
    def f(x):
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    return lib.grad(f), (_normal(100),)


_ALL = ode, garch, kalman, counts, rnn, per_example, ensemble, pinn, process, rosenbrock
MODELS = {f.__name__: f for f in _ALL}
