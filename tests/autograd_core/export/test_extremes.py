"""Every op that has an ONNX form, run by onnxruntime on extreme values of every type."""

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.engine.op import REGISTRY
from autograd_core.export import ExportError
from autograd_core.export.forms import FORMS
from tests.autograd_core.export.test_onnx import exported
from tests.autograd_core.ops.cases import CASES

TYPES = ["float32", "float64", "int64", "int32", "int8", "uint8", "uint64", "bool"]
EXPORTABLE = sorted(FORMS.keys() & CASES.keys())
CANCELLING = ("sum", "mean", "matmul", "matmul_t", "correlate", "log_softmax", "logsumexp")


def extremes(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if np.dtype(dtype).kind != "f":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        wanted = [low, low + 1, -(2**53) - 1, -7, -1, 0, 1, 2, 3, 39, 2**31 + 1, 2**53 + 1, high]
        return np.array([n for n in [*wanted, high - 1] if low <= n <= high], dtype)
    info = np.finfo(dtype)
    sizes = [0, info.tiny * 4, 1e-20, 1e-7, 1e-3, 0.5, 1 - info.eps, 1, 1 + info.eps, 2, 3, 6, 9]
    sizes += [20, 37, 80, np.log(info.max) + 0.3, 1e4, 1e20, info.max / 2, info.max, np.inf]
    return np.array([*sizes, *(-x for x in sizes), np.nan], dtype)


def trials(name, dtype):
    """Lists of arguments: all pairs of values, or arrays of the op's own case filled with them."""
    values, args = extremes(dtype), CASES[name].args
    if REGISTRY[name].kind == "elementwise":
        return [[x.ravel() for x in np.meshgrid(*[values] * len(args))]]
    if REGISTRY[name].kind == "bilinear" or name == "mean":
        # Whether these overflow or cancel depends on the order in which the terms are added.
        sizes = np.abs(values.astype(float))
        values = values[(sizes < 1e15) | ~np.isfinite(sizes)]
    rng = np.random.default_rng(0)
    mixed = [[rng.choice(values, np.shape(x)) for x in args] for _ in range(100)]
    return mixed + [[np.full(np.shape(x), value) for x in args] for value in values]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", EXPORTABLE)
def test_an_op_agrees_with_ours(name, dtype):
    call, all_args = CASES[name].call, trials(name, dtype)
    if name in ("softmax", "log_softmax", "logsumexp") and np.dtype(dtype).kind != "f":
        call = lambda x: getattr(ag, name)(x, 1)  # noqa: E731  (the bare ops take only floats)
    with np.errstate(all="ignore"):
        try:
            expected = [np.asarray(call(*args)) for args in all_args]
        except (TypeError, ValueError):
            assert np.dtype(dtype).kind != "f"
            return  # NumPy does not define it for these integers
        try:
            run = exported(lambda *xs: call(*(x[0] for x in xs)), *(x[None] for x in all_args[0]))
        except ExportError:
            assert dtype == "uint64" or (name in ("power", "prod") and "float" not in dtype)
            return
    for args, ours in zip(all_args, expected, strict=True):
        (found,) = run(*(x[None] for x in args))
        assert found.dtype == ours.dtype
        agrees = found == ours
        if ours.dtype.kind == "f":
            info = np.finfo(ours.dtype)
            tolerance = {2: 2e-3, 4: 2e-5, 8: 1e-12}[ours.itemsize]
            floor = 1e-4 * tolerance if name in CANCELLING else info.tiny * 4
            agrees = np.isclose(found, ours, tolerance, floor * 10, equal_nan=True)
        shown = [x[~agrees][:6] if x.shape == ours.shape else x for x in (*args, found, ours)]
        assert agrees.all(), f"(arguments, onnxruntime's, ours): {[x.tolist() for x in shown]}"
