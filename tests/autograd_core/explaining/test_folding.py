"""Large graphs fold by meaning. Sizes are checked only loosely, since they depend on the fonts."""

import re

import numpy as np
import pytest

import autograd_core as ag
import nn
from tests.autograd_core.explaining.examples import (
    AWKWARD_NAMES,
    Drawn,
    ScalarNetwork,
    chain,
    network_loss,
    page_data,
)


def readable(y, **options):
    drawn = Drawn(ag.draw(y, **options))
    # 13-point text has 11 pixels while 1,180 points are shown in 1,000. Other fonts are wider.
    assert len(drawn.boxes) <= 30 and drawn.width < 1180
    return drawn


def short(number):
    return f"{number:.4g}".replace("-", "−")


@pytest.mark.parametrize("make", [float, ag.Value])
@pytest.mark.parametrize("points", [1, 3])
def test_a_small_network_shows_each_weights_gradient_in_its_neuron(make, points):
    network = ScalarNetwork([2, 4, 4, 1])
    loss = network.loss(points, make)
    drawn = readable(loss)
    loss.backward()
    assert sorted(drawn.frames) == ["layer 1", "layer 2", "layer 3"]
    for layer in network.layers:
        for j, (weights, bias) in enumerate(layer, 1):
            numbers = [short(n) for w in (*weights, bias) for n in (w.data, w.grad)]
            boxes = [box for box in drawn.boxes if box[0] == f"neuron {j}"]
            assert any(
                [text for text in box if text in numbers][: len(numbers)] == numbers
                for box in boxes
            )


def test_a_2_16_16_1_network_on_ten_points_is_three_layers_and_a_loss():
    drawn = readable(ScalarNetwork([2, 16, 16, 1]).loss(10))
    assert drawn.titles == ["layer 1", "layer 2", "layer 3", "loss"]
    assert {"16 tanh neurons, 10 examples", "272 parameters"} <= set(drawn.box("layer 2"))


def tanh_by_hand(x):
    e = ag.exp(2 * x)
    return (e - 1) / (e + 1)


class BiasLast(ScalarNetwork):
    def neuron(self, w, b, x):
        return ag.relu(sum(xi * wi for wi, xi in zip(w, x, strict=True)) + b)


class FromZero(ScalarNetwork):
    def neuron(self, w, b, x):
        return ag.tanh(sum((wi * xi for wi, xi in zip(w, x, strict=True)), ag.Value(0)) + b)


@pytest.mark.parametrize(
    "network",
    [
        ScalarNetwork([2, 5, 4, 1], activation=tanh_by_hand),
        BiasLast([2, 5, 4, 1]),
        FromZero([2, 5, 4, 1]),
    ],
)
def test_neurons_are_found_however_they_are_written_and_with_a_penalty(network):
    loss = network.loss(4, ag.Value) + 0.01 * sum(w**2 for w in network.weights)
    drawn = readable(loss, depth=0)
    assert [re.findall(r"\d+", drawn.box(f"layer {k}")[1]) for k in (1, 2, 3)] == [
        ["5", "4"],
        ["4", "4"],
        ["1", "4"],
    ]
    assert "15 parameters" in drawn.box("layer 1") and "24 parameters" in drawn.box("layer 2")


def test_layers_and_neurons_take_the_names_of_their_weights():
    drawn = readable(ScalarNetwork([2, 3, 1], named=True).loss(2))
    assert sorted(drawn.frames) == ["L0", "L1"] and "L0.n2.w1" in drawn.box("L0.n2")


def test_depth_opens_one_level_at_a_time():
    loss = ScalarNetwork([2, 3, 1]).loss(1)
    titles = [Drawn(ag.draw(loss, depth=depth)).titles for depth in range(3)]
    assert titles[0] == ["layer 1", "layer 2", "loss"]
    assert titles[1].count("neuron 1") == 2 and "w₁" not in titles[1]
    assert "w₁" in titles[2] and "neuron 1" not in titles[2]
    assert sorted(Drawn(ag.draw(loss, max_nodes=200)).titles) == sorted(titles[2])


def test_a_784_128_10_network_is_summarised_and_clustered():
    loss, model = network_loss()
    drawn = readable(loss)
    loss.backward()
    rms = np.sqrt(np.mean(model[0].weight.grad ** 2))
    assert drawn.box("0.weight")[1:3] == ["shape", "128×784"]
    assert drawn.box("0.weight")[-1] == f"rms {rms:.2g}"
    assert drawn.frames == ["layer 0", "layer 2"] and "cross_entropy" in drawn.titles
    assert not Drawn(ag.draw(loss, layers=None)).frames
    folded = readable(loss, layers="fold").box("layer 0")
    assert {"Linear, ReLU", "128×784", f"rms {rms:.2g}", "32×128"} <= set(folded)


