"""After `load` a model gives what it gave at `save`, or one of them names the attribute."""

import random
import threading
from collections import OrderedDict, namedtuple
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem()
FIXTURES = Path(__file__).with_name("fixtures")
Pair = namedtuple("Pair", "left right")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.safetensors"


@dataclass(frozen=True, slots=True)
class Box:
    thing: object

    def get(self):
        return self.thing


class Holding(nn.Module):
    def __init__(self, thing, read=None):
        self.thing, self.read = thing, read

    def forward(self, x):
        return x * self.read(self.thing)


# How to make a value from a random generator, and how to read a number from it.
LEAVES = {
    "float": (lambda rng: rng.normal(), float),
    "int": (lambda rng: int(rng.integers(2**60)) ** 2, float),
    "text": (lambda rng: str(rng.normal()), float),
    "scalar": (lambda rng: np.float32(rng.normal()), float),
    "array": (lambda rng: rng.normal(size=(2, 3)).T, lambda a: a[2, 0]),
    "0-d array": (lambda rng: np.array(rng.normal()), float),
    "labels": (lambda rng: rng.normal(size=2).astype(str), lambda a: float(a[1])),
    "numbers": (lambda rng: rng.normal(size=rng.integers(1, 4)).tolist(), sum),
    "set": (lambda rng: set(rng.integers(10**9, size=3)), sum),
    "Tensor": (lambda rng: ag.Tensor(rng.normal(size=2)), lambda t: t[1]),
    "view": (lambda rng: ag.Tensor(rng.normal(size=3))[1:], lambda t: t[1]),
    "broadcast": (lambda rng: ag.broadcast_to(ag.Tensor([rng.normal()]), (2,)), lambda t: t[1]),
    "Buffer": (lambda rng: nn.Buffer(rng.normal()), lambda t: t),
    "Parameter": (lambda rng: nn.Parameter(rng.normal()), lambda t: t),
    "layer": (lambda rng: nn.LeakyReLU(rng.random()), lambda f: f(-np.ones(1))),
    "Generator": (lambda rng: np.random.default_rng(rng.integers(99)), lambda g: g.random()),
    "RandomState": (lambda rng: np.random.RandomState(rng.integers(99)), lambda g: g.normal()),
    "Random": (lambda rng: random.Random(rng.random()), lambda g: g.random()),
    "array's method": (lambda rng: rng.normal(size=2).dot, lambda f: f([1, 2])),
    "constant": (lambda rng: Fraction(1, 3), float),
    # A checkpoint cannot hold these.
    "Fraction": (lambda rng: Fraction(rng.random()), float),
    "lock": (lambda rng: threading.Lock(), lambda lock: 1.0),
}
# How to put a value in a holder, and how to take it out.
HOLDERS = {
    "list": (lambda v: [0, v], lambda h: h[1]),
    "tuple": (lambda v: (v,), lambda h: h[0]),
    "dict": (lambda v: {(1, "a"): v, 1: None, "1": 2}, lambda h: h[1, "a"]),
    "OrderedDict": (lambda v: OrderedDict(a=v), lambda h: h["a"]),
    "namedtuple": (lambda v: Pair(v, v), lambda h: h.right),
    "namespace": (lambda v: SimpleNamespace(a=v), lambda h: h.a),
    "dataclass": (Box, lambda h: h.thing),
    "method": (lambda v: Box(v).get, lambda h: h()),
    "closure": (lambda v: lambda: v, lambda h: h()),
    "default": (lambda v: lambda a=v: a, lambda h: h()),
    "partial": (lambda v: partial(lambda a: a, a=v), lambda h: h()),
    "module": (Holding, lambda h: h.thing),
}


