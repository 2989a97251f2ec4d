"""Whole models in NumPy and SciPy, in which only the import of SciPy changes."""

import numpy as np
import pytest
import scipy

import autograd_core as ag
from tests.autograd_core.helpers import assert_does_everything, numbers

TIMES, TABLE = np.linspace(0, 3, 24), numbers(24, 3)
Y = np.sin(2 * TIMES) + numbers(24) / 5


def gaussian_process(scipy, theta):
    length, height, noise = np.exp(theta)
    kernel = height * np.exp(-0.5 * (np.subtract.outer(TIMES, TIMES) / length) ** 2)
    factor = scipy.linalg.cho_factor(kernel + noise * np.eye(len(Y)), lower=True)
    return Y @ scipy.linalg.cho_solve(factor, Y) / 2 + np.log(np.diag(factor[0])).sum()


def mixture(scipy, theta):
    densities = scipy.stats.norm.logpdf(Y[:, None], loc=theta, scale=np.exp(theta / 2))
    return -np.mean(scipy.special.logsumexp(densities, axis=1, b=scipy.special.softmax(theta)))


def censored_regression(scipy, theta):
    errors = scipy.stats.norm(theta[0] + theta[1] * TIMES, np.exp(theta[2]))
    return -np.mean(np.where(Y > 0.5, errors.logsf(0.5), errors.logpdf(Y)))


def principal_components(scipy, theta):
    data = TABLE * theta
    variances, directions = np.linalg.eigh(np.cov(data, rowvar=False))
    top = directions[:, np.argsort(variances)[::-1][:2]]
    return np.mean((data - data @ top @ top.T) ** 2) + variances[-1] / variances.sum()


@pytest.mark.parametrize(
    "model", [gaussian_process, mixture, censored_regression, principal_components]
)
def test_the_model_differentiates_and_compiles(model):
    theta = np.array([-0.4, 0.3, -0.9])
    assert_does_everything(lambda x: model(ag.scipy, x), lambda x: model(scipy, x), theta)
