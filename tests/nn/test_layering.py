"""nn is built as a user's library would be. import-linter checks modules, and this the names."""

import ast
from functools import cache
from pathlib import Path

import autograd_core as ag
import nn


@cache
def nodes(package):
    kinds = (ast.Attribute, ast.ClassDef, ast.ImportFrom)
    return [
        (path.name, node)
        for path in Path(package.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, kinds)
    ]


def private_names(package):
    """The private attributes that the package defines, on any of its classes."""
    found = set()
    for _, node in nodes(package):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if getattr(node.value, "id", None) in ("self", "cls"):
                found.add(node.attr)
        elif isinstance(node, ast.ClassDef):
            for line in node.body:
                named = [line, getattr(line, "target", None), *getattr(line, "targets", ())]
                found |= {getattr(x, "name", None) or getattr(x, "id", "") for x in named}
    return {name for name in found if name.startswith("_") and not name.endswith("__")}


def test_nn_touches_no_private_attribute_of_the_core():
    theirs = private_names(ag) - private_names(nn) - {"_replace"}  # a NamedTuple has that too
    assert {"_data", "_node"} <= theirs
    used = {(file, n.attr) for file, n in nodes(nn) if isinstance(n, ast.Attribute)}
    assert {(file, name) for file, name in used if name in theirs} == set()


def test_nn_takes_only_exported_names_from_the_core():
    exported = {"autograd_core": [*ag.__all__, "extend", "ops"]}
    exported["autograd_core.extend"] = ag.extend.__all__
    taken = [
        (file, node.module, alias.name)
        for file, node in nodes(nn)
        if isinstance(node, ast.ImportFrom) and node.module in exported
        for alias in node.names
    ]
    assert taken and [x for x in taken if x[2] not in exported[x[1]]] == []
