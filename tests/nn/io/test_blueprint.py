"""`nn.load(path)` with no model."""

import json

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, network, problem, train

X, Y = problem()
IMAGES = np.random.default_rng(0).normal(size=(3, 2, 9, 9))
LAYERS = {
    "BatchNorm": ((2, 0.01), IMAGES),
    "Conv1d": ((2, 3, 2), IMAGES[..., 0]),
    "Conv2d": ((2, 3, (2, 3), 2, 1, 2), IMAGES),
    "AvgPool2d": ((3, 2), IMAGES),
    "MaxPool2d": (((2, 3),), IMAGES),
    "Embedding": ((3, 5), Y),
    "GRU": ((9, 4), IMAGES[:, 0]),
    "LSTM": ((9, 4), IMAGES[:, 0]),
    "ConvTranspose2d": ((2, 3, (2, 3), 2, 1, 1), IMAGES),
    "MultiheadAttention": ((9, 3, 0.3), IMAGES[:, 0]),
    "TransformerBlock": ((9, 3, 5, 0.3, "relu"), IMAGES[:, 0]),
    "Dropout": ((0.3,), X),
    "LayerNorm": ((4, 0.1), X),
    "LeakyReLU": ((0.3,), X),
    "Linear": ((4, 2, False), X),
    "MLP": (([4, 5, 2], "gelu", 0, "float64"), X),
    "Sequential": ((network(), ag.tanh), X),
}
NAMES = [name for name in nn.modules.__all__ if isinstance(getattr(nn, name), type)]
NAMES = [name for name in NAMES if nn.Module in getattr(nn, name).__mro__[1:]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("name", NAMES)
def test_every_layer_comes_back(path, name):
    arguments, x = LAYERS.get(name, ((), X))
    model = getattr(nn, name)(*arguments)
    model(x)  # moves running statistics and dropout's key
    nn.save(path, model)
    twin = nn.load(path)
    assert type(twin) is type(model) and repr(twin) == repr(model)
    assert_same_weights(twin, model)
    for mode in (True, False):
        ours, theirs = (each.train(mode)(ag.Tensor(x))[0].numpy() for each in (twin, model))
        np.testing.assert_array_equal(ours, theirs)


def test_sharing_freezing_and_the_mode_come_back_and_it_trains_on(path):
    shared, tied = nn.Linear(4, 4), nn.Linear(4, 4)
    tied.weight = shared.weight
    model = nn.Sequential(shared, nn.Tanh(), shared, tied, network(dropout=0.2).eval())
    model[4][0].freeze()
    nn.save(path, model)
    twin = nn.load(path)
    assert twin[0] is twin[2] and twin[3].weight is twin[0].weight and not twin[4][2].training
    train(model, X, Y)
    train(twin, X, Y)
    assert_same_weights(twin, model)


def test_many_layers_tied_to_one_weight(path):
    layers = [nn.Linear(40, 40, seed=0) for _ in range(40)]
    for layer in layers:
        layer.weight = layers[0].weight
    nn.save(path, model := nn.Sequential(*layers))
    assert_same_weights(twin := nn.load(path), model)
    assert twin[-1].weight is twin[0].weight


@pytest.mark.parametrize("shape", [(1, 2), (9, 4), (3, 7)])
def test_a_weight_that_was_replaced_by_another_size(path, shape):
    model, x = nn.Sequential(nn.Linear(4, 3)), np.ones(shape[1])
    model[0].weight = nn.Parameter(np.full(shape, 2.0))
    model[0].bias = nn.Parameter(np.ones(shape[0]))
    nn.save(path, model)
    assert nn.predict(nn.load(path), x).tolist() == [2 * shape[1] + 1] * shape[0]


def test_attributes_that_the_user_attached_come_back_if_they_are_plain_data(path):
    model = network()
    model.labels, model.history = np.array(["cat", "dog", "owl"]), nn.History()
    nn.save(path, model)
    twin = nn.load(path)
    assert twin.labels.tolist() == ["cat", "dog", "owl"] and not hasattr(twin, "history")


class Linear(nn.Linear):
    pass


@pytest.mark.parametrize(("part", "name"), [(Linear(3, 3), "Linear"), (lambda x: x, "<lambda>")])
def test_a_users_code_is_never_rebuilt(path, part, name):
    nn.save(path, nn.Sequential(network(), part))
    with pytest.raises(ValueError, match=rf"code of its own \({name}\).*nn.load\(path, model\)"):
        nn.load(path)


def test_a_file_of_weights_alone_asks_for_the_model(path):
    save_file(network().state_dict(), path)
    with pytest.raises(ValueError, match="only weights"):
        nn.load(path)


def first(**changes):
    return lambda layers: [layers[0] | changes, *layers[1:]]


def sized(inputs, outputs, **others):
    return first(arguments={"in_features": inputs, "out_features": outputs, **others})


def doubling(layers):
    return layers + [layers[-1] | {"layers": [i, i]} for i in range(3, 100)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (sized(10**6, 10**6), "need more than the 51 numbers"),
        (sized(10**400, 1), "no model"),
        (sized("a", 10**12), "no model"),
        (sized([1], 10**12), "no model"),
        (sized(-4, 6), "whole number"),
        (sized(4, 6, init="he"), "does not take"),
        (sized(4, 6, dtype="V1000000000"), "does not take"),
        (first(layer="functional_call"), "not a layer"),
        (first(layer="__class__"), "not a layer"),
        (first(op="jit"), "not an activation"),
        (first(tied={"weight": [0, "bias"]}), "no model"),
        (doubling, "more than 10,000 layers"),
        (lambda layers: layers * 3000, "more than 10,000 layers"),
        (lambda layers: [], "no model"),
        (lambda layers: 5, "no model"),
    ],
)
def test_a_nonsensical_description_is_refused(path, spoil, message):
    nn.save(path, network())
    with safe_open(path, "numpy") as file:
        notes = json.loads(file.metadata()["autograd_core"])
    notes["layers"] = spoil(notes["layers"])
    save_file(load_file(path), path, {"autograd_core": json.dumps(notes)})
    with pytest.raises(ValueError, match=message):
        nn.load(path)
