"""Module paths of earlier releases, and where their names are now.

Programs import these paths, and pickles name them. Each path lists the modules to look in. An
entry `Old=module:new` is a name that has changed.
"""

_EXPLAINING = {
    "blame": ("blame",),
    "drawing": ("graphs.drawing", "graphs.diagram", "graphs.cards", "graphs.atlas"),
    "expressions": ("formulas.expressions",),
    "folding": ("graphs.folding", "graphs.grouping", "graphs.view", "graphs.neurons"),
    "formulas": ("formulas.formula", "formulas.lines"),
    "notation": ("formulas.notation",),
    "numbers": ("numbers",),
    "passes": ("graphs.passes", "entries"),
    "picture": ("graphs.picture", "graphs.pen"),
    "simplifying": ("formulas.simplifying",),
    "symbols": ("formulas.symbols", "formulas.algebra"),
    "walkthrough": ("walkthrough.steps", "walkthrough.frames"),
}
_COMPOSED = ("arranging", "contractions", "joining", "statistics", "updating")
_PASSES = ("fuse", "listing", "plan")
_LLVM = (
    *("assembly", "emit", "loops", "machine_code", "maps", "matmul", "moves", "target"),
    "vector_math",
)
_MOVED: dict[str, tuple[str, ...]] = {
    "checking": ("transforms.checking",),
    "critical": ("transforms.critical",),
    "errors": ("engine.errors",),
    "forward": ("transforms.forward",),
    "graph": ("engine.graph",),
    "mode": ("engine.mode",),
    "numpy_protocols": ("tensors.numpy_protocols", "tensors.advice"),
    "op": ("engine.op", "engine.operand", "ops.defining"),
    "ops": (),
    "ops.arithmetic": ("ops", "ops.casting", "ops.elementary"),
    "ops.logic": ("ops",),
    "ops.rounding": ("ops.piecewise", "ops.composed.entrywise"),
    "ops.sequences": ("ops.composed.ordering",),
    **{f"ops.{name}": (f"ops.composed.{name}",) for name in _COMPOSED},
    "operators": ("tensors.operators",),
    "pickling": ("tensors.pickling", "reduce_node=tensors.variable:Variable.__reduce__"),
    "primitives": ("ops.custom",),
    "recording": ("engine.graph", "engine.operand"),
    "selection": ("ops.selection",),
    "state": ("tracing.state",),
    "tape": ("transforms.tape",),
    "tensor": ("tensors.tensor", "engine.graph"),
    "transforms": ("transforms.derivatives", "transforms.jacobians"),
    "value": ("tensors.value",),
    "variable": ("tensors.variable",),
    "explain": ("explaining",),
    **{
        f"explain.{name}": tuple(f"explaining.{home}" for home in homes)
        for name, homes in _EXPLAINING.items()
    },
    **{f"compiler.{name}": (f"compiler.passes.{name}",) for name in _PASSES},
    **{f"compiler.{name}": (f"compiler.llvm.{name}",) for name in _LLVM},
    "compiler.ir": (
        "compiler.passes.ir",
        "compiler.passes.builder",
        "compiler.passes.lower.matrices",
    ),
    "compiler.lower": (
        "compiler.passes.lower",
        "compiler.passes.lower.calls",
        "compiler.passes.ir",
    ),
    "compiler.jit": ("tracing.arguments", "compiler.executable"),
    "compiler.guards": ("tracing.guards",),
    "compiler.program": ("compiler.runtime.native", "Program=compiler.runtime.native:Native"),
    "compiler.runtime": ("compiler.runtime.runner",),
    "compiler.trace": ("tracing.trace", "tracing.refusals"),
    "compiler.unrolled": ("compiler.shortcuts",),
}


def _in_full(entry: str) -> str:
    old, equals, module = entry.rpartition("=")
    return f"{old}{equals}autograd_core.{module}"


MOVED = {_in_full(old): tuple(map(_in_full, homes)) for old, homes in _MOVED.items()}
