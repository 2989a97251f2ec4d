import copy
import operator
import pickle

import numpy as np
import pytest
from scipy import special, stats

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, finite_differences, network, problem, train

Z = np.array([-2.0, -0.3, 0.4, 1.7])


class Residual(nn.Module):
    def __init__(self):
        self.blocks = []
        self.blocks.append(nn.Linear(4, 4, seed=0))
        self.heads = {"main": nn.Linear(4, 3, seed=1)}
        self.gain = ag.Tensor(0.5, requires_grad=True, dtype="float32")
        self.shift = ag.Tensor(np.ones(4, "float32"))
        self.same_head = self.heads["main"]

    def forward(self, x):
        return self.same_head(x + self.gain * ag.tanh(self.blocks[0](x - self.shift)))


def test_mlp_has_the_keys_and_layout_of_torch():
    model = nn.MLP([5, 4, 2], seed=0)
    shapes = {key: array.shape for key, array in model.state_dict().items()}
    assert shapes == {"0.weight": (4, 5), "0.bias": (4,), "2.weight": (2, 4), "2.bias": (2,)}
    assert [p.name for p in model.parameters()] == list(shapes)
    assert [type(layer) for layer in model] == [nn.Linear, nn.ReLU, nn.Linear]


def test_mlp_is_affine_maps_between_activations():
    model, (x, _) = network(dtype="float64"), problem()
    model[0].bias.data = np.arange(6.0)
    w1, b1, w2, b2 = model.state_dict().values()
    np.testing.assert_allclose(model(x).numpy(), np.tanh(x @ w1.T + b1) @ w2.T + b2)


def test_a_slice_shares_layers_and_keeps_their_names():
    model, (x, _) = network(), problem()
    assert np.array_equal(model[2:](model[:2](x)).numpy(), model(x).numpy())
    assert [p.name for p in model[2:].parameters()] == ["2.weight", "2.bias"]


