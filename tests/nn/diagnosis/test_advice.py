"""Each piece of advice is applied, as printed, to the run that it was given for."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import autograd_core as ag
import nn
from tests.nn import setups
from tests.nn.setups import PLANTED, curve, digits, filled, moons, times


def advice_on(setup, kind):
    return dict(setup.diagnose().findings).get(kind)


def with_each_layer(setup, change):
    """`change` gives the list of layers that replaces one layer."""
    return replace(setup, model=nn.Sequential(*(new for old in setup.model for new in change(old))))


def standardise(setup, message):
    names = {"np": np, "x": setup.data[0]}
    exec("\n".join(re.findall(r"`((?:mean|std|x) = .*?)`", message)), names)
    return setup.with_x(lambda x: names["x"])


def initialise(setup, message):
    draw, rng = (
        getattr(nn, re.search(r"`nn\.(\w+)\(\(outputs", message)[1]),
        np.random.default_rng(0),
    )
    flip = np.transpose if isinstance(setup.model, setups.Written) else np.asarray  # it has x @ w
    return setup.with_parameters(
        "", lambda p: flip(draw(flip(p).shape, rng)) if p.ndim > 1 else 0 * p
    )


def use_the_last_rate(setup, message):
    return replace(setup, lr=float(re.findall(r"lr=([\d.e+-]*\d)", message)[-1]))


def use_the_optimizers_rate(setup, message):
    return replace(
        setup, lr=float(re.search(rf"lr=(\S+) for {setup.optimizer.__name__}", message)[1])
    )


def remove_the_last_unit(setup, message):
    return replace(setup, model=setup.model[:-1])


def replace_sigmoids(setup, message):
    assert any(isinstance(layer, nn.Sigmoid) for layer in setup.model), "there is no sigmoid"
    return with_each_layer(setup, lambda old: [nn.Tanh() if type(old) is nn.Sigmoid else old])


def normalise(setup, message):
    return with_each_layer(
        setup, lambda old: [old] + [nn.LayerNorm(16)] * (type(old) is not nn.Linear)
    )


def add_an_activation(setup, message):
    if isinstance(setup.model, setups.Written):
        setup.model.activation = nn.ReLU()
    else:
        for name in reversed(re.findall(r"'(\d+)' and", message)):
            setup = setup.with_layer(nn.ReLU(), int(name) + 1)
    return setup


ACTIONS = {
    "Standardise the inputs": standardise,
    "Start again": initialise,
    "so use that rate": use_the_last_rate,
    "for Adam, or": use_the_optimizers_rate,
    "Remove the last": remove_the_last_unit,
    "Replace the sigmoid": replace_sigmoids,
    "nn.LayerNorm(width) after each hidden activation": normalise,
    "Put an activation such as nn.ReLU()": add_an_activation,
}


def follow(setup, message):
    actions = [action for words, action in ACTIONS.items() if words in message]
    assert actions, message
    for action in actions:
        setup = action(setup, message)
    return setup


def assert_repaired(setup, kind):
    """The finding is gone, and training with the run's own optimizer lowers the loss."""
    assert advice_on(setup, kind) is None
    optimizer = setup.optimizer(setup.model.parameters(), setup.lr, **setup.options)
    settings = {"seed": 0, "progress": False, "compile": False}
    losses = nn.fit(setup.model, setup.loss, optimizer, *setup.data, 40, None, **settings).loss
    assert losses[-1] < 0.97 * losses[0]


def as_frame(x):
    return pd.DataFrame(255 * x).add_prefix("pixel ")


BY_HAND = "mixed rows", "untrained parameters"
RUNS = [(kind, build) for kind in PLANTED if kind not in BY_HAND for build in PLANTED[kind]] + [
    ("unscaled inputs", lambda s: digits(s).with_x(times(255))),  # it has constant features
    ("unscaled inputs", lambda s: digits(s).with_x(lambda x: 255.1 - 255 * x.astype(float))),
    ("unscaled inputs", lambda s: digits(s).with_x(as_frame)),
    ("saturated units", lambda s: moons(s).with_x(lambda x: x + 8)),
    ("dead units", lambda s: digits(s).with_parameters("0.bias", filled(-9)).with_x(times(4))),
    ("vanishing gradients", lambda s: digits(s, [16] * 24, init="glorot")),
    ("vanishing gradients", lambda s: digits(s, [16] * 5, lambda z: 0.2 * ag.tanh(z))),
    ("exploding gradients", lambda s: digits(s, [16] * 4, lambda z: 5 * ag.relu(z))),
    ("learning rate too high", lambda s: replace(curve(s), lr=1e4)),
    ("learning rate too low", lambda s: replace(digits(s), lr=0)),
    ("learning rate too low", lambda s: replace(moons(s), lr=0)),
]


