"""Gymnasium's single and vector environments: one learner a game, against any agents."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from tron_agents._learner import LearnerBatch, Pool
from tron_env import InputError, Position, _render
from tron_env._errors import array, unknown, whole
from tron_env._games import DEFAULT_GAME
from tron_env._jit import Array
from tron_env._random import checked_seed

Info = dict[str, Any]


class SingleEnv(gymnasium.Env[Array, Any]):
    """`step` goes on to the learner's next decision, and the episode ends when it is out."""

    metadata = _render.METADATA

    def __init__(
        self, game: str = DEFAULT_GAME, render_mode: str | None = None, **options: Any
    ) -> None:
        self.render_mode = _render.checked_mode(render_mode)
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
        return self._look()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        action = whole("the action", action, 0, int(self._batch.env.action_space.n) - 1)
        reward = self._batch.step([action], self._the_game)
        seen, info = self._look()
        return seen, reward.item(), self._batch.out().item(), False, info

    def action_masks(self) -> Array:
        """bool [A], under the name that MaskablePPO calls."""
        return self._batch.look()[1][0].astype(bool)  # type: ignore[no-any-return]

    def set_opponent(self, opponent: Pool) -> None:
        """Change it for the games that begin from now on."""
        self._batch.set_opponent(opponent)

    def render(self) -> Any:
        return _render.render(self.position, self.render_mode)

    def close(self) -> None:
        self._batch.close()

    def _look(self) -> tuple[Array, Info]:
        if self.render_mode == "human":
            self.render()
        seen, masks = self._batch.look()
        return seen[0], {"action_mask": masks[0], "seat": self._batch.seats.item()}


class VectorEnv(gymnasium.vector.VectorEnv):  # type: ignore[type-arg]
    """The same, step for step, as `SyncVectorEnv` over `SingleEnv`, in any autoreset mode."""

    metadata = {**_render.METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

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
            raise unknown("autoreset_mode", autoreset_mode, modes) from None
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = _render.checked_mode(render_mode)
        self._batch = LearnerBatch(num_envs, game, **options)
        self.num_envs = self._batch.env.num_envs
        self.single_observation_space = self._batch.env.observation_space
        self.single_action_space = self._batch.env.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._every = np.ones(self.num_envs, bool)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        options = options or {}
        games = array("reset_mask", options.get("reset_mask", self._every), self._every.shape, bool)
        if isinstance(seed, list | tuple) and None in seed:
            if set(seed) != {None}:
                raise InputError("give a seed for every game, or for none")
            seed = None
        self._batch.reset(games, seed, options.get("position"))
        if np.ndim(seed) == 0 and seed is not None:
            super().reset(seed=checked_seed(seed))
        return self._look(games)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        batch, finals = self._batch, {}
        restart = batch.out() & (self.autoreset_mode is AutoresetMode.NEXT_STEP)
        reward = batch.step(actions, ~restart)
        ended = batch.out() & ~restart
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            restart, finals = ended, self._finals(ended)
        if restart.any():
            batch.reset(restart)
        seen, info = self._look(self._every)
        return seen, reward, ended, np.zeros(self.num_envs, bool), {**finals, **info}

    def set_opponent(self, opponent: Pool) -> None:
        """Change it for the games that begin from now on."""
        self._batch.set_opponent(opponent)

    def render(self) -> Any:
        positions = map(self._batch.env.position, range(self.num_envs))
        return tuple(_render.render(position, self.render_mode) for position in positions)

    def close_extras(self, **kwargs: Any) -> None:
        self._batch.close()

    def _look(self, games: Array) -> tuple[Array, Info]:
        """The observations of all games, and the info of `games` (bool [N])."""
        seen, masks = self._batch.look()
        masks[~games] = 0
        info = {"action_mask": masks, "seat": self._batch.seats * games}
        return seen, {**info, "_action_mask": games.copy(), "_seat": games.copy()}

    def _finals(self, ended: Array) -> Info:
        seen, info = self._look(ended)
        last = np.full(self.num_envs, None, object)
        last[ended] = np.fromiter(seen[ended], object)
        flags = {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return {"final_obs": last, "final_info": info, **flags}
