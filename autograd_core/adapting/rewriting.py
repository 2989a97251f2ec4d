"""Makes a copy of a function's code in which each call asks us first.

    y = np.asarray(x)     becomes     y = hooks.callee(np.asarray)(x)

The call itself stays in the user's function and on the user's line, so `super()` and tracebacks
work as before. `hooks` is a constant of the new code, so no name is added to the user's module.
The source is used only if compiling it gives exactly the code that the function has now.
"""

from __future__ import annotations
import __future__

import ast
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

from ..tracing.known import ORIGINALS

HOOKS = "<the hooks of ag.adapt>"  # stands for them until the code has been compiled


def rewritten(code: CodeType, names: dict[str, Any], hooks: type) -> CodeType | str:
    """The new code for a function whose globals are `names`, or the reason why there is none."""
    file = code.co_filename
    linecache.checkcache(file)
    lines = tuple(linecache.getlines(file, names))
    if not lines:
        return "its source cannot be found. Define it in a file or in a notebook's cell."
    flags = code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        whole, spans = _compiled_file(lines, file, flags)
        spans = [(first, last) for first, last in spans if first <= code.co_firstlineno <= last]
        alone, new = _compiled_lines(lines, file, flags, spans[0][0], spans[-1][1])
    except (SyntaxError, IndexError):  # the file has been edited
        pass
    else:
        for module in (whole, alone):  # a notebook compiles each statement alone
            if code in (old := _namesakes(module, code)):
                return _linked(_namesakes(new, code)[old.index(code)], code, hooks)
    return "its source no longer matches the code that runs. Reload its module, or restart Python."


@lru_cache(maxsize=32)
def _compiled_file(lines: tuple[str, ...], file: str, flags: int) -> tuple[CodeType, list[Any]]:
    """A file's code, which is never run, and the first and last line of each statement in it."""
    tree = ast.parse("".join(lines), file)
    spans = [
        (min(part.lineno for part in (x, *getattr(x, "decorator_list", ()))), x.end_lineno)
        for x in tree.body
    ]
    return compile(tree, file, "exec", flags, dont_inherit=True), spans


@lru_cache(maxsize=32)
def _compiled_lines(
    lines: tuple[str, ...], file: str, flags: int, first: int, last: int
) -> tuple[CodeType, CodeType]:
    """The code of some whole statements: as they are, and rewritten."""
    tree = ast.parse("\n" * (first - 1) + "".join(lines[first - 1 : last]), file)
    before = compile(tree, file, "exec", flags, dont_inherit=True)
    tree = ast.fix_missing_locations(_Rewriter().visit(tree))
    return before, compile(tree, file, "exec", flags, dont_inherit=True)


def _inner(code: CodeType) -> list[CodeType]:
    return [x for x in code.co_consts if isinstance(x, CodeType)]


def _all_inner(code: CodeType) -> Iterator[CodeType]:
    for inner in _inner(code):
        yield inner
        yield from _all_inner(inner)


def _namesakes(module: CodeType, code: CodeType) -> list[CodeType]:
    """The functions with this one's name and first line. Lambdas may share both."""
    place = code.co_qualname, code.co_firstlineno
    return [x for x in _all_inner(module) if (x.co_qualname, x.co_firstlineno) == place]


def _linked(new: CodeType, original: CodeType, hooks: type) -> CodeType:
    """The new code with the hooks in it, and likewise the functions that it defines."""
    pairs = zip(_inner(new), _inner(original), strict=True)
    inner = (_linked(copy, old, hooks) for copy, old in pairs)
    constants = [hooks if type(x) is str and x == HOOKS else x for x in new.co_consts]
    new = new.replace(co_consts=tuple(next(inner) if type(x) is CodeType else x for x in constants))
    ORIGINALS[id(new)] = original
    return new


