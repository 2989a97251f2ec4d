import pickle
import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import autograd_core as ag
import nn
from tests.nn import setups

FAULTS = [(kind, build) for kind, builds in setups.PLANTED.items() for build in builds]
NOISE = np.random.default_rng(0)


def kinds(report):
    return [finding.kind for finding in report.findings]


def message(report, kind):
    return dict(report.findings)[kind]


@pytest.mark.parametrize(("kind", "build"), FAULTS, ids=[kind for kind, _ in FAULTS])
def test_a_planted_fault_is_named(kind, build):
    assert kind in kinds(build(0).diagnose())


@pytest.mark.parametrize("name", setups.HEALTHY)
def test_a_sound_setup_has_no_findings(name):
    assert setups.HEALTHY[name](0).diagnose().findings == []


@pytest.mark.parametrize("build", [setups.digits, setups.gru, setups.curve])
def test_parameters_that_the_optimizer_lacks_are_listed(build):
    setup = build(0)
    (key, _), *rest = setup.model.named_parameters()
    report = setup.diagnose([parameter for _, parameter in rest])
    assert kinds(report) == ["untrained parameters"]
    assert f"lacks {key!r}, which" in message(report, "untrained parameters")
    stale = setup.diagnose(build(0).model.parameters())
    assert kinds(stale) == ["untrained parameters"]


def test_a_rate_that_kills_every_unit_is_not_also_too_low():
    setup = replace(setups.cnn(1), optimizer=nn.SGD, lr=100)
    assert kinds(setup.diagnose()) == ["learning rate too high"]


def test_a_frozen_model_is_named():
    setup = setups.moons(0)
    setup.model.freeze()
    assert "no parameter that can be trained" in message(setup.diagnose(), "untrained parameters")


def test_the_evidence_is_what_plain_numpy_finds():
    model, (x, y) = nn.MLP([4, 40, 3], seed=0), setups.IRIS
    model[0].bias.data[:20] = -50
    dead = ((x @ model[0].weight.data.T + model[0].bias.data) <= 0).all(0).sum()
    assert f"{dead} of 40 after layer '0'" in message(
        nn.diagnose(model, nn.cross_entropy, x, y), "dead units"
    )
    frame = pd.DataFrame(x * [1, 1, 100, 1] + [0, 0, 2000, 0], columns=["a", "b", "year", "d"])
    report = nn.diagnose(nn.MLP([4, 3]), nn.cross_entropy, frame, y)
    assert "feature 'year' has mean 2e+03 and standard deviation 100" in message(
        report, "unscaled inputs"
    )


class Restless(nn.Module):
    def __init__(self):
        self.body = nn.Sequential(
            nn.MLP([2, 8, 4], seed=0, dropout=0.1), nn.BatchNorm(4), nn.Tanh()
        )
        self.head, self.calls = nn.Linear(4, 2, seed=0), 0
        self.finish = lambda h: self.head(h)

    def forward(self, x):
        self.calls += 1
        self.kept = self.body(x)
        noise = np.random.normal() + random.random() + NOISE.normal()
        return self.finish(self.kept + 0.01 * noise)


def test_nothing_is_changed():
    model, (x, y) = Restless(), setups.MOONS
    optimizer = nn.Adam(model.parameters(), 0.01)

    def loss(output, target):
        return nn.cross_entropy(output, target) + 1e-3 * (model.head.weight**2).sum()

    loss(model(x), y).backward()
    optimizer.step()
    model.body.eval()

    def everything():
        tensors = [*model.parameters(), model.body[0][2].key, *optimizer._state().values()]
        held = [(t.numpy(), t.grad) for t in tensors], model.state_dict(), model.calls
        modes = [module.training for module in model.modules()]
        chance = np.random.get_state(), random.getstate(), NOISE.bit_generator.state
        return pickle.dumps((held, modes, chance, optimizer.steps, optimizer.lr))

    before = everything()
    assert nn.diagnose(model, loss, x, y, optimizer).findings == []
    assert everything() == before


