"""Prints a fused program, one kernel a paragraph."""

from __future__ import annotations

from collections import Counter

from .control import Head, TableKernel, WholeLoop
from .fuse import Kernel
from .ir import BOOL, Expr
from .plan import Plan


class _Names(dict[Expr, str]):
    """Names each buffer when it is first met. Expressions that share one share its name."""

    def __init__(self, plan: Plan) -> None:
        repeats = Counter(expr.name for expr in plan.inputs)
        self.update({x: x.name + f"{i}" * (repeats[x.name] > 1) for i, x in enumerate(plan.inputs)})
        self._plan, self._count = plan, 0

    def __missing__(self, expr: Expr) -> str:
        if expr.kind == "constant":
            return f"constant{list(expr.shape)}"
        if expr.kind == "input" and expr in self._plan.replaces:
            return self[self._plan.home(expr)]
        self[expr] = f"t{self._count}"
        self._count += 1
        return self[expr]


def listing(plan: Plan) -> str:
    names = _Names(plan)
    lines = [f"input {names[expr]}: {_type(expr)}" for expr in plan.inputs]
    ends: list[int] = []  # of the loops that we are inside
    for i, kernel in enumerate(plan.kernels):
        indent = "    " * sum(end >= i for end in ends)
        lines += ["", f"{indent}kernel {i}: {_headline(kernel, names)}"]
        lines += [f"{indent}    {line}" for line in _lines(kernel, plan, names)]
        if isinstance(kernel, Head):
            ends.append(i + len(kernel.body))
    return "\n".join([*lines, "", f"return {', '.join(names[expr] for expr in plan.outputs)}"])


def _lines(kernel: Kernel, plan: Plan, names: _Names) -> list[str]:
    if isinstance(kernel, TableKernel):
        return [f"-> {', '.join(names[x] for x in kernel.table.results)}"]
    lines = []
    if isinstance(kernel, Head):
        lines += [f"{names[x]} is a row of {_operand(of, names)}" for x, of in kernel.loop.reads]
        lines += [f"{names[x]} is a row of {names[of]}" for x, of in kernel.loop.writes]
    for member in kernel.members:
        call = f"{_function(member)}({', '.join(_operand(arg, names) for arg in member.args)})"
        line = call if member.kind == "check" else f"{names[member]} = {call}"
        if member in plan.replaces:
            line += f"  -> replaces {names[plan.replaces[member]]}"
        elif member in kernel.stored:
            line += f"  -> {_type(member)}"
        lines.append(line)
    if isinstance(kernel, WholeLoop):
        lines += [f"{names[x.next]} replaces {names[x.result]}" for x in kernel.loop.carries]
    return lines


def _type(expr: Expr) -> str:
    return f"{expr.dtype}{list(expr.shape)}"


def _headline(kernel: Kernel, names: _Names) -> str:
    if isinstance(kernel, Head):
        limit = _operand(kernel.loop.limit, names)
        iterations = f"while {limit}" if kernel.loop.limit.dtype == BOOL else f"{limit} times"
        return f"repeat {iterations}" + ", in registers" * isinstance(kernel, WholeLoop)
    if isinstance(kernel, TableKernel):
        return f"a table of {len(kernel.table) - 1:,} scalar instructions"
    if kernel.root.kind == "numpy":
        return "through NumPy"
    if kernel.product is not None:
        return "matrix product " + " @ ".join(str(list(arg.shape)) for arg in kernel.product.args)
    return f"loop over {list(kernel.shape)}" if kernel.shape else "scalars"


def _function(expr: Expr) -> str:
    if expr.kind == "reduce":
        return {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}[expr.name]
    if expr.kind in ("map", "linalg", "numpy"):
        return str(expr.dtype) if expr.name == "cast" else expr.name
    return expr.kind


def _operand(expr: Expr, names: _Names) -> str:
    source = expr.source
    if expr.value is not None:
        return f"{expr.value:.6g}"
    name = names[source]
    if expr.is_whole or source.size == 1:
        return name
    if (expr.shape, expr.strides) == (source.shape[::-1], source.strides[::-1]):
        return f"{name}.T"
    return f"{'broadcast' if expr.size > source.size else 'view'}({name})"
