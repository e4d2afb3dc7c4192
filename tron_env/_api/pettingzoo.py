"""PettingZoo's Parallel and AEC interfaces, each over a batch of one game."""

import copy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import AECEnv, ParallelEnv

from tron_env._api import render
from tron_env._core.batch_env import BatchEnv, engine_of, refuse_batch_options
from tron_env._core.engine import Engine
from tron_env._core.game import DEFAULT_GAME
from tron_env._core.position import Position
from tron_env._jit import Array
from tron_env._util.errors import InputError
from tron_env._util.validate import check_int

Infos = dict[str, dict[str, Any]]


class _Seat:
    """One seat's parts of the batch's arrays. Memory views are Python's quickest way to numbers."""

    def __init__(self, engine: Engine, seat: int) -> None:
        self._origin = engine, seat
        obs, masks, active, reward, out = (array[0, seat : seat + 1] for array in engine.out[:5])
        self.obs, self.mask = obs.reshape(engine.view.shape), masks[0].view(np.int8)
        self.active: Any = active.data
        self.reward: Any = reward.data
        self.out: Any = out.data
        self._action: Any = engine.actions[0, seat : seat + 1].data
        self._last = len(self.mask) - 1

    def choose(self, action: object) -> None:
        if type(action) is not int or not 0 <= action <= self._last:
            action = check_int(f"the action of player_{self._origin[1]}", action, 0, self._last)
        self._action[0] = action

    def info(self) -> dict[str, Any]:
        return {"action_mask": self.mask.copy(), "active": self.active[0]}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Seat, self._origin


class _OneGame:
    """What the two interfaces share."""

    def __init__(
        self,
        game: str = DEFAULT_GAME,
        *,
        render_mode: str | None = None,
        illegal: str = "lose",
        **options: Any,
    ) -> None:
        refuse_batch_options(options)
        self.render_mode = render.checked_mode(render_mode)
        self._batch = batch = BatchEnv(1, game, illegal=illegal, autoreset=False, **options)
        self._engine = engine_of(batch)
        self._seats = {f"player_{seat}": _Seat(self._engine, seat) for seat in range(batch.players)}
        self.metadata: dict[str, Any] = {**render.METADATA, "name": f"{batch.game}_v0"}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.observation_spaces = {a: copy.deepcopy(batch.observation_space) for a in self._seats}
        self.action_spaces = {a: copy.deepcopy(batch.action_space) for a in self._seats}
        self.state_space = self._engine.layout.view().space()

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "Discrete[Any]":
        return self.action_spaces[agent]

    @property
    def position(self) -> Position:
        """The game as it stands, for search agents."""
        return self._batch.position(0)

    def state(self) -> Array:
        """The whole board: the game's default observation, as seat 0 sees it."""
        return self.position.observe(0)

    def render(self) -> str | Array | None:
        return render.render(self.position, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        position = (options or {}).get("position")
        if seed is None and position is None:
            self._engine.start(self._engine.all_games)  # the usual case, with nothing to check
        else:
            self._batch.reset(seed, positions=position)
        seats = range(self._batch.players) if position is None else self.position.playing
        self.agents = [self.possible_agents[seat] for seat in seats]
        if self.render_mode == "human":
            self.render()

    def _advance(self) -> None:
        self._engine.advance()
        if self.render_mode == "human":
            self.render()

    def _infos(self) -> Infos:
        return {agent: self._seats[agent].info() for agent in self.agents}


_NO_GAME = "no game is running; call reset() first"


class Parallel(_OneGame, ParallelEnv):
    """All agents step together. In a turn-based game only the one with `info["active"]` counts."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], Infos]:
        self._begin(seed, options)
        return {agent: self._seats[agent].obs.copy() for agent in self.agents}, self._infos()

    def step(
        self, actions: dict[str, int]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        agents, seats = self.agents, self._seats
        if not agents:
            raise InputError(_NO_GAME)
        try:
            for agent in agents:
                if seats[agent].active[0]:
                    seats[agent].choose(actions[agent])
        except (LookupError, TypeError):
            raise InputError(f"give a dict with an action for each of {agents}") from None
        self._advance()
        observations, rewards, terminations, truncations, infos = {}, {}, {}, {}, {}
        for agent in agents:
            seat = seats[agent]
            observations[agent], rewards[agent] = seat.obs.copy(), seat.reward[0]
            terminations[agent], truncations[agent], infos[agent] = seat.out[0], False, seat.info()
            if terminations[agent]:
                self.agents = [other for other in self.agents if other != agent]
        return observations, rewards, terminations, truncations, infos


class TurnByTurn(_OneGame, AECEnv):
    """Agents step one at a time. Simultaneous moves stay hidden until the last one is chosen."""

    agent_selection: str

    def __init__(self, game: str = DEFAULT_GAME, **options: Any) -> None:
        super().__init__(game, **options)
        self.metadata["is_parallelizable"] = self._engine.game.simultaneous

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None
        self._next_round()

    def observe(self, agent: str) -> Array:
        self._engine.check_started()
        return self._seats[agent].obs.copy()

    def step(self, action: int | None) -> None:
        if not self.agents:
            raise InputError(_NO_GAME)
        agent = self.agent_selection
        if self.terminations[agent]:
            self._was_dead_step(action)
            return
        self._seats[agent].choose(action)
        if len(self._waiting) > 1:
            self._waiting.pop(0)
            self.agent_selection = self._waiting[0]
            self.rewards = dict.fromkeys(self.agents, 0.0)
        else:
            self._advance()
            self.rewards = {a: self._seats[a].reward[0] for a in self.agents}
            self.terminations = {a: self._seats[a].out[0] for a in self.agents}
            self._next_round()
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self._deads_step_first()

    def _next_round(self) -> None:
        self.infos = self._infos()
        self._waiting: list[str] = [a for a in self.agents if self.infos[a]["active"]]
        self.agent_selection = (self._waiting or self.agents)[0]


def parallel_env(game: str = DEFAULT_GAME, **options: Any) -> Parallel:
    """A PettingZoo `ParallelEnv`. The options are `render_mode`, `illegal` and `BatchEnv`'s."""
    return Parallel(game, **options)


def env(game: str = DEFAULT_GAME, **options: Any) -> TurnByTurn:
    """A PettingZoo `AECEnv`. The options are `render_mode`, `illegal` and `BatchEnv`'s."""
    return TurnByTurn(game, **options)
