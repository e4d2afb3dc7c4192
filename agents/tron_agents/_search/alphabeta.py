"""Alpha-beta for any game in turns. Depth counts actions.

Scores are from the side of the searching seat: it maximises, and every other seat minimises. So
nothing depends on who acts next, and a seat may act twice in a row.
"""

from typing import Any

import numpy as np

from tron_agents._core.compiled import MAX_PV, bot_record, select_action
from tron_agents._search.budget import BUDGET, MAX_DEPTH, MAX_NODES, open_budget, spend, table
from tron_agents._search.heuristics import as_value
from tron_agents._search.transposition_table import (
    DEPTH_SOLVED,
    ENTRY,
    EXACT,
    FIELDS,
    LOWER,
    NO_MOVE,
    UPPER,
    new_generation,
    probe,
    store,
)
from tron_env._internal import (
    MAX_CHOICES,
    MAX_SEATS,
    Array,
    Game,
    Record,
    choices,
    clone,
    evaluate,
    inline,
    kernel,
    key,
    lowest_bit,
    play,
    play_alone,
    randint,
    scratch,
    variant,
)

_UNIT, _CERTAIN, _INFINITE = 100, 600_000_000, 900_000_000
_MAX_GUESS = _CERTAIN // 20
_FULL_DEPTH_MOVES, _REDUCING_DEPTH = 4, 3


def equip(
    game: Game, budget: Array, weights: Array, size: int, selective: bool
) -> tuple[Array, Any]:
    bot = bot_record(
        "plain search",
        budget=BUDGET,
        weights=weights.dtype,
        selective=np.bool_,
        seat=np.int64,
        **FIELDS,
        guesses=np.int64,  # scores taken from the heuristic; a subtree without any is solved
        history=(np.int32, (2, len(game.action_names))),  # cut-offs by side and action
    )
    bot["budget"], bot["weights"], bot["selective"] = budget, weights, selective
    return bot, table(ENTRY, size)


@kernel
def _guess(bot: Record, state: Record) -> int:
    score = evaluate(bot.weights, state, bot.seat) * _UNIT
    bot.guesses += 1
    return round(max(-_MAX_GUESS, min(score, _MAX_GUESS))) if score == score else 0


@inline
def _take_best(ranks: Array, count: int) -> int:
    """The index of the highest rank, which is then used up."""
    highest = 0
    for k in range(count):
        highest = max(highest, ranks[k])
    ranks[highest & 0xFF] = 0
    return highest & 0xFF


@kernel
def _search(
    bot: Record, entries: Array, state: Record, ply: int, depth: int, alpha: int, beta: int
) -> int:
    """The fail-soft score. A sooner win and a later loss are better."""
    if not state.playing >> bot.seat & 1:
        paid = state.returns[bot.seat]
        return round(paid * (_CERTAIN - ply))  # type: ignore[no-any-return]
    if spend(bot.budget):
        return 0
    if depth <= 0:
        return _guess(bot, state)

    here, guesses, floor, ceiling = key(state), bot.guesses, alpha, beta
    known_depth, known, kind, best_index = probe(bot, entries, here)
    if known_depth >= depth and (
        kind == EXACT or (known >= beta if kind == LOWER else known <= alpha)
    ):
        bot.guesses += known_depth != DEPTH_SOLVED
        return known

    mover, listed = lowest_bit(state.active), scratch(MAX_CHOICES, np.int16)
    count, ranks = choices(state, mover, listed), scratch(MAX_CHOICES, np.int64)
    sign, history = 1 if mover == bot.seat else -1, bot.history[int(mover == bot.seat)]
    for k in range(count):
        ranks[k] = ((k == best_index) << 32 | max(0, history[listed[k]])) << 9 | 256 | k
    best, deeper = -sign * _INFINITE, depth - 1 + (count == 1 and ply < MAX_DEPTH) * bot.selective
    for tried in range(count):
        index, child = _take_best(ranks, count), clone(state)
        play_alone(child, mover, listed[index] + 0)
        # A late move is first tried less deep, to see whether it may be better at all.
        edge = alpha if sign > 0 else beta - 1
        late = bot.selective and tried >= _FULL_DEPTH_MOVES and depth >= _REDUCING_DEPTH
        score = _search(bot, entries, child, ply + 1, deeper - 2, edge, edge + 1) if late else 0
        if not late or (score > edge) == (sign > 0):
            score = _search(bot, entries, child, ply + 1, deeper, alpha, beta)
        if bot.budget.spent:
            return 0
        if sign * score > sign * best:
            best, best_index = score, index
            alpha, beta = (max(alpha, score), beta) if sign > 0 else (alpha, min(beta, score))
        if alpha >= beta:
            history[listed[index]] += depth * depth
            break

    kind = LOWER if best >= ceiling else UPPER if best <= floor else EXACT
    store(
        bot,
        entries,
        here,
        DEPTH_SOLVED if bot.guesses == guesses else depth,
        best,
        kind,
        best_index,
    )
    return best


