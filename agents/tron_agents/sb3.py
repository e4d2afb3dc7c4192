"""Stable-Baselines3: a native `VecEnv`, and a callback that evaluates during training."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np

from tron_agents._arena.match import Evaluation, evaluate
from tron_agents._baselines.function import from_function
from tron_agents._envs.options import Pool, SeatOptions
from tron_agents._envs.single_agent import LearnerBatch, SelfPlayBatch
from tron_agents._registry.specs import Spec
from tron_env import InputError
from tron_env._internal import (
    DEFAULT_GAME,
    Array,
    check_int,
    drawing_of,
    find_game,
    gymnasium_id,
    render,
    requires_extra,
)

with requires_extra("sb3"):
    from stable_baselines3.common import vec_env
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.monitor import Monitor

__all__ = ["LadderCallback", "VecEnv"]
Indices = int | Sequence[int] | None


class VecEnv(vec_env.VecEnv):
    """N learners, as a `DummyVecEnv` over the Gymnasium environment with a `Monitor`, but faster.

    Args:
        num_envs: The number of learners, N.
        game: The name of a built-in or plug-in game.
        opponent: A spec or an agent, or a list from which each other seat draws in each game.
            With "self", learners 2i and 2i + 1 play each other in a simultaneous two-player game.
        render_mode: "ansi", "rgb_array" or "human".
        **options: The seat, and the options of every environment.

    Attributes:
        spec (EnvSpec): The Gymnasium spec, whose `kwargs` are the game and `options`.

    Raises:
        InputError: If an option is unknown or out of range, or if the batch is too large.
    """

    def __init__(
        self,
        num_envs: int,
        game: str = DEFAULT_GAME,
        *,
        opponent: Pool = "random",
        render_mode: str | None = None,
        **options: Unpack[SeatOptions],
    ) -> None:
        self.render_mode = render.checked_mode(render_mode)
        self._batch: LearnerBatch | SelfPlayBatch
        if opponent == "self":
            self._batch = SelfPlayBatch(num_envs, game, **options)
        else:
            self._batch = LearnerBatch(num_envs, game, opponent, **options)
        super().__init__(num_envs, self._batch.env.observation_space, self._batch.env.action_space)
        spec = gymnasium.spec(gymnasium_id(game))
        self.spec = dataclasses.replace(spec, kwargs={"game": game, **options})
        self._all_games = np.ones(num_envs, bool)
        self._actions = np.zeros(num_envs, np.int64)
        self._masks = np.ones((num_envs, self.action_space.n), bool)
        self._returns = np.zeros(num_envs)
        self._lengths = np.zeros(num_envs, np.int64)

    def set_opponent(self, opponent: Any) -> None:
        """Change the opponent. Running games keep theirs.

        Args:
            opponent: As in the constructor, or an SB3 model, which samples its actions with its
                current weights as it learns.

        Raises:
            InputError: If a spec is unknown, or if the learners play each other.
        """
        if isinstance(self._batch, SelfPlayBatch):
            raise InputError("these learners play each other; make the VecEnv with an opponent")
        if hasattr(opponent, "predict"):
            view = self._batch.engine.view
            opponent = from_function(opponent, view.observation, view.actions, deterministic=False)
        self._batch.set_opponent(opponent)

    def action_masks(self) -> Array:
        """The action masks, under the name that MaskablePPO calls.

        Returns:
            bool [N, A].
        """
        return self._masks

    def reset(self) -> Array:
        """Start every game, with the seeds of `seed` and the `position` of `set_options`.

        Returns:
            The observations [N, ...].

        Raises:
            InputError: If a seed is negative, or a position does not fit this environment.
        """
        self._batch.reset(self._all_games, self._seeds[0], self._options[0].get("position"))
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return self._observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Take the actions of `step_async`, and restart the games of the learners that are out.

        Returns:
            The observations [N, ...], the rewards [N], the dones [N] and N infos. At the end of an
                episode the info has `terminal_observation` and `episode`.

        Raises:
            InputError: If an action is out of range, or before the first `reset`.
        """
        reward = self._batch.step(self._actions, self._all_games)
        ended = self._batch.terminated()
        self._returns += reward
        self._lengths += 1
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        if ended.any():
            for i, last in zip(np.flatnonzero(ended), self._batch.observe(ended)[0], strict=True):
                episode = {"r": float(self._returns[i]), "l": int(self._lengths[i])}
                infos[i].update(terminal_observation=last, episode=episode)
            self._returns[ended] = self._lengths[ended] = 0
            self._batch.reset(ended)
        return self._observe(), reward.astype(np.float32), ended, infos

    def close(self) -> None:
        self._batch.close()

    def get_images(self) -> list[Array]:
        return [drawing_of(self._batch.position(i)).pixels() for i in range(self.num_envs)]

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any
    ) -> Any:
        chosen = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self._masks[chosen])
        if method_name == "render":
            return [render.render(self._batch.position(i), self.render_mode) for i in chosen]
        return [getattr(self, method_name)(*args, **kwargs)] * len(chosen)

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _observe(self) -> Array:
        obs, masks = self._batch.observe()
        self._masks = masks.view(bool)
        return obs


class LadderCallback(BaseCallback):
    """Evaluates the model on its training maps as it learns, and logs `score/OPPONENT`.

    Args:
        every: The timesteps between evaluations. There is also one at the end of `learn`.
        against: The opponents, by default the baselines of `evaluate`.
        games: The games against each opponent.

    Attributes:
        history (list[tuple[int, Evaluation]]): The timestep and result of each evaluation.

    Raises:
        InputError: If `every` is not a positive whole number.
    """

    def __init__(
        self, every: int = 100_000, against: Spec | Sequence[Spec] | None = None, games: int = 100
    ) -> None:
        super().__init__()
        self._every = check_int("every", every, 1, 10**15)
        self._against = against
        self._games = games
        self.history: list[tuple[int, Evaluation]] = []

    def _on_step(self) -> bool:
        if self.num_timesteps % self._every < self.training_env.num_envs:
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        if not self.history or self.history[-1][0] != self.num_timesteps:
            self._evaluate()
        self.logger.dump(self.num_timesteps)

    def _evaluate(self) -> None:
        given = self.training_env.get_attr("spec", 0)[0].kwargs
        agent = from_function(self.model, given.get("observation"), given.get("actions"))
        options = {k: v for k, v in given.items() if k in find_game(given["game"]).options}
        result = evaluate(
            agent, self._against, game=given["game"], games=self._games, suite=False, **options
        )
        self.history.append((self.num_timesteps, result))
        for row in result.opponents:
            self.logger.record(f"score/{row.name}", row.score)
