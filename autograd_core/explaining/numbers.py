"""Numbers and arrays as short text."""

from __future__ import annotations

from typing import Any

import numpy as np

SMALL = 3  # an array with at most this many columns, and one more row, is shown in full
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def number(x: Any, digits: int = 4) -> str:
    """One number with a real minus sign and no padding in its exponent."""
    x = x if type(x) is float else np.asarray(x).item()
    if isinstance(x, int):
        return str(x).replace("-", "−")
    mantissa, e, exponent = f"{x + 0.0:.{digits}g}".partition("e")  # −0.0 + 0.0 is 0.0
    return (
        (f"{mantissa}e{int(exponent)}" if e else mantissa).replace("-", "−").replace("nan", "NaN")
    )


def shape(x: Any) -> str:
    return "×".join(map(str, np.shape(x)))


def is_summarised(x: Any) -> bool:
    x = np.asarray(x)
    return x.ndim > 2 or not x.size or (x.ndim > 0 and (x.shape[-1] > SMALL or len(x) > SMALL + 1))


def lines(x: Any) -> list[str]:
    """A number, the rows of a small array, or a summary of a large one."""
    if type(x) is float or not (x := np.asarray(x)).ndim:
        return [number(x)]
    if not is_summarised(x):
        return [f"[{', '.join(number(v, 3) for v in row)}]" for row in np.atleast_2d(x)]
    return [summary(x)]


def summary(x: Any) -> str:
    """An array of any size in a word or two."""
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
    return line(x) if type(x) is float or is_summarised(x) else "\n".join(lines(x))


def line(x: Any) -> str:
    """`lines` on one line, with the shape if the entries do not show it."""
    if type(x) is float:
        return number(x)
    text = " ".join(lines(x))
    if is_summarised(x):
        return f"({shape(x)}, {text})"
    return f"[{text}]" if np.ndim(x) == 2 else text


def magnitude(x: Any) -> float:
    """The root mean square of the entries: their typical size, whatever their number."""
    x = np.abs(np.asarray(x, float))
    top = float(x.max(initial=0))
    return top * float(np.sqrt(np.mean((x / top) ** 2))) if 0 < top < np.inf else top


def subscript(n: int) -> str:
    return str(n).translate(SUBSCRIPTS)


def plain_digits(name: str) -> str:
    return name.translate({lowered: digit for digit, lowered in SUBSCRIPTS.items()})


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
