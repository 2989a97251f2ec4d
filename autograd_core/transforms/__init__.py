"""Functions that make functions: derivatives, batching and loops, and the checks on them."""

from .checking import gradcheck
from .critical import critical_point
from .derivatives import grad, hessian, hvp, jacobian, jvp, value_and_grad, vjp
from .loops import cond, scan, while_loop

__all__ = [
    "cond",
    "critical_point",
    "grad",
    "gradcheck",
    "hessian",
    "hvp",
    "jacobian",
    "jvp",
    "scan",
    "value_and_grad",
    "vjp",
    "while_loop",
]
