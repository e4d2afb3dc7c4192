"""Proximal policy optimisation (Schulman et al. 2017), with action masks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tron_agents import Agent
from tron_agents._internal.storage import Checkpoint, ModelSpec
from tron_env._internal import Array
from tron_train._algorithm import Algorithm, Metrics
from tron_train._config import Config
from tron_train._learner import Learner, State, mean_metrics
from tron_train._ppo.opponents import League, Opponents
from tron_train._ppo.rollout import Batch, Collector, Rollout
from tron_train._sequences import pack_episodes

_ALSO_UNDER_TRAIN = ("policy_loss", "value_loss", "entropy", "approx_kl")


class Ppo(Algorithm):
    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        ppo = config.ppo
        seats = ppo.num_envs * self.sample_env.players
        largest_batch = max(seats, min(ppo.minibatch, seats * ppo.rollout))
        self.learner = Learner(config, self.sample_env, "policy", largest_batch)
        pool = League if config.method == "league" else Opponents
        self._opponents = pool(config, self.learner, self.sample_env)
        self._collector = Collector(config, self.learner, self._opponents)

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        ppo = self.config.ppo
        learning_rate = ppo.learning_rate * (self.learner.lr_factor(progress) if ppo.anneal else 1)
        rollout = self._collector.collect()
        metrics = rollout.metrics | self._opponents.update(progress)
        metrics["charts/learning_rate"] = learning_rate
        if len(rollout.valid) < 2:
            return len(rollout.valid), metrics
        steps = []
        for _ in range(ppo.epochs):
            for rows, batch_sizes, state in self._minibatches(rollout):
                minibatch = Batch._make(column.index_select(0, rows) for column in rollout.batch)
                steps.append(self._train_step(minibatch, batch_sizes, state, learning_rate))
        losses = mean_metrics(steps) | _explained_variance(rollout)
        metrics |= {f"losses/{name}": value for name, value in losses.items()}  # CleanRL's names
        return len(rollout.valid), metrics | {name: losses[name] for name in _ALSO_UNDER_TRAIN}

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

    def _minibatches(self, rollout: Rollout) -> Iterator[tuple[Tensor, list[int], State]]:
        """One epoch: rows in random order, or for a recurrent network packed episodes."""
        valid = rollout.valid
        size = self.config.ppo.minibatch
        if not self.learner.recurrent:
            shuffled = valid[torch.randperm(len(valid), device=valid.device)]
            for rows in shuffled.tensor_split(max(1, len(valid) // size)):
                yield rows, [len(rows)], ()
            return
        # Only the last decision of an episode can be invalid, so the rest is unbroken.
        episodes = rollout.episodes()[valid.cpu().numpy()]
        rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
        for packed, batch_sizes in pack_episodes(episodes, size, rng):
            if len(packed) > 1:  # The advantages of a minibatch are normalised.
                state = rollout.state_before(episodes[packed[: batch_sizes[0]]])
                yield valid[packed], batch_sizes, state

    def _train_step(
        self, batch: Batch, batch_sizes: list[int], state: State, learning_rate: float
    ) -> dict[str, Tensor]:
        ppo = self.config.ppo
        log_probs, values = self.learner.unroll(batch.obs, batch.masks, batch_sizes, state)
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
            "clipfrac": (ratio != clipped_ratio).float().mean(),
        }


def _explained_variance(rollout: Rollout) -> Metrics:
    """Of the returns, by the values that the rollout had. Nothing if all returns are equal."""
    variance = rollout.batch.returns[rollout.valid].var().item()
    unexplained = rollout.batch.advantages[rollout.valid].var().item()
    return {"explained_variance": 1 - unexplained / variance} if variance else {}
