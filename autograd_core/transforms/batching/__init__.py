"""What `vmap` does with a program. Nothing here is loaded until it runs."""

from . import indexing, loops  # noqa: F401  (they register their rules)
from .rules import repeated, run_batched

__all__ = ["repeated", "run_batched"]
