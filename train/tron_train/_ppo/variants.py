"""The subclasses of `PPO` that a recipe can ask for: the user's own, and kickstarting."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

import tron_agents
from tron_agents._user_code.code_ref import CodeRef
from tron_env import BatchEnv, InputError
from tron_env._jit import Array
from tron_train._algorithm import Stage
from tron_train._config.methods import PolicyGradient
from tron_train._ppo.batch import Batch
from tron_train._ppo.ppo import PPO
from tron_train._teacher_policy import strategies_of, teacher_policy


def new_ppo(stage: Stage[PolicyGradient]) -> PPO:
    method = stage.config.method
    kind = method.function if isinstance(method, CodeRef) else PPO
    if not (isinstance(kind, type) and issubclass(kind, PPO)):
        raise InputError(f"method: {method} must be a subclass of tron_train.PPO")
    if stage.config.kickstart:
        kind = type(kind.__name__, (Kickstarted, kind), {})
    ppo: PPO = kind(stage)
    return ppo


class Kickstarted(PPO):
    """A distillation loss toward a teacher, which PPO outgrows (Schmitt et al. 2018)."""

    def setup(self) -> None:
        super().setup()
        assert self.config.kickstart
        self._kickstart = self.config.kickstart
        self._teacher = tron_agents.make(self._kickstart.agent)
        self._teacher.analyse_batch(self.sample_env)  # It refuses an agent that cannot teach.

    def annotate(self, env: BatchEnv, seats: Array, masks: Tensor) -> Mapping[str, Any]:
        """The teacher's policy for a random share of the decisions, and zeros for the others."""
        extras = super().annotate(env, seats, masks)
        if self.progress >= self._kickstart.until:
            return extras
        rows = np.flatnonzero(torch.rand(len(masks)).numpy() < self._kickstart.share)
        chosen = tuple(np.argwhere(seats)[rows].T)
        labelled = np.zeros_like(seats)
        labelled[chosen] = True
        analysis = self._teacher.analyse_batch(env, labelled)
        labels = analysis.values[chosen], analysis.actions[chosen], strategies_of(analysis, chosen)
        values, actions, strategy = (torch.from_numpy(column).to(masks.device) for column in labels)
        targets = torch.zeros(masks.shape, device=masks.device)
        targets[rows] = teacher_policy(values, actions, strategy, masks[rows], self._kickstart)
        return {**extras, "teacher_probs": targets}

    def loss(self, batch: Batch) -> tuple[Tensor, dict[str, Any]]:
        loss, metrics = super().loss(batch)
        if (targets := batch.extras.get("teacher_probs")) is None:
            return loss, metrics
        cross_entropy = -(targets * self.log_probs(batch)).sum() / targets.sum().clamp(min=1)
        weight = self._kickstart.weight * (1 - self.progress / self._kickstart.until)
        return loss + weight * cross_entropy, metrics | {"distillation_loss": cross_entropy}
