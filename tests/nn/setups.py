"""Models, losses and data sets: sound ones, and the same with a fault planted."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

import autograd_core as ag
import nn

ROWS = 96
DIGITS = tuple(array[:ROWS] for array in nn.datasets.digits())
IMAGES = DIGITS[0].reshape(-1, 1, 8, 8), DIGITS[1]
RAW_IRIS = nn.datasets.iris()
IRIS = (RAW_IRIS[0] - RAW_IRIS[0].mean(0)) / RAW_IRIS[0].std(0), RAW_IRIS[1]
MOONS = nn.datasets.moons(ROWS, seed=0)
COIN = MOONS[0], MOONS[1][:, None]
XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]])
_X = np.random.default_rng(0).normal(size=(ROWS, 5))
CURVE = _X, np.sin(_X[:, :1]) + 0.5 * _X[:, 1:2] * _X[:, 2:3]
SERIES = _X[..., None], _X[:, -3:].sum(1, keepdims=True)
_WORDS = np.random.default_rng(0).integers(0, 300, (ROWS, 4))
TEXT = _WORDS, _WORDS[:, 0] % 3


@dataclass
class Setup:
    model: Any
    data: tuple
    loss: Any = nn.cross_entropy
    optimizer: Any = nn.Adam
    lr: float = 1e-3
    options: dict = field(default_factory=dict)

    def diagnose(self, parameters=None):
        optimizer = self.optimizer(parameters or self.model.parameters(), self.lr, **self.options)
        return nn.diagnose(self.model, self.loss, *self.data, optimizer)

    def trained(self, epochs=30):
        optimizer = nn.Adam(self.model.parameters(), 0.03)
        settings = {"seed": 0, "progress": False, "compile": False}
        nn.fit(self.model, self.loss, optimizer, *self.data, epochs, ROWS, **settings)
        return self

    def with_x(self, change):
        return replace(self, data=(change(self.data[0]), self.data[1]))

    def with_layer(self, layer, position=None):
        layers = list(self.model)
        layers.insert(len(layers) if position is None else position, layer)
        return replace(self, model=nn.Sequential(*layers))

    def with_parameters(self, ending, change):
        for key, parameter in self.model.named_parameters():
            if key.endswith(ending):
                parameter.data = change(parameter.numpy())
        return self


class Written(nn.Module):
    """A network with no layers: parameters and ops."""

    def __init__(self, sizes, activation, seed):
        rng, self.activation = np.random.default_rng(seed), activation
        shapes = list(pairwise(sizes))
        self.weights = [{"weight": nn.Parameter(rng.normal(0, n**-0.5, (n, m)))} for n, m in shapes]
        self.biases = [{"bias": nn.Parameter(np.zeros(m))} for _, m in shapes]

    def forward(self, x):
        for i, (w, b) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (self.activation(x) if i else x) @ w["weight"] + b["bias"]
        return x


class Residual(nn.Module):
    def __init__(self, width, seed):
        self.norm, self.inner = nn.LayerNorm(width), nn.MLP([width, 16, width], "gelu", seed)
        self.inner[-1].weight.data = 0

    def forward(self, x):
        return x + self.inner(self.norm(x))


class Ratings(nn.Module):
    def __init__(self, seed):
        self.users, self.films = (
            nn.Embedding(300, 3, seed=seed),
            nn.Embedding(300, 3, seed=seed + 1),
        )

    def forward(self, user, film):
        return (self.users(user) * self.films(film)).sum(1)


def last(pair):
    return pair[1]


def digits(seed, sizes=(32, 32), unit="relu", **options):
    return Setup(nn.MLP([64, *sizes, 10], unit, seed, **options), DIGITS)


def moons(seed, sizes=(16, 16), unit="tanh"):
    model = nn.MLP([2, *sizes, 1], unit, seed)
    return Setup(model, COIN, nn.binary_cross_entropy_with_logits, nn.SGD, 0.1)


def curve(seed, sizes=(24, 24), unit=ag.relu):
    return Setup(
        Written([5, *sizes, 1], unit, seed), CURVE, nn.mse, nn.SGD, 0.01, {"momentum": 0.9}
    )


def cnn(seed, between=None):
    between = [nn.ReLU(), nn.MaxPool2d(2)] if between is None else between
    first, second = nn.Conv2d(1, 6, 3, seed=seed), nn.Conv2d(6, 8, 2, seed=seed + 1)
    head = nn.Linear(32, 10, seed=seed + 2)
    return Setup(nn.Sequential(first, *between, second, nn.ReLU(), nn.Flatten(), head), IMAGES)


def gru(seed):
    model = nn.Sequential(nn.GRU(1, 8, seed=seed), last, nn.Linear(8, 1, seed=seed))
    return Setup(model, SERIES, nn.mse, nn.RMSprop, 0.003)


def text(seed):
    model = nn.Sequential(
        nn.Embedding(300, 6, seed=seed), nn.Flatten(), nn.MLP([24, 16, 3], seed=seed)
    )
    return Setup(model, TEXT, optimizer=nn.AdamW)


def resnet(seed):
    blocks = [Residual(12, seed + i) for i in range(3)]
    model = nn.Sequential(nn.Linear(4, 12, seed=seed), *blocks, nn.Linear(12, 3, seed=seed))
    return Setup(model, IRIS, lr=0.01)


def autoencoder(seed):
    model = nn.Sequential(
        nn.MLP([64, 24, 4], seed=seed), nn.MLP([4, 24, 64], seed=seed, output="sigmoid")
    )
    return Setup(model, (DIGITS[0], DIGITS[0]), nn.binary_cross_entropy)


def zeros(array):
    return 0 * array


def times(factor):
    return lambda array: factor * array


def filled(value):
    return lambda array: np.full_like(array, value)


def frozen_start(setup):
    setup.model[0].freeze()
    return setup


def with_spare(setup):
    setup.model.spare = nn.Linear(3, 3)
    return setup


def pairwise_loss(output, target):
    return ((output - target[:, 0]) ** 2).mean()


HEALTHY = {
    "relu": digits,
    "tanh": moons,
    "no layers": curve,
    "cnn": cnn,
    "gru": gru,
    "embedding": text,
    "residual": resnet,
    "autoencoder": autoencoder,
    "batch norm": lambda s: cnn(s).with_layer(nn.BatchNorm(6), 1),
    "dropout": lambda s: digits(s, unit="gelu", dropout=0.5),
    "trained": lambda s: moons(s).trained(100),
    "fine tuning": lambda s: replace(frozen_start(digits(s).trained()), lr=1e-5),
    "logistic from zero": lambda s: Setup(
        nn.Linear(4, 3), IRIS, optimizer=nn.SGD, lr=0.5
    ).with_parameters("weight", zeros),
    "xor": lambda s: Setup(
        nn.MLP([2, 4, 1], "sigmoid", s, output="sigmoid"), XOR, nn.mse, nn.SGD, 2
    ),
    "iris in cm": lambda s: Setup(nn.MLP([4, 16, 3], seed=s), RAW_IRIS, lr=0.01),
    "scales its inputs": lambda s: digits(s).with_x(times(255)).with_layer(nn.BatchNorm(64), 0),
    "two inputs": lambda s: Setup(Ratings(s), ((_WORDS[:, 0], _WORDS[:, 1]), _X[:, 0]), nn.mse),
    "log softmax": lambda s: digits(s).with_layer(ag.log_softmax),
    "warm-up": lambda s: replace(digits(s), options={"schedule": lambda step: min(1, step / 1e5)}),
}

PLANTED = {
    "squashed logits": [
        lambda s: digits(s, output="softmax"),
        lambda s: moons(s).with_layer(nn.Sigmoid()),
        lambda s: text(s).with_layer(lambda z: ag.exp(z) / ag.exp(z).sum(1, keepdims=True)),
    ],
    "unscaled inputs": [
        lambda s: cnn(s).with_x(lambda x: (255 * x).astype("uint8")),
        lambda s: moons(s).with_x(lambda x: x + np.array([0, 1990])),
        lambda s: gru(s).with_x(times(1e-4)),
        lambda s: curve(s).with_x(times([1, 1, 1e-5, 1, 1])),
    ],
    "learning rate too high": [
        lambda s: replace(digits(s), lr=1),
        lambda s: replace(moons(s), lr=100),
        lambda s: replace(curve(s), lr=1),
    ],
    "learning rate too low": [
        lambda s: replace(cnn(s), lr=1e-6),
        lambda s: replace(moons(s), lr=1e-5),
        lambda s: replace(gru(s), lr=1e-10),
    ],
    "identical units": [
        lambda s: digits(s).with_parameters("weight", zeros),
        lambda s: curve(s).with_parameters("weight", filled(0.1)),
        lambda s: cnn(s).with_parameters("0.weight", filled(0.05)),
    ],
    "dead units": [
        lambda s: cnn(s).with_parameters("0.bias", filled(-5)),
        lambda s: curve(s).with_parameters(
            "bias", lambda b: np.where(np.arange(b.size) % 2, -20, 0)
        ),
        lambda s: moons(s, unit=lambda z: ag.maximum(z, 0)).with_parameters("2.bias", filled(-4)),
    ],
    "saturated units": [
        lambda s: moons(s).with_parameters("weight", times(10)),
        lambda s: digits(s, unit="sigmoid").with_parameters("weight", times(20)),
        lambda s: gru(s).with_parameters("l0", times(40)),
    ],
    "vanishing gradients": [
        lambda s: digits(s, [16] * 6, "sigmoid"),
        lambda s: moons(s, [12] * 4).with_parameters("weight", times(0.05)),
        lambda s: curve(s, [12] * 6).with_parameters("weight", times(0.2)),
    ],
    "exploding gradients": [
        lambda s: digits(s, [24] * 5).with_parameters("weight", times(4)),
        lambda s: curve(s, [12] * 8).with_parameters("weight", times(1e6)),
        lambda s: cnn(s).with_parameters("weight", times(50)),
    ],
    "untrained parameters": [
        lambda s: with_spare(curve(s)),
        lambda s: cnn(s).with_layer(lambda h: h.detach(), 2),
        lambda s: moons(s, unit="threshold"),
    ],
    "no nonlinearity": [
        lambda s: digits(s, unit="linear", dropout=0.2),
        lambda s: curve(s, [3], lambda h: h),
        lambda s: cnn(s, [nn.BatchNorm(6), nn.AvgPool2d(2)]),
    ],
    "mixed rows": [
        lambda s: digits(s).with_layer(lambda h: h - h.mean(0), 2),
        lambda s: text(s).with_layer(lambda h: h.reshape(4, -1, 6).transpose(1, 0, 2), 1),
        lambda s: moons(s).with_layer(lambda x: x / x.std(), 0),
        lambda s: replace(curve(s), loss=pairwise_loss),
    ],
}
