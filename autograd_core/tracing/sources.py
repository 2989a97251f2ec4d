"""Tells a function's globals from the attributes that it uses, by its source text.

Python lists both in `co_names`. So `self.loss` would also tie a program to a global `loss`.
"""

from __future__ import annotations

import ast
import linecache
import re
from functools import lru_cache
from types import CodeType

from .known import ORIGINALS


def attributes_only(code: CodeType, names: set[str]) -> set[str]:
    """Which of these names the code uses only after a dot. Empty unless we have its source."""
    code = ORIGINALS.get(id(code), code)
    source = linecache.getlines(code.co_filename)
    lines = [line for _, _, line in code.co_lines() if line] or [1]
    first, last = min(lines), max(lines)
    if names.isdisjoint(re.findall(r"\.\s*(\w+)", "".join(source[first - 1 : last]))):
        return set()  # the usual case, and a long file takes long to parse
    codes, statements = _compiled("".join(source))
    if code not in codes:  # the file has been edited since
        return set()
    around = [x for x in statements if x.lineno <= last and first <= (x.end_lineno or last)]
    nodes = [node for statement in around for node in ast.walk(statement)]
    used = [node for node in nodes if first <= getattr(node, "lineno", 0) <= last]
    attributes = {node.attr for node in used if isinstance(node, ast.Attribute)}
    return (names & attributes) - {node.id for node in used if isinstance(node, ast.Name)}


@lru_cache(maxsize=16)
def _compiled(source: str) -> tuple[set[CodeType], list[ast.stmt]]:
    """The code of every function in a source text, and its statements. Nothing is run."""
    try:
        tree = ast.parse(source)
        codes = [compile(tree, "<source>", "exec", dont_inherit=True)]
    except SyntaxError:
        return set(), []
    for code in codes:  # the list grows as we go
        codes += [x for x in code.co_consts if isinstance(x, CodeType)]
    return set(codes), tree.body
