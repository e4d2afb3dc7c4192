"""PufferLib 3's PPO on the CPU. The game is the sizes of the network and of an update, as JSON.

Its environment does no work at all, so no real one would be faster for it.
"""

import configparser
import contextlib
import json
import os
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np
import pufferlib
import torch
from pufferlib import pufferl
from torch import Tensor, nn

UPDATES = 4
ACTIONS = 4


class Idle(pufferlib.PufferEnv):  # type: ignore[misc]
    def __init__(self, agents: int, inputs: int) -> None:
        self.single_observation_space = gymnasium.spaces.Box(0, 1, (inputs,), np.float32)
        self.single_action_space: Any = gymnasium.spaces.Discrete(ACTIONS)
        self.num_agents = agents
        super().__init__()
        rng = np.random.default_rng(0)
        self.observations[:] = rng.random(self.observations.shape)
        self.rewards[:] = rng.uniform(-1, 1, agents)

    def reset(self, seed: int) -> tuple[Any, ...]:
        return self.observations, []

    def step(self, actions: Any) -> tuple[Any, ...]:
        return self.observations, self.rewards, self.terminals, self.truncations, []


class Policy(nn.Module):
    def __init__(self, inputs: int, first: int, second: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU()
        )
        self.actor = nn.Linear(second, ACTIONS)
        self.critic = nn.Linear(second, 1)

    def forward(self, obs: Tensor, state: object) -> tuple[Tensor, Tensor]:
        features = self.trunk(obs)
        return self.actor(features), self.critic(features)

    forward_eval = forward


def default_settings() -> dict[str, Any]:
    parser = configparser.ConfigParser()
    parser.read(Path(pufferlib.__file__).parent / "config" / "default.ini")
    settings: dict[str, Any] = dict(parser["train"])
    for key, text in settings.items():
        with contextlib.suppress(ValueError):
            settings[key] = json.loads(text.lower())
    return settings


def main(sizes: dict[str, Any], agents: int, threads: int) -> None:
    torch.set_num_threads(threads)
    settings = default_settings() | {
        "env": "idle",
        "device": "cpu",
        "optimizer": "adam",  # faster than its Muon
        "learning_rate": 1e-3,
        "use_rnn": False,
        "total_timesteps": 10**12,
        "checkpoint_interval": 10**9,
        "bptt_horizon": sizes["rollout"],
        "minibatch_size": sizes["minibatch"],
        "update_epochs": sizes["epochs"],
    }
    pufferl.PuffeRL.print_dashboard = lambda *args, **options: None
    policy = Policy(sizes["inputs"], *sizes["hidden"])
    trainer = pufferl.PuffeRL(settings, Idle(agents, sizes["inputs"]), policy)
    for _ in sys.stdin:
        before = trainer.global_step
        began = perf_counter()
        for _ in range(UPDATES):
            trainer.evaluate()
            trainer.train()
        print((trainer.global_step - before) / (perf_counter() - began), flush=True)
    os._exit(0)  # Its monitoring thread never ends.


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
