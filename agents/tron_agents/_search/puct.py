"""MCTS guided by a policy and a value, on many trees in lockstep.

In each round one kernel takes every tree down to a new leaf, the network evaluates all those leaves
in one batch, and another kernel expands them and backs their values up.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tron_agents._search import puct_tree as rules
from tron_agents._search.puct_tree import EDGE, NODE, NONE, ROOT, TREE, edge_span
from tron_env import States
from tron_env._internal import (
    MAX_CHOICES,
    MAX_SEATS,
    Array,
    Game,
    Record,
    View,
    assign,
    choices,
    encode,
    inline,
    kernel,
    layout_of,
    lowest_bit,
    observe_seats,
    play,
    players_in,
    popcount,
    records_of,
    scratch,
    widen,
)

# From observations [B, ...] to logits [B, A] in the view's action mode, and values [B].
Evaluate = Callable[[Array], tuple[Array, Array]]
_LEAST_PRIOR = 1e-20


class Forest(NamedTuple):
    """T trees, each with its own row of nodes and of edges."""

    settings: Array  # [1]
    trees: Array  # [T]
    nodes: Array  # [T, simulations + 1]
    edges: Array  # [T, enough for those nodes]
    roots: Array  # [T] states


def node_bytes(game: Game, players: int) -> int:
    return NODE.itemsize + _edges_per_node(game, players) * EDGE.itemsize


def _edges_per_node(game: Game, players: int) -> int:
    return min(len(game.action_names), MAX_CHOICES) * (players if game.simultaneous else 1)


def search(
    roots: States, rng_keys: Array, settings: Array, view: View, evaluate: Evaluate, seconds: float
) -> Forest:
    """Search unfinished `roots` until the simulations or the time are used up, or all is solved."""
    deadline = time.perf_counter() + seconds
    size = int(settings["simulations"][0]) + 1
    num_edges = size * _edges_per_node(layout_of(roots).game, roots.players)
    trees = np.zeros(len(roots), TREE)
    trees["stream"]["counter"] = rng_keys
    nodes = np.empty((len(roots), size), NODE)
    forest = Forest(
        settings, trees, nodes, np.empty((len(roots), num_edges), EDGE), records_of(roots)
    )
    leaves = roots[:]
    pairs = np.empty((len(roots) * roots.players, 2), np.int64)
    for _ in range(size):
        count, searching = _descend(forest, records_of(leaves), pairs)
        if count:
            logits, values = evaluate(observe_seats(leaves, view, pairs[:count])[0])
            _expand(forest, view.record, records_of(leaves), pairs[:count], logits, values)
        if not searching or time.perf_counter() >= deadline:
            break
    return forest


@inline
def _add_node(tree: Record, nodes: Array, parent: int, via: Array) -> int:
    node = nodes[tree.nodes]
    node.parent = parent
    node.first_child = node.sibling = NONE
    node.visits = 0
    node.solved = False
    for seat in range(MAX_SEATS):
        node.via[seat] = via[seat]
    if parent != NONE:
        node.sibling = nodes[parent].first_child
        nodes[parent].first_child = tree.nodes
    tree.nodes += 1
    return widen(tree.nodes) - 1


@inline
def _find_child(nodes: Array, parent: int, via: Array) -> int:
    child = widen(nodes[parent].first_child)
    while child != NONE:
        same = True
        for seat in range(MAX_SEATS):
            same &= nodes[child].via[seat] == via[seat]
        if same:
            break
        child = widen(nodes[child].sibling)
    return child


@inline
def _try_to_solve(nodes: Array, edges: Array, child: int, seat: int) -> None:
    """`seat` alone moves at the parent of a solved `child`. A win solves it, or a last edge."""
    parent = nodes[nodes[child].parent]
    edge = edges[nodes[child].via[seat]]
    edge.solved = True
    edge.q = nodes[child].value[seat]
    best = child
    if edge.q < 1:
        for other in edges[edge_span(parent, seat)]:
            if not other.solved:
                return
        sibling = widen(parent.first_child)
        while sibling != NONE:
            if nodes[sibling].value[seat] > nodes[best].value[seat]:
                best = sibling
            sibling = widen(nodes[sibling].sibling)
    parent.solved = True
    for player in range(MAX_SEATS):
        parent.value[player] = nodes[best].value[player]


@inline
def _back_up(nodes: Array, edges: Array, leaf: int) -> None:
    source = child = leaf
    while child != ROOT:
        node = nodes[child]
        source = child if node.solved else source
        movers = 0
        for seat in range(MAX_SEATS):
            if node.via[seat] != NONE:
                movers |= 1 << seat
                edge = edges[node.via[seat]]
                edge.visits += 1
                edge.q += (nodes[source].value[seat] - edge.q) / edge.visits
        if node.solved and popcount(movers) == 1:
            _try_to_solve(nodes, edges, child, lowest_bit(movers))
        child = widen(node.parent)
        nodes[child].visits += 1


@inline
def _select(
    settings: Record, tree: Record, node: Record, edges: Array, seat: int, movers: int
) -> int:
    own = edges[edge_span(node, seat)]
    if settings.gumbel and node.parent == NONE and popcount(movers) == 1:
        visits = rules.halving_visits(len(own), settings.simulations, widen(node.visits))
        return rules.select_gumbel(settings, node, own, seat, visits)
    return rules.select_puct(settings, node, own, seat, tree.stream)


@inline
def _walk(settings: Record, tree: Record, nodes: Array, edges: Array, state: Record) -> int:
    """Play `state` from the root to a new or a solved node, and return that."""
    via = scratch(MAX_SEATS, np.int32)
    actions = scratch(MAX_SEATS, np.int64)
    via[:] = NONE
    if tree.nodes == 0:
        return _add_node(tree, nodes, NONE, via)
    index = depth = ROOT
    while not nodes[index].solved:
        via[:] = NONE
        for seat in range(players_in(state)):
            if state.active >> seat & 1:
                k = _select(settings, tree, nodes[index], edges, seat, widen(state.active))
                via[seat] = nodes[index].first_edge[seat] + k
                actions[seat] = edges[via[seat]].action
        play(state, actions)
        depth += 1
        tree.depth = max(tree.depth, depth)
        child = _find_child(nodes, index, via)
        if child == NONE:
            return _add_node(tree, nodes, index, via)
        index = child
    return index


@kernel
def _descend(forest: Forest, leaves: Array, pairs: Array) -> tuple[int, int]:
    """Returns how many `pairs` wait for the network, and how many trees are still unsolved."""
    count = searching = 0
    for t in range(len(forest.trees)):
        tree, nodes, edges = forest.trees[t], forest.nodes[t], forest.edges[t]
        if tree.nodes and nodes[ROOT].solved:
            continue
        searching += 1
        state = leaves[t]
        assign(state, forest.roots[t])
        tree.leaf = _walk(forest.settings[0], tree, nodes, edges, state)
        leaf = nodes[tree.leaf]
        if not state.active:
            leaf.solved = True
            for seat in range(players_in(state)):
                leaf.value[seat] = state.returns[seat]
        if leaf.solved:
            _back_up(nodes, edges, tree.leaf)
            continue
        for seat in range(players_in(state)):
            if state.active >> seat & 1:
                pairs[count, 0], pairs[count, 1] = t, seat
                count += 1
    return count, searching


@inline
def _add_edges(
    tree: Record, edges: Array, view: Record, state: Record, seat: int, logits: Array
) -> None:
    """One for each of the seat's choices, with the softmax of their logits as priors."""
    listed = scratch(MAX_CHOICES, np.int16)
    own = edges[tree.edges : tree.edges + choices(state, seat, listed)]
    tree.edges += len(own)
    highest = -math.inf
    for k in range(len(own)):
        edge = own[k]
        edge.action = listed[k]
        edge.prior = logits[encode(view, state, seat, widen(listed[k]))]
        edge.q = edge.visits = 0
        edge.solved = False
        edge.gumbel = -math.log(-math.log(rules.uniform(tree.stream))) if tree.leaf == ROOT else 0
        highest = max(highest, edge.prior)
    total = 0.0
    for edge in own:
        edge.prior = math.exp(edge.prior - highest)
        total += edge.prior
    for edge in own:
        edge.prior = max(edge.prior / total, _LEAST_PRIOR)


