"""Writes an expression in three styles: Python, mathematics as on a slide, and LaTeX."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import numbers
from ..entries import USERS_OP
from .symbols import Symbol

PYTHON, SLIDE, LATEX = range(3)

# Levels of precedence, from 0 to 7. In a template, {0:4} puts brackets around an argument whose
# level is below 4. {0:4+} also puts them around one that starts with a minus sign.
COMPARISON, LOGIC, SUM, MATMUL, SIGN, PRODUCT, POWER, ATOM = range(8)

# name: (level, Python, slide, LaTeX). None, or no entry, means name(arguments).
FORMS: dict[str, tuple[int, str | None, str | None, str | None]] = {
    "add": (SUM, "{0:2} + {1:2+}", "{0:2} + {1:2+}", "{0:2} + {1:2+}"),
    "subtract": (SUM, "{0:2} - {1:3+}", "{0:2} − {1:3+}", "{0:2} - {1:3+}"),
    "negative": (SIGN, "-{0:3+}", "−{0:3+}", "-{0:3+}"),
    "multiply": (PRODUCT, "{0:4} * {1:5+}", "{0:4} × {1:5+}", r"{0:4} \, {1:5+}"),
    "times_number": (PRODUCT, "{0:4} * {1:5+}", "{0:4} × {1:5+}", r"{0:4} \cdot {1:5+}"),
    "times_array": (PRODUCT, "{0:4} * {1:5+}", "{0:4} ⊙ {1:5+}", r"{0:4} \odot {1:5+}"),
    "divide": (PRODUCT, "{0:4} / {1:6}", "{0:4} / {1:6}", r"\frac{{{0}}}{{{1}}}"),
    "power": (POWER, "{0:7}**{1:7}", "{0:7}^{1:7}", "{0:7}^{{{1}}}"),
    "square": (POWER, "{0:7}**2", "{0:7}²", "{0:7}^{{2}}"),
    "quotient": (PRODUCT, None, "{0:4} / {1:6}", None),
    "sqrt": (POWER, None, "√{0:7}", r"\sqrt{{{0}}}"),
    "abs": (ATOM, None, "|{0}|", r"\left|{0}\right|"),
    "sigmoid": (ATOM, None, "σ({0})", r"\sigma\left({0}\right)"),
    "matmul": (MATMUL, "{0:6} @ {1:6}", "{0:6} @ {1:6}", r"{0:6} \, {1:6}"),
    "matmul_t": (MATMUL, "{0:6} @ {1:7}.T", "{0:6} @ {1:7}ᵀ", r"{0:6} \, {1:7}^{{\top}}"),
    "matrix_t": (POWER, "{0:7}.T", "{0:7}ᵀ", r"{0:7}^{{\top}}"),
    "less": (COMPARISON, "{0:2} < {1:2}", "{0:2} < {1:2}", "{0:2} < {1:2}"),
    "greater": (COMPARISON, "{0:2} > {1:2}", "{0:2} > {1:2}", "{0:2} > {1:2}"),
    "less_equal": (COMPARISON, "{0:2} <= {1:2}", "{0:2} ≤ {1:2}", r"{0:2} \leq {1:2}"),
    "greater_equal": (COMPARISON, "{0:2} >= {1:2}", "{0:2} ≥ {1:2}", r"{0:2} \geq {1:2}"),
    "equal": (COMPARISON, "{0:2} == {1:2}", "{0:2} == {1:2}", "{0:2} = {1:2}"),
    "not_equal": (COMPARISON, "{0:2} != {1:2}", "{0:2} ≠ {1:2}", r"{0:2} \neq {1:2}"),
    "logical_and": (LOGIC, "{0:7} & {1:7}", "{0:7} and {1:7}", r"{0:7} \wedge {1:7}"),
    "logical_or": (LOGIC, "{0:7} | {1:7}", "{0:7} or {1:7}", r"{0:7} \vee {1:7}"),
    "logical_not": (LOGIC, None, "not {0:7}", r"\neg {0:7}"),
    # [condition] is 1 where the condition holds, and 0 elsewhere.
    "indicator": (ATOM, "where({1}, 1, 0)", "[{1}]", r"\left[{1}\right]"),
    "keep": (PRODUCT, "where({1}, {0}, 0)", "{0:4} × [{1}]", r"{0:4} \, \left[{1}\right]"),
    "keep_array": (PRODUCT, "where({1}, {0}, 0)", "{0:4} ⊙ [{1}]", r"{0:4} \odot \left[{1}\right]"),
    "sidestep": (ATOM, "where({1}, 1, {0})", "where({1}, 1, {0})", None),
    "outer": (MATMUL, None, None, r"{0:6} \, {1:7}^{{\top}}"),
    "column": (ATOM, "{0:7}[:, None]", "{0:7}[:, None]", "{0:7}"),
    "defined_as": (COMPARISON, "{0}", "{0}", "{0}"),
    "log_sigmoid": (ATOM, None, "log σ({0})", r"\log\sigma\left({0}\right)"),
    "one_hot": (ATOM, None, "onehot({0})", r"\operatorname{{onehot}}\left({0}\right)"),
    "broadcast_to": (ATOM, None, "broadcast({0})", None),
    "inv": (POWER, None, "{0:7}⁻¹", "{0:7}^{{-1}}"),
    "pick": (ATOM, None, "{0:7}[{1}]", r"{0:7}\left[{1}\right]"),
    "place": (PRODUCT, None, "{0:4} × onehot({1})", r"{0:4} \, \operatorname{{onehot}}({1})"),
}

LETTERS = {"weight": "W", "bias": "b"}
LATEX_ESCAPES = {c: "\\" + c for c in "#$%&_{} "} | {"\\": r"\backslash ", "^": r"\wedge "}
LATEX_ESCAPES |= {"~": r"\sim ", "\n": r"\ "}
GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|"
    "upsilon|phi|chi|psi|omega|Gamma|Delta|Theta|Lambda|Xi|Pi|Sigma|Phi|Psi|Omega"
)


@dataclass(slots=True)
class Written:
    """An expression's text. It adds brackets when a template asks for a higher level."""

    text: str
    style: int
    level: int = ATOM

    def __format__(self, spec: str) -> str:
        two_signs = spec.endswith("+") and self.text.startswith(("-", "−"))
        if self.level >= int(spec[:1] or 0) and not two_signs:
            return self.text
        return rf"\left({self.text}\right)" if self.style == LATEX else f"({self.text})"


