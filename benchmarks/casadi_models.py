"""The scalar loops of models.py in CasADi. A step is written with SX, and `mapaccum` repeats it.

Each function takes the arguments of our model, and returns the loss as an expression, the symbols
of the parameters and of the data, and the values of those two.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import casadi as ca
import numpy as np


def _repeated(step, state, row, p, start, values, data):
    """The sum of a step's second result over the rows of the data."""
    steps = ca.Function("step", [state, row, p], step).mapaccum(len(data))
    p, rows = ca.MX.sym("p", len(values)), ca.MX.sym("rows", row.numel(), len(data))
    return ca.sum2(steps(start, rows, ca.repmat(p, 1, len(data)))[1]), [p, rows], [values, data]


def ode(rates, observed):
    z, seen, p = ca.SX.sym("z", 2), ca.SX.sym("seen", 2), ca.SX.sym("p", 4)

    def slope(z):
        meetings = z[0] * z[1]
        return ca.vertcat(p[0] * z[0] - p[1] * meetings, p[3] * meetings - p[2] * z[1])

    dt, k1 = 10 / len(observed), slope(z)
    k2 = slope(z + dt / 2 * k1)
    k3 = slope(z + dt / 2 * k2)
    new = z + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(z + dt * k3))
    return _repeated([new, ca.sumsqr(new - seen)], z, seen, p, [1.0, 0.5], rates, observed)


def garch(values, returns):
    variance, r, p = ca.SX.sym("variance"), ca.SX.sym("r"), ca.SX.sym("p", 3)
    step = [p[0] + p[1] * r**2 + p[2] * variance, (ca.log(variance) + r**2 / variance) / 2]
    return _repeated(step, variance, r, p, returns.var(), values, returns)


def kalman(named, observations):
    state, y, p = ca.SX.sym("state", 20), ca.SX.sym("y", 2), ca.SX.sym("p", 30)
    drift, look, move, noise = ca.vertsplit(p, [0, 4, 12, 28, 30])  # in the order of their names
    move, look = ca.reshape(move, 4, 4).T, ca.reshape(look, 4, 2).T
    mean = move @ state[:4]
    cov = move @ ca.reshape(state[4:], 4, 4) @ move.T + ca.diag(ca.exp(drift))
    error, spread = y - look @ mean, look @ cov @ look.T + ca.diag(ca.exp(noise))
    gain = ca.solve(spread, look @ cov).T
    surprise = ca.log(ca.det(spread)) + ca.dot(error, ca.solve(spread, error))
    step = [ca.vertcat(mean + gain @ error, ca.vec(cov - gain @ look @ cov)), surprise / 2]
    start = np.concatenate([np.zeros(4), np.eye(4).ravel()])
    values = np.concatenate([named[name].ravel() for name in sorted(named)])
    return _repeated(step, state, y, p, start, values, observations)


def calls(name, args):
    """CasADi's interpreter, and its C if there is a compiler. Each returns value and gradient."""
    loss, symbols, values = globals()[name](*args)
    f = ca.Function(name, symbols, [loss, ca.gradient(loss, symbols[0])])
    return [_through_buffer(each, values) for each in (f, *_in_c(f))]


def _in_c(f):
    if not shutil.which("cc"):
        return []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        generator, library = ca.CodeGenerator(f.name()), str(Path(folder, "code.so"))
        generator.add(f)
        source = generator.generate(f"{folder}/")
        flags = ["-O2", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", library, "-lm"], check=True)
        return [ca.external(f.name(), library)]


def _through_buffer(f, values):
    """Call f on arrays where they lie, which is its fastest form."""
    buffer, evaluate = f.buffer()
    results = np.zeros(1), np.zeros(len(values[0]))
    for i, (given, result) in enumerate(zip(values, results, strict=True)):
        buffer.set_arg(i, memoryview(given))
        buffer.set_res(i, memoryview(result))

    def call(_alive=(buffer, values)):
        evaluate()
        return results

    return call
