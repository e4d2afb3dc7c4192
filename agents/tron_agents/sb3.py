"""Stable-Baselines3: a native `VecEnv`, and a callback that evaluates during training."""

import dataclasses
import time
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import gymnasium
import numpy as np

from tron_agents._agents.function import from_function
from tron_agents._agents.sb3_policy import env_options
from tron_agents._arena.match import Evaluation, check_faults, evaluate
from tron_agents._envs.options import Pool, SeatOptions
from tron_agents._envs.single_agent import LearnerBatch, SelfPlayBatch
from tron_agents._registry.specs import Spec
from tron_env import InputError
from tron_env._api import render
from tron_env._api.registration import gymnasium_id
from tron_env._api.reset_options import check_reset_options
from tron_env._core.game import DEFAULT_GAME, checked_setup, find_game
from tron_env._core.states import Layout
from tron_env._jit import Array
from tron_env._util.errors import requires_extra
from tron_env._util.validate import check_int

with requires_extra("sb3"):
    from stable_baselines3.common import vec_env
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.monitor import Monitor

__all__ = ["LadderCallback", "VecEnv"]
Indices = int | Iterable[int] | None
Info = dict[str, Any]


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
        self._batch: LearnerBatch
        if opponent == "self":
            self._batch = SelfPlayBatch(num_envs, game, **options)
        else:
            self._batch = LearnerBatch(num_envs, game, opponent, **options)
        self._own_attributes: dict[str, dict[int, Any]] = {}  # by name and environment
        super().__init__(num_envs, self._batch.observation_space, self._batch.env.action_space)
        spec = gymnasium.spec(gymnasium_id(game))
        self.spec = dataclasses.replace(spec, kwargs={"game": game, **options})
        self._all_games = np.ones(num_envs, bool)
        self._actions = np.zeros(num_envs, np.int64)
        self._masks = np.ones((num_envs, self.action_space.n), bool)
        self._returns = np.zeros(num_envs)
        self._lengths = np.zeros(num_envs, np.int64)
        self._blank_infos: list[Info] = [{"TimeLimit.truncated": False}] * num_envs
        self._start_time = time.time()

    def set_opponent(self, opponent: Any) -> None:
        """Change the opponent. Running games keep theirs.

        Args:
            opponent: A spec, an agent or an SB3 model, or a list of them. A model plays as in
                `from_function`, and samples its actions with its current weights as it learns.

        Raises:
            InputError: If a spec is unknown, if a model does not fit the observations, or if the
                learners play each other.
        """
        self._set_opponent(self._rows(None), opponent)

    def action_masks(self) -> Array:
        """The action masks, under the name that MaskablePPO calls.

        Returns:
            bool [N, A].
        """
        return self._masks

    def reset(self) -> Any:
        """Start every game, with its seed from `seed`, and `position` or `map` from `set_options`.

        Returns:
            The observations [N, ...].

        Raises:
            InputError: If a seed is negative, or a position or a map does not fit.
        """
        self._reset(self._rows(None), self._seeds, self._options)
        self._reset_seeds()
        self._reset_options()
        return self._observe()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[Info]]:
        """Take the actions of `step_async`, and restart the games whose episodes have ended.

        Returns:
            The observations [N, ...], the rewards [N], the dones [N] and N infos. At the end of an
                episode the info has `terminal_observation` and `episode`, and `TimeLimit.truncated`
                is true if `max_steps` ended it.

        Raises:
            InputError: If an action is out of range, or before the first `reset`.
        """
        reward = self._batch.step(self._actions, self._all_games)
        ended = self._batch.ended()
        self._returns += reward
        self._lengths += 1
        infos = list(map(dict.copy, self._blank_infos))  # Wrappers write to them.
        if np.count_nonzero(ended):
            self._report_episodes(ended.nonzero()[0], infos)
            self._batch.reset(ended)
        return self._observe(), reward.astype(np.float32), ended, infos

    def close(self) -> None:
        self._batch.opposition.close()

    def get_images(self) -> list[Array]:
        return [self._batch.render(i, "rgb_array") for i in range(self.num_envs)]

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        """Read an attribute of some environments, such as `position` or one from `set_attr`.

        Args:
            attr_name: Its name.
            indices: The environments, by default all.

        Returns:
            Its value for each.

        Raises:
            AttributeError: If there is no such attribute.
        """
        rows = self._rows(indices).tolist()
        if attr_name == "position":
            return [self._batch.position(i) for i in rows]
        own = self._own_attributes.get(attr_name, {})
        return [own[i] if i in own else getattr(self, attr_name) for i in rows]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        """Set an attribute of some environments.

        Args:
            attr_name: Its name.
            value: Its value.
            indices: The environments, by default all.
        """
        if indices is None:
            self._own_attributes.pop(attr_name, None)
            setattr(self, attr_name, value)
        else:
            own = self._own_attributes.setdefault(attr_name, {})
            own.update(dict.fromkeys(self._rows(indices).tolist(), value))

    def env_method(
        self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of some environments.

        Args:
            method_name: `action_masks`, `set_opponent`, `reset`, `render`, `get_wrapper_attr` or
                `set_wrapper_attr`. Any other method of this object is called once, for all.
            *args: Its arguments.
            indices: The environments, by default all.
            **kwargs: Its keyword arguments.

        Returns:
            Its result for each.

        Raises:
            InputError: If `indices` leaves out an environment, and the method acts on all.
        """
        rows = self._rows(indices)
        match method_name:
            case "action_masks":
                return list(self._masks[rows])
            case "render":
                return list(map(self._batch.render, rows, self.get_attr("render_mode", rows)))
            case "reset":
                return self._reset_some(rows, *args, **kwargs)
            case "get_wrapper_attr":
                return self.get_attr(*args, **kwargs, indices=indices)  # type: ignore[misc]
            case "set_wrapper_attr":
                self.set_attr(*args, **kwargs, indices=indices)  # type: ignore[misc]
                return [True] * len(rows)
            case "set_opponent" if indices is not None:
                self._set_opponent(rows, *args, **kwargs)
                return [None] * len(rows)
        method = getattr(self, method_name)
        if len(np.unique(rows)) < self.num_envs:
            raise InputError(f"{method_name} acts on all environments at once; leave out indices")
        return [method(*args, **kwargs)] * len(rows)

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        """Whether some environments act as if they had a wrapper.

        Args:
            wrapper_class: A Gymnasium wrapper.
            indices: The environments, by default all.

        Returns:
            For each, true just for `Monitor` and its bases.
        """
        return [issubclass(Monitor, wrapper_class)] * len(self._rows(indices))

    def _rows(self, indices: Indices) -> Array:
        rows = np.arange(self.num_envs)
        if indices is None:
            return rows
        return rows[list(indices) if isinstance(indices, Iterable) else [indices]]

    def _set_opponent(self, rows: Array, opponent: Any) -> None:
        if isinstance(self._batch, SelfPlayBatch):
            raise InputError("these learners play each other; make the VecEnv with an opponent")
        self._batch.opposition.set_pool(opponent, rows)

    def _reset_some(
        self, rows: Array, seed: int | None = None, options: Info | None = None
    ) -> list[tuple[Any, Info]]:
        self._reset(rows, [seed] * self.num_envs, [options or {}] * self.num_envs)
        obs = list(self._batch.unbatch(self._observe()))
        masks = self._masks.astype(np.int8)
        seats = self._batch.seats.tolist()
        return [(obs[i], {"action_mask": masks[i], "seat": seats[i]}) for i in rows]

    def _reset(self, rows: Array, seeds: list[int | None], options: list[Info]) -> None:
        check_reset_options({name: None for one in options for name in one})
        learners = np.isin(np.arange(self.num_envs), rows)
        positions = [one.get("position") for one in options]
        self._batch.reset(learners, seeds, positions, [one.get("map") for one in options])
        self._returns[rows] = self._lengths[rows] = 0

    def _report_episodes(self, rows: Array, infos: list[Info]) -> None:
        elapsed = round(time.time() - self._start_time, 6)
        obs = self._batch.unbatch(self._batch.observe(rows)[0])
        totals = zip(self._returns[rows].tolist(), self._lengths[rows].tolist(), strict=True)
        for i, last, (total, length) in zip(rows.tolist(), obs, totals, strict=True):
            info = infos[i]
            info["terminal_observation"] = last
            info["episode"] = {"r": total, "l": length, "t": elapsed}
        for i in rows[~self._batch.terminated()[rows]].tolist():
            infos[i]["TimeLimit.truncated"] = True
        self._returns[rows] = self._lengths[rows] = 0

    def _observe(self) -> Any:
        if self.render_mode == "human":
            self.env_method("render")
        obs, masks = self._batch.observe()
        self._masks = masks.view(bool)
        return obs


class LadderCallback(BaseCallback):
    """Evaluates the model on its training maps as it learns, and logs `score/OPPONENT`.

    The model plays as in `from_function`. If every game against an opponent is lost or won by a
    fault, `learn` raises `InputError` with the first traceback.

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
        self._options: dict[str, Any] = {}
        self.history: list[tuple[int, Evaluation]] = []

    def _on_training_start(self) -> None:
        given = env_options(self.training_env)
        if not given:
            raise InputError("LadderCallback needs a tron-env VecEnv, or one from gymnasium.make")
        game = find_game(given["game"])
        options = {name: value for name, value in given.items() if name in game.options}
        setup = checked_setup(game, options)
        if "pad_to" in game.options and len(setup.names) > 1:  # as the batch pads its maps
            options["pad_to"] = Layout(game, setup.state).view().shape[1:]
        self._options = {"game": game.name, **options}

    def _on_step(self) -> bool:
        if self.num_timesteps % self._every < self.training_env.num_envs:
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        if not self.history or self.history[-1][0] != self.num_timesteps:
            self._evaluate()
        self.logger.dump(self.num_timesteps)

    def _evaluate(self) -> None:
        agent = from_function(self.model)
        result = evaluate(agent, self._against, games=self._games, suite=False, **self._options)
        check_faults(result)
        self.history.append((self.num_timesteps, result))
        for row in result.opponents:
            self.logger.record(f"score/{row.name}", row.score)
