"""Kickstarting (Schmitt et al. 2018): a distillation loss toward a teacher, which PPO outgrows."""

import numpy as np
import torch
from torch import Tensor

import tron_agents
from tron_env import BatchEnv
from tron_env._jit import Array
from tron_train._config import KickstartConfig
from tron_train._distillation import strategies_of, teacher_policy


class Kickstart:
    def __init__(self, config: KickstartConfig, env: BatchEnv) -> None:
        self._config = config
        self._teacher = tron_agents.make(config.agent)
        self._teacher.analyse_batch(env)  # It refuses an agent that cannot teach this game.

    def weight(self, progress: float) -> float:
        return self._config.weight * max(0, 1 - progress / self._config.until)

    def label(self, env: BatchEnv, pairs: Array, masks: Tensor, rng: np.random.Generator) -> Tensor:
        """The teacher's policy [B, A] for a random share of `pairs`, and zeros for the others."""
        rows = np.flatnonzero(rng.random(len(pairs)) < self._config.share)
        chosen = tuple(pairs[rows].T)
        seats = np.zeros((env.num_envs, env.players), bool)
        seats[chosen] = True
        analysis = self._teacher.analyse_batch(env, seats)
        labels = analysis.values[chosen], analysis.actions[chosen], strategies_of(analysis, chosen)
        values, actions, strategy = (torch.from_numpy(column).to(masks.device) for column in labels)
        targets = torch.zeros(masks.shape, device=masks.device)
        targets[rows] = teacher_policy(
            values, actions, strategy, masks[rows], self._config.temperature, self._config.hard
        )
        return targets


def distillation_loss(log_probs: Tensor, targets: Tensor) -> Tensor:
    """The mean cross-entropy over the rows that have a target."""
    return -(targets * log_probs).sum() / targets.sum().clamp(min=1)
