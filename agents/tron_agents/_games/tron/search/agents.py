"""Tron's search for `alphabeta` and `territory`, each with its own endgame."""

from typing import Any

import numpy as np

from tron_agents._core.analysis import MAX_PV
from tron_agents._games.tron.baselines import GAMES, UNREACHABLE
from tron_agents._games.tron.endgame import solver
from tron_agents._games.tron.endgame.filling import fill_search, hugging_order, pop_move
from tron_agents._games.tron.search.alphabeta import MAX_PLY
from tron_agents._games.tron.search.deepening import iterative_deepening, nearest_rival
from tron_agents._games.tron.search.evaluation import floods
from tron_agents._games.tron.search.moves import HISTORY
from tron_agents._search.budget import (
    MAX_PLIES,
    NO_DEPTH_LIMIT,
    TABLE_MB,
    Budget,
    open_budget,
    spend,
)
from tron_agents._search.inner_nodes import inner_fields
from tron_agents._search.kernel_agent import KernelAgent, bot_record, select_action
from tron_agents._search.transposition_table import NO_MOVE, new_generation
from tron_env._core.game import Game
from tron_env._core.hooks import MAX_SEATS, alive, team_mask, team_size
from tron_env._games.tron.chambers import fill_bound
from tron_env._games.tron.rules import moved, open_moves
from tron_env._games.tron.teams import moves_beside_partner
from tron_env._games.tron.territory import are_connected, flood_fill, free_cells, heads
from tron_env._jit import Array, Record, hook, inline, kernel, lowest_bit, popcount, variant, widen
from tron_env._jit.bitboard import Bitboard, cell, count, nothing
from tron_env._util.validate import check_int

SEARCH = "tron search"
SOLVING, _FLOODING = "solving agent", "flooding agent"  # the tags that choose `_endgame_move`
_MAX_SOLVED_CELLS = 320  # In a larger area, one move's budget goes further on lookahead.


def init_search(game: Game, budget: Budget, weights: Array, **style: float) -> tuple[Array, Any]:
    """The bot and its memory. `style` has values for the bot's fields."""
    bot = new_bot((SOLVING,), {}, budget, weights, detects_separation=True, **style)
    return bot, solver.new_memory(budget.table_bytes)


