"""Gymnasium's single and vector environments: one learner a game, against any agents."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from tron_agents._envs.single_agent import LearnerBatch, Pool
from tron_env import InputError, Position
from tron_env._internal import (
    DEFAULT_GAME,
    Array,
    check_array,
    check_int,
    check_seed,
    render,
    unknown_name,
)

Info = dict[str, Any]


class SingleEnv(gymnasium.Env[Array, Any]):
    """`step` goes on to the learner's next decision, and the episode ends when it is out."""

    metadata = render.METADATA

    def __init__(
        self, game: str = DEFAULT_GAME, render_mode: str | None = None, **options: Any
    ) -> None:
        self.render_mode = render.checked_mode(render_mode)
        self._batch = LearnerBatch(1, game, **options)
        self.observation_space = self._batch.env.observation_space
        self.action_space = self._batch.env.action_space
        self._the_game = np.ones(1, bool)

    @property
    def position(self) -> Position:
        """The game as it stands. The learner's seat is in `info["seat"]`."""
        return self._batch.env.position(0)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        self._batch.reset(self._the_game, seed, (options or {}).get("position"))
        super().reset(seed=None if seed is None else int(seed))
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        action = check_int("the action", action, 0, int(self._batch.env.action_space.n) - 1)
        reward = self._batch.step([action], self._the_game)
        obs, info = self._observe()
        return obs, reward.item(), self._batch.out().item(), False, info

    def action_masks(self) -> Array:
        """bool [A], under the name that MaskablePPO calls."""
        return self._batch.observe()[1][0].astype(bool)  # type: ignore[no-any-return]

    def set_opponent(self, opponent: Pool) -> None:
        """Change it for the games that begin from now on."""
        self._batch.set_opponent(opponent)

    def render(self) -> Any:
        return render.render(self.position, self.render_mode)

    def close(self) -> None:
        self._batch.close()

    def _observe(self) -> tuple[Array, Info]:
        if self.render_mode == "human":
            self.render()
        obs, masks = self._batch.observe()
        return obs[0], {"action_mask": masks[0], "seat": self._batch.seats.item()}


class VectorEnv(gymnasium.vector.VectorEnv):  # type: ignore[type-arg]
    """The same, step for step, as `SyncVectorEnv` over `SingleEnv`, in any autoreset mode."""

    metadata = {**render.METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        game: str = DEFAULT_GAME,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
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
        self.single_observation_space = self._batch.env.observation_space
        self.single_action_space = self._batch.env.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._every = np.ones(self.num_envs, bool)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        options = options or {}
        games = check_array(
            "reset_mask", options.get("reset_mask", self._every), self._every.shape, bool
        )
        if isinstance(seed, list | tuple) and None in seed:
            if set(seed) != {None}:
                raise InputError("give a seed for every game, or for none")
            seed = None
        self._batch.reset(games, seed, options.get("position"))
        if np.ndim(seed) == 0 and seed is not None:
            super().reset(seed=check_seed(seed))
        return self._observe(games)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        batch, finals = self._batch, {}
        restart = batch.out() & (self.autoreset_mode is AutoresetMode.NEXT_STEP)
        reward = batch.step(actions, ~restart)
        ended = batch.out() & ~restart
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            restart, finals = ended, self._finals(ended)
        if restart.any():
            batch.reset(restart)
        obs, info = self._observe(self._every)
        return obs, reward, ended, np.zeros(self.num_envs, bool), {**finals, **info}

    def set_opponent(self, opponent: Pool) -> None:
        """Change it for the games that begin from now on."""
        self._batch.set_opponent(opponent)

    def render(self) -> Any:
        positions = map(self._batch.env.position, range(self.num_envs))
        return tuple(render.render(position, self.render_mode) for position in positions)

    def close_extras(self, **kwargs: Any) -> None:
        self._batch.close()

    def _observe(self, games: Array) -> tuple[Array, Info]:
        """The observations of all games, and the info of `games` (bool [N])."""
        obs, masks = self._batch.observe()
        masks[~games] = 0
        info = {"action_mask": masks, "seat": self._batch.seats * games}
        return obs, {**info, "_action_mask": games.copy(), "_seat": games.copy()}

    def _finals(self, ended: Array) -> Info:
        obs, info = self._observe(ended)
        last = np.full(self.num_envs, None, object)
        last[ended] = np.fromiter(obs[ended], object)
        flags = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return {"final_obs": last, "final_info": info, **flags}
