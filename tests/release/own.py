"""A user's own layers, optimizer and op, written as the docs of e3e7dab show."""

import numpy as np

import autograd_core as ag
import nn


class Residual(nn.Module):
    def __init__(self, width):
        self.inner = nn.MLP([width, 2, width], "tanh", 1, "float64")
        self.gain = nn.Parameter(0.1, dtype="float64")
        self.scale = ag.Tensor(np.ones(width), requires_grad=True)
        self.functions = [ag.tanh, ag.softmax]

    def forward(self, x):
        return self.functions[0](self.scale * x) + self.gain * self.functions[1](self.inner(x))


class Centre(nn.Module):
    def __init__(self, features):
        self.mean = nn.Buffer(np.zeros(features))

    def forward(self, x):
        if self.training:
            self.mean.assign(0.9 * self.mean + 0.1 * x.mean(axis=0))
        return x - self.mean


class Reader(nn.Module):
    def __init__(self):
        self.embed = nn.Embedding(2, 2, seed=0, dtype="float64")
        self.gru = nn.GRU(2, 3, seed=1, dtype="float64")

    def forward(self, x):
        return self.gru(self.embed((x > 0).astype(int)))[1]


class Images(nn.Module):
    def __init__(self, *shape):
        self.shape = shape

    def forward(self, x):
        return ag.tile(x, 4).reshape(-1, *self.shape)


class Lion(nn.Optimizer):
    memories = ("average",)

    def update(self, weight, gradient, lr, count, average):
        direction = ag.tanh(0.9 * average + 0.1 * gradient)
        average.assign(0.99 * average + 0.01 * gradient)
        return weight - lr / count * direction


class Labelled(ag.Tensor):
    """A subclass with attributes of its own."""


def cube(x):
    return x**3


def cube_rule(g, y, x):
    return 3 * g * x**2


def recur(carry, x):
    return ag.tanh(carry * x + 1), carry


def scaled(x, times):
    return x * times if times > 1 else x


def log_likelihood(p):
    return nn.Gaussian(p["mean"], ag.exp(p["log_std"])).log_prob(np.sin(np.arange(9.0)))
