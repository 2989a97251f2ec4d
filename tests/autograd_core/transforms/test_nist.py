"""NIST's nonlinear regression problems, solved by SciPy with our Jacobian."""

from pathlib import Path

import numpy as np
import pytest
from numpy import arctan, exp, pi
from scipy.optimize import least_squares

import autograd_core as ag

FOLDER = Path(__file__).parents[4] / "shared" / "data" / "nist"


def polynomial(coefficients, x):
    return sum(c * x**n for n, c in enumerate(coefficients))


def bump(b, x):
    return b[0] * exp(-((x - b[1]) ** 2) / b[2] ** 2)


MODELS = {
    "Chwirut1": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1": lambda b, x: b[0] * exp(-b[1] * x) + bump(b[2:5], x) + bump(b[5:], x),
    "Kirby2": lambda b, x: polynomial(b[:3], x) / polynomial([1, *b[3:]], x),
    "Lanczos3": lambda b, x: exp(-np.outer(x, b[1::2])) @ b[::2],
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Nelson": lambda b, x1, x2: b[0] - b[1] * x1 * exp(-b[2] * x2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
    "Thurber": lambda b, x: polynomial(b[:4], x) / polynomial([1, *b[4:]], x),
}


@pytest.mark.skipif(not FOLDER.is_dir(), reason="the NIST data are not beside the checkout")
@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", MODELS)
def test_certified_values_to_four_digits(name, start):
    lines = (FOLDER / f"{name}.dat").read_text().splitlines()
    table = np.array([line.split()[2:] for line in lines[40:60] if " = " in line], float)
    y, *x = np.loadtxt(lines[60:]).T

    def residuals(b):
        return MODELS[name](b, *x) - (np.log(y) if name == "Nelson" else y)

    tolerances = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": 10_000}
    with np.errstate(all="ignore"):  # trial steps may overflow
        fit = least_squares(
            residuals, table[:, start], ag.jacobian(residuals), method="trf", **tolerances
        )
    np.testing.assert_allclose(fit.x, table[:, 2], rtol=1e-4)
