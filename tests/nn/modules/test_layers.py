"""Each layer against a plain loop over its definition, and against finite differences."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

import autograd_core as ag
import nn
from tests.nn.common import assert_same_weights, finite_differences, train

DOUBLE = {"seed": 0, "dtype": "float64"}


def normal(*shape, seed=1):
    return np.random.default_rng(seed).normal(size=shape)


def slide(x, size, stride, borders, dilation, combine, fill=0.0):
    """combine(example's window) at each position, with the positions as the last axes."""
    x = np.pad(x, [(0, 0), (0, 0), *borders], constant_values=fill)
    spans = [d * (k - 1) + 1 for k, d in zip(size, dilation, strict=True)]
    starts = [range(0, n - w + 1, s) for n, w, s in zip(x.shape[2:], spans, stride, strict=True)]
    results = []
    for corner in itertools.product(*starts):
        window = [slice(c, c + w, d) for c, w, d in zip(corner, spans, dilation, strict=True)]
        results.append([combine(example[:, *window]) for example in x])
    return np.moveaxis(results, 0, -1).reshape(len(x), -1, *map(len, starts))


def convolve(stride, borders, dilation):
    def loop(x, weight, bias=0.0):
        def combine(window):
            return np.array([(window * kernel).sum() for kernel in weight]) + bias

        return slide(x, weight.shape[2:], stride, borders, dilation, combine)

    return loop


def pool(reduce, size, stride, border=0, fill=0.0):
    borders = [(border, border)] * 2
    return lambda x: slide(x, size, stride, borders, (1, 1), lambda w: reduce(w, (1, 2)), fill)


def batch_norm(x, weight, bias):
    features = np.moveaxis(x, 1, 0)
    scaled = [(f - f.mean()) / np.sqrt(f.var() + 1e-5) for f in features]
    return np.stack([f * w + b for f, w, b in zip(scaled, weight, bias, strict=True)], 1)


def gru(x, w_input, w_state, b_input, b_state):
    outputs = np.zeros((*x.shape[:2], w_state.shape[1]))
    for row, sequence in enumerate(x):
        h = np.zeros(w_state.shape[1])
        for t, features in enumerate(sequence):
            a, b = (w_input @ features + b_input).reshape(3, -1), (w_state @ h + b_state)
            b = b.reshape(3, -1)
            r, z = expit(a[0] + b[0]), expit(a[1] + b[1])
            h = outputs[row, t] = (1 - z) * np.tanh(a[2] + r * b[2]) + z * h
    return outputs


IMAGES = (2, 2, 5, 6)
CASES = [
    (nn.Conv1d(2, 3, 3, **DOUBLE), (2, 2, 7), convolve([1], [(0, 0)], [1])),
    (nn.Conv1d(2, 3, 2, 2, 1, 3, **DOUBLE), (2, 2, 9), convolve([2], [(1, 1)], [3])),
    (nn.Conv1d(2, 1, 4, padding="same", **DOUBLE), (1, 2, 5), convolve([1], [(1, 2)], [1])),
    (nn.Conv2d(2, 3, 3, bias=False, **DOUBLE), IMAGES, convolve([1, 1], [(0, 0)] * 2, [1, 1])),
    (
        nn.Conv2d(2, 3, (2, 3), (2, 1), (0, 2), (1, 2), **DOUBLE),
        IMAGES,
        convolve([2, 1], [(0, 0), (2, 2)], [1, 2]),
    ),
    (nn.MaxPool2d(2), IMAGES, pool(np.max, (2, 2), (2, 2))),
    (nn.MaxPool2d(3, 2, 1), IMAGES, pool(np.max, (3, 3), (2, 2), 1, -np.inf)),
    (nn.AvgPool2d((2, 3)), IMAGES, pool(np.mean, (2, 3), (2, 3))),
    (nn.AvgPool2d(2, 1, 1), IMAGES, pool(np.mean, (2, 2), (1, 1), 1)),
    (nn.BatchNorm(3, dtype="float64"), (5, 3), batch_norm),
    (nn.BatchNorm(2, dtype="float64"), IMAGES, batch_norm),
    (nn.Flatten(), IMAGES, lambda x: np.array([example.ravel() for example in x])),
    (nn.GRU(2, 3, **DOUBLE), (2, 4, 2), gru),
]


@pytest.mark.parametrize(("layer", "shape", "loop"), CASES, ids=[repr(c[0]) for c in CASES])
def test_a_layer_and_its_gradients_follow_the_plain_loop(layer, shape, loop):
    for seed, parameter in enumerate(layer.parameters()):
        parameter.data = normal(*parameter.shape, seed=seed)
    tensors = [ag.Tensor(normal(*shape), requires_grad=True), *layer.parameters()]
    arrays = [tensor.numpy() for tensor in tensors]
    output = layer(tensors[0])
    output = output[0] if isinstance(layer, nn.GRU) else output
    np.testing.assert_allclose(output.numpy(), loop(*arrays), atol=1e-12, strict=True)

    weights = normal(*output.shape, seed=9)
    (output * weights).sum().backward()
    for i, tensor in enumerate(tensors):
        expected = finite_differences(
            lambda moved, i=i: (loop(*arrays[:i], moved, *arrays[i + 1 :]) * weights).sum(),
            arrays[i],
        )
        np.testing.assert_allclose(tensor.grad, expected, atol=1e-6)


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32"])
def test_an_embedding_looks_up_rows_and_adds_up_their_gradients(dtype):
    layer, indices = nn.Embedding(4, 2, **DOUBLE), [[3, 0, 3], [1, 3, 0]]
    table, output = layer.weight.numpy(), layer(np.array(indices, dtype))
    assert output.tolist() == [[table[i].tolist() for i in row] for row in indices]
    output.sum().backward()
    assert layer.weight.grad.tolist() == [[2, 2], [1, 1], [0, 0], [3, 3]]


def test_batch_norm_evaluates_with_its_running_statistics():
    layer, mean, variance = nn.BatchNorm(2, momentum=0.3, dtype="float64"), 0, 1
    for seed in range(3):
        x = 5 + 2 * normal(4, 2, 3, seed=seed)
        layer(x)
        mean = 0.7 * mean + 0.3 * x.mean((0, 2))
        variance = 0.7 * variance + 0.3 * x.var((0, 2), ddof=1)
    row = normal(1, 2)
    np.testing.assert_allclose(layer.eval()(row).numpy(), (row - mean) / np.sqrt(variance + 1e-5))
    assert layer.num_batches_tracked.item() == 3


def test_a_gru_goes_on_from_a_given_state():
    layer, x = nn.GRU(2, 3, **DOUBLE), normal(4, 6, 2)
    outputs, last = layer(x)
    assert np.array_equal(last.numpy(), outputs.numpy()[:, -1])
    later, _ = layer(x[:, 2:], layer(x[:, :2])[1])
    np.testing.assert_allclose(later.numpy(), outputs.numpy()[:, 2:])


@pytest.mark.parametrize("run", [lambda f: f, ag.jit], ids=["eager", "compiled"])
def test_float32_normalization_at_the_ends_of_the_range(run):
    x = np.float32([[12345.678] * 3, [-3e30] * 3, [1e22, 2e22, 3e22], [1e7, 1e7 + 1, 1e7 + 2]])
    spread = np.sqrt(1.5) * np.array([-1, 0, 1])
    expected = [[0, 0, 0], [0, 0, 0], spread, spread]
    np.testing.assert_allclose(run(nn.LayerNorm(3).freeze())(x), expected, atol=2e-5)
    with ag.no_grad():
        np.testing.assert_array_equal(run(nn.BatchNorm(2))(x[:2].T), np.zeros((3, 2)))


def test_keys_and_layouts_are_those_of_torch():
    def shapes(layer):
        return {key: array.shape for key, array in layer.state_dict().items()}

    assert shapes(nn.Embedding(5, 2)) == {"weight": (5, 2)}
    assert shapes(nn.Conv2d(2, 3, (4, 5))) == {"weight": (3, 2, 4, 5), "bias": (3,)}
    running = {"running_mean": (2,), "running_var": (2,), "num_batches_tracked": ()}
    assert shapes(nn.BatchNorm(2)) == {"weight": (2,), "bias": (2,), **running}
    weights = {"weight_ih_l0": (9, 2), "weight_hh_l0": (9, 3)}
    assert shapes(nn.GRU(2, 3)) == {**weights, "bias_ih_l0": (9,), "bias_hh_l0": (9,)}


def test_a_filter_starts_with_the_variance_that_its_window_asks_for():
    assert nn.Conv2d(20, 50, 5, seed=0).weight.numpy().var() == pytest.approx(2 / 500, rel=0.03)
    assert nn.glorot((50, 20, 5, 5), 0).var() == pytest.approx(2 / 1750, rel=0.03)


@pytest.mark.parametrize(
    ("layer", "x", "message"),
    [
        (nn.Conv2d(3, 4, 3), (2, 8, 8, 3), r"\(batch, 3, height, width\), got shape \(2, 8, 8, 3"),
        (nn.Conv1d(1, 4, 3), (2, 8), r"\(batch, 1, length\), got shape \(2, 8\)"),
        (nn.Conv1d(1, 4, 3, dilation=2), (2, 1, 4), r"\(5,\).*\(2, 1, 4\)"),
        (nn.MaxPool2d(2), (2, 8, 8), r"\(batch, channels, height, width\).*\(2, 8, 8\)"),
        (nn.AvgPool2d(3), (2, 1, 2, 8), r"\(3, 3\).*\(2, 1, 2, 8\)"),
        (nn.BatchNorm(3), (2, 4), r"\(batch, 3\), got shape \(2, 4\)"),
        (nn.BatchNorm(3), (1, 3), r"2 rows.*\(1, 3\).*batch_size"),
        (nn.Flatten(), (3,), r"\(batch, ...\), got shape \(3,\)"),
        (nn.GRU(3, 4), (2, 3), r"\(batch, time, 3\), got shape \(2, 3\)"),
        (nn.Embedding(5, 2), [0, 5], r"index 5, .*\(2,\).*\(5, 2\)"),
        (nn.Embedding(5, 2), [-1], "index -1"),
        (nn.Embedding(5, 2), [1.5], "index 1.5"),
    ],
)
def test_wrong_input_names_the_layer_and_both_shapes(layer, x, message):
    with pytest.raises(ValueError, match=f"{type(layer).__name__}.*{message}"):
        layer(np.ones(x) if isinstance(x, tuple) else x)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nn.Conv2d(1, 1, (3, 3, 3)), r"kernel_size .* \(height, width\)"),
        (lambda: nn.Conv2d(1, 1, 3, stride=0), "stride must be .* at least 1"),
        (lambda: nn.Conv2d(1, 1, 3, 2, "same"), "with stride 1"),
        (lambda: nn.MaxPool2d(2, padding=2), "half the window"),
        (lambda: nn.GRU(1, 2)(np.ones((3, 4, 1)), np.ones((1, 3, 2))), r"state of shape \(3, 2\)"),
    ],
)
def test_wrong_settings_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def image_model():
    layers = [nn.Conv2d(1, 3, 3, padding=1, **DOUBLE), nn.BatchNorm(3, dtype="float64"), nn.ReLU()]
    pools = [nn.MaxPool2d(2), nn.AvgPool2d(2, 1), nn.Flatten()]
    return nn.Sequential(*layers, *pools, nn.Linear(12, 2, **DOUBLE))


