"""Functions that make functions: derivatives, batching and loops, and the checks on them.

Loops, `vmap` and the functions of whole trees load on first use, through `autograd_core` itself.
"""

from .checking import gradcheck
from .critical import critical_point
from .derivatives import grad, hessian, hvp, jacobian, jvp, value_and_grad, vjp

__all__ = [
    "critical_point",
    "grad",
    "gradcheck",
    "hessian",
    "hvp",
    "jacobian",
    "jvp",
    "value_and_grad",
    "vjp",
]
