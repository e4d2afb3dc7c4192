"""Proximal policy optimisation (Schulman et al. 2017), with action masks."""

from pathlib import Path

import torch
from torch import Tensor, nn

from tron_agents import Agent
from tron_agents._internal.storage import Checkpoint, ModelSpec
from tron_env._internal import Array
from tron_train._algorithm import Algorithm, Metrics
from tron_train._config import Config
from tron_train._learner import Learner, mean_metrics
from tron_train._ppo.opponents import League, Opponents
from tron_train._ppo.rollout import Batch, Collector


class Ppo(Algorithm):
    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        ppo = config.ppo
        seats = ppo.num_envs * self.sample_env.players
        largest_batch = max(seats, min(ppo.minibatch, seats * ppo.rollout))
        self.learner = Learner(config, self.sample_env, "policy", largest_batch)
        pool = League if config.method == "league" else Opponents
        self._opponents = pool(config, self.learner, self.sample_env)
        self._collector = Collector(config, self._opponents, self.learner.device)

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        ppo = self.config.ppo
        learning_rate = ppo.learning_rate * (1 - progress if ppo.anneal else 1)
        batch, valid, metrics = self._collector.collect(self.learner.network)
        metrics |= self._opponents.update(progress)
        if len(valid) < 2:
            return len(valid), metrics
        losses = []
        for _ in range(ppo.epochs):
            shuffled = valid[torch.randperm(len(valid), device=valid.device)]
            for indices in shuffled.tensor_split(max(1, len(valid) // ppo.minibatch)):
                minibatch = Batch._make(column.index_select(0, indices) for column in batch)
                losses.append(self._train_step(minibatch, learning_rate))
        return len(valid), metrics | mean_metrics(losses)

    def agent(self) -> Agent:
        return self.learner.policy()

    def agent_spec(self) -> ModelSpec:
        return self.learner.spec

    def state_dict(self) -> dict[str, Array]:
        return self.learner.state_dict() | self._opponents.state_dict()

    def restore(self, checkpoint: Checkpoint) -> None:
        self.learner.restore(checkpoint)
        self._opponents.restore(checkpoint)

    def reset(self, seed: int) -> None:
        self._collector.reset(seed)

    def _train_step(self, batch: Batch, learning_rate: float) -> dict[str, Tensor]:
        ppo = self.config.ppo
        log_probs, values = self.learner.network(batch.obs, batch.masks)
        log_ratio = log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probs
        ratio = log_ratio.exp()
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
        clipped_ratio = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
        policy_loss = -torch.minimum(ratio * advantages, clipped_ratio * advantages).mean()
        value_loss = nn.functional.mse_loss(values, batch.returns)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()

        loss = policy_loss + ppo.value * value_loss - ppo.entropy * entropy
        self.learner.optimizer_step(loss, learning_rate, ppo.max_grad_norm)
        return {
            "policy_loss": policy_loss.detach(),
            "value_loss": value_loss.detach(),
            "entropy": entropy.detach(),
            "approx_kl": (ratio - 1 - log_ratio).detach().mean(),
        }
