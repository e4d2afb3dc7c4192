"""A transposition table with two entries a slot: one kept by depth, and one always replaced."""

import numpy as np

from tron_env._jit import Array, Record, inline, record

EXACT, LOWER, UPPER = range(3)
FOR_GOOD = 127  # the depth of a score that no deeper search can change
NO_MOVE = 0xFF

# The low byte of `key`, which the slot implies, holds the best move.
ENTRY = record(key=np.int64, score=np.int32, search=np.uint16, depth=np.int8, kind=np.int8)


@inline
def forget_all(bot: Record, table: Array) -> None:
    """Entries of earlier searches count as empty, so no search depends on another."""
    bot.search += 1
    if bot.search == 1 << 16:
        bot.search = 1
        for entry in table:
            entry.search = 0


@inline
def recall(bot: Record, table: Array, key: int) -> tuple[int, int, int, int]:
    """The depth, score, kind of bound and best move stored for `key`. Without any, depth is -1."""
    slot = key & (len(table) - 2)
    for way in range(2):
        entry = table[slot + way]
        if entry.key >> 8 == key >> 8 and entry.search == bot.search:
            return entry.depth + 0, entry.score + 0, entry.kind + 0, entry.key & 0xFF
    return -1, 0, EXACT, NO_MOVE


@inline
def remember(
    bot: Record, table: Array, key: int, depth: int, score: int, kind: int, move: int
) -> None:
    slot = key & (len(table) - 2)
    deep = table[slot]
    stays = deep.search == bot.search and deep.key >> 8 != key >> 8 and deep.depth > depth
    entry = table[slot + stays]
    entry.key, entry.search, entry.depth = key & ~0xFF | move, bot.search, depth
    entry.score, entry.kind = score, kind
