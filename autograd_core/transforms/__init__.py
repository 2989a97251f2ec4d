"""Functions that make functions: derivatives, batching and loops, and the checks on them."""

from .checking import gradcheck
from .critical import critical_point
from .derivatives import grad, hessian, hvp, jacobian, jvp, value_and_grad, vjp
from .loops import cond, scan, while_loop
from .vectorizing import vmap
from .whole_trees import flatten, stop_gradient

__all__ = [
    "cond",
    "critical_point",
    "flatten",
    "grad",
    "gradcheck",
    "hessian",
    "hvp",
    "jacobian",
    "jvp",
    "scan",
    "stop_gradient",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
]
