"""The distributions of vectors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import linalg, ops
from ...engine.operand import shape_of
from ...ops import matrices
from .family import Distribution, Frozen, doubles, plain_scalar


class _Dirichlet(Distribution):
    def __call__(self, alpha: Any, seed: Any = None) -> Frozen:
        """The distribution with its parameters fixed."""
        return Frozen(self, (alpha,), {}, seed)

    def _terms(self, x: Any, alpha: Any) -> tuple[Any, Any, Any]:
        """The log of the normalising constant, the components along the last axis, their powers."""
        x, alpha = doubles(x), doubles(alpha)
        if len(shape_of(alpha)) != 1 or shape_of(x)[:1] not in ((len(alpha),), (len(alpha) - 1,)):
            raise ValueError(
                "dirichlet: alpha must be a vector, and x have as many rows, or one fewer. Got "
                f"shapes {shape_of(alpha)} and {shape_of(x)}."
            )
        if len(x) < len(alpha):
            x = ops.concatenate([x, 1 - ops.sum(x, 0, keepdims=True)])
        x = ops.moveaxis(x, 0, -1)
        total = ops.sum(x, -1)
        ops.require(alpha > 0, alpha, message="dirichlet: alpha must be positive, got {}.")
        ops.require((x >= 0) & (x <= 1), x, message="dirichlet: x must lie in [0, 1], got {}.")
        ops.require((x > 0) | (alpha >= 1), x, message="dirichlet: x is {} where alpha is below 1.")
        ops.require(abs(total - 1) <= 1e-9, total, message="dirichlet: x must add up to 1, not {}.")
        return ops.gammaln(ops.sum(alpha)) - ops.sum(ops.gammaln(alpha)), x, alpha - 1

    def logpdf(self, x: Any, alpha: Any) -> Any:
        """The log-density of the columns of x. The last component may be left out."""
        constant, x, powers = self._terms(x, alpha)
        return plain_scalar(ops.squeeze(constant + ops.sum(ops.xlogy(powers, x), -1)))

    def pdf(self, x: Any, alpha: Any) -> Any:
        """The density."""
        constant, x, powers = self._terms(x, alpha)
        # Zeros stay out of the logarithm, which would lose their derivatives.
        others = ops.exp(constant + ops.sum(powers * ops.log(ops.sidestep(x, x == 0)), -1))
        return plain_scalar(ops.squeeze(others * ops.prod(ops.where(x == 0, x, 1) ** powers, -1)))


class _MultivariateNormal(Distribution):
    def __call__(
        self, mean: Any = None, cov: Any = 1, allow_singular: bool = False, seed: Any = None
    ) -> Frozen:
        """The distribution with its parameters fixed."""
        return Frozen(self, (mean, cov, allow_singular), {}, seed)

    def logpdf(self, x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
        """The log-density of the rows of x. Only the lower triangle of `cov` is read."""
        if allow_singular:
            raise TypeError(
                "multivariate_normal: allow_singular is not supported, as the density has no "
                "derivative at a singular covariance. Add a small multiple of np.eye(n) to it."
            )
        x, cov = doubles(x), doubles(1 if cov is None else cov)
        mean = np.zeros(shape_of(cov)[:1] or 1) if mean is None else ops.atleast_1d(doubles(mean))
        n = mean.size
        if n == 1:
            x = ops.reshape(x, (-1, 1)) if len(shape_of(x)) < 2 else x
        if mean.ndim != 1 or shape_of(cov) not in ((), (n,), (n, n)) or shape_of(x)[-1:] != (n,):
            raise ValueError(
                "multivariate_normal: expected x (..., n), mean (n,), and cov (n, n), (n,) or one "
                f"number. Got shapes {shape_of(x)}, {mean.shape} and {shape_of(cov)}."
            )
        factor = linalg.cholesky(cov if len(shape_of(cov)) == 2 else cov * np.eye(n))
        z = matrices.solve_triangular(factor, ops.reshape(x - mean, (-1, n)).T, lower=True)
        constant = ops.sum(ops.log(ops.diagonal(factor))) + n / 2 * math.log(2 * math.pi)
        log_density = ops.reshape(ops.sum(z * z, 0) / -2 - constant, shape_of(x)[:-1])
        return plain_scalar(ops.squeeze(log_density))

    def pdf(self, x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Any:
        """The density."""
        return ops.exp(self.logpdf(x, mean, cov, allow_singular))


dirichlet = _Dirichlet("dirichlet")
multivariate_normal = _MultivariateNormal("multivariate_normal")
