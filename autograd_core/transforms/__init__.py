"""Transforms of functions: derivatives, batching, loops and roots, and checks of derivatives.

The loops, `vmap`, `root` and the functions of whole trees are imported on first use.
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
