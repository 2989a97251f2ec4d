import numpy as np
import pytest

import nn
from tests.autograd_core.explaining.examples import AWKWARD_NAMES, Drawn


def xor():
    model = nn.MLP([2, 2, 1], "threshold", output="threshold")
    weights = {"0.weight": [[1, 2], [3, 0]], "0.bias": [-0.5, -1.5]}
    model.load_state_dict(weights | {"2.weight": [[4, -5]], "2.bias": [-0.25]})
    return model


def test_a_tiny_network_shows_its_weights_and_biases():
    drawn = Drawn(nn.draw_network(xor()))
    assert [box[1] for box in drawn.boxes if box[:1] == ["bias"]] == ["−0.5", "−1.5", "−0.25"]
    assert {"1", "2", "3", "4", "−5", "x₁", "x₂", "y", "Threshold"} <= set(drawn.texts)


def test_lines_follow_the_weights():
    edges = Drawn(nn.draw_network(xor())).groups("edge")
    lines = {edge.find("{*}title").text: edge.find(".//{*}path") for edge in edges}
    by_size = ["n0_0->n1_0", "n0_1->n1_0", "n0_0->n1_1"]  # the weights 1, 2 and 3; 0 has no line
    assert set(lines) == {*by_size, "n1_0->n2_0", "n1_1->n2_0"}
    widths = [float(lines[name].get("stroke-width")) for name in by_size]
    assert widths == sorted(set(widths))
    colours = [lines[name].get("stroke") for name in [*by_size, "n1_0->n2_0"]]
    assert len(set(colours)) == 1 and lines["n1_1->n2_0"].get("stroke") not in colours


def test_a_large_network_says_what_it_left_out(tmp_path, capfd):
    picture = nn.draw_network(nn.MLP([784, 128, 10], seed=0))
    drawn = Drawn(picture)
    assert {"784 inputs", "128 units", "10 outputs", "x₇₈₄"} <= set(drawn.texts)
    assert "Folded to 9 of 784 and 9 of 128 units." in drawn.texts
    assert len(drawn.groups("edge")) == 9 * 9 + 9 * 10
    picture.save(tmp_path / "network.png")
    assert capfd.readouterr().err == ""


def test_names_are_drawn_literally():
    layer = nn.Linear(len(AWKWARD_NAMES), 1, bias=False, seed=0)
    picture = nn.draw_network(layer, inputs=AWKWARD_NAMES, outputs=["<y>"], max_units=20)
    assert {*AWKWARD_NAMES, "<y>"} <= set(Drawn(picture).texts)


@pytest.mark.parametrize("weight", [0, np.nan, np.inf])
def test_a_broken_network_still_draws(weight):
    model = nn.Sequential(nn.Sequential(nn.Linear(2, 2), np.tanh), nn.Dropout(), nn.Linear(2, 1))
    model[0][0].weight.data = weight
    assert "tanh, Dropout" in Drawn(nn.draw_network(model)).texts


def test_bad_input_is_named():
    class Residual(nn.Module):
        def __init__(self):
            self.layer = nn.Linear(2, 2)

    with pytest.raises(TypeError, match=r"Residual.*ag\.draw"):
        nn.draw_network(Residual())
    with pytest.raises(TypeError, match="Linear layer, got ReLU"):
        nn.draw_network(nn.ReLU())
    with pytest.raises(ValueError, match=r"takes 4 features.*gives 3"):
        nn.draw_network(nn.Sequential(nn.Linear(2, 3), nn.Linear(4, 1)))
    with pytest.raises(ValueError, match="2 inputs, and `inputs` has 1 name"):
        nn.draw_network(xor(), inputs=["a"])
