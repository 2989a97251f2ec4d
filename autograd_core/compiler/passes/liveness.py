"""Finds the variables of a program that are needed, also inside its loops and branches."""

from __future__ import annotations

from ...tracing.program import Equation, Program, Var, may_raise


def inner_programs(equation: Equation) -> list[Program]:
    return [x for x in equation.settings.values() if type(x) is Program]


def live_variables(program: Program) -> set[Var]:
    """Those that an output depends on, or an op that may raise."""
    live = set(program.outputs)
    size = 0
    while _mark(program, live) and len(live) > size:  # a needed carry may need other variables
        size = len(live)
    return live


def is_live(equation: Equation, live: set[Var]) -> bool:
    return not live.isdisjoint(equation.outputs) or may_raise(equation)


def _mark(program: Program, live: set[Var]) -> bool:
    """One pass from the last equation to the first. Returns whether it met a loop or a branch."""
    has_control = False
    for equation in reversed(program.equations):
        if not is_live(equation, live):
            continue
        if equation.settings and inner_programs(equation):
            _mark_control(equation, live)
            has_control = True
        else:
            live.update(equation.inputs)
    return has_control


def _mark_control(equation: Equation, live: set[Var]) -> None:
    op, inputs, settings, outputs = equation

    def spread(sources: tuple[Var, ...], targets: tuple[Var, ...]) -> None:
        live.update([y for x, y in zip(sources, targets, strict=False) if x in live])

    if op.name == "cond" or settings.get("counted"):
        live.add(inputs[0])
    for inner in inner_programs(equation):
        if inner is settings.get("condition"):
            live.update(inner.outputs)
        else:
            spread(outputs, inner.outputs)
        if inner is settings.get("body"):
            carried = inner.inputs[settings["fixed"] :][: settings.get("carries")]
            spread(outputs, carried)  # a loop with no iterations returns its start
            spread(carried, inner.outputs)
        _mark(inner, live)
        spread(inner.inputs, inputs[1:] if op.name == "cond" else inputs)
    if op.name == "while":
        spread(settings["condition"].inputs, settings["body"].inputs)