def random_model(attributes, seed):
    class Model(nn.Module):
        def forward(self, x):
            for i, (leaf, holders) in enumerate(attributes):
                value = getattr(self, f"part{i}")
                for holder in reversed(holders):
                    value = HOLDERS[holder][1](value)
                x = x * LEAVES[leaf][1](value)
            return x

    model, rng = Model(), np.random.default_rng(seed)
    for i, (leaf, holders) in enumerate(attributes):
        value = LEAVES[leaf][0](rng)
        for holder in holders:
            value = HOLDERS[holder][0](value)
        setattr(model, f"part{i}", value)
    return model


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(list(LEAVES)), st.lists(st.sampled_from(list(HOLDERS)), max_size=3)
        ),
        min_size=1,
        max_size=3,
    )
)
def test_any_model_predicts_the_same_or_is_refused(tmp_path_factory, attributes):
    path, x = tmp_path_factory.getbasetemp() / "any.safetensors", np.ones((1, 1))
    model, other, untouched = (random_model(attributes, seed) for seed in (0, 1, 1))
    leaves = [leaf for leaf, _ in attributes]
    if "lock" in leaves:
        with pytest.raises(TypeError, match=rf"'part{leaves.index('lock')}.*not_saved"):
            nn.save(path, model)
        return
    nn.save(path, model)
    if "Fraction" in leaves:
        with pytest.raises(ValueError, match=rf"'part{leaves.index('Fraction')}.*Fraction"):
            nn.load(path, other)
        assert nn.predict(other, x) == nn.predict(untouched, x)
    else:
        nn.load(path, other)
        assert nn.predict(other, x) == nn.predict(model, x)


def test_loading_does_not_write_to_objects_that_the_user_shares(path):
    nn.save(path, Holding(SimpleNamespace(epochs=5, table=np.ones(2))))
    config = SimpleNamespace(epochs=50, table=np.zeros(2))
    nn.load(path, model := Holding(config))
    assert (model.thing.epochs, model.thing.table.tolist()) == (5, [1, 1])
    assert (config.epochs, config.table.tolist()) == (50, [0, 0])


def test_what_is_not_saved_is_left_alone_on_either_side(path):
    class Logging(Holding):
        not_saved = ("thing",)

    for model in (Logging(threading.Lock()), Holding(nn.Buffer(1.0))):
        nn.save(path, model)
        nn.load(path, other := Logging("mine"))
        assert other.thing == "mine"


def test_weights_only_keeps_the_models_own_settings(path):
    model = network(dropout=0.1)
    model.table = np.ones(2)
    nn.save(path, model)
    nn.load(path, other := network(seed=1, dropout=0.5), weights_only=True)
    assert_same_weights(other, model)
    assert other[2].p == 0.5


def test_views_follow_their_base_after_loading(path):
    def build(value):
        base, weight = nn.Buffer(np.full(3, value)), nn.Parameter(np.full((1, 2), value))
        return Holding([base[:2], base, weight, weight.T])

    nn.save(path, build(1.0))
    nn.load(path, model := build(2.0))
    part, base, weight, turned = model.thing
    base.assign(base + 4)
    with ag.no_grad():
        weight += 6
    assert (part.tolist(), turned.tolist()) == ([5, 5], [[7], [7]])


def scaling(factor):
    return ag.primitive("scale", lambda x: factor * x, lambda g, y, x: factor * g)


def test_the_global_generator_is_no_part_of_a_model(path):
    nn.save(path, Holding(np.random.rand))
    np.random.rand()
    nn.load(path, model := Holding(np.random.rand))
    assert model.thing is np.random.rand


@pytest.mark.parametrize(
    ("saved", "other", "message"),
    [
        (nn.Tanh(), nn.ReLU(), "was a Tanh .* is a ReLU"),
        (ag.tanh, ag.sin, "was tanh .* is sin"),
        (np.ones(2), np.ones(3), r"has shape \(2,\), and the model needs \(3,\)"),
        (None, np.ones(3), "missing from the file"),
        (nn.Parameter(1.0), None, "no place"),
        (ag.Tensor(0.5), ag.Tensor(1), "cannot hold"),
        (Box(1), None, "was a Box"),
        (scaling(2.0), scaling(3.0), "wraps a function"),
        (SimpleNamespace(), SimpleNamespace(scale=2), "not in the file"),
    ],
)
def test_another_structure_is_refused(path, saved, other, message):
    nn.save(path, Holding(saved))
    with pytest.raises(ValueError, match=f"'thing.*{message}"):
        nn.load(path, Holding(other))


