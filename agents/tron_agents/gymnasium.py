"""Gymnasium's single and vector environments: one learner per game, against any agents."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from tron_agents._envs.options import GymnasiumOptions, Pool
from tron_agents._envs.single_agent import LearnerBatch
from tron_env import Position
from tron_env._api import render
from tron_env._api.reset_options import check_reset_options
from tron_env._core.game import DEFAULT_GAME
from tron_env._core.rng import check_seed
from tron_env._jit import Array
from tron_env._util.errors import unknown_name
from tron_env._util.validate import check_array, check_int

__all__ = ["SingleEnv", "VectorEnv"]

Info = dict[str, Any]


def _maps(options: Info, count: int) -> list[Any] | None:
    return None if options.get("map") is None else [options["map"]] * count


class SingleEnv(gymnasium.Env[Any, Any]):
    """One game, in which agents play every seat but the learner's. `gymnasium.make` returns it.

    The info has `action_mask` (int8 [A]) and the learner's `seat`.

    Args:
        game: The name of a built-in or plug-in game.
        render_mode: "ansi", "rgb_array" or "human".
        **options: The opponent, the seat, and the options of every environment.

    Raises:
        InputError: If an option is unknown or out of range.
    """

    metadata = render.METADATA

    def __init__(
        self,
        game: str = DEFAULT_GAME,
        render_mode: str | None = None,
        **options: Unpack[GymnasiumOptions],
    ) -> None:
        self.metadata = {**self.metadata}  # Gymnasium's vector environments write to it.
        self.render_mode = render.checked_mode(render_mode)
        self._batch = LearnerBatch(1, game, **options)
        self.observation_space = self._batch.observation_space
        self.action_space = self._batch.env.action_space
        self._all_games = np.ones(1, bool)

    @property
    def position(self) -> Position:
        """The current position. The learner's seat is in `info["seat"]`."""
        return self._batch.env.position(0)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start a game, and play up to the learner's first decision.

        Args:
            seed: Seeds the maps, the starts, the seat and the opponents.
            options: `{"position": position}` starts from that position, and `{"map": map}` plays
                this one game on another map.

        Returns:
            The observation and the info.

        Raises:
            InputError: If the seed is negative, or the position or the map does not fit.
        """
        options = options or {}
        check_reset_options(options)
        if seed is not None:
            check_seed(seed)
        self._batch.reset(self._all_games, seed, options.get("position"), _maps(options, 1))
        super().reset(seed=None if seed is None else int(seed))
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Take an action, and play up to the learner's next decision or until it is out.

        Args:
            action: From 0 to A - 1, in this environment's action mode.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the info.

        Raises:
            InputError: If the action is out of range, or no episode is running.
        """
        action = check_int("the action", action, 0, int(self._batch.env.action_space.n) - 1)
        reward = self._batch.step([action], self._all_games)
        obs, info = self._observe()
        return (
            obs,
            reward.item(),
            self._batch.terminated().item(),
            self._batch.truncated().item(),
            info,
        )

    def action_masks(self) -> Array:
        """The action mask, under the name that MaskablePPO calls.

        Returns:
            bool [A].
        """
        return self._batch.observe()[1][0].astype(bool)  # type: ignore[no-any-return]

    def set_opponent(self, opponent: Pool) -> None:
        """Change the opponent. Running games keep theirs.

        Args:
            opponent: A spec or an agent, or a list from which each other seat draws in each game.

        Raises:
            InputError: If a spec is unknown, or the list is empty.
        """
        self._batch.opposition.set_pool(opponent)

    def render(self) -> Any:
        """Draw the current position.

        Returns:
            Text for "ansi", uint8 [H, W, 3] for "rgb_array", and otherwise None.
        """
        return self._batch.render(0, self.render_mode)

    def close(self) -> None:
        """End the opponents' games, which stops those that are programs."""
        self._batch.opposition.close()

    def _observe(self) -> tuple[Any, Info]:
        if self.render_mode == "human":
            self.render()
        obs, masks = self._batch.observe()
        (own,) = self._batch.unbatch(obs)
        return own, {"action_mask": masks[0], "seat": self._batch.seats.item()}


