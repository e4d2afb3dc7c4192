"""The longest path for a head that is alone: exact when it can be proved, and good before that."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_agents._core.compiled import bot_record
from tron_agents._search import transposition_table
from tron_agents._search.budget import BUDGET, budget_record, open_budget, table, table_bytes
from tron_agents._search.transposition_table import ENTRY, NO_MOVE, new_generation
from tron_agents._tron.endgame.filling import fill, hugging_order
from tron_agents._tron.endgame.sweep import (
    GRID,
    MAX_CELLS,
    lay_out,
    sweep,
    trace,
    widest,
    workspace,
)
from tron_agents._tron.regions import tron_state
from tron_env import InputError, Position
from tron_env._internal import Array, Record, check_seat, inline, kernel, scratch
from tron_env._internal.tron import Bitboard, cell, flood_fill, free_cells, moved

# The fields that a bot needs for `longest_path`.
FIELDS = {
    "budget": BUDGET,
    **transposition_table.FIELDS,
    "evaluations": np.int64,
    "grid": GRID,
    "path": (np.int8, MAX_CELLS),
}
_FIRST_WIDTH, _WIDENING, _MAX_LOOKAHEAD = 16, 3, 60


def tables(size: int) -> tuple[Array, Any]:
    """Within `size` bytes, a transposition table and the workspace of the sweep."""
    entries = table(ENTRY, size // 2)
    return entries, workspace(size - entries.nbytes)


@inline
def stride(state: Record) -> int:
    """The nodes between two looks at the clock: about 0.1 ms."""
    return 32768 // len(state.blocked) ** 2


@kernel
def _walk(
    bot: Record, entries: Array, area: Bitboard, x: int, y: int, depth: int, path: Array
) -> int:
    """Walk to the end, looking `depth` moves ahead, or along walls once the budget is spent."""
    length, order = 0, hugging_order(area, x, y)
    while order:
        move = (order & 7) - 1
        if order > 7 and not bot.budget.spent:
            found = fill(bot, entries, area, x, y, depth)[2]
            move = move if found == NO_MOVE else found
        elif order > 7 and not hugging_order(area, *moved(x, y, move)):
            move = (order >> 3 & 7) - 1  # The first is a dead end.
        x, y = moved(x, y, move)
        area = area ^ cell(area, x, y)
        path[length] = move
        length, order = length + 1, hugging_order(area, x, y)
    return length


@kernel
def longest_path(
    bot: Record, memory: Any, area: Bitboard, x: int, y: int, size: int
) -> tuple[int, bool]:
    """Put the best path that the budget allows in `bot.path`. Returns its length, and if it is
    proved the longest. Walks that look ever further ahead take turns with ever wider sweeps.
    """
    (entries, space), walked = memory, scratch(MAX_CELLS, np.int8)
    lay_out(bot.grid, area, cell(area, x, y), size)
    best, width, swept_width = 0, _FIRST_WIDTH, 0
    for depth in range(1, _MAX_LOOKAHEAD):
        bound = fill(bot, entries, area, x, y, depth)[0]
        length = _walk(bot, entries, area, x, y, depth, walked)
        if length > best:
            best = length
            for step in range(length):
                bot.path[step] = walked[step]
        if best >= bound:
            return best, True
        width = min(width, widest(bot.grid, space))
        if width > swept_width:
            proved = sweep(bot.grid, space, bot.budget, width, best)
            if bot.grid.winner >= 0:
                best = bot.grid.to_beat
                trace(bot.grid, space, bot.path)
            if proved or best >= bound:
                return best, True
            width, swept_width = width * _WIDENING, width
        if bot.budget.spent:
            break
    return best, False


@kernel
def _solve(bots: Array, memory: Any, states: Array, seat: int) -> tuple[int, bool]:
    bot, state = bots[0], states[0]
    open_budget(bot.budget, stride(state))
    new_generation(bot, memory[0])
    free, x, y = free_cells(state), state.x[seat] + 0, state.y[seat] + 0
    return longest_path(bot, memory, flood_fill(free, cell(free, x, y)), x, y, len(state.blocked))


@dataclass(frozen=True)
class Solution:
    moves: str  # of N, E, S and W
    proven: bool  # no path is longer
    nodes: int


def solve(
    position: Position,
    seat: int = 0,
    *,
    ms: float | None = None,
    nodes: int | None = None,
    table_mb: int = 256,
) -> Solution:
    """The longest path for `seat` if nobody else moves, within `ms` or `nodes`; by default 1 s."""
    state = tron_state(position)
    if check_seat(position, seat) not in position.playing:
        raise InputError(f"seat {seat} is out; solve for one of {position.playing}")
    bot = bot_record(**FIELDS)
    bot["budget"] = budget_record(1000 if ms is None and nodes is None else ms, nodes, None)
    memory = tables(table_bytes(table_mb))
    length, proven = _solve(bot, memory, state, int(seat))
    moves = "".join(map(position.name, bot["path"][0, :length]))
    return Solution(moves, proven, int(bot["budget"]["nodes"][0]))
