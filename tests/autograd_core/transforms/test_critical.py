"""The second-derivative test."""

import numpy as np
import pytest

import autograd_core as ag

ORIGIN = np.zeros(2)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize(
    ("f", "x", "kind"),
    [
        (lambda p: p @ p, ORIGIN, "minimum"),
        (lambda p: p @ p, ORIGIN + 1e-7, "minimum"),
        (lambda p: p[0] ** 2 + 1e-9 * p[1] ** 2, ORIGIN, "minimum"),
        (lambda p: (1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2, [1, 1], "minimum"),
        (lambda p: (p["a"] - 1) ** 2 + p["b"] @ p["b"], {"a": 1.0, "b": ORIGIN}, "minimum"),
        (ag.sin, np.pi / 2, "maximum"),
        (ag.sin, np.float32(np.pi / 2), "maximum"),
        (lambda p: p @ p + 3 * p[0] * p[1], ORIGIN, "saddle"),
        (lambda p: p[0] * p[1] + p[2] ** 4, np.zeros(3), "saddle"),
        (lambda x: x**4, 0.0, "inconclusive"),
        (lambda x: x**3, 1e-9, "inconclusive"),
        (lambda x: x + ag.sin(x), np.pi, "inconclusive"),
        (lambda p: (0.1 * p[0] + 0.3 * p[1]) ** 2, ORIGIN, "inconclusive"),
        (lambda x: x * x - abs(x), 0.0, "inconclusive"),
        (ag.linalg.norm, ORIGIN, "inconclusive"),
        (lambda x: x, 0.0, "not critical"),
        (lambda x: x * x, 0.01, "not critical"),
        (lambda p: 1e9 * p[0] ** 2 + p[1], ORIGIN, "not critical"),
        (ag.sqrt, 0.0, "not critical"),
    ],
)
def test_kinds(f, x, kind, scale):
    with np.errstate(invalid="ignore"):
        assert ag.critical_point(lambda x: scale * f(x), x).kind == kind


def test_the_evidence_comes_with_the_verdict():
    found = ag.critical_point(lambda p: p @ p + 3 * p[0] * p[1], ORIGIN)
    assert found.hessian.tolist() == [[2, 3], [3, 2]]
    assert found.eigenvalues == pytest.approx([-1, 5])
    assert ag.critical_point(lambda x: x * x, 0.01, tol=0.1).kind == "minimum"
