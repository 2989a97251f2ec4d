import subprocess
import sys

import graphviz
import numpy as np
import pytest
from matplotlib.image import imread

import autograd_core as ag
import nn
from tests.autograd_core.explaining.examples import AWKWARD_NAMES, Drawn, awkward_sum, chain, neuron

SLIDE_WIDTH = 1600  # points: any wider, and 15-point text is under 18 pixels on a 1920-pixel slide


def network_loss(sizes=(784, 128, 10), activation="relu"):
    model, rng = nn.MLP(sizes, activation, seed=0), np.random.default_rng(0)
    x, labels = rng.random((32, sizes[0]), "float32"), rng.integers(sizes[-1], size=32)
    return nn.cross_entropy(model(x), labels), model


def test_a_neuron_shows_names_ops_values_and_gradients():
    drawn = Drawn(ag.draw(neuron()[0]))
    # tanh(0.5) = 0.4621, and 1 − tanh²(0.5) = 0.7864.
    assert drawn.box("y") == ["y", "= tanh(v₂)", "value", "0.4621", "grad", "1"]
    assert drawn.box("v₁") == ["v₁", "= w × x", "value", "1", "grad", "0.7864"]
    assert drawn.box("w") == ["w", "value", "0.5", "grad", "1.573"]
    assert (len(drawn.boxes), len(drawn.groups("edge"))) == (6, 5)


@pytest.mark.parametrize("look", [ag.draw, ag.explain, ag.formula, "derivative"])
def test_no_grad_is_read_or_changed(look):
    y, w, x, _ = neuron()
    view = (lambda y: ag.formula(y, wrt=w)) if look == "derivative" else look
    before = str(getattr(view(y), "source", view(y)))
    assert (w.grad, x.grad, y.grad) == (0, 0, 0)
    w.grad = 7.0
    assert str(getattr(view(y), "source", view(y))) == before
    assert w.grad == 7


def test_leaves_show_the_values_of_the_forward_pass():
    y, w, _, _ = neuron()
    w.data = 100.0
    assert Drawn(ag.draw(y)).box("w")[2] == "0.5"


def test_edges_can_show_local_derivatives():
    drawn = Drawn(ag.draw(neuron()[0], local=True))
    labels = [" ".join(drawn.texts_in(edge)) for edge in drawn.groups("edge")]
    assert sorted(labels) == ["1", "1", "1 − y² = 0.7864", "w = 0.5", "x = 2"]


def test_roles_differ_in_outline_as_well_as_colour():
    y, w, _, b = neuron()
    drawn = Drawn(ag.draw(y - 3, parameters=[w, b]))
    outlines = [drawn.outline(title) for title in ("x", "w", "3")]
    assert len({shape.get("fill") for shape in outlines}) == 3
    assert len({(shape.tag, shape.get("stroke-dasharray")) for shape in outlines}) == 3


def test_heat_grows_paler_as_the_gradient_vanishes():
    y = ag.Value(1.0, name="x")
    for _ in range(6):
        y = y * 0.1
    drawn = Drawn(ag.draw(y, heat=True))
    cells = [g.find(".//{*}polygon[@stroke='none']") for g in drawn.groups("node")]
    lightness = [sum(bytes.fromhex(cell.get("fill")[1:])) for cell in cells if cell is not None]
    assert len(set(lightness)) == 7
    assert lightness == sorted(lightness, reverse=True)


@pytest.mark.parametrize("layers", ["cluster", "fold"])
def test_names_are_drawn_literally(layers, capfd):
    texts = Drawn(ag.draw(awkward_sum(), local=True, layers=layers)).texts
    assert set(AWKWARD_NAMES) <= set(texts)
    weights = [ag.Value(1.0, name=f"{name}.w") for name in AWKWARD_NAMES]
    texts = Drawn(ag.draw(sum(weights), layers=layers)).texts
    assert {f"layer {name}" for name in AWKWARD_NAMES} <= set(texts)
    assert capfd.readouterr().err == ""


def test_nodes_with_one_name_are_told_apart():
    y = ag.Value(1.0, name="w") * ag.Value(2.0, name="w") + ag.Value(3.0, name="v1")
    assert Drawn(ag.draw(y)).box("v₂")[1] == "= w × w_2"


def test_a_chain_of_2000_ops_folds_and_says_so():
    drawn = Drawn(ag.draw(chain(2000)))
    assert drawn.width < SLIDE_WIDTH
    assert drawn.texts.count("998 ops") == 2  # and two ops at each end
    assert "Folded 2,994 of 3,001 nodes into 2 boxes: the limit is max_nodes=50." in drawn.texts


