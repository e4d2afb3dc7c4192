"""Ending a game whose players can no longer meet, by the longest path of each."""

from typing import Any

import numpy as np

from tron_agents._games.tron.endgame import solver
from tron_agents._search.budget import budget_record, open_budget
from tron_agents._search.kernel_agent import bot_record
from tron_agents._search.stack import Worker, run_search
from tron_agents._search.transposition_table import new_generation
from tron_env._core.hooks import MAX_SEATS, alive, players_in
from tron_env._games.tron.rules import crash
from tron_env._games.tron.territory import are_connected, flood_fill, free_cells, heads
from tron_env._jit import Array, Record, inline, kernel, popcount, scratch, widen

_NODES = 1000  # for each path
_TABLE_BYTES = 1 << 20


@inline
def _is_decided(state: Record) -> bool:
    """Where seats take turns, only a duel is: the trail of a third player would vanish."""
    if not state.playing or (state.active != alive(state) and popcount(alive(state)) > 2):
        return False
    for seat in range(players_in(state)):
        if are_connected(free_cells(state), heads(state, 1 << seat), heads(state, ~(1 << seat))):
            return False
    return True


@kernel
def _longest_path(bot: Record, memory: Any, state: Record, seat: int) -> int:
    open_budget(bot.budget, solver.check_interval(state))
    new_generation(bot, memory.table)
    area = flood_fill(free_cells(state), heads(state, 1 << seat))
    x, y = widen(state.x[seat]), widen(state.y[seat])
    return solver.longest_path(bot, memory, area, x, y, len(state.blocked))[0]


@kernel
def _finish(bots: Array, memory: Any, states: Array) -> None:
    times = scratch(MAX_SEATS, np.int64)  # of each seat's crash, in half moves
    for state in states:
        if not _is_decided(state):
            continue
        for seat in range(players_in(state)):
            if alive(state) >> seat & 1:
                waits = ~state.active >> seat & 1
                times[seat] = 2 * _longest_path(bots[0], memory, state, seat) + waits
        time = 0
        while state.playing:
            seats = 0
            for seat in range(players_in(state)):
                seats |= (times[seat] == time) << seat
            if seats & alive(state):
                crash(state, seats & alive(state))
            time += 1


class Adjudicator:
    """Called with states [N], it ends those that are decided, in place."""

    def __init__(self) -> None:
        bot = bot_record(**solver.FIELDS)
        bot["budget"] = budget_record(None, _NODES, None)
        self._worker = Worker(bot, solver.new_memory(_TABLE_BYTES))

    def __call__(self, states: Array) -> None:
        run_search(_finish, solver.MAX_LOOKAHEAD, self._worker, states)
