"""`Opposition`: a learner in each game of a batch, against opponents that each game samples."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tron_agents._agents.function import model_opponent
from tron_agents._core.agent import Agent
from tron_agents._core.built_in import traits
from tron_agents._core.seating import CALLER, Seating
from tron_agents._envs import kernels
from tron_agents._envs.kernels import Outcome, Status
from tron_agents._envs.options import Pool
from tron_agents._registry.specs import make
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.position import start_position
from tron_env._jit import Array, specialize

_MAX_RESETS = 100


class Opposition:
    """Starts and steps the games of a batch that does not restart them. `games` are bool [N].

    Args:
        env: The batch.
        sides: bool [K, P]. Each new game gives its learner the seats of one row, at random.
        hide_opponents: Whether their turns are hidden from the learner. A game then starts at the
            learner's first turn, and `max_steps` and shaping's discount go by the learner's steps.

    Attributes:
        actions: int [N, P], in the batch's action mode. The caller fills in the learner's.
        agent_ids: int [N, P]: the index of each seat's agent, or CALLER for the learner.
        side: int [N]: the row of `sides` that each game drew.
        outcome: The reward, `terminated` and `truncated` [N, P] of the last `step` or `advance`.
        status: Which learners are out, which games have ended for them, and which wait.
    """

    def __init__(self, env: BatchEnv, sides: Array, hide_opponents: bool = True) -> None:
        self._env = env
        self._engine = engine_of(env)
        self._sides = np.ascontiguousarray(sides, bool)
        self._hide_opponents = hide_opponents
        self._seating = Seating(env, [])
        self._pools = np.zeros((env.num_envs, 2), np.int64)  # start and size in `Seating.agents`
        self._shares = np.zeros(0)
        self._starting = np.zeros(env.num_envs, bool)
        self.agent_ids = self._seating.agent_ids
        self.actions = np.zeros_like(self.agent_ids)
        self.side = np.zeros(env.num_envs, np.int64)
        seats = self.agent_ids.shape
        self.outcome = Outcome(np.zeros(seats), np.zeros(seats, bool), np.zeros(seats, bool))
        self.status = Status._make(np.zeros(env.num_envs, t) for t in (np.int8, bool, bool, bool))

    def set_pool(self, opponent: Pool, games: Array | slice = slice(None)) -> None:
        """Each other seat of the next games draws from these specs, agents or SB3 models."""
        specs: list[Any] = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        if not specs:
            raise InputError("opponent is an empty pool; give at least one")
        agents = [*self._seating.agents, *map(self._make, specs)]
        self._pools[games] = len(self._seating.agents), len(specs)
        # Drop the agents that are in no pool and no game.
        taken = self.agent_ids != CALLER
        pooled = [start + k for start, size in np.unique(self._pools, axis=0) for k in range(size)]
        kept = np.union1d(pooled, self.agent_ids[taken])
        self._seating.set_agents([agents[k] for k in kept])
        self.agent_ids[taken] = np.searchsorted(kept, self.agent_ids[taken])
        self._pools[:, 0] = np.searchsorted(kept, self._pools[:, 0])

    def set_mix(self, agents: Sequence[Agent], weights: Array) -> None:
        """Each next game draws one agent for all other seats. `weights[0]` is that of self-play.

        Agents keep their ids, so one that is replaced also leaves the running games.
        """
        self._seating.set_agents(agents)
        cumulative = np.cumsum(weights, dtype=np.float64)
        self._shares = cumulative / cumulative[-1]

    def start(self, games: Array, seed: Any = None, positions: Any = None, map: Any = None) -> None:
        """As `BatchEnv.reset`. A game that ends before its learner's first turn is replaced."""
        for _ in range(_MAX_RESETS):
            if seed is None and positions is None and map is None and self._engine.started:
                self._engine.start(games)  # the usual case, with nothing to check
            else:
                self._env.reset(seed, games, positions, map=map)
            self._starting[:] = games
            all_active = self._draw_kernel(self._pools, self._shares)
            self._seating.seat(games, self.agent_ids)
            if all_active or not self._hide_opponents:
                return
            self.step(self.status.waiting)
            games = games & self.status.ended
            seed = None
            if not np.count_nonzero(games):
                return
        raise InputError("games keep ending before the learner moves; use another map or seat")

    def step(self, games: Array) -> None:
        """Take the learner's `actions`, and play on until it acts again or the game has ended."""
        is_first = True
        while True:
            self.act(games)
            if not self.advance(games, is_first):
                return
            games = self.status.waiting
            is_first = False

    def act(self, games: Array) -> None:
        """The first half of one step of the games: fill in the opponents' `actions`."""
        self._seating.act(self.actions, games)

    def advance(self, games: Array, is_first: bool = True) -> bool:
        """The second half: take the `actions`. Returns whether some learner now has to wait."""
        self._engine.advance((self.actions, games))
        any_waiting = self._collect_kernel(is_first)
        self._seating.leave(self.status.ended)
        return any_waiting

    def close(self) -> None:
        """End the opponents' games."""
        self._seating.leave(self._engine.all_games)

    def _make(self, spec: Any) -> Agent:
        if not hasattr(spec, "predict") or isinstance(spec, Agent):
            return make(spec)
        agent = model_opponent(spec, self._engine.view)
        traits(agent).check(start_position(self._engine.game, self._engine.setup))
        return agent

    @functools.cached_property
    def _draw_kernel(self) -> Callable[[Array, Array], bool]:
        engine = self._engine
        games = engine.records, engine.streams, engine.origins, self._starting
        fixed = *games, self._sides, self._hide_opponents, self.side, self.agent_ids, self.status
        kernel = specialize(kernels.draw_seats, *fixed, self._pools, self._shares)
        return functools.partial(kernel, *fixed)

    @functools.cached_property
    def _collect_kernel(self) -> Callable[[bool], bool]:
        engine = self._engine
        games = engine.records, engine.origins, engine.stepping, self.agent_ids.ravel()
        step = engine.out.reward, engine.out.terminated, engine.out.truncated
        flat = (Outcome._make(map(np.ravel, one)) for one in (step, self.outcome))
        fixed = *games, *flat, self.status
        return functools.partial(specialize(kernels.collect, *fixed, True), *fixed)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("_kernel")}
