"""UCT with random playouts and a transposition table, for any game.

Simultaneous moves use decoupled UCT: each seat selects from its own statistics. The selection rule
is UCB1-Tuned, which did best in Tron in Lanctot et al. 2013.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tron_agents._core.analysis import MAX_PV
from tron_agents._search.budget import (
    BUDGET,
    NO_DEPTH_LIMIT,
    TABLE_MB,
    Budget,
    aligned_table,
    open_budget,
    spend,
)
from tron_agents._search.kernel_agent import KernelAgent, argmax_update, bot_record, select_action
from tron_env._core.game import Game
from tron_env._core.hooks import (
    MAX_CHOICES,
    MAX_SEATS,
    choices,
    is_legal,
    key,
    play,
    play_randomly,
    players_in,
)
from tron_env._core.rng import randint
from tron_env._jit import Array, Record, clone, inline, kernel, record, scratch, variant, widen

# Seat s has the edges from first[s] up to first[s + 1].
_NODE = record(key=np.int64, generation=np.int64, visits=np.int64, first=(np.int32, MAX_SEATS + 1))
# `total` and `squares` sum the rewards, scaled to [0, 1], and their squares.
_EDGE = record(total=np.float64, squares=np.float64, visits=np.int64, action=np.int16, seat=np.int8)
_MAX_PATH = 1024
_MAX_PLAYOUTS_PER_DEPTH = 20_000  # ends a search by depth whose tree cannot get that deep
_CHECK_INTERVAL = 8


class _Tree(NamedTuple):
    nodes: Array  # a hash table with linear probing
    edges: Array


class Uct(KernelAgent):
    """Monte Carlo tree search (UCT) with random playouts.

    Args:
        ms: The time for a move, in milliseconds.
        nodes: The playouts for a move; 6,000 if no limit is given.
        depth: Stop once the tree is deeper than this.
        table_mb: The memory for the tree. When it is full, playouts go on without new nodes.
        seed: Makes the playouts repeatable.
    """

    analyses = True

    def __init__(
        self,
        *,
        ms: float | None = None,
        nodes: int | None = None,
        depth: int | None = None,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.budget: Budget = Budget(ms, nodes, depth, table_mb, nodes_in_10_ms=6000)
        self.seconds_per_move = self.budget.expected_seconds

    def init_search(self, game: Game) -> tuple[Array, Any]:
        bot = bot_record(
            "uct agent",
            budget=BUDGET,
            round_length=(np.int64, MAX_SEATS + 1),  # steps for one depth, by the number of players
            generation=np.int64,  # Nodes of earlier generations count as empty.
            nodes_used=np.int64,
            edges_used=np.int64,
        )
        bot["budget"] = self.budget.record
        bot["round_length"] = [game.steps_in_a_round(players) for players in range(MAX_SEATS + 1)]
        nodes = aligned_table(_NODE, self.budget.table_bytes // 3)
        edges = np.zeros((self.budget.table_bytes - nodes.nbytes) // _EDGE.itemsize, _EDGE)
        return bot, _Tree(nodes, edges)


@inline
def _probe(bot: Record, nodes: Array, state: Record) -> Record:
    """The node of this state, or the empty one where it would go."""
    position_key = key(state)
    slot = position_key & (len(nodes) - 1)
    while nodes[slot].generation == bot.generation and nodes[slot].key != position_key:
        slot = (slot + 1) & (len(nodes) - 1)
    return nodes[slot]


@kernel
def _expand(
    bot: Record, node: Record, edges: Array, state: Record, analysed: int, num_actions: int
) -> None:
    """Add each active seat's edges, shuffled. Seats in the mask `analysed` get all legal ones."""
    node.key = key(state)
    node.generation = bot.generation
    node.visits = 0
    bot.nodes_used += 1
    moves = scratch(MAX_CHOICES, np.int16)
    for seat in range(players_in(state)):
        node.first[seat] = first = bot.edges_used
        count = 0
        if analysed >> seat & 1:
            for action in range(num_actions):
                if is_legal(state, seat, action):
                    moves[count] = action
                    count += 1
        elif state.active >> seat & 1:
            count = choices(state, seat, moves)
        for k in range(count):
            pick = k + randint(bot.stream, count - k)
            edge = edges[first + k]
            edge.action = moves[pick]
            edge.seat = seat
            edge.total = edge.squares = edge.visits = 0
            moves[pick] = moves[k]
        bot.edges_used += count
    node.first[players_in(state)] = bot.edges_used


