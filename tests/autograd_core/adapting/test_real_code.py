"""`ag.adapt` on code that was not written for it, against finite differences."""

import functools
import warnings

import numpy as np
import pytest

import autograd_core as ag
from tests.autograd_core.adapting import installed
from tests.autograd_core.adapting.objectives import CASES

# These branch on a value, or select entries with a mask that depends on one.
NOT_COMPILED = {"weibull_from_scipy", "posterior_with_bounds", "huber"}
# These compute in native code, or write into an array that the model made before the call.
REFUSED = {"SARIMAX", "MarkovRegression", "tsne", "linear_model", "gaussian_process"}


def differences(f, x):
    return np.array([(f(x + h) - f(x - h)) / 2e-6 for h in 1e-6 * np.eye(len(x))])


def assert_right(value_and_grad, f, x):
    value, gradient = value_and_grad(x)
    np.testing.assert_allclose(value, f(x), rtol=1e-9)
    np.testing.assert_allclose(gradient, differences(f, x), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_gradient(name):
    f, x = CASES[name]
    assert_right(ag.value_and_grad(ag.adapt(f)), f, x)
    plain = ag.adapt(f)(x)
    assert type(plain) is type(f(x)) and plain == f(x)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_compiled_gradient(name):
    f, x = CASES[name]
    compiled = ag.jit(ag.value_and_grad(ag.adapt(f)))
    if name in NOT_COMPILED:
        with pytest.raises(ag.TraceError, match=r"objectives\.py"):
            compiled(x)
    else:
        assert_right(compiled, f, x)
        assert_right(compiled, f, 1.05 * x)


@pytest.mark.parametrize("name", ["garch", "kalman_filter", "pendulum", "option_prices"])
def test_second_derivatives_and_batches(name):
    f, x = CASES[name]
    adapted = ag.adapt(f)
    expected = differences(ag.grad(adapted), x)
    np.testing.assert_allclose(ag.hessian(adapted)(x), expected, rtol=1e-5, atol=1e-6)
    batch = ag.vmap(adapted)(np.stack([x, 1.1 * x]))
    assert type(batch) is np.ndarray
    np.testing.assert_allclose(batch, [f(x), f(1.1 * x)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "version"), [("statsmodels", "0.15"), ("sklearn", "1.9"), ("scipy", "1.17")]
)
def test_installed_packages(package, version):
    pytest.importorskip(package, version)  # the cases use private names
    with warnings.catch_warnings(action="ignore"):
        cases = getattr(installed, f"from_{package}")()
    for name, (f, x) in cases.items():
        check = functools.partial(assert_right, ag.value_and_grad(ag.adapt(f)), f, x)
        if name in REFUSED:
            with pytest.raises(TypeError, match=r"ag\.adapt"):
                check()
        else:
            check()
