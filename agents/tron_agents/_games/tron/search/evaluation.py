"""Tron's static evaluations for search. Scores are in cells, from the side of one seat."""

import numpy as np

from tron_agents._games.tron.baselines import GAMES
from tron_agents._search.network_heuristic import (
    BUFFER_SIZE,
    TAG,
    evaluate_observation,
    evaluate_quantised,
)
from tron_env._core.heuristic import heuristic
from tron_env._core.hooks import alive, evaluate, players_in, rivals_of, team_mask, team_size
from tron_env._games.tron.chambers import fill_bound
from tron_env._games.tron.features import write_regions
from tron_env._games.tron.territory import (
    count_edges,
    free_cells,
    heads,
    neighbours,
    rival_heads,
    split,
    voronoi_bfs,
)
from tron_env._games.tron.zones import write_zones
from tron_env._jit import Record, hook, inline, kernel, popcount, scratch, variant
from tron_env._jit.bitboard import Bitboard, count, nothing

_WEAKER_MEMBER = 0.5  # A team lasts as long as its stronger member, so the other counts less.


@hook
def evaluate_split(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    """`evaluate`, for a search that has computed the Voronoi `split` already."""
    return evaluate(weights, state, seat)


@inline
def _region_score(weights: Record, area: Bitboard, head: Bitboard, contested: Bitboard) -> float:
    front = area & neighbours(contested)
    score = (
        weights.cells * count(area)
        + weights.links * count_edges(area)
        + weights.front * count(front)
    )
    if weights.fillable or weights.hurried:
        fillable, hurried = fill_bound(area, head, front)
        score += weights.fillable * fillable + weights.hurried * hurried
    return score


@kernel
def _team_region_score(weights: Record, state: Record, seats: int, rivals: int) -> float:
    """For the cells that any of `seats` reaches before the `rivals`."""
    head = heads(state, seats)
    ours, theirs, tied = voronoi_bfs(free_cells(state), head, heads(state, rivals))
    front = ours & neighbours(theirs | tied)
    return _region_score(weights, ours, head, theirs | tied) - weights.front * count(front)


@inline
def _team_score(weights: Record, state: Record, members: int, rivals: int) -> float:
    """The mean of two views: the team's joint region, and each member's as if it were alone."""
    best = total = 0.0
    for member in range(players_in(state)):
        if members >> member & 1:
            score = max(0.0, _team_region_score(weights, state, 1 << member, rivals))
            best = max(best, score)
            total += score
    apart = best + _WEAKER_MEMBER * (total - best)
    return (_team_region_score(weights, state, members, rivals) + apart) / 2


@inline
def _chambers(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    rivals = rivals_of(state, seat)
    if team_size(state) > 1:
        team = alive(state) ^ rivals
        return _team_score(weights, state, team, rivals) - _team_score(weights, state, rivals, team)
    score = _region_score(weights, ours, heads(state, 1 << seat), theirs | tied)
    if popcount(rivals) > 1:
        return score - weights.crowd * count(theirs) / popcount(rivals)
    return score - _region_score(weights, theirs, heads(state, rivals), ours | tied)


@heuristic(*GAMES, cells=-0.45, links=0.35, fillable=0.5, hurried=0.5, front=-1.0, crowd=1.5)
def chambers(weights: Record, state: Record, seat: int) -> float:
    """Own Voronoi region minus the rival's, each a weighted sum of its `cells`, the `links` between
    them, those on the `front`, and the two bounds of `fill_bound`. Against several rivals it is the
    own region minus `crowd` x the cells of the average rival. Between teams, `front` and `crowd`
    are not used.
    """
    ours, theirs, tied = split(state, seat)
    return _chambers(weights, state, seat, ours, theirs, tied)


@variant(evaluate_split, chambers.tag)
def _chambers_of_split(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    return _chambers(weights, state, seat, ours, theirs, tied)


@heuristic(*GAMES)
def floods(weights: Record, state: Record, seat: int) -> float:
    """The team's cells minus the rivals', by flood fills that stop where both arrive at once."""
    free = free_cells(state)
    ours, theirs = heads(state, team_mask(state, seat)), rival_heads(state, seat)
    we_own = they_own = nothing(free)
    while ours | theirs:
        we_reach, they_reach = neighbours(ours) & free, neighbours(theirs) & free
        free &= ~(we_reach | they_reach)
        ours, theirs = we_reach & ~they_reach, they_reach & ~we_reach
        we_own, they_own = we_own | ours, they_own | theirs
    return float(count(we_own) - count(they_own))


@kernel
def _evaluate_regions(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    activations = scratch(BUFFER_SIZE, np.float32)
    write_regions(state, seat, ours, theirs, tied, activations)
    return evaluate_observation(weights, activations, 0)


@variant(evaluate_split, TAG, "regions")
def _network_of_split(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    return _evaluate_regions(weights, state, seat, ours, theirs, tied)


@kernel
def _evaluate_zones(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    activations = scratch(BUFFER_SIZE, np.float32)
    used = write_zones(state, seat, ours, theirs, tied, activations)
    return evaluate_quantised(weights, activations, used)


@variant(evaluate_split, TAG, "zones")
def _zones_of_split(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    return _evaluate_zones(weights, state, seat, ours, theirs, tied)
