"""Whatever a model does, it trains as with compile=False: natively, or after one warning."""

import dataclasses
import math
import random
import warnings

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem(16, "float64")


class Mixed(nn.Module):
    """Each method is an ingredient, and `forward` applies those that are named."""

    def __init__(self, names):
        self.steps = [getattr(self, name) for name in names]
        self.first, self.twice, self.fixed, self.last = (
            nn.Linear(4, n, seed=i, dtype="float64") for i, n in enumerate([4, 4, 4, 3])
        )
        self.fixed.freeze()
        self.drop, self.norm = nn.Dropout(0.3, seed=0), nn.BatchNorm(4, dtype="float64")
        self.rng, self.coin = np.random.default_rng(0), random.Random(0)
        self.calls, self.log, self.out = 0, [], None
        self.kept, self.mean, self.tally = nn.Buffer(np.zeros(4)), np.zeros(4), np.zeros(1)

    def forward(self, x):
        h = self.first(x)
        for step in self.steps:
            h = step(h)
        return self.last(h)

    def dropout(self, h):
        return self.drop(h)

    def batch_norm(self, h):
        return self.norm(h)

    def sample(self, h):
        return h + nn.Gaussian(0, 1).sample(4)

    def buffer(self, h):
        self.kept.assign(0.9 * self.kept + 0.1 * h.mean(axis=0))
        return h - self.kept

    def shared(self, h):
        return self.twice(ag.tanh(self.twice(h)))

    def frozen(self, h):
        return self.fixed(h)

    def by_mode(self, h):
        return h if self.training else 2 * h

    def generator(self, h):
        return h + self.rng.normal(size=4)

    def toss(self, h):
        return h if self.coin.random() < 0.7 else -h

    def counter(self, h):
        self.calls += 1
        return h

    def in_place(self, h):
        self.tally += 1
        return h / self.tally

    def statistic(self, h):
        self.mean = 0.9 * self.mean + 0.1 * h.detach().mean(axis=0)
        return h - self.mean

    def stored(self, h):
        self.out = h
        return h

    def logged(self, h):
        self.log.append(h.sum().detach())
        return h

    def branch(self, h):
        return h / 2 if h.max() > 1 else h

    def switch(self, h):
        self.drop.train(not self.drop.training)
        return self.drop(h)


NATIVE = ["dropout", "batch_norm", "sample", "buffer", "shared", "frozen", "by_mode"]
EAGER = ["generator", "toss", "counter", "in_place", "statistic", "stored", "logged", "branch"]
EAGER += ["switch"]


def run(names, compile):
    """Everything that training left behind, and the warnings."""
    model = Mixed(names)
    optimizer = nn.SGD(model.parameters(), 0.02)
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        history = train(model, X, Y, optimizer, batch_size=8, validation=(X, Y), compile=compile)
    out = () if model.out is None else model.out.numpy().flat
    logged = [x.item() for x in model.log]
    left = [model.calls, *model.tally, *np.asarray(model.mean), *out, *logged, model.rng.random()]
    return model, [*history.loss, *history.val_loss, *left], told


def check(names):
    (model, numbers, told), (twin, expected, none) = run(names, True), run(names, False)
    np.testing.assert_allclose(numbers, expected, rtol=1e-8, atol=1e-10)
    assert_same_weights(model, twin, 1e-8)
    assert not none and len(told) == (not set(names) <= set(NATIVE))
    return told


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(NATIVE * 4 + EAGER), min_size=1, max_size=4))
@example(NATIVE)
def test_compiled_and_eager_training_agree(names):
    check(names)


@pytest.mark.parametrize("name", EAGER)
def test_the_warning_names_the_line_and_the_fix(name):
    (told,) = check([name])
    assert __file__ in str(told.message) and "compile=False" in str(told.message)


def step_for(model, loss=nn.cross_entropy, lr=0.0):
    return nn.train_step(model, loss, nn.SGD(model.parameters(), lr))


def test_a_sample_is_fresh_at_every_step():
    step = step_for(Mixed(["sample"]))
    assert len({step(X, Y) for _ in range(10)}) == 10


def test_so_is_a_draw_from_a_new_generator():
    step = step_for(nn.Sequential(network(), lambda z: z + np.random.default_rng().normal(size=3)))
    with pytest.warns(RuntimeWarning, match="draws") as told:
        assert len({step(X, Y) for _ in range(10)}) == 10
    assert [each.filename for each in told] == [__file__]


def test_a_counter_counts_every_step():
    step = step_for(model := Mixed(["counter"]))
    with pytest.warns(RuntimeWarning, match="calls"):
        for _ in range(24):
            step(X, Y)
    assert model.calls == 24