@inline
def _complete_values(node: Record, state: Record) -> None:
    """Only active seats were evaluated. Returns add up to 0, so the waiting seats share what is
    left. If none waits, the active ones share the correction.
    """
    waiting = state.playing & ~state.active
    sharing = waiting if waiting else state.active
    total = 0.0
    for seat in range(players_in(state)):
        if not state.active >> seat & 1:
            node.value[seat] = state.returns[seat]
        total += node.value[seat]
    for seat in range(players_in(state)):
        if sharing >> seat & 1:
            node.value[seat] -= total / popcount(sharing)


@kernel
def _expand(
    forest: Forest, views: Array, leaves: Array, pairs: Array, logits: Array, values: Array
) -> None:
    row = 0
    while row < len(pairs):
        t = pairs[row, 0]
        tree, state = forest.trees[t], leaves[t]
        node = forest.nodes[t, tree.leaf]
        for seat in range(MAX_SEATS):
            node.first_edge[seat] = tree.edges
            if state.active >> seat & 1:
                _add_edges(tree, forest.edges[t], views[0], state, seat, logits[row])
                node.value[seat] = max(-1, min(values[row], 1))
                row += 1
        node.first_edge[MAX_SEATS] = tree.edges
        _complete_values(node, state)
        _back_up(forest.nodes[t], forest.edges[t], tree.leaf)


@inline
def _best_edge(settings: Record, root: Record, own: Array, seat: int, movers: int) -> int:
    best = rules.most_visited(own)
    if not settings.gumbel or root.solved:
        return best
    visits = widen(own[best].visits) if popcount(movers) == 1 else NONE
    return rules.select_gumbel(settings, root, own, seat, visits)


@inline
def _write_values(settings: Record, root: Record, own: Array, seat: int, report: Record) -> None:
    """The completed Q-values, and the improved policy that follows from them."""
    unvisited = rules.mixed_value(root, own, seat)
    weight = rules.q_weight(settings, own)
    highest = -math.inf
    for edge in own:
        highest = max(highest, rules.improved_logit(edge, unvisited, weight))
    total = 0.0
    for edge in own:
        report.values[edge.action] = max(-1, min(edge.q if edge.visits else unvisited, 1))
        report.proven[edge.action] = edge.solved
        report.strategy[edge.action] = math.exp(
            rules.improved_logit(edge, unvisited, weight) - highest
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
            via[mover] = node.first_edge[mover] + rules.most_visited(own) if len(own) else NONE
            if index == ROOT and mover == seat:
                via[mover] = first
            if len(own):
                report.pv[report.pv_length, mover] = edges[via[mover]].action
        report.pv_length += 1
        index = _find_child(nodes, index, via)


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
