"""Walking and editing a model, `manual_seed`, and the hints for torch's names."""

import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, problem, train


@pytest.fixture(autouse=True)
def unseeded_afterwards():
    yield
    nn.manual_seed(None)


def test_named_modules_go_from_the_outside_in_and_apply_from_the_inside_out():
    shared = nn.Linear(2, 2)
    model = nn.Sequential(nn.Sequential(shared, nn.ReLU()), shared, ag.tanh, nn.Tanh())
    keys = {module: key for key, module in model.named_modules()}
    assert list(keys.values()) == ["", "0", "0.0", "0.1", "3"]
    visited = []
    assert model.apply(lambda module: visited.append(keys[module])) is model
    assert visited == ["0.0", "0.1", "0", "3", ""]


def test_a_sequential_is_edited_as_a_list_is():
    layers = [nn.Linear(2, 2) for _ in range(6)]
    model, plain = nn.Sequential(*layers[:3]), layers[:3]
    for x in model, plain:
        x[-1] = layers[3]
        x.append(layers[4])
        x.insert(-2, layers[5])
        del x[0]
        x[1:2] = [ag.tanh, layers[0]]
    assert list(model) == plain
    names = [p.name for p in model.parameters()]
    assert names == list(model.state_dict()) and names[2] == "2.weight"


def test_a_refused_edit_changes_nothing():
    model = nn.MLP([2, 3, 1])
    before = list(model)
    with pytest.raises(TypeError, match="modules or functions"):
        model.append(nn.ReLU)
    with pytest.raises(IndexError):
        model[3] = nn.ReLU()
    assert list(model) == before


def test_compiled_code_and_checkpoints_follow_an_edit(tmp_path):
    model, (x, _) = nn.MLP([4, 5, 3]), problem()
    for edit in lambda: model.__setitem__(-1, nn.Linear(5, 2)), lambda: model.append(nn.Tanh()):
        nn.predict(model, x, compile=True), nn.predict(model, x, compile=True)
        edit()
        assert np.allclose(nn.predict(model, x, compile=True), nn.predict(model, x), atol=1e-6)
    nn.save(tmp_path / "edited.safetensors", model)
    assert_same_weights(nn.load(tmp_path / "edited.safetensors"), model)


def trained(compile):
    model = nn.Sequential(nn.MLP([4, 6, 3], dropout=0.3), nn.Linear(3, 3))
    train(model, *problem(), seed=None, compile=compile)
    return model[1].weight.numpy()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: nn.he((2, 2)),
        lambda: nn.Embedding(2, 2).weight.numpy(),
        lambda: nn.LSTM(2, 2).weight_hh_l0.numpy(),
        lambda: nn.Conv2d(1, 1, 2).weight.numpy(),
        lambda: nn.TransformerBlock(2, 1).linear2.weight.numpy(),
        lambda: nn.Dropout()(np.ones(64)),
        lambda: nn.Gaussian(np.zeros(3), 1.0).sample(),
        lambda: nn.datasets.moons(4)[0],
        lambda: nn.perceptron.Madaline().fit([[0.0], [1.0]], [0, 1]).decision_function([[0.3]]),
        lambda: trained(compile=False),
        pytest.param(lambda: trained(compile=True), marks=pytest.mark.slow),
    ],
)
def test_manual_seed_fixes_what_has_no_seed(draw):
    def run(seed):
        nn.manual_seed(seed)
        return np.array([draw(), draw()])

    first = run(0)
    assert np.array_equal(run(0), first)
    assert not np.array_equal(*first) and not np.array_equal(run(1), first)
    assert not np.array_equal(run(None), run(None))


def test_manual_seed_leaves_explicit_seeds_alone():
    before = nn.MLP([2, 3, 1], seed=5)
    nn.manual_seed(0)
    assert_same_weights(nn.MLP([2, 3, 1], seed=5), before)
    with pytest.raises(ValueError, match="seed must be a whole number"):
        nn.manual_seed(-1)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("CrossEntropyLoss", "cross_entropy"),
        ("BatchNorm2d", r"BatchNorm\("),
        ("ModuleList", "list"),
    ],
)
def test_a_name_from_torch_gets_our_spelling(name, hint):
    with pytest.raises(AttributeError, match=f"Write .*{hint}"):
        getattr(nn, name)


@pytest.mark.parametrize("x", [np.ones(2), ag.Tensor([1.0])])
def test_calling_size_in_forward_gets_one_hint(x):
    with pytest.raises(TypeError, match=r"x\.shape\[0\]") as caught:
        nn.Sequential(nn.Sequential(lambda x: x.size(0)))(x)
    assert len(caught.value.__notes__) == 1
