"""RLlib: every game as a `MultiAgentEnv`."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from tron_env import parallel_env
from tron_env._internal import DEFAULT_GAME, Array, find_game, requires_extra

with requires_extra("rllib"):
    from ray.rllib.env.multi_agent_env import MultiAgentEnv
    from ray.tune.registry import register_env

__all__ = ["register"]
ByAgent = dict[str, Any]


def register(name: str = "tron_env", **options: Any) -> str:
    """Register the environment, and return `name`. Its `env_config` adds to these options.

    The observation is `flat` by default. Planes come as float32 with the channels last.
    """
    _Env(options)  # A mistake should show here, not in a remote runner.
    register_env(name, lambda config: _Env({**options, **config}))
    return name


class _Env(MultiAgentEnv):
    """Only those who act next, or have just gone out, are given an observation."""

    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__()
        has_flat = "flat" in find_game(options.get("game", DEFAULT_GAME)).observations
        self._env = env = parallel_env(**{"observation": "flat" if has_flat else None, **options})
        self.possible_agents, self.agents = list(env.possible_agents), list(env.possible_agents)
        self.render_mode, space = env.render_mode, env.observation_space(self.agents[0])
        box = Box(_for_rllib(space.low), _for_rllib(space.high))
        self.observation_spaces = dict.fromkeys(self.agents, box)
        self.action_spaces = dict(env.action_spaces)

    def reset(
        self, *, seed: int | None = None, options: ByAgent | None = None
    ) -> tuple[ByAgent, ...]:
        obs, infos = self._env.reset(seed, options)
        self.agents = list(self._env.agents)
        return self._asked(obs, infos, {})

    def step(self, action_dict: ByAgent) -> tuple[ByAgent, ...]:
        obs, rewards, out, _, infos = self._env.step(action_dict)
        self.agents = list(obs)  # RLlib wants those who have just gone out here once more.
        obs, infos = self._asked(obs, infos, out)
        return obs, rewards, {**out, "__all__": not self._env.agents}, {"__all__": False}, infos

    def render(self) -> Any:
        return self._env.render()

    def _asked(self, obs: ByAgent, infos: ByAgent, out: ByAgent) -> tuple[ByAgent, ByAgent]:
        asked = [agent for agent in obs if infos[agent]["active"] or out.get(agent)]
        return {a: _for_rllib(obs[a]) for a in asked}, {a: infos[a] for a in asked}


def _for_rllib(obs: Array) -> Array:
    return np.moveaxis(obs, 0, -1).astype(np.float32, order="C")
