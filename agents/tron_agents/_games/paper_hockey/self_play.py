"""Games of the search against itself, whose trees become training data for its network."""

import numpy as np

from tron_agents._games.paper_hockey.search import best_child, search
from tron_agents._games.paper_hockey.tree import Tree, play_turn
from tron_env._core.rng import chance, randint
from tron_env._games.paper_hockey.board import CELLS, write_board
from tron_env._games.paper_hockey.distances import list_inputs
from tron_env._jit import Array, Record, assign, inline, kernel, scratch

_MAX_OPENING = 8  # random turns
MAX_EXPANDED = 4096  # the nodes of one tree that may become samples


@kernel
def list_batch(boards: Array, rows: Array, offsets: Array) -> None:
    for k in range(len(boards)):
        offsets[k + 1] = offsets[k] + list_inputs(boards[k], rows[offsets[k] :])


@inline
def _value_to_move(node: Record) -> float:
    return -max(-1.0, min(node.value, 1.0))


@inline
def _random_child(bot: Record, tree: Tree, by_visits: bool) -> int:
    """One of the root's turns that are not decided, or 0."""
    total = chosen = 0
    for index in range(1, 1 + tree.nodes[0].count):
        if not tree.nodes[index].closed:
            weight = tree.nodes[index].visits if by_visits else 1
            total += weight
            if randint(bot.stream, total) < weight:
                chosen = index
    return chosen


@inline
def _sample_tree(
    bot: Record, tree: Tree, share: float, expanded: Array, boards: Array, targets: Array
) -> int:
    """Write a `share` of the inner nodes below the root. Returns their number."""
    indices = scratch(MAX_EXPANDED, np.int32)
    indices[0] = 0
    assign(expanded[0], bot.root)
    found = 1
    count = parent = 0
    while parent < found:
        node = tree.nodes[indices[parent]]
        for index in range(node.children, node.children + node.count):
            child = tree.nodes[index]
            if child.children and found < MAX_EXPANDED:
                assign(expanded[found], expanded[parent])
                play_turn(tree, expanded[found], child)
                if chance(bot.stream, share):
                    assign(boards[count], expanded[found])
                    targets[count] = _value_to_move(child)
                    count += 1
                indices[found] = index
                found += 1
        parent += 1
    return count


@kernel
def play_games(
    bots: Array,
    tree: Tree,
    starts: Array,
    positions: int,
    explore: float,
    inner: float,
    td_lambda: float,
    expanded: Array,
    boards: Array,
    targets: Array,
) -> int:
    """Play until there are so many `positions`. A game ends when the search has decided it."""
    bot = bots[0]
    roots = scratch(CELLS, np.int64)  # their places in `boards`
    on_policy = scratch(CELLS, np.bool_)
    count = 0
    while count < positions:
        write_board(bot.root, starts[randint(bot.stream, len(starts))])
        opening = randint(bot.stream, _MAX_OPENING + 1)
        turns = 0
        while True:
            search(bot, tree, False)
            roots[turns] = count
            assign(boards[count], bot.root)
            targets[count] = _value_to_move(tree.nodes[0])
            count += 1
            count += _sample_tree(bot, tree, inner, expanded, boards[count:], targets[count:])
            if tree.nodes[0].closed:
                break
            chosen = best = best_child(tree, tree.nodes[0])
            if turns < opening or chance(bot.stream, explore):
                chosen = _random_child(bot, tree, turns >= opening)
            on_policy[turns] = chosen == best
            play_turn(tree, bot.root, tree.nodes[chosen])
            turns += 1
        for turn in range(turns - 1, -1, -1):  # TD(lambda); an off-policy turn cuts the trace.
            if on_policy[turn]:
                error = -targets[roots[turn + 1]] - targets[roots[turn]]
                targets[roots[turn]] += td_lambda * error
    return count
