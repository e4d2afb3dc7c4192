"""Tron's search for `alphabeta` and `territory`, each with its own endgame."""

from typing import Any

import numpy as np

from tron_agents._core.compiled import MAX_PV, bot_record, select_action
from tron_agents._search.budget import ANY_DEPTH, Searching, open_budget, spend
from tron_agents._search.transposition_table import NO_MOVE, new_generation
from tron_agents._tron.baselines import FAR, GAMES
from tron_agents._tron.endgame import solver
from tron_agents._tron.endgame.filling import fill, hugging_order
from tron_agents._tron.search.alphabeta import HISTORY
from tron_agents._tron.search.deepening import deepen, nearest_rival
from tron_agents._tron.search.evaluation import floods
from tron_env._internal import (
    MAX_SEATS,
    Array,
    Game,
    Record,
    hook,
    kernel,
    lowest_bit,
    popcount,
    variant,
)
from tron_env._internal.tron import Bitboard, cell, count, flood_fill, free_cells, moved, open_moves

SOLVING, _FLOODING = "solving agent", "flooding agent"  # the tags that choose `_alone`
_MAX_SWEPT_CELLS = 320  # In a larger area one move's budget goes further on looking ahead.


def equip(
    endgame: str, budget: Array, weights: Array, size: int, **style: float
) -> tuple[Array, Any]:
    """The bot and its memory of `size` bytes. `style` has values for the bot's fields."""
    number = np.int64
    bot = bot_record(
        "tron search",
        endgame,
        **solver.FIELDS,
        weights=weights.dtype,
        contempt=np.float64,  # a draw is worth this many cells less than an even game
        apart=np.float64,  # the worth of a cell of lead once the players are separated
        selective=np.bool_,  # whether some moves are searched deeper than others
        splits=np.bool_,  # whether separated players are searched alone
        seat=number,
        rival=number,
        depth=number,
        guesses=number,  # scores taken from a heuristic; a subtree without any is solved
        history=HISTORY,
        line=(np.int8, (MAX_PV, MAX_SEATS)),
        line_length=number,  # -1 unless steps are being noted
    )
    bot["budget"], bot["weights"] = budget, weights
    for name, value in style.items():
        bot[name] = value
    return bot, solver.tables(size)


class Territory(Searching):
    """Plain alpha-beta on a count of cells, after a 49th-place entry of 2010."""

    games = GAMES

    def init_search(self, game: Game) -> tuple[Array, Any]:
        return equip(_FLOODING, self.budget, floods.weights_record({}), self._table_bytes)


@hook
def _alone(bot: Record, memory: Any, area: Bitboard, x: int, y: int, size: int) -> int:
    """The move of a head at (x, y) that has `area` to itself and a choice of moves."""
    raise NotImplementedError


@variant(select_action, "tron search")
def _think(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    moves = open_moves(state, seat)
    if popcount(moves) < 2 and not report.wanted:
        return lowest_bit(moves) & 3
    open_budget(bot.budget, solver.stride(state))
    new_generation(bot, memory[0])
    bot.seat, bot.depth, bot.guesses, bot.evaluations = seat, 0, 0, 0
    bot.rival, steps = nearest_rival(state, seat)
    if steps == FAR and not report.wanted:
        free, x, y = free_cells(state), state.x[seat] + 0, state.y[seat] + 0
        return _alone(bot, memory, flood_fill(free, cell(free, x, y)), x, y, len(state.blocked))
    move = deepen(bot, memory[0], state, report)
    report.depth, report.nodes = bot.depth, bot.budget.nodes
    return move


@variant(_alone, SOLVING)
def _solve(bot: Record, memory: Any, area: Bitboard, x: int, y: int, size: int) -> int:
    if count(area) <= _MAX_SWEPT_CELLS and bot.budget.max_depth == ANY_DEPTH:
        solver.longest_path(bot, memory, area, x, y, size)
        return bot.path[0] + 0
    best = (hugging_order(area, x, y) & 7) - 1
    for depth in range(1, bot.budget.max_depth + 1):
        _, exact, move = fill(bot, memory[0], area, x, y, depth)
        if bot.budget.spent:
            break
        best = move
        if exact:
            break
    return best


@kernel
def _summed_floods(bot: Record, free: Bitboard, x: int, y: int, depth: int) -> tuple[int, int]:
    """The greatest sum of the cells in reach after each of `depth` moves, and the first move."""
    best, best_move, order = 0, NO_MOVE, hugging_order(free, x, y)
    while order and depth > 0 and not spend(bot.budget):
        move, order = (order & 7) - 1, order >> 3
        next_x, next_y = moved(x, y, move)
        head = cell(free, next_x, next_y)
        area = flood_fill(free ^ head, head)
        total = 1 + count(area) + _summed_floods(bot, area, next_x, next_y, depth - 1)[0]
        if total > best:
            best, best_move = total, move
    return best, best_move


@variant(_alone, _FLOODING)
def _flood(bot: Record, memory: Any, area: Bitboard, x: int, y: int, size: int) -> int:
    best = (hugging_order(area, x, y) & 7) - 1
    for depth in range(1, min(bot.budget.max_depth, count(area)) + 1):
        move = _summed_floods(bot, area, x, y, depth)[1]
        if bot.budget.spent:
            break
        best = move
    return best
