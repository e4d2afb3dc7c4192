"""`equilibrium`: the exact solution of a position."""

import time
from dataclasses import dataclass

import numpy as np

from tron_agents._games.searches import searches
from tron_agents._search.budget import NO_DEPTH_LIMIT, budget_record, check_table_mb, open_budget
from tron_agents._search.equilibrium.induction import induce
from tron_agents._search.equilibrium.maximin import maximin
from tron_agents._search.equilibrium.nodes import CHECK_INTERVAL, SolverMemory, check_two_players
from tron_agents._search.stack import Worker, run_search
from tron_env import InputError, Position, States
from tron_env._core.game import Game
from tron_env._core.position import game_of, record_of
from tron_env._core.states import records_of
from tron_env._jit import Array, as_records, assign, kernel
from tron_env._util.errors import short_repr

_DEFAULT_MS = 60_000
_MAX_HOOK_PLIES = 64  # The solver does not recurse, but the endgame search of a game may.
# Most positions need no more than this, and are solved before a large table could be zeroed.
_FIRST_BYTES, _FIRST_NODES = 16 << 20, 500_000


@dataclass(frozen=True)
class Equilibrium:
    """The result of `equilibrium`, for a game with A actions.

    Attributes:
        value: The expected return of seat 0 under perfect play, in [-1, 1].
        strategies: float [2, A]: for each seat the probabilities of the absolute actions, which
            guarantee it that value against any opponent. All zeros for a seat that is not active.
        nodes: The number of nodes searched.
    """

    value: float
    strategies: Array
    nodes: int


@kernel
def _solve(bots: Array, memory: SolverMemory, states: Array, seat: int, guarantees: Array) -> None:
    """Write the seat's pure guarantee in each state. With no room for any, solve the first."""
    bot, stack = bots[0], as_records(memory.states, states[0])
    open_budget(bot.budget, CHECK_INTERVAL)
    for k in range(len(guarantees)):
        assign(stack[0], states[k])
        guarantees[k] = maximin(bot, memory, states[k], 0, seat, NO_DEPTH_LIMIT, (-1.0, 1.0))
    if not len(guarantees):
        induce(bot, memory, states[0], NO_DEPTH_LIMIT)


class Solver:
    """Its table lasts from call to call, and each call gets the whole `budget`."""

    def __init__(
        self, game: Game, budget: Array | None = None, table_bytes: int = _FIRST_BYTES
    ) -> None:
        self._game = game
        self._bot, self._memory = searches(game.name).init_solver(game, table_bytes)
        self._bot["solver"]["generation"] = 1
        self.budget = self._bot["budget"]
        self.budget[:] = budget_record(None, _FIRST_NODES, None) if budget is None else budget

    @property
    def bounds(self) -> tuple[float, float]:
        """On the value for seat 0, from the last `solve`."""
        root = self._memory.frames[0]
        return float(root["low"]) + 0.0, float(root["high"]) + 0.0

    def solve(self, position: Position) -> Equilibrium | None:
        """None if the budget does not suffice."""
        strategies = np.zeros((2, len(self._game.action_names)))
        if position.over:
            return Equilibrium(position.returns[0], strategies, 0)
        if not self._run(record_of(position), 0, np.zeros(0)):
            return None
        root = self._memory.frames[0]
        for seat in position.active:
            count = root["columns" if seat else "rows"]
            probs = self._bot["solver"]["safe"][0, seat, :count]
            strategies[seat, root["actions"][seat, :count]] = probs / probs.sum()
        value = round(sum(self.bounds) / 2, 9) + 0.0
        return Equilibrium(value, strategies, int(self.budget["nodes"][0]))

    def solve_fully(self, position: Position) -> Equilibrium:
        """With the default budget of `equilibrium` if its own does not suffice."""
        return self.solve(position) or equilibrium(position)

    def guarantees(self, states: States, seat: int) -> Array | None:
        """float [N] the return that pure play secures; None if the budget does not suffice."""
        values = np.zeros(len(states))
        return values if not len(states) or self._run(records_of(states), seat, values) else None

    def _run(self, records: Array, seat: int, guarantees: Array) -> bool:
        worker = Worker(self._bot, self._memory)
        run_search(_solve, _MAX_HOOK_PLIES, worker, records, seat, guarantees)
        if self._bot["solver"]["general_sum"][0]:
            raise InputError(
                f"the returns of {self._game.name} do not add up to 0, so it has no value"
            )
        return not self.budget["spent"][0]


def equilibrium(
    position: Position,
    *,
    ms: float | None = None,
    nodes: int | None = None,
    table_mb: int = 1024,
) -> Equilibrium:
    """Solve a position of two players exactly, by backward induction.

    Args:
        position: Of any game, simultaneous or turn-based.
        ms: The time limit in milliseconds; a minute if neither limit is given.
        nodes: The node limit.
        table_mb: All the memory of the search.

    Returns:
        The `value` for seat 0, and equilibrium `strategies` [2, A].

    Raises:
        InputError: If there are not two players, or a limit is out of range. Also if the position
            is too large for the limits; then the message has the bounds found so far.
    """
    if not isinstance(position, Position):
        raise InputError(f"equilibrium takes a Position, not {short_repr(position)}")
    check_two_players(position.players)
    budget = budget_record(_DEFAULT_MS if ms is None and nodes is None else ms, nodes, None)
    table_bytes = check_table_mb(table_mb)
    solver = Solver(game_of(position), budget, min(table_bytes, _FIRST_BYTES))
    solver.budget["max_nodes"] = min(budget["max_nodes"][0], _FIRST_NODES)
    found = solver.solve(position)
    low, high = solver.bounds
    budget["seconds"] = solver.budget["deadline"] - time.perf_counter()
    budget["max_nodes"] -= solver.budget["nodes"]
    if found is None and budget["seconds"][0] > 0 and budget["max_nodes"][0] > 0:
        solver = Solver(game_of(position), budget, table_bytes)
        found = solver.solve(position)
        low, high = max(low, solver.bounds[0]), min(high, solver.bounds[1])
    if found is None:
        raise InputError(
            f"the position is too large to solve within the budget: its value for seat 0 is "
            f"between {low:.6g} and {high:.6g}; allow more ms or nodes, or use the agent nash"
        )
    return found
