"""Each op's ONNX form, run by onnxruntime at batch sizes that were not traced."""

import numpy as np
import onnxruntime
import pytest

import autograd_core as ag
from autograd_core.export import ExportError, to_onnx
from autograd_core.export.forms import FORMS
from tests.autograd_core.memory import run_within
from tests.autograd_core.ops.cases import CASES

onnxruntime.set_default_logger_severity(3)


def exported(f, *arrays):
    names = [f"x{i}" for i in range(len(arrays))]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx(f, arrays, names), options)
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", sorted(FORMS.keys() & CASES.keys()))
def test_an_op_gives_what_its_reference_does(name, dtype):
    case = CASES[name]
    args = [np.asarray(x, dtype) for x in case.args]
    run = exported(lambda *xs: case.call(*(x[0] for x in xs)), *(x[None] for x in args))
    (found,) = run(*(np.stack([x] * 3) for x in args))
    np.testing.assert_allclose(found, case.reference(*args), rtol=1e-5, atol=1e-6)
    assert found.dtype == np.asarray(case.call(*args)).dtype


def rows(count):
    return np.random.default_rng(count).normal(size=(count, 3, 4)).astype("float32")


def labels(x):
    return ag.argmax(x[:, 0, :3], 1)


FUNCTIONS = {
    "zeros": lambda x: ag.concatenate([x[:, 0], np.ones((len(x), 2), "float32")], 1),
    "tile": lambda x: x[:, 0] @ np.ones((4, 2)) * np.tile([1.0, 2.0], (len(x), 1)),
    "length": lambda x: x - x.sum(0) / len(x),
    "arange": lambda x: x[np.arange(len(x)), labels(x)],
    "along": lambda x: ag.take_along_axis(x, ag.argsort(x, 2), 2),
    "apart": lambda x: x[:, None][np.arange(len(x)), :, labels(x), ::-2],
    "together": lambda x: x[:, [[0], [2]], [1, -1, 0]],
    "integer apart": lambda x: x[..., None][:, 0, :, [0, 0]],
    "slices": lambda x: x[::-1, -1, None, 3:0:-2] + x[len(x) - 1, ..., :2].sum(),
    "empty slices": lambda x: (x[..., -9::-1], x[..., -4::-1], x[..., 9:-9:-2]),
    "whole powers": lambda x: [labels(x) ** n + (labels(x) + 3) ** 27 for n in (0, 1, 2)],
    "between rows": lambda x: ag.softmax(x[:, 0] @ x[:, 1].T) @ x[:, 2],
    "length as float32": lambda x: x / np.float32(len(x) + 1),
    "mask": lambda x: x[:, np.eye(3, 4, dtype=bool)],
    "merged rows": lambda x: ag.tanh(x.reshape(3 * len(x), 4)).reshape(len(x), -1),
    "einsum": lambda x: ag.softmax(ag.einsum("bif,bjf->bij", x, x)) @ x,
    "pad": lambda x: (
        ag.pad(x, [(0, 0), (1, 2), (0, 1)], "reflect") + ag.pad(x, [(0, 0), (3, 0), (1, 0)])
    ),
    "update": lambda x: ag.at(x)[:, 1].set(0),
    "gradient": ag.grad(lambda x: ag.sin(x[:, [0, 0, 1]]).max(2).sum()),
    "booleans": lambda x: ((x > 0).sum(1) // 2, (x > 0).any(2), ag.where(x > 0, x > 1, x < -1)),
    "scan": lambda x: ag.scan(
        lambda h, row: (ag.tanh(h + row) * x[:, 0], h), x[:, 1], ag.swapaxes(x, 0, 1), reverse=True
    ),
    "scan of rows": lambda x: ag.scan(lambda h, row: (h + row, h), x[0], x)[1],
    "scan of nothing": lambda x: ag.scan(lambda h, _: (ag.sin(h), None), x, length=3)[0],
    "while": lambda x: ag.while_loop(
        lambda c: ag.abs(c[0]).max() > 0.1, lambda c: (c[0] / 2, c[1] + 1), (x, 0)
    ),
    "cond": lambda x: ag.cond(x[0, 0, 0] > 0, ag.exp, lambda v: v * x, x),
    "squeeze": lambda x: x[:, :1, 0].squeeze().reshape(-1),
    "vmap": ag.vmap(lambda row: ag.outer(row[0], row[1]) @ row.T),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_batch_is_free(name):
    f = FUNCTIONS[name]
    run = exported(f, rows(4))
    for x in map(rows, (1, 3, 50)):
        for found, expected in zip(run(x), ag.extend.flatten(f(x))[0], strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (ag.gammaln, "'gammaln' has no ONNX form"),
        (lambda x: ag.scan(lambda h, _: (ag.digamma(h), None), x, length=2), "'digamma'"),
        (lambda x: ag.stack([ag.tanh(row) for row in x]), "list of ops changes"),
        (lambda x: x if len(x) < 500 else 2 * x, "list of ops changes"),
        (lambda x: x * 2 if len(x) > 5000 else x * 3, "input of multiply changes"),
        (lambda x: ag.sin(x) if len(x) > 10**9 else ag.cos(x), "list of ops changes"),
        (lambda x: x.sum(1 + (len(x) > 10**6)), "setting of sum changes"),
        (lambda x: x + np.zeros((len(x), 1, 1)) + (len(x) > 10**5), "input of add changes"),
        (
            lambda x: ag.scan(lambda h, _: (h * (2 + (len(h) > 10**7)), None), x, length=2),
            "multiply",
        ),
        (lambda x: x[:5000], "getitem"),
        (lambda x: x if len(x) > 1 else 2 * x, "single row"),
        (lambda x: x * (1 / len(x)), "input of multiply changes"),
        (lambda x: x[: len(x) // 2], "getitem"),
        (lambda x: x + np.random.default_rng().normal(size=4), "each time that it runs"),
        (lambda x: x.reshape(4, 12), "fails on 2 of them"),
    ],
)
def test_what_onnx_cannot_express_is_refused(f, message):
    with pytest.raises((ExportError, ag.TraceError), match=message):
        to_onnx(f, [rows(4)], ["x"])


@pytest.mark.slow
def test_a_long_recurrence_exports_in_little_memory(tmp_path):
    script = f"""
        for width, steps in [(32, 30), (128, 10), (32, 1000), (128, 1000)]:
            model = nn.GRU(8, width, seed=0)
            x = np.random.default_rng(0).normal(size=(3, steps, 8)).astype("float32")
            nn.export_onnx({str(tmp_path / "gru.onnx")!r}, model, x[:2])
            session = onnxruntime.InferenceSession({str(tmp_path / "gru.onnx")!r}, options)
            for found, ours in zip(session.run(None, {{"input": x}}), model(x), strict=True):
                assert np.allclose(found, ours.numpy(), atol=1e-5)
    """
    warm_up = "import onnx, onnxruntime; options = onnxruntime.SessionOptions(); "
    run_within(300, script, warm_up + "options.intra_op_num_threads = 1")
