"""A compiled step does what an eager one does, whatever it is made of and whatever changes."""

import numpy as np
import pytest

import nn
from tests.nn.common import assert_same_weights, network, problem

X, Y = problem(24, "float64")
ONE_HOT = nn.one_hot(Y)


def compare(build, script, optimizer=nn.SGD, loss=nn.cross_entropy, tolerance=1e-10):
    """Run `script(step, model, optimizer)` both ways, and compare the losses and the weights."""
    runs = []
    for compile in (False, True):
        model = build()
        moving = optimizer(model.parameters())
        losses = script(nn.train_step(model, loss, moving, compile=compile), model, moving)
        runs.append((model, losses, moving.steps))
    (eager, eager_losses, eager_steps), (compiled, losses, steps) = runs
    np.testing.assert_allclose(losses, eager_losses, rtol=tolerance)
    assert_same_weights(compiled, eager, tolerance)
    assert steps == eager_steps


def fifty_steps(*batch):
    return lambda step, model, optimizer: [step(*batch) for _ in range(50)]


def double(**options):
    return network(dtype="float64", **options)


UNITS = [nn.Identity, nn.Threshold, nn.Sigmoid, nn.Tanh, nn.ReLU, nn.LeakyReLU, nn.GELU]
UNITS += [nn.Softplus, nn.ClippedLinear, nn.Softmax, nn.Dropout, nn.LayerNorm]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-10)])
def test_every_layer(unit, dtype, tolerance):
    def build():
        settings = {nn.Dropout: {"seed": 0}, nn.LayerNorm: {"features": 6, "dtype": dtype}}
        first, last = (
            nn.Linear(4, 6, seed=0, dtype=dtype),
            nn.Linear(6, 3, False, seed=1, dtype=dtype),
        )
        return nn.Sequential(first, unit(**settings.get(unit, {})), last)

    compare(build, fifty_steps(X, Y), tolerance=tolerance)


LOSSES = {
    "mse": (nn.mse, "linear", ONE_HOT),
    "indices": (nn.cross_entropy, "linear", Y),
    "float indices": (nn.cross_entropy, "linear", Y.astype(float)),
    "soft": (nn.cross_entropy, "linear", 0.7 * ONE_HOT + 0.1),
    "logits": (nn.binary_cross_entropy_with_logits, "linear", ONE_HOT.astype(bool)),
    "probabilities": (nn.binary_cross_entropy, "sigmoid", ONE_HOT),
    "gaussian": (nn.nll(nn.Gaussian, std=2), "linear", ONE_HOT),
    "learned": (nn.nll(nn.Gaussian, std="learned"), lambda z: z[:, :2], X[:, :1]),
    "laplace": (nn.nll(nn.Laplace), "linear", ONE_HOT),
    "poisson": (nn.nll(nn.Poisson), "linear", 3 * ONE_HOT.astype(int)),
}


@pytest.mark.parametrize(("loss", "output", "y"), LOSSES.values(), ids=LOSSES)
@pytest.mark.parametrize("weights", [None, np.arange(24) % 3], ids=["plain", "weighted"])
def test_every_loss(loss, output, y, weights):
    compare(lambda: double(output=output), fifty_steps(X, y, weights), loss=loss)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (nn.SGD, {"momentum": 0.9, "clip_value": 0.05}),
        (nn.SGD, {"momentum": 0.9, "nesterov": True, "schedule": nn.StepSchedule(7, 0.5)}),
        (nn.RMSprop, {"weight_decay": 0.1}),
        (nn.Adam, {}),
        (nn.AdamW, {"clip_norm": 0.1, "schedule": nn.CosineSchedule(40)}),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-10)])
def test_every_optimizer(kind, settings, dtype, tolerance):
    def optimizer(parameters):
        return kind(parameters, **settings)

    compare(lambda: network(dtype=dtype), fifty_steps(X, Y), optimizer, tolerance=tolerance)


def edit_in_place(model, optimizer):
    model[0].weight.data[0] += 1


CHANGES = {
    "lr": lambda model, optimizer: setattr(optimizer, "lr", 0.5),
    "schedule": lambda model, optimizer: setattr(optimizer, "schedule", nn.StepSchedule(1)),
    "betas": lambda model, optimizer: setattr(optimizer, "betas", (0.5, 0.6)),
    "decay": lambda model, optimizer: setattr(optimizer, "weight_decay", 0.5),
    "clip": lambda model, optimizer: setattr(optimizer, "clip_norm", 0.01),
    "load": lambda model, optimizer: model.load_state_dict(
        double(seed=5, dropout=0.3).state_dict()
    ),
    "edit": edit_in_place,
    "freeze": lambda model, optimizer: model[0].freeze(),
    "untrack": lambda model, optimizer: setattr(model[3].bias, "requires_grad", False),
    "eval": lambda model, optimizer: model.eval(),
    "p": lambda model, optimizer: setattr(model[2], "p", 0.6),
    "layers": lambda model, optimizer: setattr(model, "layers", (model[0], nn.ReLU(), *model[2:])),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_between_steps_is_followed(change):
    def script(step, model, optimizer):
        losses = [step(X, Y) for _ in range(3)]
        change(model, optimizer)
        losses += [step(X, Y) for _ in range(3)]
        model.train().unfreeze()
        return losses + [step(X, Y) for _ in range(3)]

    compare(lambda: double(dropout=0.3), script, nn.Adam)


def test_eager_steps_may_come_between_compiled_ones():
    def script(step, model, optimizer):
        eager = nn.train_step(model, nn.cross_entropy, optimizer, compile=False)
        return [each(X, Y) for each in (step, eager, step, step, eager, step)]

    compare(lambda: double(dropout=0.3), script, nn.Adam)


def test_fit_is_the_same_both_ways():
    def script(step, model, optimizer):
        options = {"batch_size": 10, "seed": 3, "progress": False, "compile": next(ways)}
        return nn.fit(model, nn.cross_entropy, optimizer, X, Y, sample_weight=Y + 1, **options).loss

    ways = iter([False, True])
    compare(
        lambda: double(dropout=0.3), script, lambda p: nn.Adam(p, schedule=nn.CosineSchedule(30))
    )
