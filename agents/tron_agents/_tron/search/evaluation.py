"""Tron's heuristics for search. Scores are in cells, from the side of one seat."""

import numpy as np

from tron_agents._search.network_heuristic import ROOM, TAG, score
from tron_agents._tron.baselines import GAMES
from tron_env._internal import (
    Record,
    evaluate,
    heuristic,
    hook,
    inline,
    kernel,
    popcount,
    scratch,
    variant,
)
from tron_env._internal.tron import (
    Bitboard,
    count,
    count_edges,
    fill_bound,
    free_cells,
    heads,
    neighbours,
    nothing,
    split,
    write_regions,
)


@hook
def judge(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    """`evaluate`, for a search that has the `split` already."""
    return evaluate(weights, state, seat)


@inline
def _worth(weights: Record, area: Bitboard, head: Bitboard, contested: Bitboard) -> float:
    front = area & neighbours(contested)
    worth = (
        weights.cells * count(area)
        + weights.links * count_edges(area)
        + weights.front * count(front)
    )
    if weights.fillable or weights.hurried:
        fillable, hurried = fill_bound(area, head, front)
        worth += weights.fillable * fillable + weights.hurried * hurried
    return worth


@inline
def _chambers(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    our_head, rivals = heads(state, 1 << seat), state.playing & ~(1 << seat)
    worth = _worth(weights, ours, our_head, theirs | tied)
    if popcount(rivals) > 1:
        return worth - weights.crowd * count(theirs) / popcount(rivals)
    return worth - _worth(weights, theirs, heads(state, rivals), ours | tied)


@heuristic(*GAMES, cells=-0.45, links=0.35, fillable=0.5, hurried=0.5, front=-1.0, crowd=1.5)
def chambers(weights: Record, state: Record, seat: int) -> float:
    """Own Voronoi region minus the rival's, each a weighted sum of its `cells`, the `links` between
    them, those on the `front`, and the two bounds of `fill_bound`. Against several rivals it is the
    own region minus `crowd` x the cells of the average rival.
    """
    ours, theirs, tied = split(state, seat)
    return _chambers(weights, state, seat, ours, theirs, tied)


@variant(judge, chambers.tag)
def _judge(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    return _chambers(weights, state, seat, ours, theirs, tied)


@heuristic(*GAMES)
def floods(weights: Record, state: Record, seat: int) -> float:
    """Own cells minus the rivals', by floods that stop at the cells that both reach at once."""
    free, ours, theirs = free_cells(state), heads(state, 1 << seat), heads(state, ~(1 << seat))
    we_own = they_own = nothing(free)
    while ours | theirs:
        we_reach, they_reach = neighbours(ours) & free, neighbours(theirs) & free
        free &= ~(we_reach | they_reach)
        ours, theirs = we_reach & ~they_reach, they_reach & ~we_reach
        we_own, they_own = we_own | ours, they_own | theirs
    return float(count(we_own) - count(they_own))


@kernel
def _score_regions(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    signal = scratch(ROOM, np.float32)
    write_regions(state, seat, ours, theirs, tied, signal)
    return score(weights, signal)


@variant(judge, TAG, "regions")
def _judge_by_network(
    weights: Record, state: Record, seat: int, ours: Bitboard, theirs: Bitboard, tied: Bitboard
) -> float:
    return _score_regions(weights, state, seat, ours, theirs, tied)
