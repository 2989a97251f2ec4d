import subprocess
import sys

import graphviz
import numpy as np
import pytest
from matplotlib.image import imread

import autograd_core as ag
from tests.autograd_core.explaining.examples import AWKWARD_NAMES, Drawn, awkward_sum, chain, neuron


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
    texts = Drawn(ag.draw(awkward_sum(), local=True, layers=layers, max_nodes=50)).texts
    assert set(AWKWARD_NAMES) <= set(texts)
    weights = [ag.Value(1.0, name=f"{name}.w") for name in AWKWARD_NAMES]
    texts = Drawn(ag.draw(sum(weights), layers=layers, max_nodes=50)).texts
    assert {f"layer {name}" for name in AWKWARD_NAMES} <= set(texts)
    assert capfd.readouterr().err == ""


def test_nodes_with_one_name_are_told_apart():
    y = ag.Value(1.0, name="w") * ag.Value(2.0, name="w") + ag.Value(3.0, name="v1")
    assert Drawn(ag.draw(y)).box("v₂")[1] == "= w × w_2"


def test_gradients_can_be_left_for_the_reader_to_find():
    drawn = Drawn(ag.draw(neuron()[0], local=True, grads=False))
    assert "x = 2" in drawn.texts and "grad" not in drawn.texts


def test_one_array_used_three_times_is_one_input():
    x, w = np.array([1.0, 2.0]), ag.Tensor([3.0, 4.0], requires_grad=True, name="w")
    drawn = Drawn(ag.draw(((w * x + x) / x + 2 * x).sum()))
    assert [title for title in drawn.titles if title.startswith("x")] == ["x₁", "x₂"]  # x and 2x


def test_without_a_renderer_the_source_works_and_the_rest_says_what_to_install(
    monkeypatch, tmp_path
):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    picture, steps = ag.draw(neuron()[0]), ag.explain(neuron()[0])
    picture.save(tmp_path / "y.dot")
    assert "tanh" in picture.source and "tanh" in str(steps)
    for shown, name in [(picture, "y.png"), (picture, "y.html"), (steps, "y.html")]:
        assert "pip install" in shown._repr_html_()
        with pytest.raises(ImportError, match=r"pip install .pygraphviz"):
            shown.save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["y.dot"]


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
    before = Drawn(picture)
    picture.graph.graph_attr["rankdir"] = "TB"
    after = Drawn(picture)
    assert after.height > before.height and after.width < before.width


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
    with pytest.raises(ValueError, match="levels of groups"):
        ag.draw(y, depth=-1)
    with pytest.raises(ValueError, match="the limit is 3,000"):
        ag.draw(chain(2100), depth=9)
