"""Where a seed comes from when the user passes none: `manual_seed`, or else the system."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

Seed: TypeAlias = "int | np.random.Generator | None"  # quoted, so that numpy.random loads later

_seeds: np.random.Generator | None = None


def restart(seed: int | None) -> None:
    """Make the results of `next_seed` follow from this seed."""
    global _seeds
    _seeds = None if seed is None else np.random.default_rng(seed)


def next_seed() -> int | None:
    """A new seed that follows from `manual_seed`, or None if that has not been called."""
    return None if _seeds is None else int(_seeds.integers(2**32))


def generator(seed: Seed) -> np.random.Generator:
    """The random generator for an argument `seed`."""
    return np.random.default_rng(next_seed() if seed is None else seed)
