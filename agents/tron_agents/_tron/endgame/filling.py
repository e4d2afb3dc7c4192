"""Searching one head alone, for how long it can go on."""

from tron_agents._search.budget import spend
from tron_agents._search.transposition_table import DEPTH_SOLVED, EXACT, NO_MOVE, probe, store
from tron_env._internal import Array, Record, inline, kernel, mix
from tron_env._internal.tron import (
    Bitboard,
    cell,
    count,
    digest,
    fill_bound,
    flood_fill,
    moved,
    neighbours,
    nothing,
)


@inline
def hugging_order(area: Bitboard, x: int, y: int) -> int:
    """The moves into `area`, those with fewest ways on first, as base-8 digits of move + 1."""
    by_exits = 0  # 16 bits for each number of ways on
    for move in range(3, -1, -1):
        next_x, next_y = moved(x, y, move)
        step = cell(area, next_x, next_y) & area & neighbours(cell(area, x, y))
        if step:
            shift = 16 * count(neighbours(step) & area)
            group = by_exits >> shift & 0xFFFF
            by_exits ^= (group ^ (group << 3 | move + 1)) << shift
    order = 0
    for exits in range(3, -1, -1):
        group = by_exits >> 16 * exits & 0xFFFF
        order = order << 3 * ((group > 0) + (group > 7) + (group > 63) + (group > 511)) | group
    return order


@kernel
def fill(
    bot: Record, table: Array, free: Bitboard, x: int, y: int, depth: int
) -> tuple[int, bool, int]:
    """An upper bound on the longest path from (x, y), tightened by trying `depth` moves.

    Also whether it is exact, and the first move of the best line. Results are kept under the hash
    of the area that can be reached, so different ways into the same area are searched once.
    """
    head = cell(free, x, y)
    area = flood_fill(free, head)
    if not area:
        return 0, True, NO_MOVE
    key = digest(area) ^ mix(y << 6 | x)
    known_depth, bound, _, known_move = probe(bot, table, key)
    if known_depth >= depth:
        return bound, known_depth == DEPTH_SOLVED, known_move
    if known_depth < 0:
        bound = fill_bound(area, head, nothing(area))[0]
        bot.evaluations += 1
    if spend(bot.budget):
        return bound, False, NO_MOVE

    best, exact, best_move = bound, False, NO_MOVE
    if depth > 0:
        best, order = 0, hugging_order(area, x, y)
        while order and best < bound:
            move, order = (order & 7) - 1, order >> 3
            next_x, next_y = moved(x, y, move)
            rest = area ^ cell(area, next_x, next_y)
            length, is_exact, _ = fill(bot, table, rest, next_x, next_y, depth - 1)
            if (length + 1, is_exact) > (best, exact):
                best, exact, best_move = length + 1, is_exact, move
        best = min(best, bound)
    if not bot.budget.spent:
        store(bot, table, key, DEPTH_SOLVED if exact else depth, best, EXACT, best_move)
    return best, exact, best_move