class VectorEnv(gymnasium.vector.VectorEnv):  # type: ignore[type-arg]
    """N games, equal step for step to a `SyncVectorEnv`. `gymnasium.make_vec` returns it.

    The info has `action_mask` (int8 [N, A]) and the learners' `seat` (int [N]).

    Args:
        num_envs: The number of games, N.
        game: The name of a built-in or plug-in game.
        render_mode: "ansi", "rgb_array" or "human".
        autoreset_mode: "NextStep", "SameStep" or "Disabled", as Gymnasium defines them.
        **options: The opponent, the seat, and the options of every environment.

    Raises:
        InputError: If an option is unknown or out of range, or if the batch is too large.
    """

    metadata = {**render.METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}
    closed = True  # until it is whole, so that `__del__` leaves a refused one alone

    def __init__(
        self,
        num_envs: int = 1,
        game: str = DEFAULT_GAME,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Unpack[GymnasiumOptions],
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = [mode.value for mode in AutoresetMode]
            raise unknown_name("autoreset_mode", autoreset_mode, modes) from None
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = render.checked_mode(render_mode)
        self._batch = LearnerBatch(num_envs, game, **options)
        self.num_envs = self._batch.env.num_envs
        self.single_observation_space = self._batch.observation_space
        self.single_action_space = self._batch.env.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._all_games = np.ones(self.num_envs, bool)
        self.closed = False

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start new games, and play up to each learner's first decision.

        Args:
            seed: One number, from which game i gets `seed + i`, or a list with a number or
                None for each game.
            options: `reset_mask` (bool [N]) chooses the games, and `position` is where they start:
                one for all, or a list with a position or None for each game. `map` is a value of
                that option, for these games alone.

        Returns:
            The observations [N, ...] and the info.

        Raises:
            InputError: If a seed is negative, or a position or the map does not fit.
        """
        options = options or {}
        games = check_array(
            "reset_mask", options.get("reset_mask", self._all_games), self._all_games.shape, bool
        )
        check_reset_options(options, ("reset_mask",))
        self._batch.reset(games, seed, options.get("position"), _maps(options, self.num_envs))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        obs, masks = self._observe()
        masks[~games] = 0
        return obs, self._info(masks, games)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        """Take an action in each game, and play up to each learner's next decision.

        Args:
            actions: int [N], in this environment's action mode.

        Returns:
            The observations [N, ...], the rewards [N], `terminated` [N], `truncated` [N] and the
                info.

        Raises:
            InputError: If an action is out of range, or a game needs a `reset`.
        """
        batch = self._batch
        info: Info = {}
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            restart = batch.ended()
            reward = batch.step(actions, ~restart)
            if np.count_nonzero(restart):
                batch.reset(restart)
        else:
            reward = batch.step(actions, self._all_games)
        terminated = batch.terminated()
        truncated = batch.truncated()
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            ended = batch.ended()
            if np.count_nonzero(ended):
                info = self._final_info(ended)
                batch.reset(ended)
        obs, masks = self._observe()
        info |= self._info(masks, self._all_games)
        return obs, reward, terminated, truncated, info

    def set_opponent(self, opponent: Pool) -> None:
        """Change the opponent. Running games keep theirs.

        Args:
            opponent: A spec or an agent, or a list from which each other seat draws in each game.

        Raises:
            InputError: If a spec is unknown, or the list is empty.
        """
        self._batch.opposition.set_pool(opponent)

    def render(self) -> Any:
        """Draw the current positions.

        Returns:
            A tuple with what the single environment's `render` gives for each game.
        """
        return tuple(self._batch.render(i, self.render_mode) for i in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """End the opponents' games, which stops those that are programs."""
        self._batch.opposition.close()

    def _observe(self) -> tuple[Any, Array]:
        if self.render_mode == "human":
            self.render()
        return self._batch.observe()

    def _info(self, masks: Array, games: Array) -> Info:
        """The info of `games` (bool [N]), from `masks` [N, A] that are zero for the others."""
        seats = self._batch.seats
        seats = seats.copy() if games is self._all_games else np.where(games, seats, 0)
        flags = {"_action_mask": games.copy(), "_seat": games.copy()}
        return {"action_mask": masks, "seat": seats, **flags}

    def _final_info(self, ended: Array) -> Info:
        rows = ended.nonzero()[0]
        obs, masks = self._batch.observe(rows)
        final_obs = np.empty(self.num_envs, object)
        final_obs[rows] = np.fromiter(self._batch.unbatch(obs), object, len(rows))
        final_masks = np.zeros((self.num_envs, masks.shape[1]), masks.dtype)
        final_masks[rows] = masks
        flags = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return {"final_obs": final_obs, "final_info": self._info(final_masks, ended), **flags}