@pytest.mark.parametrize(("kind", "build"), RUNS, ids=[kind for kind, _ in RUNS])
def test_following_the_advice_repairs_the_run(kind, build):
    setup = build(0)
    assert_repaired(follow(setup, advice_on(setup, kind)), kind)


def test_a_printed_report_keeps_each_formula_on_one_line():
    printed = repr(setups.cnn(0).with_x(times(255)).diagnose())
    assert "`std = " in printed and all(line.count("`") % 2 == 0 for line in printed.splitlines())


def test_when_no_rate_helps_another_finding_does():
    setup, kind = curve(0, [12] * 4).with_parameters("weight", times(100)), "learning rate too high"
    assert "Fix the other findings" in advice_on(setup, kind)
    assert_repaired(follow(setup, advice_on(setup, "exploding gradients")), kind)


@pytest.mark.parametrize("change", ["lower learning rate", "nn.LeakyReLU() in place of"])
def test_units_that_died_in_training_survive_the_next_run(change):
    def train(setup):
        optimizer = nn.Adam(setup.model.parameters(), setup.lr)
        nn.fit(
            setup.model,
            setup.loss,
            optimizer,
            *setup.data,
            20,
            seed=0,
            progress=False,
            compile=False,
        )
        return setup

    setup = train(replace(digits(0), lr=0.5))
    message = advice_on(setup, "dead units")
    assert change in message
    setup = follow(setup, message)
    if change == "lower learning rate":
        setup = replace(setup, lr=0.01)
    else:
        setup = with_each_layer(
            setup, lambda old: [nn.LeakyReLU() if type(old) is nn.ReLU else old]
        )
    assert advice_on(train(setup), "dead units") is None


def in_place_of(position, layer):
    return lambda run: (
        replace(run, model=run.model[:position])
        .with_layer(layer)
        .with_layer(run.model[position + 1 :])
    )


def without_spare(setup):
    del setup.model.spare
    return setup


def unfrozen(setup):
    setup.model.unfreeze()
    return setup


def frozen(seed):
    setup = moons(seed)
    setup.model.freeze()
    return setup


MIXED, UNTRAINED = (PLANTED[kind] for kind in BY_HAND)
EDITS = [
    (MIXED[0], "an axis other than 0", in_place_of(2, lambda h: h - h.mean(1, keepdims=True))),
    (MIXED[1], "keep axis 0 in every reshape", in_place_of(1, lambda h: h.reshape(-1, 4, 6))),
    (MIXED[2], "an axis other than 0", in_place_of(0, lambda x: x / (1 + x.std(1, keepdims=True)))),
    (
        MIXED[3],
        "Give both the same shape",
        lambda run: replace(run, loss=lambda z, y: setups.pairwise_loss(z[:, 0], y)),
    ),
    (UNTRAINED[0], "or delete them", without_spare),
    (UNTRAINED[1], "Remove any .detach()", in_place_of(2, nn.Identity())),
    (
        UNTRAINED[2],
        "threshold",
        lambda run: with_each_layer(
            run, lambda old: [nn.Tanh() if type(old) is nn.Threshold else old]
        ),
    ),
    (frozen, "Call unfreeze()", unfrozen),
]


@pytest.mark.parametrize(("build", "words", "edit"), EDITS, ids=[words for _, words, _ in EDITS])
def test_the_edit_that_the_advice_describes_repairs_the_run(build, words, edit):
    setup = build(0)
    (kind,) = [kind for kind, message in setup.diagnose().findings if words in message]
    assert_repaired(edit(setup), kind)


def test_an_incomplete_optimizer_is_repaired_in_either_way():
    setup, kind = digits(0), "untrained parameters"
    some = list(setup.model[1:].parameters())
    message = dict(setup.diagnose(some).findings)[kind]
    assert "from model.parameters()" in message and "freeze() their layers" in message
    assert not setup.diagnose(setup.model.parameters()).findings
    setup.model[0].freeze()
    assert not setup.diagnose(some).findings


def test_detect_nonfinite_names_the_op():
    setup = moons(0).with_layer(ag.sqrt)
    assert "`with ag.detect_nonfinite():`" in advice_on(setup, "exploding gradients")
    with pytest.raises(ag.NonFiniteError, match="sqrt"), ag.detect_nonfinite():
        setup.loss(setup.model(setup.data[0]), setup.data[1]).backward()
