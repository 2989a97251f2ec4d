"""Prints a fused program, one kernel a paragraph."""

from __future__ import annotations

from collections import Counter

from .fuse import Kernel
from .ir import Expr
from .plan import Plan


def listing(plan: Plan) -> str:
    repeats = Counter(expr.name for expr in plan.inputs)
    names = {x: x.name + f"{i}" * (repeats[x.name] > 1) for i, x in enumerate(plan.inputs)}
    members = (member for kernel in plan.kernels for member in kernel.members)
    names |= {member: f"t{i}" for i, member in enumerate(members)}

    lines = [f"input {names[expr]}: {_type(expr)}" for expr in plan.inputs]
    for i, kernel in enumerate(plan.kernels):
        lines += ["", f"kernel {i}: {_headline(kernel)}"]
        for member in kernel.members:
            call = f"{_function(member)}({', '.join(_operand(arg, names) for arg in member.args)})"
            line = call if member.kind == "check" else f"{names[member]} = {call}"
            if member in plan.replaces:
                line += f"  -> replaces {names[plan.replaces[member]]}"
            elif member in kernel.stored:
                line += f"  -> {_type(member)}"
            lines.append(f"    {line}")
    return "\n".join([*lines, "", f"return {', '.join(names[expr] for expr in plan.outputs)}"])


def _type(expr: Expr) -> str:
    return f"{expr.dtype}{list(expr.shape)}"


def _headline(kernel: Kernel) -> str:
    if kernel.root.kind == "numpy":
        return "through NumPy"
    if kernel.product is not None:
        return "matrix product " + " @ ".join(str(list(arg.shape)) for arg in kernel.product.args)
    return f"loop over {list(kernel.shape)}" if kernel.shape else "scalars"


def _function(expr: Expr) -> str:
    if expr.kind == "reduce":
        return {"add": "sum", "maximum": "max", "minimum": "min"}[expr.name]
    return str(expr.dtype) if expr.name == "cast" else expr.name or expr.kind


def _operand(expr: Expr, names: dict[Expr, str]) -> str:
    source = expr.source
    if expr.value is not None:
        return f"{expr.value:.6g}"
    name = names.get(source) or f"constant{list(source.shape)}"
    if expr.is_whole or source.size == 1:
        return name
    if (expr.shape, expr.strides) == (source.shape[::-1], source.strides[::-1]):
        return f"{name}.T"
    return f"{'broadcast' if expr.size > source.size else 'view'}({name})"
