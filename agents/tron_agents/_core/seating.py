"""Agents seated at the games of a batch: the one referee for environments, matches and training."""

from collections.abc import Sequence

import numpy as np

from tron_agents._core.agent import Agent, Copies
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._core.built_in import traits
from tron_agents._core.turns import Turns
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.states import check_actions
from tron_env._jit import Array, kernel
from tron_env._util.validate import check_array

CALLER = -1  # in `agent_ids`: the caller acts for this seat


def is_shared(agent: Agent) -> bool:
    """Whether one instance acts for all games, or each game and seat gets a copy."""
    return type(agent).act_batch is not Agent.act_batch


@kernel
def _list_turns(active: Array, agent_ids: Array, agent: int, games: Array, pairs: Array) -> int:
    """List in `pairs` the (game, seat) in which `agent` acts now, and return their number."""
    count = 0
    for game in range(len(games)):
        for seat in range(agent_ids.shape[1]):
            pairs[count, 0], pairs[count, 1] = game, seat  # A branch would be mispredicted.
            count += games[game] & (agent_ids[game, seat] == agent) & active[game] >> seat
    return count


@kernel
def _scatter(actions: Array, pairs: Array, chosen: Array) -> None:
    for k in range(len(chosen)):
        actions[pairs[k, 0], pairs[k, 1]] = chosen[k]


class Seating:
    """`agent_ids` [N, P] says which of `agents` has each seat. `games` are bool [N].

    The caller steps the env. An agent's error is raised, unless this is a `referee`. Then its seat
    forfeits, which the env must allow, and `faults` has the message under (game, seat).
    """

    def __init__(self, env: BatchEnv, agents: Sequence[Agent], referee: bool = False) -> None:
        self.env = env
        self.engine = engine_of(env)
        self.agent_ids = np.full((env.num_envs, env.players), CALLER)
        self._copies = Copies(self.engine, self, referee)
        self.faults = self._copies.faults
        self.tracebacks = self._copies.tracebacks
        self.set_agents(agents)

    def set_agents(self, agents: Sequence[Agent]) -> None:
        self.agents = list(agents)
        self._shared = [k for k, agent in enumerate(agents) if is_shared(agent)]
        self._copied = [k for k in range(len(agents)) if k not in self._shared]

    def seat(self, games: Array, agent_ids: Array) -> None:
        """`games` have just started, with the agents in their rows of `agent_ids` [N, P]."""
        if agent_ids is not self.agent_ids:
            self.agent_ids[games] = agent_ids[games]
        if not self._copied:
            return
        self.leave(games)
        copied = games[:, None] & np.isin(agent_ids, self._copied)
        self._copies.start(np.argwhere(copied), [self.agents[k] for k in agent_ids[copied]])

    def leave(self, games: Array) -> None:
        """Tell the agents in `games` that these are abandoned, as a reset does."""
        self._copies.on_reset(games)

    def act(self, actions: Array, games: Array | None = None) -> None:
        """Write into `actions` [N, P] those of the seated agents, in `games` or in all."""
        games = self.engine.all_games if games is None else games
        active = self.engine.records["active"]
        for k in self._shared:
            pairs = np.empty((self.agent_ids.size, 2), np.int64)
            if count := _list_turns(active, self.agent_ids, k, games, pairs):
                _scatter(actions, pairs, self._ask_shared(self.agents[k], pairs[:count]))
        for game, seated in self._copies.games.items():
            for seat in seated.players:
                if games[game] and active[game] >> seat & 1:
                    actions[game, seat] = self._ask_copy(game, seat)

    def _ask_shared(self, agent: Agent, pairs: Array) -> Array:
        may_fault = self._copies.referee and not traits(agent).trusted
        try:
            chosen = self._actions_of(agent, pairs)
            if may_fault:
                check_actions(self.engine.states, self.engine.view, pairs, chosen)
            return chosen
        except (Exception, SystemExit) as error:
            if not may_fault:
                raise
            if len(pairs) == 1:
                self._copies.record_fault(int(pairs[0, 0]), int(pairs[0, 1]), error)
                return np.array([FORFEIT])
        halves = np.array_split(pairs, 2)  # Only the games in which it fails are lost.
        return np.concatenate([self._ask_shared(agent, half) for half in halves])

    def _actions_of(self, agent: Agent, pairs: Array) -> Array:
        if isinstance(agent, BatchAgent):
            turns = Turns(self.engine.states, pairs, self.engine)
            return turns.to_mode(agent.choose(turns))
        what = f"the actions of {agent.name}"
        answer = check_array(what, agent.act_batch(self.env), self.agent_ids.shape, np.int64)
        chosen: Array = answer[pairs[:, 0], pairs[:, 1]]
        if not 0 <= chosen.min() <= chosen.max() < self.env.action_space.n:
            raise InputError(f"an action of {agent.name} is out of range")
        return chosen

    def _ask_copy(self, game: int, seat: int) -> int:
        action = self._copies.act(game, seat)
        if action == FORFEIT:
            return FORFEIT
        return int(self.engine.to_view(np.array([[game, seat]]), np.array([action]))[0])
