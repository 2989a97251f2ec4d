"""`scipy.stats`: densities and distribution functions, in float64 as SciPy's are."""

from importlib import import_module
from typing import Any

from ...pickle_names import publish as _publish
from .multivariate import dirichlet, multivariate_normal
from .univariate import (
    bernoulli,
    beta,
    binom,
    cauchy,
    chi2,
    expon,
    gamma,
    laplace,
    logistic,
    lognorm,
    nbinom,
    norm,
    poisson,
    t,
    uniform,
)

__all__ = [
    "bernoulli", "beta", "binom", "cauchy", "chi2", "dirichlet", "expon", "gamma", "laplace",
    "logistic", "lognorm", "multivariate_normal", "nbinom", "norm", "poisson", "t", "uniform",
]  # fmt: skip
_publish(
    __name__,
    {"Frozen": f"{__name__}.family"}
    | dict.fromkeys(["_Dirichlet", "_MultivariateNormal"], f"{__name__}.multivariate"),
)


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module("scipy.stats"), name)
