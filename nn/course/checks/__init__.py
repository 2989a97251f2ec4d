"""The check of each exercise, by its number.

A check tests what an answer does, and names the mistake if it knows it. Students have this code,
so expected values come from finite differences, properties or the library, never from a solution.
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
)

_FAMILIES = thresholds, gradients, losses, classifiers, scalars, tensors, library, practice, beyond
CHECKS = {number: test for family in _FAMILIES for number, test in family.CHECKS.items()}