def new_bot(
    tags: tuple[str, ...], fields: dict[str, Any], budget: Budget, weights: Array, **style: float
) -> Array:
    """[1] with these `tags` and `fields` beside those that the search needs."""
    if (depth := int(budget.record["max_depth"][0])) != NO_DEPTH_LIMIT:
        check_int("depth in Tron", depth, 1, MAX_PLY // 2)
    bot = bot_record(
        SEARCH,
        *tags,
        **fields,
        **solver.FIELDS,
        **inner_fields(weights),
        weights=weights.dtype,
        contempt=np.float64,  # A draw scores this many cells below an even position.
        apart=np.float64,  # the score for each move of lead, once the players are separated
        selective=np.bool_,  # whether to use extensions and reductions
        detects_separation=np.bool_,  # whether separated players are searched alone
        seat=np.int64,
        rival=np.int64,
        depth=np.int64,  # of the last complete iteration
        horizon_hits=np.int64,  # scores from the static evaluation; a subtree with none is solved
        history=HISTORY,
        pv=(np.int8, (MAX_PV, MAX_SEATS)),
        pv_length=np.int64,  # -1 unless steps are being recorded
    )
    for name, value in {"budget": budget.record, "weights": weights, **style}.items():
        bot[name] = value
    return bot


class Territory(KernelAgent):
    """Plain alpha-beta on a count of cells, after a 49th-place entry of 2010.

    Args:
        ms: The time for a move, in milliseconds.
        nodes: The nodes for a move; 20,000 if no limit is given.
        depth: The maximum depth, in rounds of all players.
        table_mb: All the memory of the search.
        seed: Makes the tie-breaking repeatable.
    """

    games = GAMES
    analyses = True
    max_plies = MAX_PLIES

    def __init__(
        self,
        *,
        ms: float | None = None,
        nodes: int | None = None,
        depth: int | None = None,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.budget: Budget = Budget(ms, nodes, depth, table_mb)
        self.seconds_per_move = self.budget.expected_seconds

    def init_search(self, game: Game) -> tuple[Array, Any]:
        bot = new_bot((_FLOODING,), {}, self.budget, floods.weights_record({}))
        return bot, solver.new_memory(self.budget.table_bytes)


@hook
def _endgame_move(bot: Record, memory: Any, area: Bitboard, x: int, y: int, size: int) -> int:
    """The move of a head at (x, y) that has `area` to itself and a choice of moves."""
    raise NotImplementedError


@variant(select_action, SEARCH)
def _select(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    return search_root(bot, memory, state, seat, report)


@inline
def _can_meet_partner(state: Record, seat: int) -> bool:
    partner = heads(state, team_mask(state, seat) ^ 1 << seat)
    return team_size(state) > 1 and are_connected(
        free_cells(state), heads(state, 1 << seat), partner
    )


@kernel
def _moves_left(state: Record, seat: int) -> int:
    head = heads(state, 1 << seat)
    area = flood_fill(free_cells(state), head)
    return fill_bound(area, head, nothing(area))[0]


@inline
def _makes_way(state: Record, seat: int) -> bool:
    """Partners that no rival can reach only use up each other's cells, so the weaker one crashes.

    Not where seats take turns: there its trail would vanish, and might let a rival in.
    """
    if state.active != alive(state) or not _can_meet_partner(state, seat):
        return False
    partner = lowest_bit(team_mask(state, seat) ^ 1 << seat)
    is_weaker = (_moves_left(state, seat), seat) < (_moves_left(state, partner), partner)
    can_crash = open_moves(state, seat) != 0b1111
    return is_weaker and can_crash and nearest_rival(state, partner)[1] == UNREACHABLE


@inline
def search_root(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    moves = moves_beside_partner(state, seat)
    if popcount(moves) < 2 and not report.wanted:
        return lowest_bit(moves or ~open_moves(state, seat))  # Rather a wall than the partner.
    open_budget(bot.budget, solver.check_interval(state))
    new_generation(bot, memory.table)
    bot.seat = seat
    bot.depth = bot.evaluations = 0
    bot.rival, steps = nearest_rival(state, seat)
    is_cut_off = steps == UNREACHABLE and not report.wanted
    if is_cut_off and _makes_way(state, seat):
        return lowest_bit(~open_moves(state, seat))
    if is_cut_off and not _can_meet_partner(state, seat):
        x, y = widen(state.x[seat]), widen(state.y[seat])
        area = flood_fill(free_cells(state), heads(state, 1 << seat))
        return _endgame_move(bot, memory, area, x, y, len(state.blocked))
    move = iterative_deepening(bot, memory.table, state, report)
    report.depth = bot.depth
    report.nodes = bot.budget.nodes
    return move


@variant(_endgame_move, SOLVING)
def _solve(bot: Record, memory: Any, area: Bitboard, x: int, y: int, size: int) -> int:
    if count(area) <= _MAX_SOLVED_CELLS and bot.budget.max_depth == NO_DEPTH_LIMIT:
        solver.longest_path(bot, memory, area, x, y, size)
        return widen(bot.path[0])
    best, _ = pop_move(hugging_order(area, x, y))
    for depth in range(1, bot.budget.max_depth + 1):
        result = fill_search(bot, memory.table, area, x, y, depth)
        if bot.budget.spent:
            break
        best = result.move
        if result.exact:
            break
    return best


@kernel
def _summed_floods(bot: Record, free: Bitboard, x: int, y: int, depth: int) -> tuple[int, int]:
    """The greatest sum of the reachable cells after each of `depth` moves, and the first move."""
    best, best_move = 0, NO_MOVE
    order = hugging_order(free, x, y)
    while order and depth > 0 and not spend(bot.budget):
        move, order = pop_move(order)
        next_x, next_y = moved(x, y, move)
        head = cell(free, next_x, next_y)
        area = flood_fill(free ^ head, head)
        later, _ = _summed_floods(bot, area, next_x, next_y, depth - 1)
        total = 1 + count(area) + later
        if total > best:
            best, best_move = total, move
    return best, best_move


@variant(_endgame_move, _FLOODING)
def _flood(bot: Record, memory: Any, area: Bitboard, x: int, y: int, size: int) -> int:
    best, _ = pop_move(hugging_order(area, x, y))
    for depth in range(1, min(bot.budget.max_depth, count(area)) + 1):
        _, move = _summed_floods(bot, area, x, y, depth)
        if bot.budget.spent:
            break
        best = move
    return best