@pytest.mark.parametrize(
    "x", [[[1, 0, 2, 3]], np.ones((2, 4)), np.ones(4, bool), np.ones((2, 5, 4))]
)
def test_inputs_take_the_precision_of_the_weights(x):
    output = network()(x)
    assert output.dtype == np.float32
    assert output.shape == (*np.shape(x)[:-1], 3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: network()(np.ones((2, 5))), r"4 features, got shape \(2, 5\)"),
        (lambda: nn.MLP([4]), "inputs and the outputs"),
        (lambda: nn.MLP([4, 0, 2]), "at least 1, got 0"),
        (lambda: nn.MLP([4, 2], "rellu"), "'relu'.*got 'rellu'"),
        (lambda: nn.Dropout(1), r"\[0, 1\)"),
        (lambda: nn.Sequential([nn.ReLU()]), r"Sequential\(\*layers\)"),
        (lambda: nn.Sequential(nn.ReLU), r"nn.ReLU\(\)"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


@pytest.mark.parametrize(
    ("unit", "formula"),
    [
        (nn.Identity(), lambda z: z),
        (nn.Threshold(), lambda z: 1.0 * (z >= 0)),
        (nn.Sigmoid(), special.expit),
        (nn.Tanh(), np.tanh),
        (nn.ReLU(), lambda z: z * (z > 0)),
        (nn.LeakyReLU(0.2), lambda z: np.maximum(z, 0.2 * z)),
        (nn.GELU(), lambda z: z * stats.norm.cdf(z)),
        (nn.Softplus(), lambda z: np.logaddexp(0, z)),
        (nn.ClippedLinear(), lambda z: z.clip(0, 1)),
        (nn.Softmax(), special.softmax),
        (nn.LayerNorm(4, dtype="float64"), lambda z: (z - z.mean()) / np.sqrt(z.var() + 1e-5)),
    ],
    ids=lambda x: type(x).__name__,
)
def test_units_follow_their_formulas(unit, formula):
    np.testing.assert_allclose(unit(ag.Tensor(Z)).numpy(), formula(Z))
    z = ag.Tensor(Z, requires_grad=True)
    (unit(z) @ np.arange(4.0)).backward()
    expected = finite_differences(lambda z: formula(z) @ np.arange(4.0), Z)
    np.testing.assert_allclose(z.grad, expected, atol=1e-8)


def test_threshold_fires_at_zero():
    assert nn.Threshold()(np.zeros(1)) == 1


@pytest.mark.parametrize(("init", "variance"), [("glorot", 2 / 500), ("he", 2 / 400)])
def test_initial_variance(init, variance):
    weight = nn.Linear(400, 100, init=init, seed=0).weight.numpy()
    assert weight.var() == pytest.approx(variance, rel=0.02)
    assert abs(weight.mean()) < 1e-3


def test_the_seed_fixes_the_weights():
    assert_same_weights(network(1), network(1))
    assert not np.array_equal(network(1)[0].weight.data, network(2)[0].weight.data)


def test_dropout_keeps_the_mean_and_draws_afresh():
    layer, x = nn.Dropout(0.25, seed=0), ag.Tensor(np.ones((200, 100)), requires_grad=True)
    first, second = layer(x), layer(x)
    assert np.unique(first.numpy()).tolist() == [0, 4 / 3]
    assert first.numpy().mean() == pytest.approx(1, abs=0.02)
    assert abs(np.corrcoef(first.numpy().ravel(), second.numpy().ravel())[0, 1]) < 0.03
    first.sum().backward()
    assert np.array_equal(x.grad, first.numpy())
    assert layer.eval()(x) is x
    assert layer.state_dict() == {}


def test_a_users_module_finds_its_parts():
    model = Residual()
    keys = ["blocks.0.weight", "blocks.0.bias", "heads.main.weight", "heads.main.bias", "gain"]
    assert [p.name for p in model.parameters()] == keys
    assert list(model.state_dict()) == [*keys, "shift"]
    assert not any(module.training for module in model.eval().modules())
    history = train(model, *problem(), epochs=10)
    assert history.loss[-1] < 0.7 * history.loss[0]
    assert model.gain.item() != 0.5


def test_unfreezing_brings_back_the_parameters_and_no_more():
    model = Residual().freeze()
    assert [p.requires_grad for p in model.parameters()] == [False] * 5
    model.unfreeze()
    assert model.gain.requires_grad
    assert not model.shift.requires_grad


def test_a_frozen_layer_stays_put():
    model = network()
    before = model.state_dict()
    model[0].freeze()
    train(model, *problem(), nn.AdamW(model.parameters()))
    moved = [not np.array_equal(before[key], array) for key, array in model.state_dict().items()]
    assert moved == [False, False, True, True]


def test_state_dicts_are_copies():
    model = network()
    arrays = network(1).state_dict()
    model.load_state_dict(arrays)
    arrays["0.bias"] += 1
    model.state_dict()["2.bias"] += 1
    assert_same_weights(model, network(1))


def test_summary_counts_parameters():
    model = network()
    model[0].freeze()
    lines = model.summary().splitlines()
    assert " ".join(lines[1].split()) == "0 Linear(4, 6) (6, 4) (6,) frozen 30"
    assert lines[-1] == "51 parameters, 21 trainable"


def test_repr_shows_functions_and_repeated_layers():
    relu = nn.ReLU()
    lines = repr(nn.Sequential(relu, nn.MLP([2, 1]), relu, ag.softmax)).splitlines()
    assert lines[1:-1] == [
        "  0: ReLU()",
        "  1: MLP()",
        "  1.0: Linear(2, 1)",
        "  2: ReLU()",
        "  3: softmax",
    ]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_run_goes_on_alike(clone):
    model, loss = network(dropout=0.2), nn.nll(nn.Categorical)
    optimizer = nn.Adam(model.parameters(), schedule=nn.CosineSchedule(20))
    train(model, *problem(), optimizer, loss, compile=True)
    twin, twin_optimizer, twin_loss = clone((model, optimizer, loss))
    train(model, *problem(), optimizer, loss)
    train(twin, *problem(), twin_optimizer, twin_loss)
    assert_same_weights(model, twin)


def test_assigning_a_layer_does_not_visit_the_earlier_ones():
    visits = []

    class Counted(nn.Linear):
        def _attributes(self):
            visits.append(self)
            return super()._attributes()

    model = nn.Module()
    for i in range(400):
        setattr(model, f"layer{i}", Counted(1, 1))
    assert 400 <= len(visits) <= 3 * 400
    assert model.layer399.weight.name == "layer399.weight"


@pytest.mark.parametrize("edit", [operator.imul, operator.ipow, operator.isub, operator.itruediv])
def test_a_frozen_weight_is_edited_in_place_and_stays_a_parameter(edit):
    layer = nn.Linear(2, 2, seed=0, dtype="float64").freeze()
    weight, expected = layer.weight, edit(edit(layer.weight.numpy(), 2), 2)
    with ag.no_grad():
        layer.weight = edit(layer.weight, 2)  # what `layer.weight *= 2` does
        for parameter in layer.parameters():
            edit(parameter, 2)
    assert layer.unfreeze().parameters()[0] is weight is layer.weight and weight.requires_grad
    np.testing.assert_allclose(weight.numpy(), expected)