def write_name(name: str, style: int) -> Written:
    return Written(_latex_name(name) if style == LATEX else name, style)


def write_number(x: Any, style: int) -> Written:
    if isinstance(x, bool):
        return Written(rf"\mathrm{{{x}}}" if style == LATEX else str(x), style)
    level = SIGN if x < 0 else ATOM
    if style == SLIDE:
        return Written(numbers.number(x), style, level)
    if style == PYTHON:  # every digit, so that the text evaluates to the same number
        return Written(repr(x + 0).removesuffix(".0"), style, level)
    if not math.isfinite(x):
        return Written(
            str(x).replace("inf", r"\infty").replace("nan", r"\mathrm{NaN}"), style, level
        )
    mantissa, e, exponent = f"{x:.6g}".partition("e")
    if e:
        return Written(rf"{mantissa} \times 10^{{{int(exponent)}}}", style, min(level, PRODUCT))
    return Written(mantissa, style, level)


def write_call(x: Symbol, args: Sequence[Written], style: int) -> Written:
    """Write the outermost op of x, given the texts of its arguments."""
    name = _variant(x, args)
    level, *templates = FORMS.get(name, (ATOM, None, None, None))
    template = templates[style]
    if isinstance(template, str):
        is_call = template.startswith("where(")
        return Written(template.format(*args), style, ATOM if is_call else level)
    if name == "getitem":
        return Written(f"{args[0]:7}[{_index(x.settings['pattern'], args[1:], style)}]", style)

    texts = [arg.text for arg in args]
    if name == "broadcast_to" and x.args[0].constant in (0, 1):
        name, texts = "ones" if x.args[0].constant else "zeros", []
    if style == SLIDE and len(texts) > 4:
        texts = [texts[0], "…", texts[-1]]
    if name in ("stack", "concatenate"):
        texts = [f"[{', '.join(texts)}]"]
    elif name in ("scatter", "put"):
        count = 1 if name == "scatter" else 2  # of the inputs before the index arrays
        texts = [*texts[:count], f"at=[{_index(x.settings['pattern'], args[count:], style)}]"]
    name = name.removeprefix(USERS_OP)
    for key, value in _settings(x).items():
        setting = f"{key}={value}"
        texts.append(rf"\mathrm{{{_escaped(setting)}}}" if style == LATEX else setting)
    if style == LATEX:
        return Written(rf"\operatorname{{{_escaped(name)}}}\left({', '.join(texts)}\right)", style)
    return Written(f"{name}({', '.join(texts)})", style)


