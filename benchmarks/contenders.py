"""Each library's best way to train a workload: `run(cycles)` returns the last batch's loss."""

import numpy as np

from .race import has
from .workloads import BATCHES, RATES


def _forward(work, layers, x, activation):
    for layer in layers[:-1]:
        h = activation(layer(x))
        x = x + h if work.residual and h.shape == x.shape else h
    return layers[-1](x)


def our_trainer(work):
    import autograd_core as ag
    import nn

    class Residual(nn.Module):
        def __init__(self, layers):
            self.layers = layers

        def forward(self, x):
            return _forward(work, self.layers, x, getattr(ag, work.activation))

    model = nn.MLP(work.layers, activation=work.activation, dtype=work.dtype)
    layers = [layer for layer in model if isinstance(layer, nn.Linear)]
    for layer, (weight, bias) in zip(layers, work.weights(), strict=True):
        layer.weight.data, layer.bias.data = weight, bias
    model = Residual(layers) if work.residual else model
    kind = {"sgd": nn.SGD, "adam": nn.Adam}[work.optimizer]
    return model, getattr(nn, work.loss), kind(model.parameters(), lr=RATES[work.optimizer])


def cycling(step, batches):
    def run(cycles):
        for _ in range(cycles):
            for x, y in batches:
                loss = step(x, y)
            loss = float(loss)
        return loss

    return run


def our_step(work, compile=True):
    import nn

    step = nn.train_step(*our_trainer(work), compile=compile)
    return cycling(step, list(zip(*work.data(), strict=True)))


def our_eager(work):
    return our_step(work, compile=False)


def our_fit(work):
    """A cycle is an epoch, shuffled and checked as always. It returns the epoch's mean loss."""
    import nn

    trainer = our_trainer(work)
    x, y = (np.concatenate(array) for array in work.data())
    return lambda cycles: nn.fit(*trainer, x, y, cycles, work.batch, progress=False).loss[-1]


def jax_trainer(work):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", work.dtype == "float64")
    lr, tree_map = RATES[work.optimizer], jax.tree.map

    def loss_of(params, x, y):
        layers = [lambda x, w=w, b=b: x @ w + b for w, b in params]
        z = _forward(work, layers, x, getattr(jax.nn, work.activation))
        if work.loss == "mse":
            return ((z - y) ** 2).sum(axis=1).mean()
        return -(jax.nn.log_softmax(z) * jax.nn.one_hot(y, z.shape[1])).sum(axis=1).mean()

    def sgd(params, batch):
        loss, gradients = jax.value_and_grad(loss_of)(params, *batch)
        return tree_map(lambda p, g: p - lr * g, params, gradients), loss

    params = [(jnp.array(w.T.copy()), jnp.array(b)) for w, b in work.weights()]
    return jax, *(jax_adam(loss_of, params) if work.optimizer == "adam" else (sgd, params))


def jax_adam(loss_of, params, decay=0.0):
    """Adam's update as a function of its state and a batch, and the first state."""
    import jax
    import jax.numpy as jnp

    lr, tree_map = RATES["adam"], jax.tree.map

    def adam(state, batch):
        params, m, v, t = state
        loss, gradients = jax.value_and_grad(loss_of)(params, *batch)
        t = t + 1
        m = tree_map(lambda m, g: 0.9 * m + 0.1 * g, m, gradients)
        v = tree_map(lambda v, g: 0.999 * v + 0.001 * g * g, v, gradients)
        root = jnp.sqrt(1 - 0.999**t)
        size, eps = lr * root / (1 - 0.9**t), 1e-8 * root
        params = tree_map(lambda p: p * (1 - lr * decay), params) if decay else params
        params = tree_map(lambda p, m, v: p - size * m / (jnp.sqrt(v) + eps), params, m, v)
        return (params, m, v, t), loss

    zeros = [tree_map(lambda p: jnp.array(np.zeros_like(p)), params) for _ in range(2)]
    return adam, (params, *zeros, jnp.array(np.zeros((), jax.tree.leaves(params)[0].dtype)))


def jitted_step(update, state):
    """`step(x, y)` from JAX's `update(state, batch)`. It keeps the state, and returns the loss."""
    import jax

    update = jax.jit(update, donate_argnums=0)

    def step(x, y):
        nonlocal state
        state, loss = update(state, (x, y))
        return loss

    return step


def jax_step(work):
    jax, update, state = jax_trainer(work)
    return cycling(jitted_step(update, state), jax.device_put(list(zip(*work.data(), strict=True))))


def jax_scan(work):
    jax, update, state = jax_trainer(work)
    data = jax.device_put(work.data())

    def cycle(state, data):
        state, losses = jax.lax.scan(update, state, data)
        return state, losses[-1]

    cycle = jax.jit(cycle, donate_argnums=0)

    def run(cycles):
        nonlocal state
        for _ in range(cycles):
            state, loss = cycle(state, data)
            loss = float(loss)
        return loss

    return run


def torch_eager(work):
    import torch
    from torch.nn import functional

    params = [[torch.tensor(p, requires_grad=True) for p in pair] for pair in work.weights()]
    layers = [lambda x, w=w, b=b: functional.linear(x, w, b) for w, b in params]
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[work.optimizer]
    optimizer = kind([p for pair in params for p in pair], lr=RATES[work.optimizer], fused=True)
    activation = getattr(torch, work.activation)

    def step(x, y):
        optimizer.zero_grad()
        z = _forward(work, layers, x, activation)
        if work.loss == "mse":
            loss = functional.mse_loss(z, y, reduction="sum") / len(z)
        else:
            loss = functional.cross_entropy(z, y)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return cycling(step, list(zip(*map(torch.tensor, work.data()), strict=True)))


def blas_products(work):
    """No trainer, but a floor for any that calls BLAS: a step's matrix products and no more."""
    rng = np.random.default_rng(0)
    sides = [rng.normal(size=(work.batch, n)).astype(work.dtype) for n in work.layers]
    products = []
    for x, g, (w, _) in zip(sides[:-1], sides[1:], work.weights(), strict=True):
        products += [(x, w.T), (g.T, x), (g, w)][: 3 if products else 2]
    products = [(a, b, a @ b) for a, b in products]

    def run(cycles):
        for _ in range(cycles * BATCHES):
            for a, b, result in products:
                np.matmul(a, b, result)

    return run


CONTENDERS = {
    "train_step": our_step,
    "JAX step": has("jax") and jax_step,
    "fit": our_fit,
    "JAX scan": has("jax") and jax_scan,
    "eager": our_eager,
    "torch": has("torch") and torch_eager,
    "BLAS alone": blas_products,
}
