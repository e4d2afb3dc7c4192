"""The trees of `puct`: their nodes and edges, and backing values up.

Each active seat has its own edges and statistics at a node, and maximises its own value. That one
form covers turns, repeated turns, simultaneous moves (decoupled) and four players (max^n).
"""

from typing import NamedTuple

import numpy as np

from tron_env._core.hooks import MAX_SEATS
from tron_env._core.rng import STREAM
from tron_env._jit import Array, Record, inline, lowest_bit, popcount, record, widen

NONE = -1
ROOT = 0
SETTINGS = record(
    simulations=np.int64,
    c_puct=np.float64,
    gumbel=np.bool_,  # whether the root explores as in Gumbel AlphaZero
    value_scale=np.float64,
    draw_penalty=np.float64,
)
TREE = record(stream=STREAM, nodes=np.int64, edges=np.int64, leaf=np.int64, depth=np.int64)
NODE = record(
    value=(np.float32, MAX_SEATS),  # the network's estimate, or exact once it is solved
    first_edge=(np.int32, MAX_SEATS + 1),  # Seat s has the edges up to first_edge[s + 1].
    via=(np.int32, MAX_SEATS),  # the parent's edges that lead here; NONE for its inactive seats
    parent=np.int32,
    first_child=np.int32,
    sibling=np.int32,
    visits=np.int32,
    solved=np.bool_,
)
EDGE = record(
    prior=np.float32,
    q=np.float32,  # the mean value for its seat, or exact once it is solved
    gumbel=np.float32,
    visits=np.int32,
    action=np.int16,
    solved=np.bool_,
)


class Forest(NamedTuple):
    """T trees, each with its own row of nodes and of edges."""

    settings: Array  # [1]
    trees: Array  # [T]
    nodes: Array  # [T, simulations + 1]
    edges: Array  # [T, enough for those nodes]
    roots: Array  # [T] states


@inline
def edge_span(node: Record, seat: int) -> slice:
    return slice(widen(node.first_edge[seat]), widen(node.first_edge[seat + 1]))


@inline
def add_node(tree: Record, nodes: Array, parent: int, via: Array) -> int:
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
def find_child(nodes: Array, parent: int, via: Array) -> int:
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
def back_up(nodes: Array, edges: Array, leaf: int) -> None:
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