@inline
def _select(node: Record, edges: Array, seat: int) -> int:
    """The index of the seat's first unvisited edge, or else of the best by UCB1-Tuned."""
    log_visits = math.log(node.visits + 1)
    best, best_ucb = 0, -1.0
    for k in range(node.first[seat], node.first[seat + 1]):
        edge = edges[k]
        if edge.visits == 0:
            return k
        mean = edge.total / edge.visits
        exploration = log_visits / edge.visits
        variance = edge.squares / edge.visits - mean * mean + math.sqrt(2 * exploration)
        ucb = mean + math.sqrt(exploration * min(0.25, variance))
        if ucb > best_ucb:
            best, best_ucb = k, ucb
    return best


@kernel
def _simulate(bot: Record, nodes: Array, edges: Array, root: Record) -> int:
    """One iteration of MCTS. Returns the number of steps that it took inside the tree."""
    state = clone(root)
    actions = scratch(MAX_SEATS, np.int64)
    path = scratch(_MAX_PATH, np.int32)  # indices of edges
    length = steps = 0

    # 1. Selection and expansion.
    while state.active and length + MAX_SEATS <= _MAX_PATH:
        node = _probe(bot, nodes, state)
        is_new = node.generation != bot.generation
        if is_new:
            edges_full = bot.edges_used + MAX_SEATS * MAX_CHOICES > len(edges)
            if edges_full or 4 * bot.nodes_used > 3 * len(nodes):
                break
            _expand(bot, node, edges, state, 0, 0)
        for seat in range(players_in(state)):
            if state.active >> seat & 1:
                path[length] = _select(node, edges, seat)
                actions[seat] = edges[path[length]].action
                length += 1
        node.visits += 1
        play(state, actions)
        steps += 1
        if is_new:
            break

    # 2. Playout.
    while state.active:
        play_randomly(state, bot.stream)

    # 3. Backpropagation.
    for k in range(length):
        edge = edges[path[k]]
        reward = (state.returns[edge.seat] + 1) / 2
        edge.total += reward
        edge.squares += reward * reward
        edge.visits += 1
    return steps


@inline
def _most_visited(bot: Record, node: Record, edges: Array, seat: int) -> int:
    """The seat's most visited action. Ties go to the higher reward, then are broken at random."""
    best, best_score, ties = 0, (0, 0.0), 0
    for k in range(node.first[seat], node.first[seat + 1]):
        score = edges[k].visits, edges[k].total
        better, ties = argmax_update(score, best_score, ties, bot.stream)
        if better:
            best, best_score = widen(edges[k].action), score
    return best


@kernel
def _write_pv(
    bot: Record, nodes: Array, edges: Array, root: Record, seat: int, action: int, report: Record
) -> None:
    state = clone(root)
    actions = scratch(MAX_SEATS, np.int64)
    for step in range(MAX_PV):
        node = _probe(bot, nodes, state)
        if node.generation != bot.generation:
            return
        for mover in range(players_in(state)):
            actions[mover] = _most_visited(bot, node, edges, mover)
        if step == 0:
            actions[seat] = action
        for mover in range(players_in(state)):
            report.pv[step, mover] = actions[mover]
        report.pv_length = step + 1
        play(state, actions)


@variant(select_action, "uct agent")
def _search(bot: Record, tree: Any, state: Record, seat: int, report: Record) -> int:
    nodes, edges = tree
    budget = bot.budget
    round_length = bot.round_length[players_in(state)]
    open_budget(budget, _CHECK_INTERVAL)
    bot.generation += 1
    bot.nodes_used = bot.edges_used = deepest = 0
    root = _probe(bot, nodes, state)
    _expand(bot, root, edges, state, report.wanted << seat, len(report.values))
    forced = root.first[seat + 1] - root.first[seat] == 1 and not report.wanted
    while not (forced or spend(budget)):
        deepest = max(deepest, _simulate(bot, nodes, edges, state))
        if budget.max_depth != NO_DEPTH_LIMIT and (
            deepest > budget.max_depth * round_length
            or budget.nodes >= budget.max_depth * _MAX_PLAYOUTS_PER_DEPTH
        ):
            break
    action = _most_visited(bot, root, edges, seat)
    if report.wanted:
        report.depth = max(1, (deepest - 1) // round_length)
        report.nodes = budget.nodes
        for edge in edges[root.first[seat] : root.first[seat + 1]]:
            report.values[edge.action] = 2 * edge.total / edge.visits - 1 if edge.visits else 0
        _write_pv(bot, nodes, edges, state, seat, action, report)
    return action
