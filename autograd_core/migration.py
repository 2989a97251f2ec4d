"""What pickles need: their private names, and the files and graphs of earlier releases."""

from __future__ import annotations

from typing import Any

import numpy as np

from .engine.graph import Node
from .pickle_names import redirect
from .tensors.variable import Variable, constant

# Private names that pickles hold, and where each is defined. They are stored as
# `autograd_core.<name>`, so each can move to another file but must keep its name.
STORED = {
    "CriticalPoint": "autograd_core.transforms.critical",
    "Formula": "autograd_core.explaining.formulas.lines",
    "_Primitive": "autograd_core.ops.custom",
    "_registered": "autograd_core.engine.op",
    "_run_forward": "autograd_core.ops.custom",
    "_run_rule": "autograd_core.ops.custom",
    "restore_label": "autograd_core.tensors.pickling",
    "restore_node": "autograd_core.tensors.pickling",
    "restore_variable": "autograd_core.tensors.pickling",
}

# The modules that old pickles name and that have gone or lost names, by where those names are now.
_OLD_MODULES = {
    "autograd_core": """
        checking critical errors mode op primitives tensor value
        explain explain.blame explain.drawing explain.formulas explain.walkthrough
        ops.arithmetic ops.arranging ops.contractions ops.joining ops.logic ops.rounding
        ops.sequences ops.statistics ops.updating
        engine.tensor engine.value interop
    """,
    "autograd_core.extend": "explain.picture engine.variable interop.trees",
    "autograd_core.migration": "pickling interop.pickling",
}


def redirect_old_modules() -> None:
    """Call this when the package has been imported."""
    for namespace, paths in _OLD_MODULES.items():
        redirect([f"autograd_core.{path}" for path in paths.split()], namespace)


# Up to e3e7dab, a Value or a Tensor was itself a node of the graph. Its pickle calls `_rebuild` for
# each of its ancestors, oldest first, and then `_last` on the list of them.


def _last(ancestors: list[Variable]) -> Variable:
    return ancestors[-1]


def _rebuild(
    cls: type[Variable],
    data: Any,
    requires_grad: bool,
    parents: list[Variable | None],
    fields: dict[str, Any],
) -> Variable:
    """A Value or a Tensor from its old fields. `_values` has the op's output, then its inputs."""
    op, settings, values = fields.pop("op"), fields.pop("_params"), fields.pop("_values")
    variable = object.__new__(cls)
    if op is None:
        variable._start_leaf(data, requires_grad)
    else:
        inputs = [_node_with(x, parent) for x, parent in zip(values[1:], parents, strict=True)]
        variable._start(Node(values[0], requires_grad, op, inputs, settings))
        variable._point_to(_node_with(data, variable))
    variable._gradient_holder().grad = fields.pop("_grad")
    for name, value in fields.items():  # `name`, and the attributes of a subclass
        setattr(variable, name, value)
    return variable


def _node_with(value: Any, variable: Variable | None) -> Node:
    """The variable's node, or a successor of it if an edit of `.data` made the value differ."""
    if variable is None:
        return constant(value)
    node = variable._current_node()
    if value is node.value or np.asarray(value).tobytes() == np.asarray(node.value).tobytes():
        return node
    return variable._successor(node, value)
