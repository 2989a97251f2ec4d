"""The check of each exercise, by its number.

A check tests what an answer does, and it names the mistake if it recognises it. Students have this
code. So the expected values come from finite differences, from properties of the right answer or
from the library, and never from a solution.
"""

from . import (
    beyond,
    classifiers,
    gradients,
    library,
    losses,
    practice,
    scalars,
    tensors,
    thresholds,
    transformers,
)

_FAMILIES = (
    thresholds,
    gradients,
    losses,
    classifiers,
    scalars,
    tensors,
    library,
    practice,
    beyond,
    transformers,
)
CHECKS = {number: test for family in _FAMILIES for number, test in family.CHECKS.items()}
