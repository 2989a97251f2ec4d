"""Random numbers as a pure function of a key, so that compiled code draws what eager code does."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .defining import define

# Each round is x ^= x >> shift; x *= multiplier. These are MurmurHash3's finalising constants.
MIXING_ROUNDS = ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1))


def _mix(x: Any, rounds: tuple[tuple[int, int], ...] = MIXING_ROUNDS) -> Any:
    for shift, multiplier in rounds:
        x = (x ^ (x >> shift)) * multiplier
    return x


def _uniform(key: Any, shape: tuple[int, ...]) -> Any:
    keys = np.shape(key)
    key = np.asarray(key, np.int64).reshape(-1, 1)
    low, high = key.astype(np.uint32), (key >> 32).astype(np.uint32)
    first = _mix(low ^ _mix(high))
    second = _mix(first + high)
    bits = _mix(_mix(np.arange(math.prod(shape), dtype=np.uint32) ^ first) + second)
    return ((bits >> np.uint32(8)).astype(np.float32) * np.float32(2**-24)).reshape(keys + shape)


uniform = define("uniform", "general", _uniform, None)

# The same in 64 bits, with the step and the finalising constants of SplitMix64.
GOLDEN_STEP = 0x9E3779B97F4A7C15
WIDE_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def _random_bits(key: Any, counter: Any, bits: int) -> Any:
    shape = np.broadcast_shapes(np.shape(key), np.shape(counter))
    key, counter = (np.array(x, np.int64, ndmin=1).view(np.uint64) for x in (key, counter))
    x = _mix(key + (counter + 1) * GOLDEN_STEP, WIDE_ROUNDS)
    # Up to here all keys give parts of one sequence, which could overlap. So mix the key in again.
    return (_mix(x ^ key, WIDE_ROUNDS) >> (64 - bits)).view(np.int64).reshape(shape)[()]


random_bits = define(
    "random_bits",
    "general",
    _random_bits,
    None,
    None,
    stacks=True,
    doc="`random_bits(key, counter, bits=...)`: an int64 with that many random bits.",
)
