"""PettingZoo's Parallel and AEC interfaces."""

from typing import Any, Unpack

from pettingzoo import AECEnv, ParallelEnv

from tron_env._api.one_game import Infos, OneGame
from tron_env._core.game import DEFAULT_GAME
from tron_env._core.options import PettingZooOptions
from tron_env._util.errors import InputError

_NO_GAME = "no game is running; call reset() first"


class Parallel(OneGame, ParallelEnv):
    """A PettingZoo `ParallelEnv`, made by `parallel_env`.

    Agents are "player_0", "player_1" and so on. Each info has `active`: whether the agent's next
    action counts. In a turn-based game one agent is active. The info also has `action_mask`,
    int8 [A], unless the observation has.
    """

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], Infos]:
        """Start a game.

        Args:
            seed: Seeds this game and the later ones. Without it the random stream goes on.
            options: `{"position": position}` starts from a position, and `{"map": map}` plays
                this one game on another map.

        Returns:
            The observations and the infos, each by agent.

        Raises:
            InputError: If the seed is negative, or the position or the map does not fit.
        """
        self._start_game(seed, options)
        return {agent: self._seats[agent].observe() for agent in self.agents}, self._infos()

    def step(
        self, actions: dict[str, int]
    ) -> tuple[dict[str, Any], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Take one step.

        Args:
            actions: An action for each active agent. Others are ignored.

        Returns:
            The observations, rewards, terminations, truncations and infos, each by agent. An agent
                that terminates or is truncated leaves `agents`.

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
                seat = seats[agent]
                if seat.active[0]:
                    seat.set_action(actions[agent])
        except (LookupError, TypeError):
            raise InputError(f"give a dict with an action for each of {agents}") from None
        self._advance()
        observations, rewards, terminations, truncations, infos = {}, {}, {}, {}, {}
        for agent in agents:
            seat = seats[agent]
            observations[agent] = seat.observe()
            rewards[agent] = seat.reward[0]
            terminations[agent] = terminated = seat.terminated[0]
            truncations[agent] = truncated = seat.truncated[0]
            infos[agent] = seat.info()
            if terminated or truncated:
                self.agents = [other for other in self.agents if other != agent]
        return observations, rewards, terminations, truncations, infos


class OwnStepsParallel(Parallel):
    """For a framework that sums an agent's rewards up to its next turn, as RLlib does."""

    _discounts_own_steps = True


class TurnByTurn(OneGame, AECEnv):
    """A PettingZoo `AECEnv`, made by `env`.

    Agents step one at a time, and simultaneous moves stay hidden until the last one is chosen. The
    infos are those of the parallel environment.
    """

    agent_selection: str
    _discounts_own_steps = True

    def __init__(self, game: str = DEFAULT_GAME, **options: Unpack[PettingZooOptions]) -> None:
        super().__init__(game, **options)
        # That needs every agent to act in every round, and a crashed member of a team does not.
        teams = self._engine.states.teams
        all_act = self._keep_dead or len(teams[0]) == 1
        self.metadata["is_parallelizable"] = self._engine.game.simultaneous and all_act

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game.

        Args:
            seed: Seeds this game and the later ones. Without it the random stream goes on.
            options: `{"position": position}` starts from a position, and `{"map": map}` plays
                this one game on another map.

        Raises:
            InputError: If the seed is negative, or the position or the map does not fit.
        """
        self._start_game(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None
        self._next_round()

    def observe(self, agent: str) -> Any:
        """An agent's current observation.

        Args:
            agent: One of `possible_agents`.

        Returns:
            A new element of its observation space.

        Raises:
            InputError: Before the first `reset`.
        """
        self._engine.check_started()
        return self._seats[agent].observe()

    def step(self, action: int | None) -> None:
        """Act for `agent_selection`.

        Args:
            action: Its action, or None if it has terminated or is truncated.

        Raises:
            InputError: If no game is running, or the action is out of range, or illegal with
                `illegal="raise"`.
        """
        if not self.agents:
            raise InputError(_NO_GAME)
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if self._seats[agent].active[0]:
            self._seats[agent].set_action(action)
        if len(self._waiting) > 1:
            self._waiting.pop(0)
            self.agent_selection = self._waiting[0]
            self.rewards = dict.fromkeys(self.agents, 0.0)
        else:
            self._advance()
            self.rewards = {a: self._seats[a].reward[0] for a in self.agents}
            self.terminations = {a: self._seats[a].terminated[0] for a in self.agents}
            self.truncations = {a: self._seats[a].truncated[0] for a in self.agents}
            self._next_round()
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self._deads_step_first()

    def _next_round(self) -> None:
        self.infos = self._infos()
        # `aec_to_parallel` needs a turn for every agent.
        asks_all = self._keep_dead and self._engine.game.simultaneous
        self._waiting: list[str] = [a for a in self.agents if asks_all or self.infos[a]["active"]]
        self.agent_selection = (self._waiting or self.agents)[0]


def parallel_env(game: str = DEFAULT_GAME, **options: Unpack[PettingZooOptions]) -> Parallel:
    """Make a PettingZoo `ParallelEnv`.

    Args:
        game: The name of a built-in or plug-in game.
        **options: The game's own, those of every environment, `render_mode`, `illegal`,
            `mask_in_observation` and `keep_dead`.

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
        **options: The game's own, those of every environment, `render_mode`, `illegal`,
            `mask_in_observation` and `keep_dead`.

    Returns:
        The environment, which needs a `reset`.

    Raises:
        InputError: If the game or an option is unknown or out of range.
    """
    return TurnByTurn(game, **options)
