"""Random streams for kernels: SplitMix64, whose whole state is one record."""

import secrets
from typing import Any

import numpy as np

from tron_env._jit import Array, Record, inline, kernel, record
from tron_env._util.validate import check_int

STREAM = record(counter=np.int64)
# Seeds are reduced modulo a prime, which keeps 2**64 apart from 0 and leaves room for `seed + i`.
# Negative seeds are kept for the evaluation suite, so users never draw them.
SEED_MODULUS = 5_000_000_000_000_000_003
MAX_SEED = 2**62  # the bound for seeds that we derive

ODD = 0x2545F4914F6CDD1D  # a factor that spreads small numbers over 64 bits
_GOLDEN = -0x61C8864680B583EB
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def check_seed(seed: Any) -> int:
    """Any non-negative integer as a seed that fits an int64, or a fresh seed for None."""
    if seed is None:
        return secrets.randbelow(MAX_SEED // 2)
    return check_int("seed", seed, 0, None) % SEED_MODULUS


@inline
def mix(value: int) -> int:
    """Hash 64 bits, one to one: SplitMix64's finaliser. For kernels only.

    Args:
        value: Any 64-bit integer.

    Returns:
        A signed 64-bit integer.
    """
    z = np.uint64(value)
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@inline
def wrapping_mul_add(base: int, term: int, times: int) -> int:
    """`base + term * times` in 64 bits. LLVM may assume that signed numbers never overflow."""
    total = np.uint64(base) + np.uint64(term) * np.uint64(times)
    return np.int64(total)  # type: ignore[return-value]


@inline
def advance(stream: Record) -> None:
    stream.counter = wrapping_mul_add(stream.counter, _GOLDEN, 1)


@inline
def randint(stream: Record, count: int) -> int:
    """A number from 0 to `count` - 1, for a count below 2**31."""
    advance(stream)
    return (mix(stream.counter) & 0xFFFFFFFF) * count >> 32


@inline
def chance(stream: Record, probability: float) -> bool:
    """True with this probability, to six digits."""
    return randint(stream, 1 << 20) < probability * (1 << 20)


@kernel
def seed_streams(streams: Array, seeds: Array, chosen: Array) -> None:
    for i in range(len(streams)):
        if chosen[i]:
            streams[i].counter = mix(seeds[i])


@inline
def fork(stream: Record, salt: int, seat: int) -> int:
    """64 random bits for a seat, without advancing the stream."""
    salted = mix(wrapping_mul_add(salt, _GOLDEN, 1))
    return mix(wrapping_mul_add(mix(stream.counter ^ salted), seat, 1))


@kernel
def fork_streams(streams: Array, salt: int, pairs: Array, out: Array) -> None:
    """`fork` for each (game, seat) in `pairs`."""
    for k in range(len(pairs)):
        out[k] = fork(streams[pairs[k, 0]], salt, pairs[k, 1])
