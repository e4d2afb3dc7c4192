"""Leaf scores of Tron's search, from the side of the seat that searches.

A static evaluation is in hundredths of a cell. A finished game scores its return x MATE, adjusted
by the ply so that a sooner win and a later loss are better.
"""

from tron_agents._games.tron.endgame.filling import fill_search
from tron_agents._games.tron.search.evaluation import evaluate_split
from tron_agents._search.network_heuristic import knows_places
from tron_agents._search.scores import EVAL_SCALE, MATE, MAX_EVAL, from_value, to_score, to_value
from tron_env._core.hooks import alive, players_in, team_mask, team_size
from tron_env._games.tron.territory import free_cells
from tron_env._jit import Array, Record, inline, kernel, lowest_bit, popcount, widen
from tron_env._jit.bitboard import Bitboard


@inline
def own_seat(bot: Record, state: Record) -> int:
    """The seat that the search plays: its own, or its partner once it has crashed."""
    if team_size(state) > 1 and state.playing and not alive(state) >> bot.seat & 1:
        return lowest_bit(alive(state) & team_mask(state, bot.seat))
    return widen(bot.seat)


@inline
def _rival_teams(state: Record) -> int:
    """At the start of the game. Without teams, each seat is one."""
    return players_in(state) // team_size(state) - 1


@inline
def _eval_offset(state: Record) -> int:
    """The score of an even position: the mean of first and second place, however many are left.

    A bonus for each rival that goes out would trade any amount of space for a kill.
    """
    return MATE - MATE // _rival_teams(state)


@inline
def _contempt(bot: Record, state: Record) -> float:
    """In cells, for each own head that is lost in a draw. A team has twice the cells at stake."""
    return bot.contempt * team_size(state)


@inline
def terminal_score(bot: Record, state: Record, result: float, ply: int) -> int:
    """The score of a return that is settled at `ply`."""
    if result == 0:
        return -round(team_size(state) * _contempt(bot, state) * EVAL_SCALE)
    return round(result * MATE) + (-ply if result == 1 else ply)


@inline
def _horizon_score(bot: Record, state: Record, cells: float) -> int:
    """A head-on crash that both teams survive is half a draw, so it is held in contempt too."""
    bot.horizon_hits += 1
    has_crashed = team_size(state) > 1 and team_mask(state, bot.seat) & ~alive(state)
    if has_crashed and not knows_places(bot.weights):
        cells -= _contempt(bot, state)
    return _eval_offset(state) + to_score(cells)


@inline
def static_eval(
    bot: Record, state: Record, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> int:
    bot.evaluations += 1
    cells = evaluate_split(bot.weights, state, own_seat(bot, state), ours, theirs, tied)
    return _horizon_score(bot, state, cells)


@kernel
def separated_score(bot: Record, table: Array, state: Record, ply: int, depth: int) -> int:
    """The score of a duel whose players can no longer meet: each is searched alone."""
    free = free_cells(state)
    seat = own_seat(bot, state)
    rival = lowest_bit(alive(state) ^ 1 << seat)
    ours = fill_search(bot, table, free, widen(state.x[seat]), widen(state.y[seat]), depth)
    theirs = fill_search(bot, table, free, widen(state.x[rival]), widen(state.y[rival]), depth)
    # In turn-based play we move first, so with as many moves left we also crash first.
    lead = ours.length - theirs.length - (0.0 if state.active == alive(state) else 0.5)
    if (ours.exact or lead < 0) and (theirs.exact or lead > 0):
        second_place = 1 - 2 / _rival_teams(state)
        result = 1.0 if lead > 0 else second_place if lead < 0 else (1 + second_place) / 2
        return terminal_score(bot, state, result, ply + 2 * min(ours.length, theirs.length) + 2)
    cells = bot.apart * lead if lead else -_contempt(bot, state)
    if _rival_teams(state) > 1 and knows_places(bot.weights):  # Second place is secured.
        cells = from_value(1 - (1 - to_value(cells)) / _rival_teams(state))
    return _horizon_score(bot, state, cells)


@inline
def value_of(bot: Record, state: Record, score: int, proven: bool) -> float:
    """A score as a value in [-1, 1]. An even one is the mean return of the places still open."""
    rivals = _rival_teams(state)
    nearest = round(score * rivals / MATE) / rivals
    if proven or abs(nearest) == 1:
        return nearest
    lead = score - nearest * MATE
    if abs(score - _eval_offset(state)) <= MAX_EVAL:
        if knows_places(bot.weights):
            return to_value(lead / EVAL_SCALE)
        nearest = 1 - (popcount(state.playing) // team_size(state) - 1) / rivals
    return nearest + (1 - abs(nearest)) * to_value(lead / EVAL_SCALE)
