"""The search over whole turns as an agent, which answers with one step at a time."""

from typing import NamedTuple

import numpy as np

from tron_agents._core.analysis import MAX_PV
from tron_agents._games.paper_hockey.search import TAG, best_child, estimate, search
from tron_agents._games.paper_hockey.tree import NO_STEP, Tree
from tron_agents._search.kernel_agent import select_action
from tron_env._core.hooks import key, play_alone
from tron_env._games.paper_hockey.board import CELLS, write_board
from tron_env._jit import Array, Record, clone, inline, lowest_bit, scratch, variant, widen

_MAX_STEPS = 4 * CELLS


class TreeWithPlans(NamedTuple):
    tree: Tree
    plans: Array  # int64, perhaps empty: a position's key with the planned step in its 3 low bits


@inline
def _list_steps(tree: Tree, node: Record, directions: Array) -> int:
    """Write the steps of a node's turn, last first, and return their number."""
    count = 0
    step = widen(node.step)
    while step != NO_STEP:
        directions[count] = tree.steps[step] & 7
        count += 1
        step = tree.steps[step] >> 3
    return count


@inline
def _plan(plans: Array, state: Record, seat: int, directions: Array) -> None:
    """Store all steps of a turn but its first."""
    after = clone(state)
    for k in range(len(directions) - 1, 0, -1):
        play_alone(after, seat, directions[k])
        plans[key(after) % len(plans)] = key(after) & ~7 | directions[k - 1]


@inline
def _write_report(bot: Record, tree: Tree, truncated: int, report: Record) -> None:
    """A step has the value of the best turn that begins with it, or else it loses."""
    directions = scratch(_MAX_STEPS, np.int64)
    ways = bot.root.ways[bot.root.puck]
    for direction in range(8):
        report.proven[direction] = (ways & ~truncated) >> direction & 1
    won = 0
    for index in range(1, 1 + tree.nodes[0].count):
        child = tree.nodes[index]
        first = directions[_list_steps(tree, child, directions) - 1]
        report.values[first] = max(report.values[first], min(estimate(child), 1.0))
        won |= (child.value > 1) << first
        report.proven[first] = won >> first & 1 or (report.proven[first] and child.value < -1)
    report.depth = bot.depth
    report.nodes = bot.budget.nodes
    index = best_child(tree, tree.nodes[0])
    while index:
        for k in range(_list_steps(tree, tree.nodes[index], directions) - 1, -1, -1):
            if report.pv_length < MAX_PV:
                report.pv[report.pv_length, :] = directions[k]
                report.pv_length += 1
        index = best_child(tree, tree.nodes[index])


@variant(select_action, TAG)
def _select_step(
    bot: Record, memory: TreeWithPlans, state: Record, seat: int, report: Record
) -> int:
    tree, plans = memory
    ways = widen(state.ways[state.y, state.x])
    if len(plans) and not report.wanted:
        planned = plans[key(state) % len(plans)]
        if planned & ~7 == key(state) & ~7:
            return planned & 7
    if ways & ways - 1 == 0 and not report.wanted:
        return lowest_bit(ways)
    write_board(bot.root, state)
    truncated = search(bot, tree, report.wanted)
    if report.wanted:
        _write_report(bot, tree, truncated, report)
    best = best_child(tree, tree.nodes[0])
    if not best:  # Every turn ends in a dead end or in the own goal.
        report.pv[0, :] = lowest_bit(ways)
        report.pv_length = 1
        return lowest_bit(ways)
    directions = scratch(_MAX_STEPS, np.int64)
    count = _list_steps(tree, tree.nodes[best], directions)
    if len(plans):
        _plan(plans, state, seat, directions[:count])
    return directions[count - 1]
