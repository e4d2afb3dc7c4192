"""Agents seated at the games of a batch, for environments, matches and training alike."""

from collections.abc import Sequence

import numpy as np

from tron_agents._agent import SEED_SALT, Agent, Batched, fresh_copy
from tron_agents._faults import Faults
from tron_agents._user_code import describe
from tron_env import BatchEnv, InputError, Position, Step
from tron_env._errors import array
from tron_env._jit import Array
from tron_env._random import MAX_SEED
from tron_env._stepping import FORFEIT
from tron_env._views import from_view, to_view

CALLER = -1  # in `seating`: the caller acts for this seat


def is_shared(agent: Agent) -> bool:
    """Whether one instance acts for all games, or each game and seat gets a copy."""
    if isinstance(agent, Batched):
        return type(agent).act is Batched.act
    return type(agent).act_batch is not Agent.act_batch


class Table:
    """`seating` [N, P] says which of `agents` has each seat.

    An agent's error is raised, unless the table is a `referee`: then the seat forfeits, and
    `faults` has the message under (game, seat).
    """

    def __init__(self, env: BatchEnv, agents: Sequence[Agent], referee: bool = False) -> None:
        self.env = env
        self.seating = np.full((env.num_envs, env.players), CALLER)
        self.faults = Faults[tuple[int, int]](referee)
        self._copies: dict[tuple[int, int], Agent] = {}
        env._settings["may_forfeit"] = referee
        self.set_agents(agents)

    def set_agents(self, agents: Sequence[Agent]) -> None:
        self.agents = list(agents)
        self._shared = [k for k, agent in enumerate(agents) if is_shared(agent)]
        self._copied = [k for k in range(len(agents)) if k not in self._shared]

    def seat(self, games: Array, seating: Array) -> None:
        """`games` (bool [N]) have just started, and their rows of `seating` [N, P] now hold."""
        self.seating[games] = seating[games]
        if not self._copied:
            return
        self.leave(games)
        pairs = np.ascontiguousarray(np.argwhere(games[:, None] & np.isin(seating, self._copied)))
        seeds = self.env._noise(SEED_SALT, pairs) % MAX_SEED
        for (i, seat), seed in zip(pairs.tolist(), seeds.tolist(), strict=True):
            agent = self._copies[i, seat] = fresh_copy(self.agents[seating[i, seat]])
            self.faults.guarded((i, seat), agent.on_start, self.env.position(i), seat, seed)

    def positions(self, games: Array) -> dict[int, Position]:
        """Of those of `games` (bool [N]) in which some agent waits to be told the end."""
        return {i: self.env.position(i) for i, _ in self._copies if games[i]}

    def leave(self, games: Array, positions: dict[int, Position] | None = None) -> None:
        """Tell the agents in `games` (bool [N]) that these have ended, and forget them."""
        positions = positions or self.positions(games)
        for i, seat in [place for place in self._copies if games[place[0]]]:
            self.faults.guarded((i, seat), self._copies.pop((i, seat)).on_end, positions[i])

    def act(self, actions: Array, games: Array | None = None) -> None:
        """Write into `actions` [N, P] those of the seated agents, in `games` (bool [N]) or all."""
        env = self.env
        for k in self._shared:
            seats = self.seating == k
            pairs = env._pairs(seats if games is None else seats & games[:, None])
            if len(pairs):
                actions[pairs[:, 0], pairs[:, 1]] = self._ask_shared(self.agents[k], pairs)
        for (i, seat), agent in self._copies.items():
            if (games is None or games[i]) and env._states["active"][i] >> seat & 1:
                actions[i, seat] = self._ask_copy(agent, i, seat)

    def step(self, actions: Array, games: Array | None = None) -> Step:
        """Step the env, and tell the agents."""
        if not self._copies:
            return self.env.step(actions, games)
        told = sorted({i for i, _ in self._copies if games is None or games[i]})
        taken = {i: self._taken(actions, i) for i in told}
        step = self.env.step(actions, games)
        for (i, seat), agent in self._copies.items():
            if i in taken:
                self.faults.guarded((i, seat), agent.on_step, self.env.position(i), dict(taken[i]))
        self.leave(step.done)
        return step

    def _taken(self, actions: Array, i: int) -> dict[int, int]:
        env = self.env
        movers = [seat for seat in env.position(i).active if actions[i, seat] != FORFEIT]
        pairs = np.array([[i, seat] for seat in movers])
        plain = from_view(env._game, env._view, env._states, pairs, actions[i, movers])
        return dict(zip(movers, plain.tolist(), strict=True))

    def _ask_shared(self, agent: Agent, pairs: Array) -> Array:
        env = self.env
        try:
            chosen = _actions_of(agent, env, pairs)
            if self.faults.referee and not agent._trusted:
                env._check_legal(pairs, chosen)
            return chosen
        except Exception as error:
            if not self.faults.referee or agent._trusted:
                raise
            if len(pairs) > 1:  # Only the games in which it fails are lost.
                halves = np.array_split(pairs, 2)
                return np.concatenate([self._ask_shared(agent, half) for half in halves])
            self.faults[pairs[0, 0], pairs[0, 1]] = describe(error)
            return np.array([FORFEIT])

    def _ask_copy(self, agent: Agent, i: int, seat: int) -> int:
        env, pair = self.env, np.array([[i, seat]])
        if (action := self.faults.ask((i, seat), agent, env.position(i), seat)) == FORFEIT:
            return FORFEIT
        return int(to_view(env._game, env._view, env._states, pair, np.array([action]))[0])


def _actions_of(agent: Agent, env: BatchEnv, pairs: Array) -> Array:
    if isinstance(agent, Batched):
        return agent._act_for(env, pairs)
    answer = array(f"the actions of {agent.name}", agent.act_batch(env), env._given.shape, np.int64)
    chosen: Array = answer[pairs[:, 0], pairs[:, 1]]
    if not 0 <= chosen.min() <= chosen.max() < env.action_space.n:
        raise InputError(f"an action of {agent.name} is out of range")
    return chosen
