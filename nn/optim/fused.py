"""An optimisation of `Optimizer.step`: a large update is compiled, and gives the same weights.

Each NumPy call in `update` reads and writes whole arrays. The compiler fuses all of these calls
into one pass over the memory.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import TypeAlias

from autograd_core import Tensor, extend

from ..checks import Array
from ..modules.module import scratch
from .saving import OptimizerState

Arrays: TypeAlias = dict[Tensor, Array]
Update: TypeAlias = Callable[[Arrays, float, float], Arrays]  # `Optimizer._new_weights`

FUSED_NUMBERS, FUSED_AFTER = 50_000, 8  # compiling pays from this many numbers and steps on


def is_worthwhile(optimizer: OptimizerState, gradients: Arrays) -> bool:
    """Whether this update can be compiled, and is large enough to gain from it."""
    return (
        optimizer.steps >= FUSED_AFTER
        and sum([g.size for g in gradients.values()]) >= FUSED_NUMBERS
        and type(optimizer).__module__ == "nn.optim.optimizers"  # a user's update may do anything
        # A group's own rate is a constant of the program, and the user may change it at each step.
        and not any("lr" in group for group in optimizer.param_groups)
        and extend.is_plain()
        and ("fused" in scratch(optimizer) or find_spec("llvmlite") is not None)
    )


def apply_gradients(
    optimizer: OptimizerState, update: Update, gradients: Arrays, factor: float
) -> None:
    """`Optimizer.apply_gradients`, compiled. The weights get new arrays: a graph holds the old."""
    kept, key = scratch(optimizer).setdefault("fused", {}), tuple(map(id, gradients))
    if key not in kept:
        kept.clear()
        kept[key] = _compiled(optimizer, update, list(gradients))
    weights = kept[key](float(optimizer.lr), factor, *gradients.values())
    for parameter, weight in zip(gradients, weights, strict=True):
        extend.assign(parameter, weight)


def _compiled(
    optimizer: OptimizerState, update: Update, parameters: list[Tensor]
) -> Callable[..., list[Array]]:
    def new_weights(lr: float, factor: float, *gradients: Array) -> list[Array]:
        weights = update(dict(zip(parameters, gradients, strict=True)), lr, factor)
        return [weights[parameter] for parameter in parameters]

    unused = [(optimizer, "lr"), (optimizer, "steps"), (optimizer, "schedule")]
    return extend.Jitted(new_weights, ignored=unused, flush_subnormals=True)
