"""Corners of NumPy's arithmetic, where compiled code gives the same result or the same error."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import autograd_core as ag


@pytest.mark.parametrize("f", [lambda x, k: x * k, lambda x, k: np.maximum(x, k + 1)])
@pytest.mark.parametrize(("dtype", "k"), [("u1", 300), ("u1", -2), ("i4", 2**40), ("u8", -2)])
def test_a_python_integer_that_does_not_fit_the_array(f, dtype, k):
    compiled, x = ag.jit(f), np.array([1, 200], dtype)
    for _ in range(3):
        assert_array_equal(compiled(x, 3), f(x, 3), strict=True)
    for g in (f, compiled):
        with pytest.raises(OverflowError, match=r"out of bounds|too large"):  # on Windows
            g(x, k)


def test_a_python_integer_of_more_than_64_bits():
    f = ag.jit(lambda k: k * 0.5)
    assert [f(k) for k in (2, 2, 2, 2**70, 2**71)] == [1, 1, 1, 2.0**69, 2.0**70]


def test_an_array_to_the_power_of_a_half_is_its_square_root():
    x = np.array([-np.inf, -0.0, 4.0])
    for y in (ag.jit(lambda x: x**0.5)(x), ag.jit(lambda x, k: x**k)(x, 0.5)):
        assert repr(y.tolist()) == "[nan, -0.0, 2.0]"
    assert ag.jit(lambda x: x**0.5)(x[0]) == np.inf


def test_a_big_endian_array():
    x = np.arange(3.0).astype(">f8")
    assert ag.jit(lambda x: np.pad(x, 1))(x).tolist() == [0, 0, 1, 2, 0]
