"""A transposition table with two entries a slot: one kept by depth, and one always replaced."""

import numpy as np

from tron_env._jit import Array, Record, inline, record

EXACT, LOWER, UPPER = range(3)
FOR_GOOD = 127  # the depth of a score that no deeper search can change
NO_MOVE = 4

ENTRY = record(key=np.int64, score=np.int32, search=np.uint16, depth=np.int8, about=np.int8)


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
        if entry.key == key and entry.search == bot.search:
            return entry.depth + 0, entry.score + 0, entry.about >> 3, entry.about & 7
    return -1, 0, EXACT, NO_MOVE


@inline
def remember(
    bot: Record, table: Array, key: int, depth: int, score: int, kind: int, move: int
) -> None:
    slot = key & (len(table) - 2)
    deep = table[slot]
    entry = table[slot + (deep.search == bot.search and deep.key != key and deep.depth > depth)]
    entry.key, entry.search, entry.depth = key, bot.search, depth
    entry.score, entry.about = score, kind << 3 | move