@pytest.mark.parametrize("max_nodes", [10, 25, 50])
def test_wide_graphs_keep_to_the_limit_too(max_nodes):
    leaves = [ag.Value(float(i)) for i in range(300)]
    for y in (ag.stack(leaves).sum(), sum(x * x for x in leaves), network_loss([3] * 60)[0]):
        drawn = Drawn(ag.draw(y, max_nodes=max_nodes))
        assert len(drawn.boxes) <= max_nodes
        assert any(text.startswith("Folded") for text in drawn.texts)


def test_a_784_128_10_network_is_summarised_and_clustered():
    loss, model = network_loss()
    drawn = Drawn(ag.draw(loss))
    loss.backward()
    rms = np.sqrt(np.mean(model[0].weight.grad ** 2))
    assert drawn.box("0.weight")[1:3] == ["shape", "128×784"]
    assert drawn.box("0.weight")[-1] == f"rms {rms:.2g}"
    assert [drawn.texts_in(g) for g in drawn.groups("cluster")] == [["layer 0"], ["layer 2"]]
    assert not Drawn(ag.draw(loss, layers=None)).groups("cluster")


def test_folded_layers_say_what_they_hold():
    drawn = Drawn(ag.draw(network_loss()[0], layers="fold"))
    assert drawn.box("layer 0")[1:3] == ["matmul, add, relu", f"{784 * 128 + 128:,} parameters"]
    assert any(text.startswith("Folded 9 of") for text in drawn.texts)


def test_a_result_with_several_entries_needs_its_own_gradient():
    y = ag.Tensor([1.0, 2.0], requires_grad=True, name="t") ** 2
    assert "grad" not in Drawn(ag.draw(y)).texts
    assert Drawn(ag.draw(y, gradient=[1, 10])).box("t")[-1] == "[2, 40]"


def test_odd_graphs_still_draw():
    cube = ag.primitive("cube", lambda x: x**3, lambda g, y, x: g * 3 * np.asarray(x) ** 2)
    x = ag.Value(2.0, name="x")
    assert "= cube(x)" in Drawn(ag.draw(cube(x), local=True)).texts
    assert "NaN" in Drawn(ag.draw(ag.sqrt(-x), heat=True, local=True)).texts
    assert "= x > 0" in Drawn(ag.draw(ag.where(x > 0, x, 0), heat=True)).texts
    assert "empty" in Drawn(ag.draw(ag.Tensor(np.ones((0, 2)), requires_grad=True).sum())).texts
    assert Drawn(ag.draw(x)).boxes == [["x", "value", "2", "grad", "1"]]
    assert "[1, 2]" in Drawn(ag.draw(ag.Tensor([1, 2]))).texts


def test_each_format_is_saved_by_its_suffix(tmp_path):
    picture = ag.draw(neuron()[0])
    starts = {"y.svg": b"<?xml", "y.PNG": b"\x89PNG", "y.pdf": b"%PDF", "y.dot": b"digraph"}
    for name, start in starts.items():
        picture.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    pixels = imread(tmp_path / "y.PNG")
    assert pixels.shape[1] > 1000 and pixels[0, 0, 3] == 0  # sharp, on a transparent background


def test_the_digraph_can_be_edited():
    picture = ag.draw(neuron()[0])
    assert isinstance(picture.graph, graphviz.Digraph)
    picture.graph.graph_attr["rankdir"] = "TB"
    drawn = Drawn(picture)
    assert drawn.height > drawn.width


def test_a_fresh_process_renders_in_silence(tmp_path):
    code = "import autograd_core as ag; ag.draw(ag.Value(1) * 2).save('y.png')"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_bad_input_is_named(tmp_path):
    y = neuron()[0]
    (tmp_path / "y.jpg").write_text("mine")
    with pytest.raises(ValueError, match=r"'y\.jpg'.*\.png"):
        ag.draw(y).save(tmp_path / "y.jpg")
    assert (tmp_path / "y.jpg").read_text() == "mine"
    with pytest.raises(TypeError, match="expected a Value or a Tensor, got float"):
        ag.draw(1.0)
    with pytest.raises(ValueError, match="'cluster', 'fold' or None"):
        ag.draw(y, layers="folded")
    with pytest.raises(ValueError, match="at least 10"):
        ag.draw(y, max_nodes=3)
