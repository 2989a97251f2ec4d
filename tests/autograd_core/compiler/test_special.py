"""The vector code of the special functions: against mpmath, and against SciPy at the edges."""

from functools import cache, partial

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_core as ag
from autograd_core.ops import special

RNG = np.random.default_rng(0)
NEAR = np.concatenate([10.0 ** -np.arange(1, 15), -(10.0 ** -np.arange(1, 15))])
POSITIVE = np.concatenate(
    [RNG.uniform(0, 12, 150), 10 ** RNG.uniform(-30, 30, 50), np.arange(1, 24) / 2]
)
ROOTS = np.concatenate([POSITIVE, *(root + NEAR for root in (1, 1.4616321449683622, 2))])
REAL = np.concatenate([RNG.uniform(-6, 6, 200), RNG.uniform(-26, 26, 50), NEAR])
STEPS = RNG.permutation(POSITIVE)

# Each op, its definition, its arguments, and the largest relative error in units of 2⁻⁵².
CASES = {
    "erf": (special.erf, mp.erf, [REAL], 4),
    "erfc": (special.erfc, mp.erfc, [REAL], 8),
    "ndtr": (special.ndtr, mp.ncdf, [REAL / 5], 32),
    "log_ndtr": (special.log_ndtr, lambda x: mp.log(mp.ncdf(x)), [np.minimum(REAL * 9, 3)], 16),
    "inverse_mills": (special.inverse_mills, lambda x: mp.npdf(x) / mp.ncdf(x), [REAL - 23], 16),
    "gammaln": (special.gammaln, mp.loggamma, [ROOTS], 8),
    "digamma": (special.digamma, mp.digamma, [ROOTS], 8),
    "betaln": (special.betaln, lambda a, b: mp.log(mp.beta(a, b)), [POSITIVE + 2, STEPS + 1], 64),
    "xlogy": (special.xlogy, lambda a, b: a * mp.log(b), [POSITIVE, STEPS], 4),
    "xlog1py": (special.xlog1py, lambda a, b: a * mp.log1p(b), [POSITIVE, STEPS], 4),
}
for n in range(4):
    CASES[f"polygamma {n}"] = partial(special.polygamma, n=n), partial(mp.psi, n), [POSITIVE], 8
    CASES[f"change {n}"] = (
        partial(special.polygamma_change, n=n),
        lambda x, step, n=n: mp.psi(n, x + step) - mp.psi(n, x),
        [POSITIVE[::3], STEPS[::3]],
        8,
    )


def natively(op, *args):
    compiled = ag.jit(lambda *xs: op(*xs))
    assert "through NumPy" not in compiled.program(*args)
    return compiled(*args)


@cache
def exact(name):
    _, definition, args, _ = CASES[name]
    with mp.workdps(90):
        return [float(definition(*map(mp.mpf, each))) for each in zip(*args, strict=True)]


@pytest.mark.parametrize("name", CASES)
def test_float64_against_mpmath(name):
    op, _, args, units = CASES[name]
    assert_allclose(natively(op, *args), exact(name), rtol=units * 2.0**-52)


def test_float32_erf_is_within_4_ulp():
    x = np.concatenate([np.arange(0, 2**31 - 2**23, 9973, "u4").view("f4"), REAL.astype("f4")])
    expected = special.erf(x.astype(float))
    errors = abs(natively(special.erf, x) - expected) / np.spacing(abs(expected).astype("f4"))
    assert errors.max() <= 4


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-11)])
def test_poles_negative_numbers_and_infinities_are_scipys(name, dtype, tolerance):
    op, _, args, _ = CASES[name]
    x = [np.nan, np.inf, -np.inf, 0, -1, -2, -7, -0.3, -4.75, -40.125, -0.0625, 1, 2, 3.5, 50]
    args = [each.ravel() for each in np.meshgrid(*[np.array(x, dtype)] * len(args))]
    with np.errstate(all="ignore"):
        expected = op(*(each.astype(float) for each in args)).astype(dtype)
    assert_allclose(natively(op, *args), expected, tolerance, tolerance, strict=True)


def test_in_a_loop_of_scalars():
    def f(x):
        return ag.scan(lambda y, _: (special.digamma(y) + special.gammaln(y), y), x, None, 4)[1]

    assert_allclose(natively(f, 3.0), f(3.0), rtol=1e-13)
