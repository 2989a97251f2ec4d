"""Likelihoods and losses inside installed packages, as they are."""

import numpy as np

rng = np.random.default_rng(1)
N = 30
X = np.column_stack([np.ones(N), rng.normal(size=(N, 2))])
y = X @ [0.5, -1.0, 0.3] + rng.normal(size=N)
labels, classes = (y > 0.5).astype(float), np.arange(N) % 3
counts, shares = rng.poisson(2.0, N), rng.uniform(0.1, 0.9, N)
w = np.array([0.2, -0.3, 0.1])


def from_statsmodels():
    import statsmodels.api as sm
    from statsmodels.discrete import conditional_models, truncated_model
    from statsmodels.miscmodels import count, ordinal_model, tmodel
    from statsmodels.othermod import betareg

    groups, families = np.arange(N) // 5, sm.families
    Z = np.column_stack([shares, X[:, 1:]])  # with no intercept
    models = {
        "OLS": (sm.OLS(y, X), []),
        "WLS": (sm.WLS(y, X, shares), []),
        "GLS": (sm.GLS(y, X, np.diag(shares)), []),
        "Logit": (sm.Logit(labels, X), []),
        "Probit": (sm.Probit(labels, X), []),
        "Poisson": (sm.Poisson(counts, X), []),
        "MNLogit": (sm.MNLogit(classes, X), [0.1, 0.4, -0.2]),
        "NegativeBinomial": (sm.NegativeBinomial(counts, X), [0.5]),
        "NegativeBinomialP": (sm.NegativeBinomialP(counts, X), [0.5]),
        "GeneralizedPoisson": (sm.GeneralizedPoisson(counts, X), [0.2]),
        "ZeroInflatedPoisson": (sm.ZeroInflatedPoisson(counts, X), [0.2]),
        "ZeroInflatedNegBin": (sm.ZeroInflatedNegativeBinomialP(counts, X), [0.2, 0.5]),
        "TruncatedPoisson": (truncated_model.TruncatedLFPoisson(counts + 1, X), []),
        "ConditionalLogit": (conditional_models.ConditionalLogit(labels, Z, groups=groups), []),
        "GLM-Gaussian": (sm.GLM(y, X), []),
        "GLM-Binomial": (sm.GLM(labels, X, families.Binomial()), []),
        "GLM-Poisson": (sm.GLM(counts, X, families.Poisson()), []),
        "GLM-Gamma": (sm.GLM(shares, X, families.Gamma(families.links.Log())), []),
        "GLM-NegBin": (sm.GLM(counts, X, families.NegativeBinomial(alpha=0.5)), []),
        "Beta": (betareg.BetaModel(shares, X), [1.0]),
        "Ordered": (ordinal_model.OrderedModel(classes, X[:, 1:]), [0.3]),
        "Student": (tmodel.TLinearModel(y, X), [5.0, 1.2]),
        "PoissonGMLE": (count.PoissonGMLE(counts, X), []),
        "PHReg": (sm.PHReg(shares, Z, labels), []),
        "SARIMAX": (sm.tsa.SARIMAX(y, order=(1, 0, 1)), []),
        "MarkovRegression": (sm.tsa.MarkovRegression(y, 2), None),
        "AutoReg": (sm.tsa.AutoReg(y, 2), []),
    }
    regimes = np.array([0.7, 0.4, -0.5, 1.0, 0.8])
    return {
        name: (model.loglike, regimes if more is None else np.r_[w, more])
        for name, (model, more) in models.items()
    }


def from_sklearn():
    from sklearn import gaussian_process, metrics
    from sklearn._loss import HalfBinomialLoss
    from sklearn.covariance import log_likelihood
    from sklearn.decomposition._nmf import _beta_divergence
    from sklearn.linear_model._huber import _huber_loss_and_gradient
    from sklearn.linear_model._linear_loss import LinearModelLoss
    from sklearn.manifold._t_sne import _kl_divergence
    from sklearn.mixture._gaussian_mixture import _estimate_log_gaussian_prob as log_gaussian
    from sklearn.neural_network._base import LOSS_FUNCTIONS

    column, ones = labels[:, None], np.ones(N)
    kernel = gaussian_process.kernels.RBF() + gaussian_process.kernels.WhiteKernel()
    process = gaussian_process.GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)
    linear = LinearModelLoss(HalfBinomialLoss(), fit_intercept=False)

    def chance(w):
        return 1 / (1 + np.exp(-X @ w))

    losses = {
        "mean_squared_error": lambda w: metrics.mean_squared_error(y, X @ w),
        "mean_absolute_error": lambda w: metrics.mean_absolute_error(y, X @ w),
        "mean_pinball_loss": lambda w: metrics.mean_pinball_loss(y, X @ w, alpha=0.3),
        "poisson_deviance": lambda w: metrics.mean_poisson_deviance(counts, np.exp(X @ w)),
        "r2_score": lambda w: metrics.r2_score(y, X @ w),
        "log_loss": lambda w: metrics.log_loss(labels, chance(w)),
        "hinge_loss": lambda w: metrics.hinge_loss(labels, X @ w),
        "mlp_squared": lambda w: LOSS_FUNCTIONS["squared_error"](column, (X @ w)[:, None]),
        "mlp_binary": lambda w: LOSS_FUNCTIONS["binary_log_loss"](column, chance(w)[:, None]),
        "huber": lambda w: _huber_loss_and_gradient(np.r_[w, 1.0], X, y, 1.35, 0.1, ones)[0],
        "covariance": lambda w: log_likelihood(X.T @ X / N, np.eye(3) + np.outer(w, w)),
        "mixture": lambda w: log_gaussian(X, w[None], np.eye(3)[None], "full").sum(),
        "nmf": lambda w: _beta_divergence(X**2, shares[:, None], np.exp(w)[None], 1),
        "tsne": lambda w: _kl_divergence(w, np.full(3, 1 / 6), 1, 3, 1)[0],
        "linear_model": lambda w: linear.loss(w, X, labels),
        "gaussian_process": lambda w: process.log_marginal_likelihood(w[:2]),
    }
    return {name: (f, w) for name, f in losses.items()}


def from_scipy():
    from scipy import optimize, stats
    from scipy.spatial import distance

    losses = {
        "rosen": optimize.rosen,
        "rosen_der": lambda w: optimize.rosen_der(w) @ X[0],
        "rosen_hess": lambda w: X[0] @ optimize.rosen_hess(w) @ X[1],
        "rosen_hess_prod": lambda w: optimize.rosen_hess_prod(w, X[0]).sum(),
        "norm.nnlf": lambda w: stats.norm.nnlf([w[0], 1 + w[2]], y),
        "gumbel_r.nnlf": lambda w: stats.gumbel_r.nnlf([w[0], 1 + w[2]], y),
        "genextreme.logpdf": lambda w: stats.genextreme.logpdf(shares, w[0], w[1], 1 + w[2]).sum(),
        "boxcox_llf": lambda w: stats.boxcox_llf(w[0], shares),
        "entropy": lambda w: stats.entropy(np.exp(w), shares[:3]),
        "mahalanobis": lambda w: distance.mahalanobis(w, X[0], X.T @ X),
        "cosine": lambda w: distance.cosine(w, X[0]),
    }
    return {name: (f, w) for name, f in losses.items()}
