"""Random numbers as a pure function of a key, so that compiled code draws what eager code does."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .defining import define

# Each round is x ^= x >> shift; x *= multiplier. These are MurmurHash3's finalising constants.
MIXING_ROUNDS = ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1))


def _mix(x: Any) -> Any:
    for shift, multiplier in MIXING_ROUNDS:
        x = (x ^ (x >> np.uint32(shift))) * np.uint32(multiplier)
    return x


def _uniform(key: Any, shape: tuple[int, ...]) -> Any:
    key = np.asarray(key, np.int64).reshape(1)
    low, high = key.astype(np.uint32), (key >> 32).astype(np.uint32)
    first = _mix(low ^ _mix(high))
    second = _mix(first + high)
    bits = _mix(_mix(np.arange(math.prod(shape), dtype=np.uint32) ^ first) + second)
    return ((bits >> np.uint32(8)).astype(np.float32) * np.float32(2**-24)).reshape(shape)


uniform = define(
    "uniform",
    "general",
    _uniform,
    None,
    doc="`uniform(key, shape=...)`: float32 draws from [0, 1), fixed by one int64 key.",
)
