"""What pickles need: the private names that they hold, and the files of earlier releases."""

from .pickle_names import redirect

# Private names that pickles hold, and where each is defined. They are stored as
# `autograd_core.<name>`, so each can move to another file but must keep its name.
STORED = {
    "CriticalPoint": "autograd_core.transforms.critical",
    "Formula": "autograd_core.explaining.formulas.lines",
    "_Primitive": "autograd_core.ops.custom",
    "_last": "autograd_core.tensors.pickling",
    "_rebuild": "autograd_core.tensors.pickling",
    "_registered": "autograd_core.engine.op",
    "_run_forward": "autograd_core.ops.custom",
    "_run_rule": "autograd_core.ops.custom",
}

# The modules that old pickles name and that have gone or lost names, by where those names are now.
_OLD_MODULES = {
    "autograd_core": """
        checking critical errors mode op pickling primitives tensor value
        explain explain.blame explain.drawing explain.formulas explain.walkthrough
        ops.arithmetic ops.arranging ops.contractions ops.joining ops.logic ops.rounding
        ops.sequences ops.statistics ops.updating
        engine.tensor engine.value interop interop.pickling
    """,
    "autograd_core.extend": "explain.picture engine.variable interop.trees",
}


def redirect_old_modules() -> None:
    """Call this when the package has been imported."""
    for namespace, paths in _OLD_MODULES.items():
        redirect([f"autograd_core.{path}" for path in paths.split()], namespace)
