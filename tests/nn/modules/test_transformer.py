"""Attention, LSTM and ConvTranspose2d: their errors, and how they work with the rest of nn."""

import inspect
import pickle

import numpy as np
import pytest

import autograd_core as ag
import nn


class GPT(nn.Module):
    def __init__(self, tokens=65, context=32, width=64, heads=4, blocks=2):
        self.token = nn.Embedding(tokens, width)
        self.position = nn.Embedding(context, width)
        self.blocks = [nn.TransformerBlock(width, heads) for _ in range(blocks)]
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, tokens)

    def forward(self, x):
        h = self.token(x) + self.position(np.arange(x.shape[1]))
        for block in self.blocks:
            h = block(h, causal=True)
        return self.head(self.norm(h))


X = np.random.default_rng(0).normal(size=(24, 3, 4)).astype("float32")
LAYERS = {
    "MultiheadAttention": (lambda: nn.MultiheadAttention(4, 2, dropout=0.25), X),
    "TransformerBlock": (lambda: nn.TransformerBlock(4, 2, 6, 0.25, ag.tanh), X),
    "LSTM": (lambda: nn.LSTM(4, 5), X),
    "ConvTranspose2d": (lambda: nn.ConvTranspose2d(1, 2, 3, 2, 1, (0, 1)), X[:, None]),
}
each_layer = pytest.mark.parametrize(("make", "x"), LAYERS.values(), ids=LAYERS)


@pytest.fixture(autouse=True)
def seeded():
    nn.manual_seed(0)
    yield
    nn.manual_seed(None)


def first(output):
    return output[0] if isinstance(output, tuple) else output


def classifier(layer, x):
    features = first(nn.predict(layer, x))[0].size
    return nn.Sequential(layer, first, nn.Flatten(), nn.Tanh(), nn.Linear(features, 2))


def exported(path, model, x):
    runtime = pytest.importorskip("onnxruntime")
    nn.export_onnx(path, model, x[:2])
    return runtime.InferenceSession(path).run(None, {"input": x})[0]


@pytest.mark.slow
def test_the_gpt_compiles_saves_loads_and_exports(tmp_path):
    assert len(inspect.getsourcelines(GPT)[0]) < 30
    text = (np.arange(32)[:, None] + np.arange(33)) % 65
    x, y, model = text[:, :-1], text[:, 1:], GPT()
    optimizer = nn.AdamW(model.parameters(), 0.01)
    losses = nn.fit(model, nn.cross_entropy, optimizer, x, y, 10, 16, progress=False).loss
    assert losses[-1] < losses[0] / 4  # and a fit that does not compile warns, which is an error
    nn.save(tmp_path / "gpt.safetensors", model)
    nn.load(tmp_path / "gpt.safetensors", again := GPT())
    logits = nn.predict(model, x)
    assert np.array_equal(nn.predict(again, x), logits)
    assert np.allclose(exported(tmp_path / "gpt.onnx", model, x), logits, atol=1e-4)


def test_a_causal_model_does_not_see_the_future():
    logits = nn.predict(GPT(width=8), [[1, 2, 3, 4], [1, 2, 9, 4]])
    assert np.allclose(logits[0, :2], logits[1, :2], atol=1e-6)
    assert abs(logits[0, 3] - logits[1, 3]).max() > 1e-3


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_query_with_no_key_gives_zeros_and_no_gradient(dtype):
    q = ag.Tensor(100 * X[0], requires_grad=True, dtype=dtype)
    with ag.detect_nonfinite():
        y = nn.attention(q, X[1], X[2], mask=np.array([[True], [False], [True]]))
        y.sum().backward()
    assert y.dtype == dtype and y.numpy()[0].any()
    assert not y.numpy()[1].any() and not q.grad[1].any()


def test_a_mask_can_be_an_input_of_a_compiled_function():
    layer = nn.MultiheadAttention(4, 2)
    compiled = ag.jit(lambda x, mask: layer(x, mask=mask, causal=True))
    for mask in X[:, None, :, 0] > 0, X[:, None, :, 1] > 0, X[:, None, :, 2] > 0:
        expected = layer(X, mask=mask, causal=True).numpy()
        assert np.allclose(compiled(X, mask), expected, atol=1e-5)


@pytest.mark.parametrize("make", [LAYERS["MultiheadAttention"][0], LAYERS["TransformerBlock"][0]])
def test_dropout_is_on_in_training_only(make):
    layer = make()
    assert not np.allclose(layer(X).numpy(), layer(X).numpy())
    assert np.array_equal(layer.eval()(X).numpy(), layer(X).numpy())