def text_model():
    layers = [nn.Embedding(5, 3, **DOUBLE), nn.Conv1d(4, 4, 2, **DOUBLE), nn.GRU(2, 3, **DOUBLE)]
    return nn.Sequential(*layers, lambda pair: pair[1], nn.Linear(3, 2, **DOUBLE))


@pytest.mark.parametrize(
    ("build", "x"),
    [(image_model, normal(16, 1, 6, 6)), (text_model, np.arange(64).reshape(16, 4) % 5)],
)
def test_compiled_training_is_eager_training(build, x):
    eager, compiled = build(), build()
    for model in (eager, compiled):
        optimizer = nn.SGD(model.parameters(), 0.1)
        train(model, x, np.arange(16) % 2, optimizer, batch_size=8, compile=model is compiled)
    assert_same_weights(eager, compiled, 1e-10)
    assert not np.array_equal(eager[0].weight.data, build()[0].weight.data)


def test_a_compiled_step_refuses_an_index_out_of_range_and_keeps_the_weights():
    model = nn.Embedding(5, 2, seed=0)
    step = nn.train_step(model, nn.cross_entropy, nn.SGD(model.parameters()))
    step(np.array([0, 1]), np.array([0, 1]))
    before = model.state_dict()
    with pytest.raises(ValueError, match=r"Embedding\(5, 2\): index -1"):
        step(np.array([0, -1]), np.array([0, 1]))
    assert_same_weights(model, before)
