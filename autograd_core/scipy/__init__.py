"""The functions of SciPy that cannot hand tracked values to us, under SciPy's names.

Write `from autograd_core.scipy import integrate, linalg, special, stats`. Any name that is not
defined here is SciPy's own, so the rest of a script works as it did.
"""

from importlib import import_module
from typing import Any

from . import linalg, special, stats

__all__ = ["linalg", "special", "stats"]


def __getattr__(name: str) -> Any:
    if name == "integrate":  # it loads on first use, because SciPy's takes long to import
        return import_module(".integrate", __name__)
    return getattr(import_module("scipy"), name)
