"""Selections, types and the ends of the range: cases that give a plausible wrong answer."""

import numpy as np
import pytest

import autograd_core as ag
from tests.autograd_core.helpers import assert_same

INF = np.inf


@pytest.fixture(params=[lambda f: f, ag.jit], ids=["eager", "jit"])
def wrap(request):
    with np.errstate(all="ignore"):
        yield request.param


def test_a_mask_keeps_the_nan_that_it_drops_out_of_the_gradient():
    with np.errstate(invalid="ignore"):
        assert ag.grad(lambda x: np.sqrt(x)[x > 0].sum())(np.array([-1.0, 4])).tolist() == [0, 0.25]


@pytest.mark.parametrize("key", [np.array([False, True]), [1], 1, slice(1, None)], ids=repr)
def test_so_does_any_other_index(key, wrap):
    def f(x):
        return np.sum((2 * np.sqrt(x))[key])

    x = np.array([-1.0, 4])
    assert wrap(ag.grad(f))(x).tolist() == [0, 0.5]
    assert wrap(ag.hessian(f))(x).tolist() == [[0, 0], [0, -1 / 16]]
    assert np.isnan(wrap(ag.grad(f))(x[::-1].copy())[1])


def test_an_entry_that_any_index_takes_keeps_its_nan(wrap):
    def f(x):
        y = np.sqrt(x)
        return y[0] + y[1]

    assert_same(wrap(ag.grad(f))(np.array([-1.0, 4, -1])), np.array([np.nan, 0.25, 0]))


@pytest.mark.parametrize("f", [ag.softmax, ag.log_softmax, lambda x: ag.max(x, -1, keepdims=True)])
def test_a_row_that_is_not_selected_adds_no_nan(f, wrap):
    def total(x):
        return ag.where(np.array([[True], [False]]), f(x + [[0], [-INF]] * np.ones(2)), 0)[
            :, 0
        ].sum()

    x = np.array([[1.0, 2], [3, 4]])
    expected = ag.grad(lambda x: f(x)[0, 0])(x)
    assert_same(wrap(ag.grad(total))(x), expected)


def test_an_impossible_state_adds_no_nan(wrap):
    def by_pairs(x):
        return ag.logaddexp(ag.logaddexp(x - INF, -INF), x)

    def by_rows(x):
        return ag.logsumexp(ag.logsumexp(x + np.array([[-INF, -INF], [0, -INF]]), 1))

    for f in (by_pairs, by_rows):
        assert wrap(ag.grad(f))(1.0) == 1
        assert wrap(ag.grad(ag.grad(f)))(1.0) == 0
    assert wrap(ag.grad(ag.grad(ag.logaddexp)))(1.0, 1.0) == 0.25


@pytest.mark.parametrize(
    ("dtype", "scale"), [("float32", 1e-25), ("float32", 1e22), (float, 1e-200), (float, 1e200)]
)
def test_a_length_neither_overflows_nor_vanishes(dtype, scale, wrap):
    x = np.array([3 * scale, 4 * scale], dtype)
    cubic = 91 ** (1 / 3)
    for f, size, slopes in [
        (np.linalg.norm, 5, [0.6, 0.8]),
        (lambda x: np.linalg.norm(x, 3), cubic, [9 / cubic**2, 16 / cubic**2]),
        (np.std, 0.5, [-0.5, 0.5]),
    ]:
        value, gradient = wrap(ag.value_and_grad(f))(x)
        assert float(value) / scale == pytest.approx(size, rel=1e-5)
        assert_same(gradient, np.array(slopes, dtype))


def test_long_float32_sums_stay_accurate(wrap):
    def f(x):
        bias = ag.grad(lambda b: ag.sum((x + b) * x))(np.zeros(2, np.float32))
        rows = ag.grad(lambda b: ag.sum(b[np.zeros(len(x), int)] * x))(np.zeros((1, 2), np.float32))
        sums = ag.sum(x, 0), ag.sum(x.T, 1), ag.cumsum(x, 0)[-1], bias, rows[0]
        return ag.mean(x, 0), *(total / len(x) for total in sums)

    for mean in wrap(f)(np.full((1_000_000, 2), 0.7, np.float32)):
        assert_same(mean, np.full(2, 0.7, np.float32), tolerance=1e-5)


def test_a_length_is_a_scalar_as_in_numpy(wrap):
    for length in (ag.std, ag.linalg.norm):
        assert type(wrap(length)(np.arange(3.0))) is np.float64


def test_the_spread_of_one_entry_is_constant(wrap):
    assert wrap(ag.hessian(ag.std))(np.array([3.0])).tolist() == [[0]]


@pytest.mark.parametrize(
    "f",
    [
        lambda i: (np.sum(i > 0, dtype=bool), np.sum(i, dtype="i1"), np.prod(i, dtype="i2")),
        lambda i: (np.mean(i, dtype="i4"), np.mean(i, dtype="i1"), np.mean(i, dtype="f4")),
        lambda i: (np.cumsum(i, dtype="i1"), np.cumprod(i, dtype="i2"), np.cumsum(i, dtype=bool)),
        lambda i: (np.round(i, -1), np.round(i, 1), np.mean(i.astype(int) * 2**56)),
    ],
)
def test_dtype_gives_numpys_value_and_type(f, wrap):
    small = np.array([115, 104, -7], np.int8)
    assert_same(wrap(f)(ag.Tensor(small)), f(small))


def test_a_variance_in_integers_is_refused():
    with pytest.raises(TypeError, match="float32 or float64"):
        np.var(ag.Tensor([1, 2]), dtype=int)


def test_a_big_endian_array_is_padded(wrap):
    assert wrap(lambda x: ag.pad(x, 1))(np.array([1, 2], ">f8")).tolist() == [0, 1, 2, 0]
