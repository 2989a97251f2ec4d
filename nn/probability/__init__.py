"""Distributions, the losses that follow from them, and maximum likelihood."""

from .continuous import Gaussian, Laplace, StudentT
from .discrete import Bernoulli, Categorical, NegativeBinomial, Poisson
from .distributions import Distribution, kl_divergence
from .draws import manual_seed
from .likelihood import Estimate, maximum_likelihood
from .losses import binary_cross_entropy, binary_cross_entropy_with_logits, cross_entropy, mse, nll
from .mixture import Mixture

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Estimate",
    "Gaussian",
    "Laplace",
    "Mixture",
    "NegativeBinomial",
    "Poisson",
    "StudentT",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "kl_divergence",
    "manual_seed",
    "maximum_likelihood",
    "mse",
    "nll",
]
