"""The vector functions against higher precision: float64 for float32, and mpmath for float64."""

from functools import cache

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import special

import autograd_core as ag

REFERENCES = {
    "exp": (np.exp, mpmath.exp),
    "expm1": (np.expm1, mpmath.expm1),
    "log": (np.log, mpmath.log),
    "log1p": (np.log1p, mpmath.log1p),
    "tanh": (np.tanh, mpmath.tanh),
    "sigmoid": (special.expit, lambda x: 1 / (1 + mpmath.exp(-x))),
    "softplus": (lambda x: np.logaddexp(0, x), lambda x: mpmath.log1p(mpmath.exp(x))),
    "log_sigmoid": (special.log_expit, lambda x: -mpmath.log1p(mpmath.exp(-x))),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_float32_is_within_a_few_ulp(name):
    ulp = 5 if name == "tanh" else 4
    every_scale = np.arange(0, 2**32, 9973, dtype=np.uint32).view(np.float32)
    x = np.concatenate([every_scale, np.linspace(-110, 110, 200_001, dtype=np.float32)])
    got = ag.jit(getattr(ag, name))(x)
    with np.errstate(all="ignore"):
        exact = REFERENCES[name][0](x.astype(np.float64))
        rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    assert_array_equal(got[~finite], rounded[~finite])
    assert (abs(got[finite] - exact[finite]) / np.spacing(abs(rounded[finite]))).max() <= ulp


@cache
def exact_float64(name):
    rng = np.random.default_rng(0)
    scales = rng.choice([-1, 1], 600) * 2.0 ** rng.uniform(-1074, 9.4, 600)
    x = np.concatenate([scales, rng.uniform(-745, 709.7, 600), rng.normal(size=1500) * 2])
    if name in ("log", "log1p"):
        x = np.concatenate([x[x > -(name == "log1p")], 2.0 ** rng.uniform(0, 1023, 300)])
    with mpmath.workprec(100):
        return x, [REFERENCES[name][1](mpmath.mpf(each)) for each in x]


@pytest.mark.parametrize("name", REFERENCES)
def test_float64_is_within_4_ulp(name):
    x, exact = exact_float64(name)
    got = ag.jit(getattr(ag, name))(x)
    errors = [
        abs(y - true) / np.spacing(abs(float(true)))
        for y, true in zip(got.tolist(), exact, strict=True)
    ]
    assert all(error <= 4 for error in errors), max(errors)


@pytest.mark.parametrize("name", REFERENCES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_infinities_and_nans_are_numpys(name, dtype):
    largest = np.finfo(dtype).max
    x = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, -1, -2, largest, -largest, 800, -800], dtype)
    with np.errstate(all="ignore"):
        expected = REFERENCES[name][0](x)
    np.testing.assert_allclose(ag.jit(getattr(ag, name))(x), expected, rtol=1e-6)
