"""The search's tree, whose moves are whole turns, and the generation of those turns."""

from typing import NamedTuple

import numpy as np

from tron_agents._games.paper_hockey.network import WON, QuantisedMlp, evaluate
from tron_agents._search.budget import aligned_table
from tron_env._core.rng import mix
from tron_env._games.paper_hockey.board import BOARD, CELLS, OFFSETS, edge_hash, scorer, use_edge
from tron_env._games.paper_hockey.rules import UNTOUCHED
from tron_env._jit import (
    Array,
    Record,
    assign,
    clone,
    inline,
    kernel,
    lowest_bit,
    record,
    scratch,
    widen,
)

MAX_WIDTH = 1000  # the turns that one position gets
PLY = 1e-3  # A proven result loses this for each turn, so the quickest win is the best.
NO_STEP = -1
_PATHS_PER_TURN = 4
_MAX_PATHS = _PATHS_PER_TURN * MAX_WIDTH + 8 * CELLS
_MAX_TURNS = MAX_WIDTH + 8 * CELLS
_BREADTH_INTERVAL = 16
_SEEN_SIZE = 1 << 13

NODE = record(
    value=np.float32,  # by minimax, for the seat that played the turn
    total=np.float32,  # the sum of the values that were backed up through it
    visits=np.int32,  # its evaluation counts as the first
    children=np.int32,  # the index of the first, or 0 before it is expanded
    step=np.int32,  # the turn's last
    count=np.int16,  # of children
    puck=np.int8,
    closed=np.bool_,  # whether more search would not change it
    truncated=np.bool_,  # whether it has more turns than were generated
)
_ENTRY = record(key=np.int64, node=np.int64)
FIELDS = {
    "root": BOARD,
    "node_count": np.int64,
    "step_count": np.int64,
    "stamp": np.int64,  # It changes with each list of turns, which so needs no clearing.
}


class Tree(NamedTuple):
    network: QuantisedMlp
    nodes: Array
    steps: Array  # each the index of the step before it, times 8, plus its direction
    table: Array  # the node that was expanded for a position
    seen: Array  # the keys of the paths of one turn
    paths: Array  # the boards after those that go on


def new_tree(network: QuantisedMlp, table_bytes: int) -> Tree:
    return Tree(
        network,
        nodes=np.zeros(table_bytes // 2 // NODE.itemsize, NODE),
        steps=np.zeros(min(table_bytes * 3 // 8 // 4, 1 << 28), np.int32),
        table=aligned_table(_ENTRY, table_bytes // 8),
        seen=np.zeros(_SEEN_SIZE, np.int64),
        paths=np.zeros(_MAX_PATHS, BOARD),
    )


@inline
def is_full(bot: Record, tree: Tree) -> bool:
    """Whether another expansion might not fit."""
    lacks_nodes = bot.node_count + _MAX_TURNS > len(tree.nodes)
    return lacks_nodes or bot.step_count + _MAX_PATHS + _MAX_TURNS > len(tree.steps)


@inline
def play_turn(tree: Tree, board: Record, node: Record) -> None:
    """The turn must not end the game."""
    cell = widen(node.puck)
    step = widen(node.step)
    while step != NO_STEP:
        back = (tree.steps[step] & 7) ^ 4
        use_edge(board, cell, back)
        cell += OFFSETS[back]
        step = tree.steps[step] >> 3
    board.puck = node.puck
    board.seat ^= 1


@inline
def _add_step(bot: Record, tree: Tree, before: int, direction: int) -> int:
    tree.steps[bot.step_count] = before * 8 + direction
    bot.step_count += 1
    return bot.step_count - 1


@inline
def add_node(bot: Record, tree: Tree, step: int, puck: int, value: float) -> None:
    node = tree.nodes[bot.node_count]
    bot.node_count += 1
    node.value = value
    node.total = max(-1.0, min(value, 1.0))
    node.visits = 1
    node.children = node.count = 0
    node.step = step
    node.puck = puck
    node.closed = abs(value) > 1
    node.truncated = False


@inline
def _is_new(bot: Record, tree: Tree, key: int) -> bool:
    """Paths over the same edges end on the same point. A collision only leaves a duplicate."""
    slot = key & (_SEEN_SIZE - 1)
    is_new = tree.seen[slot] != key ^ bot.stamp
    tree.seen[slot] = key ^ bot.stamp
    return is_new


@kernel
def add_turns(bot: Record, tree: Tree, board: Record, first_ways: int, width: int) -> bool:
    """Append evaluated nodes for the turns that begin in a direction among `first_ways`.

    It stops at a win, and leaves out dead ends and own goals. Of the turns that let the opponent
    score it keeps one. A shortest path to each point comes first, and then other paths until there
    are `width` turns. Returns whether that left some out.
    """
    bot.stamp = mix(bot.stamp + 1)
    last_steps = scratch(_MAX_PATHS, np.int32)
    shortest = scratch(CELLS, np.int32)  # a queue of the first path to each point
    others = scratch(_MAX_PATHS, np.int32)  # a deque
    reached = scratch(CELLS, np.bool_)
    reached[:] = False
    reached[board.puck] = True
    assign(tree.paths[0], board)
    last_steps[0] = NO_STEP
    shortest[0] = 0
    paths = shortest_end = 1
    shortest_start = others_start = others_end = 0
    first_node = bot.node_count
    has_loss = False
    while shortest_start < shortest_end or others_start < others_end:
        if shortest_start < shortest_end:
            index = shortest[shortest_start]
            shortest_start += 1
        elif bot.node_count - first_node >= width or paths >= _PATHS_PER_TURN * width:
            return True
        elif paths % _BREADTH_INTERVAL == 0:  # Mostly depth first, as long turns block best.
            index = others[others_start]
            others_start += 1
        else:
            others_end -= 1
            index = others[others_end]
        path = tree.paths[index]
        before = widen(last_steps[index])
        cell = widen(path.puck)
        ways = path.ways[cell] & (UNTOUCHED if index else first_ways)
        while ways:
            direction = lowest_bit(ways)
            ways &= ways - 1
            end = cell + OFFSETS[direction]
            if scorer(path, end) == path.seat:
                add_node(bot, tree, _add_step(bot, tree, before, direction), cell, WON)
                return False
            if scorer(path, end) >= 0 or path.ways[end] == 1 << (direction ^ 4):
                continue
            if path.ways[end] == UNTOUCHED:
                after = clone(path)
                use_edge(after, cell, direction)
                after.puck = end
                after.seat ^= 1
                bot.budget.nodes += 1
                value = -evaluate(tree.network, bot.root, after)
                value = value if abs(value) < WON else value * (1 - PLY / WON)
                if value >= -1 or not has_loss:
                    add_node(bot, tree, _add_step(bot, tree, before, direction), end, value)
                has_loss |= value < -1
                if value > 1:
                    return False
            elif _is_new(bot, tree, path.key ^ edge_hash(cell, direction)):
                assign(tree.paths[paths], path)
                use_edge(tree.paths[paths], cell, direction)
                tree.paths[paths].puck = end
                last_steps[paths] = _add_step(bot, tree, before, direction)
                if reached[end]:
                    others[others_end] = paths
                    others_end += 1
                else:
                    reached[end] = True
                    shortest[shortest_end] = paths
                    shortest_end += 1
                paths += 1
    return False
