"""MCTS guided by a policy and a value, on many trees in lockstep.

In each round one kernel takes every tree down to a new leaf, the network evaluates all those leaves
in one batch, and another kernel expands them and backs their values up.
"""

import math
import time

import numpy as np

from tron_agents._networks.model import Model
from tron_agents._search.puct import selection
from tron_agents._search.puct.tree import (
    EDGE,
    NODE,
    NONE,
    ROOT,
    TREE,
    Forest,
    add_node,
    back_up,
    edge_span,
    find_child,
)
from tron_env import States
from tron_env._core.batch_kernels import is_draw
from tron_env._core.game import Game
from tron_env._core.hooks import (
    MAX_CHOICES,
    MAX_SEATS,
    choices,
    encode,
    play,
    players_in,
    team_mask,
    team_size,
)
from tron_env._core.states import layout_of, observe_seats, records_of
from tron_env._jit import Array, Record, assign, inline, kernel, popcount, scratch, widen

_LEAST_PRIOR = 1e-20


def node_bytes(game: Game, players: int) -> int:
    return NODE.itemsize + _edges_per_node(game, players) * EDGE.itemsize


def _edges_per_node(game: Game, players: int) -> int:
    return min(len(game.action_names), MAX_CHOICES) * (players if game.simultaneous else 1)


def search(roots: States, rng_keys: Array, settings: Array, model: Model, seconds: float) -> Forest:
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
    view = model.view_in(roots)
    leaves = roots[:]
    pairs = np.empty((len(roots) * roots.players, 2), np.int64)
    for _ in range(size):
        count, searching = _descend(forest, records_of(leaves), pairs)
        if count:
            waiting = pairs[:count]
            output = model.predict(leaves, observe_seats(leaves, view, waiting)[0])
            values = model.game_values(output, leaves, waiting)
            _expand(forest, view.record, records_of(leaves), waiting, output.logits, values)
        if not searching or time.perf_counter() >= deadline:
            break
    return forest


@inline
def _select(
    settings: Record, tree: Record, node: Record, edges: Array, seat: int, movers: int
) -> int:
    own = edges[edge_span(node, seat)]
    if settings.gumbel and node.parent == NONE and popcount(movers) == 1:
        visits = selection.halving_visits(len(own), settings.simulations, widen(node.visits))
        return selection.select_gumbel(settings, node, own, seat, visits)
    return selection.select_puct(settings, node, own, seat, tree.stream)


@inline
def _walk(settings: Record, tree: Record, nodes: Array, edges: Array, state: Record) -> int:
    """Play `state` from the root to a new or a solved node, and return that."""
    via = scratch(MAX_SEATS, np.int32)
    actions = scratch(MAX_SEATS, np.int64)
    via[:] = NONE
    if tree.nodes == 0:
        return add_node(tree, nodes, NONE, via)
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
        child = find_child(nodes, index, via)
        if child == NONE:
            return add_node(tree, nodes, index, via)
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
                penalty = forest.settings[0].draw_penalty if is_draw(state, seat) else 0.0
                leaf.value[seat] = state.returns[seat] - penalty
        if leaf.solved:
            back_up(nodes, edges, tree.leaf)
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
        edge.gumbel = (
            -math.log(-math.log(selection.uniform(tree.stream))) if tree.leaf == ROOT else 0
        )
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


@inline
def _share_team_values(node: Record, state: Record) -> None:
    """With two teams, all active seats estimate the same number, up to its sign."""
    first_team = team_mask(state, 0)
    total = 0.0
    for seat in range(players_in(state)):
        if state.active >> seat & 1:
            total += node.value[seat] if first_team >> seat & 1 else -node.value[seat]
    value = total / popcount(state.active)
    for seat in range(players_in(state)):
        node.value[seat] = value if first_team >> seat & 1 else -value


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
        if team_size(state) > 1:
            _share_team_values(node, state)
        else:
            _complete_values(node, state)
        back_up(forest.nodes[t], forest.edges[t], tree.leaf)
