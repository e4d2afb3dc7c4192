"""The exact best response to an agent whose action probabilities are known.

The game tree is expanded one step at a time, with the agent asked for a whole level at once. Each
node has bounds on the responder's expected return. The lower one starts at what the solver can
force against anyone, so a won position is never expanded, and neither is a dominated action.
"""

from dataclasses import dataclass, field

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._ground_truth.action_probs import action_probs
from tron_agents._ground_truth.equilibrium import Solver
from tron_env import InputError, States
from tron_env._core.states import records_of
from tron_env._jit import Array
from tron_env._util.errors import error_context

_TOLERANCE = 1e-10
# The solver's budget for a level. It is what makes a large board fail within a second.
_SOLVER_NODES, _SOLVER_NODES_PER_STATE = 1_000_000, 200


class NotExactError(InputError):
    pass


def state_bytes(states: States) -> Array:
    """[N] exact keys. An agent may see more than `States.keys` covers, such as the headings."""
    records = records_of(states)
    return records.view(f"V{records.itemsize}")


@dataclass
class _Level:
    """The N nodes at one depth. Those expanded have M moves, and these have E edges."""

    states: States
    low: Array  # [N]
    high: Array  # [N]
    move_node: Array = field(init=False)  # [M]
    move_action: Array = field(init=False)  # [M] the responder's
    move_low: Array = field(init=False)  # [M]
    move_high: Array = field(init=False)  # [M]
    edge_move: Array = field(init=False)  # [E]
    edge_prob: Array = field(init=False)  # [E] of the agent's action
    edge_child: Array = field(init=False)  # [E] a node of the next level

    def back_up(self, below: "_Level") -> None:
        self.move_low = np.bincount(self.edge_move, self.edge_prob * below.low[self.edge_child])
        self.move_high = np.bincount(self.edge_move, self.edge_prob * below.high[self.edge_child])
        self.high[self.move_node] = -1
        np.maximum.at(self.low, self.move_node, self.move_low)
        np.maximum.at(self.high, self.move_node, self.move_high)

    def children(self, moves: Array, below: "_Level") -> Array:
        """bool: the nodes below that `moves` (bool [M]) can lead to."""
        reached = np.zeros(len(below.states), bool)
        reached[self.edge_child[moves[self.edge_move]]] = True
        return reached


class BestResponse:
    """That of `seat` from each of `starts`.

    Raises:
        NotExactError: If the probabilities are unknown, or the tree exceeds `max_positions`.
    """

    def __init__(
        self, agent: Agent, starts: States, seat: int, solver: Solver, max_positions: int
    ) -> None:
        self._agent = agent
        self._seat = seat
        self._solver = solver
        self._room = max_positions
        self._levels = [self._new_level(starts)]
        while len(nodes := self._open_nodes()):
            self._levels.append(self._expand(self._levels[-1], nodes))
            for level, below in reversed(self._pairs()):
                level.back_up(below)

    @property
    def returns(self) -> Array:
        """float [N]: its expected return from each start."""
        return self._levels[0].low

    def actions(self) -> dict[bytes, int]:
        """Its action in each state that it can reach, except where perfect play is best."""
        table: dict[bytes, int] = {}
        reached = np.ones(len(self.returns), bool)
        for level, below in self._pairs():
            optimal = level.move_low >= level.low[level.move_node] - _TOLERANCE
            moves = np.flatnonzero(optimal & reached[level.move_node])
            nodes, first = np.unique(level.move_node[moves], return_index=True)
            keys = state_bytes(level.states)[nodes].tolist()
            table.update(zip(keys, level.move_action[moves[first]].tolist(), strict=True))
            reached = level.children(np.isin(np.arange(len(optimal)), moves[first]), below)
        return table

    def _pairs(self) -> list[tuple[_Level, _Level]]:
        return list(zip(self._levels, self._levels[1:], strict=False))

    def _new_level(self, states: States) -> _Level:
        self._solver.budget["max_nodes"] = _SOLVER_NODES + _SOLVER_NODES_PER_STATE * len(states)
        low = self._solver.guarantees(states, self._seat)
        if low is None:
            raise NotExactError("the board is too large; use a smaller one")
        return _Level(states, low, np.where(states.over, low, 1.0))

    def _open_nodes(self) -> Array:
        """The nodes of the last level that can still change the result."""
        relevant = np.ones(len(self.returns), bool)
        for level, below in self._pairs():
            may_be_better = level.move_high > level.low[level.move_node] + _TOLERANCE
            relevant = level.children(may_be_better & relevant[level.move_node], below)
        last = self._levels[-1]
        return np.flatnonzero(relevant & (last.high > last.low + _TOLERANCE))

    def _expand(self, level: _Level, nodes: Array) -> _Level:
        """A seat that is not active has the single action 0, which the game ignores."""
        states, seat = level.states[nodes], self._seat
        choices = states.action_mask()[:, seat]
        choices[~states.active[:, seat], 1:] = False
        probs = np.zeros(choices.shape)
        probs[:, 0] = 1
        acts = states.active[:, 1 - seat]
        known = action_probs(self._agent, states[acts], np.full(acts.sum(), 1 - seat))
        if known is None:
            raise NotExactError(f"the action probabilities of {self._agent.name} are not known")
        probs[acts] = known

        self._room -= int(choices.sum(axis=1) @ (probs > 0).sum(axis=1))
        if self._room < 0:
            raise NotExactError("the game tree is too large; allow more positions")
        parents, level.move_action = np.nonzero(choices)
        level.move_node = nodes[parents]
        level.edge_move, replies = np.nonzero(probs[parents])
        level.edge_prob = probs[parents[level.edge_move], replies]
        actions = np.empty((len(replies), 2), np.int64)
        actions[:, seat] = level.move_action[level.edge_move]
        actions[:, 1 - seat] = replies
        with error_context(self._agent.name):
            children = states[parents[level.edge_move]].play(actions)
        _, distinct, level.edge_child = np.unique(state_bytes(children), True, True)
        return self._new_level(children[distinct])
