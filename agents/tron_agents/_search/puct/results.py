"""Reading the action and the analysis from a finished search."""

import math

import numpy as np

from tron_agents._search.puct import selection
from tron_agents._search.puct.tree import (
    NONE,
    ROOT,
    Forest,
    edge_span,
    find_child,
)
from tron_env._core.hooks import MAX_SEATS
from tron_env._jit import Array, Record, inline, kernel, popcount, scratch, widen


@inline
def _best_edge(settings: Record, root: Record, own: Array, seat: int, movers: int) -> int:
    best = selection.most_visited(own)
    if not settings.gumbel or root.solved:
        return best
    visits = widen(own[best].visits) if popcount(movers) == 1 else NONE
    return selection.select_gumbel(settings, root, own, seat, visits)


@inline
def _write_values(settings: Record, root: Record, own: Array, seat: int, report: Record) -> None:
    """The completed Q-values, and the improved policy that follows from them."""
    unvisited = selection.mixed_value(root, own, seat)
    weight = selection.q_weight(settings, own)
    highest = -math.inf
    for edge in own:
        highest = max(highest, selection.improved_logit(edge, unvisited, weight))
    total = 0.0
    for edge in own:
        report.values[edge.action] = max(-1, min(edge.q if edge.visits else unvisited, 1))
        report.proven[edge.action] = edge.solved
        report.strategy[edge.action] = math.exp(
            selection.improved_logit(edge, unvisited, weight) - highest
        )
        total += report.strategy[edge.action]
    for edge in own:
        report.strategy[edge.action] /= total


@inline
def _write_pv(nodes: Array, edges: Array, seat: int, first: int, report: Record) -> None:
    """Follow the most visited edges, after the edge `first` of `seat`."""
    via = scratch(MAX_SEATS, np.int32)
    index = ROOT
    while index != NONE and nodes[index].visits and report.pv_length < len(report.pv):
        node = nodes[index]
        for mover in range(MAX_SEATS):
            own = edges[edge_span(node, mover)]
            via[mover] = node.first_edge[mover] + selection.most_visited(own) if len(own) else NONE
            if index == ROOT and mover == seat:
                via[mover] = first
            if len(own):
                report.pv[report.pv_length, mover] = edges[via[mover]].action
        report.pv_length += 1
        index = find_child(nodes, index, via)


@kernel
def read_results(forest: Forest, pairs: Array, reports: Array, actions: Array) -> None:
    """For the (tree, seat) in `pairs`, write absolute `actions`, and `reports` if there are any."""
    settings = forest.settings[0]
    for k in range(len(pairs)):
        t, seat = pairs[k, 0], pairs[k, 1]
        root = forest.nodes[t, ROOT]
        own = forest.edges[t][edge_span(root, seat)]
        best = _best_edge(settings, root, own, seat, widen(forest.roots[t].active))
        actions[k] = own[best].action
        if len(reports):
            reports[k].depth = forest.trees[t].depth
            reports[k].nodes = root.visits
            _write_values(settings, root, own, seat, reports[k])
            first = root.first_edge[seat] + best
            _write_pv(forest.nodes[t], forest.edges[t], seat, first, reports[k])