def test_a_convolutional_network_is_its_layers():
    model = nn.Sequential(
        *(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(4, 4, 2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(16, 3)),
    )
    drawn = readable(nn.cross_entropy(model(np.ones((2, 1, 8, 8))), [0, 1]))
    assert drawn.titles == [
        "layer 0",
        "MaxPool2d",
        "layer 3",
        "Flatten",
        "layer 6",
        "cross_entropy",
    ]
    assert drawn.box("layer 3")[1] == "Conv2d, ReLU"


class Block(nn.Module):
    def __init__(self):
        self.norm, self.dense = nn.LayerNorm(3), nn.Linear(3, 3)

    def forward(self, x):
        return x + ag.relu(self.dense(self.norm(x)))


def test_a_model_of_blocks_on_one_example_at_a_time_with_a_penalty():
    model = nn.Sequential(*(Block() for _ in range(4)))
    loss = sum(model(row).sum() for row in np.eye(3)) + sum(
        (p * p).sum() for p in model.parameters()
    )
    drawn = readable(loss, depth=0)
    assert [drawn.box(f"layer {k}")[1] for k in range(4)] == ["Block, 3 examples"] * 4
    inside = Drawn(ag.draw(loss, depth=1))
    assert inside.box("layer 2.dense")[1] == "Linear, relu, 3 examples"


def test_an_expression_is_not_taken_for_a_network():
    a, b, c = (ag.Value(k, name=name) for k, name in enumerate("abc", 1))
    d, e = a * b + c, b * c + a
    drawn = readable(ag.exp(-(d * e + ag.sin(d)) / 100) * a + ag.log(e) * c + d**2)
    assert not drawn.frames and "parameter" not in drawn.texts


def test_layers_of_plain_tensors_are_found_by_their_products():
    h = np.ones((2, 3))
    for _ in range(8):
        h = ag.tanh(h @ ag.Tensor(np.eye(3), True) + ag.Tensor(np.zeros(3), True))
    assert readable(h.sum()).titles[1:-1] == [f"layer {k}" for k in range(1, 9)]


def test_named_functions_and_blocks_are_boxes():
    @ag.group("square")
    def square(x):
        return {"it": [x * x + 0]}

    x = ag.Value(3.0, name="x")
    with ag.group("outer"):
        h = ag.sin(square(x)["it"][0])
    y = h + square(h)["it"][0]
    assert readable(y, depth=0).titles == ["x", "outer", "square", "y"]
    assert "square" in readable(y, depth=1).titles
    assert sorted(readable(y).frames) == ["outer", "square", "square"]


def test_the_users_own_names_for_layers_hold_over_a_batch():
    network = ScalarNetwork([2, 8, 8, 1])
    network.layer = ag.group("dense")(network.layer)
    network.neuron = ag.group("unit")(network.neuron)
    drawn = readable(network.loss(4), depth=0)
    assert drawn.titles == ["dense 1", "dense 2", "dense 3", "loss"]
    assert "72 parameters" in drawn.box("dense 2")


def test_the_names_of_groups_are_drawn_literally():
    y = ag.Value(1.0)
    for name in AWKWARD_NAMES:
        y = ag.group(name)(ag.sin)(y)
    assert Drawn(ag.draw(y, depth=0)).titles[1:] == AWKWARD_NAMES
    assert Drawn(ag.draw(y, depth=1)).frames == AWKWARD_NAMES


def test_a_loop_is_one_box_that_says_how_often_it_ran():
    x = ag.Value(1.0, name="x")
    doubled = ag.while_loop(lambda c: c < 100, lambda c: 2 * c, x)
    y, _ = ag.scan(lambda c, _: (c + x, None), doubled, length=3)
    drawn = readable(y)
    assert drawn.titles == ["x", "while_loop", "scan"]
    assert (drawn.box("while_loop")[1], drawn.box("scan")[1]) == ("ran 7 times", "ran 3 times")
    views = page_data(ag.explain(y))["views"]
    assert "Compute scan: ran 3 times." in [frame["title"] for frame in views[0]["frames"]]
    assert "step 7" in [view["title"] for view in views]


def test_a_chain_of_2000_ops_folds_and_says_so():
    drawn = readable(chain(2000))
    assert drawn.texts.count("500 ops") == 3
    assert "Folded 2,999 of 3,001 nodes into 4 boxes." in drawn.texts


@pytest.mark.parametrize("max_nodes", [10, 25, 50])
def test_wide_graphs_keep_to_the_limit_too(max_nodes):
    leaves = [ag.Value(float(i)) for i in range(300)]
    for y in (ag.stack(leaves).sum(), sum(x * x for x in leaves), network_loss([3] * 60)[0]):
        drawn = Drawn(ag.draw(y, max_nodes=max_nodes))
        assert len(drawn.boxes) <= max_nodes
        assert any(text.startswith("Folded") for text in drawn.texts)
