"""Distributions, the losses that follow from them, and maximum likelihood."""

from .distributions import (
    Bernoulli,
    Categorical,
    Distribution,
    Gaussian,
    Laplace,
    Poisson,
    kl_divergence,
)
from .likelihood import Estimate, maximum_likelihood
from .losses import binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, mse, nll

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Estimate",
    "Gaussian",
    "Laplace",
    "Poisson",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "kl_divergence",
    "maximum_likelihood",
    "mse",
    "nll",
]
