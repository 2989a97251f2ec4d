"""Builds a graph from typed text. The text is parsed and checked, and never run as Python."""

from __future__ import annotations

import ast
import difflib
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from ... import ops
from ...engine.op import Op
from ...tensors.value import Value
from ..numbers import count

LONGEST = 400  # characters, which also bounds how deep an expression can be
OPERATORS = {ast.Add: ops.add, ast.Sub: ops.subtract, ast.Mult: ops.multiply}
OPERATORS |= {ast.Div: ops.divide, ast.Pow: ops.power}
CONSTANTS = {"pi": math.pi, "e": math.e}
FUNCTIONS = {
    name: op
    for name in ops.__all__
    if isinstance(op := getattr(ops, name), Op)
    and op.kind == "elementwise"
    and isinstance(op.rules, tuple)
    and None not in op.rules
}
FUNCTIONS |= {"ln": ops.log, "max": ops.maximum, "min": ops.minimum}

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# A number or a closing bracket, and then a name, a number or a bracket with no operator between.
IMPLIED_PRODUCT = re.compile(rf"(?<![\w.])((?>{NUMBER}))\s*(\w+|\()|(\))\s*(\w+|\()")


class ExpressionError(ValueError):
    """The text is not an expression that we can build."""


def parse_values(assignments: list[str]) -> dict[str, Value]:
    """Turn assignments such as `x=2` into named Values."""
    values = {}
    for assignment in assignments:
        name, _, digits = unicodedata.normalize("NFKC", assignment).partition("=")  # as ast does
        name = name.strip()
        try:
            number = float(digits.replace("−", "-"))
        except ValueError:
            number = None
        if number is None or not name.isidentifier():
            raise ExpressionError(f"expected a name and a number, as in x=2; got {assignment!r}.")
        if name in values:
            raise ExpressionError(f"{name} is given twice. Keep one value.")
        values[name] = Value(number, name=name)
    return values


def build(text: str, values: Mapping[str, Value]) -> Any:
    """The graph of `text`, which may use the names in `values`."""
    if len(text) > LONGEST:
        raise ExpressionError(
            f"the expression has {len(text):,} characters, and the limit is {LONGEST}. "
            "Write a longer one in Python, and call ag.draw."
        )
    # Replaced before parsing, because Python's own ^ binds more loosely than + does.
    source = text.strip().replace("^", "**").replace("−", "-").replace("×", "*")
    if match := IMPLIED_PRODUCT.search(source):
        left, right = filter(None, match.groups())
        raise ExpressionError(f"{match[0]!r} needs an operator. To multiply, write {left}*{right}.")
    try:
        tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise ExpressionError(
            f"cannot read {text!r}: {error.args[0]}. Write it like tanh(w*x + b)."
        ) from None
    result = _build(tree, values)
    if not isinstance(result, Value):
        raise ExpressionError(f"{text!r} has no variable. Use a name, and give it a value: x=2.")
    return result


def _build(tree: ast.expr, values: Mapping[str, Value]) -> Any:
    match tree:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return float(str(number))  # through text, a huge integer gives inf and not an error
        case ast.Name(name) if name in values:
            return values[name]
        case ast.Name(name) if name in CONSTANTS:
            return CONSTANTS[name]
        case ast.Name(name) if name in FUNCTIONS:
            raise ExpressionError(f"{name} is a function. Give it an argument: {name}(x).")
        case ast.Name(name):
            raise ExpressionError(f"{name} has no value. Add one after the expression: {name}=1.")
        case ast.UnaryOp(ast.UAdd(), operand):
            return _build(operand, values)
        case ast.UnaryOp(ast.USub(), operand):
            return -_build(operand, values)
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return OPERATORS[type(operator)](_build(left, values), _build(right, values))
        case ast.Call(ast.Name(name), args, []):
            return _function(name, len(args), values)(*[_build(arg, values) for arg in args])
    raise ExpressionError(
        f"{ast.unparse(tree)!r} is not allowed. Use numbers, names, + - * / ^, brackets and "
        "functions such as tanh(x)."
    )


def _function(name: str, arguments: int, values: Mapping[str, Value]) -> Op:
    if name in values and name not in FUNCTIONS:
        raise ExpressionError(f"{name} is a number, not a function. To multiply, write {name}*(…).")
    if name not in FUNCTIONS:
        close = difflib.get_close_matches(name, FUNCTIONS, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"Use {', '.join(sorted(FUNCTIONS))}."
        raise ExpressionError(f"unknown function {name}. {advice}")
    op = FUNCTIONS[name]
    assert isinstance(op.rules, tuple)
    if arguments != len(op.rules):
        example = ", ".join("xyz"[: len(op.rules)])
        raise ExpressionError(
            f"{name} takes {count(len(op.rules), 'argument')}, got {arguments}: {name}({example})."
        )
    return op
