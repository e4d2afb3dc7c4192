"""Alpha-beta for any turn-based game. Depth counts actions.

It is minimax, not negamax: the searching seat maximises and every other seat minimises (paranoid
search). So nothing depends on who acts next, and a seat may act twice in a row.
"""

from typing import Any

import numpy as np

from tron_agents._core.analysis import MAX_PV
from tron_agents._search import transposition_table
from tron_agents._search.budget import (
    BUDGET,
    MAX_DEPTH,
    Budget,
    aligned_table,
    open_budget,
    spend,
    start_iteration,
)
from tron_agents._search.inner_nodes import inner_fields, keep_node
from tron_agents._search.kernel_agent import bot_record, select_action
from tron_agents._search.scores import EVAL_SCALE, INFINITE, MATE, MAX_EVAL, to_score, to_value
from tron_agents._search.transposition_table import (
    DEPTH_SOLVED,
    ENTRY,
    EXACT,
    NO_MOVE,
    bound_of,
    cuts_off,
    new_generation,
    probe,
    store,
)
from tron_env import InputError
from tron_env._core.game import Game
from tron_env._core.hooks import MAX_CHOICES, MAX_SEATS, choices, evaluate, key, play, play_alone
from tron_env._core.rng import randint
from tron_env._jit import Array, Record, clone, inline, kernel, lowest_bit, scratch, variant, widen

_LMR_MIN_MOVES = 4
_LMR_MIN_DEPTH = 3
_CHECK_INTERVAL = 256


def init_search(game: Game, budget: Budget, weights: Array, selective: bool) -> tuple[Array, Any]:
    if game.simultaneous:
        raise InputError(f"its generic search needs a turn-based game; try uct for {game.name}")
    bot = bot_record(
        "plain search",
        budget=BUDGET,
        weights=weights.dtype,
        selective=np.bool_,  # whether to use extensions and reductions
        seat=np.int64,
        **transposition_table.FIELDS,
        **inner_fields(weights),
        horizon_hits=np.int64,  # scores from the static evaluation; a subtree with none is solved
        history=(np.int32, (2, len(game.action_names))),  # the history heuristic: [side, action]
    )
    bot["budget"] = budget.record
    bot["weights"] = weights
    bot["selective"] = selective
    return bot, aligned_table(ENTRY, budget.table_bytes)


@kernel
def _static_eval(bot: Record, state: Record) -> int:
    bot.horizon_hits += 1
    return to_score(evaluate(bot.weights, state, bot.seat))


@inline
def _value_of(score: int) -> float:
    if abs(score) > MAX_EVAL:
        return round(score / MATE * 6) / 6  # Every return is a number of sixths.
    return to_value(score / EVAL_SCALE)


@inline
def _pick_next(priorities: Array, count: int) -> int:
    """Take out the highest priority, and return its index, which is its low byte."""
    highest = 0
    for k in range(count):
        highest = max(highest, priorities[k])
    priorities[highest & 0xFF] = 0
    return highest & 0xFF


