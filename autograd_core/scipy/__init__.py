"""The functions of SciPy that cannot hand tracked values to us, under SciPy's names.

Write `from autograd_core.scipy import linalg, special, stats`. Any name that is not defined here
is SciPy's own, so the rest of a script works as it did.
"""

from importlib import import_module
from typing import Any

from . import linalg, special, stats

__all__ = ["linalg", "special", "stats"]


def __getattr__(name: str) -> Any:
    return getattr(import_module("scipy"), name)
