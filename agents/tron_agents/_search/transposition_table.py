"""A two-tier transposition table: each bucket has a depth-preferred and an always-replace entry."""

from typing import NamedTuple

import numpy as np

from tron_env._jit import Array, Record, inline, prefetch, record, widen

EXACT, LOWER, UPPER = range(3)
DEPTH_SOLVED = 127  # the depth of a score that no deeper search can change
NO_MOVE = 0xFF

# The low byte of `key`, which the bucket implies, holds the best move.
ENTRY = record(key=np.int64, score=np.int32, generation=np.uint16, depth=np.int8, bound=np.int8)
# The fields that a bot needs to use a table. Most probes miss, and a Bloom filter that fits in the
# CPU's cache says so without the wait for memory that would take a quarter of a search.
_BLOOM_WORDS = 1 << 12
FIELDS = {"generation": np.int64, "bloom": (np.int64, _BLOOM_WORDS)}


class Probe(NamedTuple):
    depth: int  # -1 for a miss
    score: int
    bound: int
    move: int


@inline
def new_generation(bot: Record, table: Array) -> None:
    """Entries of earlier generations count as empty, so no search depends on another."""
    bot.bloom[:] = 0
    bot.generation += 1
    if bot.generation == 1 << 16:
        bot.generation = 1
        for entry in table:
            entry.generation = 0


@inline
def _bucket(table: Array, key: int) -> int:
    return key & (len(table) - 2)


@inline
def _bloom_word_and_bit(key: int) -> tuple[int, int]:
    return key >> 40 & _BLOOM_WORDS - 1, 1 << (key >> 32 & 63)


@inline
def probe(bot: Record, table: Array, key: int) -> Probe:
    bucket = _bucket(table, key)
    prefetch(table, bucket)  # for `store`
    word, bit = _bloom_word_and_bit(key)
    for tier in range(2 if bot.bloom[word] & bit else 0):
        entry = table[bucket + tier]
        if entry.key >> 8 == key >> 8 and entry.generation == bot.generation:
            move = entry.key & 0xFF
            return Probe(widen(entry.depth), widen(entry.score), widen(entry.bound), move)
    return Probe(-1, 0, EXACT, NO_MOVE)


@inline
def store(
    bot: Record, table: Array, key: int, depth: int, score: int, bound: int, move: int
) -> None:
    word, bit = _bloom_word_and_bit(key)
    bot.bloom[word] |= bit
    bucket = _bucket(table, key)
    first = table[bucket]
    occupied = first.generation == bot.generation and first.key >> 8 != key >> 8
    entry = table[bucket + 1 if occupied and first.depth > depth else bucket]
    entry.key = key & ~0xFF | move
    entry.generation = bot.generation
    entry.depth = depth
    entry.score = score
    entry.bound = bound


@inline
def cuts_off(entry: Probe, depth: int, alpha: int, beta: int) -> bool:
    """Whether the entry's score can stand in for a search of this depth and window."""
    outside = entry.score >= beta if entry.bound == LOWER else entry.score <= alpha
    return entry.depth >= depth and (entry.bound == EXACT or outside)


@inline
def bound_of(score: int, alpha: int, beta: int) -> int:
    """What a fail-soft score is, given the window that its search began with."""
    return LOWER if score >= beta else UPPER if score <= alpha else EXACT