@kernel
def _search(
    bot: Record, table: Array, state: Record, ply: int, depth: int, alpha: int, beta: int
) -> int:
    """The fail-soft score. A sooner win and a later loss are better."""
    # 1. The game's end, the budget's, and the horizon.
    if not state.playing >> bot.seat & 1:
        return round(float(state.returns[bot.seat]) * (MATE - ply))
    if spend(bot.budget):
        return 0
    if depth <= 0:
        return _static_eval(bot, state)

    # 2. Transposition table cut-off. Its move is an index into `moves`.
    position_key = key(state)
    entry = probe(bot, table, position_key)
    if cuts_off(entry, depth, alpha, beta):
        bot.horizon_hits += entry.depth != DEPTH_SOLVED
        return entry.score

    # 3. Move ordering: the table's move, then by history.
    mover = lowest_bit(state.active)
    maximising = mover == bot.seat
    history = bot.history[int(maximising)]
    moves = scratch(MAX_CHOICES, np.int16)
    priorities = scratch(MAX_CHOICES, np.int64)
    count = choices(state, mover, moves)
    for k in range(count):
        priorities[k] = ((k == entry.move) << 32 | max(0, history[moves[k]])) << 9 | 256 | k

    # 4. The moves, with a one-reply extension and late move reductions.
    extended = bot.selective and count == 1 and ply < MAX_DEPTH
    new_depth = depth if extended else depth - 1
    old_alpha, old_beta = alpha, beta
    old_hits = bot.horizon_hits
    best = -INFINITE if maximising else INFINITE
    best_index = entry.move
    for tried in range(count):
        index = _pick_next(priorities, count)
        child = clone(state)
        play_alone(child, mover, widen(moves[index]))
        full_search = True
        if bot.selective and tried >= _LMR_MIN_MOVES and depth >= _LMR_MIN_DEPTH:
            null_alpha = alpha if maximising else beta - 1
            score = _search(bot, table, child, ply + 1, new_depth - 2, null_alpha, null_alpha + 1)
            full_search = (score > null_alpha) == maximising
        if full_search:
            score = _search(bot, table, child, ply + 1, new_depth, alpha, beta)
        if bot.budget.spent:
            return 0
        if score > best if maximising else score < best:
            best, best_index = score, index
            alpha, beta = (max(alpha, score), beta) if maximising else (alpha, min(beta, score))
        if alpha >= beta:
            history[moves[index]] += depth * depth
            break

    stored_depth = DEPTH_SOLVED if bot.horizon_hits == old_hits else depth
    bound = bound_of(best, old_alpha, old_beta)
    store(bot, table, position_key, stored_depth, best, bound, best_index)
    if bound == EXACT and maximising:
        keep_node(bot, state, mover, _value_of(best))
    return best


@inline
def _write_pv(bot: Record, table: Array, root: Record, action: int, report: Record) -> None:
    """Read the principal variation from the table."""
    state = clone(root)
    actions = scratch(MAX_SEATS, np.int64)
    moves = scratch(MAX_CHOICES, np.int16)
    for step in range(MAX_PV):
        report.pv[step, :] = actions[:] = action
        report.pv_length = step + 1
        play(state, actions)
        index = probe(bot, table, key(state)).move
        if index == NO_MOVE or not state.active:
            return
        if index >= choices(state, lowest_bit(state.active), moves):  # a hash collision
            return
        action = widen(moves[index])


@inline
def _write_values(moves: Array, scores: Array, solved: Array, report: Record) -> None:
    for k in range(len(moves)):
        report.values[moves[k]] = value = _value_of(scores[k])
        report.proven[moves[k]] = solved[k] or abs(value) == 1


@inline
def move_to_front(moves: Array, index: int) -> None:
    for k in range(index, 0, -1):
        moves[k - 1], moves[k] = moves[k], moves[k - 1]


@variant(select_action, "plain search")
def _iterative_deepening(bot: Record, table: Any, state: Record, seat: int, report: Record) -> int:
    """For a report it is multi-PV: every move gets a full window, in whole iterations only."""
    moves = scratch(MAX_CHOICES, np.int16)
    scores = scratch(MAX_CHOICES, np.int64)
    solved = scratch(MAX_CHOICES, np.bool_)
    count = choices(state, seat, moves)
    for k in range(count):  # Shuffle, to break ties at random.
        other = randint(bot.stream, k + 1)
        moves[k], moves[other] = moves[other], moves[k]
    if count == 1 and not report.wanted:
        return widen(moves[0])
    open_budget(bot.budget, _CHECK_INTERVAL)
    new_generation(bot, table)
    bot.seat = seat
    bot.history[:] = 0
    for depth in range(1, min(bot.budget.max_depth, MAX_DEPTH) + 1):
        start_iteration(bot.budget, depth)
        alpha = -INFINITE
        bot.horizon_hits = 0
        for k in range(count):
            child = clone(state)
            play_alone(child, seat, widen(moves[k]))
            old_hits = bot.horizon_hits
            score = _search(bot, table, child, 1, depth - 1, alpha, INFINITE)
            if bot.budget.spent:
                break
            scores[k] = score
            solved[k] = bot.horizon_hits == old_hits
            if score > alpha and not report.wanted:
                alpha = score
                move_to_front(moves, k)
        if report.wanted and not bot.budget.spent:
            report.depth = depth
            _write_values(moves[:count], scores, solved, report)
            move_to_front(moves, int(scores[:count].argmax()))
        if bot.budget.spent or not bot.horizon_hits or alpha > MATE * 0.9:
            break
    if report.wanted:
        report.nodes = bot.budget.nodes
        _write_pv(bot, table, state, widen(moves[0]), report)
    return widen(moves[0])