def write(x: Symbol, style: int) -> Written:
    """Write the whole of a small expression, such as one rule."""
    if x.name is not None:
        return write_name(x.name, style)
    if x.head is None:
        return write_name("array", style) if x.shape else write_number(x.value, style)
    return write_call(x, [write(arg, style) for arg in x.args], style)


def _variant(x: Symbol, args: Sequence[Written]) -> str:
    """The entry of FORMS for x, which may depend on its arguments."""
    assert x.head is not None
    match x.head, x.args:
        case "multiply", (a, b) if a.shape and b.shape:
            return "times_array"
        case "multiply", (_, _) if f"{args[1]:5+}"[:1].isdigit():
            return "times_number"
        case "power", (_, exponent) if exponent.constant == 2:
            return "square"
        case "transpose", _ if x.settings.get("axes") == (1, 0):
            return "matrix_t"
        case "reshape", (vector,) if vector.ndim == 1 and x.shape == (*vector.shape, 1):
            return "column"
        case "root", _:
            return "sqrt"
        case "keep", (kept, mask):
            arrays = kept.shape and mask.shape
            return "indicator" if kept.constant == 1 else "keep_array" if arrays else "keep"
    return x.head


def _settings(x: Symbol) -> dict[str, Any]:
    """The op's keywords as a user would pass them, without the default values."""
    settings = {k: v for k, v in x.settings.items() if k != "pattern" and v is not False}
    axis, ndim = settings.get("axis"), x.args[0].ndim
    if isinstance(axis, tuple):
        is_softmax = x.head in ("softmax", "log_softmax")
        if axis == ((ndim - 1,) if is_softmax else tuple(range(ndim))):
            del settings["axis"]
        elif len(axis) == 1:
            settings["axis"] = axis[0]
    return {k: repr(v) if isinstance(v, str) else v for k, v in settings.items()}


def _index(pattern: tuple[Any, ...], arrays: Sequence[Written], style: int) -> str:
    remaining = iter(arrays)

    def part(p: Any) -> str:
        if isinstance(p, slice):
            bounds = (p.start, p.stop) if p.step is None else (p.start, p.stop, p.step)
            return ":".join("" if n is None else str(n) for n in bounds)
        if p is None and style == LATEX:
            return r"\mathrm{None}"
        return next(remaining).text if isinstance(p, str) else "..." if p is ... else str(p)

    return ", ".join(map(part, pattern)) or "()"


def _escaped(text: str) -> str:
    return "".join(LATEX_ESCAPES.get(c, c) for c in text)


def _latex_name(name: str) -> str:
    """w12, w_in, θ₁ and theta1 get their subscripts and Greek letters. The rest stays literal."""
    *path, last = name.split(".")
    if path and last in LETTERS:
        return rf"{LETTERS[last]}_{{\mathrm{{{_escaped('.'.join(path))}}}}}"
    if "." in name.strip("."):
        return ".".join(map(_latex_name, name.split(".")))
    parts = re.fullmatch(r"([^\W\d_]+?)(?:_([^\W_]+)|(\d+))?", unicodedata.normalize("NFKC", name))
    if parts is None:
        return rf"\mathrm{{{_escaped(name)}}}"
    stem, subscript = parts[1], parts[2] or parts[3]
    if len(stem) == 1 and unicodedata.name(stem, "").startswith("GREEK"):
        spelled = unicodedata.name(stem).split()[-1].replace("LAMDA", "LAMBDA")
        spelled = spelled.title() if stem.isupper() else spelled.lower()
        stem = spelled if GREEK.fullmatch(spelled) else stem
    if len(stem) > 1:
        stem = "\\" + stem if GREEK.fullmatch(stem) else rf"\mathrm{{{stem}}}"
    return f"{stem}_{{{subscript}}}" if subscript else stem
