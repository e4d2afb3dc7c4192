"""RLlib: every game as a `MultiAgentEnv`."""

import itertools
from typing import Any, Unpack

import numpy as np
from gymnasium.spaces import Box, Dict, Space

from tron_agents._envs.options import RLlibOptions
from tron_env import new_position
from tron_env._api.pettingzoo import OwnStepsParallel
from tron_env._core.game import DEFAULT_GAME, Game, find_game
from tron_env._jit import Array
from tron_env._util.errors import requires_extra

with requires_extra("rllib"):
    from ray.rllib.env.multi_agent_env import MultiAgentEnv
    from ray.tune.registry import register_env

__all__ = ["register"]
ByAgent = dict[str, Any]
_KEYS = {"observation": "observations", "action_mask": "action_mask"}  # ours, and RLlib's
_SEEDS_PER_RUNNER = 1 << 20


def register(name: str = "tron_env", **options: Unpack[RLlibOptions]) -> str:
    """Register a game with RLlib, as a `MultiAgentEnv`.

    Observations are float32 with the channels last, and `flat` by default. Only the agents that act
    next, or whose episode has just ended, get one. In a game with illegal actions, which Tron is
    not, `mask_in_observation` is true by default. Without it the infos have `action_mask`.

    Args:
        name: The name for `AlgorithmConfig.environment`.
        **options: Those of the environment. RLlib's `env_config` overrides them. Each copy of the
            environment gets its own seed, derived from `seed`.

    Returns:
        `name`.

    Raises:
        InputError: If an option is unknown or out of range.
    """
    _Env({**options})  # A mistake should show here, not in a remote runner.
    made = itertools.count()

    def create(config: Any) -> _Env:
        merged: dict[str, Any] = {**options, **config}
        if merged.get("seed") is not None:  # With one seed, all copies would play the same games.
            merged["seed"] += getattr(config, "worker_index", 0) * _SEEDS_PER_RUNNER + next(made)
        return _Env(merged)

    register_env(name, create)
    return name


class _Env(MultiAgentEnv):
    """Only the agents that act next, or whose episode has just ended, get an observation."""

    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__()
        game = find_game(options.get("game", DEFAULT_GAME))
        defaults: dict[str, Any] = {
            "observation": "flat" if "flat" in game.observations else None,
            "mask_in_observation": _has_illegal_actions(game),  # RLlib's modules read no infos.
        }
        self._env = env = OwnStepsParallel(**{**defaults, **options})
        self.possible_agents = list(env.possible_agents)
        self.agents = list(env.possible_agents)
        self.render_mode = env.render_mode
        space = _convert_space(env.observation_space(self.agents[0]))
        self.observation_spaces = dict.fromkeys(self.agents, space)
        self.action_spaces = dict(env.action_spaces)

    def reset(
        self, *, seed: int | None = None, options: ByAgent | None = None
    ) -> tuple[ByAgent, ...]:
        obs, infos = self._env.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self.agents = list(self._env.agents)
        return self._filter(obs, infos, {}, {})

    def step(self, action_dict: ByAgent) -> tuple[ByAgent, ...]:
        obs, rewards, terminated, truncated, infos = self._env.step(action_dict)
        self.agents = list(obs)  # RLlib wants the agents that have just ended here once more.
        obs, infos = self._filter(obs, infos, terminated, truncated)
        truncated["__all__"] = any(truncated.values())
        terminated["__all__"] = not (self._env.agents or truncated["__all__"])
        return obs, rewards, terminated, truncated, infos

    def render(self) -> Any:
        return self._env.render()

    def _filter(self, obs: ByAgent, infos: ByAgent, *ended: ByAgent) -> tuple[ByAgent, ...]:
        kept = [a for a in obs if infos[a]["active"] or any(flags.get(a) for flags in ended)]
        return {a: _convert(obs[a]) for a in kept}, {a: infos[a] for a in kept}


def _has_illegal_actions(game: Game) -> bool:
    """Whether there are any in the course of one game."""
    position = new_position(game.name, seed=0)
    while not position.over:
        if any(len(position.legal(seat)) < len(game.action_names) for seat in position.active):
            return True
        position = position.play(*(position.legal(seat)[0] for seat in position.active))
    return False


def _convert_space(space: Any) -> Space[Any]:
    if isinstance(space, Dict):
        return Dict({_KEYS[key]: _convert_space(part) for key, part in space.items()})
    return Box(_channels_last(space.low), _channels_last(space.high))


def _convert(obs: Any) -> Any:
    if isinstance(obs, dict):
        return {_KEYS[key]: _channels_last(part) for key, part in obs.items()}
    return _channels_last(obs)


def _channels_last(obs: Array) -> Array:
    return np.moveaxis(obs, 0, -1).astype(np.float32, order="C")
