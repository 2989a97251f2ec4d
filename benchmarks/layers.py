"""Training steps of a CNN, a GRU and a GPT: python -m benchmarks.layers [NAME ...]"""

import argparse
import math
from functools import partial

import numpy as np

import nn

from . import gpt
from .contenders import cycling, jax_adam, jitted_step
from .race import fastest, has, race, require_same, sized, table, timed
from .workloads import BATCHES, RATES

SHAPES = {"cnn": (sized(64, 2), 1, 28, 28), "gru": (sized(32, 2), sized(50, 3), 8)}


class Recurrent(nn.Module):
    def __init__(self):
        self.gru, self.out = nn.GRU(8, 32, seed=0), nn.Linear(32, 10, seed=1)

    def forward(self, x):
        return self.out(self.gru(x)[1])


def our_model(name):
    if name == "gru":
        return Recurrent()
    first = nn.Conv2d(1, 8, 3, seed=0), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(8, 16, 3, seed=1), nn.ReLU(), nn.MaxPool2d(2)
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(400, 10, seed=2))


def batches(name):
    rng, shape = np.random.default_rng(0), SHAPES[name]
    xs, ys = rng.normal(size=(BATCHES, *shape)), rng.integers(10, size=(BATCHES, shape[0]))
    return list(zip(xs.astype("float32"), ys, strict=True))


def our_step(name):
    model = our_model(name)
    step = nn.train_step(model, nn.cross_entropy, nn.Adam(model.parameters(), lr=RATES["adam"]))
    return step, batches(name)


def jax_step(name):
    import jax
    import jax.numpy as jnp

    def cnn(params, x):  # channels last, which is XLA's fastest form on a CPU
        *convolutions, w, b = params
        x = x.transpose(0, 2, 3, 1)
        for kernel, bias in zip(convolutions[::2], convolutions[1::2], strict=True):
            x = jax.lax.conv_general_dilated(
                x, kernel, (1, 1), "VALID", dimension_numbers=("NHWC", "OIHW", "NHWC")
            )
            window = (1, 2, 2, 1)
            x = jax.nn.relu(x + bias)
            x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID")
        return x.transpose(0, 3, 1, 2).reshape(len(x), -1) @ w.T + b

    def gru(params, x):
        w_input, w_state, b_input, b_state, w, b = params

        def step(h, from_input):
            x_reset, x_update, x_new = jnp.split(from_input, 3, -1)
            h_reset, h_update, h_new = jnp.split(h @ w_state.T + b_state, 3, -1)
            new = jnp.tanh(x_new + jax.nn.sigmoid(x_reset + h_reset) * h_new)
            return new + jax.nn.sigmoid(x_update + h_update) * (h - new), None

        start = jnp.zeros((len(x), 32), x.dtype)
        return jax.lax.scan(step, start, x.swapaxes(0, 1) @ w_input.T + b_input)[0] @ w.T + b

    def loss(params, x, y):
        z = {"cnn": cnn, "gru": gru}[name](params, x)
        return -(jax.nn.log_softmax(z) * jax.nn.one_hot(y, 10, dtype=z.dtype)).sum(axis=1).mean()

    update, state = jax_adam(loss, [jnp.array(p.numpy()) for p in our_model(name).parameters()])
    return jitted_step(update, state), jax.device_put(batches(name))


def torch_step(name):
    import torch
    from torch import nn as layers

    if name == "gru":
        parts = {"gru": layers.GRU(8, 32, batch_first=True), "out": layers.Linear(32, 10)}
        model = layers.ModuleDict(parts)

        def forward(x):
            return model.out(model.gru(x)[1][0])
    else:
        first = layers.Conv2d(1, 8, 3), layers.ReLU(), layers.MaxPool2d(2)
        second = layers.Conv2d(8, 16, 3), layers.ReLU(), layers.MaxPool2d(2)
        forward = model = layers.Sequential(
            *first, *second, layers.Flatten(), layers.Linear(400, 10)
        )
        model.to(memory_format=torch.channels_last)
    model.load_state_dict({key: torch.tensor(x) for key, x in our_model(name).state_dict().items()})
    optimizer = torch.optim.Adam(model.parameters(), lr=RATES["adam"], fused=True)

    def step(x, y):
        optimizer.zero_grad()
        loss = layers.functional.cross_entropy(forward(x), y)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step, [(torch.tensor(x), torch.tensor(y)) for x, y in batches(name)]


def contenders(name):
    """For us, JAX and torch: a function that makes a step and its batches."""
    if name in gpt.SIZES:
        return [
            partial(make, gpt.SIZES[name]) for make in (gpt.our_step, gpt.jax_step, gpt.torch_step)
        ]
    return [partial(make, name) for make in (our_step, jax_step, torch_step)]


def measure(name):
    runs, starts = dict.fromkeys(["nn", "jax", "torch"]), {"jax": math.nan}
    for package, make in zip(runs, contenders(name), strict=True):
        if has(package):
            step, data = make()
            starts[package] = timed(cycling(step, data[:1]), 1)
            runs[package] = cycling(step, data)
    require_same([run(1) for run in runs.values() if run])
    ours, *peers = (seconds / BATCHES for seconds in race(runs).values())
    times = [f"{1e6 * seconds:,.0f}" for seconds in (ours, *peers)]
    return [
        name,
        *times,
        f"{fastest(peers) / ours:.2f}",
        *(f"{starts[x]:.2f}" for x in ("nn", "jax")),
    ]


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SHAPES, *gpt.SIZES])
    header = ["µs a step", "ours", "JAX", "torch", "times faster", "first call, s", "JAX's, s"]
    table(header, map(measure, parser.parse_args(argv).names))


if __name__ == "__main__":
    main()