def test_an_error_of_tracing_alone_is_not_the_users():
    def loss(output, y):
        return nn.cross_entropy(output, np.frombuffer(y.tobytes(), y.dtype))

    model, twin = network(), network()
    with pytest.warns(RuntimeWarning, match="tobytes"):
        train(model, X, Y, loss=loss, compile=True)
    train(twin, X, Y)
    assert_same_weights(model, twin)


def test_a_loss_may_read_the_step_count():
    def losses(compile):
        model = network()
        optimizer = nn.SGD(model.parameters(), 0.0)

        def loss(output, y):
            assert isinstance(optimizer.steps, int)
            return 0 * output.sum() + optimizer.steps

        return train(model, X, Y, optimizer, loss, compile=compile).loss

    assert losses(True) == losses(False) == [0, 1, 2]


def swallowing(output, y):
    try:
        return nn.cross_entropy(output / float(output.detach().max()), y)
    except Exception:
        return nn.cross_entropy(output, y)


def by_class(output, y):
    return nn.cross_entropy(output, y) * (2 if isinstance(y, np.ndarray) else 1)


def by_counts(output, y):
    return nn.cross_entropy(output, y) * np.bincount(y).max()


def into_an_array(output, y):
    total = np.ones(3)
    total += output.detach().mean(axis=0)
    return nn.cross_entropy(output * total, y)


def by_torch(output, y):
    import torch

    return nn.cross_entropy(output, y) * (2 if torch.rand(1).item() < 0.5 else 1)


@pytest.mark.filterwarnings("ignore:this model trains eagerly")
@pytest.mark.parametrize(
    "loss",
    [
        swallowing,
        by_class,
        by_counts,
        into_an_array,
        pytest.param(by_torch, marks=pytest.mark.slow),
    ],
)
def test_a_loss_of_any_python(loss):
    models = network(dtype="float64"), network(dtype="float64")
    for model, compile in zip(models, (True, False), strict=True):
        if loss is by_torch:
            pytest.importorskip("torch").manual_seed(0)
        train(model, X, Y, loss=loss, batch_size=6, compile=compile)
    assert_same_weights(*models, 1e-10)


@pytest.mark.filterwarnings("ignore:this model trains eagerly")
def test_a_loss_may_set_the_learning_rate():
    def run(compile):
        model = network(dtype="float64")
        optimizer = nn.SGD(model.parameters(), 0.1)

        def loss(output, y):
            optimizer.lr = optimizer.lr / 2
            return nn.cross_entropy(output, y)

        train(model, X, Y, optimizer, loss, compile=compile)
        assert optimizer.lr == 0.1 / 8
        return model

    assert_same_weights(run(True), run(False), 1e-10)


def test_fit_runs_the_python_once_for_each_length_of_batch(capsys):
    def loss(output, y):
        print(len(y))
        return nn.cross_entropy(output, y)

    train(network(), X, Y, loss=loss, batch_size=6, epochs=20, compile=True)
    assert capsys.readouterr().out == "6\n4\n"


def test_settings_in_ordinary_python_compile():
    @dataclasses.dataclass
    class Settings:
        gain: float = 2.0

    class Model(nn.Module):
        def __init__(self):
            self.settings, self.rng = Settings(), np.random.default_rng(0)
            self.layers, self.shift = [nn.Linear(4, 4), nn.Linear(4, 3)], self.rng.normal(size=4)

        def forward(self, x):
            x = x + self.shift + self.offset()
            for layer in self.layers:
                x = layer(x) / math.sqrt(self.settings.gain)
            return x

        @ag.no_grad()
        def offset(self):
            return self.layers[0].bias.sum()

    step = step_for(Model())
    assert len({step(X, Y) for _ in range(3)}) == 1  # the recorded call too, to the last bit
    assert "kernel" in step.program(X, Y)


@pytest.mark.filterwarnings("ignore:jit. this function runs eagerly")
@pytest.mark.parametrize("compile", [False, True])
def test_predict_follows_a_file(tmp_path, compile):
    file = tmp_path / "factor"
    model = nn.Sequential(lambda x: x * float(file.read_text()))
    for k in (2, 3):
        file.write_text(str(k))
        for _ in range(40):
            np.testing.assert_array_equal(nn.predict(model, X[:1], compile=compile), k * X[:1])


def test_an_optimizers_own_step_is_taken():
    class Clipped(nn.SGD):
        def step(self):
            super().step()
            for p in self.parameters:
                p.data = p.data.clip(0)

    model = network()
    with pytest.warns(RuntimeWarning, match="update"):
        train(model, X, Y, Clipped(model.parameters()), compile=True)
    assert model[0].weight.data.min() == 0


@pytest.mark.parametrize("name", ["statistic", "in_place"])
def test_state_in_plain_attributes_is_rolled_back(name):
    def interrupt(output, y):
        raise KeyboardInterrupt

    model = Mixed([name])
    with pytest.raises(KeyboardInterrupt):
        train(model, X, Y, loss=interrupt)
    assert not np.any(model.mean) and not model.tally.any()
