"""Generated code against NumPy on odd shapes, with guard values around every buffer."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import autograd_core as ag
from autograd_core.compiler.passes import plan
from autograd_core.compiler.pipeline import compile_program
from autograd_core.compiler.runtime import native as program

GUARD, MARGIN = 0xA5, 256
quick = settings(derandomize=True, deadline=None, max_examples=20, database=None)
lengths = st.sampled_from([1, 2, 3, 5, 7, 8, 10, 15, 16, 17, 31, 33, 63, 65, 70, 129])
floats = st.sampled_from([np.float32, np.float64])


def fenced(shape, dtype):
    memory = np.full(int(np.prod(shape)) * np.dtype(dtype).itemsize + 2 * MARGIN, GUARD, np.uint8)
    return memory, memory[MARGIN:-MARGIN].view(dtype).reshape(shape)


def run_fenced(f, *arrays):
    """f's compiled results, after checking that nothing outside their buffers was written."""
    with (
        mock.patch.object(plan, "aligned", lambda size: -(-size // 64) * 64 + MARGIN),
        mock.patch.object(
            program, "aligned_empty", lambda size: np.full(size + MARGIN, GUARD, "u1")
        ),
    ):
        traced = ag.make_program(f)(*arrays)
        compiled = compile_program(traced)
        frame = program.Frame(compiled)
    assert compiled.all_native
    compiled._frames.append(frame)
    layouts = [(x.shape, x.dtype) for x in (*arrays, *traced.outputs)]
    memories, objects = zip(*(fenced(*layout) for layout in layouts), strict=True)
    for slot, array in zip(objects, arrays, strict=False):
        slot[...] = array

    assert compiled.run(objects)

    for memory in memories:
        assert (memory[:MARGIN] == GUARD).all() and (memory[-MARGIN:] == GUARD).all()
    for slot, array in zip(objects, arrays, strict=False):
        assert_array_equal(slot, array)
    for expr, offset in compiled.plan.offsets.items():
        frame.arena[offset : offset + expr.size * expr.dtype.itemsize] = GUARD
    frame.arena[compiled.plan.arena_size : -MARGIN] = GUARD  # the threads' scratch memory
    assert (frame.arena == GUARD).all()
    return objects[len(arrays) :]


def agrees(f, *arrays):
    for got, expected in zip(run_fenced(f, *arrays), f(*arrays), strict=True):
        tolerance = 2e-4 if expected.dtype == np.float32 else 1e-11
        assert_allclose(got, expected, rtol=tolerance, atol=tolerance, strict=True)


def normal(dtype, *shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape).astype(dtype) for shape in shapes]


LAYOUTS = {
    "plain": (lambda m, n: (m, n), lambda x: x),
    "transposed": (lambda m, n: (n, m), lambda x: x.T),
    "strided": (lambda m, n: (m + 1, 2 * n), lambda x: x[1:, ::-2]),
}
layouts = st.sampled_from(list(LAYOUTS.values()))


@quick
@given(lengths, lengths, lengths, layouts, layouts, floats)
def test_products_with_fused_maps(m, k, n, left, right, dtype):
    def f(a, b, bias):
        z = left[1](a) @ right[1](b) + bias
        return np.maximum(z, 0), z > 0.123

    agrees(f, *normal(dtype, left[0](m, k), right[0](k, n), (n,)))


@pytest.mark.parametrize(("m", "k", "n"), [(131, 259, 203), (1001, 517, 9), (3, 2049, 701)])
@pytest.mark.parametrize("left", LAYOUTS)
@pytest.mark.parametrize("right", ["plain", "transposed"])
def test_products_that_are_packed_and_shared_among_threads(m, k, n, left, right):
    (left_shape, left), (right_shape, right) = LAYOUTS[left], LAYOUTS[right]
    arrays = normal(np.float32, left_shape(m, k), right_shape(k, n))
    agrees(lambda a, b: [left(a) @ right(b) / 4], *arrays)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_transposed_left_side_is_packed_once(dtype):
    def f(a, b):
        return [a[1:, 2:].T @ b / 4]

    arrays = normal(dtype, (132, 1029), (131, 515))
    assert ag.jit(f).program(*arrays).count("pack(") == 1
    agrees(f, *arrays)


@quick
@given(st.lists(lengths, min_size=1, max_size=3), st.data(), floats)
def test_broadcasts_and_reductions(shape, data, dtype):
    axes = tuple(data.draw(st.sets(st.integers(0, len(shape) - 1))))
    other = [data.draw(st.sampled_from([1, n])) for n in shape]

    def f(x, y):
        z = np.where(x > y, x * y, np.tanh(x))
        return (
            z.sum(axes),
            z.max(axes, keepdims=True),
            x.T.min(axes),
            (x > 0).sum(axes),
            x.mean(axes),
        )

    agrees(f, *normal(dtype, shape, other))


@quick
@given(lengths, lengths, lengths, floats)
def test_moves(m, n, count, dtype):
    def f(x, rows, columns):
        def picked(x):
            return (x[rows] ** 2).sum() + x[rows, columns].sum() + (x[::2, ::-3] ** 2).sum()

        joined = np.concatenate([x, x[:, ::2] + 1], axis=1), np.stack([x.T, -x.T], axis=-1)
        return x[rows], x.T[columns], x[:, [0, -1, 0]], ag.grad(picked)(x), *joined

    rng = np.random.default_rng(0)
    agrees(f, *normal(dtype, (m, n)), rng.integers(-m, m, count), rng.integers(-n, n, count))


def test_long_float32_sums_do_not_drift():
    x = np.full(5_000_000, 0.1, np.float32)
    assert ag.jit(np.sum)(x) == pytest.approx(5_000_000 * float(x[0]), rel=1e-6)


@pytest.mark.parametrize("position", [0, 9, 20])
def test_a_nan_wins_every_comparison_of_size(position):
    x = np.arange(21.0)
    x[position] = np.nan
    agrees(lambda x: (x.max(), x.min(), np.maximum(x, 3), np.minimum(3, x), ag.relu(x)), x)


def test_conversions_between_all_native_types():
    dtypes = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "f4", "f8"]
    for dtype in dtypes:
        x = np.array([0, 1, 2.75, 127, 100]).astype(dtype)
        for got, other in zip(
            run_fenced(lambda x: [x.astype(d) for d in dtypes], x), dtypes, strict=True
        ):
            assert_array_equal(got, x.astype(other), strict=True)


@pytest.mark.parametrize("rows", [280, 315])
def test_the_gradient_of_a_tall_layer_with_gelu(rows):
    def f(w, v, x):
        z = x @ w
        z = z - z.mean(-1, keepdims=True)
        return np.square((0.5 * z * (1 + ag.erf(z * 0.7))) @ v).sum()

    rng, gradient = np.random.default_rng(0), ag.grad(f, (0, 1))
    args = [rng.normal(size=shape) for shape in [(61, 70), (70, 64), (rows, 61)]]
    for found, expected in zip(ag.jit(gradient)(*args), gradient(*args), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize(("m", "n"), [(517, 67), (35, 1029), (4099, 13)])
def test_moves_and_column_sums_that_are_cut_into_tasks(m, n):
    def f(x, rows, w):
        column_sums = np.tanh(x).sum(0), x.max(0)
        return x[rows], x.T.reshape(-1), *column_sums, w @ w / 300  # the product starts a thread

    x, w = normal(np.float64, (m, n), (300, 300))
    agrees(f, x, np.random.default_rng(0).integers(m, size=m + 3), w)
