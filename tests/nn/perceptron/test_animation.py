import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from PIL import Image

from nn.perceptron import Adaline, Kozinec, Madaline, Perceptron, Pocket, animate
from tests.nn.perceptron.examples import AND, BITS, IRIS, SETOSA


@pytest.mark.parametrize("model", [Perceptron(), Pocket(), Adaline(), Kozinec(), Madaline(seed=0)])
def test_the_last_frame_shows_the_fitted_boundary_and_weight_vector(model):
    x = BITS * [2, 3] - 1
    ax = animate(model.fit(x, AND), x, AND).frame(-1, Figure().subplots())
    assert ax.get_title().startswith(f"Update {model.updates_} of {model.updates_}: 0 wrong")
    lines = [line for line in ax.lines if line.get_color() == "black" and len(line.get_xdata())]
    units = np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)
    for line, arrow, w, bias in zip(lines, ax.texts, *units, strict=True):
        assert_allclose(line.get_xydata() @ w + bias, 0, atol=1e-9)
        drawn = np.subtract(arrow.xy, arrow.xyann)
        assert_allclose(drawn / np.linalg.norm(drawn), w / np.linalg.norm(w))


def test_a_frame_an_update_with_its_example_ringed():
    model = Perceptron().fit(BITS, AND)
    animation = animate(model, BITS, AND)
    assert len(animation) == model.updates_ + 1
    ring = animation.frame(2, Figure().subplots()).collections[-1]
    assert ring.get_offsets().tolist() == [[1, 1]]


def test_files_and_notebook(tmp_path):
    animation = animate(Perceptron().fit(BITS, AND), BITS, AND, max_frames=3, fps=5)
    animation.save(tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (3, 200)
    animation.save(tmp_path / "run.html")
    assert animation._repr_html_() in (tmp_path / "run.html").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match=r"\.gif or \.html"):
        animation.save(tmp_path / "run.mp4")


def test_misuse():
    with pytest.raises(ValueError, match="needs 2 features"):
        animate(Perceptron().fit(IRIS, SETOSA), IRIS, SETOSA)
    with pytest.raises(ValueError, match="not fitted"):
        animate(Perceptron(), BITS, AND)
    with pytest.raises(ValueError, match="only 2 rows"):
        animate(Perceptron().fit(BITS, AND), BITS[2:], AND[2:])


def test_a_style_that_lays_out_figures_changes_nothing():
    animation = animate(Perceptron().fit(BITS, AND), BITS, AND, max_frames=2)
    with rc_context({"figure.constrained_layout.use": True}):
        styled = animation._repr_html_()
    assert styled == animation._repr_html_()
