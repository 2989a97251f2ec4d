"""exp, log and their relatives on whole vectors, within 4 ulp and with NumPy's infs and NaNs.

Each takes out a power of two, which a float's exponent field holds for free, and sums a short
Taylor series for the small remainder. The exception is tanh in float32, which is within 5 ulp.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .assembly import Vector

# ln 2 in two parts. The first has few bits, so its product with an exponent is exact.
LN2_HIGH, LN2_LOW = 355 / 512, -2.1219444005469058e-4
# tanh(x) / x as a ratio of polynomials in x², fitted for the least relative error up to 9.02.
TANH_ABOVE = (1, 0.13382687, 0.0034974576, 2.063582e-05, 1.3384287e-08)
TANH_BELOW = (1, 0.46716008, 0.02588436, 0.00032885172, 7.7902473e-07)


def _integers(x: Vector) -> np.dtype[Any]:
    return np.dtype(f"i{x.dtype.itemsize}")


def polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.times_plus(x, coefficient)
    return result


def clamp(x: Vector, low: float, high: float) -> Vector:
    x = (x < low).choose(low, x)  # a NaN fails both comparisons, and stays
    return (x > high).choose(high, x)


def _split_exp(x: Vector, factors: int) -> tuple[Vector, Vector]:
    """Write exp(x) as 2ⁿ(1 + p), with a small p. Returns an integer that holds n, and p.

    Its lowest bits are the sum of the exponent fields of so many `factors` of 2ⁿ.
    """
    # Adding a number this large rounds away the fraction, and leaves n in the lowest bits.
    info = np.finfo(x.dtype)
    large = 1.5 * 2.0**info.nmant + factors * (info.maxexp - 1)
    shifted = x.times_plus(1 / math.log(2), large)
    n = shifted - large
    r = n.times_plus(-LN2_LOW, n.times_plus(-LN2_HIGH, x))  # |r| ≤ ln 2 / 2
    degree = 7 if x.dtype.itemsize == 4 else 13
    series = polynomial(r, [1 / math.factorial(k) for k in range(2, degree + 1)])
    return shifted.reinterpret(_integers(x)), (r * r).times_plus(series, r)


def _with_exponent(field: Vector, dtype: np.dtype[Any]) -> Vector:
    """The power of two whose exponent field is the lowest bits of this integer."""
    return (field << np.finfo(dtype).nmant).reinterpret(dtype)


def exp(x: Vector) -> Vector:
    limit = -math.log(np.finfo(x.dtype).smallest_subnormal) + 2
    is_zero = x < -limit  # as for a masked score. A product that underflows would be slow
    # With 2ⁿ as two factors, the result overflows and underflows as the true one does.
    fields, p = _split_exp(is_zero.choose(0, (x > limit).choose(limit, x)), factors=2)
    first = _with_exponent(half := fields >> 1, x.dtype)
    return is_zero.choose(0, first.times_plus(p, first) * _with_exponent(fields - half, x.dtype))


def moderate_expm1(x: Vector) -> Vector:
    field, p = _split_exp(x, factors=1)
    scale = _with_exponent(field, x.dtype)
    return scale.times_plus(p, scale - 1)


def expm1(x: Vector) -> Vector:
    # Past ±40 either the 1 or the exponential is lost in rounding.
    return (x > 40).choose(exp(x), moderate_expm1(clamp(x, -40, 40)))


def tanh(x: Vector) -> Vector:
    if x.dtype.itemsize == 4:  # the hot spot of many small networks
        x = clamp(x, -9.02, 9.02)
        square = x * x
        return clamp(x * polynomial(square, TANH_ABOVE) / polynomial(square, TANH_BELOW), -1, 1)
    doubled = abs(x) * 2
    t = moderate_expm1((doubled > 40).choose(40, doubled))
    return (t / (t + 2)).intrinsic("copysign", x)


def log(x: Vector) -> Vector:
    info, integers = np.finfo(x.dtype), _integers(x)
    subnormal = x < float(info.tiny)
    bits = subnormal.choose(x * 2.0**info.nmant, x).reinterpret(integers)
    # x = 2ⁿ(1 + f), with 1 + f between √½ and √2.
    n = (bits - x.like(math.sqrt(0.5)).reinterpret(integers)) >> info.nmant
    f = (bits - (n << info.nmant)).reinterpret(x.dtype) - 1
    exponent = n.cast(np.dtype("int32")).cast(x.dtype)
    exponent = subnormal.choose(exponent - info.nmant, exponent)
    # log(1 + f) = 2 artanh(s) = 2s + 2s³/3 + …, and 2s = f − sf.
    s = f / (f + 2)
    terms = 4 if x.dtype.itemsize == 4 else 10
    rest = s * s * polynomial(s * s, [2 / (2 * k + 3) for k in range(terms)])
    result = exponent.times_plus(LN2_HIGH, exponent.times_plus(LN2_LOW, s.times_plus(rest - f, f)))
    result = (x < math.inf).choose(result, x)
    return (x <= 0).choose(x.equals(0).choose(x.like(-math.inf), math.nan), result)


def log1p(x: Vector) -> Vector:
    rounded = x + 1
    lost = (x - (rounded - 1)) / rounded  # what rounding took from the logarithm, to first order
    return log(rounded) + ((rounded > 0) & (rounded < math.inf)).choose(lost, 0)


def sigmoid(x: Vector) -> Vector:
    small = exp(-abs(x))
    return (x >= 0).choose(1, small) / (small + 1)


def softplus(x: Vector) -> Vector:
    return (x < 0).choose(0, x) + log1p(exp(-abs(x)))