class Resettable(nn.Module):
    def __init__(self, size, count):
        self.table, self.tables = ag.Tensor(np.ones(size)), []
        self.tables += [ag.Tensor(np.ones(2)) for _ in range(count)]

    def reset(self):
        self.table, self.tables = ag.Tensor(np.zeros(1)), []


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (nn.Module(), "'table' .*is missing"),
        (Resettable(7, 3), r"'table' has shape \(7,\)"),
        (Resettable(3, 1), r"'tables.1' .*is missing"),
        (Resettable(3, 4), r"'tables.3' .*no place"),
    ],
)
def test_a_method_that_is_never_called_does_not_loosen_loading(path, saved, message):
    nn.save(path, saved)
    with pytest.raises(ValueError, match=message):
        nn.load(path, Resettable(3, 3))
    with pytest.raises(ValueError, match=message):
        Resettable(3, 3).load_state_dict(saved.state_dict())


class Keeping(nn.Module):
    def __init__(self, seed=0):
        self.net, self.seen, self.table = network(seed), [], np.arange(3.0)

    def forward(self, x):
        self.out = self.net(x)
        self.seen.append(self.out.detach())
        return self.out


@pytest.mark.parametrize("run", [lambda model, x: model(x), nn.predict, lambda model, x: None])
@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize("through_a_file", [False, True])
def test_stored_activations_do_not_stop_a_load(path, run, used, through_a_file):
    model, other = Keeping(), Keeping(seed=1)
    run(model, X)
    if used:
        nn.predict(other, X[:3])
        nn.predict(other, X[:3])
    if through_a_file:
        nn.save(path, model)
        nn.load(path, other)
    else:
        other.load_state_dict(model.state_dict())
    assert_same_weights(other.net, model.net)
    assert len(other.seen) == len(model.seen)


def test_an_array_that_the_class_never_names_is_refused(path):
    save_file(Keeping().state_dict() | {"gain": X}, path)
    with pytest.raises(ValueError, match=r"'gain' .* has no place"):
        nn.load(path, Keeping())


class Averaging(nn.Module):
    def __init__(self, start, move):
        self.net, self.mean, self.move = network(), start, move

    def forward(self, x):
        z = self.net(x)
        if self.training:
            self.mean = self.move(self.mean, z.mean(0))
        return z if self.training else z - self.mean


@pytest.mark.parametrize(
    ("start", "move"),
    [
        (lambda: np.zeros(3), lambda old, new: 0.9 * old + 0.1 * new.numpy()),
        (lambda: np.zeros(3), lambda old, new: np.add(old, new.numpy(), out=old)),
        (lambda: np.zeros(3), lambda old, new: 0.9 * old + 0.1 * new.detach()),
        (lambda: ag.Tensor(np.zeros(3)), lambda old, new: 0.9 * old + 0.1 * new),
        (lambda: np.zeros(1), lambda old, new: old + new.numpy()),
        (lambda: 0.0, lambda old, new: old + new.numpy()),
        (lambda: None, lambda old, new: new.numpy()),
    ],
    ids=["rebound", "in place", "Tensor", "keeps its graph", "grows", "from 0", "from None"],
)
def test_state_that_forward_keeps_in_a_plain_attribute_is_saved(path, start, move):
    model, fresh = Averaging(start(), move), Averaging(start(), move)
    train(model, X, Y)
    nn.save(path, model)
    nn.load(path, fresh)
    assert type(fresh.mean) is type(model.mean)
    np.testing.assert_array_equal(nn.predict(fresh, X), nn.predict(model, X))


class Summing(nn.Module):
    """The model of the stored files, which were saved after `nn.predict(model, [[1.0, 2.0]])`."""

    def __init__(self):
        self.line = nn.Linear(2, 1, init=lambda shape, rng: np.ones(shape))
        self.total, self.first, self.seen = np.zeros(2), None, []

    def forward(self, x):
        self.total = self.total + np.sum(x, 0)
        self.first = np.array(x[0]) if self.first is None else self.first
        self.out = self.line(x)
        self.seen.append(self.out)
        return self.out + self.total.sum() + self.first.sum()


@pytest.mark.parametrize("version", [1, 2])
def test_stored_files_with_plain_attributes_open(version):
    nn.load(FIXTURES / f"attributes{version}.safetensors", model := Summing())
    assert model.seen[0].tolist() == [[3]]
    assert nn.predict(model, [[10.0, 0.0]]).tolist() == [[10 + 13 + 3]]


def test_a_version_1_file_with_17_tied_layers_opens():
    model = nn.load(FIXTURES / "tied1.safetensors")
    assert nn.predict(model, [1.0, 0.0]).tolist() == [2**17, 0]
    assert model[16].weight is model[0].weight
