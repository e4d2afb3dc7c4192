"""The agents that play a best response: one looks up the exact one, and one learns by playing."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._core.turns import Turns
from tron_agents._ground_truth.best_response import state_bytes
from tron_agents._ground_truth.equilibrium import Solver
from tron_agents._replays.replay import Replay
from tron_env import States
from tron_env._core.position import record_of
from tron_env._jit import Array

_EXPLORATION = 2.0
_UNTRIED_PENALTY = 0.5


def _keys(states: States, pairs: Array) -> list[tuple[int, bytes]]:
    return list(zip(pairs[:, 1].tolist(), state_bytes(states)[pairs[:, 0]].tolist(), strict=True))


class ExactResponder(BatchAgent):
    """Plays from a table for each seat, and perfectly where that has no entry."""

    trusted = True

    def __init__(self, tables: Sequence[dict[bytes, int]], solver: Solver) -> None:
        super().__init__()
        self._solver = solver
        self._tables = tables

    def choose(self, turns: Turns) -> Array:
        states, pairs = turns.states, turns.pairs
        actions = np.empty(len(pairs), np.int64)
        for k, (seat, key) in enumerate(_keys(states, pairs)):
            if key not in self._tables[seat]:
                strategy = self._solver.solve_fully(states[int(pairs[k, 0])]).strategies[seat]
                self._tables[seat][key] = int(strategy.argmax())
            actions[k] = self._tables[seat][key]
        return actions


class _Node:
    """A position in which the learner acts, and what followed each action that it has tried."""

    def __init__(self, action: int, value: float = 0.0) -> None:
        self.best_action = action
        self.value = value
        self._successors: defaultdict[int, Counter[_Node]] = defaultdict(Counter)
        self._visits: Counter[int] = Counter()
        self._q_values: dict[int, float] = {}

    def update(self, action: int, successor: "_Node") -> None:
        """A Bellman backup on the counts so far."""
        self._successors[action][successor] += 1
        self._visits[action] += 1
        for tried, counts in self._successors.items():
            total = sum(node.value * count for node, count in counts.items())
            self._q_values[tried] = total / self._visits[tried]
        self.best_action = max(self._visits, key=lambda a: (self._q_values[a], self._visits[a]))
        self.value = self._q_values[self.best_action]

    def explore(self, actions: list[int], rng: np.random.Generator) -> int:
        """An upper confidence bound, scaled at random so that the games of a batch differ."""
        if not self._visits:
            return self.best_action
        scale = _EXPLORATION * self._visits.total() ** 0.25
        scores = [
            self._q_values.get(action, self.value - _UNTRIED_PENALTY)
            + scale * uniform / math.sqrt(1 + self._visits[action])
            for action, uniform in zip(actions, rng.random(len(actions)).tolist(), strict=True)
        ]
        return actions[scores.index(max(scores))]


class LearningResponder(BatchAgent):
    """Tabular model-based learning, which leaves each new position to a search.

    It only plays against the agent, so that may be anything: one with memory, or a program.
    """

    trusted = True

    def __init__(self, search: Agent, seed: int) -> None:
        super().__init__(seed)
        self.explores = False
        self._search_agent = search
        self._nodes: dict[tuple[int, bytes], _Node] = {}

    def choose(self, turns: Turns) -> Array:
        states, pairs = turns.states, turns.pairs
        keys = _keys(states, pairs)
        new = {
            key: game for key, game in zip(keys, pairs[:, 0], strict=True) if key not in self._nodes
        }
        if new:
            seats = np.eye(2, dtype=bool)[[seat for seat, _ in new]]
            searched = self._search_agent.act_batch(states[np.array(list(new.values()))], seats)
            self._nodes.update(zip(new, map(_Node, searched[seats].tolist()), strict=True))
        nodes = [self._nodes[key] for key in keys]
        if not self.explores:
            return np.array([node.best_action for node in nodes])
        masks = states.action_mask()[pairs[:, 0], pairs[:, 1]]
        choices = (np.flatnonzero(mask).tolist() for mask in masks)
        return np.array([node.explore(next(choices), self._rng) for node in nodes])

    def learn(self, game: Replay, seat: int) -> None:
        """From a game that it has played."""
        *positions, end = game.positions()
        successor = _Node(0, end.returns[seat])
        for position, step in zip(reversed(positions), reversed(game.moves), strict=True):
            if seat in position.active:
                node = self._nodes[seat, record_of(position).tobytes()]
                node.update(step[position.active.index(seat)], successor)
                successor = node
