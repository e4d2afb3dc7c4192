"""The part of `zones` for more than two players: how each of the others stands to the seat."""

import math

import numpy as np

from tron_env._core.hooks import MAX_SEATS, alive, players_in, rivals_of, team_mask, team_size
from tron_env._games.tron.chambers import fill_bound
from tron_env._games.tron.observations import squash
from tron_env._games.tron.territory import free_cells, heads, neighbours, rival_heads, voronoi_bfs
from tron_env._jit import Array, Record, inline, kernel, popcount, scratch, widen
from tron_env._jit.bitboard import Bitboard, count, load

# The indices of each other seat's features, and of those that follow them.
_EACH = 10
_ALIVE, _FILL, _FILL_LEAD, _SMALL_FILL_LEAD, _CONTESTED_LEAD = range(5)
_CELLS_LEAD, _BORDER, _DISTANCE, _TRAIL, _TRAIL_BORDER = range(5, _EACH)
_OWN_FILL, _OPEN_PLACES, _TEAMS, _TEAM_FILL_LEAD, _SMALL_TEAM_FILL_LEAD, _TEAM_CELLS_LEAD = range(6)
STANDINGS_SIZE = (MAX_SEATS - 1) * _EACH + 6
_PARTNERS_SLOT = 1


@kernel
def _region(state: Record, seat: int) -> tuple[Bitboard, int, int]:
    """The cells that a seat reaches before its rivals, and both chamber bounds."""
    head = heads(state, 1 << seat)
    own, others, tied = voronoi_bfs(free_cells(state), head, rival_heads(state, seat))
    fill, contested = fill_bound(own, head, neighbours(others | tied))
    return own, fill, contested


@inline
def _distance(state: Record, seat: int, other: int) -> int:
    return abs(widen(state.x[other]) - state.x[seat]) + abs(widen(state.y[other]) - state.y[seat])


@inline
def _slot(state: Record, seat: int, other: int) -> int:
    """Rivals go by their distance, and then by their turn. A partner has a slot of its own."""
    if team_mask(state, seat) >> other & 1:
        return _PARTNERS_SLOT
    players = players_in(state)
    own = _distance(state, seat, other), (other - seat) % players
    nearer = 0
    for rival in range(players):
        key = _distance(state, seat, rival), (rival - seat) % players
        nearer += rivals_of(state, seat) >> rival & (key < own)
    return nearer * team_size(state)


@kernel
def write_standings(state: Record, seat: int, out: Array) -> None:
    out[:STANDINGS_SIZE] = 0
    total = count(free_cells(state)) + 8
    scale = 4 / math.sqrt(total)
    ours, our_fill, our_contested = _region(state, seat)
    best_fill = scratch(2, np.int64)  # of the rivals, and of the own team
    best_fill[0], best_fill[1] = 0, our_fill
    for other in range(players_in(state)):
        if other == seat or not alive(state) >> other & 1:
            continue
        theirs, fill, contested = _region(state, other)
        is_partner = team_mask(state, seat) >> other & 1
        best_fill[is_partner] = max(best_fill[is_partner], fill)
        features = out[_slot(state, seat, other) * _EACH :]
        features[_ALIVE] = 1
        features[_FILL] = fill / total
        features[_FILL_LEAD] = squash(scale * (our_fill - fill))
        features[_SMALL_FILL_LEAD] = squash(2 * (our_fill - fill))
        features[_CONTESTED_LEAD] = squash(scale * (our_contested - contested))
        features[_CELLS_LEAD] = squash(scale * (count(ours) - count(theirs)))
        features[_BORDER] = squash(count(neighbours(ours) & (theirs | neighbours(theirs))))
        features[_DISTANCE] = squash(_distance(state, seat, other))
        if state.active != alive(state):  # Where seats take turns, its trail goes with it.
            trail = load(state.trails[other])
            features[_TRAIL] = count(trail) / (count(trail) + total)
            features[_TRAIL_BORDER] = squash(count(neighbours(trail) & ours))
    features = out[(MAX_SEATS - 1) * _EACH :]
    features[_OWN_FILL] = our_fill / total
    features[_OPEN_PLACES] = 1 - (popcount(state.playing) - 1) / (players_in(state) - 1)
    features[_TEAM_FILL_LEAD] = squash(scale * (best_fill[1] - best_fill[0]))
    features[_SMALL_TEAM_FILL_LEAD] = squash(2 * (best_fill[1] - best_fill[0]))
    if team_size(state) > 1:
        team = heads(state, team_mask(state, seat))
        ours, theirs, _ = voronoi_bfs(free_cells(state), team, rival_heads(state, seat))
        features[_TEAMS] = 1
        features[_TEAM_CELLS_LEAD] = squash(scale * (count(ours) - count(theirs)))