@each_layer
def test_a_checkpoint_rebuilds_the_layer_and_so_does_a_pickle(make, x, tmp_path):
    layer = make()
    nn.save(tmp_path / "layer.safetensors", layer)
    copies = nn.load(tmp_path / "layer.safetensors"), pickle.loads(pickle.dumps(layer))
    expected = first(layer(x)).numpy()  # with dropout, whose state is saved too
    for copy in copies:
        assert repr(copy) == repr(layer)
        assert np.array_equal(first(copy(x)).numpy(), expected)


def test_a_checkpoint_keeps_what_was_changed_inside_a_block(tmp_path):
    a, b = nn.TransformerBlock(4, 2), nn.TransformerBlock(4, 2)
    a.norm1, b.linear1, b.norm2.eps = nn.Identity(), a.linear1.freeze(), 0.5
    b.self_attn.in_proj_weight = a.self_attn.in_proj_weight
    nn.save(tmp_path / "two.safetensors", model := nn.Sequential(a, b))
    copy = nn.load(tmp_path / "two.safetensors")
    assert np.array_equal(nn.predict(copy, X), nn.predict(model, X))
    assert copy[0].linear1 is copy[1].linear1 and not copy[0].linear1.weight.requires_grad
    assert copy[0].self_attn.in_proj_weight is copy[1].self_attn.in_proj_weight

    a.activation = lambda z: z
    nn.save(tmp_path / "own.safetensors", a)
    with pytest.raises(ValueError, match="code of its own"):
        nn.load(tmp_path / "own.safetensors")


@each_layer
def test_onnx_gives_the_same_outputs(make, x, tmp_path):
    model = classifier(make(), x)
    assert np.allclose(exported(tmp_path / "m.onnx", model, x), nn.predict(model, x), atol=1e-5)


@each_layer
def test_diagnose_passes_a_sound_model_and_finds_a_fault(make, x):
    model, y = classifier(make(), x), (X[:, 0, 0] > 0).astype(int)
    assert nn.diagnose(model, nn.cross_entropy, x, y).findings == []
    report = nn.diagnose(model.append(nn.Softmax()), nn.cross_entropy, x, y)
    assert "squashed logits" in [finding.kind for finding in report.findings]


@each_layer
def test_a_picture_folds_the_layer_into_one_box(make, x):
    layer = make()
    picture = ag.draw(classifier(layer, x)(x).sum(), depth=0)
    assert picture.source.count(f">{type(layer).__name__}") == 1
    assert "softmax" not in picture.source and "scan" not in picture.source


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.attention(X[0, 0], X, X), "at least 2 axes"),
        (lambda: nn.attention(X, X[..., :2], X), "same width"),
        (lambda: nn.attention(X, X, X[:, :2]), "Each key needs one value"),
        (lambda: nn.attention(X, X[:, :0], X[:, :0]), "at least one key"),
        (lambda: nn.attention(X, X[:5], X[:5]), "must broadcast"),
        (lambda: nn.attention(X, X, X, np.ones((24, 3), bool)), r"mask\[:, None\]"),
        (lambda: nn.attention(X[0], X[0], X[0], np.ones((2, 3, 3), bool)), "mask must broadcast"),
        (lambda: nn.attention(X, X, X, np.tri(3)), "must hold booleans"),
        (lambda: nn.MultiheadAttention(10, 4), "heads must divide width.* such as 12"),
        (lambda: nn.TransformerBlock(10, 3), "heads must divide width"),
        (lambda: nn.TransformerBlock(4, 2, activation="swish"), "activation must be one of"),
        (lambda: nn.MultiheadAttention(4, 2)(X[0]), r"query of shape \(batch, time, 4\)"),
        (lambda: nn.MultiheadAttention(4, 2)(X, X[:5]), r"key of shape \(24, time, 4\)"),
        (lambda: nn.MultiheadAttention(4, 2)(X, X, X[:, :2]), r"value of shape \(24, 3, 4\)"),
        (lambda: nn.TransformerBlock(8, 2)(X), r"TransformerBlock\(8, 2\) takes input of shape"),
        (lambda: nn.LSTM(5, 2)(X), r"LSTM\(5, 2\) takes input of shape \(batch, time, 5\)"),
        (lambda: nn.LSTM(4, 2)(X[:2], np.zeros((2, 2))), r"pair \(h, c\)"),
        (lambda: nn.LSTM(4, 2)(X, (np.zeros((1, 24, 2)),) * 2), r"state of shape \(24, 2\)"),
        (lambda: nn.ConvTranspose2d(2, 1, 3)(X[:, None]), r"\(batch, 2, height, width\)"),
        (lambda: nn.ConvTranspose2d(1, 1, 3, padding=3)(X[:, None]), "Pad less"),
        (lambda: nn.ConvTranspose2d(1, 1, 3, 2, 0, 2), "less than the stride"),
        (lambda: nn.ConvTranspose2d(1, 1, 3, padding="same"), "padding must be a whole number"),
    ],
)
def test_an_error_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
