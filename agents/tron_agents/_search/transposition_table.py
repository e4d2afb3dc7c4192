"""A transposition table with two entries a slot: one kept by depth, and one always replaced."""

import numpy as np

from tron_env._internal import Array, Record, inline, prefetch, record

EXACT, LOWER, UPPER = range(3)
DEPTH_SOLVED = 127  # the depth of a score that no deeper search can change
NO_MOVE = 0xFF

# The low byte of `key`, which the slot implies, holds the best move.
ENTRY = record(key=np.int64, score=np.int32, search=np.uint16, depth=np.int8, kind=np.int8)
# What a bot needs to use a table. Most keys that are recalled are new, and `marks`, which fits in
# the processor's cache, says so without the wait for memory that would take a quarter of a search.
_MARK_WORDS = 1 << 12
FIELDS = {"search": np.int64, "marks": (np.int64, _MARK_WORDS)}


@inline
def new_generation(bot: Record, table: Array) -> None:
    """Entries of earlier searches count as empty, so no search depends on another."""
    bot.search, bot.marks[:] = bot.search + 1, 0
    if bot.search == 1 << 16:
        bot.search = 1
        for entry in table:
            entry.search = 0


@inline
def _slot(table: Array, key: int) -> int:
    return key & (len(table) - 2)


@inline
def _mark(key: int) -> tuple[int, int]:
    """The word and the bit for a key in `marks`."""
    return key >> 40 & _MARK_WORDS - 1, 1 << (key >> 32 & 63)


@inline
def probe(bot: Record, table: Array, key: int) -> tuple[int, int, int, int]:
    """The depth, score, kind of bound and best move stored for `key`. Without any, depth is -1."""
    slot, (word, bit) = _slot(table, key), _mark(key)
    prefetch(table, slot)  # for `store`
    for way in range(2 if bot.marks[word] & bit else 0):
        entry = table[slot + way]
        if entry.key >> 8 == key >> 8 and entry.search == bot.search:
            return entry.depth + 0, entry.score + 0, entry.kind + 0, entry.key & 0xFF
    return -1, 0, EXACT, NO_MOVE


@inline
def store(
    bot: Record, table: Array, key: int, depth: int, score: int, kind: int, move: int
) -> None:
    slot, (word, bit) = _slot(table, key), _mark(key)
    bot.marks[word] |= bit
    deep = table[slot]
    stays = deep.search == bot.search and deep.key >> 8 != key >> 8 and deep.depth > depth
    entry = table[slot + stays]
    entry.key, entry.search, entry.depth = key & ~0xFF | move, bot.search, depth
    entry.score, entry.kind = score, kind
