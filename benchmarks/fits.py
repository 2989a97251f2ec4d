"""Whole fits, each in a new process and with compilation: python -m benchmarks.fits [NAME ...]

Each contender makes its data and imports its libraries, and returns the function to time. That
function returns a number on which the two must agree.
"""

import argparse
import json
import time

import numpy as np

import autograd_core as ag
import nn

from .race import has, race_processes, require_same, sized, table, timed


def lengths(ours):
    """A small GPT's steps on sequences of many lengths. The peer is our own eager step."""
    from . import gpt

    step, _ = gpt.our_step(gpt.Size(blocks=1, width=16, length=15), compile=ours)
    rng = np.random.default_rng(0)
    texts = [rng.integers(gpt.TOKENS, size=(1, n + 1)) for n in rng.integers(2, 16, sized(1000, 3))]
    return lambda: [step(text[:, :-1], text[:, 1:]) for text in texts][-1]


def logit(ours):
    """A logistic regression with standard errors. The peer is statsmodels."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=sized((100_000, 20), (200, 3)))
    y = (rng.logistic(size=len(x)) < x @ rng.normal(0, 0.3, x.shape[1])).astype(float)
    if not ours:
        from statsmodels.api import Logit

        return lambda: Logit(y, x).fit(disp=False).bse.sum()

    def log_likelihood(w):
        return nn.Bernoulli(logits=x @ w).log_prob(y)

    return lambda: nn.maximum_likelihood(log_likelihood, np.zeros(x.shape[1])).stderr.sum()


def epidemic(ours):
    """Two rates of an SIR model. The peer is our own jitted derivatives under SciPy's optimizer."""
    from scipy.optimize import minimize

    steps = sized(280, 40)

    def infected(log_rates):
        contact, recovery = np.exp(log_rates)

        def slope(z):
            new = contact * z[0] * z[1]
            return np.stack([-new, new - recovery * z[1]])

        def step(z, _):
            k1 = slope(z)
            k2 = slope(z + dt / 2 * k1)
            k3 = slope(z + dt / 2 * k2)
            z = z + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(z + dt * k3))
            return z, z[1]

        dt = 14 / steps
        return 763 * ag.scan(step, np.array([0.998, 0.002]), None, length=steps)[1][::4]

    # Plain NumPy arrays go through the scan here, so nothing is compiled before the clock starts.
    seen = np.random.default_rng(0).poisson(infected(np.log([1.7, 0.45])))
    start = np.log([1.2, 0.3])

    def log_likelihood(log_rates):
        return nn.Poisson(rate=infected(log_rates)).log_prob(seen)

    def by_hand():
        def loss(log_rates):
            return -log_likelihood(log_rates).sum()

        both, hessian = ag.jit(ag.value_and_grad(loss)), ag.jit(ag.hessian(loss))
        return minimize(both, start, jac=True, hess=hessian, method="trust-exact").x.sum()

    return (lambda: nn.maximum_likelihood(log_likelihood, start).params.sum()) if ours else by_hand


FITS = {f.__name__: f for f in (lengths, logit, epidemic)}


def time_one(name, ours):
    """Print the result, and the seconds of the first fit in this process and of a second one."""
    fit, start = FITS[name](ours), time.perf_counter()
    result, first = float(fit()), time.perf_counter() - start
    print(json.dumps([result, first, timed(FITS[name](ours))]))


def measure(name):
    sides = [True, False][: 1 + (name != "logit" or has("statsmodels"))]
    scripts = [f"from benchmarks.fits import time_one; time_one({name!r}, {x})" for x in sides]
    results, *fits = zip(*race_processes(scripts, rounds=7), strict=True)
    require_same(results)
    pairs = [(*seconds, np.nan)[:2] for seconds in fits]
    return [name, *(f"{x:.2f}" for ours, peer in pairs for x in (ours, peer, peer / ours))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(FITS))
    columns = [(f"{fit} fit, s", "the peer's", "times faster") for fit in ("first", "second")]
    table(["workload", *columns[0], *columns[1]], map(measure, parser.parse_args().names))


if __name__ == "__main__":
    main()
