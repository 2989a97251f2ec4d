"""Rolling a model back, and finding the modules of a plain function."""

import random
import sys
from collections import deque
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import autograd_core as ag
import nn
from nn.modules.state import State, modules_of, random_keys
from tests.nn.common import problem

X, _ = problem()
NET = nn.Sequential(nn.BatchNorm(4), nn.Dropout(seed=0))


@dataclass(slots=True)
class Totals:
    rows: int = 0


class Restless(nn.Module):
    not_saved = ("log",)

    def __init__(self):
        self.peak, self.sums, self.calls = nn.Buffer(0.0), {"all": [np.zeros(4)]}, 0
        self.box, self.totals, self.recent = SimpleNamespace(gain=1.0), Totals(), deque(maxlen=2)
        self.rngs = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
        self.log = []

    def forward(self, x):
        self.peak.assign(self.peak + 1)
        self.sums["all"][0] += x.sum(0)
        self.calls += 1
        self.box.gain *= 2
        self.totals.rows += len(x)
        self.recent.append(self.calls)
        self.log.append(self.calls)
        self.last = getattr(self, "last", 0) + 1
        numbers = [self.peak.item(), *self.sums["all"][0], self.calls, self.box.gain, self.last]
        return [*numbers, self.totals.rows, *self.recent, *(rng.random() for rng in self.rngs)]


def test_every_kind_of_state_goes_back_as_often_as_asked():
    model = Restless()
    state = State(model)
    expected = [model(X), model(X)]
    for _ in range(2):
        state.restore()
        assert [model(X), model(X)] == expected
    assert model.log == [1, 2] * 3


def through_a_helper(x):
    return next(NET(row) for row in [x])


class Caller:
    def __call__(self, x):
        return NET(x)


def closing_over(net):
    return lambda x: net(x)


THIS_FILE = sys.modules[__name__]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: NET(x),
        lambda x: through_a_helper(x),
        lambda x: THIS_FILE.NET(x),
        lambda x, net=NET: net(x),
        closing_over(NET),
        NET.forward,
        partial(nn.Sequential.forward, NET),
        Caller(),
        Caller().__call__,
        ag.jit(closing_over(NET)),
    ],
)
def test_a_functions_modules_are_found_and_go_back(function):
    assert modules_of(function) == [NET, *NET]
    assert [key is NET[1].key for key in random_keys(function)] == [True]
    state = State(function)
    NET(X)
    assert NET[0].running_mean.numpy().all()
    state.restore()
    assert not NET[0].running_mean.numpy().any()
