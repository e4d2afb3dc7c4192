"""Best-first minimax over whole turns with a UCT term, as in jdermont's QtPaperSoccer.

An expansion evaluates every turn of a position. Transpositions share their children.
"""

import math

import numpy as np

from tron_agents._games.paper_hockey.network import WON, quantised_mlp, set_root
from tron_agents._games.paper_hockey.tree import (
    FIELDS,
    MAX_WIDTH,
    NO_STEP,
    PLY,
    Tree,
    add_node,
    add_turns,
    is_full,
    new_tree,
    play_turn,
)
from tron_agents._networks.mlp import Mlp
from tron_agents._search.budget import BUDGET, open_budget, spend
from tron_agents._search.kernel_agent import bot_record
from tron_env._core.rng import mix
from tron_env._games.paper_hockey.board import CELLS
from tron_env._games.paper_hockey.rules import UNTOUCHED
from tron_env._jit import Array, Record, clone, inline, kernel, scratch, widen

TAG = "turn search"
_EXPLORATION = np.float32(0.15)
_MINIMAX_SHARE = np.float32(0.7)
_VISIT_BONUS = 0.05
_NODES_PER_SECOND = 2e6
_MIN_WIDTH = 8
_ROOT_WIDTH = 4  # times that of other nodes
_CHECK_INTERVAL = 64


def init_search(budget: Array, mlp: Mlp, table_bytes: int) -> tuple[Array, Tree]:
    bot = bot_record(
        TAG,
        budget=BUDGET,
        width=np.int64,  # the turns to generate in a position
        salt=np.int64,  # of the table's keys; it changes with each search
        depth=np.int64,  # the greatest so far
        **FIELDS,
    )
    bot["budget"] = budget
    nodes = min(budget["max_nodes"][0], budget["seconds"][0] * _NODES_PER_SECOND)
    bot["width"] = min(_MIN_WIDTH + 2 * math.sqrt(nodes), MAX_WIDTH)
    return bot, new_tree(quantised_mlp(mlp), table_bytes)


@inline
def estimate(node: Record) -> float:
    """Between the minimax value and the mean, which the network's errors disturb less."""
    if node.closed:
        return node.value
    mean = node.total / np.float32(node.visits)
    return mean + _MINIMAX_SHARE * (node.value - mean)


@inline
def _select(tree: Tree, node: Record) -> int:
    """The open child with the highest upper bound, or 0 if there is none."""
    weight = _EXPLORATION * np.float32(math.sqrt(math.log(np.float32(node.visits))))
    best = np.float32(-WON)
    chosen = 0
    for index in range(node.children, node.children + node.count):
        child = tree.nodes[np.uint64(index)]
        if child.closed:
            continue
        if child.visits == 1:  # Most are, and this saves their divisions.
            bound = child.value + weight
        else:
            bound = estimate(child) + weight / math.sqrt(np.float32(child.visits))
        if bound > best:
            best, chosen = bound, index
    return chosen


@inline
def _update(tree: Tree, node: Record) -> None:
    """Take a node's value from its children."""
    best = np.float32(-WON)
    closed = True
    for index in range(node.children, node.children + node.count):
        best = max(best, tree.nodes[np.uint64(index)].value)
        closed &= tree.nodes[np.uint64(index)].closed
    if node.truncated:  # One of the other turns may hold.
        best = max(best, np.float32(-1))
    node.value = -best if abs(best) <= 1 else math.copysign(PLY, best) - best
    node.closed = closed or best > 1


@inline
def _expand(bot: Record, tree: Tree, index: int, board: Record) -> None:
    node = tree.nodes[index]
    entry = tree.table[board.key & (len(tree.table) - 1)]
    if entry.key == board.key ^ bot.salt:
        twin = tree.nodes[entry.node]
        node.children, node.count, node.truncated = twin.children, twin.count, twin.truncated
        return
    entry.key, entry.node = board.key ^ bot.salt, index
    node.children = bot.node_count
    node.truncated = add_turns(bot, tree, board, UNTOUCHED, bot.width)
    node.count = bot.node_count - node.children


@kernel
def _simulate(bot: Record, tree: Tree) -> None:
    """Descend to a leaf, expand it, and back its value up."""
    line = scratch(CELLS, np.int64)  # Each turn ends on another point.
    line[0] = depth = 0
    board = clone(bot.root)
    node = tree.nodes[0]
    while node.children:
        index = _select(tree, node)
        if not index:  # Its children were closed by way of a transposition.
            break
        depth += 1
        line[depth] = index
        node = tree.nodes[index]
        play_turn(tree, board, node)
    if not node.children and depth < bot.budget.max_depth:
        _expand(bot, tree, line[depth], board)
        bot.depth = max(bot.depth, depth + 1)
    if node.children:
        _update(tree, node)
    else:
        node.closed = True
    value = max(-1.0, min(node.value, 1.0))
    for ply in range(depth, -1, -1):
        node = tree.nodes[line[ply]]
        if ply < depth:
            _update(tree, node)
        node.visits += 1
        node.total += value
        value = -value


@kernel
def search(bot: Record, tree: Tree, each_step: bool) -> int:
    """Search `bot.root`, which becomes node 0. With `each_step`, each first step gets its turns.

    Returns a bit for each first step of which turns may be missing.
    """
    open_budget(bot.budget, _CHECK_INTERVAL)
    set_root(tree.network, bot.root)
    bot.salt = mix(bot.salt + 1)
    bot.node_count = bot.step_count = 0
    bot.depth = 1
    add_node(bot, tree, NO_STEP, widen(bot.root.puck), 0.0)
    root = tree.nodes[0]
    root.children = 1
    width = min(_ROOT_WIDTH * bot.width, MAX_WIDTH)
    truncated = 0
    for direction in range(8 if each_step else 1):
        first_ways = 1 << direction if each_step else UNTOUCHED
        if add_turns(bot, tree, bot.root, first_ways, width // 2 if each_step else width):
            truncated |= first_ways
    root.count = bot.node_count - 1
    root.truncated = truncated != 0
    root.visits = 2
    _update(tree, root)
    while not (root.closed or is_full(bot, tree) or spend(bot.budget)):
        _simulate(bot, tree)
    return truncated


@kernel
def best_child(tree: Tree, node: Record) -> int:
    """The turn to play, or 0 if there is none. Visits count too, as they make a value reliable."""
    best = -math.inf
    chosen = 0
    for index in range(node.children, node.children + node.count):
        child = tree.nodes[index]
        score = estimate(child)
        if abs(child.value) <= 1 and not node.closed:
            score += _VISIT_BONUS * math.log(node.visits if child.closed else child.visits)
        if score > best:
            best, chosen = score, index
    return chosen
