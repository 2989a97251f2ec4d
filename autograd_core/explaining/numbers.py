"""Numbers and arrays as short text."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

SMALL = 3  # an array with at most this many columns, and one more row, is shown in full
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


def number(x: Any, digits: int = 4) -> str:
    """Write one number, with a real minus sign and a short exponent: `−1.5e−7`."""
    x = x if type(x) is float else np.asarray(x).item()
    return str(x).replace("-", "−") if isinstance(x, int) else _float_text(x, digits)


@lru_cache(4096)  # a walkthrough writes each number several times
def _float_text(x: float, digits: int) -> str:
    text = f"{x + 0.0:.{digits}g}"  # −0.0 + 0.0 is 0.0
    if "e" in text:
        mantissa, exponent = text.split("e")
        text = f"{mantissa}e{int(exponent)}"
    return text.replace("-", "−").replace("nan", "NaN")


def shape(x: Any) -> str:
    """Write the shape of an array: `4×3`."""
    return "×".join(map(str, np.shape(x)))


def is_summarised(x: Any) -> bool:
    """Whether x is an array that is shown by a summary, and not entry by entry."""
    if type(x) is float or not (x := np.asarray(x)).ndim:
        return False
    return x.ndim > 2 or not x.size or x.shape[-1] > SMALL or len(x) > SMALL + 1


def lines(x: Any) -> list[str]:
    """A number, the rows of a small array, or a summary of a large one."""
    if type(x) is float or not (x := np.asarray(x)).ndim:
        return [number(x)]
    if not is_summarised(x):
        return [f"[{', '.join(number(v, 3) for v in row)}]" for row in np.atleast_2d(x)]
    return [summary(x)]


def summary(x: Any) -> str:
    """Describe an array of any size in a word or two: `rms 0.05`."""
    if not x.size:
        return "empty"
    if x.dtype == bool:
        return f"{x.sum():,} true"
    if bad := np.count_nonzero(~np.isfinite(x)):
        return f"{bad:,} not finite"
    if x.dtype.kind != "f":
        return f"{number(x.min())} to {number(x.max())}"
    return f"rms {number(magnitude(x), 2)}"


def block(x: Any) -> str:
    """Like `line`, but each row of a small matrix is on a line of its own."""
    if type(x) is float:
        return _float_text(x, 4)
    return line(x) if is_summarised(x) else "\n".join(lines(x))


def line(x: Any) -> str:
    """`lines` on one line, with the shape if the entries do not show it."""
    text = " ".join(lines(x))
    if is_summarised(x):
        return f"({shape(x)}, {text})"
    return f"[{text}]" if np.ndim(x) == 2 else text


def magnitude(x: Any) -> float:
    """The root mean square of the entries: their typical size. It does not overflow."""
    x = np.abs(np.asarray(x, float))
    top = float(x.max(initial=0))
    return top * float(np.sqrt(np.mean((x / top) ** 2))) if 0 < top < np.inf else top


def subscript(n: int) -> str:
    """Write a whole number as a subscript: `₁₂`."""
    return str(n).translate(SUBSCRIPTS)


def plain_digits(name: str) -> str:
    """Replace subscripts by ordinary digits: `w₁₂` gives `w12`."""
    return name.translate(DIGITS)


def count(n: int, noun: str) -> str:
    """Write a number of things: `1 op`, `1,200 ops`, `3 boxes`."""
    ending = "" if n == 1 else "es" if noun.endswith("x") else "s"
    return f"{n:,} {noun}{ending}"
