"""PettingZoo's Parallel and AEC interfaces, each over a batch of one game."""

import copy
from typing import Any, Unpack

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import AECEnv, ParallelEnv

from tron_env._api import render
from tron_env._core.batch_env import BatchEnv, engine_of, refuse_batch_options
from tron_env._core.engine import Engine
from tron_env._core.game import DEFAULT_GAME
from tron_env._core.options import EnvOptions, PettingZooOptions
from tron_env._core.position import Position
from tron_env._jit import Array
from tron_env._util.errors import InputError
from tron_env._util.validate import check_int

Infos = dict[str, dict[str, Any]]


class _Seat:
    """One seat's slices of the batch's arrays. Memoryviews give Python scalars fastest."""

    def __init__(self, engine: Engine, seat: int) -> None:
        self._origin = engine, seat
        obs, masks, active, reward, done = (array[0, seat : seat + 1] for array in engine.out[:5])
        self.obs = obs.reshape(engine.view.shape)
        self.mask = masks[0].view(np.int8)
        self.active: Any = active.data
        self.reward: Any = reward.data
        self.terminated: Any = done.data
        self._action: Any = engine.actions[0, seat : seat + 1].data
        self._max_action = len(self.mask) - 1

    def set_action(self, action: object) -> None:
        if type(action) is not int or not 0 <= action <= self._max_action:
            action = check_int(
                f"the action of player_{self._origin[1]}", action, 0, self._max_action
            )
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
        **options: Unpack[EnvOptions],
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
        """An agent's observation space.

        Args:
            agent: One of `possible_agents`.

        Returns:
            The same `Box` on every call.
        """
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "Discrete[Any]":
        """An agent's action space.

        Args:
            agent: One of `possible_agents`.

        Returns:
            The same `Discrete(A)` on every call.
        """
        return self.action_spaces[agent]

    @property
    def position(self) -> Position:
        """The current position, for search agents."""
        return self._batch.position(0)

    def state(self) -> Array:
        """The global state, for a centralised critic.

        Returns:
            The game's default observation for seat 0, an array in `state_space`.

        Raises:
            InputError: Before the first `reset`.
        """
        return self.position.observe(0)

    def render(self) -> str | Array | None:
        """Render the current position.

        Returns:
            Text for "ansi", uint8 [H, W, 3] for "rgb_array", and otherwise None.

        Raises:
            InputError: Before the first `reset`.
        """
        return render.render(self.position, self.render_mode)

    def close(self) -> None:
        """Do nothing: the environment holds no resources."""

    def _start_game(self, seed: int | None, options: dict[str, Any] | None) -> None:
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
    """A PettingZoo `ParallelEnv`, made by `parallel_env`.

    Agents are "player_0", "player_1" and so on. Each info has `action_mask`, int8 [A], and
    `active`: whether the agent's next action counts. In a turn-based game one agent is active.
    """

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], Infos]:
        """Start a game.

        Args:
            seed: Seeds this game and the later ones. Without it the random stream goes on.
            options: `{"position": position}` starts from a position.

        Returns:
            The observations and the infos, each by agent.

        Raises:
            InputError: If the seed is negative, or the position is finished or does not fit.
        """
        self._start_game(seed, options)
        return {agent: self._seats[agent].obs.copy() for agent in self.agents}, self._infos()

    def step(
        self, actions: dict[str, int]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Take one step.

        Args:
            actions: An action for each active agent. Others are ignored.

        Returns:
            The observations, rewards, terminations, truncations and infos, each by agent. An agent
                that terminates leaves `agents`.

        Raises:
            InputError: If no game is running, or an action is missing, out of range, or illegal
                with `illegal="raise"`.
        """
        agents = self.agents
        seats = self._seats
        if not agents:
            raise InputError(_NO_GAME)
        try:
            for agent in agents:
                if seats[agent].active[0]:
                    seats[agent].set_action(actions[agent])
        except (LookupError, TypeError):
            raise InputError(f"give a dict with an action for each of {agents}") from None
        self._advance()
        observations, rewards, terminations, truncations, infos = {}, {}, {}, {}, {}
        for agent in agents:
            seat = seats[agent]
            observations[agent] = seat.obs.copy()
            rewards[agent] = seat.reward[0]
            terminations[agent] = seat.terminated[0]
            truncations[agent] = False
            infos[agent] = seat.info()
            if terminations[agent]:
                self.agents = [other for other in self.agents if other != agent]
        return observations, rewards, terminations, truncations, infos


class TurnByTurn(_OneGame, AECEnv):
    """A PettingZoo `AECEnv`, made by `env`.

    Agents step one at a time, and simultaneous moves stay hidden until the last one is chosen. Each
    info has `action_mask`, int8 [A], and `active`.
    """

    agent_selection: str

    def __init__(self, game: str = DEFAULT_GAME, **options: Unpack[PettingZooOptions]) -> None:
        super().__init__(game, **options)
        # That needs every agent to act in every round, and a crashed member of a team does not.
        teams = self._engine.states.teams
        self.metadata["is_parallelizable"] = self._engine.game.simultaneous and len(teams[0]) == 1
        # An agent discounts once for each step of its own, so shaping must too.
        self._engine.settings["waiting_gamma"] = 1

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game.

        Args:
            seed: Seeds this game and the later ones. Without it the random stream goes on.
            options: `{"position": position}` starts from a position.

        Raises:
            InputError: If the seed is negative, or the position is finished or does not fit.
        """
        self._start_game(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None
        self._next_round()

    def observe(self, agent: str) -> Array:
        """An agent's current observation.

        Args:
            agent: One of `possible_agents`.

        Returns:
            A new array in its observation space.

        Raises:
            InputError: Before the first `reset`.
        """
        self._engine.check_started()
        return self._seats[agent].obs.copy()

    def step(self, action: int | None) -> None:
        """Act for `agent_selection`.

        Args:
            action: Its action, or None if it has terminated.

        Raises:
            InputError: If no game is running, or the action is out of range, or illegal with
                `illegal="raise"`.
        """
        if not self.agents:
            raise InputError(_NO_GAME)
        agent = self.agent_selection
        if self.terminations[agent]:
            self._was_dead_step(action)
            return
        self._seats[agent].set_action(action)
        if len(self._waiting) > 1:
            self._waiting.pop(0)
            self.agent_selection = self._waiting[0]
            self.rewards = dict.fromkeys(self.agents, 0.0)
        else:
            self._advance()
            self.rewards = {a: self._seats[a].reward[0] for a in self.agents}
            self.terminations = {a: self._seats[a].terminated[0] for a in self.agents}
            self._next_round()
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self._deads_step_first()

    def _next_round(self) -> None:
        self.infos = self._infos()
        self._waiting: list[str] = [a for a in self.agents if self.infos[a]["active"]]
        self.agent_selection = (self._waiting or self.agents)[0]


def parallel_env(game: str = DEFAULT_GAME, **options: Unpack[PettingZooOptions]) -> Parallel:
    """Make a PettingZoo `ParallelEnv`.

    Args:
        game: The name of a built-in or plug-in game.
        **options: The game's own, those of every environment, `render_mode` and `illegal`.

    Returns:
        The environment, which needs a `reset`.

    Raises:
        InputError: If the game or an option is unknown or out of range.
    """
    return Parallel(game, **options)


def env(game: str = DEFAULT_GAME, **options: Unpack[PettingZooOptions]) -> TurnByTurn:
    """Make a PettingZoo `AECEnv`.

    Args:
        game: The name of a built-in or plug-in game.
        **options: The game's own, those of every environment, `render_mode` and `illegal`.

    Returns:
        The environment, which needs a `reset`.

    Raises:
        InputError: If the game or an option is unknown or out of range.
    """
    return TurnByTurn(game, **options)
