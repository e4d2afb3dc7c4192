"""From a solved root to an agent's move and report; and `nash` for any simultaneous game."""

from typing import Any

import numpy as np

from tron_agents._search.budget import MAX_DEPTH, Budget, open_budget, start_iteration
from tron_agents._search.equilibrium.induction import TOLERANCE, induce, resume
from tron_agents._search.equilibrium.nodes import (
    CHECK_INTERVAL,
    SolverMemory,
    new_bot,
    solver_memory,
)
from tron_agents._search.kernel_agent import select_action
from tron_agents._search.transposition_table import new_generation
from tron_env import InputError
from tron_env._core.game import Game
from tron_env._core.hooks import MAX_CHOICES
from tron_env._core.rng import randint
from tron_env._jit import Array, Record, inline, kernel, scratch, variant, widen

_RESOLUTION = 1 << 30  # of a random draw


def init_search(game: Game, budget: Budget, weights: Array, selective: bool) -> tuple[Array, Any]:
    if not selective:
        raise InputError(f"the search for {game.name} has no setting selective; leave it out")
    bot = new_bot(game, weights, "generic nash")
    bot["budget"] = budget.record
    return bot, solver_memory(game, budget.table_bytes)


@inline
def _choices_of(frame: Record, seat: int) -> int:
    return widen(frame.columns if seat else frame.rows)


@inline
def _cell(frame: Record, seat: int, own: int, other: int) -> int:
    return widen(other * frame.columns + own if seat else own * frame.columns + other)


@kernel
def write_strategy(bot: Record, frame: Record, seat: int, report: Record) -> None:
    """The seat's strategy at the root, and as the principal variation the likeliest reply."""
    report.strategy[:] = 0
    for k in range(_choices_of(frame, seat)):
        report.strategy[frame.actions[seat, k]] = bot.solver.safe[seat, k]
    likeliest = 0
    for k in range(_choices_of(frame, seat ^ 1)):
        if bot.solver.safe[seat ^ 1, k] > bot.solver.safe[seat ^ 1, likeliest]:
            likeliest = k
    report.pv[0, seat ^ 1] = frame.actions[seat ^ 1, likeliest]
    report.pv_length = 1


@inline
def require_values(bot: Record, frame: Record, seat: int, replies: Array) -> None:
    """Copy the other seat's strategy to `replies`, and mark the cells that it can lead to."""
    for other in range(_choices_of(frame, seat ^ 1)):
        replies[other] = bot.solver.safe[seat ^ 1, other]
        for own in range(_choices_of(frame, seat)):
            frame.required[_cell(frame, seat, own, other)] = replies[other] > 0


@inline
def write_values(frame: Record, seat: int, replies: Array, exact: bool, report: Record) -> None:
    """Each action's expected value against `replies`. None exceeds the root's own."""
    for own in range(_choices_of(frame, seat)):
        low = high = 0.0
        for other in range(_choices_of(frame, seat ^ 1)):
            low += replies[other] * frame.lows[_cell(frame, seat, own, other)]
            high += replies[other] * frame.highs[_cell(frame, seat, own, other)]
        if seat:
            low, high = -high, -low
        high = min(high, -frame.low if seat else frame.high)
        action = frame.actions[seat, own]
        report.values[action] = (low + high) / 2
        report.proven[action] = exact and high - low <= TOLERANCE


@kernel
def report_root(
    bot: Record, memory: SolverMemory, state: Record, seat: int, report: Record
) -> None:
    """After `induce`. For an analysis it searches on, until every action has its value."""
    frame = memory.frames[0]
    write_strategy(bot, frame, seat, report)
    if report.wanted:
        replies = scratch(MAX_CHOICES, np.float64)
        require_values(bot, frame, seat, replies)
        resume(bot, memory, state)
        write_values(frame, seat, replies, bot.solver.horizon_hits == 0, report)


@kernel
def sample_action(bot: Record, seat: int, report: Record) -> int:
    """Draw from the report's strategy."""
    left, chosen = randint(bot.stream, _RESOLUTION) / _RESOLUTION, 0
    for action in range(len(report.strategy)):
        if left >= 0 and report.strategy[action] > 0:
            left -= report.strategy[action]
            chosen = action
    report.pv[0, seat] = chosen
    report.nodes = bot.budget.nodes
    return chosen


@variant(select_action, "generic nash")
def _deepen(bot: Record, memory: SolverMemory, state: Record, seat: int, report: Record) -> int:
    open_budget(bot.budget, CHECK_INTERVAL)
    new_generation(bot.solver, memory.table)
    for depth in range(1, min(bot.budget.max_depth, MAX_DEPTH) + 1):
        start_iteration(bot.budget, depth)
        induce(bot, memory, state, depth)
        if bot.budget.spent:
            break
        report_root(bot, memory, state, seat, report)
        report.depth = depth
        if not bot.solver.horizon_hits:
            break
    return sample_action(bot, seat, report)
