"""Proximal policy optimisation (Schulman et al. 2017), with action masks."""

from pathlib import Path

import torch
from torch import Tensor, nn

from tron_agents import Agent
from tron_agents._internal.storage import Checkpoint, ModelSpec
from tron_env._internal import Array
from tron_train._algorithm import Algorithm, Metrics
from tron_train._config import Config
from tron_train._learner import Learner
from tron_train._ppo.opponents import League, Opponents
from tron_train._ppo.rollout import Rollouts, Samples

_FIGURES = ("policy_loss", "value_loss", "entropy", "approx_kl")


class Ppo(Algorithm):
    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        ppo, pool = config.ppo, League if config.method == "league" else Opponents
        seats = ppo.num_envs * self.sample_env.players
        largest = max(seats, min(ppo.minibatch, seats * ppo.rollout))
        self._student = Learner(config, self.sample_env, "policy", largest)
        self._opponents = pool(config, self._student)
        self._rollouts = Rollouts(config, self._opponents, self._student.device)

    def update(self, number: int, progress: float) -> tuple[int, Metrics]:
        settings = self.config.ppo
        rate = settings.learning_rate * (1 - progress if settings.anneal else 1)
        usable, samples, figures = self._rollouts.collect(self._student.network)
        figures |= self._opponents.review(progress)
        if len(usable) < 2:
            return len(usable), figures
        measured = []
        for _ in range(settings.epochs):
            order = usable[torch.randperm(len(usable), device=usable.device)]
            for chosen in order.tensor_split(max(1, len(order) // settings.minibatch)):
                minibatch = Samples._make(column.index_select(0, chosen) for column in samples)
                measured.append(self._learn(minibatch, rate))
        means = torch.stack(measured).mean(dim=0).tolist()
        return len(usable), {**figures, **dict(zip(_FIGURES, means, strict=True))}

    def agent(self) -> Agent:
        return self._student.policy()

    def plays(self) -> ModelSpec:
        return self._student.needs

    def tensors(self) -> dict[str, Array]:
        return {**self._student.tensors(), **self._opponents.tensors()}

    def restore(self, checkpoint: Checkpoint) -> None:
        self._student.restore(checkpoint)
        self._opponents.restore(checkpoint)

    def restart(self, seed: int) -> None:
        self._rollouts.restart(seed)

    def _learn(self, batch: Samples, rate: float) -> Tensor:
        settings = self.config.ppo
        log_probs, values = self._student.network(batch.observations, batch.masks)
        log_ratio = log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probs
        ratio = log_ratio.exp()
        gain = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        policy_loss = -torch.minimum(ratio * gain, clipped * gain).mean()
        value_loss = nn.functional.mse_loss(values, batch.returns)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()

        loss = policy_loss + settings.value * value_loss - settings.entropy * entropy
        self._student.descend(loss, rate, settings.max_grad_norm)
        approx_kl = (ratio - 1 - log_ratio).mean()
        return torch.stack([policy_loss, value_loss, entropy, approx_kl]).detach()
