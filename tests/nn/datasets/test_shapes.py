"""The moons, circles and spirals lie on their curves, with the noise that was asked for."""

import numpy as np
import pytest

from nn.datasets import circles, moons, spirals
from nn.perceptron import NotSeparableError, mistake_bound

each_shape = pytest.mark.parametrize("shape", [moons, circles, spirals])


def test_moons_are_an_upper_and_a_lower_half_circle():
    x, y = moons(200, noise=0, seed=0)
    upper, lower = x[y == 0], x[y == 1] - [1, 0.5]
    assert np.allclose(np.hypot(*upper.T), 1) and (upper[:, 1] > 0).all()
    assert np.allclose(np.hypot(*lower.T), 1) and (lower[:, 1] < 0).all()


def test_circles_have_the_radii_one_and_a_half():
    x, y = circles(200, noise=0, seed=0)
    assert np.allclose(np.hypot(*x.T), np.where(y, 0.5, 1)) and np.allclose(x.mean(axis=0), 0)


def test_each_spiral_is_the_other_turned_half_way_round():
    x, y = spirals(400, noise=0, seed=0)
    first, second = (arm[np.argsort(np.hypot(*arm.T))] for arm in (x[y == 0], x[y == 1]))
    assert np.allclose(first, -second)
    turns = np.ptp(np.unwrap(np.arctan2(first[:, 1], first[:, 0]))) / (2 * np.pi)
    assert turns == pytest.approx(1.5, abs=0.03)


@each_shape
def test_the_classes_are_even_shuffled_and_not_separable(shape):
    x, y = shape(101, seed=0)
    assert x.shape == (101, 2) and np.bincount(y).tolist() == [51, 50] and 0 < y[:20].sum() < 20
    with pytest.raises(NotSeparableError):
        mistake_bound(x, y)


@each_shape
def test_the_seed_fixes_the_points_and_noise_is_a_standard_deviation(shape):
    clean, noisy = shape(5000, 0, seed=1)[0], shape(5000, 0.3, seed=1)[0]
    assert np.std(noisy - clean, axis=0) == pytest.approx(0.3, rel=0.05)
    assert np.array_equal(noisy, shape(5000, 0.3, seed=1)[0])
    assert not np.array_equal(shape(10)[0], shape(10)[0])


@pytest.mark.parametrize(
    ("n", "noise", "cause"), [(1, 0, "n must"), (2.5, 0, "n must"), (9, -1, "noise must")]
)
def test_bad_settings_are_named(n, noise, cause):
    with pytest.raises(ValueError, match=cause):
        moons(n, noise)
