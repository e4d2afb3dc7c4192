"""An anytime solver for the longest path of a head that is alone, which proves it when it can."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tron_agents._games.tron.endgame.filling import fill_search, hugging_order, pop_move
from tron_agents._games.tron.endgame.sweep import (
    GRID,
    MAX_CELLS,
    Workspace,
    init_grid,
    max_beam_width,
    new_workspace,
    sweep,
    trace_path,
)
from tron_agents._games.tron.regions import tron_state
from tron_agents._search import transposition_table
from tron_agents._search.budget import (
    BUDGET,
    aligned_table,
    budget_record,
    check_table_mb,
    open_budget,
)
from tron_agents._search.kernel_agent import bot_record
from tron_agents._search.stack import Worker, run_search
from tron_agents._search.transposition_table import ENTRY, NO_MOVE, new_generation
from tron_env import InputError, Position
from tron_env._core.position import check_seat
from tron_env._games.tron.rules import moved
from tron_env._games.tron.state import Board
from tron_env._games.tron.territory import flood_fill, free_cells, heads
from tron_env._jit import Array, Record, inline, kernel, scratch, widen
from tron_env._jit.bitboard import Bitboard, cell

# The fields that a bot needs for `longest_path`.
FIELDS = {
    "budget": BUDGET,
    **transposition_table.FIELDS,
    "evaluations": np.int64,
    "grid": GRID,
    "path": (np.int8, MAX_CELLS),
}
_FIRST_BEAM_WIDTH = 16
_BEAM_GROWTH = 3
MAX_LOOKAHEAD = 60


class EndgameMemory(NamedTuple):
    table: Array  # the transposition table
    workspace: Workspace


def new_memory(size: int) -> EndgameMemory:
    """Within `size` bytes."""
    table = aligned_table(ENTRY, size // 2)
    return EndgameMemory(table, new_workspace(size - table.nbytes))


@inline
def check_interval(state: Record) -> int:
    """The nodes between two checks of the clock: about 0.1 ms."""
    return 32768 // len(state.blocked) ** 2


@kernel
def _rollout(
    bot: Record, table: Array, area: Bitboard, x: int, y: int, depth: int, path: Array
) -> int:
    """Play to the end, looking `depth` moves ahead, or hugging walls once the budget is spent."""
    length = 0
    order = hugging_order(area, x, y)
    while order:
        move, others = pop_move(order)
        if others and not bot.budget.spent:
            searched = fill_search(bot, table, area, x, y, depth).move
            move = move if searched == NO_MOVE else searched
        elif others and not hugging_order(area, *moved(x, y, move)):
            move, _ = pop_move(others)  # The first is a dead end.
        x, y = moved(x, y, move)
        area = area ^ cell(area, x, y)
        path[length] = move
        length += 1
        order = hugging_order(area, x, y)
    return length


@kernel
def longest_path(
    bot: Record, memory: Any, area: Bitboard, x: int, y: int, size: int
) -> tuple[int, bool]:
    """Put the best path that the budget allows in `bot.path`. Returns its length, and whether it
    is proven longest. Rollouts with ever more lookahead alternate with ever wider beam sweeps.
    """
    table, workspace = memory
    rollout = scratch(MAX_CELLS, np.int8)
    init_grid(bot.grid, area, cell(area, x, y), size)
    best = last_width = 0
    width = _FIRST_BEAM_WIDTH
    for depth in range(1, MAX_LOOKAHEAD):
        upper = fill_search(bot, table, area, x, y, depth).length
        length = _rollout(bot, table, area, x, y, depth, rollout)
        if length > best:
            best = length
            for step in range(length):
                bot.path[step] = rollout[step]
        if best >= upper:
            return best, True
        width = min(width, max_beam_width(bot.grid, workspace))
        if width > last_width:
            exhaustive = sweep(bot.grid, workspace, bot.budget, width, best)
            if bot.grid.best_link >= 0:
                best = bot.grid.best_length
                trace_path(bot.grid, workspace, bot.path)
            if exhaustive or best >= upper:
                return best, True
            last_width = width
            width *= _BEAM_GROWTH
        if bot.budget.spent:
            break
    return best, False


@kernel
def _solve(bots: Array, memory: Any, states: Array, seat: int) -> tuple[int, bool]:
    bot = bots[0]
    state = states[0]
    open_budget(bot.budget, check_interval(state))
    new_generation(bot, memory.table)
    x, y = widen(state.x[seat]), widen(state.y[seat])
    area = flood_fill(free_cells(state), heads(state, 1 << seat))
    return longest_path(bot, memory, area, x, y, len(state.blocked))


@dataclass(frozen=True)
class Solution:
    """The result of `solve`.

    Attributes:
        moves: The path, as a string of N, E, S and W.
        proven: Whether it is proven that no path is longer.
        nodes: The number of nodes searched.
    """

    moves: str
    proven: bool
    nodes: int


def solve(
    position: Position,
    seat: int = 0,
    *,
    ms: float | None = None,
    nodes: int | None = None,
    table_mb: int = 256,
) -> Solution:
    """Find the longest path for a seat in Tron, if nobody else moves.

    Args:
        position: A position of `tron` or `codingame`.
        seat: A playing seat.
        ms: The time limit in milliseconds; 1,000 if neither limit is given.
        nodes: The node limit. With it alone, the result is repeatable.
        table_mb: All the memory of the search.

    Returns:
        The best path found: its `moves`, whether it is `proven` longest, and the `nodes` searched.

    Raises:
        InputError: If the game is not Tron, the seat is out, or a limit is out of range.
    """
    state = tron_state(position)
    board = Board.of(state)
    alive = tuple(one for one in position.playing if board.alive >> one & 1)
    if check_seat(position, seat) not in alive:
        raise InputError(f"seat {seat} is out; solve for one of {alive}")
    bot = bot_record(**FIELDS)
    bot["budget"] = budget_record(1000 if ms is None and nodes is None else ms, nodes, None)
    worker = Worker(bot, new_memory(check_table_mb(table_mb)))
    length, proven = run_search(_solve, MAX_LOOKAHEAD, worker, state, int(seat))
    moves = "".join(map(position.name, bot["path"][0, :length]))
    return Solution(moves, proven, int(bot["budget"]["nodes"][0]))
