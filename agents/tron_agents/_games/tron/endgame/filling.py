"""Space filling: a depth-limited search of one head alone, for how long it can survive."""

from typing import NamedTuple

from tron_agents._search.budget import spend
from tron_agents._search.transposition_table import DEPTH_SOLVED, EXACT, NO_MOVE, probe, store
from tron_env._core.rng import mix
from tron_env._games.tron.chambers import fill_bound
from tron_env._games.tron.rules import moved
from tron_env._games.tron.territory import flood_fill, neighbours
from tron_env._jit import Array, Record, inline, kernel
from tron_env._jit.bitboard import Bitboard, cell, count, digest, nothing


class Fill(NamedTuple):
    length: int  # an upper bound on the longest path
    exact: bool
    move: int  # the best first move, or NO_MOVE


@inline
def hugging_order(area: Bitboard, x: int, y: int) -> int:
    """The moves into `area`, fewest exits first (Warnsdorff's rule), packed for `pop_move`."""
    by_exits = 0  # 16 bits for each number of exits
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


@inline
def pop_move(order: int) -> tuple[int, int]:
    """The first move of a packed list, and the rest. Each octal digit is a move + 1; 0 is empty."""
    return (order & 7) - 1, order >> 3


@kernel
def fill_search(bot: Record, table: Array, free: Bitboard, x: int, y: int, depth: int) -> Fill:
    """The chamber bound from (x, y), tightened by looking `depth` moves ahead.

    The table is keyed by the reachable area, so different ways into one area are searched once.
    """
    head = cell(free, x, y)
    area = flood_fill(free, head)
    if not area:
        return Fill(0, True, NO_MOVE)
    key = digest(area) ^ mix(y << 6 | x)
    entry = probe(bot, table, key)
    if entry.depth >= depth:
        return Fill(entry.score, entry.depth == DEPTH_SOLVED, entry.move)
    upper = entry.score
    if entry.depth < 0:
        upper, _ = fill_bound(area, head, nothing(area))
        bot.evaluations += 1
    if spend(bot.budget):
        return Fill(upper, False, NO_MOVE)

    best, exact, best_move = upper, False, NO_MOVE
    if depth > 0:
        best = 0
        order = hugging_order(area, x, y)
        while order and best < upper:
            move, order = pop_move(order)
            next_x, next_y = moved(x, y, move)
            rest = area ^ cell(area, next_x, next_y)
            child = fill_search(bot, table, rest, next_x, next_y, depth - 1)
            if (child.length + 1, child.exact) > (best, exact):
                best, exact, best_move = child.length + 1, child.exact, move
        best = min(best, upper)
    if not bot.budget.spent:
        store(bot, table, key, DEPTH_SOLVED if exact else depth, best, EXACT, best_move)
    return Fill(best, exact, best_move)
