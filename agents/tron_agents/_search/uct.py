"""UCT with random playouts and a transposition table, for any game.

In a simultaneous step each seat picks from its own statistics, as if it were alone there. The rule
is UCB1-Tuned: this decoupled form did best in Tron in Lanctot et al. 2013.
"""

import math
from typing import Any

import numpy as np

from tron_agents._core.compiled import MAX_PV, argmax_update, bot_record, select_action
from tron_agents._search.budget import ANY_DEPTH, BUDGET, Searching, open_budget, spend, table
from tron_env._internal import (
    MAX_CHOICES,
    MAX_SEATS,
    Array,
    Game,
    Record,
    choices,
    clone,
    inline,
    is_legal,
    kernel,
    key,
    play,
    play_randomly,
    players_in,
    randint,
    record,
    scratch,
    variant,
)

# Seat s has the edges from first[s] up to first[s + 1].
_NODE = record(key=np.int64, search=np.int64, visits=np.int64, first=(np.int32, MAX_SEATS + 1))
_EDGE = record(total=np.float64, squares=np.float64, visits=np.int64, action=np.int16, seat=np.int8)
_MAX_PATH = 1024
_PLAYOUTS_A_ROUND = 20_000  # ends a search by depth whose tree cannot get that deep


class Uct(Searching):
    """Monte Carlo tree search with random playouts."""

    nodes_in_10_ms = 6000

    def init_search(self, game: Game) -> tuple[Array, Any]:
        count = np.int64
        bot = bot_record(
            "uct agent",
            budget=BUDGET,
            round_length=(count, MAX_SEATS + 1),  # by the number of players
            search=count,  # nodes of other searches count as empty
            nodes_used=count,
            edges_used=count,
        )
        bot["budget"] = self.budget
        bot["round_length"] = [game.steps_in_a_round(players) for players in range(MAX_SEATS + 1)]
        nodes = table(_NODE, self._table_bytes // 3)
        return bot, (nodes, np.zeros((self._table_bytes - nodes.nbytes) // _EDGE.itemsize, _EDGE))


@inline
def _slot(bot: Record, nodes: Array, wanted: int) -> int:
    """Where the node with this key is, or would go."""
    slot = wanted & (len(nodes) - 1)
    while nodes[slot].search == bot.search and nodes[slot].key != wanted:
        slot = (slot + 1) & (len(nodes) - 1)
    return slot


@kernel
def _expand(
    bot: Record, node: Record, edges: Array, state: Record, thorough: int, actions: int
) -> None:
    """Give a new node its edges, in random order: each active seat's choices, or for the seats in
    `thorough` all of the game's `actions` that are legal.
    """
    node.key, node.search, node.visits = key(state), bot.search, 0
    bot.nodes_used += 1
    listed = scratch(MAX_CHOICES, np.int16)
    for seat in range(players_in(state)):
        node.first[seat] = first = bot.edges_used
        count = 0
        if thorough >> seat & 1:
            for action in range(actions):
                if is_legal(state, seat, action):
                    listed[count] = action
                    count += 1
        elif state.active >> seat & 1:
            count = choices(state, seat, listed)
        for k in range(count):
            edge, pick = edges[first + k], k + randint(bot.stream, count - k)
            edge.action, edge.seat, listed[pick] = listed[pick], seat, listed[k]
            edge.total, edge.squares, edge.visits = 0, 0, 0
        bot.edges_used += count
    node.first[players_in(state)] = bot.edges_used


@inline
def _select(node: Record, edges: Array, seat: int) -> int:
    logarithm, best, best_bound = math.log(node.visits + 1), 0, -1.0
    for k in range(node.first[seat], node.first[seat + 1]):
        edge = edges[k]
        if edge.visits == 0:
            return k
        mean, spread = edge.total / edge.visits, logarithm / edge.visits
        variance = edge.squares / edge.visits - mean * mean + math.sqrt(2 * spread)
        bound = mean + math.sqrt(spread * min(0.25, variance))
        if bound > best_bound:
            best, best_bound = k, bound
    return best


@kernel
def _simulate(bot: Record, nodes: Array, edges: Array, root: Record) -> int:
    """Go down the tree, add a node, play the game out and count it. Returns the steps gone down."""
    state, actions = clone(root), scratch(MAX_SEATS, np.int64)
    path, length, steps = scratch(_MAX_PATH, np.int32), 0, 0
    while state.active and length + MAX_SEATS <= _MAX_PATH:
        node = nodes[_slot(bot, nodes, key(state))]
        is_new = node.search != bot.search
        if is_new:
            full = bot.edges_used + MAX_SEATS * MAX_CHOICES > len(edges)
            if full or 4 * bot.nodes_used > 3 * len(nodes):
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
    while state.active:
        play_randomly(state, bot.stream)
    for k in range(length):
        edge = edges[path[k]]
        score = (state.returns[edge.seat] + 1) / 2
        edge.total += score
        edge.squares += score * score
        edge.visits += 1
    return steps


@inline
def _favourite(bot: Record, node: Record, edges: Array, seat: int) -> int:
    """The action that was tried most."""
    best, best_score, ties = 0, (0, 0.0), 0
    for k in range(node.first[seat], node.first[seat + 1]):
        score = edges[k].visits, edges[k].total
        better, ties = argmax_update(score, best_score, ties, bot.stream)
        if better:
            best, best_score = edges[k].action + 0, score
    return best


@kernel
def _write_line(
    bot: Record, nodes: Array, edges: Array, root: Record, seat: int, action: int, report: Record
) -> None:
    state, actions = clone(root), scratch(MAX_SEATS, np.int64)
    for step in range(MAX_PV):
        node = nodes[_slot(bot, nodes, key(state))]
        if node.search != bot.search:
            return
        for mover in range(players_in(state)):
            actions[mover] = _favourite(bot, node, edges, mover)
        if step == 0:
            actions[seat] = action
        for mover in range(players_in(state)):
            report.line[step, mover] = actions[mover]
        report.line_length = step + 1
        play(state, actions)


@variant(select_action, "uct agent")
def _think(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    (nodes, edges), budget, round_length = memory, bot.budget, bot.round_length[players_in(state)]
    open_budget(budget, 8)
    bot.search += 1
    bot.nodes_used = bot.edges_used = deepest = 0
    root = nodes[_slot(bot, nodes, key(state))]
    _expand(bot, root, edges, state, report.wanted << seat, len(report.values))
    forced = root.first[seat + 1] - root.first[seat] == 1 and not report.wanted
    while not (forced or spend(budget)):
        deepest = max(deepest, _simulate(bot, nodes, edges, state))
        if budget.max_depth < ANY_DEPTH and (
            deepest > budget.max_depth * round_length
            or budget.nodes >= budget.max_depth * _PLAYOUTS_A_ROUND
        ):
            break
    action = _favourite(bot, root, edges, seat)
    if report.wanted:
        report.depth, report.nodes = max(1, (deepest - 1) // round_length), budget.nodes
        for edge in edges[root.first[seat] : root.first[seat + 1]]:
            report.values[edge.action] = 2 * edge.total / edge.visits - 1 if edge.visits else 0
        _write_line(bot, nodes, edges, state, seat, action, report)
    return action
