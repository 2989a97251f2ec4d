import numpy as np
import onnxruntime
import pytest

import autograd_core as ag
import nn
from tests.nn import setups


def run(path, **inputs):
    session = onnxruntime.InferenceSession(path)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def wide_cnn(seed):
    first = nn.Conv2d(1, 3, (3, 2), stride=(1, 2), padding=2, dilation=(2, 1), seed=seed)
    rest = nn.BatchNorm(3), nn.LeakyReLU(), nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(2), nn.Flatten()
    return setups.Setup(nn.Sequential(first, *rest, nn.Linear(6, 10, seed=seed)), setups.IMAGES)


@pytest.mark.parametrize(
    "build",
    [setups.HEALTHY["dropout"], setups.cnn, wide_cnn, setups.gru, setups.resnet, setups.text],
)
def test_onnxruntime_reproduces_predict(build, tmp_path):
    setup = build(0).trained(3)
    x, path = setup.data[0], tmp_path / "model.onnx"
    nn.export_onnx(path, setup.model, x[:4])
    assert setup.model.training
    for rows in (x[:1], x[5:8], x):
        expected = nn.predict(setup.model, rows)
        np.testing.assert_allclose(
            run(path, input=rows)["output"], expected, atol=1e-5, strict=True
        )


def test_torchs_order_of_arguments_is_named():
    with pytest.raises(TypeError, match="path first"):
        nn.export_onnx(nn.Linear(2, 2), np.ones((1, 2)), "model.onnx")


class TwoWays(nn.Module):
    def __init__(self):
        self.words, self.mix = nn.Embedding(5, 2, seed=0), nn.Linear(3, 2, seed=0)
        self.calls = nn.Buffer(0)

    def forward(self, word, size):
        self.calls.assign(self.calls + 1)
        self.kept = self.mix(size)
        return {"sum": self.words(word) + self.kept, "word": self.words(word)}


def test_several_inputs_and_outputs_keep_their_names(tmp_path):
    model, x = TwoWays(), {"word": np.arange(5), "size": np.eye(5, 3)}
    nn.export_onnx(tmp_path / "m", model, {key: array[:1] for key, array in x.items()})
    assert model.calls.item() == 0
    found = run(tmp_path / "m", **x)
    for key, expected in nn.predict(model, x).items():
        np.testing.assert_allclose(found[f"output_{key}"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("layer", "message"),
    [(ag.gammaln, "'gammaln'"), (lambda h: nn.Gaussian(h).rsample(), "keeps no state")],
)
def test_a_refusal_leaves_no_file_and_spares_an_old_one(layer, message, tmp_path):
    model, old = nn.Sequential(nn.Linear(2, 2), layer), tmp_path / "old"
    old.write_text("old")
    for path in (tmp_path / "new", old):
        with pytest.raises(ValueError, match=message):
            nn.export_onnx(path, model, np.ones((3, 2)))
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "old"