def _hook(name: str, place: ast.AST, *args: ast.expr) -> ast.Call:
    """`hooks.name(*args)`, at a place in the source."""
    function = ast.Attribute(ast.Constant(HOOKS), name, ast.Load())
    return ast.copy_location(ast.Call(function, list(args), []), place)


def _checked(test: ast.expr, raises_if: bool) -> ast.expr:
    """A condition with `checked` around each part that is enough to raise the error."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test.operand = _checked(test.operand, not raises_if)
    elif isinstance(test, ast.BoolOp):  # if its last part is reached, that part decides
        first = 0 if isinstance(test.op, ast.Or if raises_if else ast.And) else -1
        test.values[first:] = [_checked(part, raises_if) for part in test.values[first:]]
    elif not isinstance(test, ast.Constant):
        return _hook("checked", test, test, ast.Constant(raises_if))
    return test


def _local_names(function: ast.FunctionDef) -> set[str]:
    """The names that surely belong to this function, and not to one around it."""
    names = {x.arg for x in ast.walk(function.args) if isinstance(x, ast.arg)}
    nodes: list[ast.AST] = list(function.body)
    for node in nodes:  # the list grows as we go
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.comprehension):
            nodes += ast.iter_child_nodes(node)
    shared = [x.names for x in nodes if isinstance(x, ast.Global | ast.Nonlocal)]
    return names.difference(*shared)


class _Rewriter(ast.NodeTransformer):
    """Each method says what one kind of syntax becomes. See `Hooks` in calls.py."""

    locals: frozenset[str] | set[str] = frozenset()

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        outer = self.locals
        self.locals = _local_names(node) if isinstance(node, ast.FunctionDef) else set()
        self.generic_visit(node)
        self.locals = outer
        return node

    visit_ClassDef = visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """`f(x)` becomes `callee(f)(x)`."""
        self.generic_visit(node)
        node.func = _hook("callee", node, node.func)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """`a @ b` becomes `product(a, b)`."""
        self.generic_visit(node)
        is_product = isinstance(node.op, ast.MatMult)
        return _hook("product", node, node.left, node.right) if is_product else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """`np.r_[a, b]` becomes `indexed(np.r_)[a, b]`."""
        self.generic_visit(node)
        if getattr(node.value, "attr", getattr(node.value, "id", None)) in ("r_", "c_"):
            node.value = _hook("indexed", node, node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """`x.flags` becomes `plain(x).flags`."""
        self.generic_visit(node)
        if node.attr in ("flags", "strides", "itemsize", "nbytes"):
            node.value = _hook("plain", node, node.value)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        """`if x: raise ...` becomes `if checked(x, True): raise ...`."""
        self.generic_visit(node)
        *start, last = node.body
        if isinstance(last, ast.Raise) and all(isinstance(x, ast.Assign | ast.Expr) for x in start):
            node.test = _checked(node.test, True)
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        """`assert x` becomes `assert checked(x, False)`."""
        self.generic_visit(node)
        node.test = _checked(node.test, False)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        """An `except` block starts with `caught()`."""
        self.generic_visit(node)
        node.body.insert(0, ast.copy_location(ast.Expr(_hook("caught", node)), node))
        return node

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> list[ast.stmt]:
        """Before `a[i] = x` and `a += x` comes `a = editable([a], a := None)`."""
        self.generic_visit(node)
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        before: list[ast.stmt] = []
        for target in [x for each in targets for x in getattr(each, "elts", [each])]:
            is_edit = isinstance(node, ast.AugAssign) or isinstance(target, ast.Subscript)
            while isinstance(target, ast.Subscript):
                target = target.value
            if is_edit and isinstance(target, ast.Name) and target.id in self.locals:
                name = ast.Name(target.id, ast.Store())
                box = ast.List([ast.Name(target.id, ast.Load())], ast.Load())
                value = _hook("editable", node, box, ast.NamedExpr(name, ast.Constant(None)))
                before.append(ast.copy_location(ast.Assign([name], value), node))
        return [*before, node]

    visit_AugAssign = visit_Assign