@inline
def _write_line(bot: Record, entries: Array, root: Record, action: int, report: Record) -> None:
    """Follow the table's best moves."""
    state, actions = clone(root), scratch(MAX_SEATS, np.int64)
    listed = scratch(MAX_CHOICES, np.int16)
    for step in range(MAX_PV):
        report.line[step, :] = actions[:] = action
        report.line_length = step + 1
        play(state, actions)
        index = probe(bot, entries, key(state))[3]
        if (
            index == NO_MOVE
            or not state.active
            or index >= choices(state, lowest_bit(state.active), listed)
        ):
            return
        action = listed[index] + 0


@inline
def _promote(listed: Array, index: int) -> None:
    for k in range(index, 0, -1):
        listed[k - 1], listed[k] = listed[k], listed[k - 1]


@variant(select_action, "plain search")
def _think(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    """Iterative deepening. A report has full windows for all actions, and only whole rounds."""
    listed, scores = scratch(MAX_CHOICES, np.int16), scratch(MAX_CHOICES, np.int64)
    count, solved = choices(state, seat, listed), scratch(MAX_CHOICES, np.bool_)
    for k in range(count):
        other = randint(bot.stream, k + 1)
        listed[k], listed[other] = listed[other], listed[k]
    if count == 1 and not report.wanted:
        return listed[0] + 0  # type: ignore[no-any-return]
    open_budget(bot.budget, 256)
    new_generation(bot, memory)
    bot.seat, bot.guesses, bot.history[:] = seat, 0, 0
    for depth in range(1, min(bot.budget.max_depth, MAX_DEPTH) + 1):
        alpha, guesses = -_INFINITE, bot.guesses
        bot.budget.next_look = MAX_NODES if depth == 1 else 0  # The first round always ends.
        for k in range(count):
            child, before = clone(state), bot.guesses
            play_alone(child, seat, listed[k] + 0)
            floor = -_INFINITE if report.wanted else alpha
            score = _search(bot, memory, child, 1, depth - 1, floor, _INFINITE)
            if bot.budget.spent:
                break
            scores[k], solved[k] = score, bot.guesses == before
            if score > alpha and not report.wanted:
                alpha = score
                _promote(listed, k)
        if report.wanted and not bot.budget.spent:
            report.depth = depth
            _write_values(listed[:count], scores, solved, report)
            _promote(listed, int(scores[:count].argmax()))
        if bot.budget.spent or bot.guesses == guesses or alpha > _CERTAIN * 0.9:
            break
    if report.wanted:
        report.nodes = bot.budget.nodes
        _write_line(bot, memory, state, listed[0] + 0, report)
    return listed[0] + 0  # type: ignore[no-any-return]


@inline
def _write_values(listed: Array, scores: Array, solved: Array, report: Record) -> None:
    for k in range(len(listed)):
        decided = abs(scores[k]) > _MAX_GUESS
        paid = round(scores[k] / _CERTAIN * 6) / 6  # Every return is a number of sixths.
        report.values[listed[k]] = paid if decided else as_value(scores[k] / _UNIT)
        report.proven[listed[k]] = solved[k] or abs(paid) == 1