def test_a_model_inside_a_plain_object_is_copied_too():
    parts = SimpleNamespace(net=nn.Sequential(nn.BatchNorm(2), nn.Linear(2, 2, seed=0)))
    before, optimizer = pickle.dumps(parts.net.state_dict()), nn.Adam(parts.net.parameters())
    report = nn.diagnose(lambda x: parts.net(x), nn.cross_entropy, *setups.MOONS, optimizer)
    assert report.findings == [] and report.updates
    assert pickle.dumps(parts.net.state_dict()) == before


@pytest.mark.parametrize(("scale", "expected"), [(1 / 255, []), (1, ["unscaled inputs"])])
def test_a_model_and_a_loss_may_edit_their_tensors(scale, expected):
    net, (x, y) = nn.MLP([64, 16, 10], seed=0), setups.DIGITS

    def model(x):
        x *= scale
        h = net[:2](x)
        h[:, 0] = 1
        return net[2](h)

    def loss(output, target):
        output -= 1
        return nn.cross_entropy(output, target)

    report = nn.diagnose(model, loss, 255 * x, y, nn.Adam(net.parameters()))
    assert kinds(report) == expected and len(report.updates) == 2


def test_a_rate_in_a_parameter_group_is_tried_lower():
    setup = setups.digits(0)
    report = setup.diagnose([{"params": list(setup.model.parameters()), "lr": 1.0}])
    assert "each parameter group's lr" in message(report, "learning rate too high")


def test_a_plain_function_of_tensors_is_diagnosed():
    rng = np.random.default_rng(0)
    first, second = (ag.Tensor(rng.normal(size=s), True) for s in [(2, 8), (8, 2)])
    before = first.numpy()
    optimizer = nn.SGD([first, second], 1e-7)
    report = nn.diagnose(lambda x: x @ first @ second, nn.cross_entropy, *setups.MOONS, optimizer)
    assert kinds(report) == ["no nonlinearity", "learning rate too low"]
    assert np.array_equal(first.numpy(), before)


def test_the_notebook_shows_each_layer_and_keeps_names_literal():
    model = nn.Sequential(nn.Linear(2, 4, seed=0), nn.Tanh(), nn.Linear(4, 2, seed=0))
    model.spare = {"<b>$x$": nn.Linear(1, 1)}
    x, y = setups.MOONS
    report = nn.diagnose(model, nn.cross_entropy, x, y, nn.SGD(model.parameters(), 0.1))
    assert list(report.activations) == list(report.updates) == ["0 → tanh", "2"]
    expected = np.tanh(x @ model[0].weight.data.T).ravel()
    np.testing.assert_allclose(
        np.sort(report.activations["0 → tanh"]), np.sort(expected), atol=1e-6
    )
    nn.cross_entropy(model(x), y).backward()
    weight = model[2].weight
    step = 0.1 * np.linalg.norm(weight.grad) / np.linalg.norm(weight.data)
    assert report.updates["2"][0] == pytest.approx(step, rel=1e-3)
    page = report._repr_html_()
    assert "&lt;b&gt;$x$" in page
    assert "data:image/png" in page


def test_mistaken_calls_are_named():
    model, (x, y) = nn.MLP([2, 2]), setups.MOONS
    with pytest.raises(TypeError, match=r"\(model, loss, x, y, optimizer\)"):
        nn.diagnose(model, nn.cross_entropy, nn.SGD(model.parameters()), x, y)
    with pytest.raises(ValueError, match="label 2 is out of range"):
        nn.diagnose(model, nn.cross_entropy, x, 2 * y)


def test_a_nan_gradient_is_not_blamed_on_the_learning_rate():
    class Radial(nn.Module):
        def __init__(self):
            self.linear = nn.Linear(2, 3, bias=False, seed=0)

        def forward(self, x):
            return np.sqrt(np.sum(self.linear(x) ** 2, axis=1, keepdims=True))

    x, model = np.array([[0.0, 0.0], [1.0, -1.0], [-1.0, 1.0]]), Radial()
    report = nn.diagnose(model, nn.mse, x, np.ones((3, 1)), nn.Adam(model.parameters()))
    messages = {finding.kind: finding.message for finding in report.findings}
    assert "but its gradient is not finite" in messages["exploding gradients"]
    assert "learning rate too high" not in messages
